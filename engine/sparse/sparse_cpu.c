/* The sparse kernels on the CPU. */
#include "core/tasks_cpu.h"
#include "core/threads.h"
#include "sparse/kernels.h"
#include "sparse/ordering.h"

enum { FETCH_AHEAD = 1024 }; /* bytes */

/* Asks for the memory `ahead` of a block, unless that is 0. It helps only sweeps of larger blocks.
 */
RILLE_SIZED void fetch_ahead(const void *block, int bytes, int ahead) {
    for (int done = 0; ahead != 0 && done + RILLE_CACHE_LINE / 2 <= bytes; done += RILLE_CACHE_LINE)
        __builtin_prefetch((const char *)block + ahead + done);
}

#define STORED double
#define REAL double
#define NAMED(name) name##_double
#define WITH_PRODUCTS
#include "sparse/rows_template.h"

#define STORED float
#define REAL float
#define NAMED(name) name##_single
#define WITH_PRODUCTS
#include "sparse/rows_template.h"

#define STORED float
#define REAL double
#define NAMED(name) name##_mixed
#include "sparse/rows_template.h"

static rille_status multiply_bsr(const rille_sparse *matrix, const rille_array *x, rille_array *y,
                                 RILLE_UNUSED rille_error *err) {
    FOR_EACH_PART(matrix->start->size - 1,
                  (y->dtype == RILLE_FLOAT32 ? multiply_bsr_single : multiply_bsr_double)(
                      matrix, x->data, y->data, first, end));
    return RILLE_OK;
}

/* A row is worth several items of a task, so the parts are those of a vector. */
static rille_status multiply(const rille_queue *queue, const rille_product_job *job) {
    const int64_t block = job->layout.block;
    if (has_ended(queue)) return RILLE_OK;
    FOR_EACH_PART(
        job->layout.rows * block,
        (job->blocks.single ? multiply_single : multiply_double)(job, first / block, end / block));
    return RILLE_OK;
}

static rille_status sweep(const rille_queue *queue, const rille_sweep_job *job) {
    rille_chunk_work *work = job->single           ? sweep_single
                             : job->factors.single ? sweep_mixed
                                                   : sweep_double;
    for (int side = 0; side < 2 && !has_ended(queue); side++)
        rille_chunks_run(&job->schedule.chunks, job->layout.rows, side, work, job);
    return RILLE_OK;
}

/* rest -= multiplier times the block in an earlier row's upper slot k */
RILLE_SIZED void subtract_upper(int size, const rille_factor_job *job, const double *multiplier,
                                const rille_slice *above, int32_t k, double *rest) {
    double upper[RILLE_BLOCK_ROOM];
    rille_block_load(size, job->blocks.triangle[RILLE_UPPER], job->blocks.single,
                     rille_slot_entry(above, RILLE_UPPER, above->first_row, k, size), 1, upper);
    rille_block_subtract_product(size, multiplier, upper, rest);
}

/* Eliminates a row's lower slot k. */
RILLE_SIZED void eliminate(int size, const rille_factor_job *job, const rille_slice *slice,
                           int32_t k, double *pivot) {
    const rille_slicing *layout = &job->layout;
    const bool single = job->blocks.single;
    const int32_t row = slice->first_row, slot = rille_slot(slice, RILLE_LOWER, row, k),
                  earlier = layout->column[RILLE_LOWER][slot];
    const rille_row_pair pair = {*slice, rille_slice_of(layout, earlier), row, earlier};
    double block[RILLE_BLOCK_ROOM], inverse[RILLE_BLOCK_ROOM], multiplier[RILLE_BLOCK_ROOM];
    rille_block_load(size, job->blocks.triangle[RILLE_LOWER], single,
                     rille_slot_entry(slice, RILLE_LOWER, row, k, size), 1, block);
    rille_diagonal_load(job, size, job->inverse, earlier, inverse);
    rille_block_multiply(size, block, inverse, multiplier);
    const int32_t facing = rille_find_slot(layout, &pair.above, RILLE_UPPER, earlier, row);
    if (facing >= 0) subtract_upper(size, job, multiplier, &pair.above, facing, pivot);
    if (!job->closes || !job->closes[slot]) return;
    for (rille_triangle found = {0}; rille_find_triangle(layout, &pair, 1, &found);) {
        void *numbers = job->blocks.triangle[found.side];
        const int64_t first = rille_slot_entry(slice, found.side, row, found.target, size);
        rille_block_load(size, numbers, single, first, 1, block);
        subtract_upper(size, job, multiplier, &pair.above, found.upper, block);
        rille_block_store(size, numbers, single, first, 1, block);
    }
}

RILLE_SIZED void factorise_row(int size, const rille_factor_job *job, int32_t row) {
    const rille_slice slice = rille_slice_of(&job->layout, row);
    double pivot[RILLE_BLOCK_ROOM], inverse[RILLE_BLOCK_ROOM];
    rille_pivot_begin(job, size, row, pivot);
    for (int32_t k = 0; k < slice.width[RILLE_LOWER]; k++) eliminate(size, job, &slice, k, pivot);
    rille_pivot_invert(job, size, row, pivot, inverse);
    rille_block_store(size, job->inverse, job->blocks.single, (int64_t)row * size * size, 1,
                      inverse);
}

typedef struct {
    const rille_factor_job *job;
    const rille_context *context; /* which may be interrupted */
} factorisation;

static void factorise_rows(const void *given, RILLE_UNUSED int side, int32_t first, int32_t end) {
    const factorisation *work = given;
    rille_factor_job job = *work->job;
    job.layout.interleaved = false; /* as it was, but now the compiler knows */
    for (int32_t row = first; row < end; row++) {
        if ((row - first) % HEAVY_RUN == 0 && rille_interrupt_pending(work->context)) return;
        RILLE_WITH_SIZE(job.layout.block, factorise_row(size, &job, row));
    }
}

static rille_status factorise(const rille_queue *queue, const rille_factor_job *job) {
    rille_chunks_run(&job->schedule.chunks, job->layout.rows, RILLE_LOWER, factorise_rows,
                     &(factorisation){job, queue->context});
    return rille_interrupt_check(queue->context, queue->err);
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "sparse/tasks.def"

const rille_sparse_kernels rille_sparse_cpu = {
    1, multiply_bsr, multiply, factorise, sweep,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/tasks.def"
};
