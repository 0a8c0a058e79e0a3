/* The verdict on a solve that did not work on the caller's own system: one that rounded it to
 * float32, or one that scaled x for a function that may not be linear. The residual b - (A - W) x
 * is formed again, in float64, from the caller's own b and A and the x that is returned. */
#include "numeric/work.h"
#include "sparse/solver.h"

#define CLOSED_ROW_SUM 1e-15 /* the root mean square of scaled row sums that rounding explains */

/* Flat and in float64, as all vectors here are. */
static rille_array *widen(rille_work *work, const rille_array *vector) {
    return rille_work_flat(work, rille_work_as(work, vector, RILLE_FLOAT64));
}

/* b - (A - W) x, where b may be NULL for zeros. */
static rille_array *find_residual(rille_work *outer, rille_sparse_solver *solver,
                                  const rille_array *b, const rille_array *x) {
    RILLE_INNER_WORK(work, outer);
    x = widen(work, x);
    const rille_array *product =
        solver->unrounded ? RILLE_STEP(work, rille_sparse_multiply, solver->unrounded, x)
                          : RILLE_STEP(work, rille_solver_apply, solver, rille_solver_operate, x);
    const rille_array *of_wells = solver->unrounded && solver->wells
                                      ? RILLE_STEP(work, rille_wells_multiply, solver->wells, x)
                                      : NULL;
    return RILLE_EVALUATE(outer, "b - (a - w)", {"b", b}, {"a", product}, {"w", of_wells});
}

/* |weights vector|, where the weights may be NULL for ones. The squares are of shares of the
 * largest element, so they stay in range. */
static double norm(rille_work *outer, const rille_array *vector, const rille_array *weights) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *terms = RILLE_EVALUATE(work, "abs(v * w)", {"v", vector}, {"w", weights, 1});
    const double peak = rille_work_reduce(work, terms, RILLE_REDUCE_MAX);
    if (peak == 0 || !isfinite(peak)) return peak;
    return peak * sqrt(RILLE_SUM_OF(work, "square(t / peak)", {"t", terms}, {"peak", NULL, peak}));
}

static double ratio(double after, double before) { return before == 0 ? 0 : after / before; }

/* Scaling by a power of two changes no bit of a linear function's answer. For any other, the error
 * grows with the residual. This gives whether the solve may still pass. */
static bool allow_for_scale(rille_outcome *outcome, double judged, bool is_small,
                            const rille_sparse_settings *opts) {
    const double growth = outcome->reduction / fmax(judged, DBL_EPSILON);
    if (growth <= RILLE_SLACK || !isfinite(judged)) return true;
    outcome->is_nonlinear = true;
    outcome->error *= growth;
    return is_small && (isnan(outcome->error) || outcome->error <= sqrt(opts->tolerance));
}

rille_status rille_outcome_judge_unrounded(rille_outcome *outcome, rille_sparse_solver *solver,
                                           const rille_array *b, const rille_sparse_settings *opts,
                                           rille_error *err) {
    const bool is_flow = opts->rule == rille_rule_flow;
    const double judged = outcome->reduction;
    RILLE_WORK(work, solver->arena.context, err);
    b = widen(work, b);
    const rille_array *ones = RILLE_STEP(work, rille_array_full, work->context, RILLE_FLOAT64,
                                         b->shape, rille_scalar_real(1)),
                      *scales = RILLE_STEP(work, rille_solver_apply, solver,
                                           rille_solver_scale_rows, ones),
                      *first =
                          is_flow && opts->guess ? find_residual(work, solver, b, opts->guess) : b,
                      *last = find_residual(work, solver, b, outcome->x);
    const double length = norm(work, last, NULL);
    outcome->reduction = outcome->true_reduction = ratio(length, norm(work, first, NULL));
    if (!is_flow) outcome->reduction = ratio(norm(work, last, scales), norm(work, first, scales));
    bool agrees =
        outcome->reduction <= RILLE_SLACK * opts->tolerance || length <= opts->absolute_tolerance;
    if (solver->callbacks.multiply.apply) agrees = allow_for_scale(outcome, judged, agrees, opts);
    if (outcome->stop == RILLE_STOP_CONVERGED && !agrees) {
        outcome->stop = RILLE_STOP_STAGNATION;
        /* A bound that was made at the limit of rounding already allows for as much again. */
        if (judged <= RILLE_SLACK * opts->tolerance || !(outcome->reduction <= 2 * judged) ||
            outcome->is_closed)
            outcome->error = NAN;
    } else if (outcome->is_closed && solver->unrounded) {
        /* Rounding may have lost the small terms that fix the constant in x. */
        const double row_sums = norm(work, find_residual(work, solver, NULL, ones), scales);
        outcome->is_closed = row_sums <= CLOSED_ROW_SUM * sqrt((double)solver->length);
        if (!outcome->is_closed) outcome->stop = RILLE_STOP_INACCURATE, outcome->error = NAN;
    }
    return rille_work_status(work);
}
