/* Forming one product from those that are stored. A Stokes parameter is half the sum or the
 * difference of two correlations, as in I = (XX + YY) / 2 (Hamaker and Bregman 1996, A&AS 117,
 * 161). */
#include "radio/sample.h"
#include "expr/copy.h"
#include <stdio.h>

enum { I = 1, Q, U, V, RR = -1, LL = -2, RL = -3, LR = -4, XX = -5, YY = -6, XY = -7, YX = -8 };

static const struct {
    int result, first, second;
    rille_combination combination;
} recipes[] = {{I, RR, LL, RILLE_HALF_SUM},
               {I, XX, YY, RILLE_HALF_SUM},
               {Q, RL, LR, RILLE_HALF_SUM},
               {Q, XX, YY, RILLE_HALF_DIFFERENCE},
               {U, RL, LR, RILLE_HALF_DIFFERENCE_BY_I},
               {U, XY, YX, RILLE_HALF_SUM},
               {V, RR, LL, RILLE_HALF_DIFFERENCE},
               {V, XY, YX, RILLE_HALF_DIFFERENCE_BY_I}};

rille_sample_opts rille_sample_defaults(void) {
    return (rille_sample_opts){.min_uv = -1, .max_uv = INFINITY};
}

static int place_of(const rille_visibilities *vis, int product) {
    for (int k = 0; k < RILLE_RADIO_MAX_PRODUCTS && vis->products[k] != 0; k++)
        if (vis->products[k] == product) return k;
    return -1;
}

static rille_status cannot_form(const rille_visibilities *vis, int product, rille_error *err) {
    if (!rille_product_name(product))
        return RILLE_INVALID(err, "%d is not the code of a product", product);
    char stored[32] = "";
    for (int k = 0, used = 0; k < RILLE_RADIO_MAX_PRODUCTS && vis->products[k] != 0; k++)
        used += sprintf(stored + used, "%s%s", k ? ", " : "", rille_product_name(vis->products[k]));
    return RILLE_INVALID(err, "%s%s cannot be formed from %s; ask for product \"%s\"",
                         product > 0 ? "Stokes " : "", rille_product_name(product), stored,
                         rille_product_name(vis->products[0]));
}

static rille_status find_recipe(const rille_visibilities *vis, int product,
                                rille_sample_source *source, rille_error *err) {
    *source = (rille_sample_source){.first = place_of(vis, product), .combination = RILLE_STORED};
    if (source->first >= 0) return RILLE_OK;
    for (int k = 0; k < RILLE_COUNT_OF(recipes); k++) {
        source->first = place_of(vis, recipes[k].first);
        source->second = place_of(vis, recipes[k].second);
        source->combination = recipes[k].combination;
        if (recipes[k].result == product && source->first >= 0 && source->second >= 0)
            return RILLE_OK;
    }
    return cannot_form(vis, product, err);
}

rille_status rille_visibilities_product(const rille_visibilities *vis, int requested, int *product,
                                        rille_error *err) {
    rille_sample_source source;
    RILLE_TRY(rille_visibilities_check(vis, err));
    *product = requested != 0 ? requested : vis->products[1] == 0 ? vis->products[0] : I;
    return find_recipe(vis, *product, &source, err);
}

void rille_held_release(rille_held *held) {
    for (int k = 0; k < RILLE_COUNT_OF(held->arrays); k++)
        rille_array_replace(&held->arrays[k], NULL);
}

static rille_status bring(const rille_array *array, rille_dtype dtype, rille_context *context,
                          rille_array **out, rille_error *err) {
    if (!array) return RILLE_OK;
    RILLE_TRY(rille_array_prepare(array, array->context, dtype, out, err));
    return rille_array_move(out, context, err);
}

static const void *data_of(const rille_array *array) { return array ? array->data : NULL; }

rille_status rille_sample_source_open(const rille_visibilities *vis, int product,
                                      rille_context *context, rille_held *held,
                                      rille_sample_source *source, rille_error *err) {
    const rille_dtype dtype = vis->data->dtype;
    RILLE_TRY(find_recipe(vis, product, source, err));
    RILLE_TRY(bring(vis->data, dtype, context, &held->arrays[0], err));
    RILLE_TRY(bring(vis->weight, rille_dtype_part(dtype), context, &held->arrays[1], err));
    RILLE_TRY(bring(vis->flag, RILLE_BOOL, context, &held->arrays[2], err));
    source->data = data_of(held->arrays[0]);
    source->weight = data_of(held->arrays[1]);
    source->flag = data_of(held->arrays[2]);
    source->is_double = dtype == RILLE_COMPLEX128;
    source->product_count = (int)vis->data->shape.length[2];
    return RILLE_OK;
}

rille_status rille_baselines_open(const rille_visibilities *vis, const rille_sample_opts *opts,
                                  rille_context *context, rille_held *held,
                                  rille_baselines *baselines, rille_error *err) {
    if (!(opts->min_uv < opts->max_uv))
        return RILLE_INVALID(err, "min_uv (%g) must be less than max_uv (%g)", opts->min_uv,
                             opts->max_uv);
    RILLE_TRY(bring(vis->uvw, RILLE_FLOAT64, context, &held->arrays[0], err));
    RILLE_TRY(bring(vis->antenna1, RILLE_INT32, context, &held->arrays[1], err));
    RILLE_TRY(bring(vis->antenna2, RILLE_INT32, context, &held->arrays[2], err));
    RILLE_TRY(bring(vis->frequency, RILLE_FLOAT64, context, &held->arrays[3], err));
    *baselines = (rille_baselines){data_of(held->arrays[0]),
                                   data_of(held->arrays[1]),
                                   data_of(held->arrays[2]),
                                   data_of(held->arrays[3]),
                                   vis->data->shape.length[0],
                                   vis->data->shape.length[1],
                                   *opts};
    return RILLE_OK;
}

rille_status rille_visibilities_samples(const rille_visibilities *vis,
                                        const rille_sample_opts *opts, rille_array **values,
                                        rille_array **weights, rille_error *err) {
    RILLE_LOCAL_HELD(measured);
    RILLE_LOCAL_HELD(geometry);
    RILLE_OWNED rille_array *value = NULL, *weight = NULL;
    rille_sample_job job;
    int product;
    RILLE_TRY(rille_visibilities_product(vis, opts->product, &product, err));
    rille_context *context = vis->data->context;
    RILLE_TRY(rille_sample_source_open(vis, product, context, &measured, &job.source, err));
    RILLE_TRY(rille_baselines_open(vis, opts, context, &geometry, &job.baselines, err));
    const rille_shape shape = RILLE_SHAPE(job.baselines.rows, job.baselines.channels);
    RILLE_TRY(rille_array_create(context, RILLE_COMPLEX128, shape, &value, err));
    RILLE_TRY(rille_array_create(context, RILLE_FLOAT64, shape, &weight, err));
    job.values = (rille_complex128 *)value->data;
    job.weights = (double *)weight->data;
    RILLE_TRY(RILLE_KERNELS(sample, context)->extract(context, &job, err));
    rille_array_give(&value, values);
    return rille_array_give(&weight, weights);
}
