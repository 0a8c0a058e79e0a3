/* The time steps of a Taylor polycrystal, by the direct model or from a database. */
#include "crystal/sample.h"
#include "expr/copy.h"
#include "spectral/series.h"

enum {
    MOST_PARTS = 4096,
    MOST_BATCH = 64,      /* steps that are queued before the host looks */
    LEAST_LIST = 1 << 18, /* grains whose values are summed together */
    LEAST_SORTED = 1 << 16,
    LEAST_SORTED_STEPS = 4
};

typedef struct {
    const rille_taylor_opts *opts;
    rille_context *context;
    const rille_loading *loads;
    int64_t steps;
    rille_step_job job, sample_job; /* the latter only if the sample is not the whole */
    rille_sample *sample;
    int64_t piece, batch; /* grains in a call, and steps in a batch */
    rille_demand demand;
    rille_choice choice;
    rille_error *err;
} stepper;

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
    if (opts->lookup.method == RILLE_LOOKUP_TABLE)
        return RILLE_INVALID(err, "all grains share theta, so use a slice and not a whole table");
    if (!(opts->database_gdot0 > 0 && opts->database_gdot0 < INFINITY))
        return RILLE_INVALID(err, "the database's gdot0 must be positive");
    if (series->context == orientations->context) return RILLE_OK;
    return RILLE_INVALID(err, "the grains are on %s, and the database is in another context, on %s",
                         rille_context_name(orientations->context),
                         rille_context_name(series->context));
}

static bool is_stretched(const rille_loading *load) { return load->stress_unit > 0; }

/* Once for the run: a slice must pay for itself before theta changes. */
static rille_status choose_lookup(stepper *run, rille_lookup_report *report) {
    rille_series *series = run->opts->database;
    int64_t slices = 1;
    for (int64_t step = 1; step < run->steps; step++)
        slices += run->loads[step].theta != run->loads[step - 1].theta;
    run->demand = (rille_demand){run->opts->lookup,
                                 .points = (double)(run->job.grains * run->steps) / (double)slices,
                                 .varying = 7,
                                 .cell_width = RILLE_CRYSTAL_CELL,
                                 .most_order = RILLE_CRYSTAL_MOST_ORDER,
                                 .tap_seconds = RILLE_KERNELS(crystal, run->context)->tap_seconds};
    /* A step finds its cells with 32-bit offsets, in fours. */
    run->demand.opts.memory =
        rille_smaller(rille_band_budget(series, series->bands, &run->opts->lookup), 1LL << 35);
    RILLE_TRY(rille_band_choose(series, series->bands, &run->demand, &run->choice, run->err));
    run->job.layout = run->choice.layout;
    run->job.source =
        run->choice.method == RILLE_LOOKUP_SUM ? RILLE_BY_LIST : run->job.layout.order;
    *report = (rille_lookup_report){run->choice.method, run->job.layout.order, run->choice.error};
    return RILLE_OK;
}

/* Sums the series for a piece of the grains, and steps them. */
static rille_status step_by_list(const stepper *run, rille_step_job job) {
    RILLE_OWNED rille_array *angles = NULL, *values = NULL;
    const rille_series *series = run->opts->database;
    RILLE_TRY(rille_array_create(run->context, series->dtype, RILLE_SHAPE(job.count, 4), &angles,
                                 run->err));
    RILLE_TRY(rille_array_create(run->context, series->dtype,
                                 RILLE_SHAPE(job.count, RILLE_CRYSTAL_VALUES), &values, run->err));
    job.angles = angles->data;
    job.values = values->data;
    const rille_lookup_job lookup = rille_lookup_job_of(series, angles, values->data);
    RILLE_TRY(RILLE_RUN(crystal, run->context, run->err, find_angles, &job, job.count));
    RILLE_TRY(RILLE_RUN(spectral, run->context, run->err, sum, &lookup, series->bands));
    return RILLE_RUN(crystal, run->context, run->err, step, &job);
}

static rille_status take_step(stepper *run, rille_step_job job, const rille_loading *load,
                              double *parts) {
    job.load = *load;
    job.parts = parts;
    if (!is_stretched(load)) job.source = RILLE_BY_LIST; /* of no values: the grains only turn */
    if (job.source > RILLE_BY_LIST) {
        rille_series *series = run->opts->database;
        const rille_points coordinates = {.period = {2 * RILLE_PI}};
        run->demand.origin[3] = rille_turn_of(&coordinates, 0, load->theta);
        RILLE_TRY(rille_table_provide(series, series->bands, &run->demand, &run->choice, &job.table,
                                      run->err));
    }
    for (; job.first < job.grains; job.first += run->piece) {
        job.count = rille_smaller(run->piece, job.grains - job.first);
        RILLE_TRY(job.source == RILLE_BY_LIST && is_stretched(load)
                      ? step_by_list(run, job)
                      : RILLE_RUN(crystal, run->context, run->err, step, &job));
        job.parts += job.part_count * RILLE_STEP_SUMS;
    }
    return RILLE_OK;
}

/* Queues a batch of steps. Gives their sums, and the sample's for each of its groups. */
static rille_status queue_batch(stepper *run, int64_t first, int64_t count, rille_array **sums,
                                rille_error *err) {
    RILLE_OWNED rille_array *parts = NULL;
    const int64_t part_count = run->job.part_count * rille_parts(run->job.grains, run->piece),
                  groups = run->sample_job.part_count;
    RILLE_TRY(rille_array_create(run->context, RILLE_FLOAT64,
                                 RILLE_SHAPE(count, part_count, RILLE_STEP_SUMS), &parts, err));
    RILLE_TRY(rille_array_create(run->context, RILLE_FLOAT64,
                                 RILLE_SHAPE(count * (1 + groups), RILLE_STEP_SUMS), sums, err));
    double *totals = (double *)(*sums)->data;
    for (int64_t k = 0; k < count; k++) {
        const rille_loading *load = &run->loads[first + k];
        RILLE_TRY(take_step(run, run->job, load,
                            (double *)parts->data + k * part_count * RILLE_STEP_SUMS));
        if (groups > 0)
            RILLE_TRY(take_step(run, run->sample_job, load,
                                totals + (count + k * groups) * RILLE_STEP_SUMS));
    }
    const rille_total_job job = {(const double *)parts->data, part_count, totals};
    return RILLE_RUN(crystal, run->context, err, add_parts, &job, count * RILLE_STEP_SUMS, 32);
}

static rille_status take_batch(stepper *run, int64_t first, int64_t count, double *history) {
    RILLE_OWNED rille_array *sums = NULL, *fetched = NULL;
    const int64_t groups = run->sample_job.part_count;
    RILLE_TRY(queue_batch(run, first, count, &sums, run->err));
    RILLE_TRY(rille_sample_follow(run->context, run->sample, run->loads, first, count, run->err));
    RILLE_TRY(rille_array_fetch(sums, RILLE_FLOAT64, &fetched, run->err));
    const double(*rows)[RILLE_STEP_SUMS] = (const double(*)[RILLE_STEP_SUMS])fetched->data;
    for (int64_t k = 0; k < count; k++) {
        rille_loading_record(&run->loads[first + k], rows[k],
                             history + (first + k) * RILLE_TAYLOR_COLUMNS);
        rille_sample_compare(run->sample, run->loads, first, k,
                             rows[groups > 0 ? count + k * groups : k]);
    }
    return rille_progress_report(run->context, "polycrystal", first + count, run->steps, run->err);
}

/* A list is made for a part of the grains at a time, to bound the memory. Slow steps are looked at
 * one by one, for progress and interrupts. */
static void plan_pieces(stepper *run) {
    const int64_t grains = run->job.grains;
    const bool is_list = run->job.source == RILLE_BY_LIST;
    run->piece = is_list ? rille_smaller(grains, rille_larger(LEAST_LIST, grains / 4 + 1)) : grains;
    run->job.part_count = rille_smaller(
        rille_parts(run->piece, RILLE_KERNELS(crystal, run->context)->least_part), MOST_PARTS);
    const bool is_slow = rille_context_is_host(run->context) ||
                         (grains > LEAST_LIST && (is_list || run->job.is_wide));
    run->batch = is_slow ? 1 : MOST_BATCH;
}

static void bind_grains(rille_step_job *job, const rille_working_set *set) {
    job->grains = set->weights->size;
    job->orientations = set->orientations->data;
    job->resistance = set->resistance->data;
    job->weights = set->weights->data;
    job->failed = (bool *)set->failed->data;
    job->unknowns = set->unknowns ? set->unknowns->data : NULL;
}

static rille_status take_steps(stepper *run, const rille_working_set *set, rille_array *history) {
    bind_grains(&run->job, set);
    plan_pieces(run);
    if (!run->sample->is_whole) {
        run->sample_job = run->job;
        run->sample_job.part_count = run->sample->groups;
        bind_grains(&run->sample_job, &run->sample->set);
    }
    for (int64_t first = 0; first < run->steps; first += run->batch)
        RILLE_TRY(take_batch(run, first, rille_smaller(run->batch, run->steps - first),
                             (double *)history->data));
    return RILLE_OK;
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
    RILLE_OWNED rille_array *largest = NULL, *fetched = NULL;
    const rille_reduce_opts all = rille_reduce_defaults();
    if (!resistance || material->h0 == 0 || material->s_s == INFINITY) return RILLE_OK;
    RILLE_TRY(rille_array_reduce(resistance, RILLE_MAX, &all, &largest, err));
    RILLE_TRY(rille_array_fetch(largest, RILLE_FLOAT64, &fetched, err));
    const double value = *(const double *)fetched->data;
    if (!(value > material->s_s * (1 + 1e-6))) return RILLE_OK; /* float32 may round it up */
    return RILLE_INVALID(
        err,
        "a grain cannot harden, since its resistance of %g is above the material's "
        "s_s of %g; give a material with a higher s_s, or with h0 = 0",
        value, material->s_s);
}

static rille_stop reason_of(const rille_taylor_opts *opts, const rille_taylor_result *result) {
    const double *history = (const double *)result->history->data,
                 usual = opts->database ? RILLE_SPECTRAL_ACCURACY : RILLE_DIRECT_ACCURACY;
    for (int64_t at = RILLE_TAYLOR_FAILURES; at < result->history->size; at += RILLE_TAYLOR_COLUMNS)
        if (history[at] > 0) return RILLE_STOP_ITERATION_LIMIT;
    return fmax(result->flow_error, result->mean_error) <=
                   (opts->accuracy > 0 ? opts->accuracy : usual)
               ? RILLE_STOP_CONVERGED
               : RILLE_STOP_INACCURATE;
}

static rille_status check_run(const rille_grains *grains, const rille_taylor_opts *opts,
                              rille_error *err) {
    if (opts->dtype != RILLE_FLOAT32 && opts->dtype != RILLE_FLOAT64)
        return RILLE_INVALID(err, "dtype must be float32 or float64");
    RILLE_TRY(rille_material_check(&opts->material, err));
    RILLE_TRY(rille_check_orientations(grains->orientations, err));
    RILLE_TRY(check_list(grains->weights, "weights", grains->orientations, err));
    if (grains->resistance)
        RILLE_TRY(check_list(grains->resistance, "resistances", grains->orientations, err));
    RILLE_TRY(check_resistance(grains->resistance, &opts->material, err));
    return opts->database ? check_database(opts, grains->orientations, err) : RILLE_OK;
}

rille_status rille_taylor_run(const rille_grains *grains, const rille_taylor_opts *opts,
                              rille_taylor_result *result, rille_error *err) {
    __attribute__((cleanup(rille_working_set_clear))) rille_working_set set = {0};
    __attribute__((cleanup(rille_sample_clear))) rille_sample sample = {0};
    RILLE_SCRATCH rille_loading *loads = NULL;
    RILLE_TRY(check_run(grains, opts, err));
    const rille_material *material = &opts->material;
    rille_context *context = grains->orientations->context;
    stepper run = {opts, context,
                   .job = {rille_slip_law_of(material), material->h0, 1 / material->s_s,
                           material->a, .is_wide = opts->dtype == RILLE_FLOAT64,
                           .grains = grains->orientations->shape.length[0]},
                   .sample = &sample, .err = err};
    RILLE_TRY(rille_loadings_make(opts, &loads, &run.steps, err));
    run.loads = loads;
    if (opts->database) RILLE_TRY(choose_lookup(&run, &result->lookup));
    const bool is_worth_sorting = run.job.grains >= LEAST_SORTED &&
                                  run.steps >= LEAST_SORTED_STEPS &&
                                  run.job.source != RILLE_BY_LIST;
    RILLE_TRY(rille_sample_make(grains, opts, rille_smaller(run.steps, MOST_BATCH), &sample, err));
    RILLE_TRY(rille_working_set_make(grains, opts, is_worth_sorting, &set, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(run.steps, RILLE_TAYLOR_COLUMNS),
                                      &result->history, err));
    RILLE_TRY(take_steps(&run, &set, result->history));
    if (opts->database) result->lookup.bytes = rille_band_kept_bytes(opts->database->bands);
    RILLE_TRY(rille_working_set_finish(&set, result, err));
    RILLE_TRY(rille_sample_finish(&sample, result, err));
    result->reason = reason_of(opts, result);
    return RILLE_OK;
}

void rille_taylor_result_clear(rille_taylor_result *result) {
    rille_array_release(result->orientations);
    rille_array_release(result->resistance);
    rille_array_release(result->failed);
    rille_array_release(result->history);
    rille_array_release(result->reference);
    *result = (rille_taylor_result){0};
}
