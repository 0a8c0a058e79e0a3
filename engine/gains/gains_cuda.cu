// The calibration's table of kernels for a GPU, and the float64 normal equations.
#include "gains/launchers_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "gains/tasks.def"

// One block of threads for each solution.
template <int threads>
static __global__ void __launch_bounds__(threads)
    collect_kernel(const __grid_constant__ rille_proposal_job job) {
    using reduction = cub::BlockReduce<rille_gains_normal, threads>;
    __shared__ typename reduction::TempStorage storage;
    const rille_gains_place place = rille_place_of(&job.batch, blockIdx.x);
    if (!rille_wants_residual(&job.batch, place.interval)) return;
    const rille_gains_normal sums = reduction(storage).Reduce(
        rille_collect_normal(&job, place, threadIdx.x, threads),
        [](rille_gains_normal a, rille_gains_normal b) { return rille_normal_add(a, b); });
    if (threadIdx.x == 0) rille_store_normal(&job, blockIdx.x, sums);
}

static rille_status collect_normals(const rille_queue *queue, const rille_proposal_job *job) {
    const rille_gains_batch *batch = &job->batch;
    const bool is_long =
        int64_t(batch->plan.antennas) * batch->cell_samples > 16 * rille_block_threads;
    return launch(queue, "collecting normal equations",
                  is_long ? collect_kernel<rille_block_threads> : collect_kernel<warp_lanes>,
                  {unsigned(batch->intervals * rille_solutions_each(batch)),
                   is_long ? rille_block_threads : warp_lanes},
                  *job);
}

RILLE_CUDA_KERNELS(gains) = {
    warp_lanes,
    rille_cuda_can_pass,
    rille_cuda_form_sums,
    rille_cuda_find_numerators,
    rille_cuda_gather_numerators,
    rille_cuda_pass,
    collect_normals,
#define RILLE_TASK RILLE_TASK_NAME
#include "gains/tasks.def"
};
