/* What each device provides to the gridder and to CLEAN. */
#ifndef RILLE_IMAGING_KERNELS_H
#define RILLE_IMAGING_KERNELS_H

#include "core/tasks.h"
#include "imaging/gridder.h"
#include "imaging/gridder_job.h"

typedef struct {
    double cell_seconds, tap_seconds; /* to transform a cell of a plane; to spread to one */
    rille_status (*spread)(const rille_queue *queue, const rille_visit_job *job);
    rille_status (*gather)(const rille_queue *queue, const rille_visit_job *job);
    rille_status (*turn)(const rille_queue *queue, const rille_turn_job *job);
    rille_status (*screen)(const rille_queue *queue, const rille_screen_job *job);
    rille_status (*take_peaks)(const rille_queue *queue, const rille_peaks_job *job);
#define RILLE_TASK RILLE_TASK_ENTRY
#include "imaging/tasks.def"
} rille_gridding_kernels;

#ifndef __cplusplus
extern const rille_gridding_kernels rille_gridding_cpu;

struct rille_gridder {
    rille_context *context;
    rille_geometry geometry;
    int64_t samples, planes;
    int64_t group;                    /* planes held at once */
    rille_array *uvw, *frequency;     /* its own copies, in float64 */
    rille_array *order;               /* of the samples, by plane, tile and cell */
    rille_array *drops, *corrections; /* of each pixel; see rille_pixel_job */
    rille_array *starts;              /* on the CPU; the last only ends the samples */
};
#endif

#endif
