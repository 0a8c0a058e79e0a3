// HPP's method for an inverse DFT at points, in float: one list of rows for nine datasets, staged
// through shared memory, two points a thread, and the hardware's sine. `baseline_spectral NAME`
// prints "NAME hpp SECONDS" for the kernel alone. The workload is scripts/bench/spectral.lua's.
#include "harness.cuh"
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <unordered_set>

constexpr int grid = 128, datasets = 9, rows = 8192, points = 1 << 22, threads = 256, tile = 256;

// Its coefficients are weighted, and conjugated.
struct alignas(16) term {
    uint4 numbers;
    float2 coefficients[datasets];
};

static uint64_t splitmix(uint64_t &state) {
    uint64_t bits = state += 0x9e3779b97f4a7c15ull;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    return bits ^ bits >> 31;
}

static uint4 bytes_of(uint64_t key) {
    return make_uint4(key & 127, key >> 8 & 127, key >> 16 & 127, key >> 24 & 127);
}

static std::vector<term> make_terms() {
    std::vector<term> terms(rows);
    std::unordered_set<uint64_t> taken;
    uint64_t state = 1;
    for (int row = 0; row < rows; row++) {
        uint64_t key = 0;
        while (!taken.insert(key).second) {
            const uint64_t bits = splitmix(state);
            key = (bits & 0x7f7f7f) | (bits >> 24) % 65 << 24;
        }
        terms[row].numbers = bytes_of(key);
        const double size = (terms[row].numbers.w % (grid / 2) ? 2 : 1) / pow(row + 1, 0.75);
        for (float2 &coefficient : terms[row].coefficients) {
            coefficient.x = size * ((splitmix(state) >> 11) * 0x1p-52 - 1);
            coefficient.y = -size * ((splitmix(state) >> 11) * 0x1p-52 - 1);
        }
    }
    return terms;
}

static __host__ __device__ unsigned phase_of(uint4 index, uint4 numbers) {
    return (index.x * numbers.x + index.y * numbers.y + index.z * numbers.z + index.w * numbers.w) &
           (grid - 1);
}

static __global__ void __launch_bounds__(threads)
    look_up(const term *__restrict__ terms, int count, const uint4 *__restrict__ indices,
            float *__restrict__ results) {
    __shared__ term staged[tile];
    const int first = blockIdx.x * 2 * threads + threadIdx.x;
    const uint4 own[2] = {indices[first], indices[first + threads]};
    float sums[2][datasets] = {};
    for (int done = 0; done < count; done += tile) {
        const int held = min(tile, count - done);
        for (int word = threadIdx.x; word < held * int(sizeof(term) / 16); word += threads)
            reinterpret_cast<uint4 *>(staged)[word] =
                reinterpret_cast<const uint4 *>(terms + done)[word];
        __syncthreads();
#pragma unroll 4
        for (int row = 0; row < held; row++) {
            const term next = staged[row];
#pragma unroll
            for (int point = 0; point < 2; point++) {
                float sine, cosine;
                __sincosf(phase_of(own[point], next.numbers) * float(2 * M_PI / grid), &sine,
                          &cosine);
#pragma unroll
                for (int set = 0; set < datasets; set++)
                    sums[point][set] =
                        fmaf(next.coefficients[set].y, sine,
                             fmaf(next.coefficients[set].x, cosine, sums[point][set]));
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < 2 * datasets; k++)
        results[k / 2 * points + first + k % 2 * threads] = sums[k % 2][k / 2];
}

// Relative, in L2, over some of the points.
static double error_of(const float *results, const std::vector<term> &terms,
                       const std::vector<uint4> &indices) {
    double wrong = 0, whole = 0;
    for (int point = 0; point < points; point += points / 64 + 1) {
        double sums[datasets] = {};
        for (const term &row : terms) {
            const auto turn =
                std::polar(1., 2 * M_PI / grid * phase_of(indices[point], row.numbers));
            for (int set = 0; set < datasets; set++)
                sums[set] +=
                    row.coefficients[set].x * turn.real() + row.coefficients[set].y * turn.imag();
        }
        for (int set = 0; set < datasets; set++) {
            wrong += pow(results[set * points + point] - sums[set], 2);
            whole += pow(sums[set], 2);
        }
    }
    return sqrt(wrong / whole);
}

template <typename Item>
static Item *upload(const std::vector<Item> &items) {
    Item *copy;
    CHECK(cudaMalloc(&copy, items.size() * sizeof(Item)));
    CHECK(cudaMemcpy(copy, items.data(), items.size() * sizeof(Item), cudaMemcpyHostToDevice));
    return copy;
}

int main(int words, char **word) {
    if (words != 2) return fputs("usage: baseline_spectral NAME\n", stderr), 2;
    const bool is_shared = strstr(word[1], "shared") || strstr(word[1], "crystal");
    const std::vector<term> terms = make_terms();
    std::vector<uint4> indices(points);
    std::vector<float> results(datasets * points);
    uint64_t state = 2;
    for (uint4 &index : indices) {
        index = bytes_of(splitmix(state));
        if (is_shared) index.w = 11;
    }
    const term *device_terms = upload(terms);
    const uint4 *device_indices = upload(indices);
    float *device_results = upload(results);
    const double seconds = median_seconds([&] {
        look_up<<<points / (2 * threads), threads>>>(device_terms, rows, device_indices,
                                                     device_results);
    });
    results = download<float>(device_results, results.size());
    require_finite(results);
    require_within("the lookups", error_of(results.data(), terms, indices), 2e-5);
    printf("%s hpp %.6g\n", word[1], seconds);
}
