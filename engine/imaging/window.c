#include "imaging/window.h"
#include <float.h>

/* The modified Bessel function I0, as the sum of ((x / 2)^k / k!)^2. No terms cancel. */
static double bessel_i0(double x) {
    long double sum = 1, term = 1;
    for (int k = 1; term > LDBL_EPSILON * sum; k++) {
        term *= (long double)x * x / (4.0L * k * k);
        sum += term;
    }
    return (double)sum;
}

/* Beatty, Nishimura and Pauly (2005): the first alias falls just past the main lobe. */
static rille_window shape(int support, double oversampling) {
    const double reach = support * (1 - 0.5 / oversampling),
                 beta = RILLE_PI * sqrt(reach * reach - 0.8);
    return (rille_window){support, beta, 1 / bessel_i0(beta)};
}

/* Both errors are worst at the image's edge, where the transform is least. The aliases there are
 * side lobes of a sinc, and rounding is spread evenly over the grid. */
static double worst_error(int support, double oversampling, int axes, bool is_double) {
    const rille_window window = shape(support, oversampling);
    const double edge = rille_window_transform(&window, 0.5 / oversampling),
                 aliases = 0.26 * window.scale * support / edge,
                 rms = sqrt(support / 2. * sqrt(RILLE_PI / window.beta));
    return sqrt(axes) * aliases + (is_double ? DBL_EPSILON : FLT_EPSILON) * pow(rms / edge, axes);
}

int rille_window_support(double epsilon, double oversampling, int axes, bool is_double) {
    for (int support = 3; support <= (is_double ? RILLE_LANES_double : RILLE_LANES_float);
         support++)
        if (worst_error(support, oversampling, axes, is_double) <= epsilon) return support;
    return 0;
}

/* The polynomial that meets the window at Chebyshev's nodes of a cell, over which it runs from -1
 * to 1. It is found in Newton's form and then multiplied out, with rising powers. */
static void fit_cell(const rille_window *window, int cell, int terms, long double *powers) {
    long double nodes[RILLE_TERMS_double];
    for (int k = 0; k < terms; k++) {
        nodes[k] = cos(RILLE_PI * (k + 0.5) / terms);
        const double t = (2 * cell + 1 + (double)nodes[k]) / window->support - 1;
        powers[k] = window->scale * bessel_i0(window->beta * sqrt(1 - t * t));
    }
    for (int order = 1; order < terms; order++)
        for (int k = terms - 1; k >= order; k--)
            powers[k] = (powers[k] - powers[k - 1]) / (nodes[k] - nodes[k - order]);
    for (int node = terms - 2; node >= 0; node--)
        for (int k = node; k < terms - 1; k++) powers[k] -= nodes[node] * powers[k + 1];
}

rille_window rille_window_make(int support, double oversampling, bool is_double) {
    rille_window window = shape(support, oversampling);
    const int terms = is_double ? RILLE_TERMS_double : RILLE_TERMS_float;
    for (int k = 0; k < RILLE_TERMS_double * RILLE_LANES_double; k++)
        window.of_double[k / RILLE_LANES_double][k % RILLE_LANES_double] = 0;
    for (int cell = 0; cell < support; cell++) {
        long double powers[RILLE_TERMS_double];
        fit_cell(&window, cell, terms, powers);
        for (int k = 0; k < terms; k++) {
            if (is_double)
                window.of_double[terms - 1 - k][cell] = (double)powers[k];
            else
                window.of_float[terms - 1 - k][cell] = (float)powers[k];
        }
    }
    return window;
}
