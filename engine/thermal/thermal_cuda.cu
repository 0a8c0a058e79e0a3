// What integrals and flows need of a GPU: their generated kernels, and mailboxes.
#include "expr/compiler_cuda.cuh"
#include "thermal/batch.h"
#include <mutex>

static int processors(const rille_context *context) { return rille_cuda_of(context)->processors; }

static int most_shared_bytes(const rille_context *context) {
    return rille_cuda_of(context)->shared_bytes;
}

static rille_status compile(const char *source, int architecture, rille_error *err) try {
    std::string binary;
    return rille_cuda_compile(source, architecture, true, &binary, err);
} catch (const std::exception &failure) {
    return rille_cuda_thrown(failure, err);
}

static rille_status load(rille_context *context, const char *source, void **kernel,
                         rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    RILLE_TRY(rille_cuda_select(cuda, err));
    return rille_cuda_find(cuda, source, "kernel", true, reinterpret_cast<CUfunction *>(kernel),
                           err);
}

static rille_status launch(rille_context *context, void *kernel, int64_t blocks, int threads,
                           int shared_bytes, const void *job, rille_error *err) {
    void *arguments[] = {const_cast<void *>(job)};
    const rille_kernel_call call = {nullptr,         "a generated kernel", {blocks, 1, 1},
                                    {threads, 1, 1}, shared_bytes,         arguments};
    RILLE_TRY(rille_cuda_select(rille_cuda_of(context), err));
    return rille_cuda_launch_call(rille_cuda_of(context), static_cast<CUfunction>(kernel), &call,
                                  err);
}

// Pinned memory is dear to get, so closed mailboxes are kept.
static std::mutex spare_lock;
static rille_mailbox *spare_boxes;

static rille_mailbox *take_spare(int device) {
    const std::lock_guard<std::mutex> hold(spare_lock);
    rille_mailbox **link = &spare_boxes;
    while (*link && (*link)->device != device) link = &(*link)->next;
    rille_mailbox *box = *link;
    if (box) *link = box->next;
    return box;
}

static void close_box(rille_mailbox *box) {
    const std::lock_guard<std::mutex> hold(spare_lock);
    box->next = spare_boxes;
    spare_boxes = box;
}

static rille_status open_box(rille_context *context, rille_mailbox **out, rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    if (!(*out = take_spare(cuda->device)))
        RILLE_TRY(rille_host_allocate(1, sizeof **out, out, err));
    rille_mailbox *box = *out;
    box->device = cuda->device;
    if (box->mail) return RILLE_OK;
    RILLE_TRY(rille_cuda_select(cuda, err));
    if (!box->event)
        RILLE_TRY(
            rille_cuda_check(cuda,
                             cudaEventCreateWithFlags(reinterpret_cast<cudaEvent_t *>(&box->event),
                                                      cudaEventDisableTiming),
                             "making an event", err));
    return rille_cuda_pin(cuda, sizeof *box->mail, reinterpret_cast<void **>(&box->mail), err);
}

static cudaEvent_t event_of(const rille_mailbox *box) {
    return static_cast<cudaEvent_t>(box->event);
}

static rille_status seal(rille_context *context, rille_mailbox *box, rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    RILLE_TRY(rille_cuda_select(cuda, err));
    return rille_cuda_check(cuda, cudaEventRecord(event_of(box), cuda->stream), "a request", err);
}

static bool is_ready(const rille_mailbox *box) {
    if (cudaEventQuery(event_of(box)) != cudaErrorNotReady) return true;
    cudaGetLastError(); // or the next launch might be blamed
    return false;
}

static rille_status wait_for(rille_context *context, const rille_mailbox *box, rille_error *err) {
    return rille_cuda_check(rille_cuda_of(context), cudaEventSynchronize(event_of(box)),
                            "a request", err);
}

RILLE_CUDA_KERNELS(thermal) = {processors, most_shared_bytes, compile,  load,     launch, open_box,
                               seal,       is_ready,          wait_for, close_box};
