/* Which method and preconditioner a system gets, where the caller has not named them. */
#include "sparse/solver.h"

#define WAY(method, preconditioner)                                                                \
    { rille_method_##method, rille_preconditioner_##preconditioner }

/* A way suits a matrix that has all the traits of `needs`, and none of `excludes`. */
typedef struct {
    rille_way way;
    int needs, excludes;
} rule;

/* Each list goes from the cheapest way to the surest, and ends with a rule that needs everything.
 * Those after the direct method are for systems too large for it. */
#define END                                                                                        \
    { .needs = -1 }
static const rule of_both[] = {
    {WAY(bicgstab, ilu0), RILLE_BLOCKS},
    {WAY(cg, amg), RILLE_DEFINITE},
    {WAY(bicgstab, cpr), RILLE_BLOCKS, RILLE_SYMMETRIC},
    {WAY(bicgstab, ilu0), RILLE_DIAGONAL, RILLE_BLOCKS | RILLE_SYMMETRIC},
    {WAY(bicgstab, amg), RILLE_ONE_SIGN, RILLE_BLOCKS | RILLE_SYMMETRIC},
    {WAY(direct, none)},
    {WAY(cg, ic), RILLE_DEFINITE},
    {WAY(bicgstab, ilu0), RILLE_DIAGONAL | RILLE_SYMMETRIC, RILLE_BLOCKS},
    {WAY(minres, scaling), RILLE_SYMMETRIC},
    {WAY(gmres, ilu), 0, RILLE_SYMMETRIC},
    {WAY(gmres, scaling), 0, RILLE_SYMMETRIC | RILLE_DIAGONAL},
    END};

/* For a method that has been named, of which these give only the preconditioner. */
static const rule for_cg[] = {{WAY(cg, amg)}, {WAY(cg, ic)}, {WAY(cg, jacobi)}, END};
static const rule for_minres[] = {{WAY(minres, scaling)}, END};
static const rule for_direct[] = {{WAY(direct, none)}, END};
static const rule for_others[] = {{WAY(gmres, ilu0)},
                                  {WAY(gmres, cpr), RILLE_BLOCKS},
                                  {WAY(gmres, amg), RILLE_ONE_SIGN, RILLE_BLOCKS},
                                  {WAY(gmres, ilu)},
                                  {WAY(gmres, scaling), 0, RILLE_DIAGONAL},
                                  END};

/* For a preconditioner that has been named, of which these give only the method. */
static const rule for_definite[] = {{WAY(cg, amg), RILLE_DEFINITE}, {WAY(bicgstab, amg)}, END};
static const rule for_scaling[] = {
    {WAY(minres, scaling), RILLE_SYMMETRIC}, {WAY(gmres, scaling)}, END};
static const rule for_any[] = {{WAY(bicgstab, ilu0)}, END};

static const rule *rules_for(rille_way way, int open) {
    if (open == rille_fallback_both) return of_both;
    if (open == rille_fallback_method) switch (way.preconditioner) {
        case rille_preconditioner_amg:
        case rille_preconditioner_ic: return for_definite;
        case rille_preconditioner_scaling: return for_scaling;
        default: return for_any;
        }
    switch (way.method) {
    case rille_method_cg: return for_cg;
    case rille_method_minres: return for_minres;
    case rille_method_direct: return for_direct;
    default: return for_others;
    }
}

/* A rule's way in what is open, and the present one in the rest. */
static rille_way follow(const rule *chosen, rille_way way, int open) {
    if (open & rille_fallback_method) way.method = chosen->way.method;
    if (open & rille_fallback_preconditioner) way.preconditioner = chosen->way.preconditioner;
    return way;
}

static bool suits(const rule *candidate, int traits) {
    return (traits & candidate->needs) == candidate->needs && !(traits & candidate->excludes);
}

static int traits_of(rille_survey found, double unknowns, bool is_whole) {
    const bool has_one_sign = found.positive == unknowns || found.negative == unknowns,
               is_symmetric = is_whole && found.asymmetric == 0;
    int traits = isnan(found.excess) ? 0 : RILLE_SOUND;
    if (found.positive + found.negative == unknowns) traits |= RILLE_DIAGONAL;
    if (has_one_sign) traits |= RILLE_ONE_SIGN;
    if (is_symmetric) traits |= RILLE_SYMMETRIC;
    if (is_symmetric && has_one_sign && found.excess >= 0) traits |= RILLE_DEFINITE;
    return traits;
}

rille_status rille_solver_survey(const rille_sparse_solver *solver, rille_survey_job job,
                                 int *traits, rille_error *err) {
    __attribute__((cleanup(rille_arena_clear))) rille_arena arena = {solver->arena.context};
    rille_queue queue = RILLE_QUEUE_FOR(solver, arena.context, err);
    rille_survey found;
    job.may_have_empty_rows = rille_solver_has_unformed(solver);
    RILLE_TRY(RILLE_RESERVE(&arena, 1, &job.survey, err));
    RILLE_TRY(RILLE_RESERVE(&arena, 2L * RILLE_MOST_PARTS, &queue.parts, err));
    RILLE_TRY(RILLE_TAKE(&arena, 2, &queue.arrivals, err));
    RILLE_QUEUE_SOLVER(&queue, survey, &job, job.pattern.rows, 2);
    RILLE_TRY(rille_queue_download(&queue, &found, job.survey, sizeof found));
    *traits = traits_of(found, (double)solver->length, !job.may_have_empty_rows) |
              (job.block > 1 ? RILLE_BLOCKS : 0);
    return RILLE_OK;
}

static rille_status survey(const rille_sparse_solver *solver, const rille_sparse *matrix,
                           int *traits, rille_error *err) {
    const rille_survey_job job = {{matrix->block_columns, (int32_t *)matrix->device_start->data,
                                   (int32_t *)matrix->device_column->data},
                                  matrix->block,
                                  matrix->values->data,
                                  matrix->values->dtype == RILLE_FLOAT32};
    return rille_solver_survey(solver, job, traits, err);
}

/* No way can solve with a matrix that is not sound. */
rille_status rille_solver_plan(const rille_sparse_solver *solver, const rille_sparse *matrix,
                               int fallback, rille_plan *plan, rille_error *err) {
    const rille_way own = rille_solver_way(solver);
    int traits;
    *plan = (rille_plan){0};
    RILLE_TRY(survey(solver, matrix, &traits, err));
    if (!(traits & RILLE_SOUND)) return RILLE_OK;
    for (const rule *at = rules_for(own, fallback); at->needs >= 0; at++) {
        if (!suits(at, traits)) continue;
        const rille_way way = follow(at, own, fallback);
        RILLE_ASSERT(plan->count < RILLE_COUNT_OF(plan->ways));
        plan->ways[plan->count++] = way;
        if (rille_way_equal(way, own)) plan->next = plan->count;
    }
    return RILLE_OK;
}

/* The numbers and words among the options, by which a later way knows what was named. */
static rille_status keep_named(rille_sparse_solver *solver, const rille_options *options,
                               rille_error *err) {
    const rille_module *module = &rille_sparse_module;
    RILLE_TRY(rille_options_open(module, rille_options_first(options), &solver->choice.named, err));
    for (int k = 0; options && k < module->count; k++)
        if (module->rows[k].type <= RILLE_TYPE_CHOICE)
            solver->choice.named->values[k] = options->values[k];
    if (!solver->opts.near_null || !solver->opts.fallback) return RILLE_OK;
    return rille_options_set_array(solver->choice.named, "near_null", solver->opts.near_null, err);
}

/* Whether the options ask for incomplete factors, or for something that only they can do. */
static bool implies_factors(const rille_sparse_settings *opts, const rille_options *options) {
    return opts->P || opts->partition || opts->precision == rille_precision_mixed ||
           rille_options_has(options, "replace_zeros") || rille_options_has(options, "ordering") ||
           rille_options_has(options, "fill");
}

/* The preconditioner that other options imply; -1 if they leave it open. */
static int implied_preconditioner(const rille_sparse_solver *solver, const rille_options *options) {
    const rille_sparse_settings *opts = &solver->opts;
    const bool needs_definite =
        opts->method == rille_method_cg || opts->method == rille_method_minres;
    if (rille_options_has(options, "preconditioner")) return opts->preconditioner;
    if (opts->precondition.apply || opts->method == rille_method_direct ||
        (solver->is_matrix_free && !opts->P))
        return rille_preconditioner_none;
    if (opts->near_null) return rille_preconditioner_amg;
    if (!implies_factors(opts, options)) return -1;
    if (needs_definite) return rille_preconditioner_ic;
    return opts->fill > 0 ? rille_preconditioner_ilu : rille_preconditioner_ilu0;
}

static rille_status check_way(const rille_sparse_solver *solver, const rille_options *options,
                              rille_error *err) {
    const rille_sparse_settings *opts = &solver->opts;
    const int kind = opts->preconditioner;
    const bool is_direct = opts->method == rille_method_direct,
               has_none = kind == rille_preconditioner_none,
               has_slices =
                   kind != rille_preconditioner_amg && kind != rille_preconditioner_scaling;
    if (is_direct && (!has_none || opts->precondition.apply || implies_factors(opts, options)))
        return RILLE_INVALID(err, "the method 'direct' factorises A completely, so it takes no "
                                  "preconditioner and no option of the incomplete factors");
    if (solver->is_matrix_free && (is_direct || !has_none) &&
        (!has_slices || kind == rille_preconditioner_cpr || !opts->P || opts->P->block > 1))
        return RILLE_INVALID(err,
                             "that %s needs a matrix as A; give one that is near the "
                             "operator, and the operator as the option 'multiply'",
                             is_direct ? "method" : "preconditioner");
    if (kind == rille_preconditioner_scaling && implies_factors(opts, options))
        return RILLE_INVALID(err, "the preconditioner 'scaling' takes no option of the factors");
    if (opts->method == rille_method_minres && kind == rille_preconditioner_cpr)
        return RILLE_INVALID(err, "CPR is not symmetric, so MINRES cannot use it");
    return RILLE_OK;
}

/* A solver can be set up again only from A, its wells and a near-null space. */
static rille_status settle_fallback(rille_sparse_solver *solver, const rille_options *options,
                                    int open, rille_error *err) {
    rille_sparse_settings *opts = &solver->opts;
    const bool is_fixed = implies_factors(opts, options) || opts->precondition.apply ||
                          solver->is_matrix_free || opts->rule == rille_rule_flow;
    if (rille_options_has(options, "fallback"))
        return is_fixed && opts->fallback
                   ? RILLE_INVALID(err, "'fallback' needs a matrix, and cannot go with the rule "
                                        "'flow', 'precondition' or options of the factors")
                   : RILLE_OK;
    const bool has_others = open && rules_for(rille_solver_way(solver), open)[1].needs >= 0;
    opts->fallback = !is_fixed && has_others && !opts->weights ? open : rille_fallback_none;
    return RILLE_OK;
}

/* Flow's rule stands for Flow's method. The caller's function need not be as symmetric as A is. */
rille_status rille_solver_choose(rille_sparse_solver *solver, const rille_sparse *matrix,
                                 const rille_options *options, rille_error *err) {
    rille_sparse_settings *opts = &solver->opts;
    const int implied = implied_preconditioner(solver, options);
    const bool has_method = rille_options_has(options, "method") || opts->multiply.apply ||
                            solver->is_matrix_free ||
                            (implied < 0 && opts->rule == rille_rule_flow);
    const int open = (has_method ? 0 : rille_fallback_method) |
                     (implied < 0 ? rille_fallback_preconditioner : 0);
    if (implied >= 0) opts->preconditioner = implied;
    const rule *first = rules_for(rille_solver_way(solver), open);
    int traits = matrix->block > 1 ? RILLE_BLOCKS : 0;
    if (open && !suits(first, traits)) {
        RILLE_TRY(survey(solver, matrix, &traits, err));
        while (!suits(first, traits)) first++;
        if (!(traits & RILLE_SOUND)) first = for_any; /* whose pivots name the row at fault */
    }
    const rille_way way = follow(first, rille_solver_way(solver), open);
    opts->method = way.method, opts->preconditioner = way.preconditioner;
    solver->choice.trusted = way;
    RILLE_TRY(check_way(solver, options, err));
    RILLE_TRY(settle_fallback(solver, options, open, err));
    return keep_named(solver, options, err);
}
