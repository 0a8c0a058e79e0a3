/* A series from samples f. Its coefficients are c = rfftn(f) / size. The mean comes first, and the
 * other rows follow by falling sum over the datasets of |c|^2 / variance, in which no unit decides.
 * The spectra stay on the device, and only the rows that the limits might keep leave it. */
#include "core/arena.h"
#include "expr/copy.h"
#include "expr/formula.h"
#include "rille/numeric.h"
#include "spectral/rows.h"

#define LEAST_VARIANCE 1e-28 /* over the squared mean; a dataset with less is constant */

/* The datasets that will share a list. */
typedef struct {
    rille_context *context;
    rille_shape grid;
    int64_t count;
    double *lost;       /* [dataset] */
    rille_arena held;   /* each one's spectrum, flat */
    rille_shape halved; /* the shape of a spectrum */
    rille_array *last;  /* [row]: the wave number on the last axis */
    rille_array *order; /* the rows' places, from the strongest */
} spectra;

static void clear_spectra(spectra *self) {
    rille_arena_clear(&self->held);
    rille_array_release(self->last);
    rille_array_release(self->order);
}

static rille_status add_spectrum(spectra *self, const rille_array *samples, rille_error *err) {
    RILLE_OWNED rille_array *moved = NULL, *wide = NULL, *spectrum = NULL, *flat = NULL;
    rille_fft_opts opts = {self->grid.rank, .norm = RILLE_FFT_NORM_FORWARD};
    void *unused;
    for (int axis = 0; axis < self->grid.rank; axis++) opts.axes[axis] = axis;
    RILLE_TRY(rille_array_to(samples, self->context, &moved, err));
    RILLE_TRY(rille_array_prepare(moved, self->context, RILLE_FLOAT64, &wide, err));
    RILLE_TRY(rille_fft(wide, RILLE_FFT_REAL_FORWARD, &opts, &spectrum, err));
    RILLE_TRY(rille_array_reshape(spectrum, RILLE_SHAPE(spectrum->size), &flat, err));
    self->halved = spectrum->shape;
    return rille_arena_hold(&self->held, flat, &unused, err);
}

static rille_status number_rows(spectra *self, rille_error *err) {
    RILLE_OWNED rille_array *places = NULL;
    const double half = (double)self->halved.length[self->halved.rank - 1];
    RILLE_TRY(rille_array_offsets(self->context, self->held.arrays[0]->shape, NULL, &places, err));
    return rille_compute("remainder(place, half)",
                         RILLE_TERMS({"place", places}, {"half", NULL, half}), &self->last, err);
}

static rille_status powers_of(const spectra *self, int64_t set, rille_array **out,
                              rille_error *err) {
    return rille_row_powers(self->last, self->grid.length[self->grid.rank - 1],
                            self->held.arrays[set], out, err);
}

/* Scores are negative, so that the strongest row is sorted first. */
static rille_status add_scores(const spectra *self, int64_t set, rille_array *scores,
                               rille_error *err) {
    RILLE_OWNED rille_array *powers = NULL;
    rille_scalar squared_mean;
    double variance;
    RILLE_TRY(powers_of(self, set, &powers, err));
    RILLE_TRY(rille_rows_sum(powers, 1, &variance, err));
    RILLE_TRY(rille_array_item(powers, 0, &squared_mean, err));
    if (!(variance > LEAST_VARIANCE * squared_mean.re)) return RILLE_OK;
    return rille_compute(
        "score - (square(real(c)) + square(imag(c))) / variance",
        RILLE_TERMS({"score", scores}, {"c", self->held.arrays[set]}, {"variance", NULL, variance}),
        &scores, err);
}

static rille_status rank_rows(spectra *self, rille_error *err) {
    RILLE_OWNED rille_array *scores = NULL, *of_mean = NULL;
    RILLE_TRY(rille_array_zeros(self->context, RILLE_FLOAT64, self->last->shape, &scores, err));
    for (int64_t set = 0; set < self->count; set++) RILLE_TRY(add_scores(self, set, scores, err));
    RILLE_TRY(rille_array_pick(scores, 0, 0, &of_mean, err));
    RILLE_TRY(
        rille_array_assign(of_mean, (rille_operand){NULL, rille_scalar_real(-INFINITY)}, err));
    return rille_array_argsort(scores, 0, &self->order, err);
}

static rille_status powers_at(const spectra *self, int64_t set, const rille_array *places,
                              rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *powers = NULL;
    RILLE_TRY(powers_of(self, set, &powers, err));
    return rille_array_take(powers, &(rille_selection){{places}}, out, err);
}

/* A row uses one term at least. The series makes the exact cut by terms. */
static rille_status count_rows(const spectra *self, const rille_spectral_settings *limits,
                               int64_t *count, rille_error *err) {
    *count = limits->tolerance >= 0 ? 1 : self->order->size;
    for (int64_t set = 0; limits->tolerance >= 0 && set < self->count; set++) {
        RILLE_OWNED rille_array *ranked = NULL;
        RILLE_TRY(powers_at(self, set, self->order, &ranked, err));
        RILLE_TRY(rille_rows_needed(ranked, self->lost[set], limits->tolerance, count, err));
    }
    *count = rille_smaller(*count, rille_smaller(limits->rows, limits->terms));
    return RILLE_OK;
}

/* int32 [place][axis] on the CPU, for places in a row-major array. */
static rille_status wave_numbers_at(const rille_array *places, rille_shape shape, rille_array **out,
                                    rille_error *err) {
    RILLE_OWNED rille_array *fetched = NULL;
    RILLE_TRY(rille_array_fetch(places, RILLE_INT64, &fetched, err));
    RILLE_TRY(
        rille_array_create_host(RILLE_INT32, RILLE_SHAPE(places->size, shape.rank), out, err));
    for (int64_t row = 0; row < places->size; row++) {
        int64_t rest = ((const int64_t *)fetched->data)[row];
        for (int axis = shape.rank - 1; axis >= 0; rest /= shape.length[axis--])
            ((int32_t *)(*out)->data)[row * shape.rank + axis] =
                (int32_t)(rest % shape.length[axis]);
    }
    return RILLE_OK;
}

/* Fills one dataset's column of the coefficients, and adds the other rows to its loss. */
static rille_status split_spectrum(const spectra *self, int64_t set, const rille_array *kept,
                                   rille_array *coefficients, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL, *column = NULL, *dropped = NULL, *powers = NULL;
    double power;
    RILLE_TRY(rille_array_take(self->held.arrays[set], &(rille_selection){{kept}}, &values, err));
    RILLE_TRY(rille_array_move(&values, coefficients->context, err));
    RILLE_TRY(rille_array_pick(coefficients, 1, set, &column, err));
    RILLE_TRY(rille_array_assign(column, (rille_operand){values}, err));
    RILLE_TRY(rille_array_slice(self->order, 0, kept->size, self->order->size - kept->size, 1,
                                &dropped, err));
    RILLE_TRY(powers_at(self, set, dropped, &powers, err));
    RILLE_TRY(rille_rows_sum(powers, 0, &power, err));
    self->lost[set] += power;
    return RILLE_OK;
}

static rille_status choose_rows(spectra *self, const rille_array *const *samples,
                                const rille_spectral_settings *limits, rille_spectral_rows *list,
                                rille_error *err) {
    RILLE_OWNED rille_array *kept = NULL, *numbers = NULL, *coefficients = NULL;
    int64_t count;
    for (int64_t set = 0; set < self->count; set++)
        RILLE_TRY(add_spectrum(self, samples[set], err));
    RILLE_TRY(number_rows(self, err));
    RILLE_TRY(rank_rows(self, err));
    RILLE_TRY(count_rows(self, limits, &count, err));
    RILLE_TRY(rille_array_slice(self->order, 0, 0, count, 1, &kept, err));
    RILLE_TRY(wave_numbers_at(kept, self->halved, &numbers, err));
    RILLE_TRY(rille_array_create_host(RILLE_COMPLEX128, RILLE_SHAPE(count, self->count),
                                      &coefficients, err));
    for (int64_t set = 0; set < self->count; set++)
        RILLE_TRY(split_spectrum(self, set, kept, coefficients, err));
    return rille_rows_keep(list, numbers, coefficients, err);
}

/* From one number or one for each axis, unless the option is not given. */
static rille_status read_bounds(const rille_array *given, const char *name, int axes,
                                double *bounds, rille_error *err) {
    RILLE_OWNED rille_array *fetched = NULL;
    if (!given) return RILLE_OK;
    if (given->shape.rank > 0 && !rille_shape_equal(given->shape, RILLE_SHAPE(axes)))
        return RILLE_INVALID(err, "%s has %lld values, but the grid has %d axes", name,
                             (long long)given->size, axes);
    RILLE_TRY(rille_array_fetch(given, RILLE_FLOAT64, &fetched, err));
    for (int axis = 0; axis < axes; axis++)
        bounds[axis] = ((const double *)fetched->data)[axis % fetched->size];
    return RILLE_OK;
}

static rille_status find_grid(int64_t count, const rille_array *const *samples,
                              const rille_spectral_settings *settings, rille_spectral_grid *grid,
                              rille_error *err) {
    if (count < 1) return RILLE_INVALID(err, "there are no datasets");
    *grid = (rille_spectral_grid){samples[0]->shape};
    for (int64_t set = 1; set < count; set++)
        if (!rille_shape_equal(samples[set]->shape, grid->shape))
            return RILLE_INVALID(err, "dataset %lld has shape %s, but the grid is %s",
                                 (long long)set + 1, rille_shape_phrase(samples[set]->shape).text,
                                 rille_shape_phrase(grid->shape).text);
    for (int axis = 0; axis < grid->shape.rank; axis++) grid->ends[axis] = 2 * RILLE_PI;
    RILLE_TRY(read_bounds(settings->starts, "starts", grid->shape.rank, grid->starts, err));
    RILLE_TRY(read_bounds(settings->ends, "ends", grid->shape.rank, grid->ends, err));
    return rille_spectral_check_grid(grid, err);
}

typedef struct {
    int64_t count;
    rille_spectral_rows *lists;
} chosen_rows;

static void clear_rows(chosen_rows *self) { rille_rows_free(self->lists, self->count); }

rille_status rille_series_build(int64_t count, const rille_array *const *samples,
                                const double *lost, rille_context *context,
                                const rille_options *options, rille_series **out,
                                rille_error *err) {
    rille_spectral_settings settings;
    rille_spectral_grid grid;
    RILLE_TRY(rille_spectral_settings_read("SpectralBuildOptions", options, &settings, err));
    RILLE_TRY(find_grid(count, samples, &settings, &grid, err));
    const int64_t width = settings.layout == rille_layout_unified ? count : 1;
    __attribute__((cleanup(clear_rows))) chosen_rows chosen = {count / width};
    RILLE_SCRATCH double *losses = NULL;
    RILLE_TRY(rille_host_allocate(chosen.count, sizeof *chosen.lists, &chosen.lists, err));
    RILLE_TRY(rille_host_allocate(count, sizeof *losses, &losses, err));
    for (int64_t set = 0; lost && set < count; set++) losses[set] = lost[set];
    for (int64_t k = 0; k < chosen.count; k++) {
        __attribute__((cleanup(clear_spectra)))
        spectra own = {context, grid.shape, width, losses + k * width};
        RILLE_TRY(choose_rows(&own, samples + k * width, &settings, &chosen.lists[k], err));
    }
    settings.tolerance = -1; /* it has been applied, and `rows` may have cut deeper */
    return rille_series_make(&grid, chosen.count, chosen.lists, losses, context, &settings, out,
                             err);
}
