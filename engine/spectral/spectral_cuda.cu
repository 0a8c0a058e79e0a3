// The plain sum on a GPU, and the table of all the lookup's kernels there.
#include "spectral/launchers_cuda.cuh"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "spectral/tasks.def"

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
    bool is_done;
    RILLE_TRY(rille_cuda_sum_by_subgrids(queue, given, band, &is_done));
    if (is_done) return RILLE_OK;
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

static rille_status interleave(const rille_queue *queue, const rille_build_job *job) {
    return rille_cuda_interleave(queue, job, 1);
}

static rille_status gather(const rille_queue *queue, const rille_lookup_job *job) {
    return rille_cuda_gather(queue, job, nullptr);
}

RILLE_CUDA_KERNELS(spectral) = {
    {{6e-13, 6e-12}, {1.4e-11, 2.8e-11}, 5e-11, 3e-7, 4e-5, 5e-11},
    rille_cuda_survey,
    sum,
    interleave,
    gather,
    rille_cuda_plan_subgrids,
    rille_cuda_fill_by_subgrids,
    true,
#define RILLE_TASK RILLE_TASK_NAME
#include "spectral/tasks.def"
};
