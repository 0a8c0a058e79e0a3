/* The calibration's kernels on the CPU. The two that take most of the time have their own files. */
#include "gains/vectors_cpu.h"
#include <omp.h>

rille_status rille_gains_for_each(const rille_queue *queue, const void *job, int64_t count,
                                  int64_t scratch_bytes, rille_scratch_work work) {
    RILLE_SCRATCH char *memory = NULL;
    const int64_t stride = (rille_parts(scratch_bytes, RILLE_CACHE_LINE) + 1) * RILLE_CACHE_LINE;
    RILLE_TRY(rille_host_allocate_raw(omp_get_max_threads() * stride, &memory, queue->err));
    char *scratch = memory + -(uintptr_t)memory % RILLE_CACHE_LINE;
#pragma omp parallel for schedule(dynamic, count / 1024 + 1) if (count > 1)
    for (int64_t item = 0; item < count; item++)
        if (!rille_interrupt_pending(queue->context))
            work(job, item, scratch + omp_get_thread_num() * stride);
    return rille_interrupt_check(queue->context, queue->err);
}

static bool can_pass(RILLE_UNUSED const rille_context *context,
                     RILLE_UNUSED const rille_gains_plan *plan) {
    return true;
}

static void collect_solution(const void *given, int64_t solution, RILLE_UNUSED void *scratch) {
    const rille_proposal_job *job = given;
    const rille_gains_place place = rille_place_of(&job->batch, solution);
    if (rille_wants_residual(&job->batch, place.interval))
        rille_store_normal(job, solution, rille_collect_normal(job, place, 0, 1));
}

static rille_status collect_normals(const rille_queue *queue, const rille_proposal_job *job) {
    return rille_gains_for_each(
        queue, job, job->batch.intervals * rille_solutions_each(&job->batch), 0, collect_solution);
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "gains/tasks.def"

const rille_gains_kernels rille_gains_cpu = {
    .tile = RILLE_CORRELATIONS,
    .can_pass = can_pass,
    .form_sums = rille_gains_form_on_cpu,
    .pass = rille_gains_pass_on_cpu,
    .collect_normals = collect_normals,
#define RILLE_TASK RILLE_TASK_NAME
#include "gains/tasks.def"
    .plan_teams = rille_gains_plan_cpu_teams,
};
