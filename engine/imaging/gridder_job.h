/* What the gridder's kernels are given. A sample is spread over `support` cells in u and v, and
 * over `depth` planes in w. Each plane is transformed by rows and then by columns, turned by its
 * own w, and added to the image, which is held as [x][y] until the end (Arras et al. 2021). */
#ifndef RILLE_IMAGING_GRIDDER_JOB_H
#define RILLE_IMAGING_GRIDDER_JOB_H

#include "imaging/window.h"

enum { RILLE_TILE = 16 }; /* cells a side; samples are sorted by plane, tile and cell */

typedef struct {
    const double *uvw, *frequency;
    int64_t channels;
    int32_t nx, ny, nu, nv; /* u = 0 is in the middle of the grid, and so is v = 0 */
    double pixel_x, pixel_y;
    int32_t depth;
    int64_t last_start;      /* the last plane at which a sample's planes begin */
    double least_w, density; /* planes for each wavelength of w; 0 if there is only one */
    double first_w, w_step;  /* of the planes */
    double middle_drop;      /* of 1 - n over the image */
    bool is_double;
    rille_window window;
} rille_geometry;

typedef struct {
    rille_geometry geometry;
    const double *sizes; /* of each sample's w; NaN if it is left out */
    int64_t *keys;
} rille_sample_key_job;

/* The samples whose planes begin at one plane. */
typedef struct {
    int64_t first;              /* in their sorted order */
    int64_t first_row, end_row; /* that they touch, without wrapping */
} rille_plane_start;

typedef struct {
    const int64_t *keys, *order;
    int64_t samples;
    rille_plane_start *starts;
} rille_start_job;

typedef struct {
    rille_geometry geometry;
    const double *along_x, *along_y; /* the corrections for u and v, with the centring's sign */
    double *drops;                   /* 1 - n, less its middle */
    void *corrections;               /* NaN beyond the horizon */
} rille_pixel_job;

/* Sorted samples, and the planes [plane][v][u] that are held. */
typedef struct {
    rille_geometry geometry;
    const int64_t *order;
    int64_t count, first_plane, plane_count;
    void *values, *planes;
} rille_visit_job;

/* Between some transformed rows [row][u], and the kept columns [x][v]. No rows stand for zeros. */
typedef struct {
    int32_t nx, nu, nv, first_row, row_count;
    bool is_double, is_back;
    void *rows, *columns;
} rille_turn_job;

/* Between some transformed columns [x][v], and their part of the image. */
typedef struct {
    int32_t ny, nv, column_count;
    bool is_double, is_back;
    double w;
    const double *drops;
    void *columns, *image;
} rille_screen_job;

typedef struct {
    const double *values, *psf; /* the latter at its centre */
    const int64_t *offsets;
    int32_t count;
    double gain, threshold;
    int64_t most_iterations;
    double *fluxes; /* zeroed */
    int64_t *iterations;
} rille_peaks_job;

#endif
