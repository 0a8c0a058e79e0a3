/* Making sparse matrices from others, and from their diagonals.
 *
 * The operands of a call must be on one device. The result is in the context of the first, and is
 * float32 only if they all are. Sums are formed in float64, in an order that the thread count does
 * not change. An entry that comes out as zero stays in the pattern, so the result's pattern depends
 * only on those of the operands. Drop each result with rille_sparse_destroy. */
#ifndef RILLE_SPARSE_ALGEBRA_H
#define RILLE_SPARSE_ALGEBRA_H

#include "rille/sparse.h"

/* As rille_sparse_create, but a row's columns may come in any order, and repeats are summed. If any
 * do, *is_reordered is set: the matrix then has its own copy of the values, in another order. */
RILLE_API rille_status rille_sparse_create_unsorted(
    const rille_array *start, const rille_array *column, const rille_array *values,
    int64_t block_columns, int base, rille_sparse **out, bool *is_reordered, rille_error *err);

/* The entries (i, i + offset). */
typedef struct {
    int64_t offset;
    const rille_array *values; /* a vector of as many as fit, or of rank 0 for one value in all */
} rille_sparse_band;

/* The sum of those diagonals, in float64 on the CPU. Zeros off the main one are not stored. */
RILLE_API rille_status rille_sparse_from_diagonals(const rille_sparse_band *bands, int64_t count,
                                                   const int64_t shape[2], int block,
                                                   rille_sparse **out, rille_error *err);
/* A new vector of the entries (i, i + offset), with 0 for those that are not stored. */
RILLE_API rille_status rille_sparse_diagonal(const rille_sparse *matrix, int64_t offset,
                                             rille_array **out, rille_error *err);

/* a + factor b, and a b. Their blocks have the larger of the two sizes, or if that does not divide
 * every length, the greatest size that divides both. */
RILLE_API rille_status rille_sparse_add(const rille_sparse *a, double factor, const rille_sparse *b,
                                        rille_sparse **out, rille_error *err);
RILLE_API rille_status rille_sparse_product(const rille_sparse *a, const rille_sparse *b,
                                            rille_sparse **out, rille_error *err);
/* The Kronecker product, which has a_ij b in place of each a_ij, in blocks of b's size. */
RILLE_API rille_status rille_sparse_kron(const rille_sparse *a, const rille_sparse *b,
                                         rille_sparse **out, rille_error *err);
/* Each a_ij times factor, rows[i] and columns[j], in the matrix's type. NULL stands for ones. */
RILLE_API rille_status rille_sparse_scale(const rille_sparse *matrix, double factor,
                                          const rille_array *rows, const rille_array *columns,
                                          rille_sparse **out, rille_error *err);
RILLE_API rille_status rille_sparse_transpose(const rille_sparse *matrix, rille_sparse **out,
                                              rille_error *err);

/* Those scalar rows and columns, in that order and perhaps repeated. They count from `base`, and
 * NULL stands for all. It keeps the size of the blocks if it takes them whole, and else has 1. */
RILLE_API rille_status rille_sparse_submatrix(const rille_sparse *matrix, const rille_array *rows,
                                              const rille_array *columns, int base,
                                              rille_sparse **out, rille_error *err);
/* The same matrix in blocks of another size. */
RILLE_API rille_status rille_sparse_reblock(const rille_sparse *matrix, int block,
                                            rille_sparse **out, rille_error *err);

/* A matrix, and its place in a grid of matrices. */
typedef struct {
    const rille_sparse *matrix;
    int32_t row, column;
} rille_sparse_tile;

/* Joins matrices, with zeros at the places that have none. Each row and column of the grid needs a
 * matrix, which gives its size. The blocks have the greatest size that divides those of all. */
RILLE_API rille_status rille_sparse_stack(const rille_sparse_tile *tiles, int32_t count,
                                          const int32_t grid[2], rille_sparse **out,
                                          rille_error *err);

#endif
