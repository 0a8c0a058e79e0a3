// Products: of a solver's slices by a kernel of our own, and of a caller's matrix by cuSPARSE.
#include "core/handle_cuda.cuh"
#include "sparse/slices_cuda.cuh"
#include <cusparse.h>

#define CUSPARSE(name) RILLE_LIBRARY_FUNCTION("cusparse", CUSPARSE_VER_MAJOR, decltype(&name), name)

constexpr int product_threads = 128;

// sum += block x[column], or the same for the pressure's column alone.
template <int size, typename Real, bool pressure_only>
__device__ inline void add_block(const rille_product_job &job, const Real *block, int32_t step,
                                 int32_t column, double (&sum)[size]) {
    constexpr int width = pressure_only ? 1 : size;
    double value[width] = {};
    if constexpr (pressure_only)
        value[0] = column < 0 ? 0 : __ldg(job.pressures + column);
    else
        each_place<size>(static_cast<const Real *>(job.x) + column, job.layout.rows,
                         [&](int k, const Real *x) { value[k] = column < 0 ? 0 : __ldg(x); });
    if (pressure_only) block += int64_t(job.pressure) * step, step *= size;
    each_place<size * width>(block, step, [&](int e, const Real *entry) {
        sum[e / width] += (column < 0 ? 0 : __ldcs(entry)) * value[e % width];
    });
}

// The columns of a batch of both triangles are fetched together, since x has to wait for them.
template <int size, typename Real, bool pressure_only>
static __global__ void __launch_bounds__(product_threads, size <= 3 ? 8 : 4)
    product_kernel(const __grid_constant__ rille_product_job job, const int32_t *ending) {
    constexpr int batch = RILLE_BATCH(size);
    if (this_warp() >= job.layout.slice_count) return;
    const rille_slice slice = rille_slice_at(&job.layout, this_warp());
    if (ending && *ending) return;
    const int32_t width = max(slice.width[RILLE_LOWER], slice.width[RILLE_UPPER]);
    const rille_share share = share_slots<size>(slice, width);
    const int64_t rows = job.layout.rows;
    double sum[size] = {};
    add_block<size, Real, pressure_only>(job,
                                         static_cast<const Real *>(job.blocks.diagonal) + share.row,
                                         job.layout.rows, share.is_writer ? share.row : -1, sum);
#pragma unroll 1
    for (int32_t first = share.first_slot; share.has_row && first < width;
         first += batch * share.slot_step) {
        int32_t column[2 * batch];
#pragma unroll
        for (int n = 0; n < 2 * batch; n++) {
            const int32_t side = n / batch, k = first + n % batch * share.slot_step;
            column[n] =
                k < slice.width[side]
                    ? __ldcs(job.layout.column[side] + rille_slot(&slice, side, share.row, k))
                    : -1;
        }
#pragma unroll
        for (int n = 0; n < 2 * batch; n++) {
            const int32_t side = n / batch, k = first + n % batch * share.slot_step;
            add_block<size, Real, pressure_only>(
                job,
                static_cast<const Real *>(job.blocks.triangle[side]) +
                    rille_slot_entry(&slice, side, share.row, k, size),
                slice.height, column[n], sum);
        }
    }
    join(share, sum);
    if (!share.is_writer) return;
#pragma unroll
    for (int e = 0; e < size; e++) {
        const int64_t i = e * rows + share.row;
        rille_store(job.to, job.to_single, i,
                    pressure_only ? static_cast<const Real *>(job.x)[i] - sum[e] : sum[e]);
    }
}

template <int size, typename Real>
static auto choose_kernel(const rille_product_job *job) {
    return job->pressures ? product_kernel<size, Real, true> : product_kernel<size, Real, false>;
}

rille_status rille_cuda_multiply(const rille_queue *queue, const rille_product_job *job) {
    const unsigned blocks = rille_parts(job->layout.slice_count, product_threads / warp_lanes);
    RILLE_WITH_NARROW_SIZE(job->layout.block,
                           return launch(queue, "a sparse product",
                                         job->blocks.single ? choose_kernel<size, float>(job)
                                                            : choose_kernel<size, double>(job),
                                         {blocks, product_threads}, *job, queue->ending));
    return rille_cuda_multiply_wide(queue, job);
}

static rille_status checked(cusparseStatus_t result, rille_error *err) {
    if (result == CUSPARSE_STATUS_SUCCESS) return RILLE_OK;
    return RILLE_FAIL(err, result == CUSPARSE_STATUS_ALLOC_FAILED ? RILLE_ENOMEM : RILLE_EDEVICE,
                      "cuSPARSE failed: %s", CUSPARSE(cusparseGetErrorString)(result));
}

struct descriptors {
    cusparseMatDescr_t general = nullptr;
    cusparseSpMatDescr_t matrix = nullptr;
    cusparseDnVecDescr_t x = nullptr, y = nullptr;

    ~descriptors() {
        if (general) CUSPARSE(cusparseDestroyMatDescr)(general);
        if (matrix) CUSPARSE(cusparseDestroySpMat)(matrix);
        if (x) CUSPARSE(cusparseDestroyDnVec)(x);
        if (y) CUSPARSE(cusparseDestroyDnVec)(y);
    }
};

// The second algorithm is the one that gives the same bits every time.
template <typename Real>
static rille_status multiply_scalars(cusparseHandle_t handle, const rille_sparse *a,
                                     const rille_array *x, rille_array *y, rille_error *err) {
    const cudaDataType type = sizeof(Real) == 4 ? CUDA_R_32F : CUDA_R_64F;
    const Real one = 1, zero = 0;
    descriptors made;
    RILLE_TRY(checked(CUSPARSE(cusparseCreateCsr)(
                          &made.matrix, y->size, x->size, a->column->size, a->device_start->data,
                          a->device_column->data, a->values->data, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type),
                      err));
    RILLE_TRY(checked(CUSPARSE(cusparseCreateDnVec)(&made.x, x->size, x->data, type), err));
    RILLE_TRY(checked(CUSPARSE(cusparseCreateDnVec)(&made.y, y->size, y->data, type), err));
    size_t bytes;
    RILLE_OWNED rille_array *work = nullptr;
    RILLE_TRY(checked(CUSPARSE(cusparseSpMV_bufferSize)(handle, CUSPARSE_OPERATION_NON_TRANSPOSE,
                                                        &one, made.matrix, made.x, &zero, made.y,
                                                        type, CUSPARSE_SPMV_CSR_ALG2, &bytes),
                      err));
    RILLE_TRY(rille_cuda_workspace(y->context, bytes, &work, err));
    return checked(CUSPARSE(cusparseSpMV)(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                                          made.matrix, made.x, &zero, made.y, type,
                                          CUSPARSE_SPMV_CSR_ALG2, work->data),
                   err);
}

template <typename Real, typename Product>
static rille_status multiply(Product bsrmv, cusparseHandle_t handle, const rille_sparse *a,
                             const rille_array *x, rille_array *y, rille_error *err) {
    if (a->block == 1) return multiply_scalars<Real>(handle, a, x, y, err);
    const Real one = 1, zero = 0;
    descriptors made;
    RILLE_TRY(checked(CUSPARSE(cusparseCreateMatDescr)(&made.general), err));
    return checked(bsrmv(handle, CUSPARSE_DIRECTION_ROW, CUSPARSE_OPERATION_NON_TRANSPOSE,
                         int(a->start->size - 1), a->block_columns, int(a->column->size), &one,
                         made.general, reinterpret_cast<Real *>(a->values->data),
                         reinterpret_cast<int *>(a->device_start->data),
                         reinterpret_cast<int *>(a->device_column->data), a->block,
                         reinterpret_cast<Real *>(x->data), &zero,
                         reinterpret_cast<Real *>(y->data)),
                   err);
}

rille_status rille_cuda_multiply_bsr(const rille_sparse *matrix, const rille_array *x,
                                     rille_array *y, rille_error *err) {
    cusparseHandle_t handle;
    RILLE_TRY(RILLE_CUDA_HANDLE(CUSPARSE, cusparse, y->context, checked, &handle, err));
    RILLE_TRY(y->dtype == RILLE_FLOAT32
                  ? multiply<float>(CUSPARSE(cusparseSbsrmv), handle, matrix, x, y, err)
                  : multiply<double>(CUSPARSE(cusparseDbsrmv), handle, matrix, x, y, err));
    return rille_cuda_launched(rille_cuda_of(y->context), "a sparse product", err);
}
