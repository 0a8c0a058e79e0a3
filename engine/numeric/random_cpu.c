/* Random numbers on the CPU. */
#include "numeric/random.h"

enum { TASK = 4096 };

static rille_status fill(rille_context *context, const rille_random_job *job, rille_error *err) {
    const int64_t pairs = rille_parts(job->count, 2);
#pragma omp parallel for if (pairs > TASK)
    for (int64_t first = 0; first < pairs; first += TASK) {
        const int64_t end =
            rille_interrupt_pending(context) ? first : rille_smaller(first + TASK, pairs);
        for (int64_t pair = first; pair < end; pair++) rille_random_pair(job, pair);
    }
    return rille_interrupt_check(context, err);
}

const rille_random_kernels rille_random_cpu = {fill};
