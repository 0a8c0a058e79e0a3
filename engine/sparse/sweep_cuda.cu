// The two triangular sweeps, each as one kernel in which a block of threads takes a band; see
// bands.c. Its warps take the band's slices in turn. Each loads its blocks, then waits for the rows
// of other bands through the L2 cache, and last for the step before it, whose results are in shared
// memory. Only that last wait lies between one level and the next.
#include "sparse/slices_cuda.cuh"

// What the warps of a band share.
template <int size, typename Real>
struct band_state {
    static constexpr int warps = RILLE_BAND_WARPS(size), ring = 2 * warps * warp_lanes;
    // The rows of a step may be written while a result from this far back is read.
    static constexpr int reach = ring - warps / 2 * warp_lanes;

    Real recent[size][ring]; // the results, by their row modulo the ring's length
    int32_t first, count;    // of its slices, in the sweep's direction
    int32_t first_row, last_row;

    // Each step hands over to the next at a barrier of their own. A warp cannot come to a step
    // before it has left the one that had that barrier last.
    static constexpr int barriers = 16;
    static_assert(warps <= barriers);

    template <int side>
    __device__ static void wait_for_step_before(rille_step step) {
        __syncwarp();
        if (step.beside[side])
            asm volatile("bar.sync %0, %1;" ::"r"((step.number + side) % barriers),
                         "r"((step.slices + step.beside[side]) * warp_lanes)
                         : "memory");
    }

    template <int side>
    __device__ static void release_step_after(rille_step step) {
        __syncwarp();
        if (step.beside[!side])
            asm volatile("bar.arrive %0, %1;" ::"r"((step.number + !side) % barriers),
                         "r"((step.slices + step.beside[!side]) * warp_lanes)
                         : "memory");
    }
};

// A warp's turn in its band.
struct band_turn {
    rille_slice slice;
    rille_step step;
};

// Subtracts the products of some of each lane's slots, after the `done` slots of a row whose
// results come sooner.
template <int side, int batch, typename Stored, int size, typename Real>
__device__ inline void subtract_batch(const rille_sweep_job &job, band_state<size, Real> &band,
                                      const band_turn &turn, const rille_share &share, int32_t done,
                                      Real (&rest)[size]) {
    const rille_slice &slice = turn.slice;
    int32_t column[batch], far[batch], near[batch];
    Stored block[batch][size * size];
    Real value[batch][size];
#pragma unroll
    for (int k = 0; k < batch; k++) {
        const int32_t nth = done + k * share.slot_step + share.first_slot;
        const int32_t slot = side == RILLE_LOWER ? nth : slice.width[side] - 1 - nth;
        const bool exists = share.has_row && nth < slice.width[side];
        column[k] =
            exists ? __ldcs(job.layout.column[side] + rille_slot(&slice, side, share.row, slot))
                   : -1;
        // Any finite number can stand for a block whose vector is zero.
        stream(exists ? static_cast<const Stored *>(job.factors.triangle[side]) +
                            rille_slot_entry(&slice, side, share.row, slot, size)
                      : static_cast<const Stored *>(job.factors.diagonal) + share.row,
               exists ? slice.height : 0, block[k]);
    }
    const int32_t edge =
        side == RILLE_LOWER
            ? max(band.first_row, slice.first_row - band.reach)
            : min(band.last_row - band.reach, slice.first_row + slice.height - 1) + band.reach;
#pragma unroll
    for (int k = 0; k < batch; k++) {
        far[k] = (side == RILLE_LOWER ? column[k] < edge : column[k] > edge) ? column[k] : -1;
        near[k] = far[k] == column[k] ? -1 : column[k] & (band.ring - 1);
    }
    await(static_cast<const Real *>(side == RILLE_LOWER ? job.between : job.to), job.layout.rows,
          far, value, job.faults);
    if (done == 0) band.template wait_for_step_before<side>(turn.step);
#pragma unroll
    for (int k = 0; k < batch; k++)
#pragma unroll
        for (int e = 0; e < size; e++)
            if (near[k] >= 0) value[k][e] = band.recent[e][near[k]];
#pragma unroll
    for (int k = 0; k < batch; k++)
#pragma unroll
        for (int e = 0; e < size * size; e++) rest[e / size] -= block[k][e] * value[k][e % size];
}

// Forwards, between = inv(D) (from - L between); backwards, to = between - inv(D) U to. Each marks
// the other's results as pending.
template <int side, int size, typename Stored, typename Real>
__device__ inline void sweep_slice(const rille_sweep_job &job, band_state<size, Real> &band,
                                   const band_turn &turn) {
    constexpr bool forwards = side == RILLE_LOWER;
    constexpr int batch = RILLE_BATCH(size);
    const int32_t rows = job.layout.rows, width = turn.slice.width[side];
    const rille_share share = share_slots<size>(turn.slice, width);
    Stored inverse[size * size];
    Real given[size], rest[size] = {}, result[size];
    int32_t done = 0;
#pragma unroll 1
    for (; width - done > batch * share.slot_step; done += share.slot_step)
        subtract_batch<side, 1, Stored>(job, band, turn, share, done, rest);
    stream(static_cast<const Stored *>(job.factors.diagonal) + share.row, rows, inverse);
    stream(static_cast<const Real *>(forwards ? job.from : job.between) + share.row, rows, given);
    subtract_batch<side, batch, Stored>(job, band, turn, share, done, rest);
    join(share, rest);
#pragma unroll
    for (int e = 0; e < size; e++) {
        result[e] = forwards ? 0 : given[e];
#pragma unroll
        for (int k = 0; k < size; k++)
            result[e] += inverse[e * size + k] * (forwards ? given[k] + rest[k] : rest[k]);
        if (share.is_writer) band.recent[e][share.row & (band.ring - 1)] = result[e];
    }
    band.template release_step_after<side>(turn.step);
    if (!share.is_writer) return;
    each_place<size>(static_cast<Real *>(forwards ? job.between : job.to) + share.row, rows,
                     [&](int e, Real *place) { post(place, result[e]); });
    each_place<size>(static_cast<Real *>(forwards ? job.to : job.between) + share.row, rows,
                     [&](int, Real *place) { set_pending(place); });
}

// Bands are taken in order, so those that one waits for are running or done, on a card of any size.
template <int side, int size, typename Stored, typename Real>
static __global__ void __launch_bounds__(RILLE_BAND_WARPS(size) * warp_lanes, 1)
    sweep_kernel(const __grid_constant__ rille_sweep_job job, const int32_t *ending) {
    constexpr bool forwards = side == RILLE_LOWER;
    __shared__ band_state<size, Real> shared;
    // After a shuffle the address stays in a register, and is not worked out anew after each wait.
    auto &band = *static_cast<decltype(shared) *>(__cvta_shared_to_generic(
        __shfl_sync(all_lanes, uint32_t(__cvta_generic_to_shared(&shared)), 0)));
    const rille_bands &bands = job.schedule.bands;
    const rille_slicing &layout = job.layout;
    if (ending && *ending) return;
    if (threadIdx.x == 0) {
        const uint32_t ticket = atomicInc(bands.ticket, bands.count - 1);
        const int32_t *span = bands.first_slice + (forwards ? ticket : bands.count - 1 - ticket);
        band.first = forwards ? span[0] : span[1] - 1;
        band.count = span[1] - span[0];
        band.first_row = layout.first_row[span[0]];
        band.last_row = layout.first_row[span[1]] - 1;
    }
    __syncthreads();
    // The next turn's words are spread over the lanes, where they take one register until then.
    const int32_t *const list = this_lane() < 2    ? layout.first_row + this_lane()
                                : this_lane() < 4  ? layout.start[side] + this_lane() - 2
                                : this_lane() == 4 ? layout.home[side]
                                                   : reinterpret_cast<int32_t *>(bands.step_of);
    const auto fetch = [&](int32_t number) {
        return __ldg(list + band.first + (forwards ? 1 : -1) * min(number, band.count - 1));
    };
    const int warp = __shfl_sync(all_lanes, threadIdx.x / warp_lanes, 0);
    int32_t words = fetch(warp);
    for (int32_t number = warp; number < band.count; number += band.warps) {
        const auto word = [&](int lane) { return __shfl_sync(all_lanes, words, lane); };
        const int32_t step = word(5);
        band_turn turn = {{word(0)}};
        memcpy(&turn.step, &step, sizeof step);
        turn.slice.height = word(1) - turn.slice.first_row;
        turn.slice.start[side] = word(2), turn.slice.home[side] = word(4);
        turn.slice.width[side] = uint32_t(word(3) - turn.slice.start[side]) / turn.slice.height;
        words = fetch(number + band.warps);
        sweep_slice<side, size, Stored, Real>(job, band, turn);
    }
}

template <int size, typename Stored, typename Real>
static rille_status sweep(const rille_queue *queue, const rille_sweep_job &job) {
    const launch_shape shape = {unsigned(job.schedule.bands.count),
                                RILLE_BAND_WARPS(size) * warp_lanes};
    RILLE_TRY(launch(queue, "the forward sweep", sweep_kernel<RILLE_LOWER, size, Stored, Real>,
                     shape, job, queue->ending));
    return launch(queue, "the backward sweep", sweep_kernel<RILLE_UPPER, size, Stored, Real>, shape,
                  job, queue->ending);
}

rille_status rille_cuda_sweep(const rille_queue *queue, const rille_sweep_job *job) {
    RILLE_WITH_NARROW_SIZE(job->layout.block,
                           return (job->single ? sweep<size, float, float>
                                   : job->factors.single
                                       ? sweep<size, float, double>
                                       : sweep<size, double, double>)(queue, *job));
    return rille_cuda_sweep_wide(queue, job);
}
