/* Random numbers by Philox4x32-10 (Salmon et al. 2011): a counter in, 128 bits out, no state.
 *
 * Normal values come from the Box-Muller transform. Libraries' logarithms and sines differ between
 * devices in the last bit, so these are series in the basic operations, which do not. Whatever
 * includes this is compiled without contraction to FMA. */
#ifndef RILLE_NUMERIC_RANDOM_H
#define RILLE_NUMERIC_RANDOM_H

#include "core/array.h"
#include "rille/numeric.h"

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#define R123_USE_SSE 0
#define R123_USE_AES_NI 0
#include <Random123/philox.h>

typedef struct {
    void *data;
    int64_t count; /* of real numbers, so twice that of complex ones */
    bool is_double;
    rille_distribution distribution;
    uint64_t seed; /* Philox's key */
} rille_random_job;

typedef struct {
    rille_status (*fill)(rille_context *context, const rille_random_job *job, rille_error *err);
} rille_random_kernels;

/* 2 atanh((m - 1) / (m + 1)), with the mantissa m brought near 1. */
RILLE_ELEMENT double rille_exact_log(double x) {
    int exponent;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }
    const double ratio = (mantissa - 1) / (mantissa + 1);
    double series = 0;
    for (int odd = 21; odd >= 1; odd -= 2) series = series * ratio * ratio + 1.0 / odd;
    return exponent * M_LN2 + 2 * ratio * series;
}

/* exp(2 pi i turns), by Taylor series about the nearest quarter turn. */
RILLE_ELEMENT rille_complex128 rille_exact_turn(double turns) {
    const int quarter = (int)(4 * turns + 0.5);
    const double x = 2 * RILLE_PI * (turns - 0.25 * quarter);
    double cosine = 1, sine = 1;
    for (int even = 18; even >= 2; even -= 2) {
        cosine = 1 - cosine * x * x * (1.0 / (even * (even - 1)));
        sine = 1 - sine * x * x * (1.0 / (even * (even + 1)));
    }
    sine *= x;
    const double sign = quarter & 2 ? -1 : 1;
    const rille_complex128 point = {sign * (quarter & 1 ? -sine : cosine),
                                    sign * (quarter & 1 ? cosine : sine)};
    return point;
}

RILLE_ELEMENT double rille_unit_fraction(uint32_t high, uint32_t low, int bits) {
    return (double)(int64_t)(((uint64_t)high << 32 | low) >> (64 - bits)) / (double)(1LL << bits);
}

/* Fills elements 2 pair and 2 pair + 1. */
RILLE_ELEMENT void rille_random_pair(const rille_random_job *job, int64_t pair) {
    const philox4x32_ctr_t counter = {
        {(uint32_t)pair, (uint32_t)(pair >> 32), (uint32_t)job->distribution, 0}};
    const philox4x32_key_t key = {{(uint32_t)job->seed, (uint32_t)(job->seed >> 32)}};
    const philox4x32_ctr_t drawn = philox4x32_R(10, counter, key);
    /* A uniform float32 is cut short, since rounding could give 1. */
    const int bits = job->is_double || job->distribution == RILLE_RANDOM_NORMAL ? 53 : 24;
    double values[2] = {rille_unit_fraction(drawn.v[0], drawn.v[1], bits),
                        rille_unit_fraction(drawn.v[2], drawn.v[3], bits)};
    if (job->distribution == RILLE_RANDOM_NORMAL) {
        const double radius = sqrt(-2 * rille_exact_log(1 - values[0]));
        const rille_complex128 direction = rille_exact_turn(values[1]);
        values[0] = radius * direction.re;
        values[1] = radius * direction.im;
    }
    for (int k = 0; k < 2 && 2 * pair + k < job->count; k++) {
        if (job->is_double)
            ((double *)job->data)[2 * pair + k] = values[k];
        else
            ((float *)job->data)[2 * pair + k] = (float)values[k];
    }
}

#ifndef __cplusplus
extern const rille_random_kernels rille_random_cpu;
#endif

#endif
