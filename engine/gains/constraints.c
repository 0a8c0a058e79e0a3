/* The constraints' tables, and the order in which they act. */
#include "expr/copy.h"
#include "gains/solver.h"
#include <stdlib.h>

enum { MOST_WINDOWS = 20000 }; /* of a search for TEC */

static rille_status keep_groups(rille_gains_solver *self, const rille_array *groups,
                                rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    if (!groups) return RILLE_OK;
    RILLE_TRY(rille_array_fetch(groups, RILLE_INT32, &host, err));
    const int32_t *group_of = (const int32_t *)host->data;
    for (int64_t k = 0; k < host->size; k++)
        self->work.constraints.group_count = (int32_t)rille_larger(
            self->work.constraints.group_count, rille_smaller(group_of[k], host->size) + 1);
    if (host->size != self->plan.antennas || self->work.constraints.group_count > host->size)
        return RILLE_INVALID(err, "groups needs a number below %d for each antenna",
                             self->plan.antennas);
    return RILLE_KEEP(&self->arena, group_of, host->size, &self->work.constraints.group_of, err);
}

static rille_status keep_factors(rille_gains_solver *self, const rille_array *given, int32_t count,
                                 const char *of, const double **out, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    if (!given) return RILLE_OK;
    RILLE_TRY(rille_array_fetch(given, RILLE_FLOAT64, &host, err));
    const double *factors = (const double *)host->data;
    bool is_sound = host->size == count;
    for (int32_t k = 0; k < count && is_sound; k++)
        is_sound = factors[k] > 0 && isfinite(factors[k]);
    if (!is_sound)
        return RILLE_INVALID(err, "smoothness needs a positive factor for each of the %d %s", count,
                             of);
    return RILLE_KEEP(&self->arena, factors, count, out, err);
}

static int compare_bands(const void *first, const void *second) {
    const rille_gains_band *a = first, *b = second;
    return a->frequency < b->frequency   ? -1
           : a->frequency > b->frequency ? 1
                                         : a->nth_lowest - b->nth_lowest;
}

/* The place of the first frequency that is not below `least`, or else the count. */
static int32_t first_from(const rille_gains_band *sorted, int32_t count, double least) {
    rille_range among = {0, count};
    while (among.first < among.end) {
        const int32_t middle = (among.first + among.end) / 2;
        if (sorted[middle].frequency < least)
            among.first = middle + 1;
        else
            among.end = middle;
    }
    return among.first;
}

/* DP3's window, with its habit of reaching further up than down. */
static void set_kernel(const rille_gains_settings *settings, const rille_gains_band *sorted,
                       int32_t count, rille_gains_band *band) {
    const double width = settings->smoothness, reference = settings->smoothness_reference,
                 stretch = reference > 0 ? band->frequency / reference : 1,
                 reach = width * stretch / 2;
    const int64_t last = rille_larger(first_from(sorted, count, band->frequency + reach),
                                      first_from(sorted, count, sorted->frequency + width / 2) + 1);
    band->scale = pow(stretch, settings->smoothness_exponent) / width;
    band->window =
        settings->smoothness_truncate
            ? (rille_range){(int32_t)rille_larger(
                                first_from(sorted, count, band->frequency - reach) - 1, 0),
                            (int32_t)rille_smaller(last + 1, count)}
            : (rille_range){0, count};
}

/* Across a window, the phases turn by half a turn; with a free offset, against each other. */
static rille_status set_tec_window(rille_gains_work *work, double lowest, double highest,
                                   rille_error *err) {
    const bool has_offset = work->batch.opts.mode == RILLE_TEC_AND_PHASE;
    if (work->batch.plan.blocks < 2 + has_offset || lowest == highest)
        return RILLE_INVALID(err, "fitting TEC needs at least %d channel blocks; lower nchan",
                             2 + has_offset);
    work->constraints.tec_window =
        RILLE_PI / -RILLE_GAINS_TEC_PHASE / (1 / lowest - (has_offset ? 1 / highest : 0));
    return 2 * RILLE_MOST_TEC <= MOST_WINDOWS * work->constraints.tec_window
               ? RILLE_OK
               : RILLE_INVALID(err, "%g Hz is too low to fit TEC; frequencies are in hertz",
                               lowest);
}

static rille_status keep_bands(rille_gains_solver *self, rille_error *err) {
    const rille_gains_plan *plan = &self->plan;
    RILLE_SCRATCH rille_gains_band *bands = NULL;
    RILLE_TRY(rille_host_allocate((int64_t)2 * plan->blocks, sizeof *bands, &bands, err));
    rille_gains_band *sorted = bands + plan->blocks;
    for (int32_t k = 0; k < plan->channels; k++)
        bands[plan->block_of[k]].frequency += plan->frequency[k];
    for (int32_t k = 0; k < plan->blocks; k++) {
        bands[k].frequency /= plan->block_start[k + 1] - plan->block_start[k];
        bands[k].spectral_window = self->window_of[k];
        sorted[k] = (rille_gains_band){bands[k].frequency, .nth_lowest = k};
    }
    qsort(sorted, plan->blocks, sizeof *sorted, compare_bands);
    for (int32_t k = 0; k < plan->blocks && self->work.batch.opts.smoothness.width > 0; k++) {
        bands[k].nth_lowest = sorted[k].nth_lowest;
        set_kernel(&self->settings, sorted, plan->blocks, &bands[k]);
    }
    if (rille_fits_tec(&self->work.batch.opts))
        RILLE_TRY(set_tec_window(&self->work, sorted->frequency, sorted[plan->blocks - 1].frequency,
                                 err));
    return RILLE_KEEP(&self->arena, bands, plan->blocks, &self->work.constraints.bands, err);
}

rille_status rille_gains_plan_constraints(rille_gains_solver *self, rille_error *err) {
    const rille_gains_settings *settings = &self->settings;
    RILLE_TRY(keep_groups(self, settings->groups, err));
    RILLE_TRY(keep_factors(self, settings->smoothness_directions, self->plan.directions,
                           "directions", &self->work.constraints.direction_factors, err));
    RILLE_TRY(keep_factors(self, settings->smoothness_antennas, self->plan.antennas, "antennas",
                           &self->work.constraints.antenna_factors, err));
    return settings->smoothness > 0 || rille_fits_tec(&self->work.batch.opts)
               ? keep_bands(self, err)
               : RILLE_OK;
}

rille_status rille_gains_view(const rille_gains_run *run, bool every_entry, rille_array **out) {
    RILLE_OWNED rille_array *batch = NULL;
    RILLE_OWNED rille_array *entries = NULL;
    rille_error *err = run->queue.err;
    RILLE_TRY(
        rille_array_slice(run->solver->next, 0, 0, run->work.batch.intervals, 1, &batch, err));
    RILLE_TRY(rille_array_slice(
        batch, 4, 0,
        rille_is_scalar(&run->work.batch) && !every_entry ? 1 : run->work.batch.entries, 1,
        &entries, err));
    return rille_array_move_axis(entries, 3, 1, out, err);
}

static rille_status view_weight(const rille_gains_run *run, rille_array **out) {
    RILLE_OWNED rille_array *survey = NULL;
    RILLE_OWNED rille_array *weight = NULL;
    RILLE_TRY(rille_array_pick(run->solver->survey, 0, 0, &survey, run->queue.err));
    RILLE_TRY(rille_array_pick(survey, 2, 0, &weight, run->queue.err));
    return rille_array_transpose(weight, NULL, out, run->queue.err);
}

/* The caller's constraint works on a copy, so nothing that it keeps changes under it. */
static rille_status call_constraint(rille_gains_run *run) {
    RILLE_OWNED rille_array *shown = NULL;
    RILLE_OWNED rille_array *whole = NULL;
    RILLE_OWNED rille_array *own = NULL;
    RILLE_OWNED rille_array *gains = NULL;
    RILLE_OWNED rille_array *weight = NULL;
    const rille_gains_state *state = run->solver->states;
    rille_error *err = run->queue.err;
    RILLE_TRY(rille_gains_view(run, false, &shown));
    RILLE_TRY(rille_array_pick(shown, 0, 0, &own, err));
    RILLE_TRY(rille_array_copy(own, RILLE_COMPLEX128, &gains, err));
    RILLE_TRY(view_weight(run, &weight));
    const int iteration =
        run->is_second ? run->solver->outcomes->iterations : state->earlier + state->iteration + 1;
    rille_gains_stage stage = {gains,
                               weight,
                               run->work.batch.first_interval,
                               iteration,
                               iteration == run->solver->work.batch.opts.max_iterations,
                               state->has_converged,
                               true,
                               run->is_second};
    RILLE_TRY(run->problem.constraint(&stage, run->problem.user, err));
    run->work.batch.is_satisfied = stage.is_satisfied && run->was_satisfied;
    run->was_satisfied = stage.is_satisfied;
    RILLE_TRY(rille_gains_view(run, true, &whole));
    return rille_array_assign(whole, (rille_operand){gains}, err);
}

rille_status rille_gains_constrain(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    rille_queue *queue = &run->queue;
    const int64_t solutions = rille_batch_solutions(&work->batch),
                  entries = solutions * work->batch.entries;
    const bool is_smooth = work->batch.opts.smoothness.width > 0;
    if (work->constraints.group_count > 0)
        RILLE_QUEUE(queue, tie_group, RILLE_CONSTRAINT_JOB(work),
                    entries / work->batch.plan.antennas * work->constraints.group_count);
    if (is_smooth) RILLE_QUEUE(queue, smooth_entry, RILLE_CONSTRAINT_JOB(work), entries);
    if (is_smooth || work->batch.opts.amplitude_only ||
        (work->batch.opts.phase_only && work->constraints.group_count > 0))
        RILLE_QUEUE(queue, settle_entry, RILLE_CONSTRAINT_JOB(work), entries);
    if (run->is_free) return queue->status;
    if (rille_fits_tec(&work->batch.opts)) {
        RILLE_QUEUE(queue, choose_reference, RILLE_CONSTRAINT_JOB(work), work->batch.intervals);
        RILLE_QUEUE(queue, refer_phase, RILLE_CONSTRAINT_JOB(work), solutions);
        RILLE_QUEUE(queue, fit_tec, RILLE_CONSTRAINT_JOB(work),
                    solutions / work->batch.plan.blocks);
    }
    RILLE_TRY(queue->status);
    return run->problem.constraint ? call_constraint(run) : RILLE_OK;
}
