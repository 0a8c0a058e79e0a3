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

/* Kernels that have been recorded, to be queued again as one. It starts zeroed. */
typedef struct rille_replay {
    void *graph;                               /* the device's, or NULL */
    void (*destroy)(struct rille_replay *own); /* set with that */
    bool is_current;                           /* the graph holds the solver's present kernels */
    bool is_refused;                           /* the device could not record them */
    int kind;                                  /* which of an iteration's variants it is */
} rille_replay;

typedef struct {
    /* After `record` has agreed, kernels are only noted, until `finish` says whether that worked.
     * These three are NULL on the CPU. */
    bool (*record)(const rille_queue *queue);
    bool (*finish)(const rille_queue *queue, rille_replay *replay);
    rille_status (*replay)(const rille_queue *queue, const rille_replay *replay);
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
