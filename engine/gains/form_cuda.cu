// Forming each unit's sums of model times model, and of model times data. Raw samples are weighed
// on the way, to the same bits as rille_task_prepare_sample gives them.
#include "gains/launchers_cuda.cuh"
#include <cuda_pipeline.h>

// Steps through a unit's samples. It looks up a row before that is needed, to hide the latency.
struct sample_cursor {
    rille_gains_unit unit = {};
    int32_t n = 0, position = 0, along = 0, row = 0;

    __device__ sample_cursor(const rille_forming_job &job, int64_t nth_unit, int32_t first) {
        if (nth_unit < rille_units_in(&job.batch, job.piece.cells))
            unit = rille_nth_unit(&job.batch, &job.piece, nth_unit);
        position = unit.cell.position;
        advance(job, first);
    }

    __device__ bool has_sample() const { return n < unit.count; }

    __device__ void advance(const rille_forming_job &job, int32_t samples) {
        if ((n += samples) >= unit.count) return;
        for (along += samples; along >= unit.width; along -= unit.width) position++;
        row = job.batch.plan.rows[position];
    }

    // Sums always read along channels.
    __device__ int64_t offset(const rille_forming_job &job, bool is_by_position) const {
        return (is_by_position ? position - job.piece.first_position : row) *
                   job.piece.samples.row_stride +
               unit.channel + along;
    }

    __device__ int64_t in_model(const rille_forming_job &job) const {
        return offset(job, job.piece.samples.is_piece);
    }

    __device__ int64_t in_data(const rille_forming_job &job) const {
        return offset(job, !job.piece.samples.has_raw_data);
    }
};

struct sample_weights {
    float4 weights = {1, 1, 1, 1};
    uint32_t flags = 0;

    sample_weights() = default;

    __device__ sample_weights(const rille_gains_samples &samples, int64_t at) {
        if (samples.weight) weights = reinterpret_cast<const float4 *>(samples.weight)[at];
        if (samples.flag) flags = reinterpret_cast<const uint32_t *>(samples.flag)[at];
    }

    __device__ bool is_usable() const {
        const auto is_sound = [](float weight) { return weight >= 0 && weight < INFINITY; };
        return (flags == 0) & is_sound(weights.x) & is_sound(weights.y) & is_sound(weights.z) &
               is_sound(weights.w);
    }

    __device__ float root(int correlation) const {
        const float2 two =
            correlation < 2 ? float2{weights.x, weights.y} : float2{weights.z, weights.w};
        return sqrtf(correlation % 2 ? two.y : two.x);
    }
};

__device__ inline rille_complex64 scaled(rille_complex64 a, float factor) {
    return {a.re * factor, a.im * factor};
}

// One direction is bound by memory alone. A thread takes two correlations of a unit, and loads
// several samples before it uses any.
template <bool is_weighted>
static __global__ void __launch_bounds__(rille_block_threads)
    form_one_kernel(const __grid_constant__ rille_forming_job job) {
    constexpr int together = 4;
    const rille_gains_samples &samples = job.piece.samples;
    const int64_t nth = this_thread() / 2;
    const int half = threadIdx.x % 2;
    if (nth >= rille_units_in(&job.batch, job.piece.cells)) return;
    rille_complex64 cross[2] = {};
    float power[2] = {};
    for (sample_cursor cursor(job, nth, 0); cursor.has_sample();) {
        rille_gain_pair model[together] = {}, data[together] = {};
        sample_weights weights[together];
#pragma unroll
        for (int n = 0; n < together; n++) {
            if (!cursor.has_sample()) continue;
            const int64_t at = cursor.in_data(job);
            model[n] = reinterpret_cast<const rille_gain_pair *>(samples.model +
                                                                 cursor.in_model(job))[half];
            data[n] = reinterpret_cast<const rille_gain_pair *>(samples.data + at)[half];
            if (is_weighted) weights[n] = {samples, at};
            cursor.advance(job, 1);
        }
#pragma unroll
        for (int n = 0; n < together; n++)
            for (int k = 0; k < 2 && weights[n].is_usable(); k++) {
                const float root = weights[n].root(2 * half + k);
                const rille_complex64 own = scaled(model[n].at[k], root);
                cross[k] = rille_c_add_product(cross[k], rille_c_conjugate(own),
                                               scaled(data[n].at[k], root));
                power[k] = rille_c_add_power(power[k], own);
            }
    }
    for (int k = 0; k < 2; k++) {
        const int64_t item = rille_nth_item(&job.batch, &job.sums, &job.piece, nth) + 2 * half + k;
        rille_store_sum(&job.batch, &job.sums, item, warp_lanes, 0, 0, {power[k]});
        rille_store_sum(&job.batch, &job.sums, item, warp_lanes, 0, 1, cross[k]);
    }
}

// Otherwise a block of threads takes eight units, whose correlations are the lanes of each warp.
// Their samples pass through shared memory in stages, and each warp keeps one square tile of the
// matrix of sums. A stage is [sample][vector][lane], and a last vector has any weights.
constexpr int block_units = warp_lanes / RILLE_CORRELATIONS, most_warps = 6, stages = 3;
static_assert(sizeof(sample_weights) == sizeof(rille_correlations));

struct staging {
    int tiles_across, blocks_each; // blocks of threads for the same units
    int samples;                   // of each unit in a stage: 1, 2 or 4
    int sample_length;             // with padding that spreads a unit's samples over the banks
};

// Copies half of one sample of every `step`th vector, in every stage.
struct stage_loader {
    int half, first_vector, step, place;
    sample_cursor cursor;

    __device__ stage_loader(const rille_forming_job &job, staging plan, int64_t first_unit,
                            int sample, int unit)
        : half(threadIdx.x % 2), first_vector(threadIdx.x / (2 * plan.samples * block_units)),
          step(blockDim.x / (2 * plan.samples * block_units)),
          place(sample * plan.sample_length + unit * RILLE_CORRELATIONS),
          cursor(job, first_unit + unit, sample) {}

    __device__ void load_weights(const rille_forming_job &job, rille_complex64 *line) const {
        const rille_gains_samples &samples = job.piece.samples;
        const int64_t at = cursor.in_data(job) * RILLE_CORRELATIONS;
        auto *to = reinterpret_cast<sample_weights *>(line + place);
        if (first_vector > 0) return;
        if (half == 0 && samples.weight && cursor.has_sample())
            __pipeline_memcpy_async(&to->weights, samples.weight + at, sizeof to->weights);
        else if (half == 0)
            to->weights = sample_weights().weights;
        else if (samples.flag && cursor.has_sample())
            __pipeline_memcpy_async(&to->flags, samples.flag + at, sizeof to->flags);
        else
            to->flags = 0;
    }

    __device__ void load_vectors(const rille_forming_job &job, rille_complex64 *stage) const {
        const rille_gains_samples &samples = job.piece.samples;
        auto *to =
            reinterpret_cast<rille_gain_pair *>(stage + first_vector * warp_lanes + place) + half;
        const int to_step = step * warp_lanes / 2;
        int left = job.batch.plan.directions - first_vector;
        if (!cursor.has_sample()) {
#pragma unroll 1
            for (; left >= 0; left -= step, to += to_step) *to = {};
            return;
        }
        const rille_complex64 *from =
            samples.model[cursor.in_model(job) + first_vector * samples.direction_stride].at +
            2 * half;
        const int64_t from_step = step * samples.direction_stride * RILLE_CORRELATIONS;
#pragma unroll 1
        for (; left > 0; left -= step, to += to_step, from += from_step)
            __pipeline_memcpy_async(to, from, sizeof *to);
        if (left == 0)
            __pipeline_memcpy_async(to, samples.data[cursor.in_data(job)].at + 2 * half,
                                    sizeof *to);
    }
};

// Adds the samples of a stage. A tile on the diagonal needs only its upper triangle.
template <int side, bool is_weighted, bool is_diagonal>
__device__ inline void add_tile(staging plan, const rille_complex64 *stage, int row, int column,
                                rille_complex64 (&sums)[side][side]) {
    const int correlation = this_lane() % RILLE_CORRELATIONS, band = side * warp_lanes;
#pragma unroll 1
    for (const rille_complex64 *own = stage + this_lane(),
                               *end = own + plan.samples * plan.sample_length;
         own != end; own += plan.sample_length) {
        const sample_weights sample = is_weighted
                                          ? *reinterpret_cast<const sample_weights *>(
                                                own + plan.tiles_across * band - correlation)
                                          : sample_weights();
        const float root = sample.root(correlation);
        if (!sample.is_usable()) continue;
        rille_complex64 across[side];
#pragma unroll
        for (int j = 0; j < side; j++)
            across[j] = scaled(own[column * band + j * warp_lanes], root);
#pragma unroll
        for (int i = 0; i < side; i++) {
            const rille_complex64 down = rille_c_conjugate(
                is_diagonal ? across[i] : scaled(own[row * band + i * warp_lanes], root));
#pragma unroll
            for (int j = is_diagonal ? i : 0; j < side; j++)
                sums[i][j] = rille_c_add_product(sums[i][j], down, across[j]);
        }
    }
}

// Most sums are pairs, whose places follow from the first without the cost of rille_store_sum.
template <int side>
__device__ inline void store_tile(const rille_forming_job &job, int64_t item, int first_d,
                                  int first_e, const rille_complex64 (&sums)[side][side]) {
    const int directions = job.batch.plan.directions;
    rille_complex64 *pairs = rille_pairs_of(&job.batch, &job.sums, item, warp_lanes);
#pragma unroll
    for (int i = 0; i < side; i++) {
        const int d = first_d + i;
        rille_complex64 cross = {};
#pragma unroll
        for (int j = 0; j < side; j++) {
            const int e = first_e + j;
            if (d < e && e < directions && rille_has_pairs(&job.sums, item))
                pairs[(e * (e - 1) / 2 + d) * warp_lanes] = sums[i][j];
            if (e == directions) cross = sums[i][j];
        }
        if (d >= directions) return;
        if (first_d == first_e)
            rille_store_sum(&job.batch, &job.sums, item, warp_lanes, d, d, sums[i][i]);
        if (first_e + side > directions)
            rille_store_sum(&job.batch, &job.sums, item, warp_lanes, d, directions, cross);
    }
}

__device__ inline int count_steps(const rille_forming_job &job, staging plan, int64_t nth) {
    int most = nth < rille_units_in(&job.batch, job.piece.cells)
                   ? rille_nth_unit(&job.batch, &job.piece, nth).count
                   : 0;
    most = reduce_to_all_lanes(most, [](int a, int b) { return max(a, b); });
    return int(rille_parts(most, plan.samples));
}

template <int side, bool is_weighted>
static __global__ void __launch_bounds__(most_warps *warp_lanes, 2)
    form_kernel(const __grid_constant__ rille_forming_job job, staging plan) {
    extern __shared__ float4 staged[];
    const int stage_length = plan.samples * plan.sample_length;
    const auto stage = [&](int step) {
        return reinterpret_cast<rille_complex64 *>(staged) + step % stages * stage_length;
    };
    const int64_t first_unit = int64_t(blockIdx.x / plan.blocks_each) * block_units,
                  nth = first_unit + this_lane() / RILLE_CORRELATIONS;
    int row = blockIdx.x % plan.blocks_each * most_warps + threadIdx.x / warp_lanes, column = 0;
    while (row > column) row -= ++column;
    const bool has_tile = column < plan.tiles_across;
    stage_loader loader(job, plan, first_unit, threadIdx.x / 2 % plan.samples,
                        threadIdx.x / 2 / plan.samples % block_units);
    const int steps = count_steps(job, plan, nth);
    rille_complex64 sums[side][side] = {};
    for (int step = 1 - stages; step < steps; step++) {
        __pipeline_wait_prior(stages - 2);
        __syncthreads();
        if (step + stages - 1 < steps) {
            rille_complex64 *coming = stage(step + stages - 1);
            loader.load_vectors(job, coming);
            if (is_weighted)
                loader.load_weights(job, coming + plan.tiles_across * side * warp_lanes);
            loader.cursor.advance(job, plan.samples);
        }
        __pipeline_commit();
        if (step < 0 || !has_tile) continue;
        if (row == column)
            add_tile<side, is_weighted, true>(plan, stage(step), row, column, sums);
        else
            add_tile<side, is_weighted, false>(plan, stage(step), row, column, sums);
    }
    if (nth >= rille_units_in(&job.batch, job.piece.cells)) return;
    const int64_t item =
        rille_nth_item(&job.batch, &job.sums, &job.piece, nth) + this_lane() % RILLE_CORRELATIONS;
    if (has_tile) store_tile(job, item, row * side, column * side, sums);
}

// Where shared memory cannot hold even one sample of each vector, a thread takes one sum.
static __global__ void __launch_bounds__(rille_block_threads)
    form_each_kernel(const __grid_constant__ rille_forming_job job) {
    const int64_t nth = this_thread() / RILLE_CORRELATIONS;
    const int d = blockIdx.y, e = blockIdx.z, correlation = threadIdx.x % RILLE_CORRELATIONS;
    if (d > e || nth >= rille_units_in(&job.batch, job.piece.cells)) return;
    rille_complex64 sum = {};
    for (sample_cursor cursor(job, nth, 0); cursor.has_sample(); cursor.advance(job, 1)) {
        const sample_weights sample(job.piece.samples, cursor.in_data(job));
        const auto weighed = [&](int vector) {
            const int64_t at =
                vector < job.batch.plan.directions ? cursor.in_model(job) : cursor.in_data(job);
            return scaled(rille_vector_of(&job.batch, &job.piece, vector)[at].at[correlation],
                          sample.root(correlation));
        };
        if (sample.is_usable())
            sum = rille_c_add_product(sum, rille_c_conjugate(weighed(d)), weighed(e));
    }
    rille_store_sum(&job.batch, &job.sums,
                    rille_nth_item(&job.batch, &job.sums, &job.piece, nth) + correlation,
                    warp_lanes, d, e, sum);
}

template <bool is_weighted>
static rille_status form_sums(const rille_queue *queue, const rille_forming_job *job) {
    const int64_t units = rille_units_in(&job->batch, job->piece.cells);
    const int vectors = job->batch.plan.directions + 1, side = vectors <= 12 ? 4 : 7;
    if (vectors == 2)
        return launch(queue, "forming sums", form_one_kernel<is_weighted>, {blocks_for(2 * units)},
                      *job);
    const int across = int(rille_parts(vectors, side)), tiles = across * (across + 1) / 2;
    const int sample_length = (across * side + is_weighted) * warp_lanes + RILLE_CORRELATIONS;
    const size_t sample_bytes = sizeof(rille_complex64) * stages * sample_length;
    int samples = vectors <= 28 ? 4 : vectors <= 56 ? 2 : 1;
    while (samples * sample_bytes > size_t(rille_cuda_of(queue->context)->shared_bytes))
        samples /= 2;
    if (samples == 0)
        return launch(queue, "forming sums", form_each_kernel,
                      {dim3(blocks_for(RILLE_CORRELATIONS * units), vectors - 1, vectors)}, *job);
    const staging plan = {across, int(rille_parts(tiles, most_warps)), samples, sample_length};
    const launch_shape shape = {unsigned(rille_parts(units, block_units) * plan.blocks_each),
                                min(tiles + tiles % 2, most_warps) * warp_lanes,
                                samples * sample_bytes};
    return launch(queue, "forming sums",
                  side == 4 ? form_kernel<4, is_weighted> : form_kernel<7, is_weighted>, shape,
                  *job, plan);
}

rille_status rille_cuda_form_sums(const rille_queue *queue, const rille_forming_job *job) {
    const bool is_weighted = job->piece.samples.weight || job->piece.samples.flag;
    return is_weighted ? form_sums<true>(queue, job) : form_sums<false>(queue, job);
}
