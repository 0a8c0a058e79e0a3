/* Dense systems that may be badly scaled, or singular. */
#ifndef RILLE_NUMERIC_LINEAR_SYSTEM_H
#define RILLE_NUMERIC_LINEAR_SYSTEM_H

#include "numeric/work.h"

/* Powers of two that bring the sums of |a| |weights| along an axis near 1; 1 where a sum is zero.
 * The result keeps the axis, with length 1. `weights` may be NULL. */
rille_array *rille_find_scales(rille_work *work, const rille_array *a, const rille_array *weights,
                               int axis);

/* The complex conjugate of a matrix, or of its transpose. */
rille_array *rille_conjugate(rille_work *work, const rille_array *matrix, bool transposes);

/* Solves each system of a stack. All three are [matrix][column][row], in double precision. A matrix
 * is refused if relative errors of `epsilon` in its elements could make it singular. */
rille_array *rille_solve_stack(rille_work *work, const rille_array *a, const rille_array *b,
                               double epsilon);

#endif
