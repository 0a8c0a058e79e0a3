// The frame of a pass, whether over samples or over sums. Each member of a team keeps a block's
// gains in shared memory, and sweeps over its share of the cells. No two cells of a round share an
// antenna, so they add to its tables of numerators and denominators without atomics and in a fixed
// order. Each member then totals some lines of all those tables, and makes their proposals.
#pragma once

#include "gains/team_cuda.cuh"

constexpr int most_warps_of_pass = rille_block_threads / warp_lanes;
extern __shared__ rille_sums pass_memory[]; // each warp's changes, and then the tables

__host__ __device__ inline int32_t lines_of(const rille_gains_plan &plan) {
    return plan.antennas * plan.slots;
}

inline size_t table_bytes(const rille_gains_plan &plan) {
    return most_warps_of_pass * sizeof(rille_sums) + size_t(lines_of(plan)) * RILLE_PASS_BYTES;
}

__device__ inline rille_pass_tables own_tables(const rille_proposal_job &job) {
    return rille_pass_tables_in(
        &job.batch, reinterpret_cast<rille_gain_pair *>(pass_memory + most_warps_of_pass));
}

__device__ inline int32_t slot_of(const rille_proposal_job &job, rille_gains_cell cell,
                                  int32_t direction) {
    return job.batch.plan.slots == job.batch.plan.directions
               ? direction
               : rille_slot_in(&job.batch, cell.span, direction);
}

__device__ inline void prefetch_to_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// In the mail each member has a copy of its tables, after the word at which they meet. The first
// copy has the team's new gains.
__host__ __device__ inline int64_t mail_offset(const rille_gains_plan &plan, int32_t member) {
    constexpr int cache_line = 128;
    return cache_line * (1 + member * rille_parts(lines_of(plan) * RILLE_PASS_BYTES, cache_line));
}

__device__ inline rille_pass_tables mailed_tables(const rille_proposal_job &job, team_place place,
                                                  int32_t member) {
    return rille_pass_tables_in(&job.batch, reinterpret_cast<rille_gain_pair *>(
                                                place.mail + mail_offset(job.batch.plan, member)));
}

// Past this processor's cache, which may still hold the mail of the iteration before.
__device__ inline rille_gain_pair read_mail(const rille_gain_pair *pair) {
    const float4 parts = __ldcg(reinterpret_cast<const float4 *>(pair));
    return {{{parts.x, parts.y}, {parts.z, parts.w}}};
}

__device__ inline rille_gains_diagonal total_line(const rille_proposal_job &job, team_place place,
                                                  int32_t line) {
    rille_gains_diagonal sums = {};
    const auto add = [&](rille_gain_pair numerator, float first, float second) {
        rille_add_share(&sums, 0, {numerator.at[0], first});
        rille_add_share(&sums, 1, {numerator.at[1], second});
    };
    if (job.teams.members == 1) {
        const rille_pass_tables tables = own_tables(job);
        const rille_denominator_pair denominator = tables.denominators[line];
        add(tables.numerators[line], denominator.at[0], denominator.at[1]);
        return sums;
    }
#pragma unroll 4
    for (int32_t member = 0; member < job.teams.members; member++) {
        const rille_pass_tables tables = mailed_tables(job, place, member);
        const float2 denominator = __ldcg(reinterpret_cast<float2 *>(tables.denominators + line));
        add(read_mail(tables.numerators + line), denominator.x, denominator.y);
    }
    return sums;
}

// One line's step in a sprint, during which `next` has the latest gains that there are data for.
__device__ inline rille_gain_pair step_line(const rille_proposal_job &job, team_place place,
                                            int32_t line, int32_t nth, rille_sums *change) {
    const int64_t at = 2 * rille_solution_at(&job.batch, place.interval, 0, line, place.block);
    const rille_complex128 *from = (nth == 0 ? job.solve.gains : job.solve.next) + at;
    const rille_complex128 latest[] = {from[0], from[1]};
    rille_gains_diagonal sums = total_line(job, place, line);
    rille_join_polarisations(&job.batch, &sums);
    const bool is_dropped = rille_is_dropped(&job.batch, place.interval, place.block);
    rille_gain_pair rounded;
#pragma unroll
    for (int k = 0; k < 2; k++) {
        const rille_complex128 gain = rille_z_is_finite(latest[k]) ? latest[k]
                                                                   : job.solve.gains[at + k],
                               next = rille_sprint_step(&job.batch, gain, sums.numerator[k],
                                                        is_dropped ? 0 : sums.denominator[k],
                                                        job.batch.opts.strategy == RILLE_BY_DATA,
                                                        change);
        job.solve.next[at + k] = next;
        rille_add_change(change, gain, next, 0);
        rounded.at[k] = rille_z_narrow(rille_z_is_finite(next) ? next : gain);
    }
    return rounded;
}

__device__ inline void propose_line(const rille_proposal_job &job, team_place place, int32_t line) {
    const int32_t slots = job.batch.plan.slots;
    rille_propose_diagonal(
        &job.batch, &job.solve, {place.interval, line / slots, line % slots, place.block},
        total_line(job, place, line),
        job.batch.opts.strategy == RILLE_BY_DATA || job.batch.states[place.interval].centres > 0);
}

__device__ inline void note_change(const rille_proposal_job &job, team_place place, int32_t nth,
                                   rille_sums change) {
    change = add_changes(change);
    if (this_lane() == 0) pass_memory[threadIdx.x / warp_lanes] = change;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (unsigned warp = 1; warp < blockDim.x / warp_lanes; warp++)
        change.first += pass_memory[warp].first, change.second += pass_memory[warp].second;
    rille_changes_of(&job, place.interval, nth, place.block)[place.member] = change;
}

__device__ inline void end_pass(const rille_proposal_job &job, team_place place, int32_t nth) {
    const int32_t lines = lines_of(job.batch.plan), members = job.teams.members;
    const rille_pass_tables tables = own_tables(job);
    __syncthreads();
    if (members > 1) {
        const rille_pass_tables copy = mailed_tables(job, place, place.member);
        for (int32_t line = threadIdx.x; line < lines; line += blockDim.x)
            copy.numerators[line] = tables.numerators[line],
            copy.denominators[line] = tables.denominators[line];
        meet(job, place);
    }
    rille_gain_pair *gains = members > 1 ? mailed_tables(job, place, 0).gains : tables.gains;
    rille_sums change = {};
    for (int32_t line = lines * place.member / members + threadIdx.x;
         line < lines * (place.member + 1) / members; line += blockDim.x)
        if (job.teams.sprint)
            gains[line] = step_line(job, place, line, nth, &change);
        else
            propose_line(job, place, line);
    if (members > 1) meet(job, place);
    if (!job.teams.sprint) return;
    note_change(job, place, nth, change);
#pragma unroll 4
    for (int32_t line = threadIdx.x; line < lines; line += blockDim.x) {
        if (members > 1) tables.gains[line] = read_mail(gains + line);
        tables.numerators[line] = {}, tables.denominators[line] = {};
    }
}

// A Sweep is made for each block. It must synchronise before it touches the tables.
template <typename Sweep>
__device__ inline void make_passes(const rille_proposal_job &job) {
    for_each_of_team(job, [&](team_place place) {
        const int32_t count = job.teams.sprint ? rille_iterations_due(&job, place.interval)
                                               : Sweep::is_wanted(job, place.interval);
        if (count == 0) return;
#pragma unroll 4
        for (int32_t line = threadIdx.x; line < lines_of(job.batch.plan); line += blockDim.x)
            rille_pass_begin(&job.batch, &job.solve, own_tables(job), place.interval, place.block,
                             line);
        const Sweep sweep(job, place);
        for (int32_t nth = 0; nth < count; nth++) {
            sweep.run(job, own_tables(job));
            end_pass(job, place, nth);
        }
    });
}
