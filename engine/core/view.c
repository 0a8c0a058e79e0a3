/* Views: other shapes and strides over the same storage. */
#include "core/array.h"

static rille_status outside(const rille_array *array, int axis, rille_error *err) {
    return RILLE_INVALID(err, "the selection is outside axis %d, which has length %lld", axis + 1,
                         (long long)array->shape.length[axis]);
}

rille_status rille_array_slice(const rille_array *array, int axis, int64_t first, int64_t count,
                               int64_t step, rille_array **out, rille_error *err) {
    RILLE_TRY(rille_shape_check_axis(array->shape, axis, err));
    const int64_t length = array->shape.length[axis];
    if (count < 0 || step == 0) return outside(array, axis, err);
    rille_array layout = *array;
    layout.shape.length[axis] = count;
    if (count > 0) {
        int64_t reach;
        if (first < 0 || first >= length || __builtin_mul_overflow(count - 1, step, &reach) ||
            reach < -first || reach >= length - first)
            return outside(array, axis, err);
        if (array->size > 0)
            layout.data += first * array->stride[axis] * rille_dtype_size(array->dtype);
    }
    if (count > 1) layout.stride[axis] *= step;
    return rille_array_view(&layout, out, err);
}

rille_status rille_array_pick(const rille_array *array, int axis, int64_t position,
                              rille_array **out, rille_error *err) {
    RILLE_TRY(rille_array_slice(array, axis, position, 1, 1, out, err));
    rille_array *view = *out;
    view->shape.rank--;
    for (int k = axis; k < view->shape.rank; k++) {
        view->shape.length[k] = view->shape.length[k + 1];
        view->stride[k] = view->stride[k + 1];
    }
    return RILLE_OK;
}

rille_status rille_array_transpose(const rille_array *array, const int *order, rille_array **out,
                                   rille_error *err) {
    rille_array layout = *array;
    unsigned seen = 0;
    for (int k = 0; k < array->shape.rank; k++) {
        const int axis = order ? order[k] : array->shape.rank - 1 - k;
        RILLE_TRY(rille_shape_check_axis(array->shape, axis, err));
        if (seen >> axis & 1) return RILLE_INVALID(err, "axis %d is named twice", axis + 1);
        seen |= 1U << axis;
        layout.shape.length[k] = array->shape.length[axis];
        layout.stride[k] = array->stride[axis];
    }
    return rille_array_view(&layout, out, err);
}

rille_status rille_array_move_axis(const rille_array *array, int from, int to, rille_array **out,
                                   rille_error *err) {
    RILLE_TRY(rille_shape_check_axis(array->shape, from, err));
    RILLE_TRY(rille_shape_check_axis(array->shape, to, err));
    int order[RILLE_MAX_RANK] = {0};
    for (int k = 0, next = 0; k < array->shape.rank; k++) {
        if (next == from) next++;
        order[k] = k == to ? from : next++;
    }
    return rille_array_transpose(array, order, out, err);
}

rille_status rille_array_add_axis(const rille_array *array, int axis, rille_array **out,
                                  rille_error *err) {
    if (array->shape.rank == RILLE_MAX_RANK)
        return RILLE_INVALID(err, "an array has at most %d axes", RILLE_MAX_RANK);
    if (axis != array->shape.rank) RILLE_TRY(rille_shape_check_axis(array->shape, axis, err));
    rille_array layout = *array;
    for (int k = layout.shape.rank++; k > axis; k--) {
        layout.shape.length[k] = array->shape.length[k - 1];
        layout.stride[k] = array->stride[k - 1];
    }
    layout.shape.length[axis] = 1;
    layout.stride[axis] = 0;
    return rille_array_view(&layout, out, err);
}

rille_status rille_array_broadcast(const rille_array *array, rille_shape shape, rille_array **out,
                                   rille_error *err) {
    rille_array layout = *array;
    RILLE_TRY(rille_shape_size(shape, &layout.size, err));
    RILLE_TRY(rille_shape_broadcast(array->shape, shape, &layout.shape, err));
    if (!rille_shape_equal(layout.shape, shape))
        return RILLE_INVALID(err, "shape %s does not fit into %s",
                             rille_shape_phrase(array->shape).text, rille_shape_phrase(shape).text);
    for (int axis = 0; axis < shape.rank; axis++) {
        const int own = axis - (shape.rank - array->shape.rank);
        layout.stride[axis] = own >= 0 && array->shape.length[own] != 1 ? array->stride[own] : 0;
    }
    return rille_array_view(&layout, out, err);
}

rille_status rille_array_regroup(const rille_array *array, rille_shape shape, rille_array **out,
                                 rille_error *err) {
    rille_array layout = *array;
    layout.shape = shape;
    RILLE_TRY(rille_shape_size(shape, &layout.size, err));
    rille_array_pack_strides(&layout);
    return rille_array_view(&layout, out, err);
}

rille_status rille_array_offsets(rille_context *context, rille_shape shape, const int64_t *stride,
                                 rille_array **out, rille_error *err) {
    rille_array layout = {.context = context, .dtype = RILLE_INT64, .shape = shape};
    RILLE_TRY(rille_shape_size(shape, &layout.size, err));
    rille_array_pack_strides(&layout);
    for (int axis = 0; stride && axis < shape.rank; axis++) layout.stride[axis] = stride[axis];
    return rille_array_view(&layout, out, err);
}

void rille_array_extent(const rille_array *array, int64_t *lowest, int64_t *highest) {
    *lowest = *highest = 0;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        const int64_t reach = (array->shape.length[axis] - 1) * array->stride[axis];
        *(reach < 0 ? lowest : highest) += reach;
    }
}

static void byte_range(const rille_array *array, const char **begin, const char **end) {
    int64_t lowest, highest;
    rille_array_extent(array, &lowest, &highest);
    *begin = array->data + lowest * rille_dtype_size(array->dtype);
    *end = array->data + (highest + 1) * rille_dtype_size(array->dtype);
}

/* Interleaved views count as overlapping, which costs a copy but is never wrong. */
bool rille_array_overlaps(const rille_array *a, const rille_array *b) {
    if (!a->block || !b->block || a->size == 0 || b->size == 0) return false;
    if (a->block != b->block && !a->block->is_wrapped && !b->block->is_wrapped) return false;
    const char *a_begin, *a_end, *b_begin, *b_end;
    byte_range(a, &a_begin, &a_end);
    byte_range(b, &b_begin, &b_end);
    return a_begin < b_end && b_begin < a_end;
}

rille_status rille_array_check_writable(const rille_array *array, rille_error *err) {
    for (int axis = 0; axis < array->shape.rank; axis++)
        if (array->stride[axis] == 0 && array->shape.length[axis] > 1)
            return RILLE_INVALID(err, "a broadcast view cannot be written; copy it first");
    return RILLE_OK;
}
