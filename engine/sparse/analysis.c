/* What a solver with slices does once for its patterns: ordering, layout, and room for factors. */
#include "core/memory_limit.h"
#include "expr/copy.h"
#include "sparse/layout.h"
#include "sparse/solver.h"

typedef struct {
    rille_sparse_solver *solver;
    rille_queue queue;
    rille_derived matrix, factors; /* their patterns, which end in the order of elimination */
    bool is_matrix;                /* the factors have A's own pattern and values */
    rille_row_order elimination;   /* of the caller's rows */
    rille_row_order storage;       /* of the rows as they are eliminated */
    rille_slicing slices;          /* what the layouts of A and of the factors have in common */
    rille_schedule schedule;
    int32_t *order;         /* on the device: the caller's row at each of the solver's places */
    int32_t *place_of_rank; /* on the device: the place of each row that is eliminated */
} analysis;

static void clear(analysis *self) {
    rille_derived_clear(&self->matrix);
    rille_derived_clear(&self->factors);
    rille_row_order_clear(&self->elimination);
    rille_row_order_clear(&self->storage);
}

static bool is_factorised(const rille_sparse_solver *solver) {
    return solver->opts.preconditioner != rille_preconditioner_none;
}

static rille_status check_diagonal(const rille_csr *pattern, const char *name, rille_error *err) {
    int32_t first = INT32_MAX;
#pragma omp parallel for reduction(min : first) if (pattern->rows > RILLE_ROWS_FOR_THREADS)
    for (int32_t row = 0; row < pattern->rows; row++)
        if (row < first && rille_csr_find(pattern, row, row) < 0) first = row;
    if (first == INT32_MAX) return RILLE_OK;
    for (int32_t row = first; row < pattern->rows; row++)
        if (pattern->start[row] == pattern->start[row + 1])
            return RILLE_INVALID(err,
                                 "empty row: block row %d of %s has no entries; put 1 on its "
                                 "diagonal, or give method = 'direct' and rule = 'residual'",
                                 row + 1, name);
    return RILLE_INVALID(err, "missing diagonal: block row %d of %s has no diagonal block",
                         first + 1, name);
}

/* Replaces a pattern by one that was made from it, whose sources are entries of the old. */
static void succeed(rille_derived *old, rille_derived *made) {
    for (int32_t k = 0; old->source && k < rille_csr_entries(&made->pattern); k++)
        if (made->source[k] >= 0) made->source[k] = old->source[made->source[k]];
    rille_derived_clear(old);
    *old = *made;
    *made = (rille_derived){0};
}

/* Keeps the blocks within the parts of a partition, or for block Jacobi the diagonal ones. */
static rille_status keep_within_parts(const rille_sparse_settings *opts, rille_derived *derived,
                                      rille_error *err) {
    RILLE_OWNED rille_array *labels = NULL;
    RILLE_DERIVED rille_derived kept = {0};
    const rille_csr *all = &derived->pattern;
    const rille_array *partition =
        opts->preconditioner == rille_preconditioner_jacobi ? NULL : opts->partition;
    if (partition && partition->size != all->rows)
        return RILLE_INVALID(err, "the partition needs a label for each of %d block rows",
                             all->rows);
    if (partition) RILLE_TRY(rille_array_fetch(partition, RILLE_FLOAT64, &labels, err));
    const double *label = labels ? (const double *)labels->data : NULL;
    RILLE_TRY(rille_csr_allocate(all->rows, rille_csr_entries(all), 0, &kept.pattern, err));
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(all), &kept.source, err));
    for (int32_t row = 0, count = 0; row < all->rows; kept.pattern.start[++row] = count)
        for (int32_t k = all->start[row]; k < all->start[row + 1]; k++)
            if (all->column[k] == row || (label && label[all->column[k]] == label[row])) {
                kept.pattern.column[count] = all->column[k];
                kept.source[count++] = k;
            }
    succeed(derived, &kept);
    return RILLE_OK;
}

static rille_status put_in_order(const analysis *self, rille_derived *derived, rille_error *err) {
    RILLE_DERIVED rille_derived moved = {0};
    if (!self->elimination.order) return RILLE_OK;
    RILLE_TRY(rille_csr_permute(&derived->pattern, self->elimination.order,
                                self->elimination.position, &moved.pattern, &moved.source, err));
    succeed(derived, &moved);
    return rille_interrupt_check(self->queue.context, err);
}

/* A block has its values, a column, a source and a flag on the device. The host has the first two
 * while they are found, and so does the device. */
static rille_status add_fill(analysis *self, rille_error *err) {
    const rille_sparse_solver *solver = self->solver;
    const rille_memory_info *usage = &self->queue.context->pool.usage;
    const int64_t area = (int64_t)self->slices.block * self->slices.block,
                  bytes = area * (solver->single                                    ? 4
                                  : solver->opts.precision == rille_precision_mixed ? 12
                                                                                    : 8);
    RILLE_DERIVED rille_derived filled = {0};
    int64_t on_host;
    RILLE_TRY(rille_host_memory_limit(&on_host, err));
    const int64_t most = rille_smaller((usage->limit - usage->live) / (bytes + 17), on_host / 8);
    RILLE_TRY(rille_fill_pattern(self->queue.context, &self->factors.pattern,
                                 (int)solver->opts.fill, rille_smaller(most, INT32_MAX - 1),
                                 &filled, err));
    succeed(&self->factors, &filled);
    return RILLE_OK;
}

static rille_status derive_patterns(analysis *self, bool has_p, rille_error *err) {
    const rille_sparse_settings *opts = &self->solver->opts;
    const int kind = opts->preconditioner;
    const bool is_parted = opts->partition || kind == rille_preconditioner_jacobi;
    if (opts->fill > 0 && kind != rille_preconditioner_ilu && kind != rille_preconditioner_ic)
        return RILLE_INVALID(err, "fill is for the preconditioners 'ilu' and 'ic'");
    if (is_factorised(self->solver))
        RILLE_TRY(check_diagonal(&self->factors.pattern, has_p ? "P" : "the matrix", err));
    if (has_p && kind == rille_preconditioner_cpr)
        RILLE_TRY(check_diagonal(&self->matrix.pattern, "the matrix", err));
    self->is_matrix = !has_p && !is_parted && opts->fill == 0;
    if (is_parted) RILLE_TRY(keep_within_parts(opts, &self->factors, err));
    RILLE_TRY(rille_order_elimination(&self->factors.pattern, opts, &self->elimination, err));
    RILLE_TRY(put_in_order(self, &self->matrix, err));
    if (self->is_matrix) return RILLE_OK;
    RILLE_TRY(put_in_order(self, &self->factors, err));
    return opts->fill > 0 ? add_fill(self, err) : RILLE_OK;
}

static rille_status plan_sweeps(analysis *self, rille_error *err) {
    rille_sparse_solver *solver = self->solver;
    const rille_csr *pattern = self->is_matrix ? &self->matrix.pattern : &self->factors.pattern;
    RILLE_SCRATCH int32_t *level = NULL;
    RILLE_TRY(RILLE_ALLOCATE(pattern->rows, &level, err));
    solver->levels = rille_find_levels(pattern, false, level);
    if (self->slices.lanes > 1)
        return rille_bands_create(&solver->arena, pattern, &self->matrix.pattern, level,
                                  &self->slices, &self->schedule.bands, &self->storage, err);
    if (!is_factorised(solver)) return RILLE_OK;
    return rille_chunks_create(&solver->arena, pattern, self->slices.block, level,
                               (int32_t)solver->levels, &self->schedule.chunks, err);
}

/* Keeps the maps between the caller's rows and the solver's. Those that are equal are shared. */
static rille_status keep_positions(analysis *self, rille_error *err) {
    rille_arena *arena = &self->solver->arena;
    const int32_t rows = self->slices.rows, *eliminated = self->elimination.order,
                  *place = self->storage.position;
    if (place) RILLE_TRY(RILLE_KEEP(arena, place, rows, &self->place_of_rank, err));
    self->solver->position = self->place_of_rank;
    self->order = self->slices.rank;
    if (place && !eliminated) return RILLE_OK;
    RILLE_ROW_ORDER rille_row_order both = {0};
    RILLE_TRY(RILLE_ALLOCATE(rows, &both.order, err));
    RILLE_TRY(RILLE_ALLOCATE(rows, &both.position, err));
    for (int32_t rank = 0; rank < rows; rank++) {
        const int32_t theirs = eliminated ? eliminated[rank] : rank,
                      own = place ? place[rank] : rank;
        both.order[own] = theirs;
        if (eliminated) both.position[theirs] = own;
    }
    RILLE_TRY(RILLE_KEEP(arena, both.order, rows, &self->order, err));
    self->solver->position = self->order;
    return eliminated ? RILLE_KEEP(arena, both.position, rows, &self->solver->position, err)
                      : RILLE_OK;
}

static rille_status lay_out(analysis *self, const rille_derived *derived, rille_factor_job *job) {
    rille_sparse_solver *solver = self->solver;
    *job = (rille_factor_job){self->slices, .schedule = self->schedule, .order = self->order,
                              .replace_zeros = solver->opts.replace_zeros,
                              .faults = &solver->state->faults};
    return rille_slicing_fill(&solver->arena, &self->queue, derived, self->place_of_rank,
                              &job->layout);
}

static rille_status prepare_factors(analysis *self, rille_error *err) {
    rille_sparse_solver *solver = self->solver;
    rille_arena *arena = &solver->arena;
    rille_factor_job *job = &solver->factors;
    const size_t bytes = solver->single ? 4 : 8;
    *job = solver->matrix;
    job->shares_blocks = true;
    if (!self->is_matrix) RILLE_TRY(lay_out(self, &self->factors, job));
    rille_slicing packed = job->layout;
    if (solver->opts.preconditioner != rille_preconditioner_dilu)
        RILLE_TRY(rille_find_triangles(arena, &self->queue, job));
    RILLE_TRY(rille_blocks_create(arena, &job->layout, solver->single, &job->blocks, err));
    RILLE_TRY(rille_arena_reserve(arena, solver->length * packed.block, bytes, &job->inverse, err));
    if (packed.lanes > 1)
        RILLE_TRY(rille_arena_reserve(arena, solver->length, bytes, &job->between, err));
    solver->swept = job->blocks;
    solver->swept.diagonal = job->inverse;
    return solver->opts.precision == rille_precision_mixed
               ? rille_blocks_create(arena, &packed, true, &solver->swept, err)
               : RILLE_OK;
}

rille_status rille_solver_analyse(rille_sparse_solver *solver, const rille_sparse *a,
                                  const rille_sparse *p, rille_error *err) {
    const int lanes = ((const rille_sparse_kernels *)solver->queue.kernels)->lanes;
    __attribute__((cleanup(clear)))
    analysis self = {solver,
                     rille_solver_queue(solver, err),
                     {rille_csr_of(a), .matrix = a},
                     {rille_csr_of(p ? p : a), .matrix = p ? p : a},
                     .slices = {a->block_columns, a->block, a->block_columns, lanes,
                                .interleaved = lanes > 1 && a->block <= RILLE_NARROW_BLOCK}};
    RILLE_TRY(derive_patterns(&self, p != NULL, err));
    RILLE_TRY(plan_sweeps(&self, err));
    RILLE_TRY(keep_positions(&self, err));
    RILLE_TRY(lay_out(&self, &self.matrix, &solver->matrix));
    if (is_factorised(solver)) RILLE_TRY(prepare_factors(&self, err));
    if (!is_factorised(solver) || !self.is_matrix)
        return rille_blocks_create(&solver->arena, &solver->matrix.layout, solver->single,
                                   &solver->matrix.blocks, err);
    solver->matrix.blocks = solver->factors.blocks;
    return RILLE_OK;
}
