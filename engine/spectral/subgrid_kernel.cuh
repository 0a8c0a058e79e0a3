// A float32 series on a grid, by FFTs that stay in shared memory. On three axes whose lengths N are
// multiples of 32, the cells j = r + q N / 32 with one residue r form a *subgrid* of 32^3. There
//
//     f(j) = Re sum over b of exp(2 pi i b.q / 32) (sum over k = b mod 32 of c exp(2 pi i k.r /
//     N)).
//
// So a block folds the waves into 32^3 bins, and transforms those: the first stage of Cooley and
// Tukey's FFT is done directly, which pays where few of a spectrum's entries are filled.
#pragma once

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

// An item is one dataset on one subgrid. `into` says whether it wants a subgrid, takes each
// thread's two lines of values, and has a last turn once all are taken.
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
