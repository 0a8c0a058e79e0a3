#include "core/stream_cuda.cuh"
#include "imaging/cell_fft_cuda.cuh"
#include <cub/block/block_reduce.cuh>

// The channels of a row lie side by side and mostly share their cells. So neighbouring threads take
// the same cell of neighbouring images, and their reads fall into the same memory sectors.
constexpr int images_per_block = 8, cells_per_block = rille_block_threads / images_per_block;

// With one stored product in single precision, no branch stands between the loads.
template <bool is_simple>
static __global__ void __launch_bounds__(rille_block_threads)
    sum_cells(const __grid_constant__ rille_snapshot_job job) {
    const int64_t number = blockIdx.y * blockDim.x + threadIdx.x;
    if (number >= job.image_count) return;
    const rille_snapshot_image image = rille_snapshot_find(&job, number);
    const int64_t cell = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    rille_sample_source source = job.source;
    if (is_simple) source.is_double = false, source.combination = RILLE_STORED;
    if (cell < image.cell_count)
        rille_snapshot_sum_cell(&job, &source, &image, cell, is_simple ? RILLE_MOST_TOGETHER : 1);
}

struct add_totals {
    __device__ rille_snapshot_totals operator()(rille_snapshot_totals a,
                                                const rille_snapshot_totals &b) const {
        for (int k = 0; k < RILLE_TOTALS; k++) a.of[k] += b.of[k];
        return a;
    }
};

constexpr int place_threads = 512;

// One block an image, since the scale of every cell is a sum over them all.
static __global__ void __launch_bounds__(place_threads)
    place_cells(const __grid_constant__ rille_snapshot_job job) {
    using reduction = cub::BlockReduce<rille_snapshot_totals, place_threads>;
    __shared__ reduction::TempStorage storage;
    __shared__ double scale;
    const rille_snapshot_image image = rille_snapshot_find(&job, blockIdx.x);
    rille_snapshot_totals totals = {};
    for (int64_t cell = threadIdx.x; cell < image.cell_count; cell += place_threads)
        rille_snapshot_count_cell(&job, &image, cell, &totals);
    totals = reduction(storage).Reduce(totals, add_totals());
    if (threadIdx.x == 0) {
        scale = 1 / totals.of[RILLE_GRID_WEIGHT];
        rille_snapshot_finish(&job, &image, &totals);
    }
    __syncthreads();
    for (int64_t cell = threadIdx.x; cell < image.cell_count; cell += place_threads)
        rille_snapshot_place_cell(&job, &image, cell, scale);
}

static rille_status fill_planes(rille_context *context, const rille_snapshot_job *job,
                                rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    RILLE_TRY(rille_cuda_select(cuda, err));
    const dim3 block = job->image_count > 1 ? dim3(images_per_block, cells_per_block)
                                            : dim3(1, rille_block_threads);
    const dim3 grid(unsigned(rille_parts(job->most_cells, block.y)),
                    unsigned(rille_parts(job->image_count, block.x)));
    const bool is_simple = !job->source.is_double && job->source.combination == RILLE_STORED;
    const auto sum = is_simple ? sum_cells<true> : sum_cells<false>;
    if (job->most_cells > 0) sum<<<grid, block, 0, cuda->stream>>>(*job);
    place_cells<<<unsigned(job->image_count), place_threads, 0, cuda->stream>>>(*job);
    return rille_cuda_launched(cuda, "gridding", err);
}

RILLE_CUDA_KERNELS(snapshot) = {fill_planes, rille_cell_fft_rows, rille_cell_fft_run};
