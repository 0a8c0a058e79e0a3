// DP3's GPU method with everything resident: `baseline_gains NAME` prints "NAME resident SECONDS"
// for 50 iterations. Each iteration is a graph over four streams, in which each block forms its
// residual and then sums each direction's numerators and denominators with atomics, first within
// the warp and in shared memory. The workload is that of scripts/bench/gains.lua. Two
// iterations are checked against the same in float64 on the host, and all 50 against the true
// gains.
#include "harness.cuh"
#include <complex>
#include <cstdint>
#include <cstring>
#include <cuComplex.h>

constexpr int streams = 4, threads = 256, iterations = 50;
constexpr float step_size = 0.2f;

struct alignas(16) hands {
    float2 at[4];
};
struct alignas(16) gain {
    float2 at[2];
};

struct problem {
    int antennas, directions, blocks, channels, steps;
    int samples;     // in a block
    uint2 *antenna;  // of each sample
    unsigned *slot;  // [direction][sample]
    hands *vectors;  // [block][the models, then the data][sample]
    gain *rounded;   // [block][antenna][direction]
    double2 *gains;  // likewise, and [polarisation]
    double *measure; // the sum of the relative changes
};

static __host__ __device__ int solutions(const problem &p) { return p.antennas * p.directions; }

static __host__ __device__ float2 uniform(uint64_t stream, uint64_t position) {
    uint64_t z = (position * 4 + stream + 1) * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    z ^= z >> 31;
    return {(z >> 40) * 0x1p-23f - 1, (z & 0xFFFFFF) * 0x1p-23f - 1};
}

static __host__ __device__ float2 scaled(float2 z, float by) { return {z.x * by, z.y * by}; }
static __device__ float power(float2 z) { return z.x * z.x + z.y * z.y; }
static __device__ float2 corrupted(float2 p, float2 model, float2 q) {
    return cuCmulf(cuCmulf(p, model), cuConjf(q));
}

static __host__ __device__ float2 true_gain(const problem &p, int block, int antenna, int d,
                                            int feed) {
    const float2 drawn = uniform(0, (block * solutions(p) + antenna * p.directions + d) * 2 + feed);
    return scaled({cosf(drawn.y), sinf(drawn.y)}, 1 + 0.3f * drawn.x);
}

static __global__ void observe(problem p) {
    const int64_t each = 4 * p.samples, k = blockIdx.x * threads + threadIdx.x;
    if (k >= each) return;
    const int block = blockIdx.y, hand = k % 4;
    const uint2 ends = p.antenna[k / 4];
    const int64_t first = block * (p.directions + 1) * each + k;
    float2 *out = (float2 *)p.vectors + first, data = scaled(uniform(1, first), 0.05f);
    for (int d = 0; d < p.directions; d++) {
        out[d * each] = scaled(uniform(2, first + d * each), (hand % 3 ? 0.1f : 1) / (1 + d / 4.f));
        data = cuCaddf(data, corrupted(true_gain(p, block, ends.x, d, hand / 2), out[d * each],
                                       true_gain(p, block, ends.y, d, hand % 2)));
        p.slot[d * p.samples + k / 4] = d;
    }
    out[p.directions * each] = data;
}

static __global__ void start(problem p) {
    const int k = blockIdx.x * threads + threadIdx.x;
    if (k < 2 * p.blocks * solutions(p)) p.gains[k] = {1, 0}, p.rounded[k / 2].at[k % 2] = {1, 0};
}

static __global__ void find_residual(problem p, const hands *__restrict__ vectors,
                                     const gain *__restrict__ gains, hands *residual) {
    const int k = blockIdx.x * threads + threadIdx.x;
    if (k >= p.samples) return;
    const uint2 ends = p.antenna[k];
    hands left = vectors[(int64_t)p.directions * p.samples + k];
#pragma unroll 4
    for (int d = 0; d < p.directions; d++) {
        const unsigned slot = __ldg(p.slot + d * p.samples + k);
        const hands model = vectors[(int64_t)d * p.samples + k];
        const gain a = gains[ends.x * p.directions + slot], b = gains[ends.y * p.directions + slot];
        for (int h = 0; h < 4; h++)
            left.at[h] = cuCsubf(left.at[h], corrupted(a.at[h / 2], model.at[h], b.at[h % 2]));
    }
    residual[k] = left;
}

// Neighbouring lanes of one antenna add up their terms, and the first of them adds the total.
static __device__ void add_terms(float *sums, unsigned antenna, float (&terms)[6]) {
    const unsigned lane = threadIdx.x % 32;
    const bool leads = __shfl_up_sync(~0u, antenna, 1) != antenna || lane == 0;
    const unsigned leaders_after = __ballot_sync(~0u, leads) >> lane >> 1,
                   followers = leaders_after ? __ffs(leaders_after) - 1 : 31 - lane;
    for (unsigned reach = 1, most = __reduce_max_sync(~0u, followers); reach <= most; reach *= 2)
        for (float &term : terms) {
            const float further = __shfl_down_sync(~0u, term, reach);
            if (reach <= followers) term += further;
        }
    for (int k = 0; k < 6 && leads; k++) atomicAdd(sums + 6 * antenna + k, terms[k]);
}

static __device__ void add_hand(float *terms, float2 top, float bottom) {
    terms[0] += top.x, terms[1] += top.y, terms[2] += bottom;
}

// The sums are [antenna][polarisation][numerator, in two parts, and denominator].
static __global__ void sum_direction(problem p, int d, const hands *__restrict__ models,
                                     const hands *__restrict__ residual,
                                     const gain *__restrict__ gains, float *sums) {
    extern __shared__ float own[];
    for (int k = threadIdx.x; k < 6 * p.antennas; k += threads) own[k] = 0;
    __syncthreads();
    for (int first = blockIdx.x * threads; first < p.samples; first += gridDim.x * threads) {
        const int k = first + threadIdx.x;
        const uint2 ends = __ldg(p.antenna + min(k, p.samples - 1));
        float to_first[6] = {}, to_second[6] = {};
        if (k < p.samples) {
            const unsigned slot = __ldg(p.slot + d * p.samples + k);
            const gain a = gains[ends.x * p.directions + slot],
                       b = gains[ends.y * p.directions + slot];
            const hands model = models[k], left = residual[k];
#pragma unroll
            for (int h = 0; h < 4; h++) {
                const float2 m = model.at[h], g = a.at[h / 2], q = b.at[h % 2],
                             c = cuCmulf(cuCaddf(left.at[h], corrupted(g, m, q)), cuConjf(m));
                add_hand(to_first + 3 * (h / 2), cuCmulf(c, q), power(m) * power(q));
                add_hand(to_second + 3 * (h % 2), cuCmulf(cuConjf(c), g), power(m) * power(g));
            }
        }
        add_terms(own, ends.x, to_first);
        add_terms(own, ends.y, to_second);
    }
    __syncthreads();
    for (int k = threadIdx.x; k < 6 * p.antennas; k += threads)
        if (own[k] != 0) atomicAdd(sums + 6 * p.antennas * d + k, own[k]);
}

static __global__ void take_step(problem p, int block, float *sums) {
    const int k = blockIdx.x * blockDim.x + threadIdx.x, at = 2 * block * solutions(p) + k;
    double change = 0;
    if (k < 2 * solutions(p)) {
        float *sum =
            sums + 6 * (k / 2 % p.directions * p.antennas + k / 2 / p.directions) + k % 2 * 3;
        const double2 old = p.gains[at], move = {step_size * (sum[0] / sum[2] - old.x),
                                                 step_size * (sum[1] / sum[2] - old.y)};
        sum[0] = sum[1] = sum[2] = 0;
        p.gains[at] = cuCadd(old, move);
        p.rounded[at / 2].at[at % 2] = cuComplexDoubleToFloat(p.gains[at]);
        change = sqrt((move.x * move.x + move.y * move.y) / (old.x * old.x + old.y * old.y));
    }
    for (int reach = 16; reach > 0; reach /= 2) change += __shfl_down_sync(~0u, change, reach);
    if (threadIdx.x % 32 == 0) atomicAdd(p.measure, change);
}

template <typename T>
static T *zeros(int64_t count) {
    T *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(T)));
    CHECK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}

static int parts(int count, int size) { return (count + size - 1) / size; }

static problem create(problem p) {
    std::vector<uint2> ends;
    for (int step = 0; step < p.steps; step++)
        for (int a = 0; a < p.antennas; a++)
            for (int b = a + 1; b < p.antennas; b++)
                ends.insert(ends.end(), p.channels, make_uint2(a, b));
    p.samples = int(ends.size());
    p.antenna = zeros<uint2>(p.samples);
    p.slot = zeros<unsigned>(p.directions * p.samples);
    p.vectors = zeros<hands>(int64_t(p.blocks) * (p.directions + 1) * p.samples);
    p.rounded = zeros<gain>(p.blocks * solutions(p));
    p.gains = zeros<double2>(2 * p.blocks * solutions(p));
    p.measure = zeros<double>(1);
    CHECK(cudaMemcpy(p.antenna, ends.data(), p.samples * sizeof(uint2), cudaMemcpyHostToDevice));
    observe<<<dim3(parts(4 * p.samples, threads), p.blocks), threads>>>(p);
    return p;
}

struct lane {
    cudaStream_t stream;
    cudaEvent_t event;
    hands *residual;
    float *sums;
};

static void queue_block(const problem &p, int block, const lane &own) {
    const hands *vectors = p.vectors + int64_t(block) * (p.directions + 1) * p.samples;
    const gain *gains = p.rounded + block * solutions(p);
    find_residual<<<parts(p.samples, threads), threads, 0, own.stream>>>(p, vectors, gains,
                                                                         own.residual);
    for (int d = 0; d < p.directions; d++)
        sum_direction<<<264, threads, 6 * p.antennas * sizeof(float), own.stream>>>(
            p, d, vectors + int64_t(d) * p.samples, own.residual, gains, own.sums);
    take_step<<<parts(2 * solutions(p), 128), 128, 0, own.stream>>>(p, block, own.sums);
}

static cudaGraphExec_t capture_iteration(const problem &p) {
    lane lanes[streams];
    for (lane &own : lanes) {
        CHECK(cudaStreamCreate(&own.stream));
        CHECK(cudaEventCreateWithFlags(&own.event, cudaEventDisableTiming));
        own.residual = zeros<hands>(p.samples), own.sums = zeros<float>(6 * solutions(p));
    }
    const auto follow = [](const lane &later, const lane &earlier) {
        CHECK(cudaEventRecord(earlier.event, earlier.stream));
        CHECK(cudaStreamWaitEvent(later.stream, earlier.event));
    };
    CHECK(cudaStreamBeginCapture(lanes->stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(p.measure, 0, sizeof(double), lanes->stream));
    for (int k = 1; k < streams; k++) follow(lanes[k], lanes[0]);
    for (int block = 0; block < p.blocks; block++) queue_block(p, block, lanes[block % streams]);
    for (int k = 1; k < streams; k++) follow(lanes[0], lanes[k]);
    cudaGraph_t graph;
    cudaGraphExec_t iteration;
    CHECK(cudaStreamEndCapture(lanes->stream, &graph));
    CHECK(cudaGraphInstantiate(&iteration, graph, 0));
    return iteration;
}

using complex = std::complex<double>;

static complex widened(float2 z) { return {z.x, z.y}; }

// The place of a gain among those of its block.
static int place(const problem &p, int antenna, int d, int feed) {
    return (antenna * p.directions + d) * 2 + feed;
}

// One iteration for one block, whose `vectors` are the models and then the data.
static void iterate_on_host(const problem &p, const std::vector<uint2> &ends,
                            const std::vector<hands> &vectors, std::vector<complex> &gains) {
    std::vector<complex> numerators(gains.size()), denominators(gains.size());
    for (int k = 0; k < 4 * p.samples; k++) {
        const int sample = k / 4, hand = k % 4;
        const auto value = [&](int d) { return widened(vectors[d * p.samples + sample].at[hand]); };
        const auto first = [&](int d) { return place(p, ends[sample].x, d, hand / 2); };
        const auto second = [&](int d) { return place(p, ends[sample].y, d, hand % 2); };
        complex residual = value(p.directions);
        for (int d = 0; d < p.directions; d++)
            residual -= gains[first(d)] * value(d) * conj(gains[second(d)]);
        for (int d = 0; d < p.directions; d++) {
            // This direction's data are g_a seen_by_a, and their conjugate is g_b seen_by_b.
            const int a = first(d), b = second(d);
            const complex seen_by_a = value(d) * conj(gains[b]),
                          seen_by_b = conj(value(d) * gains[a]),
                          data = residual + gains[a] * seen_by_a;
            numerators[a] += data * conj(seen_by_a), denominators[a] += std::norm(seen_by_a);
            numerators[b] += conj(data * seen_by_b), denominators[b] += std::norm(seen_by_b);
        }
    }
    for (size_t k = 0; k < gains.size(); k++)
        gains[k] += double(step_size) * (numerators[k] / denominators[k] - gains[k]);
}

// The last block's gains, after the device has made `count` iterations.
static void check_iterates(const problem &p, int count) {
    const int64_t last = p.blocks - 1, size = int64_t(p.directions + 1) * p.samples;
    const auto ends = download<uint2>(p.antenna, p.samples);
    const auto vectors = download<hands>(p.vectors + last * size, size);
    const auto found = download<complex>(p.gains + last * 2 * solutions(p), 2 * solutions(p));
    std::vector<complex> exact(found.size(), 1.0);
    for (int k = 0; k < count; k++) iterate_on_host(p, ends, vectors, exact);
    for (size_t k = 0; k < found.size(); k++)
        require_within("an iterate", std::abs(found[k] / exact[k] - 1.0), 2e-5);
}

// The rms over all gains, as g_p conj(g_0), which drops the phase that the data leave free.
static double distance_from_truth(const problem &p) {
    const int each = 2 * solutions(p);
    const auto found = download<complex>(p.gains, p.blocks * each);
    double sum = 0;
    for (int k = 0; k < p.blocks * each; k++) {
        const int block = k / each, antenna = k % each / 2 / p.directions, d = k / 2 % p.directions,
                  feed = k % 2;
        const auto truth = [&](int a) { return widened(true_gain(p, block, a, d, feed)); };
        const complex reference = found[block * each + place(p, 0, d, feed)];
        sum += std::norm(found[k] * conj(reference) - truth(antenna) * conj(truth(0)));
    }
    return sqrt(sum / found.size());
}

int main(int count, char **words) {
    if (count != 2) return fputs("usage: baseline_gains NAME\n", stderr), 2;
    const problem p =
        create(strstr(words[1], "mwa") ? problem{128, 1, 384, 2, 14} : problem{62, 20, 24, 4, 32});
    const cudaGraphExec_t iteration = capture_iteration(p);
    const int entries = 2 * p.blocks * solutions(p);
    const auto solve = [&](int steps) {
        start<<<parts(entries, threads), threads>>>(p);
        for (int k = 0; k < steps; k++) {
            double measure; // a real solve needs it on the host, to know when to stop
            CHECK(cudaGraphLaunch(iteration, nullptr));
            CHECK(cudaMemcpy(&measure, p.measure, sizeof measure, cudaMemcpyDeviceToHost));
        }
    };
    solve(2);
    check_iterates(p, 2);
    const double seconds = median_seconds([&] { solve(iterations); });
    require_within("the gains", distance_from_truth(p), 0.01);
    printf("%s resident %.6g\n", words[1], seconds);
}
