// The CUDA back end: devices, streams, memory and failure.
#include "core/stream_cuda.cuh"
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

// Kernels wait for each other, which needs threads that are scheduled independently.
constexpr int oldest_supported = 70;

// nvcc lists the architectures that it compiles for, as 900 for sm_90. No older card can run them.
constexpr int oldest_compiled = std::min({__CUDA_ARCH_LIST__}) / 10;

static int attribute(int device, cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, device);
    return value;
}

static int architecture_of(int device) {
    return 10 * attribute(device, cudaDevAttrComputeCapabilityMajor) +
           attribute(device, cudaDevAttrComputeCapabilityMinor);
}

static bool is_usable(int device) {
    return architecture_of(device) >= std::max(oldest_supported, oldest_compiled);
}

// "cuda:N" counts the usable cards alone. This gives N from CUDA's own number for a card.
static int usable_before(int device) {
    int usable = 0;
    for (int earlier = 0; earlier < device; earlier++) usable += is_usable(earlier);
    return usable;
}

// CUDA's own number for "cuda:N". Past the last usable card it gives one that CUDA refuses.
static int device_at(int index) {
    int cards = 0;
    cudaGetDeviceCount(&cards);
    for (int device = 0; device < cards; device++)
        if (is_usable(device) && index-- == 0) return device;
    return cards;
}

// The first failure that left CUDA unusable. Such errors are sticky for the whole process.
static std::atomic<cudaError_t> fatal_error{cudaSuccess};

static bool is_fatal(cudaError_t result) {
    switch (result) {
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorHardwareStackError:
    case cudaErrorECCUncorrectable:
    case cudaErrorAssert:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout: return true;
    default: return false;
    }
}

static rille_status lost(const rille_cuda *cuda, rille_error *err) {
    return RILLE_FAIL(err, RILLE_EDEVICE,
                      "cuda:%d is lost (%s); CPU arrays and the device \"cpu\" still work, and a "
                      "restart brings it back",
                      usable_before(cuda->device), cudaGetErrorString(fatal_error));
}

rille_status rille_cuda_check(const rille_cuda *cuda, cudaError_t result, const char *what,
                              rille_error *err) {
    if (result == cudaSuccess) return RILLE_OK;
    cudaGetLastError(); // or the next launch would be blamed
    if (is_fatal(result)) {
        cudaError_t none = cudaSuccess;
        fatal_error.compare_exchange_strong(none, result);
        return lost(cuda, err);
    }
    if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion)
        return RILLE_FAIL(err, RILLE_EDEVICE,
                          "this build has no code that cuda:%d and its driver can run; build it "
                          "afresh with CUDAARCHS=%d, or use \"cpu\"",
                          usable_before(cuda->device), cuda->architecture);
    return RILLE_FAIL(err, result == cudaErrorMemoryAllocation ? RILLE_ENOMEM : RILLE_EDEVICE,
                      "%s failed on cuda:%d: %s", what, usable_before(cuda->device),
                      cudaGetErrorString(result));
}

static CUcontext current_context() {
    static const auto get_current = RILLE_DRIVER(cuCtxGetCurrent);
    CUcontext context = nullptr;
    get_current(&context);
    return context;
}

// Asking is much quicker than setting, and this comes before every launch.
rille_status rille_cuda_select(const rille_cuda *cuda, rille_error *err) {
    if (fatal_error != cudaSuccess) return lost(cuda, err);
    if (cuda->primary && cuda->primary == current_context()) return RILLE_OK;
    return rille_cuda_check(cuda, cudaSetDevice(cuda->device), "choosing the device", err);
}

rille_status rille_cuda_launched(const rille_cuda *cuda, const char *what, rille_error *err) {
    return rille_cuda_queued(cuda, cudaGetLastError(), what, err);
}

rille_status rille_cuda_queued(const rille_cuda *cuda, cudaError_t result, const char *what,
                               rille_error *err) {
    static const bool wait = getenv("RILLE_SYNC") != nullptr;
    RILLE_TRY(rille_cuda_check(cuda, result, what, err));
    return wait ? rille_cuda_check(cuda, cudaStreamSynchronize(cuda->stream), what, err) : RILLE_OK;
}

static rille_status explain_old_card(int device, rille_error *err) {
    const int architecture = architecture_of(device);
    if (architecture < oldest_supported)
        return RILLE_FAIL(err, RILLE_EDEVICE, "the GPU is of sm_%d, and Rille needs sm_%d or later",
                          architecture, oldest_supported);
    return RILLE_FAIL(err, RILLE_EDEVICE,
                      "the GPU is of sm_%d, and this build has code for sm_%d or later; build it "
                      "afresh with CUDAARCHS=%d%s",
                      architecture, oldest_compiled, architecture,
                      architecture < 75 ? " and CUDA 12" : "");
}

// If every card is passed over there is no GPU, and the CPU is the default. CUDA lists the fastest
// card first, so that is the one to explain.
static rille_status count(int *devices, rille_error *err) {
    int cards = 0;
    const cudaError_t result = cudaGetDeviceCount(&cards);
    if (result == cudaSuccess) {
        *devices = usable_before(cards);
        return *devices > 0 ? RILLE_OK : explain_old_card(0, err);
    }
    cudaGetLastError();
    const bool no_driver = result == cudaErrorInsufficientDriver || result == cudaErrorStubLibrary;
    return RILLE_FAIL(err, RILLE_EDEVICE, "%s",
                      no_driver ? "the NVIDIA driver is missing or older than this build's CUDA"
                                : cudaGetErrorString(result));
}

static rille_status describe(int index, rille_device_info *info, rille_error *err) {
    cudaDeviceProp properties;
    rille_cuda cuda{};
    cuda.device = device_at(index);
    RILLE_TRY(rille_cuda_check(&cuda, cudaGetDeviceProperties(&properties, cuda.device),
                               "reading the properties", err));
    snprintf(info->model, sizeof info->model, "%s", properties.name);
    info->memory = int64_t(properties.totalGlobalMem);
    return RILLE_OK;
}

// Tests set this, so that the paths for lesser cards run on any.
static bool acts_small() { return getenv("RILLE_TEST_SMALL_GPU") != nullptr; }

static void read_limits(rille_cuda *cuda) {
    cuda->architecture = architecture_of(cuda->device);
    cuda->processors = attribute(cuda->device, cudaDevAttrMultiProcessorCount);
    cuda->shared_bytes = attribute(cuda->device, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    cuda->can_cooperate = attribute(cuda->device, cudaDevAttrCooperativeLaunch);
    if (acts_small()) {
        cuda->architecture = 79; // no card has it, so generated kernels go through an older PTX
        cuda->processors = 2, cuda->shared_bytes = 48 << 10, cuda->can_cooperate = false;
    }
    cuda->max_blocks = 64 * cuda->processors;
}

// By default a pool gives its spare memory back at every synchronisation, which is slow to undo.
static cudaError_t create_pool(rille_cuda *cuda) {
    if (acts_small() || !attribute(cuda->device, cudaDevAttrMemoryPoolsSupported))
        return cudaSuccess;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = cuda->device;
    const cudaError_t result = cudaMemPoolCreate(&cuda->pool, &properties);
    if (result != cudaSuccess) return result;
    uint64_t keep = UINT64_MAX;
    return cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold, &keep);
}

static rille_status start(rille_cuda *cuda, int64_t *memory, rille_error *err) {
    RILLE_TRY(rille_cuda_select(cuda, err));
    cuda->primary = current_context();
    read_limits(cuda);
    size_t available = 0, total = 0;
    cuda->stream = static_cast<cudaStream_t>(cuda->owner->callers_stream);
    cudaError_t result = cuda->owner->is_on_callers_stream
                             ? cudaSuccess
                             : cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking);
    if (result == cudaSuccess) result = create_pool(cuda);
    if (result == cudaSuccess) result = cudaMemGetInfo(&available, &total);
    *memory = int64_t(total);
    return rille_cuda_check(cuda, result, "opening a context", err);
}

// Release paths ignore failures: they also run on a lost device, and while the process exits.
static void close_stream(void *stream) {
    rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    cudaSetDevice(cuda->device);
    const bool is_callers = cuda->owner->is_on_callers_stream;
    if (cuda->stream || is_callers) cudaStreamSynchronize(cuda->stream);
    rille_cuda_free_staging(cuda);
    if (cuda->pool) cudaMemPoolDestroy(cuda->pool);
    if (cuda->stream && !is_callers) cudaStreamDestroy(cuda->stream);
    cudaGetLastError();
    free(cuda);
}

static rille_status open_stream(const rille_context *owner, void **stream, int64_t *memory,
                                rille_error *err) {
    rille_cuda *cuda;
    RILLE_TRY(rille_host_allocate(1, sizeof *cuda, &cuda, err));
    cuda->owner = owner;
    cuda->device = device_at(owner->device.index);
    const rille_status status = start(cuda, memory, err);
    if (status == RILLE_OK) *stream = cuda;
    if (status != RILLE_OK) close_stream(cuda);
    return status;
}

static void *handle_of(const void *stream) {
    return static_cast<const rille_cuda *>(stream)->stream;
}

static int ordinal_of(const void *stream) {
    return static_cast<const rille_cuda *>(stream)->device;
}

static rille_status allocate(void *stream, int64_t bytes, void **memory, rille_error *err) {
    const rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    RILLE_TRY(rille_cuda_select(cuda, err));
    const cudaError_t result =
        cuda->pool ? cudaMallocFromPoolAsync(memory, bytes, cuda->pool, cuda->stream)
                   : cudaMalloc(memory, bytes);
    return rille_cuda_check(cuda, result, "allocation", err);
}

static void deallocate(void *stream, void *memory) {
    const rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    cudaSetDevice(cuda->device);
    cuda->pool ? cudaFreeAsync(memory, cuda->stream) : cudaFree(memory);
    cudaGetLastError();
}

static void trim(void *stream) {
    const rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    cudaSetDevice(cuda->device);
    cudaStreamSynchronize(cuda->stream);
    if (cuda->pool) cudaMemPoolTrimTo(cuda->pool, 0);
    cudaGetLastError();
}

static rille_status wait_for_work(void *stream, rille_error *err) {
    const rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    RILLE_TRY(rille_cuda_select(cuda, err));
    return rille_cuda_check(cuda, cudaStreamSynchronize(cuda->stream), "queued work", err);
}

// A failure stays with CUDA, and the next call reports it.
static void wait_for_device(void *stream) {
    rille_error ignored;
    if (rille_cuda_select(static_cast<rille_cuda *>(stream), &ignored) == RILLE_OK)
        cudaDeviceSynchronize();
}

// One device cannot reach another's pool, so the copy names both.
static rille_status copy(void *stream, void *to, const void *source_stream, const void *from,
                         int64_t bytes, rille_error *err) {
    const rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    const int source = static_cast<const rille_cuda *>(source_stream)->device;
    RILLE_TRY(rille_cuda_select(cuda, err));
    RILLE_TRY(rille_cuda_check(
        cuda, cudaMemcpyPeerAsync(to, cuda->device, from, source, bytes, cuda->stream), "a copy",
        err));
    return wait_for_work(stream, err);
}

static rille_status clear(void *stream, void *memory, int64_t bytes, rille_error *err) {
    const rille_cuda *cuda = static_cast<rille_cuda *>(stream);
    RILLE_TRY(rille_cuda_select(cuda, err));
    return rille_cuda_check(cuda, cudaMemsetAsync(memory, 0, bytes, cuda->stream), "clearing", err);
}

rille_backend rille_cuda_streams() {
    rille_backend backend{};
    backend.count = count;
    backend.describe = describe;
    backend.open = open_stream;
    backend.close = close_stream;
    backend.handle = handle_of;
    backend.ordinal = ordinal_of;
    backend.allocate = allocate;
    backend.deallocate = deallocate;
    backend.trim = trim;
    backend.upload = rille_cuda_upload;
    backend.download = rille_cuda_download;
    backend.copy = copy;
    backend.clear = clear;
    backend.sync = wait_for_work;
    backend.sync_device = wait_for_device;
    return backend;
}
