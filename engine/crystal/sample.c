/* A run's error, as |stress - reference| / |reference| over a sample of its grains, with a margin
 * for the standard error among the sample's groups. sample.h defines the words. */
#include "crystal/sample.h"
#include "expr/copy.h"
#include "numeric/scan.h"
#include <stdlib.h>
#include <string.h>

/* A database is far off for single grains, so its error takes more of them to measure. */
enum { DIRECT_SAMPLE = 512, SPECTRAL_SAMPLE = 1024 };
enum { STATE = 5 }; /* a row of a result's reference: a quaternion and a resistance */

void rille_sample_clear(rille_sample *sample) {
    rille_working_set_clear(&sample->set);
    free(sample->grains);
    free(sample->sums);
}

static rille_status pick_grains(const rille_sample *sample, const rille_grains *grains,
                                rille_array **picks, rille_error *err) {
    RILLE_OWNED rille_array *totals = NULL;
    rille_context *context = grains->orientations->context;
    RILLE_TRY(rille_grains_take(grains->weights, context, NULL, RILLE_FLOAT64, &totals, err));
    RILLE_TRY(rille_scan(totals, err));
    RILLE_TRY(rille_array_create(context, RILLE_INT64, RILLE_SHAPE(sample->count), picks, err));
    const rille_pick_job job = {(const double *)totals->data, totals->size, sample->count,
                                sample->groups, (int64_t *)(*picks)->data};
    return RILLE_RUN(crystal, context, err, pick_grain, &job, sample->count);
}

/* The reference starts from the same grains, or from where an earlier run left it. */
static rille_status start_reference(rille_sample *sample, const rille_grains *own,
                                    rille_error *err) {
    RILLE_OWNED rille_array *states = NULL, *resistance = NULL, *weights = NULL;
    const rille_array *earlier = sample->opts->reference;
    RILLE_TRY(
        rille_array_fetch(earlier ? earlier : own->orientations, RILLE_FLOAT64, &states, err));
    if (own->resistance && !earlier)
        RILLE_TRY(rille_array_fetch(own->resistance, RILLE_FLOAT64, &resistance, err));
    if (sample->is_whole) RILLE_TRY(rille_array_fetch(own->weights, RILLE_FLOAT64, &weights, err));
    RILLE_TRY(RILLE_ALLOCATE(sample->count, &sample->grains, err));
    for (int64_t k = 0; k < sample->count; k++) {
        const double *row = (const double *)states->data + k * states->shape.length[1],
                     length = hypot(hypot(row[0], row[1]), hypot(row[2], row[3]));
        sample->grains[k] = (rille_reference_grain){
            {row[0] / length, row[1] / length, row[2] / length, row[3] / length},
            earlier      ? row[4]
            : resistance ? ((const double *)resistance->data)[k]
                         : sample->opts->material.s0,
            weights ? ((const double *)weights->data)[k] : 1 / (double)sample->count};
    }
    return RILLE_OK;
}

static rille_status draw_sample(rille_sample *sample, const rille_grains *grains,
                                rille_error *err) {
    RILLE_OWNED rille_array *picks = NULL, *orientations = NULL, *weights = NULL,
                            *resistance = NULL;
    rille_context *context = grains->orientations->context;
    const rille_dtype wide = RILLE_FLOAT64;
    RILLE_TRY(pick_grains(sample, grains, &picks, err));
    RILLE_TRY(rille_grains_take(grains->orientations, context, picks, wide, &orientations, err));
    if (grains->resistance)
        RILLE_TRY(rille_grains_take(grains->resistance, context, picks, wide, &resistance, err));
    RILLE_TRY(
        rille_grains_fill(context, wide, sample->count, 1 / (double)sample->count, &weights, err));
    const rille_grains own = {orientations, weights, resistance};
    RILLE_TRY(rille_working_set_make(&own, sample->opts, false, &sample->set, err));
    return start_reference(sample, &own, err);
}

rille_status rille_sample_make(const rille_grains *grains, const rille_taylor_opts *opts,
                               int64_t most_steps, rille_sample *sample, rille_error *err) {
    const int64_t all = grains->orientations->shape.length[0];
    const rille_array *earlier = opts->reference;
    const int64_t count =
        earlier ? earlier->size / STATE
                : rille_smaller(all, opts->database ? SPECTRAL_SAMPLE : DIRECT_SAMPLE);
    if (earlier && (!rille_shape_equal(earlier->shape, RILLE_SHAPE(count, STATE)) ||
                    count > rille_smaller(all, SPECTRAL_SAMPLE) ||
                    (count != all && count != DIRECT_SAMPLE && count != SPECTRAL_SAMPLE)))
        return RILLE_INVALID(err, "the reference is not from a run of these grains");
    *sample = (rille_sample){opts, count, rille_parts(count, RILLE_GROUP), count == all};
    RILLE_TRY(RILLE_ALLOCATE(most_steps * sample->groups, &sample->sums, err));
    return sample->is_whole ? start_reference(sample, grains, err)
                            : draw_sample(sample, grains, err);
}

rille_status rille_sample_follow(const rille_context *context, rille_sample *sample,
                                 const rille_loading *loads, int64_t first, int64_t count,
                                 rille_error *err) {
    /* A grain's stress jumps as it turns. Among few grains that does not average out, and short
     * parts cost little. */
    const double longest = fmax(0.002, 0.03 * fmin((double)sample->count / DIRECT_SAMPLE, 1));
    memset(sample->sums, 0, count * sample->groups * sizeof *sample->sums);
#pragma omp parallel for schedule(dynamic) if (sample->groups > 1)
    for (int64_t group = 0; group < sample->groups; group++) {
        const int64_t end = rille_smaller((group + 1) * RILLE_GROUP, sample->count);
        for (int64_t step = first; step < first + count && !rille_interrupt_pending(context);
             step++) {
            rille_reference_sums sums = {0};
            for (int64_t k = group * RILLE_GROUP; k < end; k++)
                rille_reference_step(&sample->opts->material, step > 0 ? &loads[step - 1] : NULL,
                                     &loads[step], longest, &sample->grains[k], &sums);
            sample->sums[(step - first) * sample->groups + group] = sums;
        }
    }
    return rille_interrupt_check(context, err);
}

/* A stress's part along D. */
static double along(const rille_loading *load, const double *stress) {
    const double *d = load->stretching;
    return stress[0] * (d[0] - d[2]) + stress[1] * (d[1] - d[2]);
}

/* The model's stress less the reference's, in one step. */
typedef struct {
    double of_group[SPECTRAL_SAMPLE / RILLE_GROUP][RILLE_STRESSES];
    double total[RILLE_STRESSES];
} difference;

/* Of a whole stress, and of its part along D. */
typedef struct {
    double whole, flow;
} sizes;

/* The standard error of the total. */
static sizes scatter_of(const difference *miss, const rille_loading *load, int64_t groups) {
    sizes squares = {0};
    for (int64_t group = 0; group < groups; group++) {
        double own[RILLE_STRESSES];
        for (int k = 0; k < RILLE_STRESSES; k++)
            own[k] = miss->of_group[group][k] - miss->total[k] / (double)groups;
        squares.whole += pow(rille_stress_size(own), 2), squares.flow += pow(along(load, own), 2);
    }
    const double factor = (double)groups / (double)(groups - 1);
    return (sizes){sqrt(factor * squares.whole), sqrt(factor * squares.flow)};
}

/* NaN counts as infinite. */
static double share_of(double error, double size) {
    const double share = error == 0 ? 0 : error / fabs(size);
    return share == share ? share : INFINITY;
}

void rille_sample_compare(rille_sample *sample, const rille_loading *loads, int64_t first,
                          int64_t k, const double *sums) {
    const rille_taylor_opts *opts = sample->opts;
    const rille_loading *load = &loads[first + k];
    const rille_reference_sums *reference = sample->sums + k * sample->groups;
    const double unit = opts->database ? pow(opts->database_gdot0, opts->material.m) : 1;
    difference miss = {0};
    RILLE_ASSERT(sample->groups <= RILLE_COUNT_OF(miss.of_group));
    double stress[RILLE_STRESSES] = {0}, undetermined = 0;
    for (int64_t group = 0; group < sample->groups; group++) {
        const bool has_sums = !sample->is_whole || group == 0;
        for (int j = 0; j < RILLE_STRESSES; j++) {
            const double own = has_sums ? unit * sums[group * RILLE_STEP_SUMS + j] : 0;
            miss.total[j] += miss.of_group[group][j] = own - reference[group].stress[j];
            stress[j] += reference[group].stress[j];
        }
        undetermined += reference[group].undetermined;
    }
    /* The margins are for the reference's own error, for chance in the sample, and for how far the
     * free part of a stress strays. */
    const sizes scatter = sample->is_whole ? (sizes){0} : scatter_of(&miss, load, sample->groups);
    const double error = share_of(1.25 * rille_stress_size(miss.total) + 2 * scatter.whole +
                                      undetermined,
                                  rille_stress_size(stress)),
                 flow_error = share_of(1.25 * fabs(along(load, miss.total)) + 3 * scatter.flow,
                                       along(load, stress)),
                 strain = load->strain + 1e-100; /* steps that take no time count if all are so */
    if (error > sample->error) sample->error = error, sample->worst_step = first + k;
    sample->flow_error = fmax(sample->flow_error, flow_error);
    sample->summed_free += strain * share_of(undetermined, rille_stress_size(stress));
    sample->summed_error += strain * error, sample->summed_strain += strain;
}

/* The angle between two rotations, by the chord, which is exact for small ones too. */
static double angle_between(rille_quaternion_double a, const double *b) {
    const double sign = a.w * b[0] + a.x * b[1] + a.y * b[2] + a.z * b[3] < 0 ? -1 : 1,
                 chord = hypot(hypot(a.w - sign * b[0], a.x - sign * b[1]),
                               hypot(a.y - sign * b[2], a.z - sign * b[3]));
    return 4 * asin(fmin(chord / 2, 1));
}

rille_status rille_sample_finish(const rille_sample *sample, rille_taylor_result *result,
                                 rille_taylor_outcome *outcome, rille_error *err) {
    RILLE_OWNED rille_array *ends = NULL;
    RILLE_TRY(rille_array_fetch(sample->is_whole ? result->orientations : sample->set.orientations,
                                RILLE_FLOAT64, &ends, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(sample->count, STATE),
                                      &result->reference, err));
    for (int64_t k = 0; k < sample->count; k++) {
        const rille_reference_grain *grain = &sample->grains[k];
        const rille_quaternion_double q = grain->orientation;
        const double state[STATE] = {q.w, q.x, q.y, q.z, grain->resistance};
        memcpy((double *)result->reference->data + k * STATE, state, sizeof state);
        outcome->texture_error +=
            grain->weight * angle_between(q, (const double *)ends->data + 4 * k);
    }
    const double rounding = sample->opts->dtype == RILLE_FLOAT32 ? 1e-5 : 1e-10;
    outcome->error = sample->error + rounding;
    outcome->mean_error = sample->summed_error / sample->summed_strain + rounding;
    outcome->free_error = sample->summed_free / sample->summed_strain;
    outcome->flow_error = sample->flow_error + rounding;
    outcome->worst_step = sample->worst_step;
    return RILLE_OK;
}
