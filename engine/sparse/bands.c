/* The order in which a GPU stores the rows. A result takes several times longer to reach another
 * multiprocessor than another warp of the same one. So the order of elimination is cut into
 * *bands*, such as the layers of a grid, and each band is swept by one block of threads, level by
 * level. A band needs only earlier bands, so it follows the one before it at a fixed distance: the
 * slow trip is paid once for each band, and not once for each level. */
#include "sparse/ordering.h"
#include <math.h>

enum {
    CLASSES = 6,      /* a row of class c is shared by 2^c lanes */
    MOST_BANDS = 128, /* a large card runs them all at once */
    LEAST_LANES = 16  /* that a band's mean level uses, or its warps would be mostly idle */
};

/* The time that each band adds to a sweep, over the time in which a band does one slice. */
#define BAND_DELAY 5.0

typedef struct {
    int32_t first_row, lowest_level;
    int64_t first_bucket;
} band;

/* The rows are sorted into a bucket for each band, level and class. */
typedef struct {
    int32_t count;
    band bands[MOST_BANDS + 1]; /* with the end of the last */
    int32_t *buckets;           /* how many rows each has; then the place of its next one */
    uint8_t *class_of;          /* each row */
    int32_t slice_count, first_slice[MOST_BANDS + 1];
    int32_t *first_row, *level_of; /* of each slice */
    rille_step *step_of;           /* each slice */
} plan;

static void clear(plan *self) {
    RILLE_FREE(self->buckets, self->class_of, self->first_row, self->level_of, self->step_of);
}

/* Makes the forward levels serve both sweeps, as they already do if the pattern is symmetric. */
static int32_t settle_levels(const rille_csr *pattern, int32_t *level) {
    bool serve_both = true;
    int32_t highest = 0;
#pragma omp parallel for reduction(&& : serve_both) reduction(max : highest)                       \
    if (pattern->rows > RILLE_ROWS_FOR_THREADS)
    for (int32_t row = 0; row < pattern->rows; row++) {
        for (int32_t k = pattern->start[row + 1] - 1;
             k >= pattern->start[row] && pattern->column[k] > row; k--)
            serve_both &= level[pattern->column[k]] > level[row];
        highest = level[row] > highest ? level[row] : highest;
    }
    return serve_both ? highest + 1 : rille_find_levels(pattern, true, level);
}

/* With n bands a sweep takes about min(n, levels) BAND_DELAY + slices / n. */
static int64_t count_bands(int64_t slices, int32_t levels) {
    const double best = sqrt((double)slices / BAND_DELAY);
    return rille_smaller(levels < best ? rille_parts(slices, 16) : (int64_t)best + 1, MOST_BANDS);
}

/* A band has at least `least_rows`, and `fill` for each of its levels. */
static void cut_bands(plan *self, const int32_t *level, int32_t rows, int64_t least_rows,
                      int64_t fill) {
    for (int32_t row = 0; row < rows; self->count++) {
        band *own = &self->bands[self->count];
        int32_t lowest = level[row], highest = lowest;
        for (row++; row < rows && (row - own->first_row < least_rows ||
                                   row - own->first_row < fill * (highest - lowest));
             row++) {
            lowest = level[row] < lowest ? level[row] : lowest;
            highest = level[row] > highest ? level[row] : highest;
        }
        own->lowest_level = lowest;
        own[1] = (band){row, 0, own->first_bucket + (int64_t)CLASSES * (highest - lowest + 1)};
    }
}

/* The blocks in a row's longer triangle, if it has a diagonal. */
static int32_t width_of(const rille_csr *pattern, int32_t row) {
    const int32_t split = rille_csr_seek(pattern, row, row);
    return (int32_t)rille_larger(split - pattern->start[row], pattern->start[row + 1] - split - 1);
}

static uint8_t classify(const rille_csr *pattern, const rille_csr *matrix, int block, int32_t row) {
    const int64_t width = rille_larger(width_of(pattern, row),
                                       matrix->start == pattern->start ? 0 : width_of(matrix, row));
    uint8_t class = 0;
    while (class < CLASSES - 1 && width > RILLE_BATCH(block) << class) class ++;
    return class;
}

static int32_t *bucket_of(const plan *self, const band *own, const int32_t *level, int32_t row) {
    return self->buckets + own->first_bucket + (int64_t)CLASSES * (level[row] - own->lowest_level) +
           self->class_of[row];
}

/* Cuts the buckets of one level of a band into slices. */
static void cut_slices(plan *self, int32_t *buckets, int32_t level, int lanes) {
    for (int class = 0; class < CLASSES; class ++) {
        int32_t row = self->first_row[self->slice_count];
        const int32_t end = row + buckets[class];
        buckets[class] = row;
        while (row < end) {
            row += (int32_t)rille_smaller(end - row, lanes >> class);
            self->level_of[self->slice_count++] = level;
            self->first_row[self->slice_count] = row;
        }
    }
}

/* Cuts a band's slices into steps. */
static void cut_steps(plan *self, int32_t first, int32_t end, int most) {
    for (rille_step step = {0}; first < end; first += step.slices) {
        step = (rille_step){1, {step.slices}, (uint8_t)(step.number + 1)};
        while (step.slices < most && first + step.slices < end &&
               self->level_of[first + step.slices] == self->level_of[first])
            step.slices++;
        for (int k = 0; k < step.slices; k++) self->step_of[first + k] = step;
        for (int k = 1; k <= step.beside[0]; k++) self->step_of[first - k].beside[1] = step.slices;
    }
}

static void sort_rows(plan *self, const rille_csr *pattern, const rille_csr *matrix,
                      const rille_slicing *layout, const int32_t *level, rille_row_order *moved) {
#pragma omp parallel for if (pattern->rows > RILLE_ROWS_FOR_THREADS)
    for (int32_t k = 0; k < self->count; k++)
        for (int32_t row = self->bands[k].first_row; row < self->bands[k + 1].first_row; row++) {
            self->class_of[row] = classify(pattern, matrix, layout->block, row);
            ++*bucket_of(self, &self->bands[k], level, row);
        }
    for (int32_t k = 0; k < self->count; self->first_slice[++k] = self->slice_count) {
        int32_t own = self->bands[k].lowest_level;
        for (int64_t b = self->bands[k].first_bucket; b < self->bands[k + 1].first_bucket;
             b += CLASSES)
            cut_slices(self, self->buckets + b, own++, layout->lanes);
        cut_steps(self, self->first_slice[k], self->slice_count,
                  RILLE_BAND_WARPS(layout->block) / 2);
    }
#pragma omp parallel for if (pattern->rows > RILLE_ROWS_FOR_THREADS)
    for (int32_t k = 0; k < self->count; k++)
        for (int32_t row = self->bands[k].first_row; row < self->bands[k + 1].first_row; row++) {
            moved->position[row] = (*bucket_of(self, &self->bands[k], level, row))++;
            moved->order[moved->position[row]] = row;
        }
}

static rille_status keep_by_level(rille_arena *arena, const int32_t *level, int32_t count,
                                  rille_bands *out, rille_error *err) {
    RILLE_CSR rille_csr groups = {0};
    RILLE_TRY(rille_csr_group(level, count, out->level_count, &groups, err));
    return RILLE_KEEP(arena, groups.column, count, &out->by_level, err);
}

static rille_status keep(rille_arena *arena, const plan *self, rille_slicing *layout,
                         rille_bands *out, rille_error *err) {
    const int32_t slices = layout->slice_count = self->slice_count;
    out->count = self->count;
    RILLE_TRY(RILLE_KEEP(arena, self->first_row, slices + 1, &layout->first_row, err));
    RILLE_TRY(RILLE_KEEP(arena, self->first_slice, self->count + 1, &out->first_slice, err));
    RILLE_TRY(RILLE_KEEP(arena, self->step_of, slices, &out->step_of, err));
    return keep_by_level(arena, self->level_of, slices, out, err);
}

rille_status rille_bands_create(rille_arena *arena, const rille_csr *pattern,
                                const rille_csr *matrix, int32_t *level, rille_slicing *layout,
                                rille_bands *out, rille_row_order *moved, rille_error *err) {
    const int32_t rows = pattern->rows;
    *out = (rille_bands){.level_count = settle_levels(pattern, level)};
    RILLE_TRY(RILLE_TAKE(arena, 1, &out->ticket, err));
    if (!layout->interleaved) return keep_by_level(arena, level, rows, out, err);
    __attribute__((cleanup(clear))) plan self = {0};
    const int64_t lanes =
        rille_larger(rows, rille_csr_entries(pattern) / 2 / RILLE_BATCH(layout->block));
    cut_bands(&self, level, rows,
              rille_parts(rows, count_bands(rille_parts(lanes, layout->lanes), out->level_count)),
              rille_parts((int64_t)LEAST_LANES * rows, lanes));
    RILLE_TRY(RILLE_ALLOCATE(self.bands[self.count].first_bucket, &self.buckets, err));
    int32_t **lists[] = {&self.first_row, &self.level_of, &moved->order, &moved->position};
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++)
        RILLE_TRY(RILLE_ALLOCATE(rows + 1, lists[k], err));
    RILLE_TRY(RILLE_ALLOCATE(rows, &self.class_of, err));
    RILLE_TRY(RILLE_ALLOCATE(rows, &self.step_of, err));
    sort_rows(&self, pattern, matrix, layout, level, moved);
    RILLE_TRY(RILLE_KEEP(arena, moved->order, rows, &layout->rank, err));
    RILLE_TRY(RILLE_RESERVE(arena, rows, &layout->slice_of, err));
    return keep(arena, &self, layout, out, err);
}
