// A flow on a GPU, compiled by NVRTC after its stage. A block takes an item, and a thread a node.
// The source defines THREADS, the most in a block, and whether its vectors are IN_SHARED memory.
// It defines RILLE_HAS_FIELD_FEATURES and what RILLE_FLOW_KNOWN reads as constants, so that a plain
// flow compiles no search for features.
#include "thermal/flow_job.h"

struct rille_team {
    const rille_flow_job *job;
    int64_t item;
    double *vectors;
    rille_flow_findings *found;
    rille_flow_notes *notes;
    stage values;
};

#define RILLE_EACH_NODE(i, last) if (const int i = threadIdx.x; i <= (last))
#define RILLE_TO_EDGE(i, first, last, statement)                                                   \
    if (const int i = threadIdx.x; i >= (first) && i <= (last)) statement
#define RILLE_MEET() __syncthreads()
// At a constant distance, the vectors need no registers for their addresses.
#define RILLE_VECTOR(team, which) ((team)->vectors + (which)*THREADS)
#define RILLE_FLOW_UNROLLED _Pragma("unroll")
#define RILLE_FLOW_KNOWN(job, name) known_##name
#define RILLE_FLOW_HOT RILLE_ELEMENT
#define RILLE_FLOW_COLD static __device__ __noinline__

RILLE_ELEMENT void rille_team_set(rille_team *team, int coordinate, int, double value) {
    if (coordinate == RILLE_AT_FIELD) team->values.v0 = value;
    if (coordinate == RILLE_AT_SCALE) team->values.v1 = value;
    if (coordinate == RILLE_AT_PION) team->values.v2 = value;
    if (coordinate == RILLE_AT_SIGMA) team->values.v3 = value;
}

RILLE_ELEMENT void rille_team_run(rille_team *team, int level, int last) {
    const uint64_t *words = team->job->words;
    if (level == RILLE_PER_FLOW) team->values.run<RILLE_PER_FLOW>(words, team->item);
    if (int(threadIdx.x) > last) return;
    if (level == RILLE_PER_FIELD) team->values.run<RILLE_PER_FIELD>(words, team->item);
    if (level == RILLE_PER_SCALE) team->values.run<RILLE_PER_SCALE>(words, team->item);
    if (level == RILLE_PER_MASS) team->values.run<RILLE_PER_MASS>(words, team->item);
}

RILLE_ELEMENT double rille_team_output(const rille_team *team, int k, int) {
    return team->values.output(k);
}
RILLE_ELEMENT double rille_team_inverse(double x) { return rille_reciprocal(x); }
RILLE_ELEMENT float rille_team_root(float x, int degree) {
    return __powf(x, __fdividef(1, degree));
}
RILLE_ELEMENT bool rille_team_leads(const rille_team *) { return threadIdx.x == 0; }
RILLE_ELEMENT bool rille_team_is_stopped(const rille_team *) { return false; }
RILLE_ELEMENT void rille_team_fail(const rille_team *team) {
    if (threadIdx.x == 0) *team->job->has_failed = true;
}

// Parallel cyclic reduction. A row's coupling past either end is zero, so any neighbour will do.
RILLE_ELEMENT void rille_team_solve(rille_team *team, int last) {
    const int i = threadIdx.x;
    const bool has_row = i <= last;
    double *lowers = RILLE_VECTOR(team, RILLE_LOWER), *uppers = RILLE_VECTOR(team, RILLE_UPPER),
           *values = RILLE_VECTOR(team, RILLE_RIGHT_SIDE), lower = 0, upper = 0, value = 0;
    __syncthreads();
    if (has_row) lower = lowers[i], upper = uppers[i], value = values[i];
    for (int apart = 1; apart <= last; apart *= 2) {
        if (has_row) {
            const int before = max(i - apart, 0), after = min(i + apart, last);
            // Rows are scaled to a diagonal of 1, so a pivot is far from overflow. One of 0 gives
            // NaN.
            const double pivot = 1 - lower * uppers[before] - upper * lowers[after];
            int doubts = 0;
            const double scale = rille_try_reciprocal<true>(pivot, doubts);
            value = scale * (value - lower * values[before] - upper * values[after]);
            lower *= -scale * lowers[before], upper *= -scale * uppers[after];
        }
        __syncthreads();
        if (has_row) lowers[i] = lower, uppers[i] = upper, values[i] = value;
        __syncthreads();
    }
}

RILLE_ELEMENT int largest_of_warp(int own) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0u, own);
#else
    for (int apart = 16; apart > 0; apart /= 2) own = max(own, __shfl_xor_sync(~0u, own, apart));
    return own;
#endif
}

// Sizes are not negative, so they are in the order of their upper words.
RILLE_ELEMENT void rille_team_largest(rille_team *, double *sizes, int count) {
    __shared__ int of_warp[3][32];
    const int lane = threadIdx.x % 32;
    __syncthreads();
    RILLE_FLOW_UNROLLED for (int k = 0; k < count; k++) {
        const int largest = largest_of_warp(__double2hiint(sizes[k]) & 0x7FFFFFFF);
        if (lane == 0) of_warp[k][threadIdx.x / 32] = largest;
    }
    __syncthreads();
    RILLE_FLOW_UNROLLED for (int k = 0; k < count; k++) sizes[k] =
        __hiloint2double(largest_of_warp(lane < blockDim.x / 32 ? of_warp[k][lane] : 0), 0);
}

RILLE_ELEMENT float total_of_warp(float own) {
    for (int apart = 16; apart > 0; apart /= 2) own += __shfl_xor_sync(~0u, own, apart);
    return own;
}

// Every thread gets the same bits, since each pair adds the same two numbers.
RILLE_ELEMENT void rille_team_total(rille_team *, double *sizes, int count) {
    __shared__ float of_warp[3][32];
    const int lane = threadIdx.x % 32;
    __syncthreads();
    RILLE_FLOW_UNROLLED for (int k = 0; k < count; k++) {
        const float total = total_of_warp(float(sizes[k]));
        if (lane == 0) of_warp[k][threadIdx.x / 32] = total;
    }
    __syncthreads();
    RILLE_FLOW_UNROLLED for (int k = 0; k < count; k++) sizes[k] =
        total_of_warp(lane < blockDim.x / 32 ? of_warp[k][lane] : 0);
}

#include "thermal/flow_item.h"

extern "C" __global__ void __launch_bounds__(THREADS, THREADS <= 320 ? 2 : 1)
    kernel(const __grid_constant__ rille_flow_job job) {
    extern __shared__ double memory[];
    __shared__ rille_flow_findings found[RILLE_FLOW_RUNS];
    __shared__ rille_flow_notes notes;
    rille_team team;
    team.job = &job;
    team.item = job.first_item + blockIdx.x;
    team.vectors =
        IN_SHARED ? memory : job.vectors + int64_t(blockIdx.x) * THREADS * RILLE_FLOW_VECTORS;
    team.found = found, team.notes = &notes;
    rille_flow_item(&team);
}
