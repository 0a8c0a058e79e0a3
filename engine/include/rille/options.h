/* A solver's options, which are set by name. They have the names, ranges and defaults that the
 * reference gives for Lua, but positions count from 0. */
#ifndef RILLE_OPTIONS_H
#define RILLE_OPTIONS_H

#include "rille/array.h"

/* Opaque. It holds only what has been set, and NULL stands for none. A call refuses an option that
 * it does not take. One thread may change it at a time; any number may read it. */
typedef struct rille_options rille_options;

/* For the calls of one module, such as "sparse". Drop it with rille_options_destroy. */
RILLE_API rille_status rille_options_create(const char *module, rille_options **out,
                                            rille_error *err);
RILLE_API void rille_options_destroy(rille_options *options); /* accepts NULL */

/* An unknown name, a value of another type and one out of range are RILLE_EINVAL, and change
 * nothing. Whole numbers are set as numbers too. An array is retained. */
RILLE_API rille_status rille_options_set_number(rille_options *options, const char *name,
                                                double value, rille_error *err);
RILLE_API rille_status rille_options_set_flag(rille_options *options, const char *name, bool value,
                                              rille_error *err);
RILLE_API rille_status rille_options_set_choice(rille_options *options, const char *name,
                                                const char *value, rille_error *err);
RILLE_API rille_status rille_options_set_array(rille_options *options, const char *name,
                                               const rille_array *value, rille_error *err);

/* Callbacks run on the thread that called the solver. A status other than RILLE_OK ends that call,
 * which returns the status with the message that the callback left in err. */

/* Fills y from x. Both are contiguous, and valid only until it returns. On a GPU, its work must be
 * queued on the stream of their context, or else be finished. */
typedef rille_status (*rille_map)(const rille_array *x, rille_array *y, void *user,
                                  rille_error *err);
RILLE_API rille_status rille_options_set_map(rille_options *options, const char *name,
                                             rille_map map, void *user, rille_error *err);

/* Hears, after each step, the quantity that the solver is lowering. */
typedef rille_status (*rille_monitor)(double iteration, double measure, void *user,
                                      rille_error *err);
RILLE_API rille_status rille_options_set_monitor(rille_options *options, const char *name,
                                                 rille_monitor monitor, void *user,
                                                 rille_error *err);

#endif
