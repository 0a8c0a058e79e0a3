// The ways to run a task on a GPU.
#pragma once

#include "core/stream_cuda.cuh"
#include "core/tasks.h"
#include "core/warp_cuda.cuh"

#include <cub/block/block_reduce.cuh>
#include <optional>

__device__ inline int64_t this_thread() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <typename Job, auto task>
static __global__ void __launch_bounds__(rille_block_threads)
    map_kernel(const __grid_constant__ Job job, const int32_t *ending, int64_t count) {
    if (this_thread() < count && !(ending && *ending)) task(&job, this_thread());
}

// The width is a power of two, up to a warp.
template <typename Job, auto task, auto end>
static __global__ void __launch_bounds__(rille_block_threads)
    group_kernel(const __grid_constant__ Job job, const int32_t *ending, int64_t count, int width) {
    if (ending && *ending) return;
    const int64_t item = this_thread() >> (__ffs(width) - 1);
    const int lane = threadIdx.x & (width - 1);
    double sum = item < count ? task(&job, item, lane, width) : 0;
    cub::WarpReduce<double>::TempStorage unused;
    if (width > 1) sum = cub::WarpReduce<double>(unused).HeadSegmentedSum(sum, int(lane == 0));
    __syncwarp(); // the end may write where the other lanes have written
    if (item < count && lane == 0) end(&job, item, sum);
}

// The first thread gets the block's total.
__device__ inline rille_sums add_over_block(rille_sums own) {
    using reduction = cub::BlockReduce<rille_sums, rille_block_threads>;
    __shared__ reduction::TempStorage storage;
    return reduction(storage).Reduce(own, [](rille_sums a, rille_sums b) {
        return rille_sums{a.first + b.first, a.second + b.second};
    });
}

// Whichever block finishes last adds up the parts, in their order.
template <typename Job, auto task, auto end>
static __global__ void __launch_bounds__(rille_block_threads)
    total_kernel(const __grid_constant__ Job job, const int32_t *ending, int64_t count,
                 rille_sums *parts, uint32_t *arrivals) {
    __shared__ bool is_last;
    if (ending && *ending) return;
    rille_sums own = {};
    for (int64_t i = this_thread(); i < count; i += int64_t(gridDim.x) * blockDim.x) {
        const rille_sums term = task(&job, blockIdx.y, i);
        own = {own.first + term.first, own.second + term.second};
    }
    own = add_over_block(own);
    parts += blockIdx.y * gridDim.x;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = own;
        __threadfence();
        is_last = atomicInc(arrivals + blockIdx.y, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    own = {};
    for (unsigned k = threadIdx.x; k < gridDim.x; k += blockDim.x)
        own = {own.first + __ldcg(&parts[k].first), own.second + __ldcg(&parts[k].second)};
    own = add_over_block(own);
    if (threadIdx.x == 0) end(&job, blockIdx.y, own);
}

struct launch_shape {
    dim3 blocks;
    int threads = rille_block_threads;
    size_t shared_bytes = 0;
    // Of the most shared memory that a processor can have; the rest is cache. CUDA gives more where
    // one block needs it. A kernel keeps what it was last given.
    std::optional<int> shared_percent;
};

template <typename Kernel, typename... Arguments>
static rille_status launch(const rille_queue *queue, const char *what, Kernel kernel,
                           launch_shape shape, Arguments... arguments) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    if (shape.blocks.x == 0) return RILLE_OK;
    const auto ask = [&](cudaFuncAttribute attribute, int value) {
        return rille_cuda_check(cuda, cudaFuncSetAttribute(kernel, attribute, value), what,
                                queue->err);
    };
    // A kernel with such memory has none of its own. It asks for all, so that launches on several
    // threads do not undo each other's request.
    if (shape.shared_bytes > 0)
        RILLE_TRY(ask(cudaFuncAttributeMaxDynamicSharedMemorySize, cuda->shared_bytes));
    if (shape.shared_percent)
        RILLE_TRY(ask(cudaFuncAttributePreferredSharedMemoryCarveout, *shape.shared_percent));
    kernel<<<shape.blocks, shape.threads, shape.shared_bytes, cuda->stream>>>(arguments...);
    return rille_cuda_launched(cuda, what, queue->err);
}

inline unsigned blocks_for(int64_t threads) {
    return unsigned(rille_parts(threads, rille_block_threads));
}

#define RILLE_TASK_ON_GPU(way, name, Job) RILLE_GPU_##way(name, Job)

#define RILLE_GPU_MAP(name, Job)                                                                   \
    static rille_status name(const rille_queue *queue, const Job *job, int64_t count) {            \
        return launch(queue, #name, map_kernel<Job, rille_task_##name>, {blocks_for(count)}, *job, \
                      queue->ending, count);                                                       \
    }
#define RILLE_GPU_HEAVY RILLE_GPU_MAP
#define RILLE_GPU_GROUP(name, Job)                                                                 \
    static rille_status name(const rille_queue *queue, const Job *job, int64_t count, int width) { \
        return launch(queue, #name, group_kernel<Job, rille_task_##name, rille_task_##name##_end>, \
                      {blocks_for(count * width)}, *job, queue->ending, count, width);             \
    }
#define RILLE_GPU_TOTAL(name, Job)                                                                 \
    static rille_status name(const rille_queue *queue, const Job *job, int64_t count, int width) { \
        return launch(queue, #name, total_kernel<Job, rille_task_##name, rille_task_##name##_end>, \
                      {dim3(unsigned(rille_total_parts(count)), width)}, *job, queue->ending,      \
                      count, queue->parts, queue->arrivals);                                       \
    }
