/* The snapshot imager's kernels, and their mathematics for one cell. They list the values of each
 * image's waves; see cell.h. The imager's own FFT starts from those lists, and for a library's they
 * are spread over half planes. */
#ifndef RILLE_IMAGING_SNAPSHOT_H
#define RILLE_IMAGING_SNAPSHOT_H

#include "core/complex.h"
#include "imaging/cell_tables.h"

typedef struct {
    double re, im;  /* of the sum of W V over a cell */
    double weight;  /* the sum of W */
    double samples; /* that have a weight */
} rille_cell_sum;

/* Sums over an image's cells: its tally, its weight grid, and the squares of its values. */
enum { RILLE_GRID_WEIGHT = RILLE_IMAGING_TALLY_COLUMNS, RILLE_VALUES_POWER, RILLE_TOTALS };
typedef struct {
    double of[RILLE_TOTALS];
} rille_snapshot_totals;

typedef struct {
    rille_sample_source source;
    int64_t first_row, first_channel, channels; /* of the slab that the source holds */

    const rille_time_step *steps;
    const rille_cell_table *tables;
    const rille_cell *cells;
    const uint32_t *entries;
    int64_t images_per_step;
    int64_t spacing;     /* of the samples that an entry's place counts */
    uint32_t place_bits; /* of an entry */
    int band;
    bool per_channel, uniform;

    int64_t first_image, image_count, ny, nx;
    const rille_complex128 *turn_y, *turn_x; /* the phases that centre a library's image */

    int64_t parts;                 /* in which an image's cells are summed */
    rille_snapshot_totals *totals; /* working memory, [image][part] */
    rille_cell_fft_job lists;      /* complex numbers are as precise as the source */
    void *planes;                  /* [image][ny][nx / 2 + 1], zeroed */
    void *grid, *weight_grid;      /* [image][ny][nx], zeroed; or NULL */
    double *tallies;
} rille_snapshot_job;

typedef struct {
    int cells_per_part;
    int fewest_images; /* that repay preparing the imager's own FFT */
    rille_status (*list_values)(rille_context *context, const rille_snapshot_job *job,
                                rille_error *err);
    rille_status (*fill_planes)(rille_context *context, const rille_snapshot_job *job,
                                rille_error *err);
    /* Sets the rows and the lanes, unless it cannot do this size. */
    void (*plan_fft)(const rille_context *context, rille_cell_fft *fft);
    rille_status (*run_fft)(rille_context *context, const rille_cell_fft *fft,
                            const rille_cell_fft_job *job, int64_t images, rille_error *err);
} rille_snapshot_kernels;

/* One image of a chunk. */
typedef struct {
    const rille_cell_table *table;
    const rille_cell *cells;
    const uint32_t *entries;
    const rille_wave *waves;
    int64_t number, first_sample;
    uint32_t absent_bit; /* set in the entries that are for other channels */
} rille_snapshot_image;

RILLE_ELEMENT rille_snapshot_image rille_snapshot_find(const rille_snapshot_job *job,
                                                       int64_t number) {
    const int64_t time = (job->first_image + number) / job->images_per_step;
    const int64_t channel = job->first_image + number - time * job->images_per_step;
    const rille_time_step step = job->steps[time];
    const rille_cell_table *table =
        job->tables + step.first_table + (job->band > 1 ? channel / RILLE_BAND : channel);
    const rille_snapshot_image image = {
        table,
        job->cells + table->first_cell,
        job->entries + table->first_entry,
        job->lists.waves + table->first_wave,
        number,
        (step.first_row - job->first_row) * job->channels + channel - job->first_channel,
        job->band > 1 ? 1U << (RILLE_BAND_SHIFT + channel % RILLE_BAND) : 0};
    return image;
}

RILLE_ELEMENT uint32_t rille_cell_start(const rille_snapshot_image *image, int64_t cell) {
    return cell > 0 ? image->cells[cell - 1].end : 0;
}

RILLE_ELEMENT int64_t rille_entry_sample(const rille_snapshot_job *job,
                                         const rille_snapshot_image *image, uint32_t entry) {
    return image->first_sample + ((entry & job->place_bits) >> 1) * job->spacing;
}

RILLE_ELEMENT rille_cell_sum rille_snapshot_sum_cell(const rille_snapshot_job *job,
                                                     const rille_snapshot_image *image,
                                                     int64_t cell) {
    rille_cell_sum sum = {0, 0, 0, 0};
    for (uint32_t k = rille_cell_start(image, cell); k < image->cells[cell].end; k++) {
        const uint32_t entry = image->entries[k];
        if (entry & image->absent_bit) continue;
        const rille_sample sample =
            rille_sample_read(&job->source, rille_entry_sample(job, image, entry));
        sum.re += sample.weight * sample.re;
        sum.im += sample.weight * (entry & 1 ? -sample.im : sample.im);
        sum.weight += sample.weight;
        sum.samples += sample.weight > 0;
    }
    return sum;
}

/* Each device has quicker sums for single precision: of a product without weights and flags, of one
 * with them, and of half the sum of two, as Stokes I is. */
typedef enum {
    RILLE_BARE_PRODUCT,
    RILLE_ONE_PRODUCT,
    RILLE_TWO_PRODUCTS,
    RILLE_ANY_SOURCE
} rille_source_kind;

RILLE_ELEMENT rille_source_kind rille_source_kind_of(const rille_sample_source *source) {
    if (source->is_double) return RILLE_ANY_SOURCE;
    if (source->combination == RILLE_HALF_SUM) return RILLE_TWO_PRODUCTS;
    if (source->combination != RILLE_STORED) return RILLE_ANY_SOURCE;
    return source->weight || source->flag ? RILLE_ONE_PRODUCT : RILLE_BARE_PRODUCT;
}

RILLE_ELEMENT void rille_snapshot_put(const rille_snapshot_job *job, void *array, int64_t at,
                                      double re, double im) {
    const rille_complex128 value = {re, im};
    rille_z_store(array, job->source.is_double, at, value);
}

RILLE_ELEMENT int64_t rille_negated(int64_t index, int64_t size) {
    return index ? size - index : 0;
}

RILLE_ELEMENT void rille_snapshot_put_grids(const rille_snapshot_job *job, int64_t number,
                                            rille_wave wave, rille_cell_sum sum) {
    const int64_t row = rille_wave_row(wave), u = rille_wave_u(wave);
    for (int mirror = 0; mirror < 2; mirror++) {
        const int64_t at =
            (number * job->ny + (mirror ? row : rille_negated(row, job->ny))) * job->nx +
            (mirror ? rille_negated(u, job->nx) : u);
        rille_snapshot_put(job, job->grid, at, sum.re, mirror ? -sum.im : sum.im);
        if (job->source.is_double)
            ((double *)job->weight_grid)[at] = sum.weight;
        else
            ((float *)job->weight_grid)[at] = (float)sum.weight;
    }
}

/* Lists a cell's value times `scale`, and counts it. */
RILLE_ELEMENT void rille_snapshot_list_cell(const rille_snapshot_job *job,
                                            const rille_snapshot_image *image, int64_t cell,
                                            rille_cell_sum sum, double scale,
                                            rille_snapshot_totals *totals) {
    const int32_t slot = image->cells[cell].slot;
    if (slot == RILLE_CELL_OUTSIDE) {
        totals->of[RILLE_IMAGING_TALLY_OUTSIDE] += sum.samples;
        return;
    }
    totals->of[RILLE_IMAGING_TALLY_SAMPLES] += sum.samples;
    totals->of[RILLE_IMAGING_TALLY_WEIGHT] += sum.weight;
    const bool is_centre = slot == 0 && rille_wave_is_constant(image->waves[0]);
    if (is_centre) sum.re *= 2, sum.im = 0, sum.weight *= 2; /* it is its own mirror */
    if (job->uniform && sum.weight > 0) sum.re /= sum.weight, sum.im /= sum.weight, sum.weight = 1;
    if (job->grid) rille_snapshot_put_grids(job, image->number, image->waves[slot], sum);
    if (is_centre) sum.re /= 2, sum.weight /= 2;
    totals->of[RILLE_GRID_WEIGHT] += 2 * sum.weight;
    totals->of[RILLE_VALUES_POWER] += sum.re * sum.re + sum.im * sum.im;
    rille_snapshot_put(job, job->lists.values, image->number * job->lists.most_slots + slot,
                       scale * sum.re, scale * sum.im);
}

/* The scale is known only after the values are listed, so the FFT applies it. That fails where it
 * or they come near the limits of float32. Then they must be listed again, scaled. */
RILLE_ELEMENT bool rille_snapshot_is_extreme(const rille_snapshot_totals *totals) {
    const double weight = totals->of[RILLE_GRID_WEIGHT], power = totals->of[RILLE_VALUES_POWER];
    return power > 1e50 || weight > 1e25 || (power > 0 && power < 1e-50) ||
           (weight > 0 && weight < 1e-25);
}

/* Cells first, first + step and so on. */
RILLE_ELEMENT void rille_snapshot_list_again(const rille_snapshot_job *job,
                                             const rille_snapshot_image *image, int first, int step,
                                             rille_snapshot_totals totals) {
    const double scale = 1 / totals.of[RILLE_GRID_WEIGHT];
    for (int64_t cell = first; cell < image->table->cell_count; cell += step)
        rille_snapshot_list_cell(job, image, cell, rille_snapshot_sum_cell(job, image, cell), scale,
                                 &totals);
}

RILLE_ELEMENT void rille_snapshot_finish(const rille_snapshot_job *job,
                                         const rille_snapshot_image *image,
                                         const rille_snapshot_totals *totals) {
    const rille_cell_table *table = image->table;
    rille_wave_span span = {table->first_wave, table->slots, table->columns, 1};
    if (!rille_snapshot_is_extreme(totals)) span.scale /= totals->of[RILLE_GRID_WEIGHT];
    if (totals->of[RILLE_IMAGING_TALLY_SAMPLES] == 0) span.scale = NAN;
    job->lists.spans[image->number] = span;
    for (int k = 0; k < RILLE_IMAGING_TALLY_COLUMNS; k++)
        job->tallies[image->number * RILLE_IMAGING_TALLY_COLUMNS + k] = totals->of[k];
}

/* Puts a wave into its half plane, centred and scaled, so that the FFT's output is final. With no
 * sample, NaN in the constant term makes every pixel NaN. */
RILLE_ELEMENT void rille_snapshot_spread(const rille_snapshot_job *job, int64_t number,
                                         int64_t slot) {
    const rille_wave_span span = job->lists.spans[number];
    const int64_t width = job->nx / 2 + 1, top = number * job->ny;
    if (span.scale != span.scale) {
        if (slot == 0) rille_snapshot_put(job, job->planes, top * width, NAN, 0);
        return;
    }
    const rille_wave wave = slot < span.slots ? job->lists.waves[span.first_wave + slot] : 0;
    if (!(wave & RILLE_WAVE_IS_USED)) return;
    const int64_t row = rille_wave_row(wave), u = rille_wave_u(wave);
    const rille_complex128 z =
        rille_z_multiply(rille_z_load(job->lists.values, job->source.is_double,
                                      number * job->lists.most_slots + slot),
                         rille_z_multiply(job->turn_y[row], job->turn_x[u]));
    const double scale = rille_wave_is_constant(wave) ? 2 * span.scale : span.scale;
    rille_snapshot_put(job, job->planes, (top + row) * width + u, scale * z.re, scale * z.im);
    if (u == 0 && row > 0)
        rille_snapshot_put(job, job->planes, (top + job->ny - row) * width, scale * z.re,
                           -scale * z.im);
}

#ifndef __cplusplus
extern const rille_snapshot_kernels rille_snapshot_cpu;

void rille_cell_fft_plan_cpu(const rille_context *context, rille_cell_fft *fft);
rille_status rille_cell_fft_run_cpu(rille_context *context, const rille_cell_fft *fft,
                                    const rille_cell_fft_job *job, int64_t images,
                                    rille_error *err);
#endif

#endif
