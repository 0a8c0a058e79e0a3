/* What a solve must know beforehand, estimated on the CPU from a few hundred samples.
 *
 * The *scale* is the power of two that is nearest to sqrt(median |V| / |sum_d M_d|), and so to the
 * size of the gains. A direction is *polarised* if the cross-hands have more of its model's
 * weighted power than rounding leaves. They then fix the phase between the polarisations of
 * diagonal gains. */
#include "expr/copy.h"
#include "expr/formula.h"
#include "gains/solver.h"
#include "rille/numeric.h"

#define LEAST_CROSSED_SHARE 1e-12
#define FAINT_CROSSED_SHARE 4e-2 /* below which ordinary steps move that phase too slowly */
#define UNEVEN_SHARES 1e-2
#define LEAST_CONTRAST                                                                             \
    1e-6 /* of the brightest cross-hands' power, that float32 can tell from them */

enum { MOST_ROWS = 127, MOST_CHANNELS = 3 };
enum { ENOUGH_ROWS = 32 }; /* to tell whether a direction is polarised */

/* Contiguous, and on the CPU. */
typedef struct {
    rille_array *data;   /* [row][channel][product] */
    rille_array *weight; /* likewise, in float64; not positive where a sample does not count */
    rille_array *model;  /* [direction][row][channel][product] */
} samples;

static void clear_samples(samples *few) {
    rille_array_release(few->data);
    rille_array_release(few->weight);
    rille_array_release(few->model);
}

static rille_status fetch_weight(const rille_visibilities *vis, rille_array **out,
                                 rille_error *err) {
    RILLE_OWNED rille_array *p = NULL;
    RILLE_OWNED rille_array *q = NULL;
    RILLE_OWNED rille_array *weight = NULL;
    RILLE_TRY(rille_array_reshape(vis->antenna1, RILLE_SHAPE(-1, 1, 1), &p, err));
    RILLE_TRY(rille_array_reshape(vis->antenna2, RILLE_SHAPE(-1, 1, 1), &q, err));
    RILLE_TRY(rille_compute(
        "where(logical_and(logical_and(ne(p, q), isfinite(data)), eq(flag, 0)), weight, 0)",
        RILLE_TERMS({"p", p}, {"q", q}, {"data", vis->data}, {"flag", vis->flag, 0},
                    {"weight", vis->weight, 1}),
        &weight, err));
    return rille_array_fetch(weight, RILLE_FLOAT64, out, err);
}

static rille_status fetch_samples(const rille_gains_problem *problem, samples *few,
                                  rille_error *err) {
    const int64_t *length = problem->vis->data->shape.length;
    RILLE_SUBSET subset = {.rows = {0, length[0], length[0] / MOST_ROWS + 1},
                           .channels = {0, length[1], length[1] / MOST_CHANNELS + 1}};
    RILLE_OWNED rille_array *predicted = NULL;
    RILLE_TRY(rille_gains_subset_take(&subset, problem, err));
    subset.sky.channel_width = NULL; /* an estimate can do without smearing */
    if (!problem->model)
        RILLE_TRY(rille_sky_predict(&subset.sky, &subset.vis, RILLE_COMPLEX64, &predicted, err));
    const rille_array *model = problem->model ? subset.problem.model : predicted;
    RILLE_TRY(fetch_weight(&subset.vis, &few->weight, err));
    RILLE_TRY(rille_array_fetch(subset.vis.data, subset.vis.data->dtype, &few->data, err));
    return rille_array_fetch(model, model->dtype, &few->model, err);
}

/* The elements' absolute values, in float64. */
static rille_status find_sizes(const rille_array *values, rille_array **out, rille_error *err) {
    RILLE_TRY(rille_array_create(values->context, RILLE_FLOAT64, values->shape, out, err));
    return rille_compute("abs(x)", RILLE_TERMS({"x", values}), out, err);
}

static rille_status find_scale(const samples *few, double *scale, rille_error *err) {
    RILLE_OWNED rille_array *total = NULL;
    RILLE_OWNED rille_array *sizes = NULL;
    RILLE_OWNED rille_array *ratios = NULL;
    RILLE_OWNED rille_array *median = NULL;
    rille_reduce_opts of_all = rille_reduce_defaults();
    of_all.skip_nan = true;
    RILLE_TRY(rille_array_reduce(few->model, RILLE_REDUCE_SUM, &(rille_reduce_opts){.axes = 1},
                                 &total, err));
    RILLE_TRY(find_sizes(total, &sizes, err));
    RILLE_TRY(rille_array_create(sizes->context, RILLE_FLOAT64, sizes->shape, &ratios, err));
    RILLE_TRY(rille_compute("abs(data) / size", RILLE_TERMS({"data", few->data}, {"size", sizes}),
                            &ratios, err));
    double *ratio = (double *)ratios->data;
    const double *weight = (const double *)few->weight->data;
    for (int64_t k = 0; k < ratios->size; k++)
        if (!(weight[k] > 0 && ratio[k] > 0 && isfinite(ratio[k]))) ratio[k] = NAN;
    RILLE_TRY(rille_array_median(ratios, &of_all, &median, err));
    const double usual = *(const double *)median->data;
    *scale = isnan(usual) ? 1 : exp2(floor(log(usual) / log(4) + 0.5));
    return RILLE_OK;
}

/* Lists rows in which a sample counts, evenly spread, and gives their number. */
static int choose_rows(const rille_array *weights, int64_t *rows) {
    const double *weight = (const double *)weights->data;
    const int64_t width = rille_shape_span(weights->shape, 1, 3);
    int count = 0, kept = 0;
    for (int64_t k = 0; k < weights->size; k++)
        if (weight[k] > 0 && (count == 0 || rows[count - 1] != k / width))
            rows[count++] = k / width;
    for (int k = 0; k < count; k += count / ENOUGH_ROWS + 1) rows[kept++] = rows[k];
    return kept;
}

static bool is_cross_hand(int product) {
    const char *name = rille_product_name(product);
    return product < 0 && name[0] != name[1];
}

/* From each direction's weighted power in the cross-hands, and its share of all. An X-Y step for a
 * direction that is outshone would follow the others' rounding, in both solves of a check. */
static void classify(const double *crossed, const double *share, int64_t directions,
                     rille_gains_cross_hands *found) {
    double brightest = 0, largest_share = 0;
    for (int64_t d = 0; d < directions; d++)
        brightest = fmax(brightest, crossed[d]), largest_share = fmax(largest_share, share[d]);
    for (int64_t d = 0; d < directions; d++) {
        if (!(share[d] > LEAST_CROSSED_SHARE)) continue;
        const bool is_faint = share[d] < FAINT_CROSSED_SHARE,
                   is_outshone = crossed[d] < LEAST_CONTRAST * brightest;
        found->of[d] = is_faint && !is_outshone ? RILLE_FAINTLY_POLARISED : RILLE_POLARISED;
        found->any_is_faint |= is_faint;
        found->are_uneven |= share[d] < UNEVEN_SHARES * largest_share;
    }
}

static rille_status find_polarised(const samples *few, const int *products,
                                   rille_gains_cross_hands *found, rille_error *err) {
    RILLE_OWNED rille_array *sizes = NULL;
    int64_t rows[MOST_ROWS];
    RILLE_ASSERT(few->weight->shape.length[0] <= MOST_ROWS);
    RILLE_TRY(find_sizes(few->model, &sizes, err));
    const int count = choose_rows(few->weight, rows);
    const int64_t width = rille_shape_span(few->weight->shape, 1, 3),
                  each = few->weight->shape.length[2];
    const double *weight = (const double *)few->weight->data, *size = (const double *)sizes->data;
    double crossed[RILLE_GAINS_MAX_DIRECTIONS] = {0}, share[RILLE_GAINS_MAX_DIRECTIONS] = {0};
    for (int64_t d = 0; d < sizes->shape.length[0]; d++, size += few->weight->size) {
        double power[RILLE_RADIO_MAX_PRODUCTS] = {0}, total = 0;
        for (int row = 0; row < count; row++)
            for (int64_t k = rows[row] * width; k < (rows[row] + 1) * width; k++) {
                const double own = size[k] * size[k] * weight[k];
                if (own > 0 && isfinite(own)) power[k % each] += own;
            }
        for (int k = 0; k < each; k++)
            total += power[k], crossed[d] += is_cross_hand(products[k]) ? power[k] : 0;
        share[d] = crossed[d] / total;
    }
    classify(crossed, share, sizes->shape.length[0], found);
    return RILLE_OK;
}

rille_status rille_gains_estimate(const rille_gains_problem *problem, double *scale,
                                  rille_gains_cross_hands *found, rille_error *err) {
    __attribute__((cleanup(clear_samples))) samples few = {0};
    const int *products = problem->vis->products;
    bool has_cross_hands = false;
    for (int k = 0; k < problem->vis->data->shape.length[2]; k++)
        has_cross_hands |= is_cross_hand(products[k]);
    const bool may_be_polarised = found && has_cross_hands;
    if (!scale && !may_be_polarised) return RILLE_OK;
    RILLE_TRY(fetch_samples(problem, &few, err));
    if (scale) RILLE_TRY(find_scale(&few, scale, err));
    return may_be_polarised ? find_polarised(&few, products, found, err) : RILLE_OK;
}
