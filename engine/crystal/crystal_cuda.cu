// The crystal kernels on a GPU. A whole step is one kernel.
#include "core/tasks_cuda.cuh"
#include "crystal/database_tasks.h"
#include "crystal/grain.h"
#include "crystal/kernels.h"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "crystal/tasks.def"

static __device__ void step_grain(const rille_step_job *job, int source, int64_t item,
                                  float *sums) {
    rille_grain_step_float(job, source, item, sums);
}
static __device__ void step_grain(const rille_step_job *job, int source, int64_t item,
                                  double *sums) {
    rille_grain_step_double(job, source, item, sums);
}

// A block takes one part of the grains.
template <typename Real, int source>
static __global__ void __launch_bounds__(rille_block_threads)
    step_kernel(const __grid_constant__ rille_step_job job, int64_t part) {
    __shared__ Real of_warp[rille_block_threads / warp_lanes][RILLE_STEP_SUMS];
    Real sums[RILLE_STEP_SUMS] = {};
    const int64_t end = rille_smaller(job.count, (blockIdx.x + 1) * part);
    for (int64_t item = blockIdx.x * part + threadIdx.x; item < end; item += rille_block_threads)
        step_grain(&job, source, item, sums);
#pragma unroll
    for (int k = 0; k < RILLE_STEP_SUMS; k++) {
        sums[k] = add_lanes(sums[k]);
        if (this_lane() == 0) of_warp[threadIdx.x / warp_lanes][k] = sums[k];
    }
    __syncthreads();
    if (threadIdx.x >= RILLE_STEP_SUMS) return;
    double total = 0;
    for (const auto &own : of_warp) total += own[threadIdx.x];
    job.parts[blockIdx.x * RILLE_STEP_SUMS + threadIdx.x] = total;
}

template <typename Real>
static rille_status step_in(const rille_queue *queue, const rille_step_job *job) {
    constexpr decltype(&step_kernel<Real, 0>) by_source[] = {
        step_kernel<Real, RILLE_BY_SOLVING>, step_kernel<Real, RILLE_BY_LIST>, step_kernel<Real, 2>,
        step_kernel<Real, 3>, step_kernel<Real, RILLE_CRYSTAL_MOST_ORDER>};
    const int64_t part = rille_parts(job->count, job->part_count * warp_lanes) * warp_lanes;
    return launch(queue, "a polycrystal's step", by_source[job->source],
                  {unsigned(job->part_count)}, *job, part);
}

static rille_status step(const rille_queue *queue, const rille_step_job *job) {
    return job->is_wide ? step_in<double>(queue, job) : step_in<float>(queue, job);
}

RILLE_CUDA_KERNELS(crystal) = {
    rille_block_threads,
    4e-12,
    step,
#define RILLE_TASK RILLE_TASK_NAME
#include "crystal/tasks.def"
};
