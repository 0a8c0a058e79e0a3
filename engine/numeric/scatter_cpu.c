#include "numeric/scatter.h"

static rille_status scatter(RILLE_UNUSED rille_context *context, const rille_scatter *job,
                            RILLE_UNUSED rille_error *err) {
#pragma omp parallel for if (job->count > 1 << 15)
    for (int64_t element = 0; element < job->count; element++) rille_scatter_element(job, element);
    return RILLE_OK;
}

const rille_scatter_kernels rille_scatter_cpu = {scatter};
