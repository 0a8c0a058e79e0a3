// The float32 sum on tensor cores. It is the product of [point][wave][cos, sin] with the
// coefficients, and its left factor is made in registers. Both factors are split into a high and a
// low float16, and all products but that of the two low parts are formed.
#include "spectral/launchers_cuda.cuh"
#include <cuda_fp16.h>

constexpr int group_waves = 8, tile_points = 16; // of one instruction
constexpr int run_groups = 16;                   // tensor cores round down, so sums are kept short
constexpr int circle_steps = 256;

// Two numbers as pairs of float16.
struct split {
    unsigned high, low;
};

static __device__ split split_pair(float first, float second) {
    const __half2 high = __floats2half2_rn(first, second),
                  low = __floats2half2_rn(first - __low2float(high), second - __high2float(high));
    return {reinterpret_cast<const unsigned &>(high), reinterpret_cast<const unsigned &>(low)};
}

// A lane's part of one group: for two waves, a column of each of the three right factors. These
// are the first eight datasets' high parts, their low parts, and both parts of the ninth.
struct alignas(16) fragment {
    unsigned high[2], low[2];
};
struct alignas(16) fragment_rest {
    unsigned ninth[2], bytes[2]; // the wave numbers, a byte each
};

struct tensor_job {
    rille_lookup_job lookup;
    double scales[RILLE_BAND]; // they bring each dataset's unit near the top of float16's range
    int64_t groups;
    fragment *fragments;
    fragment_rest *rests;
    int4 *numbers; // [wave][2]
};

static __device__ split split_coefficient(const tensor_job &job, int64_t wave, int set) {
    const rille_waves &waves = job.lookup.waves;
    if (wave >= waves.count || set >= waves.width) return {};
    const rille_complex128 c = waves.coefficients[wave * waves.width + set];
    return split_pair(float(c.re * job.scales[set]), float(-c.im * job.scales[set]));
}

// A thread for each lane of each group.
static __global__ void arrange_kernel(const __grid_constant__ tensor_job job) {
    const rille_waves &waves = job.lookup.waves;
    const int column = this_lane() / 4;
    for (int half = 0; half < 2; half++) {
        const int64_t wave = this_thread() / warp_lanes * group_waves + this_lane() % 4 + 4 * half;
        const split own = split_coefficient(job, wave, column),
                    ninth = split_coefficient(job, wave, 8);
        int *numbers = &job.numbers[2 * wave].x;
        unsigned bytes = 0;
        for (int axis = 0; axis < RILLE_MAX_RANK; axis++) {
            const bool exists = wave < waves.count && axis < waves.axes;
            const int number = exists ? waves.numbers[wave * waves.axes + axis] : 0;
            if (column == 0) numbers[axis] = number;
            if (axis < 4) bytes |= unsigned(number & 255) << 8 * axis;
        }
        job.fragments[this_thread()].high[half] = own.high;
        job.fragments[this_thread()].low[half] = own.low;
        job.rests[this_thread()].ninth[half] = column == 0   ? ninth.high
                                               : column == 1 ? ninth.low
                                                             : 0;
        job.rests[this_thread()].bytes[half] = bytes;
    }
}

// Phasors from a table, for up to four axes whose lengths divide 256. A phase is then one dot
// product of bytes. Each lane has its own copy of the table, in its own bank.
struct tabled_phasors {
    static constexpr int tiles = 4, shared_bytes = circle_steps * 2 * warp_lanes * sizeof(unsigned);
    using point = unsigned;
    using wave = unsigned;

    static __device__ unsigned *circle() {
        extern __shared__ unsigned table[];
        return table;
    }
    static __device__ void prepare() {
        for (int k = threadIdx.x; k < circle_steps * warp_lanes; k += blockDim.x) {
            float sine, cosine;
            sincospif(k / warp_lanes * (2.f / circle_steps), &sine, &cosine);
            const split phasor = split_pair(cosine, sine);
            circle()[2 * k - this_lane()] = phasor.high;
            circle()[2 * k - this_lane() + warp_lanes] = phasor.low;
        }
        __syncthreads();
    }
    static __device__ point load_point(const rille_points &points, int64_t at) {
        point bytes = 0;
        for (int axis = 0; axis < points.axes; axis++)
            bytes |= rille_point_index(&points, at, axis) * (circle_steps / points.length[axis])
                     << 8 * axis;
        return bytes;
    }
    static __device__ wave load_wave(const tensor_job &, int64_t, unsigned bytes) { return bytes; }
    static __device__ split phasor(point at, wave numbers) {
        // The phase's low byte picks a row of 256 bytes, and the lane a word of it.
        const unsigned offset = __byte_perm(__dp4a(at, numbers, 0u), 4 * this_lane(), 0x5504);
        const unsigned *own =
            reinterpret_cast<const unsigned *>(reinterpret_cast<const char *>(circle()) + offset);
        return {own[0], own[warp_lanes]};
    }
};

// Phasors from the hardware's sine, for any points.
template <int axes>
struct computed_phasors {
    static constexpr int tiles = 16 / axes, shared_bytes = 0;
    struct alignas(16) point {
        unsigned on[axes];
    };
    using wave = point;

    static __device__ void prepare() {}
    static __device__ point load_point(const rille_points &points, int64_t at) {
        point turns = {};
#pragma unroll
        for (int axis = 0; axis < axes; axis++)
            if (axis < points.axes)
                turns.on[axis] = (rille_point_turn(&points, at, axis) + (1u << 31)) >> 32;
        return turns;
    }
    static __device__ wave load_wave(const tensor_job &job, int64_t index, unsigned) {
        return *reinterpret_cast<const wave *>(job.numbers + 2 * index);
    }
    static __device__ split phasor(point at, wave numbers) {
        // Half a turn and half a step, so that the mantissa below is a rounded angle in [-pi, pi).
        unsigned phase = 0x80000100;
#pragma unroll
        for (int axis = 0; axis < axes; axis++) phase += at.on[axis] * numbers.on[axis];
        constexpr float turn = 2 * RILLE_PI;
        const float angle = (__uint_as_float(__funnelshift_r(phase, 127, 9)) - 1.5f) * turn;
        return split_pair(__cosf(angle), __sinf(angle));
    }
};

static __device__ void add_product(float (&sums)[4], const unsigned (&left)[4],
                                   const unsigned (&right)[2]) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7},"
        " {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
#endif
}

// A lane holds two datasets of two points. In the first lane of each four, the two columns of
// `ninth` add up to that dataset.
struct tile_sums {
    float eight[4], ninth[4];
};

template <typename Phasors, bool has_ninth>
static __device__ void add_group(const tensor_job &job, int64_t group,
                                 const typename Phasors::point (&points)[Phasors::tiles][2],
                                 tile_sums (&sums)[Phasors::tiles]) {
    const fragment right = job.fragments[group * warp_lanes + this_lane()];
    const fragment_rest rest = job.rests[group * warp_lanes + this_lane()];
    const int64_t wave = group * group_waves + this_lane() % 4;
    const typename Phasors::wave waves[2] = {Phasors::load_wave(job, wave, rest.bytes[0]),
                                             Phasors::load_wave(job, wave + 4, rest.bytes[1])};
#pragma unroll
    for (int tile = 0; tile < Phasors::tiles; tile++) {
        unsigned high[4], low[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const split phasor = Phasors::phasor(points[tile][k % 2], waves[k / 2]);
            high[k] = phasor.high, low[k] = phasor.low;
        }
        add_product(sums[tile].eight, low, right.high);
        if (has_ninth) add_product(sums[tile].ninth, low, rest.ninth);
        add_product(sums[tile].eight, high, right.low);
        if (has_ninth) add_product(sums[tile].ninth, high, rest.ninth);
        add_product(sums[tile].eight, high, right.high);
    }
}

static __device__ void store(const tensor_job &job, int64_t point, int set, float sum) {
    const rille_lookup_job &lookup = job.lookup;
    if (point < lookup.points.count && set < lookup.waves.width)
        static_cast<float *>(lookup.results)[point * lookup.datasets + set] =
            float(sum / job.scales[set]);
}

template <typename Phasors, bool has_ninth>
static __global__ void __launch_bounds__(rille_block_threads, 2)
    tensor_kernel(const __grid_constant__ tensor_job job) {
    constexpr int tiles = Phasors::tiles;
    const int64_t first = this_thread() / warp_lanes * tiles * tile_points + this_lane() / 4;
    typename Phasors::point points[tiles][2];
    float totals[tiles][6] = {};
    Phasors::prepare();
#pragma unroll
    for (int k = 0; k < 2 * tiles; k++)
        points[k / 2][k % 2] = Phasors::load_point(
            job.lookup.points, rille_smaller(first + 8 * k, job.lookup.points.count - 1));
    for (int64_t run = 0; run < job.groups; run += run_groups) {
        tile_sums sums[tiles] = {};
#pragma unroll 4
        for (int group = 0; group < run_groups; group++)
            add_group<Phasors, has_ninth>(job, run + group, points, sums);
#pragma unroll
        for (int k = 0; k < 4 * tiles; k++) {
            totals[k / 4][k % 4] += sums[k / 4].eight[k % 4];
            totals[k / 4][4 + k % 4 / 2] += sums[k / 4].ninth[k % 4];
        }
    }
#pragma unroll
    for (int k = 0; k < 2 * tiles; k++) {
        const int set = 2 * (this_lane() % 4);
        store(job, first + 8 * k, set, totals[k / 2][k % 2 * 2]);
        store(job, first + 8 * k, set + 1, totals[k / 2][k % 2 * 2 + 1]);
        if (set == 0) store(job, first + 8 * k, 8, totals[k / 2][4 + k % 2]);
    }
}

template <typename Phasors>
static rille_status launch_sum(const rille_queue *queue, const tensor_job &job) {
    const int64_t warps = rille_parts(job.lookup.points.count, Phasors::tiles * tile_points);
    return launch(
        queue, "tensor sum",
        job.lookup.waves.width > 8 ? tensor_kernel<Phasors, true> : tensor_kernel<Phasors, false>,
        {blocks_for(warps * warp_lanes), rille_block_threads, Phasors::shared_bytes}, job);
}

bool rille_cuda_suits_tensors(const rille_queue *queue, const rille_lookup_job *job,
                              const rille_band *band) {
    // A phase in 32 bits is good enough for wave numbers up to a thousand or so.
    for (int axis = 0; axis < job->waves.axes; axis++)
        if (band->highest[axis] * band->repeats[axis] > 2048) return false;
    if (job->is_wide || job->points.count < 8192 || job->waves.count < 32) return false;
    // A newer card may be running code that was compiled for one without the instruction.
    cudaFuncAttributes compiled;
    return rille_cuda_select(rille_cuda_of(queue->context), queue->err) == RILLE_OK &&
           cudaFuncGetAttributes(&compiled, arrange_kernel) == cudaSuccess &&
           compiled.ptxVersion >= 80;
}

static bool suits_table(const rille_points &points) {
    for (int axis = 0; axis < points.axes; axis++)
        if (circle_steps % points.length[axis] != 0) return false;
    return points.on_grid && points.axes <= 4;
}

rille_status rille_cuda_tensor_sum(const rille_queue *queue, const rille_lookup_job *lookup,
                                   const rille_band *band) {
    tensor_job job = {*lookup};
    for (int set = 0; set < lookup->waves.width; set++)
        job.scales[set] = band->units[set] > 1e-290 ? 0x1p14 / band->units[set] : 1;
    job.groups = rille_parts(lookup->waves.count, group_waves * run_groups) * run_groups;
    const int64_t lanes = job.groups * warp_lanes;
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(rille_cuda_workspace(queue->context,
                                   lanes * (sizeof(fragment) + sizeof(fragment_rest)) +
                                       job.groups * group_waves * 2 * sizeof(int4),
                                   &memory, queue->err));
    job.fragments = reinterpret_cast<fragment *>(memory->data);
    job.rests = reinterpret_cast<fragment_rest *>(job.fragments + lanes);
    job.numbers = reinterpret_cast<int4 *>(job.rests + lanes);
    RILLE_TRY(launch(queue, "arranging coefficients", arrange_kernel, {blocks_for(lanes)}, job));
    if (suits_table(lookup->points) &&
        tabled_phasors::shared_bytes <= rille_cuda_of(queue->context)->shared_bytes)
        return launch_sum<tabled_phasors>(queue, job);
    return lookup->waves.axes <= 4 ? launch_sum<computed_phasors<4>>(queue, job)
                                   : launch_sum<computed_phasors<8>>(queue, job);
}
