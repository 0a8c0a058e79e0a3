/* The restoring beam: a Gaussian P with -ln P = A l^2 + 2 B l m + C m^2, fitted by least squares to
 * the PSF's main lobe, with each pixel weighted by its value. */
#include "imaging/clean.h"

#define LOBE_LEVEL 0.35
enum { FEWEST_PIXELS = 9, FARTHEST = 128 };

typedef struct {
    int64_t y, x; /* from the centre */
    double value;
} lobe_pixel;

/* Lists the pixels above the level that join the centre edge to edge, and sets them to 0. */
static int64_t find_lobe(rille_array *window, const int64_t centre[2], lobe_pixel *lobe) {
    static const int steps[][2] = {{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}};
    const int64_t *size = window->shape.length;
    int64_t count = 0;
    for (int64_t done = 0; done == 0 || done < count; done++)
        for (int k = 0; k < RILLE_COUNT_OF(steps); k++) {
            const int64_t y = lobe[done].y + steps[k][0], x = lobe[done].x + steps[k][1],
                          row = centre[0] + y, column = centre[1] + x;
            if (row < 0 || row >= size[0] || column < 0 || column >= size[1]) continue;
            double *value = (double *)window->data + row * size[1] + column;
            if (*value > LOBE_LEVEL) lobe[count++] = (lobe_pixel){y, x, *value}, *value = 0;
        }
    return count;
}

/* {A, B, C}, for l and m in the pixel's width. They stay 0 if the lobe cannot give them. */
static rille_status fit_lobe(const lobe_pixel *lobe, int64_t count, double aspect, double form[3],
                             rille_error *err) {
    RILLE_OWNED rille_array *terms = NULL, *sides = NULL, *found = NULL, *singular_values = NULL;
    bool has_rows = false, has_columns = false;
    int64_t rank;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(count, 3), &terms, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(count), &sides, err));
    for (int64_t k = 0; k < count; k++) {
        const double l = -(double)lobe[k].x, m = (double)lobe[k].y * aspect, value = lobe[k].value;
        double *row = (double *)terms->data + 3 * k;
        row[0] = value * l * l, row[1] = 2 * value * l * m, row[2] = value * m * m;
        ((double *)sides->data)[k] = -value * log(value);
        has_rows |= m != 0, has_columns |= l != 0;
    }
    if (count < FEWEST_PIXELS || !has_rows || !has_columns) return RILLE_OK;
    RILLE_TRY(rille_lstsq(terms, sides, -1, &found, &singular_values, &rank, err));
    return rille_array_to_host(found, form, err);
}

bool rille_beam_fit(rille_work *outer, const rille_array *psf, const double pixel[2],
                    rille_beam *beam) {
    if (!rille_work_ok(outer)) return false;
    RILLE_INNER_WORK(work, outer);
    RILLE_SCRATCH lobe_pixel *lobe = NULL;
    int64_t first[2], size[2], centre[2];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t length = psf->shape.length[axis];
        centre[axis] = rille_smaller(length / 2, FARTHEST), first[axis] = length / 2 - centre[axis];
        size[axis] = rille_smaller(length - first[axis], centre[axis] + FARTHEST + 1);
    }
    const rille_array *near = rille_image_window(work, psf, first[0], first[1], size),
                      *fetched = RILLE_STEP(work, rille_array_fetch, near, RILLE_FLOAT64);
    rille_array *window = RILLE_STEP(work, rille_array_copy, fetched, RILLE_FLOAT64);
    double form[3] = {0};
    RILLE_DO(work, RILLE_ALLOCATE(window->size, &lobe, work->err));
    RILLE_DO(work,
             fit_lobe(lobe, find_lobe(window, centre, lobe), pixel[0] / pixel[1], form, work->err));
    const double mean = (form[0] + form[2]) / 2, spread = hypot((form[0] - form[2]) / 2, form[1]);
    if (!(mean - spread > 1e-9 * mean)) return false;
    *beam = (rille_beam){2 * sqrt(log(2) / (mean - spread)) * pixel[1],
                         2 * sqrt(log(2) / (mean + spread)) * pixel[1],
                         atan2(-2 * form[1], form[0] - form[2]) / 2};
    return true;
}

rille_array *rille_beam_smooth(rille_work *outer, const rille_array *model, rille_beam beam,
                               const double pixel[2]) {
    if (!rille_work_ok(outer)) return NULL;
    RILLE_INNER_WORK(work, outer);
    const rille_shape wide = RILLE_SHAPE(2 * model->shape.length[0], 2 * model->shape.length[1]);
    const double sine = sin(beam.angle), cosine = cos(beam.angle), dy = pixel[0], dx = -pixel[1];
    const rille_array *y = rille_image_offsets(work, wide, 0, model->dtype),
                      *x = rille_image_offsets(work, wide, 1, model->dtype);
    const rille_array *kernel = RILLE_EVALUATE(
        work, "exp(rate * (square(x * a + y * b) + square(x * c - y * d)))",
        {"rate", .number = -4 * log(2)}, {"x", x}, {"y", y},
        {"a", .number = dx * sine / beam.major}, {"b", .number = dy * cosine / beam.major},
        {"c", .number = dx * cosine / beam.minor}, {"d", .number = dy * sine / beam.minor});
    const rille_array *spectrum = rille_kernel_spectrum(work, kernel);
    return rille_convolve(outer, rille_image_spectrum(work, model), spectrum);
}
