/* Matrices of small dense blocks, in block compressed rows (BSR). */
#ifndef RILLE_SPARSE_H
#define RILLE_SPARSE_H

#include "rille/array.h"

#define RILLE_SPARSE_MAX_BLOCK 12

/* Opaque. Drop each with rille_sparse_destroy, which accepts NULL. It has fewer than 2^31 rows,
 * columns and blocks. */
typedef struct rille_sparse rille_sparse;

/* Block row i holds the blocks from start[i] up to start[i + 1], whose block columns rise. Both
 * arrays count from `base`, and are copied. `values` is [blocks, size, size] in float32 or float64;
 * the matrix lives on its device, and shares it if it is contiguous. */
RILLE_API rille_status rille_sparse_create(const rille_array *start, const rille_array *column,
                                           const rille_array *values, int64_t block_columns,
                                           int base, rille_sparse **out, rille_error *err);
/* The same pattern with other values, on their device. */
RILLE_API rille_status rille_sparse_with(const rille_sparse *matrix, const rille_array *values,
                                         rille_sparse **out, rille_error *err);
/* From single entries, in float64 on the CPU. Repeats are summed, and zeros stay in the pattern. */
RILLE_API rille_status rille_sparse_assemble(const rille_array *row, const rille_array *column,
                                             const rille_array *values, const int64_t shape[2],
                                             int block, int base, rille_sparse **out,
                                             rille_error *err);
RILLE_API void rille_sparse_destroy(rille_sparse *matrix);

/* The arrays are the matrix's own. Only the values may be written. */
typedef struct {
    int64_t block_rows, block_columns;
    int block;
    const rille_array *start, *column; /* int32 on the CPU, from 0 */
    rille_array *values;
} rille_sparse_parts;

RILLE_API rille_sparse_parts rille_sparse_describe(const rille_sparse *matrix);

/* The product with the elements of x in row-major order, as a vector of the matrix's type. */
RILLE_API rille_status rille_sparse_multiply(const rille_sparse *matrix, const rille_array *x,
                                             rille_array **out, rille_error *err);

/* Reads a Matrix Market file, which may be gzipped, into float64 on the CPU. One column gives
 * *vector, and anything else *matrix; the other is NULL. A block of 0 is the file's own, or 1. */
RILLE_API rille_status rille_market_read(const char *path, int block, rille_sparse **matrix,
                                         rille_array **vector, rille_error *err);
/* Both compress if the name ends in ".gz". */
RILLE_API rille_status rille_market_write(const char *path, const rille_sparse *matrix,
                                          rille_error *err);
RILLE_API rille_status rille_market_write_vector(const char *path, const rille_array *vector,
                                                 int block, rille_error *err);

/* A black-oil system with blocks of 3 on a box of cells, in float64 on the CPU. */
RILLE_API rille_status rille_sparse_reservoir(const int64_t cells[3], uint64_t seed, bool stiff,
                                              rille_sparse **matrix, rille_array **b,
                                              rille_error *err);

#endif
