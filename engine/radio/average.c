/* Averaging visibilities: the samples V_k of a bin, with weights w_k, become one with the value
 * sum w_k V_k / sum w_k and the weight sum w_k. A sample that is flagged or not finite has w_k = 0.
 * Channels are averaged first, and then each baseline's rows. */
#include "expr/formula.h"
#include "radio/bins.h"
#include "radio/settings.h"

#include "core/module_template.h"

enum { ARRAYS = 12 };
typedef struct {
    rille_array **at[ARRAYS];
} array_list;

static array_list arrays_of(rille_labelled_visibilities *set) {
    rille_visibilities *vis = &set->vis;
    return (array_list){{&vis->data, &vis->weight, &vis->flag, &vis->uvw, &vis->time,
                         &vis->antenna1, &vis->antenna2, &vis->frequency, &set->exposure,
                         &set->scan, &set->channel_width, &set->window}};
}

void rille_labelled_visibilities_clear(rille_labelled_visibilities *set) {
    const array_list arrays = arrays_of(set);
    for (int k = 0; k < ARRAYS; k++) rille_array_release(*arrays.at[k]);
    *set = (rille_labelled_visibilities){0};
}

/* Replaces *target by a new array of that type and shape, from a formula that may read it. */
static rille_status renew(rille_array **target, rille_dtype dtype, const rille_array *like,
                          const char *formula, const rille_term *terms, rille_error *err) {
    RILLE_OWNED rille_array *fresh = NULL;
    RILLE_TRY(rille_array_create(like->context, dtype, like->shape, &fresh, err));
    RILLE_TRY(rille_compute(formula, terms, &fresh, err));
    rille_array_replace(target, rille_array_retain(fresh));
    return RILLE_OK;
}

/* Replaces *target by some rows of an array, or by none if that is NULL. */
static rille_status select_rows(rille_array **target, const rille_array *array,
                                const rille_array *rows, rille_error *err) {
    rille_array *taken = NULL;
    if (array) RILLE_TRY(rille_take_rows(array, rows, &taken, err));
    rille_array_replace(target, taken);
    return RILLE_OK;
}

/* Likewise by each group's sum. */
static rille_status sum_rows(rille_array **target, const rille_array *array,
                             const rille_groups *groups, rille_error *err) {
    rille_array *total = NULL;
    if (array) RILLE_TRY(rille_groups_sum(groups, array, 0, &total, err));
    rille_array_replace(target, total);
    return RILLE_OK;
}

/* Gives every sample a weight, which is 0 if it does not count. */
static rille_status weigh(rille_visibilities *vis, rille_error *err) {
    return renew(&vis->weight, vis->weight ? vis->weight->dtype : RILLE_FLOAT64, vis->data,
                 "where(logical_and(logical_and(isfinite(data), eq(flag, 0)), "
                 "logical_and(isfinite(w), gt(w, 0))), w, 0)",
                 RILLE_TERMS({"data", vis->data}, {"flag", vis->flag, 0}, {"w", vis->weight, 1}),
                 err);
}

/* Each group's sums of w and of w x, where x need not be finite if w is 0. */
static rille_status sum_weighted(const rille_groups *groups, int axis, const rille_array *x,
                                 const rille_array *w, rille_array **total, rille_array **sum,
                                 rille_error *err) {
    RILLE_OWNED rille_array *terms = NULL;
    RILLE_TRY(
        rille_compute("where(gt(w, 0), x, 0) * w", RILLE_TERMS({"x", x}, {"w", w}), &terms, err));
    RILLE_TRY(rille_groups_sum(groups, terms, axis, sum, err));
    return rille_groups_sum(groups, w, axis, total, err);
}

static rille_status average_samples(rille_visibilities *vis, const rille_groups *groups, int axis,
                                    rille_error *err) {
    RILLE_OWNED rille_array *total = NULL, *sum = NULL;
    const rille_dtype dtype = vis->data->dtype;
    RILLE_TRY(sum_weighted(groups, axis, vis->data, vis->weight, &total, &sum, err));
    const rille_term *weights = RILLE_TERMS({"total", total});
    RILLE_TRY(renew(&vis->data, dtype, sum, "sum / where(eq(total, 0), 1, total)",
                    RILLE_TERMS({"sum", sum}, {"total", total}), err));
    RILLE_TRY(renew(&vis->flag, RILLE_BOOL, sum, "eq(total, 0)", weights, err));
    return renew(&vis->weight, rille_dtype_part(dtype), sum, "total", weights, err);
}

/* The new spacing will not show how wide a channel is, nor where its window ends, so the set gets
 * widths and labels. */
static rille_status over_channels(rille_labelled_visibilities *set, int64_t size,
                                  rille_error *err) {
    rille_visibilities *vis = &set->vis;
    RILLE_BINS bins = {0};
    RILLE_GROUPS groups = {0};
    RILLE_TRY(rille_bin_channels(set, size, &bins, err));
    RILLE_TRY(rille_groups_find(bins.number, &groups, err));
    RILLE_TRY(weigh(vis, err));
    RILLE_TRY(average_samples(vis, &groups, 1, err));
    RILLE_TRY(sum_rows(&set->channel_width, bins.width, &groups, err));
    RILLE_TRY(select_rows(&set->window, bins.label, groups.leaders, err));
    RILLE_TRY(sum_rows(&vis->frequency, vis->frequency, &groups, err));
    return rille_compute("sum / count",
                         RILLE_TERMS({"sum", vis->frequency}, {"count", groups.count}),
                         &vis->frequency, err);
}

/* Each group's uvw is weighted as its samples are, and is the plain mean where all are flagged. A
 * row with no uvw has no say, or its whole group would be lost to imaging. */
static rille_status average_uvw(rille_visibilities *vis, const rille_groups *groups,
                                rille_error *err) {
    RILLE_OWNED rille_array *of_rows = NULL, *share = NULL, *count = NULL;
    RILLE_OWNED rille_array *total = NULL, *sum = NULL, *plain = NULL;
    const rille_reduce_opts within_rows = {.axes = 1U << 1 | 1U << 2};
    RILLE_TRY(rille_array_reduce(vis->weight, RILLE_REDUCE_SUM, &within_rows, &of_rows, err));
    RILLE_TRY(rille_array_add_axis(of_rows, 1, &share, err));
    RILLE_TRY(renew(&share, share->dtype, vis->uvw, "where(isfinite(x), w, 0)",
                    RILLE_TERMS({"x", vis->uvw}, {"w", share}), err));
    RILLE_TRY(rille_array_add_axis(groups->count, 1, &count, err));
    RILLE_TRY(sum_weighted(groups, 0, vis->uvw, share, &total, &sum, err));
    RILLE_TRY(rille_groups_sum(groups, vis->uvw, 0, &plain, err));
    return renew(&vis->uvw, RILLE_FLOAT64, sum, "where(gt(total, 0), sum / total, plain / count)",
                 RILLE_TERMS({"total", total}, {"sum", sum}, {"plain", plain}, {"count", count}),
                 err);
}

/* By bin, and within that by baseline. */
static rille_status group_rows(const rille_visibilities *vis, const rille_bins *bins,
                               rille_groups *groups, rille_error *err) {
    RILLE_OWNED rille_array *bin = NULL, *baseline = NULL, *keys = NULL;
    int64_t base;
    RILLE_TRY(rille_take_rows(bins->number, bins->of_rows, &bin, err));
    RILLE_TRY(rille_number_baselines(vis, &baseline, &base, err));
    RILLE_TRY(rille_compute(
        "bin * base * base + baseline",
        RILLE_TERMS({"bin", bin}, {"baseline", baseline}, {"base", NULL, (double)base}), &keys,
        err));
    return rille_groups_find(keys, groups, err);
}

/* All of a bin's rows get one time, so that they still make one snapshot. In a file only the
 * exposure can show the pauses between scans of one step each, so several scans get one. */
static rille_status label_rows(rille_labelled_visibilities *set, const rille_bins *bins,
                               const rille_groups *groups, rille_error *err) {
    RILLE_OWNED rille_array *times = NULL;
    rille_visibilities *vis = &set->vis;
    RILLE_TRY(rille_take_rows(bins->of_rows, groups->leaders, &times, err));
    RILLE_TRY(select_rows(&vis->time, bins->middle, times, err));
    RILLE_TRY(select_rows(&set->scan, bins->label, times, err));
    RILLE_TRY(select_rows(&vis->antenna1, vis->antenna1, groups->leaders, err));
    RILLE_TRY(select_rows(&vis->antenna2, vis->antenna2, groups->leaders, err));
    if (set->exposure || bins->cadence == 0)
        return sum_rows(&set->exposure, set->exposure, groups, err);
    return renew(&set->exposure, RILLE_FLOAT64, groups->count, "cadence * count",
                 RILLE_TERMS({"cadence", NULL, bins->cadence}, {"count", groups->count}), err);
}

static rille_status over_time(rille_labelled_visibilities *set, double seconds, rille_error *err) {
    rille_visibilities *vis = &set->vis;
    RILLE_BINS bins = {0};
    RILLE_GROUPS groups = {0};
    RILLE_TRY(rille_bin_times(set, seconds, &bins, err));
    RILLE_TRY(group_rows(vis, &bins, &groups, err));
    RILLE_TRY(weigh(vis, err));
    if (vis->uvw) RILLE_TRY(average_uvw(vis, &groups, err));
    RILLE_TRY(average_samples(vis, &groups, 0, err));
    return label_rows(set, &bins, &groups, err);
}

static rille_status check_labels(const rille_labelled_visibilities *set, rille_error *err) {
    const rille_array *data = set->vis.data;
    const struct {
        const char *name;
        const rille_array *array;
        int axis;
    } lists[] = {{"exposure", set->exposure, 0},
                 {"scan", set->scan, 0},
                 {"channel_width", set->channel_width, 1},
                 {"window", set->window, 1}};
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++) {
        const rille_array *list = lists[k].array;
        if (!list) continue;
        if (!rille_shape_equal(list->shape, RILLE_SHAPE(data->shape.length[lists[k].axis])))
            return RILLE_INVALID(err, "%s needs one value for each %s", lists[k].name,
                                 lists[k].axis == 0 ? "row" : "channel");
        RILLE_TRY(rille_array_check_device(list, data->context, err));
    }
    return RILLE_OK;
}

rille_status rille_visibilities_average(const rille_labelled_visibilities *given,
                                        const rille_options *options,
                                        rille_labelled_visibilities *out, rille_error *err) {
    rille_radio_settings settings;
    RILLE_TRY(rille_settings_fill(&rille_radio_module, "VisibilitiesAverageOptions", options,
                                  &settings, err));
    const bool has_channels = rille_options_has(options, "channels");
    if (!has_channels && settings.seconds == 0)
        return RILLE_INVALID(err, "give channels, seconds or both");
    RILLE_TRY(rille_visibilities_check(&given->vis, err));
    RILLE_TRY(check_labels(given, err));

    __attribute__((cleanup(rille_labelled_visibilities_clear))) rille_labelled_visibilities set =
        *given;
    const array_list arrays = arrays_of(&set);
    for (int k = 0; k < ARRAYS; k++) rille_array_retain(*arrays.at[k]);
    const bool has_samples = set.vis.data->size > 0;
    if (has_samples && has_channels) RILLE_TRY(over_channels(&set, settings.channels, err));
    if (has_samples && settings.seconds > 0) RILLE_TRY(over_time(&set, settings.seconds, err));
    *out = set;
    set = (rille_labelled_visibilities){0};
    return RILLE_OK;
}
