// The CUDA plug-in's one entry: the back end, and the tables of kernels that its files offer.
#include "core/stream_cuda.cuh"
#include <cstring>

// It is complete once the plug-in has been loaded, and does not change afterwards.
static const rille_kernel_offer *offers;

rille_kernel_offer::rille_kernel_offer(const char *own_module, const void *own_kernels)
    : module(own_module), kernels(own_kernels), next(offers) {
    offers = this;
}

static const void *kernels(const char *name) {
    const rille_kernel_offer *offer = offers;
    while (offer && (*offer->module != *name || strcmp(offer->module, name) != 0))
        offer = offer->next;
    return offer ? offer->kernels : nullptr;
}

RILLE_API const void *rille_plugin(const char *build) {
    static rille_backend backend = rille_cuda_streams();
    backend.kernels = kernels;
    return strcmp(build, RILLE_BUILD) == 0 ? &backend : nullptr;
}
