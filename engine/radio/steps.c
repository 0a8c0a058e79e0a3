/* Time steps: which rows belong to one integration.
 *
 * Most files give all of an integration's rows one time. An average by CASA gives each baseline the
 * mean time of its own unflagged samples, and an exposure that need not reach the others. So steps
 * are found from the baselines: neighbouring times are one step if no baseline has two of them, and
 * if they span less than the usual time from one row of a baseline to its next. */
#include "expr/copy.h"
#include "expr/formula.h"
#include "radio/groups.h"
#include "rille/numeric.h"
#include <math.h>

#define EARLIEST                                                                                   \
    0.99 /* of the cadence: recorded times jitter, so a step may come a little early               \
          */

rille_status rille_find_times(const rille_visibilities *vis, rille_groups *groups,
                              rille_array **times, rille_error *err) {
    RILLE_OWNED rille_array *distinct = NULL, *host = NULL;
    RILLE_TRY(rille_groups_find(vis->time, groups, err));
    RILLE_TRY(rille_take_rows(vis->time, groups->leaders, &distinct, err));
    RILLE_TRY(rille_array_fetch(distinct, RILLE_FLOAT64, &host, err));
    const double *time = (const double *)host->data;
    if (!isfinite(time[host->size - 1] - time[0])) /* NaN is sorted last */
        return RILLE_INVALID(err, "every time must be finite");
    return rille_array_give(&host, times);
}

rille_status rille_number_baselines(const rille_visibilities *vis, rille_array **out, int64_t *base,
                                    rille_error *err) {
    RILLE_OWNED rille_array *p = NULL, *higher = NULL;
    double highest;
    RILLE_TRY(rille_array_copy(vis->antenna1, RILLE_INT64, &p, err));
    RILLE_TRY(rille_compute("where(lt(minimum(p, q), 0), refused, maximum(p, q))",
                            RILLE_TERMS({"p", p}, {"q", vis->antenna2}, {"refused", NULL, 0x1p32}),
                            &higher, err));
    RILLE_TRY(rille_find_largest(higher, &highest, err));
    if ((highest + 1) * (highest + 1) * (double)p->size > 0x1p62)
        return RILLE_INVALID(err, "an antenna's number is negative, or too high for so many rows");
    *base = (int64_t)highest + 1;
    return rille_compute("p * base + q",
                         RILLE_TERMS({"p", p}, {"q", vis->antenna2}, {"base", NULL, highest + 1}),
                         out, err);
}

/* Whether the first row's baseline has a row for every time, which settles most data cheaply. */
static rille_status has_steady_baseline(const rille_visibilities *vis, int64_t count, bool *out,
                                        rille_error *err) {
    RILLE_OWNED rille_array *p = NULL, *q = NULL, *is_same = NULL, *total = NULL;
    const rille_reduce_opts of_all = rille_reduce_defaults();
    rille_scalar rows;
    RILLE_TRY(rille_array_slice(vis->antenna1, 0, 0, 1, 1, &p, err));
    RILLE_TRY(rille_array_slice(vis->antenna2, 0, 0, 1, 1, &q, err));
    RILLE_TRY(
        rille_compute("logical_and(eq(p, p0), eq(q, q0))",
                      RILLE_TERMS({"p", vis->antenna1}, {"q", vis->antenna2}, {"p0", p}, {"q0", q}),
                      &is_same, err));
    RILLE_TRY(rille_array_reduce(is_same, RILLE_REDUCE_SUM, &of_all, &total, err));
    RILLE_TRY(rille_array_item(total, 0, &rows, err));
    *out = rows.integer == count;
    return RILLE_OK;
}

/* What is known of one distinct time. */
typedef struct {
    int64_t free_from; /* the earliest time since which none of its baselines has been seen */
    int64_t baselines; /* between two different antennas */
    int64_t antennas;  /* of those */
} moment;

typedef struct {
    rille_array *times;     /* the distinct ones, on the CPU */
    rille_array *positions; /* of each row's time among those */
    rille_array *baselines; /* the number of each row's */
    int64_t base;           /* of those numbers */
    moment *moments;
    bool knows_antennas;
    double cadence; /* the median of the seconds after which a baseline comes again */
} timetable;

static void clear_timetable(timetable *self) {
    rille_array_release(self->times);
    rille_array_release(self->positions);
    rille_array_release(self->baselines);
    rille_scratch_free(&self->moments);
}

static rille_status fetch_sorted(const rille_array *keys, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *sorted = NULL;
    RILLE_TRY(rille_array_sort(keys, 0, &sorted, err));
    return rille_array_fetch(sorted, RILLE_INT64, out, err);
}

/* Goes through each baseline's times in turn. */
static rille_status follow_baselines(timetable *self, rille_error *err) {
    RILLE_OWNED rille_array *keys = NULL, *sorted = NULL, *waits = NULL, *median = NULL;
    const int64_t count = self->times->size;
    rille_reduce_opts of_all = rille_reduce_defaults();
    of_all.skip_nan = true;
    RILLE_TRY(rille_compute("baseline * count + time",
                            RILLE_TERMS({"baseline", self->baselines}, {"time", self->positions},
                                        {"count", NULL, (double)count}),
                            &keys, err));
    RILLE_TRY(fetch_sorted(keys, &sorted, err));
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, sorted->shape, &waits, err));
    const int64_t *key = (const int64_t *)sorted->data;
    const double *time = (const double *)self->times->data;
    double *wait = (double *)waits->data;
    for (int64_t k = 0; k < sorted->size; k++) {
        const int64_t baseline = key[k] / count, now = key[k] % count;
        moment *own = &self->moments[now];
        wait[k] = NAN;
        if (k > 0 && key[k] == key[k - 1]) continue;
        own->baselines += baseline / self->base != baseline % self->base;
        if (k == 0 || key[k - 1] / count != baseline) continue;
        wait[k] = time[now] - time[key[k - 1] % count];
        own->free_from = rille_larger(own->free_from, key[k - 1] % count + 1);
    }
    RILLE_TRY(rille_array_median(waits, &of_all, &median, err));
    const double usual = *(const double *)median->data;
    self->cadence = isnan(usual) ? INFINITY : usual;
    return RILLE_OK;
}

static rille_status count_antennas(timetable *self, const rille_visibilities *vis,
                                   rille_error *err) {
    RILLE_OWNED rille_array *first = NULL, *second = NULL, *both = NULL, *sorted = NULL;
    const rille_term *terms =
        RILLE_TERMS({"p", vis->antenna1}, {"q", vis->antenna2}, {"time", self->positions},
                    {"base", NULL, (double)self->base});
    RILLE_TRY(rille_compute("where(eq(p, q), -1, time * base + p)", terms, &first, err));
    RILLE_TRY(rille_compute("where(eq(p, q), -1, time * base + q)", terms, &second, err));
    RILLE_TRY(rille_array_concatenate(2, (const rille_array *[]){first, second}, 0, &both, err));
    RILLE_TRY(fetch_sorted(both, &sorted, err));
    const int64_t *key = (const int64_t *)sorted->data;
    for (int64_t k = 0; k < sorted->size; k++)
        if (key[k] >= 0 && (k == 0 || key[k] != key[k - 1]))
            self->moments[key[k] / self->base].antennas++;
    self->knows_antennas = true;
    return RILLE_OK;
}

/* Whether each of these times has all the baselines of three antennas or more. Subarrays that take
 * turns share no baseline either, but each can be solved by itself. */
static bool are_subarrays(const moment *first, const moment *end) {
    for (const moment *own = first; own < end; own++)
        if (own->antennas < 3 || own->baselines < own->antennas * (own->antennas - 1) / 2)
            return false;
    return true;
}

static rille_status list_steps(timetable *self, const rille_visibilities *vis, int64_t *step_of,
                               rille_error *err) {
    const double *time = (const double *)self->times->data;
    const int64_t count = self->times->size;
    for (int64_t first = 0, end = 1, step = -1; first < count; first = end++) {
        while (end < count && time[end] - time[first] < EARLIEST * self->cadence &&
               self->moments[end].free_from <= first)
            end++;
        if (end > first + 1 && !self->knows_antennas) RILLE_TRY(count_antennas(self, vis, err));
        const bool stay_apart = are_subarrays(self->moments + first, self->moments + end);
        for (int64_t k = first; k < end; k++) step_of[k] = step += k == first || stay_apart;
    }
    return RILLE_OK;
}

rille_status rille_join_times(const rille_visibilities *vis, int64_t count, rille_array **step_of,
                              rille_error *err) {
    __attribute__((cleanup(clear_timetable))) timetable self = {0};
    RILLE_GROUPS by_time = {0};
    RILLE_OWNED rille_array *steps = NULL;
    bool is_steady = true;
    if (count > 1) RILLE_TRY(has_steady_baseline(vis, count, &is_steady, err));
    if (is_steady) return RILLE_OK;
    RILLE_TRY(rille_find_times(vis, &by_time, &self.times, err));
    RILLE_TRY(rille_groups_number(&by_time, &self.positions, err));
    RILLE_TRY(rille_number_baselines(vis, &self.baselines, &self.base, err));
    RILLE_TRY(rille_host_allocate(self.times->size, sizeof *self.moments, &self.moments, err));
    RILLE_TRY(follow_baselines(&self, err));
    RILLE_TRY(rille_array_create_host(RILLE_INT64, self.times->shape, &steps, err));
    int64_t *listed = (int64_t *)steps->data;
    RILLE_TRY(list_steps(&self, vis, listed, err));
    return listed[steps->size - 1] < steps->size - 1 ? rille_array_give(&steps, step_of) : RILLE_OK;
}
