/* How the solvers' numbers lie in memory. This compiles for both devices. */
#ifndef RILLE_SPARSE_STORAGE_H
#define RILLE_SPARSE_STORAGE_H

#include "core/tasks.h"

#ifdef __CUDA_ARCH__
#define RILLE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define RILLE_UNROLL
#else
#define RILLE_UNROLL _Pragma("GCC unroll 6")
#endif

/* For functions whose block size must be a constant where they are called. */
#ifdef __CUDACC__
#define RILLE_SIZED RILLE_ELEMENT
#else
#define RILLE_SIZED static inline __attribute__((always_inline))
#endif

/* Runs the statement with the constant `size` set to a block size. */
#define RILLE_SIZE_CASE(number, ...)                                                               \
    case number: {                                                                                 \
        enum { size = number };                                                                    \
        __VA_ARGS__;                                                                               \
    } break;
#define RILLE_WITH_SIZE(block, ...)                                                                \
    switch (block) {                                                                               \
        RILLE_SIZE_CASE(1, __VA_ARGS__)                                                            \
        RILLE_SIZE_CASE(2, __VA_ARGS__)                                                            \
        RILLE_SIZE_CASE(3, __VA_ARGS__)                                                            \
        RILLE_SIZE_CASE(4, __VA_ARGS__)                                                            \
        RILLE_SIZE_CASE(5, __VA_ARGS__)                                                            \
        RILLE_SIZE_CASE(6, __VA_ARGS__)                                                            \
    }

/* `single` says that the numbers are float32. */
RILLE_SIZED double rille_load(const void *numbers, bool single, int64_t i) {
    return single ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
}

RILLE_SIZED void rille_store(void *numbers, bool single, int64_t i, double value) {
    if (single)
        ((float *)numbers)[i] = (float)value;
    else
        ((double *)numbers)[i] = value;
}

/* Compressed rows, counted from 0. A bare pattern has no values. */
typedef struct {
    int32_t rows;
    int32_t *start, *column;
    double *values;
} rille_csr;

/* The entry at a row and a column, or -1. */
RILLE_ELEMENT int32_t rille_csr_find(const rille_csr *csr, int32_t row, int32_t column) {
    for (int32_t low = csr->start[row], high = csr->start[row + 1]; low < high;) {
        const int32_t middle = low + (high - low) / 2, found = csr->column[middle];
        if (found == column) return middle;
        if (found < column)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

enum { RILLE_LOWER, RILLE_UPPER };

/* Rows that follow each other and do not depend on each other. Each has `width` slots in each
 * triangle, of which those that it does not need have the column -1. The rows' slots are
 * interleaved, and so are their blocks' entries, so that a warp reads consecutive words. With a
 * height of 1, as always on the CPU, that is plain BSR. */
typedef struct {
    alignas(8) int32_t first_row;
    int32_t height, start[2], width[2];
} rille_slice;

/* A pattern whose rows and columns are in the solver's order, split into its triangles. */
typedef struct {
    int32_t rows, block, slice_count, level_count, slots[2];
    bool interleaved; /* vectors and diagonals hold entry e of all rows together */
    rille_slice *slices;
    int32_t *slice_of, *column[2];
    /* Which of the caller's blocks fills each slot, or -1. `mirror` has the block that faces each
     * of the lower ones. */
    int32_t *source[2], *diagonal_source, *mirror;
} rille_slicing;

/* The values for a layout. */
typedef struct {
    void *triangle[2], *diagonal;
    bool single;
} rille_blocks;

/* Where entry e of a row's `count` lies, in a vector or a diagonal. */
RILLE_SIZED int64_t rille_entry(const rille_slicing *layout, int64_t row, int e, int count) {
    return layout->interleaved ? (int64_t)e * layout->rows + row : row * count + e;
}

RILLE_SIZED int32_t rille_slot(const rille_slice *slice, int side, int32_t row, int32_t k) {
    return slice->start[side] + k * slice->height + (row - slice->first_row);
}

/* Where the block in a row's slot k starts. Its entries are the slice's height apart. */
RILLE_SIZED int64_t rille_slot_entry(const rille_slice *slice, int side, int32_t row, int32_t k,
                                     int size) {
    return (int64_t)(slice->start[side] + k * slice->height) * size * size + row - slice->first_row;
}

/* A vector, addressed in the caller's numbering. Without positions, that is its own. */
typedef struct {
    void *data;
    bool single, interleaved;
    int32_t rows, block;
    const int32_t *position; /* of each of the caller's block rows */
} rille_vector;

RILLE_SIZED int64_t rille_vector_place(const rille_vector *vector, int32_t i) {
    if (!vector->position) return i;
    const int64_t row = vector->position[i / vector->block], e = i % vector->block;
    return vector->interleaved ? e * vector->rows + row : row * vector->block + e;
}

RILLE_SIZED double rille_vector_get(const rille_vector *vector, int32_t i) {
    return rille_load(vector->data, vector->single, rille_vector_place(vector, i));
}

RILLE_SIZED void rille_vector_set(const rille_vector *vector, int32_t i, double value) {
    rille_store(vector->data, vector->single, rille_vector_place(vector, i), value);
}

/* What kernels report. It starts zeroed. */
typedef struct {
    int32_t stuck;    /* a wait ran out */
    int32_t singular; /* INT32_MAX less the lowest singular block row, in the caller's numbering */
    int32_t zeros;    /* on the scalar diagonal, where they are replaced */
} rille_faults;

RILLE_ELEMENT void rille_report_singular(rille_faults *faults, int32_t row) {
#ifdef __CUDA_ARCH__
    atomicMax(&faults->singular, INT32_MAX - row);
#else
    int32_t seen = 0;
    while (seen < INT32_MAX - row &&
           !__atomic_compare_exchange_n(&faults->singular, &seen, INT32_MAX - row, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
#endif
}

#endif
