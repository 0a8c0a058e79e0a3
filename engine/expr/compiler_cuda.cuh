// From CUDA source to a kernel that can be launched.
#pragma once

#include "core/stream_cuda.cuh"
#include "rille/expr.h"
#include <string>

// Machine code for an architecture, from the disk cache or else from NVRTC. It needs no GPU. For
// one that NVRTC does not know it is PTX, which the driver finishes. The source may include the
// headers that the build embeds. Array arithmetic is not contracted to FMA, so that fused, unfused
// and CPU code round alike.
rille_status rille_cuda_compile(const char *source, int architecture, bool contracts,
                                std::string *binary, rille_error *err);
// The same if the disk cache has it.
bool rille_cuda_find_cached(const char *source, int architecture, bool contracts,
                            std::string *binary);

// Loads a function of the machine code, for the current device. It lasts until exit.
rille_status rille_cuda_load_binary(const rille_cuda *cuda, const std::string &binary,
                                    const char *name, CUfunction *kernel, rille_error *err);
// Compiles and loads a function of the source.
rille_status rille_cuda_load(const rille_cuda *cuda, const char *source, const char *name,
                             bool contracts, CUfunction *kernel, rille_error *err);
// The same, unless it has been loaded already.
rille_status rille_cuda_find(const rille_cuda *cuda, const char *source, const char *name,
                             bool contracts, CUfunction *kernel, rille_error *err);

// For map and fold kernels, which wait by themselves for the kernel before them to end.
rille_status rille_cuda_launch(const rille_cuda *cuda, CUfunction kernel, int64_t blocks,
                               void **arguments, rille_error *err);

// It ignores the call's source.
rille_status rille_cuda_launch_call(const rille_cuda *cuda, CUfunction kernel,
                                    const rille_kernel_call *call, rille_error *err);

rille_status rille_cuda_launch_source(rille_context *context, const rille_kernel_call *call,
                                      rille_error *err);

// No exception may pass into the C that calls the plug-in.
inline rille_status rille_cuda_thrown(const std::exception &failure, rille_error *err) {
    if (dynamic_cast<const std::bad_alloc *>(&failure))
        return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory, while preparing a kernel");
    return RILLE_FAIL(err, RILLE_EDEVICE, "preparing a kernel failed: %s", failure.what());
}

// The disk cache. A missing, damaged or unwritable entry costs a compilation and nothing else.
bool rille_kernel_cache_read(const std::string &key, std::string *binary);
void rille_kernel_cache_write(const std::string &key, const std::string &binary);
