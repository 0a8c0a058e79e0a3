/* Copies that the engine's modules share. */
#ifndef RILLE_EXPR_COPY_H
#define RILLE_EXPR_COPY_H

#include "core/array.h"
#include "rille/expr.h"

/* The array as a kernel wants it: contiguous, of that type and in that context. It is the array
 * itself if it already is so. An array on another device is refused. */
rille_status rille_array_prepare(const rille_array *array, rille_context *context,
                                 rille_dtype dtype, rille_array **out, rille_error *err);
/* The same on the CPU, from any device, for one-off analysis and for writing files. */
rille_status rille_array_fetch(const rille_array *array, rille_dtype dtype, rille_array **out,
                               rille_error *err);
/* The same as integers, which must lose nothing. `what` names them in a message. */
rille_status rille_array_fetch_whole(const rille_array *array, const char *what, rille_dtype dtype,
                                     rille_array **out, rille_error *err);
/* Replaces *array by itself in a context. */
rille_status rille_array_move(rille_array **array, rille_context *context, rille_error *err);
/* A new contiguous copy with one axis moved to the end. */
rille_status rille_array_copy_axis_last(const rille_array *array, int axis, rille_dtype dtype,
                                        rille_array **out, rille_error *err);
/* Its inverse: contiguous and of that type, with the last axis back in its place. */
rille_status rille_array_restore_axis(const rille_array *array, int axis, rille_dtype dtype,
                                      rille_array **out, rille_error *err);
rille_status rille_array_zeros(rille_context *context, rille_dtype dtype, rille_shape shape,
                               rille_array **out, rille_error *err);

#endif
