/* Dense systems that may be badly scaled, or singular. */
#ifndef RILLE_NUMERIC_LINEAR_SYSTEM_H
#define RILLE_NUMERIC_LINEAR_SYSTEM_H

#include "core/array.h"

/* Powers of two that bring the sums of |a| |weights| along an axis near 1; 1 where a sum is zero.
 * The result keeps the axis, with length 1. `weights` may be NULL. */
rille_status rille_find_scales(const rille_array *a, const rille_array *weights, int axis,
                               rille_array **out, rille_error *err);

/* Solves each system of a stack. All three are [matrix][column][row], in double precision. A matrix
 * is refused if relative errors of `epsilon` in its elements could make it singular. */
rille_status rille_solve_stack(const rille_array *a, const rille_array *b, double epsilon,
                               rille_array **x, rille_error *err);

#endif
