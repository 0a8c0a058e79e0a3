/* Incomplete factors: giving them new values, and applying them.
 *
 * Incomplete Cholesky is the same elimination, of a symmetric matrix: U is then the transpose of L,
 * so M = (D + L) inv(D) (D + L)^T is positive definite if every pivot is. That can fail although A
 * is positive definite (Kershaw 1978). The diagonal blocks are then enlarged by a growing share,
 * which must succeed once they dominate (Manteuffel 1980, An incomplete factorization technique for
 * positive definite linear systems). */
#include "sparse/solver.h"

#define FIRST_SHIFT 1e-3

static void gather(rille_queue *queue, const rille_factor_job *job) {
    if (!job->shares_blocks || job->closes)
        RILLE_QUEUE(queue, gather_blocks, job, rille_count_lanes(&job->layout));
}

/* Gives the block row that has been reported, from 1, or else 0; and forgets it. */
static int32_t take_report(rille_queue *queue, const rille_factor_job *job) {
    int32_t report = 0, *place = &job->faults->singular;
    if (rille_queue_download(queue, &report, place, sizeof report) != RILLE_OK || !report) return 0;
    rille_queue_upload(queue, place, &(int32_t){0}, sizeof report);
    return INT32_MAX - report + 1;
}

static rille_status check_for_cholesky(rille_queue *queue, rille_factor_job job) {
    RILLE_QUEUE(queue, check_symmetric, &job, job.layout.rows);
    int32_t row = take_report(queue, &job);
    if (row)
        return RILLE_INVALID(queue->err,
                             "'ic' needs a symmetric matrix, but block row %d is not finite, or "
                             "differs from its column in a value or a stored zero; use 'ilu'",
                             row);
    job.inverse = job.blocks.diagonal;
    RILLE_QUEUE(queue, check_definite, &job, job.layout.rows);
    row = take_report(queue, &job);
    if (!row) return queue->status;
    return RILLE_INVALID(queue->err,
                         "'ic' needs a positive definite matrix, but the diagonal block of row %d "
                         "is not; use 'ilu', or negate a negative definite system",
                         row);
}

/* Scaled to a diagonal of ones, a positive definite matrix has no entry above 1. So the diagonal
 * dominates by the time that the shift is the number of rows. */
static rille_status factorise_definite(rille_queue *queue, rille_factor_job job) {
    RILLE_TRY(check_for_cholesky(queue, job));
    while (job.shift <= 2.0 * job.layout.rows) {
        RILLE_QUEUE(queue, factorise, &job);
        RILLE_QUEUE(queue, check_definite, &job, job.layout.rows);
        if (!take_report(queue, &job)) return queue->status;
        job.shift = fmax(2 * job.shift, FIRST_SHIFT);
        gather(queue, &job);
    }
    return RILLE_INVALID(queue->err, "'ic' needs a positive definite matrix, but this one has "
                                     "entries far larger than its diagonal; use 'ilu'");
}

static bool is_narrowed(const rille_sparse_solver *solver) {
    return solver->swept.single != solver->single;
}

void rille_solver_factorise(rille_sparse_solver *self, rille_queue *queue,
                            const rille_array *values) {
    rille_factor_job job = self->factors;
    job.values = values->data;
    gather(queue, &job);
    if (job.replace_zeros) RILLE_QUEUE(queue, count_zeros, &job, self->length, 1);
    if (self->opts.preconditioner == rille_preconditioner_ic)
        queue->status = factorise_definite(queue, job);
    else
        RILLE_QUEUE(queue, factorise, &job);
    if (!is_narrowed(self)) return;
    job.blocks.diagonal = job.inverse;
    RILLE_QUEUE(queue, narrow, &(rille_narrow_job){job.layout, job.blocks, self->swept},
                rille_count_lanes(&job.layout));
}

void rille_solver_sweep(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                        void *to) {
    const rille_factor_job *factors = &solver->factors;
    rille_sweep_job job = {
        factors->layout, solver->swept,    solver->single, from, factors->between, to,
        factors->faults, factors->schedule};
    for (int side = 0; side < 2 && is_narrowed(solver); side++)
        job.layout.home[side] = job.layout.start[side];
    RILLE_QUEUE(queue, sweep, &job);
}
