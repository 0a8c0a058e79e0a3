/* Dividing spectral windows and scans into the bins of an average. The lists are short, so they are
 * made on the CPU. */
#include "radio/groups.h"
#include <math.h>

/* Numbers the parts from 1, for each point. A new part begins at each of `starts`, and wherever the
 * given labels change, which may be NULL. */
static rille_status number_parts(const rille_array *starts, const rille_array *labels,
                                 rille_array **out, rille_error *err) {
    const int64_t *start = (const int64_t *)starts->data, count = start[starts->size - 1];
    const int64_t *given = labels ? (const int64_t *)labels->data : NULL;
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(count), out, err));
    int32_t *label = (int32_t *)(*out)->data, parts = 0;
    for (int64_t k = 0; k < count; k++) {
        const bool follows_gap = k == *start;
        start += follows_gap;
        label[k] = parts += follows_gap || (k > 0 && given && given[k] != given[k - 1]);
    }
    return RILLE_OK;
}

/* How far a point is from its nearer neighbour in its own part; infinite if it has none. */
static double spacing_at(const rille_array *points, const int32_t *label, int64_t k) {
    const double *point = (const double *)points->data;
    double least = INFINITY;
    if (k > 0 && label[k - 1] == label[k]) least = fabs(point[k] - point[k - 1]);
    if (k + 1 < points->size && label[k + 1] == label[k])
        least = fmin(least, fabs(point[k + 1] - point[k]));
    return least;
}

/* Takes the lists to the device, without labels that are all the same. */
static rille_bins move_to_device(rille_work *work, rille_bins bins) {
    const rille_array **const lists[] = {&bins.number, &bins.label, &bins.width, &bins.middle};
    if (rille_work_item(work, bins.label, rille_length(bins.label) - 1) == 1) bins.label = NULL;
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++)
        if (*lists[k]) *lists[k] = RILLE_STEP(work, rille_array_to, *lists[k], work->context);
    return bins;
}

/* Spacings stand for widths that are not given, unless a channel is alone in its window. */
rille_bins rille_bin_channels(rille_work *work, const rille_labelled_visibilities *set,
                              int64_t size) {
    const rille_array *frequency = rille_work_fetch(work, set->vis.frequency, RILLE_FLOAT64),
                      *starts = RILLE_STEP(work, rille_find_windows, frequency, set->channel_width),
                      *given =
                          set->window ? rille_work_fetch(work, set->window, RILLE_INT64) : NULL;
    rille_bins bins = {RILLE_STEP(work, rille_array_create_host, RILLE_INT64, frequency->shape)};
    bins.label = RILLE_STEP(work, number_parts, starts, given);
    bins.width = RILLE_STEP(work, rille_array_create_host, RILLE_FLOAT64, frequency->shape);
    if (!bins.width) return bins;
    const int32_t *window = (const int32_t *)bins.label->data;
    double *spacing = (double *)bins.width->data;
    for (int64_t k = 0, first = 0; k < frequency->size; k++) {
        if (window[k] != window[first]) first = k;
        ((int64_t *)bins.number->data)[k] = k - (k - first) % size;
        spacing[k] = spacing_at(frequency, window, k);
        if (isinf(spacing[k])) bins.width = NULL;
    }
    if (set->channel_width) bins.width = set->channel_width;
    return move_to_device(work, bins);
}

/* All are on the CPU. */
typedef struct {
    const rille_array *times;   /* the distinct ones */
    const rille_array *step_of; /* each of those; NULL if each is a step of its own */
    const rille_array *middles; /* the time of each step, which is midway through its own */
    const rille_array *scans;   /* the label of each step */
} time_steps;

static int64_t step_at(const time_steps *steps, int64_t k) {
    const int64_t step = steps->step_of ? ((const int64_t *)steps->step_of->data)[k] : k;
    RILLE_ASSERT(step <= k);
    return step;
}

static rille_status find_middles(const time_steps *steps, rille_array **out, rille_error *err) {
    const int64_t count = steps->times->size;
    const double *time = (const double *)steps->times->data;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(step_at(steps, count - 1) + 1),
                                      out, err));
    for (int64_t k = 0, first = 0; k < count; k++) {
        if (step_at(steps, k) != step_at(steps, first)) first = k;
        ((double *)(*out)->data)[step_at(steps, k)] = (time[first] + time[k]) / 2;
    }
    return RILLE_OK;
}

/* `leaders` has a row for each distinct time. */
static rille_array *find_scans(rille_work *work, const rille_labelled_visibilities *set,
                               const rille_array *leaders, const time_steps *steps) {
    const double exposure =
        set->exposure ? rille_work_reduce(work, set->exposure, RILLE_REDUCE_MAX) : 0;
    const rille_array *starts = RILLE_STEP(work, rille_find_scans, steps->middles, exposure);
    if (!set->scan) return RILLE_STEP(work, number_parts, starts, NULL);
    rille_array *given =
        rille_work_fetch(work, rille_work_take(work, set->scan, leaders), RILLE_INT64);
    /* This can be done in place, since step_at(k) <= k. */
    for (int64_t k = 0; k < rille_length(given); k++)
        ((int64_t *)given->data)[step_at(steps, k)] = ((const int64_t *)given->data)[k];
    return RILLE_STEP(work, number_parts, starts, given);
}

static double find_cadence(const time_steps *steps) {
    const int32_t *scan = (const int32_t *)steps->scans->data;
    double least = INFINITY;
    for (int64_t k = 0; k < steps->middles->size; k++)
        least = fmin(least, spacing_at(steps->middles, scan, k));
    return scan[steps->scans->size - 1] > 1 && isfinite(least) ? least : 0;
}

/* Recorded times jitter, so a bin starts a little before its first time. */
static void divide_scans(const time_steps *steps, double seconds, const rille_bins *bins) {
    const double *time = (const double *)steps->times->data, slack = fmin(0.01 * seconds, 0.05);
    const int64_t count = steps->times->size;
    int32_t *scan = (int32_t *)bins->label->data;
    for (int64_t k = 0; k < count; k++)
        scan[k] = ((const int32_t *)steps->scans->data)[step_at(steps, k)];
    for (int64_t first = 0, end = 1, origin = 0; first < count; first = end++) {
        if (scan[first] != scan[origin]) origin = first;
        const double nth = floor((time[first] - time[origin] + slack) / seconds);
        while (end < count && scan[end] == scan[first] &&
               floor((time[end] - time[origin] + slack) / seconds) == nth)
            end++;
        for (int64_t k = first; k < end; k++) {
            ((int64_t *)bins->number->data)[k] = first;
            ((double *)bins->middle->data)[k] = (time[first] + time[end - 1]) / 2;
        }
    }
}

rille_bins rille_bin_times(rille_work *work, const rille_labelled_visibilities *set,
                           double seconds) {
    const rille_times times = rille_find_times(work, &set->vis);
    if (!times.distinct) return (rille_bins){0};
    const int64_t count = times.distinct->size;
    const double last = rille_work_item(work, times.distinct, count - 1);
    if ((last - rille_work_item(work, times.distinct, 0)) / seconds > 0x1p33)
        RILLE_REFUSE(work, "the data span more than 2^33 intervals");
    time_steps steps = {times.distinct, RILLE_STEP(work, rille_join_times, &set->vis, count)};
    steps.middles = RILLE_STEP(work, find_middles, &steps);
    steps.scans = find_scans(work, set, times.leaders, &steps);
    rille_bins bins = {.of_rows = times.of_rows};
    bins.number = RILLE_STEP(work, rille_array_create_host, RILLE_INT64, RILLE_SHAPE(count));
    bins.label = RILLE_STEP(work, rille_array_create_host, RILLE_INT32, RILLE_SHAPE(count));
    bins.middle = RILLE_STEP(work, rille_array_create_host, RILLE_FLOAT64, RILLE_SHAPE(count));
    if (!bins.middle) return bins;
    divide_scans(&steps, seconds, &bins);
    bins.cadence = find_cadence(&steps);
    return move_to_device(work, bins);
}
