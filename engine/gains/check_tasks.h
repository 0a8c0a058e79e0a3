/* Tasks of the check of a solve, which check.c explains. The gains that are being iterated are in
 * `next`, and those of the other solve in `other`. */
#ifndef RILLE_GAINS_CHECK_TASKS_H
#define RILLE_GAINS_CHECK_TASKS_H

#include "gains/step_tasks.h"

#define RILLE_DISTURBANCE 0.1 /* of each gain, at most */

/* From -1 to 1, by the output function of splitmix64. */
RILLE_ELEMENT double rille_jitter(uint64_t number) {
    uint64_t z = (number + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return (double)((z ^ z >> 31) >> 11) / 4503599627370496.0 - 1;
}

/* Gives `other` the gains, each moved in its own way. That way does not depend on the batch. */
RILLE_ELEMENT void rille_task_disturb(const rille_check_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const uint64_t first =
        (uint64_t)(solution % rille_solutions_each(batch)) * 2 * RILLE_CORRELATIONS;
    const rille_complex128 *gains = rille_entries_in(batch, job->solve.next, solution);
    rille_complex128 *other = rille_entries_in(batch, job->check.other, solution);
    rille_jones factor = {{{0}}};
    for (int k = 0; k < batch->entries; k++) {
        const uint64_t number = first + (rille_is_scalar(batch) ? 0 : 2 * k);
        const double size = batch->opts.phase_only ? 0 : RILLE_DISTURBANCE * rille_jitter(number),
                     angle = batch->opts.amplitude_only
                                 ? 0
                                 : RILLE_DISTURBANCE * rille_jitter(number + 1);
        factor.at[k] = k == 0 || k == batch->entries - 1
                           ? rille_z_scale(rille_z_polar(angle), 1 + size)
                           : rille_z(size, angle);
        other[k] = rille_z_multiply(gains[k], factor.at[k]);
    }
    /* The X-Y phases of like directions have false minima, so the second solve finds them anew. */
    const int32_t slot = rille_place_of(batch, solution).slot;
    if (job->solve.polarisation[batch->plan.direction_of[slot]] == RILLE_FAINTLY_POLARISED)
        other[1] =
            rille_z_multiply(other[1], rille_z_polar(RILLE_PI * rille_jitter(~(uint64_t)slot)));
    if (batch->entries != RILLE_CORRELATIONS) return;
    const rille_jones moved =
        rille_jones_multiply(rille_jones_load(gains, RILLE_CORRELATIONS), factor);
    for (int k = 0; k < RILLE_CORRELATIONS; k++) other[k] = moved.at[k];
}

RILLE_ELEMENT void rille_task_swap_solves(const rille_check_job *job, int64_t entry) {
    const rille_complex128 held = job->solve.next[entry];
    job->solve.next[entry] = job->check.other[entry];
    job->check.other[entry] = held;
}

/* The sums of these stand in for a maximum: their 16th root is at least that, and seldom twice. */
RILLE_ELEMENT rille_sums rille_towards_largest(double value) {
    const double square = value * value, fourth = square * square, eighth = fourth * fourth;
    const rille_sums sums = {eighth * eighth, 0};
    return sums;
}

RILLE_ELEMENT double rille_largest(rille_sums total) { return pow(total.first, 1.0 / 16); }

/* Before the step is taken. */
RILLE_ELEMENT rille_sums rille_task_find_worst(const rille_check_job *job, int interval,
                                               int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    if (!rille_is_running(batch, interval)) return rille_towards_largest(0);
    const int64_t solution = interval * rille_solutions_each(batch) + item;
    const rille_sums change =
        rille_relative_change(batch, rille_entries_in(batch, job->solve.gains, solution),
                              rille_entries_in(batch, job->solve.next, solution),
                              rille_least_gain(batch, &job->solve, interval, item));
    return rille_towards_largest(change.second > 0 ? change.first / change.second : 0);
}

RILLE_ELEMENT void rille_task_find_worst_end(const rille_check_job *job, int interval,
                                             rille_sums total) {
    if (rille_is_running(&job->batch, interval))
        job->batch.states[interval].worst = rille_largest(total) / job->batch.opts.step;
}

/* One solve's gain, with zeros for the entries that either solve lacks. */
RILLE_ELEMENT rille_jones rille_known_part(const rille_check_job *job,
                                           const rille_complex128 *solve, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_jones first = rille_jones_load(rille_entries_in(batch, job->solve.next, solution),
                                               batch->entries),
                      second = rille_jones_load(rille_entries_in(batch, job->check.other, solution),
                                                batch->entries);
    rille_jones gain = solve == job->solve.next ? first : second;
    for (int k = 0; k < RILLE_CORRELATIONS; k++)
        if (!rille_z_is_finite(first.at[k]) || !rille_z_is_finite(second.at[k]))
            gain.at[k] = rille_z(0, 0);
    return gain;
}

RILLE_ELEMENT rille_complex128 rille_phase_of(rille_complex128 value) {
    return rille_z_polar(rille_z_angle(value));
}

/* The factor that no data can fix, by which all antennas' gains may differ between two solves: a
 * phase for each polarisation, or one for both if the model has cross-hands. For full Jones it is a
 * matrix, whose determinant has the size 1. An item is [interval][slot][block]. */
RILLE_ELEMENT void rille_task_find_free_factor(const rille_check_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t each = batch->plan.slots * batch->plan.blocks;
    rille_jones overlap = {{{0}}}, power = {{{0}}}, factor = {{{0}}};
    for (int32_t antenna = 0; antenna < batch->plan.antennas; antenna++) {
        const int64_t solution =
            (item / each * batch->plan.antennas + antenna) * each + item % each;
        const rille_jones gain = rille_known_part(job, job->solve.next, solution),
                          other = rille_known_part(job, job->check.other, solution),
                          adjoint = rille_jones_adjoint(gain);
        overlap = rille_jones_add(overlap, 1, rille_jones_multiply(adjoint, other));
        power = rille_jones_add(power, 1, rille_jones_multiply(adjoint, gain));
    }
    if (batch->entries == RILLE_CORRELATIONS) {
        const rille_jones fit = rille_jones_multiply(rille_jones_invert(power), overlap);
        const double size = pow(rille_z_power(rille_jones_determinant(fit)), 0.25);
        if (size > 0) factor = rille_jones_add(factor, 1 / size, fit);
    } else if (job->solve
                   .polarisation[batch->plan.direction_of[item % each / batch->plan.blocks]] !=
               RILLE_UNPOLARISED) {
        factor.at[0] = factor.at[3] = rille_phase_of(rille_z_add(overlap.at[0], overlap.at[3]));
    } else {
        factor.at[0] = rille_phase_of(overlap.at[0]), factor.at[3] = rille_phase_of(overlap.at[3]);
    }
    job->check.free_factors[item] = factor;
}

/* How far a gain is from the other solve's, over its size. */
RILLE_ELEMENT rille_sums rille_task_compare_solves(const rille_check_job *job, int interval,
                                                   int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int64_t solution = interval * rille_solutions_each(batch) + item,
                  each = (int64_t)batch->plan.slots * batch->plan.blocks;
    const rille_jones gain = rille_known_part(job, job->solve.next, solution),
                      apart = rille_jones_add(
                          rille_known_part(job, job->check.other, solution), -1,
                          rille_jones_multiply(
                              gain, job->check.free_factors[interval * each + item % each]));
    const double least = rille_least_gain(batch, &job->solve, interval, item);
    double worst = 0;
    for (int row = 0; row < 2; row++)
        worst = fmax(worst,
                     rille_row_power(apart, row) / fmax(rille_row_power(gain, row), least * least));
    return rille_towards_largest(sqrt(worst));
}

RILLE_ELEMENT void rille_task_compare_solves_end(const rille_check_job *job, int interval,
                                                 rille_sums total) {
    rille_gains_state *state = &job->batch.states[interval];
    state->distance = rille_largest(total), state->slowness = 0;
    for (int32_t k = 0; k < job->history.mixers_each; k++)
        state->slowness = fmax(
            state->slowness, job->history.mixers[interval * job->history.mixers_each + k].slowness);
}

#endif
