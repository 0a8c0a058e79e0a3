/* Visibilities from a model image: V = the sum over pixels of I exp(2 pi i (ul + vm + w(n - 1))).
 */
#include "imaging/imager.h"
#include "imaging/wide_field.h"

/* An image is NaN beyond the horizon, so a model may be too. */
static rille_status check_finite(const rille_array *model, const double pixel[2],
                                 rille_error *err) {
    if (model->shape.rank != 2)
        return RILLE_INVALID(err, "the model must be an image, or an array [y, x]");
    RILLE_WORK(work, model->context, err);
    const rille_array *y = rille_image_offsets(work, model->shape, 0, RILLE_FLOAT64),
                      *x = rille_image_offsets(work, model->shape, 1, RILLE_FLOAT64);
    const double wrong =
        RILLE_SUM_OF(work, "!isfinite(flux) && square(y * dy) + square(x * dx) < edge",
                     {"flux", model}, {"y", y}, {"x", x}, {"dy", .number = pixel[0]},
                     {"dx", .number = pixel[1]}, {"edge", .number = 1 - 1e-15});
    if (wrong > 0) RILLE_REFUSE(work, "the model has pixels that are not finite");
    return rille_work_status(work);
}

rille_status rille_imager_predict(rille_imager *imager, const rille_array *model,
                                  rille_array **values, rille_error *err) {
    const rille_gridder_opts *field = &imager->request.field;
    RILLE_TRY(check_finite(model, field->pixel, err));
    if (!imager->predictor)
        RILLE_TRY(rille_gridder_open(imager->uvw, imager->frequency, NULL, field,
                                     &imager->predictor, err));
    return rille_gridder_degrid(imager->predictor, model, values, err);
}

rille_status rille_imaging_predict(const rille_array *model, const rille_visibilities *vis,
                                   const rille_options *options, rille_array **values,
                                   rille_error *err) {
    RILLE_OWNED_GRIDDER rille_gridder *gridder = NULL;
    rille_imaging_settings settings;
    rille_gridder_opts field = {{model->shape.length[0], model->shape.length[1]}};
    RILLE_TRY(rille_visibilities_check(vis, err));
    if (!vis->uvw) return RILLE_INVALID(err, "the visibilities have no uvw");
    RILLE_TRY(rille_imaging_settings_read("ModelImageOptions", options, &settings, err));
    RILLE_TRY(rille_imaging_gridding(&settings, options, vis->data->dtype, &field, err));
    RILLE_TRY(rille_imaging_check_frequencies(vis->frequency, err));
    RILLE_TRY(check_finite(model, field.pixel, err));
    RILLE_TRY(rille_gridder_open(vis->uvw, vis->frequency, NULL, &field, &gridder, err));
    return rille_gridder_degrid(gridder, model, values, err);
}
