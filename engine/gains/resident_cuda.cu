// A sprint in one direction. A block's sums are small then, so a team keeps them in registers and
// shared memory through all the iterations. Each member has all the links of some antennas, and so
// finds their gains by itself. One of its warps takes the steps. The others share the links, and
// fetch the other members' gains.
#include "gains/team_cuda.cuh"

constexpr int own_antennas = warp_lanes / 2; // each lane has one polarisation of one of them
constexpr int summing_warps = 4, summing_threads = summing_warps * warp_lanes;

// An iteration mostly waits for mail, so the speed is in how many blocks are on the chip at once.
constexpr int resident_members = 3, held_each = 12; // links that a warp has in registers

// One link as a lane sees it. The pairs are by the other antenna's polarisation.
struct link_sums {
    rille_gain_pair cross;
    rille_denominator_pair power;
    int32_t other;
};

// The nth link of each of a member's antennas.
struct shared_links {
    rille_gain_pair cross[warp_lanes];
    rille_denominator_pair power[warp_lanes];
    uint16_t other[own_antennas];
};

// For each warp.
__host__ __device__ inline int count_shared_links(const rille_gains_plan &plan) {
    return max(int(rille_parts(plan.most_links, summing_warps)) - held_each, 0);
}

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

    __device__ letter read() const {
        uint64_t first, second;
        asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];"
                     : "=l"(first), "=l"(second)
                     : "l"(this));
        return {first, second};
    }

    __device__ bool is_of(uint32_t number) const {
        return re >> 32 == number && im >> 32 == number;
    }

    __device__ rille_complex64 gain() const {
        return {__uint_as_float(uint32_t(re)), __uint_as_float(uint32_t(im))};
    }
};

struct resident_member {
    const rille_proposal_job &job;
    team_place place;
    rille_gains_share (*shares)[warp_lanes]; // of each summing warp
    rille_gain_pair *gains;
    shared_links *links;
    int32_t entry; // [antenna][polarisation]

    __device__ resident_member(const rille_proposal_job &job, team_place place)
        : job(job), place(place), entry(place.member * warp_lanes + this_lane()) {
        extern __shared__ shared_links resident_memory[];
        links = resident_memory;
        gains = reinterpret_cast<rille_gain_pair *>(links + summing_warps *
                                                                count_shared_links(job.batch.plan));
        shares =
            reinterpret_cast<rille_gains_share(*)[warp_lanes]>(gains + job.batch.plan.antennas);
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
    __device__ link_sums load_link(rille_range list, int32_t nth) const {
        const int own = entry % 2;
        const int32_t k = list.first + nth * summing_warps + threadIdx.x / warp_lanes;
        const rille_gains_link link =
            job.batch.plan.links[k < list.end ? k : 2 * job.batch.cells.first];
        const int64_t item = rille_item_of(&job.batch, &job.sums, link.cell, place.block);
        link_sums sums = {{}, {}, link.other};
        for (int theirs = 0; theirs < 2; theirs++) {
            const int64_t at = item + (link.is_second ? 2 * theirs + own : 2 * own + theirs);
            const rille_complex64 cross = job.sums.cross[at];
            const float power = job.sums.power[at];
            sums.cross.at[theirs] = k >= list.end    ? rille_c(0, 0)
                                    : link.is_second ? rille_c_conjugate(cross)
                                                     : cross;
            sums.power.at[theirs] = k >= list.end ? 0 : power;
        }
        return sums;
    }

    __device__ shared_links &nth_shared(int32_t nth) const {
        return links[nth * summing_warps + threadIdx.x / warp_lanes];
    }

    __device__ void load_links(link_sums (&held)[held_each]) const {
        const rille_range list =
            has_entry() && !rille_is_dropped(&job.batch, place.interval, place.block)
                ? rille_links_of(&job.batch, {place.interval, entry / 2, 0, place.block})
                : rille_range{};
#pragma unroll 10
        for (int32_t k = 0; k < count_shared_links(job.batch.plan); k++) {
            const link_sums link = load_link(list, held_each + k);
            nth_shared(k).cross[this_lane()] = link.cross,
            nth_shared(k).power[this_lane()] = link.power;
            if (entry % 2 == 0) nth_shared(k).other[this_lane() / 2] = link.other;
        }
#pragma unroll
        for (int k = 0; k < held_each; k++) held[k] = load_link(list, k);
    }

    // Both of an antenna's gains are asked for before either is awaited.
    __device__ void receive_gains(uint32_t exchange) const {
        for (int32_t k = threadIdx.x; k < job.batch.plan.antennas; k += summing_threads) {
            const letter *own = box(exchange) + 2 * k;
            letter first, second;
            wait_until([&] {
                first = own[0].read(), second = own[1].read();
                return first.is_of(exchange) && second.is_of(exchange);
            });
            gains[k] = {{first.gain(), second.gain()}};
        }
    }

    __device__ rille_gains_share add_links(const link_sums (&held)[held_each]) const {
        rille_gains_share sum = {};
        const auto add = [&](link_sums link) {
            const rille_gain_pair other = gains[link.other];
            for (int theirs = 0; theirs < 2; theirs++) {
                sum.numerator =
                    rille_c_add_product(sum.numerator, link.cross.at[theirs], other.at[theirs]);
                sum.denominator += link.power.at[theirs] * rille_c_add_power(0, other.at[theirs]);
            }
        };
#pragma unroll
        for (int k = 0; k < held_each; k++) add(held[k]);
#pragma unroll 4
        for (int32_t k = 0; k < count_shared_links(job.batch.plan); k++)
            add({nth_shared(k).cross[this_lane()], nth_shared(k).power[this_lane()],
                 nth_shared(k).other[this_lane() / 2]});
        return sum;
    }

    // This and take_steps meet twice in each iteration: for the shares, and for the new gains.
    __device__ void sum_links(int32_t count, uint32_t &exchange) const {
        link_sums held[held_each];
        for (int32_t k = threadIdx.x; k < 2 * job.batch.plan.antennas; k += summing_threads)
            gains[k / 2].at[k % 2] = job.solve.rounded[place_of(k)];
        load_links(held);
        __barrier_sync(0);
        for (int32_t nth = 0; nth < count; nth++) {
            shares[threadIdx.x / warp_lanes][this_lane()] = add_links(held);
            __barrier_sync(0);
            receive_gains(++exchange);
            __barrier_sync(0);
        }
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
        return rille_sprint_step(&job.batch, gain, sums.numerator[0], sums.denominator[0], false,
                                 change);
    }

    // The measure of a step is left until the others are busy with the next.
    __device__ void take_steps(int32_t count, uint32_t &exchange) const {
        rille_complex128 gain = has_entry() ? job.solve.gains[place_of(entry)] : rille_z(0, 0),
                         next = {};
        __barrier_sync(0);
        for (int32_t nth = 0; nth < count; nth++) {
            const rille_complex128 before = gain;
            rille_sums change = {};
            __barrier_sync(0);
            next = step(gain, &change);
            if (rille_z_is_finite(next)) gain = next;
            exchange++;
            if (has_entry()) box(exchange)[entry].send(rille_z_narrow(gain), exchange);
            __barrier_sync(0);
            rille_add_change(&change, before, next, 0);
            change = add_changes(change);
            if (this_lane() == 0)
                rille_changes_of(&job, place.interval, nth, place.block)[place.member] = change;
        }
        if (has_entry()) job.solve.next[place_of(entry)] = next;
    }
};

static __global__ void __launch_bounds__(summing_threads + warp_lanes, resident_members)
    resident_kernel(const __grid_constant__ rille_proposal_job job) {
    uint32_t exchange = 0;
    for_each_of_team(job, [&](team_place place) {
        const int32_t count = rille_iterations_due(&job, place.interval);
        if (count == 0) return;
        if (threadIdx.x < summing_threads)
            resident_member(job, place).sum_links(count, exchange);
        else
            resident_member(job, place).take_steps(count, exchange);
    });
}

static team_kernel form_for(const rille_gains_plan &plan) {
    return {resident_kernel, summing_threads + warp_lanes,
            summing_warps * count_shared_links(plan) * sizeof(shared_links) +
                plan.antennas * sizeof(rille_gain_pair) +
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
