/* Finding scans and spectral windows, from the gaps between times and between channels.
 *
 * A spacing is a gap if it is some times wider than the usual one, or than both that come before or
 * after it. The usual one is the lower quartile, so that it is still found where most scans are of
 * one or two steps. A run of like spacings is no gap, however wide: that is a slower cadence. */
#include "expr/copy.h"
#include "rille/numeric.h"
#include "rille/radio.h"
#include <math.h>

#define SCAN_RATIO 2.5   /* one missing integration is no gap, but two are */
#define WINDOW_RATIO 1.5 /* one missing channel is */
#define LIKE_RATIO 1.25
#define LONG_PAUSE 120.0 /* seconds */

enum { STEADY_RUN = 4 };

typedef struct {
    const double *points;
    int64_t count; /* of spacings */
    double usual;  /* infinite if there is no gap */
    double ratio;
} spacings;

/* Between the points k and k + 1; infinite where there are none. */
static double spacing_at(const spacings *axis, int64_t k) {
    return k < 0 || k >= axis->count ? INFINITY : fabs(axis->points[k + 1] - axis->points[k]);
}

static rille_status measure(const rille_array *points, double ratio, spacings *axis,
                            rille_error *err) {
    RILLE_OWNED rille_array *sizes = NULL;
    RILLE_OWNED rille_array *order = NULL;
    *axis = (spacings){(const double *)points->data, points->size - 1, INFINITY, ratio};
    if (axis->count < 1) return RILLE_OK;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(axis->count), &sizes, err));
    double *size = (double *)sizes->data, least = INFINITY, most = 0;
    for (int64_t k = 0; k < axis->count; k++) {
        size[k] = spacing_at(axis, k);
        least = size[k] < least ? size[k] : least, most = size[k] > most ? size[k] : most;
    }
    if (most <= ratio * least) return RILLE_OK; /* no gap, and nothing to sort */
    RILLE_TRY(rille_array_argsort(sizes, 0, &order, err));
    axis->usual = spacing_at(axis, ((const int64_t *)order->data)[(axis->count - 1) / 4]);
    return RILLE_OK;
}

static bool are_alike(double a, double b) { return fmax(a, b) <= LIKE_RATIO * fmin(a, b); }

static bool is_steady(const spacings *axis, int64_t k) {
    int run = 1;
    for (int way = -1; way <= 1; way += 2)
        for (int64_t at = k;
             run < STEADY_RUN && are_alike(spacing_at(axis, at), spacing_at(axis, at + way));
             at += way)
            run++;
    return run == STEADY_RUN;
}

static bool is_gap(const spacings *axis, int64_t k) {
    if (isinf(axis->usual)) return false;
    const double least = spacing_at(axis, k) / axis->ratio;
    return least > fmax(spacing_at(axis, k - 1), spacing_at(axis, k - 2)) ||
           least > fmax(spacing_at(axis, k + 1), spacing_at(axis, k + 2)) ||
           (least > axis->usual && !is_steady(axis, k));
}

/* Room for a part at every point. The first starts at 0. */
static rille_status start_list(int64_t points, rille_array **list, rille_error *err) {
    RILLE_TRY(rille_array_create_host(RILLE_INT64, RILLE_SHAPE(points + 1), list, err));
    *(int64_t *)(*list)->data = 0;
    return RILLE_OK;
}

static rille_status end_list(rille_array *list, int64_t parts, rille_array **out,
                             rille_error *err) {
    ((int64_t *)list->data)[parts] = list->size - 1;
    return rille_array_slice(list, 0, 0, parts + 1, 1, out, err);
}

rille_status rille_find_scans(const rille_array *times, double exposure, rille_array **starts,
                              rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_OWNED rille_array *list = NULL;
    spacings axis;
    RILLE_TRY(rille_array_fetch(times, RILLE_FLOAT64, &host, err));
    RILLE_TRY(measure(host, SCAN_RATIO, &axis, err));
    RILLE_TRY(start_list(host->size, &list, err));
    /* Scans of one step each may come at even times, and then only the exposure shows the pauses.
     */
    const double idle = exposure > 0 ? fmax(SCAN_RATIO * exposure, LONG_PAUSE) : INFINITY;
    int64_t *first = (int64_t *)list->data, scans = host->size > 0;
    for (int64_t k = 0; k < axis.count; k++)
        if (is_gap(&axis, k) || spacing_at(&axis, k) > idle) first[scans++] = k + 1;
    return end_list(list, scans, starts, err);
}

rille_status rille_find_windows(const rille_array *frequency, const rille_array *width,
                                rille_array **starts, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_OWNED rille_array *widths = NULL;
    RILLE_OWNED rille_array *list = NULL;
    spacings axis;
    if (width && width->size != frequency->size)
        return RILLE_INVALID(err, "each channel needs one width");
    RILLE_TRY(rille_array_fetch(frequency, RILLE_FLOAT64, &host, err));
    if (width) RILLE_TRY(rille_array_fetch(width, RILLE_FLOAT64, &widths, err));
    RILLE_TRY(measure(host, WINDOW_RATIO, &axis, err));
    RILLE_TRY(start_list(host->size, &list, err));
    const double *f = axis.points, *w = widths ? (const double *)widths->data : NULL;
    int64_t *first = (int64_t *)list->data, windows = host->size > 0;
    for (int64_t k = 0; k < axis.count; k++) {
        const double spacing = spacing_at(&axis, k),
                     mean_width = w ? (fabs(w[k]) + fabs(w[k + 1])) / 2 : 0;
        const bool turns_back = k > first[windows - 1] && (f[k + 1] > f[k]) != (f[k] > f[k - 1]),
                   repeats = spacing <= 1e-12 * f[k],
                   jumps = mean_width > 0 ? spacing > WINDOW_RATIO * mean_width : is_gap(&axis, k);
        /* A caller that knows where a window starts gives that channel an infinite width. */
        const bool is_marked = w && isinf(w[k + 1]);
        if (turns_back || repeats || jumps || is_marked) first[windows++] = k + 1;
    }
    return end_list(list, windows, starts, err);
}
