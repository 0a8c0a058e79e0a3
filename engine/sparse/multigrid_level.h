/* One level of a multigrid. This compiles for both devices. */
#ifndef RILLE_SPARSE_MULTIGRID_LEVEL_H
#define RILLE_SPARSE_MULTIGRID_LEVEL_H

#include "sparse/storage.h"

enum {
    RILLE_MOST_LINKS = 4 /* coarse nodes that a node takes values from */,
    RILLE_MOST_MODES = 12
};

/* An entry of a transfer between levels. Its weight is rounded before the coarse matrix is made
 * from it, so float32 costs no accuracy. */
typedef struct {
    alignas(8) int32_t column;
    float weight;
} rille_link;

/* P, which carries values from the next level to this one. */
typedef struct {
    int32_t rows, columns;
    int32_t width;     /* links in each row */
    rille_link *links; /* those that a row does not need come last, and have the column -1 */
} rille_interpolation;

/* The transpose of P, or of P with its rows scaled, as compressed rows whose columns rise. */
typedef struct {
    int32_t entries;
    int32_t *start;
    rille_link *links;
} rille_restriction;

/* A matrix whose rows need not be sorted. A node's `block` rows list the same whole nodes. */
typedef struct {
    rille_csr csr;
    int32_t entries;
    int block;
} rille_level_matrix;

typedef struct {
    rille_level_matrix matrix;
    double *damping; /* one over the sum of each row's magnitudes, with its diagonal's sign */
    double *b, *x;   /* the top level has the caller's */
    double *spare;
    rille_interpolation p; /* these three are zeros on the last level */
    rille_restriction r;
    rille_level_matrix product; /* A P, of which only the rows' starts are kept */
} rille_amg_level;

/* The rows need not be sorted. */
RILLE_ELEMENT double rille_entry_of(const rille_csr *matrix, int64_t row, int64_t column) {
    for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
        if (matrix->column[k] == column) return matrix->values[k];
    return 0;
}

/* A one-to-one shuffle of the numbers below 2^31. */
RILLE_ELEMENT uint32_t rille_shuffle(uint32_t number) {
    number = number * 0x9E3779B1U & INT32_MAX;
    number = (number ^ number >> 15) * 0x85EBCA6BU & INT32_MAX;
    return number ^ number >> 13;
}

/* Gives the count as it was. The CPU's lock costs ten times the addition, so it is taken only if
 * other threads run. */
RILLE_ELEMENT int32_t rille_count_up(int32_t *count, RILLE_UNUSED bool is_shared) {
#ifdef __CUDA_ARCH__
    return atomicAdd(count, 1);
#else
    return is_shared ? __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) : (*count)++;
#endif
}

#endif
