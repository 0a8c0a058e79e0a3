// A flow on a GPU, compiled by NVRTC after its stage. A block takes an item, and a thread a node.
// The source defines THREADS, the most in a block, and whether its vectors are IN_SHARED memory.
#include "thermal/flow_job.h"

struct rille_team {
    const rille_flow_job *job;
    int64_t item;
    rille_flow_vectors v;
    stage values;
};

#define RILLE_EACH_NODE(i, team) if (const int i = threadIdx.x; i <= (team)->job->cells)
#define RILLE_MEET() __syncthreads()

RILLE_ELEMENT void rille_team_set(rille_team *team, int coordinate, int, double value) {
    if (coordinate == RILLE_AT_FIELD) team->values.v0 = value;
    if (coordinate == RILLE_AT_SCALE) team->values.v1 = value;
    if (coordinate == RILLE_AT_PION) team->values.v2 = value;
    if (coordinate == RILLE_AT_SIGMA) team->values.v3 = value;
}

RILLE_ELEMENT void rille_team_run(rille_team *team, int level) {
    const uint64_t *words = team->job->words;
    if (level == RILLE_PER_FLOW) team->values.run<RILLE_PER_FLOW>(words, team->item);
    if (threadIdx.x > team->job->cells) return;
    if (level == RILLE_PER_FIELD) team->values.run<RILLE_PER_FIELD>(words, team->item);
    if (level == RILLE_PER_SCALE) team->values.run<RILLE_PER_SCALE>(words, team->item);
    if (level == RILLE_PER_MASS && !team->values.run<RILLE_PER_MASS, true>(words, team->item))
        team->values.run<RILLE_PER_MASS>(words, team->item);
}

RILLE_ELEMENT double rille_team_output(const rille_team *team, int k, int) {
    return team->values.output(k);
}
RILLE_ELEMENT bool rille_team_leads(const rille_team *) { return threadIdx.x == 0; }
RILLE_ELEMENT bool rille_team_is_stopped(const rille_team *) { return false; }
RILLE_ELEMENT void rille_team_fail(const rille_team *team) { *team->job->has_failed = true; }

// Parallel cyclic reduction. A row's coupling past either end is zero, so any neighbour will do.
RILLE_ELEMENT void rille_team_solve(rille_team *team) {
    const int last = team->job->cells, i = min(int(threadIdx.x), last);
    const rille_flow_vectors &v = team->v;
    __syncthreads();
    double lower = v.lower[i], upper = v.upper[i], value = v.right_side[i];
    for (int apart = 1; apart <= last; apart *= 2) {
        const int before = max(i - apart, 0), after = min(i + apart, last);
        // Rows are scaled to a diagonal of 1, so a pivot is far from overflow. One of 0 gives NaN.
        const double pivot = 1 - lower * v.upper[before] - upper * v.lower[after];
        bool is_sound = true;
        const double scale = rille_try_reciprocal<true>(pivot, is_sound);
        value = scale * (value - lower * v.right_side[before] - upper * v.right_side[after]);
        lower *= -scale * v.lower[before], upper *= -scale * v.upper[after];
        __syncthreads();
        if (threadIdx.x <= last) v.lower[i] = lower, v.upper[i] = upper, v.right_side[i] = value;
        __syncthreads();
    }
}

RILLE_ELEMENT double largest_of_warp(double own) {
    for (int apart = 16; apart > 0; apart /= 2) own = fmax(own, __shfl_xor_sync(~0u, own, apart));
    return own;
}

RILLE_ELEMENT double rille_team_largest(rille_team *, double own) {
    __shared__ double of_warp[32];
    own = largest_of_warp(own);
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    return largest_of_warp(threadIdx.x % 32 < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : 0);
}

#include "thermal/stepper.h"

extern "C" __global__ void __launch_bounds__(THREADS, THREADS <= 320 ? 2 : 1)
    kernel(const __grid_constant__ rille_flow_job job) {
    extern __shared__ double memory[];
    rille_team team;
    team.job = &job;
    team.item = job.first_item + blockIdx.x;
    const int64_t nodes = job.cells + 1;
    team.v = rille_flow_vectors_in(
        IN_SHARED ? memory : job.vectors + blockIdx.x * nodes * RILLE_FLOW_VECTORS, nodes);
    rille_flow_item(&team);
}
