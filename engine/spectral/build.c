/* A series from samples f. Its coefficients are c = rfftn(f) / size. The mean comes first, and the
 * other rows follow by falling sum over the datasets of |c|^2 / variance, in which no unit decides.
 * The spectra stay on the device, and only the rows that the limits might keep leave it. */
#include "core/arena.h"
#include "spectral/rows.h"

#define LEAST_VARIANCE 1e-28 /* over the squared mean; a dataset with less is constant */

/* The datasets that will share a list. */
typedef struct {
    int64_t count;
    double *lost;            /* [dataset]: the mean square that the rows lack */
    int64_t length;          /* of the grid's last axis */
    rille_arena *held;       /* each one's spectrum, flat */
    const rille_array *last; /* [row]: the wave number on the last axis */
} spectra;

static void add_spectrum(rille_work *outer, rille_arena *held, const rille_array *samples) {
    RILLE_INNER_WORK(work, outer);
    rille_fft_opts opts = {samples->shape.rank, .norm = RILLE_FFT_NORM_FORWARD};
    for (int axis = 0; axis < opts.axis_count; axis++) opts.axes[axis] = axis;
    const rille_array *moved = RILLE_STEP(work, rille_array_to, samples, work->context),
                      *wide = rille_work_as(work, moved, RILLE_FLOAT64),
                      *spectrum = rille_work_flat(
                          work, RILLE_STEP(work, rille_fft, wide, RILLE_FFT_REAL_FORWARD, &opts));
    RILLE_DO(work, rille_arena_hold(held, spectrum, &(void *){NULL}, work->err));
}

static rille_array *powers_of(rille_work *work, const spectra *self, int64_t set) {
    return rille_row_powers(work, self->last, self->length, self->held->arrays[set]);
}

static rille_array *powers_at(rille_work *outer, const spectra *self, int64_t set,
                              const rille_array *places) {
    RILLE_INNER_WORK(work, outer);
    return rille_work_take(outer, powers_of(work, self, set), places);
}

/* The rows' places, from the strongest. Scores are negative, so that it is sorted first. */
static rille_array *rank_rows(rille_work *outer, const spectra *self) {
    RILLE_INNER_WORK(work, outer);
    rille_array *scores =
        RILLE_STEP(work, rille_array_zeros, work->context, RILLE_FLOAT64, self->last->shape);
    for (int64_t set = 0; set < self->count; set++) {
        RILLE_INNER_WORK(turn, work);
        const rille_array *powers = powers_of(turn, self, set),
                          *waves = rille_work_part(turn, powers, 0, 1, rille_length(powers) - 1);
        const double variance = RILLE_SUM_OF(turn, "p", {"p", waves});
        if (variance > LEAST_VARIANCE * rille_work_item(turn, powers, 0))
            RILLE_ASSIGN(turn, scores, "score - (square(real(c)) + square(imag(c))) / variance",
                         {"score", scores}, {"c", self->held->arrays[set]},
                         {"variance", NULL, variance});
    }
    RILLE_ASSIGN(work, rille_work_pick(work, scores, 0, 0), "best", {"best", NULL, -INFINITY});
    return rille_work_argsort(outer, scores);
}

/* A row uses one term at least. The series makes the exact cut by terms. */
static int64_t count_rows(rille_work *outer, const spectra *self, const rille_array *order,
                          const rille_spectral_settings *limits) {
    int64_t count = limits->tolerance >= 0 ? 1 : rille_length(order);
    for (int64_t set = 0; limits->tolerance >= 0 && set < self->count; set++) {
        RILLE_INNER_WORK(work, outer);
        count = rille_larger(count, rille_rows_needed(work, powers_at(work, self, set, order),
                                                      self->lost[set], limits->tolerance));
    }
    return rille_smaller(count, rille_smaller(limits->rows, limits->terms));
}

/* int32 [place][axis] on the CPU, for places in a row-major array. */
static rille_array *wave_numbers_at(rille_work *work, const rille_array *places,
                                    rille_shape shape) {
    const rille_term place = {"place", rille_work_fetch(work, places, RILLE_INT64)};
    rille_array *numbers = RILLE_STEP(work, rille_array_create_host, RILLE_INT32,
                                      RILLE_SHAPE(places->size, shape.rank));
    for (int axis = 0; axis < shape.rank; axis++)
        RILLE_ASSIGN(work, rille_work_pick(work, numbers, 1, axis),
                     "remainder(floor_divide(place, span), length)", place,
                     {"span", NULL, (double)rille_shape_span(shape, axis + 1, shape.rank)},
                     {"length", NULL, (double)shape.length[axis]});
    return numbers;
}

/* Gives references to the rows that are kept, and adds the others to each dataset's loss. */
static rille_spectral_rows choose_rows(rille_work *outer, spectra self,
                                       const rille_array *const *samples,
                                       const rille_spectral_settings *limits) {
    RILLE_INNER_WORK(work, outer);
    for (int64_t set = 0; set < self.count; set++) add_spectrum(work, self.held, samples[set]);
    if (!rille_work_ok(work) || !self.held->arrays) return (rille_spectral_rows){0};
    rille_shape halved = samples[0]->shape;
    self.length = halved.length[halved.rank - 1];
    const int64_t half = halved.length[halved.rank - 1] = self.length / 2 + 1,
                  all = rille_shape_span(halved, 0, halved.rank);
    const rille_array *places =
        RILLE_STEP(work, rille_array_offsets, work->context, RILLE_SHAPE(all), NULL);
    self.last =
        RILLE_EVALUATE(work, "remainder(k, half)", {"k", places}, {"half", NULL, (double)half});
    const rille_array *order = rank_rows(work, &self);
    const int64_t count = count_rows(work, &self, order, limits);
    const rille_array *kept = rille_work_part(work, order, 0, 0, count),
                      *dropped = rille_work_part(work, order, 0, count, all - count),
                      *numbers = wave_numbers_at(work, kept, halved),
                      *coefficients = RILLE_STEP(work, rille_array_create_host, RILLE_COMPLEX128,
                                                 RILLE_SHAPE(count, self.count));
    for (int64_t set = 0; set < self.count; set++) {
        RILLE_INNER_WORK(turn, work);
        const rille_array *values = rille_work_take(turn, self.held->arrays[set], kept);
        RILLE_ASSIGN(turn, rille_work_pick(turn, coefficients, 1, set), "c",
                     {"c", rille_work_fetch(turn, values, RILLE_COMPLEX128)});
        self.lost[set] += RILLE_SUM_OF(turn, "p", {"p", powers_at(turn, &self, set, dropped)});
    }
    return (rille_spectral_rows){rille_array_retain(numbers), rille_array_retain(coefficients)};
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
    RILLE_TRY(RILLE_ALLOCATE(chosen.count, &chosen.lists, err));
    RILLE_TRY(RILLE_ALLOCATE(count, &losses, err));
    for (int64_t set = 0; lost && set < count; set++) losses[set] = lost[set];
    RILLE_WORK(work, context, err);
    for (int64_t k = 0; k < chosen.count; k++) {
        __attribute__((cleanup(rille_arena_clear))) rille_arena held = {0};
        const spectra own = {width, losses + k * width, .held = &held};
        chosen.lists[k] = choose_rows(work, own, samples + k * width, &settings);
        RILLE_TRY(rille_work_status(work));
    }
    settings.tolerance = -1; /* it has been applied, and `rows` may have cut deeper */
    return rille_series_make(&grid, chosen.count, chosen.lists, losses, context, &settings, out,
                             err);
}
