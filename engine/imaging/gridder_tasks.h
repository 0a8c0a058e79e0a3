/* The gridder's mathematics for one sample or one pixel. */
#ifndef RILLE_IMAGING_GRIDDER_TASKS_H
#define RILLE_IMAGING_GRIDDER_TASKS_H

#include "core/complex.h"
#include "imaging/kernels.h"

#ifdef __CUDACC__
#define RILLE_SIDE_BY_SIDE RILLE_UNROLLED
#define RILLE_WHOLLY_UNROLLED RILLE_UNROLLED
#else
#define RILLE_WHOLLY_UNROLLED _Pragma("GCC unroll 16")
#define RILLE_SIDE_BY_SIDE _Pragma("omp simd")
#endif

/* Where a sample's taps begin on each axis, and its place in their cell, from -1 to 1. */
typedef struct {
    int32_t u, v;
    int64_t plane;
    double place_u, place_v, place_w;
    double w;    /* not negative */
    double sign; /* -1 if it is mirrored to make that so */
} rille_footprint;

/* Every kernel must find the same cell, so no rounding here is left to the compiler's choice. */
RILLE_ELEMENT int32_t rille_first_tap(double wavelengths, double pixel, int32_t cells, int support,
                                      double *place) {
    const double turns = fma(wavelengths, pixel, -rint(wavelengths * pixel)),
                 x = fma(turns, (double)cells, 0.5 * (cells - support) + 1), first = floor(x);
    *place = 1 - 2 * (x - first);
    return (int32_t)first + (first < 0 ? cells : 0);
}

RILLE_ELEMENT rille_footprint rille_locate(const rille_geometry *g, int64_t sample) {
    const int64_t row = sample / g->channels;
    const double *uvw = g->uvw + 3 * row;
    rille_footprint found;
    found.sign = uvw[2] < 0 ? -1 : 1;
    const double scale =
        found.sign * g->frequency[sample - row * g->channels] * (1 / RILLE_LIGHT_SPEED);
    found.u = rille_first_tap(uvw[0] * scale, g->pixel_x, g->nu, g->window.support, &found.place_u);
    found.v =
        rille_first_tap(-uvw[1] * scale, g->pixel_y, g->nv, g->window.support, &found.place_v);
    found.w = uvw[2] * scale;
    const double z = fma(uvw[2], scale, -g->least_w);
    found.plane = rille_larger(0, rille_smaller((int64_t)(z * g->density), g->last_start));
    found.place_w = 1 - 2 * fma(z, g->density, -(double)found.plane);
    return found;
}

enum { RILLE_PLANE_SHIFT = 34, RILLE_ROW_SHIFT = 21, RILLE_TILE_BITS = 13 };

RILLE_ELEMENT void rille_task_key_sample(const rille_sample_key_job *job, int64_t sample) {
    job->keys[sample] = (job->geometry.last_start + 1) << RILLE_PLANE_SHIFT;
    if (!rille_is_finite(job->sizes[sample])) return;
    const rille_footprint at = rille_locate(&job->geometry, sample);
    job->keys[sample] = at.plane << RILLE_PLANE_SHIFT |
                        (int64_t)(at.v / RILLE_TILE) << RILLE_ROW_SHIFT |
                        (int64_t)(at.u / RILLE_TILE * RILLE_TILE + at.v % RILLE_TILE) * RILLE_TILE |
                        at.u % RILLE_TILE;
}

RILLE_ELEMENT int64_t rille_first_of_plane(const rille_start_job *job, int64_t plane) {
    int64_t low = 0, high = job->samples;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (job->keys[job->order[middle]] >> RILLE_PLANE_SHIFT < plane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

RILLE_ELEMENT int64_t rille_tile_row(const rille_start_job *job, int64_t place) {
    return (job->keys[job->order[place]] >> RILLE_ROW_SHIFT) % (1 << RILLE_TILE_BITS) * RILLE_TILE;
}

RILLE_ELEMENT void rille_task_find_start(const rille_start_job *job, int64_t plane) {
    rille_plane_start start = {rille_first_of_plane(job, plane), 0, 0};
    const int64_t end = rille_first_of_plane(job, plane + 1);
    if (start.first < end) {
        start.first_row = rille_tile_row(job, start.first);
        start.end_row = rille_tile_row(job, end - 1) + RILLE_TILE + RILLE_LANES_double;
    }
    job->starts[plane] = start;
}

/* 1 - n, written so that it does not cancel at small angles. */
RILLE_ELEMENT double rille_drop(double square) { return square / (1 + sqrt(1 - square)); }

RILLE_ELEMENT void rille_task_prepare_pixel(const rille_pixel_job *job, int64_t pixel) {
    const rille_geometry *g = &job->geometry;
    const int32_t x = (int32_t)(pixel / g->ny), y = (int32_t)(pixel - (int64_t)x * g->ny),
                  across = x - g->nx / 2, up = y - g->ny / 2;
    const double l = across * g->pixel_x, m = up * g->pixel_y, square = l * l + m * m,
                 drop = square < 1 ? rille_drop(square) - g->middle_drop : 0;
    double correction = square < 1 ? job->along_x[x] * job->along_y[y] : NAN;
    if (g->depth > 1) correction /= rille_window_transform(&g->window, drop * g->w_step);
    job->drops[pixel] = drop;
    if (g->is_double)
        ((double *)job->corrections)[pixel] = correction;
    else
        ((float *)job->corrections)[pixel] = (float)correction;
}

/* The place in a transform of a pixel along its axis. */
RILLE_ELEMENT int32_t rille_pixel_cell(int32_t pixel, int32_t pixels, int32_t cells) {
    return pixel - pixels / 2 + (pixel < pixels / 2 ? cells : 0);
}

#define REAL float
#define COMPLEX rille_complex64
#define TYPED(name) name##_float
#define SINCOSPI sincospif
#define SERIES_TERMS 6
#include "imaging/gridder_template.h"

#define REAL double
#define COMPLEX rille_complex128
#define TYPED(name) name##_double
#define SINCOSPI sincospi
#define SERIES_TERMS 11
#include "imaging/gridder_template.h"

#endif
