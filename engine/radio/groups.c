/* Grouping by sorting, and sums over the groups, all on the keys' own device. */
#include "radio/groups.h"

rille_groups rille_groups_find(rille_work *outer, const rille_array *keys) {
    RILLE_INNER_WORK(work, outer);
    RILLE_ASSERT(!keys || keys->size > 0);
    rille_groups groups = {rille_work_argsort(outer, keys)};
    const rille_array *one = RILLE_STEP(work, rille_array_full, keys->context, RILLE_BOOL,
                                        RILLE_SHAPE(1), rille_scalar_boolean(true)),
                      *sorted = rille_work_take(work, keys, groups.order);
    groups.is_first = rille_work_join(outer, one, rille_work_changes(work, sorted), 0);
    groups.bounds = rille_work_nonzero(outer, rille_work_join(work, groups.is_first, one, 0));
    const int64_t count = rille_length(groups.bounds) - 1;
    const rille_array *first = rille_work_part(work, groups.bounds, 0, 0, count),
                      *end = rille_work_part(work, groups.bounds, 0, 1, count);
    groups.count = RILLE_EVALUATE(outer, "end - first", {"end", end}, {"first", first});
    groups.leaders = rille_work_take(outer, groups.order, first);
    return groups;
}

rille_array *rille_groups_number(rille_work *outer, const rille_groups *groups) {
    RILLE_INNER_WORK(work, outer);
    rille_array *counted = RILLE_STEP(work, rille_array_cumsum, groups->is_first, 0);
    RILLE_ASSIGN(work, counted, "k - 1", {"k", counted});
    return rille_work_take(outer, counted, rille_work_argsort(work, groups->order));
}

/* It adds one member of every group at a time, which keeps the order fixed and the memory small. */
rille_array *rille_groups_sum(rille_work *outer, const rille_groups *groups,
                              const rille_array *values, int axis) {
    if (!rille_work_ok(outer)) return NULL;
    RILLE_INNER_WORK(work, outer);
    rille_shape shape = values->shape, along = {shape.rank};
    shape.length[axis] = groups->count->size;
    for (int k = 0; k < shape.rank; k++) along.length[k] = k == axis ? shape.length[k] : 1;
    const rille_array *count = RILLE_STEP(work, rille_array_reshape, groups->count, along),
                      *first = rille_work_part(work, groups->bounds, 0, 0, groups->count->size);
    rille_array *total = RILLE_STEP(outer, rille_array_zeros, values->context,
                                    rille_dtype_promote(values->dtype, RILLE_FLOAT64), shape);
    const double most = rille_work_reduce(work, count, RILLE_REDUCE_MAX);
    for (int64_t nth = 0; rille_work_ok(work) && (double)nth < most; nth++) {
        RILLE_INNER_WORK(turn, work);
        const rille_term n = {"n", .number = (double)nth};
        rille_selection members = {0};
        members.index[axis] =
            rille_work_take(turn, groups->order,
                            RILLE_EVALUATE(turn, "first + minimum(n, count - 1)", n,
                                           {"first", first}, {"count", groups->count}));
        const rille_array *taken = RILLE_STEP(turn, rille_array_take, values, &members);
        RILLE_ASSIGN(turn, total, "total + where(n < count, x, 0)", n, {"total", total},
                     {"count", count}, {"x", taken});
        RILLE_DO(turn, rille_interrupt_check(values->context, turn->err));
    }
    return total;
}
