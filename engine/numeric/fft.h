/* Unnormalised transforms of the last axes of contiguous arrays, by FFTW or cuFFT. */
#ifndef RILLE_NUMERIC_FFT_H
#define RILLE_NUMERIC_FFT_H

#include "core/array.h"
#include "rille/numeric.h"

enum { RILLE_FFT_MAX_RANK = 3 };

/* It has no padding, because it is the key of the cached plan. */
typedef struct {
    rille_fft_kind kind;
    int16_t rank, is_double;
    int64_t length[RILLE_FFT_MAX_RANK]; /* of the real side, in a real transform */
    int64_t batch;
} rille_transform;

/* Whether a batch of real transforms with this last length may affect each other. cuFFT puts two
 * real signals of odd length into one complex one, so a NaN in one, or its rounding, spoils the
 * other. Whoever calls `execute` must ask, unless all items are finite and of one scale. */
bool rille_fft_may_pair(const rille_context *context, int64_t last_length, int64_t batch);

/* The two sides are distinct and start on 16 bytes. RILLE_FFT_REAL_INVERSE destroys its input,
 * which must be Hermitian where it holds both of a mirrored pair. */
typedef struct {
    rille_status (*execute)(rille_context *context, const rille_transform *transform, void *in,
                            void *out, rille_error *err);
} rille_fft_kernels;

extern const rille_fft_kernels rille_fft_cpu;

#endif
