// The order of one pass of a reduction, as rille_fold describes it. Generated kernels and the
// interpreter both follow it, and there are no atomics, so they give the same bits every time.
//
// A `Fold` has the type `running`; `by_columns`, and `lanes` and `group` as in rille_kernel_form;
// absorb(total, index) and combine(a, b); store(task, total); and absorb_groups(total, index, end),
// which may take a lane's whole groups more quickly, and then moves `index` past them.
#pragma once

#include "expr/device_support.cuh"

constexpr int fold_threads = 256;

struct fold_plan {
    int64_t kept, reduced, chunk_length, chunks;
    uint64_t identity[2];
    void *results;
};

template <typename Fold, typename Running>
__device__ __forceinline__ Running fold_column(const Fold &fold, const fold_plan &plan,
                                               int64_t task, Running total) {
    const int64_t begin = task / plan.kept * plan.chunk_length, column = task % plan.kept;
    const int64_t end = rille_smaller(begin + plan.chunk_length, plan.reduced);
#pragma unroll 2
    for (int64_t row = begin; row < end; row++)
        total = fold.absorb(total, row * plan.kept + column);
    return total;
}

// A thread takes the same elements whether or not they are packed, so alignment changes no bits.
template <typename Fold, typename Running>
__device__ __forceinline__ Running fold_row(const Fold &fold, const fold_plan &plan, int64_t task,
                                            Running total) {
    const int64_t row = task / plan.chunks * plan.reduced;
    const int64_t begin = row + task % plan.chunks * plan.chunk_length;
    const int64_t end = rille_smaller(begin + plan.chunk_length, row + plan.reduced);
    int64_t index = begin + threadIdx.x % fold.lanes * fold.group;
    total = fold.absorb_groups(total, index, end);
#pragma unroll 1
    for (; index < end; index += fold.lanes * fold.group)
#pragma unroll 1
        for (int m = 0; m < fold.group && index + m < end; m++)
            total = fold.absorb(total, index + m);
    return total;
}

template <typename Fold, typename Running>
__device__ __forceinline__ Running join_lanes(const Fold &fold, Running total) {
    __shared__ Running totals[fold_threads];
    for (int half = fold.lanes / 2; half > 0; half /= 2) {
        const int lane = threadIdx.x % fold.lanes;
        if (lane >= half && lane < 2 * half) totals[threadIdx.x] = total;
        __syncthreads();
        if (lane < half) total = fold.combine(total, totals[threadIdx.x + half]);
    }
    if (fold.lanes > 1) __syncthreads(); // the next task writes the same places
    return total;
}

template <typename Fold>
__device__ __forceinline__ void run_fold(const Fold &fold, const fold_plan &plan) {
    const int per_block = fold_threads / fold.lanes;
    const int64_t tasks = plan.kept * plan.chunks;
    for (int64_t first = int64_t(blockIdx.x) * per_block; first < tasks;
         first += int64_t(gridDim.x) * per_block) {
        const int64_t task = first + threadIdx.x / fold.lanes;
        auto total = rille_constant<typename Fold::running>(plan.identity);
        if (task < tasks)
            total = fold.by_columns ? fold_column(fold, plan, task, total)
                                    : fold_row(fold, plan, task, total);
        total = join_lanes(fold, total);
        if (task < tasks && threadIdx.x % fold.lanes == 0) fold.store(task, total);
    }
}
