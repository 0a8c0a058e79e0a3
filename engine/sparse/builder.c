/* The two passes of Gustavson (1978), "Two fast algorithms for sparse matrices": the first counts
 * each row's blocks, and the second fills them. A row's columns are found in a hash table in place
 * of his array over all columns, so a thread's memory follows the longest row. */
#include "sparse/builder.h"
#include "expr/copy.h"
#include <stdlib.h>
#include <string.h>

enum { WORTH_THREADS = 20000, ROWS_AT_ONCE = 128, FIRST_BITS = 9 };

typedef struct {
    int32_t stamp; /* the slot is empty unless this is the row's */
    int32_t place; /* in `keys` */
} slot;

struct rille_built_row {
    int block;
    bool is_counting;
    int32_t stamp;   /* the block row, plus 1 */
    int32_t count;   /* of its blocks so far */
    int32_t hashed;  /* how many of those are in the table; rising columns need none there */
    int32_t highest; /* of their columns */
    bool is_rising;
    int bits;       /* the table has 2^bits slots, and there is room for half as many blocks */
    slot *table;    /* open addressing, with linear probes */
    int64_t *keys;  /* column << 32 | place, in the order of arrival */
    double *values; /* a block for each place */
    bool has_failed;
};

static void clear_row(rille_built_row *row) { RILLE_FREE(row->table, row->keys, row->values); }

static bool grow(rille_built_row *row) {
    const int bits = row->bits ? row->bits + 1 : FIRST_BITS;
    const int64_t room = (int64_t)1 << (bits - 1);
    const int area = row->is_counting ? 0 : row->block * row->block;
    rille_built_row old = *row;
    rille_error ignored;
    row->table = NULL, row->keys = NULL, row->values = NULL;
    row->has_failed = RILLE_ALLOCATE(2 * room, &row->table, &ignored) != RILLE_OK ||
                      RILLE_ALLOCATE(room, &row->keys, &ignored) != RILLE_OK ||
                      RILLE_ALLOCATE(room * area, &row->values, &ignored) != RILLE_OK;
    if (!row->has_failed && old.count > 0) {
        memcpy(row->keys, old.keys, old.count * sizeof *old.keys);
        memcpy(row->values, old.values, old.count * sizeof *old.values * area);
    }
    row->bits = bits;
    row->hashed = 0;
    clear_row(&old);
    return !row->has_failed;
}

/* The slot that holds the column, or else the empty one where it belongs. */
RILLE_SIZED slot *probe(const rille_built_row *row, int32_t column) {
    const uint64_t mask = ((uint64_t)1 << row->bits) - 1;
    uint64_t at = (uint64_t)column * 0x9E3779B97F4A7C15 >> (64 - row->bits);
    while (row->table[at].stamp == row->stamp && row->keys[row->table[at].place] >> 32 != column)
        at = (at + 1) & mask;
    return &row->table[at];
}

/* The column's place, or -1. */
RILLE_SIZED int32_t find(rille_built_row *row, int32_t column) {
    if (column > row->highest) return -1;
    for (; row->hashed < row->count; row->hashed++)
        *probe(row, (int32_t)(row->keys[row->hashed] >> 32)) = (slot){row->stamp, row->hashed};
    const slot *found = probe(row, column);
    return found->stamp == row->stamp ? found->place : -1;
}

/* Here and below, single entries get code of their own, with no loop over a block's `area`. */
RILLE_SIZED double *block_of(rille_built_row *row, int32_t block_column, int64_t area) {
    if (row->has_failed) return NULL;
    int32_t place = find(row, block_column);
    if (place < 0) {
        const bool is_full = !row->values || row->count >= (int64_t)1 << (row->bits - 1);
        if (is_full && !grow(row)) return NULL;
        place = row->count++;
        row->keys[place] = (int64_t)block_column << 32 | place;
        row->is_rising &= block_column > row->highest;
        row->highest = (int32_t)rille_larger(row->highest, block_column);
        for (int e = 0; e < area && !row->is_counting; e++) row->values[place * area + e] = 0;
    }
    return row->is_counting ? NULL : row->values + place * area;
}

double *rille_built_row_block(rille_built_row *row, int32_t block_column) {
    if (row->block == 1) return block_of(row, block_column, 1);
    return block_of(row, block_column, (int64_t)row->block * row->block);
}

void rille_built_row_add(rille_built_row *row, int within, int32_t column, double value) {
    const int32_t block_column = row->block == 1 ? column : column / row->block;
    double *sum = rille_built_row_block(row, block_column);
    if (sum) sum[(within - block_column) * row->block + column] += value;
}

RILLE_SIZED void add_row(rille_built_row *row, rille_csr from, int32_t block_row, int32_t shift,
                         double factor, int64_t area) {
    for (int64_t k = from.start[block_row], end = from.start[block_row + 1]; k < end; k++) {
        double *sum = block_of(row, from.column[k] + shift, area);
        for (int e = 0; sum && e < area; e++) sum[e] += factor * from.values[k * area + e];
    }
}

void rille_built_row_add_row(rille_built_row *row, const rille_host_matrix *from, int32_t block_row,
                             int32_t shift, double factor) {
    RILLE_ASSERT(from->block == row->block);
    if (row->block == 1)
        add_row(row, from->csr, block_row, shift, factor, 1);
    else
        add_row(row, from->csr, block_row, shift, factor, (int64_t)row->block * row->block);
}

RILLE_SIZED void store_row(rille_built_row *row, int32_t *columns, double *values, int64_t area) {
    if (!row->is_rising) rille_sort_keys(row->keys, row->count);
    for (int32_t k = 0; k < row->count; k++) {
        const double *sum = row->values + (int32_t)row->keys[k] * area;
        columns[k] = (int32_t)(row->keys[k] >> 32);
        for (int e = 0; e < area; e++) values[k * area + e] = sum[e];
    }
}

/* Without room for columns in `csr`, it leaves each row's count in the start of the next. */
static rille_status pass(const rille_build *build, rille_csr csr, rille_error *err) {
    const int64_t area = (int64_t)build->block * build->block;
    bool has_failed = false;
#pragma omp parallel reduction(|| : has_failed) if (build->terms > WORTH_THREADS)
    {
        rille_built_row row = {build->block, .is_counting = !csr.column};
#pragma omp for schedule(dynamic, ROWS_AT_ONCE)
        for (int32_t i = 0; i < csr.rows; i++) {
            if (rille_interrupt_pending(build->context)) continue;
            row.stamp = i + 1, row.count = row.hashed = 0;
            row.highest = -1, row.is_rising = true;
            build->add_terms(build->operands, i, &row);
            if (!csr.column)
                csr.start[i + 1] = row.count;
            else if (!row.has_failed && area == 1)
                store_row(&row, csr.column + csr.start[i], csr.values + csr.start[i], 1);
            else if (!row.has_failed)
                store_row(&row, csr.column + csr.start[i], csr.values + csr.start[i] * area, area);
        }
        has_failed = row.has_failed;
        clear_row(&row);
    }
    if (has_failed) return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory, for a row's blocks");
    return rille_interrupt_check(build->context, err);
}

static rille_status sum_counts(rille_csr csr, rille_error *err) {
    int64_t total = csr.start[0] = 0;
    for (int32_t i = 1; i <= csr.rows; i++) csr.start[i] = (int32_t)(total += csr.start[i]);
    return rille_sparse_check_blocks(total, err);
}

rille_status rille_sparse_build(const rille_build *build, rille_sparse **out, rille_error *err) {
    RILLE_OWNED rille_array *start = NULL, *column = NULL, *sums = NULL, *values = NULL;
    const int block = build->block;
    RILLE_TRY(rille_sparse_check_shape(build->shape, block, err));
    rille_csr csr = {(int32_t)(build->shape[0] / block)};
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(csr.rows + 1), &start, err));
    csr.start = (int32_t *)start->data;
    RILLE_TRY(pass(build, csr, err));
    RILLE_TRY(sum_counts(csr, err));
    const int64_t blocks = rille_csr_entries(&csr);
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(blocks), &column, err));
    RILLE_TRY(
        rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(blocks, block, block), &sums, err));
    csr.column = (int32_t *)column->data, csr.values = (double *)sums->data;
    if (blocks > 0) RILLE_TRY(pass(build, csr, err));
    RILLE_TRY(rille_array_fetch(sums, build->dtype, &values, err));
    RILLE_TRY(rille_array_move(&values, build->context, err));
    const rille_sparse pattern = {block, (int32_t)(build->shape[1] / block), start, column};
    return rille_sparse_with(&pattern, values, out, err);
}

rille_status rille_build_include(rille_build *build, const rille_sparse *matrix, rille_error *err) {
    build->dtype = rille_dtype_promote(build->dtype, matrix->values->dtype);
    build->terms += matrix->values->size;
    return rille_array_check_device(matrix->values, build->context, err);
}

rille_status rille_host_matrix_fetch(const rille_sparse *matrix, int block, rille_host_matrix *out,
                                     rille_error *err) {
    if (block != matrix->block) {
        RILLE_TRY(rille_sparse_reblock(matrix, block, &out->reblocked, err));
        matrix = out->reblocked;
    }
    RILLE_TRY(rille_array_fetch(matrix->values, RILLE_FLOAT64, &out->values, err));
    out->csr = rille_csr_of(matrix);
    out->csr.values = (double *)out->values->data;
    out->block = block, out->block_columns = matrix->block_columns;
    return RILLE_OK;
}

void rille_host_matrix_clear(rille_host_matrix *matrix) {
    rille_sparse_destroy(matrix->reblocked);
    rille_array_release(matrix->values);
}
