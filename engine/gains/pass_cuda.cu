// An iteration in one pass over the data. A block of threads takes one channel block of one
// interval, and keeps its gains and sums in shared memory. No two cells of a round share an
// antenna, so they add to those sums without atomics and in a fixed order.
#include "gains/launchers_cuda.cuh"

constexpr int most_each = 5; // directions that a lane holds

// A cell's `lanes` share its directions, and each holds its models between the two uses.
template <int each>
__device__ inline void pass_sample(const rille_gains_job &job, rille_pass_tables tables,
                                   const rille_gains_unit &unit, const rille_hands *sample,
                                   int lanes) {
    const int lane = threadIdx.x & (lanes - 1), directions = job.plan.directions;
    const unsigned peers = all_lanes >> (warp_lanes - lanes) << (this_lane() - lane);
    rille_hands models[each], residual = {};
    int32_t slots[each];
    if (lane == 0) residual = sample[directions];
#pragma unroll
    for (int k = 0, d = lane; k < each; k++, d += lanes)
        if (d < directions)
            models[k] = sample[d], slots[k] = rille_slot_in(&job, unit.cell.span, d);
    const int32_t p = unit.cell.p * job.plan.slots, q = unit.cell.q * job.plan.slots;
#pragma unroll
    for (int k = 0, d = lane; k < each; k++, d += lanes)
        if (d < directions)
            rille_pass_subtract(tables, p + slots[k], q + slots[k], models[k], &residual);
    for (int apart = lanes / 2; apart > 0; apart /= 2)
#pragma unroll
        for (rille_complex64 &hand : residual.at)
            hand = {hand.re + __shfl_xor_sync(peers, hand.re, apart),
                    hand.im + __shfl_xor_sync(peers, hand.im, apart)};
#pragma unroll
    for (int k = 0, d = lane; k < each; k++, d += lanes) {
        if (d >= directions) continue;
        rille_pass_add(tables, p + slots[k], q + slots[k], false, models[k], residual);
        rille_pass_add(tables, q + slots[k], p + slots[k], true, models[k], residual);
    }
}

template <int each>
static __global__ void __launch_bounds__(rille_block_threads, 2)
    pass_kernel(const __grid_constant__ rille_gains_job job, int lanes) {
    extern __shared__ rille_gain_pair table_memory[];
    const int32_t interval = blockIdx.x / job.plan.blocks, block = blockIdx.x % job.plan.blocks,
                  lines = job.plan.antennas * job.plan.slots;
    if (!rille_wants_pass(&job, interval)) return;
    const rille_pass_tables tables = rille_pass_tables_in(&job, table_memory);
    const rille_gains_interval *bounds = job.plan.intervals + job.first_interval + interval;
    const int32_t own = threadIdx.x / lanes, together = blockDim.x / lanes;
    for (int32_t line = threadIdx.x; line < lines; line += blockDim.x)
        rille_pass_begin(&job, tables, interval, block, line);
    for (int32_t round = bounds[0].round; round < bounds[1].round; round++) {
        const int32_t first = job.plan.rounds[round], end = job.plan.rounds[round + 1];
        __syncthreads();
        for (int32_t cell = first + own; cell < end; cell += together) {
            const rille_gains_unit unit = rille_unit_of(&job, cell, block);
            for (int32_t n = 0; n < unit.count; n++)
                pass_sample<each>(job, tables, unit,
                                  job.samples.model + rille_nth_offset(&job, &unit, n), lanes);
        }
    }
    __syncthreads();
    for (int32_t line = threadIdx.x; line < lines; line += blockDim.x)
        rille_pass_end(&job, tables, interval, block, line);
}

static size_t table_bytes(const rille_gains_plan *plan) {
    return size_t(plan->antennas) * plan->slots * RILLE_PASS_BYTES;
}

bool rille_cuda_can_pass(const rille_context *context, const rille_gains_plan *plan) {
    return plan->directions <= most_each * warp_lanes &&
           table_bytes(plan) <= size_t(rille_cuda_of(context)->shared_bytes);
}

rille_status rille_cuda_pass(const rille_queue *queue, const rille_gains_job *job) {
    const int lanes = power_of_two_from(rille_parts(job->plan.directions, most_each)),
              each = int(rille_parts(job->plan.directions, lanes));
    const int threads = min(power_of_two_from(max(job->plan.antennas / 2 * lanes, warp_lanes)),
                            rille_block_threads);
    return launch(queue, "passing over the data",
                  each == 1   ? pass_kernel<1>
                  : each <= 3 ? pass_kernel<3>
                              : pass_kernel<most_each>,
                  {unsigned(job->intervals * job->plan.blocks), threads, table_bytes(&job->plan)},
                  *job, lanes);
}
