/* Predicting visibilities. A *term* is one Stokes parameter of one source, and a *run* is some
 * evenly spaced channels, along which a term's phasor follows from a recurrence. */
#ifndef RILLE_RADIO_PREDICT_H
#define RILLE_RADIO_PREDICT_H

#include "core/arena.h"
#include "core/complex.h"
#include "core/tasks.h"
#include "rille/sky.h"

enum { RILLE_RUN_CHANNELS = 16, RILLE_STOKES = 4 };

typedef struct {
    int32_t first, count;      /* of the channels */
    double frequency, spacing; /* of the first, and from each to the next; in hertz */
} rille_channel_run;

/* The dot product of each vector with uvw gives seconds. */
typedef struct {
    double delay[3];
    double major[3], minor[3]; /* a Gaussian is exp(-(major^2 + minor^2) f^2) */
    int32_t component;
    uint8_t stokes;
    bool is_gaussian;
} rille_sky_term;

typedef struct {
    const rille_component *components;
    const rille_sky_term *terms;
    const int32_t *start; /* of the terms of each [direction][Stokes parameter] */
    const rille_channel_run *runs;
    const double *frequency, *width;
    double *flux; /* [term][channel] */
    int32_t directions, run_count, channels, products;
    rille_complex128 response[RILLE_RADIO_MAX_PRODUCTS][RILLE_STOKES];
    const double *uvw;
    int64_t rows;
    void *out;
    bool is_wide;
    bool has_plain_points; /* no term is polarised, extended or smeared */
} rille_predict_job;

RILLE_ELEMENT double rille_component_intensity(const rille_component *source, double frequency) {
    if (source->term_count == 0) return source->flux[0];
    const double ratio = frequency / source->reference_frequency,
                 x = source->polynomial ? ratio - 1 : log10(ratio);
    double series = 0;
    for (int k = source->term_count - 1; k >= 0; k--) series = series * x + source->terms[k];
    return source->polynomial ? source->flux[0] + x * series : source->flux[0] * pow(ratio, series);
}

RILLE_ELEMENT void rille_task_tabulate_flux(const rille_predict_job *job, int64_t item) {
    const rille_sky_term *term = &job->terms[item / job->channels];
    const rille_component *source = &job->components[term->component];
    const double frequency = job->frequency[item % job->channels],
                 wavelength = RILLE_LIGHT_SPEED / frequency,
                 intensity = rille_component_intensity(source, frequency),
                 angle = 2 * (source->polarisation_angle +
                              source->rotation_measure * wavelength * wavelength);
    const bool rotates = source->polarised_fraction != 0 && term->stokes != 3;
    job->flux[item] = term->stokes == 0 ? intensity
                      : rotates         ? intensity * source->polarised_fraction *
                                      (term->stokes == 1 ? cos(angle) : sin(angle))
                                : source->flux[term->stokes];
}

/* Good to 2e-13: the series for a quarter of the angle, squared twice. It has no branch, so two of
 * them overlap in the processor, which makes it much quicker than the library's. */
RILLE_ELEMENT rille_complex128 rille_phasor(double turns) {
    const double angle = RILLE_PI / 2 * (turns - rint(turns)), square = angle * angle;
    double factor = -1 / 87178291200.0, cosine = factor, sine = 0; /* -1 / 14! */
    RILLE_UNROLLED
    for (int power = 14; power > 0; power -= 2) {
        sine = sine * square + (factor *= -power);
        cosine = cosine * square + (factor *= power - 1);
    }
    rille_complex128 phasor = rille_z(cosine, sine * angle);
    for (int k = 0; k < 2; k++)
        phasor = rille_z(1 - 2 * phasor.im * phasor.im, 2 * phasor.re * phasor.im);
    return phasor;
}

RILLE_ELEMENT double rille_along(const double *vector, const double *uvw) {
    return vector[0] * uvw[0] + vector[1] * uvw[1] + vector[2] * uvw[2];
}

/* What a Gaussian's shape and a channel's width leave of a point's amplitude. */
RILLE_ELEMENT double rille_term_envelope(const rille_predict_job *job, const rille_sky_term *term,
                                         const double *uvw, int32_t channel) {
    const double major = rille_along(term->major, uvw) * job->frequency[channel],
                 minor = rille_along(term->minor, uvw) * job->frequency[channel],
                 turn = job->width ? RILLE_PI * rille_along(term->delay, uvw) * job->width[channel]
                                   : 0;
    return (term->is_gaussian ? exp(-major * major - minor * minor) : 1) *
           (turn != 0 ? sin(turn) / turn : 1);
}

/* A phasor along a run, by the recurrence z[k + 1] = 2 cos(step) z[k] - z[k - 1]. */
typedef struct {
    rille_complex128 now, before;
    double twice_cosine;
} rille_phasor_walk;

RILLE_ELEMENT rille_phasor_walk rille_walk_from(rille_complex128 first, rille_complex128 step) {
    const rille_phasor_walk walk = {first, rille_z_correlate(first, step), 2 * step.re};
    return walk;
}

/* Gives this channel's phasor, and goes to the next. */
RILLE_ELEMENT rille_complex128 rille_walk_on(rille_phasor_walk *walk) {
    const rille_complex128 now = walk->now;
    walk->now = rille_z_subtract(rille_z_scale(now, walk->twice_cosine), walk->before);
    return walk->before = now;
}

/* With `is_whole` the run is a full one, which spares a test for each channel. */
RILLE_ELEMENT void rille_add_term(const rille_sky_term *term, const double *amplitude,
                                  const double *uvw, rille_channel_run run, bool is_whole,
                                  rille_complex128 *sums) {
    const double delay = rille_along(term->delay, uvw);
    rille_phasor_walk walk =
        rille_walk_from(rille_phasor(delay * run.frequency), rille_phasor(delay * run.spacing));
    RILLE_UNROLLED
    for (int k = 0; k < RILLE_RUN_CHANNELS; k++) {
        if (!is_whole && k >= run.count) break;
        sums[k] = rille_z_add(sums[k], rille_z_scale(rille_walk_on(&walk), amplitude[k]));
    }
}

RILLE_ELEMENT void rille_sum_terms(const rille_predict_job *job, int32_t list, const double *uvw,
                                   rille_channel_run run, rille_complex128 *sums) {
    RILLE_UNROLLED
    for (int k = 0; k < RILLE_RUN_CHANNELS; k++) sums[k] = rille_z(0, 0);
    for (int32_t t = job->start[list]; t < job->start[list + 1]; t++) {
        const rille_sky_term *term = &job->terms[t];
        const double *flux = job->flux + (int64_t)t * job->channels + run.first;
        if (term->is_gaussian || job->width) {
            double faded[RILLE_RUN_CHANNELS];
            for (int k = 0; k < run.count; k++)
                faded[k] = flux[k] * rille_term_envelope(job, term, uvw, run.first + k);
            rille_add_term(term, faded, uvw, run, false, sums);
        } else if (run.count == RILLE_RUN_CHANNELS) {
            rille_add_term(term, flux, uvw, run, true, sums);
        } else {
            rille_add_term(term, flux, uvw, run, false, sums);
        }
    }
}

/* A sample of an unpolarised direction, as four products in single precision. A GPU stores it
 * whole. */
RILLE_ELEMENT void rille_store_intensity(const rille_predict_job *job, int64_t at,
                                         rille_complex128 sum) {
    typedef struct {
        alignas(16) rille_complex64 at[RILLE_RADIO_MAX_PRODUCTS];
    } sample;
    const rille_complex64 intensity = rille_z_narrow(sum);
    sample value;
    RILLE_UNROLLED
    for (int product = 0; product < RILLE_RADIO_MAX_PRODUCTS; product++)
        value.at[product] = job->response[product][0].re != 0 ? intensity : rille_c(0, 0);
    ((sample *)job->out)[at] = value;
}

/* The usual case, for which a GPU keeps the sums in registers. */
RILLE_ELEMENT void rille_predict_intensity(const rille_predict_job *job, int32_t list,
                                           const double *uvw, rille_channel_run run,
                                           int64_t first) {
    rille_complex128 sums[RILLE_RUN_CHANNELS];
    rille_sum_terms(job, list, uvw, run, sums);
    RILLE_UNROLLED
    for (int k = 0; k < RILLE_RUN_CHANNELS; k++)
        if (k < run.count) rille_store_intensity(job, first + k, sums[k]);
}

RILLE_ELEMENT void rille_predict_products(const rille_predict_job *job, int32_t list,
                                          const double *uvw, rille_channel_run run, int64_t first) {
    rille_complex128 own[RILLE_RUN_CHANNELS], sums[RILLE_STOKES][RILLE_RUN_CHANNELS];
    for (int stokes = 0; stokes < RILLE_STOKES; stokes++) {
        rille_sum_terms(job, list + stokes, uvw, run, own);
        RILLE_UNROLLED
        for (int k = 0; k < RILLE_RUN_CHANNELS; k++) sums[stokes][k] = own[k];
    }
    for (int k = 0; k < run.count; k++)
        for (int product = 0; product < job->products; product++) {
            rille_complex128 value = {0};
            for (int stokes = 0; stokes < RILLE_STOKES; stokes++)
                value = rille_z_add(
                    value, rille_z_multiply(job->response[product][stokes], sums[stokes][k]));
            rille_z_store(job->out, job->is_wide, (first + k) * job->products + product, value);
        }
}

/* An item is [direction][run][row], so that neighbours read the same terms. */
RILLE_ELEMENT void rille_task_predict_run(const rille_predict_job *job, int64_t item) {
    const int64_t row = item % job->rows;
    const int32_t direction = (int32_t)(item / job->rows / job->run_count),
                  list = direction * RILLE_STOKES;
    const rille_channel_run run = job->runs[item / job->rows % job->run_count];
    const double uvw[] = {job->uvw[3 * row], job->uvw[3 * row + 1], job->uvw[3 * row + 2]};
    const int64_t first = (direction * job->rows + row) * job->channels + run.first;
    if (job->start[list + 1] == job->start[list + RILLE_STOKES] && !job->is_wide &&
        job->products == RILLE_RADIO_MAX_PRODUCTS)
        rille_predict_intensity(job, list, uvw, run, first);
    else
        rille_predict_products(job, list, uvw, run, first);
}

typedef struct {
    /* A quicker predict_run for plain points, as four products in single precision. */
    rille_status (*predict_points)(const rille_queue *queue, const rille_predict_job *job);
#define RILLE_TASK RILLE_TASK_ENTRY
#include "radio/tasks.def"
} rille_predict_kernels;

extern const rille_predict_kernels rille_predict_cpu;

/* A sky's tables on a device, for any rows. Drop them with rille_arena_clear, after a failure too.
 */
typedef struct {
    rille_arena arena;
    rille_predict_job job;
    bool is_unpolarised; /* every term is of Stokes I */
} rille_predictor;

/* It takes the frequencies and products of `vis`, which may be on another device. */
rille_status rille_predictor_start(rille_predictor *predictor, const rille_prediction *prediction,
                                   const rille_visibilities *vis, rille_context *context,
                                   rille_error *err);
rille_status rille_predictor_run(const rille_predictor *predictor, const rille_array *uvw,
                                 rille_dtype dtype, rille_array **out, rille_error *err);

#endif
