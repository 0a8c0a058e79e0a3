/* Arrays' lifetime, properties, and raw movement of their bytes. */
#include "core/array.h"
#include <stdlib.h>

void rille_array_pack_strides(rille_array *layout) {
    int64_t step = 1;
    for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
        layout->stride[axis] = step;
        step *= rille_larger(1, layout->shape.length[axis]);
    }
}

/* It takes over `memory`, unless that is NULL. The layout's size is set. */
static rille_status start_array(const rille_array *layout, rille_array *memory, rille_array **out,
                                rille_error *err) {
    if (!memory) RILLE_TRY(rille_host_allocate_raw(sizeof *memory, &memory, err));
    *memory = *layout;
    memory->references = 1;
    rille_context_retain(memory->context);
    *out = memory;
    return RILLE_OK;
}

rille_status rille_array_view(const rille_array *layout, rille_array **out, rille_error *err) {
    rille_array view = *layout;
    RILLE_TRY(rille_shape_size(view.shape, &view.size, err));
    RILLE_TRY(start_array(&view, NULL, out, err));
    if (view.block) __atomic_add_fetch(&view.block->references, 1, __ATOMIC_RELAXED);
    return RILLE_OK;
}

rille_status rille_array_create(rille_context *context, rille_dtype dtype, rille_shape shape,
                                rille_array **out, rille_error *err) {
    if ((unsigned)dtype >= RILLE_DTYPE_COUNT) return RILLE_INVALID(err, "unknown element type");
    rille_array layout = {.context = context, .dtype = dtype, .shape = shape};
    RILLE_TRY(rille_shape_size(shape, &layout.size, err));
    rille_array_pack_strides(&layout);
    RILLE_TRY(rille_pool_take(context, rille_array_bytes(&layout), &layout.block, err));
    rille_block *block = layout.block;
    rille_array *memory = block->last_array;
    block->last_array = NULL;
    block->references = 1;
    layout.data = block->memory;
    const rille_status status = start_array(&layout, memory, out, err);
    if (status != RILLE_OK) rille_pool_give_back(context, block);
    return status;
}

rille_status rille_array_create_host(rille_dtype dtype, rille_shape shape, rille_array **out,
                                     rille_error *err) {
    rille_context *host;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    return rille_array_create(host, dtype, shape, out, err);
}

rille_status rille_array_from_host(rille_context *context, rille_dtype dtype, rille_shape shape,
                                   const void *elements, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *array = NULL;
    RILLE_TRY(rille_array_create(context, dtype, shape, &array, err));
    if (array->size > 0)
        RILLE_TRY(context->device.backend->upload(context->stream, array->data, elements,
                                                  rille_array_bytes(array), err));
    return rille_array_give(&array, out);
}

rille_array *rille_array_retain(const rille_array *array) {
    rille_array *shared = (rille_array *)array; /* the count is not part of its value */
    if (shared) __atomic_add_fetch(&shared->references, 1, __ATOMIC_RELAXED);
    return shared;
}

/* Queued work may still use the memory. If the device has failed, none does. */
static void unwrap(rille_context *context, rille_block *block) {
    rille_error ignored;
    rille_context_sync(context, &ignored);
    if (block->release) block->release(block->user);
    free(block->last_array);
    free(block);
}

void rille_array_release(rille_array *array) {
    if (!array || __atomic_sub_fetch(&array->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    rille_context *context = array->context;
    if (array->block && __atomic_sub_fetch(&array->block->references, 1, __ATOMIC_ACQ_REL) == 0) {
        if (array->block->is_lent) context->device.backend->sync_device(context->stream);
        array->block->is_lent = false;
        array->block->last_array = array;
        (array->block->is_wrapped ? unwrap : rille_pool_give_back)(context, array->block);
    } else {
        free(array);
    }
    rille_context_release(context);
}

void rille_arrays_release(const rille_array *const *arrays, int count) {
    for (int k = 0; k < count; k++) rille_array_release((rille_array *)arrays[k]);
}

rille_context *rille_array_context(const rille_array *array) { return array->context; }
rille_dtype rille_array_dtype(const rille_array *array) { return array->dtype; }
rille_shape rille_array_shape(const rille_array *array) { return array->shape; }
int64_t rille_array_size(const rille_array *array) { return array->size; }
int64_t rille_array_stride(const rille_array *array, int axis) { return array->stride[axis]; }
void *rille_array_data(const rille_array *array) { return array->data; }

bool rille_array_is_contiguous(const rille_array *array) {
    int64_t step = 1;
    for (int axis = array->shape.rank - 1; axis >= 0 && array->size > 0; axis--) {
        if (array->shape.length[axis] != 1 && array->stride[axis] != step) return false;
        step *= array->shape.length[axis];
    }
    return true;
}

rille_status rille_array_item(const rille_array *array, int64_t position, rille_scalar *value,
                              rille_error *err) {
    if (position < 0 || position >= array->size)
        return RILLE_INVALID(err, "the position is outside the array's %lld elements",
                             (long long)array->size);
    int64_t offset = 0;
    for (int axis = array->shape.rank - 1; axis >= 0; axis--) {
        offset += position % array->shape.length[axis] * array->stride[axis];
        position /= array->shape.length[axis];
    }
    const int size = rille_dtype_size(array->dtype);
    const rille_context *context = array->context;
    rille_complex128 element;
    RILLE_TRY(context->device.backend->download(context->stream, &element,
                                                array->data + offset * size, size, err));
    *value = rille_scalar_load(array->dtype, &element);
    return RILLE_OK;
}

rille_status rille_array_check_device(const rille_array *array, const rille_context *context,
                                      rille_error *err) {
    if (rille_context_same_device(array->context, context)) return RILLE_OK;
    return RILLE_INVALID(err, "arrays on %s and %s do not mix; move one with a:to \"%s\"",
                         context->device.name, array->context->device.name, context->device.name);
}

rille_status rille_array_clear(rille_array *array, rille_error *err) {
    const rille_context *context = array->context;
    RILLE_ASSERT(rille_array_is_contiguous(array));
    return context->device.backend->clear(context->stream, array->data, rille_array_bytes(array),
                                          err);
}

rille_status rille_array_transfer(rille_array *to, const rille_array *from, rille_error *err) {
    rille_context *source = from->context, *target = to->context;
    const int64_t bytes = rille_array_bytes(from);
    RILLE_ASSERT(bytes == rille_array_bytes(to));
    RILLE_ASSERT(rille_array_is_contiguous(to) && rille_array_is_contiguous(from));
    if (bytes == 0) return RILLE_OK;
    if (rille_context_is_host(source))
        return target->device.backend->upload(target->stream, to->data, from->data, bytes, err);
    if (rille_context_is_host(target))
        return source->device.backend->download(source->stream, to->data, from->data, bytes, err);
    RILLE_TRY(rille_context_sync(source, err));
    return target->device.backend->copy(target->stream, to->data, source->stream, from->data, bytes,
                                        err);
}
