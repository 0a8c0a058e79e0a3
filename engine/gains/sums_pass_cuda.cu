// An iteration in one pass over the sums of several directions, so that no numerator of a cell goes
// through memory. A thread takes one item at a time.
#include "gains/numerators_cuda.cuh"
#include "gains/tables_cuda.cuh"

constexpr int most_threads = 128, tile_cells = warp_lanes / RILLE_CORRELATIONS;

__device__ inline rille_gains_share operator+(rille_gains_share a, rille_gains_share b) {
    return {{a.numerator.re + b.numerator.re, a.numerator.im + b.numerator.im},
            a.denominator + b.denominator};
}

// Every lane gives something, and adds what the `giver` gives to what it keeps.
__device__ inline rille_gains_share add_from_lane(rille_gains_share kept, rille_gains_share given,
                                                  int giver) {
    const auto take = [&](float x) { return __shfl_sync(all_lanes, x, giver); };
    return kept + rille_gains_share{{take(given.numerator.re), take(given.numerator.im)},
                                    take(given.denominator)};
}

// An entry is [line][polarisation].
__device__ inline rille_gains_share read_entry(rille_pass_tables tables, int32_t entry) {
    return {reinterpret_cast<rille_complex64 *>(tables.numerators)[entry],
            reinterpret_cast<float *>(tables.denominators)[entry]};
}

__device__ inline void write_entry(rille_pass_tables tables, int32_t entry,
                                   rille_gains_share sums) {
    reinterpret_cast<rille_complex64 *>(tables.numerators)[entry] = sums.numerator;
    reinterpret_cast<float *>(tables.denominators)[entry] = sums.denominator;
}

// A cell adds to two gains of each antenna, and each of its four lanes looks after one of those.
// The parallel hands take the first antenna's, and the cross-hands the second's.
struct cell_lane {
    bool is_first;
    int32_t own, partner; // the gains that this lane's correlation has, in the first slot
    int helper;           // the other lane that has `own`

    __device__ cell_lane(const rille_proposal_job &job, rille_gains_cell cell) {
        const int row = threadIdx.x / 2 % 2, column = threadIdx.x % 2;
        const int32_t p = 2 * cell.p * job.batch.plan.slots + row,
                      q = 2 * cell.q * job.batch.plan.slots + column;
        is_first = row == column;
        own = is_first ? p : q, partner = is_first ? q : p;
        helper = this_lane() ^ (is_first ? 1 : 2);
    }

    // The second antenna sees the conjugate.
    __device__ rille_complex64 as_seen(rille_complex64 a) const {
        return {a.re, is_first ? a.im : -a.im};
    }

    __device__ rille_complex64 product(const rille_complex64 *gains) const {
        return as_seen(rille_c_multiply(gains[own], rille_c_conjugate(gains[partner])));
    }

    __device__ rille_gains_share share(const rille_complex64 *gains, rille_complex64 numerator,
                                       float power) const {
        const auto through = [&](rille_complex64 seen, rille_complex64 gain) {
            return rille_gains_share{rille_c_multiply(seen, gain),
                                     power * rille_c_add_power(0, gain)};
        };
        return add_from_lane(through(as_seen(numerator), gains[partner]),
                             through(rille_c_conjugate(as_seen(numerator)), gains[own]), helper);
    }
};

template <int least, int most>
struct sums_sweep {
    using numerators = item_numerators<least, most>;
    rille_range cells;
    int32_t first_round, block;
    bool is_centred;

    __device__ static bool is_wanted(const rille_proposal_job &job, int32_t interval) {
        return rille_is_running(&job.batch, interval);
    }

    __device__ sums_sweep(const rille_proposal_job &job, team_place place)
        : block(place.block), is_centred(job.batch.states[place.interval].centres > 0) {
        const rille_gains_interval *bounds =
            job.batch.plan.intervals + job.batch.first_interval + place.interval;
        const int32_t each =
            rille_parts(bounds[1].cell - bounds->cell, job.teams.members * tile_cells) * tile_cells;
        cells.first = min(bounds->cell + place.member * each, bounds[1].cell);
        cells.end = min(cells.first + each, bounds[1].cell);
        first_round = bounds->round;
        for (int32_t end = bounds[1].round; end - first_round > 1;) {
            const int32_t middle = (first_round + end) / 2;
            (job.batch.plan.rounds[middle] <= cells.first ? first_round : end) = middle;
        }
    }

    __device__ void find_shares(const rille_proposal_job &job, rille_pass_tables tables,
                                int32_t number, rille_gains_cell cell, int32_t coming,
                                rille_gains_share (&shares)[most]) const {
        const int64_t item =
            rille_item_of(&job.batch, &job.sums, number, block) + threadIdx.x % RILLE_CORRELATIONS;
        const cell_lane lane(job, cell);
        const auto gains = [&](int d) { return tables.gains[slot_of(job, cell, d)].at; };
        float powers[most];
        numerators::for_directions(
            job, [&](int d) { powers[d] = __ldcs(job.sums.power + d * job.sums.items + item); });
        const numerators found(job, cell, block, item, is_centred,
                               [&](int d) { return lane.product(gains(d)); });
        if (coming < cells.end) prefetch(job, coming);
        numerators::for_directions(
            job, [&](int d) { shares[d] = lane.share(gains(d), found.of[d], powers[d]); });
    }

    __device__ static void add_shares(const rille_proposal_job &job, rille_pass_tables tables,
                                      rille_gains_cell cell, rille_gains_share (&shares)[most]) {
        const int32_t own = cell_lane(job, cell).own;
        const auto entry = [&](int d) { return own + 2 * slot_of(job, cell, d); };
        numerators::for_directions(
            job, [&](int d) { shares[d] = read_entry(tables, entry(d)) + shares[d]; });
        numerators::for_directions(job, [&](int d) { write_entry(tables, entry(d), shares[d]); });
    }

    // Sends for the start of a warp's next tile, lest the memory idle while the warp is busy.
    __device__ void prefetch(const rille_proposal_job &job, int32_t first_cell) const {
        constexpr int sector = 32, most_pairs = 48;
        const int64_t item = rille_item_of(&job.batch, &job.sums, first_cell, block);
        const auto send_for = [](const void *start, int first, int end, int step) {
            for (int k = first; k < end; k += step)
                prefetch_to_l2(static_cast<const char *>(start) + k);
        };
        if (this_lane() < job.batch.plan.directions) {
            const int64_t at = this_lane() * job.sums.items + item;
            send_for(job.sums.cross + at, 0, warp_lanes * sizeof *job.sums.cross, sector);
            send_for(job.sums.power + at, 0, warp_lanes * sizeof *job.sums.power, sector);
        }
        const int pairs = min(int(rille_pair_count(job.batch.plan.directions)), most_pairs);
        send_for(rille_pairs_of(&job.batch, &job.sums, item, warp_lanes), this_lane() * sector,
                 pairs * warp_lanes * sizeof *job.sums.pairs, warp_lanes * sector);
    }

    // Each warp reads a whole tile of the sums. Lanes that have no cell repeat a neighbour's work.
    __device__ void run(const rille_proposal_job &job, rille_pass_tables tables) const {
        const int32_t together = blockDim.x / RILLE_CORRELATIONS,
                      *round = job.batch.plan.rounds + first_round;
        __syncthreads();
        if (cells.first == cells.end) return;
        const int32_t start = cells.first - (cells.first - job.batch.cells.first) % tile_cells,
                      tile = threadIdx.x / warp_lanes * tile_cells;
        for (int32_t first = start; first < cells.end; first += together) {
            const int32_t number = first + threadIdx.x / RILLE_CORRELATIONS,
                          nearest = min(max(number, cells.first), cells.end - 1);
            const rille_gains_cell cell = job.batch.plan.cells[nearest];
            rille_gains_share shares[most];
            // After its last tile a warp comes back to its first, if there is another iteration.
            const bool wraps = first + together + tile >= cells.end && job.teams.sprint;
            if (first + tile < cells.end)
                find_shares(job, tables, nearest, cell, (wraps ? start : first + together) + tile,
                            shares);
            for (;; round++) {
                if (number == nearest && number >= round[0] && number < round[1] &&
                    cell.p != cell.q)
                    add_shares(job, tables, cell, shares);
                __syncthreads();
                if (round[1] >= min(first + together, cells.end)) break;
            }
        }
    }
};

template <int least, int most, int resident = 2>
static __global__ void __launch_bounds__(most_threads, resident)
    sums_pass_kernel(const __grid_constant__ rille_proposal_job job) {
    make_passes<sums_sweep<least, most>>(job);
}

static team_kernel form_for(const rille_gains_plan &plan) {
    static constexpr void (*by_fours[])(rille_proposal_job) = {
        sums_pass_kernel<2, 4, 4>, sums_pass_kernel<5, 8, 4>, sums_pass_kernel<9, 12, 3>,
        sums_pass_kernel<13, 16>,  sums_pass_kernel<17, 20>,  sums_pass_kernel<21, 24>,
        sums_pass_kernel<25, 32>,  sums_pass_kernel<25, 32>};
    const int fours = (plan.directions - 1) / 4;
    return {fours < RILLE_COUNT_OF(by_fours) ? by_fours[fours] : nullptr,
            min(power_of_two_from(max(2 * plan.antennas, warp_lanes)), most_threads),
            table_bytes(plan)};
}

// The teams depend on one interval's size alone, so a result does not depend on the batch. They are
// as small as keeps the card busy, and each member has some four rounds for its tables' cost.
rille_status rille_cuda_plan_sums_pass(const rille_queue *queue, const rille_gains_plan *plan,
                                       rille_gains_teams *teams) {
    const team_kernel form = form_for(*plan);
    const int processors = rille_cuda_of(queue->context)->processors,
              most = max(plan->antennas / 4, 1);
    int resident = 0;
    if (form.kernel) RILLE_TRY(count_resident(queue, form, &resident));
    if (resident < 2 * processors || int64_t(plan->blocks) * most < processors) return RILLE_OK;
    const int64_t turns = rille_parts(int64_t(plan->blocks) * min(most, 4), resident);
    teams->members = min(int(resident / rille_parts(plan->blocks, turns)), most);
    teams->count = resident / teams->members;
    teams->mail_bytes = mail_offset(*plan, teams->members);
    return RILLE_OK;
}

rille_status rille_cuda_pass_over_sums(const rille_queue *queue, const rille_proposal_job *job) {
    return launch_teams(queue, "passing over the sums", form_for(job->batch.plan), job);
}
