/* What the factorisations of both devices share, and the checks of incomplete Cholesky.
 *
 * The factors are kept as M = (D + L) inv(D) (D + U). For each lower block of row i in turn,
 *     P_ij -= P_ik inv(D_k) P_kj   for each j > k that both rows have,
 * and D_i is what is left of P_ii (Saad 2003, Iterative Methods for Sparse Linear Systems, section
 * 10.3). A block off the diagonal changes only where i, k and j form a *triangle* of the graph, and
 * never under DILU. Elsewhere L and U are the matrix's own blocks, and need no storage. */
#ifndef RILLE_SPARSE_FACTOR_TASKS_H
#define RILLE_SPARSE_FACTOR_TASKS_H

#include "sparse/block.h"
#include "sparse/schedule.h"

#define RILLE_FOR_ZERO 1e-15

typedef struct {
    rille_slicing layout;
    rille_blocks blocks;
    rille_schedule schedule;
    const void *values;    /* the caller's, of the blocks' type */
    const int32_t *order;  /* the caller's number for each row */
    const uint8_t *closes; /* whether each lower slot is in a triangle; NULL if none is */
    void *inverse;         /* of D */
    void *between;         /* the vector between a GPU's two sweeps */
    double shift;          /* the diagonal blocks are taken 1 + shift times */
    bool shares_blocks;    /* with A, but for the slices that have a home of their own */
    bool replace_zeros;
    rille_faults *faults;
} rille_factor_job;

RILLE_SIZED double rille_diagonal_entry(const rille_factor_job *job, const void *diagonal,
                                        int32_t row, int i, int j) {
    const int size = job->layout.block;
    return rille_load(diagonal, job->blocks.single,
                      rille_entry(&job->layout, row, i * size + j, size * size));
}

RILLE_ELEMENT rille_sums rille_task_count_zeros(const rille_factor_job *job, RILLE_UNUSED int sum,
                                                int64_t i) {
    const int32_t row = (int32_t)(i / job->layout.block), e = (int32_t)(i % job->layout.block);
    const rille_sums zeros = {rille_diagonal_entry(job, job->blocks.diagonal, row, e, e) == 0 ? 1.0
                                                                                              : 0};
    return zeros;
}

RILLE_ELEMENT void rille_task_count_zeros_end(const rille_factor_job *job, RILLE_UNUSED int sum,
                                              rille_sums total) {
    job->faults->zeros = (int32_t)total.first;
}

RILLE_SIZED void rille_diagonal_load(const rille_factor_job *job, int size, const void *diagonal,
                                     int32_t row, double *block) {
    rille_block_load(size, diagonal, job->blocks.single,
                     rille_entry(&job->layout, row, 0, size * size),
                     rille_entry(&job->layout, 0, 1, 0), block);
}

RILLE_SIZED double rille_unless_zero(bool wanted, double entry) {
    return wanted && entry == 0 ? RILLE_FOR_ZERO : entry;
}

RILLE_SIZED void rille_replace_zeros(int size, bool wanted, double *block) {
    RILLE_EACH_ENTRY(size, block[e] = rille_unless_zero(wanted && i == j, block[e]));
}

RILLE_SIZED void rille_pivot_begin(const rille_factor_job *job, int size, int32_t row,
                                   double *pivot) {
    rille_diagonal_load(job, size, job->blocks.diagonal, row, pivot);
    RILLE_EACH_ENTRY(size, pivot[e] *= 1 + job->shift);
    rille_replace_zeros(size, job->replace_zeros, pivot);
}

/* Elimination is complete on a chain or a tree, so the last pivot of a closed one cancels. Its own
 * diagonal stands in, which ties that cell down in M alone. */
RILLE_SIZED void rille_pivot_invert(const rille_factor_job *job, int size, int32_t row,
                                    double *pivot, double *inverse) {
    const bool single = job->blocks.single;
    const double own = size == 1 ? rille_load(job->blocks.diagonal, single, row) : 0;
    if (size == 1 && fabs(*pivot) < (single ? 1e-7 : 2e-16) * fabs(own)) *pivot = own;
    if (!rille_block_invert(size, single, pivot, inverse))
        rille_report_singular(job->faults, job->order[row]);
}

RILLE_SIZED uint32_t rille_rank(const rille_slicing *layout, int32_t column) {
    return (uint32_t)(layout->interleaved && column >= 0 ? layout->rank[column] : column);
}

/* The slot of a row that holds a column, or -1. As unsigned, the unused slots rank last. */
RILLE_SIZED int32_t rille_find_slot(const rille_slicing *layout, const rille_slice *slice, int side,
                                    int32_t row, int32_t column) {
    const int32_t *columns = layout->column[side] + rille_slot(slice, side, row, 0);
    int32_t low = 0, high = rille_on_side(slice->width, side), found = -1;
    while (high - low > 4) {
        const int32_t middle = low + (high - low) / 2;
        if (rille_rank(layout, columns[(int64_t)middle * slice->height]) <=
            rille_rank(layout, column))
            low = middle;
        else
            high = middle;
    }
    RILLE_UNROLL
    for (int k = 0; k < 4; k++)
        if (k < high - low && columns[(int64_t)(low + k) * slice->height] == column)
            found = low + k;
    return found;
}

/* A row, and an earlier one that its lower triangle names. */
typedef struct {
    rille_slice slice, above;
    int32_t row, earlier;
} rille_row_pair;

/* A column, off the row's diagonal, that the earlier row has in its upper triangle too. */
typedef struct {
    int32_t next;   /* where the search goes on */
    int32_t upper;  /* the earlier row's slot */
    int32_t side;   /* the row's triangle, */
    int32_t target; /* and its slot there */
} rille_triangle;

/* Finds the next, if there is one, among each `stride`th candidate. The shorter row is looked up in
 * the longer, so a row that is coupled to all the others costs little wherever it stands. */
RILLE_SIZED bool rille_find_triangle(const rille_slicing *layout, const rille_row_pair *pair,
                                     int32_t stride, rille_triangle *found) {
    const int32_t lower = pair->slice.width[RILLE_LOWER],
                  own = lower + pair->slice.width[RILLE_UPPER],
                  theirs = pair->above.width[RILLE_UPPER];
    while (found->next < own && found->next < theirs) {
        const int32_t k = found->next;
        found->next += stride;
        if (theirs <= own) {
            const int32_t column =
                layout
                    ->column[RILLE_UPPER][rille_slot(&pair->above, RILLE_UPPER, pair->earlier, k)];
            if (column < 0 || column == pair->row) continue;
            found->upper = k, found->side = column > pair->row;
            found->target = rille_find_slot(layout, &pair->slice, found->side, pair->row, column);
        } else {
            found->side = k >= lower, found->target = k >= lower ? k - lower : k;
            const int32_t column =
                layout->column[found->side]
                              [rille_slot(&pair->slice, found->side, pair->row, found->target)];
            if (column < 0) continue;
            found->upper =
                rille_find_slot(layout, &pair->above, RILLE_UPPER, pair->earlier, column);
        }
        if (found->upper >= 0 && found->target >= 0) return true;
    }
    return false;
}

/* Whether a slot's block is the transpose of the one that faces it, to the rounding of an assembly
 * whose terms are as large as the diagonal. The diagonal block is the slot -1. */
RILLE_ELEMENT bool rille_faces_its_transpose(const rille_factor_job *job, const rille_slice *slice,
                                             int side, int32_t row, int32_t k) {
    const rille_slicing *layout = &job->layout;
    const rille_blocks *blocks = &job->blocks;
    const int size = layout->block;
    const int32_t column = k < 0 ? row : layout->column[side][rille_slot(slice, side, row, k)];
    if (column < 0) return true;
    const rille_slice other = rille_slice_of(layout, column);
    const int32_t facing = k < 0 ? 0 : rille_find_slot(layout, &other, !side, column, row);
    bool agrees = facing >= 0;
    for (int e = 0; e < size * size && agrees; e++) {
        const int i = e / size, j = e % size;
        const int64_t here =
                          rille_slot_entry(slice, side, row, k, size) + (int64_t)e * slice->height,
                      there = rille_slot_entry(&other, !side, column, facing, size) +
                              (int64_t)(j * size + i) * other.height;
        const double gap = k < 0 ? rille_diagonal_entry(job, blocks->diagonal, row, i, j) -
                                       rille_diagonal_entry(job, blocks->diagonal, row, j, i)
                                 : rille_load(blocks->triangle[side], blocks->single, here) -
                                       rille_load(blocks->triangle[!side], blocks->single, there);
        agrees =
            fabs(gap) <= (blocks->single ? 1e-6 : 1e-12) *
                             sqrt(fabs(rille_diagonal_entry(job, blocks->diagonal, row, i, i))) *
                             sqrt(fabs(rille_diagonal_entry(job, blocks->diagonal, column, j, j)));
    }
    return agrees;
}

/* Both checks report a row that fails as if it were singular. */
RILLE_ELEMENT void rille_task_check_symmetric(const rille_factor_job *job, int64_t item) {
    const int32_t row = (int32_t)item;
    const rille_slice slice = rille_slice_of(&job->layout, row);
    bool agrees = true;
    for (int side = 0; side < 2; side++)
        for (int32_t k = -side; k < rille_on_side(slice.width, side) && agrees; k++)
            agrees = rille_faces_its_transpose(job, &slice, side, row, k);
    if (!agrees) rille_report_singular(job->faults, job->order[row]);
}

/* A pivot is positive definite if its inverse is, and then that has a Cholesky factor. */
RILLE_ELEMENT void rille_task_check_definite(const rille_factor_job *job, int64_t row) {
    double factor[RILLE_SPARSE_MAX_BLOCK * (RILLE_SPARSE_MAX_BLOCK + 1) / 2], *own = factor;
    for (int i = 0; i < job->layout.block; own += ++i) {
        const double *other = factor;
        for (int j = 0; j <= i; other += ++j) {
            double rest = rille_diagonal_entry(job, job->inverse, (int32_t)row, i, j);
            for (int k = 0; k < j; k++) rest -= own[k] * other[k];
            own[j] = j < i ? rest / other[j] : sqrt(rest);
        }
        if (own[i] > 0) continue;
        rille_report_singular(job->faults, job->order[row]);
        return;
    }
}

#endif
