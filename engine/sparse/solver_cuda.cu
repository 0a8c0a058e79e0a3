// The kernels of the Krylov methods on a GPU.
#include "core/tasks_cuda.cuh"
#include "sparse/solver_kernels.h"

#define RILLE_GPU_STEP_MAP RILLE_GPU_MAP
#define RILLE_GPU_STAGED RILLE_GPU_TOTAL
#define RILLE_GPU_STEP_TOTAL RILLE_GPU_TOTAL
#define RILLE_TASK RILLE_TASK_ON_GPU
#include "sparse/solver_tasks.def"

RILLE_CUDA_KERNELS(solver) = {
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/solver_tasks.def"
};
