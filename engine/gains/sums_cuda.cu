// An iteration on the sums: what each cell pulls on its directions, then each solution's total.
#include "gains/launchers_cuda.cuh"

constexpr int pull_threads = 64;

// A thread takes one item of `least` to `most` directions. Up to 32 of them stay in registers.
template <int least, int most>
static __global__ void __launch_bounds__(pull_threads)
    pull_kernel(const __grid_constant__ rille_gains_job job) {
    constexpr int unrolled = most <= 32 ? most : 1;
    const int64_t item = this_thread(), unit = item / RILLE_HANDS;
    if (unit >= rille_units_in(&job, job.batch)) return;
    const rille_gains_cell cell = job.plan.cells[job.batch.first + unit / job.plan.blocks];
    const rille_gains_state *state = &job.states[cell.interval - job.first_interval];
    if (state->activity != RILLE_RUNNING) return;
    const int32_t block = unit % job.plan.blocks, hand = item % RILLE_HANDS;
    const auto each = [&](auto body) {
#pragma unroll unrolled
        for (int d = 0; d < most; d++)
            if (d < least || d < job.plan.directions) body(d);
    };
    rille_complex64 minus[most], pull[most]; // less the gain products
    each([&](int d) { pull[d] = job.cross[d * job.items + item]; });
    if (state->centres > 0)
        each([&](int d) {
            minus[d] = rille_c_negate(rille_gain_product(&job, cell, block, d, hand, true));
            pull[d] = rille_c_add_product(pull[d], {job.power[d * job.items + item]}, minus[d]);
        });
    else
        each([&](int d) {
            minus[d] = rille_c_negate(rille_gain_product(&job, cell, block, d, hand, false));
        });
    const auto *pairs = reinterpret_cast<const float2 *>(rille_pairs_of(&job, item, warp_lanes));
    each([&](int e) {
#pragma unroll unrolled
        for (int d = 0; d < (unrolled > 1 ? most : e); d++) {
            if (d >= e) continue;
            const float2 pair = __ldcs(pairs + (rille_pair_count(e) + d) * warp_lanes);
            pull[d] = rille_c_add_product(pull[d], {pair.x, pair.y}, minus[e]);
            pull[e] = rille_c_add_product(pull[e], {pair.x, -pair.y}, minus[d]);
        }
    });
    each([&](int d) { job.pull[d * job.items + item] = pull[d]; });
}

rille_status rille_cuda_find_pulls(const rille_queue *queue, const rille_gains_job *job) {
    static constexpr void (*by_fours[])(rille_gains_job) = {
        pull_kernel<1, 4>,   pull_kernel<5, 8>,   pull_kernel<9, 12>,
        pull_kernel<13, 16>, pull_kernel<17, 20>, pull_kernel<21, 24>,
        pull_kernel<25, 32>, pull_kernel<25, 32>, pull_kernel<33, RILLE_MOST_SUMMED>};
    const int64_t blocks = rille_parts(rille_units_in(job, job->batch) * RILLE_HANDS, pull_threads);
    return launch(queue, "applying sums",
                  by_fours[min((job->plan.directions - 1) / 4, RILLE_COUNT_OF(by_fours) - 1)],
                  {unsigned(blocks), pull_threads}, *job);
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
    gather_kernel(const __grid_constant__ rille_gains_job job, teaming plan) {
    __shared__ rille_gains_share shares[most_gathering];
    const int row = RILLE_HANDS * plan.width, member = threadIdx.x % (row * plan.lanes),
              hand = member % RILLE_HANDS;
    const int32_t team = int32_t(this_thread() / (row * plan.lanes)),
                  line = team / job.plan.antennas, tile = line / job.plan.slots;
    const rille_gains_place place = {tile / plan.tiles, team % job.plan.antennas,
                                     line % job.plan.slots,
                                     tile % plan.tiles * plan.width + member % row / RILLE_HANDS};
    const bool is_wanted = place.interval < job.intervals && place.block < job.plan.blocks &&
                           rille_is_running(&job, place.interval);
    if (is_wanted)
        shares[threadIdx.x] =
            rille_gather_hand(&job, place, hand / 2, hand % 2, member / row, plan.lanes);
    __syncthreads();
    if (!is_wanted || member >= row || hand > 0) return;
    rille_gains_diagonal sums = {};
    for (int lane = 0; lane < plan.lanes; lane++)
#pragma unroll
        for (int k = 0; k < RILLE_HANDS; k++)
            rille_add_share(&sums, k / 2, shares[threadIdx.x + lane * row + k]);
    rille_propose_diagonal(&job, place, sums, job.states[place.interval].centres > 0);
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
rille_status rille_cuda_gather_pulls(const rille_queue *queue, const rille_gains_job *job) {
    const int width = min(power_of_two_from(job->plan.blocks), 8), row = RILLE_HANDS * width;
    const int64_t wanted =
        rille_smaller(rille_parts(busy_threads * rille_cuda_of(queue->context)->processors,
                                  RILLE_HANDS * rille_solutions_each(job)),
                      job->plan.antennas / 4);
    const teaming plan = {width, min(power_of_two_from(wanted), rille_block_threads / row),
                          int(rille_parts(job->plan.blocks, width))};
    const int64_t teams =
        int64_t(job->intervals) * plan.tiles * job->plan.slots * job->plan.antennas;
    const int64_t members = teams * row * plan.lanes;
    const int threads = gathering_threads(queue, members);
    return launch(queue, "gathering sums", gather_kernel,
                  {unsigned(rille_parts(members, threads)), threads}, *job, plan);
}
