/* A call to solve, for one right-hand side or for each column of a table of them. */
#include "rille/expr.h"
#include "sparse/solver.h"

/* The record's arrays with an element for each column. */
enum { CONVERGED, ITERATIONS, REDUCTIONS, ERRORS, LISTS };
static const char *const list_names[LISTS] = {"column_converged", "column_iterations",
                                              "column_reductions", "column_errors"};

typedef struct {
    rille_sparse_solver *solver;
    rille_sparse_settings opts;
    bool has_limit; /* the caller has set max_iterations */
    rille_array *b, *x, *lists[LISTS];
    rille_outcome worst;
    int64_t worst_column;
    double check_iterations; /* of all the columns */
} request;

static void clear_request(request *self) {
    RILLE_RELEASE(self->b, self->x);
    for (int k = 0; k < LISTS; k++) rille_array_release(self->lists[k]);
    rille_outcome_clear(&self->worst);
}

static bool has_columns(const request *self) {
    const rille_shape shape = self->b->shape;
    return shape.rank == 2 && shape.length[0] == self->solver->length && shape.length[1] > 1;
}

static rille_status check_shapes(const request *self, rille_error *err) {
    const rille_shape shape = self->b->shape;
    const rille_array *guess = self->opts.guess;
    if (has_columns(self) && guess && !rille_shape_equal(guess->shape, shape))
        return RILLE_INVALID(err, "the guess has shape %s, but b has %s",
                             rille_shape_phrase(guess->shape).text, rille_shape_phrase(shape).text);
    if (has_columns(self) || self->opts.multiply.apply || shape.rank != 2 || shape.length[0] <= 1 ||
        shape.length[1] <= 1 || shape.length[1] == self->solver->matrix.layout.block)
        return RILLE_OK;
    return RILLE_INVALID(err,
                         "b has shape %s, but must be a vector, [cell, unknown], or %lld rows with "
                         "a column for each right-hand side",
                         rille_shape_phrase(shape).text, (long long)self->solver->length);
}

static rille_status check_request(const request *self, const rille_array *x, rille_error *err) {
    const rille_sparse_settings *opts = &self->opts;
    const rille_dtype dtype = rille_solver_dtype(self->solver);
    if (opts->tolerance >= 1 || (opts->tolerance == 0 && opts->absolute_tolerance == 0))
        return RILLE_INVALID(err, "tolerance must be between 0 and 1, not %g", opts->tolerance);
    if (x->dtype != dtype || !rille_shape_equal(x->shape, self->b->shape))
        return RILLE_INVALID(err, "x must be %s, with the shape of b", rille_dtype_name(dtype));
    RILLE_TRY(rille_array_check_device(x, self->solver->arena.context, err));
    RILLE_TRY(rille_array_check_writable(x, err));
    return check_shapes(self, err);
}

/* A failure is worse than a success. Then the errors decide, or without them the residuals. */
static bool is_worse(const rille_outcome *outcome, const rille_outcome *other) {
    const bool has_failed = outcome->stop != RILLE_STOP_CONVERGED;
    if (has_failed != (other->stop != RILLE_STOP_CONVERGED)) return has_failed;
    if (!isnan(outcome->error) && !isnan(other->error)) return outcome->error > other->error;
    return outcome->reduction > other->reduction;
}

static rille_status solve_column(request *self, int64_t column, rille_error *err) {
    RILLE_OWNED rille_array *b = NULL;
    RILLE_OWNED rille_array *x = NULL;
    RILLE_OWNED rille_array *guess = NULL;
    RILLE_OUTCOME rille_outcome outcome = {0};
    rille_sparse_settings opts = self->opts;
    RILLE_TRY(rille_array_pick(self->b, 1, column, &b, err));
    RILLE_TRY(rille_array_pick(self->x, 1, column, &x, err));
    if (opts.guess) RILLE_TRY(rille_array_pick(opts.guess, 1, column, &guess, err));
    opts.guess = guess;
    RILLE_TRY(rille_solver_solve(self->solver, b, &opts, self->has_limit, &outcome, err));
    RILLE_TRY(rille_array_assign(x, (rille_operand){outcome.x}, err));
    ((bool *)self->lists[CONVERGED]->data)[column] = outcome.stop == RILLE_STOP_CONVERGED;
    ((double *)self->lists[ITERATIONS]->data)[column] = outcome.iterations;
    ((double *)self->lists[REDUCTIONS]->data)[column] = outcome.reduction;
    ((double *)self->lists[ERRORS]->data)[column] = outcome.error;
    self->check_iterations += outcome.check_iterations;
    if (column > 0 && !is_worse(&outcome, &self->worst)) return RILLE_OK;
    const rille_outcome other = self->worst;
    self->worst = outcome, outcome = other, self->worst_column = column;
    return RILLE_OK;
}

static rille_status solve_columns(request *self, rille_info *info, rille_error *err) {
    const int64_t count = self->b->shape.length[1];
    RILLE_TRY(rille_array_create(self->solver->arena.context, rille_solver_dtype(self->solver),
                                 self->b->shape, &self->x, err));
    for (int k = 0; k < LISTS; k++)
        RILLE_TRY(rille_array_create_host(k == CONVERGED ? RILLE_BOOL : RILLE_FLOAT64,
                                          RILLE_SHAPE(count), &self->lists[k], err));
    for (int64_t column = 0; column < count; column++) RILLE_TRY(solve_column(self, column, err));
    for (int k = 0; k < LISTS; k++) rille_info_set_array(info, list_names[k], self->lists[k]);
    self->worst.check_iterations = self->check_iterations;
    return RILLE_OK;
}

static void name_column(const request *self, rille_info *info) {
    const rille_error advice = info->advice;
    rille_error_set(&info->advice, "in column %lld, %s",
                    (long long)self->worst_column + rille_options_first(self->solver->choice.named),
                    advice.message);
}

static rille_status solve(request *self, rille_array *x, rille_info *info, rille_error *err) {
    rille_sparse_solver *solver = self->solver;
    const bool is_table = has_columns(self);
    RILLE_ENTERED rille_sparse_solver *entered = NULL;
    RILLE_TRY(rille_solver_enter(solver, &self->opts,
                                 is_table ? RILLE_SHAPE(solver->length) : self->b->shape, &entered,
                                 err));
    RILLE_TRY(is_table ? solve_columns(self, info, err)
                       : rille_solver_solve(solver, self->b, &self->opts, self->has_limit,
                                            &self->worst, err));
    RILLE_TRY(rille_outcome_record(&self->worst, solver, info, err));
    if (is_table && self->worst.stop != RILLE_STOP_CONVERGED) name_column(self, info);
    solver->choice.tried = (rille_error){""};
    return rille_array_assign(x, (rille_operand){is_table ? self->x : self->worst.x}, err);
}

rille_status rille_sparse_solve(rille_sparse_solver *solver, const rille_array *b, rille_array *x,
                                const rille_options *options, rille_info *info, rille_error *err) {
    __attribute__((cleanup(clear_request)))
    request self = {solver, solver->opts,
                    rille_options_has(options, "max_iterations") ||
                        rille_options_has(solver->choice.named, "max_iterations"),
                    rille_array_retain(b)}; /* a callback might release it */
    rille_info_start(info, &rille_sparse_module, "SolveInfo");
    RILLE_TRY(rille_settings_read(&rille_sparse_module, "SolveOptions", options, &self.opts, err));
    RILLE_TRY(check_request(&self, x, err));
    return rille_info_end(info, solve(&self, x, info, err));
}
