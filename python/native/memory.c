/* Arrays that cross without a copy: by DLPack's capsules both ways, and out by the buffer protocol.
 * A borrower holds the engine's array, so the memory outlasts even a call of `free`. */
#include "bridge.h"
#include <dlpack/dlpack.h>
#include <string.h>

typedef struct {
    PyObject *held;
    rille_array *array; /* a new reference */
} loan;

static PyObject *retain_array(lua_State *L, void *data) {
    loan *own = data;
    if (!push_python(L, own->held)) return NULL;
    own->array = rille_array_retain(check_array(L, 1));
    Py_RETURN_NONE;
}

static rille_array *borrow(PyObject *held) {
    loan own = {held};
    Py_XDECREF(with_state(retain_array, &own));
    return own.array;
}

typedef struct {
    rille_array *array;
    Py_ssize_t shape[RILLE_MAX_RANK], strides[RILLE_MAX_RANK];
} buffer_loan;

void return_buffer(PyObject *self, Py_buffer *view) {
    (void)self;
    rille_array_release(((buffer_loan *)view->internal)->array);
    PyMem_Free(view->internal);
}

/* Elements that a broadcast repeats cannot be written. */
static void describe_buffer(buffer_loan *own, Py_buffer *view) {
    static const char *const formats[RILLE_DTYPE_COUNT] = {"?", "B", "i",  "l",
                                                           "f", "d", "Zf", "Zd"};
    const rille_shape shape = rille_array_shape(own->array);
    const rille_dtype dtype = rille_array_dtype(own->array);
    const int size = rille_dtype_size(dtype);
    *view = (Py_buffer){rille_array_data(own->array),
                        .len = rille_array_size(own->array) * size,
                        .itemsize = size,
                        .ndim = shape.rank,
                        .format = (char *)formats[dtype],
                        .shape = own->shape,
                        .strides = own->strides,
                        .internal = own};
    for (int axis = 0; axis < shape.rank; axis++) {
        own->shape[axis] = shape.length[axis];
        own->strides[axis] = rille_array_stride(own->array, axis) * size;
        view->readonly |= own->strides[axis] == 0 && shape.length[axis] > 1;
    }
}

static const char *objection(const buffer_loan *own, const Py_buffer *view, int flags) {
#define ASKS(what) ((flags & (what)) == (what))
    if (strcmp(rille_context_name(rille_array_context(own->array)), "cpu") != 0)
        return "the array is on a GPU; fetch it with a.to(\"cpu\")";
    if (ASKS(PyBUF_WRITABLE) && view->readonly) return "a broadcast array cannot be written";
    const int order = ASKS(PyBUF_F_CONTIGUOUS)                           ? 'F'
                      : ASKS(PyBUF_ANY_CONTIGUOUS)                       ? 'A'
                      : ASKS(PyBUF_C_CONTIGUOUS) || !ASKS(PyBUF_STRIDES) ? 'C'
                                                                         : 0;
    return order && !PyBuffer_IsContiguous(view, (char)order) ? "the array is not contiguous"
                                                              : NULL;
}

int lend_buffer(PyObject *self, Py_buffer *view, int flags) {
    buffer_loan *own = PyMem_Calloc(1, sizeof *own);
    view->obj = NULL;
    if (!own) return PyErr_NoMemory(), -1;
    own->array = borrow(self);
    if (!own->array) return PyMem_Free(own), -1;
    describe_buffer(own, view);
    const char *cause = objection(own, view, flags);
    if (cause) return return_buffer(self, view), PyErr_SetString(PyExc_BufferError, cause), -1;
    if (!ASKS(PyBUF_FORMAT)) view->format = NULL;
    if (!ASKS(PyBUF_STRIDES)) view->strides = NULL;
    if (!ASKS(PyBUF_ND)) view->shape = NULL, view->ndim = 1;
    view->obj = Py_NewRef(self);
    return 0;
}

/* A borrower renames the capsule, and then owns the tensor. */
static void drop_unused(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor")) return;
    DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    tensor->deleter(tensor);
}

static PyObject *lend_tensor(lua_State *L, void *held) {
    DLManagedTensor *tensor;
    rille_error err;
    if (!push_python(L, held)) return NULL;
    const rille_array *array = check_array(L, 1);
    PyThreadState *thread = PyEval_SaveThread(); /* it waits for the device */
    const rille_status status = rille_array_to_dlpack(array, &tensor, &err);
    PyEval_RestoreThread(thread);
    check(L, status, &err);
    PyObject *capsule = PyCapsule_New(tensor, "dltensor", drop_unused);
    if (!capsule) tensor->deleter(tensor);
    return capsule;
}

PyObject *to_dlpack(PyObject *module, PyObject *array) {
    (void)module;
    return with_state(lend_tensor, array);
}

static PyObject *take_tensor(lua_State *L, void *arguments) {
    PyObject *capsule, *device;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &device) || !push_python(L, device))
        return NULL;
    DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor) return NULL;
    rille_array **box = push_array(L);
    CALL(L, rille_array_from_dlpack, check_context(L, 1), tensor, box);
    PyCapsule_SetName(capsule, "used_dltensor");
    return to_python(L, 2);
}

PyObject *from_dlpack(PyObject *module, PyObject *arguments) {
    (void)module;
    return with_state(take_tensor, arguments);
}

static PyObject *find_stream(lua_State *L, void *device) {
    if (!push_python(L, device)) return NULL;
    return PyLong_FromVoidPtr(rille_context_stream(check_context(L, 1)));
}

PyObject *stream_of(PyObject *module, PyObject *device) {
    (void)module;
    return with_state(find_stream, device);
}
