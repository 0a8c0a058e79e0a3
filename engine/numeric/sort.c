/* Sorting and medians, from each device's kernel that puts rows in stable order. */
#include "numeric/sort.h"
#include "numeric/work.h"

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

/* NaN sorts last, so a row's `count` numbers come first. Gives [row][1]. */
static rille_array *middle(rille_work *work, const rille_array *rows, double fewest) {
    const rille_array *sorted = RILLE_STEP(work, rille_array_sort, rows, 1),
                      *flat = rille_work_flat(work, sorted),
                      *count = RILLE_SUM_ALONG(work, 2, "x == x", {"x", sorted}),
                      *start = RILLE_STEP(work, rille_array_offsets, rows->context, count->shape,
                                          sorted->stride);
    const rille_term *terms = RILLE_TERMS({"start", start}, {"count", count});
    const rille_array *low = RILLE_STEP(work, look_up, flat,
                                        "start + floor_divide(maximum(count - 1, 0), 2)", terms),
                      *high =
                          RILLE_STEP(work, look_up, flat, "start + floor_divide(count, 2)", terms);
    return RILLE_EVALUATE(
        work, "where(count < fewest, nan, where(low == high, low / 1, low / 2 + high / 2))",
        {"count", count}, {"low", low}, {"high", high}, {"nan", .number = NAN},
        {"fewest", .number = fewest});
}

rille_status rille_array_median(const rille_array *array, const rille_reduce_opts *opts,
                                rille_array **out, rille_error *err) {
    uint32_t axes = opts->axes;
    int order[RILLE_MAX_RANK];
    RILLE_TRY(rille_reduced_axes(array->shape, &axes, err));
    const rille_shape shape = rille_reduced_shape(array->shape, axes, opts->keep_axes);
    if (array->size == 0)
        return rille_array_full(array->context, rille_dtype_inexact(array->dtype), shape,
                                rille_scalar_real(NAN), out, err);
    RILLE_WORK(work, array->context, err);
    const int64_t length = rille_reduced_count(array->shape, axes);
    rille_order_axes(array->shape.rank, ~axes, order);
    const rille_array *moved = RILLE_STEP(work, rille_array_transpose, array, order),
                      *rows = RILLE_STEP(work, rille_array_reshape, moved, RILLE_SHAPE(-1, length)),
                      *medians = middle(work, rows, opts->skip_nan ? 1 : (double)length);
    return rille_work_give(work, RILLE_STEP(work, rille_array_regroup, medians, shape), out);
}
