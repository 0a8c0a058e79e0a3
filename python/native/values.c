/* Values between the two languages. Numbers, text, lists and dictionaries are copied. Any other
 * value stays where it is, and the other side holds a reference to it. */
#include "bridge.h"

#define PYTHON_OBJECT "rille.python_object"

static PyObject *classes; /* by kind */

/* Python's objects in Lua: the functions that it calls, and the exceptions that they raise. */

static void push_box(lua_State *L, PyObject *object) {
    *(PyObject **)push_object(L, PYTHON_OBJECT, sizeof object) = Py_NewRef(object);
}

OBJECT_TYPE(PYTHON_OBJECT) {
    PyObject **box = lua_touserdata(L, 1);
    const PyGILState_STATE gil = PyGILState_Ensure();
    Py_CLEAR(*box);
    PyGILState_Release(gil);
    return 0;
}

/* That of an exception is its user value. */
static int box_text(lua_State *L) {
    lua_getiuservalue(L, 1, 1);
    return 1;
}

static bool push_text(lua_State *L, PyObject *text) {
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (bytes) lua_pushlstring(L, PyBytes_AsString(bytes), PyBytes_Size(bytes));
    Py_XDECREF(bytes);
    return bytes != NULL;
}

static int raise_in_lua(lua_State *L) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) PyException_SetTraceback(exception, traceback);
    if (!PyErr_GivenExceptionMatches(type, PyExc_Exception)) abandon_call(exception);
    PyObject *text = PyObject_Repr(exception);
    lua_settop(L, 0);
    push_box(L, exception);
    if (!text || !push_text(L, text)) PyErr_Clear(), lua_pushliteral(L, "a Python exception");
    lua_setiuservalue(L, 1, 1);
    Py_DecRef(type), Py_DecRef(exception), Py_DecRef(traceback), Py_DecRef(text);
    return lua_error(L);
}

PyObject *raise_in_python(lua_State *L) {
    PyObject **box = luaL_testudata(L, -1, PYTHON_OBJECT);
    if (box) {
        PyErr_SetObject((PyObject *)Py_TYPE(*box), *box);
        return NULL;
    }
    PyObject *message = PyUnicode_FromFormat(
        "%s", lua_isstring(L, -1) ? lua_tostring(L, -1) : luaL_tolstring(L, -1, NULL));
    if (message) PyErr_SetObject(python.error, message);
    Py_XDECREF(message);
    return NULL;
}

static PyObject *tuple_of(lua_State *L, int first, int last) {
    PyObject *tuple = PyTuple_New(last + 1 - first);
    for (int k = first; tuple && k <= last; k++) {
        PyObject *item = to_python(L, k);
        if (!item || PyTuple_SetItem(tuple, k - first, item) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

/* (function, arguments...), with the GIL. A tuple is several results. */
static int call_with_gil(lua_State *L) {
    PyObject *function = *(PyObject **)lua_touserdata(L, 1),
             *arguments = tuple_of(L, 2, lua_gettop(L)),
             *result = arguments ? PyObject_CallObject(function, arguments) : NULL;
    const bool is_several = result && PyTuple_Check(result);
    bool is_pushed = result != NULL;
    lua_settop(L, 1);
    for (Py_ssize_t k = 0; is_pushed && k < (is_several ? PyTuple_Size(result) : 1); k++)
        is_pushed = push_python(L, is_several ? PyTuple_GetItem(result, k) : result);
    Py_DecRef(arguments), Py_DecRef(result);
    return is_pushed ? lua_gettop(L) - 1 : raise_in_lua(L);
}

/* The Python function is on top of the stack, above its arguments. */
static int call_python(lua_State *L) {
    lua_pushcfunction(L, call_with_gil);
    lua_insert(L, -2);
    lua_rotate(L, 1, 2);
    const PyGILState_STATE gil = PyGILState_Ensure();
    lua_State *outer = swap_coroutine(L);
    const int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    swap_coroutine(outer);
    PyGILState_Release(gil);
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int call_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    return call_python(L);
}

/* A sweep sends C functions by their names alone, so the Python function of one is in the registry.
 */
UNGUARDED_BINDING(python_point) {
    lua_getfield(L, LUA_REGISTRYINDEX, "rille.python_point");
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

/* The C functions that run between Lua and a Python function that it traces. */
UNGUARDED_BINDING(python_codes) {
    lua_pushcfunction(L, serve_request);
    lua_pushcfunction(L, call_with_gil);
    lua_pushcfunction(L, call_upvalue);
    return 3;
}

void open_python_values(lua_State *L) {
    classes = PyDict_New();
    luaL_getmetatable(L, PYTHON_OBJECT);
    luaL_setfuncs(L, (luaL_Reg[]){{"__tostring", box_text}, {NULL}}, 0);
}

bool has_held_objects(void) { return PyDict_Size(classes) > 1; }

/* From Python to Lua. */

static bool push_list(lua_State *L, PyObject *list) {
    lua_createtable(L, (int)PySequence_Size(list), 0);
    for (Py_ssize_t k = 0; k < PySequence_Size(list); k++) {
        PyObject *item = PySequence_GetItem(list, k);
        const bool is_pushed = item && push_python(L, item);
        Py_XDECREF(item);
        if (!is_pushed) return false;
        lua_rawseti(L, -2, k + 1);
    }
    return true;
}

static bool push_dictionary(lua_State *L, PyObject *dictionary) {
    PyObject *key, *value;
    lua_newtable(L);
    for (Py_ssize_t place = 0; PyDict_Next(dictionary, &place, &key, &value); lua_rawset(L, -3))
        if (!push_python(L, key) || !push_python(L, value)) return false;
    return true;
}

/* The package turns it into one of the types that are known here, or into a function. */
static bool push_foreign(lua_State *L, PyObject *object) {
    PyObject *known = PyObject_CallFunctionObjArgs(python.convert, object, NULL);
    const bool is_function = known && PyCallable_Check(known) &&
                             !PyObject_TypeCheck(known, (PyTypeObject *)python.value_type);
    if (is_function) push_box(L, known), lua_pushcclosure(L, call_upvalue, 1);
    const bool is_pushed = is_function || (known && push_python(L, known));
    Py_XDECREF(known);
    return is_pushed;
}

/* As {start, stop, step, is_slice = true}. An open end is 0 or the largest integer of its sign. */
static bool push_slice(lua_State *L, PyObject *slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) != 0) return false;
    lua_createtable(L, 0, 4);
    set_integer(L, "start", start);
    set_integer(L, "stop", stop);
    set_integer(L, "step", step);
    set_boolean(L, "is_slice", true);
    return true;
}

static bool push_composite(lua_State *L, PyObject *object) {
    if (Py_EnterRecursiveCall(" in an argument of Rille's") != 0) return false;
    const bool is_pushed = PyList_Check(object) || PyTuple_Check(object) ? push_list(L, object)
                           : PyDict_CheckExact(object) ? push_dictionary(L, object)
                                                       : push_foreign(L, object);
    Py_LeaveRecursiveCall();
    return is_pushed;
}

bool push_python(lua_State *L, PyObject *object) {
    if (!lua_checkstack(L, LUA_MINSTACK)) return PyErr_NoMemory() != NULL;
    if (PyObject_TypeCheck(object, (PyTypeObject *)python.value_type))
        lua_rawgeti(L, LUA_REGISTRYINDEX, ((held_value *)object)->reference);
    else if (object == Py_None)
        lua_pushnil(L);
    else if (PyBool_Check(object))
        lua_pushboolean(L, object == Py_True);
    else if (PyLong_Check(object))
        lua_pushinteger(L, PyLong_AsLongLong(object));
    else if (PyUnicode_Check(object))
        return push_text(L, object);
    else if (PyFloat_Check(object))
        lua_pushnumber(L, PyFloat_AsDouble(object));
    else if (PyComplex_Check(object))
        push_scalar(L, rille_scalar_complex(PyComplex_RealAsDouble(object),
                                            PyComplex_ImagAsDouble(object)));
    else if (PyBytes_Check(object))
        lua_pushlstring(L, PyBytes_AsString(object), PyBytes_Size(object));
    else if (PySlice_Check(object))
        return push_slice(L, object);
    else if (object == Py_Ellipsis)
        lua_pushliteral(L, "...");
    else
        return push_composite(L, object);
    return !PyErr_Occurred();
}

/* From Lua to Python. */

static PyObject *hold(lua_State *L, int index, const char *kind) {
    PyObject *class = PyDict_GetItemString(classes, kind);
    if (!class) {
        class = PyObject_CallFunction(python.class_of, "s", kind);
        if (!class || PyDict_SetItemString(classes, kind, class) != 0) return NULL;
        Py_DECREF(class);
    }
    lua_pushvalue(L, index);
    const int reference = luaL_ref(L, LUA_REGISTRYINDEX);
    PyObject *value = PyType_GenericAlloc((PyTypeObject *)class, 0);
    if (value) ((held_value *)value)->reference = reference;
    return value;
}

/* Whether its keys are 1 to n, and there is one at least. */
static bool is_list(lua_State *L, int table) {
    const lua_Integer length = (lua_Integer)lua_rawlen(L, table);
    bool is_plain = length > 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
        is_plain &=
            lua_isinteger(L, -2) && lua_tointeger(L, -2) >= 1 && lua_tointeger(L, -2) <= length;
    return is_plain;
}

static PyObject *copy_list(lua_State *L, int table) {
    const Py_ssize_t length = (Py_ssize_t)lua_rawlen(L, table);
    PyObject *list = PyList_New(length);
    for (Py_ssize_t k = 0; list && k < length; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, table, k + 1);
        PyObject *item = to_python(L, lua_gettop(L));
        if (!item || PyList_SetItem(list, k, item) != 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *copy_record(lua_State *L, int table) {
    PyObject *fields = PyDict_New();
    const int top = lua_gettop(L);
    for (lua_pushnil(L); fields && lua_next(L, table); lua_pop(L, 1)) {
        PyObject *key = to_python(L, top + 1), *value = key ? to_python(L, top + 2) : NULL;
        if (!value || PyDict_SetItem(fields, key, value) != 0) Py_CLEAR(fields);
        Py_DecRef(key), Py_DecRef(value);
    }
    lua_settop(L, top);
    PyObject *record = fields ? PyObject_CallFunctionObjArgs(python.record, fields, NULL) : NULL;
    Py_XDECREF(fields);
    return record;
}

static PyObject *copy_table(lua_State *L, int table) {
    if (Py_EnterRecursiveCall(" in a result of Rille's") != 0) return NULL;
    PyObject *copy = is_list(L, table) ? copy_list(L, table) : copy_record(L, table);
    Py_LeaveRecursiveCall();
    return copy;
}

static PyObject *python_function(lua_State *L, int index) {
    lua_getupvalue(L, index, 1);
    PyObject *function = *(PyObject **)lua_touserdata(L, -1);
    lua_pop(L, 1);
    return Py_NewRef(function);
}

PyObject *to_python(lua_State *L, int index) {
    rille_scalar number;
    size_t length;
    if (!lua_checkstack(L, LUA_MINSTACK)) return PyErr_NoMemory();
    if (to_array_box(L, index)) return hold(L, index, "array");
    if (lua_isnil(L, index)) Py_RETURN_NONE;
    if (lua_tocfunction(L, index) == call_upvalue) return python_function(L, index);
    if (lua_type(L, index) == LUA_TSTRING) {
        const char *text = lua_tolstring(L, index, &length);
        return PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "surrogateescape");
    }
    if (!to_scalar(L, index, &number))
        return is_plain_table(L, index) ? copy_table(L, index) : hold(L, index, kind_of(L, index));
    switch (number.kind) {
    case RILLE_KIND_BOOLEAN: return PyBool_FromLong(number.integer);
    case RILLE_KIND_INTEGER: return PyLong_FromLongLong(number.integer);
    case RILLE_KIND_REAL: return PyFloat_FromDouble(number.re);
    default: return PyComplex_FromDoubles(number.re, number.im);
    }
}

PyObject *results_to_python(lua_State *L, int first) {
    int last = lua_gettop(L);
    while (last >= first && lua_isnil(L, last)) last--;
    if (last < first) Py_RETURN_NONE;
    return last == first ? to_python(L, first) : tuple_of(L, first, last);
}
