/* Filling a layout with values, and factorising it, a row at a time.
 *
 * The factors are kept as M = (D + L) inv(D) (D + U). In that form L and U are the matrix's own
 * blocks for DILU, and for ILU0 too unless the graph has triangles, so they need no storage. */
#ifndef RILLE_SPARSE_FACTOR_TASKS_H
#define RILLE_SPARSE_FACTOR_TASKS_H

#include "sparse/block.h"

#define RILLE_FOR_ZERO 1e-15

typedef struct {
    rille_slicing layout;
    rille_blocks blocks;
    const void *values;   /* the caller's, of the blocks' type */
    const int32_t *order; /* the caller's number for each row */
    void *inverse;        /* of D */
    int32_t *ready;       /* for each row, where L and U change on a GPU */
    void *between;        /* the vector between the two sweeps */
    bool diagonal_only, replace_zeros;
    rille_faults *faults;
} rille_factor_job;

RILLE_SIZED void rille_gather_block(const rille_factor_job *job, int size, int32_t source, void *to,
                                    int64_t first, int64_t step) {
    double block[RILLE_BLOCK_ROOM] = {0};
    const bool single = job->blocks.single;
    if (source >= 0)
        rille_block_load(size, job->values, single, (int64_t)source * size * size, 1, block);
    rille_block_store(size, to, single, first, step, block);
}

RILLE_SIZED void rille_gather_row(const rille_factor_job *job, int size, int32_t row) {
    const rille_slicing *layout = &job->layout;
    const rille_slice slice = layout->slices[layout->slice_of[row]];
    rille_gather_block(job, size, layout->diagonal_source[row], job->blocks.diagonal,
                       rille_entry(layout, row, 0, size * size), rille_entry(layout, 0, 1, 0));
    RILLE_UNROLL
    for (int side = 0; side < 2; side++)
        for (int32_t k = 0; k < slice.width[side]; k++)
            rille_gather_block(job, size, layout->source[side][rille_slot(&slice, side, row, k)],
                               job->blocks.triangle[side],
                               rille_slot_entry(&slice, side, row, k, size), slice.height);
}

RILLE_ELEMENT void rille_task_gather(const rille_factor_job *job, int64_t row) {
    RILLE_WITH_SIZE(job->layout.block, rille_gather_row(job, size, (int32_t)row));
}

RILLE_ELEMENT rille_sums rille_task_count_zeros(const rille_factor_job *job, RILLE_UNUSED int sum,
                                                int64_t i) {
    const int size = job->layout.block;
    const int64_t place =
        rille_entry(&job->layout, i / size, (int)(i % size) * (size + 1), size * size);
    const rille_sums zeros = {rille_load(job->blocks.diagonal, job->blocks.single, place) == 0 ? 1.0
                                                                                               : 0};
    return zeros;
}

RILLE_ELEMENT void rille_task_count_zeros_end(const rille_factor_job *job, RILLE_UNUSED int sum,
                                              rille_sums total) {
    job->faults->zeros = (int32_t)total.first;
}

RILLE_SIZED void rille_replace_zeros(int size, bool wanted, double *block) {
    RILLE_UNROLL
    for (int e = 0; e < size * size; e += size + 1)
        block[e] = wanted && block[e] == 0 ? RILLE_FOR_ZERO : block[e];
}

RILLE_SIZED void rille_diagonal_load(const rille_factor_job *job, int size, const void *diagonal,
                                     int32_t row, double *block) {
    rille_block_load(size, diagonal, job->blocks.single,
                     rille_entry(&job->layout, row, 0, size * size),
                     rille_entry(&job->layout, 0, 1, 0), block);
}

RILLE_SIZED void rille_pivot_store(const rille_factor_job *job, int size, int32_t row,
                                   const double *block) {
    rille_block_store(size, job->inverse, job->blocks.single,
                      rille_entry(&job->layout, row, 0, size * size),
                      rille_entry(&job->layout, 0, 1, 0), block);
}

/* While a row is eliminated, its pivot builds up in the place of its inverse. */
RILLE_SIZED void rille_row_begin(const rille_factor_job *job, int size, int32_t row) {
    double pivot[RILLE_BLOCK_ROOM];
    rille_diagonal_load(job, size, job->blocks.diagonal, row, pivot);
    rille_replace_zeros(size, job->replace_zeros, pivot);
    rille_pivot_store(job, size, row, pivot);
}

/* Elimination is complete on a chain or a tree, so the last pivot of a closed one cancels. Its own
 * diagonal stands in, which ties that cell down in M alone. */
RILLE_SIZED void rille_replace_cancelled(const rille_factor_job *job, int32_t row, double *pivot) {
    const double own = rille_load(job->blocks.diagonal, job->blocks.single, row);
    if (fabs(*pivot) < (job->blocks.single ? 1e-7 : 2e-16) * fabs(own)) *pivot = own;
}

RILLE_SIZED void rille_row_end(const rille_factor_job *job, int size, int32_t row) {
    double pivot[RILLE_BLOCK_ROOM], inverse[RILLE_BLOCK_ROOM];
    rille_diagonal_load(job, size, job->inverse, row, pivot);
    if (size == 1) rille_replace_cancelled(job, row, pivot);
    if (!rille_block_invert(size, job->blocks.single, pivot, inverse))
        rille_report_singular(job->faults, job->order[row]);
    rille_pivot_store(job, size, row, inverse);
}

/* The slot of a row that holds a column, or -1. As unsigned, the unused slots sort last. */
RILLE_ELEMENT int32_t rille_find_slot(const int32_t *columns, const rille_slice *slice, int side,
                                      int32_t row, int32_t column) {
    for (int32_t low = 0, high = side ? slice->width[1] : slice->width[0]; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        const int32_t found = columns[rille_slot(slice, side, row, middle)];
        if (found == column) return middle;
        if ((uint32_t)found < (uint32_t)column)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

/* Takes multiplier times a block of an earlier row from the row's block in that column. */
RILLE_SIZED void rille_row_update(const rille_factor_job *job, int size, const rille_slice *slice,
                                  int32_t row, int32_t column, const double *multiplier,
                                  int64_t upper_first, int64_t upper_step) {
    void *numbers = job->inverse;
    int64_t first = rille_entry(&job->layout, row, 0, size * size),
            step = rille_entry(&job->layout, 0, 1, 0);
    if (column != row) {
        const int side = column > row;
        const int32_t k = job->diagonal_only
                              ? -1
                              : rille_find_slot(job->layout.column[side], slice, side, row, column);
        if (k < 0) return;
        numbers = job->blocks.triangle[side];
        first = rille_slot_entry(slice, side, row, k, size);
        step = slice->height;
    }
    double upper[RILLE_BLOCK_ROOM], target[RILLE_BLOCK_ROOM];
    const bool single = job->blocks.single;
    rille_block_load(size, job->blocks.triangle[RILLE_UPPER], single, upper_first, upper_step,
                     upper);
    rille_block_load(size, numbers, single, first, step, target);
    rille_block_add_product(size, -1, multiplier, upper, target);
    rille_block_store(size, numbers, single, first, step, target);
}

/* Eliminates a row's lower slot k, whose column is the finished row `earlier`. That row's upper
 * blocks are shared among the lanes. */
RILLE_SIZED void rille_row_eliminate(const rille_factor_job *job, int size,
                                     const rille_slice *slice, int32_t row, int32_t k,
                                     int32_t earlier, int lane, int lanes) {
    const rille_slice above = job->layout.slices[job->layout.slice_of[earlier]];
    double lower[RILLE_BLOCK_ROOM], inverse[RILLE_BLOCK_ROOM], multiplier[RILLE_BLOCK_ROOM] = {0};
    rille_block_load(size, job->blocks.triangle[RILLE_LOWER], job->blocks.single,
                     rille_slot_entry(slice, RILLE_LOWER, row, k, size), slice->height, lower);
    rille_diagonal_load(job, size, job->inverse, earlier, inverse);
    rille_block_add_product(size, 1, lower, inverse, multiplier);
    for (int32_t j = lane; j < above.width[RILLE_UPPER]; j += lanes) {
        const int32_t column =
            job->layout.column[RILLE_UPPER][rille_slot(&above, RILLE_UPPER, earlier, j)];
        if (column >= 0)
            rille_row_update(job, size, slice, row, column, multiplier,
                             rille_slot_entry(&above, RILLE_UPPER, earlier, j, size), above.height);
    }
}

#endif
