// One pass of a reduction, as rille_fold describes it. Compiled by NVRTC, after source.c has
// defined the types `running` and `result`, and BY_COLUMNS, LANES, COMBINE and FINISH. There are no
// atomics, so the order of the operations is fixed.
#include "expr/kernel_operands.cuh"

struct fold_plan {
    int64_t kept, reduced, chunk_length, chunks;
    uint64_t identity[2];
    result *results;
};

RILLE_ELEMENT running absorb(const arguments &args, running total, values &v, int member) {
    compute(args, v, member);
#define VALUE(k, Element) v.operand##k.at[member]
    return COMBINE(total, OUTPUTS(VALUE));
}

RILLE_ELEMENT running absorb_one(const arguments &args, running total, int64_t index) {
    values v;
    load_one(args, locate(args, index), v, 0);
    return absorb(args, total, v, 0);
}

RILLE_ELEMENT running fold_column(const arguments &args, const fold_plan &plan, int64_t task,
                                  running total) {
    const int64_t begin = task / plan.kept * plan.chunk_length, column = task % plan.kept;
    const int64_t end = rille_smaller(begin + plan.chunk_length, plan.reduced);
#pragma unroll 2
    for (int64_t row = begin; row < end; row++)
        total = absorb_one(args, total, row * plan.kept + column);
    return total;
}

// A thread takes the same elements whether or not they are packed, so alignment changes no bits.
RILLE_ELEMENT running fold_row(const arguments &args, const fold_plan &plan, int64_t task,
                               running total) {
    const int64_t row = task / plan.chunks * plan.reduced;
    const int64_t begin = row + task % plan.chunks * plan.chunk_length;
    const int64_t end = rille_smaller(begin + plan.chunk_length, row + plan.reduced);
    int64_t index = begin + threadIdx.x % LANES * GROUP;
#if PACKED
#pragma unroll 4
    for (; index + GROUP <= end; index += LANES * GROUP) {
        values v;
        load_group(args, index, v);
#pragma unroll
        for (int m = 0; m < GROUP; m++) total = absorb(args, total, v, m);
    }
#endif
#pragma unroll 1
    for (; index < end; index += LANES * GROUP)
#pragma unroll 1
        for (int m = 0; m < GROUP && index + m < end; m++)
            total = absorb_one(args, total, index + m);
    return total;
}

RILLE_ELEMENT running join_lanes(running total) {
    __shared__ running totals[threads];
    for (int half = LANES / 2; half > 0; half /= 2) {
        const int lane = threadIdx.x % LANES;
        if (lane >= half && lane < 2 * half) totals[threadIdx.x] = total;
        __syncthreads();
        if (lane < half) total = COMBINE(total, totals[threadIdx.x + half]);
    }
    if (LANES > 1) __syncthreads(); // the next task writes the same places
    return total;
}

extern "C" __global__ void __launch_bounds__(threads)
    kernel(const __grid_constant__ arguments args, const __grid_constant__ fold_plan plan) {
    constexpr int per_block = threads / LANES;
    const int64_t tasks = plan.kept * plan.chunks;
    for (int64_t first = int64_t(blockIdx.x) * per_block; first < tasks;
         first += int64_t(gridDim.x) * per_block) {
        const int64_t task = first + threadIdx.x / LANES;
        running total = rille_constant<running>(plan.identity);
#if BY_COLUMNS
        if (task < tasks) total = fold_column(args, plan, task, total);
#else
        if (task < tasks) total = fold_row(args, plan, task, total);
#endif
        total = join_lanes(total);
        if (task < tasks && threadIdx.x % LANES == 0) plan.results[task] = FINISH(total);
    }
}
