// The sparse solvers' table of kernels for a GPU.
#include "sparse/slices_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "sparse/tasks.def"

constexpr int inverting_threads = 1024;

static __global__ void __launch_bounds__(inverting_threads)
    invert_kernel(const __grid_constant__ rille_amg_job job) {
    __shared__ rille_dense_team team;
    rille_invert_last(&job, &team, threadIdx.x, inverting_threads, warp_lanes);
}

static rille_status invert_last(const rille_queue *queue, const rille_amg_job *job) {
    return launch(queue, "inverting the last level", invert_kernel, {1, inverting_threads}, *job);
}

RILLE_CUDA_KERNELS(sparse) = {
    warp_lanes,           rille_cuda_multiply_bsr, rille_cuda_multiply,
    rille_cuda_factorise, rille_cuda_sweep,        invert_last,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/tasks.def"
};
