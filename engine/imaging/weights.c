/* Imaging weights (Briggs 1995, PhD thesis, New Mexico Tech, chapter 3). A sample's *natural*
 * weight w is the data's own. With D the sum of w in its uv cell, its weight is w / D if uniform,
 * and
 *
 *     w / (1 + D (5 10^-robust)^2 sum(w) / sum over the cells of D^2)
 *
 * if Briggs's. A taper then multiplies it by exp(-(pi width |uv|)^2 / (4 ln 2)). */
#include "imaging/wide_field.h"
#include "radio/groups.h"

void rille_samples_clear(rille_samples *samples) {
    RILLE_RELEASE(samples->values, samples->natural, samples->weights);
    *samples = (rille_samples){0};
}

/* As a column, in seconds. */
static rille_array *delay(rille_work *work, const rille_array *uvw, int axis) {
    const rille_array *metres =
        rille_work_as(work, rille_work_part(work, uvw, 1, axis, 1), RILLE_FLOAT64);
    return RILLE_EVALUATE(work, "x / c", {"x", metres}, {"c", .number = RILLE_LIGHT_SPEED});
}

rille_array *rille_samples_coordinate(rille_work *work, const rille_array *uvw,
                                      const rille_array *frequency, int axis) {
    const rille_array *seconds = delay(work, uvw, axis);
    return RILLE_EVALUATE(work, "x * f", {"x", seconds}, {"f", frequency});
}

/* The terms u, v and f, in seconds and hertz, and the size and the pixel. */
#define GEOMETRY                                                                                   \
    {"u", uv[0]}, {"v", uv[1]}, {"f", vis->frequency}, {"ny", .number = (double)field->size[0]},   \
        {"nx", .number = (double)field->size[1]}, {"dy", .number = field->pixel[0]}, {             \
        "dx", .number = field->pixel[1]                                                            \
    }

/* The sum of the weights in each sample's cell. Gives the sum of its square over the cells too. */
static rille_array *densities(rille_work *outer, const rille_array *weights,
                              const rille_array *cells, double *squares) {
    RILLE_INNER_WORK(work, outer);
    const rille_groups groups = rille_groups_find(work, rille_work_flat(work, cells));
    const rille_array *sorted = rille_work_take(work, rille_work_flat(work, weights), groups.order),
                      *sums = RILLE_STEP(work, rille_range_sums, sorted, groups.bounds),
                      *each = rille_work_take(work, sums, rille_groups_number(work, &groups));
    *squares = RILLE_SUM_OF(work, "square(d)", {"d", sums});
    return RILLE_STEP(outer, rille_array_reshape, each, weights->shape);
}

/* A sample and its mirror image at -u and -v share a cell. */
static rille_array *even_out(rille_work *work, const rille_visibilities *vis,
                             const rille_array *const uv[2], const rille_image_request *request,
                             const rille_samples *samples) {
    const rille_gridder_opts *field = &request->field;
    const bool is_uniform = request->weighting == rille_weighting_uniform;
    const rille_array *cells =
        RILLE_EVALUATE(work,
                       "where(w > 0, floor(u * where(v < 0, -f, f) * (nx * dx)) * ny + floor(v * "
                       "where(v < 0, -f, f) * (ny * dy)), 0)",
                       {"w", samples->natural}, GEOMETRY);
    double squares;
    const rille_array *density = densities(work, samples->natural, cells, &squares);
    const double scale = pow(5 * pow(10, -request->robust), 2) *
                         samples->tally[RILLE_IMAGING_TALLY_WEIGHT] / squares;
    return RILLE_EVALUATE(work, "where(w > 0, w / (base + d * scale), 0)", {"w", samples->natural},
                          {"d", density}, {"base", .number = !is_uniform},
                          {"scale", .number = is_uniform ? 1 : scale});
}

/* A baseline fits if the pixels sample its fringe at least twice. */
static void keep_fitting(rille_work *work, const rille_visibilities *vis,
                         const rille_array *const uv[2], const rille_gridder_opts *field,
                         rille_samples *samples) {
    const double usable = RILLE_SUM_OF(work, "w > 0", {"w", samples->natural});
    RILLE_UPDATE(work, &samples->natural,
                 "where(2 * maximum(abs(u * f) * dx, abs(v * f) * dy) < 1, w, 0)",
                 {"w", samples->natural}, GEOMETRY);
    const double count = RILLE_SUM_OF(work, "w > 0", {"w", samples->natural});
    samples->tally[RILLE_IMAGING_TALLY_SAMPLES] = count;
    samples->tally[RILLE_IMAGING_TALLY_WEIGHT] = RILLE_SUM_OF(work, "w", {"w", samples->natural});
    samples->tally[RILLE_IMAGING_TALLY_OUTSIDE] = usable - count;
}

rille_status rille_samples_weigh(const rille_visibilities *vis, const rille_image_request *request,
                                 rille_samples *samples, rille_error *err) {
    RILLE_TRY(rille_visibilities_samples(vis, &request->samples, &samples->values,
                                         &samples->natural, err));
    RILLE_WORK(work, vis->data->context, err);
    const rille_gridder_opts *field = &request->field;
    const rille_array *uv[2];
    for (int axis = 0; axis < 2; axis++) uv[axis] = delay(work, vis->uvw, axis);
    keep_fitting(work, vis, uv, field, samples);
    const double count = samples->tally[RILLE_IMAGING_TALLY_SAMPLES];
    const rille_array *weights = samples->natural;
    if (request->weighting != rille_weighting_natural && count > 0)
        weights = even_out(work, vis, uv, request, samples);
    if (request->taper > 0)
        weights = RILLE_EVALUATE(work,
                                 "where(w > 0, w * exp(-square(pi * width * f) * (square(u) + "
                                 "square(v)) / (4 * log(2))), 0)",
                                 {"w", weights}, {"width", .number = request->taper}, GEOMETRY);
    rille_work_keep(work, &samples->weights, weights);
    samples->total = RILLE_SUM_OF(work, "w", {"w", weights});
    if (count > 0 && samples->total == 0)
        RILLE_REFUSE(work, "the taper leaves no weight; use a narrower one");
    const double tapered = request->taper > 0 ? RILLE_SUM_OF(work, "w > 0", {"w", weights}) : count;
    samples->has_weights = vis->weight && tapered <= RILLE_FEW_SAMPLES &&
                           RILLE_SUM_OF(work, "w != 1 && w > 0", {"w", vis->weight}) > 0;
    return rille_work_status(work);
}

static bool any_usable(rille_work *work, const rille_visibilities *vis, int product,
                       bool autocorrelations) {
    RILLE_OWNED rille_array *values = NULL, *weights = NULL;
    rille_sample_opts opts = rille_sample_defaults();
    opts.product = product, opts.autocorrelations = autocorrelations;
    RILLE_DO(work, rille_visibilities_samples(vis, &opts, &values, &weights, work->err));
    return RILLE_SUM_OF(work, "w > 0", {"w", weights}) > 0;
}

rille_status rille_samples_explain_none(const rille_visibilities *vis, rille_sample_opts opts,
                                        double outside, const char *cure, rille_error *err) {
    RILLE_WORK(work, vis->data->context, err);
    if (outside > 0)
        RILLE_REFUSE(work, "none of the %.0f samples fits the image; %s", outside, cure);
    if (any_usable(work, vis, opts.product, opts.autocorrelations))
        RILLE_REFUSE(work, "no sample lies between min_uv and max_uv, which are in wavelengths");
    if (any_usable(work, vis, opts.product, true))
        RILLE_REFUSE(work, "the only usable samples are autocorrelations");
    RILLE_REFUSE(work, "no sample is usable: each is flagged, has no weight, or is not finite");
    return rille_work_status(work);
}
