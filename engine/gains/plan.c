/* Dividing times into intervals, slots and spans, and channels into blocks. No interval
 * goes beyond its scan, and no block beyond its spectral window. */
#include "expr/copy.h"
#include "gains/solver.h"

/* A copy on the CPU that lasts as long as the arena. */
static rille_status fetch(rille_arena *arena, const rille_array *array, rille_dtype dtype,
                          void *pointer, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    RILLE_TRY(rille_array_fetch(array, dtype, &host, err));
    return rille_arena_hold(arena, host, pointer, err);
}

/* Scans or spectral windows: the first position of each, and then the count of all. */
typedef struct {
    const int64_t *start;
    int64_t count;
} parts;

/* The parts that were found, or if they are to be combined one for all. `whole` is room for that.
 */
static parts parts_of(const rille_array *found, bool combine, int64_t whole[2]) {
    const int64_t *start = (const int64_t *)found->data;
    whole[0] = 0, whole[1] = start[found->size - 1];
    return combine ? (parts){whole, 1} : (parts){start, found->size - 1};
}

/* Gives each interval's first time step, and then the count of all. */
static rille_status find_intervals(rille_gains_solver *self, int32_t *first_step,
                                   rille_error *err) {
    RILLE_OWNED rille_array *found = NULL;
    const rille_gains_settings *opts = &self->settings;
    const int64_t steps = self->steps->size,
                  solint = opts->solint > 0 ? rille_smaller(opts->solint, steps) : steps;
    int64_t whole[2];
    RILLE_TRY(rille_find_scans(self->steps, opts->exposure, &found, err));
    const parts scans = parts_of(found, rille_combines(self, rille_combine_scans), whole);
    for (const int64_t *scan = scans.start; scan < scans.start + scans.count; scan++) {
        for (int64_t step = scan[0]; step < scan[1]; step += solint)
            first_step[self->intervals++] = (int32_t)step;
        self->solint =
            (int32_t)rille_larger(self->solint, rille_smaller(solint, scan[1] - scan[0]));
    }
    first_step[self->intervals] = (int32_t)steps;
    return RILLE_OK;
}

/* `first_slot` gets one more entry than there are directions. */
static rille_status count_slots(rille_gains_solver *self, rille_arena *scratch, int32_t *first_slot,
                                rille_error *err) {
    const rille_array *given = self->settings.slots;
    const int32_t directions = self->plan.directions;
    const int64_t *asked = NULL;
    int32_t *direction_of;
    if (given && given->size != directions)
        return RILLE_INVALID(err, "slots has %lld entries for %d directions",
                             (long long)given->size, directions);
    if (given) RILLE_TRY(fetch(scratch, given, RILLE_INT64, &asked, err));
    for (int32_t d = 0; d < directions; d++) {
        const int64_t count = asked ? rille_smaller(asked[d], self->solint) : 1;
        if (count < 1 || first_slot[d] + count > 1 << 16)
            return RILLE_INVALID(err,
                                 "each direction has at least one slot, and all at most 65536");
        first_slot[d + 1] = first_slot[d] + (int32_t)count;
    }
    RILLE_TRY(
        RILLE_RESERVE(&self->host, self->plan.slots = first_slot[directions], &direction_of, err));
    for (int32_t d = 0; d < directions; d++)
        for (int32_t slot = first_slot[d]; slot < first_slot[d + 1]; slot++) direction_of[slot] = d;
    self->plan.direction_of = direction_of;
    return RILLE_OK;
}

static int32_t slot_at(const int32_t *first_slot, int32_t d, int64_t step, int64_t steps) {
    return first_slot[d] +
           (int32_t)(step * rille_smaller(first_slot[d + 1] - first_slot[d], steps) / steps);
}

/* Gives each span's first time step, and each interval's first span. */
static void find_spans(const rille_gains_solver *self, const int32_t *first_slot,
                       const int32_t *first_step, rille_gains_rows *rows, int32_t *span_start,
                       rille_gains_interval *intervals) {
    for (int32_t interval = 0; interval < self->intervals; interval++) {
        const int32_t first = first_step[interval], steps = first_step[interval + 1] - first;
        intervals[interval].span = rows->spans;
        for (int32_t step = 0; step < steps; step++) {
            bool is_new = step == 0;
            for (int32_t d = 0; d < self->plan.directions && !is_new; d++)
                is_new =
                    slot_at(first_slot, d, step, steps) != slot_at(first_slot, d, step - 1, steps);
            if (is_new) span_start[rows->spans++] = first + step;
        }
    }
    intervals[self->intervals].span = rows->spans;
    span_start[rows->spans] = (int32_t)self->steps->size;
    rows->span_start = span_start;
}

static rille_status assign_slots(rille_gains_solver *self, const int32_t *first_slot,
                                 const rille_gains_rows *rows, rille_error *err) {
    rille_gains_plan *plan = &self->plan;
    int32_t *slot_of;
    rille_range *spans_of;
    RILLE_TRY(RILLE_RESERVE(&self->host, (int64_t)rows->spans * plan->directions, &slot_of, err));
    RILLE_TRY(RILLE_TAKE(&self->host, (int64_t)self->intervals * plan->slots, &spans_of, err));
    plan->slot_of = slot_of, plan->spans_of = spans_of;
    for (int32_t interval = 0; interval < self->intervals; interval++, spans_of += plan->slots) {
        const int32_t first = plan->intervals[interval].span,
                      spans = plan->intervals[interval + 1].span - first,
                      *start = rows->span_start + first;
        for (int32_t span = 0; span < spans; span++)
            for (int32_t d = 0; d < plan->directions; d++) {
                rille_range *during =
                    &spans_of[ *slot_of++ = slot_at(first_slot, d, start[span] - start[0],
                                                    start[spans] - start[0])];
                *during = (rille_range){during->end ? during->first : span, span + 1};
            }
    }
    RILLE_TRY(RILLE_SHARE(self, direction_of, plan->slots, err));
    RILLE_TRY(RILLE_SHARE(self, slot_of, (int64_t)rows->spans * plan->directions, err));
    return RILLE_SHARE(self, spans_of, (int64_t)self->intervals * plan->slots, err);
}

rille_status rille_gains_plan_times(rille_gains_solver *self, const rille_visibilities *vis,
                                    rille_arena *scratch, rille_gains_rows *rows,
                                    rille_error *err) {
    int32_t *first_slot, *first_step, *span_start;
    rille_gains_interval *intervals;
    RILLE_TRY(rille_gains_find_steps(self, vis, scratch, rows, err));
    const int64_t steps = self->steps->size;
    RILLE_TRY(RILLE_RESERVE(scratch, steps + 1, &first_step, err));
    RILLE_TRY(find_intervals(self, first_step, err));
    RILLE_TRY(RILLE_TAKE(scratch, self->plan.directions + 1, &first_slot, err));
    RILLE_TRY(RILLE_RESERVE(scratch, steps + 1, &span_start, err));
    RILLE_TRY(RILLE_TAKE(&self->host, self->intervals + 1, &intervals, err));
    RILLE_TRY(count_slots(self, scratch, first_slot, err));
    find_spans(self, first_slot, first_step, rows, span_start, intervals);
    self->plan.intervals = intervals;
    self->work.batch.plan.slots = self->plan.slots;
    return assign_slots(self, first_slot, rows, err);
}

/* Gives each block's first channel, and then the count of all. */
static rille_status find_blocks(rille_gains_solver *self, const rille_array *frequency,
                                int32_t *start, rille_error *err) {
    RILLE_OWNED rille_array *found = NULL;
    const rille_gains_settings *opts = &self->settings;
    int32_t *window_of, blocks = 0;
    int64_t whole[2];
    RILLE_TRY(rille_find_windows(frequency, opts->channel_width, &found, err));
    RILLE_TRY(RILLE_RESERVE(&self->host, frequency->size, &window_of, err));
    const parts windows = parts_of(found, rille_combines(self, rille_combine_windows), whole);
    for (int32_t window = 0; window < windows.count; window++) {
        const int64_t first = windows.start[window], channels = windows.start[window + 1] - first,
                      count = opts->nchan > 0 ? rille_larger(channels / opts->nchan, 1) : 1;
        for (int64_t k = 0; k < count; k++, blocks++)
            start[blocks] = (int32_t)(first + k * channels / count), window_of[blocks] = window;
    }
    start[blocks] = (int32_t)frequency->size;
    self->work.batch.plan.blocks = self->plan.blocks = blocks;
    self->window_of = window_of;
    return RILLE_OK;
}

rille_status rille_gains_plan_blocks(rille_gains_solver *self, const rille_visibilities *vis,
                                     rille_error *err) {
    rille_gains_plan *plan = &self->plan;
    const int64_t channels = plan->channels;
    const double *frequency;
    int32_t *start, *block_of;
    RILLE_OWNED rille_array *host = NULL;
    RILLE_TRY(rille_array_fetch(vis->frequency, RILLE_FLOAT64, &host, err));
    RILLE_TRY(RILLE_KEEP(&self->host, (const double *)host->data, channels, &frequency, err));
    RILLE_TRY(RILLE_RESERVE(&self->host, channels + 1, &start, err));
    RILLE_TRY(RILLE_RESERVE(&self->host, channels, &block_of, err));
    RILLE_TRY(find_blocks(self, host, start, err));
    for (int32_t block = 0; block < plan->blocks; block++)
        for (int32_t channel = start[block]; channel < start[block + 1]; channel++)
            block_of[channel] = block;
    plan->frequency = frequency, plan->block_start = start, plan->block_of = block_of;
    RILLE_TRY(RILLE_SHARE(self, frequency, channels, err));
    RILLE_TRY(RILLE_SHARE(self, block_of, channels, err));
    return RILLE_SHARE(self, block_start, plan->blocks + 1, err);
}
