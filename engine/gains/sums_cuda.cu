// An iteration on the sums where no pass suits: each cell's part of its directions' numerators,
// then each solution's total.
#include "gains/numerators_cuda.cuh"

constexpr int numerator_threads = 64;

template <int least, int most>
static __global__ void __launch_bounds__(numerator_threads)
    numerator_kernel(const __grid_constant__ rille_proposal_job job) {
    const int64_t item = this_thread(), unit = item / RILLE_CORRELATIONS;
    if (unit >= rille_units_in(&job.batch, job.batch.cells)) return;
    const rille_gains_cell cell =
        job.batch.plan.cells[job.batch.cells.first + unit / job.batch.plan.blocks];
    const rille_gains_state *state = &job.batch.states[cell.interval - job.batch.first_interval];
    if (state->activity != RILLE_RUNNING) return;
    const int32_t block = unit % job.batch.plan.blocks;
    const item_numerators<least, most> found(
        job, cell, block, item, state->centres > 0, [&](int d) {
            return rille_gain_product(&job.batch, &job.solve, cell, block, d,
                                      item % RILLE_CORRELATIONS, false);
        });
    found.for_directions(
        job, [&](int d) { job.sums.numerator[d * job.sums.items + item] = found.of[d]; });
}

rille_status rille_cuda_find_numerators(const rille_queue *queue, const rille_proposal_job *job) {
    static constexpr void (*by_fours[])(rille_proposal_job) = {
        numerator_kernel<1, 4>,
        numerator_kernel<5, 8>,
        numerator_kernel<9, 12>,
        numerator_kernel<13, 16>,
        numerator_kernel<17, 20>,
        numerator_kernel<21, 24>,
        numerator_kernel<25, 32>,
        numerator_kernel<25, 32>,
        numerator_kernel<33, RILLE_MOST_SUMMED>};
    const int64_t blocks = rille_parts(
        rille_units_in(&job->batch, job->batch.cells) * RILLE_CORRELATIONS, numerator_threads);
    return launch(queue, "applying sums",
                  by_fours[min((job->batch.plan.directions - 1) / 4, RILLE_COUNT_OF(by_fours) - 1)],
                  {unsigned(blocks), numerator_threads}, *job);
}

// A team takes `width` neighbouring blocks of one antenna and slot, and shares its links among
// `lanes`. Neighbouring teams are antennas, which read the same sums at about the same time.
struct teaming {
    int width, lanes, tiles;
};

constexpr int most_gathering = 3 * rille_block_threads;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr int gathering_blocks =
    1; // its processors hold 1024 threads, and all others' 1536 or more
#else
constexpr int gathering_blocks = 2;
#endif

static __global__ void __launch_bounds__(most_gathering, gathering_blocks)
    gather_kernel(const __grid_constant__ rille_proposal_job job, teaming plan) {
    __shared__ rille_gains_share shares[most_gathering];
    const int row = RILLE_CORRELATIONS * plan.width, member = threadIdx.x % (row * plan.lanes),
              correlation = member % RILLE_CORRELATIONS;
    const int32_t team = int32_t(this_thread() / (row * plan.lanes)),
                  line = team / job.batch.plan.antennas, tile = line / job.batch.plan.slots;
    const rille_gains_place place = {
        tile / plan.tiles, team % job.batch.plan.antennas, line % job.batch.plan.slots,
        tile % plan.tiles * plan.width + member % row / RILLE_CORRELATIONS};
    const bool is_wanted = place.interval < job.batch.intervals &&
                           place.block < job.batch.plan.blocks &&
                           rille_is_running(&job.batch, place.interval);
    if (is_wanted)
        shares[threadIdx.x] = rille_gather_correlation(&job, place, correlation / 2,
                                                       correlation % 2, member / row, plan.lanes);
    __syncthreads();
    if (!is_wanted || member >= row || correlation > 0) return;
    rille_gains_diagonal sums = {};
    for (int lane = 0; lane < plan.lanes; lane++)
#pragma unroll
        for (int k = 0; k < RILLE_CORRELATIONS; k++)
            rille_add_share(&sums, k / 2, shares[threadIdx.x + lane * row + k]);
    rille_propose_diagonal(&job.batch, &job.solve, place, sums,
                           job.batch.states[place.interval].centres > 0);
}

// The more antennas a block has, the more sums they find in its cache. So there are two blocks for
// each processor, as large as that makes them.
static int gathering_threads(const rille_queue *queue, int64_t members) {
    const int64_t each = rille_parts(members, 2 * rille_cuda_of(queue->context)->processors);
    return int(rille_smaller(rille_parts(each, rille_block_threads) * rille_block_threads,
                             most_gathering));
}

constexpr int busy_threads = 680; // on each processor; more would only lengthen the last additions

// The sharing depends on one interval's size alone, so a result does not depend on the batch.
rille_status rille_cuda_gather_numerators(const rille_queue *queue, const rille_proposal_job *job) {
    const int width = min(power_of_two_from(job->batch.plan.blocks), 8),
              row = RILLE_CORRELATIONS * width;
    const int64_t wanted =
        rille_smaller(rille_parts(busy_threads * rille_cuda_of(queue->context)->processors,
                                  RILLE_CORRELATIONS * rille_solutions_each(&job->batch)),
                      job->batch.plan.antennas / 4);
    const teaming plan = {width, min(power_of_two_from(wanted), rille_block_threads / row),
                          int(rille_parts(job->batch.plan.blocks, width))};
    const int64_t teams = int64_t(job->batch.intervals) * plan.tiles * job->batch.plan.slots *
                          job->batch.plan.antennas;
    const int64_t members = teams * row * plan.lanes;
    const int threads = gathering_threads(queue, members);
    return launch(queue, "gathering sums", gather_kernel,
                  {unsigned(rille_parts(members, threads)), threads}, *job, plan);
}
