/* Dividing spectral windows and scans into the bins of an average. The lists are short, so they are
 * made on the CPU. */
#include "radio/bins.h"
#include "expr/copy.h"
#include <math.h>

void rille_bins_clear(rille_bins *bins) {
    rille_array *const arrays[] = {bins->number, bins->label, bins->width, bins->middle,
                                   bins->of_rows};
    for (int k = 0; k < RILLE_COUNT_OF(arrays); k++) rille_array_release(arrays[k]);
}

/* Numbers the parts from 1, for each point. A new part begins at each of `starts`, and wherever the
 * given labels change, which may be NULL. */
static rille_status number_parts(const rille_array *starts, const int64_t *given, rille_array **out,
                                 rille_error *err) {
    const int64_t *start = (const int64_t *)starts->data, count = start[starts->size - 1];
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
static rille_status share(rille_bins *bins, rille_context *context, rille_error *err) {
    rille_array **const lists[] = {&bins->number, &bins->label, &bins->width, &bins->middle};
    if (((const int32_t *)bins->label->data)[bins->label->size - 1] == 1)
        rille_array_replace(&bins->label, NULL);
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++)
        if (*lists[k]) RILLE_TRY(rille_array_move(lists[k], context, err));
    return RILLE_OK;
}

/* The spacings stand for the widths, unless a channel is alone in its window. */
static rille_status guess_widths(const rille_array *frequency, rille_bins *bins, rille_error *err) {
    RILLE_OWNED rille_array *widths = NULL;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, frequency->shape, &widths, err));
    double *width = (double *)widths->data;
    for (int64_t k = 0; k < widths->size; k++) {
        width[k] = spacing_at(frequency, (const int32_t *)bins->label->data, k);
        if (isinf(width[k])) return RILLE_OK;
    }
    return rille_array_give(&widths, &bins->width);
}

rille_status rille_bin_channels(const rille_labelled_visibilities *set, int64_t size,
                                rille_bins *bins, rille_error *err) {
    RILLE_OWNED rille_array *frequency = NULL, *starts = NULL, *given = NULL;
    RILLE_TRY(rille_array_fetch(set->vis.frequency, RILLE_FLOAT64, &frequency, err));
    RILLE_TRY(rille_find_windows(frequency, set->channel_width, &starts, err));
    if (set->window) RILLE_TRY(rille_array_fetch(set->window, RILLE_INT64, &given, err));
    RILLE_TRY(number_parts(starts, given ? (const int64_t *)given->data : NULL, &bins->label, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT64, frequency->shape, &bins->number, err));
    const int32_t *window = (const int32_t *)bins->label->data;
    for (int64_t k = 0, first = 0; k < frequency->size; k++) {
        if (window[k] != window[first]) first = k;
        ((int64_t *)bins->number->data)[k] = k - (k - first) % size;
    }
    bins->width = rille_array_retain(set->channel_width);
    if (!bins->width) RILLE_TRY(guess_widths(frequency, bins, err));
    return share(bins, set->vis.data->context, err);
}

/* All are on the CPU. */
typedef struct {
    rille_array *times;   /* the distinct ones */
    rille_array *step_of; /* each of those; NULL if each is a step of its own */
    rille_array *middles; /* the time of each step, which is midway through its own */
    rille_array *scans;   /* the label of each step */
} time_steps;

static void clear_steps(time_steps *steps) {
    rille_array_release(steps->times);
    rille_array_release(steps->step_of);
    rille_array_release(steps->middles);
    rille_array_release(steps->scans);
}

static int64_t step_at(const time_steps *steps, int64_t k) {
    return steps->step_of ? ((const int64_t *)steps->step_of->data)[k] : k;
}

static rille_status find_middles(time_steps *steps, rille_error *err) {
    const int64_t count = steps->times->size;
    const double *time = (const double *)steps->times->data;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(step_at(steps, count - 1) + 1),
                                      &steps->middles, err));
    for (int64_t k = 0, first = 0; k < count; k++) {
        if (step_at(steps, k) != step_at(steps, first)) first = k;
        ((double *)steps->middles->data)[step_at(steps, k)] = (time[first] + time[k]) / 2;
    }
    return RILLE_OK;
}

/* `leaders` has a row for each distinct time. */
static rille_status find_scans(const rille_labelled_visibilities *set, const rille_array *leaders,
                               time_steps *steps, rille_error *err) {
    RILLE_OWNED rille_array *starts = NULL, *taken = NULL, *of_times = NULL;
    RILLE_SCRATCH int64_t *given = NULL;
    double exposure = 0;
    if (set->exposure) RILLE_TRY(rille_find_largest(set->exposure, &exposure, err));
    RILLE_TRY(rille_find_scans(steps->middles, exposure, &starts, err));
    if (set->scan) {
        RILLE_TRY(rille_take_rows(set->scan, leaders, &taken, err));
        RILLE_TRY(rille_array_fetch(taken, RILLE_INT64, &of_times, err));
        RILLE_TRY(rille_host_allocate(steps->middles->size, sizeof *given, &given, err));
        for (int64_t k = 0; k < of_times->size; k++)
            given[step_at(steps, k)] = ((const int64_t *)of_times->data)[k];
    }
    return number_parts(starts, given, &steps->scans, err);
}

static double find_cadence(const time_steps *steps) {
    const int32_t *scan = (const int32_t *)steps->scans->data;
    double least = INFINITY;
    for (int64_t k = 0; k < steps->middles->size; k++)
        least = fmin(least, spacing_at(steps->middles, scan, k));
    return scan[steps->scans->size - 1] > 1 && isfinite(least) ? least : 0;
}

/* Recorded times jitter, so a bin starts a little before its first time. */
static void divide_scans(const time_steps *steps, double seconds, rille_bins *bins) {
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

rille_status rille_bin_times(const rille_labelled_visibilities *set, double seconds,
                             rille_bins *bins, rille_error *err) {
    __attribute__((cleanup(clear_steps))) time_steps steps = {0};
    RILLE_GROUPS by_time = {0};
    RILLE_TRY(rille_find_times(&set->vis, &by_time, &steps.times, err));
    const rille_shape shape = steps.times->shape;
    const double *time = (const double *)steps.times->data;
    if ((time[shape.length[0] - 1] - time[0]) / seconds > 0x1p33)
        return RILLE_INVALID(err, "the data span more than 2^33 intervals");
    RILLE_TRY(rille_groups_number(&by_time, &bins->of_rows, err));
    RILLE_TRY(rille_join_times(&set->vis, shape.length[0], &steps.step_of, err));
    RILLE_TRY(find_middles(&steps, err));
    RILLE_TRY(find_scans(set, by_time.leaders, &steps, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT64, shape, &bins->number, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT32, shape, &bins->label, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, shape, &bins->middle, err));
    divide_scans(&steps, seconds, bins);
    bins->cadence = find_cadence(&steps);
    return share(bins, set->vis.data->context, err);
}
