/* Dense algebra on the CPU, by OpenBLAS and LAPACK. */
#include "numeric/dense.h"
#include <cblas.h>
#include <lapacke.h>

enum { LEAST_BAND = 512 }; /* rows */
#define BAND_PRODUCTS (INT64_C(1) << 35)

static void multiply_one(rille_dtype dtype, int m, int n, int k, const void *a, const void *b,
                         void *c) {
    static const float one32[2] = {1, 0}, zero32[2] = {0, 0};
    static const double one64[2] = {1, 0}, zero64[2] = {0, 0};
#define GEMM(routine, one, zero)                                                                   \
    routine(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, one, a, k, b, n, zero, c, n)
    switch (dtype) {
    case RILLE_FLOAT32: GEMM(cblas_sgemm, 1, 0); break;
    case RILLE_FLOAT64: GEMM(cblas_dgemm, 1, 0); break;
    case RILLE_COMPLEX64: GEMM(cblas_cgemm, one32, zero32); break;
    default: GEMM(cblas_zgemm, one64, zero64);
    }
}

static char *matrix_of(const rille_array *stack, int64_t k) {
    return stack->data +
           k % stack->shape.length[0] * stack->stride[0] * rille_dtype_size(stack->dtype);
}

/* A large product goes by bands of rows, so that it can be interrupted. */
static rille_status multiply(const rille_array *a, const rille_array *b, rille_array *c,
                             rille_error *err) {
    const int64_t m = c->shape.length[1], n = c->shape.length[2], k = a->shape.length[2],
                  size = rille_dtype_size(c->dtype),
                  band = rille_larger(LEAST_BAND, BAND_PRODUCTS / rille_larger(1, n * k));
    for (int64_t matrix = 0; matrix < c->shape.length[0]; matrix++)
        for (int64_t row = 0; row < m; row += band) {
            RILLE_TRY(rille_interrupt_check(c->context, err));
            multiply_one(c->dtype, (int)rille_smaller(band, m - row), (int)n, (int)k,
                         matrix_of(a, matrix) + row * k * size, matrix_of(b, matrix),
                         matrix_of(c, matrix) + row * n * size);
        }
    return RILLE_OK;
}

/* The real or the complex routine, on the same arguments. */
#define LAPACK(a, real, pair, ...)                                                                 \
    ((a)->dtype == RILLE_FLOAT64 ? LAPACKE_##real(LAPACK_COL_MAJOR, __VA_ARGS__)                   \
                                 : LAPACKE_##pair(LAPACK_COL_MAJOR, __VA_ARGS__))

static rille_status checked(int info, rille_error *err) {
    if (info >= 0) return RILLE_OK;
    if (info == LAPACK_WORK_MEMORY_ERROR)
        return RILLE_FAIL(err, RILLE_ENOMEM, "LAPACK ran out of memory");
    return RILLE_INVALID(err, "LAPACK refused its argument %d", -info);
}

static rille_status solve(rille_array *a, rille_array *b, int *info, rille_error *err) {
    const int n = (int)a->shape.length[0];
    RILLE_SCRATCH lapack_int *pivots = NULL;
    RILLE_TRY(RILLE_ALLOCATE(n, &pivots, err));
    /* The _work forms do not refuse NaN in b, which passes into x as it does on a GPU. */
    *info = LAPACK(a, dgesv_work, zgesv_work, n, (int)b->shape.length[0], rille_array_data(a), n,
                   pivots, rille_array_data(b), n);
    return checked(*info, err);
}

static rille_status eigh(rille_array *a, rille_array *values, int *info, rille_error *err) {
    const int n = (int)a->shape.length[0];
    *info =
        LAPACK(a, dsyevd, zheevd, 'V', 'L', n, rille_array_data(a), n, rille_array_data(values));
    return checked(*info, err);
}

static rille_status svd(rille_array *a, rille_array *u, rille_array *s, rille_array *vh, int *info,
                        rille_error *err) {
    const int n = (int)a->shape.length[0], m = (int)a->shape.length[1];
    *info = LAPACK(a, dgesdd, zgesdd, 'S', m, n, rille_array_data(a), m, rille_array_data(s),
                   rille_array_data(u), m, rille_array_data(vh), n);
    return checked(*info, err);
}

const rille_dense_kernels rille_dense_cpu = {multiply, solve, eigh, svd};
