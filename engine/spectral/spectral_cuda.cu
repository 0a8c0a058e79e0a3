// The lookup's kernels on a GPU, but for the sum on tensor cores.
#include "spectral/launchers_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "spectral/tasks.def"

// The threads are a multiple of the axes in number, so each reads one axis of many points.
template <typename Value>
static __global__ void __launch_bounds__(rille_block_threads)
    survey_kernel(const __grid_constant__ rille_points points, rille_survey *found) {
    constexpr int at_once = 8;
    const Value *values = static_cast<const Value *>(points.data);
    const int axis = int(this_thread() % points.axes);
    const int64_t count = points.count * points.axes, step = int64_t(gridDim.x) * blockDim.x;
    const Value first = values[axis];
    unsigned long long fault = 0;
    unsigned varying = 0;
    for (int64_t at = this_thread(); at < count; at += at_once * step) {
        Value own[at_once];
#pragma unroll
        for (int k = 0; k < at_once; k++)
            own[k] = at + k * step < count ? values[at + k * step] : first;
#pragma unroll
        for (int k = 0; k < at_once; k++) {
            if (own[k] != first) varying = 1u << axis;
            if (!rille_is_usable(&points, axis, double(own[k])))
                fault = rille_larger(fault, count - (at + k * step));
        }
    }
    varying = reduce_lanes(varying, [](unsigned a, unsigned b) { return a | b; });
    if (this_lane() == 0 && varying & ~__ldcg(&found->varying)) atomicOr(&found->varying, varying);
    if (fault) atomicMax(&found->fault, fault);
    if (this_thread() < points.axes) found->first[axis] = double(first);
}

static rille_status survey(const rille_queue *queue, const rille_points *points,
                           rille_survey *out) {
    rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_OWNED rille_array *found = nullptr;
    RILLE_TRY(rille_cuda_workspace(queue->context, sizeof *out, &found, queue->err));
    RILLE_TRY(rille_cuda_queued(cuda, cudaMemsetAsync(found->data, 0, sizeof *out, cuda->stream),
                                "survey", queue->err));
    const auto kernel = points->dtype == RILLE_INT32     ? survey_kernel<int32_t>
                        : points->dtype == RILLE_INT64   ? survey_kernel<int64_t>
                        : points->dtype == RILLE_FLOAT32 ? survey_kernel<float>
                                                         : survey_kernel<double>;
    const int64_t blocks =
        rille_smaller(blocks_for(points->count), 2 * cuda->processors) * points->axes;
    RILLE_TRY(launch(queue, "survey", kernel, {unsigned(blocks)}, *points,
                     reinterpret_cast<rille_survey *>(found->data)));
    return rille_cuda_download(cuda, out, found->data, sizeof *out, queue->err);
}

// In float64, with a thread for each point. With few points the waves are split among rows of
// blocks, whose sums go to `parts`.
static __global__ void __launch_bounds__(rille_block_threads)
    sum_kernel(const __grid_constant__ rille_lookup_job job, double *parts) {
    const int64_t point = this_thread();
    const rille_waves &waves = job.waves;
    if (point >= job.points.count) return;
    uint64_t turns[RILLE_MAX_RANK];
    double sums[RILLE_BAND] = {};
#pragma unroll
    for (int axis = 0; axis < RILLE_MAX_RANK; axis++)
        turns[axis] = axis < waves.axes ? rille_point_turn(&job.points, point, axis) : 0;
    const int64_t end = waves.count * (blockIdx.y + 1) / gridDim.y;
    for (int64_t wave = waves.count * blockIdx.y / gridDim.y; wave < end; wave++) {
        const rille_complex128 phasor = rille_phasor(rille_wave_phase(&waves, wave, turns)),
                               *own = waves.coefficients + wave * waves.width;
#pragma unroll
        for (int set = 0; set < RILLE_BAND; set++)
            if (set < waves.width)
                sums[set] = sums[set] + own[set].re * phasor.re - own[set].im * phasor.im;
    }
#pragma unroll
    for (int set = 0; set < RILLE_BAND; set++) {
        if (set >= waves.width) break;
        if (parts)
            parts[(blockIdx.y * job.points.count + point) * waves.width + set] = sums[set];
        else
            rille_real_store(job.results, job.is_wide, point * job.datasets + set, sums[set]);
    }
}

static rille_status sum(const rille_queue *queue, const rille_lookup_job *given,
                        const rille_band *band) {
    if (rille_cuda_suits_tensors(queue, given, band))
        return rille_cuda_tensor_sum(queue, given, band);
    const rille_lookup_job job = *given;
    const int64_t blocks = blocks_for(job.points.count),
                  values = job.points.count * job.waves.width,
                  splits = rille_smaller(4 * rille_cuda_of(queue->context)->processors / blocks,
                                         job.waves.count / 32);
    if (splits < 2) return launch(queue, "sum", sum_kernel, {unsigned(blocks)}, job, nullptr);
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(rille_cuda_workspace(queue->context, splits * values * sizeof(double), &memory,
                                   queue->err));
    double *parts = reinterpret_cast<double *>(memory->data);
    RILLE_TRY(launch(queue, "sum", sum_kernel, {dim3(blocks, splits)}, job, parts));
    return rille_cuda_for_each(
        queue->context, "sum", values, queue->err, [=] __device__(int64_t i) {
            double total = 0;
            for (int64_t split = 0; split < splits; split++) total += parts[split * values + i];
            rille_real_store(job.results, job.is_wide,
                             i / job.waves.width * job.datasets + i % job.waves.width, total);
        });
}

constexpr int widest_cell = 12;

// Through shared memory, so that both sides are read and written in order.
template <typename Real>
static __global__ void __launch_bounds__(rille_block_threads)
    interleave_kernel(const __grid_constant__ rille_build_job job) {
    __shared__ Real staged[rille_block_threads * widest_cell];
    const int width = job.layout.cell_width;
    const int64_t first = int64_t(blockIdx.x) * rille_block_threads, cell = this_thread(),
                  count = job.layers * job.layer_cells,
                  layer = job.layers > 1 ? cell / job.layer_cells : 0;
    const Real *from = static_cast<const Real *>(job.planes) + cell +
                       layer * (job.waves.width - 1) * job.layer_cells;
    Real own[widest_cell];
#pragma unroll
    for (int set = 0; set < widest_cell; set++)
        own[set] = set < job.waves.width && cell < count ? __ldcs(from + set * job.layer_cells) : 0;
#pragma unroll
    for (int set = 0; set < RILLE_BAND; set++) own[set] *= Real(job.units[set]);
#pragma unroll
    for (int set = 0; set < widest_cell; set++)
        if (set < width) staged[threadIdx.x * width + set] = own[set];
    __syncthreads();
    Real *to = static_cast<Real *>(job.table) + (job.first_layer * job.layer_cells + first) * width;
    const int values = int(rille_smaller(rille_block_threads, count - first)) * width;
    for (int k = threadIdx.x; k < values; k += rille_block_threads) to[k] = staged[k];
}

static rille_status interleave(const rille_queue *queue, const rille_build_job *job) {
    return launch(queue, "interleaving",
                  job->is_wide ? interleave_kernel<double> : interleave_kernel<float>,
                  {blocks_for(job->layers * job->layer_cells)}, *job);
}

// A lane finds one point's cell. The warp then copies its 32 cells together, so that neighbouring
// lanes read one cell and write neighbouring results.
template <typename Real>
static __global__ void __launch_bounds__(rille_block_threads)
    gather_kernel(const __grid_constant__ rille_lookup_job job, unsigned reciprocal) {
    const int width = job.waves.width;
    const int64_t first = this_thread() - this_lane(),
                  own = rille_cell_offset(&job, rille_smaller(this_thread(), job.points.count - 1));
    const int points = int(rille_smaller(warp_lanes, job.points.count - first));
    Real values[RILLE_BAND];
#pragma unroll
    for (int round = 0; round < RILLE_BAND; round++) {
        const int k = round * warp_lanes + this_lane(), point = k * reciprocal >> 16;
        const int64_t cell = __shfl_sync(all_lanes, own, point);
        if (point < points)
            values[round] =
                __ldg(static_cast<const Real *>(job.table) + cell + (k - point * width));
    }
    Real *to = static_cast<Real *>(job.results) + first * job.datasets;
#pragma unroll
    for (int round = 0; round < RILLE_BAND; round++) {
        const int k = round * warp_lanes + this_lane(), point = k * reciprocal >> 16;
        if (point < points) __stcs(to + point * (job.datasets - width) + k, values[round]);
    }
}

static rille_status gather(const rille_queue *queue, const rille_lookup_job *job) {
    return launch(queue, "gather", job->is_wide ? gather_kernel<double> : gather_kernel<float>,
                  {blocks_for(job->points.count)}, *job, 65536u / job->waves.width + 1);
}

RILLE_CUDA_KERNELS(spectral) = {
    {{6e-13, 6e-12}, {1.4e-11, 2.8e-11}, 5e-11, 3e-7, 4e-5, 5e-11}, survey, sum, interleave, gather,
#define RILLE_TASK RILLE_TASK_NAME
#include "spectral/tasks.def"
};
