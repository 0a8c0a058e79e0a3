// The CUDA plug-in's one entry: the back end, and every module's table of kernels.
#include "core/stream_cuda.cuh"
#include "crystal/kernels.h"
#include "expr/program.h"
#include "gains/kernels.h"
#include "imaging/kernels.h"
#include "imaging/snapshot.h"
#include "numeric/dense.h"
#include "numeric/fft.h"
#include "numeric/random.h"
#include "numeric/scan.h"
#include "numeric/scatter.h"
#include "numeric/sort.h"
#include "radio/predict.h"
#include "radio/sample.h"
#include "sparse/kernels.h"
#include "spectral/series.h"
#include "thermal/batch.h"
#include <cstring>

#define RILLE_MODULES(X)                                                                           \
    X(expr)                                                                                        \
    X(dense)                                                                                       \
    X(fft)                                                                                         \
    X(random)                                                                                      \
    X(scan)                                                                                        \
    X(scatter)                                                                                     \
    X(sort)                                                                                        \
    X(sample)                                                                                      \
    X(snapshot) X(sparse) X(predict) X(gains) X(thermal) X(spectral) X(crystal) X(gridding)

#define DECLARE(module) extern const rille_##module##_kernels rille_##module##_cuda;
RILLE_MODULES(DECLARE)

static const void *kernels(const char *name) {
#define FIND(module)                                                                               \
    if (strcmp(name, #module) == 0) return &rille_##module##_cuda;
    RILLE_MODULES(FIND)
    return nullptr;
}

RILLE_API const void *rille_plugin(const char *build) {
    static rille_backend backend = rille_cuda_streams();
    backend.kernels = kernels;
    return strcmp(build, RILLE_BUILD) == 0 ? &backend : nullptr;
}
