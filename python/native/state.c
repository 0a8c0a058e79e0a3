/* The one Lua state. A thread must hold its lock to touch it, and may take that again from a
 * callback. No thread waits for the lock with the GIL, so the two cannot deadlock. */
#include "bridge.h"
#include "interrupt.h"
#include "module.h"
#include "progress.h"
#include "sweep/team.h"
#include <lualib.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

extern const rille_embedded_file rille_prompt_modules[], rille_python_modules[];

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static lua_State *coroutine; /* the one that runs, or whose callback does */
static int depth;            /* of the calls that hold the lock */
static bool is_forked;
static PyObject *forgotten; /* a list of references to drop; the GIL guards it */
static PyObject *late[3];   /* an exception from a hook, which cannot end the call at once */

lua_State *swap_coroutine(lua_State *L) {
    lua_State *before = coroutine;
    coroutine = L;
    return before;
}

/* Ctrl-C ends the wait. */
static bool take_lock(void) {
    for (int status = pthread_mutex_trylock(&lock); status != 0;) {
        if (PyErr_CheckSignals() != 0) return false;
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += 50000000;
        until.tv_sec += until.tv_nsec / 1000000000, until.tv_nsec %= 1000000000;
        PyThreadState *thread = PyEval_SaveThread();
        status = pthread_mutex_timedlock(&lock, &until);
        PyEval_RestoreThread(thread);
    }
    return true;
}

bool is_idle(void) {
    if (is_forked || pthread_mutex_trylock(&lock) != 0) return false;
    const bool is_outside = depth == 0;
    pthread_mutex_unlock(&lock);
    return is_outside;
}

void forget_reference(int reference) {
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    PyObject *number = PyLong_FromLong(reference);
    if (number) PyList_Append(forgotten, number);
    Py_XDECREF(number);
    PyErr_Restore(raised[0], raised[1], raised[2]);
}

static void drop_forgotten(lua_State *L) {
    const Py_ssize_t count = PyList_Size(forgotten);
    for (Py_ssize_t k = 0; k < count; k++)
        luaL_unref(L, LUA_REGISTRYINDEX, (int)PyLong_AsLong(PyList_GetItem(forgotten, k)));
    if (count > 0) PyList_SetSlice(forgotten, 0, count, NULL);
}

typedef struct {
    state_work work;
    void *data;
    PyObject *result;
} request;

int serve_request(lua_State *L) {
    request *own = lua_touserdata(L, 1);
    lua_settop(L, 0);
    drop_forgotten(L);
    own->result = own->work(L, own->data);
    return 0;
}

/* An interrupt's own exception, or a hook's, comes before the call's outcome. */
static PyObject *end_outermost(PyObject *result) {
    const bool was_interrupted = rille_interrupt_pending(NULL);
    rille_interrupt_set(NULL, false);
    if (result && !was_interrupted && !late[0]) return result;
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    progress_reset();
    const bool is_signalled = PyErr_CheckSignals() != 0;
    PyObject **winner = is_signalled ? NULL : late[0] ? late : raised;
    Py_XDECREF(winner == raised ? NULL : result);
    for (int k = 0; k < 3 && winner; k++) Py_XINCREF(winner[k]);
    if (winner) PyErr_Restore(winner[0], winner[1], winner[2]);
    for (int k = 0; k < 3; k++) {
        Py_CLEAR(raised[k]);
        Py_CLEAR(late[k]);
    }
    return winner == raised ? result : NULL;
}

PyObject *with_state(state_work work, void *data) {
    if (is_forked)
        return PyErr_Format(python.error,
                            "Rille's threads and devices do not survive a fork; start "
                            "processes with multiprocessing.get_context(\"spawn\")");
    if (!take_lock()) return NULL;
    lua_State *L = coroutine;
    request own = {work, data};
    depth++;
    if (lua_checkstack(L, LUA_MINSTACK)) {
        lua_pushcfunction(L, serve_request);
        lua_pushlightuserdata(L, &own);
        if (lua_pcall(L, 1, 0, 0) != LUA_OK) raise_in_python(L), lua_pop(L, 1);
    } else {
        PyErr_NoMemory();
    }
    if (--depth == 0) own.result = end_outermost(own.result);
    pthread_mutex_unlock(&lock);
    return own.result;
}

/* Python's own handler runs once the call has ended, and usually raises KeyboardInterrupt. */
static void interrupt(int number) {
    if (!rille_interrupt_pending(NULL)) interrupt_handle(number);
    PyErr_SetInterrupt(); /* NOLINT(bugprone-signal-handler): Python documents it as safe */
}

void abandon_call(PyObject *exception) {
    if (!late[0]) late[0] = PyObject_Type(exception), late[1] = Py_NewRef(exception);
    if (!rille_interrupt_pending(NULL)) interrupt_handle(SIGINT);
}

/* Ctrl-C is for the main thread, as in Python, and for a program that has a handler for it. */
static bool catch_interrupts(struct sigaction *usual) {
    static _Thread_local int is_main = -1;
    if (is_main < 0) is_main = syscall(SYS_gettid) == getpid();
    if (!is_main || depth > 1) return false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, usual);
    if (usual->sa_handler != SIG_DFL && usual->sa_handler != SIG_IGN) return true;
    sigaction(SIGINT, usual, NULL);
    return false;
}

int call_freely(lua_State *L, int count) {
    struct sigaction usual;
    const bool catches = catch_interrupts(&usual);
    PyThreadState *thread = PyEval_SaveThread();
    const int status = lua_pcall(L, count, LUA_MULTRET, 0);
    PyEval_RestoreThread(thread);
    if (catches) sigaction(SIGINT, &usual, NULL);
    return status;
}

/* Takes the result of a hook. */
static void keep_exception(PyObject *result) {
    if (!result && !PyErr_ExceptionMatches(PyExc_Exception)) rille_interrupt_set(NULL, true);
    if (!result && !late[0]) PyErr_Fetch(&late[0], &late[1], &late[2]);
    if (!result) PyErr_Clear();
    Py_XDECREF(result);
}

static void pass_warning(void *user, const char *piece, int continued) {
    (void)user;
    const PyGILState_STATE gil = PyGILState_Ensure();
    progress_erase();
    keep_exception(PyObject_CallFunction(python.warn, "yi", piece, continued));
    PyGILState_Release(gil);
}

static void pass_progress(const char *line, double share) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    keep_exception(PyObject_CallFunction(python.progress, "yd", line, share));
    PyGILState_Release(gil);
}

static PyObject *load_rille(lua_State *L, void *data) {
    (void)data;
    lua_gc(L, LUA_GCGEN, 0, 0);
    luaL_openlibs(L);
    interrupt_prepare(L);
    luaL_requiref(L, "rille", open_rille, true);
    preload_embedded(L, rille_prompt_modules);
    preload_embedded(L, rille_python_modules);
    open_python_values(L);
    lua_setwarnf(L, pass_warning, NULL);
    progress_show_with(pass_progress);
    Py_RETURN_NONE;
}

/* Threads and devices are started by work, and all work makes some object. */
static void note_fork(void) { is_forked |= depth > 0 || has_held_objects(); }

/* The state is never closed: arrays that were lent may outlive the interpreter's modules. */
bool open_state(void) {
    rille_team_stand_alone();
    pthread_atfork(NULL, NULL, note_fork);
    forgotten = PyList_New(0);
    coroutine = luaL_newstate();
    PyObject *done = forgotten && coroutine ? with_state(load_rille, NULL) : PyErr_NoMemory();
    Py_XDECREF(done);
    return done != NULL;
}
