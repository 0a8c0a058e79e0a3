// Reductions over the lanes of a warp, by CUB. Kernels that are compiled at run time shuffle for
// themselves, since CUB's headers need not be there, and would slow each compilation.
#pragma once

#include <cub/warp/warp_reduce.cuh>

constexpr int warp_lanes = 32;
constexpr unsigned all_lanes = 0xffffffff;

__device__ inline int this_lane() { return threadIdx.x % warp_lanes; }

// Of each `lanes` neighbours, the first gets the result. Their number is a power of two, for which
// CUB leaves its storage unused.
template <int lanes = warp_lanes, typename Value, typename Combine>
__device__ inline Value reduce_lanes(Value own, Combine combine) {
    typename cub::WarpReduce<Value, lanes>::TempStorage unused;
    return cub::WarpReduce<Value, lanes>(unused).Reduce(own, combine);
}

// The same, with the result in all of those lanes.
template <int lanes = warp_lanes, typename Value, typename Combine>
__device__ inline Value reduce_to_all_lanes(Value own, Combine combine) {
    const unsigned peers = all_lanes >> (warp_lanes - lanes) << (this_lane() / lanes * lanes);
    if constexpr (lanes == 1)
        return own;
    else
        return cub::ShuffleIndex<lanes>(reduce_lanes<lanes>(own, combine), 0, peers);
}

// The first lane of the warp gets the sum.
template <typename Value>
__device__ inline Value add_lanes(Value own) {
    typename cub::WarpReduce<Value>::TempStorage unused;
    return cub::WarpReduce<Value>(unused).Sum(own);
}
