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

RILLE_ELEMENT bool rille_entries_are_finite(const rille_gains_batch *batch,
                                            const rille_complex128 *entries) {
    return rille_jones_is_finite(rille_jones_load(entries, batch->entries));
}

/* An item is [interval][block]. */
RILLE_ELEMENT void rille_task_find_fill(const rille_stepping_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t first = rille_solution_at(batch, (int32_t)(item / batch->plan.blocks), 0, 0,
                                            (int32_t)(item % batch->plan.blocks));
    double sum = 0, count = 0;
    for (int64_t k = 0; k < rille_solutions_each(batch); k += batch->plan.blocks) {
        const rille_complex128 *start = rille_entries_in(batch, job->solve.next, first + k);
        if (rille_entries_are_finite(batch, start)) sum += sqrt(rille_z_power(*start)), count++;
    }
    job->solve.fill[item] = sum > 0 ? sum / count : 1;
}

RILLE_ELEMENT void rille_set_gain(const rille_gains_iterates *solve, int64_t at,
                                  rille_complex128 value) {
    solve->gains[at] = value;
    solve->rounded[at] = rille_z_narrow(value);
}

/* A given start is in `next`. */
RILLE_ELEMENT void rille_task_begin_solution(const rille_stepping_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    const rille_complex128 *start = rille_entries_in(batch, job->solve.next, solution);
    const bool is_given = batch->has_start && rille_entries_are_finite(batch, start) &&
                          rille_z_power(start[0]) + rille_z_power(start[1]) > 0;
    const double fill =
        batch->has_start ? job->solve.fill[place.interval * batch->plan.blocks + place.block] : 1;
    for (int k = 0; k < batch->entries; k++)
        rille_set_gain(&job->solve, solution * batch->entries + k,
                       is_given ? start[k]
                                : rille_z(k == 0 || k == batch->entries - 1 ? fill : 0, 0));
}

/* The two polarisations' numerators and denominators. */
typedef struct {
    rille_complex128 numerator[2];
    double denominator[2];
} rille_gains_diagonal;

/* A scalar gain takes the sums of both. */
RILLE_ELEMENT void rille_join_polarisations(const rille_gains_batch *batch,
                                            rille_gains_diagonal *sums) {
    if (!rille_is_scalar(batch)) return;
    sums->numerator[0] = sums->numerator[1] = rille_z_add(sums->numerator[0], sums->numerator[1]);
    sums->denominator[0] = sums->denominator[1] = sums->denominator[0] + sums->denominator[1];
}

RILLE_ELEMENT bool rille_is_dropped(const rille_gains_batch *batch, int32_t interval,
                                    int32_t block) {
    return batch->is_dropped && batch->is_dropped[interval * batch->plan.blocks + block];
}

/* Notes what the stopping rule must know, and gives whether the solution has data. */
RILLE_ELEMENT bool rille_note_power(const rille_gains_batch *batch,
                                    const rille_gains_iterates *solve, rille_gains_place place,
                                    int64_t solution, double power) {
    rille_gains_state *state = &batch->states[place.interval];
    if (rille_is_dropped(batch, place.interval, place.block)) power = 0;
    if (batch->is_first && power != 0 && !state->has_data) state->has_data = true;
    if (batch->is_first && solve->brightness)
        solve->brightness[solution] =
            power * rille_z_power(*rille_entries_in(batch, solve->gains, solution));
    if (!rille_is_finite(power)) state->is_lost = true;
    return power != 0;
}

RILLE_ELEMENT rille_complex128 rille_step_towards(const rille_gains_batch *batch,
                                                  rille_complex128 gain, rille_complex128 goal) {
    if (!batch->opts.phase_only)
        return rille_z_add(gain, rille_z_scale(rille_z_subtract(goal, gain), batch->opts.step));
    return rille_z_polar(rille_z_angle(gain) +
                         batch->opts.step * rille_z_angle(rille_z_correlate(goal, gain)));
}

/* With `is_relative` the numerator is that of the whole residual, so it gives the change of the
 * gain. */
RILLE_ELEMENT void rille_propose_diagonal(const rille_gains_batch *batch,
                                          const rille_gains_iterates *solve,
                                          rille_gains_place place, rille_gains_diagonal sums,
                                          bool is_relative) {
    const int64_t solution =
        rille_solution_at(batch, place.interval, place.antenna, place.slot, place.block);
    const bool has_data =
        rille_note_power(batch, solve, place, solution, sums.denominator[0] + sums.denominator[1]);
    rille_join_polarisations(batch, &sums);
    for (int k = 0; k < 2; k++) {
        const bool is_solved = has_data && sums.denominator[k] != 0;
        const rille_complex128 gain = solve->gains[2 * solution + k],
                               ratio = rille_z_scale(sums.numerator[k],
                                                     is_solved ? 1 / sums.denominator[k] : NAN);
        if (is_solved && !rille_z_is_finite(ratio)) batch->states[place.interval].is_lost = true;
        if (batch->is_probing) {
            solve->nodes[solution].size[k] = is_solved ? rille_z_power(gain) : 0;
            solve->nodes[solution].over_denominator[k] = is_solved ? 1 / sums.denominator[k] : 0;
        }
        const rille_complex128 goal = is_relative ? rille_z_add(gain, ratio) : ratio;
        /* That sum cancels for a dead antenna, and leaves it a phase that is only rounding. */
        const bool is_dead = is_relative && batch->opts.phase_only && batch->opts.anderson &&
                             rille_z_power(goal) < RILLE_PHASELESS * RILLE_PHASELESS;
        solve->next[2 * solution + k] =
            is_dead ? rille_z(NAN, NAN) : rille_step_towards(batch, gain, goal);
    }
}

RILLE_ELEMENT void rille_task_propose_from_normal(const rille_proposal_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    if (!rille_wants_residual(batch, place.interval)) return;
    const rille_gains_normal sums = job->sums.normal[solution];
    const rille_gains_diagonal diagonal = {{sums.numerator.at[0], sums.numerator.at[3]},
                                           {sums.denominator.at[0].re, sums.denominator.at[3].re}};
    if (batch->entries == 2) {
        rille_propose_diagonal(batch, &job->solve, place, diagonal, true);
        return;
    }
    const bool has_data = rille_note_power(batch, &job->solve, place, solution,
                                           diagonal.denominator[0] + diagonal.denominator[1]);
    const rille_jones next = rille_jones_add(
        rille_gain_of(batch, &job->solve, (int32_t)solution), has_data ? batch->opts.step : NAN,
        rille_jones_multiply(sums.numerator, rille_jones_invert(sums.denominator)));
    for (int k = 0; k < RILLE_CORRELATIONS; k++)
        job->solve.next[RILLE_CORRELATIONS * solution + k] = next.at[k];
}

/* An item is [interval][slot]. */
RILLE_ELEMENT double rille_task_add_brightness(const rille_stepping_job *job, int64_t item,
                                               int lane, int lanes) {
    const rille_gains_batch *batch = &job->batch;
    double sum = 0;
    for (int32_t k = lane; k < batch->plan.antennas * batch->plan.blocks; k += lanes)
        sum += job->solve.brightness[rille_solution_at(
            batch, (int32_t)(item / batch->plan.slots), k / batch->plan.blocks,
            (int32_t)(item % batch->plan.slots), k % batch->plan.blocks)];
    return sum;
}

RILLE_ELEMENT void rille_task_add_brightness_end(const rille_stepping_job *job, int64_t item,
                                                 double sum) {
    job->solve.strength[item] = sqrt(sum);
}

RILLE_ELEMENT void rille_task_find_contrast(const rille_stepping_job *job, int64_t interval) {
    const rille_gains_batch *batch = &job->batch;
    rille_gains_state *state = &batch->states[interval];
    double *strength = job->solve.strength + interval * batch->plan.slots, greatest = 0;
    state->weakest = 1;
    for (int32_t slot = 0; job->solve.brightness && slot < batch->plan.slots; slot++)
        greatest = fmax(greatest, strength[slot]);
    for (int32_t slot = 0; slot < batch->plan.slots; slot++) {
        strength[slot] =
            job->solve.brightness && strength[slot] > 0 ? strength[slot] / greatest : 1;
        state->weakest = fmin(state->weakest, strength[slot]);
    }
    state->floor = state->noise = batch->noise / state->weakest;
    state->centre_below = fmin(30 * state->floor, 0.01);
    state->hold = batch->opts.anderson && state->weakest < RILLE_FAINT ? RILLE_FAINT : 0;
}

RILLE_ELEMENT bool rille_is_held(const rille_gains_batch *batch, const rille_gains_iterates *solve,
                                 rille_gains_place place) {
    const double hold = batch->states[place.interval].hold;
    return hold > 0 && solve->strength[place.interval * batch->plan.slots + place.slot] < hold;
}

RILLE_ELEMENT void rille_add_change(rille_sums *change, rille_complex128 gain,
                                    rille_complex128 next, double least) {
    const double ratio = sqrt(rille_z_power(rille_z_subtract(next, gain)) /
                              fmax(rille_z_power(gain), least * least));
    if (rille_is_finite(ratio)) change->first += ratio, change->second++;
}

/* The sum of the entries' relative changes, and how many have one. No gain counts as less than
 * `least`. */
RILLE_ELEMENT rille_sums rille_relative_change(const rille_gains_batch *batch,
                                               const rille_complex128 *gains,
                                               const rille_complex128 *next, double least) {
    rille_sums change = {0};
    if (batch->entries == RILLE_CORRELATIONS) {
        const rille_jones gain = rille_jones_load(gains, RILLE_CORRELATIONS),
                          ratio = rille_jones_multiply(
                              rille_jones_add(rille_jones_load(next, RILLE_CORRELATIONS), -1, gain),
                              rille_jones_invert(gain));
        const double power = (rille_row_power(gain, 0) + rille_row_power(gain, 1)) / 2,
                     share = power < least * least ? power / (least * least) : 1;
        for (int k = 0; k < RILLE_CORRELATIONS && rille_jones_is_finite(ratio); k++)
            change.first += sqrt(share * rille_z_power(ratio.at[k])), change.second++;
        return change;
    }
    for (int k = 0; k < 2; k++) rille_add_change(&change, gains[k], next[k], least);
    return change;
}

/* A dead antenna's gain falls by the same share in every step, and would never settle. So the
 * change of a gain that is less than this is measured against this. */
RILLE_ELEMENT double rille_least_gain(const rille_gains_batch *batch,
                                      const rille_gains_iterates *solve, int64_t interval,
                                      int64_t item) {
    if (!batch->opts.anderson && !batch->is_checking) return 0;
    const double mean = batch->has_start
                            ? solve->fill[interval * batch->plan.blocks + item % batch->plan.blocks]
                            : 1;
    return mean * (batch->is_checking ? RILLE_DEAD_IN_CHECK : RILLE_DEAD);
}

/* Measures the step, and takes it. An entry without data keeps its last finite value. */
RILLE_ELEMENT rille_sums rille_task_take_step(const rille_stepping_job *job, int interval,
                                              int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const rille_sums none = {0};
    if (!rille_is_running(batch, interval)) return none;
    const int64_t solution = interval * rille_solutions_each(batch) + item;
    if (batch->states[interval].hold > 0 &&
        rille_is_held(batch, &job->solve, rille_place_of(batch, solution)))
        return none;
    const rille_complex128 *next = rille_entries_in(batch, job->solve.next, solution);
    const rille_sums change =
        rille_relative_change(batch, rille_entries_in(batch, job->solve.gains, solution), next,
                              rille_least_gain(batch, &job->solve, interval, item));
    for (int k = 0; k < batch->entries; k++)
        if (rille_z_is_finite(next[k]))
            rille_set_gain(&job->solve, solution * batch->entries + k, next[k]);
    return change;
}

RILLE_ELEMENT bool rille_has_stalled(const rille_gains_batch *batch,
                                     const rille_gains_state *state) {
    if (batch->is_checking)
        return batch->opts.anderson && state->since_best >= RILLE_LONGEST_PLATEAU;
    const double mean = state->sum / state->iteration;
    return state->iteration >= RILLE_FIRST_STALL &&
           mean < batch->opts.stall * sqrt(state->squares / state->iteration - mean * mean);
}

RILLE_ELEMENT void rille_end_solve(rille_gains_state *state, rille_stop reason) {
    state->activity = RILLE_ENDED;
    state->reason = reason;
}

RILLE_ELEMENT bool rille_needs_centre(const rille_gains_state *state, double goal) {
    return state->floor > goal / 3;
}

RILLE_ELEMENT void rille_judge_measure(const rille_gains_batch *batch, rille_gains_state *state,
                                       double measure) {
    const rille_gains_opts *opts = &batch->opts;
    const double goal = batch->is_checking ? state->goal : opts->tolerance;
    const bool is_whole = state->hold <= state->weakest,
               is_close = is_whole && (batch->is_checking ? state->worst : measure) <= goal,
               is_last = state->earlier + state->iteration >= opts->max_iterations,
               may_stop = state->iteration >= opts->min_iterations && batch->is_satisfied;
    state->has_converged |= is_close;
    state->since_best = state->worst < state->best / 2 ? 0 : state->since_best + 1;
    if (state->since_best == 0) state->best = state->worst;
    state->hold = state->iteration < RILLE_LONGEST_HOLD && measure > RILLE_HOLD_FLOOR
                      ? fmin(state->hold, measure / RILLE_HOLD_RATIO)
                      : 0;
    if (!is_last && is_whole && rille_needs_centre(state, goal) &&
        (is_close || measure <= state->centre_below)) {
        state->activity = RILLE_AWAITS_CENTRE;
        const bool is_final =
            ++state->centres == RILLE_MOST_CENTRES || opts->strategy == RILLE_BY_DATA;
        state->floor = is_final ? 0 : state->noise * fmin(1.0, 10 * measure);
        state->centre_below = fmin(30 * state->floor, 0.01 * measure);
    } else if (may_stop && (is_close || rille_has_stalled(batch, state))) {
        rille_end_solve(state, is_close ? RILLE_STOP_CONVERGED : RILLE_STOP_STAGNATION);
    } else if (is_last) {
        rille_end_solve(state, RILLE_STOP_ITERATION_LIMIT);
    }
}

/* Ends an iteration, from the total of its relative changes. */
RILLE_ELEMENT void rille_judge_step(const rille_gains_batch *batch,
                                    const rille_gains_iterates *solve, int64_t interval,
                                    rille_gains_state *state, rille_sums total) {
    const double measure = total.second > 0 ? total.first / total.second / batch->opts.step : 0;
    if (solve->measures)
        solve->measures[(batch->first_interval + interval) * batch->opts.max_iterations +
                        state->earlier + state->iteration] = measure;
    state->iteration++;
    state->pace = measure / state->measure;
    state->measure = measure;
    state->sum += measure;
    state->squares += measure * measure;
    if (!state->has_data || (total.second == 0 && batch->is_first && !state->is_lost))
        rille_end_solve(state, RILLE_STOP_NO_DATA);
    else if (state->is_lost || total.second == 0)
        rille_end_solve(state, RILLE_STOP_DIVERGED);
    else
        rille_judge_measure(batch, state, measure);
}

RILLE_ELEMENT void rille_task_take_step_end(const rille_stepping_job *job, int interval,
                                            rille_sums total) {
    rille_gains_state *state = &job->batch.states[interval];
    state->has_stepped = state->activity == RILLE_RUNNING;
    if (state->has_stepped) rille_judge_step(&job->batch, &job->solve, interval, state, total);
}

RILLE_ELEMENT void rille_task_mark_centre(const rille_stepping_job *job, int64_t solution) {
    if (job->batch.states[solution / rille_solutions_each(&job->batch)].activity !=
        RILLE_AWAITS_CENTRE)
        return;
    for (int k = 0; k < 2; k++)
        job->solve.centre[2 * solution + k] = job->solve.gains[2 * solution + k];
}

#endif
