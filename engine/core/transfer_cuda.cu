// Transfers between ordinary host memory and a GPU. They pass through two pinned buffers, so that
// the host fills or empties one while the other is on the link.
#include "core/probe.h"
#include "core/stream_cuda.cuh"

constexpr int64_t staging_bytes = 4 << 20;

static rille_status checked(const rille_cuda *cuda, cudaError_t result, rille_error *err) {
    return rille_cuda_check(cuda, result, "a transfer", err);
}

rille_status rille_cuda_pin(const rille_cuda *cuda, size_t bytes, void **memory, rille_error *err) {
    const bool is_refused = rille_probe_strikes(RILLE_AT_ALLOCATION);
    return rille_cuda_check(cuda,
                            is_refused ? cudaErrorMemoryAllocation : cudaMallocHost(memory, bytes),
                            "pinning host memory", err);
}

// Takes the next buffer in turn, once its last transfer has finished.
static rille_status acquire(rille_cuda *cuda, int *slot, rille_error *err) {
    *slot = cuda->next_staging;
    cuda->next_staging ^= 1;
    auto &buffer = cuda->staging[*slot];
    if (!buffer.idle)
        RILLE_TRY(
            checked(cuda, cudaEventCreateWithFlags(&buffer.idle, cudaEventDisableTiming), err));
    if (!buffer.memory)
        RILLE_TRY(
            rille_cuda_pin(cuda, staging_bytes, reinterpret_cast<void **>(&buffer.memory), err));
    return checked(cuda, cudaEventSynchronize(buffer.idle), err);
}

static rille_status queue(rille_cuda *cuda, int slot, void *to, const void *from, int64_t bytes,
                          rille_error *err) {
    RILLE_TRY(
        checked(cuda, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda->stream), err));
    return checked(cuda, cudaEventRecord(cuda->staging[slot].idle, cuda->stream), err);
}

rille_status rille_cuda_upload(void *stream, void *to, const void *from, int64_t bytes,
                               rille_error *err) {
    rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    RILLE_TRY(rille_cuda_select(cuda, err));
    for (int64_t at = 0; at < bytes; at += staging_bytes) {
        const int64_t part = rille_smaller(staging_bytes, bytes - at);
        int slot;
        RILLE_TRY(acquire(cuda, &slot, err));
        char *pinned = cuda->staging[slot].memory;
        rille_host_copy(pinned, static_cast<const char *>(from) + at, part);
        RILLE_TRY(queue(cuda, slot, static_cast<char *>(to) + at, pinned, part, err));
    }
    return RILLE_OK;
}

static rille_status request(rille_cuda *cuda, const char *from, int64_t left, int *slot,
                            rille_error *err) {
    if (left <= 0) return RILLE_OK;
    RILLE_TRY(acquire(cuda, slot, err));
    return queue(cuda, *slot, cuda->staging[*slot].memory, from, rille_smaller(staging_bytes, left),
                 err);
}

rille_status rille_cuda_download(void *stream, void *to, const void *from, int64_t bytes,
                                 rille_error *err) {
    rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    const char *source = static_cast<const char *>(from);
    RILLE_TRY(rille_cuda_select(cuda, err));
    int coming = 0;
    RILLE_TRY(request(cuda, source, bytes, &coming, err));
    for (int64_t at = 0; at < bytes; at += staging_bytes) {
        const auto &buffer = cuda->staging[coming];
        const int64_t end = rille_smaller(at + staging_bytes, bytes);
        RILLE_TRY(request(cuda, source + end, bytes - end, &coming, err));
        RILLE_TRY(checked(cuda, cudaEventSynchronize(buffer.idle), err));
        rille_host_copy(static_cast<char *>(to) + at, buffer.memory, end - at);
    }
    return RILLE_OK;
}

void rille_cuda_free_staging(rille_cuda *cuda) {
    for (auto &buffer : cuda->staging) {
        if (buffer.memory) cudaFreeHost(buffer.memory);
        if (buffer.idle) cudaEventDestroy(buffer.idle);
    }
}
