/* What building a series and truncating one share. A row's *power* is its part of a dataset's mean
 * square: w |c|^2, where the weight w is 2 if the row stands for its mirror image too, and else 1.
 */
#ifndef RILLE_SPECTRAL_ROWS_H
#define RILLE_SPECTRAL_ROWS_H

#include "numeric/work.h"
#include "spectral/settings.h"

/* rows.c. The first two work on any device. */

/* `last` has the wave numbers on the last axis, which has that length. */
rille_array *rille_row_powers(rille_work *work, const rille_array *last, int64_t length,
                              const rille_array *coefficients);
/* As many of one dataset's rows as leave a relative error within the tolerance, and at least one.
 * `lost` is the mean square that all the rows lack. */
int64_t rille_rows_needed(rille_work *work, const rille_array *powers, double lost,
                          double tolerance);
/* Gives references, on the CPU, to the most leading rows that are within all the limits. For each
 * dataset it adds the power of the others to `lost`, and sets the error. */
rille_status rille_rows_truncate(rille_spectral_rows given, int64_t length,
                                 const rille_spectral_settings *limits, double *lost,
                                 double *errors, rille_spectral_rows *out, rille_error *err);
/* Releases such references, and frees the lists. */
void rille_rows_free(rille_spectral_rows *lists, int64_t count);

/* series.c */

rille_status rille_spectral_check_grid(const rille_spectral_grid *grid, rille_error *err);
/* rille_series_create, once the options have been read. */
rille_status rille_series_make(const rille_spectral_grid *grid, int64_t list_count,
                               const rille_spectral_rows *lists, const double *lost,
                               rille_context *context, const rille_spectral_settings *settings,
                               rille_series **out, rille_error *err);

#endif
