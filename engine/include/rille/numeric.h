/* Selection, ordering, random numbers, Fourier transforms and dense algebra. All run on the arrays'
 * own device, and every `out` is a new reference. */
#ifndef RILLE_NUMERIC_H
#define RILLE_NUMERIC_H

#include "rille/expr.h"

/* Arrays that choose elements, as in NumPy's advanced indexing. index[k] is NULL to take all of
 * axis k, or whole numbers, or a bool mask over axis k and as many following axes as it has. */
typedef struct {
    const rille_array *index[RILLE_MAX_RANK];
    int base; /* what the first position is called, 0 or 1; negatives count from the end */
} rille_selection;

/* Every position is checked first. Where `put` names one twice, the last value wins. */
RILLE_API rille_status rille_array_take(const rille_array *array, const rille_selection *selection,
                                        rille_array **out, rille_error *err);
RILLE_API rille_status rille_array_put(rille_array *array, const rille_selection *selection,
                                       rille_operand values, rille_error *err);

/* The row-major positions of the elements that are not zero, as int64. */
RILLE_API rille_status rille_array_nonzero(const rille_array *array, rille_array **out,
                                           rille_error *err);
RILLE_API rille_status rille_array_cumsum(const rille_array *array, int axis, rille_array **out,
                                          rille_error *err);

/* Ascending and stable, with NaN last. */
RILLE_API rille_status rille_array_sort(const rille_array *array, int axis, rille_array **out,
                                        rille_error *err);
RILLE_API rille_status rille_array_argsort(const rille_array *array, int axis, rille_array **out,
                                           rille_error *err);
RILLE_API rille_status rille_array_median(const rille_array *array, const rille_reduce_opts *opts,
                                          rille_array **out, rille_error *err);

typedef enum {
    RILLE_RANDOM_UNIFORM, /* in [0, 1) */
    RILLE_RANDOM_NORMAL   /* mean 0, deviation 1 */
} rille_distribution;

/* Element k depends on the seed and on k alone, and has the same bits on every device. The parts of
 * a complex element are two such draws. */
RILLE_API rille_status rille_random(rille_context *context, rille_dtype dtype, rille_shape shape,
                                    rille_distribution distribution, uint64_t seed,
                                    rille_array **out, rille_error *err);

typedef enum {
    RILLE_FFT_FORWARD,
    RILLE_FFT_INVERSE,
    RILLE_FFT_REAL_FORWARD,
    RILLE_FFT_REAL_INVERSE
} rille_fft_kind;
typedef enum {
    RILLE_FFT_NORM_BACKWARD,
    RILLE_FFT_NORM_ORTHO,
    RILLE_FFT_NORM_FORWARD
} rille_fft_norm;

typedef struct {
    int axis_count;
    int axes[RILLE_MAX_RANK];       /* the last is the halved one in a real transform */
    int64_t length[RILLE_MAX_RANK]; /* crops or pads each to this; 0 leaves it as NumPy would */
    rille_fft_norm norm;
} rille_fft_opts;

/* NumPy's fftn, ifftn, rfftn and irfftn. */
RILLE_API rille_status rille_fft(const rille_array *array, rille_fft_kind kind,
                                 const rille_fft_opts *opts, rille_array **out, rille_error *err);

/* NumPy's matmul: vectors, matrices, and stacks of matrices that broadcast. */
RILLE_API rille_status rille_matmul(const rille_array *a, const rille_array *b, rille_array **out,
                                    rille_error *err);

/* Factorisations work in double precision, and round their results to the operands' own. */

/* x with a x = b, for square a. b is a vector or a matrix, and stacks of matrices broadcast. A
 * matrix that is singular to its own precision, however it is scaled, is RILLE_EINVAL. */
RILLE_API rille_status rille_solve(const rille_array *a, const rille_array *b, rille_array **out,
                                   rille_error *err);
/* Of a square matrix, or of each in a stack. */
RILLE_API rille_status rille_inverse(const rille_array *a, rille_array **out, rille_error *err);
/* Ascending eigenvalues, and eigenvectors as columns, from a Hermitian matrix's lower triangle. */
RILLE_API rille_status rille_eigh(const rille_array *a, rille_array **values, rille_array **vectors,
                                  rille_error *err);
/* The shortest x that minimises |a x - b|. Singular values below `cutoff` times the largest count
 * as zero; a negative cutoff means rounding error, and keeps those that are small only
 * because of a's scaling. */
RILLE_API rille_status rille_lstsq(const rille_array *a, const rille_array *b, double cutoff,
                                   rille_array **out, rille_array **singular_values, int64_t *rank,
                                   rille_error *err);

#endif
