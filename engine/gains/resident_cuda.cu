// A sprint in one direction. A block's sums are small then, so a team keeps them in shared memory
// through all the iterations. Each member has all the links of some antennas, and so finds their
// gains by itself. One of its warps takes the steps. The others share the links, and fetch the
// other members' gains.
#include "gains/team_cuda.cuh"

constexpr int own_antennas = warp_lanes / 2; // each lane has one polarisation of one of them
constexpr int summing_warps = 8, summing_threads = summing_warps * warp_lanes;

// The nth link of each of a member's antennas. The pairs are by the other antenna's polarisation.
struct link_sums {
    rille_gain_pair cross[warp_lanes];
    rille_denominator_pair power[warp_lanes];
    uint16_t other[own_antennas];
};

// A gain in the mail. Each half comes with the number of its exchange, in one word that is written
// at once. So a reader needs no fence or barrier, which would take twice as long.
struct letter {
    alignas(16) uint64_t re;
    uint64_t im;

    __device__ void send(rille_complex64 gain, uint64_t number) {
        asm volatile("st.relaxed.gpu.v2.u64 [%0], {%1, %2};" ::"l"(this),
                     "l"(number << 32 | __float_as_uint(gain.re)),
                     "l"(number << 32 | __float_as_uint(gain.im)));
    }

    __device__ rille_complex64 receive(uint32_t number) const {
        uint64_t first, second;
        wait_until([&] {
            asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(this));
            return first >> 32 == number && second >> 32 == number;
        });
        return {__uint_as_float(uint32_t(first)), __uint_as_float(uint32_t(second))};
    }
};

struct resident_member {
    const rille_proposal_job &job;
    team_place place;
    rille_gains_share (*shares)[warp_lanes]; // of each summing warp
    rille_gain_pair *gains;
    link_sums *links;
    int32_t entry; // [antenna][polarisation]

    __device__ resident_member(const rille_proposal_job &job, team_place place)
        : job(job), place(place), entry(place.member * warp_lanes + this_lane()) {
        extern __shared__ link_sums resident_memory[];
        links = resident_memory;
        gains = reinterpret_cast<rille_gain_pair *>(links + job.batch.plan.most_links);
        shares = reinterpret_cast<rille_gains_share(*)[warp_lanes]>(gains + job.batch.plan.antennas);
    }

    __device__ bool has_entry() const { return entry < 2 * job.batch.plan.antennas; }

    __device__ int64_t place_of(int32_t any_entry) const {
        return 2 * rille_solution_at(&job.batch, place.interval, any_entry / 2, 0, place.block) +
               any_entry % 2;
    }

    // Two boxes take turns. Nobody can be two exchanges ahead of a member that has yet to read.
    __device__ letter *box(uint32_t exchange) const {
        return reinterpret_cast<letter *>(place.mail) + exchange % 2 * 2 * job.batch.plan.antennas;
    }

    // An antenna with fewer links than the most gets zeros for the rest.
    __device__ void load_links() const {
        const int own = entry % 2;
        const rille_range list = has_entry() && !rille_is_dropped(&job.batch, place.interval, place.block)
                ? rille_links_of(&job.batch, {place.interval, entry / 2, 0, place.block})
                : rille_range{};
#pragma unroll 4
        for (int32_t k = threadIdx.x / warp_lanes; k < job.batch.plan.most_links; k += summing_warps) {
            const bool exists = list.first + k < list.end;
            const rille_gains_link link = exists ? job.batch.plan.links[list.first + k]
                                                 : rille_gains_link{job.batch.cells.first};
            const int64_t item = rille_item_of(&job.batch, &job.sums, link.cell, place.block);
            rille_gain_pair cross;
            rille_denominator_pair power;
            for (int theirs = 0; theirs < 2; theirs++) {
                const int64_t at = item + (link.is_second ? 2 * theirs + own : 2 * own + theirs);
                const float2 sum = __ldg(reinterpret_cast<const float2 *>(job.sums.cross + at));
                const float size = __ldg(job.sums.power + at);
                cross.at[theirs] = exists ? rille_c(sum.x, link.is_second ? -sum.y : sum.y) : rille_c(0, 0);
                power.at[theirs] = exists ? size : 0;
            }
            links[k].cross[this_lane()] = cross, links[k].power[this_lane()] = power;
            if (own == 0) links[k].other[this_lane() / 2] = link.other;
        }
    }

    template <typename Source>
    __device__ void fetch_gains(Source source) const {
        for (int32_t k = threadIdx.x; k < 2 * job.batch.plan.antennas; k += summing_threads)
            gains[k / 2].at[k % 2] = source(k);
    }

    __device__ void add_links() const {
        rille_gains_share sum = {};
#pragma unroll 8
        for (int32_t k = threadIdx.x / warp_lanes; k < job.batch.plan.most_links; k += summing_warps) {
            const rille_gain_pair other = gains[links[k].other[this_lane() / 2]],
                                  cross = links[k].cross[this_lane()];
            const rille_denominator_pair power = links[k].power[this_lane()];
            for (int theirs = 0; theirs < 2; theirs++) {
                sum.numerator = rille_c_add_product(sum.numerator, cross.at[theirs], other.at[theirs]);
                sum.denominator += power.at[theirs] * rille_c_add_power(0, other.at[theirs]);
            }
        }
        shares[threadIdx.x / warp_lanes][this_lane()] = sum;
    }

    __device__ rille_complex128 step(rille_complex128 gain, rille_sums *change) const {
        rille_gains_diagonal sums = {};
#pragma unroll
        for (int warp = 0; warp < summing_warps; warp++)
            rille_add_share(&sums, 0, shares[warp][this_lane()]);
        if (rille_is_scalar(&job.batch))
            for (int warp = 0; warp < summing_warps; warp++)
                rille_add_share(&sums, 1, shares[warp][this_lane() ^ 1]);
        rille_join_polarisations(&job.batch, &sums);
        return rille_sprint_step(&job.batch, gain, sums.numerator[0], sums.denominator[0], false, change);
    }

    // The measure of a step is left until the others are busy with the next.
    __device__ void sprint(int32_t count, uint32_t &exchange) const {
        const bool is_stepping = threadIdx.x >= summing_threads;
        rille_complex128 gain = {}, next = {};
        if (is_stepping) {
            if (has_entry()) gain = job.solve.gains[place_of(entry)];
        } else {
            load_links();
            fetch_gains([&](int32_t k) { return job.solve.rounded[place_of(k)]; });
        }
        __syncthreads();
        for (int32_t nth = 0; nth < count; nth++) {
            const rille_complex128 before = gain;
            rille_sums change = {};
            exchange++;
            if (!is_stepping) add_links();
            __syncthreads();
            if (is_stepping) {
                next = step(gain, &change);
                if (rille_z_is_finite(next)) gain = next;
                if (has_entry()) box(exchange)[entry].send(rille_z_narrow(gain), exchange);
            } else {
                fetch_gains([&](int32_t k) { return box(exchange)[k].receive(exchange); });
            }
            __syncthreads();
            if (!is_stepping) continue;
            rille_add_change(&change, before, next, 0);
            change = add_changes(change);
            if (this_lane() == 0) rille_changes_of(&job, place.interval, nth, place.block)[place.member] = change;
        }
        if (is_stepping && has_entry()) job.solve.next[place_of(entry)] = next;
    }
};

static __global__ void __launch_bounds__(summing_threads + warp_lanes, 2)
    resident_kernel(const __grid_constant__ rille_proposal_job job) {
    uint32_t exchange = 0;
    for_each_of_team(job, [&](team_place place) {
        const int32_t count = rille_iterations_due(&job, place.interval);
        if (count > 0) resident_member(job, place).sprint(count, exchange);
    });
}

static team_kernel form_for(const rille_gains_plan &plan) {
    return {resident_kernel, summing_threads + warp_lanes,
            plan.most_links * sizeof(link_sums) + plan.antennas * sizeof(rille_gain_pair) +
                summing_threads * sizeof(rille_gains_share)};
}

rille_status rille_cuda_plan_resident(const rille_queue *queue, const rille_gains_plan *plan,
                                      rille_gains_teams *teams) {
    const int members = int(rille_parts(plan->antennas, own_antennas));
    int resident = 0;
    if (plan->slots == 1) RILLE_TRY(count_resident(queue, form_for(*plan), &resident));
    if (resident < members) return RILLE_OK;
    teams->members = members, teams->count = resident / members;
    teams->mail_bytes = 2 * 2 * plan->antennas * sizeof(letter);
    return RILLE_OK;
}

rille_status rille_cuda_sprint_resident(const rille_queue *queue, const rille_proposal_job *job) {
    const rille_context *context = queue->context;
    RILLE_TRY(context->device.backend->clear(context->stream, job->teams.mail,
                                             job->teams.count * job->teams.mail_bytes, queue->err));
    return launch_teams(queue, "iterating on resident sums", form_for(job->batch.plan), job);
}
