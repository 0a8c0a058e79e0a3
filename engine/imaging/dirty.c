/* A dirty image or a PSF in one call, by w-gridding or by the exact sum. */
#include "imaging/wide_field.h"
#include <string.h>

static rille_status read_region(const rille_array *given, const int64_t size[2],
                                rille_pixel_range region[2], rille_error *err) {
    RILLE_OWNED rille_array *listed = NULL;
    for (int axis = 0; axis < 2; axis++) region[axis] = (rille_pixel_range){0, 1, size[axis]};
    if (!given) return RILLE_OK;
    if (given->size != 6)
        return RILLE_INVALID(err,
                             "a region is the first pixel, the step and the count on each axis");
    RILLE_TRY(rille_array_fetch_whole(given, "a region", RILLE_INT64, &listed, err));
    RILLE_TRY(rille_array_to_host(listed, region, err));
    for (int axis = 0; axis < 2; axis++) {
        const rille_pixel_range range = region[axis];
        if (range.first < 0 || range.first >= size[axis] || range.step < 1 ||
            range.step > size[axis] || range.count < 1 ||
            range.count > rille_parts(size[axis] - range.first, range.step))
            return RILLE_INVALID(err, "the region must lie within the image, with a positive step");
    }
    return RILLE_OK;
}

static rille_status by_gridding(const rille_visibilities *vis, const rille_samples *samples,
                                const rille_array *values, const rille_gridder_opts *field,
                                const rille_pixel_range region[2], rille_array **out,
                                rille_error *err) {
    RILLE_OWNED_GRIDDER rille_gridder *gridder = NULL;
    RILLE_WORK(work, vis->data->context, err);
    const rille_array *used = RILLE_EVALUATE(work, "w > 0", {"w", samples->weights});
    RILLE_DO(work, rille_gridder_open(vis->uvw, vis->frequency, used, field, &gridder, err));
    const rille_array *pixels = rille_samples_image(work, gridder, field->dtype, samples, values);
    if (region[0].count == field->size[0] && region[1].count == field->size[1])
        return rille_work_give(work, pixels, out);
    for (int axis = 0; axis < 2; axis++)
        pixels = RILLE_STEP(work, rille_array_slice, pixels, axis, region[axis].first,
                            region[axis].count, region[axis].step);
    return rille_work_give(work, RILLE_STEP(work, rille_array_copy, pixels, field->dtype), out);
}

static rille_status make(const rille_visibilities *vis, const rille_options *options, bool is_psf,
                         bool may_be_empty, rille_array **image, double *tally, rille_error *err) {
    RILLE_LOCAL_SAMPLES(samples);
    rille_imaging_settings settings;
    rille_image_request request;
    rille_pixel_range region[2];
    RILLE_TRY(rille_imaging_settings_read("SingleImageOptions", options, &settings, err));
    RILLE_TRY(rille_image_request_read(vis, &settings, options, &request, err));
    RILLE_TRY(read_region(settings.region, request.field.size, region, err));
    RILLE_TRY(rille_samples_weigh(vis, &request, &samples, err));
    if (tally) memcpy(tally, samples.tally, sizeof samples.tally);
    const bool is_direct = settings.method == rille_method_direct;
    if (samples.tally[RILLE_IMAGING_TALLY_SAMPLES] > 0)
        return (is_direct ? rille_dirty_direct : by_gridding)(
            vis, &samples, is_psf ? NULL : samples.values, &request.field, region, image, err);
    if (!may_be_empty)
        return rille_samples_explain_none(vis, request.samples,
                                          samples.tally[RILLE_IMAGING_TALLY_OUTSIDE],
                                          RILLE_SMALLER_PIXEL, err);
    return rille_array_full(vis->data->context, is_direct ? RILLE_FLOAT64 : request.field.dtype,
                            RILLE_SHAPE(region[0].count, region[1].count), rille_scalar_real(NAN),
                            image, err);
}

rille_status rille_imaging_dirty(const rille_visibilities *vis, const rille_options *options,
                                 rille_array **image, double *tally, rille_error *err) {
    return make(vis, options, false, false, image, tally, err);
}

rille_status rille_imaging_psf(const rille_visibilities *vis, const rille_options *options,
                               rille_array **image, double *tally, rille_error *err) {
    return make(vis, options, true, false, image, tally, err);
}

rille_status rille_imaging_plane(const rille_visibilities *vis, const rille_options *options,
                                 bool is_psf, rille_array **image, double *tally,
                                 rille_error *err) {
    return make(vis, options, is_psf, true, image, tally, err);
}
