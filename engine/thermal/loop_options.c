/* The options of integrators and of rules, with the defaults that depend on other options. */
#include "expr/copy.h"
#include "thermal/settings.h"

static rille_status read_window(const rille_array *window, double *low, double *high,
                                rille_error *err) {
    RILLE_OWNED rille_array *ends = NULL;
    if (!window) return RILLE_OK;
    if (!rille_shape_equal(window->shape, RILLE_SHAPE(2)))
        return RILLE_INVALID(err, "a window is {low, high}");
    RILLE_TRY(rille_array_fetch(window, RILLE_FLOAT64, &ends, err));
    *low = ((const double *)ends->data)[0], *high = ((const double *)ends->data)[1];
    if (*low >= 0 && *low <= *high && *high > 0 && isfinite(*high)) return RILLE_OK;
    return RILLE_INVALID(err, "a window is {low, high}, with 0 <= low <= high and high > 0");
}

static rille_rule_kind fixed_rule_of(const rille_options *options,
                                     const rille_thermal_settings *given) {
    static const rille_rule_kind kinds[] = {[rille_rule_gauss] = RILLE_GAUSS_RULE,
                                            [rille_rule_wide] = RILLE_WIDE_RULE,
                                            [rille_rule_finite] = RILLE_FINITE_RULE};
    return given->window && !rille_options_has(options, "rule") ? RILLE_WIDE_RULE
                                                                : kinds[given->rule];
}

rille_status rille_matsubara_read(const rille_options *options, rille_matsubara_opts *opts,
                                  rille_error *err) {
    rille_thermal_settings given;
    RILLE_TRY(rille_thermal_settings_read("ThermalRuleOptions", options, &given, err));
    *opts = (rille_matsubara_opts){fixed_rule_of(options, &given),
                                   given.statistics == rille_statistics_fermion, given.frequencies,
                                   given.digits, given.T};
    RILLE_TRY(rille_options_require(options, "T", err));
    if (opts->kind == RILLE_WIDE_RULE) RILLE_TRY(rille_options_require(options, "window", err));
    if (opts->kind == RILLE_FINITE_RULE) RILLE_TRY(rille_options_require(options, "support", err));
    if (opts->kind != RILLE_WIDE_RULE && opts->count == 0) opts->count = RILLE_USUAL_FREQUENCIES;
    RILLE_TRY(read_window(given.window, &opts->low, &opts->high, err));
    if (given.support > 0) opts->high = given.support;
    return RILLE_OK;
}

/* A wide rule with no count takes its size from the tolerance. */
static bool heeds_tolerance(const rille_loop_opts *opts) {
    const bool has_count = opts->frequencies > 0 || opts->rule == RILLE_GAUSS_RULE ||
                           opts->rule == RILLE_FINITE_RULE,
               has_angles = (opts->angles < 1 || opts->theta_nodes > 0) &&
                            (opts->angles < 2 || opts->phi_nodes > 0);
    return !(opts->radial > 0 && has_count && has_angles);
}

static rille_status check_tolerance(const rille_loop_opts *opts, rille_error *err) {
    const double rounding = rille_loop_rounding(opts->real);
    if (!heeds_tolerance(opts))
        return RILLE_INVALID(
            err, "a fixed rule has no tolerance; give node counts, or a tolerance, but not both");
    if (opts->tolerance >= 4 * rounding && opts->tolerance < 1) return RILLE_OK;
    return RILLE_INVALID(err, "in this precision, tolerance must be from %.1g to 1, not %g",
                         4.2 * rounding, opts->tolerance);
}

rille_status rille_loop_read(const rille_options *options, rille_loop_opts *opts,
                             rille_error *err) {
    rille_thermal_settings given;
    RILLE_TRY(rille_thermal_settings_read("ThermalIntegratorOptions", options, &given, err));
    if (given.tolerance_of_each) return RILLE_INVALID(err, "an integrator's tolerance is a number");
    const bool is_single = given.dtype == rille_dtype_float32,
               has_rule = given.frequencies > 0 || rille_options_has(options, "rule");
    *opts =
        (rille_loop_opts){.real = is_single ? RILLE_FLOAT32 : RILLE_FLOAT64,
                          .dimension = given.d,
                          .x_extent = given.x_extent,
                          .is_fermionic = given.statistics == rille_statistics_fermion,
                          .angles = given.angles,
                          .rule = has_rule ? fixed_rule_of(options, &given) : RILLE_ADAPTIVE_RULE,
                          .tolerance = is_single ? 1e-4 : 1e-10,
                          .most_nodes = given.angles > 0 ? 1e9 : 3e7,
                          .radial = given.radial,
                          .frequencies = given.frequencies,
                          .theta_nodes = given.theta_nodes,
                          .phi_nodes = given.phi_nodes};
    if (given.max_nodes > 0) opts->most_nodes = given.max_nodes;
    RILLE_TRY(read_window(given.window, &opts->low, &opts->high, err));
    if (!rille_options_has(options, "tolerance")) return RILLE_OK;
    opts->tolerance = given.tolerance;
    return check_tolerance(opts, err);
}

rille_status rille_integrator_check(const rille_options *options, rille_info *facts,
                                    rille_error *err) {
    rille_loop_opts opts;
    rille_info_start(facts, &rille_thermal_module, "IntegratorFacts");
    RILLE_TRY(rille_loop_read(options, &opts, err));
    rille_info_set_text(facts, "statistics", opts.is_fermionic ? "fermion" : "boson");
    rille_info_set_number(facts, "d", opts.dimension);
    rille_info_set_number(facts, "angles", opts.angles);
    rille_info_set_number(facts, "tolerance", opts.tolerance);
    rille_info_set_text(facts, "dtype", rille_dtype_name(opts.real));
    rille_info_set_number(facts, "fixed",
                          opts.rule != RILLE_ADAPTIVE_RULE || opts.radial || opts.theta_nodes ||
                              opts.phi_nodes);
    return RILLE_OK;
}
