/* The call for a run: checking what it is given, and settling the defaults that depend on that. */
#include "crystal/settings.h"
#include "numeric/work.h"

#define DIRECT_ACCURACY 0.1 /* the usual limits for a run's error */
#define SPECTRAL_ACCURACY 0.25

_Static_assert((int)RILLE_LOOKUP_SUM == rille_method_sum &&
                   (int)RILLE_LOOKUP_SLICE == rille_method_slice,
               "the methods are in one order");

static rille_status check_database(const rille_taylor_opts *opts, const rille_array *orientations,
                                   rille_error *err) {
    const rille_series *series = opts->database;
    const rille_spectral_grid *grid = &series->grid;
    RILLE_TRY(rille_check_lookup_opts(&opts->lookup, err));
    if (series->datasets != RILLE_CRYSTAL_VALUES || grid->shape.rank != 4)
        return RILLE_INVALID(err, "a crystal's database has 9 datasets on 4 axes, not %lld on %d",
                             (long long)series->datasets, grid->shape.rank);
    for (int axis = 0; axis < 4; axis++)
        if (!(fabs(grid->starts[axis]) + fabs(grid->ends[axis] - 2 * RILLE_PI) < 1e-5))
            return RILLE_INVALID(err,
                                 "the database's axis %d runs from %g to %g, not from 0 to 2 pi",
                                 axis + 1, grid->starts[axis], grid->ends[axis]);
    if (series->dtype != opts->dtype)
        return RILLE_INVALID(err, "the database is %s, so the run must be too",
                             rille_dtype_name(series->dtype));
    if (series->context == orientations->context) return RILLE_OK;
    return RILLE_INVALID(err, "the grains are on %s, and the database is in another context, on %s",
                         rille_context_name(orientations->context),
                         rille_context_name(series->context));
}

static rille_status check_list(const rille_array *list, const char *name,
                               const rille_array *orientations, rille_error *err) {
    if (!rille_shape_equal(list->shape, RILLE_SHAPE(orientations->shape.length[0])))
        return RILLE_INVALID(err, "the %s have shape %s, but there are %lld grains", name,
                             rille_shape_phrase(list->shape).text,
                             (long long)orientations->shape.length[0]);
    return rille_array_check_device(list, orientations->context, err);
}

/* Grains that another material has hardened may be beyond this one's law. */
static rille_status check_resistance(const rille_array *resistance, const rille_material *material,
                                     rille_error *err) {
    if (!resistance || material->h0 == 0 || material->s_s == INFINITY) return RILLE_OK;
    RILLE_WORK(work, resistance->context, err);
    const double value = rille_work_reduce(work, resistance, RILLE_REDUCE_MAX);
    if (value > material->s_s * (1 + 1e-6)) /* float32 may round it up */
        RILLE_REFUSE(work,
                     "a grain cannot harden, since its resistance of %g is above the material's "
                     "s_s of %g; give a material with a higher s_s, or with h0 = 0",
                     value, material->s_s);
    return rille_work_status(work);
}

static rille_status check_grains(const rille_grains *grains, const rille_material *material,
                                 rille_error *err) {
    RILLE_TRY(rille_check_orientations(grains->orientations, err));
    RILLE_TRY(check_list(grains->weights, "weights", grains->orientations, err));
    if (grains->resistance)
        RILLE_TRY(check_list(grains->resistance, "resistances", grains->orientations, err));
    return check_resistance(grains->resistance, material, err);
}

static rille_status check_presence(const rille_options *options, bool has_database,
                                   rille_error *err) {
    static const char *const of_lookups[] = {"tolerance", "method", "memory"};
    RILLE_TRY(rille_options_require(options, "L", err));
    RILLE_TRY(rille_options_require(options, "dt", err));
    for (int k = 0; k < RILLE_COUNT_OF(of_lookups) && !has_database; k++)
        if (rille_options_has(options, of_lookups[k]))
            return RILLE_INVALID(
                err, "option '%s' is for a database; the direct model has no use for it",
                of_lookups[k]);
    return RILLE_OK;
}

/* The option and the lengths of the lists must agree, where they are given. */
static rille_status count_steps(const rille_crystal_settings *given, int64_t *steps,
                                rille_error *err) {
    const rille_shape L = given->L->shape,
                      dt = given->durations ? given->durations->shape : (rille_shape){0};
    if (!rille_shape_equal(L, RILLE_SHAPE(3, 3)) &&
        !rille_shape_equal(L, RILLE_SHAPE(L.length[0], 3, 3)))
        return RILLE_INVALID(err, "L must be 3x3 or [step, 3, 3]; its shape is %s",
                             rille_shape_phrase(L).text);
    if (dt.rank > 1)
        return RILLE_INVALID(err, "dt must be a number or a list; its shape is %s",
                             rille_shape_phrase(dt).text);
    static const char *const names[] = {"steps", "L", "dt"};
    const long long counts[] = {given->steps > 0 ? given->steps : -1,
                                L.rank == 3 ? L.length[0] : -1, dt.rank == 1 ? dt.length[0] : -1};
    int source = 0;
    while (source < RILLE_COUNT_OF(counts) && counts[source] < 0) source++;
    if (source == RILLE_COUNT_OF(counts))
        return RILLE_INVALID(err, "give 'steps', or a list of gradients or of dt");
    for (int k = source + 1; k < RILLE_COUNT_OF(counts); k++)
        if (counts[k] >= 0 && counts[k] != counts[source])
            return RILLE_INVALID(err, "'%s' gives %lld steps, but '%s' gives %lld", names[source],
                                 counts[source], names[k], counts[k]);
    *steps = counts[source];
    if (*steps >= 1 && *steps <= RILLE_CRYSTAL_MAX_STEPS) return RILLE_OK;
    return RILLE_INVALID(err, "a run has from 1 up to %d steps; continue it for more",
                         RILLE_CRYSTAL_MAX_STEPS);
}

static rille_status read_options(const rille_grains *grains, const rille_options *options,
                                 rille_taylor_opts *opts, rille_error *err) {
    rille_crystal_settings given;
    rille_material material;
    RILLE_TRY(rille_material_read("TaylorRunOptions", options, &given, &material, err));
    RILLE_TRY(check_presence(options, given.database, err));
    RILLE_TRY(check_grains(grains, &material, err));
    *opts = (rille_taylor_opts){
        material,
        given.database ? given.database->dtype : grains->orientations->dtype,
        .gradients = given.L,
        .durations = given.durations,
        .duration = given.dt,
        .database = given.database,
        .database_gdot0 = given.database_gdot0 > 0 ? given.database_gdot0 : material.gdot0,
        .lookup = {given.method, given.tolerance, rille_budget_of(given.memory)},
        .accuracy = given.database ? SPECTRAL_ACCURACY : DIRECT_ACCURACY,
        .reference = given.reference};
    if (given.accuracy > 0) opts->accuracy = given.accuracy;
    if (rille_options_has(options, "dtype"))
        opts->dtype = given.dtype == rille_dtype_float32 ? RILLE_FLOAT32 : RILLE_FLOAT64;
    RILLE_TRY(count_steps(&given, &opts->steps, err));
    return opts->database ? check_database(opts, grains->orientations, err) : RILLE_OK;
}

static void clear_outcome(rille_taylor_outcome *outcome) { rille_array_release(outcome->failed); }

rille_status rille_taylor_run(const rille_grains *grains, const rille_options *options,
                              rille_taylor_result *result, rille_info *info, rille_error *err) {
    __attribute__((cleanup(clear_outcome))) rille_taylor_outcome outcome = {0};
    rille_taylor_opts opts;
    rille_info_start(info, &rille_crystal_module, "TaylorInfo");
    RILLE_TRY(read_options(grains, options, &opts, err));
    RILLE_TRY(rille_taylor_deform(grains, &opts, result, &outcome, err));
    return rille_info_end(
        info, rille_taylor_record(&opts, &outcome, rille_options_first(options), info, err));
}
