/* Sky models: reading them, and predicting their visibilities. Angles are radians in J2000, and
 * fluxes are in Jy. */
#ifndef RILLE_SKY_H
#define RILLE_SKY_H

#include "rille/radio.h"

#define RILLE_SKY_MAX_SPECTRAL_TERMS 12
#define RILLE_SKY_NAME 128 /* bytes, with the terminator */

/* With x = f / reference_frequency, Stokes I is flux[0] x^(c0 + c1 log10 x + ...), or if it is
 * `polynomial`, flux[0] + c0 (x - 1) + c1 (x - 1)^2 + ... Zeroed, it is a point of no flux. */
typedef struct {
    int32_t direction; /* which it belongs to; in a file, its patch */
    double ra, dec;
    double flux[4]; /* I Q U V */
    double reference_frequency, terms[RILLE_SKY_MAX_SPECTRAL_TERMS];
    int term_count;
    bool polynomial;
    bool absolute;       /* the orientation is from north at the source, not at the phase centre */
    double major, minor; /* a Gaussian's full widths at half maximum */
    double orientation;  /* of the major axis, from north through east */
    /* Unless the fraction is 0, Q + iU = I fraction exp(2i (angle + measure wavelength^2)). */
    double polarised_fraction, polarisation_angle, rotation_measure;
} rille_component;

typedef struct {
    char name[RILLE_SKY_NAME];
    rille_component component;
} rille_source;

typedef struct {
    char name[RILLE_SKY_NAME];
    double ra, dec; /* NaN if the file gives none */
} rille_patch;

/* Starts zeroed; drop it with rille_sky_clear, after a failure too. */
typedef struct {
    rille_source *sources;
    rille_patch *patches;
    int64_t source_count, source_capacity, patch_count, patch_capacity;
} rille_sky;
RILLE_API void rille_sky_clear(rille_sky *sky);

/* Reads makesourcedb's text format. A source without a patch is in one of its own name. */
RILLE_API rille_status rille_sky_read(const char *path, rille_sky *sky, rille_error *err);

/* What to predict. It owns nothing. */
typedef struct {
    const rille_component *components;
    int64_t count;
    int32_t directions;
    double ra, dec;                   /* of the phase centre */
    const rille_array *channel_width; /* [channel] to smear over; NULL for no smearing */
} rille_prediction;

/* [direction][row][channel][product] in a complex type, for the uvw, frequencies and products of
 * `vis`, and on its device. The sums are in float64. */
RILLE_API rille_status rille_sky_predict(const rille_prediction *prediction,
                                         const rille_visibilities *vis, rille_dtype dtype,
                                         rille_array **out, rille_error *err);

#endif
