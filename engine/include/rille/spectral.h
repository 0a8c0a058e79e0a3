/* Truncated Fourier series of periodic functions, and their values at many points. */
#ifndef RILLE_SPECTRAL_H
#define RILLE_SPECTRAL_H

#include "rille/array.h"

#define RILLE_SPECTRAL_MAX_LENGTH (1 << 24)

typedef struct {
    rille_shape shape; /* the samples on each axis */
    double starts[RILLE_MAX_RANK];
    double ends[RILLE_MAX_RANK]; /* one period after the starts */
} rille_spectral_grid;

/* Rows that some datasets share. They are entries of rfftn(samples) / size, in any order: the last
 * wave number is at most half its axis, and mirrored rows are implied. */
typedef struct {
    const rille_array *numbers;      /* [row][axis], from 0 */
    const rille_array *coefficients; /* [row][dataset] */
} rille_spectral_rows;

typedef struct rille_series rille_series; /* opaque; keeps its context alive */

/* Its datasets are those of all the lists, in order. The arrays may be on any device. `dtype` is
 * float32 or float64. Drop it with rille_series_destroy, which accepts NULL. */
RILLE_API rille_status rille_series_create(const rille_spectral_grid *grid, int64_t list_count,
                                           const rille_spectral_rows *lists, rille_dtype dtype,
                                           rille_context *context, rille_series **out,
                                           rille_error *err);
RILLE_API void rille_series_destroy(rille_series *series);

typedef enum {
    RILLE_LOOKUP_CHEAPEST,
    RILLE_LOOKUP_SUM,   /* every row at every point */
    RILLE_LOOKUP_SLICE, /* a table over the axes on which the points differ */
    RILLE_LOOKUP_TABLE  /* a table over all axes */
} rille_lookup_method;

/* Zeroed options give the cheapest exact method. */
typedef struct {
    rille_lookup_method method;
    /* Off the grid, lets tables be interpolated. It bounds each dataset's root-mean-square error
     * over the whole period, relative to its root mean square. At most 0.1. */
    double tolerance;
    int64_t memory; /* bytes for tables and for building them; 0 is a quarter of the context's */
} rille_lookup_opts;

typedef struct {
    rille_lookup_method method; /* the one that served the first dataset */
    int order;                  /* of the B-spline, or 0 if there was none */
    double error;               /* its estimate, in the sense of the tolerance */
    bool was_kept;              /* whether earlier calls had made the tables */
    int64_t bytes;              /* of all the tables that are now kept */
    double bound; /* on the spline's error at any one point, over the root mean square */
} rille_lookup_report;

/* Both take [point][axis] on the series' device and give a new [point][dataset]. Indices count from
 * `base`, and must lie on the grid. Coordinates may be any finite numbers. */
RILLE_API rille_status rille_series_lookup(rille_series *series, const rille_array *indices,
                                           int base, const rille_lookup_opts *opts,
                                           rille_array **out, rille_lookup_report *report,
                                           rille_error *err);
RILLE_API rille_status rille_series_evaluate(rille_series *series, const rille_array *coordinates,
                                             const rille_lookup_opts *opts, rille_array **out,
                                             rille_lookup_report *report, rille_error *err);

/* Releases the tables that have been kept. */
RILLE_API void rille_series_forget(rille_series *series);
/* Later lookups choose their methods as those of a new series would, and so give the same bits. A
 * table that is kept still serves if it is chosen. */
RILLE_API void rille_series_start_afresh(rille_series *series);

#endif
