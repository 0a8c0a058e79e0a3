/* A solver's life: making it, and giving it new values. */
#include "sparse/solver.h"
#include "expr/copy.h"
#include <omp.h>
#include <stdlib.h>

#define SINGLE_TOLERANCE 1e-4 /* the default in float32 */
#define SCALING_PASSES 12     /* each halves the decades by which the rows differ */

void rille_solver_dismantle(rille_sparse_solver *self) {
    rille_multilevel_destroy(self->multilevel);
    rille_direct_destroy(self->direct);
    rille_arena_clear(&self->arena);
    free(self->history);
    *self = (rille_sparse_solver){
        .opts = self->opts,
        .arena = self->arena,
        .pattern = self->pattern,
        .approximate_pattern = self->approximate_pattern,
        .length = self->length,
        .single = self->single,
        .is_matrix_free = self->is_matrix_free,
        .is_busy = self->is_busy,
        .is_abandoned = self->is_abandoned,
        .callbacks = self->callbacks,
        .choice = self->choice,
        .matrix.layout = {.rows = self->matrix.layout.rows, .block = self->matrix.layout.block},
        .wells = self->wells,
        .unrounded = self->unrounded};
}

void rille_sparse_solver_destroy(rille_sparse_solver *solver) {
    if (solver) solver->is_abandoned = true;
    if (!solver || solver->is_busy) return;
    rille_solver_dismantle(solver);
    RILLE_RELEASE(solver->pattern.start, solver->pattern.column, solver->approximate_pattern.start,
                  solver->approximate_pattern.column);
    rille_wells_release(solver->wells);
    rille_sparse_destroy(solver->unrounded);
    rille_sparse_destroy(solver->choice.matrix);
    rille_options_destroy(solver->choice.named);
    rille_context_release(solver->arena.context);
    free(solver);
}

rille_queue rille_solver_queue(const rille_sparse_solver *solver, rille_error *err) {
    rille_queue queue = solver->queue;
    queue.err = err;
    return queue;
}

rille_status rille_solver_check_faults(rille_sparse_solver *solver, rille_faults faults,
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

rille_status rille_solver_check_idle(const rille_sparse_solver *solver, rille_error *err) {
    if (!solver->is_busy) return RILLE_OK;
    return RILLE_INVALID(err, "a callback cannot use the solver that called it; make a second one");
}

/* Checks a matrix against its pattern, and gives its values in the solver's type. */
static rille_status take_values(const rille_sparse_solver *self, const rille_sparse *matrix,
                                rille_pattern pattern, const char *name, rille_array **out,
                                rille_error *err) {
    if (!matrix) return RILLE_OK;
    if (!pattern.start) return RILLE_INVALID(err, "the solver was made without P");
    if (matrix->block != self->matrix.layout.block ||
        matrix->block_columns != self->matrix.layout.rows ||
        !rille_same_indices(matrix->start, pattern.start) ||
        !rille_same_indices(matrix->column, pattern.column))
        return RILLE_INVALID(
            err, "%s has another pattern than the solver was made for; make a new solver", name);
    return rille_array_prepare(matrix->values, self->arena.context, rille_solver_dtype(self), out,
                               err);
}

static rille_status take_bare_values(const rille_sparse_solver *self, const rille_array *values,
                                     rille_array **out, rille_error *err) {
    const int64_t block = self->matrix.layout.block,
                  count = self->pattern.column->size * block * block;
    return rille_sparse_operand(values, self->arena.context, rille_solver_dtype(self), count,
                                "the array of values", out, err);
}

static rille_status check_wells(const rille_sparse_solver *self, const rille_wells *wells,
                                rille_error *err) {
    if (wells->arena.context != self->arena.context)
        return RILLE_INVALID(err, "the wells are in another context than the matrix, on %s",
                             rille_context_name(wells->arena.context));
    if (wells->block != 0 && wells->block != self->matrix.layout.block)
        return RILLE_INVALID(err, "the wells have %d unknowns in a cell, and the matrix %d",
                             wells->block, self->matrix.layout.block);
    return rille_wells_check(wells, self->length, err);
}

static rille_status fetch_faults(rille_sparse_solver *self, rille_queue *queue,
                                 rille_faults *faults) {
    RILLE_TRY(rille_queue_download(queue, faults, self->matrix.faults, sizeof *faults));
    return rille_solver_check_faults(self, *faults, queue->err);
}

static void find_scaling(const rille_sparse_solver *self, rille_queue *queue) {
    rille_scaling_job job = {self->plain.matrix};
    for (int pass = SCALING_PASSES - 1; pass >= 0; pass--) {
        job.from = job.scales;
        job.scales = self->scaling + pass % 2 * self->length;
        RILLE_QUEUE_SOLVER(queue, improve_scaling, &job, self->length);
    }
}

static rille_status load(rille_sparse_solver *self, const rille_system_change *change,
                         rille_error *err) {
    const double began = omp_get_wtime();
    rille_queue queue = rille_solver_queue(self, err);
    const rille_array *values = change->values,
                      *of_factors = self->approximate_pattern.start ? change->approximate : values;
    const bool had_matrix = self->has_matrix, had_factors = self->has_factors;
    rille_faults faults = {0};
    rille_factor_job job = self->matrix;
    self->has_factors = false;
    self->has_matrix &= !values && !change->opts->aggregate;
    rille_queue_upload(&queue, job.faults, &faults, sizeof faults);
    job.values = values ? values->data : NULL;
    if (values && self->plain.matrix.start)
        rille_plain_load(&self->plain, &queue, values);
    else if (values)
        RILLE_QUEUE(&queue, gather_blocks, &job, rille_count_lanes(&job.layout));
    if (of_factors && self->factors.inverse) rille_solver_factorise(self, &queue, of_factors);
    if (self->multilevel) RILLE_TRY(rille_multilevel_update(self, &queue, change));
    if (values && self->scaling) find_scaling(self, &queue);
    if (self->direct) RILLE_TRY(rille_direct_factorise(self, &queue));
    RILLE_TRY(fetch_faults(self, &queue, &faults));
    if (of_factors) self->replaced_zeros = faults.zeros;
    self->has_matrix = had_matrix || values;
    self->has_factors = had_factors || of_factors;
    self->update_seconds = omp_get_wtime() - began;
    return RILLE_OK;
}

/* Keeps a copy of the values in float64, by which unrounded.c judges each solve. */
static rille_status keep_unrounded(rille_sparse_solver *self, const rille_array *values,
                                   rille_error *err) {
    RILLE_OWNED rille_array *copy = NULL;
    RILLE_OWNED rille_array *flat = NULL;
    rille_sparse *kept;
    RILLE_TRY(rille_array_copy(values, RILLE_FLOAT64, &copy, err));
    RILLE_TRY(rille_array_regroup(copy, RILLE_SHAPE(copy->size), &flat, err));
    RILLE_TRY(rille_sparse_with(self->unrounded, flat, &kept, err));
    rille_sparse_destroy(self->unrounded);
    self->unrounded = kept;
    return RILLE_OK;
}

static void replace_wells(rille_sparse_solver *self, rille_wells *wells) {
    if (wells) wells->references++;
    rille_wells_release(self->wells);
    self->wells = wells;
    self->has_row_scales = false;
}

/* What an update brings. Whatever is NULL stays as it was. */
typedef struct {
    const rille_sparse *matrix;
    const rille_array *values; /* in place of that */
    rille_sparse_settings opts;
    bool has_wells; /* the options name them, if only to remove them */
} update_request;

/* The solver's pattern with these values. */
static rille_status with_pattern(const rille_sparse_solver *self, const rille_array *values,
                                 rille_sparse **out, rille_error *err) {
    RILLE_OWNED rille_array *flat = NULL;
    const rille_sparse pattern = {self->matrix.layout.block, self->matrix.layout.rows,
                                  self->pattern.start, self->pattern.column};
    RILLE_TRY(rille_array_regroup(values, RILLE_SHAPE(values->size), &flat, err));
    return rille_sparse_with(&pattern, flat, out, err);
}

/* The caller may have changed or freed the matrix, and a spare copy would slow every update. */
rille_status rille_solver_recover_matrix(rille_sparse_solver *self, rille_error *err) {
    if (self->unrounded)
        return with_pattern(self, self->unrounded->values, &self->choice.matrix, err);
    RILLE_OWNED rille_array *values = NULL;
    rille_queue queue = rille_solver_queue(self, err);
    const int64_t block = self->matrix.layout.block;
    RILLE_TRY(rille_array_create(queue.context, rille_solver_dtype(self),
                                 RILLE_SHAPE(self->pattern.column->size * block * block), &values,
                                 err));
    const rille_recovery_job job = {self->matrix.layout, self->matrix.blocks, self->plain.matrix,
                                    self->plain.blocks, values->data};
    RILLE_TRY(RILLE_QUEUE_SOLVER(&queue, recover_row, &job, job.layout.rows));
    return with_pattern(self, values, &self->choice.matrix, err);
}

static rille_status analyse(rille_sparse_solver *self, const rille_sparse *matrix,
                            rille_error *err) {
    const int preconditioner = self->opts.preconditioner;
    const bool is_direct = self->opts.method == rille_method_direct;
    if (!is_direct && preconditioner != rille_preconditioner_amg &&
        preconditioner != rille_preconditioner_scaling)
        return rille_solver_analyse(self, matrix, self->opts.P, err);
    rille_queue queue = rille_solver_queue(self, err);
    self->matrix = (rille_factor_job){{matrix->block_columns, matrix->block},
                                      {.single = self->single},
                                      .faults = &self->state->faults};
    if (is_direct) RILLE_TRY(rille_direct_create(self, err));
    if (preconditioner == rille_preconditioner_scaling)
        RILLE_TRY(RILLE_RESERVE(&self->arena, 2 * self->length, &self->scaling, err));
    return rille_plain_create(&self->arena, &queue, matrix, &self->plain);
}

static rille_status set_up(rille_sparse_solver *self, const rille_sparse *matrix,
                           rille_error *err) {
    const double began = omp_get_wtime();
    RILLE_OWNED rille_array *values = NULL;
    RILLE_OWNED rille_array *approximate = NULL;
    self->queue = RILLE_QUEUE_FOR(sparse, self->arena.context, NULL);
    RILLE_TRY(rille_solver_prepare_vectors(self, err));
    RILLE_TRY(analyse(self, matrix, err));
    if (self->opts.preconditioner == rille_preconditioner_cpr ||
        self->opts.preconditioner == rille_preconditioner_amg)
        RILLE_TRY(rille_multilevel_create(self, matrix, self->opts.P, self->choice.named, err));
    RILLE_TRY(rille_context_sync(self->arena.context, err));
    self->analysis_seconds = omp_get_wtime() - began;
    RILLE_TRY(take_values(self, matrix, self->pattern, "the matrix", &values, err));
    RILLE_TRY(take_values(self, self->opts.P, self->approximate_pattern, "P", &approximate, err));
    const rille_system_change change = {values, approximate, true, &self->opts};
    RILLE_TRY(rille_multilevel_check(self, &change, err));
    return load(self, &change, err);
}

rille_status rille_solver_build(rille_sparse_solver *self, const rille_sparse *matrix,
                                rille_way way, rille_error *err) {
    rille_solver_dismantle(self);
    self->opts.method = way.method, self->opts.preconditioner = way.preconditioner;
    if (!rille_options_has(self->choice.named, "fill"))
        self->opts.fill = way.preconditioner == rille_preconditioner_ilu;
    const rille_status status = set_up(self, matrix, err);
    if (status != RILLE_OK) rille_solver_dismantle(self);
    return status;
}

static rille_status build_any(rille_sparse_solver *self, const rille_sparse *matrix,
                              rille_error *err) {
    const rille_status status = rille_solver_build(self, matrix, rille_solver_way(self), err);
    return status == RILLE_EINVAL && self->opts.fallback
               ? rille_solver_replace_way(self, matrix, err)
               : status;
}

static rille_status load_or_replace(rille_sparse_solver *self, const rille_system_change *change,
                                    rille_error *err) {
    RILLE_SPARSE rille_sparse *matrix = NULL;
    if (change->values) rille_solver_drop_untrusted(self);
    const bool is_built = self->state;
    const rille_status status = is_built ? load(self, change, err) : RILLE_OK;
    if (!change->values || (is_built && (status != RILLE_EINVAL || !self->opts.fallback)))
        return status;
    rille_solver_end_change(self);
    RILLE_TRY(with_pattern(self, change->values, &matrix, err));
    return (is_built ? rille_solver_replace_way : build_any)(self, matrix, err);
}

static rille_status update(rille_sparse_solver *self, const update_request *given,
                           rille_error *err) {
    const rille_sparse_settings *opts = &given->opts;
    RILLE_OWNED rille_array *values = NULL;
    RILLE_OWNED rille_array *approximate = NULL;
    RILLE_TRY(take_values(self, given->matrix, self->pattern, "the matrix", &values, err));
    if (!values && given->values) RILLE_TRY(take_bare_values(self, given->values, &values, err));
    RILLE_TRY(take_values(self, opts->P, self->approximate_pattern, "P", &approximate, err));
    if (opts->wells) RILLE_TRY(check_wells(self, opts->wells, err));
    const rille_system_change change = {values, approximate, given->has_wells, opts};
    RILLE_TRY(rille_multilevel_check(self, &change, err));
    if (values && self->unrounded)
        RILLE_TRY(keep_unrounded(self, given->matrix ? given->matrix->values : given->values, err));
    if (given->has_wells) replace_wells(self, opts->wells);
    self->has_row_scales &= !values;
    self->condition = (rille_condition){0};
    return load_or_replace(self, &change, err);
}

rille_status rille_sparse_solver_update(rille_sparse_solver *solver, const rille_sparse *matrix,
                                        const rille_array *values, const rille_options *options,
                                        rille_error *err) {
    update_request given = {matrix, values, .has_wells = rille_options_has(options, "wells")};
    RILLE_TRY(rille_solver_check_idle(solver, err));
    RILLE_TRY(
        rille_settings_read(&rille_sparse_module, "UpdateOptions", options, &given.opts, err));
    if (solver->is_matrix_free && (matrix || values))
        return RILLE_INVALID(err, "the solver was made without a matrix");
    return update(solver, &given, err);
}

/* The options, with the defaults that depend on the matrix or on each other. */
static rille_status read_settings(const rille_sparse *matrix, const rille_options *options,
                                  rille_sparse_settings *opts, rille_error *err) {
    rille_settings_reset(&rille_sparse_module, opts);
    opts->base = rille_options_first(options);
    if (matrix->values->dtype == RILLE_FLOAT32) opts->precision = rille_precision_float;
    RILLE_TRY(rille_settings_read(&rille_sparse_module, "SolverOptions", options, opts, err));
    if (opts->precision == rille_precision_float && !rille_options_has(options, "tolerance"))
        opts->tolerance = SINGLE_TOLERANCE;
    return RILLE_OK;
}

static rille_status check_sizes(const rille_sparse *a, const rille_sparse *p, rille_error *err) {
    if (a->start->size - 1 != a->block_columns)
        return RILLE_INVALID(err, "the matrix must be square");
    if (p && (p->block != a->block || p->block_columns != a->block_columns ||
              p->start->size != a->start->size))
        return RILLE_INVALID(err, "P must have the size and the block size of the matrix");
    return RILLE_OK;
}

static rille_pattern pattern_of(const rille_sparse *matrix) {
    return matrix ? (rille_pattern){rille_array_retain(matrix->start),
                                    rille_array_retain(matrix->column)}
                  : (rille_pattern){0};
}

static rille_status start(rille_sparse_solver *self, const rille_sparse *matrix,
                          const rille_options *options, rille_error *err) {
    rille_sparse_settings *opts = &self->opts;
    self->arena.context = rille_context_retain(matrix->values->context);
    self->pattern = pattern_of(matrix);
    self->approximate_pattern = pattern_of(opts->P);
    self->single = opts->precision == rille_precision_float;
    self->length = (int64_t)matrix->block_columns * matrix->block;
    self->matrix.layout = (rille_slicing){.rows = matrix->block_columns, .block = matrix->block};
    if (opts->wells) RILLE_TRY(check_wells(self, opts->wells, err));
    replace_wells(self, opts->wells);
    RILLE_TRY(rille_solver_choose(self, matrix, options, err));
    if (self->single && matrix->values->dtype == RILLE_FLOAT64) {
        RILLE_TRY(rille_sparse_with(matrix, matrix->values, &self->unrounded, err));
        RILLE_TRY(keep_unrounded(self, matrix->values, err));
    }
    RILLE_TRY(build_any(self, matrix, err));
    opts->partition = opts->permutation = opts->weights = NULL;
    opts->P = NULL, opts->wells = NULL;
    if (!opts->fallback) opts->near_null = NULL;
    return RILLE_OK;
}

static rille_status create(const rille_sparse *matrix, bool is_matrix_free,
                           const rille_options *options, rille_sparse_solver **out,
                           rille_error *err) {
    rille_sparse_settings opts;
    rille_sparse_solver *self;
    RILLE_TRY(read_settings(matrix, options, &opts, err));
    RILLE_TRY(check_sizes(matrix, opts.P, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    self->opts = opts;
    self->is_matrix_free = is_matrix_free;
    const rille_status status = start(self, matrix, options, err);
    if (status == RILLE_OK)
        *out = self;
    else
        rille_sparse_solver_destroy(self);
    return status;
}

rille_status rille_sparse_solver_create(const rille_sparse *matrix, const rille_options *options,
                                        rille_sparse_solver **out, rille_error *err) {
    return create(matrix, false, options, out, err);
}

/* It stands on a diagonal matrix of zeros, so that its vectors are laid out as any solver's. */
rille_status rille_sparse_solver_create_matrix_free(rille_context *context, int64_t size,
                                                    const rille_options *options,
                                                    rille_sparse_solver **out, rille_error *err) {
    rille_context *host;
    RILLE_OWNED rille_array *starts = NULL;
    RILLE_OWNED rille_array *columns = NULL;
    RILLE_OWNED rille_array *zeros = NULL;
    RILLE_SPARSE rille_sparse *matrix = NULL;
    RILLE_TRY(rille_sparse_check_shape((int64_t[]){size, size}, 1, err));
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    RILLE_TRY(rille_array_sequence(host, RILLE_INT32, size + 1, rille_scalar_integer(0),
                                   rille_scalar_integer(1), &starts, err));
    RILLE_TRY(rille_array_slice(starts, 0, 0, size, 1, &columns, err));
    RILLE_TRY(rille_array_zeros(context, RILLE_FLOAT64, RILLE_SHAPE(size), &zeros, err));
    RILLE_TRY(rille_sparse_create(starts, columns, zeros, size, 0, &matrix, err));
    return create(matrix, true, options, out, err);
}
