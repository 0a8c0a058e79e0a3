/* Building tables by FFT, and keeping them. A table for a B-spline of order p has each wave divided
 * by that spline's transform, (sin(pi x) / (pi x))^p at x cycles a cell (Unser 1999, IEEE Signal
 * Processing Magazine 16(6), 22). The spline then holds the wave exactly, and adds only aliases. */
#include "numeric/fft.h"
#include "numeric/sort.h"
#include "spectral/series.h"

enum { BATCH_CELLS = 1 << 20 }; /* small layers are transformed together, up to this many cells */

void rille_table_arrange(rille_table_layout *layout, int axes) {
    const unsigned inner = rille_layer_axes(layout, axes);
    int64_t stride = layout->cell_width;
    for (int is_inner = 1; is_inner >= 0; is_inner--) {
        for (int axis = axes - 1; axis >= 0; axis--) {
            if ((int)(inner >> axis & 1) != is_inner) continue;
            layout->stride[axis] = layout->cells[axis] > 1 ? stride : 0;
            stride *= layout->cells[axis];
        }
    }
}

static double count_cells(const rille_table_layout *layout, unsigned axes) {
    double cells = 1;
    for (int axis = 0; axes >> axis; axis++) cells *= axes >> axis & 1 ? layout->cells[axis] : 1;
    return cells;
}

double rille_table_cells(const rille_table_layout *layout, int axes) {
    return count_cells(layout, (1U << axes) - 1);
}

int64_t rille_table_layer_cells(const rille_table_layout *layout, int axes) {
    return (int64_t)count_cells(layout, rille_layer_axes(layout, axes));
}

/* A batch needs its spectra, its planes, and as much again for the FFT's own work. */
double rille_table_bytes(const rille_series *series, const rille_band *band,
                         const rille_table_layout *layout) {
    const int axes = band->waves.axes;
    const double cells = rille_table_cells(layout, axes),
                 batch = fmax(count_cells(layout, rille_layer_axes(layout, axes)), BATCH_CELLS);
    return (cells * layout->cell_width + 3.2 * fmin(batch, cells) * band->waves.width) *
               rille_dtype_size(series->dtype) +
           (double)band->waves.count * 2 * (sizeof(rille_share) + 2 * sizeof(int64_t));
}

static rille_transform transform_of(const rille_build_job *job) {
    const unsigned inner = rille_layer_axes(&job->layout, job->waves.axes);
    rille_transform transform = {
        RILLE_FFT_REAL_INVERSE, 0, job->is_wide, {1}, job->layers * job->waves.width};
    for (int axis = 0; axis < job->waves.axes; axis++)
        if (inner >> axis & 1) transform.length[transform.rank++] = job->layout.cells[axis];
    if (transform.rank == 0) transform.rank = 1;
    return transform;
}

/* Its place in a layer's half spectrum, or -1 if it is in the other half. */
static int64_t place_of(const rille_table_layout *layout, unsigned inner, const int32_t *numbers,
                        int sign) {
    int64_t place = 0;
    for (int axis = 0; inner >> axis; axis++) {
        if (!(inner >> axis & 1)) continue;
        const int32_t cells = layout->cells[axis],
                      room = inner >> axis == 1 ? cells / 2 + 1 : cells,
                      cell = (sign * numbers[axis] / layout->repeats[axis] % cells + cells) % cells;
        if (cell >= room) return -1;
        place = place * room + cell;
    }
    return place;
}

/* Half, since a wave is shared with its mirror image. It undoes the spline's smoothing too. */
static double gain_of(const rille_table_layout *layout, int axes, const int32_t *numbers) {
    double gain = 0.5;
    for (int axis = 0; axis < axes && layout->order; axis++) {
        const double angle = RILLE_PI * numbers[axis] / layout->repeats[axis] / layout->cells[axis];
        if (angle != 0 && layout->cells[axis] > 1)
            gain *= __builtin_powi(angle / sin(angle), layout->order);
    }
    return gain;
}

/* Each share's place, with twice its wave and a bit for the mirror image. Gives their count. */
static int64_t list_shares(const rille_waves *waves, const rille_table_layout *layout,
                           rille_keyed *items) {
    const unsigned inner = rille_layer_axes(layout, waves->axes);
    int64_t count = 0;
    for (int64_t k = 0; k < 2 * waves->count; k++) {
        const int64_t place =
            place_of(layout, inner, waves->numbers + k / 2 * waves->axes, k % 2 ? -1 : 1);
        if (place >= 0) items[count++] = (rille_keyed){place, k};
    }
    return count;
}

/* Sorts the waves by their entries, so that no two threads add to one. */
static rille_status plan_shares(const rille_waves *waves, rille_kept_table *kept,
                                rille_error *err) {
    rille_build_job *job = &kept->job;
    RILLE_SCRATCH rille_keyed *items = NULL;
    RILLE_SCRATCH rille_share *shares = NULL;
    RILLE_SCRATCH int64_t *places = NULL;
    RILLE_TRY(RILLE_ALLOCATE(4 * waves->count, &items, err));
    const int64_t count = list_shares(waves, &job->layout, items);
    rille_sort_keyed(kept->memory.context, items, items + count, count);
    RILLE_TRY(rille_interrupt_check(kept->memory.context, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &shares, err));
    RILLE_TRY(RILLE_ALLOCATE(2 * count + 1, &places, err));
    int64_t *firsts = places + count;
    for (int64_t k = 0; k < count; k++) {
        const int64_t wave = items[k].value / 2;
        shares[k] =
            (rille_share){(int32_t)wave, items[k].value % 2 ? -1 : 1,
                          gain_of(&job->layout, waves->axes, waves->numbers + wave * waves->axes)};
        if (k == 0 || items[k].key != items[k - 1].key)
            places[job->entries++] = (int64_t)items[k].key;
        firsts[job->entries] = k + 1;
    }
    RILLE_TRY(RILLE_KEEP(&kept->memory, shares, count, &job->shares, err));
    RILLE_TRY(RILLE_KEEP(&kept->memory, places, job->entries, &job->places, err));
    return RILLE_KEEP(&kept->memory, firsts, job->entries + 1, &job->first_share, err);
}

static void drop(rille_kept_table *kept) {
    rille_arena_clear(&kept->memory);
    *kept = (rille_kept_table){0};
}

static rille_status plan_table(const rille_series *series, const rille_band *band,
                               const rille_table_layout *layout, rille_kept_table *kept,
                               rille_error *err) {
    rille_build_job *job = &kept->job;
    const int axes = band->waves.axes;
    kept->memory.context = series->context;
    *job = rille_build_job_of(band, layout, series->dtype == RILLE_FLOAT64);
    const rille_transform transform = transform_of(job);
    const int64_t last = transform.length[transform.rank - 1];
    job->layer_cells = rille_table_layer_cells(layout, axes);
    job->spectrum_size = job->layer_cells / last * (last / 2 + 1);
    RILLE_OWNED rille_array *waves = NULL;
    if (RILLE_KERNELS(spectral, series->context)->plan_subgrids)
        RILLE_TRY(RILLE_RUN(spectral, series->context, err, plan_subgrids, job, &waves));
    RILLE_TRY(waves ? rille_arena_hold(&kept->memory, waves, &job->subgrid_waves, err)
                    : plan_shares(&band->waves, kept, err));
    return rille_arena_reserve(&kept->memory,
                               (int64_t)rille_table_cells(layout, axes) * layout->cell_width,
                               rille_dtype_size(series->dtype), &job->table, err);
}

/* Coefficients are finite, and each dataset is in its own unit, so it does no harm if the
 * FFT pairs planes (see rille_fft_may_pair). */
static rille_status fill_batch(const rille_series *series, rille_build_job job, rille_error *err) {
    RILLE_OWNED rille_array *spectra = NULL, *planes = NULL;
    const rille_transform transform = transform_of(&job);
    RILLE_TRY(rille_array_create(series->context, series->dtype,
                                 RILLE_SHAPE(transform.batch, job.spectrum_size, 2), &spectra,
                                 err));
    RILLE_TRY(rille_array_create(series->context, series->dtype,
                                 RILLE_SHAPE(transform.batch, job.layer_cells), &planes, err));
    job.spectra = spectra->data;
    job.planes = planes->data;
    RILLE_TRY(rille_array_clear(spectra, err));
    RILLE_TRY(
        RILLE_RUN(spectral, series->context, err, fill_spectrum, &job, job.layers * job.entries));
    RILLE_TRY(RILLE_KERNELS(fft, series->context)
                  ->execute(series->context, &transform, job.spectra, job.planes, err));
    return RILLE_RUN(spectral, series->context, err, interleave, &job);
}

static rille_status fill_table(const rille_series *series, rille_build_job job, rille_error *err) {
    const int64_t layers =
                      (int64_t)rille_table_cells(&job.layout, job.waves.axes) / job.layer_cells,
                  batch = rille_larger(1, BATCH_CELLS / job.layer_cells);
    for (; job.first_layer < layers; job.first_layer += batch) {
        job.layers = rille_smaller(batch, layers - job.first_layer);
        RILLE_TRY(job.subgrid_waves
                      ? RILLE_RUN(spectral, series->context, err, fill_by_subgrids, &job)
                      : fill_batch(series, job, err));
        if (layers > batch)
            RILLE_TRY(rille_progress_report(series->context, "table", job.first_layer + job.layers,
                                            layers, err));
    }
    return RILLE_OK;
}

static rille_kept_table *slot_of(rille_band *band, const rille_choice *choice) {
    return &band->kept[choice->layout.order > 0][choice->method == RILLE_LOOKUP_SLICE];
}

static uint64_t origin_of(const rille_demand *demand, const rille_choice *choice, int axis) {
    const bool is_fixed = choice->method == RILLE_LOOKUP_SLICE && !(demand->varying >> axis & 1);
    return is_fixed ? demand->origin[axis] : 0;
}

static bool has_layout(const rille_kept_table *kept, const rille_table_layout *layout) {
    return kept->job.table && memcmp(&kept->job.layout, layout, sizeof *layout) == 0;
}

bool rille_table_is_kept(rille_band *band, const rille_demand *demand, const rille_choice *choice) {
    const rille_kept_table *kept = slot_of(band, choice);
    for (int axis = 0; axis < band->waves.axes; axis++)
        if (kept->job.origin[axis] != origin_of(demand, choice, axis)) return false;
    return kept->is_filled && has_layout(kept, &choice->layout);
}

bool rille_table_is_free(rille_band *band, const rille_demand *demand, const rille_choice *choice) {
    return slot_of(band, choice)->is_paid_for && rille_table_is_kept(band, demand, choice);
}

rille_status rille_table_provide(rille_series *series, rille_band *band, const rille_demand *demand,
                                 const rille_choice *choice, const void **table, rille_error *err) {
    rille_kept_table *kept = slot_of(band, choice);
    if (!rille_table_is_kept(band, demand, choice)) {
        const double others = (double)(rille_band_kept_bytes(band) - kept->memory.bytes);
        if (others + rille_table_bytes(series, band, &choice->layout) >
            (double)rille_band_budget(series, band, &demand->opts))
            rille_band_forget(band);
        if (!has_layout(kept, &choice->layout)) {
            drop(kept);
            RILLE_TRY(plan_table(series, band, &choice->layout, kept, err));
        }
        kept->is_filled = false;
        for (int axis = 0; axis < band->waves.axes; axis++)
            kept->job.origin[axis] = origin_of(demand, choice, axis);
        RILLE_TRY(fill_table(series, kept->job, err));
        kept->is_filled = true;
    }
    kept->is_paid_for = true;
    *table = kept->job.table;
    return RILLE_OK;
}

int64_t rille_band_kept_bytes(const rille_band *band) {
    int64_t bytes = 0;
    for (int k = 0; k < 4; k++) bytes += band->kept[k / 2][k % 2].memory.bytes;
    return bytes;
}

void rille_series_start_afresh(rille_series *series) {
    for (rille_band *band = series->bands; band < series->bands + series->band_count; band++) {
        for (int k = 0; k < 4; k++) band->kept[k / 2][k % 2].is_paid_for = false;
        band->spent = 0;
    }
}

void rille_band_forget(rille_band *band) {
    for (int k = 0; k < 4; k++) drop(&band->kept[k / 2][k % 2]);
    band->spent = 0;
}
