// cuFFT. Work areas come from the context's pool at each call, so they count as live bytes and a
// cached plan holds little.
#include "core/stream_cuda.cuh"
#include "numeric/fft.h"
#include <cufftXt.h>

struct fft_plan {
    cufftHandle handle;
    size_t work_bytes;
    cudaStream_t stream;
};

static rille_status checked(cufftResult result, rille_error *err) {
    if (result == CUFFT_SUCCESS) return RILLE_OK;
    cudaGetLastError();
    if (result == CUFFT_ALLOC_FAILED)
        return RILLE_FAIL(err, RILLE_ENOMEM, "cuFFT ran out of memory");
    if (result == CUFFT_INVALID_SIZE)
        return RILLE_INVALID(err, "cuFFT cannot do this size; use lengths made of 2, 3, 5 and 7");
    return RILLE_FAIL(err, RILLE_EDEVICE, "cuFFT failed with code %d", int(result));
}

// Queued transforms still need the plan's tables.
static void discard(void *given) {
    fft_plan *plan = static_cast<fft_plan *>(given);
    cudaStreamSynchronize(plan->stream);
    cudaGetLastError();
    cufftDestroy(plan->handle);
    free(plan);
}

static cufftType type_of(const rille_transform *transform) {
    if (transform->kind == RILLE_FFT_REAL_FORWARD)
        return transform->is_double ? CUFFT_D2Z : CUFFT_R2C;
    if (transform->kind == RILLE_FFT_REAL_INVERSE)
        return transform->is_double ? CUFFT_Z2D : CUFFT_C2R;
    return transform->is_double ? CUFFT_Z2Z : CUFFT_C2C;
}

static cufftResult configure(fft_plan *plan, const rille_transform *transform,
                             cudaStream_t stream) {
    long long lengths[] = {transform->length[0], transform->length[1], transform->length[2]};
    cufftResult result = cufftSetAutoAllocation(plan->handle, 0);
    if (result == CUFFT_SUCCESS)
        result = cufftMakePlanMany64(plan->handle, transform->rank, lengths, nullptr, 1, 0, nullptr,
                                     1, 0, type_of(transform), transform->batch, &plan->work_bytes);
    // Whatever planning has queued is on the default stream, for which ours does not wait.
    cudaStreamSynchronize(cudaStreamLegacy);
    plan->stream = stream;
    return result == CUFFT_SUCCESS ? cufftSetStream(plan->handle, stream) : result;
}

static rille_status find_plan(rille_context *context, const rille_transform *transform,
                              fft_plan **out, rille_error *err) {
    *out = static_cast<fft_plan *>(rille_cache_get(context, discard, transform, sizeof *transform));
    if (*out) return RILLE_OK;
    RILLE_SCRATCH fft_plan *plan = nullptr;
    RILLE_TRY(rille_host_allocate(1, sizeof *plan, &plan, err));
    RILLE_TRY(checked(cufftCreate(&plan->handle), err));
    const cufftResult result = configure(plan, transform, rille_cuda_of(context)->stream);
    if (result != CUFFT_SUCCESS) cufftDestroy(plan->handle);
    RILLE_TRY(checked(result, err));
    *out = plan;
    plan = nullptr;
    return rille_cache_put(context, discard, transform, sizeof *transform, *out, err);
}

static rille_status execute(rille_context *context, const rille_transform *transform, void *in,
                            void *out, rille_error *err) {
    fft_plan *plan;
    RILLE_OWNED rille_array *work = nullptr;
    RILLE_TRY(rille_cuda_select(rille_cuda_of(context), err));
    RILLE_TRY(find_plan(context, transform, &plan, err));
    RILLE_TRY(rille_cuda_workspace(context, plan->work_bytes, &work, err));
    RILLE_TRY(checked(cufftSetWorkArea(plan->handle, work->data), err));
    const bool forward =
        transform->kind == RILLE_FFT_FORWARD || transform->kind == RILLE_FFT_REAL_FORWARD;
    RILLE_TRY(
        checked(cufftXtExec(plan->handle, in, out, forward ? CUFFT_FORWARD : CUFFT_INVERSE), err));
    return rille_cuda_launched(rille_cuda_of(context), "an FFT", err);
}

RILLE_CUDA_KERNELS(fft) = {execute};
