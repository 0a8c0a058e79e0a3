/* The crystal kernels on the CPU. */
#include "core/tasks_cpu.h"
#include "crystal/database_tasks.h"
#include "crystal/grain.h"
#include "crystal/kernels.h"

enum { LANES = 16 }; /* grains whose cells are found together, in vectors */

#define REAL float
#define TYPED(name) name##_float
#include "crystal/step_cpu_template.h"

#define REAL double
#define TYPED(name) name##_double
#include "crystal/step_cpu_template.h"

static rille_status step(const rille_queue *queue, const rille_step_job *given) {
    /* Long runs of neighbouring grains keep a thread to its own part of a slice. */
    IN_PARALLEL_IF(given->part_count > 1, guided)
    for (int64_t part = 0; part < given->part_count; part++) {
        const rille_step_job job = *given;
        const int64_t first = job.count * part / job.part_count,
                      end = rille_interrupt_pending(queue->context)
                                ? 0
                                : job.count * (part + 1) / job.part_count;
        double sums[RILLE_STEP_SUMS] = {0};
        (job.is_wide ? step_double : step_float)(&job, first, end, sums);
        for (int k = 0; k < RILLE_STEP_SUMS; k++) job.parts[part * RILLE_STEP_SUMS + k] = sums[k];
    }
    return rille_interrupt_check(queue->context, queue->err);
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "crystal/tasks.def"

const rille_crystal_kernels rille_crystal_cpu = {
    64,
    4e-9,
    step,
#define RILLE_TASK RILLE_TASK_NAME
#include "crystal/tasks.def"
};
