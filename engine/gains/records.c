/* What a solver tells its caller: of itself, and of each solve, with advice if that has failed. */
#include "gains/solver.h"
#include <stdio.h>

rille_stop rille_gains_graver(rille_stop a, rille_stop b) {
    static const int gravity[RILLE_STOP_REASONS] = {
        [RILLE_STOP_NO_DATA] = 0,    [RILLE_STOP_CONVERGED] = 1,       [RILLE_STOP_SINGULAR] = 2,
        [RILLE_STOP_STAGNATION] = 3, [RILLE_STOP_ITERATION_LIMIT] = 4, [RILLE_STOP_DIVERGED] = 5};
    return gravity[b] > gravity[a] ? b : a;
}

static void name_methods(rille_info *info, const rille_gains_solver *solver) {
    rille_info_set_choice(info, &rille_gains_module, "method", solver->settings.method);
    rille_info_set_choice(info, &rille_gains_module, "strategy",
                          (int)solver->work.batch.opts.strategy);
}

rille_status rille_gains_solver_describe(const rille_gains_solver *solver, rille_info *facts,
                                         RILLE_UNUSED rille_error *err) {
    rille_info_start(facts, &rille_gains_module, "GainSolverFacts");
    name_methods(facts, solver);
    rille_info_set_choice(facts, &rille_gains_module, "mode", solver->settings.mode);
    rille_info_set_number(facts, "nchan", solver->settings.nchan);
    rille_info_set_number(facts, "batches", solver->batches);
    rille_info_set_number(facts, "bytes",
                          (double)(solver->arena.bytes + rille_array_bytes(solver->next)));
    rille_info_set_array(facts, "times", solver->steps);
    return RILLE_OK;
}

static const char *cause_of(rille_stop stop, bool has_one_direction) {
    switch (stop) {
    case RILLE_STOP_NO_DATA:
        return "no sample is usable in all its products; look at the flags, weights and uv cuts, "
               "or try correlations = \"parallel\"";
    case RILLE_STOP_SINGULAR:
        if (has_one_direction)
            return "the data do not determine the gains, as when no baseline joins two groups of "
                   "antennas or a group has no triangle of baselines; solve such groups apart, or "
                   "raise solint or nchan";
        return "the data do not determine the gains, as when no baseline joins two groups of "
               "antennas, a group has no triangle of baselines, or directions look alike; solve "
               "such groups apart, merge such directions, or raise solint or nchan";
    case RILLE_STOP_STAGNATION:
        if (has_one_direction)
            return "the gains stopped improving before they were within the tolerance, as when "
                   "there is too little signal; flag such data, or raise solint, nchan or the "
                   "tolerance";
        return "the gains stopped improving before they were within the tolerance; merge "
               "directions that look alike, or raise solint, nchan or the tolerance";
    case RILLE_STOP_ITERATION_LIMIT:
        return "the gains were not yet shown to be within the tolerance; raise max_iterations, or "
               "give a better start";
    default:
        RILLE_ASSERT(stop == RILLE_STOP_DIVERGED);
        return "the gains overflowed; give a start of about their size, or a smaller step";
    }
}

/* As "in 1 of 3 blocks, first in block 2 at 101 MHz, ", unless all or none of them failed. */
static rille_phrase blocks_phrase(const rille_gains_plan *plan, const int32_t *reason) {
    static const char *const units[] = {"Hz", "kHz", "MHz", "GHz"};
    rille_phrase phrase = {""};
    int first = 0, count = 0, unit = 0;
    for (int k = plan->blocks - 1; k >= 0; k--)
        if (rille_gains_is_failure(reason[k])) first = k, count++;
    if (count == 0 || count == plan->blocks) return phrase;
    const int32_t *start = plan->block_start + first;
    double frequency = 0;
    for (int32_t k = start[0]; k < start[1]; k++) frequency += plan->frequency[k];
    frequency /= start[1] - start[0];
    for (; fabs(frequency) >= 1000 && unit + 1 < RILLE_COUNT_OF(units); unit++) frequency /= 1000;
    snprintf(phrase.text, sizeof phrase.text, "in %d of %d blocks, first in block %d at %.6g %s, ",
             count, plan->blocks, first + 1, frequency, units[unit]);
    return phrase;
}

static const char faint_cross_hands[] =
    "; the model's faint cross-hands hardly fix the phase between the polarisations, so give "
    "correlations = \"parallel\" if that phase is not needed";

/* Where a solve failed, why, and what to try. */
static void advise(const rille_gains_solver *solver, const rille_gains_result *result,
                   rille_info *info) {
    const int32_t *reason = (const int32_t *)result->reasons->data;
    rille_phrase intervals = {""}, blocks = {""};
    int first = 0, count = 0;
    for (int k = solver->intervals - 1; k >= 0; k--)
        if (reason[k] == (int32_t)info->stop) first = k, count++;
    if (count < solver->intervals)
        snprintf(intervals.text, sizeof intervals.text,
                 "in %d of %d intervals, first in number %d, ", count, solver->intervals,
                 first + 1);
    if (result->block_reasons)
        blocks = blocks_phrase(&solver->plan, (const int32_t *)result->block_reasons->data +
                                                  (int64_t)first * solver->plan.blocks);
    rille_error_set(&info->advice, "%s%s%s%s%s", intervals.text, blocks.text,
                    cause_of(info->stop, solver->plan.directions == 1),
                    *blocks.text ? "; or flag the channels there" : "",
                    result->has_faint_cross_hands ? faint_cross_hands : "");
}

rille_status rille_gains_record(const rille_gains_solver *solver, const rille_gains_result *result,
                                rille_info *info, rille_error *err) {
    RILLE_OWNED rille_array *measures = NULL;
    rille_stop stop = RILLE_STOP_NO_DATA;
    int64_t iterations = 0;
    double error = NAN;
    for (int32_t k = 0; k < solver->intervals; k++) {
        stop = rille_gains_graver(stop, ((const int32_t *)result->reasons->data)[k]);
        iterations = rille_larger(iterations, ((const int32_t *)result->iterations->data)[k]);
        error = fmax(error, ((const double *)result->errors->data)[k]);
    }
    RILLE_TRY(rille_array_slice(result->measures, 1, 0,
                                rille_smaller(iterations, solver->settings.max_iterations), 1,
                                &measures, err));
    info->stop = stop;
    name_methods(info, solver);
    if (!isnan(error)) rille_info_set_number(info, "error", error);
    rille_info_set_number(info, "iterations", (double)iterations);
    rille_info_set_number(info, "step", solver->settings.step);
    rille_info_set_array(info, "measures", measures);
    rille_info_set_array(info, "tec", result->tec);
    rille_info_set_array(info, "interval_iterations", result->iterations);
    rille_info_set_array(info, "interval_reasons", result->reasons);
    rille_info_set_array(info, "interval_errors", result->errors);
    rille_info_set_array(info, "block_reasons", result->block_reasons);
    if (stop != RILLE_STOP_CONVERGED) advise(solver, result, info);
    return RILLE_OK;
}
