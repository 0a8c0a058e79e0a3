// An iteration in one pass over the data. One block of threads is a whole team. Shared memory is
// the bottleneck, so each lane takes one row of a sample's matrices: its loads then fill whole
// sectors, and it has the registers to keep its gains between their two uses.
#include "gains/tables_cuda.cuh"

constexpr int most_directions = 160;
constexpr int resident_blocks = 2; // of the largest size, that a processor's registers must hold

// Walks through the samples of every `stride`th cell in each round of an interval.
struct sample_walk {
    const rille_correlations *start; // of the block's first channel
    int32_t width, own, stride, round, end_round;
    int32_t number, end_number, position = 0, end_position = 0, along;
    rille_gains_cell cell = {};

    __device__ sample_walk(const rille_proposal_job &job, rille_range rounds, int32_t block,
                           int lanes)
        : own(threadIdx.x / lanes), stride(blockDim.x / lanes), round(rounds.first - 1),
          end_round(rounds.end) {
        const int32_t *channels = job.batch.plan.block_start + block;
        start = job.piece.samples.model + *channels * job.piece.samples.channel_stride;
        along = width = channels[1] - channels[0];
        number = end_number = job.batch.plan.rounds[rounds.first];
        advance(job);
    }

    __device__ bool has_ended() const { return round >= end_round; }

    __device__ const rille_correlations *vectors(const rille_proposal_job &job) const {
        return start + along * job.piece.samples.channel_stride +
               int64_t(position - job.piece.first_position) * (job.batch.plan.directions + 1);
    }

    __device__ void advance(const rille_proposal_job &job) {
        if (++along < width) return;
        for (along = 0, position++; position >= end_position;) {
            for (number += stride; number >= end_number;) {
                if (++round >= end_round) return;
                number = end_number + own, end_number = job.batch.plan.rounds[round + 1];
            }
            const int32_t end = job.batch.plan.cells[number + 1].position;
            cell = job.batch.plan.cells[number];
            position = cell.position, end_position = cell.p == cell.q ? position : end;
        }
    }
};

// A cell's `lanes` are pairs, which share its directions. Each lane holds one row of `each` models.
template <int lanes, int each>
struct sample_share {
    rille_gain_pair models[each] = {}, data = {};
    rille_gains_cell cell;

    __device__ static int row() { return threadIdx.x % 2; }
    __device__ static int direction(int k) { return (threadIdx.x % lanes + k * lanes) / 2; }

    __device__ sample_share(const rille_proposal_job &job, const sample_walk &walk) : cell(walk.cell) {
        if (walk.has_ended()) return;
        const auto *rows = reinterpret_cast<const float4 *>(walk.vectors(job));
        const auto load = [&](int at) {
            const float4 parts = job.teams.variant & 1 ? rows[at] : __ldcs(rows + at);
            return rille_gain_pair{{{parts.x, parts.y}, {parts.z, parts.w}}};
        };
#pragma unroll
        for (int k = 0; k < each; k++)
            if (direction(k) < job.batch.plan.directions) models[k] = load(threadIdx.x % lanes + k * lanes);
        if (direction(0) == 0) data = load(2 * job.batch.plan.directions + row());
        if (job.teams.variant & 2 && threadIdx.x % lanes < 6) asm volatile("prefetch.global.L2 [%0];" ::"l"(rows + 62 * 42 + threadIdx.x % lanes * 8));
    }

    // Of the first antenna, the gain of this lane's row; and of the second, both.
    struct gains_of_direction {
        int32_t p, q; // entries in the tables
        rille_complex64 first;
        rille_gain_pair second;
    };

    // A lane that has too few directions takes the last again, with a model of 0.
    __device__ gains_of_direction look_up(const rille_proposal_job &job, rille_pass_tables tables, int k) const {
        const int32_t slots = job.batch.plan.slots,
                      slot = slot_of(job, cell, min(direction(k), job.batch.plan.directions - 1)),
                      p = cell.p * slots + slot, q = cell.q * slots + slot;
        return {2 * p + row(), 2 * q + row(), tables.gains[p].at[row()], tables.gains[q]};
    }

    __device__ rille_gain_pair find_residual(const gains_of_direction (&gains)[each]) const {
        rille_gain_pair residual = data;
#pragma unroll
        for (int column = 0; column < 2; column++) {
            rille_complex64 &own = residual.at[column];
#pragma unroll
            for (int k = 0; k < each; k++)
                own = rille_c_add_product(own, rille_c_negate(rille_c_multiply(gains[k].first, models[k].at[column])),
                                          rille_c_conjugate(gains[k].second.at[column]));
#pragma unroll
            for (int apart = 2; apart < lanes; apart *= 2)
                own = {own.re + __shfl_xor_sync(all_lanes, own.re, apart),
                       own.im + __shfl_xor_sync(all_lanes, own.im, apart)};
        }
        return residual;
    }

    // The second antenna's gains belong to the columns, so the lanes of a pair swap half their terms.
    __device__ static void add_direction(rille_pass_tables tables, gains_of_direction gains,
                                         rille_gain_pair model, rille_gain_pair residual, bool counts) {
        rille_complex64 projection[2];
        float power[2];
        rille_gains_share first = {};
#pragma unroll
        for (int column = 0; column < 2; column++) {
            const rille_complex64 other = gains.second.at[column];
            projection[column] = rille_c_multiply(residual.at[column], rille_c_conjugate(model.at[column]));
            power[column] = rille_c_add_power(0, model.at[column]);
            first.numerator = rille_c_add_product(first.numerator, projection[column], other);
            first.denominator += power[column] * rille_c_add_power(0, other);
        }
        const auto of_column = [&](int column) {
            return rille_gains_share{
                rille_c_multiply(rille_c_conjugate(column ? projection[1] : projection[0]), gains.first),
                (column ? power[1] : power[0]) * rille_c_add_power(0, gains.first)};
        };
        const rille_gains_share second = add_from_lane(of_column(row()), of_column(1 - row()), this_lane() ^ 1);
        if (!counts) return;
        const rille_gains_share before[] = {read_entry(tables, gains.p), read_entry(tables, gains.q)};
        write_entry(tables, gains.p, before[0] + first);
        write_entry(tables, gains.q, before[1] + second);
    }

    __device__ void add(const rille_proposal_job &job, rille_pass_tables tables, bool is_due) const {
        gains_of_direction gains[each];
#pragma unroll
        for (int k = 0; k < each; k++) gains[k] = look_up(job, tables, k);
        const rille_gain_pair residual = find_residual(gains);
#pragma unroll
        for (int k = 0; k < each; k++)
            add_direction(tables, gains[k], models[k], residual, is_due && direction(k) < job.batch.plan.directions);
    }
};

// To hide the memory's latency, a sample is on its way while the one before it is added. The lanes
// of a warp keep together, even those that have nothing more in this round.
template <int lanes, int each, bool ahead>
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
        sample_share<lanes, each> coming(job, walk);
        for (int32_t round = rounds.first; round < rounds.end; round++) {
            __syncthreads();
            while (__any_sync(all_lanes, walk.round == round)) {
                const bool is_due = walk.round == round;
                const sample_share<lanes, each> share = coming;
                if (is_due) walk.advance(job);
                if (is_due && ahead) coming = {job, walk};
                share.add(job, tables, is_due);
                if (is_due && !ahead) coming = {job, walk};
            }
        }
    }
};

template <int lanes, int each, bool ahead = true>
static __global__ void __launch_bounds__(rille_block_threads, !ahead ? 3 : each > 5 ? 1 : resident_blocks)
    pass_kernel(const __grid_constant__ rille_proposal_job job) {
    make_passes<data_sweep<lanes, each, ahead>>(job);
}

bool rille_cuda_can_pass(const rille_context *context, const rille_gains_plan *plan) {
    return plan->directions <= most_directions &&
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

template <int lanes, int each = 5>
constexpr pass_form form = {lanes, each, pass_kernel<lanes, each>};

rille_status rille_cuda_pass_over_data(const rille_queue *queue, const rille_proposal_job *job) {
    static constexpr pass_form forms[] = {form<2, 1>, form<2, 3>, form<2>,  form<4>,
                                          form<8>,    form<16>,    form<32>, form<32, most_directions / 16>};
    static constexpr pass_form wide = {8, 5, pass_kernel<8, 5, false>};
    const pass_form *chosen = job->teams.variant & 16 ? &wide : forms;
    while (chosen->lanes / 2 * chosen->each < job->batch.plan.directions) chosen++;
    const int threads =
        min(power_of_two_from(max(job->batch.plan.antennas / 2 * chosen->lanes, warp_lanes)),
            rille_block_threads);
    const size_t bytes = table_bytes(job->batch.plan);
    return launch(queue, "passing over the data", chosen->kernel,
                  {unsigned(job->batch.intervals * job->batch.plan.blocks), threads, bytes,
                   job->teams.variant & 8 ? 100 : shared_percent(queue->context, bytes, threads)},
                  *job);
}
