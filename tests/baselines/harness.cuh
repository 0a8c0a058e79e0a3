// What the baselines share: checks and timing.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (const int code = int(call)) {                                                          \
            fprintf(stderr, "%s:%d: %s failed (%d)\n", __FILE__, __LINE__, #call, code);           \
            exit(2);                                                                               \
        }                                                                                          \
    } while (0)

// Ends the program unless an error is within its limit, which NaN never is.
inline void require_within(const char *what, double error, double limit) {
    if (error <= limit) return;
    fprintf(stderr, "%s: the error is %g, and the limit %g\n", what, error, limit);
    exit(1);
}

template <typename T>
std::vector<T> download(const void *from, size_t count) {
    std::vector<T> copy(count);
    CHECK(cudaMemcpy(copy.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost));
    return copy;
}

// For an answer of which only a sample is compared.
template <typename T>
void require_finite(const std::vector<T> &values) {
    CHECK(!std::all_of(values.begin(), values.end(), [](T value) { return std::isfinite(value); }));
}

// Of five passes, after one to warm up. A pass ends when the device has finished.
template <typename Work>
double median_seconds(Work work) {
    std::vector<double> passes;
    for (int pass = 0; pass <= 5; pass++) {
        CHECK(cudaDeviceSynchronize());
        const auto start = std::chrono::steady_clock::now();
        work();
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        if (pass > 0) passes.push_back(taken.count());
    }
    std::sort(passes.begin(), passes.end());
    return passes[2];
}
