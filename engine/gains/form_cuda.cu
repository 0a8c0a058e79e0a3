// Forming each unit's sums of model times model, and of model times data.
#include "gains/launchers_cuda.cuh"
#include <cuda_pipeline.h>

// One direction is bound by memory alone. A thread takes two correlations of a unit, and loads
// several samples before it uses any.
static __global__ void __launch_bounds__(rille_block_threads)
    form_one_kernel(const __grid_constant__ rille_forming_job job) {
    constexpr int together = 4;
    const int64_t nth = this_thread() / 2;
    const int half = threadIdx.x % 2;
    if (nth >= rille_units_in(&job.batch, job.piece.cells)) return;
    const rille_gains_unit unit = rille_nth_unit(&job.batch, &job.piece, nth);
    rille_complex64 cross[2] = {};
    float power[2] = {};
    int32_t position = unit.cell.position, along = 0;
    for (int32_t first = 0; first < unit.count; first += together) {
        rille_gain_pair model[together] = {}, data[together] = {};
#pragma unroll
        for (int n = 0; n < together; n++) {
            if (first + n >= unit.count) continue;
            const int64_t at =
                rille_sample_offset(&job.batch, &job.piece, position, unit.channel + along);
            model[n] =
                reinterpret_cast<const rille_gain_pair *>(job.piece.samples.model + at)[half];
            data[n] = reinterpret_cast<const rille_gain_pair *>(job.piece.samples.data + at)[half];
            if (++along == unit.width) along = 0, position++;
        }
#pragma unroll
        for (int k = 0; k < 2 * together; k++) {
            cross[k % 2] = rille_c_add_product(
                cross[k % 2], rille_c_conjugate(model[k / 2].at[k % 2]), data[k / 2].at[k % 2]);
            power[k % 2] = rille_c_add_power(power[k % 2], model[k / 2].at[k % 2]);
        }
    }
    for (int k = 0; k < 2; k++) {
        const int64_t item =
            rille_first_item(&job.batch, job.piece.cells.first) + 2 * this_thread() + k;
        rille_store_sum(&job.batch, &job.sums, item, warp_lanes, 0, 0, {power[k]});
        rille_store_sum(&job.batch, &job.sums, item, warp_lanes, 0, 1, cross[k]);
    }
}

// Otherwise a block of threads takes eight units, whose correlations are the lanes of each warp.
// Their samples pass through shared memory in stages, and each warp keeps one square tile of the
// matrix of sums.
constexpr int block_units = warp_lanes / RILLE_CORRELATIONS, most_warps = 6, stages = 3;
constexpr int line_length =
    warp_lanes + RILLE_CORRELATIONS; // the padding spreads a unit's samples over the banks

struct staging {
    int tiles_across, blocks_each; // blocks of threads for the same units
    int samples;                   // of each unit in a stage: 1, 2 or 4
};

// Copies half of one sample of each of some vectors, in every stage.
struct stage_loader {
    rille_gains_unit unit;
    int sample, half, first_vector, vector_step, place;

    __device__ stage_loader(const rille_forming_job &job, staging plan, int64_t first_unit) {
        const int columns = 2 * plan.samples * block_units, column = threadIdx.x % columns,
                  nth = column / 2 / plan.samples;
        half = column % 2, sample = column / 2 % plan.samples;
        first_vector = threadIdx.x / columns, vector_step = blockDim.x / columns;
        place = sample * line_length + nth * RILLE_CORRELATIONS + 2 * half;
        unit = first_unit + nth < rille_units_in(&job.batch, job.piece.cells)
                   ? rille_nth_unit(&job.batch, &job.piece, first_unit + nth)
                   : rille_gains_unit{};
    }

    __device__ void load(const rille_forming_job &job, staging plan, int step,
                         rille_complex64 *stage) const {
        const int32_t n = step * plan.samples + sample;
        const int64_t at = n < unit.count ? rille_nth_offset(&job.batch, &job.piece, &unit, n) : 0;
        for (int vector = first_vector; vector <= job.batch.plan.directions;
             vector += vector_step) {
            auto *to =
                reinterpret_cast<float4 *>(stage + vector * plan.samples * line_length + place);
            if (n < unit.count)
                __pipeline_memcpy_async(
                    to, rille_vector_of(&job.batch, &job.piece, vector)[at].at + 2 * half,
                    sizeof *to);
            else
                *to = {};
        }
    }
};

template <int side>
__device__ inline void add_tile(const rille_complex64 *rows, const rille_complex64 *columns,
                                int stride, rille_complex64 (&sums)[side][side]) {
    rille_complex64 across[side];
#pragma unroll
    for (int j = 0; j < side; j++) across[j] = columns[j * stride];
#pragma unroll
    for (int i = 0; i < side; i++) {
        const rille_complex64 down = rille_c_conjugate(rows[i * stride]);
#pragma unroll
        for (int j = 0; j < side; j++)
            sums[i][j] = rille_c_add_product(sums[i][j], down, across[j]);
    }
}

__device__ inline int count_steps(const rille_forming_job &job, staging plan, int64_t nth) {
    int most = nth < rille_units_in(&job.batch, job.piece.cells)
                   ? rille_nth_unit(&job.batch, &job.piece, nth).count
                   : 0;
    most = reduce_to_all_lanes(most, [](int a, int b) { return max(a, b); });
    return int(rille_parts(most, plan.samples));
}

template <int side>
static __global__ void __launch_bounds__(most_warps *warp_lanes, 2)
    form_kernel(const __grid_constant__ rille_forming_job job, staging plan) {
    extern __shared__ float4 staged[];
    const int stride = plan.samples * line_length, stage_length = plan.tiles_across * side * stride;
    const auto stage = [&](int step) {
        return reinterpret_cast<rille_complex64 *>(staged) + step % stages * stage_length;
    };
    const int64_t first_unit = int64_t(blockIdx.x / plan.blocks_each) * block_units,
                  nth = first_unit + this_lane() / RILLE_CORRELATIONS;
    int row = blockIdx.x % plan.blocks_each * most_warps + threadIdx.x / warp_lanes, column = 0;
    while (row > column) row -= ++column;
    const bool has_tile = column < plan.tiles_across;
    const stage_loader loader(job, plan, first_unit);
    const int steps = count_steps(job, plan, nth);
    rille_complex64 sums[side][side] = {};
    for (int step = 1 - stages; step < steps; step++) {
        __pipeline_wait_prior(stages - 2);
        __syncthreads();
        if (step + stages - 1 < steps)
            loader.load(job, plan, step + stages - 1, stage(step + stages - 1));
        __pipeline_commit();
        if (step < 0 || !has_tile) continue;
        const rille_complex64 *own = stage(step) + this_lane();
#pragma unroll 1
        for (int k = 0; k < plan.samples; k++, own += line_length)
            add_tile<side>(own + row * side * stride, own + column * side * stride, stride, sums);
    }
    if (nth >= rille_units_in(&job.batch, job.piece.cells)) return;
    const int64_t item = rille_first_item(&job.batch, job.piece.cells.first) +
                         first_unit * RILLE_CORRELATIONS + this_lane();
#pragma unroll
    for (int k = 0; k < side * side; k++) {
        const int d = row * side + k / side, e = column * side + k % side;
        if (d <= e && d < job.batch.plan.directions && e <= job.batch.plan.directions)
            rille_store_sum(&job.batch, &job.sums, item, warp_lanes, d, e,
                            sums[k / side][k % side]);
    }
}

// Where shared memory cannot hold even one sample of each vector, a thread takes one sum.
static __global__ void __launch_bounds__(rille_block_threads)
    form_each_kernel(const __grid_constant__ rille_forming_job job) {
    const int64_t nth = this_thread() / RILLE_CORRELATIONS;
    const int d = blockIdx.y, e = blockIdx.z, correlation = threadIdx.x % RILLE_CORRELATIONS;
    if (d > e || nth >= rille_units_in(&job.batch, job.piece.cells)) return;
    const rille_gains_unit unit = rille_nth_unit(&job.batch, &job.piece, nth);
    rille_complex64 sum = {};
    for (int32_t n = 0; n < unit.count; n++) {
        const int64_t at = rille_nth_offset(&job.batch, &job.piece, &unit, n);
        sum = rille_c_add_product(
            sum, rille_c_conjugate(rille_vector_of(&job.batch, &job.piece, d)[at].at[correlation]),
            rille_vector_of(&job.batch, &job.piece, e)[at].at[correlation]);
    }
    rille_store_sum(&job.batch, &job.sums,
                    rille_first_item(&job.batch, job.piece.cells.first) + this_thread(), warp_lanes,
                    d, e, sum);
}

rille_status rille_cuda_form_sums(const rille_queue *queue, const rille_forming_job *job) {
    const int64_t units = rille_units_in(&job->batch, job->piece.cells);
    const int vectors = job->batch.plan.directions + 1, side = vectors <= 12 ? 4 : 7;
    if (vectors == 2)
        return launch(queue, "forming sums", form_one_kernel, {blocks_for(2 * units)}, *job);
    const int across = int(rille_parts(vectors, side)), tiles = across * (across + 1) / 2;
    const size_t sample_bytes = sizeof(rille_complex64) * stages * across * side * line_length;
    int samples = vectors <= 28 ? 4 : vectors <= 56 ? 2 : 1;
    while (samples * sample_bytes > size_t(rille_cuda_of(queue->context)->shared_bytes))
        samples /= 2;
    if (samples == 0)
        return launch(queue, "forming sums", form_each_kernel,
                      {dim3(blocks_for(RILLE_CORRELATIONS * units), vectors - 1, vectors)}, *job);
    const staging plan = {across, int(rille_parts(tiles, most_warps)), samples};
    const launch_shape shape = {unsigned(rille_parts(units, block_units) * plan.blocks_each),
                                min(tiles + tiles % 2, most_warps) * warp_lanes,
                                samples * sample_bytes};
    return launch(queue, "forming sums", side == 4 ? form_kernel<4> : form_kernel<7>, shape, *job,
                  plan);
}
