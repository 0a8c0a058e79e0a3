/* Reshaping and joining: rearrangements that may have to copy. */
#include "expr/copy.h"

static rille_status complete_shape(const rille_array *array, rille_shape *shape, rille_error *err) {
    const rille_shape asked = *shape;
    int open = -1;
    for (int axis = 0; axis < shape->rank && axis < RILLE_MAX_RANK; axis++)
        if (shape->length[axis] == -1 && open < 0) shape->length[open = axis] = 1;
    int64_t size;
    RILLE_TRY(rille_shape_size(*shape, &size, err));
    if (open >= 0 && size > 0) size *= shape->length[open] = array->size / size;
    if (size != array->size)
        return RILLE_INVALID(err, "shape %s has %lld elements, which cannot make shape %s",
                             rille_shape_phrase(array->shape).text, (long long)array->size,
                             rille_shape_phrase(asked).text);
    return RILLE_OK;
}

/* From the last axis back, each new axis takes its length out of a run of evenly spaced elements.
 * A run grows by an old axis only if that carries on at the same spacing. */
static bool find_strides(const rille_array *array, rille_array *layout) {
    int old = array->shape.rank - 1;
    int64_t run = 1, spacing = 1;
    for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
        const int64_t length = layout->shape.length[axis];
        for (; run % length != 0; old--) {
            if (array->shape.length[old] == 1) continue;
            if (run == 1) spacing = array->stride[old];
            if (array->stride[old] != run * spacing) return false;
            run *= array->shape.length[old];
        }
        layout->stride[axis] = spacing;
        spacing *= length;
        run /= length;
    }
    return true;
}

rille_status rille_array_reshape(const rille_array *array, rille_shape shape, rille_array **out,
                                 rille_error *err) {
    RILLE_TRY(complete_shape(array, &shape, err));
    if (array->size == 0) return rille_array_regroup(array, shape, out, err);
    rille_array layout = *array;
    layout.shape = shape;
    if (find_strides(array, &layout)) return rille_array_view(&layout, out, err);
    RILLE_OWNED rille_array *copy = NULL;
    RILLE_TRY(rille_array_copy(array, array->dtype, &copy, err));
    return rille_array_regroup(copy, shape, out, err);
}

static rille_status joined_form(int count, const rille_array *const *arrays, int axis,
                                rille_shape *shape, rille_dtype *dtype, rille_error *err) {
    *shape = arrays[0]->shape;
    *dtype = arrays[0]->dtype;
    RILLE_TRY(rille_shape_check_axis(*shape, axis, err));
    for (int k = 1; k < count; k++) {
        rille_shape other = arrays[k]->shape;
        other.length[axis] = shape->length[axis];
        if (!rille_shape_equal(other, *shape))
            return RILLE_INVALID(err, "array %d has shape %s, which does not join %s along axis %d",
                                 k + 1, rille_shape_phrase(arrays[k]->shape).text,
                                 rille_shape_phrase(arrays[0]->shape).text, axis + 1);
        int64_t size;
        shape->length[axis] += arrays[k]->shape.length[axis];
        RILLE_TRY(rille_shape_size(*shape, &size, err));
        *dtype = rille_dtype_promote(*dtype, arrays[k]->dtype);
    }
    return RILLE_OK;
}

rille_status rille_array_concatenate(int count, const rille_array *const *arrays, int axis,
                                     rille_array **out, rille_error *err) {
    if (count < 1) return RILLE_INVALID(err, "there are no arrays to join");
    rille_shape shape;
    rille_dtype dtype;
    RILLE_OWNED rille_array *joined = NULL;
    RILLE_TRY(joined_form(count, arrays, axis, &shape, &dtype, err));
    RILLE_TRY(rille_array_create(arrays[0]->context, dtype, shape, &joined, err));
    int64_t first = 0;
    for (int k = 0; k < count; k++) {
        RILLE_OWNED rille_array *part = NULL;
        const int64_t length = arrays[k]->shape.length[axis];
        RILLE_TRY(rille_array_slice(joined, axis, first, length, 1, &part, err));
        RILLE_TRY(rille_array_assign(part, (rille_operand){arrays[k]}, err));
        first += length;
    }
    return rille_array_give(&joined, out);
}
