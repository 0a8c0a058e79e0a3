/* Pulls a copper crystal along its [001] axis. Eight systems slip alike, each with a Schmid factor
 * of 1 / sqrt(6), so without hardening the stress is sqrt(6) s0 (sqrt(6) rate / (8 gdot0))^m. */
#include <math.h>
#include <rille/crystal.h>
#include <stdio.h>
#include <stdlib.h>

static const double rate = 0.01, s0 = 20, m = 0.05, gdot0 = 0.001;

static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "crystal: %s\n", err.message);
    exit(EXIT_FAILURE);
}

static rille_array *array_of(rille_shape shape, const double *values) {
    rille_context *context;
    rille_array *array;
    check(rille_context_shared("cpu", &context, &err));
    check(rille_array_from_host(context, RILLE_FLOAT64, shape, values, &array, &err));
    return array;
}

/* The material and the load. Constants that are not set stay copper's. */
static rille_options *make_options(void) {
    rille_array *gradient = array_of((rille_shape){2, {3, 3}},
                                     (double[]){-rate / 2, 0, 0, 0, -rate / 2, 0, 0, 0, rate});
    rille_options *options;
    check(rille_options_create("crystal", &options, &err));
    check(rille_options_set_number(options, "s0", s0, &err));
    check(rille_options_set_number(options, "m", m, &err));
    check(rille_options_set_number(options, "h0", 0, &err));
    check(rille_options_set_array(options, "L", gradient, &err));
    check(rille_options_set_number(options, "dt", 1, &err));
    check(rille_options_set_number(options, "steps", 5, &err));
    rille_array_release(gradient);
    return options;
}

int main(void) {
    rille_array *orientations = array_of((rille_shape){2, {1, 4}}, (double[]){1, 0, 0, 0}),
                *weights = array_of((rille_shape){1, {1}}, (double[]){1});
    rille_options *options = make_options();
    rille_taylor_result result = {0};
    rille_info *info;
    check(rille_info_create(&info, &err));
    check(rille_taylor_run(&(rille_grains){orientations, weights}, options, &result, info, &err));

    const double(*deviators)[3][3] = rille_array_data(result.stress);
    const double stress = deviators[4][2][2] - deviators[4][0][0],
                 exact = sqrt(6) * s0 * pow(sqrt(6) * rate / (8 * gdot0), m);
    const bool is_right = rille_info_converged(info) && fabs(stress - exact) <= 1e-8 * exact;
    printf("the stress is %.3f MPa\n", stress);

    rille_info_destroy(info);
    rille_taylor_result_clear(&result);
    rille_options_destroy(options);
    rille_array_release(weights);
    rille_array_release(orientations);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
