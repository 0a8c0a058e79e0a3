/* Fetching what the plan needs of the rows: their antennas, and their time steps. */
#include "expr/copy.h"
#include "gains/solver.h"
#include "rille/numeric.h"

/* Gives each time step's time and first place, and their number; or 0 unless the times are finite
 * and rise in that order. */
static int32_t list_steps(const double *time, const int32_t *order, int32_t rows, double *steps,
                          int32_t *start) {
    int32_t count = 0;
    double latest = NAN;
    for (int32_t k = 0; k < rows; k++) {
        const double now = time[order ? order[k] : k];
        if (now == latest) continue;
        if (now < latest || !isfinite(now)) return 0;
        steps[count] = latest = now, start[count++] = k;
    }
    start[count] = rows;
    return count;
}

static rille_status keep_times(rille_gains_solver *self, const double *steps, int32_t count,
                               rille_error *err) {
    return rille_array_from_host(self->host.context, RILLE_FLOAT64, RILLE_SHAPE(count), steps,
                                 &self->steps, err);
}

/* A copy on the CPU of the first `count`, which lasts as long as the arena. */
static rille_status fetch_antennas(const rille_visibilities *vis, int32_t count,
                                   rille_arena *scratch, rille_gains_rows *rows, rille_error *err) {
    for (int k = 0; k < 2; k++) {
        RILLE_OWNED rille_array *first = NULL;
        RILLE_OWNED rille_array *antennas = NULL;
        RILLE_TRY(
            rille_array_slice(k ? vis->antenna2 : vis->antenna1, 0, 0, count, 1, &first, err));
        RILLE_TRY(rille_array_fetch_whole(first, "the antennas", RILLE_INT32, &antennas, err));
        RILLE_TRY(rille_arena_hold(scratch, antennas, k ? &rows->q : &rows->p, err));
    }
    rows->period = count;
    return RILLE_OK;
}

static rille_status sort_steps(rille_gains_solver *self, const rille_array *times,
                               rille_arena *scratch, rille_gains_rows *rows, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_OWNED rille_array *order = NULL;
    RILLE_OWNED rille_array *places = NULL;
    double *steps;
    int32_t *start;
    RILLE_TRY(rille_array_fetch(times, RILLE_FLOAT64, &host, err));
    RILLE_TRY(RILLE_RESERVE(scratch, times->size, &steps, err));
    RILLE_TRY(RILLE_RESERVE(scratch, times->size + 1, &start, err));
    const double *time = (const double *)host->data;
    int32_t count = list_steps(time, NULL, (int32_t)times->size, steps, start);
    if (count == 0) {
        RILLE_TRY(rille_array_argsort(times, 0, &order, err));
        RILLE_TRY(rille_array_fetch(order, RILLE_INT32, &places, err));
        RILLE_TRY(rille_arena_hold(scratch, places, &rows->order, err));
        count = list_steps(time, rows->order, (int32_t)times->size, steps, start);
    }
    if (count == 0) return RILLE_INVALID(err, "every time must be finite");
    rows->step_start = start;
    return keep_times(self, steps, count, err);
}

static bool is_packed(const rille_array *array, rille_dtype dtype, const rille_context *context) {
    return array->dtype == dtype && array->context == context && rille_array_is_contiguous(array);
}

/* Leaves the solver without steps unless the rows have a period, and its times rise. */
static rille_status try_period(rille_gains_solver *self, const rille_visibilities *vis,
                               rille_arena *scratch, rille_gains_rows *rows, rille_error *err) {
    __attribute__((cleanup(rille_arena_clear))) rille_arena nearby = {self->arena.context};
    rille_queue queue = RILLE_QUEUE_FOR(gains, nearby.context, err);
    rille_period_job job = {(const double *)vis->time->data, (const int32_t *)vis->antenna1->data,
                            (const int32_t *)vis->antenna2->data};
    const int64_t all = vis->time->size;
    rille_gains_period period;
    RILLE_TRY(RILLE_RESERVE(&nearby, rille_total_parts(all), &queue.parts, err));
    RILLE_TRY(RILLE_TAKE(&nearby, 1, &queue.arrivals, err));
    RILLE_TRY(RILLE_RESERVE(&nearby, 1, &job.period, err));
    RILLE_TRY(RILLE_RESERVE(&nearby, all, &job.steps, err));
    RILLE_QUEUE(&queue, find_period, &job, all, 1);
    RILLE_QUEUE(&queue, test_period, &job, all, 1);
    RILLE_TRY(rille_queue_download(&queue, &period, job.period, sizeof period));
    if (period.breaks > 0 || all % period.length != 0) return RILLE_OK;

    const int32_t count = (int32_t)(all / period.length);
    double *steps;
    int32_t *start;
    RILLE_TRY(RILLE_RESERVE(scratch, count, &steps, err));
    RILLE_TRY(RILLE_RESERVE(scratch, count + 1, &start, err));
    RILLE_TRY(rille_queue_download(&queue, steps, job.steps, count * (int64_t)sizeof *steps));
    if (list_steps(steps, NULL, count, steps, start) < count) return RILLE_OK;
    for (int32_t k = 0; k <= count; k++) start[k] *= period.length;
    rows->step_start = start;
    RILLE_TRY(fetch_antennas(vis, period.length, scratch, rows, err));
    return keep_times(self, steps, count, err);
}

rille_status rille_gains_find_steps(rille_gains_solver *self, const rille_visibilities *vis,
                                    rille_arena *scratch, rille_gains_rows *rows,
                                    rille_error *err) {
    const rille_context *context = self->arena.context;
    if (is_packed(vis->time, RILLE_FLOAT64, context) &&
        is_packed(vis->antenna1, RILLE_INT32, context) &&
        is_packed(vis->antenna2, RILLE_INT32, context))
        RILLE_TRY(try_period(self, vis, scratch, rows, err));
    if (self->steps) return RILLE_OK;
    RILLE_TRY(fetch_antennas(vis, (int32_t)vis->time->size, scratch, rows, err));
    return sort_steps(self, vis->time, scratch, rows, err);
}
