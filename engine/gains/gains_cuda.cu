// The calibration's table of kernels for a GPU, and the float64 normal equations.
#include "gains/launchers_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "gains/tasks.def"

__device__ inline void add_over_warp(rille_jones *sum) {
    for (int apart = warp_lanes / 2; apart > 0; apart /= 2)
        for (rille_complex128 &entry : sum->at)
            entry = rille_z_add(entry, {__shfl_xor_sync(all_lanes, entry.re, apart),
                                        __shfl_xor_sync(all_lanes, entry.im, apart)});
}

// One block of threads for each solution.
static __global__ void __launch_bounds__(rille_block_threads)
    collect_kernel(const __grid_constant__ rille_gains_job job) {
    __shared__ rille_gains_normal of_warp[rille_block_threads / warp_lanes];
    const rille_gains_place place = rille_place_of(&job, blockIdx.x);
    if (!rille_wants_residual(&job, place.interval)) return;
    rille_gains_normal sums = rille_collect_normal(&job, place, threadIdx.x, blockDim.x);
    add_over_warp(&sums.pull);
    add_over_warp(&sums.power);
    if (this_lane() == 0) of_warp[threadIdx.x / warp_lanes] = sums;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (unsigned k = 1; k < blockDim.x / warp_lanes; k++)
        sums = rille_normal_add(sums, of_warp[k]);
    rille_store_normal(&job, blockIdx.x, sums);
}

static rille_status collect_normals(const rille_queue *queue, const rille_gains_job *job) {
    const bool is_long = int64_t(job->plan.antennas) * job->cell_samples > 16 * rille_block_threads;
    return launch(queue, "collecting normal equations", collect_kernel,
                  {unsigned(job->intervals * rille_solutions_each(job)),
                   is_long ? rille_block_threads : warp_lanes},
                  *job);
}

RILLE_CUDA_KERNELS(gains) = {
    warp_lanes,
    rille_cuda_can_pass,
    rille_cuda_form_sums,
    rille_cuda_find_pulls,
    rille_cuda_gather_pulls,
    rille_cuda_pass,
    collect_normals,
#define RILLE_TASK RILLE_TASK_NAME
#include "gains/tasks.def"
};
