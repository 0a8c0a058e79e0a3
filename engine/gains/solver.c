/* Making a solver. */
#include "gains/solver.h"
#include "expr/copy.h"
#include <stdlib.h>
#include <string.h>

static rille_status choose_correlations(rille_gains_work *work, const rille_visibilities *vis,
                                        rille_error *err) {
    int32_t *product_of = work->batch.product_of;
    const int64_t products = vis->data->shape.length[2];
    if (!rille_find_correlations(vis->products, product_of) && products > 1)
        return RILLE_INVALID(err,
                             "the products must be those of one kind of feed, or a single one");
    if (products == 1 && !rille_is_scalar(&work->batch))
        return RILLE_INVALID(err, "one product can give only scalar gains");
    if (work->batch.opts.mode == RILLE_FULL_JONES &&
        (products < RILLE_CORRELATIONS || work->batch.opts.correlations != RILLE_ALL_CORRELATIONS))
        return RILLE_INVALID(err, "full Jones needs all four correlations");
    if (work->batch.opts.correlations == RILLE_ALL_CORRELATIONS) return RILLE_OK;
    if (product_of[0] < 0 || product_of[3] < 0)
        return RILLE_INVALID(err, "that choice of correlations needs both parallel hands");
    product_of[1] = product_of[2] = -1;
    return work->batch.opts.correlations == RILLE_MEAN_CORRELATION && !rille_is_scalar(&work->batch)
               ? RILLE_INVALID(err, "the mean of the parallel hands can give only scalar gains")
               : RILLE_OK;
}

/* Replaces an option's array, unless it is NULL, by the solver's own copy on the CPU. */
static rille_status keep_copy(rille_gains_solver *self, const char *name,
                              const rille_array **option, rille_dtype dtype, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_OWNED rille_array *copy = NULL;
    void *elements;
    if (!*option) return RILLE_OK;
    RILLE_TRY(rille_array_fetch_whole(*option, name, dtype, &host, err));
    RILLE_TRY(rille_array_copy(host, dtype, &copy, err));
    *option = copy;
    return rille_arena_hold(&self->host, copy, &elements, err);
}

static rille_status keep_steps(rille_gains_solver *self, const rille_gains_rows *rows,
                               rille_error *err) {
    if (rows->order)
        RILLE_TRY(RILLE_KEEP(&self->host, rows->order, self->shape.length[0], &self->order, err));
    return RILLE_KEEP(&self->host, rows->step_start, self->steps->size + 1, &self->step_start, err);
}

static rille_status start_solver(rille_gains_solver *self, const rille_visibilities *vis,
                                 rille_error *err) {
    rille_gains_work *work = &self->work;
    rille_gains_settings *settings = &self->settings;
    rille_gains_rows rows = {0};
    RILLE_TRY(rille_context_shared("cpu", &self->host.context, err));
    __attribute__((cleanup(rille_arena_clear))) rille_arena scratch = {self->host.context};
    self->queue = RILLE_QUEUE_FOR(gains, self->arena.context, NULL);
    self->shape = vis->data->shape;
    memcpy(self->products, vis->products, sizeof self->products);
    work->batch.opts = rille_gains_kernel_opts(settings);
    /* Weights go on the model before the gains mix its correlations. Unequal ones would so bias
     * full Jones, as they do in DP3, whose iterates the plain method keeps. */
    work->inputs.has_one_weight =
        work->batch.opts.mode == RILLE_FULL_JONES && work->batch.opts.anderson;
    work->batch.entries = work->batch.opts.mode == RILLE_FULL_JONES ? RILLE_CORRELATIONS : 2;
    work->batch.plan = self->plan;
    RILLE_TRY(keep_copy(self, "slots", &settings->slots, RILLE_INT64, err));
    RILLE_TRY(keep_copy(self, "groups", &settings->groups, RILLE_INT32, err));
    RILLE_TRY(choose_correlations(work, vis, err));
    RILLE_TRY(rille_gains_plan_blocks(self, vis, err));
    RILLE_TRY(rille_gains_plan_times(self, vis, &scratch, &rows, err));
    if (!settings->same_rows) RILLE_TRY(rille_gains_note_rows(self, vis, err));
    RILLE_TRY(rille_gains_plan_constraints(self, err));
    RILLE_TRY(rille_gains_choose_strategy(self, &rows, err));
    RILLE_TRY(rille_gains_plan_cells(self, &rows, &scratch, err));
    RILLE_TRY(rille_gains_plan_bound(self, &scratch, err));
    if (rille_gains_may_part_blocks(self)) RILLE_TRY(keep_steps(self, &rows, err));
    settings->channel_width = settings->smoothness_directions = settings->smoothness_antennas =
        NULL;
    return rille_gains_allocate(self, err);
}

rille_status rille_gains_solver_make(const rille_visibilities *vis, int antennas, int directions,
                                     const rille_gains_settings *settings, rille_context *context,
                                     rille_gains_solver **out, rille_error *err) {
    rille_gains_solver *self;
    RILLE_TRY(rille_host_allocate(1, sizeof *self, &self, err));
    self->arena.context = context;
    self->settings = *settings;
    self->plan =
        (rille_gains_plan){antennas, directions, .channels = (int32_t)vis->data->shape.length[1]};
    const rille_status status = start_solver(self, vis, err);
    if (status == RILLE_OK)
        *out = self;
    else
        rille_gains_solver_destroy(self);
    return status;
}

static rille_status check_count(const char *what, int count, int least, int most,
                                rille_error *err) {
    if (count >= least && count <= most) return RILLE_OK;
    return RILLE_INVALID(err, "the number of %s must be from %d to %d, not %d", what, least, most,
                         count);
}

rille_status rille_gains_solver_create(const rille_visibilities *vis, int antennas, int directions,
                                       const rille_options *options, rille_context *context,
                                       rille_gains_solver **out, rille_error *err) {
    rille_gains_settings settings;
    RILLE_TRY(rille_visibilities_check(vis, err));
    RILLE_TRY(check_count("antennas", antennas, 2, RILLE_GAINS_MAX_ANTENNAS, err));
    RILLE_TRY(check_count("directions", directions, 1, RILLE_GAINS_MAX_DIRECTIONS, err));
    RILLE_TRY(rille_gains_read_settings(options, vis->data->shape.length[2], &settings, err));
    if (vis->data->size == 0) return RILLE_INVALID(err, "the visibilities have no samples");
    if (vis->data->shape.length[0] >= 1 << 30 || vis->data->shape.length[1] >= 1 << 20)
        return RILLE_INVALID(err, "there are fewer than 2^30 rows, and fewer than 2^20 channels");
    return rille_gains_solver_make(vis, antennas, directions, &settings, context, out, err);
}

void rille_gains_solver_destroy(rille_gains_solver *self) {
    if (!self) return;
    for (int k = 0; k < RILLE_GAINS_LABELS; k++) rille_array_release(self->labels[k]);
    rille_array_release(self->steps);
    rille_array_release(self->next);
    rille_array_release(self->survey);
    rille_arena_clear(&self->arena);
    rille_arena_clear(&self->host);
    free(self);
}
