// A float32 series on a grid, by FFTs that stay in shared memory. On three axes whose lengths N are
// multiples of 32, the cells j = r + q N / 32 with one residue r form a *subgrid* of 32^3. There
//
//     f(j) = Re sum over b of exp(2 pi i b.q / 32) (sum over k = b mod 32 of c exp(2 pi i k.r /
//     N)).
//
// So a block folds the waves into 32^3 bins, and transforms those: the first stage of Cooley and
// Tukey's FFT is done directly, which pays where few of a spectrum's entries are filled. It then
// writes the subgrid out for a table, or serves the points that lie on it and keeps nothing.
#include "numeric/scan.h"
#include "spectral/launchers_cuda.cuh"

constexpr int side = 32, subgrid_cells = side * side * side;
constexpr int planes = side / 2 + 1; // a wave in the other half is taken as its mirror image
constexpr int row_pitch = side + 1, plane_pitch = side * row_pitch; // free of bank conflicts
constexpr int bin_count = planes * plane_pitch, bin_bytes = bin_count * sizeof(int2);
constexpr int block_threads = planes * warp_lanes;
constexpr int number_bias = 1 << 15; // makes wave numbers unsigned, and leaves their bins
constexpr int most_waves = 1 << 16;  // with more, folding them takes as long as a plain FFT

// Axes are in the order of a layer's three, and then the one that stacks layers.
struct subgrid_job {
    rille_waves waves;
    int32_t axes[4]; // of the series; one that it lacks has one cell
    uint32_t cells[4], repeats[4];
    uint32_t residues[4];        // how many there are
    uint64_t origin[4], step[4]; // turns of the part that does not repeat
    double units[RILLE_BAND];
    ushort4 *numbers;
    float2 *coefficients; // [dataset][wave], scaled so that no bin overflows an int
    float *scales;        // [dataset]: from those back to its unit
};

static __device__ int bin_of(ushort4 numbers) {
    return numbers.x % side * plane_pitch + numbers.y % side * row_pitch + numbers.z % side;
}

// Gives -1 if they are those of the wave's mirror image, and else 1.
static __device__ int find_numbers(const subgrid_job &job, int wave, ushort4 &numbers) {
    int own[4];
#pragma unroll
    for (int k = 0; k < 4; k++)
        own[k] = job.axes[k] < job.waves.axes
                     ? job.waves.numbers[wave * job.waves.axes + job.axes[k]] / int(job.repeats[k])
                     : 0;
    const int sign = (own[0] & (side - 1)) < planes ? 1 : -1;
    numbers = make_ushort4(number_bias + sign * own[0], number_bias + sign * own[1],
                           number_bias + sign * own[2], number_bias + sign * own[3]);
    return sign;
}

// Bins are integers, whose sums do not depend on the order of the atomic additions. A block finds
// the most that any bin of one dataset can hold, and scales its coefficients by that.
static __global__ void __launch_bounds__(1024)
    scale_kernel(const __grid_constant__ subgrid_job job) {
    extern __shared__ unsigned bounds[]; // of each bin and of all, in 256ths of the unit
    const int set = blockIdx.x, count = int(job.waves.count);
    const double per_unit = job.units[set] > 0 ? 1 / job.units[set] : 0;
    float2 *coefficients = job.coefficients + set * count;
    for (int k = threadIdx.x; k <= bin_count; k += blockDim.x) bounds[k] = 0;
    __syncthreads();
    unsigned most = 0;
#pragma unroll 4
    for (int wave = threadIdx.x; wave < count; wave += blockDim.x) {
        ushort4 numbers;
        const rille_complex128 given = job.waves.coefficients[wave * job.waves.width + set];
        const int sign = find_numbers(job, wave, numbers);
        const float2 c = {float(given.re * per_unit), sign * float(given.im * per_unit)};
        const unsigned size = unsigned(256.1f * sqrtf(c.x * c.x + c.y * c.y)) + 1;
        most = max(most, atomicAdd(&bounds[bin_of(numbers)], size) + size);
        coefficients[wave] = c;
        if (set == 0) job.numbers[wave] = numbers;
    }
    atomicMax(&bounds[bin_count], most);
    __syncthreads();
    if (threadIdx.x == 0) job.scales[set] = ldexpf(1, -7 - __clz(bounds[bin_count]));
}

// cos(2 pi k / 32), for k from -8 to 16.
static __device__ constexpr float circle(int k) {
    constexpr float quarter[] = {1,
                                 0.98078528f,
                                 0.923879533f,
                                 0.831469612f,
                                 0.707106781f,
                                 0.555570233f,
                                 0.382683432f,
                                 0.195090322f,
                                 0};
    return k > 8 ? -quarter[16 - k] : quarter[k < 0 ? -k : k];
}

// out[q] = the sum of in[b stride] exp(2 pi i b q / length), all in registers.
template <int length, int stride = 1>
static __device__ __forceinline__ void transform(const float2 *in, float2 *out) {
    if constexpr (length == 1) {
        out[0] = in[0];
    } else {
        transform<length / 2, 2 * stride>(in, out);
        transform<length / 2, 2 * stride>(in + stride, out + length / 2);
#pragma unroll
        for (int q = 0; q < length / 2; q++) {
            const float2 even = out[q], odd = out[q + length / 2];
            const float c = circle(q * stride), s = circle(q * stride - 8);
            const auto combine = [&](float sign) {
                if (q == 0) return float2{even.x + sign * odd.x, even.y + sign * odd.y};
                if (4 * q == length) return float2{even.x - sign * odd.y, even.y + sign * odd.x};
                return float2{fmaf(-sign * s, odd.y, fmaf(sign * c, odd.x, even.x)),
                              fmaf(sign * s, odd.x, fmaf(sign * c, odd.y, even.y))};
            };
            out[q] = combine(1), out[q + length / 2] = combine(-1);
        }
    }
}

struct residue {
    unsigned on[4];
};

static __device__ residue residue_of(const subgrid_job &job, unsigned subgrid) {
    residue found;
#pragma unroll
    for (int k = 2; k >= 0; k--)
        found.on[k] = subgrid % job.residues[k], subgrid /= job.residues[k];
    found.on[3] = subgrid;
    return found;
}

static __device__ void fold_waves(const subgrid_job &job, residue at, int set, int2 *bins) {
    constexpr int at_once = 8;
    const int count = int(job.waves.count);
    const float per_scale = 1 / job.scales[set];
    uint64_t turns[4], start = 0;
#pragma unroll
    for (int k = 0; k < 4; k++)
        start -= number_bias * (turns[k] = job.origin[k] + at.on[k] * job.step[k]);
    for (int first = threadIdx.x; first < count; first += at_once * block_threads) {
        ushort4 numbers[at_once];
        float2 coefficients[at_once];
#pragma unroll
        for (int k = 0; k < at_once; k++) {
            const int wave = min(first + k * block_threads, count - 1);
            numbers[k] = __ldg(job.numbers + wave);
            coefficients[k] = __ldcg(job.coefficients + set * count + wave);
        }
#pragma unroll
        for (int k = 0; k < at_once; k++) {
            const ushort4 n = numbers[k];
            const uint64_t phase =
                start + n.x * turns[0] + n.y * turns[1] + n.z * turns[2] + n.w * turns[3];
            const float2 c = {coefficients[k].x * per_scale, coefficients[k].y * per_scale};
            float sine, cosine;
            sincospif(float(int(phase >> 32)) * 0x1p-31f, &sine, &cosine);
            if (first + k * block_threads >= count) continue;
            atomicAdd(&bins[bin_of(n)].x, __float2int_rn(c.x * cosine - c.y * sine));
            atomicAdd(&bins[bin_of(n)].y, __float2int_rn(c.x * sine + c.y * cosine));
        }
    }
}

// Over the last two axes. Each warp has a plane to itself.
static __device__ void transform_planes(float2 *bins) {
    float2 *plane = bins + threadIdx.x / warp_lanes * plane_pitch, in[side], out[side];
#pragma unroll
    for (int k = 0; k < side; k++) {
        const float2 whole = plane[k * row_pitch + this_lane()];
        in[k] = {float(__float_as_int(whole.x)), float(__float_as_int(whole.y))};
    }
    transform<side>(in, out);
#pragma unroll
    for (int k = 0; k < side; k++) plane[k * row_pitch + this_lane()] = out[k];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < side; k++) in[k] = plane[this_lane() * row_pitch + k];
    transform<side>(in, out);
#pragma unroll
    for (int k = 0; k < side; k++) plane[this_lane() * row_pitch + k] = out[k];
}

// Over the first axis. The lines of this warp's row and of the one 16 further are made Hermitian,
// so that twice their values come out as the real and the imaginary parts of one transform.
static __device__ void transform_lines(const float2 *line, float2 (&out)[side]) {
    float2 in[side];
#pragma unroll
    for (int k = 0; k < planes; k++) {
        const float2 a = line[k * plane_pitch], b = line[k * plane_pitch + side / 2 * row_pitch];
        if (k % (side / 2) == 0)
            in[k] = {2 * a.x, 2 * b.x};
        else
            in[k] = {a.x - b.y, a.y + b.x}, in[side - k] = {a.x + b.y, b.x - a.y};
    }
    transform<side>(in, out);
}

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

// An item is one dataset on one subgrid.
template <typename Into>
static __global__ void __launch_bounds__(block_threads, 1)
    subgrid_kernel(const __grid_constant__ subgrid_job job, const Into into, unsigned first,
                   unsigned items) {
    extern __shared__ int4 quads[];
    float2 *bins = reinterpret_cast<float2 *>(quads);
    for (unsigned item = blockIdx.x; item < items; item += gridDim.x) {
        const unsigned subgrid = first + item / job.waves.width, set = item % job.waves.width;
        if (!into.wants(subgrid)) continue;
        const residue at = residue_of(job, subgrid);
        for (int k = threadIdx.x; k < bin_count / 2; k += block_threads) quads[k] = {};
        __syncthreads();
        fold_waves(job, at, set, reinterpret_cast<int2 *>(quads));
        __syncthreads();
        transform_planes(bins);
        __syncthreads();
        if (threadIdx.x < side / 2 * warp_lanes) {
            float2 values[side], *line = bins + threadIdx.x / warp_lanes * row_pitch + this_lane();
            transform_lines(line, values);
            into.take(job, at, set, line, values);
        }
        __syncthreads();
        into.serve(job, subgrid, set, bins);
    }
}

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

template <typename Into>
static rille_status run(const rille_queue *queue, subgrid_job job, Into into, int64_t first,
                        int64_t count) {
    const int64_t waves = job.waves.count, width = job.waves.width, items = count * width;
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(rille_cuda_workspace(queue->context, (waves + width * waves + width) * sizeof(float2),
                                   &memory, queue->err));
    job.numbers = reinterpret_cast<ushort4 *>(memory->data);
    job.coefficients = reinterpret_cast<float2 *>(job.numbers + waves);
    job.scales = reinterpret_cast<float *>(job.coefficients + width * waves);
    RILLE_TRY(launch(queue, "scaling coefficients", scale_kernel,
                     {unsigned(width), 1024, (bin_count + 1) * sizeof(unsigned)}, job));
    const unsigned blocks =
        unsigned(rille_smaller(items, rille_cuda_of(queue->context)->processors));
    return launch(queue, "subgrids", subgrid_kernel<Into>, {blocks, block_threads, bin_bytes}, job,
                  into, unsigned(first), unsigned(items));
}

rille_status rille_cuda_fill_by_subgrids(const rille_queue *queue, const rille_build_job *given,
                                         bool *is_done) {
    subgrid_job job;
    if (!(*is_done = plan(queue, *given, job))) return RILLE_OK;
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

// Against the sum on tensor cores, in cycles of one processor as they were measured on an H100.
static bool is_quicker(const rille_lookup_job &job, double subgrids) {
    const double waves = double(job.waves.count), points = double(job.points.count);
    return subgrids * job.waves.width * (16000 + 0.7 * waves) + 30 * points + 1e7 <
               0.1 * points * waves &&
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
    RILLE_OWNED rille_array *firsts = nullptr, *list = nullptr;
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
