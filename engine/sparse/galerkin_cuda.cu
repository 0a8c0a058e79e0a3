// A sparse product on a GPU. A few lanes share a row, and sum it in a hash table in shared memory.
// They take the left factor's entries one after another, and share the right factor's row for each.
// Its columns differ, so no two lanes add to one sum, and each sum has a fixed order.
//
// A row that outgrows its table is made in several passes, each over a window of the columns.
#include "core/tasks_cuda.cuh"
#include "sparse/multigrid_kernels.h"

constexpr int product_threads = 128;
constexpr int most_slots_for_lane = 32; // which fill 48 KiB
constexpr int most_probes = 32;

// The lanes of one row. All those of a warp run each loop together, as long as any row needs it.
struct row_team {
    int lanes, slots; // powers of two
    int lane;
    int32_t *columns; // -1 where a slot is free
    double *sums;

    __device__ unsigned vote(bool yes) const {
        return __ballot_sync(all_lanes, yes) >> (this_lane() - lane) &
               all_lanes >> (warp_lanes - lanes);
    }

    // Gives false if there is no room.
    template <bool fills>
    __device__ bool add(int32_t column, double value) const {
        unsigned slot = unsigned(column) * 0x9E3779B1U >> (__clz(slots) + 1);
        for (int probe = 0; probe < most_probes; probe++, slot = (slot + 1) & (slots - 1)) {
            const int32_t held = atomicCAS(columns + slot, -1, column);
            if (held >= 0 && held != column) continue;
            if (fills) sums[slot] = held < 0 ? value : sums[slot] + value;
            return true;
        }
        return false;
    }

    // Moves the entries to the table's start, and gives their number.
    template <bool fills>
    __device__ int compact() const {
        int count = 0;
        for (int slot = lane; slot < slots; slot += lanes) {
            const int32_t column = columns[slot];
            const double sum = fills && column >= 0 ? sums[slot] : 0;
            const unsigned used = vote(column >= 0);
            const int place = count + __popc(used & ((1U << lane) - 1));
            if (fills) __syncwarp();
            if (fills && column >= 0) columns[place] = column, sums[place] = sum;
            count += __popc(used);
        }
        __syncwarp();
        return count;
    }
};

// Sums the row's entries whose columns lie from `low` up to `high`. Gives false if they do not fit.
template <bool restricts, bool fills>
__device__ inline bool sum_window(const rille_galerkin_job &job, const row_team &team,
                                  rille_run left, int32_t low, int32_t high) {
    for (int slot = team.lane; slot < team.slots; slot += team.lanes) team.columns[slot] = -1;
    bool fits = true;
    for (int32_t done = 0; __any_sync(all_lanes, done < left.length); done += team.lanes) {
        rille_term outer = {};
        rille_run own = {};
        if (done + team.lane < left.length) {
            outer = rille_term_at(&job, restricts, job.r.links, left.first + done + team.lane);
            own = rille_right_row(&job, restricts, outer.column);
        }
        for (int k = 0; k < team.lanes && __any_sync(all_lanes, done + k < left.length); k++) {
            const int64_t first = __shfl_sync(all_lanes, own.first, k, team.lanes);
            const int32_t length = __shfl_sync(all_lanes, own.length, k, team.lanes);
            const double factor = fills ? __shfl_sync(all_lanes, outer.value, k, team.lanes) : 0;
            __syncwarp();
            for (int32_t j = team.lane; j < length && fits; j += team.lanes) {
                const rille_term inner = rille_term_at(&job, !restricts, job.p.links, first + j);
                if (inner.column >= low && inner.column < high)
                    fits = team.add<fills>(inner.column, __dmul_rn(factor, inner.value));
            }
        }
    }
    __syncwarp();
    return team.vote(!fits) == 0;
}

// Which slot a column gets depends on timing. The order within a row of A P affects no sum, but a
// coarse matrix's does, so that is sorted: an entry's place is the number of lower columns.
template <bool restricts>
__device__ inline void store_window(const rille_csr &to, const row_team &team, int32_t first,
                                    int count) {
    for (int k = team.lane; k < count; k += team.lanes) {
        const int32_t column = team.columns[k];
        int place = restricts ? 0 : k;
        for (int j = 0; restricts && j < count; j++) place += team.columns[j] < column;
        to.column[first + place] = column;
        to.values[first + place] = team.sums[k];
    }
    __syncwarp();
}

template <bool restricts, bool fills>
static __global__ void __launch_bounds__(product_threads)
    galerkin_kernel(const __grid_constant__ rille_galerkin_job job, int lanes, int slots) {
    extern __shared__ double tables[];
    const int shift = __ffs(lanes) - 1, all_slots = (product_threads >> shift) * slots;
    const int own = (threadIdx.x >> shift) * slots;
    const row_team team = {lanes, slots, int(threadIdx.x) & (lanes - 1),
                           reinterpret_cast<int32_t *>(tables + (fills ? all_slots : 0)) + own,
                           tables + own};
    const int64_t row = this_thread() >> shift;
    const bool has_row = row < job.to.rows;
    const rille_run left = has_row ? rille_left_row(&job, restricts, row) : rille_run{};
    const int32_t columns = job.p.columns, first = fills && has_row ? job.to.start[row] : 0;
    int32_t low = 0, span = columns, length = 0;
    while (__any_sync(all_lanes, low < columns)) {
        const bool fits = sum_window<restricts, fills>(
            job, team, low < columns ? left : rille_run{}, low, low + span);
        const int count = team.compact<fills>();
        if (fills) store_window<restricts>(job.to, team, first + length, fits ? count : 0);
        if (fits) length += count, low += span;
        const int64_t wider = count < slots / 4 ? 2 * int64_t(span) : span;
        span = fits ? int32_t(rille_smaller(wider, columns - low)) : span / 2;
    }
    if (!fills && has_row && team.lane == 0) job.counts[row] = length;
}

template <bool restricts>
static auto choose_kernel(bool fills) {
    return fills ? galerkin_kernel<restricts, true> : galerkin_kernel<restricts, false>;
}

static int power_above(double least, int most) {
    int power = 1;
    while (power < least && power < most) power *= 2;
    return power;
}

// The tables suit the mean row. Where rows are few, there is room for far longer ones.
rille_status rille_cuda_galerkin(const rille_queue *queue, const rille_galerkin_job *job) {
    const double mean = double(job->a.entries) / job->a.csr.rows;
    const bool are_few = job->to.rows < 20000;
    const int slots = power_above(fmax(16.0, mean * (job->restricts ? 5 : 2) * (are_few ? 4 : 1)),
                                  warp_lanes * most_slots_for_lane);
    const int lanes =
        power_above(fmax(job->restricts ? mean * 0.7 : job->p.width, slots / 16.0), warp_lanes);
    const bool fills = !job->counts;
    const auto kernel = job->restricts ? choose_kernel<true>(fills) : choose_kernel<false>(fills);
    const launch_shape shape = {
        unsigned(rille_parts(int64_t(job->to.rows) * lanes, product_threads)), product_threads,
        size_t(product_threads / lanes * slots) * (fills ? 12 : 4)};
    return launch(queue, "a coarse matrix", kernel, shape, *job, lanes, slots);
}
