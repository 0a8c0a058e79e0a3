/* Why a solver stopped. All solvers use this one list. Not converging is no error: the call returns
 * RILLE_OK, with its best result and one of these. */
#ifndef RILLE_STOP_H
#define RILLE_STOP_H

#include "rille/status.h"
#include <stdbool.h>

typedef enum {
    RILLE_STOP_CONVERGED,  /* the result meets its tolerance */
    RILLE_STOP_FIXED_RULE, /* it used the nodes that the caller chose, and has no tolerance */
    RILLE_STOP_THRESHOLD,  /* CLEAN reached the caller's threshold, */
    RILLE_STOP_NOISE,      /* or the noise, */
    RILLE_STOP_ACCURACY,   /* or the accuracy of its own arithmetic */

    RILLE_STOP_ITERATION_LIMIT, /* it used all its iterations, steps, cycles or nodes */
    RILLE_STOP_STAGNATION,      /* further work would not bring it nearer */
    RILLE_STOP_DIVERGED,        /* it moved away from the answer */
    RILLE_STOP_BREAKDOWN,       /* the method divided by zero */
    RILLE_STOP_INACCURATE,      /* it ended, but its estimated error is too large */
    RILLE_STOP_SINGULAR,        /* the problem has a pole, or does not determine its answer */
    RILLE_STOP_NO_MINIMUM,      /* the range holds none */
    RILLE_STOP_NO_ROOT,         /* the bracket holds none */
    RILLE_STOP_NO_DATA,
    RILLE_STOP_NOT_FINITE,
    RILLE_STOP_BAD_INPUT, /* of one item in a batch */
    RILLE_STOP_REASONS    /* how many there are */
} rille_stop;

/* As "iteration limit". */
RILLE_API const char *rille_stop_name(rille_stop stop);
RILLE_API bool rille_stop_is_success(rille_stop stop);

#endif
