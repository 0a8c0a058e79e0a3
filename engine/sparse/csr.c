#include "sparse/csr.h"
#include "expr/copy.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_csr_allocate(int64_t rows, int64_t entries, int area, rille_csr *out,
                                rille_error *err) {
    if (rows >= INT32_MAX || entries >= INT32_MAX)
        return RILLE_INVALID(err, "a sparse matrix has fewer than 2^31 rows and blocks");
    out->rows = (int32_t)rows;
    RILLE_TRY(rille_host_allocate(rows + 1, sizeof *out->start, &out->start, err));
    RILLE_TRY(rille_host_allocate(entries, sizeof *out->column, &out->column, err));
    return area ? rille_host_allocate(entries * area, sizeof *out->values, &out->values, err)
                : RILLE_OK;
}

void rille_csr_clear(rille_csr *csr) {
    free(csr->start);
    free(csr->column);
    free(csr->values);
    *csr = (rille_csr){0};
}

rille_status rille_csr_group(const int32_t *labels, int64_t count, int32_t groups, rille_csr *out,
                             rille_error *err) {
    RILLE_TRY(rille_csr_allocate(groups, count, 0, out, err));
    for (int64_t k = 0; k < count; k++)
        if (labels[k] >= 0) out->start[labels[k]]++;
    for (int32_t group = 0; group < groups; group++) out->start[group + 1] += out->start[group];
    for (int64_t k = count - 1; k >= 0; k--)
        if (labels[k] >= 0) out->column[--out->start[labels[k]]] = (int32_t)k;
    return RILLE_OK;
}

static int compare_keys(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Most rows are short, and there are millions of them. */
void rille_sort_keys(int64_t *keys, int64_t count) {
    if (count > 48) {
        qsort(keys, count, sizeof *keys, compare_keys);
        return;
    }
    for (int64_t k = 1, j; k < count; k++) {
        const int64_t key = keys[k];
        for (j = k; j > 0 && keys[j - 1] > key; j--) keys[j] = keys[j - 1];
        keys[j] = key;
    }
}

rille_status rille_csr_permute(const rille_csr *csr, const int32_t *order, const int32_t *position,
                               rille_csr *out, int32_t **source, rille_error *err) {
    RILLE_SCRATCH int64_t *keys = NULL;
    const int32_t entries = rille_csr_entries(csr);
    RILLE_TRY(rille_csr_allocate(csr->rows, entries, 0, out, err));
    RILLE_TRY(rille_host_allocate(entries, sizeof **source, source, err));
    RILLE_TRY(rille_host_allocate(entries, sizeof *keys, &keys, err));
    for (int32_t row = 0; row < csr->rows; row++)
        out->start[row + 1] = out->start[row] + csr->start[order[row] + 1] - csr->start[order[row]];
#pragma omp parallel for if (entries > 50000)
    for (int32_t row = 0; row < csr->rows; row++) {
        const int32_t first = out->start[row], end = out->start[row + 1];
        for (int32_t k = first, old = csr->start[order[row]]; k < end; k++, old++)
            keys[k] = (int64_t)position[csr->column[old]] << 32 | old;
        rille_sort_keys(keys + first, end - first);
        for (int32_t k = first; k < end; k++) {
            out->column[k] = (int32_t)(keys[k] >> 32);
            (*source)[k] = (int32_t)keys[k];
        }
    }
    return RILLE_OK;
}

rille_status rille_fetch_indices(const rille_array *array, int base, int64_t end, const char *what,
                                 int32_t **out, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    if (base != 0 && base != 1) return RILLE_INVALID(err, "base must be 0 or 1, not %d", base);
    if (array->shape.rank != 1 || array->size > INT32_MAX)
        return RILLE_INVALID(err, "%s must be a vector of fewer than 2^31 positions", what);
    RILLE_TRY(rille_array_fetch(array, RILLE_FLOAT64, &host, err));
    RILLE_TRY(rille_host_allocate(host->size, sizeof **out, out, err));
    for (int64_t k = 0; k < host->size; k++) {
        const double given = ((const double *)host->data)[k], index = given - base;
        if (!(index >= 0 && index < (double)end && index == floor(index)))
            return RILLE_INVALID(err,
                                 "%s[%lld] is %.15g, but must be a whole number from %d to %lld%s",
                                 what, (long long)k + 1, given, base, (long long)end - 1 + base,
                                 index == -1 && base ? "; give base = 0 if they count from 0" : "");
        (*out)[k] = (int32_t)index;
    }
    return RILLE_OK;
}

rille_status rille_fetch_starts(const rille_array *array, int base, int64_t entries, int32_t **out,
                                rille_error *err) {
    RILLE_TRY(rille_fetch_indices(array, base, entries + 1, "ptr", out, err));
    const int32_t *start = *out;
    bool rises = array->size > 0 && start[0] == 0 && start[array->size - 1] == entries;
    for (int64_t k = 1; k < array->size; k++) rises &= start[k - 1] <= start[k];
    if (rises) return RILLE_OK;
    return RILLE_INVALID(err,
                         "ptr must rise from %d to %lld, with one entry for each row and one more",
                         base, (long long)entries + base);
}

rille_status rille_triplets_add(rille_triplets *list, int64_t row, int64_t column, double value,
                                rille_error *err) {
    if (list->count >= INT32_MAX - 1)
        return RILLE_INVALID(err, "there must be fewer than 2^31 entries");
    RILLE_TRY(rille_host_reserve(list->count + 1, sizeof *list->entries, &list->entries,
                                 &list->capacity, err));
    list->entries[list->count++] = (rille_triplet){(int32_t)row, (int32_t)column, value};
    return RILLE_OK;
}

void rille_triplets_clear(rille_triplets *list) { free(list->entries); }

/* Sorts the list by block row, block column and its own order. Each key is the last two. */
static rille_status sort_triplets(const rille_triplets *list, int64_t block_rows, int block,
                                  rille_csr *by_row, int64_t **keys, rille_error *err) {
    RILLE_SCRATCH int32_t *rows = NULL;
    RILLE_TRY(rille_host_allocate(list->count, sizeof *rows, &rows, err));
    RILLE_TRY(rille_host_allocate(list->count, sizeof **keys, keys, err));
    for (int64_t k = 0; k < list->count; k++) rows[k] = list->entries[k].row / block;
    RILLE_TRY(rille_csr_group(rows, list->count, (int32_t)block_rows, by_row, err));
#pragma omp parallel for if (list->count > 50000)
    for (int32_t row = 0; row < by_row->rows; row++) {
        for (int32_t k = by_row->start[row]; k < by_row->start[row + 1]; k++)
            (*keys)[k] = (int64_t)(list->entries[by_row->column[k]].column / block) << 32 |
                         by_row->column[k];
        rille_sort_keys(*keys + by_row->start[row], by_row->start[row + 1] - by_row->start[row]);
    }
    return RILLE_OK;
}

static bool starts_block(const rille_csr *by_row, const int64_t *keys, int32_t row, int32_t k) {
    return k == by_row->start[row] || keys[k] >> 32 != keys[k - 1] >> 32;
}

rille_status rille_triplets_compress(const rille_triplets *list, int64_t block_rows, int block,
                                     rille_csr *out, rille_error *err) {
    RILLE_CSR rille_csr by_row = {0};
    RILLE_SCRATCH int64_t *keys = NULL;
    RILLE_TRY(sort_triplets(list, block_rows, block, &by_row, &keys, err));
    int64_t blocks = 0;
    for (int32_t row = 0; row < by_row.rows; row++)
        for (int32_t k = by_row.start[row]; k < by_row.start[row + 1]; k++)
            blocks += starts_block(&by_row, keys, row, k);
    RILLE_TRY(rille_csr_allocate(block_rows, blocks, block * block, out, err));
    int64_t last = -1;
    for (int32_t row = 0; row < by_row.rows; row++) {
        for (int32_t k = by_row.start[row]; k < by_row.start[row + 1]; k++) {
            const rille_triplet entry = list->entries[(int32_t)keys[k]];
            last += starts_block(&by_row, keys, row, k);
            out->column[last] = entry.column / block;
            out->values[(last * block + entry.row % block) * block + entry.column % block] +=
                entry.value;
        }
        out->start[row + 1] = (int32_t)last + 1;
    }
    return RILLE_OK;
}

rille_status rille_arena_keep_csr(rille_arena *arena, const rille_csr *csr, rille_csr *out,
                                  rille_error *err) {
    *out = (rille_csr){csr->rows};
    RILLE_TRY(RILLE_KEEP(arena, csr->start, csr->rows + 1, &out->start, err));
    RILLE_TRY(RILLE_KEEP(arena, csr->column, rille_csr_entries(csr), &out->column, err));
    return csr->values ? RILLE_KEEP(arena, csr->values, rille_csr_entries(csr), &out->values, err)
                       : RILLE_OK;
}

bool rille_same_indices(const rille_array *a, const rille_array *b) {
    return a->size == b->size && (a->data == b->data || a->size == 0 ||
                                  memcmp(a->data, b->data, rille_array_bytes(a)) == 0);
}

int rille_lanes_for(int64_t entries, int64_t rows) {
    int lanes = 1;
    while (lanes < 32 && (int64_t)2 * lanes * rows <= entries) lanes *= 2;
    return lanes;
}
