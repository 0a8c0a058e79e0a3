// The calibration's table of kernels for a GPU, and the float64 normal equations.
#include "gains/launchers_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "gains/tasks.def"

// One block of threads for each solution.
template <int threads>
static __global__ void __launch_bounds__(threads)
    collect_kernel(const __grid_constant__ rille_proposal_job job) {
    using reduction = cub::BlockReduce<rille_gains_normal, threads>;
    __shared__ typename reduction::TempStorage storage;
    const rille_gains_place place = rille_place_of(&job.batch, blockIdx.x);
    if (!rille_wants_residual(&job.batch, place.interval)) return;
    const rille_gains_normal sums = reduction(storage).Reduce(
        rille_collect_normal(&job, place, threadIdx.x, threads),
        [](rille_gains_normal a, rille_gains_normal b) { return rille_normal_add(a, b); });
    if (threadIdx.x == 0) rille_store_normal(&job, blockIdx.x, sums);
}

static rille_status collect_normals(const rille_queue *queue, const rille_proposal_job *job) {
    const rille_gains_batch *batch = &job->batch;
    const bool is_long =
        int64_t(batch->plan.antennas) * batch->cell_samples > 16 * rille_block_threads;
    return launch(queue, "collecting normal equations",
                  is_long ? collect_kernel<rille_block_threads> : collect_kernel<warp_lanes>,
                  {unsigned(batch->intervals * rille_solutions_each(batch)),
                   is_long ? rille_block_threads : warp_lanes},
                  *job);
}

// On sums, teams pay only where they can sprint, which an accelerated solve cannot.
static rille_status plan_teams(const rille_queue *queue, const rille_gains_batch *batch,
                               rille_gains_teams *teams) {
    if (batch->opts.strategy == RILLE_BY_DATA) {
        teams->members = rille_cuda_can_pass(queue->context, &batch->plan);
        return RILLE_OK;
    }
    if (batch->opts.anderson) return RILLE_OK;
    return batch->plan.directions > 1 ? rille_cuda_plan_sums_pass(queue, &batch->plan, teams)
                                      : rille_cuda_plan_resident(queue, &batch->plan, teams);
}

static rille_status pass(const rille_queue *queue, const rille_proposal_job *job) {
    if (job->batch.opts.strategy == RILLE_BY_DATA) return rille_cuda_pass_over_data(queue, job);
    return job->batch.plan.directions > 1 ? rille_cuda_pass_over_sums(queue, job)
                                          : rille_cuda_sprint_resident(queue, job);
}

RILLE_CUDA_KERNELS(gains) = {
    warp_lanes,
    rille_cuda_can_pass,
    rille_cuda_form_sums,
    rille_cuda_find_numerators,
    rille_cuda_gather_numerators,
    pass,
    collect_normals,
#define RILLE_TASK RILLE_TASK_NAME
#include "gains/tasks.def"
    true, // can_omit_cross_hands
    plan_teams,
};
