/* How the solvers' numbers lie in memory. This compiles for both devices. */
#ifndef RILLE_SPARSE_STORAGE_H
#define RILLE_SPARSE_STORAGE_H

#include "core/tasks.h"
#include "rille/sparse.h"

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

/* Blocks up to this size have code of their own. Larger ones are *wide*, and share theirs. */
#define RILLE_NARROW_BLOCK 6

/* Runs the statement with the constant `size` set to a block's size, unless the block is wide. */
#define RILLE_SIZE_CASE(number, ...)                                                               \
    case number: {                                                                                 \
        enum { size = number };                                                                    \
        __VA_ARGS__;                                                                               \
    } break;
#define RILLE_NARROW_CASES(...)                                                                    \
    RILLE_SIZE_CASE(1, __VA_ARGS__)                                                                \
    RILLE_SIZE_CASE(2, __VA_ARGS__)                                                                \
    RILLE_SIZE_CASE(3, __VA_ARGS__)                                                                \
    RILLE_SIZE_CASE(4, __VA_ARGS__)                                                                \
    RILLE_SIZE_CASE(5, __VA_ARGS__)                                                                \
    RILLE_SIZE_CASE(6, __VA_ARGS__)
#define RILLE_WITH_NARROW_SIZE(block, ...)                                                         \
    switch (block) { RILLE_NARROW_CASES(__VA_ARGS__) }

/* The same for any block. For a wide one `size` is a variable, so on a GPU the arrays that it
 * indexes go to the stack, for which the driver keeps room in every thread that the card can hold.
 */
#define RILLE_WITH_SIZE(block, ...)                                                                \
    switch (block) {                                                                               \
        RILLE_NARROW_CASES(__VA_ARGS__)                                                            \
    default: {                                                                                     \
        const int size = (block);                                                                  \
        if (size <= RILLE_NARROW_BLOCK || size > RILLE_SPARSE_MAX_BLOCK) __builtin_unreachable();  \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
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

/* A row's first entry that is not left of a column, or the row's end. */
RILLE_ELEMENT int32_t rille_csr_seek(const rille_csr *csr, int32_t row, int32_t column) {
    int32_t low = csr->start[row];
    for (int32_t high = csr->start[row + 1]; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        if (csr->column[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The entry at a row and a column, or -1. */
RILLE_ELEMENT int32_t rille_csr_find(const rille_csr *csr, int32_t row, int32_t column) {
    const int32_t k = rille_csr_seek(csr, row, column);
    return k < csr->start[row + 1] && csr->column[k] == column ? k : -1;
}

enum { RILLE_LOWER, RILLE_UPPER };

/* A *slice* is a run of rows that do not depend on each other. Each has `width` slots in each
 * triangle, in the order of elimination; those that it does not need come last, with the column -1.
 * The rows' slots are interleaved, and so are their blocks' entries, so that a warp reads
 * consecutive words. With a height of 1 that is plain BSR. */
typedef struct {
    int32_t first_row, height, width[2];
    int32_t start[2]; /* its first slot in each triangle */
    int32_t home[2];  /* and its first block there */
} rille_slice;

/* A pattern whose rows and columns are in the solver's order, split into its triangles. */
typedef struct {
    int32_t rows, block, slice_count;
    int32_t lanes;    /* that share a slice in a task: a warp, or 1 on the CPU */
    int32_t room[2];  /* the blocks that each triangle stores */
    bool interleaved; /* vectors and diagonals hold entry e of all rows together */
    /* These three are NULL unless it is interleaved, since each row is then a slice. */
    int32_t *first_row; /* of each slice, and the end of the last */
    int32_t *slice_of;  /* each row */
    int32_t *rank;      /* each row's turn in the elimination */
    int32_t *start[2];  /* of each slice, and the end of the last */
    /* The same arrays, except for factors that share A's storage: the slices that elimination
     * changes are then kept after all of A's. */
    int32_t *home[2];
    int32_t *column[2]; /* of each slot */
    /* The pattern's entry for each row's first slot. The diagonal's comes just before the upper
     * one, whose bits are inverted where there is none. */
    int32_t *entry[2];
    int32_t
        *source; /* the caller's block for each entry, or -1 for zeros; NULL if it is the same */
} rille_slicing;

RILLE_SIZED rille_slice rille_slice_at(const rille_slicing *layout, int32_t index) {
    rille_slice slice = {index, 1};
    if (layout->interleaved) {
        slice.first_row = layout->first_row[index];
        slice.height = layout->first_row[index + 1] - slice.first_row;
    }
    RILLE_UNROLL
    for (int side = 0; side < 2; side++) {
        slice.start[side] = layout->start[side][index];
        slice.home[side] = layout->home[side][index];
        const uint32_t slots = (uint32_t)(layout->start[side][index + 1] - slice.start[side]);
        slice.width[side] = (int32_t)(layout->interleaved ? slots / (uint32_t)slice.height : slots);
    }
    return slice;
}

RILLE_SIZED rille_slice rille_slice_of(const rille_slicing *layout, int32_t row) {
    return rille_slice_at(layout, layout->interleaved ? layout->slice_of[row] : row);
}

/* Unlike an index, this lets a GPU keep the pair in registers. */
RILLE_SIZED int32_t rille_on_side(const int32_t pair[2], int side) {
    return side == RILLE_LOWER ? pair[RILLE_LOWER] : pair[RILLE_UPPER];
}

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
    return rille_on_side(slice->start, side) + k * slice->height + (row - slice->first_row);
}

/* Where the block in a row's slot k starts. Its entries are the slice's height apart. */
RILLE_SIZED int64_t rille_slot_entry(const rille_slice *slice, int side, int32_t row, int32_t k,
                                     int size) {
    return (int64_t)(rille_on_side(slice->home, side) + k * slice->height) * size * size + row -
           slice->first_row;
}

/* The pattern's entry for a row's first slot. */
RILLE_SIZED int32_t rille_first_entry(const rille_slicing *layout, int side, int32_t row) {
    const int32_t entry = layout->entry[side][row];
    return entry < 0 ? ~entry : entry;
}

/* Which of the caller's blocks fills a slot, or -1 if none does. */
RILLE_SIZED int32_t rille_slot_source(const rille_slicing *layout, const rille_slice *slice,
                                      int side, int32_t row, int32_t k) {
    const int32_t first = rille_first_entry(layout, side, row);
    if (slice->height > 1 && layout->column[side][rille_slot(slice, side, row, k)] < 0) return -1;
    return layout->source ? layout->source[first + k] : first + k;
}

/* Likewise a row's diagonal. */
RILLE_SIZED int32_t rille_diagonal_source(const rille_slicing *layout, int32_t row) {
    const int32_t after = layout->entry[RILLE_UPPER][row];
    if (after < 0) return -1;
    return layout->source ? layout->source[after - 1] : after - 1;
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
