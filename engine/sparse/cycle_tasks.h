/* The work of a V-cycle, and what it needs at each update; see multigrid.c. It is in float64. */
#ifndef RILLE_SPARSE_CYCLE_TASKS_H
#define RILLE_SPARSE_CYCLE_TASKS_H

#include "sparse/coarsening_tasks.h"

/* to = from + factor damping (b - A from); or with a factor of 0, to = b - A from. */
typedef struct {
    rille_csr matrix;
    double *damping;
    const double *b, *from;
    double *to;
    double factor;
} rille_smoothing_job;

/* A row whose diagonal is zero is not smoothed. */
RILLE_ELEMENT void rille_task_find_damping(const rille_smoothing_job *job, int64_t row) {
    const rille_csr *a = &job->matrix;
    double sum = 0, diagonal = 0;
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        sum += fabs(a->values[k]);
        diagonal = a->column[k] == row ? a->values[k] : diagonal;
    }
    job->damping[row] = diagonal == 0 ? 0 : (diagonal < 0 ? -1 : 1) / sum;
}

/* The first sweep starts from zero, so it needs no product. */
RILLE_ELEMENT void rille_task_start_smoothing(const rille_smoothing_job *job, int64_t row) {
    job->to[row] = job->factor * job->damping[row] * job->b[row];
}

RILLE_ELEMENT double rille_task_smooth(const rille_smoothing_job *job, int64_t row, int lane,
                                       int lanes) {
    const rille_csr *a = &job->matrix;
    double sum = 0;
    for (int32_t k = a->start[row] + lane, end = a->start[row + 1]; k < end; k += lanes)
        sum += a->values[k] * job->from[a->column[k]];
    return sum;
}

RILLE_ELEMENT void rille_task_smooth_end(const rille_smoothing_job *job, int64_t row, double sum) {
    const double residual = job->b[row] - sum;
    job->to[row] =
        job->factor == 0 ? residual : job->from[row] + job->factor * job->damping[row] * residual;
}

/* The next level's b = R residual, with its first sweep. */
typedef struct {
    rille_restriction r;
    const double *residual, *damping;
    double *b, *x;
    double factor;
} rille_descent_job;

RILLE_ELEMENT double rille_task_go_down(const rille_descent_job *job, int64_t row, int lane,
                                        int lanes) {
    double sum = 0;
    for (int32_t k = job->r.start[row] + lane, end = job->r.start[row + 1]; k < end; k += lanes) {
        const rille_link link = job->r.links[k];
        sum += link.weight * job->residual[link.column];
    }
    return sum;
}

RILLE_ELEMENT void rille_task_go_down_end(const rille_descent_job *job, int64_t row, double sum) {
    job->b[row] = sum;
    job->x[row] = job->factor * job->damping[row] * sum;
}

/* x += factor P coarse */
typedef struct {
    rille_interpolation p;
    const double *coarse;
    double *x;
    double factor;
} rille_ascent_job;

/* A link that is not needed has no weight, so this needs no branch. */
RILLE_ELEMENT double rille_linked_value(const rille_link *links, const double *coarse) {
    double terms[RILLE_MOST_LINKS];
    RILLE_UNROLL
    for (int k = 0; k < RILLE_MOST_LINKS; k++) {
        const rille_link link = links[k];
        terms[k] = link.weight * coarse[link.column & ~(link.column >> 31)];
    }
    return (terms[0] + terms[1]) + (terms[2] + terms[3]);
}

RILLE_ELEMENT void rille_task_come_up(const rille_ascent_job *job, int64_t row) {
    const rille_link *links = job->p.links + row * job->p.width;
    double sum = rille_linked_value(links, job->coarse);
    for (int k = RILLE_MOST_LINKS; k < job->p.width; k += RILLE_MOST_LINKS)
        sum += rille_linked_value(links + k, job->coarse);
    job->x[row] += job->factor * sum;
}

/* What P depends on in a row. */
typedef struct {
    float size;  /* the logarithm of its diagonal */
    float shape; /* its couplings over its diagonal, summed with random weights, and the logarithm
                    of their shortfall */
} rille_row_profile;

typedef struct {
    rille_csr matrix;
    rille_row_profile *profiles;
    bool is_new; /* they are to be stored */
    rille_sums *total;
} rille_drift_job;

/* Within 0.06 of the logarithm and a constant, and far quicker. */
RILLE_ELEMENT float rille_rough_log(double x) {
    int exponent;
    const double fraction = frexp(x, &exponent);
    return (float)(0.693 * (exponent + 2 * fraction));
}

RILLE_ELEMENT rille_row_profile rille_profile_of(const rille_csr *a, int64_t row) {
    double diagonal = 0, mixed = 0, sum = 0;
    for (int32_t k = a->start[row], end = a->start[row + 1]; k < end; k++) {
        const bool is_diagonal = a->column[k] == row;
        diagonal = is_diagonal ? a->values[k] : diagonal;
        mixed += is_diagonal ? 0 : fabs(a->values[k]) * (double)((uint32_t)k * 0x9E3779B1U >> 29);
        sum += a->values[k];
    }
    rille_row_profile profile = {-1e3F};
    if (diagonal == 0) return profile;
    const double unit = 1 / diagonal, excess = sum * unit, shape = 0.5 * mixed * fabs(unit);
    profile.size = rille_rough_log(fabs(diagonal));
    /* The excess sets how far a value spreads. A longer time step lowers it, if by very little. */
    profile.shape = (float)(shape > 100 ? 100 : shape) +
                    0.25F * rille_rough_log((excess > 0 ? excess : 0) + 1e-6);
    return profile;
}

/* The first sum is of the changes in size, and the second of the squares of both changes. */
RILLE_ELEMENT rille_sums rille_task_find_drift(const rille_drift_job *job, RILLE_UNUSED int sum,
                                               int64_t row) {
    const rille_row_profile now = rille_profile_of(&job->matrix, row);
    if (job->is_new) job->profiles[row] = now;
    const double size = now.size - job->profiles[row].size,
                 shape = now.shape - job->profiles[row].shape;
    const rille_sums changes = {size, size * size + shape * shape};
    return changes;
}
RILLE_KEEP_TOTAL(find_drift, rille_drift_job)

/* The last level, which is solved by its inverse. */
typedef struct {
    rille_csr matrix;
    double *inverse;
    double noise; /* the share of a diagonal that the finer levels' rounding may have made */
    const double *b;
    double *x;
} rille_dense_job;

RILLE_ELEMENT double rille_task_solve_last(const rille_dense_job *job, int64_t row, int lane,
                                           int lanes) {
    const int count = job->matrix.rows;
    double sum = 0;
    for (int k = lane; k < count; k += lanes) sum += job->inverse[row * count + k] * job->b[k];
    return sum;
}

RILLE_ELEMENT void rille_task_solve_last_end(const rille_dense_job *job, int64_t row, double sum) {
    job->x[row] = sum;
}

#ifdef __CUDA_ARCH__
#define RILLE_MEET() __syncthreads()
#else
#define RILLE_MEET()
#endif

#define RILLE_MOST_DENSE_ROWS 300

/* What the threads that invert the last level share. */
typedef struct {
    double column[RILLE_MOST_DENSE_ROWS], row[RILLE_MOST_DENSE_ROWS]; /* the pivot's */
    double noise[RILLE_MOST_DENSE_ROWS]; /* below which each row's pivot is only rounding */
} rille_dense_team;

/* Gauss-Jordan in place, by rows of `lanes` threads. An unknown whose pivot vanishes, as the last
 * of a closed system does, is held at zero; without exchanges, that keeps a symmetric matrix so. */
RILLE_ELEMENT void rille_invert_last(const rille_dense_job *job, rille_dense_team *team, int thread,
                                     int threads, int lanes) {
    const rille_csr *a = &job->matrix;
    const int count = a->rows;
    double *m = job->inverse;
    for (int k = thread; k < count * count; k += threads) m[k] = 0;
    RILLE_MEET();
    for (int i = thread / lanes; i < count; i += threads / lanes)
        for (int32_t k = a->start[i] + thread % lanes; k < a->start[i + 1]; k += lanes)
            m[i * count + a->column[k]] = a->values[k];
    RILLE_MEET();
    for (int i = thread; i < count; i += threads)
        team->noise[i] = job->noise * fabs(m[i * count + i]);
    for (int k = 0; k < count; k++) {
        RILLE_MEET();
        for (int i = thread; i < count; i += threads)
            team->column[i] = m[i * count + k], team->row[i] = m[k * count + i];
        RILLE_MEET();
        const double reciprocal = fabs(team->row[k]) > team->noise[k] ? 1 / team->row[k] : 0;
        for (int i = thread / lanes; i < count; i += threads / lanes) {
            const double multiplier = i == k ? -reciprocal : team->column[i] * reciprocal;
            if (i > k && thread % lanes == 0) team->noise[i] += fabs(multiplier) * team->noise[k];
            for (int j = thread % lanes; j < count; j += lanes)
                m[i * count + j] =
                    j == k ? -multiplier
                           : (i == k ? 0 : m[i * count + j]) - multiplier * team->row[j];
        }
    }
}

#endif
