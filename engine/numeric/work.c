/* The operations of a work; see work.h. */
#include "numeric/work.h"

void rille_work_end(rille_work (*work)[1]) {
    for (int k = 0; k < (*work)->count; k++) rille_array_release((*work)->held[k]);
}

rille_array *rille_work_hold(rille_work *work) {
    RILLE_OWNED rille_array *made = work->made;
    work->made = NULL;
    if (work->count == RILLE_COUNT_OF(work->held))
        RILLE_REFUSE(work, "a step of the engine holds too many arrays");
    return rille_work_ok(work) ? work->held[work->count++] = rille_array_retain(made) : NULL;
}

rille_array *rille_work_share(rille_work *work, const rille_array *array) {
    work->made = rille_array_retain(array);
    return rille_work_hold(work);
}

void rille_work_keep(const rille_work *work, rille_array **slot, const rille_array *array) {
    if (rille_work_ok(work)) rille_array_replace(slot, rille_array_retain(array));
}

rille_status rille_work_give(const rille_work *work, const rille_array *array, rille_array **out) {
    if (rille_work_ok(work)) *out = rille_array_retain(array);
    return rille_work_status(work);
}

rille_array *rille_work_formula(rille_work *work, const char *formula, const rille_term *terms) {
    return RILLE_STEP(work, rille_compute, formula, terms);
}

void rille_work_update(rille_work *outer, rille_array **slot, const char *formula,
                       const rille_term *terms) {
    RILLE_INNER_WORK(work, outer);
    rille_work_keep(work, slot, rille_work_formula(work, formula, terms));
}

void rille_work_assign(rille_work *work, rille_array *target, const char *formula,
                       const rille_term *terms) {
    RILLE_ASSERT(target || !rille_work_ok(work));
    RILLE_DO(work, rille_compute(formula, terms, &target, work->err));
}

rille_array *rille_work_sum(rille_work *work, uint32_t axes, const char *formula,
                            const rille_term *terms) {
    return RILLE_STEP(work, rille_sum_formula, formula, terms, axes);
}

double rille_work_total(rille_work *work, const char *formula, const rille_term *terms) {
    rille_scalar total = {.re = NAN};
    RILLE_DO(work, rille_total(formula, terms, &total, work->err));
    return total.re;
}

double rille_work_item(rille_work *work, const rille_array *array, int64_t position) {
    rille_scalar item = {.re = NAN};
    RILLE_DO(work, rille_array_item(array, position, &item, work->err));
    return item.re;
}

double rille_work_reduce(rille_work *work, const rille_array *array, rille_reduction reduction) {
    RILLE_INNER_WORK(own, work);
    const rille_reduce_opts all = rille_reduce_defaults();
    return rille_work_item(own, RILLE_STEP(own, rille_array_reduce, array, reduction, &all), 0);
}

double rille_work_largest(rille_work *work, const rille_array *array) {
    RILLE_INNER_WORK(own, work);
    return rille_work_reduce(own, RILLE_EVALUATE(own, "abs(x)", {"x", array}), RILLE_REDUCE_MAX);
}

double rille_work_median(rille_work *work, const rille_array *array) {
    RILLE_INNER_WORK(own, work);
    const rille_reduce_opts all = rille_reduce_defaults();
    return rille_work_item(own, RILLE_STEP(own, rille_array_median, array, &all), 0);
}

rille_array *rille_work_as(rille_work *work, const rille_array *array, rille_dtype dtype) {
    return RILLE_STEP(work, rille_array_prepare, array, work->context, dtype);
}

rille_array *rille_work_flat(rille_work *work, const rille_array *array) {
    return RILLE_STEP(work, rille_array_reshape, array, RILLE_SHAPE(array->size));
}

rille_array *rille_work_fetch(rille_work *work, const rille_array *array, rille_dtype dtype) {
    return RILLE_STEP(work, rille_array_fetch, array, dtype);
}

rille_array *rille_work_pick(rille_work *work, const rille_array *array, int axis,
                             int64_t position) {
    return RILLE_STEP(work, rille_array_pick, array, axis, position);
}

rille_array *rille_work_part(rille_work *work, const rille_array *array, int axis, int64_t first,
                             int64_t count) {
    return RILLE_STEP(work, rille_array_slice, array, axis, count > 0 ? first : 0, count, 1);
}

rille_array *rille_work_join(rille_work *work, const rille_array *a, const rille_array *b,
                             int axis) {
    const rille_array *const both[] = {a, b};
    return RILLE_STEP(work, rille_array_concatenate, 2, both, axis);
}

rille_array *rille_work_take(rille_work *work, const rille_array *array, const rille_array *index) {
    return RILLE_STEP(work, rille_array_take, array, &(rille_selection){{index}});
}

void rille_work_put(rille_work *work, rille_array *array, const rille_array *index,
                    const rille_array *values) {
    RILLE_DO(work, rille_array_put(array, &(rille_selection){{index}}, (rille_operand){values},
                                   work->err));
}

rille_array *rille_work_nonzero(rille_work *work, const rille_array *array) {
    return RILLE_STEP(work, rille_array_nonzero, array);
}

rille_array *rille_work_argsort(rille_work *work, const rille_array *list) {
    return RILLE_STEP(work, rille_array_argsort, list, 0);
}

rille_array *rille_work_changes(rille_work *work, const rille_array *list) {
    const int64_t count = rille_larger(rille_length(list) - 1, 0);
    const rille_array *earlier = rille_work_part(work, list, 0, 0, count),
                      *later = rille_work_part(work, list, 0, 1, count);
    return RILLE_EVALUATE(work, "earlier != later", {"earlier", earlier}, {"later", later});
}
