/* What a solver with slices does once for its patterns: ordering, layout, and room for factors. */
#include "expr/copy.h"
#include "sparse/layout.h"
#include "sparse/solver.h"

static int slice_height(const rille_sparse_solver *self) {
    return ((const rille_sparse_kernels *)self->queue.kernels)->slice_height;
}

static bool is_factorised(const rille_sparse_solver *self) {
    return self->opts.preconditioner != rille_preconditioner_none;
}

static rille_status check_diagonal(const rille_csr *pattern, const char *name, rille_error *err) {
    for (int32_t row = 0; row < pattern->rows; row++)
        if (rille_csr_find(pattern, row, row) < 0)
            return RILLE_INVALID(err, "missing diagonal: block row %d of %s has no diagonal block",
                                 row + 1, name);
    return RILLE_OK;
}

/* The blocks within the parts of a partition, or for block Jacobi the diagonal ones. *source gets
 * the place of each among them all. */
static rille_status keep_within_parts(const rille_sparse_solver *self, const rille_csr *all,
                                      rille_ordered *kept, rille_error *err) {
    RILLE_OWNED rille_array *labels = NULL;
    const rille_array *partition =
        self->opts.preconditioner == rille_preconditioner_jacobi ? NULL : self->opts.partition;
    if (partition && partition->size != all->rows)
        return RILLE_INVALID(err, "the partition needs a label for each of %d block rows",
                             all->rows);
    if (partition) RILLE_TRY(rille_array_fetch(partition, RILLE_FLOAT64, &labels, err));
    const double *label = labels ? (const double *)labels->data : NULL;
    RILLE_TRY(rille_csr_allocate(all->rows, rille_csr_entries(all), 0, &kept->pattern, err));
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(all), &kept->source, err));
    for (int32_t row = 0, count = 0; row < all->rows; kept->pattern.start[++row] = count)
        for (int32_t k = all->start[row]; k < all->start[row + 1]; k++)
            if (all->column[k] == row || (label && label[all->column[k]] == label[row])) {
                kept->pattern.column[count] = all->column[k];
                kept->source[count++] = k;
            }
    return RILLE_OK;
}

static rille_status put_in_order(const rille_context *context, const rille_csr *pattern,
                                 const int32_t *source, const rille_row_order *rows,
                                 rille_ordered *out, rille_error *err) {
    RILLE_TRY(
        rille_csr_permute(pattern, rows->order, rows->position, &out->pattern, &out->source, err));
    for (int32_t k = 0; source && k < rille_csr_entries(pattern); k++)
        out->source[k] = source[out->source[k]];
    return rille_interrupt_check(context, err);
}

/* `ordered` is P, and `is_matrix` says that this is A itself. */
static rille_status prepare_factors(rille_sparse_solver *self, const rille_ordered *ordered,
                                    bool is_matrix, const rille_row_order *rows, rille_error *err) {
    rille_arena *arena = &self->arena;
    rille_factor_job *job = &self->factors;
    const int block = self->matrix.layout.block;
    const size_t bytes = self->single ? 4 : 8;
    *job = self->matrix;
    job->diagonal_only = self->opts.preconditioner == rille_preconditioner_dilu ||
                         !rille_has_triangles(&ordered->pattern);
    if (!is_matrix)
        RILLE_TRY(rille_slicing_create(arena, ordered, rows, block, slice_height(self),
                                       &job->layout, err));
    if (!is_matrix || !job->diagonal_only)
        RILLE_TRY(rille_blocks_create(arena, &job->layout, self->single, &job->blocks, err));
    if (!job->diagonal_only) RILLE_TRY(RILLE_TAKE(arena, job->layout.rows, &job->ready, err));
    RILLE_TRY(rille_arena_take(arena, self->length * block, bytes, &job->inverse, err));
    RILLE_TRY(rille_arena_take(arena, self->length, bytes, &job->between, err));
    self->swept = job->blocks;
    self->swept.diagonal = job->inverse;
    return self->opts.precision == rille_precision_mixed
               ? rille_blocks_create(arena, &job->layout, true, &self->swept, err)
               : RILLE_OK;
}

static rille_status prepare_matrix(rille_sparse_solver *self, const rille_ordered *ordered,
                                   const rille_row_order *rows, int block, rille_error *err) {
    rille_arena *arena = &self->arena;
    rille_factor_job *job = &self->matrix;
    *job = (rille_factor_job){.replace_zeros = self->opts.replace_zeros,
                              .faults = &self->state->faults};
    RILLE_TRY(RILLE_KEEP(arena, rows->order, ordered->pattern.rows, &job->order, err));
    RILLE_TRY(RILLE_KEEP(arena, rows->position, ordered->pattern.rows, &self->position, err));
    RILLE_TRY(
        rille_slicing_create(arena, ordered, rows, block, slice_height(self), &job->layout, err));
    return rille_blocks_create(arena, &job->layout, self->single, &job->blocks, err);
}

rille_status rille_solver_analyse(rille_sparse_solver *self, const rille_sparse *a,
                                  const rille_sparse *p, rille_error *err) {
    const rille_csr matrix = rille_csr_of(a);
    rille_csr approximation = p ? rille_csr_of(p) : matrix;
    RILLE_ORDERED rille_ordered kept = {0};
    RILLE_ORDERED rille_ordered ordered = {0};
    __attribute__((cleanup(rille_row_order_clear))) rille_row_order rows = {0};
    if (is_factorised(self)) RILLE_TRY(check_diagonal(&approximation, p ? "P" : "the matrix", err));
    if (self->opts.preconditioner == rille_preconditioner_cpr)
        RILLE_TRY(check_diagonal(&matrix, "the matrix", err));
    if (self->opts.partition || self->opts.preconditioner == rille_preconditioner_jacobi) {
        RILLE_TRY(keep_within_parts(self, &approximation, &kept, err));
        approximation = kept.pattern;
    }
    RILLE_TRY(rille_order_rows(&approximation, &self->opts, slice_height(self) > 1, &rows, err));
    self->levels = rows.forward_levels;
    RILLE_TRY(put_in_order(self->arena.context, &matrix, NULL, &rows, &ordered, err));
    RILLE_TRY(prepare_matrix(self, &ordered, &rows, a->block, err));
    if (!is_factorised(self)) return RILLE_OK;
    const bool is_matrix = !p && !kept.source;
    if (!is_matrix) {
        rille_ordered_clear(&ordered);
        RILLE_TRY(
            put_in_order(self->arena.context, &approximation, kept.source, &rows, &ordered, err));
    }
    return prepare_factors(self, &ordered, is_matrix, &rows, err);
}
