/* Gain calibration: finding G in V_pq = sum over directions d of G_pd M_pqd G_qd^H, by DP3's
 * direction-iterative method, and applying it. docs/gains.md has the formulas. */
#ifndef RILLE_GAINS_H
#define RILLE_GAINS_H

#include "rille/info.h"
#include "rille/options.h"
#include "rille/sky.h"

#define RILLE_GAINS_MAX_ANTENNAS 4096
#define RILLE_GAINS_MAX_DIRECTIONS 1024
#define RILLE_GAINS_MAX_ITERATIONS 100000
#define RILLE_GAINS_TEC_PHASE (-8.44797245e9) /* radians, for one TECU at one hertz */

/* What a constraint is shown after each step. The arrays are on the solver's device. */
typedef struct {
    rille_array *gains;  /* [block][antenna][slot][polarisation], to be changed in place */
    rille_array *weight; /* [block][antenna] */
    int64_t interval;
    int iteration;
    bool is_last, has_converged;
    bool is_satisfied; /* clear it to keep the solve going */
    bool is_check;     /* the gains are those of the second solve, which checks the first */
} rille_gains_stage;
typedef rille_status (*rille_gains_constraint)(rille_gains_stage *stage, void *user,
                                               rille_error *err);

typedef struct rille_gains_solver rille_gains_solver; /* opaque */

/* Plans for the rows, channels and products of `vis`, which may be on another device than
 * `context`. The options are those of the module "gains", and their arrays are copied. Drop the
 * solver with rille_gains_solver_destroy, which accepts NULL. */
RILLE_API rille_status rille_gains_solver_create(const rille_visibilities *vis, int antennas,
                                                 int directions, const rille_options *options,
                                                 rille_context *context, rille_gains_solver **out,
                                                 rille_error *err);
RILLE_API void rille_gains_solver_destroy(rille_gains_solver *solver);

/* Fills a record with the fields that a solver has in Lua, and with "times": the distinct ones,
 * rising, on the CPU. They are the solver's own, and must not be changed. */
RILLE_API rille_status rille_gains_solver_describe(const rille_gains_solver *solver,
                                                   rille_info *facts, rille_error *err);

/* It owns nothing. Arrays on another device than the solver's are brought over in pieces. */
typedef struct {
    const rille_visibilities *vis; /* other rows than were planned for are refused */
    const rille_array *model; /* complex [direction][row][channel][product], or else NULL and */
    const rille_prediction *sky;
    /* May be NULL. It needs a solver with the flag "constraint", and must not use that solver. */
    rille_gains_constraint constraint;
    void *user;
} rille_gains_problem;

/* Finds the gains, as complex128 [interval][block][antenna][slot][polarisation] in the solver's
 * context. There are 2 polarisations if they are diagonal, 4 for full Jones, and else 1. If *gains
 * is NULL it gets a new array, and otherwise they are written into it. The options are "start" and
 * "unpolarised". Not converging is no failure. Besides Lua's fields, the record has these arrays,
 * of which all but the first are on the CPU:
 * - "tec": [interval][antenna][slot] in TECU, in the modes that fit it;
 * - "interval_iterations" and "interval_reasons": int32 [interval], the latter of rille_stop;
 * - "interval_errors": [interval], NaN for one without data;
 * - "block_reasons", if any interval's blocks were solved one by one: int32 [interval][block], of
 *   rille_stop, and -1 in the other intervals. */
RILLE_API rille_status rille_gains_solve(rille_gains_solver *solver,
                                         const rille_gains_problem *problem,
                                         const rille_options *options, rille_array **gains,
                                         rille_info *info, rille_error *err);

/* The gains for each sample of some visibilities. The arrays may be on any device. */
typedef struct {
    const rille_array *gains;       /* [time][channel][antenna][1, 2 or 4 polarisations] */
    const rille_array *time_of_row; /* places along its first axis, and its second */
    const rille_array *place_of_channel;
    int base; /* what those places and the rows' antennas count from */
} rille_gains_table;

/* With `correct`, inv(G_p) V inv(G_q)^H; else G_p V G_q^H. A sample whose gains are not finite, or
 * cannot be inverted, is flagged; it then stays as it was if `correct`, and else becomes 0. Unless
 * `weight` is NULL it gets the weights of the result. Drop each with rille_array_release. */
RILLE_API rille_status rille_gains_apply(const rille_visibilities *vis,
                                         const rille_gains_table *table, bool correct,
                                         rille_array **data, rille_array **flag,
                                         rille_array **weight, rille_error *err);

#endif
