#include "core/embedded.h"
#include "core/hash.h"
#include "expr/compiler_cuda.cuh"
#include <cstring>
#include <dlfcn.h>
#include <nvrtc.h>
#include <vector>

extern "C" const rille_embedded_file rille_device_headers[];

// No contraction to FMA, so that fused, unfused and CPU arithmetic round alike.
static std::vector<std::string> compiler_options(int architecture) {
    return {"--gpu-architecture=sm_" + std::to_string(architecture), "--std=c++17", "--fmad=false"};
}

// Everything that affects the machine code.
static std::string cache_key(const char *source, const std::vector<std::string> &options) {
    uint64_t headers = RILLE_HASH_START;
    for (const rille_embedded_file *file = rille_device_headers; file->name; file++)
        headers = rille_hash(headers, file->text, strlen(file->text));
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    std::string key = std::string(rille_version()) + " nvrtc " + std::to_string(major) + "." +
                      std::to_string(minor) + " headers " + std::to_string(headers);
    for (const std::string &option : options) key += " " + option;
    return key + "\n" + source;
}

struct compilation {
    nvrtcProgram program = nullptr;
    ~compilation() { nvrtcDestroyProgram(&program); }

    std::string log() const {
        size_t size = 0;
        nvrtcGetProgramLogSize(program, &size);
        std::string text(size, '\0');
        nvrtcGetProgramLog(program, text.data());
        return text;
    }
};

static rille_status run_nvrtc(const char *source, const std::vector<std::string> &options,
                              std::string *binary, rille_error *err) {
    std::vector<const char *> names, texts, flags;
    for (const rille_embedded_file *file = rille_device_headers; file->name; file++) {
        names.push_back(file->name);
        texts.push_back(file->text);
    }
    for (const std::string &option : options) flags.push_back(option.c_str());
    compilation job;
    size_t size = 0;
    nvrtcResult result = nvrtcCreateProgram(&job.program, source, "kernel.cu", int(names.size()),
                                            texts.data(), names.data());
    if (result == NVRTC_SUCCESS)
        result = nvrtcCompileProgram(job.program, int(flags.size()), flags.data());
    if (result == NVRTC_SUCCESS) result = nvrtcGetCUBINSize(job.program, &size);
    binary->resize(size);
    if (result == NVRTC_SUCCESS) result = nvrtcGetCUBIN(job.program, binary->data());
    if (result == NVRTC_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, RILLE_EDEVICE, "compiling a kernel failed (%s): %s",
                      nvrtcGetErrorString(result), job.log().c_str());
}

rille_status rille_cuda_compile(const char *source, int architecture, std::string *binary,
                                rille_error *err) {
    const std::vector<std::string> options = compiler_options(architecture);
    const std::string key = cache_key(source, options);
    if (rille_kernel_cache_read(key, binary)) return RILLE_OK;
    RILLE_TRY(rille_interrupt_check(err));
    RILLE_TRY(run_nvrtc(source, options, binary, err));
    rille_kernel_cache_write(key, *binary);
    return RILLE_OK;
}

// The runtime has no such calls before CUDA 12.8. Linking the driver would stop the plug-in from
// loading where there is none; by the time a stream exists, the runtime has loaded it.
#define DRIVER(name)                                                                               \
    reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))

// The driver and the runtime number their errors alike.
static rille_status checked(const rille_cuda *cuda, CUresult result, const char *what,
                            rille_error *err) {
    return rille_cuda_check(cuda, static_cast<cudaError_t>(result), what, err);
}

rille_status rille_cuda_load(const rille_cuda *cuda, const char *source, CUkernel *kernel,
                             rille_error *err) {
    static const auto load_library = DRIVER(cuLibraryLoadData);
    static const auto get_kernel = DRIVER(cuLibraryGetKernel);
    std::string binary;
    CUlibrary library;
    RILLE_TRY(rille_cuda_compile(source, cuda->architecture, &binary, err));
    RILLE_TRY(checked(
        cuda, load_library(&library, binary.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel", err));
    return checked(cuda, get_kernel(kernel, library, "kernel"), "loading a kernel", err);
}

rille_status rille_cuda_launch(const rille_cuda *cuda, CUkernel kernel, int64_t blocks,
                               void **arguments, rille_error *err) {
    static const auto launch = DRIVER(cuLaunchKernel);
    RILLE_TRY(checked(cuda,
                      launch(reinterpret_cast<CUfunction>(kernel), unsigned(blocks), 1, 1,
                             rille_block_threads, 1, 1, 0, cuda->stream, arguments, nullptr),
                      "an expression", err));
    return rille_cuda_launched(cuda, "an expression", err);
}
