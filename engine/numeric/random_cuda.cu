#include "core/stream_cuda.cuh"
#include "numeric/random.h"

static rille_status fill(rille_context *context, const rille_random_job *job, rille_error *err) {
    const rille_random_job copy = *job;
    return rille_cuda_for_each(context, "random", rille_parts(job->count, 2), err,
                               [=] __device__(int64_t pair) { rille_random_pair(&copy, pair); });
}

RILLE_CUDA_KERNELS(random) = {fill};
