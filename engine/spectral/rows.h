/* What building a series and truncating one share. A row's *power* is its part of a dataset's mean
 * square: w |c|^2, where the weight w is 2 if the row stands for its mirror image too, and else 1.
 */
#ifndef RILLE_SPECTRAL_ROWS_H
#define RILLE_SPECTRAL_ROWS_H

#include "spectral/settings.h"

/* A list on its way into a series. */
typedef struct {
    rille_spectral_rows *rows; /* references to arrays on the CPU, or NULL */
    double *lost;              /* [dataset]: the mean square that the rows lack */
    int64_t length;            /* of the grid's last axis */
} rille_row_list;

/* rows.c. The first three work on any device. */

/* `last` has the wave numbers on the last axis, which has that length. */
rille_status rille_row_powers(const rille_array *last, int64_t length,
                              const rille_array *coefficients, rille_array **out, rille_error *err);
/* Sums along the first axis, from a row on, into a number for each dataset. */
rille_status rille_rows_sum(const rille_array *powers, int64_t first, double *sums,
                            rille_error *err);
/* Raises *count to as many of one dataset's rows as leave a relative error within the tolerance. */
rille_status rille_rows_needed(const rille_array *powers, double lost, double tolerance,
                               int64_t *count, rille_error *err);
/* Replaces the references in `rows` by ones to those arrays on the CPU. */
rille_status rille_rows_keep(rille_spectral_rows *rows, const rille_array *numbers,
                             const rille_array *coefficients, rille_error *err);
/* Releases those references, and frees the lists. */
void rille_rows_free(rille_spectral_rows *lists, int64_t count);
/* Keeps the most leading rows that are within all the limits, and gives each dataset's error. */
rille_status rille_rows_truncate(const rille_row_list *list, const rille_spectral_settings *limits,
                                 double *errors, rille_error *err);

/* series.c */

rille_status rille_spectral_check_grid(const rille_spectral_grid *grid, rille_error *err);
/* rille_series_create, once the options have been read. */
rille_status rille_series_make(const rille_spectral_grid *grid, int64_t list_count,
                               const rille_spectral_rows *lists, const double *lost,
                               rille_context *context, const rille_spectral_settings *settings,
                               rille_series **out, rille_error *err);

#endif
