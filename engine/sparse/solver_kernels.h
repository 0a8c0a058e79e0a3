/* What each device provides to the Krylov methods, and to the choice among them. */
#ifndef RILLE_SPARSE_SOLVER_KERNELS_H
#define RILLE_SPARSE_SOLVER_KERNELS_H

#include "sparse/choice_tasks.h"
#include "sparse/gmres_tasks.h"
#include "sparse/minres_tasks.h"
#include "sparse/step_tasks.h"

#define RILLE_SIZES_OF_STEP_MAP RILLE_SIZES_OF_MAP
#define RILLE_SIZES_OF_STAGED RILLE_SIZES_OF_TOTAL
#define RILLE_SIZES_OF_STEP_TOTAL RILLE_SIZES_OF_TOTAL

typedef struct {
#define RILLE_TASK RILLE_TASK_ENTRY
#include "sparse/solver_tasks.def"
} rille_solver_kernels;

#ifndef __cplusplus
extern const rille_solver_kernels rille_solver_cpu;

/* As RILLE_QUEUE, for a kernel of this table. */
#define RILLE_QUEUE_SOLVER(queue, kernel, ...)                                                     \
    ((queue)->status = (queue)->status == RILLE_OK                                                 \
                           ? RILLE_KERNELS(solver, (queue)->context)->kernel(queue, __VA_ARGS__)   \
                           : (queue)->status)
#endif

#endif
