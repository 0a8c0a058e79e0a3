/* The dirty image as its definition reads: for each pixel, a sum over every sample. The expression
 * engine folds it without storing the terms. */
#include "expr/copy.h"
#include "expr/fold.h"
#include "imaging/imager.h"
#include "rille/numeric.h"

/* Terms in one launch: a tenth of a second or so, which keeps the sum open to interrupts. */
enum { CPU_TERMS = 1 << 25 };
#define GPU_TERMS (INT64_C(1) << 32)

rille_direct_opts rille_direct_defaults(void) {
    return (rille_direct_opts){.step = {1, 1}, .samples = rille_sample_defaults()};
}

/* One list for each quantity: [row][channel] at first, and then the used samples alone. */
enum { U, V, W, VALUE, WEIGHT, QUANTITIES };
typedef struct {
    rille_array *of[QUANTITIES];
} samples;

static void release_samples(samples *list) {
    for (int k = 0; k < QUANTITIES; k++) rille_array_release(list->of[k]);
}

static rille_status list_all(const rille_visibilities *vis, const rille_sample_opts *opts,
                             samples *list, rille_error *err) {
    RILLE_OWNED rille_array *uvw = NULL;
    RILLE_TRY(rille_visibilities_samples(vis, opts, &list->of[VALUE], &list->of[WEIGHT], err));
    RILLE_TRY(rille_array_prepare(vis->uvw, vis->data->context, RILLE_FLOAT64, &uvw, err));
    for (int axis = U; axis <= W; axis++) {
        RILLE_OWNED rille_array *metres = NULL;
        RILLE_TRY(rille_array_slice(uvw, 1, axis, 1, 1, &metres, err));
        RILLE_TRY(rille_compute("metres / c * f",
                                RILLE_TERMS({"metres", metres}, {"f", vis->frequency},
                                            {"c", .number = RILLE_LIGHT_SPEED}),
                                &list->of[axis], err));
    }
    return RILLE_OK;
}

static rille_status keep_used(samples *list, const double *pixel, double *tally, rille_error *err) {
    RILLE_OWNED rille_array *used = NULL;
    rille_scalar usable, weight;
    const rille_term *terms =
        RILLE_TERMS({"u", list->of[U]}, {"v", list->of[V]}, {"weight", list->of[WEIGHT]},
                    {"dx", .number = pixel[1]}, {"dy", .number = pixel[0]});
    RILLE_TRY(rille_total("gt(weight, 0)", terms, &usable, err));
    RILLE_TRY(
        rille_compute("logical_and(gt(weight, 0), lt(2 * maximum(abs(u) * dx, abs(v) * dy), 1))",
                      terms, &used, err));
    for (int k = 0; k < QUANTITIES; k++) {
        rille_array *kept;
        RILLE_TRY(rille_array_take(list->of[k], &(rille_selection){{used}}, &kept, err));
        rille_array_replace(&list->of[k], kept);
    }
    RILLE_TRY(rille_total("weight", RILLE_TERMS({"weight", list->of[WEIGHT]}), &weight, err));
    tally[RILLE_TALLY_SAMPLES] = (double)list->of[WEIGHT]->size;
    tally[RILLE_TALLY_WEIGHT] = weight.re;
    tally[RILLE_TALLY_OUTSIDE] = usable.re - tally[RILLE_TALLY_SAMPLES];
    return RILLE_OK;
}

/* Polar form leaves one cosine for each term. Afterwards VALUE is the phase and WEIGHT the
 * amplitude. */
static rille_status to_polar(samples *list, double weight_sum, rille_error *err) {
    rille_array *phase = NULL;
    const rille_term *terms = RILLE_TERMS({"z", list->of[VALUE]}, {"weight", list->of[WEIGHT]},
                                          {"total", .number = weight_sum});
    RILLE_TRY(rille_compute("abs(z) * weight / total", terms, &list->of[WEIGHT], err));
    RILLE_TRY(rille_compute("angle(z)", terms, &phase, err));
    rille_array_replace(&list->of[VALUE], phase);
    return RILLE_OK;
}

/* Fills `pixels`, a column that starts at pixel `first` of the region. n - 1 is written so that it
 * does not cancel at small angles, and is NaN from the horizon on. */
static rille_status sum_pixels(const samples *list, const rille_direct_opts *opts, int64_t first,
                               rille_array *pixels, rille_error *err) {
    RILLE_OWNED rille_array *index = NULL, *l = NULL, *m = NULL, *n = NULL, *sum = NULL;
    const int64_t left = opts->first[1] - opts->size[1] / 2,
                  bottom = opts->first[0] - opts->size[0] / 2;
    RILLE_TRY(rille_array_offsets(pixels->context, pixels->shape, NULL, &index, err));
    const rille_term *place =
        RILLE_TERMS({"i", index}, {"first", .number = (double)first},
                    {"width", .number = (double)opts->count[1]}, {"x0", .number = (double)left},
                    {"sx", .number = (double)opts->step[1]}, {"dx", .number = opts->pixel[1]},
                    {"y0", .number = (double)bottom}, {"sy", .number = (double)opts->step[0]},
                    {"dy", .number = opts->pixel[0]});
    RILLE_TRY(rille_compute("-(x0 + sx * remainder(first + i, width)) * dx", place, &l, err));
    RILLE_TRY(rille_compute("(y0 + sy * floor_divide(first + i, width)) * dy", place, &m, err));
    RILLE_TRY(rille_compute(
        "where(lt(l * l + m * m, 1), -(l * l + m * m) / (1 + sqrt(1 - (l * l + m * m))), nan)",
        RILLE_TERMS({"l", l}, {"m", m}, {"nan", .number = NAN}), &n, err));
    RILLE_TRY(
        rille_sum_formula("amplitude * cos(phase - (u * l + v * m + w * n) * turn)",
                          RILLE_TERMS({"u", list->of[U]}, {"v", list->of[V]}, {"w", list->of[W]},
                                      {"l", l}, {"m", m}, {"n", n}, {"amplitude", list->of[WEIGHT]},
                                      {"phase", list->of[VALUE]}, {"turn", .number = 2 * RILLE_PI}),
                          1U << 1, &sum, err));
    return rille_array_assign(pixels, (rille_operand){sum}, err);
}

static rille_status sum_image(const samples *list, const rille_direct_opts *opts,
                              rille_array *image, rille_error *err) {
    RILLE_OWNED rille_array *column = NULL;
    RILLE_TRY(rille_array_regroup(image, RILLE_SHAPE(image->size, 1), &column, err));
    const int64_t terms = rille_context_is_host(image->context) ? CPU_TERMS : GPU_TERMS;
    const int64_t chunk = rille_larger(1, terms / rille_larger(4096, list->of[U]->size));
    for (int64_t done = 0; done < image->size;) {
        RILLE_OWNED rille_array *pixels = NULL;
        RILLE_TRY(rille_array_slice(column, 0, done, rille_smaller(chunk, image->size - done), 1,
                                    &pixels, err));
        RILLE_TRY(sum_pixels(list, opts, done, pixels, err));
        RILLE_TRY(rille_context_sync(image->context, err));
        done += pixels->size;
        RILLE_TRY(rille_progress_report(image->context, "direct sum", done, image->size, err));
    }
    return RILLE_OK;
}

static rille_status complete_region(rille_direct_opts *opts, rille_error *err) {
    for (int axis = 0; axis < 2; axis++) {
        const int64_t size = opts->size[axis], first = opts->first[axis], step = opts->step[axis];
        if (first < 0 || first >= size || step < 1 || step > size || opts->count[axis] < 0 ||
            opts->count[axis] > rille_parts(size - first, step))
            return RILLE_INVALID(err, "the region must lie within the image, with a positive step");
        if (opts->count[axis] == 0) opts->count[axis] = rille_parts(size - first, step);
    }
    return RILLE_OK;
}

rille_status rille_dirty_direct(const rille_visibilities *vis, const rille_direct_opts *opts,
                                rille_array **out, double tally[RILLE_TALLY_COLUMNS],
                                rille_error *err) {
    __attribute__((cleanup(release_samples))) samples list = {0};
    RILLE_OWNED rille_array *image = NULL;
    rille_direct_opts plan = *opts;
    RILLE_TRY(rille_imaging_check(vis, plan.size, err));
    RILLE_TRY(rille_imaging_check_pixel(plan.pixel, err));
    RILLE_TRY(complete_region(&plan, err));
    RILLE_TRY(list_all(vis, &plan.samples, &list, err));
    RILLE_TRY(keep_used(&list, plan.pixel, tally, err));
    RILLE_TRY(to_polar(&list, tally[RILLE_TALLY_WEIGHT], err));
    RILLE_TRY(rille_array_full(vis->data->context, RILLE_FLOAT64,
                               RILLE_SHAPE(plan.count[0], plan.count[1]), rille_scalar_real(NAN),
                               &image, err));
    if (tally[RILLE_TALLY_SAMPLES] > 0) RILLE_TRY(sum_image(&list, &plan, image, err));
    return rille_array_give(&image, out);
}
