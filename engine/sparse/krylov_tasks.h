/* The vector work of the Krylov methods, and what becomes of each sum. Their scalars stay on the
 * device, so that the host can queue several iterations before it looks.
 *
 * Residuals are multiplied by the rows' scales in every norm, and in the inner products of BiCGSTAB
 * and GMRES. The iterates are then the same however the caller has scaled the equations. */
#ifndef RILLE_SPARSE_KRYLOV_TASKS_H
#define RILLE_SPARSE_KRYLOV_TASKS_H

#include "rille/solver.h"
#include "sparse/storage.h"

#define RILLE_RECENT_STEPS 16 /* the host looks at least so often */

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
    double scale;      /* the power of two on b and x that keeps squares in range */
    double plain_unit; /* the further factor on a plain residual, for the same purpose */
    double goal;       /* for `norm` */
    double ceiling;    /* likewise */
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

RILLE_ELEMENT void rille_task_dot_end(const rille_krylov_job *job, RILLE_UNUSED int sum,
                                      rille_sums total) {
    rille_krylov_state *state = job->state;
    const double divisor = job->stage == RILLE_SECOND_HALF ? total.second : total.first;
    if (!rille_is_finite(total.first + total.second)) {
        rille_krylov_end(state, RILLE_STOP_NOT_FINITE);
    } else if (job->stage >= RILLE_CG_WEIGHT ? divisor <= 0 : divisor == 0) {
        rille_krylov_end(state, RILLE_STOP_BREAKDOWN);
    } else if (job->stage == RILLE_CG_WEIGHT) {
        state->beta = total.first / state->rho;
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

/* GMRES at one column of its basis. */
typedef struct {
    rille_krylov_state *state;
    bool single, again; /* the second pass of Gram-Schmidt */
    int column, restart;
    int64_t length;
    void *basis, *w;
    const void *row_scales;
    double *triangle; /* [restart][restart], a column to a row */
    double *weights, *cosines, *sines, *rotated;
} rille_gmres_job;

RILLE_ELEMENT void rille_task_normalise(const rille_gmres_job *job, int64_t i) {
    rille_store(job->basis, job->single, job->column * job->length + i,
                rille_load(job->w, job->single, i) / job->state->length);
    if (i == 0 && job->column == 0) job->rotated[0] = job->state->length;
}

RILLE_ELEMENT rille_sums rille_task_project(const rille_gmres_job *job, int sum, int64_t i) {
    const double scale = rille_row_scale(job->row_scales, job->single, i);
    const rille_sums product = {scale * rille_load(job->basis, job->single, sum * job->length + i) *
                                (scale * rille_load(job->w, job->single, i))};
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
    const double scaled = w * rille_row_scale(job->row_scales, job->single, i);
    const rille_sums square = {scaled * scaled};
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
        rille_krylov_end(job->state, RILLE_STOP_BREAKDOWN);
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
