// A CUDA context's stream, and what every launcher shares.
#pragma once

#include "core/array.h"
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

// A function of the driver. Linking the driver would stop the plug-in from loading where there is
// none; by the time a stream exists, the runtime has loaded it.
#define RILLE_DRIVER(name)                                                                         \
    reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))

struct rille_cuda {
    const rille_context *owner;
    int device;
    int architecture; // 90 for sm_90
    int processors;
    int shared_bytes;   // the most that a block may have
    bool can_cooperate; // a launch can ask that all its blocks run at once
    int max_blocks;     // enough to fill the device several times over
    CUcontext primary;  // the device's, which all streams share
    cudaStream_t stream;
    cudaMemPool_t pool; // null where the driver has no stream-ordered allocation
    struct {
        char *memory; // pinned; made on first use
        cudaEvent_t idle;
    } staging[2];
    int next_staging;
};

// Turns a CUDA result into a status, and remembers failures that end the use of the device.
rille_status rille_cuda_check(const rille_cuda *cuda, cudaError_t result, const char *what,
                              rille_error *err);

// Makes the stream's device current. Fails if the device has been lost.
rille_status rille_cuda_select(const rille_cuda *cuda, rille_error *err);

// Call after queueing work. With RILLE_SYNC set it waits, so that a fault names its own kernel.
rille_status rille_cuda_launched(const rille_cuda *cuda, const char *what, rille_error *err);
// The same after a call that returns its own result.
rille_status rille_cuda_queued(const rille_cuda *cuda, cudaError_t result, const char *what,
                               rille_error *err);

inline rille_cuda *rille_cuda_of(const rille_context *context) {
    return static_cast<rille_cuda *>(context->stream);
}

// The back end, without its lookup of kernel tables.
rille_backend rille_cuda_streams();

struct rille_kernel_offer {
    rille_kernel_offer(const char *module, const void *kernels);
    const char *module;
    const void *kernels;
    const rille_kernel_offer *next;
};

// Defines a module's table of kernels, for RILLE_KERNELS to find. Its initialiser follows.
#define RILLE_CUDA_KERNELS(module)                                                                 \
    extern const rille_##module##_kernels rille_##module##_cuda;                                   \
    static const rille_kernel_offer offer_of_##module{#module, &rille_##module##_cuda};            \
    const rille_##module##_kernels rille_##module##_cuda

// Host memory that the device can reach. Release it with cudaFreeHost.
rille_status rille_cuda_pin(const rille_cuda *cuda, size_t bytes, void **memory, rille_error *err);

// Transfers through pinned memory.
rille_status rille_cuda_upload(void *stream, void *to, const void *from, int64_t bytes,
                               rille_error *err);
rille_status rille_cuda_download(void *stream, void *to, const void *from, int64_t bytes,
                                 rille_error *err);
void rille_cuda_free_staging(rille_cuda *cuda);

constexpr int rille_block_threads = 256;

template <typename Body>
__global__ void rille_for_each_kernel(int64_t count, Body body) {
    const int64_t step = int64_t(gridDim.x) * blockDim.x;
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

// Queues body(i) for 0 <= i < count, where body is a __device__ lambda.
template <typename Body>
rille_status rille_cuda_for_each(const rille_context *context, const char *what, int64_t count,
                                 rille_error *err, Body body) {
    const rille_cuda *cuda = rille_cuda_of(context);
    RILLE_TRY(rille_cuda_select(cuda, err));
    if (count == 0) return RILLE_OK; // a grid of no blocks is a launch error
    const int64_t blocks = rille_smaller(rille_parts(count, rille_block_threads), cuda->max_blocks);
    rille_for_each_kernel<<<unsigned(blocks), rille_block_threads, 0, cuda->stream>>>(count, body);
    return rille_cuda_launched(cuda, what, err);
}

// Working memory from the context's pool, for libraries that name its size at the last moment.
inline rille_status rille_cuda_workspace(rille_context *context, size_t bytes, rille_array **out,
                                         rille_error *err) {
    return rille_array_create(context, RILLE_UINT8, rille_shape{1, {int64_t(bytes)}}, out, err);
}
