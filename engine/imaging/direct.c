/* The dirty image as its definition reads: for each pixel, a sum over every sample. The expression
 * engine folds it without storing the terms. */
#include "imaging/wide_field.h"

/* Terms in one launch: a tenth of a second or so, which keeps the sum open to interrupts. */
enum { CPU_TERMS = 1 << 25 };
#define GPU_TERMS (INT64_C(1) << 32)

/* The samples that are used, in polar form, which leaves one cosine for each term. */
typedef struct {
    const rille_array *uvw[3]; /* in wavelengths */
    const rille_array *amplitude, *phase;
    const rille_gridder_opts *field;
    const rille_pixel_range *region;
} fringes;

/* Fills `pixels`, a column that starts at pixel `first` of the region. n - 1 is written so that it
 * does not cancel at small angles, and is NaN from the horizon on. */
static rille_status sum_pixels(const fringes *list, int64_t first, rille_array *pixels,
                               rille_error *err) {
    RILLE_OWNED rille_array *index = NULL, *l = NULL, *m = NULL, *n = NULL, *sum = NULL;
    const rille_pixel_range y = list->region[0], x = list->region[1];
    const int64_t left = x.first - list->field->size[1] / 2,
                  bottom = y.first - list->field->size[0] / 2;
    RILLE_TRY(rille_array_offsets(pixels->context, pixels->shape, NULL, &index, err));
    const rille_term *place = RILLE_TERMS(
        {"i", index}, {"first", .number = (double)first}, {"width", .number = (double)x.count},
        {"x0", .number = (double)left}, {"sx", .number = (double)x.step},
        {"dx", .number = list->field->pixel[1]}, {"y0", .number = (double)bottom},
        {"sy", .number = (double)y.step}, {"dy", .number = list->field->pixel[0]});
    RILLE_TRY(rille_compute("-(x0 + sx * remainder(first + i, width)) * dx", place, &l, err));
    RILLE_TRY(rille_compute("(y0 + sy * floor_divide(first + i, width)) * dy", place, &m, err));
    RILLE_TRY(rille_compute(
        "where(lt(l * l + m * m, 1), -(l * l + m * m) / (1 + sqrt(1 - (l * l + m * m))), nan)",
        RILLE_TERMS({"l", l}, {"m", m}, {"nan", .number = NAN}), &n, err));
    RILLE_TRY(
        rille_sum_formula("amplitude * cos(phase - (u * l + v * m + w * n) * turn)",
                          RILLE_TERMS({"u", list->uvw[0]}, {"v", list->uvw[1]}, {"w", list->uvw[2]},
                                      {"l", l}, {"m", m}, {"n", n}, {"amplitude", list->amplitude},
                                      {"phase", list->phase}, {"turn", .number = 2 * RILLE_PI}),
                          1U << 1, &sum, err));
    return rille_array_assign(pixels, (rille_operand){sum}, err);
}

static rille_status sum_image(const fringes *list, rille_array *image, rille_error *err) {
    RILLE_OWNED rille_array *column = NULL;
    RILLE_TRY(rille_array_regroup(image, RILLE_SHAPE(image->size, 1), &column, err));
    const int64_t terms = rille_context_is_host(image->context) ? CPU_TERMS : GPU_TERMS;
    const int64_t chunk = rille_larger(1, terms / rille_larger(4096, list->uvw[0]->size));
    for (int64_t done = 0; done < image->size;) {
        RILLE_OWNED rille_array *pixels = NULL;
        RILLE_TRY(rille_array_slice(column, 0, done, rille_smaller(chunk, image->size - done), 1,
                                    &pixels, err));
        RILLE_TRY(sum_pixels(list, done, pixels, err));
        RILLE_TRY(rille_context_sync(image->context, err));
        done += pixels->size;
        RILLE_TRY(rille_progress_report(image->context, "direct sum", done, image->size, err));
    }
    return RILLE_OK;
}

rille_status rille_dirty_direct(const rille_visibilities *vis, const rille_samples *samples,
                                const rille_array *values, const rille_gridder_opts *field,
                                const rille_pixel_range region[2], rille_array **out,
                                rille_error *err) {
    RILLE_WORK(work, vis->data->context, err);
    const rille_array *used = RILLE_EVALUATE(work, "gt(w, 0)", {"w", samples->weights}),
                      *weights = rille_work_take(work, samples->weights, used);
    const rille_term *terms =
        RILLE_TERMS({"z", values ? rille_work_take(work, values, used) : NULL, 1}, {"w", weights},
                    {"total", .number = samples->total});
    fringes list = {.field = field, region};
    list.amplitude = rille_work_formula(work, "abs(z) * w / total", terms);
    list.phase = values ? rille_work_formula(work, "angle(z)", terms) : NULL;
    for (int axis = 0; axis < 3; axis++) {
        RILLE_INNER_WORK(turn, work);
        list.uvw[axis] = rille_work_take(
            work, rille_samples_coordinate(turn, vis->uvw, vis->frequency, axis), used);
    }
    rille_array *image = RILLE_STEP(work, rille_array_create, work->context, RILLE_FLOAT64,
                                    RILLE_SHAPE(region[0].count, region[1].count));
    RILLE_DO(work, sum_image(&list, image, err));
    return rille_work_give(work, image, out);
}
