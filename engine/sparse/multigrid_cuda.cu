// The multigrid's kernels on a GPU.
#include "core/tasks_cuda.cuh"
#include "sparse/multigrid_kernels.h"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "sparse/multigrid_tasks.def"

constexpr int inverting_threads = 1024;

static __global__ void __launch_bounds__(inverting_threads)
    invert_kernel(const __grid_constant__ rille_dense_job job) {
    __shared__ rille_dense_team team;
    rille_invert_last(&job, &team, threadIdx.x, inverting_threads, warp_lanes);
}

static rille_status invert_last(const rille_queue *queue, const rille_dense_job *job) {
    return launch(queue, "inverting the last level", invert_kernel, {1, inverting_threads}, *job);
}

RILLE_CUDA_KERNELS(multigrid) = {
    rille_cuda_galerkin,
    invert_last,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/multigrid_tasks.def"
};
