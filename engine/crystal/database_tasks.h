/* The kernels that turn a crystal's solved values into its strongest rows; see database.c. */
#ifndef RILLE_CRYSTAL_DATABASE_TASKS_H
#define RILLE_CRYSTAL_DATABASE_TASKS_H

#include "core/tasks.h"
#include "crystal/job.h"

/* The entries of one transform over the three Bunge angles. */
RILLE_ELEMENT int64_t rille_family_volume(const rille_family_job *job) {
    return (int64_t)(job->size / 2) * job->size * (job->size / 4);
}

/* A row's coefficient. The FFT has left the rows in the order [theta][phi1][Phi][phi2]. */
RILLE_ELEMENT rille_complex128 rille_family_coefficient(const rille_family_job *job, int member,
                                                        int64_t harmonic, int64_t place) {
    return job->spectra[(member * job->harmonics + harmonic) * rille_family_volume(job) + place];
}

/* An item is one wave number of theta at one solved orientation. Its sum over theta goes to that
 * orientation and to its images. A twist in phi1 makes periodic what half a turn would negate. */
RILLE_ELEMENT void rille_task_unfold(const rille_family_job *job, int64_t item) {
    const int32_t size = job->size, half = size / 2, quarter = size / 4,
                  harmonic = (int32_t)(item % job->harmonics),
                  solved = (int32_t)(item / job->harmonics), last = solved % quarter,
                  tilt = solved / quarter % (quarter + 1), first = solved / quarter / (quarter + 1);
    const double *values = job->values + (int64_t)solved * half * RILLE_CRYSTAL_VALUES;
    rille_complex128 sums[RILLE_FAMILY_MOST] = {{0, 0}};
    for (int32_t theta = 0, phase = job->family.first_parity * first; theta < half; theta++) {
        RILLE_WRITTEN_OUT
        for (int k = 0; k < RILLE_FAMILY_MOST; k++)
            sums[k] = rille_z_add(
                sums[k], rille_z_scale(job->circle[phase],
                                       values[theta * RILLE_CRYSTAL_VALUES + job->family.sets[k]]));
        phase += 2 * harmonic + job->family.theta_parity;
        if (phase >= size) phase -= size;
    }
    const int32_t back = (quarter - last) % quarter;
    RILLE_WRITTEN_OUT
    for (int k = 0; k < RILLE_FAMILY_MOST; k++) {
        if (k >= job->family.count) break;
        rille_complex128 *plane = job->samples +
                                  (k * job->harmonics + harmonic) * rille_family_volume(job) +
                                  (int64_t)first * size * quarter;
        const rille_complex128 own = rille_z_scale(sums[k], job->scales[k]),
                               mirrored = rille_z_scale(own, job->family.first_parity ? -1 : 1);
        plane[tilt * quarter + last] = plane[(half + tilt) * quarter + back] = own;
        if (tilt > 0 && tilt < quarter)
            plane[(half - tilt) * quarter + back] = plane[(size - tilt) * quarter + last] =
                mirrored;
    }
}

/* 2 for a row that stands for its mirror image too, and else 1. */
RILLE_ELEMENT double rille_theta_weight(int64_t number, int32_t size) {
    return number == 0 || 2 * number == size ? 1 : 2;
}

/* A dataset's mean square, and its variance. */
RILLE_ELEMENT rille_sums rille_task_add_powers(const rille_family_job *job, int member,
                                               int64_t at) {
    const int64_t number = at / rille_family_volume(job) * 2 + job->family.theta_parity;
    const double power = rille_theta_weight(number, job->size) *
                         rille_z_power(rille_family_coefficient(job, member, 0, at));
    const rille_sums sums = {power, at == 0 && number == 0 ? 0 : power};
    return sums;
}

RILLE_ELEMENT void rille_task_add_powers_end(const rille_family_job *job, int member,
                                             rille_sums sums) {
    job->powers[member] = sums;
}

/* Scores are in row-major order, which a stable sort then keeps among equals. */
RILLE_ELEMENT void rille_task_score_row(const rille_family_job *job, int64_t at) {
    const int64_t harmonic = at / rille_family_volume(job), place = at % rille_family_volume(job);
    double score = at == 0 && job->family.theta_parity == 0 ? -INFINITY : 0;
    for (int k = 0; k < job->family.count; k++)
        if (job->powers[k].second > 1e-24)
            score -= rille_z_power(rille_family_coefficient(job, k, harmonic, place)) /
                     job->powers[k].second;
    job->scores[place * job->harmonics + harmonic] = score;
}

RILLE_ELEMENT void rille_task_keep_row(const rille_family_job *job, int64_t rank) {
    const int32_t quarter = job->size / 4, harmonic = (int32_t)(job->order[rank] % job->harmonics),
                  place = (int32_t)(job->order[rank] / job->harmonics);
    rille_family_row *row = job->rows + rank;
    row->score = job->scores[job->order[rank]];
    row->numbers[0] = place / quarter / job->size * 2 + job->family.first_parity;
    row->numbers[1] = place / quarter % job->size;
    row->numbers[2] = place % quarter * 4;
    row->numbers[3] = harmonic * 2 + job->family.theta_parity;
    for (int k = 0; k < job->family.count; k++)
        row->coefficients[k] = rille_family_coefficient(job, k, harmonic, place);
}

#endif
