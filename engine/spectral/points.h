/* The points of a lookup, as kernels read them. A place on an axis is a *turn*: its fraction of the
 * period in 64 bits. Phases are whole multiples of turns, so they wrap exactly. */
#ifndef RILLE_SPECTRAL_POINTS_H
#define RILLE_SPECTRAL_POINTS_H

#include "core/complex.h"
#include "rille/spectral.h"

typedef struct {
    const void *data; /* [point][axis] */
    rille_dtype dtype;
    int32_t axes, base;
    bool on_grid; /* indices, and not coordinates */
    int64_t count;
    int32_t length[RILLE_MAX_RANK];
    double start[RILLE_MAX_RANK], period[RILLE_MAX_RANK];
} rille_points;

RILLE_ELEMENT double rille_point_value(const rille_points *points, int64_t point, int axis) {
    const int64_t at = point * points->axes + axis;
    switch (points->dtype) {
    case RILLE_INT32: return ((const int32_t *)points->data)[at];
    case RILLE_INT64: return (double)((const int64_t *)points->data)[at];
    case RILLE_FLOAT32: return ((const float *)points->data)[at];
    default: return ((const double *)points->data)[at];
    }
}

/* From 0. */
RILLE_ELEMENT uint32_t rille_point_index(const rille_points *points, int64_t point, int axis) {
    const int32_t index = points->dtype == RILLE_INT32
                              ? ((const int32_t *)points->data)[point * points->axes + axis]
                              : (int32_t)rille_point_value(points, point, axis);
    return (uint32_t)(index - points->base);
}

/* part / whole, for part < whole < 2^32, by long division. */
RILLE_ELEMENT uint64_t rille_turn_of_ratio(uint64_t part, uint64_t whole) {
    return ((part << 32) / whole << 32) + ((part << 32) % whole << 32) / whole;
}

RILLE_ELEMENT double rille_periods(const rille_points *points, int axis, double coordinate) {
    return (coordinate - points->start[axis]) / points->period[axis];
}

RILLE_ELEMENT uint64_t rille_turn_of(const rille_points *points, int axis, double value) {
    if (points->on_grid)
        return rille_turn_of_ratio((uint64_t)(value - points->base), points->length[axis]);
    const double periods = rille_periods(points, axis, value);
    return (uint64_t)((periods - floor(periods)) * 0x1p63) << 1;
}

RILLE_ELEMENT uint64_t rille_point_turn(const rille_points *points, int64_t point, int axis) {
    return rille_turn_of(points, axis, rille_point_value(points, point, axis));
}

RILLE_ELEMENT rille_complex128 rille_phasor(uint64_t turn) {
    const double half_turns = (double)(int64_t)turn * 0x1p-63;
#ifdef __CUDA_ARCH__
    rille_complex128 phasor;
    sincospi(half_turns, &phasor.im, &phasor.re);
    return phasor;
#else
    return rille_z_polar(RILLE_PI * half_turns);
#endif
}

/* What one pass over the points finds. It starts zeroed. */
typedef struct {
    unsigned long long fault; /* how far the first unusable value is from the end; 0 if none is */
    unsigned varying;         /* a bit for each axis on which the points differ */
    double first[RILLE_MAX_RANK];
} rille_survey;

RILLE_ELEMENT bool rille_is_usable(const rille_points *points, int axis, double value) {
    if (!points->on_grid) return rille_is_finite(rille_periods(points, axis, value));
    const double index = value - points->base;
    return index >= 0 && index < points->length[axis] && index == (int32_t)index;
}

#endif
