#include "radio/sample.h"

static rille_status extract(RILLE_UNUSED rille_context *context, const rille_sample_job *job,
                            RILLE_UNUSED rille_error *err) {
    const int64_t count = job->baselines.rows * job->baselines.channels;
#pragma omp parallel for if (count > 1 << 14)
    for (int64_t index = 0; index < count; index++) rille_sample_store(job, index);
    return RILLE_OK;
}

const rille_sample_kernels rille_sample_cpu = {extract};
