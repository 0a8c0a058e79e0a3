// The factorisation, as one kernel whose warps take the slices by level, and wait for the rows that
// they depend on. A row's inverse is its signal. Whatever else it has changed is fenced before
// that, and is read only afterwards, from the L2 cache.
#include "sparse/slices_cuda.cuh"

template <int size, typename Real>
__device__ inline void peek_upper(const rille_factor_job &job, int64_t first, int32_t step,
                                  bool exists, double *block) {
    const Real *numbers = static_cast<const Real *>(job.blocks.triangle[RILLE_UPPER]) + first;
    each_place<size * size>(numbers, step,
                            [&](int e, const Real *place) { block[e] = exists ? peek(place) : 0; });
}

// One number of each inverse is enough to poll.
template <typename Real, int batch>
__device__ inline void await_rows(const rille_factor_job &job, const int32_t (&rows)[batch]) {
    Real signals[batch][1];
    await(static_cast<const Real *>(job.inverse), 0, rows, signals, job.faults);
}

template <int size, typename Real>
__device__ inline void find_multiplier(const double *lower, const Real *inverse,
                                       double *multiplier) {
    double earlier[size * size];
    rille_block_load(size, inverse, sizeof(Real) == 4, 0, 1, earlier);
    rille_block_multiply(size, lower, earlier, multiplier);
}

// Changes the blocks off the diagonal for each row's lower slot k. The row's lanes share the
// triangles, and look for their first before they wait.
template <int size, typename Real>
__device__ inline void close_triangles(const rille_factor_job &job, const rille_slice &slice,
                                       const rille_share &share, int32_t k, int32_t earlier) {
    constexpr bool single = sizeof(Real) == 4;
    const rille_slicing *layout = &job.layout;
    const rille_row_pair pair = {slice, rille_slice_of(layout, max(earlier, 0)), share.row,
                                 earlier};
    rille_triangle found = {share.first_slot};
    double block[size * size], upper[size * size], multiplier[size * size];
    bool has_one = earlier >= 0 && rille_find_triangle(layout, &pair, share.slot_step, &found);
    const int32_t rows[] = {has_one ? earlier : -1};
    Real inverse[1][size * size];
    rille_block_load(size, job.blocks.triangle[RILLE_LOWER], single,
                     rille_slot_entry(&slice, RILLE_LOWER, share.row, k, size), slice.height,
                     block);
    await(static_cast<const Real *>(job.inverse), layout->rows, rows, inverse, job.faults);
    find_multiplier<size>(block, inverse[0], multiplier);
    for (; has_one; has_one = rille_find_triangle(layout, &pair, share.slot_step, &found)) {
        void *numbers = job.blocks.triangle[found.side];
        const int64_t first = rille_slot_entry(&slice, found.side, share.row, found.target, size);
        rille_block_load(size, numbers, single, first, slice.height, block);
        peek_upper<size, Real>(
            job, rille_slot_entry(&pair.above, RILLE_UPPER, earlier, found.upper, size),
            pair.above.height, true, upper);
        rille_block_subtract_product(size, multiplier, upper, block);
        rille_block_store(size, numbers, single, first, slice.height, block);
    }
    __syncwarp();
}

// Gives whether the slice has changed.
template <int size, typename Real>
__device__ inline bool eliminate(const rille_factor_job &job, const rille_slice &slice) {
    const rille_share share = rille_share_of(&slice, this_lane(), warp_lanes, warp_lanes);
    bool has_changed = false;
    for (int32_t k = 0; k < slice.width[RILLE_LOWER]; k++) {
        const int32_t slot = rille_slot(&slice, RILLE_LOWER, share.row, k),
                      column = job.layout.column[RILLE_LOWER][slot];
        const bool closes = share.has_row && job.closes[slot];
        if (!__any_sync(all_lanes, closes)) continue;
        close_triangles<size, Real>(job, slice, share, k, closes ? column : -1);
        has_changed = true;
    }
    return has_changed;
}

// The blocks that face one batch of a lane's lower slots.
template <int size>
struct facing_blocks {
    static constexpr int batch = size <= 3 ? RILLE_BATCH(size) : 1;
    int32_t done;       // slots before the batch
    int32_t row[batch]; // or -1 where there is none
    int64_t first[batch];
    int32_t step[batch];

    __device__ int32_t slot(const rille_share &share, int n) const {
        return done + n * share.slot_step + share.first_slot;
    }

    __device__ void find(const rille_slicing *layout, const rille_slice &slice,
                         const rille_share &share) {
        rille_slice above[batch];
#pragma unroll
        for (int n = 0; n < batch; n++) {
            const int32_t k = slot(share, n);
            row[n] =
                share.has_row && k < slice.width[RILLE_LOWER]
                    ? layout->column[RILLE_LOWER][rille_slot(&slice, RILLE_LOWER, share.row, k)]
                    : -1;
        }
#pragma unroll
        for (int n = 0; n < batch; n++) above[n] = rille_slice_of(layout, max(row[n], 0));
#pragma unroll
        for (int n = 0; n < batch; n++) {
            const int32_t k =
                row[n] < 0 ? -1
                           : rille_find_slot(layout, &above[n], RILLE_UPPER, row[n], share.row);
            first[n] = rille_slot_entry(&above[n], RILLE_UPPER, row[n], k, size);
            step[n] = above[n].height;
            if (k < 0) row[n] = -1;
        }
    }
};

// Takes L inv(D) U from the pivot. Where no block changes, all are loaded before the wait.
template <int size, typename Real>
__device__ inline void reduce_pivot(const rille_factor_job &job, const rille_slice &slice,
                                    const rille_share &share, const facing_blocks<size> &facing,
                                    double *pivot) {
    constexpr int batch = facing_blocks<size>::batch, area = size * size;
    double lower[batch][area], upper[batch][area];
    Real inverse[batch][area];
#pragma unroll
    for (int n = 0; n < batch; n++) {
        const Real *first =
            static_cast<const Real *>(job.blocks.triangle[RILLE_LOWER]) +
            rille_slot_entry(&slice, RILLE_LOWER, share.row, facing.slot(share, n), size);
#pragma unroll
        for (int e = 0; e < area; e++)
            lower[n][e] = facing.row[n] < 0 ? 0 : first[e * slice.height];
    }
    if (job.closes) await_rows<Real>(job, facing.row);
#pragma unroll
    for (int n = 0; n < batch; n++)
        peek_upper<size, Real>(job, facing.first[n], facing.step[n], facing.row[n] >= 0, upper[n]);
    await(static_cast<const Real *>(job.inverse), job.layout.rows, facing.row, inverse, job.faults);
#pragma unroll
    for (int n = 0; n < batch; n++) {
        double multiplier[area];
        find_multiplier<size>(lower[n], inverse[n], multiplier);
        rille_block_subtract_product(size, multiplier, upper[n], pivot);
    }
}

template <int size, typename Real>
__device__ inline void factorise_slice(const rille_factor_job &job, const rille_slice &slice) {
    const int32_t width = slice.width[RILLE_LOWER];
    const rille_share share = share_slots<size>(slice, width);
    double pivot[size * size] = {}, inverse[size * size];
    facing_blocks<size> facing;
    bool has_changed = false;
    if (share.is_writer) rille_pivot_begin(&job, size, share.row, pivot);
    for (facing.done = 0; facing.done < width; facing.done += facing.batch * share.slot_step) {
        facing.find(&job.layout, slice, share);
        // After the first search, which is thus over before the first wait.
        if (facing.done == 0 && job.closes) has_changed = eliminate<size, Real>(job, slice);
        reduce_pivot<size, Real>(job, slice, share, facing, pivot);
    }
    join(share, pivot);
    if (has_changed) __threadfence();
    __syncwarp();
    if (!share.is_writer) return;
    rille_pivot_invert(&job, size, share.row, pivot, inverse);
#pragma unroll
    for (int e = 0; e < size * size; e++)
        post(static_cast<Real *>(job.inverse) + int64_t(e) * job.layout.rows + share.row,
             Real(inverse[e]));
}

template <int size, typename Real>
static __global__ void __launch_bounds__(waiting_threads)
    factorise_kernel(const __grid_constant__ rille_factor_job job, const int32_t *) {
    const rille_bands &bands = job.schedule.bands;
    const uint32_t count = job.layout.slice_count;
    __builtin_assume(job.layout.interleaved);
    for (uint32_t turn; (turn = take_turn(bands, count)) < count;)
        factorise_slice<size, Real>(job, rille_slice_at(&job.layout, bands.by_level[turn]));
}

static rille_status set_all_pending(const rille_queue *queue, void *memory, int64_t bytes) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    return rille_cuda_queued(cuda, cudaMemsetAsync(memory, 0xff, bytes, cuda->stream),
                             "the factorisation", queue->err);
}

// A long row has much to do before its last wait, so with triangles the warps start further ahead.
rille_status rille_cuda_factorise(const rille_queue *queue, const rille_factor_job *job) {
    const int64_t block = job->layout.block,
                  vector_bytes = job->layout.rows * block * (job->blocks.single ? 4 : 8);
    RILLE_TRY(set_all_pending(queue, job->between, vector_bytes));
    RILLE_TRY(set_all_pending(queue, job->inverse, vector_bytes * block));
    RILLE_WITH_NARROW_SIZE(block, return launch_by_level(queue, "the factorisation",
                                                         job->blocks.single
                                                             ? factorise_kernel<size, float>
                                                             : factorise_kernel<size, double>,
                                                         *job, job->closes ? 64 : 8));
    return rille_cuda_factorise_wide(queue, job);
}
