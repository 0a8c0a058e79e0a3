// The two triangular sweeps, each as one kernel in which a block of threads takes a band; see
// bands.c. Its warps take the band's slices in turn. Each loads its blocks, then waits for the rows
// of other bands through the L2 cache, and last for the step before it, whose results are in shared
// memory. Only that last wait lies between one level and the next.
#include "sparse/slices_cuda.cuh"
#include <cuda/atomic>

// As many as their registers allow.
template <int size>
constexpr int band_threads = size == 1   ? 1024
                             : size <= 3 ? 512
                                         : 256;

// What the warps of a band share.
template <int size, typename Real>
struct band_state {
    static constexpr int ring = size <= 3 ? 1024 : 512;
    // The rows of a step may be written while a result from this far back is read.
    static constexpr int reach = ring - RILLE_STEP_SLICES * warp_lanes;

    Real recent[size][ring]; // the results, by their row modulo the ring's length
    int32_t done;            // slices. None is done before all those of earlier steps
    int32_t first, count;    // of its slices, in the sweep's direction
    int32_t first_row, last_row;

    __device__ auto progress() { return cuda::atomic_ref<int32_t, cuda::thread_scope_block>(done); }
};

// A warp's turn in its band.
struct band_turn {
    rille_slice slice;
    int32_t after; // the number of the band's slices that must be done first
};

// Adds the products of one batch of each lane's slots. Those whose results come last are the last.
template <int side, int size, typename Stored, typename Real>
__device__ inline void add_batch(const rille_sweep_job &job, band_state<size, Real> &band,
                                 const band_turn &turn, const rille_share &share, int32_t done,
                                 Real (&sum)[size]) {
    constexpr int batch = RILLE_BATCH(size);
    const rille_slice &slice = turn.slice;
    int32_t column[batch], far[batch];
    Stored block[batch][size * size];
    Real value[batch][size];
#pragma unroll
    for (int k = 0; k < batch; k++) {
        const int32_t nth = done + k * share.slot_step + share.first_slot;
        const int32_t slot = side == RILLE_LOWER ? nth : slice.width[side] - 1 - nth;
        const bool exists = share.has_row && nth < slice.width[side];
        const Stored *first = static_cast<const Stored *>(job.factors.triangle[side]) +
                              rille_slot_entry(&slice, side, share.row, slot, size);
        column[k] = exists
                        ? __ldcs(job.layout.column[side] + rille_slot(&slice, side, share.row, slot))
                        : -1;
#pragma unroll
        for (int e = 0; e < size * size; e++)
            block[k][e] = exists ? __ldcs(first + e * slice.height) : 0;
    }
    const int32_t edge = side == RILLE_LOWER
                             ? max(band.first_row, slice.first_row - band.reach)
                             : min(band.last_row - band.reach, slice.first_row + slice.height - 1) +
                                   band.reach;
#pragma unroll
    for (int k = 0; k < batch; k++)
        far[k] = (side == RILLE_LOWER ? column[k] < edge : column[k] > edge) ? column[k] : -1;
    // Each warp that polls the L2 cache slows the others, so those far ahead try only once.
    await(static_cast<const Real *>(side == RILLE_LOWER ? job.between : job.to), job.layout.rows,
          far, value, job.faults, [&] {
              while (band.progress().load(cuda::memory_order_relaxed) <
                     turn.after - job.schedule.bands.tune[2]) {
                  if (job.schedule.bands.tune[3]) __nanosleep(job.schedule.bands.tune[3]);
              }
          });
    if (job.schedule.bands.tune[3])
        while (band.progress().load(cuda::memory_order_relaxed) < turn.after - 4) __nanosleep(job.schedule.bands.tune[3]);
    while (band.progress().load(cuda::memory_order_acquire) < turn.after) {
    }
#pragma unroll
    for (int k = 0; k < batch; k++)
#pragma unroll
        for (int e = 0; e < size; e++)
            if (column[k] != far[k]) value[k][e] = band.recent[e][column[k] & (band.ring - 1)];
#pragma unroll
    for (int k = 0; k < batch; k++)
#pragma unroll
        for (int e = 0; e < size; e++) {
            Real product = block[k][e * size] * value[k][0];
#pragma unroll
            for (int j = 1; j < size; j++) product += block[k][e * size + j] * value[k][j];
            sum[e] += product;
        }
}

// Forwards, between = inv(D) (from - L between); backwards, to = between - inv(D) U to. Each marks
// the other's results as pending.
template <int side, int size, typename Stored, typename Real>
__device__ inline void sweep_slice(const rille_sweep_job &job, band_state<size, Real> &band,
                                   const band_turn &turn) {
    constexpr bool forwards = side == RILLE_LOWER;
    const rille_share share = share_slots<size>(turn.slice, turn.slice.width[side]);
    const int64_t rows = job.layout.rows;
    const Real *from = static_cast<const Real *>(forwards ? job.from : job.between) + share.row;
    Stored inverse[size * size];
    Real given[size], sum[size] = {}, result[size];
#pragma unroll
    for (int e = 0; e < size * size; e++)
        inverse[e] =
            __ldcs(static_cast<const Stored *>(job.factors.diagonal) + e * rows + share.row);
#pragma unroll
    for (int e = 0; e < size; e++) given[e] = share.is_writer ? __ldcg(from + e * rows) : 0;
    int32_t done = 0;
    do add_batch<side, size, Stored>(job, band, turn, share, done, sum);
    while ((done += RILLE_BATCH(size) * share.slot_step) < turn.slice.width[side]);
    join(share, sum);
#pragma unroll
    for (int e = 0; e < size; e++) {
        result[e] = forwards ? 0 : given[e];
#pragma unroll
        for (int k = 0; k < size; k++)
            result[e] += inverse[e * size + k] * (forwards ? given[k] - sum[k] : -sum[k]);
        if (share.is_writer) band.recent[e][share.row & (band.ring - 1)] = result[e];
    }
    __syncwarp();
    if (job.schedule.bands.tune[4]) {
        if (this_lane() == 0) band.progress().fetch_add(1, cuda::memory_order_relaxed);
    } else if (this_lane() == 0) band.progress().fetch_add(1, cuda::memory_order_release);
    if (!share.is_writer) return;
#pragma unroll
    for (int e = 0; e < size; e++)
        post(static_cast<Real *>(forwards ? job.between : job.to) + e * rows + share.row, result[e]);
#pragma unroll
    for (int e = 0; e < size; e++)
        set_pending(static_cast<Real *>(forwards ? job.to : job.between) + e * rows + share.row);
}

// Bands are taken in order, so those that one waits for are running or done, on a card of any size.
template <int side, int size, typename Stored, typename Real>
static __global__ void __launch_bounds__(band_threads<size>, 1)
    sweep_kernel(const __grid_constant__ rille_sweep_job job, const int32_t *ending) {
    constexpr bool forwards = side == RILLE_LOWER;
    constexpr int warps = band_threads<size> / warp_lanes;
    __shared__ band_state<size, Real> band;
    const rille_bands &bands = job.schedule.bands;
    if (ending && *ending) return;
    if (threadIdx.x == 0) {
        const uint32_t ticket = atomicInc(bands.ticket, bands.count - 1);
        const int32_t *span = bands.first_slice + (forwards ? ticket : bands.count - 1 - ticket);
        band.done = 0, band.first = forwards ? span[0] : span[1] - 1, band.count = span[1] - span[0];
        band.first_row = job.layout.first_row[span[0]];
        band.last_row = job.layout.first_row[span[1]] - 1;
    }
    __syncthreads();
    const rille_slicing &layout = job.layout;
    // The next turn's words are spread over the lanes, where they take one register until then.
    const int32_t *const list = this_lane() < 2   ? layout.first_row + this_lane()
                                : this_lane() < 4 ? layout.start[side] + this_lane() - 2
                                                  : layout.home[side];
    const auto fetch = [&](int32_t number) {
        number = min(number, band.count - 1);
        const int32_t index = forwards ? band.first + number : band.first - number;
        return this_lane() < 5 ? __ldg(list + index) : int32_t(__ldg(bands.peers[side] + index));
    };
    int32_t words = fetch(threadIdx.x / warp_lanes);
    for (int32_t number = threadIdx.x / warp_lanes; number < band.count; number += warps) {
        const auto word = [&](int lane) { return __shfl_sync(all_lanes, words, lane); };
        band_turn turn = {{word(0)}, number - word(5)};
        turn.slice.height = word(1) - turn.slice.first_row;
        turn.slice.start[side] = word(2), turn.slice.home[side] = word(4);
        turn.slice.width[side] = uint32_t(word(3) - turn.slice.start[side]) / turn.slice.height;
        words = fetch(number + warps);
        sweep_slice<side, size, Stored, Real>(job, band, turn);
    }
}

template <int size, typename Stored, typename Real>
static rille_status sweep(const rille_queue *queue, const rille_sweep_job &job) {
    const launch_shape shape = {unsigned(job.schedule.bands.count), band_threads<size>};
    RILLE_TRY(launch(queue, "the forward sweep", sweep_kernel<RILLE_LOWER, size, Stored, Real>,
                     shape, job, queue->ending));
    return launch(queue, "the backward sweep", sweep_kernel<RILLE_UPPER, size, Stored, Real>, shape,
                  job, queue->ending);
}

rille_status rille_cuda_sweep(const rille_queue *queue, const rille_sweep_job *job) {
    RILLE_WITH_NARROW_SIZE(job->layout.block,
                           return (job->single           ? sweep<size, float, float>
                                   : job->factors.single ? sweep<size, float, double>
                                                         : sweep<size, double, double>)(queue, *job));
    return rille_cuda_sweep_wide(queue, job);
}
