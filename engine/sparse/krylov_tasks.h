/* What the vector work of all the Krylov methods shares. Their scalars stay on the
 * device, so that the host can queue several iterations before it looks.
 *
 * Residuals are multiplied by the rows' scales in every norm, and in the inner products of BiCGSTAB
 * and GMRES. The iterates are then the same however the caller has scaled the equations. */
#ifndef RILLE_SPARSE_KRYLOV_TASKS_H
#define RILLE_SPARSE_KRYLOV_TASKS_H

#include "rille/solver.h"
#include "sparse/storage.h"

#define RILLE_RECENT_STEPS 32 /* the host looks at least so often */

/* A residual has diverged when it has been above a ceiling for so many steps since it was least, or
 * when it is far above. The ceiling is a multiple of the first residual. Brief peaks are normal for
 * BiCGSTAB and CG. */
#define RILLE_CEILING 1e4
#define RILLE_STEPS_ABOVE 60
#define RILLE_FAR_ABOVE 1e8

/* The lengths of one residual. */
typedef struct {
    double scaled, plain;
} rille_residual_norms;

typedef struct {
    rille_faults faults;
    int32_t has_ended; /* then queued work does nothing */
    rille_stop stop;   /* why it has */
    int32_t columns;   /* of GMRES's basis */
    int64_t steps, most_steps;
    int64_t first_step; /* of this cycle */
    double scale;       /* the power of two on b and x that keeps squares in range */
    double plain_unit;  /* the further factor on a plain residual, for the same purpose */
    double goal;        /* for `norm` */
    double ceiling;     /* likewise */
    int32_t steps_above;
    int32_t is_best; /* x has the least norm of this cycle, and is not yet copied to `best` */
    double norm;     /* the latest length of the scaled residual */
    double least;    /* the least of this cycle */
    rille_residual_norms of_b, of_x; /* the true residuals of zero and of x */
    double gain;     /* the largest ratio seen of a change in x to that in the scaled residual */
    double size;     /* |x| */
    double mean;     /* of its elements */
    double spread;   /* |x - mean| */
    double rounding; /* the scaled residual that relative errors of 1 in A would leave */
    double peak;     /* a bound of the largest element of the scaled residual, */
    double rounding_peak; /* and of that which `rounding` measures */
    double not_positive;  /* how many elements of x are so */
    double wrong_signs;   /* rows that an M-matrix cannot have */
    double imbalance;     /* the scaled residual that, in every row, has the sum of a given one */
    double overlap;       /* of x - mean with a probe's scaled right-hand side */
    double trial_end;     /* a trial, whose exact x is zero, ends when x is so small; else 0 */
    int32_t is_closed;    /* every row sums to zero, so the mean of x does not count */
    double rho, alpha, omega, beta, length;
    double recent[RILLE_RECENT_STEPS]; /* `norm` after each step */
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
    int64_t length;
    void *x, *r, *p, *shadow, *best;
    const void *row_scales; /* NULL for ones */
    const void *z, *v;
} rille_krylov_job;

RILLE_ELEMENT double rille_row_scale(const void *row_scales, bool single, int64_t i) {
    return row_scales ? rille_load(row_scales, single, i) : 1;
}

RILLE_ELEMENT void rille_krylov_end(rille_krylov_state *state, rille_stop stop) {
    state->has_ended = true;
    state->stop = stop;
}

RILLE_ELEMENT void rille_krylov_record(rille_krylov_state *state, double norm) {
    state->norm = state->recent[state->steps++ % RILLE_RECENT_STEPS] = norm;
    state->is_best = norm < state->least;
    if (state->is_best) state->least = norm;
    state->steps_above = state->is_best ? 0 : state->steps_above + (norm > state->ceiling);
    if (!rille_is_finite(norm))
        rille_krylov_end(state, RILLE_STOP_NOT_FINITE);
    else if (norm < state->goal || norm == 0)
        rille_krylov_end(state, RILLE_STOP_CONVERGED);
    else if (state->steps_above >= RILLE_STEPS_ABOVE || norm > RILLE_FAR_ABOVE * state->ceiling)
        rille_krylov_end(state, RILLE_STOP_DIVERGED);
    else if (state->steps >= state->most_steps)
        rille_krylov_end(state, RILLE_STOP_ITERATION_LIMIT);
}

/* The magnitude of b, which is z. The second sum is its plain one if rows are scaled, and else that
 * of any guess v, which stands in where b is zero. */
RILLE_ELEMENT rille_sums rille_task_measure(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                            int64_t i) {
    const double b = fabs(rille_load(job->z, job->single, i));
    const double guess = job->v ? fabs(rille_load(job->v, job->single, i)) : 0;
    const rille_sums sizes = {b * rille_row_scale(job->row_scales, job->single, i),
                              job->row_scales ? b : guess};
    return sizes;
}

/* The power of two that brings a size near 1. */
RILLE_ELEMENT double rille_unit_for(double size) {
    int exponent;
    frexp(fmin(fmax(size, 1e-300), 1e300), &exponent);
    return ldexp(1.0, -exponent);
}

RILLE_ELEMENT void rille_task_measure_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                          rille_sums total) {
    rille_krylov_state *state = job->state;
    state->scale = rille_unit_for(total.first > 0 ? total.first : total.second);
    state->plain_unit = job->row_scales ? rille_unit_for(total.second * state->scale) : 1;
}

/* to = from, times the scale or over it, or to += from. Without `from` it clears. */
typedef struct {
    rille_vector to, from;
    const double *scale;
    bool divide, add;
} rille_copy_job;

RILLE_ELEMENT int rille_is_flat(const rille_vector *vector) {
    return !vector->position && !vector->single;
}

RILLE_ELEMENT void rille_task_copy(const rille_copy_job *job, int64_t i) {
    const double scale = !job->scale ? 1 : job->divide ? 1 / *job->scale : *job->scale;
    if (rille_is_flat(&job->to) & rille_is_flat(&job->from) & !job->add) { /* one test, not six */
        ((double *)job->to.data)[i] = job->from.data ? scale * ((double *)job->from.data)[i] : 0;
        return;
    }
    const double value = job->from.data ? rille_vector_get(&job->from, (int32_t)i) : 0;
    rille_vector_set(&job->to, (int32_t)i,
                     scale * value + (job->add ? rille_vector_get(&job->to, (int32_t)i) : 0));
}

#endif
