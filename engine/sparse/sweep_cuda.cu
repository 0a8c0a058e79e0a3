// The two triangular sweeps, each as one kernel. A warp loads its slice's blocks, and only then
// waits for the rows that it depends on, so a level costs one trip through the L2 cache.
#include "sparse/slices_cuda.cuh"

// How many of a row's blocks fit in registers together.
template <int size>
constexpr int batch = size <= 2   ? 4
                      : size == 3 ? 3
                      : size == 4 ? 2
                                  : 1;

// Adds a triangle's products with the results. The slots whose results come last are taken last.
template <int side, int size, typename Stored, typename Real>
__device__ inline void add_triangle(const rille_sweep_job &job, const rille_slice &slice,
                                    const lane_share &share, const Real *results,
                                    Real (&sum)[size]) {
    const int32_t width = slice.width[side];
    for (int32_t done = 0; done < width; done += batch<size> * share.slot_step) {
        int32_t column[batch<size>];
        Stored block[batch<size>][size * size];
        Real value[batch<size>][size];
#pragma unroll
        for (int k = 0; k < batch<size>; k++) {
            const int32_t turn = done + k * share.slot_step + share.first_slot;
            const int32_t slot = side == RILLE_LOWER ? turn : width - 1 - turn;
            const bool exists = share.has_row && turn < width;
            const Stored *first = static_cast<const Stored *>(job.factors.triangle[side]) +
                                  rille_slot_entry(&slice, side, share.row, slot, size);
            column[k] =
                exists ? __ldcs(job.layout.column[side] + rille_slot(&slice, side, share.row, slot))
                       : -1;
#pragma unroll
            for (int e = 0; e < size * size; e++)
                block[k][e] = exists ? __ldcs(first + e * slice.height) : 0;
        }
        await(results, job.layout.rows, column, value, job.faults);
#pragma unroll
        for (int k = 0; k < batch<size>; k++)
#pragma unroll
            for (int e = 0; e < size; e++) {
                Real product = block[k][e * size] * value[k][0];
#pragma unroll
                for (int j = 1; j < size; j++) product += block[k][e * size + j] * value[k][j];
                sum[e] += product;
            }
    }
    share.join(sum);
}

// Forwards, between = inv(D) (from - L between); backwards, to = between - inv(D) U to. Each marks
// the other's results as pending.
template <int side, int size, typename Stored, typename Real>
__device__ inline void sweep_slice(const rille_sweep_job &job, const rille_slice &slice) {
    constexpr bool forwards = side == RILLE_LOWER;
    const lane_share share(slice, slice.width[side]);
    const int64_t rows = job.layout.rows;
    const Real *from = static_cast<const Real *>(forwards ? job.from : job.between) + share.row;
    Real *results = static_cast<Real *>(forwards ? job.between : job.to);
    Real *other = static_cast<Real *>(forwards ? job.to : job.between) + share.row;
    Stored inverse[size * size];
    Real given[size], sum[size] = {};
#pragma unroll
    for (int e = 0; e < size * size; e++)
        inverse[e] =
            __ldcs(static_cast<const Stored *>(job.factors.diagonal) + e * rows + share.row);
#pragma unroll
    for (int e = 0; e < size; e++) given[e] = share.is_writer ? __ldcg(from + e * rows) : 0;
    add_triangle<side, size, Stored>(job, slice, share, results, sum);
    if (!share.is_writer) return;
#pragma unroll
    for (int e = 0; e < size; e++) {
        Real result = forwards ? 0 : given[e];
#pragma unroll
        for (int k = 0; k < size; k++)
            result += inverse[e * size + k] * (forwards ? given[k] - sum[k] : -sum[k]);
        post(results + e * rows + share.row, result);
    }
#pragma unroll
    for (int e = 0; e < size; e++) set_pending(other + e * rows);
}

template <int side, int size, typename Stored, typename Real>
static __global__ void __launch_bounds__(waiting_threads)
    sweep_kernel(const __grid_constant__ rille_sweep_job job, const int32_t *ending) {
    const int count = job.layout.slice_count;
    const auto slice_for = [&](int turn) {
        turn = min(turn, count - 1);
        return job.layout.slices[side == RILLE_LOWER ? turn : count - 1 - turn];
    };
    rille_slice next = slice_for(this_warp());
    if (ending && *ending) return;
    for (int turn = this_warp(); turn < count; turn += count_warps()) {
        const rille_slice slice = next;
        next = slice_for(turn + count_warps());
        sweep_slice<side, size, Stored, Real>(job, slice);
    }
}

template <int size, typename Stored, typename Real>
static rille_status sweep(const rille_queue *queue, const rille_sweep_job &job) {
    RILLE_TRY((launch_waiting<sweep_kernel<RILLE_LOWER, size, Stored, Real>>(
        queue, job, job.layout.slice_count, "the forward sweep")));
    return launch_waiting<sweep_kernel<RILLE_UPPER, size, Stored, Real>>(
        queue, job, job.layout.slice_count, "the backward sweep");
}

rille_status rille_cuda_sweep(const rille_queue *queue, const rille_sweep_job *job) {
    RILLE_WITH_SIZE(job->layout.block,
                    return (job->single           ? sweep<size, float, float>
                            : job->factors.single ? sweep<size, float, double>
                                                  : sweep<size, double, double>)(queue, *job));
    return RILLE_OK;
}
