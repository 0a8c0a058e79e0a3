// An iteration in one pass over the data. One block of threads is a whole team.
#include "gains/tables_cuda.cuh"

constexpr int most_each = 5;       // directions that a lane holds
constexpr int resident_blocks = 2; // of the largest size, that a processor's registers must hold

// Walks through the samples of every `stride`th cell in each round of an interval.
struct sample_walk {
    int32_t block, own, stride, round, end_round;
    int32_t cell = 0, end_cell = 0, sample = 0;
    rille_gains_unit unit = {};

    __device__ sample_walk(const rille_proposal_job &job, rille_range rounds, int32_t block,
                           int lanes)
        : block(block), own(threadIdx.x / lanes), stride(blockDim.x / lanes),
          round(rounds.first - 1), end_round(rounds.end) {
        advance(job);
    }

    // Or null at the end.
    __device__ const rille_correlations *vectors(const rille_proposal_job &job) const {
        if (round >= end_round) return nullptr;
        return job.piece.samples.model + rille_nth_offset(&job.batch, &job.piece, &unit, sample);
    }

    __device__ void advance(const rille_proposal_job &job) {
        for (sample++; sample >= unit.count; sample = 0) {
            for (cell += stride; cell >= end_cell;) {
                if (++round >= end_round) return;
                cell = job.batch.plan.rounds[round] + own,
                end_cell = job.batch.plan.rounds[round + 1];
            }
            unit = rille_unit_of(&job.batch, cell, block);
        }
    }
};

// A cell's `lanes` share its directions, and each holds its models between the two uses.
template <int lanes, int each>
struct sample_share {
    rille_correlations models[each], residual;

    template <typename Body>
    __device__ static void for_directions(const rille_proposal_job &job, Body body) {
#pragma unroll
        for (int k = 0, d = threadIdx.x % lanes; k < each; k++, d += lanes)
            if (d < job.batch.plan.directions) body(k, d);
    }

    __device__ static void prefetch(const rille_proposal_job &job, const rille_correlations *sample) {
        const auto to_cache = [&](int d) { asm volatile("prefetch.global.L2 [%0];" ::"l"(sample + d)); };
        if (!sample) return;
        if (job.teams.variant & 2) {
#if __CUDA_ARCH__ >= 900
            if (threadIdx.x % lanes == 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(sample), "r"(32 * (job.batch.plan.directions + 1)));
#endif
            return;
        }
        if (threadIdx.x % lanes == 0) to_cache(job.batch.plan.directions);
        for_directions(job, [&](int, int d) { to_cache(d); });
    }

    __device__ static rille_correlations stream(const rille_correlations *at) {
        const float4 a = __ldcs(reinterpret_cast<const float4 *>(at)), b = __ldcs(reinterpret_cast<const float4 *>(at) + 1);
        return {{{a.x, a.y}, {a.z, a.w}, {b.x, b.y}, {b.z, b.w}}};
    }

    __device__ void load(const rille_proposal_job &job, const rille_correlations *sample) {
        if (!sample) return;
        residual = {};
        if (job.teams.variant & 4) {
        if (threadIdx.x % lanes == 0) residual = stream(sample + job.batch.plan.directions);
        for_directions(job, [&](int k, int d) { models[k] = stream(sample + d); });
        return;
        }
        if (threadIdx.x % lanes == 0) residual = sample[job.batch.plan.directions];
        for_directions(job, [&](int k, int d) { models[k] = sample[d]; });
    }

    __device__ void total_residual() {
        residual =
            reduce_to_all_lanes<lanes>(residual, [](rille_correlations a, rille_correlations b) {
                for (int k = 0; k < RILLE_CORRELATIONS; k++)
                    a.at[k] = {a.at[k].re + b.at[k].re, a.at[k].im + b.at[k].im};
                return a;
            });
    }

    __device__ void add(const rille_proposal_job &job, rille_pass_tables tables,
                        rille_gains_cell cell) {
        const int32_t p = cell.p * job.batch.plan.slots, q = cell.q * job.batch.plan.slots;
        int32_t slots[each];
        for_directions(job, [&](int k, int d) {
            slots[k] = job.batch.plan.slots == job.batch.plan.directions
                           ? d
                           : rille_slot_in(&job.batch, cell.span, d);
        });
        for_directions(job, [&](int k, int) {
            rille_pass_subtract(tables, p + slots[k], q + slots[k], models[k], &residual);
        });
        total_residual();
        for_directions(job, [&](int k, int) {
            rille_pass_add(tables, p + slots[k], q + slots[k], models[k], residual);
        });
    }
};

// To hide the memory's latency, a sample is on its way to the cache while the one before it is
// added, and from there during the barrier.
template <int lanes, int each>
struct data_sweep {
    rille_range rounds;
    int32_t block;

    __device__ static bool is_wanted(const rille_proposal_job &job, int32_t interval) {
        return rille_wants_pass(&job.batch, interval);
    }

    __device__ data_sweep(const rille_proposal_job &job, team_place place) : block(place.block) {
        const rille_gains_interval *bounds =
            job.batch.plan.intervals + job.batch.first_interval + place.interval;
        rounds = {bounds[0].round, bounds[1].round};
    }

    __device__ void run(const rille_proposal_job &job, rille_pass_tables tables) const {
        sample_walk walk(job, rounds, block, lanes);
        sample_share<lanes, each> share;
        share.load(job, walk.vectors(job));
        for (int32_t round = rounds.first; round < rounds.end; round++) {
            __syncthreads();
            while (walk.round == round) {
                const rille_gains_cell cell = walk.unit.cell;
                walk.advance(job);
                const rille_correlations *next = walk.vectors(job);
                if (job.teams.variant & 3) share.prefetch(job, next);
                share.add(job, tables, cell);
                share.load(job, next);
            }
        }
    }
};

template <int lanes, int each>
static __global__ void __launch_bounds__(rille_block_threads, resident_blocks)
    pass_kernel(const __grid_constant__ rille_proposal_job job) {
    make_passes<data_sweep<lanes, each>>(job);
}

bool rille_cuda_can_pass(const rille_context *context, const rille_gains_plan *plan) {
    return plan->directions <= most_each * warp_lanes &&
           table_bytes(*plan) <= size_t(rille_cuda_of(context)->shared_bytes);
}

// Samples on their way take room in the cache. Large tables would crowd them out to fit one more
// block, which gains less than it loses.
static int shared_percent(const rille_context *context, size_t bytes, int threads) {
    constexpr int most = 70;
    const size_t wanted = bytes * (resident_blocks * rille_block_threads / threads);
    return wanted * 100 > size_t(rille_cuda_of(context)->shared_bytes) * most
               ? most
               : cudaSharedmemCarveoutDefault;
}

struct pass_form {
    int lanes, each;
    void (*kernel)(rille_proposal_job);
};

template <int lanes, int each = most_each>
constexpr pass_form form = {lanes, each, pass_kernel<lanes, each>};

rille_status rille_cuda_pass_over_data(const rille_queue *queue, const rille_proposal_job *job) {
    static constexpr pass_form forms[] = {form<1, 1>, form<1, 3>, form<1>,  form<2>,
                                          form<4>,    form<8>,    form<16>, form<warp_lanes>};
    static constexpr pass_form wide = form<8, 3>;
    const pass_form *chosen = job->teams.variant & 16 ? &wide : forms;
    while (chosen->lanes * chosen->each < job->batch.plan.directions) chosen++;
    const int threads =
        min(power_of_two_from(max(job->batch.plan.antennas / 2 * chosen->lanes, warp_lanes)),
            rille_block_threads);
    const size_t bytes = table_bytes(job->batch.plan);
    return launch(queue, "passing over the data", chosen->kernel,
                  {unsigned(job->batch.intervals * job->batch.plan.blocks), threads, bytes,
                   job->teams.variant & 8 ? 100 : shared_percent(queue->context, bytes, threads)},
                  *job);
}
