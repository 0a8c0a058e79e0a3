/* What a solver tells its caller: of itself, and of each solve, with advice if that has failed. */
#include "sparse/solver.h"
#include <stdio.h>
#include <string.h>

static void name_way(rille_info *info, rille_way way) {
    rille_info_set_choice(info, &rille_sparse_module, "method", way.method);
    rille_info_set_choice(info, &rille_sparse_module, "preconditioner", way.preconditioner);
}

static const char *word_for(const char *option, int choice) {
    return rille_module_row(&rille_sparse_module, RILLE_ROW_OPTION, option)->words[choice];
}

/* A refusal's message is cut where it turns from the cause to the cure. */
void rille_solver_note_failure(rille_sparse_solver *solver, rille_way way, const char *cause) {
    char *text = solver->choice.tried.message;
    const size_t used = strlen(text);
    const bool is_direct = way.method == rille_method_direct;
    snprintf(text + used, sizeof solver->choice.tried.message - used, "%s%s%s%s (%.*s)",
             used ? ", " : "", word_for("method", way.method), is_direct ? "" : " with ",
             is_direct ? "" : word_for("preconditioner", way.preconditioner),
             (int)strcspn(cause, ":;"), cause);
}

rille_status rille_sparse_solver_describe(const rille_sparse_solver *solver, rille_info *facts,
                                          rille_error *err) {
    int64_t multigrid_bytes;
    rille_info_start(facts, &rille_sparse_module, "SolverFacts");
    name_way(facts, rille_solver_way(solver));
    rille_info_set_choice(facts, &rille_sparse_module, "fallback", solver->opts.fallback);
    rille_direct_describe(solver->direct, facts);
    rille_info_set_text(facts, "dtype", rille_dtype_name(rille_solver_dtype(solver)));
    rille_info_set_number(facts, "levels", (double)solver->levels);
    rille_info_set_number(facts, "replaced_zeros", (double)solver->replaced_zeros);
    rille_info_set_number(facts, "analysis_seconds", solver->analysis_seconds);
    rille_info_set_number(facts, "update_seconds", solver->update_seconds);
    RILLE_TRY(rille_multilevel_describe(solver->multilevel, facts, &multigrid_bytes, err));
    rille_info_set_number(facts, "bytes", (double)(solver->arena.bytes + multigrid_bytes));
    return RILLE_OK;
}

/* What to try where the method makes no headway. */
static const char *other_ways(rille_way way, const rille_sparse_solver *solver) {
    const bool has_fallen_back = *solver->choice.tried.message;
    if (solver->callbacks.precondition.apply)
        return "try a better 'precondition'; unless it is one fixed linear map, it needs "
               "method = 'fgmres'";
    if (solver->is_matrix_free)
        return "check that the operator is linear, and give it a preconditioner, as the option "
               "'precondition' or 'P'";
    if (solver->direct) return "check the model for a part that nothing holds in place";
    if (has_fallen_back && solver->opts.fallback == rille_fallback_both)
        return "allow the direct method more 'memory', or give a 'precondition' that suits the "
               "equations; info.tried says what else has failed";
    if (solver->opts.fallback == rille_fallback_both)
        return way.preconditioner == rille_preconditioner_amg ||
                       way.preconditioner == rille_preconditioner_cpr
                   ? "try method = 'direct'"
                   : "try method = 'direct', or preconditioner = 'amg' or for blocks 'cpr'";
    if (way.method == rille_method_cg)
        return way.preconditioner == rille_preconditioner_amg || has_fallen_back
                   ? "try method = 'direct', or for a symmetric matrix 'minres'"
                   : "if the matrix is definite try preconditioner = 'amg', and else method = "
                     "'direct' or 'minres'";
    return "try method = 'direct', or name no method, preconditioner or option of the factors, "
           "so that Rille chooses";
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
    const char *ways = other_ways(outcome->way, solver);
    const char *wider = solver->single ? "solve in float64, or " : "";
    if (outcome->is_nonlinear) {
        ADVISE("the function is not linear in x: move any constant term, such as a boundary value, "
               "into b, and scale the step of a finite difference by 1 / |x|");
        return;
    }
    if (outcome->imbalance != 0) {
        rille_error_set(advice,
                        "the system is closed, so no x meets this b, which does not sum to zero "
                        "but to %.2g of the sum of its magnitudes; %sbalance the sources, subtract "
                        "the mean of b, or fix x somewhere",
                        outcome->imbalance, wider);
        return;
    }
    switch (outcome->stop) {
    case RILLE_STOP_ITERATION_LIMIT: ADVISE("raise max_iterations, or %s", ways); break;
    case RILLE_STOP_STAGNATION:
        ADVISE("rounding allows no less; %sraise the tolerance above that", wider);
        break;
    case RILLE_STOP_DIVERGED:
        ADVISE("it then grew, so x is the best iterate; check that there is a solution; %s", ways);
        break;
    case RILLE_STOP_BREAKDOWN:
        if (outcome->way.method == rille_method_cg)
            ADVISE("the matrix or its preconditioner is not definite; %s", ways);
        else if (outcome->way.method == rille_method_minres)
            ADVISE("the matrix is singular, or its preconditioner is not positive definite, as "
                   "'scaling' always is; %s",
                   ways);
        else
            ADVISE("the method then divided by zero; check that there is a solution; %s", ways);
        break;
    case RILLE_STOP_NOT_FINITE:
        ADVISE("look for NaN, infinity or overflow in the matrix and in b");
        break;
    case RILLE_STOP_SINGULAR:
        if (outcome->has_no_solution)
            ADVISE("the matrix is singular to working precision, and no x meets this b; %s%s",
                   wider, ways);
        else
            ADVISE("but the matrix is singular to working precision, so other x do as well; if any "
                   "will do, give rule = 'residual'");
        break;
    default:
        RILLE_ASSERT(outcome->stop == RILLE_STOP_INACCURATE);
        ADVISE("but the matrix is so ill-conditioned that %s%s%s; if only the residual matters, "
               "give rule = 'residual'",
               hidden_error(outcome->error).text, wider, ways);
    }
}

/* A record only points to its texts, so this one lies in an array of the record's own. */
static rille_status record_tried(const char *tried, rille_info *info, rille_error *err) {
    RILLE_TRY(rille_info_set_list(info, "tried_bytes", RILLE_UINT8, (int64_t)strlen(tried) + 1,
                                  tried, err));
    rille_info_set_text(info, "tried", rille_info_array(info, "tried_bytes")->data);
    return RILLE_OK;
}

rille_status rille_outcome_record(const rille_outcome *outcome, const rille_sparse_solver *solver,
                                  rille_info *info, rille_error *err) {
    const char *tried = solver->choice.tried.message;
    if (*tried) RILLE_TRY(record_tried(tried, info, err));
    const double iterations = outcome->iterations;
    info->stop = outcome->stop;
    name_way(info, outcome->way);
    rille_info_set_array(info, "history", outcome->history);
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
    return RILLE_OK;
}
