// An iteration in one pass over the data. One block of threads is a whole team.
#include "gains/tables_cuda.cuh"

constexpr int most_each = 5; // directions that a lane holds

// The threads that a processor's registers must hold.
constexpr int resident_threads(int each) { return each == most_each ? 384 : 512; }

struct sample_visit {
    const rille_correlations *vectors; // null after the last
    int32_t round;
    rille_gains_cell cell;
};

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
    }

    __device__ sample_visit next(const rille_proposal_job &job) {
        if (round < end_round) advance(job);
        const rille_correlations *vectors =
            start + along * job.piece.samples.channel_stride +
            int64_t(position - job.piece.first_position) * (job.batch.plan.directions + 1);
        return {round < end_round ? vectors : nullptr, round, cell};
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

// A cell's `lanes` share its directions. Each holds its models and gains between their two uses, as
// shared memory is the bottleneck.
template <int lanes, int each>
struct sample_share {
    rille_correlations models[each] = {}, data = {};

    __device__ static int direction(int k) { return threadIdx.x % lanes + k * lanes; }

    // A form serves more than half of its most directions. A lane that has too few takes the last
    // one again, with a model of 0, since a branch would keep the directions from overlapping.
    template <typename Body>
    __device__ static void for_directions(const rille_proposal_job &job, Body body) {
#pragma unroll
        for (int k = 0; k < each; k++)
            if (k <= each / 2 || k * lanes < job.batch.plan.directions) body(k);
    }

    __device__ void load_model(const rille_proposal_job &job, const rille_correlations *vectors,
                               int k) {
        if (vectors && direction(k) < job.batch.plan.directions) models[k] = vectors[direction(k)];
    }

    __device__ void load_data(const rille_proposal_job &job, const rille_correlations *vectors) {
        if (vectors && direction(0) == 0) data = vectors[job.batch.plan.directions];
    }

    // One request for each line of the cache.
    __device__ static void prefetch(const rille_proposal_job &job,
                                    const rille_correlations *vectors) {
        constexpr int in_line = 128 / sizeof *vectors;
        if (!vectors) return;
#pragma unroll
        for (int k = 0; k <= each / in_line; k++)
            if (in_line * direction(k) <= job.batch.plan.directions)
                prefetch_to_l2(vectors + in_line * direction(k));
    }

    struct lines_of_direction {
        int32_t p, q;
        rille_gain_pair first, second; // their gains
    };

    __device__ static lines_of_direction
    look_up(const rille_proposal_job &job, rille_pass_tables tables, rille_gains_cell cell, int k) {
        const int32_t slots = job.batch.plan.slots,
                      slot = slot_of(job, cell, min(direction(k), job.batch.plan.directions - 1)),
                      p = cell.p * slots + slot, q = cell.q * slots + slot;
        return {p, q, tables.gains[p], tables.gains[q]};
    }

    __device__ rille_correlations find_residual(const rille_proposal_job &job,
                                                const lines_of_direction (&lines)[each]) const {
        rille_correlations residual = data;
        for_directions(job, [&](int k) {
#pragma unroll
            for (int n = 0; n < RILLE_CORRELATIONS; n++)
                residual.at[n] = rille_c_add_product(
                    residual.at[n],
                    rille_c_negate(rille_c_multiply(lines[k].first.at[n / 2], models[k].at[n])),
                    rille_c_conjugate(lines[k].second.at[n % 2]));
        });
#pragma unroll
        for (int apart = 1; apart < lanes; apart *= 2)
            for (rille_complex64 &own : residual.at)
                own = {own.re + __shfl_xor_sync(all_lanes, own.re, apart),
                       own.im + __shfl_xor_sync(all_lanes, own.im, apart)};
        return residual;
    }

    // The lines differ, as an autocorrelation has no samples, so no load need wait for a store.
    __device__ static void add_direction(rille_pass_tables tables, lines_of_direction lines,
                                         rille_correlations model, rille_correlations residual,
                                         bool counts) {
        rille_gain_pair numerators[2] = {};
        rille_denominator_pair denominators[2] = {};
        if (counts) {
            numerators[0] = tables.numerators[lines.p], numerators[1] = tables.numerators[lines.q];
            denominators[0] = tables.denominators[lines.p],
            denominators[1] = tables.denominators[lines.q];
        }
        const auto add = [&](int side, int entry, rille_complex64 seen, float power,
                             rille_complex64 other) {
            numerators[side].at[entry] =
                rille_c_add_product(numerators[side].at[entry], seen, other);
            denominators[side].at[entry] += power * rille_c_add_power(0, other);
        };
#pragma unroll
        for (int n = 0; n < RILLE_CORRELATIONS; n++) {
            const rille_complex64 projection =
                rille_c_multiply(residual.at[n], rille_c_conjugate(model.at[n]));
            const float power = rille_c_add_power(0, model.at[n]);
            add(0, n / 2, projection, power, lines.second.at[n % 2]);
            add(1, n % 2, rille_c_conjugate(projection), power, lines.first.at[n / 2]);
        }
        if (!counts) return;
        tables.numerators[lines.p] = numerators[0], tables.numerators[lines.q] = numerators[1];
        tables.denominators[lines.p] = denominators[0],
        tables.denominators[lines.q] = denominators[1];
    }

    // Each part of the coming sample is asked for as soon as its registers are free.
    __device__ void add(const rille_proposal_job &job, rille_pass_tables tables,
                        rille_gains_cell cell, const rille_correlations *coming, bool is_due) {
        lines_of_direction lines[each];
        for_directions(job, [&](int k) { lines[k] = look_up(job, tables, cell, k); });
        const rille_correlations residual = find_residual(job, lines);
        if (!is_due) return;
        load_data(job, coming);
        for_directions(job, [&](int k) {
            add_direction(tables, lines[k], models[k], residual,
                          direction(k) < job.batch.plan.directions);
            load_model(job, coming, k);
        });
    }
};

// To hide the memory's latency, one sample is on its way to the registers and the next to the
// cache. The lanes of a warp keep together, even those that have nothing more in this round.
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
        sample_visit now = walk.next(job);
        share.load_data(job, now.vectors);
        share.for_directions(job, [&](int k) { share.load_model(job, now.vectors, k); });
        sample_visit coming = walk.next(job);
        for (int32_t round = rounds.first; round < rounds.end; round++) {
            __syncthreads();
            while (__any_sync(all_lanes, now.round == round)) {
                share.add(job, tables, now.cell, coming.vectors, now.round == round);
                if (now.round != round) continue;
                now = coming, coming = walk.next(job);
                if (lanes >= 4) share.prefetch(job, coming.vectors); // short samples lose by it
            }
        }
    }
};

template <int lanes, int each>
static __global__ void __launch_bounds__(resident_threads(each), 1)
    pass_kernel(const __grid_constant__ rille_proposal_job job) {
    make_passes<data_sweep<lanes, each>>(job);
}

bool rille_cuda_can_pass(const rille_context *context, const rille_gains_plan *plan) {
    return plan->directions <= most_each * warp_lanes &&
           table_bytes(*plan) <= size_t(rille_cuda_of(context)->shared_bytes);
}

// Samples on their way take room in the cache. Large tables would crowd them out to fit one more
// block, which gains less than it loses.
static int shared_percent(const rille_context *context, size_t wanted) {
    constexpr int most = 70;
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
    const pass_form *chosen = forms;
    while (chosen->lanes * chosen->each < job->batch.plan.directions) chosen++;
    const int threads =
        min(power_of_two_from(max(job->batch.plan.antennas / 2 * chosen->lanes, warp_lanes)),
            rille_block_threads);
    const size_t bytes = table_bytes(job->batch.plan);
    return launch(
        queue, "passing over the data", chosen->kernel,
        {unsigned(job->batch.intervals * job->batch.plan.blocks), threads, bytes,
         shared_percent(queue->context, bytes * (resident_threads(chosen->each) / threads))},
        *job);
}
