/* Time steps: which rows belong to one integration.
 *
 * Most files give all of an integration's rows one time. An average by CASA gives each baseline the
 * mean time of its own unflagged samples, and an exposure that need not reach the others. So steps
 * are found from the baselines: neighbouring times are one step if no baseline has two of them, and
 * if they span less than the usual time from one row of a baseline to its next. */
#include "radio/groups.h"
#include <math.h>

/* Recorded times jitter, so a step may come after only this share of the cadence. */
#define EARLIEST 0.99

rille_times rille_find_times(rille_work *outer, const rille_visibilities *vis) {
    RILLE_INNER_WORK(work, outer);
    const rille_groups groups = rille_groups_find(work, vis->time);
    const rille_array *distinct =
        rille_work_fetch(outer, rille_work_take(work, vis->time, groups.leaders), RILLE_FLOAT64);
    const double last = rille_work_item(work, distinct, rille_length(distinct) - 1);
    if (!isfinite(last - rille_work_item(work, distinct, 0))) /* NaN is sorted last */
        RILLE_REFUSE(work, "every time must be finite");
    return (rille_times){distinct, rille_work_share(outer, groups.leaders),
                         rille_groups_number(outer, &groups)};
}

rille_array *rille_number_baselines(rille_work *outer, const rille_visibilities *vis,
                                    int64_t *base) {
    RILLE_INNER_WORK(work, outer);
    const rille_term p = {"p", rille_work_as(work, vis->antenna1, RILLE_INT64)},
                     q = {"q", vis->antenna2};
    const rille_array *higher = RILLE_EVALUATE(
        work, "where(minimum(p, q) < 0, refused, maximum(p, q))", p, q, {"refused", NULL, 0x1p32});
    const double antennas = rille_work_reduce(work, higher, RILLE_REDUCE_MAX) + 1;
    if (antennas * antennas * (double)q.array->size > 0x1p62)
        RILLE_REFUSE(work, "an antenna's number is negative, or too high for so many rows");
    *base = rille_work_ok(work) ? (int64_t)antennas : 1;
    return RILLE_EVALUATE(outer, "p * base + q", p, q, {"base", NULL, antennas});
}

/* Whether the first row's baseline has a row for every time, which settles most data cheaply. */
static bool has_steady_baseline(rille_work *work, const rille_visibilities *vis, int64_t count) {
    return RILLE_SUM_OF(work, "p == p0 && q == q0", {"p", vis->antenna1}, {"q", vis->antenna2},
                        {"p0", rille_work_part(work, vis->antenna1, 0, 0, 1)},
                        {"q0", rille_work_part(work, vis->antenna2, 0, 0, 1)}) == (double)count;
}

/* What is known of one distinct time. */
typedef struct {
    int64_t free_from; /* the earliest time since which none of its baselines has been seen */
    int64_t baselines; /* between two different antennas */
    int64_t antennas;  /* of those */
} moment;

typedef struct {
    rille_times times;
    int64_t base;        /* of the baselines' numbers */
    moment *moments;     /* one for each distinct time */
    bool knows_antennas; /* the moments' antennas have been counted */
} timetable;

static rille_array *fetch_sorted(rille_work *work, const rille_array *keys) {
    return rille_work_fetch(work, RILLE_STEP(work, rille_array_sort, keys, 0), RILLE_INT64);
}

/* Goes through each baseline's times in turn. Gives the *cadence*, which is the median of the
 * seconds after which a baseline comes again. */
static double follow_baselines(rille_work *outer, timetable *self, const rille_visibilities *vis) {
    RILLE_INNER_WORK(work, outer);
    const int64_t count = rille_length(self->times.distinct);
    const rille_array *keys =
        RILLE_EVALUATE(work, "baseline * count + time",
                       {"baseline", rille_number_baselines(work, vis, &self->base)},
                       {"time", self->times.of_rows}, {"count", NULL, (double)count});
    const rille_array *sorted = fetch_sorted(work, keys),
                      *waits =
                          RILLE_STEP(work, rille_array_create_host, RILLE_FLOAT64, sorted->shape);
    if (!waits) return NAN;
    const int64_t *key = (const int64_t *)sorted->data;
    const double *time = (const double *)self->times.distinct->data;
    double *wait = (double *)waits->data;
    int64_t repeats = 0;
    for (int64_t k = 0; k < sorted->size; k++) {
        const int64_t baseline = key[k] / count, now = key[k] % count;
        moment *own = &self->moments[now];
        if (k > 0 && key[k] == key[k - 1]) continue;
        own->baselines += baseline / self->base != baseline % self->base;
        if (k == 0 || key[k - 1] / count != baseline) continue;
        wait[repeats++] = time[now] - time[key[k - 1] % count];
        own->free_from = rille_larger(own->free_from, key[k - 1] % count + 1);
    }
    return repeats > 0 ? rille_work_median(work, rille_work_part(work, waits, 0, 0, repeats))
                       : INFINITY;
}

static void count_antennas(rille_work *outer, timetable *self, const rille_visibilities *vis) {
    RILLE_INNER_WORK(work, outer);
    const rille_term *terms =
        RILLE_TERMS({"p", vis->antenna1}, {"q", vis->antenna2}, {"time", self->times.of_rows},
                    {"base", NULL, (double)self->base});
    const rille_array *first =
                          rille_work_formula(work, "where(p == q, -1, time * base + p)", terms),
                      *second =
                          rille_work_formula(work, "where(p == q, -1, time * base + q)", terms),
                      *sorted = fetch_sorted(work, rille_work_join(work, first, second, 0));
    const int64_t *key = sorted ? (const int64_t *)sorted->data : NULL;
    for (int64_t k = 0; k < rille_length(sorted); k++)
        if (key[k] >= 0 && (k == 0 || key[k] != key[k - 1]))
            self->moments[key[k] / self->base].antennas++;
    self->knows_antennas = true;
}

/* Whether each of these times has all the baselines of three antennas or more. Subarrays that take
 * turns share no baseline either, but each can be solved by itself. */
static bool are_subarrays(const moment *first, const moment *end) {
    for (const moment *own = first; own < end; own++)
        if (own->antennas < 3 || own->baselines < own->antennas * (own->antennas - 1) / 2)
            return false;
    return true;
}

/* NULL if each time is a step of its own. */
static rille_array *list_steps(rille_work *work, timetable *self, const rille_visibilities *vis) {
    const double cadence = follow_baselines(work, self, vis);
    rille_array *steps =
        RILLE_STEP(work, rille_array_create_host, RILLE_INT64, self->times.distinct->shape);
    if (!steps) return NULL;
    const double *time = (const double *)self->times.distinct->data;
    int64_t *step_of = (int64_t *)steps->data, step = -1;
    for (int64_t first = 0, end = 1; first < steps->size; first = end++) {
        while (end < steps->size && time[end] - time[first] < EARLIEST * cadence &&
               self->moments[end].free_from <= first)
            end++;
        if (end > first + 1 && !self->knows_antennas) count_antennas(work, self, vis);
        const bool stay_apart = are_subarrays(self->moments + first, self->moments + end);
        for (int64_t k = first; k < end; k++) step_of[k] = step += k == first || stay_apart;
    }
    return step < steps->size - 1 ? steps : NULL;
}

rille_status rille_join_times(const rille_visibilities *vis, int64_t count, rille_array **step_of,
                              rille_error *err) {
    RILLE_WORK(work, vis->antenna1->context, err);
    RILLE_SCRATCH moment *moments = NULL;
    if (count <= 1 || has_steady_baseline(work, vis, count)) return RILLE_OK;
    const rille_times times = rille_find_times(work, vis);
    if (!times.distinct || !rille_work_ok(work)) return rille_work_status(work);
    RILLE_TRY(RILLE_ALLOCATE(times.distinct->size, &moments, err));
    return rille_work_give(work, list_steps(work, &(timetable){times, .moments = moments}, vis),
                           step_of);
}
