/* Makes the visibilities of a 2 Jy point source, deconvolves them with Briggs's weights, and finds
 * the source again. */
#include <math.h>
#include <rille/clean.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 500,
    SIZE = 64,
    NORTH = 5
}; /* the source lies that many pixels north of the centre */
static const double pixel = 1e-3, flux = 2, turn = 6.283185307179586;

static double uvw[ROWS][3], data[ROWS][2], times[ROWS];
static int32_t antenna1[ROWS], antenna2[ROWS];
static double frequency = RILLE_LIGHT_SPEED; /* so that metres are wavelengths */

static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "imaging: %s\n", err.message);
    exit(EXIT_FAILURE);
}

/* The baselines lie on a spiral. */
static void observe(void) {
    for (int row = 0; row < ROWS; row++) {
        const double length = 150.0 * (row + 1) / ROWS;
        uvw[row][0] = length * cos(2.4 * row), uvw[row][1] = length * sin(2.4 * row);
        const double phase = turn * uvw[row][1] * NORTH * pixel;
        data[row][0] = flux * cos(phase), data[row][1] = flux * sin(phase);
        antenna2[row] = row + 1;
    }
}

static rille_array *wrap(rille_dtype dtype, rille_shape shape, void *elements) {
    rille_context *context;
    rille_array *array;
    check(rille_context_shared("cpu", &context, &err));
    check(rille_array_wrap(context, dtype, shape, NULL, elements, NULL, NULL, &array, &err));
    return array;
}

static double first(const rille_array *array) {
    rille_scalar value;
    check(rille_array_item(array, 0, &value, &err));
    return value.re;
}

int main(void) {
    observe();
    const rille_shape rows = {1, {ROWS}};
    const rille_visibilities vis = {
        .data = wrap(RILLE_COMPLEX128, (rille_shape){3, {ROWS, 1, 1}}, data),
        .uvw = wrap(RILLE_FLOAT64, (rille_shape){2, {ROWS, 3}}, uvw),
        .time = wrap(RILLE_FLOAT64, rows, times),
        .antenna1 = wrap(RILLE_INT32, rows, antenna1),
        .antenna2 = wrap(RILLE_INT32, rows, antenna2),
        .frequency = wrap(RILLE_FLOAT64, (rille_shape){1, {1}}, &frequency),
        .products = {rille_product_find("I")}};
    rille_options *options;
    rille_info *info;
    rille_cleaned result;
    check(rille_options_create("imaging", &options, &err));
    check(rille_options_set_number(options, "size", SIZE, &err));
    check(rille_options_set_number(options, "pixel", pixel, &err));
    check(rille_options_set_number(options, "robust", 0, &err));
    check(rille_options_set_number(options, "threshold", 1e-4, &err));
    check(rille_info_create(&info, &err));
    check(rille_imaging_clean(&vis, options, &result, info, &err));

    const int north = (int)first(result.y) - SIZE / 2;
    const bool is_right =
        rille_info_converged(info) && north == NORTH && fabs(first(result.flux) - flux) < 1e-3;
    printf("%.2f Jy, %d pixels north\n", first(result.flux), north);

    rille_cleaned_clear(&result);
    rille_info_destroy(info);
    rille_options_destroy(options);
    rille_array *const arrays[] = {vis.data,     vis.uvw,      vis.time,
                                   vis.antenna1, vis.antenna2, vis.frequency};
    for (int k = 0; k < 6; k++) rille_array_release(arrays[k]);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
