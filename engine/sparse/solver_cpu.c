/* The kernels of the Krylov methods on the CPU. */
#include "core/tasks_cpu.h"
#include "sparse/solver_kernels.h"

enum { LANES = 8 }; /* sums that grow side by side, so that none waits for the one before */

/* Within each branch the compiler knows the condition, and takes its test out of the loop. */
#define EITHER_WAY(condition, ...)                                                                 \
    if (condition) { /* NOLINT(bugprone-branch-clone) */                                           \
        __VA_ARGS__;                                                                               \
    } else {                                                                                       \
        __VA_ARGS__;                                                                               \
    }

/* Runs the statement on a `job` whose flags are all known, and whose scalars no store can change.
 */
#define WITH_KNOWN_JOB(given, ...)                                                                 \
    rille_krylov_job job = *(given);                                                               \
    rille_krylov_state state = *job.state;                                                         \
    job.state = &state;                                                                            \
    EITHER_WAY(job.single, EITHER_WAY(job.row_scales, __VA_ARGS__))

#define SUM_IN_LANES(task)                                                                         \
    for (; i + LANES <= end; i += LANES) {                                                         \
        PRAGMA(omp simd)                                                                           \
        for (int lane = 0; lane < LANES; lane++) {                                                 \
            const rille_sums term = task(&job, 0, i + lane);                                       \
            firsts[lane] += term.first, seconds[lane] += term.second;                              \
        }                                                                                          \
    }

/* The flags that each task tests for every element, besides those two. */
#define CASES_OF_residual(...) __VA_ARGS__
#define CASES_OF_watch(...) __VA_ARGS__
#define CASES_OF_dot(...)                                                                          \
    EITHER_WAY(job.stage == RILLE_SECOND_HALF,                                                     \
               EITHER_WAY(job.stage >= RILLE_CG_WEIGHT, __VA_ARGS__))
#define CASES_OF_advance(...)                                                                      \
    EITHER_WAY(job.stage == RILLE_SECOND_HALF, EITHER_WAY(state.is_best, __VA_ARGS__))

#define RILLE_CPU_STEP_TOTAL(name, type)                                                           \
    RILLE_FLATTENED static rille_sums name##_part(const type *given, int64_t i, int64_t end) {     \
        double firsts[LANES] = {0}, seconds[LANES] = {0};                                          \
        rille_sums total = {0};                                                                    \
        WITH_KNOWN_JOB(given, CASES_OF_##name(SUM_IN_LANES(rille_task_##name)))                    \
        for (; i < end; i++) total = add_sums(total, rille_task_##name(&job, 0, i));               \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            total = add_sums(total, (rille_sums){firsts[lane], seconds[lane]});                    \
        return total;                                                                              \
    }                                                                                              \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count,           \
                             RILLE_UNUSED int width) {                                             \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        rille_sums total = {0};                                                                    \
        FOR_EACH_PART(count, queue->parts[part] = name##_part(given, first, end));                 \
        for (int64_t part = 0; part < parts; part++) total = add_sums(total, queue->parts[part]);  \
        rille_task_##name##_end(given, 0, total);                                                  \
        return RILLE_OK;                                                                           \
    }

#define RILLE_CPU_STEP_MAP(name, type)                                                             \
    RILLE_FLATTENED static void name##_part(const type *given, int64_t first, int64_t end) {       \
        WITH_KNOWN_JOB(given, EITHER_WAY(job.v, PRAGMA(omp simd) for (int64_t i = first; i < end;  \
                                                                      i++)                         \
                                                    rille_task_##name(&job, i)))                   \
    }                                                                                              \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count) {         \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count, name##_part(given, first, end));                                      \
        return RILLE_OK;                                                                           \
    }

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "sparse/solver_tasks.def"

const rille_solver_kernels rille_solver_cpu = {
    NULL, NULL, NULL,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/solver_tasks.def"
};
