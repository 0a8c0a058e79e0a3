/* CLEAN's minor cycle, on one scale (Hogbom 1974, A&AS 15, 417) or on several (Offringa and Smirnov
 * 2017, MNRAS 471, 301). Each pass chooses a scale, cleans a list of its brightest pixels on the
 * device, and then brings the whole residual up to date by a convolution. */
#include "imaging/clean.h"

#define PASS_GAIN 0.2 /* with several scales, a pass takes this share of its peak */

/* Of a parabola that is tapered by a Hann window. */
static rille_array *shape_spectrum(rille_work *work, const rille_array *psf, double width) {
    const rille_array *y = rille_image_offsets(work, psf->shape, 0, psf->dtype),
                      *x = rille_image_offsets(work, psf->shape, 1, psf->dtype);
    const rille_array *radius = RILLE_EVALUATE(work, "minimum(hypot(y, x) / half, 1)", {"y", y},
                                               {"x", x}, {"half", .number = width / 2});
    const rille_array *shape =
        RILLE_EVALUATE(work, "(1 - square(r)) * (1 + cos(pi * r))", {"r", radius});
    const double total = RILLE_SUM_OF(work, "s", {"s", shape});
    shape = RILLE_EVALUATE(work, "s / total", {"s", shape}, {"total", .number = total});
    return RILLE_EVALUATE(work, "real(z)", {"z", rille_kernel_spectrum(work, shape)});
}

/* A scale that the baselines hardly see is left out, unless it is the first. */
static void add_scale(rille_work *outer, rille_minor_cycle *self, const rille_array *psf,
                      double width, double bias) {
    RILLE_INNER_WORK(work, outer);
    const int64_t *size = psf->shape.length, centre = size[0] / 2 * size[1] + size[1] / 2;
    const rille_array *shape = width > 0 ? shape_spectrum(work, psf, width) : NULL;
    if (width > 0)
        psf = rille_spectrum_kernel(
            work, RILLE_EVALUATE(work, "p * square(s)", {"p", self->psf_spectrum}, {"s", shape}));
    const double response = rille_work_item(work, psf, centre);
    if (self->count > 0 && !(response > 10 * RILLE_PSF_EPSILON)) return;
    rille_scale *scale = &self->scales[self->count++];
    *scale = (rille_scale){width, bias, .response = response};
    rille_work_keep(work, &scale->spectrum, shape);
    rille_work_keep(work, &scale->fluxes, self->model);
    RILLE_UPDATE(work, &scale->psf, "p / peak", {"p", rille_work_as(work, psf, RILLE_FLOAT64)},
                 {"peak", .number = response});
}

/* Scales that are hardly wider than the beam get no bias, or they would dig into the noise. */
void rille_minor_start(rille_work *outer, rille_minor_cycle *self, const rille_array *psf,
                       const double *widths, int count, double beam_pixels) {
    RILLE_INNER_WORK(work, outer);
    RILLE_ASSERT(count >= 1 && count <= RILLE_MOST_SCALES);
    const double smallest =
        fmax(widths[0] > 0 || count == 1 ? widths[0] : widths[1], 4 * beam_pixels);
    RILLE_DO(work,
             rille_array_zeros(work->context, psf->dtype,
                               RILLE_SHAPE(psf->shape.length[0] / 2, psf->shape.length[1] / 2),
                               &self->model, work->err));
    rille_work_keep(work, &self->psf_spectrum, rille_kernel_spectrum(work, psf));
    for (int k = 0; k < count && rille_work_ok(work); k++) {
        const double doublings = widths[k] > 0 ? fmax(0, 1 + log2(widths[k] / smallest)) : 0;
        add_scale(work, self, psf, widths[k], pow(self->settings->scale_bias, -doublings));
    }
}

void rille_minor_clear(rille_minor_cycle *self) {
    for (const rille_scale *scale = self->scales; scale < self->scales + self->count; scale++) {
        RILLE_RELEASE(scale->spectrum, scale->psf, scale->fluxes, scale->saved, scale->mask);
    }
    RILLE_RELEASE(self->psf_spectrum, self->model, self->saved_model, self->seen);
}

void rille_minor_choose(rille_work *outer, rille_minor_cycle *self, const rille_array *residual,
                        bool heeds_own_masks) {
    if (!rille_work_ok(outer)) return;
    RILLE_INNER_WORK(work, outer);
    const rille_array *spectrum =
        self->scales[self->count - 1].spectrum ? rille_image_spectrum(work, residual) : NULL;
    self->chosen = self->scales, self->peak = -1;
    rille_work_keep(work, &self->seen, residual);
    for (rille_scale *scale = self->scales; scale < self->scales + self->count; scale++) {
        RILLE_INNER_WORK(turn, work);
        const rille_array *mask = heeds_own_masks && scale->mask ? scale->mask : self->mask;
        const rille_array *seen =
            scale->spectrum ? rille_convolve(turn, spectrum, scale->spectrum) : residual;
        if (mask) seen = RILLE_EVALUATE(turn, "x * mask", {"x", seen}, {"mask", mask});
        const double peak = rille_work_largest(turn, seen) * scale->bias;
        if (!(peak > self->peak)) continue;
        self->chosen = scale, self->peak = peak;
        rille_work_keep(turn, &self->seen, seen);
    }
}

/* The places of the pixels above a level, in order. If they are too many, the level rises. */
static rille_array *brightest(rille_work *work, const rille_array *pixels, double *level) {
    rille_array *places = rille_work_nonzero(
        work, RILLE_EVALUATE(work, "abs(x) > level", {"x", pixels}, {"level", .number = *level}));
    if (rille_length(places) <= RILLE_MOST_PEAKS) return places;
    const rille_array *keys =
        RILLE_EVALUATE(work, "-abs(x)", {"x", rille_work_take(work, pixels, places)});
    const rille_array *best =
        rille_work_part(work, rille_work_argsort(work, keys), 0, 0, RILLE_MOST_PEAKS);
    const rille_array *sizes = rille_work_take(work, keys, best);
    const double first = -rille_work_item(work, sizes, 0),
                 last = -rille_work_item(work, sizes, RILLE_MOST_PEAKS - 1);
    *level = fmax(*level, fmin(last, 0.9 * first));
    places = rille_work_take(work, places, best);
    return RILLE_STEP(work, rille_array_sort, places, 0);
}

/* Gives what it has found of the model, or NULL if that is nothing. */
static rille_array *take_pass(rille_work *work, rille_minor_cycle *self, double level) {
    rille_scale *scale = self->chosen;
    const rille_array *seen = self->seen;
    const rille_array *flat = rille_work_flat(work, rille_work_as(work, seen, RILLE_FLOAT64)),
                      *places = brightest(work, flat, &level),
                      *values = rille_work_take(work, flat, places);
    const rille_array *offsets =
        RILLE_EVALUATE(work, "p + floor_divide(p, width) * width", {"p", places},
                       {"width", .number = (double)seen->shape.length[1]});
    const rille_peaks_opts opts = {self->settings->gain, level,
                                   self->settings->max_iterations - self->iterations};
    int64_t iterations = 0;
    const rille_array *fluxes =
        rille_clean_peaks(work, values, offsets, scale->psf, &opts, &iterations);
    if (iterations == 0) return NULL;
    fluxes = RILLE_EVALUATE(work, "x / r", {"x", fluxes}, {"r", .number = scale->response});
    rille_array *added =
        RILLE_STEP(work, rille_array_zeros, work->context, seen->dtype, seen->shape);
    rille_work_put(work, rille_work_flat(work, added), places, fluxes);
    self->iterations += iterations;
    RILLE_UPDATE(work, &scale->fluxes, "a + b", {"a", scale->fluxes}, {"b", added});
    return scale->spectrum
               ? rille_convolve(work, rille_image_spectrum(work, added), scale->spectrum)
               : added;
}

void rille_minor_run(rille_work *outer, rille_minor_cycle *self, const rille_array *residual,
                     double goal) {
    RILLE_OWNED rille_array *left = rille_array_retain(residual);
    const double ceiling = 2 * self->peak;
    self->saved_iterations = self->iterations;
    rille_work_keep(outer, &self->saved_model, self->model);
    for (int k = 0; k < self->count; k++)
        rille_work_keep(outer, &self->scales[k].saved, self->scales[k].fluxes);
    while (rille_work_ok(outer) && self->peak > goal && self->peak <= ceiling) {
        RILLE_INNER_WORK(work, outer);
        RILLE_DO(work, rille_interrupt_check(work->context, work->err));
        const double level = fmax(goal, self->count > 1 ? (1 - PASS_GAIN) * self->peak : 0);
        const rille_array *added = take_pass(work, self, level / self->chosen->bias);
        if (!added) return;
        RILLE_UPDATE(work, &self->model, "a + b", {"a", self->model}, {"b", added});
        if (self->iterations >= self->settings->max_iterations) return;
        const rille_array *response =
            rille_convolve(work, rille_image_spectrum(work, added), self->psf_spectrum);
        RILLE_UPDATE(work, &left, "a - b", {"a", left}, {"b", response});
        rille_minor_choose(work, self, left, true);
    }
}

void rille_minor_undo(rille_work *work, rille_minor_cycle *self) {
    self->iterations = self->saved_iterations;
    rille_work_keep(work, &self->model, self->saved_model);
    for (int k = 0; k < self->count; k++)
        rille_work_keep(work, &self->scales[k].fluxes, self->scales[k].saved);
}

void rille_minor_freeze_masks(rille_work *work, rille_minor_cycle *self, bool freezes) {
    for (rille_scale *scale = self->scales; scale < self->scales + self->count; scale++) {
        rille_array_replace(&scale->mask, NULL);
        if (freezes) RILLE_UPDATE(work, &scale->mask, "x != 0", {"x", scale->fluxes});
    }
}
