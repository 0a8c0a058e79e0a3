/* What each device provides to the multigrid. */
#ifndef RILLE_SPARSE_MULTIGRID_KERNELS_H
#define RILLE_SPARSE_MULTIGRID_KERNELS_H

#include "sparse/balance_tasks.h"
#include "sparse/cycle_tasks.h"
#include "sparse/galerkin_job.h"
#include "sparse/interpolation_tasks.h"
#include "sparse/mode_tasks.h"
#include "sparse/plain_tasks.h"
#include "sparse/pressure_tasks.h"

typedef struct {
    rille_status (*galerkin)(const rille_queue *queue, const rille_galerkin_job *job);
    rille_status (*invert_last)(const rille_queue *queue, const rille_dense_job *job);
#define RILLE_TASK RILLE_TASK_ENTRY
#include "sparse/multigrid_tasks.def"
} rille_multigrid_kernels;

#ifdef __cplusplus
rille_status rille_cuda_galerkin(const rille_queue *queue, const rille_galerkin_job *job);
#else
extern const rille_multigrid_kernels rille_multigrid_cpu;

/* As RILLE_QUEUE, for a kernel of this table. */
#define RILLE_QUEUE_AMG(queue, kernel, ...)                                                        \
    ((queue)->status =                                                                             \
         (queue)->status == RILLE_OK                                                               \
             ? RILLE_KERNELS(multigrid, (queue)->context)->kernel(queue, __VA_ARGS__)              \
             : (queue)->status)
#endif

#endif
