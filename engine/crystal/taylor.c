/* The time steps of a Taylor polycrystal, in which every grain has the sample's velocity gradient
 * L = D + W (Taylor 1938, J. Inst. Metals 62, 307). A step finds each grain's stress, plastic spin
 * W_p and total rate of slip g, by the direct model or from a database. It then hardens and turns
 * the grain (Kalidindi, Bronkhorst and Anand 1992, J. Mech. Phys. Solids 40, 537):
 *
 *     s += h0 (1 - s / s_s)^a g dt,    R = exp((W - W_p) dt) R. */
#include "crystal/sample.h"
#include "expr/copy.h"

enum {
    MOST_PARTS = 4096,
    MOST_BATCH = 64,      /* steps that are queued before the host synchronises */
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
    rille_taylor_result *result;
    rille_taylor_outcome *outcome;
    rille_error *err;
} stepper;

static bool is_stretched(const rille_loading *load) { return load->stress_unit > 0; }

/* Once for the run: a slice must pay for itself before theta changes. */
static rille_status choose_lookup(stepper *run) {
    rille_series *series = run->opts->database;
    rille_choice *choice = &run->outcome->lookup;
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
    RILLE_TRY(rille_band_choose(series, series->bands, &run->demand, choice, run->err));
    run->job.layout = choice->layout;
    run->job.source = choice->method == RILLE_LOOKUP_SUM ? RILLE_BY_LIST : run->job.layout.order;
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
        RILLE_TRY(rille_table_provide(series, series->bands, &run->demand, &run->outcome->lookup,
                                      &job.table, run->err));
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

static void note_step(stepper *run, int64_t step, const double *sums) {
    rille_loading_stress(&run->loads[step], sums, (double *)run->result->stress->data + 9 * step);
    ((double *)run->result->taylor_factor->data)[step] = sqrt(1.5) * sums[RILLE_SUM_SLIP];
    if (sums[RILLE_SUM_FAILURES] > 0 && run->outcome->first_failure == 0)
        run->outcome->first_failure = step + 1;
}

static rille_status take_batch(stepper *run, int64_t first, int64_t count) {
    RILLE_OWNED rille_array *sums = NULL, *fetched = NULL;
    const int64_t groups = run->sample_job.part_count;
    RILLE_TRY(queue_batch(run, first, count, &sums, run->err));
    RILLE_TRY(rille_sample_follow(run->context, run->sample, run->loads, first, count, run->err));
    RILLE_TRY(rille_array_fetch(sums, RILLE_FLOAT64, &fetched, run->err));
    const double(*rows)[RILLE_STEP_SUMS] = (const double(*)[RILLE_STEP_SUMS])fetched->data;
    for (int64_t k = 0; k < count; k++) {
        note_step(run, first + k, rows[k]);
        rille_sample_compare(run->sample, run->loads, first, k,
                             rows[groups > 0 ? count + k * groups : k]);
    }
    return rille_progress_report(run->context, "polycrystal", first + count, run->steps, run->err);
}

/* A list is made for a part of the grains at a time, to bound the memory. Slow steps are
 * synchronised one by one, for progress and interrupts. */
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

static rille_status take_steps(stepper *run, const rille_working_set *set) {
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(run->steps, 3, 3),
                                      &run->result->stress, run->err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(run->steps),
                                      &run->result->taylor_factor, run->err));
    bind_grains(&run->job, set);
    plan_pieces(run);
    if (!run->sample->is_whole) {
        run->sample_job = run->job;
        run->sample_job.part_count = run->sample->groups;
        bind_grains(&run->sample_job, &run->sample->set);
    }
    for (int64_t first = 0; first < run->steps; first += run->batch)
        RILLE_TRY(take_batch(run, first, rille_smaller(run->batch, run->steps - first)));
    return RILLE_OK;
}

rille_status rille_taylor_deform(const rille_grains *grains, const rille_taylor_opts *opts,
                                 rille_taylor_result *result, rille_taylor_outcome *outcome,
                                 rille_error *err) {
    __attribute__((cleanup(rille_working_set_clear))) rille_working_set set = {0};
    __attribute__((cleanup(rille_sample_clear))) rille_sample sample = {0};
    RILLE_SCRATCH rille_loading *loads = NULL;
    RILLE_TRY(rille_loadings_make(opts, &loads, err));
    const rille_material *material = &opts->material;
    stepper run = {opts,
                   grains->orientations->context,
                   loads,
                   opts->steps,
                   .job = {rille_slip_law_of(material), material->h0, 1 / material->s_s,
                           material->a, .is_wide = opts->dtype == RILLE_FLOAT64,
                           .grains = grains->orientations->shape.length[0]},
                   .sample = &sample,
                   .result = result,
                   .outcome = outcome,
                   .err = err};
    if (opts->database) RILLE_TRY(choose_lookup(&run));
    const bool is_worth_sorting = run.job.grains >= LEAST_SORTED &&
                                  run.steps >= LEAST_SORTED_STEPS &&
                                  run.job.source != RILLE_BY_LIST;
    RILLE_TRY(rille_sample_make(grains, opts, rille_smaller(run.steps, MOST_BATCH), &sample, err));
    RILLE_TRY(rille_working_set_make(grains, opts, is_worth_sorting, &set, err));
    RILLE_TRY(take_steps(&run, &set));
    RILLE_TRY(rille_working_set_finish(&set, result, err));
    outcome->failed = rille_array_retain(set.failed);
    return rille_sample_finish(&sample, result, outcome, err);
}

void rille_taylor_result_clear(rille_taylor_result *result) {
    RILLE_RELEASE(result->orientations, result->resistance, result->stress, result->taylor_factor,
                  result->reference);
    *result = (rille_taylor_result){0};
}
