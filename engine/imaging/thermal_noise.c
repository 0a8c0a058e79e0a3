/* The noise that an image would have with no emission in it, judged from residual visibilities.
 *
 * The scatter of an image's pixels cannot tell that, for sidelobes and emission that fills the
 * field scatter too. In the uv plane the two differ. Emission from within the image is alike in
 * samples that lie closer than half the reciprocal of its width, and noise is not. */
#include "imaging/clean.h"

enum { LEAST_PAIRS = 20 }; /* of neighbours, to go by */
#define ALIKE_SHARE 0.5    /* of the variance, below which neighbours differ less than noise does */
#define SAMPLES_FOR_COMPONENT 14.0 /* what is left by more components could pass for noise */
#define WHOLE_COMPONENT 3.0        /* times the noise; a fainter pixel counts in proportion */
#define LEAST_AT_REST (1 / 3.0)    /* scatter, over the noise that the weights state */
#define MOST_AT_REST 1.5
#define NEXT_TO_NOTHING 0.01 /* of the data's power */
#define CHANCE 2.5           /* standard deviations by which an estimate of a variance may miss */

/* The variance of Gaussian noise, from the median of its |V|^2 times the weight. That is hardly
 * moved by emission that only some baselines see. */
static double median_variance(rille_work *outer, const rille_array *values,
                              const rille_array *weight) {
    RILLE_INNER_WORK(work, outer);
    return rille_work_median(
               work, RILLE_EVALUATE(work, "square(abs(z)) * w", {"z", values}, {"w", weight})) /
           log(4);
}

static double mean_variance(rille_work *work, const rille_array *values,
                            const rille_array *weight) {
    return RILLE_SUM_OF(work, "square(abs(z)) * w", {"z", values}, {"w", weight}) /
           (double)rille_length(values) / 2;
}

/* Whether the samples are the noise that their weights state, if those are reciprocals of
 * variances. The short baselines and the long must each show that, in their mean and median. */
static bool bears_out_weights(rille_work *outer, const rille_noise_estimator *self,
                              const rille_array *values) {
    bool fits = self->has_weights;
    for (int is_short = 0; is_short < 2 && fits; is_short++) {
        RILLE_INNER_WORK(work, outer);
        const rille_array *half = RILLE_EVALUATE(work, "x * 1 != other", {"x", self->is_short},
                                                 {"other", .number = !is_short}),
                          *own = rille_work_take(work, values, half),
                          *weight = rille_work_take(work, self->weight, half);
        const double slack = CHANCE / sqrt((double)rille_length(own));
        fits =
            rille_length(own) > 0 && fabs(log(mean_variance(work, own, weight))) <= slack &&
            fabs(log(median_variance(work, own, weight))) <= slack / log(2); /* it scatters more */
    }
    return fits;
}

/* They have come to rest at that noise, or below it with next to nothing of the data left. */
bool rille_noise_explains_rest(const rille_noise_estimator *self, double scatter,
                               double mean_square) {
    const double ratio = scatter / sqrt(self->to_image);
    return self->has_weights && ratio <= MOST_AT_REST &&
           (ratio >= LEAST_AT_REST || mean_square <= NEXT_TO_NOTHING * self->first_power);
}

/* With enough components a residual passes through any level, and then that proves nothing. */
double rille_noise_unproven(rille_work *work, const rille_noise_estimator *self,
                            const rille_array *model) {
    if (self->is_plain || !self->has_weights) return 0;
    const double noise = sqrt(self->to_image),
                 components = RILLE_SUM_OF(work, "minimum(abs(x) / whole, 1)", {"x", model},
                                           {"whole", .number = WHOLE_COMPONENT * noise});
    return components * SAMPLES_FOR_COMPONENT <= (double)rille_length(self->places) ? noise : 0;
}

static rille_array *at_places(rille_work *outer, const rille_noise_estimator *self,
                              const rille_array *of_all) {
    RILLE_INNER_WORK(work, outer);
    return rille_work_take(outer, rille_work_flat(work, of_all), self->places);
}

/* The variances of the differences of neighbours, and of their sums. */
static void compare_neighbours(rille_work *work, const rille_noise_estimator *self,
                               const rille_array *values, double *unlike, double *common) {
    values = RILLE_EVALUATE(work, "where(m, conj(z), z)", {"m", self->is_mirrored}, {"z", values});
    const rille_term *pair = RILLE_TERMS({"a", rille_work_take(work, values, self->first)},
                                         {"b", rille_work_take(work, values, self->second)},
                                         {"wa", rille_work_take(work, self->weight, self->first)},
                                         {"wb", rille_work_take(work, self->weight, self->second)});
    const rille_array *joint = rille_work_formula(work, "1 / (1 / wa + 1 / wb)", pair);
    *unlike = median_variance(work, rille_work_formula(work, "a - b", pair), joint);
    *common = median_variance(work, rille_work_formula(work, "a + b", pair), joint);
}

rille_noise_reading rille_noise_read(rille_work *outer, rille_noise_estimator *self,
                                     const rille_array *residual, const rille_array *model) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *values = at_places(work, self, residual);
    const double power = mean_variance(work, values, self->weight),
                 overall = median_variance(work, values, self->weight);
    if (rille_noise_unproven(work, self, model) > 0)
        self->is_plain = bears_out_weights(work, self, values);
    double variance = self->is_plain ? overall : 0, unlike, common;
    if (rille_length(self->first) >= LEAST_PAIRS) {
        compare_neighbours(work, self, values, &unlike, &common);
        const double share = unlike / (ALIKE_SHARE * fmax(common, power));
        /* Between neighbours that are plainly alike, what differs may still be emission. */
        variance = share < 1 ? fmin(variance, share * unlike) : fmin(unlike, overall);
    }
    return (rille_noise_reading){sqrt(variance * self->to_image), power, power - variance};
}

/* Pairs of samples that share a uv cell of half the usual width. */
static void find_neighbours(rille_work *outer, rille_noise_estimator *self, const rille_array *u,
                            const rille_array *v, const rille_gridder_opts *field) {
    RILLE_INNER_WORK(work, outer);
    const double ny = (double)field->size[0], nx = (double)field->size[1];
    const rille_array *cells =
        RILLE_EVALUATE(work, "floor(width * where(v < 0, -u, u)) * rows + floor(height * abs(v))",
                       {"u", u}, {"v", v}, {"width", .number = 2 * nx * field->pixel[1]},
                       {"height", .number = 2 * ny * field->pixel[0]}, {"rows", .number = 2 * ny});
    const rille_array *order = rille_work_argsort(work, cells),
                      *changes = rille_work_changes(work, rille_work_take(work, cells, order));
    const rille_array *at = rille_work_nonzero(work, RILLE_EVALUATE(work, "!x", {"x", changes}));
    rille_work_keep(work, &self->first, rille_work_take(work, order, at));
    rille_work_keep(work, &self->second,
                    rille_work_take(work, order, RILLE_EVALUATE(work, "at + 1", {"at", at})));
}

/* Without neighbours, a few samples are taken to have no noise unless they bear out their weights.
 */
void rille_noise_start(rille_work *outer, rille_noise_estimator *self, const rille_imager *imager,
                       const rille_samples *samples) {
    RILLE_INNER_WORK(work, outer);
    rille_work_keep(work, &self->places, rille_work_nonzero(work, samples->weights));
    const rille_array *uv[2];
    for (int axis = 0; axis < 2; axis++) {
        RILLE_INNER_WORK(turn, work);
        uv[axis] = at_places(work, self,
                             rille_samples_coordinate(turn, imager->uvw, imager->frequency, axis));
    }
    RILLE_UPDATE(work, &self->is_mirrored, "v < 0", {"v", uv[1]});
    rille_work_keep(work, &self->weight, at_places(work, self, samples->natural));
    find_neighbours(work, self, uv[0], uv[1], &imager->request.field);
    self->to_image =
        RILLE_SUM_OF(work, "square(x / total) / w", {"x", at_places(work, self, samples->weights)},
                     {"total", .number = samples->total}, {"w", self->weight});
    self->is_plain = rille_length(self->places) > RILLE_FEW_SAMPLES;
    if (self->is_plain) return;
    const rille_array *length = RILLE_EVALUATE(work, "hypot(u, v)", {"u", uv[0]}, {"v", uv[1]}),
                      *data = at_places(work, self, samples->values);
    RILLE_UPDATE(work, &self->is_short, "x <= middle", {"x", length},
                 {"middle", .number = rille_work_median(work, length)});
    self->has_weights =
        samples->has_weights && (double)rille_length(self->places) >= SAMPLES_FOR_COMPONENT;
    self->is_plain = bears_out_weights(work, self, data);
    self->first_power = mean_variance(work, data, self->weight);
}

void rille_noise_clear(rille_noise_estimator *self) {
    RILLE_RELEASE(self->places, self->weight, self->is_mirrored, self->first, self->second,
                  self->is_short);
}
