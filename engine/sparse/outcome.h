/* How a solve has ended, before that becomes the caller's record. */
#ifndef RILLE_SPARSE_OUTCOME_H
#define RILLE_SPARSE_OUTCOME_H

#include "sparse/solver.h"

#define RILLE_SLACK 1.1 /* the factor by which the true residual may exceed the goal */

/* Its members are the fields of SolveInfo in options.def. */
typedef struct {
    rille_stop stop;
    double iterations, check_iterations, reduction, true_reduction;
    double error; /* NaN if no bound was found */
    bool is_closed;
    bool is_nonlinear; /* the caller's function gave another residual for x at its true scale */
    int restarts;
    int64_t steps; /* in the solver's history */
} rille_outcome;

/* The solver has judged the system as it rounded or scaled it. This judges the caller's own. */
rille_status rille_outcome_judge_unrounded(rille_outcome *outcome, rille_sparse_solver *solver,
                                           const rille_array *b, const rille_array *x,
                                           const rille_sparse_settings *opts, rille_error *err);

/* Fills all but the history and the time, with advice if the solve has failed. */
void rille_outcome_record(const rille_outcome *outcome, const rille_sparse_solver *solver,
                          rille_info *info);

#endif
