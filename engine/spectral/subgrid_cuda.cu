// The two uses of subgrids: filling a table, and a sum that deals its points to their subgrids and
// keeps nothing.
#include "numeric/scan.h"
#include "spectral/subgrid_kernel.cuh"

// Writes each subgrid into planes of [layer][dataset][cell], but with the 32 cells that it has in
// a row side by side.
struct into_planes {
    float *cells;
    unsigned first_layer;

    __device__ bool wants(unsigned) const { return true; }
    __device__ void take(const subgrid_job &job, residue at, int set, float2 *,
                         const float2 (&values)[side]) const {
        const float scale = job.scales[set] / 2;
        const int64_t row = job.cells[2], plane = row * job.cells[1];
        float *to =
            cells +
            (int64_t((at.on[3] - first_layer) * job.waves.width + set) * job.cells[0] + at.on[0]) *
                plane +
            (at.on[1] + threadIdx.x / warp_lanes * job.residues[1]) * row + at.on[2] * side +
            this_lane();
#pragma unroll
        for (int q = 0; q < side; q++, to += job.residues[0] * plane)
            to[0] = scale * values[q].x, to[plane / 2] = scale * values[q].y;
    }
    __device__ void serve(const subgrid_job &, unsigned, int, const float2 *) const {}
};

// Gives the points of each subgrid their values, which are put back where their lines were.
struct into_results {
    const int64_t *firsts; // of each subgrid's points, and of one more
    const uint2 *points;   // each one's place among all, and among the floats of the bins
    float *results;
    int64_t datasets;

    static __device__ int slot_of(int q, int row) {
        return q % 16 * plane_pitch + (q / 16 * 16 + row) * row_pitch;
    }
    __device__ bool wants(unsigned subgrid) const { return firsts[subgrid] < firsts[subgrid + 1]; }
    __device__ void take(const subgrid_job &, residue, int, float2 *line,
                         const float2 (&values)[side]) const {
#pragma unroll
        for (int q = 0; q < side; q++) line[slot_of(q, 0)] = values[q];
    }
    __device__ void serve(const subgrid_job &job, unsigned subgrid, int set,
                          const float2 *bins) const {
        const float scale = job.scales[set] / 2, unit = float(job.units[set]);
        const int64_t end = firsts[subgrid + 1];
        for (int64_t k = firsts[subgrid] + threadIdx.x; k < end; k += block_threads) {
            const uint2 point = points[k];
            results[point.x * datasets + set] = (&bins->x)[point.y] * scale * unit;
        }
        __syncthreads();
    }
};

// False if the table, the series or the card does not suit.
static bool plan(const rille_queue *queue, const rille_build_job &table, subgrid_job &job) {
    const rille_table_layout &layout = table.layout;
    const unsigned inner = rille_layer_axes(&layout, table.waves.axes);
    if (table.is_wide || layout.order > 0 || table.waves.axes > 4 ||
        __builtin_popcount(inner) < 3 || table.waves.count > most_waves ||
        rille_cuda_of(queue->context)->shared_bytes < bin_bytes)
        return false;
    job = {table.waves};
    memcpy(job.units, table.units, sizeof job.units);
    for (int axis = 0, next = 0; axis < 4; axis++) {
        const int k = inner >> axis & 1 ? next++ : 3;
        const bool exists = axis < table.waves.axes;
        job.axes[k] = axis;
        job.cells[k] = exists ? layout.cells[axis] : 1;
        job.repeats[k] = exists ? layout.repeats[axis] : 1;
        job.residues[k] = k < 3 ? job.cells[k] / side : job.cells[k];
        job.origin[k] = table.origin[axis] * job.repeats[k];
        job.step[k] = job.cells[k] > 1 ? rille_turn_of_ratio(1, job.cells[k]) : 0;
        if ((k < 3 && job.cells[k] % side != 0) || table.highest[axis] >= number_bias) return false;
    }
    return true;
}

static void bind_scaled(subgrid_job &job, void *memory) {
    job.numbers = static_cast<ushort4 *>(memory);
    job.coefficients = reinterpret_cast<float2 *>(job.numbers + job.waves.count);
    job.scales = reinterpret_cast<float *>(job.coefficients + job.waves.width * job.waves.count);
}

static rille_status scale_waves(const rille_queue *queue, subgrid_job &job, rille_array **scaled) {
    const int64_t width = job.waves.width, pairs = (1 + width) * job.waves.count + width;
    RILLE_TRY(rille_cuda_workspace(queue->context, pairs * sizeof(float2), scaled, queue->err));
    bind_scaled(job, (*scaled)->data);
    return launch(queue, "scaling coefficients", scale_kernel,
                  {unsigned(width), 1024, (bin_count + 1) * sizeof(unsigned)}, job);
}

template <typename Into>
static rille_status run(const rille_queue *queue, const subgrid_job &job, Into into, int64_t first,
                        int64_t count) {
    const int64_t items = count * job.waves.width;
    const unsigned blocks =
        unsigned(rille_smaller(items, rille_cuda_of(queue->context)->processors));
    return launch(queue, "subgrids", subgrid_kernel<Into>, {blocks, block_threads, bin_bytes}, job,
                  into, unsigned(first), unsigned(items));
}

rille_status rille_cuda_plan_subgrids(const rille_queue *queue, const rille_build_job *table,
                                      rille_array **scaled) {
    subgrid_job job;
    return plan(queue, *table, job) ? scale_waves(queue, job, scaled) : RILLE_OK;
}

rille_status rille_cuda_fill_by_subgrids(const rille_queue *queue, const rille_build_job *given) {
    subgrid_job job;
    plan(queue, *given, job);
    bind_scaled(job, given->subgrid_waves);
    rille_build_job table = *given;
    const int64_t each = table.layer_cells / subgrid_cells;
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(rille_cuda_workspace(
        queue->context, table.layers * table.layer_cells * table.waves.width * sizeof(float),
        &memory, queue->err));
    table.planes = memory->data;
    RILLE_TRY(run(queue, job,
                  into_planes{static_cast<float *>(table.planes), unsigned(table.first_layer)},
                  table.first_layer * each, table.layers * each));
    return rille_cuda_interleave(queue, &table, int(job.residues[2]));
}

// The first pass counts each subgrid's points. The second counts down from their running sums, and
// lists the points. Their order within a subgrid is left to chance, and changes no result.
template <bool is_listing>
static __global__ void __launch_bounds__(rille_block_threads)
    deal_kernel(const __grid_constant__ subgrid_job job,
                const __grid_constant__ rille_points points, unsigned long long *counts,
                uint2 *list) {
    if (this_thread() >= points.count) return;
    unsigned subgrid = job.cells[3] > 1
                           ? rille_point_index(&points, this_thread(), job.axes[3]) % job.cells[3]
                           : 0,
             q[3];
#pragma unroll
    for (int k = 0; k < 3; k++) {
        const unsigned index = rille_point_index(&points, this_thread(), job.axes[k]);
        subgrid = subgrid * job.residues[k] + index % job.residues[k];
        q[k] = index / job.residues[k] % side;
    }
    const unsigned long long end = atomicAdd(counts + subgrid, is_listing ? ~0ull : 1);
    if (is_listing)
        list[end - 1] = {unsigned(this_thread()),
                         2 * (into_results::slot_of(q[0], q[1] % 16) + q[2]) + q[1] / 16};
}

// Against the sum on tensor cores, in cycles of one processor as they were measured on an H200.
// With few subgrids, few processors serve the points.
static bool is_quicker(const rille_lookup_job &job, double subgrids) {
    const double waves = double(job.waves.count), points = double(job.points.count),
                 transforms = subgrids * job.waves.width * (16000 + 0.7 * waves);
    return 1e7 + transforms + (30 + 150 / subgrids) * points < 0.1 * points * waves &&
           subgrids < 1 << 24 && points < 0x1p32;
}

rille_status rille_cuda_sum_by_subgrids(const rille_queue *queue, const rille_lookup_job *lookup,
                                        const rille_band *band, bool *is_done) {
    const rille_points &points = lookup->points;
    rille_table_layout layout = {};
    double subgrids = 1. / subgrid_cells;
    for (int axis = 0; axis < points.axes; axis++) {
        layout.repeats[axis] = band->repeats[axis];
        subgrids *= layout.cells[axis] = points.length[axis] / band->repeats[axis];
    }
    subgrid_job job;
    *is_done = points.on_grid && is_quicker(*lookup, subgrids) &&
               plan(queue, rille_build_job_of(band, &layout, lookup->is_wide), job);
    if (!*is_done) return RILLE_OK;
    RILLE_OWNED rille_array *scaled = nullptr, *firsts = nullptr, *list = nullptr;
    RILLE_TRY(scale_waves(queue, job, &scaled));
    RILLE_TRY(rille_array_create(queue->context, RILLE_INT64, {1, {int64_t(subgrids) + 1}}, &firsts,
                                 queue->err));
    RILLE_TRY(
        rille_cuda_workspace(queue->context, points.count * sizeof(uint2), &list, queue->err));
    const auto deal = [&](auto kernel) {
        return launch(queue, "dealing points", kernel, {blocks_for(points.count)}, job, points,
                      reinterpret_cast<unsigned long long *>(firsts->data),
                      reinterpret_cast<uint2 *>(list->data));
    };
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    RILLE_TRY(rille_cuda_queued(
        cuda, cudaMemsetAsync(firsts->data, 0, firsts->size * sizeof(int64_t), cuda->stream),
        "dealing points", queue->err));
    RILLE_TRY(deal(deal_kernel<false>));
    RILLE_TRY(rille_scan(firsts, queue->err));
    RILLE_TRY(deal(deal_kernel<true>));
    const into_results into = {reinterpret_cast<int64_t *>(firsts->data),
                               reinterpret_cast<uint2 *>(list->data),
                               static_cast<float *>(lookup->results), lookup->datasets};
    return run(queue, job, into, 0, int64_t(subgrids));
}
