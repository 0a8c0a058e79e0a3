/* Factorising a multisegment well's D on the host: into an explicit inverse if it is small, and
 * else by elimination from its leaves to its root. */
#include "expr/copy.h"
#include "sparse/wells.h"
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

/* Unknowns up to which an explicit inverse is the quicker. A GPU has only one thread for a tree. */
enum { SMALL_ON_CPU = 32, SMALL_ON_GPU = 256 };
enum { MOST_DENSE = 4096 }; /* for a large well that elimination cannot serve */

void rille_well_inverses_clear(rille_well_inverses *inverses) {
    rille_triplets_clear(&inverses->explicit);
    free(inverses->segments);
    free(inverses->blocks);
    free(inverses->tree_ends);
}

/* Both are row-major. A well's equations differ by many orders of magnitude, so LAPACK
 * scales them before it pivots and judges. It sees the transpose, and gives that of the inverse. */
static rille_status invert(int size, const double *a, double *inverse, bool *is_regular,
                           rille_error *err) {
    RILLE_SCRATCH double *work = NULL;
    RILLE_SCRATCH lapack_int *pivots = NULL;
    const int64_t area = (int64_t)size * size;
    RILLE_TRY(rille_host_allocate(area + (int64_t)2 * size, sizeof *work, &work, err));
    RILLE_TRY(rille_host_allocate(size, sizeof *pivots, &pivots, err));
    double *rows = work + area, *columns = rows + size, ratios[3], condition = 0;
    *is_regular = false;
    for (int64_t k = 0; k < area; k++)
        if (!isfinite(a[k])) return RILLE_OK;
    if (LAPACKE_dgeequb(LAPACK_COL_MAJOR, size, size, a, size, rows, columns, ratios, ratios + 1,
                        ratios + 2) != 0)
        return RILLE_OK;
    for (int64_t k = 0; k < area; k++) work[k] = a[k] * rows[k % size] * columns[k / size];
    const double norm = LAPACKE_dlange(LAPACK_COL_MAJOR, '1', size, size, work, size);
    *is_regular = LAPACKE_dgetrf(LAPACK_COL_MAJOR, size, size, work, size, pivots) == 0 &&
                  LAPACKE_dgecon(LAPACK_COL_MAJOR, '1', size, work, size, norm, &condition) == 0 &&
                  condition > 1e-16 &&
                  LAPACKE_dgetri(LAPACK_COL_MAJOR, size, work, size, pivots) == 0;
    for (int64_t k = 0; k < area; k++) inverse[k] = work[k] * columns[k % size] * rows[k / size];
    return RILLE_OK;
}

static rille_status list_entries(const rille_sparse *d, rille_triplets *list, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL;
    RILLE_TRY(rille_array_fetch(d->values, RILLE_FLOAT64, &values, err));
    const rille_csr pattern = rille_csr_of(d);
    const int64_t size = d->block, area = size * size;
    for (int32_t row = 0; row < pattern.rows; row++)
        for (int64_t k = pattern.start[row] * area; k < pattern.start[row + 1] * area; k++) {
            const double value = ((const double *)values->data)[k];
            if (value != 0)
                RILLE_TRY(rille_triplets_add(list, row * size + k % area / size,
                                             pattern.column[k / area] * size + k % size, value,
                                             err));
        }
    return RILLE_OK;
}

static rille_status add_explicit(const rille_triplets *d, int size, int32_t first,
                                 rille_triplets *out, rille_error *err) {
    RILLE_SCRATCH double *dense = NULL;
    const int64_t area = (int64_t)size * size;
    bool is_regular;
    RILLE_TRY(rille_host_allocate(2 * area, sizeof *dense, &dense, err));
    for (int64_t k = 0; k < d->count; k++)
        dense[(int64_t)d->entries[k].row * size + d->entries[k].column] = d->entries[k].value;
    RILLE_TRY(invert(size, dense, dense + area, &is_regular, err));
    if (!is_regular) return RILLE_INVALID(err, "its D is singular");
    for (int64_t k = 0; k < area; k++)
        RILLE_TRY(
            rille_triplets_add(out, first + k / size, first + k % size, dense[area + k], err));
    return RILLE_OK;
}

/* A segment whose links are known by their count and by the XOR of their ends, so that a leaf's one
 * link can be read off. */
typedef struct {
    int32_t links, ends;
    bool is_done;
} node;

static void count_links(const rille_csr *d, node *nodes) {
    for (int32_t row = 0; row < d->rows; row++)
        for (int32_t k = d->start[row]; k < d->start[row + 1]; k++) {
            const int32_t other = d->column[k];
            if (other == row || (other > row && rille_csr_find(d, other, row) >= 0)) continue;
            nodes[row].links++, nodes[other].links++;
            nodes[row].ends ^= other, nodes[other].ends ^= row;
        }
}

static double *block_at(const rille_csr *d, int width, int32_t row, int32_t column) {
    const int32_t k = column < 0 || row < 0 ? -1 : rille_csr_find(d, row, column);
    return k < 0 ? NULL : d->values + (int64_t)k * width * width;
}

static void add_product(int width, double sign, const double *a, const double *b, double *sum) {
    for (int e = 0; a && b && sum && e < width * width; e++)
        for (int k = 0; k < width; k++)
            sum[e] += sign * a[e / width * width + k] * b[k * width + e % width];
}

/* Folds a leaf into its outlet's pivot. */
static rille_status eliminate(const rille_csr *d, int width, int32_t first, int32_t leaf,
                              int32_t outlet, rille_well_inverses *out, bool *is_regular,
                              rille_error *err) {
    const int64_t area = (int64_t)width * width;
    RILLE_TRY(rille_host_reserve(out->segment_count + 1, sizeof *out->segments, &out->segments,
                                 &out->segment_capacity, err));
    RILLE_TRY(rille_host_reserve(out->block_count + 3 * area, sizeof *out->blocks, &out->blocks,
                                 &out->block_capacity, err));
    double *inverse = memset(out->blocks + out->block_count, 0, 3 * area * sizeof *inverse);
    out->segments[out->segment_count++] = (rille_segment){
        first + leaf * width, outlet < 0 ? -1 : first + outlet * width, width, out->block_count};
    out->block_count += 3 * area;
    RILLE_TRY(invert(width, block_at(d, width, leaf, leaf), inverse, is_regular, err));
    add_product(width, 1, block_at(d, width, outlet, leaf), inverse, inverse + area);
    add_product(width, 1, inverse, block_at(d, width, leaf, outlet), inverse + 2 * area);
    add_product(width, -1, inverse + area, block_at(d, width, leaf, outlet),
                block_at(d, width, outlet, outlet));
    return RILLE_OK;
}

/* Nothing is pivoted between segments, so a tiny pivot can ruin the latest tree. This solves with
 * it once, and compares each equation's residual with the size of its terms. */
static rille_status probe_tree(const rille_triplets *d, int size, int32_t first, int32_t segments,
                               const rille_well_inverses *made, bool *is_sound, rille_error *err) {
    RILLE_SCRATCH double *b = NULL;
    const int64_t length = (int64_t)first + size;
    RILLE_TRY(rille_host_allocate(4 * length, sizeof *b, &b, err));
    double *x = b + length, *residual = x + length, *terms = residual + length;
    for (int64_t k = 0; k < d->count; k++)
        residual[d->entries[k].row] += d->entries[k].value * (2 + sin(d->entries[k].column));
    memcpy(b + first, residual, size * sizeof *b);
    const int32_t ends[] = {(int32_t)made->segment_count - segments, (int32_t)made->segment_count};
    rille_task_solve_tree(&(rille_tree_job){ends, made->segments, made->blocks, b, x}, 0);
    for (int64_t k = 0; k < d->count; k++) {
        const double term = d->entries[k].value * x[first + d->entries[k].column];
        residual[d->entries[k].row] -= term;
        terms[d->entries[k].row] += fabs(term);
    }
    for (int row = 0; row < size; row++) *is_sound &= fabs(residual[row]) <= 1e-12 * terms[row];
    return RILLE_OK;
}

/* The first segment, at the well's head, is kept for last. It fails on a loop or a poor pivot. */
static rille_status add_tree(const rille_triplets *entries, const rille_csr *d, int width,
                             int32_t first, rille_well_inverses *out, bool *succeeded,
                             rille_error *err) {
    RILLE_SCRATCH node *nodes = NULL;
    RILLE_TRY(rille_host_allocate(d->rows, sizeof *nodes, &nodes, err));
    count_links(d, nodes);
    int32_t done = 0;
    bool is_regular = true;
    for (int32_t start = d->rows - 1; start >= 0; start--)
        for (int32_t leaf = start;
             is_regular && leaf >= 0 && !nodes[leaf].is_done && nodes[leaf].links <= (leaf > 0);
             done++) {
            const int32_t outlet = nodes[leaf].links ? nodes[leaf].ends : -1;
            RILLE_TRY(eliminate(d, width, first, leaf, outlet, out, &is_regular, err));
            nodes[leaf].is_done = true;
            if (outlet >= 0) nodes[outlet].links--, nodes[outlet].ends ^= leaf;
            leaf = outlet;
        }
    *succeeded = is_regular && done == d->rows;
    if (*succeeded)
        RILLE_TRY(probe_tree(entries, d->rows * width, first, done, out, succeeded, err));
    if (!*succeeded) {
        out->segment_count -= done;
        return RILLE_OK;
    }
    RILLE_TRY(rille_host_reserve(out->tree_count + 2, sizeof *out->tree_ends, &out->tree_ends,
                                 &out->tree_capacity, err));
    out->tree_ends[0] = 0;
    out->tree_ends[++out->tree_count] = (int32_t)out->segment_count;
    return RILLE_OK;
}

rille_status rille_well_invert(const rille_sparse *d, int width, int32_t first, bool for_gpu,
                               rille_well_inverses *inverses, rille_error *err) {
    RILLE_TRIPLETS rille_triplets list = {0};
    RILLE_CSR rille_csr blocks = {0};
    const int size = d->block_columns * d->block;
    RILLE_TRY(list_entries(d, &list, err));
    if (size <= (for_gpu ? SMALL_ON_GPU : SMALL_ON_CPU))
        return add_explicit(&list, size, first, &inverses->explicit, err);
    const int64_t given = list.count;
    for (int k = 0; k < size; k += width)
        RILLE_TRY(rille_triplets_add(&list, k, k, 0, err)); /* room for each pivot */
    bool succeeded;
    RILLE_TRY(rille_triplets_compress(&list, size / width, width, &blocks, err));
    RILLE_TRY(add_tree(&list, &blocks, width, first, inverses, &succeeded, err));
    if (succeeded) return RILLE_OK;
    list.count = given;
    if (size <= MOST_DENSE) return add_explicit(&list, size, first, &inverses->explicit, err);
    return RILLE_INVALID(
        err,
        "its D has a loop or a nearly singular segment, which needs it to have at most %d unknowns",
        MOST_DENSE);
}
