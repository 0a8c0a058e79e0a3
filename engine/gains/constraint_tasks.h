/* The constraints, which change `next`: antenna groups, smoothness, and those of a mode. */
#ifndef RILLE_GAINS_CONSTRAINT_TASKS_H
#define RILLE_GAINS_CONSTRAINT_TASKS_H

#include "gains/places.h"

#define RILLE_MOST_TEC 4.73 /* TECU between an antenna and the reference, as a rule */
#define RILLE_WIDER 20 /* times as far goes the search for a TEC that does not fit within that */

/* An item is [interval][group][slot, block and entry]. */
RILLE_ELEMENT void rille_task_tie_group(const rille_constraint_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int64_t each = (int64_t)batch->plan.slots * batch->plan.blocks * batch->entries,
                  group = item / each % job->constraints.group_count;
    const int32_t interval = (int32_t)(item / each / job->constraints.group_count);
    if (!rille_is_running(batch, interval)) return;
    rille_complex128 *next = rille_entries_in(batch, job->solve.next,
                                              rille_solution_at(batch, interval, 0, 0, 0)) +
                             item % each,
                     sum = {0};
    double count = 0;
    for (int32_t k = 0; k < batch->plan.antennas; k++)
        if (job->constraints.group_of[k] == group && rille_z_is_finite(next[k * each]))
            sum = rille_z_add(sum, next[k * each]), count++;
    for (int32_t k = 0; k < batch->plan.antennas; k++)
        if (job->constraints.group_of[k] == group)
            next[k * each] = rille_z_scale(sum, count > 0 ? 1 / count : NAN);
}

/* The weights of an antenna's blocks. */
RILLE_ELEMENT const rille_sums *rille_survey_of(const rille_gains_batch *batch,
                                                rille_gains_place place) {
    return batch->survey +
           ((int64_t)place.interval * batch->plan.antennas + place.antenna) * batch->plan.blocks;
}

/* An item is one entry. The result goes to `spare`. */
RILLE_ELEMENT void rille_task_smooth_entry(const rille_constraint_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, item / batch->entries);
    if (!rille_is_running(batch, place.interval)) return;
    const rille_gains_band own = job->constraints.bands[place.block];
    const double scale =
        own.scale /
        (job->constraints.direction_factors
             ? job->constraints.direction_factors[batch->plan.direction_of[place.slot]]
             : 1) /
        (job->constraints.antenna_factors ? job->constraints.antenna_factors[place.antenna] : 1);
    rille_complex128 sum = {0};
    double total = 0;
    for (int32_t k = own.window.first; k < own.window.end; k++) {
        const int32_t block = job->constraints.bands[k].nth_lowest;
        const rille_complex128 gain =
            job->solve.next[item + (int64_t)(block - place.block) * batch->entries];
        const double x = (own.frequency - job->constraints.bands[block].frequency) * scale;
        if (!rille_z_is_finite(gain) || (batch->opts.smoothness.truncate && fabs(x) > 1)) continue;
        if (job->constraints.bands[block].spectral_window != own.spectral_window) continue;
        const double weight = exp(-9 * x * x) * rille_survey_of(batch, place)[block].first;
        sum = rille_z_add(sum, rille_z_scale(gain, weight));
        total += weight;
    }
    job->constraints.spare[item] =
        total > 0 ? rille_z(sum.re / total, sum.im / total) : rille_z(NAN, NAN);
}

/* Takes any smoothed value, and keeps its phase or its amplitude alone if the mode says so. */
RILLE_ELEMENT void rille_task_settle_entry(const rille_constraint_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    if (!rille_is_running(batch, rille_place_of(batch, item / batch->entries).interval)) return;
    const rille_complex128 gain =
        batch->opts.smoothness.width > 0 ? job->constraints.spare[item] : job->solve.next[item];
    job->solve.next[item] = batch->opts.phase_only       ? rille_z_unit(gain)
                            : batch->opts.amplitude_only ? rille_z(sqrt(rille_z_power(gain)), 0)
                                                         : gain;
}

/* The first antenna that is solved in over a fifth of the blocks; failing that, the one in most. */
RILLE_ELEMENT void rille_task_choose_reference(const rille_constraint_job *job, int64_t interval) {
    const rille_gains_batch *batch = &job->batch;
    int32_t most = -1;
    for (int32_t antenna = 0; antenna < batch->plan.antennas && 5 * most <= batch->plan.blocks;
         antenna++) {
        int32_t solved = 0;
        for (int32_t block = 0; block < batch->plan.blocks; block++)
            solved += rille_z_is_finite(
                *rille_entries_in(batch, job->solve.next,
                                  rille_solution_at(batch, (int32_t)interval, antenna, 0, block)));
        if (solved > most) most = solved, batch->states[interval].reference = antenna;
    }
}

/* Puts a solution's phase from the reference, and its weight, into `spare`. */
RILLE_ELEMENT void rille_task_refer_phase(const rille_constraint_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    const int32_t reference = rille_solution_at(
        batch, place.interval, batch->states[place.interval].reference, place.slot, place.block);
    const double phase =
        rille_z_angle(rille_z_correlate(*rille_entries_in(batch, job->solve.next, solution),
                                        *rille_entries_in(batch, job->solve.next, reference)));
    job->constraints.spare[solution] =
        rille_is_finite(phase) ? rille_z(phase, rille_survey_of(batch, place)[place.block].first)
                               : rille_z(0, 0);
}

RILLE_ELEMENT double rille_tec_phase(const rille_gains_constraints *constraints, int32_t block,
                                     double tec) {
    return RILLE_GAINS_TEC_PHASE * tec / constraints->bands[block].frequency;
}

RILLE_ELEMENT double rille_tec_cost(const rille_gains_batch *batch,
                                    const rille_gains_constraints *constraints,
                                    const rille_complex128 *phases, double tec, double offset) {
    double cost = 0;
    for (int32_t block = 0; block < batch->plan.blocks; block++) {
        const double turns =
            (phases[block].re - offset - rille_tec_phase(constraints, block, tec)) / (2 * RILLE_PI);
        cost += phases[block].im * fabs(turns - rint(turns));
    }
    return cost;
}

/* The constant phase that suits a TEC: the mean on the circle, then moved by some bisections to
 * the weighted median, which is what minimises the cost. */
RILLE_ELEMENT double rille_tec_offset(const rille_gains_batch *batch,
                                      const rille_gains_constraints *constraints,
                                      const rille_complex128 *phases, double tec, int bisections) {
    if (batch->opts.mode != RILLE_TEC_AND_PHASE) return 0;
    rille_complex128 sum = {0};
    for (int32_t block = 0; block < batch->plan.blocks; block++)
        sum =
            rille_z_add(sum, rille_z_scale(rille_z_polar(phases[block].re -
                                                         rille_tec_phase(constraints, block, tec)),
                                           phases[block].im));
    double offset = rille_z_angle(sum), reach = 0.5;
    for (int k = 0; k < bisections; k++, reach /= 2) {
        double balance = 0;
        for (int32_t block = 0; block < batch->plan.blocks; block++) {
            const double turns =
                (phases[block].re - offset - rille_tec_phase(constraints, block, tec)) /
                (2 * RILLE_PI);
            balance += copysign(phases[block].im, turns - rint(turns));
        }
        offset += copysign(reach, balance);
    }
    return offset;
}

typedef struct {
    double tec, cost;
} rille_tec_trial;

RILLE_ELEMENT rille_tec_trial rille_try_tec(const rille_gains_batch *batch,
                                            const rille_gains_constraints *constraints,
                                            const rille_complex128 *phases, double tec,
                                            int bisections) {
    const rille_tec_trial trial = {
        tec, rille_tec_cost(batch, constraints, phases, tec,
                            rille_tec_offset(batch, constraints, phases, tec, bisections))};
    return trial;
}

/* Golden sections of one window. */
RILLE_ELEMENT rille_tec_trial rille_search_tec(const rille_gains_batch *batch,
                                               const rille_gains_constraints *constraints,
                                               const rille_complex128 *phases, double middle,
                                               int sections, int bisections) {
    const double share = 0.3819660112501051;
    double near = middle - constraints->tec_window / 2, far = middle + constraints->tec_window / 2;
    rille_tec_trial best =
        rille_try_tec(batch, constraints, phases, near + share * (far - near), bisections);
    for (int k = 0; k < sections; k++) {
        const rille_tec_trial trial = rille_try_tec(
            batch, constraints, phases, best.tec + share * (far - best.tec), bisections);
        if (trial.cost < best.cost)
            near = best.tec, best = trial;
        else
            far = near, near = trial.tec;
    }
    return best;
}

/* Windows are tried outwards from the middle, so that of equal fits the nearer wins. */
RILLE_ELEMENT rille_tec_trial rille_survey_tec(const rille_gains_batch *batch,
                                               const rille_gains_constraints *constraints,
                                               const rille_complex128 *phases, double weight,
                                               double middle, double reach) {
    rille_tec_trial best = {0, INFINITY};
    for (int k = 0, out = 0; (out - 0.5) * constraints->tec_window < reach;
         k++, out = (k + 1) / 2) {
        const rille_tec_trial trial =
            rille_search_tec(batch, constraints, phases,
                             middle + (k % 2 ? out : -out) * constraints->tec_window, 14, 0);
        if (trial.cost < best.cost - 2e-4 * weight) best = trial;
    }
    return best;
}

/* The cost that noise would give, by the second differences of the phases that a TEC leaves. */
RILLE_ELEMENT double rille_tec_roughness(const rille_gains_batch *batch,
                                         const rille_gains_constraints *constraints,
                                         const rille_complex128 *phases, double tec) {
    double sum = 0, earlier = 0, latest = 0;
    for (int32_t block = 0, seen = 0; block < batch->plan.blocks; block++) {
        if (phases[block].im == 0) continue;
        const double now = (phases[block].re - rille_tec_phase(constraints, block, tec)) /
                           (2 * RILLE_PI),
                     bend = now - 2 * latest + earlier;
        if (seen++ >= 2) sum += phases[block].im * fabs(bend - rint(bend));
        earlier = latest, latest = now;
    }
    return sum / sqrt(6.0);
}

/* The usual range serves unless it leaves more than noise would, or a twentieth of a turn. A TEC
 * beyond it must then fit so much better that chance would do so once in a thousand times. */
RILLE_ELEMENT double rille_find_tec(const rille_gains_batch *batch,
                                    const rille_gains_constraints *constraints,
                                    const rille_complex128 *phases, double weight) {
    const double usual =
        rille_survey_tec(batch, constraints, phases, weight, 0, RILLE_MOST_TEC).tec;
    const double cost = rille_search_tec(batch, constraints, phases, usual, 30, 20).cost;
    int32_t spare = batch->opts.mode == RILLE_TEC_AND_PHASE ? -2 : -1; /* blocks */
    for (int32_t block = 0; block < batch->plan.blocks; block++) spare += phases[block].im > 0;
    if (spare < 1 || cost < 1e-4 * weight ||
        cost < fmin(2 * rille_tec_roughness(batch, constraints, phases, usual), 0.05 * weight))
        return usual;
    const double far =
        rille_survey_tec(batch, constraints, phases, weight, 0, RILLE_WIDER * RILLE_MOST_TEC).tec;
    return rille_search_tec(batch, constraints, phases, far, 30, 20).cost <
                   cost * pow(1e-3 / RILLE_WIDER, 1.0 / spare)
               ? far
               : usual;
}

/* A check's disturbed phases could not prove a TEC beyond the usual range, so it looks about the
 * one that it checks. */
RILLE_ELEMENT double rille_first_tec(const rille_gains_batch *batch,
                                     const rille_gains_constraints *constraints,
                                     const rille_complex128 *phases, double weight, int64_t at) {
    if (!batch->is_checking || !rille_is_finite(constraints->checked_tec[at]))
        return rille_find_tec(batch, constraints, phases, weight);
    return rille_survey_tec(batch, constraints, phases, weight, constraints->checked_tec[at],
                            RILLE_MOST_TEC)
        .tec;
}

/* An item is [interval][antenna][slot]. After the first, a fit looks only near the one before. */
RILLE_ELEMENT void rille_task_fit_tec(const rille_constraint_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int64_t first = item * batch->plan.blocks;
    const rille_gains_place place = rille_place_of(batch, first);
    if (!rille_is_running(batch, place.interval)) return;
    const rille_complex128 *phases = job->constraints.spare + first;
    const int64_t at =
        (int64_t)batch->first_interval * batch->plan.antennas * batch->plan.slots + item;
    double *tec = job->constraints.tec + at, weight = 0, offset = 0;
    for (int32_t block = 0; block < batch->plan.blocks; block++) weight += phases[block].im;
    if (weight == 0 || place.antenna == batch->states[place.interval].reference) {
        *tec = weight == 0 ? NAN : 0;
    } else {
        *tec = rille_search_tec(batch, &job->constraints, phases,
                                batch->is_first || !rille_is_finite(*tec)
                                    ? rille_first_tec(batch, &job->constraints, phases, weight, at)
                                    : *tec,
                                46, 34)
                   .tec;
        offset = rille_tec_offset(batch, &job->constraints, phases, *tec, 34);
    }
    for (int32_t block = 0; block < batch->plan.blocks; block++)
        job->solve.next[2 * (first + block)] = job->solve.next[2 * (first + block) + 1] =
            rille_z_polar(offset + rille_tec_phase(&job->constraints, block, *tec));
}

#endif
