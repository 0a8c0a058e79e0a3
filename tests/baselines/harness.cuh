// What the baselines share: checks and timing.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cuda_runtime.h>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (const int code = int(call)) {                                                          \
            fprintf(stderr, "%s:%d: %s failed (%d)\n", __FILE__, __LINE__, #call, code);           \
            exit(2);                                                                               \
        }                                                                                          \
    } while (0)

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
