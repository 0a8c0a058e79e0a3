/* The vector work of MINRES. Lanczos's recurrence makes vectors v that are orthogonal under inv(M),
 * and in whose terms A is tridiagonal; Givens rotations solve the least-squares problem for that.
 *
 * The method minimises the residual's norm under inv(M), but a solve is judged by the scaled one.
 * So the residual itself is carried too, as r = sine^2 r - (step / diagonal) v. */
#ifndef RILLE_SPARSE_MINRES_TASKS_H
#define RILLE_SPARSE_MINRES_TASKS_H

#include "sparse/krylov_tasks.h"

typedef struct {
    double alpha;          /* the newest diagonal element of the tridiagonal matrix */
    double beta, old_beta; /* the lengths of v and old_v, which lie beside that diagonal */
    double cosine, sine;   /* of the last rotation */
    double diagonal, above, two_above; /* the newest column, once rotated */
    double next_above, next_two_above; /* the next, as far as it is known */
    double rest;                       /* the residual's norm under inv(M) */
    double step;                       /* along w */
} rille_minres_scalars;

typedef struct {
    rille_krylov_state *state;
    rille_minres_scalars *scalars;
    bool single, is_first;
    void *x, *r;
    void *v, *old_v; /* the last two Lanczos vectors, not normalised */
    void *z;         /* inv(M) v */
    void *t;         /* A z, and then z normalised */
    void *w, *old_w; /* the last two directions */
    const void *row_scales;
} rille_minres_job;

RILLE_ELEMENT rille_sums rille_task_project_lanczos(const rille_minres_job *job,
                                                    RILLE_UNUSED int sum, int64_t i) {
    const rille_sums product = {rille_load(job->z, job->single, i) *
                                rille_load(job->t, job->single, i)};
    return product;
}

RILLE_ELEMENT void rille_task_project_lanczos_end(const rille_minres_job *job, RILLE_UNUSED int sum,
                                                  rille_sums total) {
    job->scalars->alpha = total.first / job->scalars->beta / job->scalars->beta;
}

RILLE_ELEMENT void rille_task_extend_lanczos(const rille_minres_job *job, int64_t i) {
    const bool single = job->single;
    const rille_minres_scalars *at = job->scalars;
    const double unit = 1 / at->beta, back = at->beta / at->old_beta,
                 v = rille_load(job->v, single, i), z = rille_load(job->z, single, i),
                 next = unit * (rille_load(job->t, single, i) - at->alpha * v) -
                        back * rille_load(job->old_v, single, i);
    rille_store(job->old_v, single, i, v);
    rille_store(job->v, single, i, next);
    rille_store(job->t, single, i, unit * z);
}

RILLE_ELEMENT rille_sums rille_task_weigh_lanczos(const rille_minres_job *job, RILLE_UNUSED int sum,
                                                  int64_t i) {
    const rille_sums product = {rille_load(job->z, job->single, i) *
                                rille_load(job->v, job->single, i)};
    return product;
}

/* Brings the column (old_beta, alpha, beta) into the triangle. */
RILLE_ELEMENT void rille_minres_rotate(rille_minres_scalars *at) {
    const double pivot = at->sine * at->next_above - at->cosine * at->alpha;
    at->two_above = at->next_two_above;
    at->above = at->cosine * at->next_above + at->sine * at->alpha;
    at->next_two_above = at->sine * at->beta;
    at->next_above = -at->cosine * at->beta;
    at->diagonal = hypot(pivot, at->beta);
    at->cosine = pivot / at->diagonal;
    at->sine = at->beta / at->diagonal;
    at->step = at->cosine * at->rest;
    at->rest *= at->sine;
}

RILLE_ELEMENT void rille_task_weigh_lanczos_end(const rille_minres_job *job, RILLE_UNUSED int sum,
                                                rille_sums total) {
    rille_minres_scalars *at = job->scalars;
    const double beta = sqrt(fabs(total.first));
    if (job->is_first) {
        const rille_minres_scalars fresh = {0, beta, beta, -1, 0, 1, 0, 0, 0, 0, beta};
        *at = fresh;
    } else {
        at->old_beta = at->beta, at->beta = beta;
        rille_minres_rotate(at);
    }
    if (!rille_is_finite(total.first))
        rille_krylov_end(job->state, RILLE_STOP_NOT_FINITE);
    else if (total.first < 0 || at->old_beta == 0 || at->diagonal == 0)
        rille_krylov_end(job->state, RILLE_STOP_BREAKDOWN);
}

/* The second sum is the square of the change in x. */
RILLE_ELEMENT rille_sums rille_task_advance_minres(const rille_minres_job *job,
                                                   RILLE_UNUSED int sum, int64_t i) {
    const bool single = job->single;
    const rille_minres_scalars *at = job->scalars;
    const double unit = 1 / at->diagonal, w = rille_load(job->w, single, i),
                 next = unit * (rille_load(job->t, single, i) - at->above * w -
                                at->two_above * rille_load(job->old_w, single, i)),
                 r = at->sine * at->sine * rille_load(job->r, single, i) -
                     at->step * unit * rille_load(job->v, single, i),
                 change = at->step * next, x = rille_load(job->x, single, i),
                 scaled = r * rille_row_scale(job->row_scales, single, i);
    rille_store(job->old_w, single, i, w);
    rille_store(job->w, single, i, next);
    rille_store(job->x, single, i, x + change);
    rille_store(job->r, single, i, r);
    const rille_sums squares = {scaled * scaled, change * change};
    return squares;
}

RILLE_ELEMENT void rille_task_advance_minres_end(const rille_minres_job *job, RILLE_UNUSED int sum,
                                                 rille_sums total) {
    rille_krylov_state *state = job->state;
    const double norm = sqrt(total.first);
    state->gain = fmax(state->gain, sqrt(total.second) / (state->norm + norm));
    rille_krylov_record(state, norm);
}

#endif
