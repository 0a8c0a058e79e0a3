/* Anderson acceleration of the map from `gains` to `next`, constraints included. A solve always
 * ends on a value of that map, so its constraints hold. Blocks that no constraint couples each have
 * a mixer. An *extrapolation* replaces `next` by next - sum_k s_k dnext_k, over the latest changes
 * of `next`, with the shares s that minimise |step - sum_k s_k dstep_k| (Walker and Ni 2011, SIAM
 * J. Numer. Anal. 49, 1715).
 *
 * An extrapolation after which the step more than doubles is taken back. When the step has not
 * reached a new low for a while, plain steps follow, and twice as many each time.
 *
 * The method seeks any fixed point, a saddle of the residual as gladly as its minimum. Plain steps
 * go downhill, so an extrapolation that goes against the step is turned round. */
#ifndef RILLE_GAINS_ANDERSON_TASKS_H
#define RILLE_GAINS_ANDERSON_TASKS_H

#include "gains/step_tasks.h"

enum {
    RILLE_FIRST_PLAIN = 3,
    RILLE_PATIENCE = 20,
    RILLE_LONGEST_WAIT = 50,
    RILLE_MIXER_SUMS = RILLE_HISTORY + 1
};

#define RILLE_SETTLED 0.01 /* a measure */
#define RILLE_ROAMING 0.2  /* likewise */
#define RILLE_UPHILL 2     /* steps that an extrapolation goes back by */

/* Before the step is taken, so that the iteration's number gives the place in the history. */
RILLE_ELEMENT void rille_task_record_step(const rille_anderson_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    if (!rille_is_running(batch, place.interval)) return;
    const int64_t newest =
        batch->states[place.interval].iteration % RILLE_HISTORY * job->history.stride;
#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ == 12
    /* If it may reason about this flag, the optimiser of nvcc 12.0 never finishes the loop. */
    const volatile bool is_held = rille_is_held(batch, &job->solve, place);
#else
    const bool is_held = rille_is_held(batch, &job->solve, place);
#endif
    for (int64_t at = solution * batch->entries; at < (solution + 1) * batch->entries; at++) {
        const rille_complex128 gain = job->solve.gains[at],
                               next = rille_z_is_finite(job->solve.next[at]) && !is_held
                                          ? job->solve.next[at]
                                          : gain,
                               step = rille_z_subtract(next, gain);
        if (is_held && rille_z_is_finite(job->solve.next[at])) job->solve.next[at] = gain;
        job->history.step_changes[newest + at] = rille_z_narrow(
            batch->is_first ? step : rille_z_subtract(step, job->history.last_step[at]));
        job->history.next_changes[newest + at] = rille_z_narrow(
            batch->is_first ? step : rille_z_subtract(next, job->history.last_next[at]));
        job->history.last_step[at] = step;
        job->history.last_next[at] = next;
    }
}

RILLE_ELEMENT int rille_newest_place(const rille_gains_state *state) {
    return (state->iteration - 1) % RILLE_HISTORY;
}

/* The place of the change that is `age` iterations old. */
RILLE_ELEMENT int rille_place_by_age(const rille_gains_state *state, int age) {
    return (rille_newest_place(state) + RILLE_HISTORY - age) % RILLE_HISTORY;
}

RILLE_ELEMENT double rille_real_dot(rille_complex128 a, rille_complex128 b) {
    return a.re * b.re + a.im * b.im;
}

RILLE_ELEMENT rille_complex128 rille_change_of(const rille_gains_history *history,
                                               const rille_complex64 *changes,
                                               const rille_gains_state *state, int age,
                                               int64_t at) {
    return rille_c_widen(changes[rille_place_by_age(state, age) * history->stride + at]);
}

/* A sum is [mixer][age]: that change of `next`, and of the step, each times the step. After the
 * last age come the squares of the step's newest change and of the step. A direction counts by its
 * power, as its errors do in the residual. */
RILLE_ELEMENT rille_sums rille_task_compare_steps(const rille_anderson_job *job, int sum,
                                                  int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int mixer = sum / RILLE_MIXER_SUMS, nth = sum % RILLE_MIXER_SUMS,
              age = nth % RILLE_HISTORY, interval = mixer / job->history.mixers_each;
    const rille_gains_state *state = &batch->states[interval];
    rille_sums sums = {0};
    if (!state->has_stepped || age > job->history.mixers[mixer].depth) return sums;
    const int64_t solution = interval * rille_solutions_each(batch) +
                             item * job->history.mixers_each + mixer % job->history.mixers_each;
    for (int64_t at = solution * batch->entries; at < (solution + 1) * batch->entries; at++) {
        const rille_complex128 step = job->history.last_step[at],
                               change = rille_change_of(&job->history, job->history.step_changes,
                                                        state, age, at);
        if (nth == RILLE_HISTORY) {
            sums.first += rille_z_power(change), sums.second += rille_z_power(step);
            continue;
        }
        sums.first += rille_real_dot(
            rille_change_of(&job->history, job->history.next_changes, state, age, at), step);
        sums.second += rille_real_dot(change, step);
    }
    const double strength = job->solve.strength[interval * batch->plan.slots +
                                                (int32_t)(solution % rille_solutions_each(batch)) /
                                                    batch->plan.blocks % batch->plan.slots];
    sums.first *= strength * strength, sums.second *= strength * strength;
    return sums;
}

/* An older change times the newest is its product with this step, less that with the one before. */
RILLE_ELEMENT void rille_task_compare_steps_end(const rille_anderson_job *job, int sum,
                                                rille_sums total) {
    rille_gains_mixer *mixer = &job->history.mixers[sum / RILLE_MIXER_SUMS];
    const rille_gains_state *state =
        &job->batch.states[sum / RILLE_MIXER_SUMS / job->history.mixers_each];
    const int age = sum % RILLE_MIXER_SUMS;
    if (!state->has_stepped) return;
    const int place = rille_place_by_age(state, age), newest = rille_newest_place(state);
    if (age == RILLE_HISTORY) {
        mixer->gram[newest][newest] = total.first, mixer->size = sqrt(total.second);
        return;
    }
    if (age > 0)
        mixer->gram[place][newest] = mixer->gram[newest][place] =
            total.second - mixer->along[place];
    mixer->along[place] = total.second, mixer->moved[age] = total.first;
}

/* The shares, by age, of the changes that best cancel the step. The system is positive definite. */
RILLE_ELEMENT bool rille_find_shares(const rille_gains_state *state, rille_gains_mixer *mixer) {
    const int count = mixer->depth;
    double system[RILLE_HISTORY][RILLE_HISTORY], *share = mixer->share, trace = 0;
    for (int row = 0; row < count; row++) {
        for (int k = 0; k < count; k++)
            system[row][k] =
                mixer->gram[rille_place_by_age(state, row)][rille_place_by_age(state, k)];
        share[row] = mixer->along[rille_place_by_age(state, row)];
        trace += system[row][row];
    }
    for (int pivot = 0; pivot < count; pivot++) {
        system[pivot][pivot] += 1e-10 * trace;
        for (int row = 0; row < count; row++) {
            const double factor = row == pivot ? 0 : system[row][pivot] / system[pivot][pivot];
            for (int k = pivot + 1; k < count; k++) system[row][k] -= factor * system[pivot][k];
            share[row] -= factor * share[pivot];
        }
    }
    bool is_finite = count > 0;
    for (int row = 0; row < count; row++)
        is_finite &= rille_is_finite(share[row] /= system[row][row]);
    return is_finite;
}

/* Half of such an extrapolation the other way takes the gains half as far again from the saddle. */
RILLE_ELEMENT void rille_shun_saddle(const rille_gains_state *state, rille_gains_mixer *mixer) {
    double against = 0;
    for (int age = 0; age < mixer->depth; age++) against += mixer->share[age] * mixer->moved[age];
    if (state->measure < RILLE_SETTLED && mixer->size > 0)
        mixer->slowness = fmax(mixer->slowness, -against / (mixer->size * mixer->size));
    if (against <= RILLE_UPHILL * mixer->size * mixer->size) return;
    for (int age = 0; age < mixer->depth; age++) mixer->share[age] *= -0.5;
}

RILLE_ELEMENT void rille_watch_progress(const rille_gains_state *state, rille_gains_mixer *mixer) {
    if (mixer->size < mixer->best_size || state->iteration <= mixer->plain_until ||
        state->iteration <= RILLE_FIRST_PLAIN) {
        mixer->best_size = mixer->size;
        mixer->since_best = 0;
    } else if (++mixer->since_best == RILLE_PATIENCE) {
        mixer->plain_until = state->iteration + (RILLE_PATIENCE / 2 << mixer->setbacks++);
    }
}

/* An early extrapolation may fall into a false minimum. The plain steps of one direction's gains go
 * round those, as a power iteration does; the phases of several directions have them nearby. */
RILLE_ELEMENT bool rille_is_too_early(const rille_gains_batch *batch,
                                      const rille_gains_state *state) {
    if (batch->is_checking || state->iteration >= RILLE_LONGEST_WAIT) return false;
    if (batch->plan.directions == 1) return state->measure > RILLE_ROAMING;
    return batch->opts.phase_only && state->measure > RILLE_SETTLED;
}

RILLE_ELEMENT void rille_task_plan_extrapolation(const rille_anderson_job *job, int64_t item) {
    rille_gains_mixer *mixer = &job->history.mixers[item];
    const rille_gains_state *state = &job->batch.states[item / job->history.mixers_each];
    if (!state->has_stepped) return;
    const bool has_grown = mixer->has_previous && !(mixer->size <= 2 * mixer->last_size),
               is_running = state->activity == RILLE_RUNNING;
    mixer->goes_back = has_grown && mixer->has_extrapolated &&
                       (is_running || (state->activity == RILLE_ENDED &&
                                       state->reason == RILLE_STOP_ITERATION_LIMIT));
    mixer->depth = mixer->has_previous && !has_grown
                       ? (int32_t)rille_smaller(mixer->depth + 1, RILLE_HISTORY)
                       : 0;
    mixer->has_previous = !mixer->goes_back;
    mixer->last_size = mixer->size;
    rille_watch_progress(state, mixer);
    mixer->has_extrapolated = is_running && !rille_is_too_early(&job->batch, state) &&
                              state->iteration > RILLE_FIRST_PLAIN &&
                              state->iteration > mixer->plain_until &&
                              rille_find_shares(state, mixer);
    if (mixer->has_extrapolated) rille_shun_saddle(state, mixer);
}

RILLE_ELEMENT void rille_task_extrapolate(const rille_anderson_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    const rille_gains_state *state = &batch->states[place.interval];
    const rille_gains_mixer *mixer =
        &job->history.mixers[place.interval * job->history.mixers_each +
                             place.block % job->history.mixers_each];
    if (!state->has_stepped || !(mixer->has_extrapolated || mixer->goes_back)) return;
    for (int64_t at = solution * batch->entries; at < (solution + 1) * batch->entries; at++) {
        rille_complex128 gain = job->solve.gains[at];
        for (int age = 0; age < (mixer->goes_back ? 1 : mixer->depth); age++)
            gain = rille_z_subtract(
                gain, rille_z_scale(
                          rille_change_of(&job->history, job->history.next_changes, state, age, at),
                          mixer->goes_back ? 1 : mixer->share[age]));
        if (batch->opts.phase_only) gain = rille_z_unit(gain);
        if (!rille_z_is_finite(gain) || !rille_z_is_finite(job->solve.next[at])) continue;
        rille_set_gain(&job->solve, at, gain);
        if (mixer->goes_back) job->solve.next[at] = gain;
    }
}

#endif
