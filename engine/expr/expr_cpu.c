/* Maps and folds on the CPU: the interpreter, dealt out to threads in fixed tasks. */
#include "expr/interpreter.h"
#include <omp.h>

enum { MAP_TASK = 32 * RILLE_BLOCK_LENGTH, WORTH_THREADS = 1 << 17 /* elements times steps */ };

typedef void (*task_body)(rille_worker *worker, const rille_fold *fold, int64_t task);

static rille_status run_tasks(const rille_context *context, const rille_program *program,
                              const rille_layout *layout, const rille_fold *fold, int64_t tasks,
                              task_body body, rille_error *err) {
    const bool large = tasks > 1 && layout->count > WORTH_THREADS / program->step_count;
    const int threads = large ? (int)rille_smaller(omp_get_max_threads(), tasks) : 1;
    __attribute__((cleanup(rille_interpreter_close))) rille_interpreter interpreter;
    RILLE_TRY(rille_interpreter_open(&interpreter, program, layout, threads, err));
    if (!large) {
        rille_worker worker = rille_worker_start(&interpreter, 0);
        for (int64_t task = 0; task < tasks; task++) body(&worker, fold, task);
        return RILLE_OK;
    }
#pragma omp parallel num_threads(threads)
    {
        rille_worker worker = rille_worker_start(&interpreter, omp_get_thread_num());
        const int64_t share = rille_parts(tasks, omp_get_num_threads());
        const int64_t end = rille_smaller(tasks, share * (omp_get_thread_num() + 1));
        for (int64_t task = share * omp_get_thread_num();
             task < end && !rille_interrupt_pending(context); task++)
            body(&worker, fold, task);
    }
    return rille_interrupt_check(context, err);
}

static int block_count(int64_t first, int64_t end) {
    return (int)rille_smaller(RILLE_BLOCK_LENGTH, end - first);
}

static void map_task(rille_worker *worker, RILLE_UNUSED const rille_fold *fold, int64_t task) {
    const int64_t end = rille_smaller((task + 1) * MAP_TASK, worker->interpreter->layout->count);
    for (int64_t first = task * MAP_TASK; first < end; first += RILLE_BLOCK_LENGTH)
        rille_worker_run(worker, first, block_count(first, end));
}

static rille_status map(rille_context *context, const rille_program *program,
                        const rille_layout *layout, rille_error *err) {
    return run_tasks(context, program, layout, NULL, rille_parts(layout->count, MAP_TASK), map_task,
                     err);
}

/* Running results, one for each place in a block, kept in the worker's spare register. */
typedef struct {
    rille_worker *worker;
    rille_dtype dtype;
    rille_loop combine;
} lanes;

static lanes start_lanes(rille_worker *worker, const rille_fold *fold, int count) {
    const rille_program *program = worker->interpreter->program;
    const rille_dtype dtype = program->steps[program->outputs[0]].dtype;
    rille_copy_strided(rille_dtype_size(dtype), count, worker->spare, 1, fold->identity, 0);
    return (lanes){worker, dtype, worker->interpreter->loops->operations[dtype][fold->operation]};
}

static void absorb(const lanes *running, const void *values, int count) {
    running->combine(count, running->worker->spare, running->worker->spare, values, NULL);
}

static void store_lanes(const lanes *running, const rille_fold *fold, int64_t first, int count) {
    const rille_loop convert =
        running->worker->interpreter->loops->casts[running->dtype][fold->result_dtype];
    convert(count, (char *)fold->results + first * rille_dtype_size(fold->result_dtype),
            running->worker->spare, NULL, NULL);
}

static void row_task(rille_worker *worker, const rille_fold *fold, int64_t task) {
    const int64_t row = task / fold->chunks * fold->reduced;
    const int64_t begin = row + task % fold->chunks * fold->chunk_length;
    const int64_t end = rille_smaller(begin + fold->chunk_length, row + fold->reduced);
    int width = block_count(begin, end);
    const lanes running = start_lanes(worker, fold, width);
    for (int64_t first = begin; first < end; first += RILLE_BLOCK_LENGTH) {
        const int count = block_count(first, end);
        absorb(&running, rille_worker_run(worker, first, count), count);
    }
    while (width > 1) {
        const int half = width / 2;
        width -= half;
        absorb(&running, worker->spare + (size_t)width * rille_dtype_size(running.dtype), half);
    }
    store_lanes(&running, fold, task, 1);
}

static void column_task(rille_worker *worker, const rille_fold *fold, int64_t task) {
    const int64_t blocks = rille_parts(fold->kept, RILLE_BLOCK_LENGTH);
    const int64_t chunk = task / blocks, column = task % blocks * RILLE_BLOCK_LENGTH;
    const int64_t end = rille_smaller((chunk + 1) * fold->chunk_length, fold->reduced);
    const int count = block_count(column, fold->kept);
    const lanes running = start_lanes(worker, fold, count);
    for (int64_t row = chunk * fold->chunk_length; row < end; row++)
        absorb(&running, rille_worker_run(worker, row * fold->kept + column, count), count);
    store_lanes(&running, fold, chunk * fold->kept + column, count);
}

static rille_status fold_pass(rille_context *context, const rille_program *program,
                              const rille_layout *layout, const rille_fold *fold,
                              rille_error *err) {
    const int64_t across =
        fold->by_columns ? rille_parts(fold->kept, RILLE_BLOCK_LENGTH) : fold->kept;
    return run_tasks(context, program, layout, fold, across * fold->chunks,
                     fold->by_columns ? column_task : row_task, err);
}

const rille_expr_kernels rille_expr_cpu = {map, fold_pass};
