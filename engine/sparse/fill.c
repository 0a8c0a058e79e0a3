/* The pattern of ILU(k). It has the block (i, j) if the graph has a path of at most k + 1 edges
 * from i to j, through rows that come before both (Hysom and Pothen 2001, A scalable parallel
 * algorithm for incomplete factor preconditioning). So each row is found by a search of its own,
 * and all can be counted before any is stored. */
#include "sparse/layout.h"
#include <stdlib.h>

enum { SAMPLES = 63, UNSEEN = 0 };

/* The end of a path. */
typedef struct {
    int32_t row;
    int32_t
        floor; /* the least column that it may fill, plus 1: 2 more than its highest inner row */
} path;

/* What one thread needs for its searches. */
typedef struct {
    const rille_csr *pattern;
    int fill;
    int32_t *floor;   /* the lowest among the paths to each row, or UNSEEN */
    path *paths;      /* by their lengths */
    int64_t *columns; /* that the last search found, in no order */
    int64_t path_count, path_capacity, count, capacity;
} search;

static void clear(search *self) { RILLE_FREE(self->floor, self->paths, self->columns); }
#define SEARCH __attribute__((cleanup(clear)))

/* Follows the edges that leave a row. A longer path matters only if it keeps to lower rows. */
static rille_status extend(search *self, int32_t from, int32_t floor, rille_error *err) {
    const rille_csr *pattern = self->pattern;
    const int32_t first = pattern->start[from], end = pattern->start[from + 1];
    RILLE_TRY(RILLE_GROW(self->path_count + end - first, &self->paths, &self->path_capacity, err));
    for (int32_t k = first; k < end; k++) {
        int32_t *known = &self->floor[pattern->column[k]];
        if (*known != UNSEEN && *known <= floor) continue;
        *known = floor;
        self->paths[self->path_count++] = (path){pattern->column[k], floor};
    }
    return RILLE_OK;
}

static rille_status find_row(search *self, int32_t row, rille_error *err) {
    if (!self->floor) RILLE_TRY(RILLE_ALLOCATE(self->pattern->rows, &self->floor, err));
    self->path_count = self->count = 0;
    RILLE_TRY(extend(self, row, 1, err));
    for (int64_t level = 0, next = 0; level < self->fill; level++)
        for (const int64_t end = self->path_count; next < end; next++) {
            const path own = self->paths[next];
            if (own.row < row)
                RILLE_TRY(
                    extend(self, own.row, (int32_t)rille_larger(own.floor, own.row + 2), err));
        }
    RILLE_TRY(RILLE_GROW(self->path_count, &self->columns, &self->capacity, err));
    for (int64_t k = 0; k < self->path_count; k++) {
        const int32_t column = self->paths[k].row, floor = self->floor[column];
        if (floor != UNSEEN && floor <= column + 1) self->columns[self->count++] = column;
        self->floor[column] = UNSEEN;
    }
    return RILLE_OK;
}

static void store_row(search *self, int32_t row, rille_derived *out) {
    const rille_csr *pattern = self->pattern;
    int32_t *column = out->pattern.column + out->pattern.start[row],
            *source = out->source + out->pattern.start[row];
    rille_sort_keys(self->columns, self->count);
    for (int32_t k = 0, old = pattern->start[row]; k < self->count; k++) {
        column[k] = (int32_t)self->columns[k];
        source[k] = old < pattern->start[row + 1] && pattern->column[old] == column[k] ? old++ : -1;
    }
}

static rille_status too_full(int fill, int64_t most, rille_error *err) {
    return RILLE_FAIL(err, RILLE_ENOMEM,
                      "with fill = %d the factors would have more than the %lld blocks that fit; "
                      "lower the fill, or number the rows with the most entries last",
                      fill, (long long)most);
}

/* Half of the rows are as long as the median, so a sample shows the hopeless cases at once. */
static rille_status check_sample(const rille_csr *pattern, int fill, int64_t most,
                                 rille_error *err) {
    SEARCH search own = {pattern, fill};
    int64_t lengths[SAMPLES];
    for (int k = 0; k < SAMPLES; k++) {
        const double place = fmod((k + 1) * 0.6180339887498949, 1); /* in step with no grid */
        RILLE_TRY(find_row(&own, (int32_t)(place * pattern->rows), err));
        lengths[k] = own.count;
    }
    rille_sort_keys(lengths, SAMPLES);
    return lengths[SAMPLES / 2] * (pattern->rows / 2) > most ? too_full(fill, most, err) : RILLE_OK;
}

/* Searches from every row. It stores them if `out` has columns, and else puts their lengths where
 * their ends will be. */
static rille_status find_rows(const rille_context *context, const rille_csr *pattern, int fill,
                              int64_t most, rille_derived *out, rille_error *err) {
    enum { RUN = 64 };
    int64_t total = 0;
    bool has_failed = false;
#pragma omp parallel if (pattern->rows > RILLE_ROWS_FOR_THREADS) reduction(|| : has_failed)
    {
        SEARCH search own = {pattern, fill};
#pragma omp for schedule(dynamic, 16)
        for (int64_t first = 0; first < pattern->rows; first += RUN) {
            if (__atomic_load_n(&total, __ATOMIC_RELAXED) > most ||
                rille_interrupt_pending(context))
                continue;
            int64_t found = 0;
            for (int32_t row = (int32_t)first; row < rille_smaller(first + RUN, pattern->rows);
                 row++) {
                has_failed = has_failed || find_row(&own, row, NULL) != RILLE_OK;
                if (has_failed) break;
                found += own.count;
                if (out->pattern.column)
                    store_row(&own, row, out);
                else
                    out->pattern.start[row + 1] = (int32_t)own.count;
            }
            __atomic_fetch_add(&total, found, __ATOMIC_RELAXED);
        }
    }
    if (has_failed)
        return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory while finding the fill");
    return total > most ? too_full(fill, most, err) : rille_interrupt_check(context, err);
}

rille_status rille_fill_pattern(const rille_context *context, const rille_csr *pattern, int fill,
                                int64_t most, rille_derived *out, rille_error *err) {
    rille_csr *filled = &out->pattern;
    filled->rows = pattern->rows;
    RILLE_TRY(check_sample(pattern, fill, most, err));
    RILLE_TRY(RILLE_ALLOCATE(pattern->rows + 1, &filled->start, err));
    RILLE_TRY(find_rows(context, pattern, fill, most, out, err));
    for (int32_t row = 0; row < pattern->rows; row++) filled->start[row + 1] += filled->start[row];
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(filled), &filled->column, err));
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(filled), &out->source, err));
    return find_rows(context, pattern, fill, most, out, err);
}
