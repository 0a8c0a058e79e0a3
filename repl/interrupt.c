#include "interrupt.h"
#include "rille/control.h"
#include <errno.h>
#include <lauxlib.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { GRACE = 100000 /* instructions */, LAST_SECONDS = 5 };

static lua_State *volatile running;
static volatile sig_atomic_t is_final, has_prompt;
static lua_CFunction protected_calls[2];

static bool is_protected_call(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "f", frame);
    const lua_CFunction function = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    return function == protected_calls[0] || function == protected_calls[1];
}

/* It raises again whenever a pcall returns, so that a loop round one stops too. Code that cleans up
 * on the way gets some time to run. */
static void stop(lua_State *L, lua_Debug *event) {
    if (!rille_interrupt_pending(NULL)) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    if (event->event == LUA_HOOKRET && !is_protected_call(L, event)) return;
    lua_sethook(L, stop, LUA_MASKCOUNT | LUA_MASKRET, GRACE);
    lua_pushliteral(L, "interrupted");
    lua_error(L);
}

/* With write, since a signal handler may not use stdio. */
static void explain_wait(void) {
    static const char note[] =
        "\nRille stops when the running call returns. Ctrl-\\ quits at once, "
        "and loses your variables.\n";
    const int saved = errno;
    __attribute__((unused)) const ssize_t written = write(STDERR_FILENO, note, sizeof note - 1);
    errno = saved;
}

/* Lua allows setting a hook in a signal handler. A second Ctrl-C ends a script that ignores the
 * first, but never a prompt. SIGTERM often comes twice, from a scheduler and a launcher, so there
 * an alarm ends the program. */
void interrupt_handle(int number) {
    if (number == SIGTERM) {
        if (!is_final) alarm(LAST_SECONDS);
        is_final = true;
        if (rille_interrupt_pending(NULL)) return;
    } else if (rille_interrupt_pending(NULL) && has_prompt) {
        explain_wait();
    } else if (rille_interrupt_pending(NULL)) {
        signal(number, SIG_DFL);
        raise(number);
    }
    rille_interrupt_set(NULL, true);
    lua_sethook(running, stop, LUA_MASKCOUNT, 1); /* NOLINT(bugprone-signal-handler) */
}

static void do_nothing(int number) { (void)number; }

/* A handler, and not SIG_IGN, which the commands that Rille starts would inherit. */
void interrupt_spare_prompt(void) {
    has_prompt = true;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

bool interrupt_is_final(void) { return is_final; }

/* A hook covers one coroutine, so the handler must know which runs. The upvalues are the function
 * that resumes it, and the coroutine unless that is the first argument. */
static int switch_to(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, lua_upvalueindex(2));
    if (!coroutine) luaL_checktype(L, 1, LUA_TTHREAD);
    running = coroutine ? coroutine : lua_tothread(L, 1);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    const int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    running = L;
    if (rille_interrupt_pending(NULL)) lua_sethook(L, stop, LUA_MASKCOUNT, 1);
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int wrap(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    lua_getupvalue(L, -1, 1);
    lua_pushcclosure(L, switch_to, 2);
    return 1;
}

/* While a command runs, the system keeps Ctrl-C from its caller. */
static int execute(lua_State *L) {
    const int count = lua_tocfunction(L, lua_upvalueindex(1))(L);
    if (count == 3 && lua_tointeger(L, -1) == SIGINT && strcmp(lua_tostring(L, -2), "signal") == 0)
        raise(SIGINT);
    return count;
}

void interrupt_prepare(lua_State *L) {
    running = L;
    lua_getglobal(L, "os");
    lua_getfield(L, -1, "execute");
    lua_pushcclosure(L, execute, 1);
    lua_setfield(L, -2, "execute");
    lua_pop(L, 1);
    for (int k = 0; k < 2; k++) {
        lua_getglobal(L, k ? "xpcall" : "pcall");
        protected_calls[k] = lua_tocfunction(L, -1);
        lua_getglobal(L, "coroutine");
        lua_getfield(L, -1, k ? "wrap" : "resume");
        lua_pushcclosure(L, k ? wrap : switch_to, 1);
        lua_setfield(L, -2, k ? "wrap" : "resume");
        lua_pop(L, 2);
    }
}
