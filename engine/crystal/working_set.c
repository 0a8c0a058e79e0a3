/* A run's own copy of its grains. Many grains are sorted by orientation for the while: neighbours
 * then read the same cells of a slice, and take like numbers of Newton steps.
 *
 * The copies are by a kernel of this module, since on a GPU each form of rille_array_copy would be
 * compiled in a user's first run. */
#include "crystal/run.h"
#include "expr/copy.h"
#include "numeric/sort.h"

/* Contiguous, and of a type that the kernels read. */
static rille_status prepare(const rille_array *array, rille_context *context, rille_array **out,
                            rille_error *err) {
    return rille_array_prepare(
        array, context, array->dtype == RILLE_FLOAT32 ? RILLE_FLOAT32 : RILLE_FLOAT64, out, err);
}

static rille_status find_order(const rille_array *given, rille_array **order, rille_error *err) {
    RILLE_OWNED rille_array *orientations = NULL, *keys = NULL;
    rille_context *context = given->context;
    const rille_shape row = RILLE_SHAPE(1, given->shape.length[0]);
    RILLE_TRY(prepare(given, context, &orientations, err));
    RILLE_TRY(rille_array_create(context, RILLE_INT32, row, &keys, err));
    RILLE_TRY(rille_array_create(context, RILLE_INT64, row, order, err));
    const rille_key_job job = {orientations->data, orientations->dtype == RILLE_FLOAT64,
                               (int32_t *)keys->data};
    RILLE_TRY(RILLE_RUN(crystal, context, err, find_key, &job, keys->size));
    return RILLE_KERNELS(sort, context)->order(keys, *order, err);
}

/* Completes the job with a new array to write to, and runs it. */
static rille_status move(rille_context *context, rille_move_job job, rille_shape shape,
                         rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *moved = NULL;
    RILLE_TRY(rille_array_create(context, job.to_type, shape, &moved, err));
    job.to = moved->data;
    job.row_shift = shape.rank == 2 ? 2 : 0;
    RILLE_TRY(RILLE_RUN(crystal, context, err, move_value, &job, moved->size));
    return rille_array_give(&moved, out);
}

rille_status rille_grains_take(const rille_array *given, rille_context *context,
                               const rille_array *order, rille_dtype dtype, rille_array **out,
                               rille_error *err) {
    RILLE_OWNED rille_array *array = NULL;
    RILLE_TRY(prepare(given, context, &array, err));
    rille_shape shape = array->shape;
    if (order) shape.length[0] = order->size;
    const rille_move_job job = {array->data, NULL, array->dtype, dtype,
                                .order = order ? (const int64_t *)order->data : NULL};
    return move(context, job, shape, out, err);
}

rille_status rille_grains_fill(rille_context *context, rille_dtype dtype, int64_t count,
                               double value, rille_array **out, rille_error *err) {
    return move(context, (rille_move_job){.to_type = dtype, .filling = value}, RILLE_SHAPE(count),
                out, err);
}

static rille_status restore_order(rille_array **array, const rille_array *order, rille_error *err) {
    if (!order) return RILLE_OK;
    const rille_array *own = *array;
    const rille_move_job job = {
        own->data, NULL, own->dtype, own->dtype, .order = (const int64_t *)order->data, true};
    rille_array *moved;
    RILLE_TRY(move(order->context, job, own->shape, &moved, err));
    rille_array_replace(array, moved);
    return RILLE_OK;
}

rille_status rille_working_set_make(const rille_grains *grains, const rille_taylor_opts *opts,
                                    bool is_worth_sorting, rille_working_set *set,
                                    rille_error *err) {
    rille_context *context = grains->orientations->context;
    const rille_dtype dtype = opts->dtype;
    const rille_shape shape = RILLE_SHAPE(grains->orientations->shape.length[0]);
    if (is_worth_sorting) RILLE_TRY(find_order(grains->orientations, &set->order, err));
    RILLE_TRY(rille_grains_take(grains->orientations, context, set->order, dtype,
                                &set->orientations, err));
    RILLE_TRY(rille_grains_take(grains->weights, context, set->order, dtype, &set->weights, err));
    RILLE_TRY(rille_array_zeros(context, RILLE_BOOL, shape, &set->failed, err));
    if (!opts->database)
        RILLE_TRY(rille_array_zeros(context, opts->dtype,
                                    RILLE_SHAPE(RILLE_UNKNOWNS, shape.length[0]), &set->unknowns,
                                    err));
    if (grains->resistance)
        return rille_grains_take(grains->resistance, context, set->order, dtype, &set->resistance,
                                 err);
    return rille_grains_fill(context, dtype, shape.length[0], opts->material.s0, &set->resistance,
                             err);
}

rille_status rille_working_set_finish(rille_working_set *set, rille_taylor_result *result,
                                      rille_error *err) {
    rille_array_replace(&set->weights, NULL);
    rille_array_replace(&set->unknowns, NULL);
    RILLE_TRY(restore_order(&set->orientations, set->order, err));
    RILLE_TRY(restore_order(&set->resistance, set->order, err));
    RILLE_TRY(restore_order(&set->failed, set->order, err));
    rille_array_give(&set->orientations, &result->orientations);
    return rille_array_give(&set->resistance, &result->resistance);
}

void rille_working_set_clear(rille_working_set *set) {
    RILLE_RELEASE(set->orientations, set->resistance, set->weights, set->failed, set->unknowns,
                  set->order);
}
