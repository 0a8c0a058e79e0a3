// A loop integral on a GPU, compiled by NVRTC after its stage. A block takes an item, and each
// thread a lane, which is a node of the radius or of an angle. The block is one warp, or in a small
// batch with a fixed rule several. What depends on the frequency alone is computed once, and
// shared.
//
// The source defines RILLE_MOST_COMPONENTS, UNROLLED, MOST_WARPS, FEWEST_BLOCKS on a processor, and
// what RILLE_EACH_KNOWN lists.
#include "thermal/job.h"

static_assert(RILLE_TILE == 32);
constexpr int lanes = 32, unrolled = UNROLLED, most_shared = known_is_adaptive ? lanes : 2 * lanes;

struct alignas(16) frequency {
    real weight;
#if known_is_adaptive
    real gap, tilt;
#endif
    spread values;
};

__shared__ frequency shared[most_shared];

struct rille_team {
    const rille_loop_job *job;
    int64_t item;
    stage values;
    bool shuns_merging;
};

RILLE_ELEMENT int this_lane() { return MOST_WARPS == 1 ? threadIdx.x : threadIdx.x % lanes; }
RILLE_ELEMENT int warp_count() { return MOST_WARPS == 1 ? 1 : blockDim.x / lanes; }

// Every lane has this already. But the shuffle shows the compiler so, which then knows that
// branches on it keep the warp together, and writes no second version for a warp that has split.
template <typename Value>
RILLE_ELEMENT Value uniform(Value x) {
    return __shfl_sync(~0u, x, 0);
}

RILLE_ELEMENT double add_lanes(double x) {
    for (int apart = lanes / 2; apart > 0; apart /= 2) x += __shfl_xor_sync(~0u, x, apart);
    return uniform(x);
}

RILLE_ELEMENT void rille_team_start(rille_team *team) {
    team->values.run<RILLE_PER_ITEM>(team->job->words, team->item);
}

RILLE_ELEMENT double rille_team_output(const rille_team *team, int output, int) {
    return team->values.output(output);
}

RILLE_ELEMENT void rille_team_store(const rille_team *team, int row, double value) {
    if (threadIdx.x == 0) team->job->results[row * team->job->items + team->item] = value;
}

RILLE_ELEMENT void rille_team_fail(const rille_team *team) { *team->job->has_failed = true; }
RILLE_ELEMENT bool rille_team_is_stopped(const rille_team *) { return false; }

RILLE_ELEMENT void share_frequencies(rille_team *team, const rille_stretch *stretch, int first,
                                     int count) {
    __syncthreads();
    RILLE_ROLLED for (int start = 0; start < (known_is_adaptive ? 1 : count);
                      start += lanes * warp_count()) {
        const int k = start + threadIdx.x;
        const rille_rule_node node = rille_stretch_node(stretch, first + min(k, count - 1));
        team->values.v1 = real(node.node);
        team->values.run<RILLE_PER_FREQUENCY>(team->job->words, team->item);
        if (k >= count) continue;
        shared[k].weight = real(node.weight);
#if known_is_adaptive
        shared[k].gap = real(node.weight - node.check), shared[k].tilt = real(node.tilt);
#endif
        stage::copy(shared[k].values, team->values);
    }
    __syncthreads();
}

struct span {
    int first, end;
};

struct frequency_sums {
    real value[RILLE_MOST_COMPONENTS], gap[RILLE_MOST_COMPONENTS], tilt[RILLE_MOST_COMPONENTS],
        size[RILLE_MOST_COMPONENTS];
};

// False if a quick run has met a divisor that it cannot take (see stage_support.cuh), or a merged
// numerator has overflowed.
template <bool quick>
RILLE_ELEMENT bool sum_frequencies(rille_team *team, span modes, frequency_sums &own) {
    constexpr bool merges = quick && known_is_merged, hurries = quick && !merges;
    const uint64_t *words = team->job->words;
    int doubts = 0;
    own = {};
#pragma unroll(quick ? unrolled : 1)
    for (int k = modes.first; k < modes.end; k++) {
        const frequency mode = shared[k];
        stage::copy(team->values, mode.values);
        doubts |= team->values.run<RILLE_PER_NODE, hurries>(words, team->item);
        if (merges) doubts |= team->values.run<RILLE_PER_MERGED_NODE>(words, team->item);
        RILLE_EACH_COMPONENT(c, team->job) {
            const real value =
                team->values.output(merges ? RILLE_MERGED_VALUE : RILLE_OUTPUT(RILLE_VALUE_OF, c));
            own.value[c] += mode.weight * value;
#if known_is_adaptive
            own.tilt[c] += mode.tilt * value, own.gap[c] += mode.gap * value;
            own.size[c] += mode.weight * team->values.output(RILLE_OUTPUT(RILLE_SIZE_OF, c));
#endif
        }
    }
    return rille_is_sound(doubts) && (!merges || rille_is_finite(own.value[0]));
}

// Adds some of the shared frequencies at one radial node and angle.
RILLE_ELEMENT void add_frequencies(rille_team *team, span modes, double measure,
                                   rille_rule_node lane, rille_loop_sums *sums) {
    const double weight = measure * lane.weight, check = measure * lane.check;
    frequency_sums own;
    if (team->shuns_merging || !__all_sync(~0u, sum_frequencies<true>(team, modes, own)))
        sum_frequencies<false>(team, modes, own);
    RILLE_EACH_COMPONENT(c, team->job) {
        sums[c].value += weight * own.value[c], sums[c].value_check += check * own.value[c];
        sums[c].value_tilt += measure * lane.tilt * own.value[c];
        sums[c].frequency_gap += weight * own.gap[c],
            sums[c].frequency_tilt += weight * own.tilt[c];
        sums[c].size += weight * own.size[c], sums[c].size_check += check * own.size[c];
    }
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

#if !known_is_adaptive
// A lane that is beyond the rule repeats its last node, with no weight.
RILLE_ELEMENT rille_rule_node go_to_radius(rille_team *team, const rille_stretch *radial, int k) {
    rille_rule_node node = rille_stretch_node(radial, min(k, radial->count - 1));
    if (k >= radial->count) node.weight = 0;
    team->values.v0 = real(node.node);
    team->values.run<RILLE_PER_RADIUS>(team->job->words, team->item);
    return node;
}

// Adds the warps' values in order, so that the bits do not depend on how many share an item.
RILLE_ELEMENT double add_warps(double sum, double own) {
    __shared__ double of_thread[MOST_WARPS * lanes];
    if (warp_count() == 1) return __dadd_rn(sum, own);
    __syncthreads();
    of_thread[threadIdx.x] = own;
    __syncthreads();
    for (int warp = 0; warp < MOST_WARPS; warp++) sum += of_thread[warp * lanes + this_lane()];
    return sum;
}

// A warp's task is a radial node for each lane, with half of the shared frequencies.
RILLE_ELEMENT void add_tasks(rille_team *team, const rille_stretch *radial, int count,
                             rille_loop_sums *sums) {
    rille_rule_node node = {};
    RILLE_ROLLED for (int first = 0; first / 2 * lanes < radial->count; first += warp_count()) {
        rille_loop_sums part[RILLE_MOST_COMPONENTS] = {};
        const int task = first + uniform(threadIdx.x / lanes), half = task & 1;
        if (warp_count() > 1 || half == 0)
            node = go_to_radius(team, radial, (task >> 1) * lanes + this_lane());
        add_angles(team, node, {half * count >> 1, (half + 1) * count >> 1}, part);
        RILLE_EACH_COMPONENT(c, team->job) sums[c].value = add_warps(sums[c].value, part[c].value);
    }
}

RILLE_ELEMENT void rille_team_sum_rule(rille_team *team, const rille_stretch *radial,
                                       const rille_stretch *frequencies, rille_loop_sums *sums) {
    RILLE_EACH_COMPONENT(c, team->job) sums[c] = {};
    RILLE_ROLLED for (int first = 0; first < frequencies->count; first += most_shared) {
        const int count = min(most_shared, frequencies->count - first);
        share_frequencies(team, frequencies, first, count);
        add_tasks(team, radial, count, sums);
    }
    RILLE_EACH_COMPONENT(c, team->job) sums[c].value = add_lanes(sums[c].value);
}
#else
#define RILLE_HELD 1
#define RILLE_OWN(lane) 0
#define RILLE_EACH_LANE(lane) if (const int lane = this_lane(); true)

template <typename Change>
RILLE_ELEMENT void change_each(rille_loop_sums *sums, Change change) {
    RILLE_EACH_COMPONENT(c, nullptr) {
        const rille_loop_sums old = sums[c];
        sums[c] = {change(old.value),          change(old.size),
                   change(old.value_check),    change(old.size_check),
                   change(old.value_tilt),     change(old.frequency_gap),
                   change(old.frequency_tilt), old.error};
    }
}

RILLE_ELEMENT void rille_team_sum_tile(rille_team *team, const rille_rule_node *nodes,
                                       const rille_stretch *frequencies, rille_loop_sums *sums) {
    share_frequencies(team, frequencies, 0, frequencies->count);
    team->values.run<RILLE_PER_RADIUS>(team->job->words, team->item);
    add_angles(team, *nodes, {0, frequencies->count}, sums);
    // One rolled loop for all sums: add_lanes would be unrolled for each, at every compilation.
    RILLE_ROLLED for (int apart = lanes / 2; apart > 0; apart /= 2)
        change_each(sums, [apart](double x) { return x + __shfl_xor_sync(~0u, x, apart); });
    change_each(sums, uniform<double>);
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
    RILLE_ROLLED for (int apart = lanes / 2; apart > 0; apart /= 2) x =
        fmin(x, __shfl_xor_sync(~0u, x, apart));
    return uniform(x);
}
#endif

#include "thermal/integral.h"

// The compiler optimises all that a function has inlined once more, which makes each layer of calls
// round the adaptive rule cost a twentieth of its time. So the kernel takes the steps itself.
extern "C" __global__ void __launch_bounds__(MOST_WARPS *lanes, FEWEST_BLOCKS)
    kernel(const __grid_constant__ rille_loop_job job) {
    rille_team team;
    team.job = &job, team.item = job.first_item + blockIdx.x, team.shuns_merging = false;
    rille_integral self;
    rille_loop_sums total[RILLE_MOST_COMPONENTS];
    rille_loop_outcome outcome = rille_start_integral(&self, &team, total);
#if known_is_adaptive
    if (outcome == RILLE_LOOP_MET)
        outcome = rille_judge_derivatives(&self, total, rille_sum_rounds(&self, total));
#else
    // A merged numerator may be 2^256 times smaller than the value, and so underflow before it. A
    // node cannot tell that from a regulator's 0, so a tiny integral is summed again as a whole.
    while (outcome == RILLE_LOOP_MET) {
        rille_sum_fixed(&self, total);
        if (!known_is_merged || team.shuns_merging || !(fabs(total[0].value) < 0x1p-640)) break;
        team.shuns_merging = true, total[0].value = 0;
    }
#endif
    rille_store_integral(&self, total, outcome);
}
