/* Applying gains to one sample. */
#ifndef RILLE_GAINS_APPLY_TASKS_H
#define RILLE_GAINS_APPLY_TASKS_H

#include "gains/jones.h"

typedef struct {
    const rille_complex128 *gains;
    const int32_t *time_of_row, *place_of_channel, *antenna[2];
    int32_t base, channels, products, places, antennas, entries;
    int32_t product_of[RILLE_CORRELATIONS];
    bool correct, is_wide;
    const void *from;
    void *to;
    uint8_t *flag;  /* these two are changed in place */
    double *weight; /* may be NULL */
} rille_apply_job;

RILLE_ELEMENT rille_jones rille_factor_for(const rille_apply_job *job, int64_t row, int32_t channel,
                                           int side) {
    const int64_t place = (int64_t)(job->time_of_row[row] - job->base) * job->places +
                          job->place_of_channel[channel] - job->base;
    rille_jones gain = rille_jones_load(
        job->gains + (place * job->antennas + job->antenna[side][row] - job->base) * job->entries,
        job->entries);
    /* A polarisation that the data lack needs no gain. */
    const int32_t *has = job->product_of;
    if (job->entries == 2 && has[0] < 0 && has[1 + side] < 0) gain.at[0] = rille_z(1, 0);
    if (job->entries == 2 && has[3] < 0 && has[2 - side] < 0) gain.at[3] = rille_z(1, 0);
    return job->correct ? rille_jones_invert(gain) : gain;
}

RILLE_ELEMENT void rille_task_apply_gains(const rille_apply_job *job, int64_t sample) {
    const int64_t row = sample / job->channels, first = sample * job->products;
    const rille_jones p = rille_factor_for(job, row, (int32_t)(sample % job->channels), 0),
                      q = rille_factor_for(job, row, (int32_t)(sample % job->channels), 1);
    const bool is_full = job->entries == RILLE_CORRELATIONS,
               is_lost = !rille_jones_is_finite(p) || !rille_jones_is_finite(q);
    rille_jones value = {{{0}}};
    bool is_flagged = is_lost; /* full Jones spreads a flagged value over all the correlations */
    for (int k = 0; k < RILLE_CORRELATIONS; k++) {
        if (job->product_of[k] < 0) continue;
        if (job->correct || !is_lost)
            value.at[k] = rille_z_load(job->from, job->is_wide, first + job->product_of[k]);
        is_flagged |= is_full && job->flag[first + job->product_of[k]];
    }
    if (!is_lost) value = rille_jones_corrupt(p, value, q, is_full);
    for (int k = 0; k < RILLE_CORRELATIONS; k++) {
        if (job->product_of[k] < 0) continue;
        const int64_t at = first + job->product_of[k];
        rille_z_store(job->to, job->is_wide, at, value.at[k]);
        job->flag[at] |= is_flagged || !rille_z_is_finite(rille_z_load(job->to, job->is_wide, at));
        if (job->weight && !is_lost)
            job->weight[at] /= rille_row_power(p, k / 2) * rille_row_power(q, k % 2);
    }
}

#endif
