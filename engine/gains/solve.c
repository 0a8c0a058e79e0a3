/* Taking a problem through a solver, batch by batch. */
#include "core/threads.h"
#include "expr/copy.h"
#include "expr/formula.h"
#include "gains/solver.h"
#include <string.h>

void rille_gains_result_clear(rille_gains_result *result) {
    rille_array *const arrays[] = {result->gains,        result->tec,     result->measures,
                                   result->iterations,   result->reasons, result->errors,
                                   result->block_reasons};
    for (int k = 0; k < RILLE_COUNT_OF(arrays); k++) rille_array_release(arrays[k]);
}

static rille_shape shape_of_gains(const rille_gains_solver *self) {
    return RILLE_SHAPE(self->intervals, self->plan.blocks, self->plan.antennas, self->plan.slots,
                       rille_is_scalar(&self->work.batch) ? 1 : self->work.batch.entries);
}

static rille_status check_problem(const rille_gains_solver *self,
                                  const rille_gains_problem *problem, rille_error *err) {
    const rille_visibilities *vis = problem->vis;
    const rille_shape wanted = RILLE_SHAPE(self->plan.directions, self->shape.length[0],
                                           self->shape.length[1], self->shape.length[2]);
    RILLE_TRY(rille_visibilities_check(vis, err));
    if (!rille_shape_equal(vis->data->shape, self->shape) ||
        memcmp(vis->products, self->products, sizeof self->products) != 0)
        return RILLE_INVALID(
            err, "the data have shape %s, but the solver was made for %s and its products",
            rille_shape_phrase(vis->data->shape).text, rille_shape_phrase(self->shape).text);
    if (!self->settings.same_rows) RILLE_TRY(rille_gains_check_rows(self, vis, err));
    if (rille_has_cut(&self->work.batch.opts) && !vis->uvw)
        return RILLE_INVALID(err, "a uv cut needs visibilities with uvw");
    if (problem->constraint && !self->settings.constraint)
        return RILLE_INVALID(err, "a constraint needs a solver that was made with that option");
    if (!problem->model)
        return problem->sky && problem->sky->directions == self->plan.directions
                   ? RILLE_OK
                   : RILLE_INVALID(err, "the sky must have the solver's %d directions",
                                   self->plan.directions);
    if (rille_dtype_kind(problem->model->dtype) != RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "the model must be complex");
    if (rille_shape_equal(problem->model->shape, wanted)) return RILLE_OK;
    return RILLE_INVALID(
        err, "the model has shape %s, but must be [direction, row, channel, product], %s",
        rille_shape_phrase(problem->model->shape).text, rille_shape_phrase(wanted).text);
}

static rille_status create_result(rille_gains_run *run, rille_gains_result *result,
                                  rille_error *err) {
    const rille_gains_plan *plan = &run->work.batch.plan;
    rille_context *context = run->queue.context;
    const int64_t intervals = run->solver->intervals;
    RILLE_TRY(rille_array_create(context, RILLE_COMPLEX128, shape_of_gains(run->solver),
                                 &result->gains, err));
    RILLE_TRY(rille_array_full(context, RILLE_FLOAT64,
                               RILLE_SHAPE(intervals, run->work.batch.opts.max_iterations),
                               rille_scalar_real(NAN), &result->measures, err));
    run->work.solve.measures = (double *)result->measures->data;
    if (rille_fits_tec(&run->work.batch.opts)) {
        RILLE_TRY(rille_array_create(context, RILLE_FLOAT64,
                                     RILLE_SHAPE(intervals, plan->antennas, plan->slots),
                                     &result->tec, err));
        run->work.constraints.tec = (double *)result->tec->data;
    }
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(intervals), &result->errors, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(intervals), &result->reasons, err));
    return rille_array_create_host(RILLE_INT32, RILLE_SHAPE(intervals), &result->iterations, err);
}

/* A view of the gains' shape, in the solver's context. One number for a full Jones matrix stands
 * for that multiple of the identity. */
static rille_status spread_start(const rille_gains_solver *self, const rille_array *given,
                                 rille_array **out, rille_error *err) {
    static const double entries[RILLE_CORRELATIONS] = {1, 0, 0, 1};
    RILLE_OWNED rille_array *here = NULL;
    RILLE_OWNED rille_array *identity = NULL;
    RILLE_OWNED rille_array *matrices = NULL;
    const rille_shape shape = shape_of_gains(self), own = given->shape;
    RILLE_TRY(rille_array_to(given, self->arena.context, &here, err));
    if (self->work.batch.entries == RILLE_CORRELATIONS &&
        (own.rank == 0 || own.length[own.rank - 1] == 1)) {
        RILLE_TRY(rille_array_from_host(here->context, RILLE_FLOAT64,
                                        RILLE_SHAPE(RILLE_CORRELATIONS), entries, &identity, err));
        RILLE_TRY(
            rille_compute("g * one", RILLE_TERMS({"g", here}, {"one", identity}), &matrices, err));
    }
    const rille_status status = rille_array_broadcast(matrices ? matrices : here, shape, out, err);
    if (status != RILLE_EINVAL) return status;
    return RILLE_INVALID(err,
                         "the start has shape %s, but the gains are [interval, block, antenna, "
                         "slot, polarisation], %s",
                         rille_shape_phrase(own).text, rille_shape_phrase(shape).text);
}

/* An accelerated solve starts at about the gains' size. Phases alone cannot take up that size, and
 * data far fainter than their model would be lost to rounding. But one direction's phases do not
 * depend on the size, so there the data are scaled instead. */
static rille_status use_scale(rille_gains_run *run, double scale, rille_error *err) {
    RILLE_OWNED rille_array *scaled = NULL;
    const rille_gains_opts *opts = &run->work.batch.opts;
    const bool minds_large = !opts->phase_only || rille_fits_tec(opts),
               is_far = scale < 0.5 || (scale > 2 && minds_large);
    if (!is_far) return RILLE_OK;
    if (!opts->phase_only) {
        RILLE_TRY(rille_array_full(run->queue.context, RILLE_FLOAT64, RILLE_SHAPE(1),
                                   rille_scalar_real(scale), &scaled, err));
        return spread_start(run->solver, scaled, &run->start, err);
    }
    RILLE_TRY(rille_compute("data * factor",
                            RILLE_TERMS({"data", run->vis.data}, {"factor", NULL, pow(scale, -2)}),
                            &scaled, err));
    rille_array_replace(&run->vis.data, rille_array_retain(scaled));
    return RILLE_OK;
}

/* An estimate waits for the device, so only what matters is asked for. Only diagonal gains mind
 * which directions are polarised. The plain method keeps DP3's iterates, so it takes no X-Y step.
 * Nor do blocks that are joined: where noise decides their X-Y phases, smoothing over those would
 * shrink the amplitudes. */
static rille_status prepare_run(rille_gains_run *run, bool is_unpolarised,
                                rille_gains_result *result, rille_error *err) {
    const rille_gains_opts *opts = &run->work.batch.opts;
    const bool needs_scale =
        opts->anderson && (opts->phase_only ? run->work.batch.plan.directions == 1 : !run->start);
    const bool may_be_coupled = opts->min_iterations != opts->max_iterations && !is_unpolarised &&
                                opts->mode == RILLE_DIAGONAL &&
                                opts->correlations == RILLE_ALL_CORRELATIONS;
    double scale = 1;
    RILLE_TRY(rille_gains_estimate(&run->problem, needs_scale ? &scale : NULL,
                                   may_be_coupled ? &run->cross_hands : NULL, err));
    result->has_faint_cross_hands = run->cross_hands.any_is_faint;
    const bool may_turn =
        opts->anderson && !opts->amplitude_only && !rille_joins_blocks(run->solver);
    for (int32_t d = 0; d < run->work.batch.plan.directions; d++)
        if (run->cross_hands.of[d] == RILLE_FAINTLY_POLARISED) {
            run->turns = may_turn;
            if (!may_turn) run->cross_hands.of[d] = RILLE_POLARISED;
        }
    if (run->turns) RILLE_TRY(rille_gains_need_polarisation(run));
    return use_scale(run, scale, err);
}

/* What the batch before has left in `next` is already the start, if it is to propagate. */
static rille_status set_start(rille_gains_run *run, rille_error *err) {
    RILLE_OWNED rille_array *next = NULL;
    RILLE_OWNED rille_array *start = NULL;
    const int rule = run->work.batch.first_interval > 0 ? run->solver->settings.propagate
                                                        : rille_propagate_never;
    const rille_gains_outcome *before = run->solver->outcomes;
    const bool propagates =
        (rule == rille_propagate_always && before->reason != RILLE_STOP_DIVERGED) ||
        (rule == rille_propagate_converged && before->reason == RILLE_STOP_CONVERGED);
    run->work.batch.has_start = propagates || run->start;
    if (propagates || !run->start) return RILLE_OK;
    RILLE_TRY(rille_gains_view(run, true, &next));
    RILLE_TRY(rille_array_slice(run->start, 0, run->work.batch.first_interval,
                                run->work.batch.intervals, 1, &start, err));
    return rille_array_assign(next, (rille_operand){start}, err);
}

static rille_status solve_batch(rille_gains_run *run, int32_t first, int32_t end,
                                rille_gains_result *result, rille_error *err) {
    RILLE_OWNED rille_array *next = NULL;
    RILLE_OWNED rille_array *gains = NULL;
    const rille_gains_solver *self = run->solver;
    run->work.batch.first_interval = first;
    run->work.batch.intervals = end - first;
    run->work.batch.cells =
        (rille_range){self->plan.intervals[first].cell, self->plan.intervals[end].cell};
    rille_array_replace(&run->uvw, NULL);
    RILLE_TRY(set_start(run, err));
    RILLE_TRY(rille_gains_iterate(run));
    RILLE_TRY(rille_gains_check(run));
    for (int64_t k = first; k < end; k++) {
        const rille_gains_outcome *outcome = &self->outcomes[k - first];
        const double error = isnan(outcome->error) ? INFINITY : outcome->error;
        ((int32_t *)result->iterations->data)[k] = outcome->iterations;
        ((int32_t *)result->reasons->data)[k] = (int32_t)outcome->reason;
        ((double *)result->errors->data)[k] = outcome->reason == RILLE_STOP_NO_DATA ? NAN : error;
    }
    RILLE_TRY(rille_gains_view(run, false, &next));
    RILLE_TRY(rille_array_slice(result->gains, 0, first, end - first, 1, &gains, err));
    return rille_array_assign(gains, (rille_operand){next}, err);
}

static bool lacks_cross_hands(const rille_gains_run *run) {
    const int32_t *product_of = run->work.batch.product_of;
    return (product_of[1] < 0 && product_of[2] < 0) || run->predictor.is_unpolarised;
}

static void end_run(rille_gains_run *run) {
    const rille_array *const held[] = {run->vis.data, run->vis.weight,    run->vis.flag,
                                       run->vis.uvw,  run->problem.model, run->start,
                                       run->uvw};
    for (int k = 0; k < RILLE_COUNT_OF(held); k++) rille_array_release((rille_array *)held[k]);
    rille_arena_clear(&run->predictor.arena);
}

rille_status rille_gains_solve_intervals(rille_gains_solver *self,
                                         const rille_gains_request *request,
                                         rille_gains_result *result, rille_error *err) {
    const rille_gains_problem *problem = request->problem;
    const rille_visibilities *vis = problem->vis;
    __attribute__((cleanup(end_run)))
    rille_gains_run run = {self,
                           *problem,
                           {rille_array_retain(vis->data), rille_array_retain(vis->weight),
                            rille_array_retain(vis->flag), rille_array_retain(vis->uvw)},
                           .queue = self->queue,
                           self->work,
                           .start = rille_array_retain(request->start)};
    rille_array_retain(problem->model);
    run.queue.err = err;
    if (!problem->model)
        RILLE_TRY(rille_predictor_start(&run.predictor, problem->sky, vis, run.queue.context, err));
    run.work.sums.omits_cross_hands =
        RILLE_KERNELS(gains, run.queue.context)->can_omit_cross_hands && lacks_cross_hands(&run);
    RILLE_TRY(prepare_run(&run, request->is_unpolarised, result, err));
    RILLE_TRY(create_result(&run, result, err));
    for (int32_t k = 0; k < self->batches; k++)
        RILLE_TRY(solve_batch(&run, self->batch_start[k], self->batch_start[k + 1], result, err));
    return RILLE_OK;
}

static rille_status check_target(const rille_gains_solver *self, const rille_array *gains,
                                 rille_error *err) {
    const rille_shape shape = shape_of_gains(self);
    if (gains->dtype != RILLE_COMPLEX128 || !rille_shape_equal(gains->shape, shape))
        return RILLE_INVALID(err, "the gains need a complex128 array of shape %s",
                             rille_shape_phrase(shape).text);
    RILLE_TRY(rille_array_check_device(gains, self->arena.context, err));
    return rille_array_check_writable(gains, err);
}

rille_status rille_gains_solve(rille_gains_solver *self, const rille_gains_problem *problem,
                               const rille_options *options, rille_array **gains, rille_info *info,
                               rille_error *err) {
    const double began = rille_clock();
    rille_gains_settings given = self->settings;
    RILLE_GAINS_RESULT result = {0};
    RILLE_OWNED rille_array *start = NULL;
    rille_info_start(info, &rille_gains_module, "GainInfo");
    RILLE_TRY(rille_settings_read(&rille_gains_module, "GainProblemOptions", options, &given, err));
    RILLE_TRY(check_problem(self, problem, err));
    if (*gains) RILLE_TRY(check_target(self, *gains, err));
    if (given.start) RILLE_TRY(spread_start(self, given.start, &start, err));
    const rille_gains_request request = {problem, start, given.unpolarised};
    RILLE_TRY(rille_gains_solve_intervals(self, &request, &result, err));
    RILLE_TRY(rille_gains_retry_blocks(self, &request, &result, err));
    RILLE_TRY(rille_gains_record(self, &result, info, err));
    const rille_status status = *gains
                                    ? rille_array_assign(*gains, (rille_operand){result.gains}, err)
                                    : rille_array_give(&result.gains, gains);
    if (status != RILLE_OK) rille_info_start(info, &rille_gains_module, "GainInfo");
    info->seconds = rille_clock() - began;
    return status;
}
