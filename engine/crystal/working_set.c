/* A run's own copy of its grains. Many grains are sorted by orientation for the while: neighbours
 * then read the same cells of a slice, and take like numbers of Newton steps. */
#include "crystal/run.h"
#include "expr/copy.h"
#include "rille/numeric.h"

static rille_status find_order(const rille_array *orientations, rille_array **order,
                               rille_error *err) {
    RILLE_OWNED rille_array *keys = NULL;
    rille_context *context = orientations->context;
    RILLE_TRY(rille_array_create(context, RILLE_INT32, RILLE_SHAPE(orientations->shape.length[0]),
                                 &keys, err));
    const rille_key_job job = {orientations->data, orientations->dtype == RILLE_FLOAT64,
                               (int32_t *)keys->data};
    RILLE_TRY(RILLE_RUN(crystal, context, err, find_key, &job, keys->size));
    return rille_array_argsort(keys, 0, order, err);
}

static rille_status reorder(rille_array **array, const rille_array *order, bool is_return,
                            rille_error *err) {
    RILLE_OWNED rille_array *moved = NULL;
    if (!order) return RILLE_OK;
    RILLE_TRY(rille_array_create(order->context, (*array)->dtype, (*array)->shape, &moved, err));
    const rille_move_job job = {(*array)->data, moved->data, (const int64_t *)order->data,
                                (int32_t)(rille_array_bytes(moved) / order->size), is_return};
    RILLE_TRY(RILLE_RUN(crystal, order->context, err, move_row, &job, order->size));
    rille_array_replace(array, rille_array_retain(moved));
    return RILLE_OK;
}

static rille_status copy_list(const rille_array *list, const rille_working_set *set,
                              rille_array **out, rille_error *err) {
    const rille_array *orientations = set->orientations;
    RILLE_TRY(rille_array_copy(list, orientations->dtype, out, err));
    RILLE_TRY(rille_array_move(out, orientations->context, err));
    return reorder(out, set->order, false, err);
}

rille_status rille_working_set_make(const rille_grains *grains, const rille_taylor_opts *opts,
                                    bool is_worth_sorting, rille_working_set *set,
                                    rille_error *err) {
    rille_context *context = grains->orientations->context;
    const rille_shape shape = RILLE_SHAPE(grains->orientations->shape.length[0]);
    RILLE_TRY(rille_array_copy(grains->orientations, opts->dtype, &set->orientations, err));
    if (is_worth_sorting) RILLE_TRY(find_order(set->orientations, &set->order, err));
    RILLE_TRY(reorder(&set->orientations, set->order, false, err));
    RILLE_TRY(copy_list(grains->weights, set, &set->weights, err));
    RILLE_TRY(rille_array_zeros(context, RILLE_BOOL, shape, &set->failed, err));
    if (!opts->database)
        RILLE_TRY(rille_array_zeros(context, opts->dtype,
                                    RILLE_SHAPE(RILLE_UNKNOWNS, shape.length[0]), &set->unknowns,
                                    err));
    if (grains->resistance) return copy_list(grains->resistance, set, &set->resistance, err);
    return rille_array_full(context, opts->dtype, shape, rille_scalar_real(opts->material.s0),
                            &set->resistance, err);
}

rille_status rille_working_set_finish(rille_working_set *set, rille_taylor_result *result,
                                      rille_error *err) {
    rille_array_replace(&set->weights, NULL);
    rille_array_replace(&set->unknowns, NULL);
    RILLE_TRY(reorder(&set->orientations, set->order, true, err));
    RILLE_TRY(reorder(&set->resistance, set->order, true, err));
    RILLE_TRY(reorder(&set->failed, set->order, true, err));
    rille_array_give(&set->orientations, &result->orientations);
    return rille_array_give(&set->resistance, &result->resistance);
}

void rille_working_set_clear(rille_working_set *set) {
    RILLE_RELEASE(set->orientations, set->resistance, set->weights, set->failed, set->unknowns,
                  set->order);
}
