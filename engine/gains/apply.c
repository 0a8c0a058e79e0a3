/* Correcting and corrupting visibilities. */
#include "core/arena.h"
#include "expr/copy.h"
#include "gains/kernels.h"

bool rille_find_correlations(const int *products, int32_t *product_of) {
    static const int correlation_of_code[] = {0, 3, 1, 2}; /* FITS has the parallel hands first */
    int count = 0;
    bool are_of_one_feed = true;
    for (; count < RILLE_RADIO_MAX_PRODUCTS && products[count] != 0; count++)
        are_of_one_feed &= products[count] < 0 && (products[count] < -4) == (products[0] < -4);
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
        product_of[correlation] = -1;
    for (int k = 0; k < count; k++)
        product_of[are_of_one_feed ? correlation_of_code[(-products[k] - 1) % RILLE_CORRELATIONS]
                                   : k] = k;
    return are_of_one_feed;
}

static rille_status hold(rille_arena *arena, const rille_array *array, rille_dtype dtype,
                         void *pointer, rille_error *err) {
    RILLE_OWNED rille_array *here = NULL;
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_TRY(rille_array_to(array, arena->context, &here, err));
    RILLE_TRY(rille_array_prepare(here, arena->context, dtype, &packed, err));
    return rille_arena_hold(arena, packed, pointer, err);
}

static rille_status hold_places(rille_arena *arena, const rille_array *places, int64_t count,
                                int base, int64_t among, const int32_t **pointer,
                                rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_TRY(rille_array_fetch(places, RILLE_INT32, &host, err));
    bool is_sound = host->size == count;
    for (const int32_t *place = (const int32_t *)host->data; is_sound && count-- > 0; place++)
        is_sound = *place >= base && *place - base < among;
    return is_sound ? hold(arena, places, RILLE_INT32, pointer, err)
                    : RILLE_INVALID(err, "a row or a channel has no place among the gains");
}

static rille_status describe_job(rille_arena *arena, const rille_visibilities *vis,
                                 const rille_gains_table *table, rille_apply_job *job,
                                 rille_error *err) {
    const int64_t *data = vis->data->shape.length, *gains = table->gains->shape.length;
    if (table->gains->shape.rank != 4 || gains[3] < 1 || gains[3] == 3 ||
        gains[3] > RILLE_CORRELATIONS || data[1] > INT32_MAX)
        return RILLE_INVALID(err,
                             "gains must be [time, channel, antenna, 1, 2 or 4 polarisations]");
    if (!rille_find_correlations(vis->products, job->product_of) && gains[3] > 1)
        return RILLE_INVALID(err, "only scalar gains apply to Stokes parameters");
    if (gains[3] == RILLE_CORRELATIONS && data[2] < RILLE_CORRELATIONS)
        return RILLE_INVALID(err, "full Jones needs all four correlations");
    job->base = table->base, job->channels = (int32_t)data[1], job->products = (int32_t)data[2];
    job->places = (int32_t)gains[1], job->antennas = (int32_t)gains[2],
    job->entries = (int32_t)gains[3];
    RILLE_TRY(hold_places(arena, table->time_of_row, data[0], job->base, gains[0],
                          &job->time_of_row, err));
    RILLE_TRY(hold_places(arena, table->place_of_channel, data[1], job->base, gains[1],
                          &job->place_of_channel, err));
    for (int side = 0; side < 2; side++)
        RILLE_TRY(hold_places(arena, side ? vis->antenna2 : vis->antenna1, data[0], job->base,
                              gains[2], &job->antenna[side], err));
    RILLE_TRY(hold(arena, table->gains, RILLE_COMPLEX128, &job->gains, err));
    return hold(arena, vis->data, vis->data->dtype, &job->from, err);
}

static rille_status copy_or_fill(const rille_array *given, const rille_array *like,
                                 rille_dtype dtype, int fill, rille_array **out, rille_error *err) {
    return given ? rille_array_copy(given, dtype, out, err)
                 : rille_array_full(like->context, dtype, like->shape, rille_scalar_integer(fill),
                                    out, err);
}

rille_status rille_gains_apply(const rille_visibilities *vis, const rille_gains_table *table,
                               bool correct, rille_array **data, rille_array **flag,
                               rille_array **weight, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL;
    RILLE_OWNED rille_array *flags = NULL;
    RILLE_OWNED rille_array *weights = NULL;
    RILLE_TRY(rille_visibilities_check(vis, err));
    __attribute__((cleanup(rille_arena_clear))) rille_arena arena = {vis->data->context};
    rille_apply_job job = {.correct = correct, vis->data->dtype == RILLE_COMPLEX128};
    rille_queue queue = RILLE_QUEUE_FOR(gains, arena.context, err);
    RILLE_TRY(describe_job(&arena, vis, table, &job, err));
    RILLE_TRY(rille_array_create(arena.context, vis->data->dtype, vis->data->shape, &values, err));
    RILLE_TRY(copy_or_fill(vis->flag, vis->data, RILLE_BOOL, false, &flags, err));
    if (weight) RILLE_TRY(copy_or_fill(vis->weight, vis->data, RILLE_FLOAT64, 1, &weights, err));
    job.to = values->data, job.flag = (uint8_t *)flags->data,
    job.weight = weights ? (double *)weights->data : NULL;
    RILLE_TRY(RILLE_QUEUE(&queue, apply_gains, &job, values->size / job.products));
    if (weight) rille_array_give(&weights, weight);
    rille_array_give(&flags, flag);
    return rille_array_give(&values, data);
}
