/* A solver's life: making it, and giving it new values. */
#include "sparse/solver.h"
#include "expr/copy.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>

rille_solver_opts rille_solver_defaults(void) {
    return (rille_solver_opts){.restart = 30, .correction = 1.5};
}

void rille_solver_destroy(rille_solver *solver) {
    if (!solver) return;
    rille_array *arrays[] = {solver->pattern.start, solver->pattern.column,
                             solver->approximate_pattern.start, solver->approximate_pattern.column};
    for (int k = 0; k < RILLE_COUNT_OF(arrays); k++) rille_array_release(arrays[k]);
    rille_wells_release(solver->wells);
    rille_arena_clear(&solver->multigrid.coarse);
    rille_arena_clear(&solver->arena);
    free(solver->history);
    free(solver);
}

rille_solver_facts rille_solver_describe(const rille_solver *solver) {
    rille_solver_facts facts = solver->facts;
    facts.bytes = solver->arena.bytes + solver->multigrid.coarse.bytes;
    facts.amg_levels = solver->multigrid.count;
    for (int k = 0; k < facts.amg_levels; k++)
        facts.amg_rows[k] = solver->multigrid.levels[k].matrix.rows;
    return facts;
}

rille_queue rille_solver_queue(const rille_solver *solver, rille_error *err) {
    rille_queue queue = solver->queue;
    queue.err = err;
    return queue;
}

rille_status rille_solver_check_faults(rille_solver *solver, rille_faults faults,
                                       rille_error *err) {
    if (!faults.stuck && !faults.singular) return RILLE_OK;
    solver->has_factors = false;
    if (faults.stuck)
        return RILLE_FAIL(err, RILLE_EDEVICE, "a row waited too long for another on the GPU");
    return RILLE_INVALID(
        err,
        "singular pivot in block row %d: look there for NaN, infinity or dependent equations%s",
        INT32_MAX - faults.singular + 1,
        solver->opts.replace_zeros ? ""
                                   : "; if an equation is all zeros, replace_zeros rescues it");
}

rille_status rille_solver_check_ready(const rille_solver *solver, rille_error *err) {
    if (solver->has_matrix && solver->has_factors) return RILLE_OK;
    return RILLE_INVALID(err, "the solver's last update failed; update it with new values first");
}

static bool is_same(const rille_array *a, const rille_array *b) {
    return a->size == b->size &&
           (a == b || a->size == 0 || memcmp(a->data, b->data, rille_array_bytes(a)) == 0);
}

/* Checks a matrix against its pattern, and gives its values in the solver's type. */
static rille_status take_values(const rille_solver *self, const rille_sparse *matrix,
                                rille_pattern pattern, const char *name, rille_array **out,
                                rille_error *err) {
    if (!matrix) return RILLE_OK;
    if (!pattern.start) return RILLE_INVALID(err, "the solver was made without P");
    if (matrix->block != self->matrix.layout.block ||
        matrix->block_columns != self->matrix.layout.rows ||
        !is_same(matrix->start, pattern.start) || !is_same(matrix->column, pattern.column))
        return RILLE_INVALID(
            err, "%s has another pattern than the solver was made for; make a new solver", name);
    return rille_array_prepare(matrix->values, self->arena.context,
                               self->single ? RILLE_FLOAT32 : RILLE_FLOAT64, out, err);
}

static rille_status take_bare_values(const rille_solver *self, const rille_array *values,
                                     rille_array **out, rille_error *err) {
    const int64_t block = self->matrix.layout.block,
                  count = self->pattern.column->size * block * block;
    return rille_sparse_operand(values, self->arena.context,
                                self->single ? RILLE_FLOAT32 : RILLE_FLOAT64, count,
                                "the array of values", out, err);
}

static rille_status check_wells(const rille_solver *self, const rille_wells *wells,
                                rille_error *err) {
    if (wells->arena.context != self->arena.context)
        return RILLE_INVALID(err, "the wells are in another context than the matrix, on %s",
                             rille_context_name(wells->arena.context));
    if (wells->block != 0 && wells->block != self->matrix.layout.block)
        return RILLE_INVALID(err, "the wells have %d unknowns in a cell, and the matrix %d",
                             wells->block, self->matrix.layout.block);
    return rille_wells_check(wells, self->length, err);
}

/* A task's vectors have fewer than 2^31 elements. */
static void narrow(rille_queue *queue, float *to, double *from, int64_t count) {
    for (int64_t done = 0, part = 1 << 30; done < count; done += part)
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{to + done, true}, {from + done}},
                    rille_smaller(part, count - done));
}

static void factorise(rille_solver *self, rille_queue *queue, const rille_array *values) {
    rille_factor_job job = self->factors;
    const int64_t area = (int64_t)job.layout.block * job.layout.block;
    job.values = values->data;
    if (job.blocks.diagonal != self->matrix.blocks.diagonal)
        RILLE_QUEUE(queue, gather, &job, job.layout.rows);
    if (job.replace_zeros) RILLE_QUEUE(queue, count_zeros, &job, self->length, 1);
    RILLE_QUEUE(queue, factorise, &job);
    if (self->swept.single == self->single) return;
    for (int side = 0; side < 2; side++)
        narrow(queue, self->swept.triangle[side], job.blocks.triangle[side],
               job.layout.slots[side] * area);
    narrow(queue, self->swept.diagonal, job.inverse, job.layout.rows * area);
}

static void weigh(rille_solver *self, rille_queue *queue, const rille_array *values,
                  const rille_array *weights) {
    rille_pressure_job job = self->pressure;
    const int32_t rows = job.top.matrix.rows;
    rille_vector own = rille_solver_vector(self, job.weights);
    own.single = false;
    job.matrix.values = values->data;
    self->has_weights |= weights != NULL;
    if (weights) RILLE_QUEUE(queue, copy, &(rille_copy_job){own, {weights->data}}, self->length);
    if (!self->has_weights) RILLE_QUEUE(queue, find_weights, &job, rows);
    RILLE_QUEUE(queue, weigh_matrix, &job, rows, rille_lanes_for(job.top.entries, rows));
}

static rille_status fetch_faults(rille_solver *self, rille_queue *queue, rille_faults *faults) {
    RILLE_TRY(rille_queue_download(queue, faults, self->matrix.faults, sizeof *faults));
    return rille_solver_check_faults(self, *faults, queue->err);
}

static rille_status update_multigrid(rille_solver *self, rille_queue *queue, bool aggregate) {
    if (aggregate || self->multigrid.count == 0) {
        /* Bad values must not replace good aggregates. */
        RILLE_TRY(fetch_faults(self, queue, &(rille_faults){0}));
        const double start = omp_get_wtime();
        RILLE_TRY(rille_multigrid_aggregate(&self->multigrid, queue));
        self->facts.aggregation_seconds = omp_get_wtime() - start;
        self->facts.update_seconds -= self->facts.aggregation_seconds;
    }
    rille_multigrid_update(&self->multigrid, queue);
    return queue->status;
}

/* `of_factors` are the values that M is made from, if they are new. */
static rille_status load(rille_solver *self, const rille_array *values,
                         const rille_array *of_factors, const rille_array *weights, bool aggregate,
                         rille_error *err) {
    rille_queue queue = rille_solver_queue(self, err);
    const bool is_cpr = self->opts.preconditioner == RILLE_CPR,
               is_plain = self->opts.preconditioner == RILLE_PLAIN;
    const bool had_matrix = self->has_matrix, had_factors = self->has_factors;
    rille_faults faults = {0};
    rille_factor_job job = self->matrix;
    self->has_factors = false;
    self->has_matrix &= !values && !aggregate;
    rille_queue_upload(&queue, job.faults, &faults, sizeof faults);
    job.values = values ? values->data : NULL;
    if (values) RILLE_QUEUE(&queue, gather, &job, job.layout.rows);
    if (of_factors && !is_plain) factorise(self, &queue, of_factors);
    if (values && is_cpr) weigh(self, &queue, values, weights);
    if (is_cpr && (values || aggregate)) RILLE_TRY(update_multigrid(self, &queue, aggregate));
    RILLE_TRY(fetch_faults(self, &queue, &faults));
    if (of_factors) self->facts.replaced_zeros = faults.zeros;
    self->has_matrix = had_matrix || values;
    self->has_factors = had_factors || of_factors;
    return RILLE_OK;
}

rille_status rille_solver_update(rille_solver *self, const rille_system *system, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL;
    RILLE_OWNED rille_array *approximate = NULL;
    RILLE_OWNED rille_array *weights = NULL;
    RILLE_TRY(take_values(self, system->matrix, self->pattern, "the matrix", &values, err));
    if (!values && system->values) RILLE_TRY(take_bare_values(self, system->values, &values, err));
    RILLE_TRY(take_values(self, system->approximation, self->approximate_pattern, "P", &approximate,
                          err));
    if (system->wells) RILLE_TRY(check_wells(self, system->wells, err));
    if (system->weights && (!values || self->opts.preconditioner != RILLE_CPR))
        return RILLE_INVALID(err, "weights are for CPR, and come with the matrix's values");
    if (system->weights)
        RILLE_TRY(rille_sparse_operand(system->weights, self->arena.context, RILLE_FLOAT64,
                                       self->length, "weights", &weights, err));
    if (system->wells) system->wells->references++;
    if (system->wells || system->without_wells) {
        rille_wells_release(self->wells);
        self->wells = system->wells;
    }
    self->has_row_scales &= !values && !system->wells && !system->without_wells;
    self->condition = (rille_condition){0};
    const double start = omp_get_wtime();
    self->facts.update_seconds = 0;
    const rille_status status =
        load(self, values, self->approximate_pattern.start ? approximate : values, weights,
             system->aggregate, err);
    self->facts.update_seconds += omp_get_wtime() - start;
    return status;
}

static rille_status check_problem(const rille_system *system, const rille_solver_opts *opts,
                                  rille_error *err) {
    const rille_sparse *a = system->matrix, *p = system->approximation;
    if (!a || a->start->size - 1 != a->block_columns)
        return RILLE_INVALID(err, "the matrix must be square");
    if (p && (p->block != a->block || p->block_columns != a->block_columns ||
              p->start->size != a->start->size))
        return RILLE_INVALID(err, "P must have the size and the block size of the matrix");
    if (opts->restart < 1 || opts->restart > RILLE_MAX_RESTART)
        return RILLE_INVALID(err, "restart must be from 1 to %d", RILLE_MAX_RESTART);
    if (opts->preconditioner != RILLE_CPR) return RILLE_OK;
    if (opts->method == RILLE_CG)
        return RILLE_INVALID(err, "CPR is not symmetric, so CG cannot use it");
    if (opts->pressure < 0 || opts->pressure >= a->block)
        return RILLE_INVALID(err, "pressure is its place in a block, from 1 to %d", a->block);
    return opts->correction > 0 && isfinite(opts->correction)
               ? RILLE_OK
               : RILLE_INVALID(err, "correction must be positive");
}

static rille_pattern pattern_of(const rille_sparse *matrix) {
    return matrix ? (rille_pattern){rille_array_retain(matrix->start),
                                    rille_array_retain(matrix->column)}
                  : (rille_pattern){0};
}

static rille_status start(rille_solver *self, const rille_system *system, rille_error *err) {
    const rille_sparse *matrix = system->matrix;
    const double began = omp_get_wtime();
    self->arena.context = matrix->values->context;
    self->queue = RILLE_QUEUE_FOR(sparse, self->arena.context, NULL);
    self->pattern = pattern_of(matrix);
    self->approximate_pattern = pattern_of(system->approximation);
    self->single = matrix->values->dtype == RILLE_FLOAT32;
    self->length = (int64_t)matrix->block_columns * matrix->block;
    RILLE_TRY(rille_solver_analyse(self, system, err));
    RILLE_TRY(rille_context_sync(self->arena.context, err));
    self->opts.partition = self->opts.permutation = NULL;
    self->facts.analysis_seconds = omp_get_wtime() - began;
    return rille_solver_update(self, system, err);
}

rille_status rille_solver_create(const rille_system *system, const rille_solver_opts *opts,
                                 rille_solver **out, rille_error *err) {
    rille_solver *self;
    RILLE_TRY(check_problem(system, opts, err));
    RILLE_TRY(rille_host_allocate(1, sizeof *self, &self, err));
    self->opts = *opts;
    const rille_status status = start(self, system, err);
    if (status == RILLE_OK)
        *out = self;
    else
        rille_solver_destroy(self);
    return status;
}
