/* Arrays in a caller's memory, and arrays lent as DLPack tensors. */
#include "core/array.h"
#include <dlpack/dlpack.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Its span in bytes must be below 2^62, so that no offset overflows. */
static rille_status set_strides(rille_array *layout, const int64_t *strides, rille_error *err) {
    double span = 0;
    rille_array_pack_strides(layout);
    for (int axis = 0; strides && layout->size > 0 && axis < layout->shape.rank; axis++) {
        if (layout->shape.length[axis] > 1) layout->stride[axis] = strides[axis];
        span += fabs((double)layout->stride[axis]) * (double)(layout->shape.length[axis] - 1);
    }
    if (span * rille_dtype_size(layout->dtype) < 0x1p62) return RILLE_OK;
    return RILLE_INVALID(err, "the strides reach beyond any memory");
}

rille_status rille_array_wrap(rille_context *context, rille_dtype dtype, rille_shape shape,
                              const int64_t *strides, void *data, rille_memory_release release,
                              void *user, rille_array **out, rille_error *err) {
    if ((unsigned)dtype >= RILLE_DTYPE_COUNT) return RILLE_INVALID(err, "unknown element type");
    const int size = rille_dtype_size(dtype);
    rille_array layout = {.context = context, .data = data, .dtype = dtype, .shape = shape};
    RILLE_TRY(rille_shape_size(shape, &layout.size, err));
    if (layout.size == 0) { /* its pointer may be NULL, which no kernel expects */
        RILLE_TRY(rille_array_create(context, dtype, shape, out, err));
        if (release) release(user);
        return RILLE_OK;
    }
    RILLE_TRY(set_strides(&layout, strides, err));
    if (!data || (uintptr_t)data % size != 0)
        return RILLE_INVALID(err, "memory for %s must be at a multiple of %d bytes, and not NULL",
                             rille_dtype_name(dtype), size);
    int64_t lowest, highest;
    rille_array_extent(&layout, &lowest, &highest);
    RILLE_TRY(RILLE_ALLOCATE(1, &layout.block, err));
    *layout.block = (rille_block){layout.data + lowest * size, (highest + 1 - lowest) * size,
                                  .is_wrapped = true, .release = release, .user = user};
    const rille_status status = rille_array_view(&layout, out, err);
    if (status != RILLE_OK) free(layout.block);
    return status;
}

enum { DL_BOOL = 6 }; /* kDLBool, which DLPack names from its release 0.8 on */

static DLDataType type_of(rille_dtype dtype) {
    static const uint8_t codes[] = {[RILLE_KIND_BOOLEAN] = DL_BOOL,
                                    [RILLE_KIND_INTEGER] = kDLInt,
                                    [RILLE_KIND_REAL] = kDLFloat,
                                    [RILLE_KIND_COMPLEX] = kDLComplex};
    return (DLDataType){dtype == RILLE_UINT8 ? kDLUInt : codes[rille_dtype_kind(dtype)],
                        8 * rille_dtype_size(dtype), 1};
}

static DLDevice device_of(const rille_context *context) {
    if (rille_context_is_host(context)) return (DLDevice){kDLCPU, 0};
    return (DLDevice){kDLCUDA, context->device.backend->ordinal(context->stream)};
}

static rille_status find_dtype(DLDataType given, rille_dtype *dtype, rille_error *err) {
    for (*dtype = 0; *dtype < RILLE_DTYPE_COUNT; ++*dtype) {
        const DLDataType own = type_of(*dtype);
        if (own.code == given.code && own.bits == given.bits && given.lanes == 1) return RILLE_OK;
    }
    return RILLE_INVALID(err, "Rille has no type for DLPack's code %d with %d bits and %d lanes",
                         given.code, given.bits, given.lanes);
}

/* Pinned memory is the host's too, and managed memory is a GPU's too. */
static bool is_on(DLDevice given, DLDevice own) {
    const DLDeviceType type = given.device_type;
    if (own.device_type == kDLCPU) return type == kDLCPU || type == kDLCUDAHost;
    return (type == kDLCUDA || type == kDLCUDAManaged) && given.device_id == own.device_id;
}

static void delete_borrowed(void *user) {
    DLManagedTensor *tensor = user;
    if (tensor->deleter) tensor->deleter(tensor);
}

rille_status rille_array_from_dlpack(rille_context *context, DLManagedTensor *tensor,
                                     rille_array **out, rille_error *err) {
    const DLTensor *view = &tensor->dl_tensor;
    rille_shape shape = {view->ndim};
    rille_dtype dtype;
    if (!is_on(view->device, device_of(context)))
        return RILLE_INVALID(err, "the tensor is not on %s", context->device.name);
    if (shape.rank < 0 || shape.rank > RILLE_MAX_RANK)
        return RILLE_INVALID(err, "an array has up to %d axes, not %d", RILLE_MAX_RANK, shape.rank);
    RILLE_TRY(find_dtype(view->dtype, &dtype, err));
    for (int axis = 0; axis < shape.rank; axis++) shape.length[axis] = view->shape[axis];
    void *data = view->data ? (char *)view->data + view->byte_offset : NULL;
    return rille_array_wrap(context, dtype, shape, view->strides, data, delete_borrowed, tensor,
                            out, err);
}

typedef struct {
    DLManagedTensor tensor; /* first, so that its address is that of the whole */
    int64_t shape[RILLE_MAX_RANK], strides[RILLE_MAX_RANK];
} loan;

static void delete_lent(DLManagedTensor *tensor) {
    rille_array_release(tensor->manager_ctx);
    free(tensor);
}

rille_status rille_array_to_dlpack(const rille_array *array, DLManagedTensor **out,
                                   rille_error *err) {
    loan *own;
    RILLE_TRY(rille_context_sync(array->context, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &own, err));
    if (array->block && !rille_context_is_host(array->context)) array->block->is_lent = true;
    memcpy(own->shape, array->shape.length, sizeof own->shape);
    memcpy(own->strides, array->stride, sizeof own->strides);
    own->tensor = (DLManagedTensor){{array->data, device_of(array->context), array->shape.rank,
                                     type_of(array->dtype), own->shape, own->strides},
                                    rille_array_retain(array),
                                    delete_lent};
    *out = &own->tensor;
    return RILLE_OK;
}
