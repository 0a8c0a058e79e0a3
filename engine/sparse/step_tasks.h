/* The vector work of BiCGSTAB and CG, and of the residual that every method starts from. */
#ifndef RILLE_SPARSE_STEP_TASKS_H
#define RILLE_SPARSE_STEP_TASKS_H

#include "sparse/krylov_tasks.h"

/* r = z - v, where v is float64 and either may be absent; p and the shadow start from it. */
RILLE_ELEMENT rille_sums rille_task_residual(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                             int64_t i) {
    const double r = (job->z ? rille_load(job->z, job->single, i) : 0) -
                     (job->v ? rille_load(job->v, false, i) : 0);
    const double scaled = r * rille_row_scale(job->row_scales, job->single, i),
                 plain = r * job->state->plain_unit;
    rille_store(job->r, job->single, i, r);
    if (job->p) rille_store(job->p, job->single, i, r);
    if (job->shadow) rille_store(job->shadow, job->single, i, scaled);
    const rille_sums squares = {scaled * scaled, plain * plain};
    return squares;
}

RILLE_ELEMENT void rille_task_residual_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                           rille_sums total) {
    rille_krylov_state *state = job->state;
    state->rho = total.first;
    state->norm = state->length = state->of_x.scaled = sqrt(total.first);
    state->of_x.plain = sqrt(total.second) / state->plain_unit;
    if (!job->v) state->of_b = state->of_x;
}

/* The size of x. In a trial x is the error itself, so it shows how much error a residual hides. */
RILLE_ELEMENT rille_sums rille_task_watch(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                          int64_t i) {
    const double x = rille_load(job->x, job->single, i);
    const rille_sums powers = {x, x * x};
    return powers;
}

RILLE_ELEMENT void rille_task_watch_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                        rille_sums total) {
    rille_krylov_state *state = job->state;
    state->size = sqrt(total.second);
    state->mean = total.first / (double)job->length;
    state->spread = sqrt(fabs(total.second - total.first * state->mean));
    if (state->trial_end == 0) return;
    const double error = state->is_closed ? state->spread : state->size;
    const double doubt = state->is_closed ? 1e-6 * state->size : 0; /* the spread cancels digits */
    if (state->norm > 0) state->gain = fmax(state->gain, (error - doubt) / state->norm);
    if (error <= state->trial_end) rille_krylov_end(state, RILLE_STOP_CONVERGED);
}

/* p = z + beta (p - omega v), where v may be absent. */
RILLE_ELEMENT void rille_task_turn(const rille_krylov_job *job, int64_t i) {
    const double back = job->v ? job->state->omega * rille_load(job->v, job->single, i) : 0;
    rille_store(job->p, job->single, i,
                rille_load(job->z, job->single, i) +
                    job->state->beta * (rille_load(job->p, job->single, i) - back));
}

/* z . v, and in the second half v . v. The shadow is stored scaled, and CG's products must stay
 * unscaled to be symmetric. */
RILLE_ELEMENT rille_sums rille_task_dot(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                        int64_t i) {
    const bool is_second = job->stage == RILLE_SECOND_HALF;
    const double scale =
        job->stage >= RILLE_CG_WEIGHT ? 1 : rille_row_scale(job->row_scales, job->single, i);
    const double z = rille_load(job->z, job->single, i) * (is_second ? scale : 1),
                 v = rille_load(job->v, job->single, i) * scale;
    const rille_sums products = {z * v, is_second ? v * v : 0};
    return products;
}

/* CG needs A and M to be definite, and of one sign. */
RILLE_ELEMENT void rille_task_dot_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                      rille_sums total) {
    rille_krylov_state *state = job->state;
    const double divisor = job->stage == RILLE_SECOND_HALF ? total.second : total.first;
    const bool is_first = job->stage == RILLE_CG_WEIGHT && state->steps == state->first_step;
    if (!rille_is_finite(total.first + total.second)) {
        rille_krylov_end(state, RILLE_STOP_NOT_FINITE);
    } else if (divisor == 0 ||
               (job->stage >= RILLE_CG_WEIGHT && !is_first && (divisor < 0) != (state->rho < 0))) {
        rille_krylov_end(state, RILLE_STOP_BREAKDOWN);
    } else if (job->stage == RILLE_CG_WEIGHT) {
        state->beta = is_first ? 0 : total.first / state->rho;
        state->rho = total.first;
    } else if (job->stage == RILLE_SECOND_HALF) {
        state->omega = total.first / divisor;
    } else {
        state->alpha = state->rho / divisor;
    }
}

/* x += step z and r -= step v. The old x is kept if it is the best so far, which costs no pass of
 * its own. The second sum is BiCGSTAB's next rho, or else the square of the change in x. */
RILLE_ELEMENT rille_sums rille_task_advance(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                            int64_t i) {
    const bool single = job->single, is_second = job->stage == RILLE_SECOND_HALF;
    const double step = is_second ? job->state->omega : job->state->alpha;
    const double x = rille_load(job->x, single, i), change = step * rille_load(job->z, single, i),
                 r = rille_load(job->r, single, i) - step * rille_load(job->v, single, i),
                 scaled = r * rille_row_scale(job->row_scales, single, i);
    const rille_sums products = {
        scaled * scaled, is_second ? scaled * rille_load(job->shadow, single, i) : change * change};
    if (job->state->is_best) rille_store(job->best, single, i, x);
    rille_store(job->x, single, i, x + change);
    rille_store(job->r, single, i, r);
    return products;
}

RILLE_ELEMENT void rille_task_advance_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                          rille_sums total) {
    rille_krylov_state *state = job->state;
    const double norm = sqrt(total.first);
    if (job->stage != RILLE_SECOND_HALF)
        state->gain = fmax(state->gain, sqrt(total.second) / (state->norm + norm));
    rille_krylov_record(state, norm);
    if (state->has_ended || job->stage != RILLE_SECOND_HALF) return;
    if (state->omega == 0 || total.second == 0) {
        rille_krylov_end(state, RILLE_STOP_BREAKDOWN);
        return;
    }
    state->beta = total.second / state->rho * (state->alpha / state->omega);
    state->rho = total.second;
}

#endif
