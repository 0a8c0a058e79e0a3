/* The verdict on a solve that did not work on the caller's own system: one that rounded it to
 * float32, or one that scaled x for a function that may not be linear. The residual b - (A - W) x
 * is formed again, in float64, from the caller's own b and A and the x that is returned. */
#include "expr/copy.h"
#include "expr/formula.h"
#include "sparse/outcome.h"

#define CLOSED_ROW_SUM 1e-15 /* the root mean square of scaled row sums that rounding explains */

typedef struct {
    rille_sparse_solver *solver;
    rille_array *b;      /* flat and in float64, as all vectors here are */
    rille_array *scales; /* of the rows */
    rille_array *ones;
    rille_error *err;
} judge;

static void clear(judge *self) {
    rille_array_release(self->b);
    rille_array_release(self->scales);
    rille_array_release(self->ones);
}

static rille_status widen(const judge *self, const rille_array *vector, rille_array **out) {
    RILLE_OWNED rille_array *wide = NULL;
    RILLE_TRY(
        rille_array_prepare(vector, self->solver->arena.context, RILLE_FLOAT64, &wide, self->err));
    return rille_array_regroup(wide, RILLE_SHAPE(wide->size), out, self->err);
}

/* (A - W) x */
static rille_status multiply(const judge *self, const rille_array *x, rille_array **out) {
    rille_sparse_solver *solver = self->solver;
    RILLE_OWNED rille_array *product = NULL;
    RILLE_OWNED rille_array *of_wells = NULL;
    RILLE_OWNED rille_array *flat = NULL;
    RILLE_TRY(widen(self, x, &flat));
    if (solver->unrounded)
        RILLE_TRY(rille_sparse_multiply(solver->unrounded, flat, &product, self->err));
    else
        RILLE_TRY(rille_solver_apply(solver, rille_solver_operate, flat, &product, self->err));
    if (!solver->unrounded || !solver->wells) return widen(self, product, out);
    RILLE_TRY(rille_wells_multiply(solver->wells, flat, &of_wells, self->err));
    return rille_compute("a - w", RILLE_TERMS({"a", product}, {"w", of_wells}), out, self->err);
}

static rille_status find_residual(const judge *self, const rille_array *x, rille_array **out) {
    RILLE_OWNED rille_array *product = NULL;
    RILLE_TRY(multiply(self, x, &product));
    return rille_compute("b - y", RILLE_TERMS({"b", self->b}, {"y", product}), out, self->err);
}

static rille_status reduce(const judge *self, const rille_array *terms, rille_reduction how,
                           double *value) {
    const rille_reduce_opts all = rille_reduce_defaults();
    RILLE_OWNED rille_array *reduced = NULL;
    rille_scalar scalar;
    RILLE_TRY(rille_array_reduce(terms, how, &all, &reduced, self->err));
    RILLE_TRY(rille_array_item(reduced, 0, &scalar, self->err));
    *value = scalar.re;
    return RILLE_OK;
}

/* |weights vector|. The squares are of shares of the largest element, so they stay in range. */
static rille_status norm(const judge *self, const rille_array *vector, const rille_array *weights,
                         double *length) {
    RILLE_OWNED rille_array *terms = NULL;
    double sum;
    RILLE_TRY(
        rille_compute("abs(v * w)", RILLE_TERMS({"v", vector}, {"w", weights}), &terms, self->err));
    RILLE_TRY(reduce(self, terms, RILLE_REDUCE_MAX, length));
    if (*length == 0 || !isfinite(*length)) return RILLE_OK;
    RILLE_TRY(rille_compute("(t / peak) * (t / peak)",
                            RILLE_TERMS({"t", terms}, {"peak", NULL, *length}), &terms, self->err));
    RILLE_TRY(reduce(self, terms, RILLE_REDUCE_SUM, &sum));
    *length *= sqrt(sum);
    return RILLE_OK;
}

static rille_status find_reduction(const judge *self, const rille_array *first,
                                   const rille_array *last, const rille_array *weights,
                                   double *reduction) {
    double before, after;
    RILLE_TRY(norm(self, first, weights, &before));
    RILLE_TRY(norm(self, last, weights, &after));
    *reduction = before == 0 ? 0 : after / before;
    return RILLE_OK;
}

static rille_status start(judge *self, const rille_array *b) {
    RILLE_OWNED rille_array *scales = NULL;
    RILLE_TRY(widen(self, b, &self->b));
    RILLE_TRY(rille_array_full(self->b->context, RILLE_FLOAT64, self->b->shape,
                               rille_scalar_real(1), &self->ones, self->err));
    RILLE_TRY(
        rille_solver_apply(self->solver, rille_solver_scale_rows, self->ones, &scales, self->err));
    return widen(self, scales, &self->scales);
}

/* Rounding may have lost the small terms that fix the constant in x. */
static rille_status confirm_closed(const judge *self, rille_outcome *outcome) {
    RILLE_OWNED rille_array *row_sums = NULL;
    double length;
    RILLE_TRY(multiply(self, self->ones, &row_sums));
    RILLE_TRY(norm(self, row_sums, self->scales, &length));
    if (length <= CLOSED_ROW_SUM * sqrt((double)self->b->size)) return RILLE_OK;
    outcome->stop = RILLE_STOP_INACCURATE;
    outcome->error = NAN;
    outcome->is_closed = false;
    return RILLE_OK;
}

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
                                           const rille_array *b, const rille_array *x,
                                           const rille_sparse_settings *opts, rille_error *err) {
    const bool is_flow = opts->rule == rille_rule_flow;
    __attribute__((cleanup(clear))) judge self = {solver, .err = err};
    RILLE_OWNED rille_array *of_guess = NULL;
    RILLE_OWNED rille_array *last = NULL;
    const double judged = outcome->reduction;
    double length;
    RILLE_TRY(start(&self, b));
    if (is_flow && opts->guess) RILLE_TRY(find_residual(&self, opts->guess, &of_guess));
    RILLE_TRY(find_residual(&self, x, &last));
    const rille_array *first = of_guess ? of_guess : self.b;
    RILLE_TRY(find_reduction(&self, first, last, self.ones, &outcome->true_reduction));
    RILLE_TRY(
        find_reduction(&self, first, last, is_flow ? self.ones : self.scales, &outcome->reduction));
    RILLE_TRY(norm(&self, last, self.ones, &length));
    bool agrees =
        outcome->reduction <= RILLE_SLACK * opts->tolerance || length <= opts->absolute_tolerance;
    if (solver->callbacks.multiply.apply) agrees = allow_for_scale(outcome, judged, agrees, opts);
    if (outcome->stop == RILLE_STOP_CONVERGED && !agrees) {
        outcome->stop = RILLE_STOP_STAGNATION;
        outcome->error = NAN;
        return RILLE_OK;
    }
    return outcome->is_closed && solver->unrounded ? confirm_closed(&self, outcome) : RILLE_OK;
}
