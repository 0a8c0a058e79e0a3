#include "core/tasks_cuda.cuh"
#include "radio/predict.h"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "radio/tasks.def"

constexpr int point_threads = 128, table_length = 1024;

// The phasor of delay * rate / table_length turns: that of the nearest entry of a table, times a
// series for the rest. It is good to 4e-12, for less than half the arithmetic of rille_phasor.
__device__ inline rille_complex128 look_up_phasor(const rille_complex128 *table, double delay,
                                                  double rate) {
    constexpr double shift = 0x1.8p52; // adding it leaves the nearest integer in the low bits
    constexpr double angle = 2 * RILLE_PI / table_length;
    const double shifted = fma(delay, rate, shift), rest = fma(delay, rate, shift - shifted),
                 square = rest * rest;
    return rille_z_multiply(
        table[__double2loint(shifted) & (table_length - 1)],
        {1 - angle * angle / 2 * square, rest * (angle - angle * angle * angle / 6 * square)});
}

// What a block of threads needs of a term. It has some at a time in shared memory, as each term
// would else begin with a wait for the cache.
struct point_term {
    alignas(16) double flux[RILLE_RUN_CHANNELS];
    double delay[3];
};

constexpr int staged_terms = 64;

__device__ inline void stage_terms(const rille_predict_job &job, int32_t first, int count,
                                   rille_channel_run run, point_term *terms) {
    for (int k = threadIdx.x; k < count * RILLE_RUN_CHANNELS; k += point_threads) {
        const int term = k / RILLE_RUN_CHANNELS, n = k % RILLE_RUN_CHANNELS;
        if (n < run.count)
            terms[term].flux[n] = job.flux[int64_t(first + term) * job.channels + run.first + n];
        if (n < 3) terms[term].delay[n] = job.terms[first + term].delay[n];
    }
}

// With `is_whole` the run is a full one, which spares a test for each channel.
template <bool is_whole>
__device__ inline void add_terms(const point_term *terms, int count, const double *uvw,
                                 rille_channel_run run, const rille_complex128 *table,
                                 rille_complex128 *sums) {
#pragma unroll 1
    for (const point_term *term = terms; term < terms + count; term++) {
        const double delay = rille_along(term->delay, uvw);
        rille_phasor_walk walk =
            rille_walk_from(look_up_phasor(table, delay, run.frequency * table_length),
                            look_up_phasor(table, delay, run.spacing * table_length));
#pragma unroll
        for (int k = 0; k < RILLE_RUN_CHANNELS; k++) {
            if (!is_whole && k >= run.count) break;
            sums[k] = rille_z_add(sums[k], rille_z_scale(rille_walk_on(&walk), term->flux[k]));
        }
    }
}

// A warp's sums pass through shared memory, so that each row's samples are written together.
__device__ inline void store_rows(const rille_predict_job &job, int32_t direction,
                                  int64_t first_row, rille_channel_run run,
                                  const rille_complex128 *sums) {
    __shared__ rille_complex64
        of_warp[point_threads / warp_lanes][warp_lanes][RILLE_RUN_CHANNELS + 1];
    auto &staged = of_warp[threadIdx.x / warp_lanes];
#pragma unroll
    for (int k = 0; k < RILLE_RUN_CHANNELS; k++) staged[this_lane()][k] = rille_z_narrow(sums[k]);
    __syncwarp();
    const int channel = this_lane() / 2, product = this_lane() % 2 * 2;
    const bool sees[] = {job.response[product][0].re != 0, job.response[product + 1][0].re != 0};
    float4 *out = static_cast<float4 *>(job.out) +
                  ((direction * job.rows + first_row) * job.channels + run.first) * 2 + this_lane();
    for (int k = 0; k < warp_lanes && first_row + k < job.rows && channel < run.count; k++) {
        const rille_complex64 sum = staged[k][channel], none = {}, first = sees[0] ? sum : none,
                              second = sees[1] ? sum : none;
        out[int64_t(k) * job.channels * 2] = {first.re, first.im, second.re, second.im};
    }
}

// A block of threads takes some rows of one direction and run.
static __global__ void __launch_bounds__(point_threads, 4)
    points_kernel(const __grid_constant__ rille_predict_job job, int64_t row_groups) {
    __shared__ rille_complex128 table[table_length];
    __shared__ point_term staged[staged_terms];
    for (int k = threadIdx.x; k < table_length; k += point_threads)
        table[k] = rille_phasor(double(k) / table_length);
    const int64_t line = blockIdx.x / row_groups,
                  first_row = blockIdx.x % row_groups * point_threads + threadIdx.x - this_lane(),
                  row = rille_smaller(first_row + this_lane(), job.rows - 1);
    const int32_t direction = int32_t(line / job.run_count),
                  *terms = job.start + direction * RILLE_STOKES;
    const rille_channel_run run = job.runs[line % job.run_count];
    const double uvw[] = {job.uvw[3 * row], job.uvw[3 * row + 1], job.uvw[3 * row + 2]};
    rille_complex128 sums[RILLE_RUN_CHANNELS] = {};
    for (int32_t first = terms[0]; first < terms[1]; first += staged_terms) {
        const int count = min(terms[1] - first, staged_terms);
        __syncthreads();
        stage_terms(job, first, count, run, staged);
        __syncthreads();
        if (first_row >= job.rows) continue;
        if (run.count == RILLE_RUN_CHANNELS)
            add_terms<true>(staged, count, uvw, run, table, sums);
        else
            add_terms<false>(staged, count, uvw, run, table, sums);
    }
    store_rows(job, direction, first_row, run, sums);
}

static rille_status predict_points(const rille_queue *queue, const rille_predict_job *job) {
    const int64_t row_groups = rille_parts(job->rows, point_threads);
    return launch(queue, "predicting points", points_kernel,
                  {unsigned(row_groups * job->run_count * job->directions), point_threads}, *job,
                  row_groups);
}

RILLE_CUDA_KERNELS(predict) = {
    predict_points,
#define RILLE_TASK RILLE_TASK_NAME
#include "radio/tasks.def"
};
