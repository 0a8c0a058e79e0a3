/* What each device provides to the crystal models, and what their files share. */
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

/* material.c */
rille_slip_law rille_slip_law_of(const rille_material *material);
rille_status rille_check_orientations(const rille_array *orientations, rille_error *err);

/* load.c. One for each step, on the host; release them with free. */
rille_status rille_loadings_make(const rille_taylor_opts *opts, rille_loading **loads,
                                 int64_t *steps, rille_error *err);
/* A row of the history, from a step's sums. */
void rille_loading_record(const rille_loading *load, const double *sums, double *row);
#endif

#endif
