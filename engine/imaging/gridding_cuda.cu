// The kernels of the gridder and of CLEAN on a GPU.
#include "imaging/spread_cuda.cuh"

template <typename Real>
static rille_status spread_as(const rille_queue *queue, const rille_visit_job *job) {
    const rille_cuda *cuda = rille_cuda_of(queue->context);
    RILLE_TRY(rille_cuda_select(cuda, queue->err));
    const dim3 block(typed<Real>::lanes, typed<Real>::lanes);
    spread_kernel<Real>
        <<<unsigned(rille_parts(job->count, samples_per_block)), block, 0, cuda->stream>>>(*job);
    return rille_cuda_launched(cuda, "spreading", queue->err);
}

static rille_status spread(const rille_queue *queue, const rille_visit_job *job) {
    return (job->geometry.is_double ? spread_as<double> : spread_as<float>)(queue, job);
}

static rille_status gather(const rille_queue *queue, const rille_visit_job *job) {
    const auto kernel = job->geometry.is_double ? map_kernel<rille_visit_job, typed<double>::gather>
                                                : map_kernel<rille_visit_job, typed<float>::gather>;
    return launch(queue, "gathering", kernel, {blocks_for(job->count)}, *job, queue->ending,
                  job->count);
}

// A square goes through shared memory, so that reads and writes both run along lines.
template <typename Complex>
static __global__ void __launch_bounds__(rille_block_threads)
    turn_kernel(const __grid_constant__ rille_turn_job job) {
    __shared__ Complex square[warp_lanes][warp_lanes + 1];
    for (int pass = 0; pass < 2; pass++) {
        const bool is_on_rows = (pass == 0) != job.is_back;
#pragma unroll
        for (int line = threadIdx.x / warp_lanes; line < warp_lanes;
             line += rille_block_threads / warp_lanes) {
            const int across = is_on_rows ? this_lane() : line,
                      down = is_on_rows ? line : this_lane(), x = blockIdx.x * warp_lanes + across,
                      row = blockIdx.y * warp_lanes + down;
            if (x >= job.nx || row >= job.row_count) continue;
            Complex *cell = is_on_rows ? static_cast<Complex *>(job.rows) + int64_t(row) * job.nu +
                                             rille_pixel_cell(x, job.nx, job.nu)
                                       : static_cast<Complex *>(job.columns) + int64_t(x) * job.nv +
                                             job.first_row + row;
            if (pass == 0) square[down][across] = job.rows ? *cell : Complex{0, 0};
            if (pass == 1) *cell = square[down][across];
        }
        __syncthreads();
    }
}

static rille_status turn(const rille_queue *queue, const rille_turn_job *job) {
    const dim3 squares(unsigned(rille_parts(job->nx, warp_lanes)),
                       unsigned(rille_parts(job->row_count, warp_lanes)));
    return launch(queue, "turning",
                  job->is_double ? turn_kernel<rille_complex128> : turn_kernel<rille_complex64>,
                  {squares}, *job);
}

template <typename Real>
static __global__ void __launch_bounds__(rille_block_threads)
    screen_kernel(const __grid_constant__ rille_screen_job job) {
    const int32_t y = int32_t(this_thread());
    const int64_t column = blockIdx.y;
    if (y < job.ny)
        typed<Real>::screen(&job, job.is_back, column * job.ny + y,
                            column * job.nv + rille_pixel_cell(y, job.ny, job.nv));
}

static rille_status screen(const rille_queue *queue, const rille_screen_job *job) {
    return launch(queue, "the w screen",
                  job->is_double ? screen_kernel<double> : screen_kernel<float>,
                  {dim3(blocks_for(job->ny), job->column_count)}, *job);
}

constexpr int peak_threads = warp_lanes * warp_lanes, peaks_each = RILLE_MOST_PEAKS / peak_threads;

struct peak {
    double value;
    int32_t place;
};

struct larger_peak {
    __device__ peak operator()(peak a, peak b) const {
        return fabs(b.value) > fabs(a.value) ||
                       (fabs(b.value) == fabs(a.value) && b.place < a.place)
                   ? b
                   : a;
    }
};

// One block, with the list in its registers. Iterations take turns with two places for the warps'
// peaks, so that one barrier each is enough.
static __global__ void __launch_bounds__(peak_threads)
    peaks_kernel(const __grid_constant__ rille_peaks_job job) {
    __shared__ peak of_warp[2][warp_lanes];
    double left[peaks_each], ceiling = INFINITY;
    int64_t offsets[peaks_each], iteration = 0;
    for (int k = 0, place = threadIdx.x; k < peaks_each; k++, place += peak_threads) {
        left[k] = place < job.count ? job.values[place] : 0;
        offsets[k] = place < job.count ? job.offsets[place] : 0;
    }
    for (; iteration < job.most_iterations; iteration++) {
        peak best = {0, 0};
        for (int k = 0; k < peaks_each; k++)
            best = larger_peak()(best, {left[k], int32_t(threadIdx.x) + k * peak_threads});
        best = reduce_lanes(best, larger_peak());
        if (this_lane() == 0) of_warp[iteration % 2][threadIdx.x / warp_lanes] = best;
        __syncthreads();
        best = reduce_to_all_lanes(of_warp[iteration % 2][this_lane()], larger_peak());
        if (fabs(best.value) <= job.threshold || fabs(best.value) > ceiling) break;
        if (iteration == 0) ceiling = 2 * fabs(best.value);
        const double flux = job.gain * best.value, *psf = job.psf - job.offsets[best.place];
        if (threadIdx.x == 0) atomicAdd(job.fluxes + best.place, flux); // which does not wait
        for (int k = 0; k < peaks_each; k++)
            if (threadIdx.x + k * peak_threads < job.count)
                left[k] -= flux * __ldg(psf + offsets[k]);
    }
    if (threadIdx.x == 0) *job.iterations = iteration;
}

static rille_status take_peaks(const rille_queue *queue, const rille_peaks_job *job) {
    return launch(queue, "CLEAN", peaks_kernel, {1, peak_threads}, *job);
}

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "imaging/tasks.def"

RILLE_CUDA_KERNELS(gridding) = {
    1.5e-11, 6e-12, spread, gather, turn, screen, take_peaks,
#define RILLE_TASK RILLE_TASK_NAME
#include "imaging/tasks.def"
};
