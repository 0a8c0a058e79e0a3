/* How much error a small residual can hide.
 *
 * The error of x is inv(A) r. If A nearly annuls some vector, such as the level of an island of
 * high permeability, an error along it leaves almost no residual, and a solve can end without ever
 * meeting it. So the solver is run on a *probe*, A y = v, whose scaled right-hand side has some of
 * every vector. The size of y gives the *gain*, the error that a scaled residual of 1 can hide.
 *
 * - The inverse of an M-matrix, such as that of a diffusion, has no negative element. So with v = 1
 *   the error is at most y times the residual's largest element. A positive y with a positive A y
 *   proves both that and the kind of matrix, however loosely it is solved (Varga 1962, chapter 3).
 * - For any other matrix v is random, and |y| estimates the Frobenius norm of the inverse (Kenney
 *   and Laub 1994).
 *
 * A singular system has no such y. So where a probe fails, a *trial* solves A y = 0 from a random
 * start. There y is itself the error, and it either vanishes or ends as a null vector. */
#include "sparse/krylov.h"

#define TRIAL_REDUCTION 1e-5  /* a mode with a smaller share of v, or of a start, is missed */
#define LOOSEST_PROBE 1e-2    /* the residual that is accepted where the method gets no further */
#define MONOTONE_GOAL 0.3     /* the residual that is sought for v = 1, */
#define MONOTONE_PEAK 0.8     /* and its largest element that is accepted */
#define LEAST_SHARE 0.01      /* of the slowest mode in v, that the gain makes up for */
#define SECOND_REDUCTION 0.01 /* for a step of inverse iteration */
#define SMALL_SYSTEM 10000    /* unknowns, for which that step costs little */
#define PROBE_HEADROOM 1e6    /* a probe's residual peaks far higher than a solve's may */
/* GMRES forms y only at the end of a cycle. So a cycle aims to lower the residual by only this
 * factor, by which the gain may then be missed. */
#define GMRES_STRIDE 8
#define SUM_ROUNDING 2 /* epsilons in each term of A x, by which b may miss a sum of zero */
#define LEAST_ITERATIONS 1000
#define MOST_SETBACKS 3 /* cycles that fail, and do not halve the residual */

rille_status rille_krylov_find_rounding(rille_krylov *self, double *norm) {
    const rille_rows_job job = rille_solver_rows(self->solver, &self->queue);
    RILLE_QUEUE(&self->queue, find_rounding, &job, self->solver->length, 1);
    RILLE_TRY(rille_krylov_synchronise(self));
    *norm = rille_solver_epsilon(self->solver) * self->state.rounding;
    return RILLE_OK;
}

rille_status rille_krylov_find_peaks(rille_krylov *self, double *peak, double *rounding) {
    const rille_rows_job rows = rille_solver_rows(self->solver, &self->queue);
    const rille_krylov_job job = rille_krylov_job_for(self, RILLE_FIRST_HALF, NULL, NULL);
    RILLE_QUEUE(&self->queue, find_residual_peak, &job, job.length, 1);
    RILLE_QUEUE(&self->queue, find_rounding, &rows, job.length, 1);
    RILLE_QUEUE(&self->queue, find_rounding_peak, &rows, job.length, 1);
    RILLE_TRY(rille_krylov_synchronise(self));
    *peak = self->state.peak;
    *rounding = rille_solver_epsilon(self->solver) * self->state.rounding_peak;
    return RILLE_OK;
}

/* Queues a fresh state, and x = mean + spread times noise. */
static void start(rille_krylov *check, double mean, double spread) {
    const rille_sparse_solver *s = check->solver;
    rille_queue_upload(&check->queue, s->state, &check->state, sizeof check->state);
    RILLE_QUEUE(&check->queue, start_trial,
                &(rille_trial_job){rille_solver_vector(s, s->x), mean, spread}, s->length);
}

static void find_imbalance(rille_krylov *check, const void *vector) {
    const rille_krylov_job job = rille_krylov_job_for(check, RILLE_FIRST_HALF, vector, NULL);
    RILLE_QUEUE(&check->queue, find_imbalance, &job, job.length, 1);
}

static double error_of(const rille_krylov *trial) {
    return trial->state.is_closed ? trial->state.spread : trial->state.size;
}

static double next_goal(const rille_krylov *trial, double rounding) {
    return fmax(2 * rounding, trial->solver->best ? 0 : trial->state.norm / GMRES_STRIDE);
}

/* The constant that a closed system leaves in y would drown the rest in its rounding. */
static rille_status remove_mean(rille_krylov *trial) {
    const rille_krylov_job job = rille_krylov_job_for(trial, RILLE_FIRST_HALF, NULL, NULL);
    RILLE_QUEUE(&trial->queue, remove_mean, &job, job.length);
    return rille_krylov_measure(trial);
}

/* If y is not small though its residual is mere rounding, it is a null vector. */
static rille_status follow_trial(rille_krylov *trial, rille_stop *stop) {
    const rille_krylov_state *state = &trial->state;
    for (int setbacks = 0; !(error_of(trial) <= state->trial_end);) {
        double rounding;
        if (state->is_closed) RILLE_TRY(remove_mean(trial));
        RILLE_TRY(rille_krylov_find_rounding(trial, &rounding));
        const double before = state->norm;
        if (before <= 4 * rounding) {
            *stop = RILLE_STOP_SINGULAR;
            return RILLE_OK;
        }
        if (!isfinite(before) || setbacks == MOST_SETBACKS || state->steps >= state->most_steps) {
            *stop = RILLE_STOP_INACCURATE;
            return RILLE_OK;
        }
        RILLE_TRY(rille_krylov_cycle(trial, next_goal(trial, rounding)));
        setbacks += state->has_ended && !(state->norm < before / 2);
    }
    *stop = RILLE_STOP_CONVERGED;
    return RILLE_OK;
}

/* The start is positive on average, because so are the slowest modes of a diffusion. */
static rille_status run_trial(rille_krylov trial, rille_condition *found, int64_t *steps) {
    trial.state.trial_end = TRIAL_REDUCTION * sqrt((double)trial.solver->length);
    start(&trial, 1, 1);
    RILLE_TRY(rille_krylov_measure(&trial));
    trial.first = trial.state.of_x;
    RILLE_TRY(follow_trial(&trial, &found->stop));
    found->gain = fmax(found->gain, trial.state.gain * (trial.solver->best ? 1 : GMRES_STRIDE));
    *steps += trial.state.steps;
    return RILLE_OK;
}

/* Makes v from the x that `start` left. That of a closed system must sum to zero. */
static rille_status load_probe(rille_krylov *probe, bool is_signed) {
    rille_sparse_solver *s = probe->solver;
    rille_rows_job job = rille_solver_rows(s, &probe->queue);
    job.to = s->b;
    job.is_signed = is_signed;
    RILLE_QUEUE(&probe->queue, load_probe, &job, s->length);
    if (probe->state.is_closed) {
        find_imbalance(probe, s->b);
        RILLE_QUEUE(&probe->queue, load_probe, &job, s->length);
    }
    probe->b = s->b;
    rille_krylov_copy(probe, s->x, NULL);
    rille_krylov_find_residual(probe, true);
    RILLE_TRY(rille_krylov_synchronise(probe));
    probe->first.scaled = PROBE_HEADROOM * probe->state.norm;
    return RILLE_OK;
}

/* Goes on to the goal, or until rounding, setbacks or the limit of steps prevent that. */
static rille_status solve_probe(rille_krylov *probe, double goal, bool *is_rounded) {
    const rille_krylov_state *state = &probe->state;
    *is_rounded = false;
    for (int setbacks = 0; state->norm > goal && !*is_rounded && setbacks < MOST_SETBACKS &&
                           state->steps < state->most_steps;) {
        const double before = state->norm;
        double rounding = 0;
        RILLE_TRY(rille_krylov_cycle(probe, goal));
        setbacks += state->has_ended && !(state->norm < before / 2);
        if (state->norm > goal) RILLE_TRY(rille_krylov_find_rounding(probe, &rounding));
        *is_rounded = state->norm <= 2 * rounding;
        if (state->is_closed) RILLE_TRY(remove_mean(probe));
    }
    return RILLE_OK;
}

/* What is left when the steps run out is the slowest modes, whose gain is then unknown. */
static bool has_run_out(const rille_krylov *probe, double goal) {
    return probe->state.steps >= probe->state.most_steps && !(probe->state.norm <= goal);
}

/* For a matrix with the signs of an M-matrix. It stays unproved unless y is positive. */
static rille_status probe_with_ones(rille_krylov probe, rille_condition *found, int64_t *steps) {
    double peak, rounding;
    bool is_rounded;
    start(&probe, 1, 0);
    RILLE_TRY(load_probe(&probe, true));
    RILLE_TRY(solve_probe(&probe, MONOTONE_GOAL, &is_rounded));
    RILLE_TRY(rille_krylov_find_peaks(&probe, &peak, &rounding));
    *steps += probe.state.steps;
    found->is_monotone = peak + rounding <= MONOTONE_PEAK && probe.state.not_positive == 0;
    if (found->is_monotone) found->gain = probe.state.size / (1 - peak - rounding);
    return RILLE_OK;
}

/* A step of inverse iteration, with the last y as v. It finds a slow mode that had a small share.
 */
static rille_status probe_again(rille_krylov probe, rille_condition *found, int64_t *steps) {
    bool is_rounded;
    rille_queue_upload(&probe.queue, probe.solver->state, &probe.state, sizeof probe.state);
    RILLE_TRY(load_probe(&probe, false));
    const double size = probe.state.norm;
    RILLE_TRY(solve_probe(&probe, SECOND_REDUCTION * size, &is_rounded));
    found->gain = fmax(found->gain, 2 * error_of(&probe) / size);
    if (has_run_out(&probe, SECOND_REDUCTION * size)) found->stop = RILLE_STOP_INACCURATE;
    *steps += probe.state.steps;
    return RILLE_OK;
}

/* The elements of v have a variance of 1, and so has the share of each mode. Where one mode makes
 * up y, its share is the part of v along y, so a share that is small by chance is made up for. */
static rille_status probe_with_noise(rille_krylov probe, rille_condition *found, bool *is_rounded,
                                     int64_t *steps) {
    const rille_krylov_state *state = &probe.state;
    start(&probe, 0, sqrt(3));
    RILLE_TRY(load_probe(&probe, false));
    const double goal = fmin(TRIAL_REDUCTION * state->norm, LOOSEST_PROBE);
    RILLE_TRY(solve_probe(&probe, goal, is_rounded));
    const rille_krylov_job job = rille_krylov_job_for(&probe, RILLE_FIRST_HALF, probe.b, NULL);
    RILLE_QUEUE(&probe.queue, find_overlap, &job, job.length, 1);
    RILLE_TRY(rille_krylov_synchronise(&probe));
    const double size = error_of(&probe), share = fabs(state->overlap) / size;
    found->gain = size / fmin(fmax(share, LEAST_SHARE), 1);
    if (!state->is_closed) found->gain = fmax(found->gain, state->gain);
    const bool is_solved = state->norm <= LOOSEST_PROBE && !has_run_out(&probe, goal);
    found->stop = is_solved ? RILLE_STOP_CONVERGED : RILLE_STOP_INACCURATE;
    *steps += state->steps;
    return RILLE_OK;
}

/* What the product with ones shows: whether the system is closed, and the signs of its rows. */
static rille_status read_rows(rille_krylov check, bool *is_closed, bool *has_signs) {
    rille_sparse_solver *s = check.solver;
    rille_rows_job job = rille_solver_rows(s, &check.queue);
    job.x = s->r;
    start(&check, 1, 0);
    rille_krylov_find_residual(&check, false);
    RILLE_QUEUE(&check.queue, count_wrong_signs, &job, s->length, 1);
    RILLE_TRY(rille_krylov_synchronise(&check));
    /* The order of the sums in a caller's function is unknown, and so is their rounding. */
    const double rounding = rille_solver_epsilon(s) * (s->callbacks.multiply.apply ? 2 : 0.5);
    *is_closed = check.state.norm <= rounding * sqrt((double)s->length);
    *has_signs = !*is_closed && !rille_solver_has_unformed(s) && check.state.wrong_signs == 0;
    return RILLE_OK;
}

/* Whether the columns sum to zero, as they do where a flow is conserved. Only then is it known
 * which right-hand sides a closed system can meet. */
static rille_status check_columns(rille_krylov check, bool *is_conserved) {
    start(&check, 0, 1);
    rille_krylov_find_residual(&check, false);
    find_imbalance(&check, check.solver->r);
    RILLE_TRY(rille_krylov_synchronise(&check));
    *is_conserved = fabs(check.state.imbalance) <= 4 * rille_solver_epsilon(check.solver);
    return RILLE_OK;
}

/* Each test gets its own copy of the unused run `fresh`. */
static rille_status examine(rille_krylov fresh, rille_condition *found, int64_t *steps) {
    bool has_signs, is_rounded = false;
    RILLE_TRY(read_rows(fresh, &found->is_closed, &has_signs));
    fresh.state.is_closed = found->is_closed;
    if (has_signs) RILLE_TRY(probe_with_ones(fresh, found, steps));
    if (found->is_monotone) return RILLE_OK;
    if (found->is_closed) RILLE_TRY(check_columns(fresh, &found->is_conserved));
    if (found->is_closed && !found->is_conserved) return run_trial(fresh, found, steps);
    RILLE_TRY(probe_with_noise(fresh, found, &is_rounded, steps));
    /* Each step of BiCGSTAB or CG shows a gain of its own, unless it may move a free constant. */
    const bool has_seen_steps = fresh.solver->best && !found->is_closed;
    if (found->stop == RILLE_STOP_CONVERGED)
        return has_seen_steps && fresh.solver->length > SMALL_SYSTEM
                   ? RILLE_OK
                   : probe_again(fresh, found, steps);
    if (*fresh.was_cut) return RILLE_OK;
    /* A trial may pass a slow mode unseen, so it vouches only for a probe that rounding ended. */
    RILLE_TRY(run_trial(fresh, found, steps));
    if (!is_rounded && found->stop == RILLE_STOP_CONVERGED) found->stop = RILLE_STOP_INACCURATE;
    return RILLE_OK;
}

static int64_t most_steps_for(const rille_krylov *self) {
    return rille_larger(self->state.most_steps, rille_most_steps(self->solver, LEAST_ITERATIONS));
}

/* A probe that did not end is worth repeating with more steps. */
bool rille_krylov_knows_condition(const rille_krylov *self) {
    const rille_condition *known = &self->solver->condition;
    return known->most_steps >= (known->stop == RILLE_STOP_INACCURATE ? most_steps_for(self) : 1);
}

static rille_krylov fresh_check(const rille_krylov *self) {
    return (rille_krylov){self->solver,
                          self->queue,
                          .row_scales = self->row_scales,
                          .state = {.most_steps = most_steps_for(self), .plain_unit = 1},
                          .is_check = true,
                          .is_patient = self->is_patient,
                          .was_cut = self->was_cut};
}

/* A closed system, such as a reservoir with no boundary, fixes x only up to a constant. That is by
 * design, so the constant is left out. */
rille_status rille_krylov_find_condition(rille_krylov *self, int64_t *steps) {
    rille_sparse_solver *solver = self->solver;
    rille_condition found = {most_steps_for(self), RILLE_STOP_CONVERGED};
    RILLE_TRY(examine(fresh_check(self), &found, steps));
    if (*self->was_cut && found.stop == RILLE_STOP_INACCURATE) found.most_steps = 0;
    solver->condition = found;
    return rille_queue_upload(&self->queue, solver->state, &self->state, sizeof self->state);
}

rille_status rille_krylov_find_closure(rille_krylov *self) {
    rille_condition *known = &self->solver->condition;
    bool has_signs;
    RILLE_TRY(read_rows(fresh_check(self), &known->is_closed, &has_signs));
    if (known->is_closed) RILLE_TRY(check_columns(fresh_check(self), &known->is_conserved));
    return rille_queue_upload(&self->queue, self->solver->state, &self->state, sizeof self->state);
}

rille_status rille_krylov_find_spread(rille_krylov *self, double *spread) {
    RILLE_TRY(remove_mean(self));
    *spread = self->state.spread;
    return RILLE_OK;
}

/* The least-squares answer leaves the mean of b in every row. Few systems need that measured. */
rille_status rille_krylov_find_imbalance(rille_krylov *self, double spread, rille_imbalance *out) {
    const rille_sparse_solver *s = self->solver;
    const double length = (double)s->length;
    *out = (rille_imbalance){0};
    find_imbalance(self, s->b);
    RILLE_TRY(rille_krylov_synchronise(self));
    if (!(fabs(self->state.imbalance) * sqrt(length) >
          SUM_ROUNDING * rille_solver_epsilon(s) * spread))
        return RILLE_OK;
    const int64_t bytes = s->length * (s->single ? 4 : 8);
    RILLE_SCRATCH char *copy = NULL;
    double sum = 0, magnitude = 0, squares = 0;
    RILLE_TRY(RILLE_ALLOCATE(bytes, &copy, self->queue.err));
    RILLE_TRY(rille_queue_download(&self->queue, copy, s->b, bytes));
    for (int64_t i = 0; i < s->length; i++) {
        const double b = rille_load(copy, s->single, i);
        sum += b, magnitude += fabs(b);
    }
    RILLE_TRY(rille_queue_download(&self->queue, copy, self->row_scales, bytes));
    for (int64_t i = 0; i < s->length; i++) {
        const double scaled = sum / length * rille_load(copy, s->single, i);
        squares += scaled * scaled;
    }
    *out = (rille_imbalance){sum / magnitude, sqrt(squares)};
    return RILLE_OK;
}
