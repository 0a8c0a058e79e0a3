/* Averaging visibilities: the samples V_k of a bin, with weights w_k, become one with the value
 * sum w_k V_k / sum w_k and the weight sum w_k. A sample that is flagged or not finite has w_k = 0.
 * Channels are averaged first, and then each baseline's rows. */
#include "radio/groups.h"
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
static void renew(rille_work *outer, rille_array **target, rille_dtype dtype,
                  const rille_array *like, const char *formula, const rille_term *terms) {
    RILLE_INNER_WORK(work, outer);
    rille_array *fresh = RILLE_STEP(work, rille_array_create, like->context, dtype, like->shape);
    rille_work_assign(work, fresh, formula, terms);
    rille_work_keep(work, target, fresh);
}

/* Replaces *target by some rows of an array, or by none if that is NULL. */
static void select_rows(rille_work *work, rille_array **target, const rille_array *array,
                        const rille_array *rows) {
    rille_work_keep(work, target, array ? rille_work_take(work, array, rows) : NULL);
}

/* Gives every sample a weight, which is 0 if it does not count. */
static void weigh(rille_work *work, rille_visibilities *vis) {
    renew(work, &vis->weight, vis->weight ? vis->weight->dtype : RILLE_FLOAT64, vis->data,
          "where(isfinite(data) && flag == 0 && isfinite(w) && w > 0, w, 0)",
          RILLE_TERMS({"data", vis->data}, {"flag", vis->flag, 0}, {"w", vis->weight, 1}));
}

/* Each group's sum of w x, where x need not be finite if w is 0. */
static rille_array *sum_weighted(rille_work *outer, const rille_groups *groups, int axis,
                                 const rille_array *x, const rille_array *w) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *terms = RILLE_EVALUATE(work, "where(w > 0, x, 0) * w", {"x", x}, {"w", w});
    return rille_groups_sum(outer, groups, terms, axis);
}

static void average_samples(rille_work *outer, rille_visibilities *vis, const rille_groups *groups,
                            int axis) {
    RILLE_INNER_WORK(work, outer);
    const rille_dtype dtype = vis->data->dtype;
    const rille_array *sum = sum_weighted(work, groups, axis, vis->data, vis->weight);
    const rille_term total = {"total", rille_groups_sum(work, groups, vis->weight, axis)};
    renew(work, &vis->data, dtype, sum, "sum / where(total == 0, 1, total)",
          RILLE_TERMS({"sum", sum}, total));
    RILLE_UPDATE(work, &vis->flag, "total == 0", total);
    rille_work_keep(work, &vis->weight, rille_work_as(work, total.array, rille_dtype_part(dtype)));
}

/* The new spacing will not show how wide a channel is, nor where its window ends, so the set gets
 * widths and labels. */
static void over_channels(rille_work *outer, rille_labelled_visibilities *set, int64_t size) {
    RILLE_INNER_WORK(work, outer);
    rille_visibilities *vis = &set->vis;
    const rille_bins bins = rille_bin_channels(work, set, size);
    const rille_groups groups = rille_groups_find(work, bins.number);
    weigh(work, vis);
    average_samples(work, vis, &groups, 1);
    if (bins.width)
        rille_work_keep(work, &set->channel_width, rille_groups_sum(work, &groups, bins.width, 0));
    select_rows(work, &set->window, bins.label, groups.leaders);
    RILLE_UPDATE(work, &vis->frequency, "sum / count", {"count", groups.count},
                 {"sum", rille_groups_sum(work, &groups, vis->frequency, 0)});
}

/* Each group's uvw is weighted as its samples are, and is the plain mean where all are flagged. A
 * row with no uvw has no say, or its whole group would be lost to imaging. */
static void average_uvw(rille_work *outer, rille_visibilities *vis, const rille_groups *groups) {
    RILLE_INNER_WORK(work, outer);
    const rille_reduce_opts within_rows = {.axes = 1U << 1 | 1U << 2};
    const rille_array *w =
        RILLE_STEP(work, rille_array_reduce, vis->weight, RILLE_REDUCE_SUM, &within_rows);
    w = RILLE_STEP(work, rille_array_add_axis, w, 1);
    w = RILLE_EVALUATE(work, "where(isfinite(x), w, 0)", {"x", vis->uvw}, {"w", w});
    const rille_array *count = RILLE_STEP(work, rille_array_add_axis, groups->count, 1),
                      *sum = sum_weighted(work, groups, 0, vis->uvw, w);
    RILLE_UPDATE(work, &vis->uvw, "where(total > 0, sum / total, plain / count)", {"sum", sum},
                 {"count", count}, {"total", rille_groups_sum(work, groups, w, 0)},
                 {"plain", rille_groups_sum(work, groups, vis->uvw, 0)});
}

/* By bin, and within that by baseline. */
static rille_groups group_rows(rille_work *outer, const rille_visibilities *vis,
                               const rille_bins *bins) {
    RILLE_INNER_WORK(work, outer);
    int64_t base;
    const rille_array *bin = rille_work_take(work, bins->number, bins->of_rows),
                      *baseline = rille_number_baselines(work, vis, &base);
    return rille_groups_find(outer,
                             RILLE_EVALUATE(work, "bin * base * base + baseline", {"bin", bin},
                                            {"baseline", baseline}, {"base", NULL, (double)base}));
}

/* All of a bin's rows get one time, so that they still make one snapshot. In a file only the
 * exposure can show the pauses between scans of one step each, so several scans get one. */
static void label_rows(rille_work *work, rille_labelled_visibilities *set, const rille_bins *bins,
                       const rille_groups *groups) {
    rille_visibilities *vis = &set->vis;
    const rille_array *times = rille_work_take(work, bins->of_rows, groups->leaders);
    select_rows(work, &vis->time, bins->middle, times);
    select_rows(work, &set->scan, bins->label, times);
    select_rows(work, &vis->antenna1, vis->antenna1, groups->leaders);
    select_rows(work, &vis->antenna2, vis->antenna2, groups->leaders);
    if (set->exposure)
        rille_work_keep(work, &set->exposure, rille_groups_sum(work, groups, set->exposure, 0));
    else if (bins->cadence > 0)
        renew(work, &set->exposure, RILLE_FLOAT64, groups->count, "cadence * count",
              RILLE_TERMS({"cadence", NULL, bins->cadence}, {"count", groups->count}));
}

static void over_time(rille_work *outer, rille_labelled_visibilities *set, double seconds) {
    RILLE_INNER_WORK(work, outer);
    rille_visibilities *vis = &set->vis;
    const rille_bins bins = rille_bin_times(work, set, seconds);
    const rille_groups groups = group_rows(work, vis, &bins);
    weigh(work, vis);
    if (vis->uvw) average_uvw(work, vis, &groups);
    average_samples(work, vis, &groups, 0);
    label_rows(work, set, &bins, &groups);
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
    RILLE_TRY(rille_radio_settings_read("VisibilitiesAverageOptions", options, &settings, err));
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
    RILLE_WORK(work, set.vis.data->context, err);
    if (has_samples && has_channels) over_channels(work, &set, settings.channels);
    if (has_samples && settings.seconds > 0) over_time(work, &set, settings.seconds);
    RILLE_TRY(rille_work_status(work));
    *out = set;
    set = (rille_labelled_visibilities){0};
    return RILLE_OK;
}
