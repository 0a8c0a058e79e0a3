// A warp's view of a slice, and waiting for results of other warps within one kernel.
#pragma once

#include "core/tasks_cuda.cuh"
#include "sparse/kernels.h"

rille_status rille_cuda_multiply_bsr(const rille_sparse *matrix, const rille_array *x,
                                     rille_array *y, rille_error *err);
rille_status rille_cuda_multiply(const rille_queue *queue, const rille_product_job *job);
rille_status rille_cuda_factorise(const rille_queue *queue, const rille_factor_job *job);
rille_status rille_cuda_sweep(const rille_queue *queue, const rille_sweep_job *job);

__device__ inline int this_warp() {
    return blockIdx.x * (blockDim.x / warp_lanes) + threadIdx.x / warp_lanes;
}
__device__ inline int count_warps() { return gridDim.x * (blockDim.x / warp_lanes); }

// Each lane takes one row of a slice, unless the slice is one long row, whose slots they share.
struct lane_share {
    bool is_shared, has_row, is_writer;
    int32_t row, first_slot, slot_step;

    __device__ lane_share(const rille_slice &slice, int32_t width) {
        is_shared = slice.height == 1 && width > 3;
        is_writer = this_lane() < slice.height;
        has_row = is_shared || is_writer;
        row = slice.first_row + (is_writer ? this_lane() : 0);
        first_slot = is_shared ? this_lane() : 0;
        slot_step = is_shared ? warp_lanes : 1;
    }

    // Gives the writer the sums of a shared row.
    template <typename T, int count>
    __device__ void join(T (&sums)[count]) const {
        if (!is_shared) return;
#pragma unroll
        for (int e = 0; e < count; e++) sums[e] = add_lanes(sums[e]);
    }
};

// A result is its own signal, so no fence is needed: until it is posted, all of its bits are set.
// That is a NaN, and a result that is NaN is posted as another.
__device__ inline bool is_pending(double value) { return __double2hiint(value) == -1; }
__device__ inline bool is_pending(float value) { return __float_as_int(value) == -1; }
__device__ inline void set_pending(double *place) { *place = __longlong_as_double(-1); }
__device__ inline void set_pending(float *place) { *place = __int_as_float(-1); }

__device__ inline double peek(const double *place) {
    double value;
    asm volatile("ld.relaxed.gpu.global.f64 %0, [%1];" : "=d"(value) : "l"(place) : "memory");
    return value;
}

__device__ inline float peek(const float *place) {
    float value;
    asm volatile("ld.relaxed.gpu.global.f32 %0, [%1];" : "=f"(value) : "l"(place) : "memory");
    return value;
}

__device__ inline void post(double *place, double value) {
    value = is_pending(value) ? NAN : value;
    asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" ::"l"(place), "d"(value) : "memory");
}

__device__ inline void post(float *place, float value) {
    value = is_pending(value) ? NAN : value;
    asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(place), "f"(value) : "memory");
}

// Bounds a wait to some tens of seconds. When one runs out, all the others give up too.
struct patience {
    rille_faults *faults;
    int polls = 0;

    __device__ bool lasts() {
        if (++polls % 1024 != 0) return true;
        if (polls >= 1 << 26) atomicExch(&faults->stuck, 1);
        return atomicAdd(&faults->stuck, 0) == 0;
    }
};

// Waits for `count` numbers, `apart` from each other, at each of several rows. A row of -1 gives
// zeros. All the lanes of a warp call it together.
template <typename T, int rows, int count>
__device__ inline void await(const T *results, int64_t apart, const int32_t (&row)[rows],
                             T (&value)[rows][count], rille_faults *faults) {
    bool is_due[rows], any_due;
#pragma unroll
    for (int k = 0; k < rows; k++) {
        is_due[k] = row[k] >= 0;
#pragma unroll
        for (int e = 0; e < count; e++) value[k][e] = 0;
    }
    patience wait{faults};
    do {
        any_due = false;
#pragma unroll
        for (int k = 0; k < rows; k++)
#pragma unroll
            for (int e = 0; e < count; e++)
                if (is_due[k]) value[k][e] = peek(results + e * apart + row[k]);
#pragma unroll
        for (int k = 0; k < rows; k++) {
            is_due[k] = false;
#pragma unroll
            for (int e = 0; e < count; e++) is_due[k] |= is_pending(value[k][e]);
            any_due |= is_due[k];
        }
    } while (__any_sync(all_lanes, any_due && wait.lasts()));
}

constexpr int waiting_threads = 128;

// Launches a kernel whose warps take items in turn and wait for earlier ones. A cooperative launch
// has them all running at once. Each warp that polls slows the others, so there are only enough to
// load the next few levels ahead. Without such a launch, only one block is sure to run as a whole.
template <auto kernel, typename Job>
rille_status launch_waiting(const rille_queue *queue, const Job &job, int64_t items,
                            const char *what) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    int fitting = 0;
    RILLE_TRY(rille_cuda_check(
        cuda, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, kernel, waiting_threads, 0),
        what, queue->err));
    constexpr int warps = waiting_threads / warp_lanes;
    constexpr int levels_ahead = 8;
    const int64_t wanted = rille_parts(
        rille_smaller(levels_ahead * rille_parts(items, job.layout.level_count), items), warps);
    const int64_t blocks =
        rille_smaller(rille_larger(wanted, 8), int64_t(fitting) * cuda->processors);
    const void *arguments[] = {&job, &queue->ending};
    if (cuda->can_cooperate) {
        const cudaError_t result = cudaLaunchCooperativeKernel(
            reinterpret_cast<void *>(kernel), unsigned(blocks), waiting_threads,
            const_cast<void **>(arguments), 0, cuda->stream);
        // A process that shares the card may have fewer processors than the card reports.
        if (result != cudaErrorCooperativeLaunchTooLarge)
            return rille_cuda_queued(cuda, result, what, queue->err);
        cudaGetLastError();
    }
    return launch(queue, what, kernel, {1, waiting_threads}, job, queue->ending);
}
