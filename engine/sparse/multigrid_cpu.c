/* The multigrid's kernels on the CPU. */
#include "core/tasks_cpu.h"
#include "sparse/multigrid_kernels.h"

static rille_status invert_last(RILLE_UNUSED const rille_queue *queue, const rille_amg_job *job) {
    rille_dense_team team = {0};
    rille_invert_last(job, &team, 0, 1, 1);
    return RILLE_OK;
}

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "sparse/multigrid_tasks.def"

const rille_multigrid_kernels rille_multigrid_cpu = {
    invert_last,
#define RILLE_TASK RILLE_TASK_NAME
#include "sparse/multigrid_tasks.def"
};
