/* Minimising and fitting through GSL. It sees each parameter divided by the size of its start, so
 * that its steps and tolerances suit 1e-30 and 1e30 alike. */
#include "core/array.h"
#include "rille/numeric.h"
#include <float.h>
#include <gsl/gsl_blas.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <gsl/gsl_multimin.h>

enum { LARGEST_JACOBIAN = 1 << 28 };

typedef struct {
    const rille_search *search;
    rille_search_result *result;
    double scale[RILLE_MAX_PARAMETERS], point[RILLE_MAX_PARAMETERS], start[RILLE_MAX_PARAMETERS];
    bool hit_edge; /* a difference reached where the residuals are not finite */
    rille_status status;
    rille_error *err;
} problem;

static rille_status set_up(problem *state, const rille_search *search, rille_search_result *result,
                           rille_error *err) {
    gsl_set_error_handler_off(); /* by default GSL aborts */
    *result = (rille_search_result){.reason = "iteration limit"};
    *state = (problem){search, result, .err = err};
    if (search->count < 1 || search->count > RILLE_MAX_PARAMETERS)
        return RILLE_INVALID(err, "there must be 1 to %d parameters, not %d", RILLE_MAX_PARAMETERS,
                             search->count);
    for (int k = 0; k < search->count; k++) {
        if (!isfinite(search->parameters[k]))
            return RILLE_INVALID(err, "parameter %d does not start finite", k + 1);
        state->scale[k] = search->parameters[k] != 0 ? fabs(search->parameters[k]) : 1;
        state->start[k] = search->parameters[k] / state->scale[k];
    }
    return RILLE_OK;
}

static void unscale(const problem *state, const gsl_vector *scaled, double *to) {
    for (int k = 0; k < state->search->count; k++)
        to[k] = gsl_vector_get(scaled, k) * state->scale[k];
}

static bool evaluate(problem *state, const gsl_vector *scaled, double *values) {
    unscale(state, scaled, state->point);
    state->result->evaluations++;
    if (state->status == RILLE_OK) state->status = rille_interrupt_check(state->err);
    if (state->status == RILLE_OK)
        state->status =
            state->search->evaluate(state->point, values, state->search->user, state->err);
    return state->status == RILLE_OK;
}

static double height(const gsl_vector *scaled, void *user) {
    double value;
    return evaluate(user, scaled, &value) && !isnan(value) ? fmax(-DBL_MAX, fmin(value, DBL_MAX))
                                                           : DBL_MAX;
}

static void free_simplex(gsl_multimin_fminimizer **simplex) {
    gsl_multimin_fminimizer_free(*simplex);
}

/* Gives whether the simplex shrank to the tolerance. */
static bool descend(problem *state, gsl_multimin_fminimizer *simplex) {
    while (state->status == RILLE_OK && state->result->iterations < state->search->max_iterations) {
        state->result->iterations++;
        if (gsl_multimin_fminimizer_iterate(simplex) != GSL_SUCCESS || !isfinite(simplex->size))
            break;
        if (simplex->size <= state->search->tolerance * fmax(1, gsl_blas_dnrm2(simplex->x)))
            return true;
    }
    return false;
}

/* A simplex can collapse short of the minimum, and a fresh one shows whether it has. */
rille_status rille_minimize(const rille_search *search, rille_search_result *result,
                            rille_error *err) {
    problem state;
    double steps[RILLE_MAX_PARAMETERS];
    RILLE_TRY(set_up(&state, search, result, err));
    __attribute__((cleanup(free_simplex))) gsl_multimin_fminimizer *simplex =
        gsl_multimin_fminimizer_alloc(gsl_multimin_fminimizer_nmsimplex2, search->count);
    if (!simplex) return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
    gsl_multimin_function function = {height, search->count, &state};
    gsl_vector_view start = gsl_vector_view_array(state.start, search->count),
                    step = gsl_vector_view_array(steps, search->count);
    result->value = height(&start.vector, &state);
    RILLE_TRY(state.status);
    if (fabs(result->value) == DBL_MAX)
        return RILLE_INVALID(err, "the function is not finite at the start");
    for (bool shrank = true; shrank && !result->converged;) {
        for (int k = 0; k < search->count; k++) steps[k] = 0.1 * fmax(1, fabs(state.start[k]));
        gsl_multimin_fminimizer_set(simplex, &function, &start.vector, &step.vector);
        shrank = descend(&state, simplex);
        RILLE_TRY(state.status);
        result->converged =
            shrank && result->value - simplex->fval <= 1e-12 * fabs(simplex->fval) + DBL_MIN;
        gsl_vector_sub(&start.vector, simplex->x);
        result->converged |= shrank && gsl_blas_dnrm2(&start.vector) <= 10 * search->tolerance;
        gsl_vector_memcpy(&start.vector, simplex->x);
        result->value = simplex->fval;
    }
    const bool escaped = !(gsl_blas_dnrm2(simplex->x) < 1e100) || result->value == -DBL_MAX;
    result->converged &= !escaped;
    if (result->converged || escaped) result->reason = escaped ? "no minimum" : "converged";
    unscale(&state, simplex->x, search->parameters);
    return RILLE_OK;
}

/* A step into NaN must look bad and not end the fit, so such residuals are made huge. */
static int residuals_at(const gsl_vector *scaled, void *user, gsl_vector *values) {
    if (!evaluate(user, scaled, values->data)) return GSL_EBADFUNC;
    for (size_t k = 0; k < values->size; k++)
        if (!isfinite(values->data[k])) values->data[k] = 1e140;
    return GSL_SUCCESS;
}

/* The residuals at a point, and a step to each side of it in one parameter. */
typedef struct {
    gsl_vector *point;
    size_t rows;
    double *middle, *sides[2];
} stencil;

/* Gives how much the residuals bend over the step, relative to their change. */
static double probe(problem *state, const stencil *around, size_t parameter, double step) {
    double *moved = gsl_vector_ptr(around->point, parameter), change = 0, bend = 0;
    const double centre = *moved;
    for (int side = 0; side < 2; side++) {
        *moved = side ? centre + step : centre - step;
        evaluate(state, around->point, around->sides[side]);
    }
    *moved = centre;
    for (size_t row = 0; row < around->rows; row++) {
        const double fall = around->middle[row] - around->sides[0][row],
                     rise = around->sides[1][row] - around->middle[row];
        change += fabs(rise + fall);
        bend += fabs(rise - fall);
    }
    return bend / change;
}

/* A step in proportion to the parameter can jump over a narrow feature, such as a line's centre. So
 * it shrinks while the residuals bend, down to a few roundings, and the straightest is kept. */
static void differentiate(problem *state, const stencil *around, size_t parameter,
                          gsl_matrix *jacobian) {
    const double share = state->search->difference_step, straight = sqrt(share);
    const double first = share * fmax(0.01, fabs(gsl_vector_get(around->point, parameter)));
    double least_bend = INFINITY;
    for (int shrinks = 0; least_bend > straight && state->status == RILLE_OK; shrinks++) {
        const double step = ldexp(first, -2 * shrinks);
        if (step < 2 * share * share * first) return;
        const double bend = probe(state, around, parameter, step);
        if (shrinks > 0 && !(bend < least_bend)) continue;
        least_bend = bend;
        for (size_t row = 0; row < around->rows; row++) {
            const double slope = (around->sides[1][row] - around->sides[0][row]) / (2 * step);
            state->hit_edge |= !isfinite(slope);
            gsl_matrix_set(jacobian, row, parameter, isfinite(slope) ? slope : 0);
        }
    }
}

/* Central differences. GSL's own take steps in proportion to the parameter, which vanish near 0. */
static int jacobian_at(const gsl_vector *scaled, void *user, gsl_matrix *jacobian) {
    problem *state = user;
    RILLE_SCRATCH double *values = NULL;
    double moved[RILLE_MAX_PARAMETERS];
    const size_t rows = jacobian->size1;
    state->status = rille_host_allocate(3 * (int64_t)rows, sizeof *values, &values, state->err);
    if (state->status != RILLE_OK) return GSL_ENOMEM;
    gsl_vector_view point = gsl_vector_view_array(moved, scaled->size);
    gsl_vector_memcpy(&point.vector, scaled);
    const stencil around = {&point.vector, rows, values, {values + rows, values + 2 * rows}};
    state->hit_edge = false;
    evaluate(state, scaled, around.middle);
    for (size_t k = 0; k < scaled->size; k++) differentiate(state, &around, k, jacobian);
    return state->status == RILLE_OK ? GSL_SUCCESS : GSL_EBADFUNC;
}

static void free_workspace(gsl_multifit_nlinear_workspace **work) {
    gsl_multifit_nlinear_free(*work);
}

static void iterate_fit(problem *state, gsl_multifit_nlinear_workspace *work) {
    rille_search_result *result = state->result;
    while (state->status == RILLE_OK && !result->converged &&
           result->iterations < state->search->max_iterations) {
        int criterion;
        result->iterations++;
        const int status = gsl_multifit_nlinear_iterate(work);
        /* No step that helps means the minimum, to rounding. */
        result->converged =
            status == GSL_ENOPROG || gsl_multifit_nlinear_test(state->search->tolerance, 0, 0,
                                                               &criterion, work) == GSL_SUCCESS;
    }
    if (result->converged)
        result->reason = state->hit_edge ? "residuals are not finite nearby" : "converged";
    result->converged &= !state->hit_edge;
}

/* GSL zeroes the rows of parameters that it finds dependent, which would claim them exact. It
 * judges by the columns' lengths, so those are made equal. */
static void find_covariance(const problem *state, gsl_matrix *jacobian, double *covariance) {
    double scale[RILLE_MAX_PARAMETERS] = {0};
    const int64_t count = state->search->count;
    gsl_matrix_view matrix = gsl_matrix_view_array(covariance, count, count);
    for (int k = 0; k < count; k++) {
        gsl_vector_view column = gsl_matrix_column(jacobian, k);
        const double length = fmax(gsl_blas_dnrm2(&column.vector), DBL_MIN);
        gsl_vector_scale(&column.vector, 1 / length);
        scale[k] = state->scale[k] / length;
    }
    gsl_multifit_nlinear_covar(jacobian, 1e-9, &matrix.matrix);
    bool dependent = false;
    for (int k = 0; k < count; k++) dependent |= covariance[k * count + k] == 0;
    for (int64_t k = 0; k < count * count; k++)
        covariance[k] = dependent ? INFINITY : covariance[k] * scale[k / count] * scale[k % count];
}

rille_status rille_fit(const rille_search *search, int64_t residuals, double *covariance,
                       rille_search_result *result, rille_error *err) {
    problem state;
    RILLE_TRY(set_up(&state, search, result, err));
    if (residuals < search->count)
        return RILLE_INVALID(err, "%lld residuals cannot determine %d parameters",
                             (long long)residuals, search->count);
    if (residuals > LARGEST_JACOBIAN / search->count)
        return RILLE_INVALID(err, "residuals times parameters is at most 2^28");
    gsl_multifit_nlinear_parameters settings = gsl_multifit_nlinear_default_parameters();
    __attribute__((cleanup(free_workspace))) gsl_multifit_nlinear_workspace *work =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &settings, residuals, search->count);
    if (!work) return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
    gsl_multifit_nlinear_fdf function = {
        .f = residuals_at, .df = jacobian_at, .n = residuals, .p = search->count, .params = &state};
    const gsl_vector_view start = gsl_vector_view_array(state.start, search->count);
    gsl_multifit_nlinear_init(&start.vector, &function, work);
    RILLE_TRY(state.status);
    iterate_fit(&state, work);
    RILLE_TRY(state.status);
    gsl_blas_ddot(work->f, work->f, &result->value);
    unscale(&state, work->x, search->parameters);
    find_covariance(&state, gsl_multifit_nlinear_jac(work), covariance);
    return RILLE_OK;
}
