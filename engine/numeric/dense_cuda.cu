#include "core/handle_cuda.cuh"
#include "numeric/dense.h"
#include <cublas_v2.h>
#include <cusolverDn.h>

#define CUBLAS(name) RILLE_LIBRARY_FUNCTION("cublas", CUBLAS_VER_MAJOR, decltype(&name), name)
#define CUSOLVER(name) RILLE_LIBRARY_FUNCTION("cusolver", CUSOLVER_VER_MAJOR, decltype(&name), name)

// Of cublasGemmStridedBatchedEx, whose name the header overloads.
using batched_product = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t,
                                           int, int, int, const void *, const void *, cudaDataType,
                                           int, long long, const void *, cudaDataType, int,
                                           long long, const void *, void *, cudaDataType, int,
                                           long long, int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(sizeof(static_cast<batched_product>(cublasGemmStridedBatchedEx)) > 0);

static rille_status checked(cublasStatus_t result, rille_error *err) {
    if (result == CUBLAS_STATUS_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, result == CUBLAS_STATUS_ALLOC_FAILED ? RILLE_ENOMEM : RILLE_EDEVICE,
                      "cuBLAS failed: %s", CUBLAS(cublasGetStatusString)(result));
}

static rille_status checked(cusolverStatus_t result, rille_error *err) {
    if (result == CUSOLVER_STATUS_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, result == CUSOLVER_STATUS_ALLOC_FAILED ? RILLE_ENOMEM : RILLE_EDEVICE,
                      "cuSOLVER failed with code %d", int(result));
}

static cudaDataType type_of(const rille_array *array) {
    switch (array->dtype) {
    case RILLE_FLOAT32: return CUDA_R_32F;
    case RILLE_FLOAT64: return CUDA_R_64F;
    case RILLE_COMPLEX64: return CUDA_C_32F;
    default: return CUDA_C_64F;
    }
}

static int64_t batch_step(const rille_array *stack) {
    return stack->shape.length[0] == 1 ? 0 : stack->shape.length[1] * stack->shape.length[2];
}

// cuBLAS is column-major, so it is asked for the transposed product of the transposes.
static rille_status multiply(const rille_array *a, const rille_array *b, rille_array *c,
                             rille_error *err) {
    static const float one32[2] = {1, 0};
    static const double one64[2] = {1, 0}, zero[2] = {0, 0};
    cublasHandle_t handle;
    RILLE_TRY(RILLE_CUDA_HANDLE(CUBLAS, cublas, c->context, checked, &handle, err));
    const int m = int(c->shape.length[1]), n = int(c->shape.length[2]), k = int(a->shape.length[2]);
    const bool is_double = rille_dtype_part(c->dtype) == RILLE_FLOAT64;
    const cudaDataType type = type_of(c);
    const auto product = RILLE_LIBRARY_FUNCTION("cublas", CUBLAS_VER_MAJOR, batched_product,
                                                cublasGemmStridedBatchedEx);
    return checked(product(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k,
                           is_double ? static_cast<const void *>(one64) : one32, b->data, type, n,
                           batch_step(b), a->data, type, k, batch_step(a), zero, c->data, type, n,
                           int64_t(m) * n, int(c->shape.length[0]),
                           is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                           CUBLAS_GEMM_DEFAULT),
                   err);
}

// What a cuSOLVER call needs besides its matrices.
struct solver_call {
    cusolverDnHandle_t handle = nullptr;
    size_t device_bytes = 0, host_bytes = 0;
    rille_array *device_work = nullptr, *outcome = nullptr;
    void *host_work = nullptr;

    ~solver_call() {
        rille_array_release(device_work);
        rille_array_release(outcome);
        free(host_work);
    }

    rille_status open(rille_context *context, rille_error *err) {
        RILLE_TRY(RILLE_CUDA_HANDLE(CUSOLVER, cusolverDn, context, checked, &handle, err));
        return rille_array_create(context, RILLE_INT32, rille_shape{}, &outcome, err);
    }

    rille_status reserve(cusolverStatus_t sized, rille_error *err) {
        RILLE_TRY(checked(sized, err));
        RILLE_TRY(rille_cuda_workspace(outcome->context, device_bytes, &device_work, err));
        return rille_host_allocate(int64_t(host_bytes), 1, &host_work, err);
    }

    int *info() const { return reinterpret_cast<int *>(outcome->data); }

    rille_status finish(cusolverStatus_t result, int *info, rille_error *err) const {
        rille_scalar value;
        RILLE_TRY(checked(result, err));
        RILLE_TRY(rille_array_item(outcome, 0, &value, err));
        *info = int(value.integer);
        return RILLE_OK;
    }
};

#define WORK_SIZES(call) &(call).device_bytes, &(call).host_bytes
#define WORK(call)                                                                                 \
    (call).device_work->data, (call).device_bytes, (call).host_work, (call).host_bytes,            \
        (call).info()

static rille_status solve(rille_array *a, rille_array *b, int *info, rille_error *err) {
    const int64_t n = a->shape.length[0];
    const cudaDataType type = type_of(a);
    solver_call call;
    RILLE_OWNED rille_array *memory = nullptr;
    RILLE_TRY(call.open(a->context, err));
    RILLE_TRY(rille_cuda_workspace(a->context, n * sizeof(int64_t), &memory, err));
    int64_t *pivots = reinterpret_cast<int64_t *>(memory->data);
    RILLE_TRY(
        call.reserve(CUSOLVER(cusolverDnXgetrf_bufferSize)(call.handle, nullptr, n, n, type,
                                                           a->data, n, type, WORK_SIZES(call)),
                     err));
    RILLE_TRY(call.finish(CUSOLVER(cusolverDnXgetrf)(call.handle, nullptr, n, n, type, a->data, n,
                                                     pivots, type, WORK(call)),
                          info, err));
    if (*info != 0) return RILLE_OK;
    return call.finish(CUSOLVER(cusolverDnXgetrs)(call.handle, nullptr, CUBLAS_OP_N, n,
                                                  b->shape.length[0], type, a->data, n, pivots,
                                                  type, b->data, n, call.info()),
                       info, err);
}

static rille_status eigh(rille_array *a, rille_array *values, int *info, rille_error *err) {
    const int64_t n = a->shape.length[0];
    const cudaDataType type = type_of(a);
    solver_call call;
    RILLE_TRY(call.open(a->context, err));
#define PROBLEM                                                                                    \
    call.handle, nullptr, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, n, type, a->data, n,   \
        CUDA_R_64F, values->data, type
    RILLE_TRY(call.reserve(CUSOLVER(cusolverDnXsyevd_bufferSize)(PROBLEM, WORK_SIZES(call)), err));
    return call.finish(CUSOLVER(cusolverDnXsyevd)(PROBLEM, WORK(call)), info, err);
#undef PROBLEM
}

static rille_status svd(rille_array *a, rille_array *u, rille_array *s, rille_array *vh, int *info,
                        rille_error *err) {
    const int64_t n = a->shape.length[0], m = a->shape.length[1];
    const cudaDataType type = type_of(a);
    solver_call call;
    RILLE_TRY(call.open(a->context, err));
#define PROBLEM                                                                                    \
    call.handle, nullptr, 'S', 'S', m, n, type, a->data, m, CUDA_R_64F, s->data, type, u->data, m, \
        type, vh->data, n, type
    RILLE_TRY(call.reserve(CUSOLVER(cusolverDnXgesvd_bufferSize)(PROBLEM, WORK_SIZES(call)), err));
    return call.finish(CUSOLVER(cusolverDnXgesvd)(PROBLEM, WORK(call)), info, err);
#undef PROBLEM
}

RILLE_CUDA_KERNELS(dense) = {multiply, solve, eigh, svd};
