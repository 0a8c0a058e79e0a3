/* Filling a table's spectra, and reading the table. */
#ifndef RILLE_SPECTRAL_TABLE_TASKS_H
#define RILLE_SPECTRAL_TABLE_TASKS_H

#include "spectral/job.h"

#define REAL double
#define TYPED(name) name##_weights
#include "spectral/spline_template.h"
#undef REAL
#undef TYPED

RILLE_ELEMENT void rille_place_layer(const rille_build_job *job, int64_t layer, uint64_t *turns) {
    const rille_table_layout *layout = &job->layout;
    const int64_t offset = layer * job->layer_cells * layout->cell_width;
    RILLE_UNROLLED
    for (int axis = 0; axis < RILLE_MAX_RANK; axis++) {
        turns[axis] = job->origin[axis];
        if (layout->stride[axis] == 0) continue;
        const int64_t cell = offset / layout->stride[axis] % layout->cells[axis];
        turns[axis] += rille_turn_of_ratio(cell, layout->cells[axis]) / layout->repeats[axis];
    }
}

/* An item is one entry of one layer. Its shares are added in a fixed order. */
RILLE_ELEMENT void rille_task_fill_spectrum(const rille_build_job *job, int64_t item) {
    const int64_t layer = item / job->entries, entry = item % job->entries;
    const int width = job->waves.width;
    uint64_t turns[RILLE_MAX_RANK];
    rille_complex128 sums[RILLE_BAND] = {{0, 0}};
    rille_place_layer(job, job->first_layer + layer, turns);
    for (int64_t k = job->first_share[entry]; k < job->first_share[entry + 1]; k++) {
        const rille_share share = job->shares[k];
        const rille_complex128 *own = job->waves.coefficients + (int64_t)share.wave * width,
                               factor = rille_z_scale(
                                   rille_phasor(rille_wave_phase(&job->waves, share.wave, turns)),
                                   share.gain);
        RILLE_UNROLLED
        for (int set = 0; set < RILLE_BAND; set++) {
            if (set >= width) continue;
            const rille_complex128 term = rille_z_multiply(own[set], factor);
            sums[set] = rille_z_add(sums[set], rille_z(term.re, share.sign * term.im));
        }
    }
    RILLE_UNROLLED
    for (int set = 0; set < RILLE_BAND; set++)
        if (set < width && job->units[set] > 0)
            rille_z_store(job->spectra, job->is_wide,
                          (layer * width + set) * job->spectrum_size + job->places[entry],
                          rille_z(sums[set].re / job->units[set], sums[set].im / job->units[set]));
}

RILLE_ELEMENT uint32_t rille_cell_of(const rille_table_layout *layout, int axis, uint32_t index) {
    return layout->repeats[axis] > 1 ? index % (uint32_t)layout->cells[axis] : index;
}

/* Where a point of the grid is in the table. */
RILLE_ELEMENT int64_t rille_cell_offset(const rille_lookup_job *job, int64_t point) {
    int64_t offset = 0;
    for (int axis = 0; axis < job->points.axes; axis++)
        offset += rille_cell_of(&job->layout, axis, rille_point_index(&job->points, point, axis)) *
                  job->layout.stride[axis];
    return offset;
}

/* The cells round a point, on the axes that have several. */
typedef struct {
    int axes;
    int64_t offsets[RILLE_MAX_RANK][RILLE_MOST_ORDER];
    double weights[RILLE_MAX_RANK][RILLE_MOST_ORDER];
} rille_stencil;

RILLE_ELEMENT void rille_find_stencil(const rille_lookup_job *job, int64_t point,
                                      rille_stencil *stencil) {
    const rille_table_layout *layout = &job->layout;
    stencil->axes = 0;
    for (int axis = 0; axis < job->points.axes; axis++) {
        const int32_t cells = layout->cells[axis];
        if (cells == 1) continue;
        const uint64_t turn = rille_point_turn(&job->points, point, axis) * layout->repeats[axis];
        const int32_t first = rille_spline_weights(layout->order, (double)turn * 0x1p-64 * cells,
                                                   stencil->weights[stencil->axes]);
        for (int k = 0; k < layout->order; k++)
            stencil->offsets[stencil->axes][k] = (first + k + cells) % cells * layout->stride[axis];
        stencil->axes++;
    }
}

RILLE_ELEMENT void rille_task_interpolate(const rille_lookup_job *job, int64_t point) {
    rille_stencil stencil;
    rille_find_stencil(job, point, &stencil);
    /* The taps are counted through as digits. Products of the earlier digits are kept. */
    int taps[RILLE_MAX_RANK] = {0};
    int64_t offsets[RILLE_MAX_RANK + 1] = {0};
    double weights[RILLE_MAX_RANK + 1] = {1}, sums[RILLE_BAND] = {0};
    for (int axis = 0; axis >= 0;) {
        for (; axis < stencil.axes; axis++) {
            offsets[axis + 1] = offsets[axis] + stencil.offsets[axis][taps[axis]];
            weights[axis + 1] = weights[axis] * stencil.weights[axis][taps[axis]];
        }
        RILLE_UNROLLED
        for (int set = 0; set < RILLE_BAND; set++)
            if (set < job->waves.width)
                sums[set] +=
                    weights[axis] * rille_real_load(job->table, job->is_wide, offsets[axis] + set);
        while (--axis >= 0 && ++taps[axis] == job->layout.order) taps[axis] = 0;
    }
    RILLE_UNROLLED
    for (int set = 0; set < RILLE_BAND; set++)
        if (set < job->waves.width)
            rille_real_store(job->results, job->is_wide, point * job->datasets + set, sums[set]);
}

#endif
