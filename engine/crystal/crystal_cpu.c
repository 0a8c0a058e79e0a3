/* The crystal kernels on the CPU. */
#include "core/tasks_cpu.h"
#include "crystal/grain.h"
#include "crystal/kernels.h"

/* Each source gets its own copy of the loop, with everything inlined. */
#define FOR_TYPE(real)                                                                             \
    static inline void step_by_##real(const rille_step_job *job, int source, int64_t first,        \
                                      int64_t end, double *sums) {                                 \
        for (int64_t item = first; item < end; item++) {                                           \
            real own[RILLE_STEP_SUMS] = {0};                                                       \
            rille_grain_step_##real(job, source, item, own);                                       \
            for (int k = 0; k < RILLE_STEP_SUMS; k++) sums[k] += own[k];                           \
        }                                                                                          \
    }                                                                                              \
    RILLE_FLATTENED RILLE_VECTORISED static void step_##real(                                      \
        const rille_step_job *job, int64_t first, int64_t end, double *sums) {                     \
        switch (job->source) {                                                                     \
        case RILLE_BY_SOLVING: step_by_##real(job, RILLE_BY_SOLVING, first, end, sums); break;     \
        case RILLE_BY_LIST: step_by_##real(job, RILLE_BY_LIST, first, end, sums); break;           \
        case 2: step_by_##real(job, 2, first, end, sums); break;                                   \
        case 3: step_by_##real(job, 3, first, end, sums); break;                                   \
        default: step_by_##real(job, RILLE_CRYSTAL_MOST_ORDER, first, end, sums);                  \
        }                                                                                          \
    }

FOR_TYPE(float)
FOR_TYPE(double)

static rille_status step(const rille_queue *queue, const rille_step_job *given) {
    IN_PARALLEL_IF(given->part_count > 1, dynamic)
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
