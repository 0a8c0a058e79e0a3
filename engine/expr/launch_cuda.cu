// Loading compiled kernels and launching them, through the driver.
#include "expr/compiler_cuda.cuh"
#include <dlfcn.h>

// The runtime has no such calls before CUDA 12.8. Linking the driver would stop the plug-in from
// loading where there is none; by the time a stream exists, the runtime has loaded it.
#define DRIVER(name)                                                                               \
    reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))

// The driver and the runtime number their errors alike.
static rille_status checked(const rille_cuda *cuda, CUresult result, const char *what,
                            rille_error *err) {
    return rille_cuda_check(cuda, static_cast<cudaError_t>(result), what, err);
}

rille_status rille_cuda_load(const rille_cuda *cuda, const char *source, CUfunction *kernel,
                             rille_error *err) {
    static const auto load_module = DRIVER(cuModuleLoadData);
    static const auto get_kernel = DRIVER(cuModuleGetFunction);
    std::string binary;
    CUmodule module;
    RILLE_TRY(rille_cuda_compile(source, cuda->architecture, &binary, err));
    RILLE_TRY(checked(cuda, load_module(&module, binary.data()), "loading a kernel", err));
    return checked(cuda, get_kernel(kernel, module, "kernel"), "loading a kernel", err);
}

rille_status rille_cuda_launch(const rille_cuda *cuda, CUfunction kernel, int64_t blocks,
                               void **arguments, rille_error *err) {
    static const auto launch = DRIVER(cuLaunchKernel);
    RILLE_TRY(checked(cuda,
                      launch(kernel, unsigned(blocks), 1, 1, rille_block_threads, 1, 1, 0,
                             cuda->stream, arguments, nullptr),
                      "an expression", err));
    return rille_cuda_launched(cuda, "an expression", err);
}
