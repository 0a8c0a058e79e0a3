/* The snapshot imager's kernel, and its mathematics for one cell. The kernel fills the half planes
 * of a chunk of images, centred and normalised, so that the FFT's output is final. For a GPU's
 * own FFT it lists the cells' values instead. */
#ifndef RILLE_IMAGING_SNAPSHOT_H
#define RILLE_IMAGING_SNAPSHOT_H

#include "core/complex.h"
#include "imaging/cell_tables.h"

enum { RILLE_MOST_TOGETHER = 4 };

typedef struct {
    alignas(16) double re;      /* of the sum of W V over a cell */
    double im, weight, samples; /* likewise; the sum of W; and how many have a weight */
} rille_cell_sum;

typedef struct {
    rille_sample_source source;
    int64_t first_row, first_channel, channels; /* of the slab that the source holds */

    const rille_time_step *steps;
    const rille_cell_table *tables;
    const rille_cell *cells;
    const uint32_t *entries;
    int64_t tables_per_step, most_cells;
    bool per_channel, uniform;

    int64_t first_image, image_count, ny, nx;
    const rille_complex128 *turn_y, *turn_x; /* the phases that centre the image */

    rille_cell_sum *sums; /* working memory, [image][most_cells] */
    void *planes;         /* [image][ny][nx / 2 + 1], zeroed; complex, as precise as the source */
    void *grid, *weight_grid; /* [image][ny][nx], zeroed; or NULL */
    void *values;             /* [image][most_cells], in place of the planes; or NULL */
    rille_cell_span *spans;
    double *tallies;
} rille_snapshot_job;

typedef struct {
    int64_t ny, nx, rows; /* that one block makes */
    bool is_double;
} rille_cell_fft;

typedef struct {
    rille_status (*fill_planes)(rille_context *context, const rille_snapshot_job *job,
                                rille_error *err);
    /* GPUs only. The first gives 0 for a size that it cannot do. */
    int64_t (*choose_rows)(const rille_context *context, rille_cell_fft shape);
    rille_status (*transform_cells)(rille_context *context, const rille_cell_fft *shape,
                                    const rille_cell_fft_job *job, int64_t images,
                                    rille_error *err);
} rille_snapshot_kernels;

/* One image of a chunk. */
typedef struct {
    const rille_cell *cells;
    const uint32_t *entries;
    rille_cell_sum *sums;
    int64_t number, cell_count, first_sample;
} rille_snapshot_image;

RILLE_ELEMENT rille_snapshot_image rille_snapshot_find(const rille_snapshot_job *job,
                                                       int64_t number) {
    const int64_t time = (job->first_image + number) / job->tables_per_step;
    const int64_t channel = job->first_image + number - time * job->tables_per_step;
    const rille_time_step step = job->steps[time];
    const rille_cell_table table = job->tables[step.first_table + channel];
    const rille_snapshot_image image = {job->cells + table.first_cell,
                                        job->entries + table.first_entry,
                                        job->sums + number * job->most_cells,
                                        number,
                                        table.cell_count,
                                        (step.first_row - job->first_row) * job->channels +
                                            channel - job->first_channel};
    return image;
}

/* It reads `together` samples before it needs the first. */
RILLE_ELEMENT void rille_snapshot_sum_cell(const rille_snapshot_job *job,
                                           const rille_sample_source *source,
                                           const rille_snapshot_image *image, int64_t cell,
                                           int together) {
    const int64_t spacing = job->per_channel ? job->channels : 1;
    const uint32_t end = image->cells[cell].end;
    rille_cell_sum sum = {0, 0, 0, 0};
    for (uint32_t first = cell > 0 ? image->cells[cell - 1].end : 0; first < end;
         first += together) {
        uint32_t entries[RILLE_MOST_TOGETHER];
        rille_sample samples[RILLE_MOST_TOGETHER];
        RILLE_UNROLLED
        for (int k = 0; k < together; k++)
            entries[k] = image->entries[first + k < end ? first + k : first];
        RILLE_UNROLLED
        for (int k = 0; k < together; k++)
            samples[k] =
                rille_sample_read(source, image->first_sample + (entries[k] >> 1) * spacing);
        RILLE_UNROLLED
        for (int k = 0; k < together; k++) {
            const double weight = first + k < end ? samples[k].weight : 0;
            sum.re += weight * samples[k].re;
            sum.im += weight * (entries[k] & 1 ? -samples[k].im : samples[k].im);
            sum.weight += weight;
            sum.samples += weight > 0;
        }
    }
    image->sums[cell] = sum;
}

/* An image's tally, and then the total of its weight grid. */
enum { RILLE_GRID_WEIGHT = RILLE_IMAGING_TALLY_COLUMNS, RILLE_TOTALS };
typedef struct {
    double of[RILLE_TOTALS];
} rille_snapshot_totals;

RILLE_ELEMENT bool rille_cell_is_centre(rille_cell cell) { return cell.u == 0 && cell.v == 0; }

RILLE_ELEMENT void rille_snapshot_count_cell(const rille_snapshot_job *job,
                                             const rille_snapshot_image *image, int64_t index,
                                             rille_snapshot_totals *totals) {
    const rille_cell cell = image->cells[index];
    const rille_cell_sum sum = image->sums[index];
    if (cell.u == RILLE_CELL_OUTSIDE) {
        totals->of[RILLE_IMAGING_TALLY_OUTSIDE] += sum.samples;
    } else if (sum.weight > 0) {
        totals->of[RILLE_IMAGING_TALLY_SAMPLES] += sum.samples;
        totals->of[RILLE_IMAGING_TALLY_WEIGHT] += sum.weight;
        totals->of[RILLE_GRID_WEIGHT] += !job->uniform                ? 2 * sum.weight
                                         : rille_cell_is_centre(cell) ? 1
                                                                      : 2;
    }
}

RILLE_ELEMENT void rille_snapshot_put(const rille_snapshot_job *job, void *array, int64_t at,
                                      double re, double im) {
    const rille_complex128 wide = {re, im};
    const rille_complex64 narrow = {(float)re, (float)im};
    if (job->source.is_double)
        ((rille_complex128 *)array)[at] = wide;
    else
        ((rille_complex64 *)array)[at] = narrow;
}

RILLE_ELEMENT int64_t rille_wrapped(int64_t index, int64_t size) {
    return index < 0 ? index + size : index;
}

RILLE_ELEMENT void rille_snapshot_put_grids(const rille_snapshot_job *job, int64_t number,
                                            rille_cell cell, rille_cell_sum sum) {
    for (int64_t sign = 1; sign >= -1; sign -= 2) {
        const int64_t at = (number * job->ny + rille_wrapped(sign * cell.v, job->ny)) * job->nx +
                           rille_wrapped(sign * cell.u, job->nx);
        rille_snapshot_put(job, job->grid, at, sum.re, (double)sign * sum.im);
        if (job->source.is_double)
            ((double *)job->weight_grid)[at] = sum.weight;
        else
            ((float *)job->weight_grid)[at] = (float)sum.weight;
    }
}

/* Row -v of the plane holds cell v, because y runs with m and x against l. */
RILLE_ELEMENT void rille_snapshot_place_cell(const rille_snapshot_job *job,
                                             const rille_snapshot_image *image, int64_t index,
                                             double scale) {
    const rille_cell cell = image->cells[index];
    rille_cell_sum sum = image->sums[index];
    const int64_t listed = image->number * job->most_cells + index;
    if (job->values && sum.weight == 0) rille_snapshot_put(job, job->values, listed, 0, 0);
    if (cell.u == RILLE_CELL_OUTSIDE || sum.weight == 0) return;
    if (rille_cell_is_centre(cell)) sum.re *= 2, sum.im = 0, sum.weight *= 2; /* its own mirror */
    if (job->uniform) sum.re /= sum.weight, sum.im /= sum.weight, sum.weight = 1;
    if (job->grid) rille_snapshot_put_grids(job, image->number, cell, sum);
    const int64_t row = rille_wrapped(-cell.v, job->ny), width = job->nx / 2 + 1,
                  top = image->number * job->ny;
    const rille_complex128 y = job->turn_y[row], x = job->turn_x[cell.u];
    const double turn_re = scale * (y.re * x.re - y.im * x.im),
                 turn_im = scale * (y.re * x.im + y.im * x.re);
    const double re = sum.re * turn_re - sum.im * turn_im, im = sum.re * turn_im + sum.im * turn_re;
    if (job->values) {
        const double share = rille_cell_is_centre(cell) ? 0.5 : 1;
        rille_snapshot_put(job, job->values, listed, share * re, share * im);
        return;
    }
    rille_snapshot_put(job, job->planes, (top + row) * width + cell.u, re, im);
    if (cell.u == 0) rille_snapshot_put(job, job->planes, (top + cell.v) * width, re, -im);
}

/* With no sample, NaN in the constant term makes every pixel NaN. */
RILLE_ELEMENT void rille_snapshot_finish(const rille_snapshot_job *job,
                                         const rille_snapshot_image *image,
                                         const rille_snapshot_totals *totals) {
    const int64_t number = image->number;
    const bool is_empty = totals->of[RILLE_IMAGING_TALLY_SAMPLES] == 0;
    const rille_cell_span span = {image->cells - job->cells, is_empty ? -1 : image->cell_count};
    for (int k = 0; k < RILLE_IMAGING_TALLY_COLUMNS; k++)
        job->tallies[number * RILLE_IMAGING_TALLY_COLUMNS + k] = totals->of[k];
    if (job->values)
        job->spans[number] = span;
    else if (is_empty)
        rille_snapshot_put(job, job->planes, number * job->ny * (job->nx / 2 + 1), NAN, 0);
}

#ifndef __cplusplus
extern const rille_snapshot_kernels rille_snapshot_cpu;
#endif

#endif
