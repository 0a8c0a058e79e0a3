/* The functions and types of rille._native, which _native.pyi describes. */
#include "bridge.h"

python_side python;

static PyObject *call_lua(lua_State *L, void *arguments) {
    const int count = (int)PyTuple_Size(arguments);
    for (int k = 0; k < count; k++)
        if (!push_python(L, PyTuple_GetItem(arguments, k))) return NULL;
    if (count == 0) lua_getglobal(L, "require"); /* by which the package finds all else */
    if (count > 0 && call_freely(L, count - 1) != LUA_OK) return raise_in_python(L);
    return results_to_python(L, 1);
}

static PyObject *call(PyObject *module, PyObject *arguments) {
    (void)module;
    return with_state(call_lua, arguments);
}

static PyObject *start(PyObject *module, PyObject *hooks) {
    (void)module;
    const bool is_open = python.error != NULL;
    if (!PyArg_ParseTuple(hooks, "OOOOOO", &python.error, &python.class_of, &python.record,
                          &python.convert, &python.warn, &python.progress))
        return NULL;
    Py_INCREF(hooks); /* for good */
    return is_open || open_state() ? call(NULL, PyTuple_New(0)) : NULL;
}

static PyObject *tell_idle(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(is_idle());
}

static PyObject *swap(PyObject *module, PyObject *arguments) {
    (void)module;
    held_value *first, *second;
    if (!PyArg_ParseTuple(arguments, "O!O!", python.value_type, &first, python.value_type, &second))
        return NULL;
    const int held = first->reference;
    first->reference = second->reference, second->reference = held;
    Py_RETURN_NONE;
}

static void drop_value(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    forget_reference(((held_value *)self)->reference);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *add_type(PyObject *module, const char *name, PyType_Slot *slots, PyObject *base) {
    PyType_Spec spec = {name, sizeof(held_value), 0,
                        Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyObject *type = PyType_FromSpecWithBases(&spec, base);
    return type && PyModule_AddType(module, (PyTypeObject *)type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef functions[] = {
        {"start", start, METH_VARARGS},      {"call", call, METH_VARARGS},
        {"to_dlpack", to_dlpack, METH_O},    {"from_dlpack", from_dlpack, METH_VARARGS},
        {"stream_of", stream_of, METH_O},    {"swap", swap, METH_VARARGS},
        {"is_idle", tell_idle, METH_NOARGS}, {NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "rille._native", NULL, -1, functions};
    PyType_Slot of_values[] = {{Py_tp_dealloc, drop_value}, {0}},
                of_buffers[] = {
                    {Py_bf_getbuffer, lend_buffer}, {Py_bf_releasebuffer, return_buffer}, {0}};
    PyObject *module = PyModule_Create(&definition);
    python.value_type = module ? add_type(module, "rille._native.Value", of_values, NULL) : NULL;
    if (python.value_type &&
        add_type(module, "rille._native.Buffer", of_buffers, python.value_type))
        return module;
    Py_XDECREF(module);
    return NULL;
}
