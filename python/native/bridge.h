/* The extension module rille._native: one Lua state with Rille in it, and values that cross between
 * the two languages. It knows no function of Rille's; python/lua reads those from the description.
 *
 * It keeps to Python's stable interface, so one build serves every release from 3.11 on. */
#ifndef RILLE_PYTHON_BRIDGE_H
#define RILLE_PYTHON_BRIDGE_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "bindings.h"

/* A Lua value that Python holds. */
typedef struct {
    PyObject_HEAD int reference; /* in Lua's registry */
} held_value;

/* What the package gives to `start`; _lua.py has each. */
typedef struct {
    PyObject *error, *class_of, *record, *convert, *warn, *progress;
    PyObject *value_type;
} python_side;
extern python_side python;

/* state.c. All of these need the GIL. */

bool open_state(void);
/* Runs `work` with the state to itself, and gives what that leaves in *result: a new reference, or
 * NULL with an exception. `work` may raise Lua's errors. */
typedef PyObject *(*state_work)(lua_State *L, void *data);
PyObject *with_state(state_work work, void *data);
int serve_request(lua_State *L); /* the C function within which that work runs */
/* Calls the function below `count` arguments, without the GIL and open to Ctrl-C. */
int call_freely(lua_State *L, int count);
/* Whether no call is under way, in any thread. */
bool is_idle(void);
/* Ends the outermost call with this exception, as Ctrl-C would, whatever Lua catches on the way. */
void abandon_call(PyObject *exception);
/* Drops a reference of the registry, as soon as no other thread has the state. */
void forget_reference(int reference);
/* Makes L the coroutine that Python's calls run in, and gives the one before. */
lua_State *swap_coroutine(lua_State *L);

/* values.c. Where these fail, they give false or NULL with an exception. */

void open_python_values(lua_State *L);
/* Whether Python has been given any of Rille's objects, other than functions. */
bool has_held_objects(void);
bool push_python(lua_State *L, PyObject *object);
PyObject *to_python(lua_State *L, int index);
/* The values from `first` to the top: None, the only one, or a tuple. */
PyObject *results_to_python(lua_State *L, int first);
/* Raises the error on top of the stack in Python, and gives NULL. */
PyObject *raise_in_python(lua_State *L);

/* memory.c */

int lend_buffer(PyObject *self, Py_buffer *view, int flags);
void return_buffer(PyObject *self, Py_buffer *view);
PyObject *to_dlpack(PyObject *module, PyObject *array);
PyObject *from_dlpack(PyObject *module, PyObject *arguments);
PyObject *stream_of(PyObject *module, PyObject *device);

#endif
