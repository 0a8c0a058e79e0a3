/* Keeps the strongest Fourier coefficients of exp(sin x), and evaluates them between the samples.
 */
#include <math.h>
#include <rille/spectral.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 64, POINTS = 3 };

static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "spectral: %s\n", err.message);
    exit(EXIT_FAILURE);
}

/* Unless the options say otherwise, a period runs from 0 to 2 pi. */
static rille_series *build(rille_context *context) {
    double heights[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) heights[i] = exp(sin(2 * acos(-1) * i / SAMPLES));
    rille_array *samples;
    rille_options *options;
    rille_series *series;
    check(rille_array_from_host(context, RILLE_FLOAT64, (rille_shape){1, {SAMPLES}}, heights,
                                &samples, &err));
    check(rille_options_create("spectral", &options, &err));
    check(rille_options_set_number(options, "tolerance", 1e-10, &err));
    check(rille_series_build(1, (const rille_array *[]){samples}, NULL, context, options, &series,
                             &err));
    rille_options_destroy(options);
    rille_array_release(samples);
    return series;
}

int main(void) {
    const double x[POINTS] = {0.3, 2, -7};
    rille_context *context;
    rille_array *points, *values;
    rille_info *info;
    check(rille_context_shared("cpu", &context, &err));
    rille_series *series = build(context);
    check(rille_info_create(&info, &err));
    check(rille_array_from_host(context, RILLE_FLOAT64, (rille_shape){2, {POINTS, 1}}, x, &points,
                                &err));
    check(rille_series_evaluate(series, points, NULL, &values, info, &err));

    const double *found = rille_array_data(values);
    bool is_right = true;
    for (int i = 0; i < POINTS; i++) is_right &= fabs(found[i] - exp(sin(x[i]))) <= 1e-9;
    check(rille_series_describe(series, info, &err));
    printf("%g rows give %.6f\n", rille_info_number(info, "rows"), found[0]);

    rille_info_destroy(info);
    rille_array_release(values);
    rille_array_release(points);
    rille_series_destroy(series);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
