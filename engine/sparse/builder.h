/* Building a matrix on the host, a block row at a time. An operation says only which terms make up
 * a row. The builder sums those of one column, sorts them, and shares the rows among threads. */
#ifndef RILLE_SPARSE_BUILDER_H
#define RILLE_SPARSE_BUILDER_H

#include "rille/sparse_algebra.h"
#include "sparse/csr.h"

/* A matrix to read on the host. It starts zeroed. */
typedef struct {
    rille_csr csr; /* of blocks, with the values in float64; it owns none of its arrays */
    int32_t block, block_columns;
    rille_sparse *reblocked; /* unless NULL, what owns the pattern */
    rille_array *values;
} rille_host_matrix;

/* In blocks of that size. The matrix must outlast the result. */
rille_status rille_host_matrix_fetch(const rille_sparse *matrix, int block, rille_host_matrix *out,
                                     rille_error *err);
void rille_host_matrix_clear(rille_host_matrix *matrix);
#define RILLE_HOST_MATRIX __attribute__((cleanup(rille_host_matrix_clear)))

typedef struct rille_built_row rille_built_row;

/* The block of a column, to add to. It is NULL while the row's blocks are only being counted. */
double *rille_built_row_block(rille_built_row *row, int32_t block_column);
/* Adds to one entry. `within` is its row within the block. */
void rille_built_row_add(rille_built_row *row, int within, int32_t column, double value);
/* Adds a multiple of a block row of a matrix with the same size of blocks, moved to the right. */
void rille_built_row_add_row(rille_built_row *row, const rille_host_matrix *from, int32_t block_row,
                             int32_t shift, double factor);

typedef struct {
    int64_t shape[2]; /* in scalars */
    int block;
    rille_context *context;
    rille_dtype dtype;
    int64_t terms; /* roughly how many there are, which decides whether threads pay */
    /* Adds the terms of one block row. It is called twice for each, on any thread. */
    void (*add_terms)(const void *operands, int32_t block_row, rille_built_row *row);
    const void *operands;
} rille_build;

rille_status rille_sparse_check_blocks(int64_t blocks, rille_error *err);
rille_status rille_sparse_build(const rille_build *build, rille_sparse **out, rille_error *err);

/* The number of scalar rows on axis 0, and of columns on axis 1. */
static inline int64_t rille_sparse_length(const rille_sparse *matrix, int axis) {
    return (axis ? matrix->block_columns : matrix->start->size - 1) * matrix->block;
}

/* A build with the shape, blocks, context and type of a matrix, which an operation then amends. */
static inline rille_build rille_build_like(const rille_sparse *matrix) {
    return (rille_build){{rille_sparse_length(matrix, 0), rille_sparse_length(matrix, 1)},
                         matrix->block,
                         matrix->values->context,
                         matrix->values->dtype,
                         matrix->values->size};
}

/* Takes in a further operand, which must be on the same device. */
rille_status rille_build_include(rille_build *build, const rille_sparse *matrix, rille_error *err);

/* NOLINTNEXTLINE(misc-no-recursion): Euclid's */
static inline int rille_common_divisor(int a, int b) {
    return b ? rille_common_divisor(b, a % b) : a;
}

#endif
