/* Dense algebra by OpenBLAS and LAPACK, or cuBLAS and cuSOLVER. All arrays are contiguous. */
#ifndef RILLE_NUMERIC_DENSE_H
#define RILLE_NUMERIC_DENSE_H

#include "core/array.h"

typedef struct {
    /* c[batch][m][n] = a[batch or 1][m][k] b[batch or 1][k][n], in any inexact type. */
    rille_status (*multiply)(const rille_array *a, const rille_array *b, rille_array *c,
                             rille_error *err);

    /* The rest take float64 or complex128 matrices stored as [column][row], and destroy `a`.
     * `info` is LAPACK's: 0, or the pivot that is zero, or a failure to converge. */

    /* Replaces b by the solution. */
    rille_status (*solve)(rille_array *a, rille_array *b, int *info, rille_error *err);
    /* Replaces a by its eigenvectors. */
    rille_status (*eigh)(rille_array *a, rille_array *values, int *info, rille_error *err);
    /* The thin decomposition a = u s vh, for at least as many rows as columns. */
    rille_status (*svd)(rille_array *a, rille_array *u, rille_array *s, rille_array *vh, int *info,
                        rille_error *err);
} rille_dense_kernels;

extern const rille_dense_kernels rille_dense_cpu;

#endif
