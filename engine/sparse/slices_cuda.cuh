// A warp's view of a slice, and waiting for results of other warps within one kernel.
#pragma once

#include "core/tasks_cuda.cuh"
#include "sparse/kernels.h"

rille_status rille_cuda_multiply_bsr(const rille_sparse *matrix, const rille_array *x,
                                     rille_array *y, rille_error *err);
rille_status rille_cuda_multiply(const rille_queue *queue, const rille_product_job *job);
rille_status rille_cuda_factorise(const rille_queue *queue, const rille_factor_job *job);
rille_status rille_cuda_sweep(const rille_queue *queue, const rille_sweep_job *job);

// The same for wide blocks.
rille_status rille_cuda_multiply_wide(const rille_queue *queue, const rille_product_job *job);
rille_status rille_cuda_factorise_wide(const rille_queue *queue, const rille_factor_job *job);
rille_status rille_cuda_sweep_wide(const rille_queue *queue, const rille_sweep_job *job);

__device__ inline int this_warp() {
    return blockIdx.x * (blockDim.x / warp_lanes) + threadIdx.x / warp_lanes;
}

// With enough lanes for each to take one batch of a row's slots, if there are so many.
template <int size>
__device__ inline rille_share share_slots(const rille_slice &slice, int32_t width) {
    return rille_share_of(&slice, this_lane(), warp_lanes,
                          (width + RILLE_BATCH(size) - 1) / RILLE_BATCH(size));
}

// Calls visit(k, place) for `count` places that are `step` apart. Hiding where they came from keeps
// the compiler to one instruction for each address, where it would take five.
template <int count, typename T, typename Visit>
__device__ inline void each_place(T *place, int32_t step, Visit visit) {
#pragma unroll
    for (int k = 0; k < count; k++, place += step) {
        asm("" : "+l"(place));
        visit(k, place);
    }
}

// Loads numbers that are needed only once.
template <typename T, int count>
__device__ inline void stream(const T *first, int32_t step, T (&numbers)[count]) {
    each_place<count>(first, step, [&](int k, const T *place) { numbers[k] = __ldcs(place); });
}

// Gives each row's writer the sums of its lanes.
template <typename T, int count>
__device__ inline void join(const rille_share &share, T (&sums)[count]) {
#pragma unroll 1
    for (int apart = share.spacing * share.slot_step / 2; apart >= share.spacing; apart /= 2)
#pragma unroll
        for (int e = 0; e < count; e++) sums[e] += __shfl_down_sync(all_lanes, sums[e], apart);
}

// A result is its own signal, so no fence is needed: until it is posted, all of its bits are set.
// That is a NaN, and a result that is NaN is posted as another.
__device__ inline bool is_pending(double value) { return __double2hiint(value) == -1; }
__device__ inline bool is_pending(float value) { return __float_as_int(value) == -1; }
__device__ inline void set_pending(double *place) { __stcg(place, __longlong_as_double(-1)); }
__device__ inline void set_pending(float *place) { __stcg(place, __int_as_float(-1)); }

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
__device__ inline void await(const T *results, int32_t apart, const int32_t (&row)[rows],
                             T (&value)[rows][count], rille_faults *faults) {
#pragma unroll
    for (int k = 0; k < rows; k++)
#pragma unroll
        for (int e = 0; e < count; e++) value[k][e] = 0;
    for (patience wait{faults};;) {
        bool is_due = false;
#pragma unroll
        for (int k = 0; k < rows; k++)
            each_place<count>(results + row[k], apart, [&](int e, const T *place) {
                if (row[k] >= 0) value[k][e] = peek(place);
            });
#pragma unroll
        for (int k = 0; k < rows; k++)
#pragma unroll
            for (int e = 0; e < count; e++) is_due |= is_pending(value[k][e]);
        if (!__any_sync(all_lanes, is_due) || !__all_sync(all_lanes, wait.lasts())) return;
    }
}

constexpr int waiting_threads = 128, waiting_warps = waiting_threads / warp_lanes;

// A warp's next turn among the slices by level, or their number when all are taken. Whatever it
// waits for is thus in the hands of a running warp, on a card of any size. The last ticket drawn
// leaves the count at zero.
__device__ inline uint32_t take_turn(const rille_bands &bands, int32_t slices) {
    const uint32_t last = slices + gridDim.x * waiting_warps - 1;
    return __shfl_sync(all_lanes, this_lane() == 0 ? atomicInc(bands.ticket, last) : 0, 0);
}

// Launches a kernel whose warps take such turns. Each warp that polls slows the others, so there
// are only enough to prepare some levels ahead.
template <typename Kernel, typename Job>
rille_status launch_by_level(const rille_queue *queue, const char *what, Kernel kernel,
                             const Job &job, int levels_ahead) {
    const int64_t slices = job.layout.slice_count,
                  warps = levels_ahead * rille_parts(slices, job.schedule.bands.level_count),
                  blocks = rille_smaller(rille_parts(rille_smaller(warps, slices), waiting_warps),
                                         8 * rille_cuda_of(queue->context)->processors);
    return launch(queue, what, kernel, {unsigned(blocks), waiting_threads}, job, queue->ending);
}
