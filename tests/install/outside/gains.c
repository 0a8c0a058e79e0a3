/* Calibrates one snapshot of a point source at the phase centre, in the program's own arrays. Each
 * baseline sees g[p] FLUX conj(g[q]), so the solver must find the gains g, but for a common phase.
 */
#include <complex.h>
#include <rille/gains.h>
#include <stdio.h>
#include <stdlib.h>

enum { ANTENNAS = 8, ROWS = ANTENNAS * (ANTENNAS - 1) / 2 };
#define FLUX 5.0 /* Jy */

static double complex data[ROWS], model[ROWS];
static int32_t antenna1[ROWS], antenna2[ROWS];
static double times[ROWS], frequency = 150e6;

static rille_context *context;
static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "gains: %s\n", err.message);
    exit(EXIT_FAILURE);
}

/* The data are in a correlator's units, so the gains are far from 1. */
static double complex true_gain(int antenna) {
    return 1e-3 * (1 + 0.1 * antenna) * cexp(0.4 * I * antenna);
}

static void observe(void) {
    for (int p = 0, row = 0; p < ANTENNAS; p++)
        for (int q = p + 1; q < ANTENNAS; q++, row++) {
            antenna1[row] = p, antenna2[row] = q;
            model[row] = FLUX;
            data[row] = true_gain(p) * FLUX * conj(true_gain(q));
        }
}

static rille_array *wrap(rille_dtype dtype, rille_shape shape, void *elements) {
    rille_array *array;
    check(rille_array_wrap(context, dtype, shape, NULL, elements, NULL, NULL, &array, &err));
    return array;
}

/* Into `found`, and gives whether it converged. */
static bool calibrate(const rille_gains_problem *problem, double complex *found) {
    /* [interval][block][antenna][slot][polarisation] */
    rille_array *gains = wrap(RILLE_COMPLEX128, (rille_shape){5, {1, 1, ANTENNAS, 1, 1}}, found);
    rille_options *options;
    rille_gains_solver *solver;
    rille_info *info;
    check(rille_options_create("gains", &options, &err));
    check(rille_options_set_number(options, "tolerance", 1e-7, &err));
    check(rille_gains_solver_create(problem->vis, ANTENNAS, 1, options, context, &solver, &err));
    check(rille_info_create(&info, &err));
    check(rille_gains_solve(solver, problem, NULL, &gains, info, &err));
    const bool converged = rille_info_converged(info);
    if (!converged) fprintf(stderr, "gains: %s\n", rille_info_message(info));
    rille_info_destroy(info);
    rille_gains_solver_destroy(solver);
    rille_options_destroy(options);
    rille_array_release(gains);
    return converged;
}

int main(void) {
    observe();
    check(rille_context_shared("cpu", &context, &err));
    const rille_shape rows = {1, {ROWS}};
    const rille_visibilities vis = {
        .data = wrap(RILLE_COMPLEX128, (rille_shape){3, {ROWS, 1, 1}}, data),
        .time = wrap(RILLE_FLOAT64, rows, times),
        .antenna1 = wrap(RILLE_INT32, rows, antenna1),
        .antenna2 = wrap(RILLE_INT32, rows, antenna2),
        .frequency = wrap(RILLE_FLOAT64, (rille_shape){1, {1}}, &frequency),
        .products = {rille_product_find("I")}};
    rille_array *directions = wrap(RILLE_COMPLEX128, (rille_shape){4, {1, ROWS, 1, 1}}, model);
    double complex found[ANTENNAS];
    bool is_right = calibrate(&(rille_gains_problem){.vis = &vis, .model = directions}, found);

    /* The first antenna's true phase is 0. */
    const double complex turn = conj(found[0]) / cabs(found[0]);
    for (int k = 0; k < ANTENNAS; k++) is_right &= cabs(found[k] * turn / true_gain(k) - 1) <= 1e-5;
    printf("the last gain is %.5f at %.3f rad\n", cabs(found[ANTENNAS - 1]),
           carg(found[ANTENNAS - 1] * turn));

    rille_array *arrays[] = {vis.data,     vis.time,      vis.antenna1,
                             vis.antenna2, vis.frequency, directions};
    for (size_t k = 0; k < sizeof arrays / sizeof(void *); k++) rille_array_release(arrays[k]);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
