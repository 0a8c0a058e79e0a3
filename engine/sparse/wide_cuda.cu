// Products, sweeps and the factorisation for wide blocks, whose size is a variable. The layout is
// plain BSR, as on the CPU, and a warp takes a row.
#include "sparse/slices_cuda.cuh"

constexpr int most = RILLE_SPARSE_MAX_BLOCK, half_warp = warp_lanes / 2, levels_ahead = 4;
static_assert(most <= half_warp);

// Each half of a warp multiplies a block by a vector. A lane has a line of the one, and an element
// of the other.
__device__ inline int this_line() { return this_lane() % half_warp; }
__device__ inline int this_half() { return this_lane() / half_warp; }

template <typename Stored>
struct block_line {
    Stored entry[most];

    // A block of -1 is zero.
    __device__ block_line(const void *blocks, int64_t which, int size) {
        const Stored *first =
            static_cast<const Stored *>(blocks) + (which * size + this_line()) * size;
#pragma unroll
        for (int j = 0; j < most; j++)
            entry[j] = which >= 0 && this_line() < size && j < size ? __ldg(first + j) : 0;
    }

    template <typename Real>
    __device__ Real times(Real element) const {
        Real sum = 0;
#pragma unroll
        for (int j = 0; j < most; j++)
            sum += entry[j] * __shfl_sync(all_lanes, element, j, half_warp);
        return sum;
    }
};

template <typename Real>
__device__ inline Real add_halves(Real own) {
    return own + __shfl_xor_sync(all_lanes, own, half_warp);
}

template <typename Real>
static __global__ void __launch_bounds__(waiting_threads)
    product_kernel(const __grid_constant__ rille_product_job job, const int32_t *ending) {
    const int32_t row = this_warp(), size = job.layout.block;
    if (row >= job.layout.rows || (ending && *ending)) return;
    const Real *x = static_cast<const Real *>(job.x);
    const auto product = [&](const void *blocks, int64_t which, int32_t column) {
        double element = 0;
        if (which >= 0 && this_line() < size && !job.pressures)
            element = x[int64_t(column) * size + this_line()];
        if (which >= 0 && this_line() == job.pressure && job.pressures)
            element = job.pressures[column];
        return block_line<Real>(blocks, which, size).times(element);
    };
    double sum = product(job.blocks.diagonal, this_half() ? -1 : row, row);
    for (int side = 0; side < 2; side++)
        for (int64_t done = job.layout.start[side][row], end = job.layout.start[side][row + 1];
             done < end; done += 2) {
            const int64_t slot = done + this_half() < end ? done + this_half() : -1;
            sum += product(job.blocks.triangle[side], slot,
                           slot < 0 ? 0 : job.layout.column[side][slot]);
        }
    sum = add_halves(sum);
    const int64_t i = int64_t(row) * size + this_lane();
    if (this_lane() < size) rille_store(job.to, job.to_single, i, job.pressures ? x[i] - sum : sum);
}

rille_status rille_cuda_multiply_wide(const rille_queue *queue, const rille_product_job *job) {
    return launch(queue, "a sparse product",
                  job->blocks.single ? product_kernel<float> : product_kernel<double>,
                  {unsigned(rille_parts(job->layout.rows, waiting_warps)), waiting_threads}, *job,
                  queue->ending);
}

// One number for each lane, or zero where `is_wanted` is false.
template <typename Real>
__device__ inline Real await_one(const Real *place, bool is_wanted, rille_faults *faults) {
    const int32_t offset[] = {is_wanted ? 0 : -1};
    Real value[1][1];
    await(place, 0, offset, value, faults);
    return value[0][0];
}

// The formulas and the signals are those of sweep_cuda.cu.
template <int side, typename Stored, typename Real>
__device__ inline void sweep_row(const rille_sweep_job &job, int32_t row) {
    constexpr bool forwards = side == RILLE_LOWER;
    const int size = job.layout.block;
    const bool has_line = this_line() < size;
    const rille_slice slice = rille_slice_at(&job.layout, row);
    const int64_t own = int64_t(row) * size + this_line();
    Real *results = static_cast<Real *>(forwards ? job.between : job.to);
    const block_line<Stored> inverse(job.factors.diagonal, row, size);
    const Real given =
        has_line ? __ldcg(static_cast<const Real *>(forwards ? job.from : job.between) + own) : 0;
    Real sum = 0;
    for (int32_t done = 0; done < slice.width[side]; done += 2) {
        const int32_t nth = done + this_half(), k = forwards ? nth : slice.width[side] - 1 - nth;
        const bool exists = nth < slice.width[side];
        const int64_t column = exists ? job.layout.column[side][slice.start[side] + k] : 0;
        const block_line<Stored> block(job.factors.triangle[side],
                                       exists ? slice.home[side] + k : -1, size);
        sum += block.times(
            await_one(results + column * size + this_line(), exists && has_line, job.faults));
    }
    sum = add_halves(sum);
    const Real result = forwards ? inverse.times(given - sum) : given - inverse.times(sum);
    if (this_lane() >= size) return;
    post(results + own, result);
    set_pending(static_cast<Real *>(forwards ? job.to : job.between) + own);
}

template <int side, typename Stored, typename Real>
static __global__ void __launch_bounds__(waiting_threads)
    sweep_kernel(const __grid_constant__ rille_sweep_job job, const int32_t *ending) {
    const rille_bands &bands = job.schedule.bands;
    const uint32_t count = job.layout.rows;
    if (ending && *ending) return;
    for (uint32_t turn; (turn = take_turn(bands, count)) < count;)
        sweep_row<side, Stored, Real>(
            job, bands.by_level[side == RILLE_LOWER ? turn : count - 1 - turn]);
}

template <int side>
static rille_status sweep(const rille_queue *queue, const rille_sweep_job &job) {
    return launch_by_level(queue, "a sweep",
                           job.single           ? sweep_kernel<side, float, float>
                           : job.factors.single ? sweep_kernel<side, float, double>
                                                : sweep_kernel<side, double, double>,
                           job, levels_ahead);
}

rille_status rille_cuda_sweep_wide(const rille_queue *queue, const rille_sweep_job *job) {
    RILLE_TRY(sweep<RILLE_LOWER>(queue, *job));
    return sweep<RILLE_UPPER>(queue, *job);
}

// A warp's blocks in shared memory, whose entries its lanes share.
struct workspace {
    double pivot[most * most], left[most * most], right[most * most], multiplier[most * most];
};

// Calls body(e) for each entry, after all that the warp has done so far.
template <typename Body>
__device__ inline void each_entry(int size, Body body) {
    __syncwarp();
    for (int e = this_lane(); e < size * size; e += warp_lanes) body(e);
}

__device__ inline double entry_of_product(int size, const double *a, const double *b, int e) {
    double sum = 0;
    for (int k = 0; k < size; k++) sum += a[e / size * size + k] * b[k * size + e % size];
    return sum;
}

// rest -= the multiplier times the earlier row's upper block k
template <typename Real, typename Rest>
__device__ inline void subtract_upper(const rille_factor_job &job, workspace &own,
                                      const rille_slice &above, int32_t k, Rest *rest) {
    const int size = job.layout.block;
    const Real *upper = static_cast<const Real *>(job.blocks.triangle[RILLE_UPPER]) +
                        rille_slot_entry(&above, RILLE_UPPER, above.first_row, k, size);
    each_entry(size, [&](int e) { own.right[e] = peek(upper + e); });
    each_entry(size,
               [&](int e) { rest[e] -= entry_of_product(size, own.multiplier, own.right, e); });
}

template <typename Real>
__device__ inline void eliminate(const rille_factor_job &job, workspace &own,
                                 const rille_slice &slice, int32_t k) {
    const rille_slicing *layout = &job.layout;
    const int32_t size = layout->block, row = slice.first_row, slot = slice.start[RILLE_LOWER] + k,
                  earlier = layout->column[RILLE_LOWER][slot];
    const rille_row_pair pair = {slice, rille_slice_at(layout, earlier), row, earlier};
    const int32_t facing = rille_find_slot(layout, &pair.above, RILLE_UPPER, earlier, row);
    const auto block_at = [&](int side, int32_t nth) {
        return static_cast<Real *>(job.blocks.triangle[side]) +
               rille_slot_entry(&slice, side, row, nth, size);
    };
    const Real *inverse = static_cast<const Real *>(job.inverse) + int64_t(earlier) * size * size;
    each_entry(size, [&](int e) { own.left[e] = block_at(RILLE_LOWER, k)[e]; });
    for (int e = this_lane(); e - this_lane() < size * size; e += warp_lanes) {
        const double entry = await_one(inverse + e, e < size * size, job.faults);
        if (e < size * size) own.right[e] = entry;
    }
    each_entry(size,
               [&](int e) { own.multiplier[e] = entry_of_product(size, own.left, own.right, e); });
    if (facing >= 0) subtract_upper<Real>(job, own, pair.above, facing, own.pivot);
    if (!job.closes || !job.closes[slot]) return;
    for (rille_triangle found = {}; rille_find_triangle(layout, &pair, 1, &found);)
        subtract_upper<Real>(job, own, pair.above, found.upper, block_at(found.side, found.target));
}

// Gauss-Jordan as in block.h. A lane has one column of the pivot, or of `left`, which begins as the
// identity. At the end `left` is the inverse, but for a division by the pivot's diagonal.
__device__ inline void diagonalise(int size, workspace &own) {
    double *mine = (this_half() ? own.left : own.pivot) + this_line(), *multipliers = own.right;
    each_entry(size, [&](int e) { own.left[e] = e % (size + 1) == 0; });
    for (int column = 0; column < size; column++) {
        const double *entries = own.pivot + column;
        int best = column;
        __syncwarp();
        for (int row = column + 1; row < size; row++)
            if (fabs(entries[row * size]) > fabs(entries[best * size])) best = row;
        if (this_lane() < size)
            multipliers[this_lane()] =
                entries[(this_lane() == best ? column : this_lane()) * size] / entries[best * size];
        __syncwarp();
        if (this_line() >= size) continue;
        const double chosen = mine[best * size];
        mine[best * size] = mine[column * size];
        mine[column * size] = chosen;
        for (int row = 0; row < size && (this_half() || this_line() > column); row++)
            if (row != column) mine[row * size] -= multipliers[row] * chosen;
    }
}

template <typename Real>
__device__ inline void factorise_row(const rille_factor_job &job, workspace &own, int32_t row) {
    const int size = job.layout.block;
    const int64_t first = int64_t(row) * size * size;
    const rille_slice slice = rille_slice_at(&job.layout, row);
    bool is_finite = true;
    each_entry(size, [&](int e) {
        const double entry = static_cast<const Real *>(job.blocks.diagonal)[first + e];
        own.pivot[e] =
            rille_unless_zero(job.replace_zeros && e % (size + 1) == 0, entry * (1 + job.shift));
    });
    for (int32_t k = 0; k < slice.width[RILLE_LOWER]; k++) eliminate<Real>(job, own, slice, k);
    diagonalise(size, own);
    each_entry(size, [&](int e) {
        const double scale = 1 / own.pivot[e / size * (size + 1)];
        is_finite &= scale != 0 && rille_can_hold(sizeof(Real) == 4, own.left[e] *= scale);
    });
    if (job.closes) __threadfence();
    is_finite = __all_sync(all_lanes, is_finite);
    if (!is_finite && this_lane() == 0) rille_report_singular(job.faults, job.order[row]);
    each_entry(size, [&](int e) {
        post(static_cast<Real *>(job.inverse) + first + e, Real(is_finite ? own.left[e] : 0));
    });
}

template <typename Real>
static __global__ void __launch_bounds__(waiting_threads)
    factorise_kernel(const __grid_constant__ rille_factor_job job, const int32_t *) {
    __shared__ workspace spaces[waiting_warps];
    const rille_bands &bands = job.schedule.bands;
    const uint32_t count = job.layout.rows;
    __builtin_assume(!job.layout.interleaved);
    for (uint32_t turn; (turn = take_turn(bands, count)) < count;)
        factorise_row<Real>(job, spaces[threadIdx.x / warp_lanes], bands.by_level[turn]);
}

rille_status rille_cuda_factorise_wide(const rille_queue *queue, const rille_factor_job *job) {
    return launch_by_level(queue, "the factorisation",
                           job->blocks.single ? factorise_kernel<float> : factorise_kernel<double>,
                           *job, levels_ahead);
}
