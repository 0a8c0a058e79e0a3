/* The vector work of the Krylov methods, and what becomes of each sum. Their scalars stay on the
 * device, so that the host can queue several iterations before it looks. */
#ifndef RILLE_SPARSE_KRYLOV_TASKS_H
#define RILLE_SPARSE_KRYLOV_TASKS_H

#include "rille/solver.h"
#include "sparse/storage.h"

#define RILLE_RECENT_STEPS 16 /* the host looks at least so often */

typedef struct {
    rille_faults faults;
    int32_t ending;  /* 0 while it runs; then queued work does nothing */
    int32_t columns; /* of GMRES's basis */
    int64_t steps, most_steps;
    double
        scale; /* the power of two by which b and x are multiplied, so that squares stay in range */
    double goal, true_norm;
    double rho, alpha, omega, beta, length;
    double recent[RILLE_RECENT_STEPS]; /* |r| after each step */
} rille_krylov_state;

typedef enum {
    RILLE_FIRST_HALF,
    RILLE_SECOND_HALF,
    RILLE_CG_WEIGHT,
    RILLE_CG_STEP
} rille_krylov_stage;

/* Each task says which of the vectors it uses. */
typedef struct {
    rille_krylov_state *state;
    rille_krylov_stage stage;
    bool single;
    void *x, *r, *p, *shadow;
    const void *z, *v;
} rille_krylov_job;

RILLE_ELEMENT void rille_krylov_record(rille_krylov_state *state, double norm) {
    state->recent[state->steps++ % RILLE_RECENT_STEPS] = norm;
    if (!rille_is_finite(norm))
        state->ending = RILLE_NOT_FINITE;
    else if (norm < state->goal || norm == 0)
        state->ending = RILLE_CONVERGED;
    else if (state->steps >= state->most_steps)
        state->ending = RILLE_ITERATION_LIMIT;
}

/* The magnitudes of b, which is z, and of any guess, which is v. */
RILLE_ELEMENT rille_sums rille_task_measure(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                            int64_t i) {
    const rille_sums sizes = {fabs(rille_load(job->z, job->single, i)),
                              job->v ? fabs(rille_load(job->v, job->single, i)) : 0};
    return sizes;
}

RILLE_ELEMENT void rille_task_measure_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                          rille_sums total) {
    int exponent;
    frexp(fmin(fmax(total.first > 0 ? total.first : total.second, 1e-300), 1e300), &exponent);
    job->state->scale = ldexp(1.0, -exponent);
}

/* r = z - v, where v is float64 or absent; p and the shadow start from it. */
RILLE_ELEMENT rille_sums rille_task_residual(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                             int64_t i) {
    const double r =
        rille_load(job->z, job->single, i) - (job->v ? rille_load(job->v, false, i) : 0);
    rille_store(job->r, job->single, i, r);
    if (job->p) rille_store(job->p, job->single, i, r);
    if (job->shadow) rille_store(job->shadow, job->single, i, r);
    const rille_sums square = {r * r};
    return square;
}

RILLE_ELEMENT void rille_task_residual_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                           rille_sums total) {
    job->state->rho = total.first;
    job->state->true_norm = job->state->length = sqrt(total.first);
}

/* p = z + beta (p - omega v), where v may be absent. */
RILLE_ELEMENT void rille_task_turn(const rille_krylov_job *job, int64_t i) {
    const double back = job->v ? job->state->omega * rille_load(job->v, job->single, i) : 0;
    rille_store(job->p, job->single, i,
                rille_load(job->z, job->single, i) +
                    job->state->beta * (rille_load(job->p, job->single, i) - back));
}

/* z . v and v . v */
RILLE_ELEMENT rille_sums rille_task_dot(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                        int64_t i) {
    const double v = rille_load(job->v, job->single, i);
    const rille_sums products = {rille_load(job->z, job->single, i) * v,
                                 job->stage == RILLE_SECOND_HALF ? v * v : 0};
    return products;
}

RILLE_ELEMENT void rille_task_dot_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                      rille_sums total) {
    rille_krylov_state *state = job->state;
    const double divisor = job->stage == RILLE_SECOND_HALF ? total.second : total.first;
    if (!rille_is_finite(total.first + total.second)) {
        state->ending = RILLE_NOT_FINITE;
    } else if (job->stage >= RILLE_CG_WEIGHT ? divisor <= 0 : divisor == 0) {
        state->ending = RILLE_BREAKDOWN;
    } else if (job->stage == RILLE_CG_WEIGHT) {
        state->beta = total.first / state->rho;
        state->rho = total.first;
    } else if (job->stage == RILLE_SECOND_HALF) {
        state->omega = total.first / divisor;
    } else {
        state->alpha = state->rho / divisor;
    }
}

/* x += step z and r -= step v. */
RILLE_ELEMENT rille_sums rille_task_advance(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                            int64_t i) {
    const bool single = job->single, is_second = job->stage == RILLE_SECOND_HALF;
    const double step = is_second ? job->state->omega : job->state->alpha;
    const double x = rille_load(job->x, single, i) + step * rille_load(job->z, single, i),
                 r = rille_load(job->r, single, i) - step * rille_load(job->v, single, i);
    const rille_sums products = {r * r, is_second ? r * rille_load(job->shadow, single, i) : 0};
    rille_store(job->x, single, i, x);
    rille_store(job->r, single, i, r);
    return products;
}

RILLE_ELEMENT void rille_task_advance_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                          rille_sums total) {
    rille_krylov_state *state = job->state;
    rille_krylov_record(state, sqrt(total.first));
    if (state->ending || job->stage != RILLE_SECOND_HALF) return;
    if (state->omega == 0 || total.second == 0) {
        state->ending = RILLE_BREAKDOWN;
        return;
    }
    state->beta = total.second / state->rho * (state->alpha / state->omega);
    state->rho = total.second;
}

/* GMRES at one column of its basis. */
typedef struct {
    rille_krylov_state *state;
    bool single, again; /* the second pass of Gram-Schmidt */
    int column, restart;
    int64_t length;
    void *basis, *w;
    double *triangle; /* [restart][restart], a column to a row */
    double *weights, *cosines, *sines, *rotated;
} rille_gmres_job;

RILLE_ELEMENT void rille_task_normalise(const rille_gmres_job *job, int64_t i) {
    rille_store(job->basis, job->single, job->column * job->length + i,
                rille_load(job->w, job->single, i) / job->state->length);
    if (i == 0 && job->column == 0) job->rotated[0] = job->state->length;
}

RILLE_ELEMENT rille_sums rille_task_project(const rille_gmres_job *job, int sum, int64_t i) {
    const rille_sums product = {rille_load(job->basis, job->single, sum * job->length + i) *
                                rille_load(job->w, job->single, i)};
    return product;
}

RILLE_ELEMENT void rille_task_project_end(const rille_gmres_job *job, int sum, rille_sums total) {
    double *entry = job->triangle + (int64_t)job->column * job->restart + sum;
    job->weights[sum] = total.first;
    *entry = total.first + (job->again ? *entry : 0);
}

RILLE_ELEMENT double rille_gmres_combination(const rille_gmres_job *job, int columns, int64_t i) {
    double sum = 0;
    for (int k = 0; k < columns; k++)
        sum += job->weights[k] * rille_load(job->basis, job->single, k * job->length + i);
    return sum;
}

RILLE_ELEMENT rille_sums rille_task_deflate(const rille_gmres_job *job, RILLE_UNUSED int sum,
                                            int64_t i) {
    const double w =
        rille_load(job->w, job->single, i) - rille_gmres_combination(job, job->column + 1, i);
    rille_store(job->w, job->single, i, w);
    const rille_sums square = {w * w};
    return square;
}

/* Givens rotations bring the new column into the triangle. */
RILLE_ELEMENT void rille_task_deflate_end(const rille_gmres_job *job, RILLE_UNUSED int sum,
                                          rille_sums total) {
    if (!job->again) return;
    const int last = job->column;
    double *h = job->triangle + (int64_t)last * job->restart;
    for (int k = 0; k < last; k++) {
        const double upper = job->cosines[k] * h[k] + job->sines[k] * h[k + 1];
        h[k + 1] = job->cosines[k] * h[k + 1] - job->sines[k] * h[k];
        h[k] = upper;
    }
    const double length = sqrt(total.first), diagonal = hypot(h[last], length);
    if (diagonal == 0) {
        job->state->ending = RILLE_BREAKDOWN;
        return;
    }
    job->cosines[last] = h[last] / diagonal;
    job->sines[last] = length / diagonal;
    h[last] = diagonal;
    job->rotated[last + 1] = -job->sines[last] * job->rotated[last];
    job->rotated[last] *= job->cosines[last];
    job->state->length = length;
    job->state->columns = last + 1;
    rille_krylov_record(job->state, fabs(job->rotated[last + 1]));
}

/* These two end a cycle of `column` columns. */
RILLE_ELEMENT void rille_task_back_substitute(const rille_gmres_job *job, RILLE_UNUSED int64_t i) {
    for (int row = job->column - 1; row >= 0; row--) {
        double rest = job->rotated[row];
        for (int k = row + 1; k < job->column; k++)
            rest -= job->triangle[(int64_t)k * job->restart + row] * job->weights[k];
        job->weights[row] = rest / job->triangle[(int64_t)row * job->restart + row];
    }
}

RILLE_ELEMENT void rille_task_combine(const rille_gmres_job *job, int64_t i) {
    rille_store(job->w, job->single, i, rille_gmres_combination(job, job->column, i));
}

/* to = from, times the scale or over it, or to += from. Without `from` it clears. */
typedef struct {
    rille_vector to, from;
    const double *scale;
    bool divide, add;
} rille_copy_job;

RILLE_ELEMENT void rille_task_copy(const rille_copy_job *job, int64_t i) {
    const double value = job->from.data ? rille_vector_get(&job->from, (int32_t)i) : 0;
    const double scale = !job->scale ? 1 : job->divide ? 1 / *job->scale : *job->scale;
    rille_vector_set(&job->to, (int32_t)i,
                     scale * value + (job->add ? rille_vector_get(&job->to, (int32_t)i) : 0));
}

#endif
