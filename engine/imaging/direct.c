/* The dirty image as its definition reads. For samples V with weights W, each pixel is
 *
 *     I(l, m) = sum of W Re(V exp(-2 pi i (u l + v m + w (n - 1)))) / sum of W,
 *
 * with n = sqrt(1 - l^2 - m^2). The expression engine folds it without storing the terms. */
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
static void sum_pixels(rille_work *work, const fringes *list, int64_t first, rille_array *pixels) {
    const rille_pixel_range y = list->region[0], x = list->region[1];
    const int64_t left = x.first - list->field->size[1] / 2,
                  bottom = y.first - list->field->size[0] / 2;
    const rille_array *index =
        RILLE_STEP(work, rille_array_offsets, work->context, pixels->shape, NULL);
    const rille_term *place = RILLE_TERMS(
        {"i", index}, {"first", .number = (double)first}, {"width", .number = (double)x.count},
        {"x0", .number = (double)left}, {"sx", .number = (double)x.step},
        {"dx", .number = list->field->pixel[1]}, {"y0", .number = (double)bottom},
        {"sy", .number = (double)y.step}, {"dy", .number = list->field->pixel[0]});
    const rille_term l = {"l", rille_work_formula(
                                   work, "-(x0 + sx * remainder(first + i, width)) * dx", place)},
                     m = {"m", rille_work_formula(
                                   work, "(y0 + sy * floor_divide(first + i, width)) * dy", place)};
    const rille_array *n = RILLE_EVALUATE(
        work, "where(l * l + m * m < 1, -(l * l + m * m) / (1 + sqrt(1 - (l * l + m * m))), nan)",
        l, m, {"nan", .number = NAN});
    const rille_array *sum = RILLE_SUM_ALONG(
        work, 1U << 1, "amplitude * cos(phase - (u * l + v * m + w * n) * turn)",
        {"u", list->uvw[0]}, {"v", list->uvw[1]}, {"w", list->uvw[2]}, l, m, {"n", n},
        {"amplitude", list->amplitude}, {"phase", list->phase}, {"turn", .number = 2 * RILLE_PI});
    RILLE_ASSIGN(work, pixels, "sum", {"sum", sum});
}

static rille_array *sum_image(rille_work *outer, const fringes *list) {
    const int64_t rows = list->region[0].count, size = rows * list->region[1].count,
                  terms = rille_context_is_host(outer->context) ? CPU_TERMS : GPU_TERMS,
                  chunk = rille_larger(1, terms / rille_larger(4096, rille_length(list->uvw[0])));
    const rille_array *column =
        RILLE_STEP(outer, rille_array_create, outer->context, RILLE_FLOAT64, RILLE_SHAPE(size, 1));
    for (int64_t first = 0; rille_work_ok(outer) && first < size; first += chunk) {
        RILLE_INNER_WORK(work, outer);
        const int64_t count = rille_smaller(chunk, size - first);
        sum_pixels(work, list, first, rille_work_part(work, column, 0, first, count));
        RILLE_DO(work, rille_context_sync(work->context, work->err));
        RILLE_DO(work, rille_progress_report(work->context, "direct sum", first + count, size,
                                             work->err));
    }
    return RILLE_STEP(outer, rille_array_regroup, column, RILLE_SHAPE(rows, size / rows));
}

rille_status rille_dirty_direct(const rille_visibilities *vis, const rille_samples *samples,
                                const rille_array *values, const rille_gridder_opts *field,
                                const rille_pixel_range region[2], rille_array **out,
                                rille_error *err) {
    RILLE_WORK(work, vis->data->context, err);
    const rille_array *used = RILLE_EVALUATE(work, "w > 0", {"w", samples->weights}),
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
    return rille_work_give(work, sum_image(work, &list), out);
}
