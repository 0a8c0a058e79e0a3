// Loading compiled kernels and launching them, through the driver: the runtime has no such calls
// before CUDA 12.8.
#include "expr/compiler_cuda.cuh"
#include <map>
#include <mutex>

// The driver and the runtime number their errors alike.
static rille_status checked(const rille_cuda *cuda, CUresult result, const char *what,
                            rille_error *err) {
    return rille_cuda_check(cuda, static_cast<cudaError_t>(result), what, err);
}

rille_status rille_cuda_load_binary(const rille_cuda *cuda, const std::string &binary,
                                    const char *name, CUfunction *kernel, rille_error *err) {
    static const auto load_module = RILLE_DRIVER(cuModuleLoadData);
    static const auto get_kernel = RILLE_DRIVER(cuModuleGetFunction);
    CUmodule module;
    RILLE_TRY(checked(cuda, load_module(&module, binary.data()), "loading a kernel", err));
    return checked(cuda, get_kernel(kernel, module, name), "loading a kernel", err);
}

rille_status rille_cuda_load(const rille_cuda *cuda, const char *source, const char *name,
                             bool contracts, CUfunction *kernel, rille_error *err) {
    std::string binary;
    RILLE_TRY(rille_interrupt_check(cuda->owner, err));
    RILLE_TRY(rille_cuda_compile(source, cuda->architecture, contracts, &binary, err));
    return rille_cuda_load_binary(cuda, binary, name, kernel, err);
}

rille_status rille_cuda_launch(const rille_cuda *cuda, CUfunction kernel, int64_t blocks,
                               void **arguments, rille_error *err) {
    static const auto launch = RILLE_DRIVER(cuLaunchKernelEx);
    CUlaunchAttribute early{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = true;
    const CUlaunchConfig config{
        unsigned(blocks),        1, 1, rille_block_threads, 1, 1, 0, cuda->stream, &early,
        cuda->architecture >= 90};
    const CUresult result = launch(&config, kernel, arguments, nullptr);
    return rille_cuda_queued(cuda, static_cast<cudaError_t>(result), "an expression", err);
}

rille_status rille_cuda_find(const rille_cuda *cuda, const char *source, const char *name,
                             bool contracts, CUfunction *kernel, rille_error *err) try {
    static std::mutex lock;
    static std::map<std::tuple<int, bool, std::string, std::string>, CUfunction> loaded;
    const std::lock_guard<std::mutex> hold(lock);
    CUfunction &found = loaded[{cuda->device, contracts, name, source}];
    if (!found) RILLE_TRY(rille_cuda_load(cuda, source, name, contracts, &found, err));
    *kernel = found;
    return RILLE_OK;
} catch (const std::exception &failure) {
    return rille_cuda_thrown(failure, err);
}

// Beyond 48 KiB, its own included, a kernel must ask. It asks for all, so that launches of several
// sizes on several threads do not undo each other's request.
static rille_status allow_shared_memory(const rille_cuda *cuda, CUfunction kernel,
                                        rille_error *err) {
    static const auto get = RILLE_DRIVER(cuFuncGetAttribute);
    static const auto set = RILLE_DRIVER(cuFuncSetAttribute);
    int own = 0;
    CUresult result = get(&own, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel);
    if (result == CUDA_SUCCESS)
        result =
            set(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, cuda->shared_bytes - own);
    return checked(cuda, result, "asking for shared memory", err);
}

rille_status rille_cuda_launch_call(const rille_cuda *cuda, CUfunction kernel,
                                    const rille_kernel_call *call, rille_error *err) {
    static const auto launch = RILLE_DRIVER(cuLaunchKernel);
    const int64_t *grid = call->grid, *block = call->block;
    if (call->shared_bytes > 0) RILLE_TRY(allow_shared_memory(cuda, kernel, err));
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return RILLE_OK;
    const CUresult result = launch(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                   call->shared_bytes, cuda->stream, call->arguments, nullptr);
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        return RILLE_INVALID(
            err, "the grid, the block or the shared memory is more than this GPU allows");
    return rille_cuda_queued(cuda, static_cast<cudaError_t>(result), call->name, err);
}

rille_status rille_cuda_launch_source(rille_context *context, const rille_kernel_call *call,
                                      rille_error *err) {
    const rille_cuda *cuda = rille_cuda_of(context);
    CUfunction kernel;
    RILLE_TRY(rille_cuda_select(cuda, err));
    RILLE_TRY(rille_cuda_find(cuda, call->source, call->name, false, &kernel, err));
    return rille_cuda_launch_call(cuda, kernel, call, err);
}
