/* Solving the blocks of a failed interval one by one.
 *
 * An interval's blocks share their start, their pace and their stop. One that is far fainter than
 * the rest, such as the edge of a band, may so fail although it converges alone. Alone, each block
 * also has an outcome of its own, which tells the user where a failure lies. */
#include "expr/copy.h"
#include "expr/formula.h"
#include "gains/solver.h"

/* Blocks that a constraint joins cannot be parted. A caller who has bounded the work, or asked for
 * DP3's iterates, gets no more. */
bool rille_gains_may_part_blocks(const rille_gains_solver *self) {
    const rille_gains_opts *opts = &self->work.batch.opts;
    const double usual =
        rille_module_row(&rille_gains_module, RILLE_ROW_OPTION, "max_iterations")->initial;
    const bool is_bounded =
        opts->max_iterations < usual || opts->max_iterations == opts->min_iterations;
    return self->plan.blocks > 1 && opts->anderson && !is_bounded && !rille_joins_blocks(self);
}

/* What the solves of all the blocks share. */
typedef struct {
    const rille_gains_solver *solver;
    const rille_gains_request *request;
    rille_gains_result *result;
    rille_array *failed; /* bool [interval][1][1][1][1], on the CPU */
    rille_array *mask;   /* the same on the solver's device */
    rille_array *time;   /* of each row, as it was planned for; the problem's may have moved */
} retry;

static void end_retry(retry *self) {
    rille_array_release(self->failed);
    rille_array_release(self->mask);
    rille_array_release(self->time);
}

static rille_status restore_times(retry *self, rille_error *err) {
    const rille_gains_solver *solver = self->solver;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(solver->shape.length[0]),
                                      &self->time, err));
    double *time = (double *)self->time->data;
    for (int64_t step = 0; step < solver->steps->size; step++)
        for (int32_t k = solver->step_start[step]; k < solver->step_start[step + 1]; k++)
            time[solver->order ? solver->order[k] : k] = ((double *)solver->steps->data)[step];
    return rille_array_move(&self->time, self->request->problem->vis->data->context, err);
}

/* Marks the failed intervals, and empties their outcomes for those of their blocks. */
static rille_status start_retry(retry *self, rille_error *err) {
    rille_gains_result *result = self->result;
    const int64_t intervals = self->solver->intervals;
    int32_t *reason = (int32_t *)result->reasons->data;
    RILLE_TRY(rille_array_create_host(RILLE_BOOL, RILLE_SHAPE(intervals, 1, 1, 1, 1), &self->failed,
                                      err));
    RILLE_TRY(rille_array_full(self->failed->context, RILLE_INT32,
                               RILLE_SHAPE(intervals, self->solver->plan.blocks),
                               rille_scalar_integer(-1), &result->block_reasons, err));
    bool *failed = (bool *)self->failed->data;
    for (int64_t k = 0; k < intervals; k++) {
        failed[k] = rille_gains_is_failure(reason[k]);
        if (failed[k]) reason[k] = RILLE_STOP_NO_DATA, ((double *)result->errors->data)[k] = NAN;
    }
    RILLE_TRY(rille_array_to(self->failed, result->gains->context, &self->mask, err));
    return restore_times(self, err);
}

static void drop_solver(rille_gains_solver **solver) { rille_gains_solver_destroy(*solver); }

static rille_status solve_alone(const retry *self, int32_t block, rille_gains_result *alone,
                                rille_error *err) {
    const rille_gains_solver *whole = self->solver;
    const int32_t *first = whole->plan.block_start + block;
    __attribute__((cleanup(drop_solver))) rille_gains_solver *solver = NULL;
    RILLE_SUBSET subset = {.rows = {0, whole->shape.length[0], 1},
                           .channels = {first[0], first[1], 1},
                           .is_packed = true};
    RILLE_OWNED rille_array *start = NULL;
    rille_gains_settings settings = whole->settings;
    settings.nchan = 0, settings.same_rows = true;
    settings.combine =
        rille_combines(whole, rille_combine_scans) ? rille_combine_both : rille_combine_windows;
    RILLE_TRY(rille_gains_subset_take(&subset, self->request->problem, err));
    subset.vis.time = self->time;
    RILLE_TRY(rille_gains_solver_make(&subset.vis, whole->plan.antennas, whole->plan.directions,
                                      &settings, whole->arena.context, &solver, err));
    RILLE_ASSERT(solver->intervals == whole->intervals && solver->plan.blocks == 1);
    if (self->request->start)
        RILLE_TRY(rille_array_slice(self->request->start, 1, block, 1, 1, &start, err));
    const rille_gains_request request = {&subset.problem, start, self->request->is_unpolarised};
    return rille_gains_solve_intervals(solver, &request, alone, err);
}

/* Each failed interval gets the gravest reason of its blocks, and their largest error. */
static void merge_outcomes(const retry *self, int32_t block, const rille_gains_result *alone) {
    const rille_gains_result *whole = self->result;
    int32_t *reason = (int32_t *)whole->reasons->data,
            *iterations = (int32_t *)whole->iterations->data;
    double *error = (double *)whole->errors->data;
    for (int64_t k = 0; k < self->failed->size; k++) {
        if (!((const bool *)self->failed->data)[k]) continue;
        const int32_t own = ((const int32_t *)alone->reasons->data)[k];
        ((int32_t *)whole->block_reasons->data)[k * self->solver->plan.blocks + block] = own;
        reason[k] = (int32_t)rille_gains_graver(reason[k], own);
        iterations[k] =
            (int32_t)rille_larger(iterations[k], ((const int32_t *)alone->iterations->data)[k]);
        error[k] = fmax(error[k], ((const double *)alone->errors->data)[k]);
    }
}

static rille_status retry_block(const retry *self, int32_t block, rille_error *err) {
    RILLE_GAINS_RESULT alone = {0};
    RILLE_OWNED rille_array *gains = NULL;
    RILLE_TRY(solve_alone(self, block, &alone, err));
    merge_outcomes(self, block, &alone);
    RILLE_TRY(rille_array_slice(self->result->gains, 1, block, 1, 1, &gains, err));
    return rille_compute(
        "where(failed, alone, gains)",
        RILLE_TERMS({"failed", self->mask}, {"alone", alone.gains}, {"gains", gains}), &gains, err);
}

rille_status rille_gains_retry_blocks(const rille_gains_solver *solver,
                                      const rille_gains_request *request,
                                      rille_gains_result *result, rille_error *err) {
    __attribute__((cleanup(end_retry))) retry self = {solver, request, result};
    bool any_failed = false;
    for (int32_t k = 0; k < solver->intervals; k++)
        any_failed |= rille_gains_is_failure(((const int32_t *)result->reasons->data)[k]);
    if (!any_failed || !rille_gains_may_part_blocks(solver)) return RILLE_OK;
    RILLE_TRY(start_retry(&self, err));
    for (int32_t block = 0; block < solver->plan.blocks; block++)
        RILLE_TRY(retry_block(&self, block, err));
    return RILLE_OK;
}
