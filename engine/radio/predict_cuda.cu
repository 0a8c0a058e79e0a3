#include "core/tasks_cuda.cuh"
#include "radio/predict.h"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "radio/tasks.def"

constexpr int point_threads = 128;

// A warp takes 32 rows of one direction and run. Its sums pass through shared memory, so that each
// row's samples are written together.
static __global__ void __launch_bounds__(point_threads, 4)
    points_kernel(const __grid_constant__ rille_predict_job job, int64_t row_groups) {
    __shared__ rille_complex64
        of_warp[point_threads / warp_lanes][warp_lanes][RILLE_RUN_CHANNELS + 1];
    const int64_t line = blockIdx.x / row_groups,
                  first_row = blockIdx.x % row_groups * point_threads + threadIdx.x - this_lane(),
                  row = rille_smaller(first_row + this_lane(), job.rows - 1);
    const int32_t direction = int32_t(line / job.run_count),
                  *terms = job.start + direction * RILLE_STOKES;
    const rille_channel_run run = job.runs[line % job.run_count];
    const double uvw[] = {job.uvw[3 * row], job.uvw[3 * row + 1], job.uvw[3 * row + 2]};
    rille_complex128 sums[RILLE_RUN_CHANNELS] = {};
    for (int32_t t = terms[0]; t < terms[1]; t++) {
        const double *flux = job.flux + int64_t(t) * job.channels + run.first;
        if (run.count == RILLE_RUN_CHANNELS)
            rille_add_term(job.terms + t, flux, uvw, run, true, sums);
        else
            rille_add_term(job.terms + t, flux, uvw, run, false, sums);
    }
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
