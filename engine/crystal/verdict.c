/* Whether a run has converged, and what to try if it has not. */
#include "expr/formula.h"
#include "rille/numeric.h"

#include "crystal/settings.h"

static void advise(const rille_taylor_opts *opts, const rille_taylor_outcome *outcome,
                   rille_error *advice) {
    const char *other = opts->dtype == RILLE_FLOAT32 ? ", or use float64" : "";
    if (opts->database) other = ", a database with more rows, or the direct model";
    if (outcome->free_error > fmax(outcome->mean_error / 3, outcome->flow_error))
        rille_error_set(advice,
                        "the stress may be off by %.0f %%, since fewer than five systems slip and "
                        "rounding decides a part of it; use only its part along D, or scatter the "
                        "grains a little",
                        100 * outcome->error);
    else
        rille_error_set(advice,
                        "the stress may be off by %.0f %% at step %lld; take shorter steps%s",
                        100 * outcome->error, (long long)outcome->worst_step + 1, other);
}

/* A run in which all grains were solved does not wait for the device. */
static rille_status list_failures(const rille_taylor_outcome *outcome, int first, rille_array **out,
                                  rille_error *advice, rille_error *err) {
    RILLE_OWNED rille_array *places = NULL;
    rille_scalar earliest;
    if (outcome->first_failure == 0)
        return rille_array_create(outcome->failed->context, RILLE_INT64, RILLE_SHAPE(0), out, err);
    RILLE_TRY(rille_array_nonzero(outcome->failed, &places, err));
    RILLE_TRY(rille_array_item(places, 0, &earliest, err));
    rille_error_set(advice,
                    "%lld grain%s did not converge, from step %lld on; the first is grain %lld",
                    (long long)places->size, places->size == 1 ? "" : "s",
                    (long long)outcome->first_failure, (long long)earliest.integer + 1);
    return rille_compute("place + first", RILLE_TERMS({"place", places}, {"first", NULL, first}),
                         out, err);
}

rille_status rille_taylor_record(const rille_taylor_opts *opts, const rille_taylor_outcome *outcome,
                                 int first, rille_info *info, rille_error *err) {
    RILLE_OWNED rille_array *failed = NULL;
    RILLE_TRY(list_failures(outcome, first, &failed, &info->advice, err));
    rille_info_set_array(info, "failed", failed);
    rille_info_set_text(info, "model", opts->database ? "spectral" : "direct");
    if (opts->database)
        rille_info_set_text(info, "method", rille_lookup_method_name(outcome->lookup.method));
    rille_info_set_number(info, "order", outcome->lookup.layout.order);
    rille_info_set_number(info, "spline_error", outcome->lookup.error);
    rille_info_set_number(info, "error", outcome->error);
    rille_info_set_number(info, "mean_error", outcome->mean_error);
    rille_info_set_number(info, "flow_error", outcome->flow_error);
    rille_info_set_number(info, "texture_error", outcome->texture_error);
    const bool is_accurate = fmax(outcome->flow_error, outcome->mean_error) <= opts->accuracy;
    info->stop = is_accurate ? RILLE_STOP_CONVERGED : RILLE_STOP_INACCURATE;
    if (outcome->first_failure > 0) info->stop = RILLE_STOP_ITERATION_LIMIT;
    if (info->stop == RILLE_STOP_INACCURATE) advise(opts, outcome, &info->advice);
    return RILLE_OK;
}
