// A loop integral on a GPU, compiled by NVRTC after its stage. Each thread takes a lane, which is a
// node of the radius or of an angle. A warp takes an item, or in a small batch with a fixed rule a
// whole block does. What depends on the frequency alone is computed once, and shared.
//
// The source defines RILLE_MOST_COMPONENTS, UNROLLED, BLOCK_WARPS, and what RILLE_EACH_KNOWN lists.
#include "thermal/job.h"

static_assert(RILLE_TILE == 32);
constexpr int lanes = 32, unrolled = UNROLLED, most_shared = known_is_adaptive ? lanes : 2 * lanes;

struct alignas(16) frequency {
    real weight, check;
#if known_is_adaptive
    real tilt;
#endif

    spread values;
};

struct rille_team {
    const rille_loop_job *job;
    int64_t item;
    bool is_block; // else a warp
    frequency *shared;
    stage values;
};

RILLE_ELEMENT int this_lane() { return threadIdx.x % lanes; }
RILLE_ELEMENT int this_warp() { return threadIdx.x / lanes; }

RILLE_ELEMENT double add_lanes(double x) {
    for (int apart = lanes / 2; apart > 0; apart /= 2) x += __shfl_xor_sync(~0u, x, apart);
    return x;
}

RILLE_ELEMENT void rille_team_start(rille_team *team) {
    team->values.run<RILLE_PER_ITEM>(team->job->words, team->item);
}

RILLE_ELEMENT double rille_team_output(const rille_team *team, int output, int) {
    return team->values.output(output);
}

RILLE_ELEMENT void rille_team_store(const rille_team *team, int row, double value) {
    if ((team->is_block ? threadIdx.x : this_lane()) == 0)
        team->job->results[row * team->job->items + team->item] = value;
}

RILLE_ELEMENT void rille_team_fail(const rille_team *team) { *team->job->has_failed = true; }
RILLE_ELEMENT bool rille_team_is_stopped(const rille_team *) { return false; }

RILLE_ELEMENT void share_frequencies(rille_team *team, const rille_stretch *stretch, int first,
                                     int count) {
    __syncwarp();
#pragma unroll 1
    for (int k = this_lane(); k < count; k += lanes) {
        const rille_rule_node node = rille_stretch_node(stretch, first + k);
        team->values.v1 = real(node.node);
        team->values.run<RILLE_PER_FREQUENCY>(team->job->words, team->item);
        team->shared[k].weight = real(node.weight),
        team->shared[k].check = real(node.weight - node.check);
#if known_is_adaptive
        team->shared[k].tilt = real(node.tilt);
#endif
        stage::copy(team->shared[k].values, team->values);
    }
    __syncwarp();
}

struct span {
    int first, end;
};

struct frequency_sums {
    real value[RILLE_MOST_COMPONENTS], gap[RILLE_MOST_COMPONENTS], tilt[RILLE_MOST_COMPONENTS],
        size[RILLE_MOST_COMPONENTS];
};

// False if a quick run has met a divisor that it cannot take (see stage_support.cuh).
template <bool quick>
RILLE_ELEMENT bool sum_frequencies(rille_team *team, span modes, frequency_sums &own) {
    bool is_sound = true;
    own = {};
#pragma unroll(quick ? unrolled : 1)
    for (int k = modes.first; k < modes.end; k++) {
        const frequency mode = team->shared[k];
        stage::copy(team->values, mode.values);
        is_sound &= team->values.run<RILLE_PER_NODE, quick>(team->job->words, team->item);
        RILLE_EACH_COMPONENT(c, team->job) {
            own.value[c] += mode.weight * team->values.output(RILLE_OUTPUT(RILLE_VALUE_OF, c));
#if known_is_adaptive
            own.tilt[c] += mode.tilt * team->values.output(RILLE_OUTPUT(RILLE_VALUE_OF, c));
            own.gap[c] += mode.check * team->values.output(RILLE_OUTPUT(RILLE_VALUE_OF, c));
            own.size[c] += mode.weight * team->values.output(RILLE_OUTPUT(RILLE_SIZE_OF, c));
#endif
        }
    }
    return is_sound;
}

// Adds some of the shared frequencies at one radial node and angle.
RILLE_ELEMENT void add_frequencies(rille_team *team, span modes, double measure,
                                   rille_rule_node lane, rille_loop_sums *sums) {
    const double weight = measure * lane.weight, check = measure * lane.check;
    frequency_sums own;
    if (!sum_frequencies<true>(team, modes, own)) sum_frequencies<false>(team, modes, own);
    RILLE_EACH_COMPONENT(c, team->job) {
        sums[c].value += weight * own.value[c], sums[c].value_check += check * own.value[c];
        sums[c].value_tilt += measure * lane.tilt * own.value[c];
        sums[c].frequency_gap += weight * own.gap[c],
            sums[c].frequency_tilt += weight * own.tilt[c];
        sums[c].size += weight * own.size[c], sums[c].size_check += check * own.size[c];
    }
}

RILLE_ELEMENT rille_rule_node go_to_radius(rille_team *team, const rille_stretch *radial, int k) {
    const rille_rule_node node = rille_stretch_node(radial, k);
    team->values.v0 = real(node.node);
    team->values.run<RILLE_PER_RADIUS>(team->job->words, team->item);
    return node;
}

// Over the angles that have fixed rules.
RILLE_ELEMENT void add_angles(rille_team *team, rille_rule_node lane, span modes,
                              rille_loop_sums *sums) {
    constexpr bool has_rule = known_angle_count > known_adapts_theta + known_adapts_phi;
    const rille_loop_job *job = team->job;
    const rille_angle_rule angles = job->angles;
    for (int k = 0; k < (has_rule ? angles.cos_theta.count * angles.phi.count : 1); k++) {
        double measure = team->values.output(RILLE_MEASURE);
        if (has_rule) {
            const rille_rule_node theta = job->nodes[angles.cos_theta.first + k / angles.phi.count],
                                  phi = job->nodes[angles.phi.first + k % angles.phi.count];
            if (!known_adapts_theta) team->values.v2 = real(theta.node);
            if (!known_adapts_phi) team->values.v3 = real(phi.node);
            measure *= theta.weight * phi.weight;
        }
        team->values.run<RILLE_PER_ANGLE>(job->words, team->item);
        add_frequencies(team, modes, measure, lane, sums);
    }
}

// Adds the warps' values in order, so that the bits do not depend on how many share an item.
RILLE_ELEMENT double add_warps(const rille_team *team, double sum, double own) {
    __shared__ double of_warp[BLOCK_WARPS];
    if (!team->is_block) return sum + own;
    __syncthreads();
    if (this_lane() == 0) of_warp[this_warp()] = own;
    __syncthreads();
    for (int warp = 0; warp < BLOCK_WARPS; warp++) sum += of_warp[warp];
    return sum;
}

// A warp's task is a radial node for each lane, with half of the shared frequencies.
RILLE_ELEMENT void add_tasks(rille_team *team, const rille_stretch *radial, int count,
                             rille_loop_sums *sums) {
    const int warps = team->is_block ? BLOCK_WARPS : 1, own = team->is_block ? this_warp() : 0;
    rille_rule_node node = {};
#pragma unroll 1
    for (int first = 0; first / 2 * lanes < radial->count; first += warps) {
        rille_loop_sums part[RILLE_MOST_COMPONENTS] = {};
        const int k = (first + own) / 2 * lanes + this_lane(), half = (first + own) % 2;
        if (k < radial->count) {
            if (team->is_block || half == 0) node = go_to_radius(team, radial, k);
            add_angles(team, node, {half * count / 2, (half + 1) * count / 2}, part);
        }
        RILLE_EACH_COMPONENT(c, team->job)
        sums[c].value = add_warps(team, sums[c].value, add_lanes(part[c].value));
    }
}

RILLE_ELEMENT void rille_team_sum_rule(rille_team *team, const rille_stretch *radial,
                                       const rille_stretch *frequencies, rille_loop_sums *sums) {
    RILLE_EACH_COMPONENT(c, team->job) sums[c] = {};
#pragma unroll 1
    for (int first = 0; first < frequencies->count; first += most_shared) {
        const int count = min(most_shared, frequencies->count - first);
        share_frequencies(team, frequencies, first, count);
        add_tasks(team, radial, count, sums);
    }
}

#if known_is_adaptive
#define RILLE_HELD 1
#define RILLE_OWN(lane) 0
#define RILLE_EACH_LANE(lane) for (int lane = this_lane(), once = 0; once < 1; once++)
#define RILLE_ROLLED _Pragma("unroll 1")

RILLE_ELEMENT void rille_team_sum_tile(rille_team *team, const rille_rule_node *nodes,
                                       const rille_stretch *frequencies, rille_loop_sums *sums) {
    share_frequencies(team, frequencies, 0, frequencies->count);
    team->values.run<RILLE_PER_RADIUS>(team->job->words, team->item);
    add_angles(team, *nodes, {0, frequencies->count}, sums);
    // One rolled loop for all sums: add_lanes would be unrolled for each, at every compilation.
#pragma unroll 1
    for (int apart = lanes / 2; apart > 0; apart /= 2) {
        const auto add = [apart](double &x) { x += __shfl_xor_sync(~0u, x, apart); };
        RILLE_EACH_COMPONENT(c, team->job) {
            add(sums[c].value), add(sums[c].value_check), add(sums[c].frequency_gap);
            add(sums[c].size), add(sums[c].size_check), add(sums[c].value_tilt),
                add(sums[c].frequency_tilt);
        }
    }
}

// The stage's first members are its coordinates.
RILLE_ELEMENT void rille_team_aim(rille_team *team, int set, int, const double *at) {
    stage &s = team->values;
    const auto aim = [at](real &q, real &q0, real &cos_theta, real &phi) {
        q = real(at[0]), q0 = real(at[1]), cos_theta = real(at[2]), phi = real(at[3]);
    };
    if (set == RILLE_TO_SUM) aim(s.v0, s.v1, s.v2, s.v3);
    if (set == RILLE_TO_LOOK) aim(s.v4, s.v5, s.v6, s.v7);
    if (set == RILLE_TO_SURVEY) aim(s.v8, s.v9, s.v10, s.v11);
}

RILLE_ELEMENT void rille_team_look(rille_team *team, int set) {
    if (set == RILLE_TO_LOOK) team->values.run<RILLE_PER_LOOK>(team->job->words, team->item);
    if (set == RILLE_TO_SURVEY) team->values.run<RILLE_PER_SURVEY>(team->job->words, team->item);
}

RILLE_ELEMENT double rille_team_read(const double *held, int lane) {
    return __shfl_sync(~0u, *held, lane);
}
RILLE_ELEMENT double rille_team_add(double x) { return add_lanes(x); }
RILLE_ELEMENT uint32_t rille_team_vote(bool is, int) { return __ballot_sync(~0u, is); }

RILLE_ELEMENT double rille_team_least(double x) {
#pragma unroll 1
    for (int apart = lanes / 2; apart > 0; apart /= 2) x = fmin(x, __shfl_xor_sync(~0u, x, apart));
    return x;
}
#endif

#include "thermal/integral.h"

extern "C" __global__ void __launch_bounds__(BLOCK_WARPS *lanes)
    kernel(const __grid_constant__ rille_loop_job job) {
    __shared__ frequency shared[BLOCK_WARPS][most_shared];
    rille_team team;
    team.job = &job;
    team.is_block = !known_is_adaptive && job.has_block_each;
    team.item = job.first_item +
                (team.is_block ? blockIdx.x : int64_t(blockIdx.x) * BLOCK_WARPS + this_warp());
    team.shared = shared[this_warp()];
    if (team.item < job.items) rille_integrate_item(&team);
}
