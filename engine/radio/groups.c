/* Grouping by sorting, and sums over the groups, all on the keys' own device. */
#include "radio/groups.h"
#include "expr/copy.h"
#include "expr/formula.h"
#include "rille/numeric.h"

void rille_groups_clear(rille_groups *groups) {
    rille_array_release(groups->order);
    rille_array_release(groups->first);
    rille_array_release(groups->count);
    rille_array_release(groups->leaders);
}

rille_status rille_take_rows(const rille_array *array, const rille_array *positions,
                             rille_array **out, rille_error *err) {
    return rille_array_take(array, &(rille_selection){{positions}}, out, err);
}

rille_status rille_find_largest(const rille_array *array, double *out, rille_error *err) {
    RILLE_OWNED rille_array *largest = NULL;
    const rille_reduce_opts of_all = rille_reduce_defaults();
    rille_scalar value;
    RILLE_TRY(rille_array_reduce(array, RILLE_REDUCE_MAX, &of_all, &largest, err));
    RILLE_TRY(rille_array_item(largest, 0, &value, err));
    *out = value.re;
    return RILLE_OK;
}

/* The places at which a sorted list has a new value. */
static rille_status find_starts(const rille_array *sorted, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *places = NULL, *before = NULL, *previous = NULL, *is_new = NULL;
    RILLE_TRY(rille_array_offsets(sorted->context, sorted->shape, NULL, &places, err));
    RILLE_TRY(rille_compute("maximum(k - 1, 0)", RILLE_TERMS({"k", places}), &before, err));
    RILLE_TRY(rille_take_rows(sorted, before, &previous, err));
    RILLE_TRY(rille_compute("logical_or(eq(k, 0), ne(own, previous))",
                            RILLE_TERMS({"k", places}, {"own", sorted}, {"previous", previous}),
                            &is_new, err));
    return rille_array_nonzero(is_new, out, err);
}

static rille_status count_members(rille_groups *groups, rille_error *err) {
    RILLE_OWNED rille_array *last = NULL, *edges = NULL, *ends = NULL;
    RILLE_TRY(rille_array_full(groups->order->context, RILLE_INT64, RILLE_SHAPE(1),
                               rille_scalar_integer(groups->order->size), &last, err));
    RILLE_TRY(
        rille_array_concatenate(2, (const rille_array *[]){groups->first, last}, 0, &edges, err));
    RILLE_TRY(rille_array_slice(edges, 0, 1, groups->first->size, 1, &ends, err));
    return rille_compute("end - first", RILLE_TERMS({"end", ends}, {"first", groups->first}),
                         &groups->count, err);
}

rille_status rille_groups_find(const rille_array *keys, rille_groups *groups, rille_error *err) {
    RILLE_OWNED rille_array *sorted = NULL;
    RILLE_ASSERT(keys->size > 0);
    RILLE_TRY(rille_array_argsort(keys, 0, &groups->order, err));
    RILLE_TRY(rille_take_rows(keys, groups->order, &sorted, err));
    RILLE_TRY(find_starts(sorted, &groups->first, err));
    RILLE_TRY(rille_take_rows(groups->order, groups->first, &groups->leaders, err));
    return count_members(groups, err);
}

rille_status rille_groups_number(const rille_groups *groups, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *is_first = NULL, *counted = NULL, *places = NULL, *from_one = NULL;
    const rille_array *order = groups->order;
    RILLE_TRY(rille_array_zeros(order->context, RILLE_INT64, order->shape, &is_first, err));
    RILLE_TRY(rille_array_put(is_first, &(rille_selection){{groups->first}},
                              (rille_operand){.number = rille_scalar_integer(1)}, err));
    RILLE_TRY(rille_array_cumsum(is_first, 0, &counted, err));
    RILLE_TRY(rille_array_argsort(order, 0, &places, err));
    RILLE_TRY(rille_take_rows(counted, places, &from_one, err));
    return rille_compute("k - 1", RILLE_TERMS({"k", from_one}), out, err);
}

/* Adds the nth member of each group that has so many. `count` broadcasts along the total. */
static rille_status add_members(const rille_groups *groups, const rille_array *values, int axis,
                                int64_t nth, const rille_array *count, rille_array *total,
                                rille_error *err) {
    RILLE_OWNED rille_array *places = NULL, *members = NULL, *taken = NULL;
    rille_selection selection = {0};
    RILLE_TRY(rille_compute(
        "first + minimum(n, count - 1)",
        RILLE_TERMS({"first", groups->first}, {"count", groups->count}, {"n", NULL, (double)nth}),
        &places, err));
    RILLE_TRY(rille_take_rows(groups->order, places, &members, err));
    selection.index[axis] = members;
    RILLE_TRY(rille_array_take(values, &selection, &taken, err));
    return rille_compute(
        "total + where(lt(n, count), x, 0)",
        RILLE_TERMS({"total", total}, {"count", count}, {"x", taken}, {"n", NULL, (double)nth}),
        &total, err);
}

/* It adds one member of every group at a time, which keeps the order fixed and the memory small. */
rille_status rille_groups_sum(const rille_groups *groups, const rille_array *values, int axis,
                              rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *total = NULL, *count = NULL;
    rille_shape shape = values->shape, along = {shape.rank};
    double most;
    shape.length[axis] = groups->count->size;
    for (int k = 0; k < shape.rank; k++) along.length[k] = k == axis ? shape.length[k] : 1;
    RILLE_TRY(rille_array_reshape(groups->count, along, &count, err));
    RILLE_TRY(rille_find_largest(count, &most, err));
    RILLE_TRY(rille_array_zeros(values->context, rille_dtype_promote(values->dtype, RILLE_FLOAT64),
                                shape, &total, err));
    for (int64_t nth = 0; nth < (int64_t)most; nth++) {
        RILLE_TRY(add_members(groups, values, axis, nth, count, total, err));
        RILLE_TRY(rille_interrupt_check(values->context, err));
    }
    return rille_array_give(&total, out);
}
