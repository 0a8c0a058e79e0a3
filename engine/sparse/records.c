/* What a solver tells its caller: of itself, and of each solve, with advice if that has failed. */
#include "sparse/solver.h"
#include <stdio.h>

static void name_methods(rille_info *info, const rille_sparse_solver *solver) {
    rille_info_set_choice(info, &rille_sparse_module, "method", solver->opts.method);
    rille_info_set_choice(info, &rille_sparse_module, "preconditioner",
                          solver->opts.preconditioner);
}

rille_status rille_sparse_solver_describe(const rille_sparse_solver *solver, rille_info *facts,
                                          rille_error *err) {
    int64_t multigrid_bytes;
    rille_info_start(facts, &rille_sparse_module, "SolverFacts");
    name_methods(facts, solver);
    rille_info_set_text(facts, "dtype", rille_dtype_name(rille_solver_dtype(solver)));
    rille_info_set_number(facts, "levels", (double)solver->levels);
    rille_info_set_number(facts, "replaced_zeros", (double)solver->replaced_zeros);
    rille_info_set_number(facts, "analysis_seconds", solver->analysis_seconds);
    rille_info_set_number(facts, "update_seconds", solver->update_seconds);
    RILLE_TRY(rille_multilevel_describe(solver->multilevel, facts, &multigrid_bytes, err));
    rille_info_set_number(facts, "bytes", (double)(solver->arena.bytes + multigrid_bytes));
    return RILLE_OK;
}

/* What to try where the method makes no headway. Incomplete factors can be unstable, or indefinite
 * though the matrix is not, and Jacobi's cannot. */
static rille_phrase other_ways(const rille_sparse_solver *solver) {
    const int method = solver->opts.method, preconditioner = solver->opts.preconditioner;
    const bool is_incomplete = preconditioner != rille_preconditioner_jacobi &&
                               preconditioner != rille_preconditioner_none;
    const char *other = is_incomplete ? "preconditioner = 'jacobi'" : "preconditioner = 'ilu0'",
               *general = method == rille_method_bicgstab ? "method = 'gmres'" : "a larger restart";
    rille_phrase ways;
    if (solver->callbacks.precondition.apply)
        snprintf(ways.text, sizeof ways.text,
                 "try a better 'precondition'; unless it is one fixed linear map, it needs "
                 "method = 'fgmres'");
    else if (solver->is_matrix_free)
        snprintf(ways.text, sizeof ways.text,
                 "check that the operator is linear, and give it a preconditioner, as the option "
                 "'precondition' or 'P'");
    else if (method == rille_method_cg)
        snprintf(ways.text, sizeof ways.text,
                 "if the matrix is positive definite try %s, and else method = 'gmres'", other);
    else
        snprintf(ways.text, sizeof ways.text,
                 "for a positive definite matrix try method = 'cg', with preconditioner = 'ilu0' "
                 "or else 'jacobi'; for another try %s, or %s",
                 general, other);
    return ways;
}

/* A result is accepted if its error is below the square root of the tolerance. */
static rille_phrase hidden_error(double error) {
    rille_phrase phrase = {"the error of x could not be bounded; "};
    if (error < 0.1)
        snprintf(phrase.text, sizeof phrase.text,
                 "x may be off by %.2g of its size; if that will do, give tolerance = %.0e; else ",
                 error, 4 * error * error);
    else if (!isnan(error))
        snprintf(phrase.text, sizeof phrase.text, "x may be off by %.2g of its size; ", error);
    return phrase;
}

#define ADVISE(format, ...)                                                                        \
    rille_error_set(advice, "the residual fell to %.2g; " format,                                  \
                    outcome->reduction __VA_OPT__(, ) __VA_ARGS__)

static void advise(const rille_outcome *outcome, const rille_sparse_solver *solver,
                   rille_error *advice) {
    const rille_phrase ways = other_ways(solver);
    const char *wider = solver->single ? "solve in float64, or " : "";
    if (outcome->is_nonlinear) {
        ADVISE("the function is not linear in x: move any constant term, such as a boundary value, "
               "into b, and scale the step of a finite difference by 1 / |x|");
        return;
    }
    switch (outcome->stop) {
    case RILLE_STOP_ITERATION_LIMIT: ADVISE("raise max_iterations, or %s", ways.text); break;
    case RILLE_STOP_STAGNATION:
        ADVISE("rounding allows no less; %sraise the tolerance above that", wider);
        break;
    case RILLE_STOP_DIVERGED:
        ADVISE("it then grew, so x is the best iterate; check that there is a solution; %s",
               ways.text);
        break;
    case RILLE_STOP_BREAKDOWN:
        if (solver->opts.method == rille_method_cg)
            ADVISE("the matrix or its preconditioner is not positive definite; %s", ways.text);
        else
            ADVISE("the method then divided by zero; check that there is a solution; %s",
                   ways.text);
        break;
    case RILLE_STOP_NOT_FINITE:
        ADVISE("look for NaN, infinity or overflow in the matrix and in b");
        break;
    case RILLE_STOP_SINGULAR:
        ADVISE("but the matrix is singular to working precision, so other x do as well; if any "
               "will do, give rule = 'residual'");
        break;
    default:
        RILLE_ASSERT(outcome->stop == RILLE_STOP_INACCURATE);
        ADVISE("but the matrix is so ill-conditioned that %s%s%s; if only the residual matters, "
               "give rule = 'residual'",
               hidden_error(outcome->error).text, wider, ways.text);
    }
}

void rille_outcome_record(const rille_outcome *outcome, const rille_sparse_solver *solver,
                          rille_info *info) {
    const double iterations = outcome->iterations;
    info->stop = outcome->stop;
    name_methods(info, solver);
    if (!isnan(outcome->error)) rille_info_set_number(info, "error", outcome->error);
    rille_info_set_number(info, "closed", outcome->is_closed);
    rille_info_set_number(info, "iterations", iterations);
    rille_info_set_number(info, "check_iterations", outcome->check_iterations);
    rille_info_set_number(info, "reduction", outcome->reduction);
    rille_info_set_number(info, "true_reduction", outcome->true_reduction);
    rille_info_set_number(info, "rate",
                          iterations > 0 ? pow(outcome->reduction, 1 / iterations) : 0);
    rille_info_set_number(info, "restarts", outcome->restarts);
    if (outcome->stop != RILLE_STOP_CONVERGED) advise(outcome, solver, &info->advice);
}
