// Writing and reading a table's cells on a GPU, and the survey of the points that comes first.
//
// Memory is read in aligned sectors of 32 bytes, and nine floats would always lie across two. So
// such a cell is *packed* into eight words: nine integers of 28 bits, in the datasets' units, and
// an exponent of 4 bits that they share. Its rounding is a twentieth of that of the FFT.
#include "spectral/launchers_cuda.cuh"

constexpr int widest_cell = 12;
constexpr int survey_blocks = 4; // on each processor

static __host__ __device__ bool is_packed(const rille_table_layout &layout,
                                          const rille_waves &waves) {
    return layout.cell_width < waves.width;
}

// The ninth value and the exponent are spread over the low four bits of the words.
static __device__ void pack(const float *values, uint4 *cell) {
    float largest = 0.5f;
#pragma unroll
    for (int set = 0; set < RILLE_BAND; set++) largest = fmaxf(largest, fabsf(values[set]));
    const unsigned exponent = (__float_as_uint(largest) >> 23) - 126;
    const float scale = __uint_as_float((127 + 27 - exponent) << 23);
    const unsigned rest = unsigned(__float2int_rn(values[8] * scale)) << 4 | exponent;
    const auto word = [&](int set) {
        return unsigned(__float2int_rn(values[set] * scale)) << 4 | (rest >> 4 * set & 15);
    };
    cell[0] = {word(0), word(1), word(2), word(3)};
    cell[1] = {word(4), word(5), word(6), word(7)};
}

static __device__ void unpack(const uint4 *cell, const float *units, float *values) {
    const uint4 first = __ldg(cell), second = __ldg(cell + 1);
    unsigned words[RILLE_BAND] = {first.x,  first.y,  first.z,  first.w,
                                  second.x, second.y, second.z, second.w};
#pragma unroll
    for (int set = 0; set < 8; set++) words[8] = __funnelshift_r(words[8], words[set], 4);
    const float scale = __uint_as_float((127 - 31 + words[0] % 16) << 23);
#pragma unroll
    for (int set = 0; set < RILLE_BAND; set++)
        values[set] = float(int(words[set] & ~15u)) * scale * units[set];
}

// Through shared memory, so that both sides are read and written in order.
template <typename Real>
static __global__ void __launch_bounds__(rille_block_threads)
    interleave_kernel(const __grid_constant__ rille_build_job job, unsigned residues) {
    alignas(16) __shared__ Real staged[rille_block_threads * widest_cell];
    const int width = job.layout.cell_width;
    const int64_t first = int64_t(blockIdx.x) * rille_block_threads, cell = this_thread(),
                  count = job.layers * job.layer_cells,
                  layer = job.layers > 1 ? cell / job.layer_cells : 0;
    const unsigned in_row = unsigned(cell / warp_lanes) % residues * warp_lanes + this_lane();
    const Real *from = static_cast<const Real *>(job.planes) + cell - in_row +
                       in_row % residues * warp_lanes + in_row / residues +
                       layer * (job.waves.width - 1) * job.layer_cells;
    Real own[widest_cell],
        *to = static_cast<Real *>(job.table) + (job.first_layer * job.layer_cells + first) * width;
#pragma unroll
    for (int set = 0; set < widest_cell; set++)
        own[set] = set < job.waves.width && cell < count ? __ldcs(from + set * job.layer_cells) : 0;
    const int values = int(rille_smaller(rille_block_threads, count - first)) * width;
    if constexpr (std::is_same_v<Real, float>)
        if (is_packed(job.layout, job.waves)) {
            uint4 *halves = reinterpret_cast<uint4 *>(staged);
            pack(own, halves + 2 * threadIdx.x);
            __syncthreads();
            for (int k = threadIdx.x; k < values / 4; k += rille_block_threads)
                reinterpret_cast<uint4 *>(to)[k] = halves[k];
            return;
        }
#pragma unroll
    for (int set = 0; set < RILLE_BAND; set++) own[set] *= Real(job.units[set]);
#pragma unroll
    for (int set = 0; set < widest_cell; set++)
        if (set < width) staged[threadIdx.x * width + set] = own[set];
    __syncthreads();
    for (int k = threadIdx.x; k < values; k += rille_block_threads) to[k] = staged[k];
}

rille_status rille_cuda_interleave(const rille_queue *queue, const rille_build_job *job,
                                   int residues) {
    return launch(queue, "interleaving",
                  job->is_wide ? interleave_kernel<double> : interleave_kernel<float>,
                  {blocks_for(job->layers * job->layer_cells)}, *job, unsigned(residues));
}

// A lane finds one point's cell, unless the survey has left it in `cells`. The warp then copies its
// 32 cells together, so that neighbouring lanes read one cell and write neighbouring results.
template <typename Real, bool unpacks>
static __global__ void __launch_bounds__(rille_block_threads)
    gather_kernel(const __grid_constant__ rille_lookup_job job, const unsigned *cells,
                  unsigned reciprocal) {
    const int width = unpacks ? RILLE_BAND : job.waves.width;
    const int64_t first = this_thread() - this_lane(),
                  at = rille_smaller(this_thread(), job.points.count - 1),
                  own = cells ? int64_t(__ldcs(cells + at)) * job.layout.cell_width
                              : rille_cell_offset(&job, at);
    const int points = int(rille_smaller(warp_lanes, job.points.count - first));
    const Real *table = static_cast<const Real *>(job.table);
    Real values[RILLE_BAND];
    if constexpr (unpacks) {
        __shared__ float staged[rille_block_threads * RILLE_BAND];
        unpack(reinterpret_cast<const uint4 *>(table + own), job.units,
               staged + threadIdx.x * RILLE_BAND);
        __syncwarp();
#pragma unroll
        for (int round = 0; round < RILLE_BAND; round++)
            values[round] =
                staged[(threadIdx.x - this_lane()) * RILLE_BAND + round * warp_lanes + this_lane()];
    } else {
#pragma unroll
        for (int round = 0; round < RILLE_BAND; round++) {
            const int k = round * warp_lanes + this_lane(), point = k * reciprocal >> 16;
            const int64_t cell = __shfl_sync(all_lanes, own, point);
            if (point < points) values[round] = __ldg(table + cell + (k - point * width));
        }
    }
    Real *to = static_cast<Real *>(job.results) + first * job.datasets;
#pragma unroll
    for (int round = 0; round < RILLE_BAND; round++) {
        const int k = round * warp_lanes + this_lane(), point = k * reciprocal >> 16;
        if (point < points) __stcs(to + point * (job.datasets - width) + k, values[round]);
    }
}

rille_status rille_cuda_gather(const rille_queue *queue, const rille_lookup_job *job,
                               const unsigned *cells) {
    const auto kernel = job->is_wide                         ? gather_kernel<double, false>
                        : is_packed(job->layout, job->waves) ? gather_kernel<float, true>
                                                             : gather_kernel<float, false>;
    return launch(queue, "gather", kernel, {blocks_for(job->points.count)}, *job, cells,
                  65536u / job->waves.width + 1);
}

// Integers are tested as they are, which is quicker than by way of float64.
template <typename Value>
static __device__ bool is_usable(const rille_points &points, int axis, Value value) {
    if (std::is_same_v<Value, int32_t> && points.on_grid)
        return unsigned(value) - points.base < unsigned(points.length[axis]);
    return rille_is_usable(&points, axis, double(value));
}

template <bool has_four, typename Value, int most>
static __device__ void load_point(const Value *from, int axes, Value (&point)[most]) {
    if constexpr (has_four) {
        int4 quads[sizeof point / sizeof(int4)];
#pragma unroll
        for (int k = 0; k < int(sizeof point / sizeof(int4)); k++)
            quads[k] = __ldcs(reinterpret_cast<const int4 *>(from) + k);
        memcpy(point, quads, sizeof point);
    } else {
#pragma unroll
        for (int axis = 0; axis < most; axis++) point[axis] = axis < axes ? from[axis] : 0;
    }
}

// A table's strides, in cells.
struct cell_strides {
    unsigned on[RILLE_MAX_RANK];
};

// With `cells` it also notes where each point is in the job's table, or 0 for an unusable one.
// A point of four values on 16 bytes is read whole.
template <typename Value, bool has_four>
static __global__ void __launch_bounds__(rille_block_threads, survey_blocks)
    survey_kernel(const __grid_constant__ rille_lookup_job job, cell_strides strides,
                  unsigned *cells, rille_survey *found) {
    constexpr int most = has_four ? 4 : RILLE_MAX_RANK, at_once = 64 / (most * sizeof(Value));
    const rille_points &points = job.points;
    const Value *values = static_cast<const Value *>(points.data);
    const int axes = has_four ? 4 : points.axes;
    const int64_t step = int64_t(gridDim.x) * blockDim.x;
    unsigned long long fault = 0;
    unsigned varying = 0;
    Value first[most], own[at_once][most];
    load_point<has_four>(values, axes, first);
    for (int64_t start = this_thread(); start < points.count; start += at_once * step) {
#pragma unroll
        for (int k = 0; k < at_once; k++)
            load_point<has_four>(values + rille_smaller(start + k * step, points.count - 1) * axes,
                                 axes, own[k]);
#pragma unroll
        for (int k = 0; k < at_once; k++) {
            const int64_t point = start + k * step;
            unsigned cell = 0, unusable = 0;
#pragma unroll
            for (int axis = 0; axis < most; axis++) {
                if (axis >= axes) break;
                varying |= unsigned(own[k][axis] != first[axis]) << axis;
                unusable |= unsigned(!is_usable(points, axis, own[k][axis])) << axis;
                if (cells)
                    cell += rille_cell_of(&job.layout, axis, unsigned(own[k][axis]) - points.base) *
                            strides.on[axis];
            }
            if (point >= points.count) break;
            if (unusable)
                fault = rille_larger(fault, (points.count - point) * axes - (__ffs(unusable) - 1));
            if (cells) cells[point] = unusable ? 0 : cell;
        }
    }
    varying = reduce_lanes(varying, [](unsigned a, unsigned b) { return a | b; });
    if (this_lane() == 0 && varying & ~__ldcg(&found->varying)) atomicOr(&found->varying, varying);
    if (fault) atomicMax(&found->fault, fault);
    if (this_thread() < points.axes) found->first[threadIdx.x] = double(values[threadIdx.x]);
}

static rille_status queue_survey(const rille_queue *queue, const rille_lookup_job *job,
                                 unsigned *cells, rille_survey *found) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    const rille_points &points = job->points;
    const auto kernel_for = [&](auto value) {
        const bool has_four = points.axes == 4 && uintptr_t(points.data) % sizeof(int4) == 0;
        return has_four ? survey_kernel<decltype(value), true>
                        : survey_kernel<decltype(value), false>;
    };
    const auto kernel = points.dtype == RILLE_INT32     ? kernel_for(int32_t())
                        : points.dtype == RILLE_INT64   ? kernel_for(int64_t())
                        : points.dtype == RILLE_FLOAT32 ? kernel_for(float())
                                                        : kernel_for(double());
    cell_strides strides = {};
    for (int axis = 0; cells && axis < points.axes; axis++)
        strides.on[axis] = unsigned(job->layout.stride[axis] / job->layout.cell_width);
    RILLE_TRY(rille_cuda_queued(cuda, cudaMemsetAsync(found, 0, sizeof *found, cuda->stream),
                                "survey", queue->err));
    const int64_t blocks =
        rille_smaller(blocks_for(points.count), survey_blocks * cuda->processors);
    return launch(queue, "survey", kernel, {unsigned(blocks)}, *job, strides, cells, found);
}

struct owned_event {
    cudaEvent_t handle = nullptr;
    ~owned_event() {
        if (handle) cudaEventDestroy(handle);
    }
};

// With a table the gather is queued at once, and the findings come back by another stream while it
// runs. So the card does not wait for the host, and reads the points only once.
rille_status rille_cuda_survey(const rille_queue *queue, const rille_lookup_job *job,
                               rille_survey *out) {
    rille_cuda *cuda = rille_cuda_of(queue->context);
    const auto checked = [&](cudaError_t result) {
        return rille_cuda_check(cuda, result, "survey", queue->err);
    };
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(rille_cuda_workspace(
        queue->context, sizeof *out + (job->table ? job->points.count * sizeof(unsigned) : 0),
        &memory, queue->err));
    rille_survey *found = reinterpret_cast<rille_survey *>(memory->data);
    unsigned *cells = job->table ? reinterpret_cast<unsigned *>(found + 1) : nullptr;
    RILLE_TRY(queue_survey(queue, job, cells, found));
    if (!job->table) return rille_cuda_download(cuda, out, found, sizeof *out, queue->err);
    owned_event surveyed;
    RILLE_TRY(checked(cudaEventCreateWithFlags(&surveyed.handle, cudaEventDisableTiming)));
    RILLE_TRY(checked(cudaEventRecord(surveyed.handle, cuda->stream)));
    RILLE_TRY(rille_cuda_gather(queue, job, cells));
    RILLE_TRY(checked(cudaStreamWaitEvent(cudaStreamPerThread, surveyed.handle)));
    RILLE_TRY(checked(
        cudaMemcpyAsync(out, found, sizeof *out, cudaMemcpyDeviceToHost, cudaStreamPerThread)));
    return checked(cudaStreamSynchronize(cudaStreamPerThread));
}
