/* How much error a small residual can hide.
 *
 * The error of x is inv(A) r. If A nearly annuls some vector, such as the level of an island of
 * high permeability, an error along it leaves almost no residual, and a solve can end without ever
 * meeting it. So the solver is tried on a system whose error is known at every step: A y = 0, from
 * a start that has some of every vector. The largest ratio of |y| to its scaled residual is the
 * *gain*, an estimate of the norm of the scaled matrix's inverse. What is hidden from the residual
 * stays in y, so the trial goes on until y itself is small.
 *
 * The start is positive on average, because so are the slowest modes of a diffusion. */
#include "sparse/krylov.h"

#define TRIAL_REDUCTION 1e-5 /* of y; a mode with a smaller share of the start is missed */
#define INVERSE_ITERATIONS 2
/* GMRES forms y only at the end of a cycle. So a cycle aims to lower the residual by only this
 * factor, by which the gain may then be missed. */
#define GMRES_STRIDE 8
#define LEAST_ITERATIONS 1000
#define MOST_SETBACKS 3 /* cycles that fail, and do not halve the residual */

rille_status rille_krylov_find_rounding(rille_krylov *self, double *norm) {
    const rille_rows_job job = rille_solver_rows(self->solver, &self->queue);
    RILLE_QUEUE(&self->queue, find_rounding, &job, self->solver->length, 1);
    RILLE_TRY(rille_krylov_look(self));
    *norm = rille_solver_epsilon(self->solver) * self->state.rounding;
    return RILLE_OK;
}

static rille_status start(rille_krylov *trial, double spread) {
    const rille_solver *s = trial->solver;
    rille_queue_upload(&trial->queue, s->state, &trial->state, sizeof trial->state);
    RILLE_QUEUE(&trial->queue, start_trial,
                &(rille_trial_job){rille_solver_vector(s, s->x), spread}, s->length);
    return rille_krylov_measure(trial);
}

/* A trial removes the slow modes that M resolves before they show. So they are sought by inverse
 * iteration, with M in place of A. */
static rille_status invert(rille_krylov *trial, double *gain) {
    rille_solver *s = trial->solver;
    rille_rows_job job = rille_solver_rows(s, &trial->queue);
    job.to = s->r;
    for (int k = 0; k < INVERSE_ITERATIONS; k++) {
        RILLE_QUEUE(&trial->queue, unscale_rows, &job, s->length);
        rille_solver_invert(s, &trial->queue, s->r, s->x);
        RILLE_TRY(rille_krylov_measure(trial));
        *gain = fmax(*gain, trial->state.size);
    }
    return RILLE_OK;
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
static rille_status run(rille_krylov *trial, rille_stop *stop) {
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

static int64_t most_steps_for(const rille_krylov *self) {
    return rille_larger(self->state.most_steps,
                        (int64_t)LEAST_ITERATIONS * rille_steps_per_iteration(self->solver));
}

/* A trial that did not end is worth repeating with more steps. */
bool rille_krylov_knows_condition(const rille_krylov *self) {
    const rille_condition *known = &self->solver->condition;
    return known->most_steps >= (known->stop == RILLE_STOP_INACCURATE ? most_steps_for(self) : 1);
}

/* A closed system, such as a reservoir with no boundary, fixes x only up to a constant. That is by
 * design, so the trial leaves the constant out. */
rille_status rille_krylov_find_condition(rille_krylov *self, int64_t *steps) {
    rille_solver *solver = self->solver;
    const int64_t most_steps = most_steps_for(self);
    const double root = sqrt((double)solver->length);
    rille_krylov trial = {
        solver, self->queue, .row_scales = self->row_scales,
        .state = {.most_steps = most_steps, .plain_unit = 1, .trial_end = TRIAL_REDUCTION * root}};
    rille_stop stop = RILLE_STOP_INACCURATE;
    RILLE_TRY(start(&trial, 0));
    trial.state.is_closed = trial.state.norm <= rille_solver_epsilon(solver) / 2 * root;
    double gain = 0;
    if (!trial.state.is_closed && solver->opts.preconditioner != RILLE_PLAIN) {
        RILLE_TRY(start(&trial, 1));
        RILLE_TRY(invert(&trial, &gain));
    }
    trial.state.gain = gain;
    RILLE_TRY(start(&trial, 1));
    trial.first = trial.state.of_x;
    RILLE_TRY(run(&trial, &stop));
    gain = trial.state.gain * (solver->best ? 1 : GMRES_STRIDE);
    solver->condition = (rille_condition){most_steps, stop, gain, trial.state.is_closed};
    *steps = trial.state.steps;
    return rille_queue_upload(&self->queue, solver->state, &self->state, sizeof self->state);
}
