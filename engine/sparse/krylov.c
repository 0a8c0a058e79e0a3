/* Krylov methods for A x = b. Each builds x from b, A inv(M) b, (A inv(M))^2 b, ..., with M on the
 * right, so that the residual that it tests is b - A x itself.
 *
 * - BiCGSTAB: van der Vorst, SIAM J. Sci. Stat. Comput. 13 (1992) 631.
 * - GMRES: Saad and Schultz, ibid. 7 (1986) 856, with classical Gram-Schmidt done twice. Its
 *   flexible form is that of Saad, SIAM J. Sci. Comput. 14 (1993) 461.
 * - Conjugate gradients: Hestenes and Stiefel, J. Res. Natl. Bur. Stand. 49 (1952) 409.
 * - MINRES: Paige and Saunders, SIAM J. Numer. Anal. 12 (1975) 617.
 * - The direct method is flexible GMRES with complete factors as M. Its first step is the usual
 *   solve, and any others refine it (Arioli and others, SIAM J. Sci. Comput. 29 (2007) 2022). */
#include "sparse/krylov.h"

#define FIRST_JUDGEMENT 40 /* iterations; each later one comes after twice as many */
#define HORIZON 1000       /* iterations, within which a run must be on course to end */

/* The share of the work that is done, by the steps or by the decades of the residual. */
static rille_status report_progress(rille_krylov *self) {
    const rille_krylov_state *state = &self->state;
    const double share =
        fmax((double)state->steps / (double)state->most_steps,
             log(state->norm / self->first.scaled) / log(state->goal / self->first.scaled));
    if (share * RILLE_PROGRESS_STEPS > self->progress)
        self->progress = (int)fmin(share * RILLE_PROGRESS_STEPS, RILLE_PROGRESS_STEPS - 1);
    return rille_progress_report(self->queue.context, "solving", self->progress,
                                 RILLE_PROGRESS_STEPS, self->queue.err);
}

static bool is_trial(const rille_krylov *self) { return self->state.trial_end > 0; }

static rille_status record_step(rille_krylov *self) {
    const double reduction =
        self->state.recent[self->recorded % RILLE_RECENT_STEPS] / self->first.scaled;
    self->solver->history[self->recorded++] = reduction;
    self->has_peaked |= reduction * self->first.scaled > self->state.ceiling;
    if (!self->monitor.hear) return RILLE_OK;
    return self->monitor.hear((double)self->recorded / rille_steps_per_iteration(self->solver),
                              reduction, self->monitor.user,
                              rille_error_for_callback(self->queue.err));
}

rille_status rille_krylov_synchronise(rille_krylov *self) {
    rille_sparse_solver *solver = self->solver;
    rille_error *err = self->queue.err;
    RILLE_TRY(rille_queue_download(&self->queue, &self->state, solver->state, sizeof self->state));
    RILLE_TRY(rille_solver_check_faults(solver, self->state.faults, err));
    if (self->is_check) return rille_interrupt_check(self->queue.context, err);
    RILLE_TRY(RILLE_GROW(self->state.steps, &solver->history, &solver->history_capacity, err));
    RILLE_ASSERT(self->state.steps - self->recorded <= RILLE_RECENT_STEPS);
    while (self->recorded < self->state.steps) RILLE_TRY(record_step(self));
    return self->recorded > 0 ? report_progress(self)
                              : rille_interrupt_check(self->queue.context, err);
}

rille_krylov_job rille_krylov_job_for(const rille_krylov *self, rille_krylov_stage stage,
                                      const void *z, const void *v) {
    const rille_sparse_solver *s = self->solver;
    return (rille_krylov_job){s->state, stage,     s->single, s->length,        s->x, s->r,
                              s->p,     s->shadow, s->best,   self->row_scales, z,    v};
}

void rille_krylov_copy(rille_krylov *self, void *to, const void *from) {
    const rille_sparse_solver *s = self->solver;
    RILLE_QUEUE(&self->queue, copy, &(rille_copy_job){{to, s->single}, {(void *)from, s->single}},
                s->length);
}

static void dot(rille_krylov *self, rille_krylov_stage stage, const void *z, const void *v) {
    const rille_krylov_job job = rille_krylov_job_for(self, stage, z, v);
    RILLE_QUEUE_SOLVER(&self->queue, dot, &job, job.length, 1);
}

static void watch(rille_krylov *self) {
    const rille_krylov_job job = rille_krylov_job_for(self, RILLE_FIRST_HALF, NULL, NULL);
    RILLE_QUEUE_SOLVER(&self->queue, watch, &job, job.length, 1);
}

static void advance(rille_krylov *self, rille_krylov_stage stage, const void *z, const void *v) {
    const rille_krylov_job job = rille_krylov_job_for(self, stage, z, v);
    RILLE_QUEUE_SOLVER(&self->queue, advance, &job, job.length, 1);
    if (is_trial(self)) watch(self);
}

static void turn(rille_krylov *self, const void *z, const void *v) {
    const rille_krylov_job job = rille_krylov_job_for(self, RILLE_FIRST_HALF, z, v);
    RILLE_QUEUE_SOLVER(&self->queue, turn, &job, job.length);
}

static void queue_bicgstab(rille_krylov *self) {
    const rille_sparse_solver *s = self->solver;
    rille_solver_invert(s, &self->queue, s->p, s->z);
    rille_solver_operate(s, &self->queue, s->z, s->v);
    dot(self, RILLE_FIRST_HALF, s->shadow, s->v);
    advance(self, RILLE_FIRST_HALF, s->z, s->v);
    rille_solver_invert(s, &self->queue, s->r, s->z);
    rille_solver_operate(s, &self->queue, s->z, s->t);
    dot(self, RILLE_SECOND_HALF, s->r, s->t);
    advance(self, RILLE_SECOND_HALF, s->z, s->t);
    turn(self, s->r, s->v);
}

static void queue_cg(rille_krylov *self) {
    const rille_sparse_solver *s = self->solver;
    rille_solver_invert(s, &self->queue, s->r, s->z);
    dot(self, RILLE_CG_WEIGHT, s->z, s->r);
    turn(self, s->z, NULL);
    rille_solver_operate(s, &self->queue, s->p, s->v);
    dot(self, RILLE_CG_STEP, s->p, s->v);
    advance(self, RILLE_CG_STEP, s->p, s->v);
}

/* Preconditions the newest Lanczos vector, and finds its length. */
static void weigh(rille_krylov *self, bool is_first) {
    rille_minres_job job = self->solver->minres;
    job.is_first = is_first;
    rille_solver_invert(self->solver, &self->queue, job.v, job.z);
    RILLE_QUEUE_SOLVER(&self->queue, weigh_lanczos, &job, self->solver->length, 1);
}

static void queue_minres(rille_krylov *self) {
    const rille_sparse_solver *s = self->solver;
    rille_minres_job job = s->minres;
    job.row_scales = self->row_scales;
    rille_solver_operate(s, &self->queue, job.z, job.t);
    RILLE_QUEUE_SOLVER(&self->queue, project_lanczos, &job, s->length, 1);
    RILLE_QUEUE_SOLVER(&self->queue, extend_lanczos, &job, s->length);
    weigh(self, false);
    RILLE_QUEUE_SOLVER(&self->queue, advance_minres, &job, s->length, 1);
    if (is_trial(self)) watch(self);
}

/* How many iterations to queue before looking again. Looking leaves a GPU idle for a moment, but
 * work queued past the end costs its launches. So it is most of what the rate so far foretells;
 * but only one where the host takes part, or where a multigrid makes those launches many. */
static int64_t iterations_ahead(const rille_krylov *self) {
    const rille_krylov_state *state = &self->state;
    const rille_sparse_solver *s = self->solver;
    if (rille_context_is_host(self->queue.context) || s->callbacks.x || s->direct || s->multilevel)
        return 1;
    const int per_iteration = rille_steps_per_iteration(s);
    const double done = (double)(state->steps - state->first_step) / per_iteration,
                 left =
                     done * log(state->least / state->goal) / log(self->cycle_norm / state->least);
    const int64_t most = rille_smaller(RILLE_RECENT_STEPS, state->most_steps - state->steps);
    return (int64_t)fmax(fmin(fmin(0.8 * left, 3 * done), (double)most / per_iteration), 1);
}

/* Whether the residual's fall since the last judgement, if kept up, would be too slow. */
static bool is_too_slow(rille_krylov *self) {
    const rille_krylov_state *state = &self->state;
    rille_pace *pace = &self->pace;
    const int64_t per_iteration = rille_steps_per_iteration(self->solver);
    pace->now = fmin(pace->now, state->least);
    if (state->steps < rille_larger(2 * pace->steps, FIRST_JUDGEMENT * per_iteration)) return false;
    const double fall = log(pace->then / pace->now) / (double)(state->steps - pace->steps);
    pace->steps = state->steps, pace->then = pace->now;
    return !(fall * (double)(HORIZON * per_iteration - state->steps) >
             log(pace->now / state->goal));
}

/* Waits for the queued iterations. A run that is too slow ends as if its steps had run out. */
static rille_status look(rille_krylov *self) {
    rille_krylov_state *state = &self->state;
    RILLE_TRY(rille_krylov_synchronise(self));
    if (self->is_patient || state->has_ended || !is_too_slow(self)) return RILLE_OK;
    *self->was_cut = true;
    state->most_steps = state->steps;
    rille_krylov_end(state, RILLE_STOP_ITERATION_LIMIT);
    return rille_queue_upload(&self->queue, self->solver->state, state, sizeof *state);
}

/* A residual that is updated by recurrence may part from the true one after a high peak (Sleijpen
 * and van der Vorst 1996), as it does where there is no solution. So once it seems to have
 * recovered, the cycle ends and the true one is measured. */
static bool ends_cycle(const rille_krylov *self) {
    return self->state.has_ended || (self->has_peaked && self->state.norm < self->cycle_norm / 4);
}

static rille_status iterate(rille_krylov *self, void (*queue_one)(rille_krylov *)) {
    while (!ends_cycle(self)) {
        for (int64_t left = iterations_ahead(self); left > 0; left--) queue_one(self);
        RILLE_TRY(look(self));
    }
    return RILLE_OK;
}

static rille_status run_minres(rille_krylov *self) {
    const rille_minres_job *job = &self->solver->minres;
    rille_krylov_copy(self, job->v, job->r);
    rille_krylov_copy(self, job->old_v, NULL);
    rille_krylov_copy(self, job->w, NULL);
    rille_krylov_copy(self, job->old_w, NULL);
    weigh(self, true);
    return iterate(self, queue_minres);
}

static void extend_basis(rille_krylov *self, int column) {
    const rille_sparse_solver *s = self->solver;
    const int64_t offset = column * s->length * (s->single ? 4 : 8);
    void *z = s->preconditioned ? (char *)s->preconditioned + offset : s->z;
    rille_gmres_job job = s->gmres;
    job.column = column;
    job.row_scales = self->row_scales;
    RILLE_QUEUE_SOLVER(&self->queue, normalise, &job, s->length);
    rille_solver_invert(s, &self->queue, (char *)job.basis + offset, z);
    rille_solver_operate(s, &self->queue, z, job.w);
    for (int pass = 0; pass < 2; pass++) {
        job.again = pass;
        RILLE_QUEUE_SOLVER(&self->queue, project, &job, s->length, column + 1);
        RILLE_QUEUE_SOLVER(&self->queue, deflate, &job, s->length, 1);
    }
}

/* One cycle. It may leave the search without an ending. */
static rille_status run_gmres(rille_krylov *self) {
    const rille_sparse_solver *s = self->solver;
    for (int column = 0; column < s->gmres.restart && !self->state.has_ended;) {
        const int64_t end = rille_smaller(column + iterations_ahead(self), s->gmres.restart);
        while (column < end) extend_basis(self, column++);
        RILLE_TRY(look(self));
    }
    if (self->state.has_ended && self->state.stop == RILLE_STOP_NOT_FINITE) return RILLE_OK;
    rille_gmres_job job = s->gmres;
    job.column = self->state.columns;
    if (s->preconditioned) job.basis = s->preconditioned, job.w = s->z;
    self->queue.ending = NULL;
    RILLE_QUEUE_SOLVER(&self->queue, back_substitute, &job, 1);
    RILLE_QUEUE_SOLVER(&self->queue, combine, &job, s->length);
    if (!s->preconditioned) rille_solver_invert(s, &self->queue, job.w, s->z);
    RILLE_QUEUE(&self->queue, copy,
                &(rille_copy_job){{s->x, s->single}, {s->z, s->single}, .add = true}, s->length);
    return RILLE_OK;
}

void rille_krylov_find_residual(rille_krylov *self, bool is_zero) {
    const rille_sparse_solver *s = self->solver;
    const rille_krylov_job job =
        rille_krylov_job_for(self, RILLE_FIRST_HALF, self->b, is_zero ? NULL : s->exact);
    if (is_zero) {
        RILLE_QUEUE_SOLVER(&self->queue, residual, &job, s->length, 1);
        return;
    }
    rille_solver_operate(s, &self->queue, s->x, s->exact);
    RILLE_QUEUE_SOLVER(&self->queue, residual, &job, s->length, 1);
    if (self->row_scales) watch(self);
}

rille_status rille_krylov_measure(rille_krylov *self) {
    rille_krylov_find_residual(self, false);
    return rille_krylov_synchronise(self);
}

static rille_status run_method(rille_krylov *self) {
    switch (self->solver->opts.method) {
    case rille_method_bicgstab: return iterate(self, queue_bicgstab);
    case rille_method_cg: return iterate(self, queue_cg);
    case rille_method_minres: return run_minres(self);
    default: return run_gmres(self);
    }
}

/* GMRES and MINRES keep no best iterate, since each of their steps lowers the residual. */
static bool has_passed_its_best(const rille_krylov *self, double first_norm) {
    const rille_krylov_state *state = &self->state;
    return self->solver->best && !state->is_best && state->least < first_norm &&
           state->stop != RILLE_STOP_CONVERGED && !rille_krylov_keeps_last(self);
}

rille_status rille_krylov_cycle(rille_krylov *self, double goal) {
    rille_krylov_state *state = &self->state;
    const rille_sparse_solver *s = self->solver;
    const double first_norm = state->norm;
    state->has_ended = state->columns = state->steps_above = state->is_best = 0;
    self->has_peaked = false, self->cycle_norm = first_norm;
    if (self->pace.then == 0) self->pace.then = self->pace.now = first_norm;
    state->first_step = state->steps;
    state->goal = goal;
    state->least = first_norm;
    state->ceiling = RILLE_CEILING * fmax(first_norm, self->first.scaled);
    rille_queue_upload(&self->queue, s->state, state, sizeof *state);
    self->queue.ending = &s->state->has_ended;
    RILLE_TRY(run_method(self));
    self->queue.ending = NULL;
    if (has_passed_its_best(self, first_norm)) rille_krylov_copy(self, s->x, s->best);
    return rille_krylov_measure(self);
}
