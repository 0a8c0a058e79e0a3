/* What each device provides to the crystal models. */
#ifndef RILLE_CRYSTAL_KERNELS_H
#define RILLE_CRYSTAL_KERNELS_H

#include "core/tasks.h"
#include "crystal/job.h"

typedef struct {
    int64_t least_part; /* grains whose sums are formed together */
    double tap_seconds; /* to read a cell of a slice, beside rille_lookup_costs */
    rille_status (*step)(const rille_queue *queue, const rille_step_job *job);
#define RILLE_TASK RILLE_TASK_ENTRY
#include "crystal/tasks.def"
} rille_crystal_kernels;

#ifndef __cplusplus
extern const rille_crystal_kernels rille_crystal_cpu;
#endif

#endif
