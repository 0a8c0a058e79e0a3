/* Making a solver, and taking a problem through it batch by batch. */
#include "gains/solver.h"
#include "expr/copy.h"
#include <stdlib.h>
#include <string.h>

rille_gains_opts rille_gains_defaults(void) {
    return (rille_gains_opts){.directions = 1,
                              .anderson = true,
                              .step = 0.2,
                              .tolerance = 1e-5,
                              .max_iterations = 500,
                              .max_uv = INFINITY,
                              .max_length = INFINITY,
                              .smoothness = {.exponent = -1, .truncate = true}};
}

static rille_status check_numbers(const rille_gains_opts *opts, rille_error *err) {
    const struct {
        const char *name;
        double value, least, most;
    } ranges[] = {{"the number of antennas", opts->antennas, 2, RILLE_GAINS_MAX_ANTENNAS},
                  {"the number of directions", opts->directions, 1, RILLE_GAINS_MAX_DIRECTIONS},
                  {"solint", (double)opts->solint, 0, INFINITY},
                  {"nchan", (double)opts->nchan, 0, INFINITY},
                  {"step", opts->step, 1e-6, 1},
                  {"tolerance", opts->tolerance, 0, INFINITY},
                  {"stall", opts->stall, 0, INFINITY},
                  {"max_iterations", opts->max_iterations, 1, RILLE_GAINS_MAX_ITERATIONS},
                  {"min_iterations", opts->min_iterations, 0, opts->max_iterations},
                  {"min_uv", opts->min_uv, 0, opts->max_uv},
                  {"min_length", opts->min_length, 0, opts->max_length},
                  {"min_fraction", opts->min_fraction, 0, 1},
                  {"memory", (double)opts->memory, 0, INFINITY},
                  {"the smoothness's width", opts->smoothness.width, 0, 1e18},
                  {"its reference", opts->smoothness.reference, 0, 1e18},
                  {"its exponent", opts->smoothness.exponent, -10, 10}};
    for (int k = 0; k < RILLE_COUNT_OF(ranges); k++)
        if (!(ranges[k].value >= ranges[k].least && ranges[k].value <= ranges[k].most))
            return RILLE_INVALID(err, "%s must be from %g to %g, not %g", ranges[k].name,
                                 ranges[k].least, ranges[k].most, ranges[k].value);
    if (opts->phase_only && opts->amplitude_only)
        return RILLE_INVALID(err, "choose phase_only or amplitude_only, and not both");
    if ((opts->mode == RILLE_FULL_JONES && opts->phase_only) ||
        (opts->mode >= RILLE_FULL_JONES && opts->amplitude_only))
        return RILLE_INVALID(err,
                             "phase_only and amplitude_only are for scalar and diagonal gains");
    return RILLE_OK;
}

static rille_status choose_hands(rille_gains_job *job, const rille_visibilities *vis,
                                 rille_error *err) {
    int32_t *product_of = job->product_of;
    const int64_t products = vis->data->shape.length[2];
    if (!rille_find_hands(vis->products, product_of) && products > 1)
        return RILLE_INVALID(err,
                             "the products must be those of one kind of feed, or a single one");
    if (products == 1 && !rille_is_scalar(job))
        return RILLE_INVALID(err, "one product can give only scalar gains");
    if (job->opts.mode == RILLE_FULL_JONES &&
        (products < RILLE_HANDS || job->opts.hands != RILLE_ALL_HANDS))
        return RILLE_INVALID(err, "full Jones needs all four correlations");
    if (job->opts.hands == RILLE_ALL_HANDS) return RILLE_OK;
    if (product_of[0] < 0 || product_of[3] < 0)
        return RILLE_INVALID(err, "that choice of correlations needs both parallel hands");
    product_of[1] = product_of[2] = -1;
    return job->opts.hands == RILLE_MEAN_HAND && !rille_is_scalar(job)
               ? RILLE_INVALID(err, "the mean of the parallel hands can give only scalar gains")
               : RILLE_OK;
}

static rille_status start_solver(rille_gains_solver *self, const rille_visibilities *vis,
                                 const rille_gains_opts *opts, rille_error *err) {
    rille_gains_job *job = &self->job;
    rille_gains_rows rows = {0};
    RILLE_TRY(rille_context_shared("cpu", &self->host.context, err));
    __attribute__((cleanup(rille_arena_clear))) rille_arena scratch = {self->host.context};
    self->queue = RILLE_QUEUE_FOR(gains, self->arena.context, NULL);
    self->shape = vis->data->shape;
    memcpy(self->products, vis->products, sizeof self->products);
    job->opts = *opts;
    job->opts.phase_only |= rille_fits_tec(opts);
    /* Weights go on the model before the gains mix its hands. Unequal ones would so bias full
     * Jones, as they do in DP3, whose iterates the plain method keeps. */
    job->has_one_weight = opts->mode == RILLE_FULL_JONES && opts->anderson;
    job->entries = opts->mode == RILLE_FULL_JONES ? RILLE_HANDS : 2;
    job->plan = self->plan = (rille_gains_plan){opts->antennas, opts->directions,
                                                .channels = (int32_t)self->shape.length[1]};
    RILLE_TRY(choose_hands(job, vis, err));
    RILLE_TRY(rille_gains_plan_blocks(self, vis, err));
    RILLE_TRY(rille_gains_plan_times(self, vis, &scratch, &rows, err));
    RILLE_TRY(rille_gains_plan_constraints(self, opts, err));
    RILLE_TRY(rille_gains_choose_strategy(self, &rows, err));
    RILLE_TRY(rille_gains_plan_cells(self, &rows, &scratch, err));
    RILLE_TRY(rille_gains_plan_bound(self, &scratch, err));
    job->opts.slots = job->opts.groups = job->opts.channel_width =
        job->opts.smoothness.direction_factors = job->opts.smoothness.antenna_factors = NULL;
    return rille_gains_allocate(self, err);
}

rille_status rille_gains_create(const rille_visibilities *vis, const rille_gains_opts *opts,
                                rille_context *context, rille_gains_solver **out,
                                rille_error *err) {
    rille_gains_solver *self;
    RILLE_TRY(rille_visibilities_check(vis, err));
    RILLE_TRY(check_numbers(opts, err));
    if (vis->data->size == 0) return RILLE_INVALID(err, "the visibilities have no samples");
    if (vis->data->shape.length[0] >= 1 << 30 || vis->data->shape.length[1] >= 1 << 20)
        return RILLE_INVALID(err, "there are fewer than 2^30 rows, and fewer than 2^20 channels");
    RILLE_TRY(rille_host_allocate(1, sizeof *self, &self, err));
    self->arena.context = context;
    const rille_status status = start_solver(self, vis, opts, err);
    if (status == RILLE_OK)
        *out = self;
    else
        rille_gains_destroy(self);
    return status;
}

void rille_gains_destroy(rille_gains_solver *self) {
    if (!self) return;
    rille_array_release(self->steps);
    rille_array_release(self->next);
    rille_array_release(self->survey);
    rille_arena_clear(&self->arena);
    rille_arena_clear(&self->host);
    free(self);
}

rille_gains_facts rille_gains_describe(const rille_gains_solver *self) {
    return (rille_gains_facts){self->intervals,
                               self->solint,
                               self->plan.blocks,
                               self->batches,
                               self->arena.bytes + rille_array_bytes(self->next),
                               self->job.opts.strategy,
                               self->steps};
}

void rille_gains_result_clear(rille_gains_result *result) {
    rille_array *const arrays[] = {result->gains, result->tec, result->measures, result->outcomes,
                                   result->errors};
    for (int k = 0; k < RILLE_COUNT_OF(arrays); k++) rille_array_release(arrays[k]);
    *result = (rille_gains_result){0};
}

static rille_status check_problem(const rille_gains_solver *self,
                                  const rille_gains_problem *problem, rille_error *err) {
    const rille_visibilities *vis = problem->vis;
    const rille_gains_opts *opts = &self->job.opts;
    const rille_shape wanted = RILLE_SHAPE(self->plan.directions, self->shape.length[0],
                                           self->shape.length[1], self->shape.length[2]);
    RILLE_TRY(rille_visibilities_check(vis, err));
    if (!rille_shape_equal(vis->data->shape, self->shape) ||
        memcmp(vis->products, self->products, sizeof self->products) != 0)
        return RILLE_INVALID(
            err, "the data have shape %s, but the solver was made for %s and its products",
            rille_shape_phrase(vis->data->shape).text, rille_shape_phrase(self->shape).text);
    if (rille_has_cut(opts) && !vis->uvw)
        return RILLE_INVALID(err, "a uv cut needs visibilities with uvw");
    if ((problem->constraint && !opts->is_constrained) ||
        (problem->propagation != RILLE_NEVER && !opts->one_by_one))
        return RILLE_INVALID(err, "the solver was not made for a constraint, or for propagation");
    if (problem->polarised && problem->polarised->size != self->plan.directions)
        return RILLE_INVALID(err, "polarised needs one value for each direction");
    if (!problem->model)
        return problem->sky && problem->sky->directions == self->plan.directions
                   ? RILLE_OK
                   : RILLE_INVALID(err, "the sky must have the solver's %d directions",
                                   self->plan.directions);
    if (rille_dtype_kind(problem->model->dtype) != RILLE_COMPLEX)
        return RILLE_INVALID(err, "the model must be complex");
    if (rille_shape_equal(problem->model->shape, wanted)) return RILLE_OK;
    return RILLE_INVALID(
        err, "the model has shape %s, but must be [direction, row, channel, product], %s",
        rille_shape_phrase(problem->model->shape).text, rille_shape_phrase(wanted).text);
}

static rille_status create_result(rille_gains_run *run, rille_gains_result *result,
                                  rille_error *err) {
    const rille_gains_plan *plan = &run->job.plan;
    rille_context *context = run->queue.context;
    const int64_t intervals = run->solver->intervals;
    RILLE_TRY(rille_array_create(context, RILLE_COMPLEX128,
                                 RILLE_SHAPE(intervals, plan->blocks, plan->antennas, plan->slots,
                                             rille_is_scalar(&run->job) ? 1 : run->job.entries),
                                 &result->gains, err));
    RILLE_TRY(rille_array_full(context, RILLE_FLOAT64,
                               RILLE_SHAPE(intervals, run->job.opts.max_iterations),
                               rille_scalar_real(NAN), &result->measures, err));
    run->job.measures = (double *)result->measures->data;
    if (rille_fits_tec(&run->job.opts)) {
        RILLE_TRY(rille_array_create(context, RILLE_FLOAT64,
                                     RILLE_SHAPE(intervals, plan->antennas, plan->slots),
                                     &result->tec, err));
        run->job.tec = (double *)result->tec->data;
    }
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(intervals), &result->errors, err));
    return rille_array_create_host(RILLE_INT32, RILLE_SHAPE(intervals, 2), &result->outcomes, err);
}

/* Makes the run's start a view of the result's shape, in the solver's context. */
static rille_status spread_start(rille_gains_run *run, const rille_array *given, rille_shape shape,
                                 rille_error *err) {
    RILLE_OWNED rille_array *here = NULL;
    RILLE_TRY(rille_array_to(given, run->queue.context, &here, err));
    if (rille_array_broadcast(here, shape, &run->start, err) == RILLE_OK) return RILLE_OK;
    return RILLE_INVALID(err,
                         "the start has shape %s, but the gains are [interval, block, antenna, "
                         "slot, polarisation], %s",
                         rille_shape_phrase(given->shape).text, rille_shape_phrase(shape).text);
}

/* What the batch before has left in `next` is already the start, if it is to propagate. */
static rille_status set_start(rille_gains_run *run, rille_error *err) {
    RILLE_OWNED rille_array *next = NULL;
    RILLE_OWNED rille_array *start = NULL;
    const rille_gains_propagation rule =
        run->job.first_interval > 0 ? run->problem.propagation : RILLE_NEVER;
    const rille_gains_outcome *before = run->solver->outcomes;
    const bool propagates = (rule == RILLE_ALWAYS && before->reason != RILLE_STOP_DIVERGED) ||
                            (rule == RILLE_IF_CONVERGED && before->reason == RILLE_STOP_CONVERGED);
    run->job.has_start = propagates || run->start;
    if (propagates || !run->start) return RILLE_OK;
    RILLE_TRY(rille_gains_view(run, true, &next));
    RILLE_TRY(rille_array_slice(run->start, 0, run->job.first_interval, run->job.intervals, 1,
                                &start, err));
    return rille_array_assign(next, (rille_operand){start}, err);
}

static rille_status solve_batch(rille_gains_run *run, int32_t first, int32_t end,
                                rille_gains_result *result, rille_error *err) {
    RILLE_OWNED rille_array *next = NULL;
    RILLE_OWNED rille_array *gains = NULL;
    const rille_gains_solver *self = run->solver;
    run->job.first_interval = first;
    run->job.intervals = end - first;
    run->job.batch =
        (rille_range){self->plan.intervals[first].cell, self->plan.intervals[end].cell};
    RILLE_TRY(set_start(run, err));
    RILLE_TRY(rille_gains_iterate(run));
    RILLE_TRY(rille_gains_check(run));
    for (int64_t k = first; k < end; k++) {
        const rille_gains_outcome *outcome = &self->outcomes[k - first];
        int32_t *listed = (int32_t *)result->outcomes->data + 2 * k;
        listed[0] = outcome->iterations, listed[1] = (int32_t)outcome->reason;
        ((double *)result->errors->data)[k] = outcome->error;
    }
    RILLE_TRY(rille_gains_view(run, false, &next));
    RILLE_TRY(rille_array_slice(result->gains, 0, first, end - first, 1, &gains, err));
    return rille_array_assign(gains, (rille_operand){next}, err);
}

static void end_run(rille_gains_run *run) {
    const rille_array *const held[] = {run->vis.data,         run->vis.weight,    run->vis.flag,
                                       run->vis.uvw,          run->problem.model, run->start,
                                       run->problem.polarised};
    for (int k = 0; k < RILLE_COUNT_OF(held); k++) rille_array_release((rille_array *)held[k]);
    rille_arena_clear(&run->predictor.arena);
}

rille_status rille_gains_solve(rille_gains_solver *self, const rille_gains_problem *problem,
                               rille_gains_result *result, rille_error *err) {
    const rille_visibilities *vis = problem->vis;
    RILLE_TRY(check_problem(self, problem, err));
    __attribute__((cleanup(end_run)))
    rille_gains_run run = {self,
                           *problem,
                           {rille_array_retain(vis->data), rille_array_retain(vis->weight),
                            rille_array_retain(vis->flag), rille_array_retain(vis->uvw)},
                           .queue = self->queue,
                           self->job};
    rille_array_retain(problem->model);
    rille_array_retain(problem->polarised);
    run.queue.err = err;
    RILLE_TRY(create_result(&run, result, err));
    if (problem->start) RILLE_TRY(spread_start(&run, problem->start, result->gains->shape, err));
    if (!problem->model)
        RILLE_TRY(rille_predictor_start(&run.predictor, problem->sky, vis, run.queue.context, err));
    for (int32_t k = 0; k < self->batches; k++)
        RILLE_TRY(solve_batch(&run, self->batch_start[k], self->batch_start[k + 1], result, err));
    return RILLE_OK;
}
