// The limits of this machine's GPU: the bytes a second that it reads from memory, and the
// operations a second of fused multiply-adds in each type, without the tensor cores.
#include "harness.cuh"

constexpr int threads = 256, chains = 8, rounds = 1 << 13, loads = 8;
constexpr int64_t memory_bytes = int64_t(1) << 30;

// The results are stored only if they are negative, which the compiler cannot rule out.
__global__ void read_memory(float4 *memory) {
    float4 *first = memory + int64_t(blockIdx.x) * threads * loads + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < loads; k++) {
        const float4 value = first[k * threads];
        sum += value.x + value.y + value.z + value.w;
    }
    if (sum < 0) first->x = sum;
}

template <typename Real>
__global__ void multiply_add(Real factor, Real *out) {
    Real chain[chains], sum = 0;
    for (int c = 0; c < chains; c++) chain[c] = factor + Real(c + threadIdx.x);
#pragma unroll 32
    for (int round = 0; round < rounds; round++)
        for (int c = 0; c < chains; c++) chain[c] = chain[c] * factor + factor;
    for (int c = 0; c < chains; c++) sum += chain[c];
    if (sum < 0) *out = sum;
}

template <typename Real>
static double arithmetic_rate(int blocks, void *out) {
    const auto work = [=] {
        multiply_add<<<blocks, threads>>>(Real(0.5), static_cast<Real *>(out));
    };
    return 2.0 * blocks * threads * chains * rounds / median_seconds(work);
}

int main() {
    constexpr int repeats = 8; // so that the wait at a pass's end does not count
    int processors;
    float4 *memory;
    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaMalloc(&memory, memory_bytes));
    CHECK(cudaMemset(memory, 1, memory_bytes));
    const double reading = median_seconds([=] {
        for (int k = 0; k < repeats; k++)
            read_memory<<<memory_bytes / (threads * loads * sizeof(float4)), threads>>>(memory);
    });
    printf("bytes %g\n", repeats * memory_bytes / reading);
    printf("float32 %g\n", arithmetic_rate<float>(64 * processors, memory));
    printf("float64 %g\n", arithmetic_rate<double>(64 * processors, memory));
}
