/* The one definition of a sample: how its product is formed, and whether it counts. */
#ifndef RILLE_RADIO_SAMPLE_H
#define RILLE_RADIO_SAMPLE_H

#include "core/array.h"
#include "rille/radio.h"

typedef enum {
    RILLE_STORED,
    RILLE_HALF_SUM,
    RILLE_HALF_DIFFERENCE,
    RILLE_HALF_DIFFERENCE_BY_I
} rille_combination;

/* Contiguous [sample][product] arrays, and the product to take from them. */
typedef struct {
    const void *data, *weight; /* both of one precision; the weight may be NULL */
    const uint8_t *flag;       /* may be NULL */
    bool is_double;
    int product_count, first, second;
    rille_combination combination;
} rille_sample_source;

typedef struct {
    double re, im, weight; /* all 0 if it does not count */
} rille_sample;

RILLE_ELEMENT rille_sample rille_sample_stored(const rille_sample_source *source, int64_t at) {
    rille_sample sample = {0, 0, 1};
    if (source->is_double) {
        const rille_complex128 value = ((const rille_complex128 *)source->data)[at];
        sample.re = value.re, sample.im = value.im;
        if (source->weight) sample.weight = ((const double *)source->weight)[at];
    } else {
        const rille_complex64 value = ((const rille_complex64 *)source->data)[at];
        sample.re = value.re, sample.im = value.im;
        if (source->weight) sample.weight = ((const float *)source->weight)[at];
    }
    const bool flagged = source->flag && source->flag[at];
    const bool finite =
        rille_is_finite(sample.re) && rille_is_finite(sample.im) && rille_is_finite(sample.weight);
    if (flagged || !finite || !(sample.weight > 0)) sample.re = sample.im = sample.weight = 0;
    return sample;
}

/* A Stokes parameter needs both of its products. Twice the lesser weight is the inverse variance
 * when the two are equal. */
RILLE_ELEMENT rille_sample rille_sample_read(const rille_sample_source *source, int64_t index) {
    const int64_t at = index * source->product_count;
    const rille_sample a = rille_sample_stored(source, at + source->first);
    if (source->combination == RILLE_STORED) return a;
    const rille_sample b = rille_sample_stored(source, at + source->second);
    const double weight = 2 * (a.weight < b.weight ? a.weight : b.weight),
                 half = weight > 0 ? 0.5 : 0;
    const double sign = source->combination == RILLE_HALF_SUM ? 1 : -1;
    const double re = half * (a.re + sign * b.re), im = half * (a.im + sign * b.im);
    const bool by_i = source->combination == RILLE_HALF_DIFFERENCE_BY_I;
    const rille_sample sample = {by_i ? im : re, by_i ? -re : im, weight};
    return sample;
}

/* Contiguous arrays of the types shown. */
typedef struct {
    const double *uvw; /* may be NULL, and then no length is tested */
    const int32_t *antenna1, *antenna2;
    const double *frequency;
    int64_t rows, channels;
    rille_sample_opts opts;
} rille_baselines;

RILLE_ELEMENT double rille_baseline_wavelengths(const rille_baselines *baselines, int64_t row,
                                                int64_t channel, int axis) {
    return baselines->uvw[3 * row + axis] / RILLE_LIGHT_SPEED * baselines->frequency[channel];
}

RILLE_ELEMENT bool rille_baseline_counts(const rille_baselines *baselines, int64_t row,
                                         int64_t channel) {
    if (!baselines->opts.autocorrelations && baselines->antenna1[row] == baselines->antenna2[row])
        return false;
    if (!baselines->uvw) return true;
    const double u = rille_baseline_wavelengths(baselines, row, channel, 0);
    const double v = rille_baseline_wavelengths(baselines, row, channel, 1);
    const double length = sqrt(u * u + v * v);
    return rille_is_finite(length + baselines->uvw[3 * row + 2]) &&
           length > baselines->opts.min_uv && length <= baselines->opts.max_uv;
}

typedef struct {
    rille_sample_source source;
    rille_baselines baselines;
    rille_complex128 *values;
    double *weights;
} rille_sample_job;

RILLE_ELEMENT void rille_sample_store(const rille_sample_job *job, int64_t index) {
    const int64_t channels = job->baselines.channels;
    rille_sample sample = {0, 0, 0};
    if (rille_baseline_counts(&job->baselines, index / channels, index % channels))
        sample = rille_sample_read(&job->source, index);
    job->values[index].re = sample.re;
    job->values[index].im = sample.im;
    job->weights[index] = sample.weight;
}

typedef struct {
    rille_status (*extract)(rille_context *context, const rille_sample_job *job, rille_error *err);
} rille_sample_kernels;

#ifndef __cplusplus
extern const rille_sample_kernels rille_sample_cpu;

/* Keeps alive the arrays that a source or a set of baselines points into. Starts zeroed. */
typedef struct {
    rille_array *arrays[4];
} rille_held;
void rille_held_release(rille_held *held);
#define RILLE_LOCAL_HELD(name) __attribute__((cleanup(rille_held_release))) rille_held name = {0}

/* Both bring the arrays into `context`, from any device. The first reads only data, weight, flag
 * and products, so these may be slices. */
rille_status rille_sample_source_open(const rille_visibilities *vis, int product,
                                      rille_context *context, rille_held *held,
                                      rille_sample_source *source, rille_error *err);
rille_status rille_baselines_open(const rille_visibilities *vis, const rille_sample_opts *opts,
                                  rille_context *context, rille_held *held,
                                  rille_baselines *baselines, rille_error *err);
#endif

#endif
