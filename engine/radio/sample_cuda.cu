#include "core/stream_cuda.cuh"
#include "radio/sample.h"

static rille_status extract(rille_context *context, const rille_sample_job *job, rille_error *err) {
    const rille_sample_job copy = *job;
    return rille_cuda_for_each(context, "forming a product",
                               copy.baselines.rows * copy.baselines.channels, err,
                               [=] __device__(int64_t index) { rille_sample_store(&copy, index); });
}

RILLE_CUDA_KERNELS(sample) = {extract};
