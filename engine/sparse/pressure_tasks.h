/* The work of CPR: its pressure system, and a V-cycle on that. All of it is in float64. */
#ifndef RILLE_SPARSE_PRESSURE_TASKS_H
#define RILLE_SPARSE_PRESSURE_TASKS_H

#include "sparse/block.h"

#define RILLE_JACOBI_DAMPING 0.8

typedef struct {
    rille_csr matrix;
    int32_t entries;
    double *damping; /* over the diagonal */
    double *b, *x, *spare;
    int32_t *aggregate; /* each row's row on the next level, or -1 */
    rille_csr members;  /* of each row, on the level before */
    rille_csr summands; /* of each entry, likewise */
} rille_amg_level;

typedef struct {
    rille_amg_level top;
    const void *values;
    rille_vector vector;
    double *weights, *ordered;
    int pressure;
} rille_pressure_job;

RILLE_SIZED void rille_find_weights(const rille_pressure_job *job, int size, int32_t row) {
    double block[RILLE_BLOCK_ROOM], inverse[RILLE_BLOCK_ROOM], largest = 0;
    rille_block_load(size, job->values, job->vector.single,
                     (int64_t)rille_csr_find(&job->top.matrix, row, row) * size * size, 1, block);
    rille_block_invert(size, false, block, inverse);
    for (int e = 0; e < size; e++) largest = fmax(largest, fabs(inverse[job->pressure * size + e]));
    for (int e = 0; e < size; e++)
        job->weights[row * size + e] =
            largest > 0 ? inverse[job->pressure * size + e] / largest : 0;
}

RILLE_ELEMENT void rille_task_find_weights(const rille_pressure_job *job, int64_t row) {
    RILLE_WITH_SIZE(job->vector.block, rille_find_weights(job, size, (int32_t)row));
}

RILLE_ELEMENT double rille_task_weigh_matrix(const rille_pressure_job *job, int64_t row, int lane,
                                             int lanes) {
    const rille_csr *top = &job->top.matrix;
    const int size = job->vector.block;
    for (int64_t k = top->start[row] + lane; k < top->start[row + 1]; k += lanes) {
        double sum = 0;
        for (int e = 0; e < size; e++)
            sum += job->weights[row * size + e] * rille_load(job->values, job->vector.single,
                                                             (k * size + e) * size + job->pressure);
        top->values[k] = sum;
    }
    return 0;
}

RILLE_ELEMENT void rille_task_weigh_matrix_end(RILLE_UNUSED const rille_pressure_job *job,
                                               RILLE_UNUSED int64_t row, RILLE_UNUSED double sum) {}

/* The first sweep of a level starts from zero, so it needs no product. */
RILLE_ELEMENT void rille_amg_start(const rille_amg_level *level, int64_t row, double b) {
    level->b[row] = b;
    level->spare[row] = level->damping[row] * b;
}

RILLE_ELEMENT void rille_task_weigh_vector(const rille_pressure_job *job, int64_t row) {
    double sum = 0;
    for (int32_t e = 0, i = (int32_t)row * job->vector.block; e < job->vector.block; e++)
        sum += job->weights[i + e] * rille_vector_get(&job->vector, i + e);
    rille_amg_start(&job->top, row, sum);
}

RILLE_ELEMENT void rille_task_order_pressure(const rille_pressure_job *job, int64_t row) {
    job->ordered[job->vector.position ? job->vector.position[row] : row] = job->top.x[row];
}

RILLE_ELEMENT void rille_task_add_pressure(const rille_pressure_job *job, int64_t row) {
    const int32_t i = (int32_t)row * job->vector.block + job->pressure;
    rille_vector_set(&job->vector, i, rille_vector_get(&job->vector, i) + job->top.x[row]);
}

typedef struct {
    rille_amg_level level, coarse;
    const double *from;
    double *to;
    bool residual; /* in place of a sweep */
    double correction;
    double *inverse, *work; /* of the last level */
} rille_amg_job;

RILLE_ELEMENT double rille_sum_over(const rille_csr *lists, int64_t row, const double *values) {
    double sum = 0;
    for (int32_t k = lists->start[row]; k < lists->start[row + 1]; k++)
        sum += values[lists->column[k]];
    return sum;
}

RILLE_ELEMENT void rille_task_coarsen_entry(const rille_amg_job *job, int64_t entry) {
    job->coarse.matrix.values[entry] =
        rille_sum_over(&job->coarse.summands, entry, job->level.matrix.values);
}

/* A row whose diagonal is zero is left to the second stage. */
RILLE_ELEMENT void rille_task_find_damping(const rille_amg_job *job, int64_t row) {
    const rille_csr *matrix = &job->level.matrix;
    double diagonal = 0;
    for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
        if (matrix->column[k] == row) diagonal = matrix->values[k];
    job->level.damping[row] = diagonal != 0 ? RILLE_JACOBI_DAMPING / diagonal : 0;
}

RILLE_ELEMENT double rille_task_smooth(const rille_amg_job *job, int64_t row, int lane, int lanes) {
    const rille_csr *matrix = &job->level.matrix;
    double sum = 0;
    for (int32_t k = matrix->start[row] + lane, end = matrix->start[row + 1]; k < end; k += lanes)
        sum += matrix->values[k] * job->from[matrix->column[k]];
    return sum;
}

RILLE_ELEMENT void rille_task_smooth_end(const rille_amg_job *job, int64_t row, double sum) {
    const double residual = job->level.b[row] - sum;
    job->to[row] = job->residual ? residual : job->from[row] + job->level.damping[row] * residual;
}

RILLE_ELEMENT void rille_task_go_down(const rille_amg_job *job, int64_t row) {
    rille_amg_start(&job->coarse, row, rille_sum_over(&job->coarse.members, row, job->level.spare));
}

RILLE_ELEMENT void rille_task_come_up(const rille_amg_job *job, int64_t row) {
    const int32_t aggregate = job->level.aggregate[row];
    if (aggregate >= 0) job->level.x[row] += job->correction * job->coarse.x[aggregate];
}

RILLE_ELEMENT double rille_task_solve_last(const rille_amg_job *job, int64_t row, int lane,
                                           int lanes) {
    const int count = job->level.matrix.rows;
    double sum = 0;
    for (int k = lane; k < count; k += lanes)
        sum += job->inverse[row * count + k] * job->level.b[k];
    return sum;
}

RILLE_ELEMENT void rille_task_solve_last_end(const rille_amg_job *job, int64_t row, double sum) {
    job->level.x[row] = sum;
}

#ifdef __CUDA_ARCH__
#define RILLE_MEET() __syncthreads()
#else
#define RILLE_MEET()
#endif

#define RILLE_MOST_DENSE_ROWS 200

/* What the threads that invert the last level share. */
typedef struct {
    double column[RILLE_MOST_DENSE_ROWS];
    double noise[RILLE_MOST_DENSE_ROWS]; /* below which an entry of each row is only rounding */
    int pivot_of[RILLE_MOST_DENSE_ROWS]; /* the row for each column, or -1 */
    bool used[RILLE_MOST_DENSE_ROWS];
} rille_dense_team;

RILLE_ELEMENT void rille_dense_choose_pivot(rille_dense_team *team, int count, int column) {
    int best = -1;
    double largest = 0;
    for (int row = 0; row < count; row++) {
        const double size = team->used[row] || fabs(team->column[row]) <= team->noise[row]
                                ? 0
                                : fabs(team->column[row]);
        best = size > largest ? row : best;
        largest = fmax(size, largest);
    }
    team->pivot_of[column] = best;
    if (best >= 0) team->used[best] = true;
}

/* Gauss-Jordan on [A | I] in `work`, by rows of `lanes` threads. The pivot rows stay where they
 * are. An unknown that has no pivot gets no correction. */
RILLE_ELEMENT void rille_invert_last(const rille_amg_job *job, rille_dense_team *team, int thread,
                                     int threads, int lanes) {
    const rille_csr *matrix = &job->level.matrix;
    const int count = matrix->rows, wide = 2 * count;
    double *work = job->work;
    for (int k = thread; k < count * wide; k += threads) work[k] = k % wide == count + k / wide;
    RILLE_MEET();
    for (int row = thread; row < count; row += threads) {
        team->used[row] = false;
        team->noise[row] = 0;
        for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
            work[row * wide + matrix->column[k]] = matrix->values[k];
            team->noise[row] = fmax(team->noise[row], 1e-12 * fabs(matrix->values[k]));
        }
    }
    for (int column = 0; column < count; column++) {
        RILLE_MEET();
        for (int row = thread; row < count; row += threads)
            team->column[row] = work[row * wide + column];
        RILLE_MEET();
        if (thread == 0) rille_dense_choose_pivot(team, count, column);
        RILLE_MEET();
        const int pivot = team->pivot_of[column];
        for (int row = thread / lanes; pivot >= 0 && row < count; row += threads / lanes) {
            if (row == pivot || team->column[row] == 0) continue;
            const double multiplier = team->column[row] / team->column[pivot];
            for (int k = column + 1 + thread % lanes; k < wide; k += lanes)
                work[row * wide + k] -= multiplier * work[pivot * wide + k];
        }
    }
    RILLE_MEET();
    for (int k = thread; k < count * count; k += threads) {
        const int pivot = team->pivot_of[k / count];
        job->inverse[k] =
            pivot < 0 ? 0 : work[pivot * wide + count + k % count] / work[pivot * wide + k / count];
    }
}

#endif
