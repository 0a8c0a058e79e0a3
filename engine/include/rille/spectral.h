/* Truncated Fourier series of periodic functions, and their values at many points. A series is what
 * Lua calls a spectral database. Options are those of the module "spectral", and may be NULL. */
#ifndef RILLE_SPECTRAL_H
#define RILLE_SPECTRAL_H

#include "rille/info.h"
#include "rille/options.h"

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

/* Opaque; keeps its context alive. Drop it with rille_series_destroy, which accepts NULL. */
typedef struct rille_series rille_series;

/* Both makers take the options rows, terms, tolerance, dtype and memory, and arrays on any device.
 * `lost` is each dataset's mean square that an earlier truncation has left out, or NULL. */

/* From real samples over one period of each axis, in an array of one shape for each dataset. It
 * also takes the options layout, starts and ends. */
RILLE_API rille_status rille_series_build(int64_t count, const rille_array *const *samples,
                                          const double *lost, rille_context *context,
                                          const rille_options *options, rille_series **out,
                                          rille_error *err);
/* From rows, of which truncation keeps the first. Its datasets are those of all the lists, in
 * order. It may retain their arrays. */
RILLE_API rille_status rille_series_create(const rille_spectral_grid *grid, int64_t list_count,
                                           const rille_spectral_rows *lists, const double *lost,
                                           rille_context *context, const rille_options *options,
                                           rille_series **out, rille_error *err);
RILLE_API void rille_series_destroy(rille_series *series);

/* The facts are dtype and rows; starts and ends by axis; and lost and errors by dataset. */
RILLE_API rille_status rille_series_describe(const rille_series *series, rille_info *facts,
                                             rille_error *err);
/* Its lists of rows, on the CPU. They last as long as the series. */
RILLE_API const rille_spectral_rows *rille_series_lists(const rille_series *series, int64_t *count);
/* Sets an option that is a series, which must last while the options are used. */
RILLE_API rille_status rille_options_set_series(rille_options *options, const char *name,
                                                rille_series *series, rille_error *err);

/* Both take [point][axis] on the series' device and give a new [point][dataset]. Indices must lie
 * on the grid. Coordinates may be any finite numbers. */
RILLE_API rille_status rille_series_lookup(rille_series *series, const rille_array *indices,
                                           const rille_options *options, rille_array **out,
                                           rille_info *info, rille_error *err);
RILLE_API rille_status rille_series_evaluate(rille_series *series, const rille_array *coordinates,
                                             const rille_options *options, rille_array **out,
                                             rille_info *info, rille_error *err);

/* Releases the tables that have been kept. */
RILLE_API void rille_series_forget(rille_series *series);
/* Later lookups choose their methods as those of a new series would, and so give the same bits. A
 * table that is kept still serves if it is chosen. */
RILLE_API void rille_series_start_afresh(rille_series *series);

#endif
