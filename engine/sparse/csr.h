/* Compressed rows on the host, and keeping them on a device. */
#ifndef RILLE_SPARSE_CSR_H
#define RILLE_SPARSE_CSR_H

#include "core/arena.h"
#include "sparse/kernels.h"

/* Zeroed, with `area` values for each entry; none if that is 0. */
rille_status rille_csr_allocate(int64_t rows, int64_t entries, int area, rille_csr *out,
                                rille_error *err);
void rille_csr_clear(rille_csr *csr);
#define RILLE_CSR __attribute__((cleanup(rille_csr_clear)))

static inline int32_t rille_csr_entries(const rille_csr *csr) { return csr->start[csr->rows]; }

/* The pattern of a matrix, which keeps owning it. */
static inline rille_csr rille_csr_of(const rille_sparse *matrix) {
    return (rille_csr){(int32_t)matrix->start->size - 1, (int32_t *)matrix->start->data,
                       (int32_t *)matrix->column->data};
}

rille_status rille_arena_keep_csr(rille_arena *arena, const rille_csr *csr, rille_csr *out,
                                  rille_error *err);
/* How many lanes should share each row: a power of two that suits their mean length. */
int rille_lanes_for(int64_t entries, int64_t rows);

/* For each of `groups`, the items whose label it is, in order. A label of -1 is in none. */
rille_status rille_csr_group(const int32_t *labels, int64_t count, int32_t groups, rille_csr *out,
                             rille_error *err);
/* Row i of the result is row order[i], with each column c renamed position[c] and the columns
 * sorted. *source gets the old entry of each new one; release it with free. */
rille_status rille_csr_permute(const rille_csr *csr, const int32_t *order, const int32_t *position,
                               rille_csr *out, int32_t **source, rille_error *err);
void rille_sort_keys(int64_t *keys, int64_t count);

/* Whether two of the host's arrays of a pattern hold the same numbers. */
bool rille_same_indices(const rille_array *a, const rille_array *b);
/* The elements of an array less `base`, which must be whole and lie in [0, end). Release them
 * with free. `what` names the array in a message. */
rille_status rille_fetch_indices(const rille_array *array, int base, int64_t end, const char *what,
                                 int32_t **out, rille_error *err);
/* Likewise the starts of rows, which must rise from 0 to `entries`. */
rille_status rille_fetch_starts(const rille_array *array, int base, int64_t entries, int32_t **out,
                                rille_error *err);

typedef struct {
    int32_t row, column;
    double value;
} rille_triplet;

/* Starts zeroed. */
typedef struct {
    rille_triplet *entries;
    int64_t count, capacity;
} rille_triplets;

rille_status rille_triplets_add(rille_triplets *list, int64_t row, int64_t column, double value,
                                rille_error *err);
void rille_triplets_clear(rille_triplets *list);
#define RILLE_TRIPLETS __attribute__((cleanup(rille_triplets_clear)))

/* Block rows, in which repeats are summed in the list's order. */
rille_status rille_triplets_compress(const rille_triplets *list, int64_t block_rows, int block,
                                     rille_csr *out, rille_error *err);

rille_status rille_sparse_check_shape(const int64_t shape[2], int block, rille_error *err);
/* In float64 on the CPU. Without values in `csr`, they are left unset. */
rille_status rille_sparse_from_csr(const rille_csr *csr, int64_t block_columns, int block,
                                   rille_sparse **out, rille_error *err);
rille_status rille_sparse_from_triplets(const rille_triplets *list, const int64_t shape[2],
                                        int block, rille_sparse **out, rille_error *err);
/* Contiguous, real, of that type and with `count` elements, for use in a context. */
rille_status rille_sparse_operand(const rille_array *array, rille_context *context,
                                  rille_dtype dtype, int64_t count, const char *what,
                                  rille_array **out, rille_error *err);

static inline void rille_sparse_drop(rille_sparse **matrix) { rille_sparse_destroy(*matrix); }
#define RILLE_SPARSE __attribute__((cleanup(rille_sparse_drop)))

#endif
