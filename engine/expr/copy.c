/* Filling, converting and moving arrays. */
#include "expr/copy.h"
#include "expr/fold.h"
#include <math.h>

rille_status rille_array_assign(rille_array *target, rille_operand source, rille_error *err) {
    RILLE_LOCAL_GRAPH(graph);
    const rille_node value = rille_graph_operand(&graph, source);
    return rille_graph_evaluate(&graph, 1, &value, &target, err);
}

rille_status rille_array_zeros(rille_context *context, rille_dtype dtype, rille_shape shape,
                               rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *array = NULL;
    RILLE_TRY(rille_array_create(context, dtype, shape, &array, err));
    RILLE_TRY(rille_array_clear(array, err));
    return rille_array_give(&array, out);
}

rille_status rille_array_full(rille_context *context, rille_dtype dtype, rille_shape shape,
                              rille_scalar value, rille_array **out, rille_error *err) {
    uint64_t bits[2] = {0, 0};
    RILLE_TRY(rille_scalar_store(value, dtype, bits, err));
    if (bits[0] == 0 && bits[1] == 0) return rille_array_zeros(context, dtype, shape, out, err);
    RILLE_OWNED rille_array *array = NULL;
    RILLE_TRY(rille_array_create(context, dtype, shape, &array, err));
    RILLE_TRY(rille_array_assign(array, (rille_operand){.number = value}, err));
    return rille_array_give(&array, out);
}

/* Refuses a sequence whose ends an integer type cannot hold, since they would wrap or saturate. */
static rille_status check_ends(rille_dtype dtype, int64_t count, rille_scalar first,
                               rille_scalar step, rille_error *err) {
    if (count < 1 || rille_dtype_kind(dtype) != RILLE_KIND_INTEGER) return RILLE_OK;
    rille_scalar last = rille_scalar_real(trunc(first.re + (double)(count - 1) * step.re));
    int64_t span, end;
    if (first.kind != RILLE_KIND_INTEGER)
        first = rille_scalar_real(trunc(first.re));
    else if (step.kind == RILLE_KIND_INTEGER &&
             !__builtin_mul_overflow(count - 1, step.integer, &span) &&
             !__builtin_add_overflow(first.integer, span, &end))
        last = rille_scalar_integer(end);
    RILLE_TRY(rille_scalar_store(first, dtype, &end, err));
    return rille_scalar_store(last, dtype, &end, err);
}

rille_status rille_array_sequence(rille_context *context, rille_dtype dtype, int64_t count,
                                  rille_scalar first, rille_scalar step, rille_array **out,
                                  rille_error *err) {
    RILLE_OWNED rille_array *positions = NULL, *array = NULL;
    RILLE_TRY(check_ends(dtype, count, first, step, err));
    RILLE_TRY(rille_array_offsets(context, RILLE_SHAPE(count), NULL, &positions, err));
    RILLE_TRY(rille_array_create(context, dtype, positions->shape, &array, err));
    const bool whole = first.kind == RILLE_KIND_INTEGER && step.kind == RILLE_KIND_INTEGER;
    RILLE_LOCAL_GRAPH(graph);
    const rille_node position = rille_graph_cast(&graph, rille_graph_array(&graph, positions),
                                                 whole ? RILLE_INT64 : RILLE_FLOAT64);
    const rille_node start = rille_graph_operand(&graph, (rille_operand){.number = first});
    const rille_node stride = rille_graph_operand(&graph, (rille_operand){.number = step});
    const rille_node value =
        RILLE_APPLY(&graph, add, start, RILLE_APPLY(&graph, multiply, position, stride));
    RILLE_TRY(rille_graph_evaluate(&graph, 1, &value, &array, err));
    return rille_array_give(&array, out);
}

rille_status rille_array_copy(const rille_array *array, rille_dtype dtype, rille_array **out,
                              rille_error *err) {
    RILLE_OWNED rille_array *copy = NULL;
    RILLE_TRY(rille_array_create(array->context, dtype, array->shape, &copy, err));
    RILLE_TRY(rille_array_assign(copy, (rille_operand){array}, err));
    return rille_array_give(&copy, out);
}

static rille_status pack(const rille_array *array, rille_dtype dtype, rille_array **out,
                         rille_error *err) {
    if (array->dtype != dtype || !array->block || !rille_array_is_contiguous(array))
        return rille_array_copy(array, dtype, out, err);
    *out = rille_array_retain(array);
    return RILLE_OK;
}

rille_status rille_array_to(const rille_array *array, rille_context *context, rille_array **out,
                            rille_error *err) {
    RILLE_OWNED rille_array *packed = NULL, *moved = NULL;
    if (array->context == context) {
        *out = rille_array_retain(array);
        return RILLE_OK;
    }
    RILLE_TRY(rille_array_create(context, array->dtype, array->shape, &moved, err));
    RILLE_TRY(pack(array, array->dtype, &packed, err));
    RILLE_TRY(rille_array_transfer(moved, packed, err));
    return rille_array_give(&moved, out);
}

rille_status rille_array_move(rille_array **array, rille_context *context, rille_error *err) {
    rille_array *moved;
    RILLE_TRY(rille_array_to(*array, context, &moved, err));
    rille_array_replace(array, moved);
    return RILLE_OK;
}

rille_status rille_array_to_host(const rille_array *array, void *elements, rille_error *err) {
    if (array->size == 0) return RILLE_OK;
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_TRY(pack(array, array->dtype, &packed, err));
    const rille_context *context = array->context;
    return context->device.backend->download(context->stream, elements, packed->data,
                                             rille_array_bytes(packed), err);
}

rille_status rille_array_prepare(const rille_array *array, rille_context *context,
                                 rille_dtype dtype, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_TRY(rille_array_check_device(array, context, err));
    RILLE_TRY(pack(array, dtype, &packed, err));
    return rille_array_to(packed, context, out, err);
}

rille_status rille_array_fetch(const rille_array *array, rille_dtype dtype, rille_array **out,
                               rille_error *err) {
    rille_context *host;
    RILLE_OWNED rille_array *moved = NULL;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    if (rille_context_is_host(array->context)) return pack(array, dtype, out, err);
    RILLE_TRY(rille_array_to(array, host, &moved, err));
    return pack(moved, dtype, out, err);
}

rille_status rille_array_fetch_whole(const rille_array *array, const char *what, rille_dtype dtype,
                                     rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *given = NULL, *whole = NULL;
    rille_scalar changed = {0};
    RILLE_TRY(rille_array_fetch(array, array->dtype, &given, err));
    RILLE_TRY(rille_array_fetch(given, dtype, &whole, err));
    if (given->dtype != dtype)
        RILLE_TRY(rille_total("a != b", RILLE_TERMS({"a", given}, {"b", whole}), &changed, err));
    if (changed.integer == 0) return rille_array_give(&whole, out);
    return RILLE_INVALID(err, "%s must be whole numbers that fit %s", what,
                         rille_dtype_name(dtype));
}

rille_status rille_array_copy_axis_last(const rille_array *array, int axis, rille_dtype dtype,
                                        rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *view = NULL;
    RILLE_TRY(rille_array_move_axis(array, axis, array->shape.rank - 1, &view, err));
    return rille_array_copy(view, dtype, out, err);
}

rille_status rille_array_restore_axis(const rille_array *array, int axis, rille_dtype dtype,
                                      rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *view = NULL;
    RILLE_TRY(rille_array_move_axis(array, array->shape.rank - 1, axis, &view, err));
    return pack(view, dtype, out, err);
}
