// The sparse solvers' table of kernels for a GPU.
#include "sparse/slices_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "sparse/tasks.def"

RILLE_CUDA_KERNELS(sparse) = {
    warp_lanes,           rille_cuda_multiply_bsr, rille_cuda_multiply,
    rille_cuda_factorise, rille_cuda_sweep,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/tasks.def"
};
