/* CLEAN as a whole: its options, the PSF and the mask that it starts from, and its results. */
#include "imaging/clean.h"
#include <string.h>

enum { LARGEST_SIDE = RILLE_IMAGING_MAX_SIDE / 2 }; /* the minor cycle's PSF is twice as wide */
enum { FINE_SIDE = 128, FINER = 4 };                /* of a PSF whose main lobe was too small */
#define LEAST_CONTRAST 6.0                          /* of a source to calibrate on */

/* Zeros if none is given. */
static rille_status read_beam(const rille_imaging_settings *settings, rille_beam *beam,
                              rille_error *err) {
    RILLE_OWNED rille_array *listed = NULL;
    *beam = (rille_beam){settings->beam, settings->beam, 0};
    if (!settings->ellipse) return RILLE_OK;
    RILLE_TRY(rille_array_fetch(settings->ellipse, RILLE_FLOAT64, &listed, err));
    if (listed->size == 3) RILLE_TRY(rille_array_to_host(listed, beam, err));
    if (beam->minor > 0 && beam->minor <= beam->major && isfinite(beam->major + beam->angle))
        return RILLE_OK;
    return RILLE_INVALID(err, "a beam is {major, minor, angle}, with the larger width first");
}

/* The distinct ones that are listed, rising; or else a point alone. */
static rille_status read_widths(const rille_array *given, const int64_t size[2], double *widths,
                                int *count, rille_error *err) {
    RILLE_OWNED rille_array *listed = NULL, *flat = NULL, *sorted = NULL;
    const int64_t most = 2 * rille_smaller(size[0], size[1]);
    widths[0] = 0, *count = given ? 0 : 1;
    if (!given) return RILLE_OK;
    RILLE_TRY(rille_array_fetch(given, RILLE_FLOAT64, &listed, err));
    RILLE_TRY(rille_array_regroup(listed, RILLE_SHAPE(listed->size), &flat, err));
    RILLE_TRY(rille_array_sort(flat, 0, &sorted, err));
    bool is_right = sorted->size > 0;
    for (int64_t k = 0; k < sorted->size && is_right; k++) {
        const double width = ((const double *)sorted->data)[k];
        if (*count > 0 && width == widths[*count - 1]) continue;
        is_right = *count < RILLE_MOST_SCALES && width >= 0 && width <= (double)most;
        if (is_right) widths[(*count)++] = width;
    }
    if (is_right) return RILLE_OK;
    return RILLE_INVALID(err, "scales is true, or 1 to %d widths from 0 to %lld pixels",
                         RILLE_MOST_SCALES, (long long)most);
}

/* One that was read from FITS may have further axes of length 1. */
static rille_status check_mask(const rille_array *mask, const int64_t size[2], rille_error *err) {
    if (!mask || (mask->shape.rank >= 2 && mask->size == size[0] * size[1] &&
                  memcmp(mask->shape.length + mask->shape.rank - 2, size, 2 * sizeof *size) == 0))
        return RILLE_OK;
    return RILLE_INVALID(err, "the mask has shape %s, but the image has %s",
                         rille_shape_phrase(mask->shape).text,
                         rille_shape_phrase(RILLE_SHAPE(size[0], size[1])).text);
}

/* The options that are more than one number. */
typedef struct {
    rille_beam beam;
    double widths[RILLE_MOST_SCALES];
    int count; /* of the widths */
} shapes;

static rille_status read_shapes(const rille_imaging_settings *settings, const int64_t size[2],
                                shapes *out, rille_error *err) {
    if (size[0] > LARGEST_SIDE || size[1] > LARGEST_SIDE)
        return RILLE_INVALID(err, "CLEAN takes up to %d pixels a side", LARGEST_SIDE);
    RILLE_TRY(check_mask(settings->mask, size, err));
    RILLE_TRY(read_beam(settings, &out->beam, err));
    return read_widths(settings->widths, size, out->widths, &out->count, err);
}

rille_status rille_clean_check(const rille_options *options, rille_error *err) {
    rille_imaging_settings settings;
    int64_t size[2];
    RILLE_TRY(rille_imaging_settings_read("CleanOptions", options, &settings, err));
    RILLE_TRY(rille_imaging_size(&settings, size, err));
    return read_shapes(&settings, size, &(shapes){0}, err);
}

/* True where components may go; NULL for everywhere. */
static rille_array *make_mask(rille_work *work, const rille_array *given,
                              const rille_array *dirty) {
    rille_array *mask = RILLE_EVALUATE(work, "isfinite(x)", {"x", dirty});
    if (given) {
        given = RILLE_STEP(work, rille_array_to, given, work->context);
        given = RILLE_STEP(work, rille_array_reshape, given, dirty->shape);
        mask = RILLE_EVALUATE(work, "sky && abs(x / 1) > 0", {"sky", mask}, {"x", given});
    }
    const double allowed = RILLE_SUM_OF(work, "mask", {"mask", mask});
    if (allowed == 0) RILLE_REFUSE(work, "the mask is empty");
    return given || allowed < (double)rille_length(dirty) ? mask : NULL;
}

/* The PSF on other pixels than the image's. */
static rille_array *rough_psf(rille_work *work, const rille_clean_problem *problem,
                              rille_gridder_opts field) {
    RILLE_OWNED_GRIDDER rille_gridder *gridder = NULL;
    const rille_imager *imager = problem->imager;
    field.epsilon = RILLE_PSF_EPSILON;
    RILLE_DO(work, rille_gridder_open(imager->uvw, imager->frequency, imager->used, &field,
                                      &gridder, work->err));
    return rille_samples_image(work, gridder, field.dtype, problem->samples, NULL);
}

/* Those that the imager has kept serve again if the weights are the same. */
static void find_responses(rille_work *outer, const rille_clean_problem *problem,
                           rille_responses *own) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *weights = problem->samples->weights;
    if (own->weights && RILLE_SUM_OF(work, "a != b", {"a", own->weights}, {"b", weights}) == 0)
        return;
    rille_responses_clear(own);
    rille_gridder_opts field = problem->imager->request.field;
    const int64_t size[] = {field.size[0], field.size[1]};
    const rille_array *psf =
        rille_samples_image(work, problem->imager->gridder, field.dtype, problem->samples, NULL);
    field.size[0] *= 2, field.size[1] *= 2;
    const rille_array *wide = rough_psf(work, problem, field);
    rille_array *middle =
        rille_image_window(work, wide, size[0] - size[0] / 2, size[1] - size[1] / 2, size);
    RILLE_DO(work, rille_array_assign(middle, (rille_operand){psf}, work->err));
    RILLE_UPDATE(work, &own->wide, "where(isnan(x), 0, x)", {"x", wide});
    rille_work_keep(work, &own->psf, psf);
    rille_work_keep(work, &own->weights, weights);
}

static rille_beam fitted_beam(rille_work *work, const rille_clean_problem *problem,
                              rille_responses *own) {
    rille_gridder_opts field = problem->imager->request.field;
    if (own->fitted.major > 0 || rille_beam_fit(work, own->psf, field.pixel, &own->fitted))
        return own->fitted;
    for (int axis = 0; axis < 2; axis++) field.size[axis] = FINE_SIDE, field.pixel[axis] /= FINER;
    if (!rille_beam_fit(work, rough_psf(work, problem, field), field.pixel, &own->fitted))
        RILLE_REFUSE(work, "no Gaussian fits the PSF; give 'beam'");
    return own->fitted;
}

/* By default the scales double from four beams up to half the image. */
static void start_minor_cycle(rille_work *work, const rille_clean_problem *problem, shapes *own,
                              const rille_array *psf, rille_minor_cycle *minor) {
    const rille_gridder_opts *field = &problem->imager->request.field;
    const double side = (double)rille_smaller(field->size[0], field->size[1]),
                 beam_pixels =
                     sqrt(own->beam.major * own->beam.minor / (field->pixel[0] * field->pixel[1]));
    while (problem->settings.scales && own->count < RILLE_MOST_SCALES &&
           ldexp(beam_pixels, own->count + 1) <= side / 2) {
        own->widths[own->count] = ldexp(beam_pixels, own->count + 1);
        own->count++;
    }
    rille_minor_start(work, minor, psf, own->widths, own->count, beam_pixels);
}

/* Gains would take up any artefact that enters a model, and keep it. So a cautious model has only
 * what stands far above the scatter, whether that is noise or artefacts. */
static void choose_depth(rille_work *work, rille_clean_problem *problem,
                         const rille_options *options) {
    rille_imaging_settings *settings = &problem->settings;
    problem->is_cautious = rille_options_has(options, "caution");
    problem->has_auto_mask = problem->is_cautious || rille_options_has(options, "auto_mask");
    if (!rille_options_has(options, "sigma") && !rille_options_has(options, "threshold"))
        settings->sigma = problem->has_auto_mask ? 1 : 3;
    if (!problem->is_cautious) return;
    const rille_array *bright = RILLE_EVALUATE(work, "fmax(x, 0)", {"x", problem->dirty}),
                      *noise = RILLE_STEP(work, rille_image_noise, problem->dirty);
    const double contrast = rille_work_largest(work, bright) / rille_work_item(work, noise, 0);
    if (!(contrast > LEAST_CONTRAST))
        RILLE_REFUSE(work, "no source stands %g sigma above the noise, to calibrate on",
                     LEAST_CONTRAST);
    settings->sigma = 1;
    settings->auto_mask = fmax(LEAST_CONTRAST, fmin(contrast / 2, settings->caution));
}

static void list_components(rille_work *outer, const rille_minor_cycle *minor,
                            rille_cleaned *result) {
    if (!rille_work_ok(outer)) return;
    RILLE_INNER_WORK(work, outer);
    rille_array **const lists[] = {&result->x, &result->flux, &result->scale};
    for (int k = 0; k < minor->count; k++) {
        RILLE_INNER_WORK(turn, work);
        const rille_array *flat = rille_work_flat(turn, minor->scales[k].fluxes), *parts[3];
        parts[0] = rille_work_nonzero(turn, flat);
        parts[1] = rille_work_as(turn, rille_work_take(turn, flat, parts[0]), RILLE_FLOAT64);
        parts[2] = RILLE_STEP(turn, rille_array_full, turn->context, RILLE_FLOAT64, parts[0]->shape,
                              rille_scalar_real(minor->scales[k].width));
        for (int j = 0; j < 3; j++)
            rille_work_keep(turn, lists[j],
                            k > 0 ? rille_work_join(turn, *lists[j], parts[j], 0) : parts[j]);
    }
    const rille_array *order =
        rille_work_argsort(work, RILLE_EVALUATE(work, "-abs(x)", {"x", result->flux}));
    for (int j = 0; j < 3; j++)
        rille_work_keep(work, lists[j], rille_work_take(work, *lists[j], order));
    const rille_term *place =
        RILLE_TERMS({"i", result->x}, {"width", .number = (double)minor->model->shape.length[1]});
    rille_work_update(work, &result->y, "floor_divide(i, width)", place);
    rille_work_update(work, &result->x, "remainder(i, width)", place);
}

static rille_status deconvolve(rille_imager *imager, rille_clean_problem *problem,
                               const rille_options *options, rille_cleaned *result,
                               rille_info *info, rille_error *err) {
    const rille_gridder_opts *field = &imager->request.field;
    rille_responses *responses = &imager->responses;
    shapes own;
    RILLE_TRY(read_shapes(&problem->settings, field->size, &own, err));
    RILLE_WORK(work, imager->uvw->context, err);
    problem->dirty = rille_samples_image(work, imager->gridder, field->dtype, problem->samples,
                                         problem->samples->values);
    choose_depth(work, problem, options);
    __attribute__((cleanup(rille_minor_clear))) rille_minor_cycle minor = {
        &problem->settings, make_mask(work, problem->settings.mask, problem->dirty)};
    find_responses(work, problem, responses);
    if (own.beam.major == 0) own.beam = fitted_beam(work, problem, responses);
    start_minor_cycle(work, problem, &own, responses->wide, &minor);
    rille_work_keep(work, &result->psf, responses->psf);
    if (!problem->is_cautious) rille_responses_clear(responses);
    rille_work_keep(work, &result->residual, rille_major_cycles(work, problem, &minor, info));
    const rille_array *smooth = rille_beam_smooth(work, minor.model, own.beam, field->pixel);
    RILLE_UPDATE(work, &result->restored, "a + b", {"a", smooth}, {"b", result->residual});
    rille_work_keep(work, &result->model, minor.model);
    rille_work_keep(work, &result->dirty, problem->dirty);
    list_components(work, &minor, result);
    result->beam = own.beam;
    memcpy(result->tally, problem->samples->tally, sizeof result->tally);
    return rille_work_status(work);
}

/* The options are those of the group. */
static rille_status clean(rille_imager *imager, const rille_visibilities *vis, const char *group,
                          const rille_options *options, rille_cleaned *result, rille_info *info,
                          rille_error *err) {
    RILLE_LOCAL_SAMPLES(room);
    rille_clean_problem problem = {imager};
    RILLE_TRY(rille_imaging_settings_read(group, options, &problem.settings, err));
    RILLE_TRY(rille_imager_samples(imager, vis, &room, &problem.samples, err));
    const rille_status status = deconvolve(imager, &problem, options, result, info, err);
    if (status != RILLE_OK) rille_cleaned_clear(result);
    return rille_info_end(info, status);
}

static void begin(rille_cleaned *result, rille_info *info) {
    *result = (rille_cleaned){0};
    rille_info_start(info, &rille_imaging_module, "CleanInfo");
}

rille_status rille_imager_clean(rille_imager *imager, const rille_visibilities *vis,
                                const rille_options *options, rille_cleaned *result,
                                rille_info *info, rille_error *err) {
    begin(result, info);
    return clean(imager, vis, "KeptCleanOptions", options, result, info, err);
}

rille_status rille_imaging_clean(const rille_visibilities *vis, const rille_options *options,
                                 rille_cleaned *result, rille_info *info, rille_error *err) {
    rille_imager *imager;
    begin(result, info);
    RILLE_TRY(rille_clean_check(options, err));
    RILLE_TRY(rille_imager_open(vis, "CleanOptions", options, &imager, err));
    const rille_status status = clean(imager, NULL, "CleanOptions", options, result, info, err);
    rille_imager_destroy(imager);
    return status;
}

void rille_cleaned_clear(rille_cleaned *result) {
    RILLE_RELEASE(result->restored, result->model, result->residual, result->dirty, result->psf,
                  result->flux, result->scale, result->y, result->x);
    *result = (rille_cleaned){0};
}
