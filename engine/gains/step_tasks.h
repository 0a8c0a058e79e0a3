/* Tasks of an iteration's step: the start, the proposal, the measure, and when to stop.
 *
 * Float32 leaves the gains uncertain by a state's `noise`, which grows with the contrast between
 * directions. Where that `floor` would show at the tolerance, a solve pauses once its measure is
 * below `centre_below`. It takes its gains as a centre, and works on from the float64 residual
 * there. */
#ifndef RILLE_GAINS_STEP_TASKS_H
#define RILLE_GAINS_STEP_TASKS_H

#include "gains/sample_tasks.h"

enum { RILLE_MOST_CENTRES = 5, RILLE_FIRST_STALL = 30, RILLE_LONGEST_HOLD = 40 };
enum { RILLE_LONGEST_PLATEAU = 100 }; /* iterations of a check in which the change does not halve */

/* An accelerated solve holds a faint direction still until the measure is this share of its
 * strength, or as low as float32 can be trusted to take it. It would otherwise fit the bright ones'
 * errors, of which the slowest are some 30 times the measure. */
#define RILLE_HOLD_RATIO 0.03
#define RILLE_HOLD_FLOOR 3e-6
#define RILLE_FAINT 0.03
#define RILLE_DEAD 1e-3 /* of the start's mean */
#define RILLE_DEAD_IN_CHECK 1e-8
#define RILLE_PHASELESS 3e-3 /* an amplitude */

RILLE_ELEMENT bool rille_entries_are_finite(const rille_gains_job *job,
                                            const rille_complex128 *entries) {
    return rille_jones_is_finite(rille_jones_load(entries, job->entries));
}

/* An item is [interval][block]. */
RILLE_ELEMENT void rille_task_find_fill(const rille_gains_job *job, int64_t item) {
    const int32_t first = rille_solution_at(job, (int32_t)(item / job->plan.blocks), 0, 0,
                                            (int32_t)(item % job->plan.blocks));
    double sum = 0, count = 0;
    for (int64_t k = 0; k < rille_solutions_each(job); k += job->plan.blocks) {
        const rille_complex128 *start = RILLE_ENTRIES(job, next, first + k);
        if (rille_entries_are_finite(job, start)) sum += sqrt(rille_z_power(*start)), count++;
    }
    job->fill[item] = sum > 0 ? sum / count : 1;
}

RILLE_ELEMENT void rille_set_gain(const rille_gains_job *job, int64_t at, rille_complex128 value) {
    job->gains[at] = value;
    job->rounded[at] = rille_z_narrow(value);
}

/* A given start is in `next`. */
RILLE_ELEMENT void rille_task_begin_solution(const rille_gains_job *job, int64_t solution) {
    const rille_gains_place place = rille_place_of(job, solution);
    const rille_complex128 *start = RILLE_ENTRIES(job, next, solution);
    const bool is_given = job->has_start && rille_entries_are_finite(job, start) &&
                          rille_z_power(start[0]) + rille_z_power(start[1]) > 0;
    const double fill =
        job->has_start ? job->fill[place.interval * job->plan.blocks + place.block] : 1;
    for (int k = 0; k < job->entries; k++)
        rille_set_gain(job, solution * job->entries + k,
                       is_given ? start[k]
                                : rille_z(k == 0 || k == job->entries - 1 ? fill : 0, 0));
}

/* The two polarisations' numerators and denominators. */
typedef struct {
    rille_complex128 pull[2];
    double power[2];
} rille_gains_diagonal;

/* Notes what the stopping rule must know, and gives whether the solution has data. */
RILLE_ELEMENT bool rille_note_power(const rille_gains_job *job, rille_gains_place place,
                                    int64_t solution, double power) {
    rille_gains_state *state = &job->states[place.interval];
    if (job->is_dropped && job->is_dropped[place.interval * job->plan.blocks + place.block])
        power = 0;
    if (job->is_first && power != 0 && !state->has_data) state->has_data = true;
    if (job->is_first && job->brightness)
        job->brightness[solution] = power * rille_z_power(*RILLE_ENTRIES(job, gains, solution));
    if (!rille_is_finite(power)) state->is_lost = true;
    return power != 0;
}

RILLE_ELEMENT rille_complex128 rille_step_towards(const rille_gains_job *job, rille_complex128 gain,
                                                  rille_complex128 goal) {
    if (!job->opts.phase_only)
        return rille_z_add(gain, rille_z_scale(rille_z_subtract(goal, gain), job->opts.step));
    return rille_z_polar(rille_z_angle(gain) +
                         job->opts.step * rille_z_angle(rille_z_correlate(goal, gain)));
}

/* With `is_relative` the pull is that of the whole residual, so it gives the change of the gain. */
RILLE_ELEMENT void rille_propose_diagonal(const rille_gains_job *job, rille_gains_place place,
                                          rille_gains_diagonal sums, bool is_relative) {
    const int64_t solution =
        rille_solution_at(job, place.interval, place.antenna, place.slot, place.block);
    const bool has_data = rille_note_power(job, place, solution, sums.power[0] + sums.power[1]);
    if (rille_is_scalar(job)) {
        sums.pull[0] = sums.pull[1] = rille_z_add(sums.pull[0], sums.pull[1]);
        sums.power[0] = sums.power[1] = sums.power[0] + sums.power[1];
    }
    for (int k = 0; k < 2; k++) {
        const bool is_solved = has_data && sums.power[k] != 0;
        const rille_complex128 gain = job->gains[2 * solution + k],
                               ratio =
                                   rille_z_scale(sums.pull[k], is_solved ? 1 / sums.power[k] : NAN);
        if (is_solved && !rille_z_is_finite(ratio)) job->states[place.interval].is_lost = true;
        if (job->is_probing) {
            job->nodes[solution].size[k] = is_solved ? rille_z_power(gain) : 0;
            job->nodes[solution].over_power[k] = is_solved ? 1 / sums.power[k] : 0;
        }
        const rille_complex128 goal = is_relative ? rille_z_add(gain, ratio) : ratio;
        /* That sum cancels for a dead antenna, and leaves it a phase that is only rounding. */
        const bool is_dead = is_relative && job->opts.phase_only && job->opts.anderson &&
                             rille_z_power(goal) < RILLE_PHASELESS * RILLE_PHASELESS;
        job->next[2 * solution + k] =
            is_dead ? rille_z(NAN, NAN) : rille_step_towards(job, gain, goal);
    }
}

RILLE_ELEMENT void rille_task_propose_from_normal(const rille_gains_job *job, int64_t solution) {
    const rille_gains_place place = rille_place_of(job, solution);
    if (!rille_wants_residual(job, place.interval)) return;
    const rille_gains_normal sums = job->normal[solution];
    const rille_gains_diagonal diagonal = {{sums.pull.at[0], sums.pull.at[3]},
                                           {sums.power.at[0].re, sums.power.at[3].re}};
    if (job->entries == 2) {
        rille_propose_diagonal(job, place, diagonal, true);
        return;
    }
    const bool has_data =
        rille_note_power(job, place, solution, diagonal.power[0] + diagonal.power[1]);
    const rille_jones next =
        rille_jones_add(rille_gain_of(job, (int32_t)solution), has_data ? job->opts.step : NAN,
                        rille_jones_multiply(sums.pull, rille_jones_invert(sums.power)));
    for (int k = 0; k < RILLE_HANDS; k++) job->next[RILLE_HANDS * solution + k] = next.at[k];
}

/* An item is [interval][slot]. */
RILLE_ELEMENT double rille_task_add_brightness(const rille_gains_job *job, int64_t item, int lane,
                                               int lanes) {
    double sum = 0;
    for (int32_t k = lane; k < job->plan.antennas * job->plan.blocks; k += lanes)
        sum += job->brightness[rille_solution_at(
            job, (int32_t)(item / job->plan.slots), k / job->plan.blocks,
            (int32_t)(item % job->plan.slots), k % job->plan.blocks)];
    return sum;
}

RILLE_ELEMENT void rille_task_add_brightness_end(const rille_gains_job *job, int64_t item,
                                                 double sum) {
    job->strength[item] = sqrt(sum);
}

RILLE_ELEMENT void rille_task_find_contrast(const rille_gains_job *job, int64_t interval) {
    rille_gains_state *state = &job->states[interval];
    double *strength = job->strength + interval * job->plan.slots, greatest = 0;
    state->weakest = 1;
    for (int32_t slot = 0; job->brightness && slot < job->plan.slots; slot++)
        greatest = fmax(greatest, strength[slot]);
    for (int32_t slot = 0; slot < job->plan.slots; slot++) {
        strength[slot] = job->brightness && strength[slot] > 0 ? strength[slot] / greatest : 1;
        state->weakest = fmin(state->weakest, strength[slot]);
    }
    state->floor = state->noise = job->noise / state->weakest;
    state->centre_below = fmin(30 * state->floor, 0.01);
    state->hold = job->opts.anderson && state->weakest < RILLE_FAINT ? RILLE_FAINT : 0;
}

RILLE_ELEMENT bool rille_is_held(const rille_gains_job *job, rille_gains_place place) {
    const double hold = job->states[place.interval].hold;
    return hold > 0 && job->strength[place.interval * job->plan.slots + place.slot] < hold;
}

/* The sum of the entries' relative changes, and how many have one. No gain counts as less than
 * `least`. */
RILLE_ELEMENT rille_sums rille_relative_change(const rille_gains_job *job,
                                               const rille_complex128 *gains,
                                               const rille_complex128 *next, double least) {
    rille_sums change = {0};
    if (job->entries == RILLE_HANDS) {
        const rille_jones gain = rille_jones_load(gains, RILLE_HANDS),
                          ratio = rille_jones_multiply(
                              rille_jones_add(rille_jones_load(next, RILLE_HANDS), -1, gain),
                              rille_jones_invert(gain));
        const double power = (rille_row_power(gain, 0) + rille_row_power(gain, 1)) / 2,
                     share = power < least * least ? power / (least * least) : 1;
        for (int k = 0; k < RILLE_HANDS && rille_jones_is_finite(ratio); k++)
            change.first += sqrt(share * rille_z_power(ratio.at[k])), change.second++;
        return change;
    }
    for (int k = 0; k < 2; k++) {
        const double ratio = sqrt(rille_z_power(rille_z_subtract(next[k], gains[k])) /
                                  fmax(rille_z_power(gains[k]), least * least));
        if (rille_is_finite(ratio)) change.first += ratio, change.second++;
    }
    return change;
}

/* A dead antenna's gain falls by the same share in every step, and would never settle. So the
 * change of a gain that is less than this is measured against this. */
RILLE_ELEMENT double rille_least_gain(const rille_gains_job *job, int64_t interval, int64_t item) {
    if (!job->opts.anderson && !job->is_checking) return 0;
    const double mean =
        job->has_start ? job->fill[interval * job->plan.blocks + item % job->plan.blocks] : 1;
    return mean * (job->is_checking ? RILLE_DEAD_IN_CHECK : RILLE_DEAD);
}

/* Measures the step, and takes it. An entry without data keeps its last finite value. */
RILLE_ELEMENT rille_sums rille_task_take_step(const rille_gains_job *job, int interval,
                                              int64_t item) {
    const rille_sums none = {0};
    if (!rille_is_running(job, interval)) return none;
    const int64_t solution = interval * rille_solutions_each(job) + item;
    if (job->states[interval].hold > 0 && rille_is_held(job, rille_place_of(job, solution)))
        return none;
    const rille_complex128 *next = RILLE_ENTRIES(job, next, solution);
    const rille_sums change = rille_relative_change(job, RILLE_ENTRIES(job, gains, solution), next,
                                                    rille_least_gain(job, interval, item));
    for (int k = 0; k < job->entries; k++)
        if (rille_z_is_finite(next[k])) rille_set_gain(job, solution * job->entries + k, next[k]);
    return change;
}

RILLE_ELEMENT bool rille_has_stalled(const rille_gains_job *job, const rille_gains_state *state) {
    if (job->is_checking) return job->opts.anderson && state->since_best >= RILLE_LONGEST_PLATEAU;
    const double mean = state->sum / state->iteration;
    return state->iteration >= RILLE_FIRST_STALL &&
           mean < job->opts.stall * sqrt(state->squares / state->iteration - mean * mean);
}

RILLE_ELEMENT void rille_end_solve(rille_gains_state *state, rille_stop reason) {
    state->activity = RILLE_ENDED;
    state->reason = reason;
}

RILLE_ELEMENT void rille_judge_measure(const rille_gains_job *job, rille_gains_state *state,
                                       double measure) {
    const rille_gains_opts *opts = &job->opts;
    const double goal = job->is_checking ? state->goal : opts->tolerance;
    const bool is_whole = state->hold <= state->weakest,
               is_close = is_whole && (job->is_checking ? state->worst : measure) <= goal,
               is_last = state->earlier + state->iteration >= opts->max_iterations,
               may_stop = state->iteration >= opts->min_iterations && job->is_satisfied;
    state->has_converged |= is_close;
    state->since_best = state->worst < state->best / 2 ? 0 : state->since_best + 1;
    if (state->since_best == 0) state->best = state->worst;
    state->hold = state->iteration < RILLE_LONGEST_HOLD && measure > RILLE_HOLD_FLOOR
                      ? fmin(state->hold, measure / RILLE_HOLD_RATIO)
                      : 0;
    if (!is_last && is_whole && state->floor > goal / 3 &&
        (is_close || measure <= state->centre_below)) {
        state->activity = RILLE_AWAITS_CENTRE;
        const bool is_final =
            ++state->centres == RILLE_MOST_CENTRES || opts->strategy == RILLE_BY_DATA;
        state->floor = is_final ? 0 : state->noise * fmin(1.0, 10 * measure);
        state->centre_below = fmin(30 * state->floor, 0.01 * measure);
    } else if (may_stop && (is_close || rille_has_stalled(job, state))) {
        rille_end_solve(state, is_close ? RILLE_STOP_CONVERGED : RILLE_STOP_STAGNATION);
    } else if (is_last) {
        rille_end_solve(state, RILLE_STOP_ITERATION_LIMIT);
    }
}

RILLE_ELEMENT void rille_task_take_step_end(const rille_gains_job *job, int interval,
                                            rille_sums total) {
    rille_gains_state *state = &job->states[interval];
    state->has_stepped = state->activity == RILLE_RUNNING;
    if (!state->has_stepped) return;
    const double measure = total.second > 0 ? total.first / total.second / job->opts.step : 0;
    if (job->measures)
        job->measures[(int64_t)(job->first_interval + interval) * job->opts.max_iterations +
                      state->earlier + state->iteration] = measure;
    state->iteration++;
    state->measure = measure;
    state->sum += measure;
    state->squares += measure * measure;
    if (!state->has_data || (total.second == 0 && job->is_first && !state->is_lost))
        rille_end_solve(state, RILLE_STOP_NO_DATA);
    else if (state->is_lost || total.second == 0)
        rille_end_solve(state, RILLE_STOP_DIVERGED);
    else
        rille_judge_measure(job, state, measure);
}

RILLE_ELEMENT void rille_task_mark_centre(const rille_gains_job *job, int64_t solution) {
    if (job->states[solution / rille_solutions_each(job)].activity != RILLE_AWAITS_CENTRE) return;
    for (int k = 0; k < 2; k++) job->centre[2 * solution + k] = job->gains[2 * solution + k];
}

#endif
