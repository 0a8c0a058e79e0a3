/* The gridding kernel: a Kaiser-Bessel window, held as one polynomial for each cell that it covers.
 */
#ifndef RILLE_IMAGING_WINDOW_H
#define RILLE_IMAGING_WINDOW_H

#include "core/portable.h"

/* The most cells, and each polynomial's terms, in float and in double. */
enum {
    RILLE_LANES_float = 8,
    RILLE_TERMS_float = 10,
    RILLE_LANES_double = 16,
    RILLE_TERMS_double = 16
};

typedef struct {
    int32_t support;
    double beta;
    double scale; /* 1 / I0(beta), so that its peak is 1 */
    union {       /* [power, falling][cell]; 0 beyond the support */
        float of_float[RILLE_TERMS_float][RILLE_LANES_float];
        double of_double[RILLE_TERMS_double][RILLE_LANES_double];
    };
} rille_window;

/* Its Fourier transform at x cycles a cell, within the main lobe. */
RILLE_ELEMENT double rille_window_transform(const rille_window *window, double x) {
    const double across = RILLE_PI * window->support * x,
                 root = sqrt(window->beta * window->beta - across * across), rising = exp(root);
    return window->scale * window->support * (rising - 1 / rising) / (2 * root);
}

/* The least support with which no pixel of an image has more than this error, when each of so many
 * axes is oversampled so; or 0 if there is none in this precision. */
int rille_window_support(double epsilon, double oversampling, int axes, bool is_double);
rille_window rille_window_make(int support, double oversampling, bool is_double);

#endif
