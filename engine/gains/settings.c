/* The table of the solver's options, the defaults that depend on the problem, and the checks that
 * involve more than one option. */
#include "gains/solver.h"

#include "core/module_template.h"

#define SAME(constant, choice) _Static_assert((int)(constant) == (int)(choice), #choice)
SAME(RILLE_SCALAR, rille_mode_scalar);
SAME(RILLE_FULL_JONES, rille_mode_full_jones);
SAME(RILLE_TEC, rille_mode_tec);
SAME(RILLE_TEC_AND_PHASE, rille_mode_tec_and_phase);
SAME(RILLE_PARALLEL_HANDS, rille_correlations_parallel);
SAME(RILLE_MEAN_CORRELATION, rille_correlations_mean);
SAME(RILLE_BY_SUMS, rille_strategy_sums);
SAME(RILLE_BY_DATA, rille_strategy_data);

static bool is_tec(const rille_gains_settings *settings) {
    return settings->mode == rille_mode_tec || settings->mode == rille_mode_tec_and_phase;
}

static rille_status check_order(const char *quantity, double least, double most, rille_error *err) {
    if (least <= most) return RILLE_OK;
    return RILLE_INVALID(err, "min_%s must be from 0 to max_%s, which is %g, not %g", quantity,
                         quantity, most, least);
}

static rille_status check_together(const rille_gains_settings *given, rille_error *err) {
    const bool is_full = given->mode == rille_mode_full_jones;
    RILLE_TRY(check_order("iterations", given->min_iterations, given->max_iterations, err));
    RILLE_TRY(check_order("uv", given->min_uv, given->max_uv, err));
    RILLE_TRY(check_order("length", given->min_length, given->max_length, err));
    if (given->phase_only && given->amplitude_only)
        return RILLE_INVALID(err, "choose phase_only or amplitude_only, and not both");
    if ((is_full && given->phase_only) || ((is_full || is_tec(given)) && given->amplitude_only))
        return RILLE_INVALID(err,
                             "phase_only and amplitude_only are for scalar and diagonal gains");
    return RILLE_OK;
}

rille_status rille_gains_read_settings(const rille_options *options, int64_t products,
                                       rille_gains_settings *settings, rille_error *err) {
    RILLE_TRY(rille_settings_fill(&rille_gains_module, "GainPlanOptions", options, settings, err));
    if (!rille_options_has(options, "mode") &&
        (products == 1 || settings->correlations == rille_correlations_mean))
        settings->mode = rille_mode_scalar;
    if (!rille_options_has(options, "nchan") && is_tec(settings)) settings->nchan = 1;
    static const char *const parts[] = {"smoothness_reference", "smoothness_exponent",
                                        "smoothness_directions", "smoothness_antennas"};
    for (int k = 0; k < RILLE_COUNT_OF(parts); k++)
        if (rille_options_has(options, parts[k]) && !rille_options_has(options, "smoothness"))
            return RILLE_INVALID(err, "%s needs the option smoothness", parts[k]);
    /* DP3 stops a solve that stalls. Acceleration makes the measures too uneven for its test. */
    if (!rille_options_has(options, "stall"))
        settings->may_stall = settings->method == rille_method_plain;
    return check_together(settings, err);
}

rille_gains_opts rille_gains_kernel_opts(const rille_gains_settings *settings) {
    return (rille_gains_opts){.mode = (rille_gains_mode)settings->mode,
                              .correlations = (rille_gains_correlations)settings->correlations,
                              .strategy = (rille_gains_strategy)settings->strategy,
                              .phase_only = settings->phase_only || is_tec(settings),
                              .amplitude_only = settings->amplitude_only,
                              .anderson = settings->method == rille_method_anderson,
                              .step = settings->step,
                              .tolerance = settings->tolerance,
                              .stall = settings->may_stall ? settings->stall : 0,
                              .min_iterations = settings->min_iterations,
                              .max_iterations = settings->max_iterations,
                              .min_uv = settings->min_uv,
                              .max_uv = settings->max_uv,
                              .min_length = settings->min_length,
                              .max_length = settings->max_length,
                              .min_fraction = settings->min_fraction,
                              .smoothness = {settings->smoothness, settings->smoothness_truncate}};
}
