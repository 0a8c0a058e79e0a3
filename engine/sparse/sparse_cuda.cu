// The three ways to run a task of tasks.def on a GPU, and the table of kernels.
#include "sparse/slices_cuda.cuh"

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
    for (int apart = width / 2; apart > 0; apart /= 2)
        sum += __shfl_xor_sync(all_lanes, sum, apart);
    if (item < count && lane == 0) end(&job, item, sum);
}

// The first thread gets the block's total.
__device__ inline rille_sums add_over_block(rille_sums own) {
    __shared__ rille_sums of_warp[rille_block_threads / warp_lanes];
    for (int apart = warp_lanes / 2; apart > 0; apart /= 2) {
        own.first += __shfl_xor_sync(all_lanes, own.first, apart);
        own.second += __shfl_xor_sync(all_lanes, own.second, apart);
    }
    if (this_lane() == 0) of_warp[threadIdx.x / warp_lanes] = own;
    __syncthreads();
    for (int k = 1; threadIdx.x == 0 && k < rille_block_threads / warp_lanes; k++)
        own = {own.first + of_warp[k].first, own.second + of_warp[k].second};
    return own;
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
    parts += blockIdx.y * RILLE_MOST_PARTS;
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

template <typename Kernel, typename... Arguments>
static rille_status launch(const rille_queue *queue, Kernel kernel, dim3 blocks, int threads,
                           Arguments... arguments) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    if (blocks.x == 0) return RILLE_OK;
    kernel<<<blocks, threads, 0, cuda->stream>>>(arguments...);
    return rille_cuda_launched(cuda, "the sparse solver", queue->err);
}

static unsigned blocks_for(int64_t threads) {
    return unsigned(rille_parts(threads, rille_block_threads));
}

#define RILLE_MAP(name, Job)                                                                       \
    static rille_status name(const rille_queue *queue, const Job *job, int64_t count) {            \
        return launch(queue, map_kernel<Job, rille_task_##name>, blocks_for(count),                \
                      rille_block_threads, *job, queue->ending, count);                            \
    }
#define RILLE_GROUP(name, Job)                                                                     \
    static rille_status name(const rille_queue *queue, const Job *job, int64_t count, int width) { \
        return launch(queue, group_kernel<Job, rille_task_##name, rille_task_##name##_end>,        \
                      blocks_for(count * width), rille_block_threads, *job, queue->ending, count,  \
                      width);                                                                      \
    }
#define RILLE_TOTAL(name, Job)                                                                     \
    static rille_status name(const rille_queue *queue, const Job *job, int64_t count, int width) { \
        return launch(queue, total_kernel<Job, rille_task_##name, rille_task_##name##_end>,        \
                      dim3(min(blocks_for(count), RILLE_MOST_PARTS), width), rille_block_threads,  \
                      *job, queue->ending, count, queue->parts, queue->arrivals);                  \
    }
#include "sparse/tasks.def"

constexpr int inverting_threads = 1024;

static __global__ void __launch_bounds__(inverting_threads)
    invert_kernel(const __grid_constant__ rille_amg_job job) {
    __shared__ rille_dense_team team;
    rille_invert_last(&job, &team, threadIdx.x, inverting_threads, warp_lanes);
}

static rille_status invert_last(const rille_queue *queue, const rille_amg_job *job) {
    return launch(queue, invert_kernel, 1, inverting_threads, *job);
}

extern const rille_sparse_kernels rille_sparse_cuda = {
    warp_lanes,           rille_cuda_multiply_bsr, rille_cuda_multiply,
    rille_cuda_factorise, rille_cuda_sweep,        invert_last,
#define RILLE_MAP(name, Job) name,
#define RILLE_GROUP RILLE_MAP
#define RILLE_TOTAL RILLE_MAP
#include "sparse/tasks.def"
};
