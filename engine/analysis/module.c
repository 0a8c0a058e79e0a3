/* The table of the searches' options; and minimising and fitting, from their options to their
 * records. */
#include "analysis/search.h"
#include "analysis/settings.h"

#include "core/module_template.h"

static const char *const minimum_cures[RILLE_STOP_REASONS] = {
    [RILLE_STOP_ITERATION_LIMIT] = "raise max_iterations, or start nearer",
    [RILLE_STOP_NO_MINIMUM] = "the function goes on falling; start nearer, or check its sign",
    [RILLE_STOP_SINGULAR] = ("the function is flat along some direction; start nearer, or drop a "
                             "parameter that it does not use"),
    [RILLE_STOP_INACCURATE] =
        ("rounding hides where the function is least (see info.error); drop a redundant parameter, "
         "subtract a large constant, or compute in float64"),
    [RILLE_STOP_NOT_FINITE] = ("the lowest point lies against a wall that involves several "
                               "parameters; choose parameters that have a bound each, or none")};

static const char *const fit_cures[RILLE_STOP_REASONS] = {
    [RILLE_STOP_ITERATION_LIMIT] = "raise max_iterations, or start nearer",
    [RILLE_STOP_SINGULAR] =
        "here the data do not fix every parameter; start nearer, or drop a redundant one",
    [RILLE_STOP_STAGNATION] = ("no step lowers the residuals, though their slopes say that one "
                               "should; start nearer, and check that the model is smooth"),
    [RILLE_STOP_NOT_FINITE] =
        ("the best point lies at the edge of where the residuals are finite; choose parameters "
         "that have no bounds, such as a logarithm")};

/* The search comes with its method's own defaults. */
static rille_status read_search(const char *group, const rille_options *options,
                                rille_search *search, rille_analysis_settings *settings,
                                rille_error *err) {
    RILLE_TRY(rille_analysis_settings_read(group, options, settings, err));
    if (rille_options_has(options, "tolerance")) search->tolerance = settings->tolerance;
    if (rille_options_has(options, "max_iterations"))
        search->max_iterations = settings->max_iterations;
    if (search->tolerance == 0 || isinf(search->tolerance) || search->max_iterations == 0)
        return RILLE_INVALID(err, "tolerance and max_iterations must be positive and finite");
    if (search->count >= 1 && search->count <= RILLE_SEARCH_MAX_PARAMETERS) return RILLE_OK;
    return RILLE_INVALID(err, "there must be 1 to %d parameters, not %d",
                         RILLE_SEARCH_MAX_PARAMETERS, search->count);
}

static rille_status record(const rille_search *search, const rille_search_result *result,
                           const char *const *cures, rille_info *info, rille_error *err) {
    RILLE_TRY(
        rille_info_set_list(info, "error", RILLE_FLOAT64, search->count, search->errors, err));
    rille_info_set_number(info, "iterations", (double)result->iterations);
    rille_info_set_number(info, "evaluations", (double)result->evaluations);
    info->stop = result->stop;
    if (cures[result->stop]) rille_error_set(&info->advice, "%s", cures[result->stop]);
    return rille_info_end(info, RILLE_OK);
}

rille_status rille_minimize(rille_objective f, void *user, int count, double *parameters,
                            const rille_options *options, rille_info *info, rille_error *err) {
    double errors[RILLE_SEARCH_MAX_PARAMETERS];
    rille_search search = {count,           parameters, f, user, 1e-8, 2000 * (count + 1LL),
                           .errors = errors};
    rille_search_result result;
    rille_info_start(info, &rille_analysis_module, "MinimumInfo");
    RILLE_TRY(read_search("MinimizeOptions", options, &search, &(rille_analysis_settings){0}, err));
    RILLE_TRY(rille_search_minimum(&search, &result, err));
    rille_info_set_number(info, "value", result.value);
    return record(&search, &result, minimum_cures, info, err);
}

/* Turns inv(J'J) into the covariance for residuals of that variance, and records it. */
static rille_status record_spread(rille_array *covariance, double variance, rille_info *info,
                                  rille_error *err) {
    const int64_t count = covariance->shape.length[0];
    double *entries = (double *)covariance->data, deviations[RILLE_SEARCH_MAX_PARAMETERS];
    for (int64_t k = 0; k < covariance->size; k++)
        if (isfinite(entries[k])) entries[k] *= variance;
    for (int64_t k = 0; k < count; k++) deviations[k] = sqrt(entries[k * (count + 1)]);
    rille_info_set_array(info, "covariance", covariance);
    return rille_info_set_list(info, "stderr", RILLE_FLOAT64, count, deviations, err);
}

rille_status rille_fit(rille_objective f, void *user, int count, double *parameters,
                       int64_t residuals, const rille_options *options, rille_info *info,
                       rille_error *err) {
    RILLE_OWNED rille_array *covariance = NULL;
    double errors[RILLE_SEARCH_MAX_PARAMETERS];
    rille_search search = {count, parameters, f, user, 1e-10, 500, .errors = errors};
    rille_analysis_settings settings;
    rille_search_result result;
    rille_info_start(info, &rille_analysis_module, "FitInfo");
    RILLE_TRY(read_search("ResidualOptions", options, &search, &settings, err));
    /* About the cube root of the rounding, which is best for a central difference. */
    search.difference_step = settings.dtype == rille_dtype_float32 ? 5e-3 : 6e-6;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(count, count), &covariance, err));
    RILLE_TRY(rille_search_fit(&search, residuals, (double *)covariance->data, &result, err));
    const double dof = (double)(residuals - count), found = dof > 0 ? result.value / dof : INFINITY;
    RILLE_TRY(record_spread(covariance, settings.absolute_sigma ? 1 : found, info, err));
    rille_info_set_number(info, "chi_square", result.value);
    rille_info_set_number(info, "dof", dof);
    return record(&search, &result, fit_cures, info, err);
}
