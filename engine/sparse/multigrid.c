/* An algebraic multigrid's levels, and its V-cycle (Ruge and Stuben 1987, in Multigrid Methods,
 * SIAM). On each level x is smoothed before and after the correction x += P inv(P' A P) P' (b - A
 * x), where the next level stands for the inverse.
 *
 * A sweep is x += f inv(D) (b - A x), where D holds the sums of the rows' magnitudes. So no
 * eigenvalue of inv(D) A exceeds 1, and the factors f are those of Chebyshev's polynomial for the
 * upper ones (Baker et al. 2011, SIAM J. Sci. Comput. 33, 2864). Rows are then smoothed in any
 * order, and the cycle is symmetric and positive definite whenever A is. */
#include "sparse/multigrid.h"
#include "core/threads.h"

enum { MOST_LAST_NODES = 100 };
#define LEAST_SHRINKAGE 0.9 /* of the nodes, for another level to be worth its cost */
#define MOST_DRIFT 0.25     /* of the rows' profiles, as a root mean square */

static void find_drift(const rille_multigrid *self, rille_queue *queue, bool is_new) {
    const rille_drift_job job = {self->levels[0].matrix.csr, self->profiles, is_new, self->total};
    RILLE_QUEUE_AMG(queue, find_drift, &job, job.matrix.rows, 1);
}

/* A factor on the whole matrix changes no P, so the mean change of size is left out. */
rille_status rille_multigrid_is_stale(const rille_multigrid *self, rille_queue *queue,
                                      bool *is_stale) {
    const double rows = self->levels[0].matrix.csr.rows;
    rille_sums changes;
    find_drift(self, queue, false);
    RILLE_TRY(rille_queue_download(queue, &changes, self->total, sizeof changes));
    const double mean = changes.first / rows;
    *is_stale = changes.second / rows - mean * mean > MOST_DRIFT * MOST_DRIFT;
    return RILLE_OK;
}

static bool is_small(const rille_level_matrix *matrix) {
    return matrix->csr.rows <=
           rille_smaller((int64_t)MOST_LAST_NODES * matrix->block, RILLE_MOST_DENSE_ROWS);
}

/* Makes the level after this one, unless it would be of no use. */
static rille_status add_level(rille_multigrid *self, rille_queue *queue, rille_amg_level *level,
                              rille_modes *modes, rille_coarsening *ways) {
    RILLE_SETUP rille_setup setup = {queue, &self->arena, {queue->context}, self->total};
    RILLE_TRY(modes->count ? rille_coarsen_modes(&setup, level, modes)
                           : rille_coarsen(&setup, &level->matrix, ways, &level->p, &level->r));
    if (ways->aggregates) self->sweeps = 2;
    ways->aggregates = ways->may_balance = false;
    rille_amg_level *next = level + 1;
    const int block = (int)rille_larger(modes->count, 1);
    const int32_t nodes = level->p.rows / level->matrix.block, kept = level->p.columns / block;
    if (kept == 0 || kept > LEAST_SHRINKAGE * nodes) return RILLE_OK;
    rille_arena_clear(&setup.scratch);
    next->matrix.block = block;
    RILLE_ROOM(queue, &self->arena, level->p.columns, &next->b);
    RILLE_ROOM(queue, &self->arena, level->p.columns, &next->x);
    return rille_galerkin(&setup, level, &next->matrix);
}

static rille_dense_job last_of(const rille_multigrid *self, int count) {
    const rille_amg_level *last = &self->levels[count - 1];
    const double ratio = (double)self->levels[0].matrix.csr.rows / last->matrix.csr.rows;
    return (rille_dense_job){last->matrix.csr, self->inverse, 1e-13 + 4e-16 * ratio, last->b,
                             last->x};
}

static rille_status prepare_cycle(const rille_multigrid *self, rille_queue *queue, int count) {
    const rille_dense_job last = last_of(self, count);
    for (const rille_amg_level *level = self->levels; level < self->levels + count; level++)
        RILLE_QUEUE_AMG(queue, find_damping,
                        &(rille_smoothing_job){level->matrix.csr, level->damping},
                        level->matrix.csr.rows);
    return self->inverse ? RILLE_QUEUE_AMG(queue, invert_last, &last) : queue->status;
}

rille_status rille_multigrid_set_up(rille_multigrid *self, rille_queue *queue,
                                    rille_level_matrix top) {
    const double start = rille_clock();
    rille_modes modes = self->modes;
    rille_coarsening ways = self->allowed;
    rille_arena_clear(&self->arena);
    *self = (rille_multigrid){self->arena,
                              self->total,
                              self->correction,
                              modes,
                              self->allowed,
                              {{top}},
                              .sweeps = modes.count ? 2 : 1,
                              .setups = self->setups + 1};
    int count = 0;
    do {
        rille_amg_level *level = &self->levels[count++];
        const int64_t rows = level->matrix.csr.rows;
        RILLE_ROOM(queue, &self->arena, rows, &level->damping);
        RILLE_ROOM(queue, &self->arena, rows, &level->spare);
        if (is_small(&level->matrix))
            RILLE_ROOM(queue, &self->arena, rows * rows, &self->inverse);
        else if (count < RILLE_MOST_AMG_LEVELS)
            RILLE_TRY(add_level(self, queue, level, &modes, &ways));
    } while (count < RILLE_MOST_AMG_LEVELS && self->levels[count].matrix.csr.start);
    RILLE_ROOM(queue, &self->arena, top.csr.rows, &self->profiles);
    find_drift(self, queue, true);
    RILLE_TRY(prepare_cycle(self, queue, count));
    RILLE_TRY(rille_context_sync(queue->context, queue->err));
    self->count = count;
    self->setup_seconds = rille_clock() - start;
    return RILLE_OK;
}

rille_status rille_multigrid_refresh(rille_multigrid *self, rille_queue *queue) {
    for (int k = 0; k + 1 < self->count; k++) {
        RILLE_SETUP rille_setup setup = {queue, &self->arena, {queue->context}, self->total};
        RILLE_TRY(rille_galerkin(&setup, &self->levels[k], &self->levels[k + 1].matrix));
    }
    return prepare_cycle(self, queue, self->count);
}

/* One over a root of Chebyshev's polynomial, on the eigenvalues from `lowest` to 1. */
static double factor_of(const rille_multigrid *self, int sweep) {
    const double lowest = self->modes.count ? 0.12 : 0.25;
    return 2 / (1 + lowest + (1 - lowest) * cos(RILLE_PI * (sweep + 0.5) / self->sweeps));
}

/* The job's result becomes its next start. */
static void smooth(rille_queue *queue, rille_smoothing_job *job, int32_t entries, double factor) {
    double *from = (double *)job->from;
    job->factor = factor;
    RILLE_QUEUE_AMG(queue, smooth, job, job->matrix.rows,
                    rille_row_lanes(entries, job->matrix.rows));
    if (factor != 0) job->from = job->to, job->to = from;
}

/* The first sweep has been made, into `spare`. An odd number follow, so the last ends in x. */
static void cycle(const rille_multigrid *self, rille_queue *queue, int depth, const double *b,
                  double *x) {
    const rille_amg_level *level = &self->levels[depth], *next = level + 1;
    const int32_t entries = level->matrix.entries;
    if (depth + 1 == self->count && self->inverse) {
        rille_dense_job job = last_of(self, self->count);
        job.b = b, job.x = x;
        RILLE_QUEUE_AMG(queue, solve_last, &job, job.matrix.rows, 32);
        return;
    }
    rille_smoothing_job job = {level->matrix.csr, level->damping, b, level->spare, x};
    for (int k = 1; k < self->sweeps; k++) smooth(queue, &job, entries, factor_of(self, k));
    if (depth + 1 < self->count) {
        smooth(queue, &job, entries, 0);
        const rille_descent_job down = {level->r, job.to,      next->damping,
                                        next->b,  next->spare, factor_of(self, 0)};
        RILLE_QUEUE_AMG(queue, go_down, &down, level->p.columns,
                        rille_row_lanes(level->r.entries, level->p.columns));
        cycle(self, queue, depth + 1, next->b, next->x);
        const rille_ascent_job up = {level->p, next->x, (double *)job.from,
                                     depth == 0 ? self->correction : 1};
        RILLE_QUEUE_AMG(queue, come_up, &up, level->p.rows);
    }
    for (int k = 0; k < self->sweeps; k++) smooth(queue, &job, entries, factor_of(self, k));
}

void rille_multigrid_cycle(const rille_multigrid *self, rille_queue *queue, const double *b,
                           double *x) {
    const rille_amg_level *top = self->levels;
    const rille_smoothing_job job = {
        .damping = top->damping, b, .to = top->spare, factor_of(self, 0)};
    RILLE_QUEUE_AMG(queue, start_smoothing, &job, top->matrix.csr.rows);
    cycle(self, queue, 0, b, x);
}
