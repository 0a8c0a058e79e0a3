/* Turning a sky into tables of terms, and running the prediction. By the measurement equation
 * (Smirnov 2011, A&A 527, A106), a source of brightness B at (l, m, n) adds
 * B exp(2 pi i (u l + v m + w (n - 1))) to a visibility, times a Gaussian in u and v if it is
 * extended. */
#include "radio/predict.h"
#include "expr/copy.h"
#include "radio/site.h"
#include <erfa.h>
#include <string.h>

/* How much of I, Q, U and V each product sees. */
static void set_responses(rille_predict_job *job, const int *products) {
    static const rille_complex128 one = {1}, minus = {-1}, i = {0, 1}, minus_i = {0, -1},
                                  none = {0};
    const rille_complex128 of_feeds[][RILLE_STOKES] = {
        {one, none, none, one},
        {one, none, none, minus},
        {none, one, i},
        {none, one, minus_i}, /* RR LL RL LR */
        {one, one},
        {one, minus},
        {none, none, one, i},
        {none, none, one, minus_i}}; /* XX YY XY YX */
    for (int k = 0; k < job->products; k++)
        if (products[k] > 0)
            job->response[k][products[k] - 1] = one;
        else
            memcpy(job->response[k], of_feeds[-products[k] - 1], sizeof of_feeds[0]);
}

static rille_channel_run longest_run(const double *frequency, int32_t first, int32_t channels) {
    rille_channel_run run = {first, 1, frequency[first]};
    for (; run.count < RILLE_RUN_CHANNELS && first + run.count < channels; run.count++) {
        const double last = frequency[first + run.count];
        if (run.count > 1 && fabs(run.frequency + run.count * run.spacing - last) > 2e-15 * last)
            break;
        run.spacing = (last - run.frequency) / run.count;
    }
    return run;
}

static rille_status keep_channels(rille_predictor *self, const rille_array *frequency,
                                  const rille_array *width, rille_error *err) {
    rille_predict_job *job = &self->job;
    RILLE_OWNED rille_array *host = NULL;
    RILLE_SCRATCH rille_channel_run *runs = NULL;
    RILLE_TRY(rille_array_fetch(frequency, RILLE_FLOAT64, &host, err));
    RILLE_TRY(RILLE_ALLOCATE(job->channels, &runs, err));
    for (int32_t first = 0; first < job->channels; first += runs[job->run_count++].count)
        runs[job->run_count] = longest_run((const double *)host->data, first, job->channels);
    RILLE_TRY(RILLE_KEEP(&self->arena, runs, job->run_count, &job->runs, err));
    RILLE_TRY(
        RILLE_KEEP(&self->arena, (const double *)host->data, job->channels, &job->frequency, err));
    if (!width) return RILLE_OK;
    if (width->size != job->channels)
        return RILLE_INVALID(err, "smearing needs a width for each channel");
    rille_array_replace(&host, NULL);
    RILLE_TRY(rille_array_fetch(width, RILLE_FLOAT64, &host, err));
    return RILLE_KEEP(&self->arena, (const double *)host->data, job->channels, &job->width, err);
}

static rille_sky_term place_term(const rille_component *source, double centre[3][3]) {
    rille_sky_term term = {.is_gaussian = source->major != 0 || source->minor != 0};
    double sky[3][3], local[3][3], inverse[3][3];
    rille_tangent_axes(source->ra, source->dec, sky);
    eraTr(centre, inverse);
    eraRxr(sky, inverse, local); /* rows: the source's east, north and direction, in uvw's axes */
    const double l = local[2][0], m = local[2][1], n = local[2][2],
                 path[] = {l, m, n > 0 ? -(l * l + m * m) / (1 + n) : n - 1},
                 scale = RILLE_PI / sqrt(4 * log(2)) / RILLE_LIGHT_SPEED;
    if (!source->absolute) eraIr(local);
    const rille_complex128 turn = rille_z_polar(source->orientation);
    for (int k = 0; k < 3; k++) {
        term.delay[k] = path[k] / RILLE_LIGHT_SPEED;
        term.major[k] = scale * source->major * (local[0][k] * turn.im + local[1][k] * turn.re);
        term.minor[k] = scale * source->minor * (local[0][k] * turn.re - local[1][k] * turn.im);
    }
    return term;
}

static bool has_term(const rille_component *source, int stokes) {
    return stokes == 0 || source->flux[stokes] != 0 ||
           (stokes < 3 && source->polarised_fraction != 0);
}

/* Leaves the start of each list one place up, where filling the list moves it down. */
static rille_status count_terms(const rille_prediction *sky, int32_t *start, rille_error *err) {
    for (int64_t k = 0; k < sky->count; k++) {
        const rille_component *source = &sky->components[k];
        if (source->direction < 0 || source->direction >= sky->directions ||
            source->term_count > RILLE_SKY_MAX_SPECTRAL_TERMS)
            return RILLE_INVALID(err, "source %lld has no direction, or too many spectral terms",
                                 (long long)k + 1);
        if (source->term_count > 0 && !(source->reference_frequency > 0))
            return RILLE_INVALID(err, "source %lld has spectral terms, but no reference frequency",
                                 (long long)k + 1);
        for (int stokes = 0; stokes < RILLE_STOKES; stokes++)
            start[source->direction * RILLE_STOKES + stokes + 2] += has_term(source, stokes);
    }
    for (int32_t list = 0; list < sky->directions * RILLE_STOKES; list++)
        start[list + 2] += start[list + 1];
    return RILLE_OK;
}

static rille_status keep_terms(rille_predictor *self, const rille_prediction *sky, int32_t *count,
                               rille_error *err) {
    RILLE_SCRATCH int32_t *start = NULL;
    RILLE_SCRATCH rille_sky_term *terms = NULL;
    const int32_t lists = sky->directions * RILLE_STOKES;
    double centre[3][3];
    RILLE_TRY(RILLE_ALLOCATE(lists + 2, &start, err));
    RILLE_TRY(count_terms(sky, start, err));
    RILLE_TRY(RILLE_ALLOCATE(*count = start[lists + 1], &terms, err));
    self->is_unpolarised = *count == sky->count;
    rille_tangent_axes(sky->ra, sky->dec, centre);
    for (int32_t k = 0; k < sky->count; k++) {
        const rille_component *source = &sky->components[k];
        rille_sky_term term = place_term(source, centre);
        self->job.has_plain_points &= !term.is_gaussian && self->is_unpolarised;
        for (term.component = k; term.stokes < RILLE_STOKES; term.stokes++)
            if (has_term(source, term.stokes))
                terms[start[source->direction * RILLE_STOKES + term.stokes + 1]++] = term;
    }
    RILLE_TRY(RILLE_KEEP(&self->arena, start, lists + 1, &self->job.start, err));
    RILLE_TRY(RILLE_KEEP(&self->arena, terms, *count, &self->job.terms, err));
    return RILLE_KEEP(&self->arena, sky->components, sky->count, &self->job.components, err);
}

rille_status rille_predictor_start(rille_predictor *self, const rille_prediction *prediction,
                                   const rille_visibilities *vis, rille_context *context,
                                   rille_error *err) {
    const int64_t *shape = vis->data->shape.length, most = 1 << 26;
    if (!vis->uvw) return RILLE_INVALID(err, "predicting a sky needs visibilities with uvw");
    if (prediction->directions < 1 || prediction->directions > most || prediction->count > most ||
        shape[1] > most)
        return RILLE_INVALID(
            err, "a prediction has 1 to 2^26 directions, and at most as many sources and channels");
    *self = (rille_predictor){{context},
                              {.directions = prediction->directions,
                               .channels = (int32_t)shape[1],
                               .products = (int32_t)shape[2],
                               .has_plain_points = !prediction->channel_width}};
    int32_t terms;
    set_responses(&self->job, vis->products);
    RILLE_TRY(keep_channels(self, vis->frequency, prediction->channel_width, err));
    RILLE_TRY(keep_terms(self, prediction, &terms, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, terms * shape[1], &self->job.flux, err));
    return RILLE_RUN(predict, context, err, tabulate_flux, &self->job, terms * shape[1]);
}

rille_status rille_predictor_run(const rille_predictor *self, const rille_array *uvw,
                                 rille_dtype dtype, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *model = NULL;
    rille_context *context = self->arena.context;
    rille_predict_job job = self->job;
    job.rows = uvw->shape.length[0];
    RILLE_TRY(rille_array_prepare(uvw, context, RILLE_FLOAT64, &packed, err));
    RILLE_TRY(rille_array_create(context, dtype,
                                 RILLE_SHAPE(job.directions, job.rows, job.channels, job.products),
                                 &model, err));
    job.uvw = (const double *)packed->data;
    job.out = model->data;
    job.is_wide = dtype == RILLE_COMPLEX128;
    const int64_t count = job.rows * job.run_count * job.directions;
    const bool is_usual =
        job.has_plain_points && !job.is_wide && job.products == RILLE_RADIO_MAX_PRODUCTS;
    RILLE_TRY(is_usual ? RILLE_RUN(predict, context, err, predict_points, &job)
                       : RILLE_RUN(predict, context, err, predict_run, &job, count));
    return rille_array_give(&model, out);
}

static void clear_predictor(rille_predictor *self) { rille_arena_clear(&self->arena); }

rille_status rille_sky_predict(const rille_prediction *prediction, const rille_visibilities *vis,
                               rille_dtype dtype, rille_array **out, rille_error *err) {
    __attribute__((cleanup(clear_predictor))) rille_predictor predictor = {0};
    RILLE_TRY(rille_visibilities_check(vis, err));
    if (rille_dtype_kind(dtype) != RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "a model is complex");
    RILLE_TRY(rille_predictor_start(&predictor, prediction, vis, vis->data->context, err));
    return rille_predictor_run(&predictor, vis->uvw, dtype, out, err);
}
