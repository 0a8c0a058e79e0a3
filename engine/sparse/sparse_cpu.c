/* The sparse kernels on the CPU. Sweeps and factorisations go row by row on one thread. */
#include "core/tasks_cpu.h"
#include "sparse/kernels.h"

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

static rille_status multiply(const rille_queue *queue, const rille_product_job *job) {
    if (has_ended(queue)) return RILLE_OK;
    FOR_EACH_PART(job->layout.rows,
                  (job->blocks.single ? multiply_single : multiply_double)(job, first, end));
    return RILLE_OK;
}

static rille_status sweep(const rille_queue *queue, const rille_sweep_job *job) {
    if (!has_ended(queue))
        (job->single ? sweep_single : job->factors.single ? sweep_mixed : sweep_double)(job);
    return RILLE_OK;
}

RILLE_SIZED void factorise_row(int size, const rille_factor_job *job, int32_t row) {
    const rille_slice *slice = &job->layout.slices[row];
    rille_row_begin(job, size, row);
    for (int32_t k = 0; k < slice->width[RILLE_LOWER]; k++)
        rille_row_eliminate(job, size, slice, row, k,
                            job->layout.column[RILLE_LOWER][slice->start[RILLE_LOWER] + k], 0, 1);
    rille_row_end(job, size, row);
}

static rille_status factorise(const rille_queue *queue, const rille_factor_job *job) {
    for (int32_t row = 0; row < job->layout.rows; row++) {
        if (row % 256 == 0) RILLE_TRY(rille_interrupt_check(queue->context, queue->err));
        RILLE_WITH_SIZE(job->layout.block, factorise_row(size, job, row));
    }
    return RILLE_OK;
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "sparse/tasks.def"

const rille_sparse_kernels rille_sparse_cpu = {
    1, multiply_bsr, multiply, factorise, sweep,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/tasks.def"
};
