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

#define IN_ANY_CASE(...) EITHER_WAY(job.single, EITHER_WAY(job.row_scales, __VA_ARGS__))
#define BY_METHOD(...) EITHER_WAY(job.stage >= RILLE_CG_WEIGHT, __VA_ARGS__)
#define BY_STAGE(...) EITHER_WAY(job.stage == RILLE_SECOND_HALF, BY_METHOD(__VA_ARGS__))
#define AT_ANY_STAGE(...) IN_ANY_CASE(EITHER_WAY(state.is_best, BY_STAGE(__VA_ARGS__)))

/* Declares a `job` and a `state` that no store to a vector can change. */
#define COPY_JOB(type, given)                                                                      \
    type job = *(given);                                                                           \
    rille_krylov_state state = *job.state;                                                         \
    job.state = &state

#define SUM_IN_LANES(task)                                                                         \
    for (; i + LANES <= end; i += LANES) {                                                         \
        PRAGMA(omp simd)                                                                           \
        for (int lane = 0; lane < LANES; lane++) {                                                 \
            const rille_sums term = task(&job, sum, i + lane);                                     \
            firsts[lane] += term.first, seconds[lane] += term.second;                              \
        }                                                                                          \
    }

/* All the sums of one part are formed together, so that what they share is still in the cache. */
#define TOTAL_IN_LANES(name, type, in_each_case)                                                   \
    RILLE_FLATTENED static rille_sums name##_part(const type *given, int sum, int64_t i,           \
                                                  int64_t end) {                                   \
        double firsts[LANES] = {0}, seconds[LANES] = {0};                                          \
        rille_sums total = {0};                                                                    \
        COPY_JOB(type, given);                                                                     \
        in_each_case(SUM_IN_LANES(rille_task_##name));                                             \
        for (; i < end; i++) total = add_sums(total, rille_task_##name(&job, sum, i));             \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            total = add_sums(total, (rille_sums){firsts[lane], seconds[lane]});                    \
        return total;                                                                              \
    }                                                                                              \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count,           \
                             int width) {                                                          \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count,                                                                       \
                      for (int sum = 0; sum < width; sum++) queue->parts[sum * parts + part] =     \
                          name##_part(given, sum, first, end));                                    \
        for (int sum = 0; sum < width; sum++)                                                      \
            rille_task_##name##_end(given, sum, add_parts(queue->parts + sum * parts, parts));     \
        return RILLE_OK;                                                                           \
    }

static rille_sums add_parts(const rille_sums *parts, int64_t count) {
    rille_sums total = {0};
    for (int64_t k = 0; k < count; k++) total = add_sums(total, parts[k]);
    return total;
}

#define RILLE_CPU_STEP_TOTAL(name, type) TOTAL_IN_LANES(name, type, IN_ANY_CASE)
#define RILLE_CPU_STAGED(name, type) TOTAL_IN_LANES(name, type, AT_ANY_STAGE)

#define MAP_IN_LANES(task)                                                                         \
    PRAGMA(omp simd)                                                                               \
    for (int64_t i = first; i < end; i++) task(&job, i)

#define RILLE_CPU_STEP_MAP(name, type)                                                             \
    RILLE_FLATTENED static void name##_part(const type *given, int64_t first, int64_t end) {       \
        COPY_JOB(type, given);                                                                     \
        EITHER_WAY(job.single, MAP_IN_LANES(rille_task_##name))                                    \
    }                                                                                              \
    static rille_status name(const rille_queue *queue, const type *given, int64_t count) {         \
        if (has_ended(queue)) return RILLE_OK;                                                     \
        FOR_EACH_PART(count, name##_part(given, first, end));                                      \
        return RILLE_OK;                                                                           \
    }

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "sparse/solver_tasks.def"

const rille_solver_kernels rille_solver_cpu = {
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/solver_tasks.def"
};
