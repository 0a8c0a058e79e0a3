/* A wide-field imager: the weights and the gridder of one set of baselines, for many images. */
#include "imaging/wide_field.h"
#include "imaging/imager.h"
#include "imaging/kernels.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_image_request_read(const rille_visibilities *vis,
                                      const rille_imaging_settings *settings,
                                      const rille_options *options, rille_image_request *request,
                                      rille_error *err) {
    const bool is_robust = rille_options_has(options, "robust");
    *request = (rille_image_request){.samples = rille_imaging_sample_opts(settings),
                                     settings->weighting,
                                     settings->robust,
                                     settings->taper};
    if (is_robust && !rille_options_has(options, "weighting"))
        request->weighting = rille_weighting_briggs;
    if (is_robust && request->weighting != rille_weighting_briggs)
        return RILLE_INVALID(err, "robust is for weighting = 'briggs', and runs from about -2 "
                                  "(uniform) to 2 (natural)");
    RILLE_TRY(rille_imaging_size(settings, request->field.size, err));
    RILLE_TRY(rille_imaging_check(vis, err));
    RILLE_TRY(rille_imaging_check_frequencies(vis->frequency, err));
    return rille_imaging_gridding(settings, options, vis->data->dtype, &request->field, err);
}

static rille_status weigh_some(const rille_visibilities *vis, const rille_image_request *request,
                               rille_samples *samples, rille_error *err) {
    RILLE_TRY(rille_samples_weigh(vis, request, samples, err));
    if (samples->tally[RILLE_IMAGING_TALLY_SAMPLES] > 0) return RILLE_OK;
    return rille_samples_explain_none(vis, request->samples,
                                      samples->tally[RILLE_IMAGING_TALLY_OUTSIDE],
                                      RILLE_SMALLER_PIXEL, err);
}

static rille_status fill(rille_imager *self, const rille_visibilities *vis, rille_error *err) {
    RILLE_TRY(weigh_some(vis, &self->request, &self->samples, err));
    RILLE_TRY(rille_compute("w > 0", RILLE_TERMS({"w", self->samples.weights}), &self->used, err));
    RILLE_TRY(rille_gridder_open(vis->uvw, vis->frequency, self->used, &self->request.field,
                                 &self->gridder, err));
    self->uvw = self->gridder->uvw, self->frequency = self->gridder->frequency;
    return RILLE_OK;
}

rille_status rille_imager_open(const rille_visibilities *vis, const char *group,
                               const rille_options *options, rille_imager **out, rille_error *err) {
    rille_imaging_settings settings;
    rille_imager *self;
    RILLE_TRY(rille_imaging_settings_read(group, options, &settings, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    rille_status status = rille_image_request_read(vis, &settings, options, &self->request, err);
    if (status == RILLE_OK) status = fill(self, vis, err);
    if (status == RILLE_OK) *out = self;
    if (status != RILLE_OK) rille_imager_destroy(self);
    return status;
}

rille_status rille_imager_create(const rille_visibilities *vis, const rille_options *options,
                                 rille_imager **out, rille_error *err) {
    return rille_imager_open(vis, "ImagerOptions", options, out, err);
}

void rille_responses_clear(rille_responses *responses) {
    RILLE_RELEASE(responses->weights, responses->psf, responses->wide);
    *responses = (rille_responses){0};
}

void rille_imager_destroy(rille_imager *imager) {
    if (!imager) return;
    rille_samples_clear(&imager->samples);
    rille_responses_clear(&imager->responses);
    rille_array_release(imager->used);
    rille_gridder_destroy(imager->gridder);
    rille_gridder_destroy(imager->predictor);
    free(imager);
}

rille_status rille_imager_describe(const rille_imager *imager, rille_info *facts, double *tally,
                                   rille_error *err) {
    const rille_gridder_plan plan = rille_gridder_describe(imager->gridder);
    if (tally) memcpy(tally, imager->samples.tally, sizeof imager->samples.tally);
    rille_info_start(facts, &rille_imaging_module, "ImagerFacts");
    rille_info_set_number(facts, "planes", (double)plan.planes);
    rille_info_set_number(facts, "support", plan.support);
    rille_info_set_number(facts, "epsilon", imager->request.field.epsilon);
    return rille_info_set_list(facts, "grid", RILLE_INT64, 2, plan.grid, err);
}

rille_status rille_imager_samples(const rille_imager *imager, const rille_visibilities *vis,
                                  rille_samples *room, const rille_samples **samples,
                                  rille_error *err) {
    rille_scalar unplanned;
    *samples = vis ? room : &imager->samples;
    if (!vis) return RILLE_OK;
    RILLE_TRY(rille_imaging_check(vis, err));
    RILLE_TRY(rille_imaging_check_same("uvw", imager->uvw, vis->uvw, err));
    RILLE_TRY(rille_imaging_check_same("frequencies", imager->frequency, vis->frequency, err));
    RILLE_TRY(weigh_some(vis, &imager->request, room, err));
    RILLE_TRY(rille_total("w > 0 && !used",
                          RILLE_TERMS({"w", room->weights}, {"used", imager->used}), &unplanned,
                          err));
    if (unplanned.integer == 0) return RILLE_OK;
    return RILLE_INVALID(
        err, "these visibilities have samples that the imager's had flagged; make a new imager");
}

rille_array *rille_samples_image(rille_work *outer, const rille_gridder *gridder, rille_dtype dtype,
                                 const rille_samples *samples, const rille_array *values) {
    RILLE_INNER_WORK(work, outer);
    rille_array *scaled =
        RILLE_STEP(work, rille_array_create, work->context,
                   rille_dtype_promote(dtype, RILLE_COMPLEX64), samples->weights->shape);
    RILLE_ASSIGN(work, scaled, "value * (w / total)", {"value", values, 1}, {"w", samples->weights},
                 {"total", .number = samples->total});
    return RILLE_STEP(outer, rille_gridder_grid, gridder, scaled);
}

static rille_status make_image(const rille_imager *imager, const rille_visibilities *vis,
                               bool is_psf, rille_array **image, double *tally, rille_error *err) {
    RILLE_LOCAL_SAMPLES(room);
    const rille_samples *samples;
    RILLE_TRY(rille_imager_samples(imager, vis, &room, &samples, err));
    RILLE_WORK(work, imager->uvw->context, err);
    if (tally) memcpy(tally, samples->tally, sizeof samples->tally);
    const rille_array *pixels =
        rille_samples_image(work, imager->gridder, imager->request.field.dtype, samples,
                            is_psf ? NULL : samples->values);
    return rille_work_give(work, pixels, image);
}

rille_status rille_imager_dirty(const rille_imager *imager, const rille_visibilities *vis,
                                rille_array **image, double *tally, rille_error *err) {
    return make_image(imager, vis, false, image, tally, err);
}

rille_status rille_imager_psf(const rille_imager *imager, const rille_visibilities *vis,
                              rille_array **image, double *tally, rille_error *err) {
    return make_image(imager, vis, true, image, tally, err);
}
