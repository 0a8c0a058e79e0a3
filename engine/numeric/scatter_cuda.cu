#include "core/stream_cuda.cuh"
#include "numeric/scatter.h"

static rille_status scatter(rille_context *context, const rille_scatter *job, rille_error *err) {
    const rille_scatter copy = *job;
    return rille_cuda_for_each(
        context, "assignment", job->count, err,
        [=] __device__(int64_t element) { rille_scatter_element(&copy, element); });
}

RILLE_CUDA_KERNELS(scatter) = {scatter};
