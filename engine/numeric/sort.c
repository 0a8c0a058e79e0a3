/* Sorting and medians, from each device's kernel that puts rows in stable order. */
#include "numeric/sort.h"
#include "expr/copy.h"
#include "expr/fold.h"
#include "rille/numeric.h"

/* `flat` gets the elements with the axis last, and `offsets` their order within each row. */
static rille_status order_along(const rille_array *array, int axis, rille_array **flat,
                                rille_array **offsets, rille_error *err) {
    if (rille_dtype_kind(array->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err,
                             "complex values have no order; take rille.abs or rille.real first");
    RILLE_OWNED rille_array *moved = NULL, *rows = NULL;
    RILLE_TRY(rille_array_copy_axis_last(array, axis, array->dtype, &moved, err));
    RILLE_TRY(rille_array_regroup(moved, RILLE_SHAPE(array->size), flat, err));
    RILLE_TRY(rille_array_create(array->context, RILLE_INT64, moved->shape, offsets, err));
    if (array->size == 0) return RILLE_OK;
    const int64_t length = array->shape.length[axis];
    RILLE_TRY(rille_array_regroup(moved, RILLE_SHAPE(array->size / length, length), &rows, err));
    return RILLE_KERNELS(sort, array->context)->order(rows, *offsets, err);
}

static rille_status look_up(const rille_array *table, const char *position, const rille_term *terms,
                            rille_array **out, rille_error *err) {
    RILLE_LOCAL_GRAPH(graph);
    const rille_node value =
        rille_graph_lookup(&graph, table, rille_graph_formula(&graph, position, terms));
    return rille_graph_evaluate(&graph, 1, &value, out, err);
}

rille_status rille_array_sort(const rille_array *array, int axis, rille_array **out,
                              rille_error *err) {
    RILLE_OWNED rille_array *flat = NULL, *offsets = NULL, *sorted = NULL;
    RILLE_TRY(order_along(array, axis, &flat, &offsets, err));
    RILLE_TRY(look_up(flat, "offset", RILLE_TERMS({"offset", offsets}), &sorted, err));
    return rille_array_restore_axis(sorted, axis, array->dtype, out, err);
}

rille_status rille_array_argsort(const rille_array *array, int axis, rille_array **out,
                                 rille_error *err) {
    RILLE_OWNED rille_array *flat = NULL, *offsets = NULL;
    RILLE_TRY(order_along(array, axis, &flat, &offsets, err));
    const double length = (double)array->shape.length[axis];
    if ((double)array->size > length)
        RILLE_TRY(rille_compute("remainder(offset, length)",
                                RILLE_TERMS({"offset", offsets}, {"length", .number = length}),
                                &offsets, err));
    return rille_array_restore_axis(offsets, axis, RILLE_INT64, out, err);
}

/* The array as [kept][reduced]. */
static rille_status gather_rows(const rille_array *array, uint32_t axes, rille_array **out,
                                rille_error *err) {
    int order[RILLE_MAX_RANK];
    rille_order_axes(array->shape.rank, ~axes, order);
    RILLE_OWNED rille_array *moved = NULL;
    RILLE_TRY(rille_array_transpose(array, order, &moved, err));
    return rille_array_reshape(moved,
                               RILLE_SHAPE(rille_reduced_count(array->shape, ~axes),
                                           rille_reduced_count(array->shape, axes)),
                               out, err);
}

/* NaN sorts last, so a row's `count` numbers come first. Gives [row][1]. */
static rille_status middle(const rille_array *rows, bool skip_nan, rille_array **out,
                           rille_error *err) {
    RILLE_OWNED rille_array *sorted = NULL, *flat = NULL, *count = NULL, *start = NULL, *low = NULL,
                            *high = NULL;
    RILLE_TRY(rille_array_sort(rows, 1, &sorted, err));
    RILLE_TRY(rille_array_regroup(sorted, RILLE_SHAPE(rows->size), &flat, err));
    RILLE_TRY(rille_sum_formula("x == x", RILLE_TERMS({"x", sorted}), 2, &count, err));
    RILLE_TRY(rille_array_offsets(rows->context, count->shape, sorted->stride, &start, err));
    const rille_term *terms = RILLE_TERMS({"start", start}, {"count", count});
    RILLE_TRY(look_up(flat, "start + floor_divide(maximum(count - 1, 0), 2)", terms, &low, err));
    RILLE_TRY(look_up(flat, "start + floor_divide(count, 2)", terms, &high, err));
    return rille_compute(
        "where(count < least, nan, where(low == high, low / 1, low / 2 + high / 2))",
        RILLE_TERMS({"count", count}, {"low", low}, {"high", high}, {"nan", .number = NAN},
                    {"least", .number = skip_nan ? 1 : (double)rows->shape.length[1]}),
        out, err);
}

rille_status rille_array_median(const rille_array *array, const rille_reduce_opts *opts,
                                rille_array **out, rille_error *err) {
    uint32_t axes = opts->axes;
    RILLE_TRY(rille_reduced_axes(array->shape, &axes, err));
    const rille_shape shape = rille_reduced_shape(array->shape, axes, opts->keep_axes);
    if (array->size == 0)
        return rille_array_full(array->context, rille_dtype_inexact(array->dtype), shape,
                                rille_scalar_real(NAN), out, err);
    RILLE_OWNED rille_array *rows = NULL, *medians = NULL;
    RILLE_TRY(gather_rows(array, axes, &rows, err));
    RILLE_TRY(middle(rows, opts->skip_nan, &medians, err));
    return rille_array_regroup(medians, shape, out, err);
}
