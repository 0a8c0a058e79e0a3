/* Roots, minima and fits of the caller's own functions. Options are those of the module "analysis".
 * A function's failure ends the search and is passed on. Not converging is no error. */
#ifndef RILLE_ANALYSIS_H
#define RILLE_ANALYSIS_H

#include "rille/info.h"
#include "rille/options.h"

/* Sets *value to a new reference. It works element by element, and its result may have more
 * elements than x, to which it broadcasts. */
typedef rille_status (*rille_elementwise)(const rille_array *x, rille_array **value, void *user,
                                          rille_error *err);

/* For each element, a zero of f between the two ends of a bracket; NaN where there is none. An
 * array of rank 0 on the CPU stands for a number, and so mixes with arrays on any device. The
 * record has the arrays `error`, `found` and `value`. */
RILLE_API rille_status rille_root(rille_elementwise f, void *user, const rille_array *low,
                                  const rille_array *high, const rille_options *options,
                                  rille_array **x, rille_info *info, rille_error *err);

#define RILLE_SEARCH_MAX_PARAMETERS 1000

/* Fills one value, or all the residuals. */
typedef rille_status (*rille_objective)(const double *parameters, double *values, void *user,
                                        rille_error *err);

/* Both run on the host, from the parameters given, which they replace by the best that they find.
 * The record's array `error` says how far each may be from the true minimum. */

/* Nelder and Mead's simplex, begun again along the valley's own axes until the minimum is
 * bracketed. NaN counts as high. */
RILLE_API rille_status rille_minimize(rille_objective f, void *user, int count, double *parameters,
                                      const rille_options *options, rille_info *info,
                                      rille_error *err);
/* Levenberg and Marquardt's least squares. Set the option `dtype` to "float32" for residuals that
 * are computed in single precision. The record has the arrays `stderr` and `covariance`. */
RILLE_API rille_status rille_fit(rille_objective f, void *user, int count, double *parameters,
                                 int64_t residuals, const rille_options *options, rille_info *info,
                                 rille_error *err);

#endif
