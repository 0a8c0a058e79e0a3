/* The V-cycle of an aggregation multigrid (Notay 2010, Electron. Trans. Numer. Anal. 37, 123). On
 * each level x is smoothed by damped Jacobi sweeps, before and after the correction x += c P inv(P'
 * A P) P' (b - A x), where P copies each aggregate's value to its rows. */
#include "sparse/multigrid.h"

#define LEAST_SHRINKAGE 0.9

static rille_status make_level(rille_arena *arena, const rille_csr *matrix, rille_amg_level *level,
                               rille_error *err) {
    const rille_csr pattern = {matrix->rows, matrix->start, matrix->column};
    level->entries = rille_csr_entries(matrix);
    RILLE_TRY(rille_arena_keep_csr(arena, &pattern, &level->matrix, err));
    RILLE_TRY(RILLE_TAKE(arena, level->entries, &level->matrix.values, err));
    double **vectors[] = {&level->damping, &level->b, &level->x, &level->spare};
    for (int k = 0; k < RILLE_COUNT_OF(vectors); k++)
        RILLE_TRY(RILLE_TAKE(arena, matrix->rows, vectors[k], err));
    return RILLE_OK;
}

rille_status rille_multigrid_create(rille_multigrid *self, rille_arena *arena,
                                    const rille_csr *pattern, double correction, rille_error *err) {
    self->correction = correction;
    self->coarse.context = arena->context;
    return make_level(arena, pattern, &self->levels[0], err);
}

static rille_status keep_groups(rille_arena *arena, const int32_t *labels, int32_t count,
                                int32_t groups, rille_csr *out, rille_error *err) {
    RILLE_CSR rille_csr lists = {0};
    RILLE_TRY(rille_csr_group(labels, count, groups, &lists, err));
    return rille_arena_keep_csr(arena, &lists, out, err);
}

/* Adds the levels below `level`, whose matrix is given on the host, and sets the count. */
static rille_status coarsen(rille_multigrid *self, int level, const rille_csr *matrix,
                            rille_error *err) {
    rille_arena *arena = &self->coarse;
    const int64_t rows = matrix->rows;
    RILLE_ASSERT(level < RILLE_MOST_AMG_LEVELS);
    self->count = level + 1;
    if (rows <= RILLE_MOST_DENSE_ROWS) {
        RILLE_TRY(RILLE_TAKE(arena, 2 * rows * rows, &self->work, err));
        return RILLE_TAKE(arena, rows * rows, &self->inverse, err);
    }
    RILLE_CSR rille_csr coarse = {0};
    RILLE_SCRATCH int32_t *aggregate = NULL;
    RILLE_SCRATCH int32_t *entry = NULL;
    RILLE_TRY(RILLE_ALLOCATE(rows, &aggregate, err));
    RILLE_TRY(RILLE_ALLOCATE(rille_csr_entries(matrix), &entry, err));
    RILLE_TRY(rille_aggregate(arena->context, matrix, aggregate, entry, &coarse, err));
    if (coarse.rows == 0 || coarse.rows > LEAST_SHRINKAGE * (double)rows ||
        self->count == RILLE_MOST_AMG_LEVELS)
        return RILLE_OK;
    rille_amg_level *next = &self->levels[level + 1];
    RILLE_TRY(make_level(arena, &coarse, next, err));
    RILLE_TRY(RILLE_KEEP(arena, aggregate, rows, &self->levels[level].aggregate, err));
    RILLE_TRY(keep_groups(arena, aggregate, matrix->rows, coarse.rows, &next->members, err));
    RILLE_TRY(
        keep_groups(arena, entry, rille_csr_entries(matrix), next->entries, &next->summands, err));
    return coarsen(self, level + 1, &coarse, err);
}

rille_status rille_multigrid_aggregate(rille_multigrid *self, rille_queue *queue) {
    const rille_csr *top = &self->levels[0].matrix;
    const int64_t entries = self->levels[0].entries;
    RILLE_CSR rille_csr host = {0};
    RILLE_TRY(rille_csr_allocate(top->rows, entries, 1, &host, queue->err));
    rille_queue_download(queue, host.start, top->start,
                         (top->rows + 1) * (int64_t)sizeof *top->start);
    rille_queue_download(queue, host.column, top->column, entries * (int64_t)sizeof *top->column);
    RILLE_TRY(rille_queue_download(queue, host.values, top->values,
                                   entries * (int64_t)sizeof *top->values));
    rille_arena_clear(&self->coarse);
    self->inverse = NULL;
    const rille_status status = coarsen(self, 0, &host, queue->err);
    if (status != RILLE_OK) self->count = 0;
    return status;
}

static rille_amg_job job_at(const rille_multigrid *self, int level) {
    return (rille_amg_job){self->levels[level], self->levels[level + (level + 1 < self->count)],
                           .correction = self->correction, .inverse = self->inverse,
                           .work = self->work};
}

void rille_multigrid_update(const rille_multigrid *self, rille_queue *queue) {
    for (int level = 0; level < self->count; level++) {
        const rille_amg_job job = job_at(self, level);
        RILLE_QUEUE_AMG(queue, find_damping, &job, job.level.matrix.rows);
        if (level + 1 < self->count)
            RILLE_QUEUE_AMG(queue, coarsen_entry, &job, job.coarse.entries);
        else if (self->inverse)
            RILLE_QUEUE_AMG(queue, invert_last, &job);
    }
}

static void smooth(rille_queue *queue, rille_amg_job job, const double *from, double *to,
                   bool residual) {
    job.from = from, job.to = to, job.residual = residual;
    RILLE_QUEUE_AMG(queue, smooth, &job, job.level.matrix.rows,
                    rille_lanes_for(job.level.entries, job.level.matrix.rows));
}

/* Two Jacobi sweeps on each side of the correction. The first has been made, into `spare`. */
static void cycle(const rille_multigrid *self, rille_queue *queue, int level) {
    const rille_amg_job job = job_at(self, level);
    const bool is_last = level + 1 == self->count;
    double *x = job.level.x, *spare = job.level.spare;
    if (is_last && self->inverse) {
        RILLE_QUEUE_AMG(queue, solve_last, &job, job.level.matrix.rows, 32);
        return;
    }
    smooth(queue, job, spare, x, false);
    if (!is_last) {
        smooth(queue, job, x, spare, true);
        RILLE_QUEUE_AMG(queue, go_down, &job, job.coarse.matrix.rows);
        cycle(self, queue, level + 1);
        RILLE_QUEUE_AMG(queue, come_up, &job, job.level.matrix.rows);
    }
    smooth(queue, job, x, spare, false);
    smooth(queue, job, spare, x, false);
}

void rille_multigrid_cycle(const rille_multigrid *self, rille_queue *queue) {
    cycle(self, queue, 0);
}
