/* BiCGSTAB, GMRES and CG, all preconditioned so that they test the true residual's norm, and the
 * restarts that they share. */
#include "sparse/solver.h"
#include <omp.h>

#define SLACK 1.1 /* by which the true residual may exceed the goal */
#define PROGRESS_STEPS 1000

typedef struct {
    rille_solver *solver;
    rille_queue queue;
    rille_krylov_state state; /* as last seen */
    int64_t recorded;         /* steps in the history */
    double first_norm, tolerance;
    double norm_at_test, norm_at_breakdown; /* when each last caused a restart */
    int restarts, progress;
} search;

static rille_status report_progress(search *self) {
    const double reduction = self->recorded > 0 ? self->solver->history[self->recorded - 1] : 1;
    const double share = fmax((double)self->recorded / (double)self->state.most_steps,
                              log(reduction) / log(self->tolerance));
    if (share * PROGRESS_STEPS > self->progress)
        self->progress = (int)fmin(share * PROGRESS_STEPS, PROGRESS_STEPS - 1);
    return rille_progress_report("solving", self->progress, PROGRESS_STEPS, self->queue.err);
}

/* Waits for the queued work, and takes in the steps that it made. */
static rille_status look(search *self) {
    rille_solver *solver = self->solver;
    rille_error *err = self->queue.err;
    RILLE_TRY(rille_queue_download(&self->queue, &self->state, solver->state, sizeof self->state));
    RILLE_TRY(rille_solver_check_faults(solver, self->state.faults, err));
    RILLE_TRY(rille_host_reserve(self->state.steps, sizeof *solver->history, &solver->history,
                                 &solver->history_capacity, err));
    for (; self->recorded < self->state.steps; self->recorded++)
        solver->history[self->recorded] =
            self->state.recent[self->recorded % RILLE_RECENT_STEPS] / self->first_norm;
    return report_progress(self);
}

/* Looking leaves a GPU idle for a moment, but work queued past the end costs its launches. */
static rille_status look_if_due(search *self, int64_t iterations) {
    const bool is_costly = rille_context_is_host(self->queue.context) ||
                           self->solver->opts.preconditioner == RILLE_CPR;
    return is_costly || iterations % 4 == 0 ? look(self) : RILLE_OK;
}

static rille_krylov_job job_for(const search *self, rille_krylov_stage stage, const void *z,
                                const void *v) {
    const rille_solver *solver = self->solver;
    return (rille_krylov_job){solver->state,  stage,     solver->single,
                              solver->x,      solver->r, solver->p,
                              solver->shadow, z,         v};
}

static void dot(search *self, rille_krylov_stage stage, const void *z, const void *v) {
    const rille_krylov_job job = job_for(self, stage, z, v);
    RILLE_QUEUE(&self->queue, dot, &job, self->solver->length, 1);
}

static void advance(search *self, rille_krylov_stage stage, const void *z, const void *v) {
    const rille_krylov_job job = job_for(self, stage, z, v);
    RILLE_QUEUE(&self->queue, advance, &job, self->solver->length, 1);
}

static void turn(search *self, const void *z, const void *v) {
    const rille_krylov_job job = job_for(self, RILLE_FIRST_HALF, z, v);
    RILLE_QUEUE(&self->queue, turn, &job, self->solver->length);
}

static rille_status run_bicgstab(search *self) {
    const rille_solver *s = self->solver;
    for (int64_t k = 1; !self->state.ending; k++) {
        if (k > 1) turn(self, s->r, s->v);
        rille_solver_invert(s, &self->queue, s->p, s->z);
        rille_solver_operate(s, &self->queue, s->z, s->v);
        dot(self, RILLE_FIRST_HALF, s->shadow, s->v);
        advance(self, RILLE_FIRST_HALF, s->z, s->v);
        rille_solver_invert(s, &self->queue, s->r, s->z);
        rille_solver_operate(s, &self->queue, s->z, s->t);
        dot(self, RILLE_SECOND_HALF, s->r, s->t);
        advance(self, RILLE_SECOND_HALF, s->z, s->t);
        RILLE_TRY(look_if_due(self, k));
    }
    return RILLE_OK;
}

static rille_status run_cg(search *self) {
    const rille_solver *s = self->solver;
    for (int64_t k = 1; !self->state.ending; k++) {
        void *z = k == 1 ? s->p : s->z;
        rille_solver_invert(s, &self->queue, s->r, z);
        dot(self, RILLE_CG_WEIGHT, z, s->r);
        if (k > 1) turn(self, z, NULL);
        rille_solver_operate(s, &self->queue, s->p, s->v);
        dot(self, RILLE_CG_STEP, s->p, s->v);
        advance(self, RILLE_CG_STEP, s->p, s->v);
        RILLE_TRY(look_if_due(self, k));
    }
    return RILLE_OK;
}

static void extend_basis(search *self, int column) {
    const rille_solver *s = self->solver;
    const int64_t offset = column * s->length * (s->single ? 4 : 8);
    void *z = s->preconditioned ? (char *)s->preconditioned + offset : s->z;
    rille_gmres_job job = s->gmres;
    job.column = column;
    RILLE_QUEUE(&self->queue, normalise, &job, s->length);
    rille_solver_invert(s, &self->queue, (char *)job.basis + offset, z);
    rille_solver_operate(s, &self->queue, z, job.w);
    for (int pass = 0; pass < 2; pass++) {
        job.again = pass;
        RILLE_QUEUE(&self->queue, project, &job, s->length, column + 1);
        RILLE_QUEUE(&self->queue, deflate, &job, s->length, 1);
    }
}

/* One cycle. It may leave the search without an ending. */
static rille_status run_gmres(search *self) {
    const rille_solver *s = self->solver;
    for (int column = 0; column < s->gmres.restart && !self->state.ending; column++) {
        extend_basis(self, column);
        RILLE_TRY(column + 1 == s->gmres.restart ? look(self) : look_if_due(self, column + 1));
    }
    if (self->state.ending == RILLE_NOT_FINITE) return RILLE_OK;
    rille_gmres_job job = s->gmres;
    job.column = self->state.columns;
    if (s->preconditioned) job.basis = s->preconditioned, job.w = s->z;
    self->queue.ending = NULL;
    RILLE_QUEUE(&self->queue, back_substitute, &job, 1);
    RILLE_QUEUE(&self->queue, combine, &job, s->length);
    if (!s->preconditioned) rille_solver_invert(s, &self->queue, job.w, s->z);
    RILLE_QUEUE(&self->queue, copy,
                &(rille_copy_job){{s->x, s->single}, {s->z, s->single}, .add = true}, s->length);
    return RILLE_OK;
}

/* r = b - (A - W) x, from which a method can start. */
static rille_status recompute_residual(search *self, bool is_zero) {
    const rille_solver *s = self->solver;
    const rille_krylov_job job = job_for(self, RILLE_FIRST_HALF, s->b, is_zero ? NULL : s->exact);
    self->queue.ending = NULL;
    if (!is_zero) rille_solver_operate(s, &self->queue, s->x, s->exact);
    RILLE_QUEUE(&self->queue, residual, &job, s->length, 1);
    return look(self);
}

/* How the search ends, now that the true residual is known; 0 to go on from it. */
static int judge(search *self) {
    const rille_krylov_state *state = &self->state;
    const double norm = state->true_norm;
    const bool passed = state->ending == RILLE_CONVERGED;
    if (state->ending == RILLE_NOT_FINITE || !isfinite(norm)) return RILLE_NOT_FINITE;
    if (norm == 0 ||
        (passed ? norm <= SLACK * state->goal : state->steps > 0 && norm < state->goal))
        return RILLE_CONVERGED;
    if (passed && norm > self->norm_at_test / 2) return RILLE_STAGNATION;
    if (state->ending == RILLE_BREAKDOWN &&
        (self->solver->opts.method == RILLE_CG || norm >= self->norm_at_breakdown))
        return RILLE_BREAKDOWN;
    if (state->steps >= state->most_steps) return RILLE_ITERATION_LIMIT;
    if (state->ending) *(passed ? &self->norm_at_test : &self->norm_at_breakdown) = norm;
    self->restarts += state->ending != 0;
    return 0;
}

static rille_status run(search *self, bool is_zero, rille_ending *ending) {
    static rille_status (*const methods[])(search *) = {run_bicgstab, run_gmres, run_gmres, run_cg};
    RILLE_TRY(recompute_residual(self, is_zero));
    self->first_norm = self->state.true_norm;
    self->state.goal = self->tolerance * self->first_norm;
    while (!(*ending = judge(self))) {
        self->state.ending = self->state.columns = 0;
        rille_queue_upload(&self->queue, self->solver->state, &self->state, sizeof self->state);
        self->queue.ending = &self->solver->state->ending;
        RILLE_TRY(methods[self->solver->opts.method](self));
        RILLE_TRY(recompute_residual(self, false));
    }
    return rille_progress_report("solving", PROGRESS_STEPS, PROGRESS_STEPS, self->queue.err);
}

/* Brings b and the guess into the solver's order and scale. */
static rille_status take_in(search *self, const rille_array *b, const rille_array *guess) {
    const rille_solver *s = self->solver;
    rille_queue *queue = &self->queue;
    const rille_dtype dtype = s->single ? RILLE_FLOAT32 : RILLE_FLOAT64;
    RILLE_OWNED rille_array *right = NULL;
    RILLE_OWNED rille_array *start = NULL;
    if (b->shape.rank == 2 && b->shape.length[0] > 1 && b->shape.length[1] > 1 &&
        b->shape.length[1] != s->matrix.layout.block)
        return RILLE_INVALID(queue->err, "b has shape %s, but must be a vector or [cell, unknown]",
                             rille_shape_phrase(b->shape).text);
    RILLE_TRY(rille_sparse_operand(b, queue->context, dtype, s->length, "b", &right, queue->err));
    if (guess)
        RILLE_TRY(rille_sparse_operand(guess, queue->context, dtype, s->length, "the guess", &start,
                                       queue->err));
    const rille_krylov_job job =
        job_for(self, RILLE_FIRST_HALF, right->data, start ? start->data : NULL);
    rille_queue_upload(queue, s->state, &self->state, sizeof self->state);
    RILLE_QUEUE(queue, measure, &job, s->length, 1);
    RILLE_QUEUE(
        queue, copy,
        &(rille_copy_job){rille_solver_vector(s, s->b), {right->data, s->single}, &s->state->scale},
        s->length);
    const rille_vector x = start ? rille_solver_vector(s, s->x) : (rille_vector){s->x, s->single};
    RILLE_QUEUE(queue, copy, &(rille_copy_job){x, {(void *)job.v, s->single}, &s->state->scale},
                s->length);
    return queue->status;
}

/* Scaling x back may overflow, or lose digits among the subnormal numbers. So what is returned is
 * measured, and then judged again. */
static rille_status give_out(search *self, rille_array *x, rille_ending *ending) {
    const rille_solver *s = self->solver;
    const rille_vector own = rille_solver_vector(s, s->x), given = {x->data, s->single};
    RILLE_QUEUE(&self->queue, copy, &(rille_copy_job){given, own, &s->state->scale, .divide = true},
                s->length);
    if (fabs(log2(self->state.scale)) < (s->single ? 20 : 200)) return self->queue.status;
    RILLE_QUEUE(&self->queue, copy, &(rille_copy_job){own, given, &s->state->scale}, s->length);
    RILLE_TRY(recompute_residual(self, false));
    const double norm = self->state.true_norm;
    if (*ending == RILLE_CONVERGED && !(norm <= SLACK * self->state.goal))
        *ending = isfinite(norm) ? RILLE_STAGNATION : RILLE_NOT_FINITE;
    return rille_progress_report("solving", PROGRESS_STEPS, PROGRESS_STEPS, self->queue.err);
}

rille_status rille_solver_solve(rille_solver *solver, const rille_array *b,
                                const rille_array *guess, double tolerance, int max_iterations,
                                rille_array **x, rille_solution *result, rille_error *err) {
    if (!(tolerance > 0 && tolerance < 1))
        return RILLE_INVALID(err, "tolerance must be between 0 and 1, not %g", tolerance);
    if (max_iterations < 0) return RILLE_INVALID(err, "max_iterations cannot be negative");
    RILLE_TRY(rille_solver_check_ready(solver, err));
    const int64_t halves = solver->opts.method == RILLE_BICGSTAB ? 2 : 1;
    const double start = omp_get_wtime();
    search self = {solver,
                   rille_solver_queue(solver, err),
                   {.most_steps = halves * max_iterations},
                   .tolerance = tolerance,
                   .norm_at_test = INFINITY,
                   .norm_at_breakdown = INFINITY};
    RILLE_OWNED rille_array *solution = NULL;
    rille_ending ending;
    RILLE_TRY(take_in(&self, b, guess));
    RILLE_TRY(rille_array_create(self.queue.context, solver->single ? RILLE_FLOAT32 : RILLE_FLOAT64,
                                 b->shape, &solution, err));
    RILLE_TRY(run(&self, !guess, &ending));
    RILLE_TRY(give_out(&self, solution, &ending));
    const double true_reduction = self.first_norm == 0 ? 0 : self.state.true_norm / self.first_norm;
    *result =
        (rille_solution){ending,
                         (double)self.recorded / (double)halves,
                         self.recorded > 0 ? solver->history[self.recorded - 1] : true_reduction,
                         true_reduction,
                         self.restarts,
                         omp_get_wtime() - start,
                         solver->history,
                         self.recorded};
    return rille_array_give(&solution, x);
}
