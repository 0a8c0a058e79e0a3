/* The sparse kernels on the CPU. Sweeps and factorisations go row by row on one thread. */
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

enum { LEAST_PART = 4096 };

static bool has_ended(const rille_queue *queue) { return queue->ending && *queue->ending; }

static int64_t count_parts(int64_t count) {
    return rille_smaller(rille_parts(count, LEAST_PART), RILLE_MOST_PARTS);
}

/* Runs the statement for each `part` of the items, which goes from `first` up to `end`. The parts
 * depend on the count alone. */
#define FOR_EACH_PART(count, ...)                                                                  \
    const int64_t parts = count_parts(count);                                                      \
    _Pragma("omp parallel for if (parts > 2)") for (int64_t part = 0; part < parts; part++) {      \
        const int64_t first = (count)*part / parts, end = (count) * (part + 1) / parts;            \
        __VA_ARGS__;                                                                               \
    }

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
        if (row % 256 == 0) RILLE_TRY(rille_interrupt_check(queue->err));
        RILLE_WITH_SIZE(job->layout.block, factorise_row(size, job, row));
    }
    return RILLE_OK;
}

static rille_status invert_last(RILLE_UNUSED const rille_queue *queue, const rille_amg_job *job) {
    rille_dense_team team = {0};
    rille_invert_last(job, &team, 0, 1, 1);
    return RILLE_OK;
}

static rille_sums add(rille_sums a, rille_sums b) {
    return (rille_sums){a.first + b.first, a.second + b.second};
}

/* Each thread copies the job, so that the compiler knows that no store changes it. */
#define RILLE_MAP(name, type)                                                                      \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count) {         \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count, const type job = *given;                                              \
                      for (int64_t i = first; i < end; i++) rille_task_##name(&job, i));           \
        return RILLE_OK;                                                                           \
    }
#define RILLE_GROUP(name, type)                                                                    \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count,           \
                             RILLE_UNUSED int width) {                                             \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count, const type job = *given; for (int64_t i = first; i < end; i++)        \
                          rille_task_##name##_end(&job, i, rille_task_##name(&job, i, 0, 1)));     \
        return RILLE_OK;                                                                           \
    }
#define RILLE_TOTAL(name, type)                                                                    \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count,           \
                             int width) {                                                          \
        for (int sum = 0; sum < width && !has_ended(queue); sum++) {                               \
            FOR_EACH_PART(count, const type job = *given; rille_sums own = {0};                    \
                          for (int64_t i = first; i < end; i++) own =                              \
                              add(own, rille_task_##name(&job, sum, i));                           \
                          queue->parts[part] = own);                                               \
            rille_sums total = {0};                                                                \
            for (int64_t part = 0; part < parts; part++) total = add(total, queue->parts[part]);   \
            rille_task_##name##_end(given, sum, total);                                            \
        }                                                                                          \
        return RILLE_OK;                                                                           \
    }
#include "sparse/tasks.def"

const rille_sparse_kernels rille_sparse_cpu = {
    1, multiply_bsr, multiply, factorise, sweep, invert_last,
#define RILLE_MAP(name, type) name,
#define RILLE_GROUP RILLE_MAP
#define RILLE_TOTAL RILLE_MAP
#include "sparse/tasks.def"
};
