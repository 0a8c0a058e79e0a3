/* The plug-in for the direct method: CHOLMOD's Cholesky factors (Chen, Davis, Hager and
 * Rajamanickam, ACM Trans. Math. Softw. 35 (2008) 22), and UMFPACK's LU factors (Davis, ibid. 30
 * (2004) 196). Both take compressed columns, so they see the transpose of the matrix. */
#include "sparse/direct.h"
#include <cholmod.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <umfpack.h>

/* Both may order by METIS, which draws on the C library's one stream of random numbers. */
static pthread_mutex_t ordering = PTHREAD_MUTEX_INITIALIZER;

static rille_status failure(const char *library, bool is_memory, long code, rille_error *err) {
    if (is_memory) return RILLE_FAIL(err, RILLE_ENOMEM, "the direct method has run out of memory");
    return RILLE_INVALID(err, "%s has failed with the status %ld", library, code);
}

typedef struct {
    cholmod_common common;
    cholmod_factor *factor;
    cholmod_dense *x, *work[2]; /* kept from one solve to the next */
} cholesky;

static rille_status check_cholmod(const cholesky *self, rille_error *err) {
    const int status = self->common.status;
    if (status >= CHOLMOD_OK) return RILLE_OK;
    return failure("CHOLMOD", status == CHOLMOD_OUT_OF_MEMORY, status, err);
}

static cholmod_sparse as_symmetric(const rille_long_csr *matrix, int xtype) {
    return (cholmod_sparse){.nrow = matrix->rows,
                            .ncol = matrix->rows,
                            .nzmax = matrix->start[matrix->rows],
                            .p = matrix->start,
                            .i = matrix->column,
                            .x = matrix->values,
                            .stype = 1,
                            .itype = CHOLMOD_LONG,
                            .xtype = xtype,
                            .dtype = CHOLMOD_DOUBLE,
                            .sorted = true,
                            .packed = true};
}

static double cholesky_bytes(const cholesky *self) {
    const cholmod_factor *factor = self->factor;
    return 8 * (factor->is_super ? (double)(factor->xsize + factor->ssize) : 2 * self->common.lnz);
}

static rille_status analyse_cholesky(const rille_long_csr *matrix, RILLE_UNUSED bool has_diagonal,
                                     void **factors, rille_factor_cost *cost, rille_error *err) {
    cholesky *self;
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    *factors = self;
    cholmod_l_start(&self->common);
    self->common.print = 0;
    self->common.useGPU = 0;
    self->common.final_ll =
        true; /* L D L^T would take negative pivots, and is unstable with them */
    self->common.quick_return_if_not_posdef = true;
    cholmod_sparse pattern = as_symmetric(matrix, CHOLMOD_PATTERN);
    pthread_mutex_lock(&ordering);
    self->factor = cholmod_l_analyze(&pattern, &self->common);
    pthread_mutex_unlock(&ordering);
    RILLE_TRY(check_cholmod(self, err));
    *cost = (rille_factor_cost){cholesky_bytes(self) + 8 * (double)self->factor->maxcsize +
                                    16 * (double)pattern.nzmax,
                                self->common.fl};
    return RILLE_OK;
}

static rille_status factorise_cholesky(void *factors, const rille_long_csr *matrix, int64_t *bytes,
                                       rille_error *err) {
    cholesky *self = factors;
    cholmod_sparse symmetric = as_symmetric(matrix, CHOLMOD_REAL);
    cholmod_l_factorize(&symmetric, self->factor, &self->common);
    *bytes = self->factor->minor == self->factor->n ? (int64_t)cholesky_bytes(self) : 0;
    return check_cholmod(self, err);
}

static rille_status solve_cholesky(void *factors, double *b, double *x, rille_error *err) {
    cholesky *self = factors;
    const size_t rows = self->factor->n;
    cholmod_dense right = {rows, 1, rows, rows, b, NULL, CHOLMOD_REAL, CHOLMOD_DOUBLE};
    cholmod_l_solve2(CHOLMOD_A, self->factor, &right, NULL, &self->x, NULL, &self->work[0],
                     &self->work[1], &self->common);
    RILLE_TRY(check_cholmod(self, err));
    memcpy(x, self->x->x, rows * sizeof *x);
    return RILLE_OK;
}

static void destroy_cholesky(void *factors) {
    cholesky *self = factors;
    cholmod_l_free_factor(&self->factor, &self->common);
    cholmod_l_free_dense(&self->x, &self->common);
    for (int k = 0; k < 2; k++) cholmod_l_free_dense(&self->work[k], &self->common);
    cholmod_l_finish(&self->common);
    free(self);
}

typedef struct {
    double control[UMFPACK_CONTROL];
    void *symbolic, *numeric;
} lu;

static rille_status check_umfpack(long status, rille_error *err) {
    if (status >= UMFPACK_OK) return RILLE_OK;
    return failure("UMFPACK", status == UMFPACK_ERROR_out_of_memory, status, err);
}

/* UMFPACK's estimates are bounds for any pivots. With pivots on the diagonal they are many times
 * too large, and its count for those is taken instead, with room for its frontal matrices. */
static rille_factor_cost lu_cost(const double *info) {
    if (info[UMFPACK_STRATEGY_USED] != UMFPACK_STRATEGY_SYMMETRIC)
        return (rille_factor_cost){info[UMFPACK_PEAK_MEMORY_ESTIMATE] * info[UMFPACK_SIZE_OF_UNIT],
                                   info[UMFPACK_FLOPS_ESTIMATE]};
    const double front = fmax(info[UMFPACK_SYMMETRIC_DMAX], 0);
    return (rille_factor_cost){12 * fmax(info[UMFPACK_SYMMETRIC_LUNZ], 0) + 16 * front * front +
                                   32 * info[UMFPACK_NZ] + 200 * info[UMFPACK_NROW],
                               info[UMFPACK_SYMMETRIC_FLOPS]};
}

static rille_status analyse_lu(const rille_long_csr *matrix, bool has_diagonal, void **factors,
                               rille_factor_cost *cost, rille_error *err) {
    lu *self;
    double info[UMFPACK_INFO];
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    *factors = self;
    umfpack_dl_defaults(self->control);
    self->control[UMFPACK_IRSTEP] = 0; /* the solver refines, and so the matrix need not be kept */
    self->control[UMFPACK_ORDERING] = UMFPACK_ORDERING_CHOLMOD;
    if (!has_diagonal) self->control[UMFPACK_STRATEGY] = UMFPACK_STRATEGY_UNSYMMETRIC;
    /* Without values it would take the diagonal for zeros. */
    RILLE_SCRATCH double *ones = NULL;
    RILLE_TRY(RILLE_ALLOCATE(matrix->start[matrix->rows], &ones, err));
    for (int64_t k = 0; k < matrix->start[matrix->rows]; k++) ones[k] = 1;
    pthread_mutex_lock(&ordering);
    const long status =
        umfpack_dl_symbolic(matrix->rows, matrix->rows, matrix->start, matrix->column, ones,
                            &self->symbolic, self->control, info);
    pthread_mutex_unlock(&ordering);
    *cost = lu_cost(info);
    return check_umfpack(status, err);
}

static rille_status factorise_lu(void *factors, const rille_long_csr *matrix, int64_t *bytes,
                                 rille_error *err) {
    lu *self = factors;
    double info[UMFPACK_INFO];
    umfpack_dl_free_numeric(&self->numeric);
    const long status = umfpack_dl_numeric(matrix->start, matrix->column, matrix->values,
                                           self->symbolic, &self->numeric, self->control, info);
    *bytes = status == UMFPACK_OK
                 ? (int64_t)(info[UMFPACK_NUMERIC_SIZE] * info[UMFPACK_SIZE_OF_UNIT])
                 : 0;
    return check_umfpack(status, err);
}

static rille_status solve_lu(void *factors, double *b, double *x, rille_error *err) {
    const lu *self = factors;
    return check_umfpack(
        umfpack_dl_solve(UMFPACK_At, NULL, NULL, NULL, x, b, self->numeric, self->control, NULL),
        err);
}

static void destroy_lu(void *factors) {
    lu *self = factors;
    umfpack_dl_free_numeric(&self->numeric);
    umfpack_dl_free_symbolic(&self->symbolic);
    free(self);
}

RILLE_API const void *rille_plugin(const char *build);

const void *rille_plugin(const char *build) {
    static const rille_factoriser kinds[RILLE_FACTORISERS] = {
        [RILLE_CHOLESKY] = {"cholesky", analyse_cholesky, factorise_cholesky, solve_cholesky,
                            destroy_cholesky},
        [RILLE_LU] = {"lu", analyse_lu, factorise_lu, solve_lu, destroy_lu}};
    return strcmp(build, RILLE_BUILD) == 0 ? kinds : NULL;
}
