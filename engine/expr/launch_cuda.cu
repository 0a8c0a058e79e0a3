// Loading compiled kernels and launching them, through the driver: the runtime has no such calls
// before CUDA 12.8.
#include "expr/compiler_cuda.cuh"

// The driver and the runtime number their errors alike.
static rille_status checked(const rille_cuda *cuda, CUresult result, const char *what,
                            rille_error *err) {
    return rille_cuda_check(cuda, static_cast<cudaError_t>(result), what, err);
}

rille_status rille_cuda_load(const rille_cuda *cuda, const char *source, CUfunction *kernel,
                             rille_error *err) {
    static const auto load_module = RILLE_DRIVER(cuModuleLoadData);
    static const auto get_kernel = RILLE_DRIVER(cuModuleGetFunction);
    std::string binary;
    CUmodule module;
    RILLE_TRY(rille_cuda_compile(source, cuda->architecture, &binary, err));
    RILLE_TRY(checked(cuda, load_module(&module, binary.data()), "loading a kernel", err));
    return checked(cuda, get_kernel(kernel, module, "kernel"), "loading a kernel", err);
}

rille_status rille_cuda_launch(const rille_cuda *cuda, CUfunction kernel, int64_t blocks,
                               void **arguments, rille_error *err) {
    static const auto launch = RILLE_DRIVER(cuLaunchKernel);
    const CUresult result = launch(kernel, unsigned(blocks), 1, 1, rille_block_threads, 1, 1, 0,
                                   cuda->stream, arguments, nullptr);
    return rille_cuda_queued(cuda, static_cast<cudaError_t>(result), "an expression", err);
}
