// The factorisations, each as one kernel whose warps wait for the rows that they depend on.
#include "sparse/slices_cuda.cuh"
#include <cuda/atomic>

// Takes L inv(D) U from the pivot, for each lower block and the block that faces it.
template <int size, typename Real>
__device__ inline void reduce_pivot(const rille_factor_job &job, const rille_slice &slice,
                                    const lane_share &share, double (&pivot)[size * size]) {
    constexpr int batch = size <= 3 ? 3 : 1, area = size * size;
    const int32_t width = slice.width[RILLE_LOWER];
    for (int32_t done = 0; done < width; done += batch * share.slot_step) {
        int32_t column[batch];
        double lower[batch][area], upper[batch][area];
        Real inverse[batch][area];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            const int32_t turn = done + k * share.slot_step + share.first_slot;
            const int32_t slot = rille_slot(&slice, RILLE_LOWER, share.row, turn);
            const int64_t mirror = share.has_row && turn < width ? job.layout.mirror[slot] : -1;
            const Real *first = static_cast<const Real *>(job.blocks.triangle[RILLE_LOWER]) +
                                rille_slot_entry(&slice, RILLE_LOWER, share.row, turn, size);
            column[k] = mirror >= 0 ? job.layout.column[RILLE_LOWER][slot] : -1;
#pragma unroll
            for (int e = 0; e < area; e++) {
                lower[k][e] = mirror >= 0 ? __ldcs(first + e * slice.height) : 0;
                upper[k][e] =
                    mirror >= 0 ? __ldca(static_cast<const Real *>(job.values) + mirror * area + e)
                                : 0;
            }
        }
        await(static_cast<const Real *>(job.inverse), job.layout.rows, column, inverse, job.faults);
#pragma unroll
        for (int k = 0; k < batch; k++) {
            double earlier[area], multiplier[area] = {};
            rille_block_load(size, inverse[k], sizeof(Real) == 4, 0, 1, earlier);
            rille_block_add_product(size, 1, lower[k], earlier, multiplier);
            rille_block_add_product(size, -1, multiplier, upper[k], pivot);
        }
    }
    share.join(pivot);
}

// Where only the pivots change, a lane can take a row, as in a sweep.
template <int size, typename Real>
static __global__ void __launch_bounds__(waiting_threads)
    pivots_kernel(const __grid_constant__ rille_factor_job job, const int32_t *) {
    for (int turn = this_warp(); turn < job.layout.slice_count; turn += count_warps()) {
        const rille_slice slice = job.layout.slices[turn];
        const lane_share share(slice, slice.width[RILLE_LOWER]);
        double pivot[size * size] = {}, inverse[size * size];
        if (share.is_writer) rille_diagonal_load(&job, size, job.blocks.diagonal, share.row, pivot);
        rille_replace_zeros(size, job.replace_zeros && share.is_writer, pivot);
        reduce_pivot<size, Real>(job, slice, share, pivot);
        if (!share.is_writer) continue;
        if (size == 1) rille_replace_cancelled(&job, share.row, pivot);
        if (!rille_block_invert(size, sizeof(Real) == 4, pivot, inverse))
            rille_report_singular(job.faults, job.order[share.row]);
#pragma unroll
        for (int e = 0; e < size * size; e++)
            post(static_cast<Real *>(job.inverse) + int64_t(e) * job.layout.rows + share.row,
                 Real(inverse[e]));
    }
}

using ready_flag = cuda::atomic_ref<int32_t, cuda::thread_scope_device>;

// In general a warp takes a row, and shares out the blocks of each earlier row.
template <int size>
static __global__ void __launch_bounds__(waiting_threads)
    eliminate_kernel(const __grid_constant__ rille_factor_job job, const int32_t *) {
    for (int64_t turn = this_warp(); turn < job.layout.rows; turn += count_warps()) {
        const int32_t row = int32_t(turn);
        const rille_slice slice = job.layout.slices[job.layout.slice_of[row]];
        if (this_lane() == 0) rille_row_begin(&job, size, row);
        for (int32_t k = 0; k < slice.width[RILLE_LOWER]; k++) {
            const int32_t earlier =
                job.layout.column[RILLE_LOWER][rille_slot(&slice, RILLE_LOWER, row, k)];
            if (earlier < 0) break;
            patience wait{job.faults};
            while (this_lane() == 0 &&
                   !ready_flag(job.ready[earlier]).load(cuda::memory_order_acquire) &&
                   wait.lasts()) {
            }
            __syncwarp();
            rille_row_eliminate(&job, size, &slice, row, k, earlier, this_lane(), warp_lanes);
        }
        __syncwarp();
        if (this_lane() != 0) continue;
        rille_row_end(&job, size, row);
        ready_flag(job.ready[row]).store(1, cuda::memory_order_release);
    }
}

static rille_status fill(const rille_queue *queue, void *memory, int byte, int64_t bytes) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    return rille_cuda_queued(cuda, cudaMemsetAsync(memory, byte, bytes, cuda->stream),
                             "the factorisation", queue->err);
}

template <int size>
static rille_status factorise(const rille_queue *queue, const rille_factor_job &job) {
    const char *what = "the factorisation";
    const int64_t rows = job.layout.rows, vector_bytes = rows * size * (job.blocks.single ? 4 : 8);
    RILLE_TRY(fill(queue, job.between, 0xff, vector_bytes));
    if (!job.diagonal_only) {
        RILLE_TRY(fill(queue, job.ready, 0, rows * sizeof *job.ready));
        return launch_waiting<eliminate_kernel<size>>(queue, job, rows, what);
    }
    RILLE_TRY(fill(queue, job.inverse, 0xff, vector_bytes * size));
    if (job.blocks.single)
        return launch_waiting<pivots_kernel<size, float>>(queue, job, job.layout.slice_count, what);
    return launch_waiting<pivots_kernel<size, double>>(queue, job, job.layout.slice_count, what);
}

rille_status rille_cuda_factorise(const rille_queue *queue, const rille_factor_job *job) {
    RILLE_WITH_SIZE(job->layout.block, return factorise<size>(queue, *job));
    return RILLE_OK;
}
