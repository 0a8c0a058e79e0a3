// From CUDA source to machine code, through NVRTC.
#include "core/embedded.h"
#include "core/hash.h"
#include "expr/compiler_cuda.cuh"
#include <algorithm>
#include <cstring>
#include <nvrtc.h>
#include <vector>

extern "C" const rille_embedded_file rille_device_headers[];

// The newest that NVRTC knows and the card can run.
static int nearest_architecture(int architecture) {
    int count = 0, nearest = 0;
    nvrtcGetNumSupportedArchs(&count);
    std::vector<int> known(count);
    nvrtcGetSupportedArchs(known.data());
    for (const int each : known)
        if (each <= architecture) nearest = std::max(nearest, each);
    return nearest;
}

static std::vector<std::string> compiler_options(int architecture, bool is_ptx, bool contracts) {
    return {(is_ptx ? "--gpu-architecture=compute_" : "--gpu-architecture=sm_") +
                std::to_string(architecture),
            "--std=c++17", contracts ? "--fmad=true" : "--fmad=false", "--disable-warnings",
            "--device-as-default-execution-space"};
}

static uint64_t hash_headers() {
    uint64_t hash = RILLE_HASH_START;
    for (const rille_embedded_file *file = rille_device_headers; file->name; file++)
        hash = rille_hash(hash, file->text, strlen(file->text));
    return hash;
}

// Everything that affects the machine code.
static std::string cache_key(const char *source, const std::vector<std::string> &options) {
    static const uint64_t headers = hash_headers();
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    std::string key = std::string(rille_version()) + " nvrtc " + std::to_string(major) + "." +
                      std::to_string(minor) + " headers " + std::to_string(headers);
    for (const std::string &option : options) key += " " + option;
    return key + "\n" + source;
}

struct compilation {
    nvrtcProgram program = nullptr;
    ~compilation() {
        if (program) nvrtcDestroyProgram(&program);
    }

    std::string log() const {
        size_t size = 0;
        nvrtcGetProgramLogSize(program, &size);
        std::string text(size, '\0');
        nvrtcGetProgramLog(program, text.data());
        return text;
    }
};

static rille_status run_nvrtc(const char *source, const std::vector<std::string> &options,
                              bool is_ptx, std::string *binary, rille_error *err) {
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
    if (result == NVRTC_SUCCESS)
        result = (is_ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize)(job.program, &size);
    binary->resize(size);
    if (result == NVRTC_SUCCESS)
        result = (is_ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(job.program, binary->data());
    if (result == NVRTC_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, result == NVRTC_ERROR_OUT_OF_MEMORY ? RILLE_ENOMEM : RILLE_EDEVICE,
                      "compiling a kernel failed (%s): %s", nvrtcGetErrorString(result),
                      job.log().c_str());
}

bool rille_cuda_find_cached(const char *source, int architecture, bool contracts,
                            std::string *binary) {
    const int nearest = nearest_architecture(architecture);
    return rille_kernel_cache_read(
        cache_key(source, compiler_options(nearest, nearest != architecture, contracts)), binary);
}

rille_status rille_cuda_compile(const char *source, int architecture, bool contracts,
                                std::string *binary, rille_error *err) {
    const int nearest = nearest_architecture(architecture);
    if (nearest == 0)
        return RILLE_FAIL(
            err, RILLE_EDEVICE,
            "this build's CUDA is too new for a GPU of sm_%d; build with CUDA 12, or use \"cpu\"",
            architecture);
    const bool is_ptx = nearest != architecture;
    const std::vector<std::string> options = compiler_options(nearest, is_ptx, contracts);
    const std::string key = cache_key(source, options);
    if (rille_kernel_cache_read(key, binary)) return RILLE_OK;
    RILLE_TRY(run_nvrtc(source, options, is_ptx, binary, err));
    rille_kernel_cache_write(key, *binary);
    return RILLE_OK;
}
