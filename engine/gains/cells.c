/* Sorting rows into cells and rounds, and listing each antenna's links. Every step takes time in
 * proportion to the rows. */
#include "gains/solver.h"
#include <string.h>

/* A baseline with more samples than this gets several cells. That bounds the rounding of a float32
 * sum, and gives a GPU enough of them. */
enum { MOST_SAMPLES = 1024 };

/* A cell before the cells of its span are sorted. */
typedef struct {
    uint16_t p, q;
    int32_t rows, position;
} draft;

typedef struct {
    rille_gains_solver *solver;
    const rille_gains_rows *given;
    int32_t most_rows;
    int32_t *latest; /* [p][q]: 1 more than the number of that baseline's latest draft */
    draft *drafts;
    int32_t count;      /* of the drafts */
    int32_t span_steps; /* of the span that they were made for */
    int32_t *draft_of;  /* each place, from the span's first */
    int32_t *sorted[2], *counts;
    rille_gains_cell *cells;
    int32_t *rounds, *rows, round_count;
} sorter;

/* Adds the drafts of some places, each of which stands for `repeats` rows, and counts them. */
static rille_status draft_cells(sorter *self, rille_range places, int32_t repeats,
                                rille_error *err) {
    const int32_t antennas = self->solver->plan.antennas, base = self->solver->settings.base;
    const int32_t *order = self->given->order, period = self->given->period;
    int32_t count = 0;
    for (int32_t k = places.first; k < places.end; k++) {
        const int32_t row = order ? order[k] : k, nth = row < period ? row : row % period;
        const int64_t p = (int64_t)self->given->p[nth] - base,
                      q = (int64_t)self->given->q[nth] - base;
        if (p < 0 || q < 0 || p >= antennas || q >= antennas)
            return RILLE_INVALID(err, "row %d has an antenna that is not among the %d", row + 1,
                                 antennas);
        int32_t *latest = &self->latest[p * antennas + q];
        if (*latest == 0 || self->drafts[*latest - 1].rows > self->most_rows - repeats) {
            self->drafts[count] = (draft){(uint16_t)p, (uint16_t)q};
            *latest = ++count;
        }
        self->drafts[self->draft_of[k - places.first] = *latest - 1].rows += repeats;
    }
    for (int32_t k = 0; k < count; k++)
        self->latest[self->drafts[k].p * antennas + self->drafts[k].q] = 0;
    self->count = count;
    return RILLE_OK;
}

/* Each antenna has one partner with which it makes a given sum. A baseline that is also stored in
 * reverse would break that, so reversed ones have rounds of their own. */
static int32_t round_of(const sorter *self, const draft *cell) {
    const int32_t antennas = self->solver->plan.antennas, sum = cell->p + cell->q;
    return sum - (sum >= antennas ? antennas : 0) + (cell->p > cell->q ? antennas : 0);
}

static int32_t first_antenna_of(RILLE_UNUSED const sorter *self, const draft *cell) {
    return cell->p;
}

/* A stable counting sort of the drafts' numbers; `from` is NULL for their own order. */
static inline void sort_by(const sorter *self, int32_t (*key)(const sorter *, const draft *),
                           const int32_t *from, int32_t *to, int32_t count) {
    const int32_t keys = 2 * self->solver->plan.antennas;
    memset(self->counts, 0, (keys + 1) * sizeof *self->counts);
    for (int32_t k = 0; k < count; k++) self->counts[key(self, &self->drafts[k]) + 1]++;
    for (int32_t k = 0; k < keys; k++) self->counts[k + 1] += self->counts[k];
    for (int32_t k = 0; k < count; k++)
        to[self->counts[key(self, &self->drafts[from ? from[k] : k])]++] = from ? from[k] : k;
}

static bool has_period(const sorter *self) {
    return self->given->period < self->solver->shape.length[0];
}

/* Most often each time step of a span lists the same baselines, and one can stand for them all. */
static int32_t count_repeats(const sorter *self, const int32_t *start, int32_t steps) {
    const rille_gains_rows *given = self->given;
    const int32_t length = start[1] - start[0];
    bool repeats = !given->order && steps <= self->most_rows;
    for (int32_t k = 1; k < steps && repeats && !has_period(self); k++)
        repeats = start[k + 1] - start[k] == length &&
                  memcmp(given->p + start[k], given->p + *start, length * sizeof *given->p) == 0 &&
                  memcmp(given->q + start[k], given->q + *start, length * sizeof *given->q) == 0;
    return repeats ? steps : 1;
}

static void place_rows(sorter *self, rille_range places, int32_t repeats) {
    for (int32_t k = places.first; k < places.end; k++) {
        draft *cell = &self->drafts[self->draft_of[k - places.first]];
        int32_t *rows = self->rows + cell->position;
        const int32_t first = self->given->order ? self->given->order[k] : k;
        for (int32_t step = 0; step < repeats; step++)
            rows[step] = first + step * (places.end - places.first);
        cell->position += repeats;
    }
}

static rille_status sort_span(sorter *self, int32_t interval, int32_t span, rille_error *err) {
    const rille_gains_rows *given = self->given;
    const int32_t *start = given->step_start + given->span_start[span],
                  steps = given->span_start[span + 1] - given->span_start[span],
                  repeats = count_repeats(self, start, steps);
    const rille_range places = {start[0], start[steps / repeats]};
    int32_t position = places.first, round = -1, p = -1;
    if (!has_period(self) || steps != self->span_steps) { /* else the last span's drafts serve */
        RILLE_TRY(draft_cells(self, places, repeats, err));
        sort_by(self, first_antenna_of, NULL, self->sorted[0], self->count);
        sort_by(self, round_of, self->sorted[0], self->sorted[1], self->count);
        self->span_steps = steps;
    }
    /* Rows are placed all over their table, which is far quicker once that is in the cache. */
    memset(self->rows + position, 0, (start[steps] - position) * sizeof *self->rows);
    for (int32_t k = 0; k < self->count; k++) {
        draft *cell = &self->drafts[self->sorted[1][k]];
        /* The cells of one baseline follow each other, and cannot share a round. */
        if (round_of(self, cell) != round || cell->p == p)
            self->rounds[self->round_count++] = self->solver->cells;
        round = round_of(self, cell), p = cell->p;
        self->cells[self->solver->cells++] =
            (rille_gains_cell){position, span, interval, cell->p, cell->q};
        cell->position = position;
        position += cell->rows;
    }
    place_rows(self, places, repeats);
    return RILLE_OK;
}

/* Gives the most links of any list. `start` is zeros after the interval's first entry. */
static int32_t link_interval(const rille_gains_plan *plan, const rille_gains_interval *bounds,
                             int32_t *restrict start, rille_gains_link *restrict links) {
    const int64_t spans = bounds[1].span - bounds->span, first = bounds->span;
    int32_t *next = start + first * plan->antennas + 1, most = 0, sum = next[-1];
    for (int32_t k = bounds->cell; k < bounds[1].cell; k++) {
        const rille_gains_cell cell = plan->cells[k];
        next[cell.p * spans + cell.span - first]++, next[cell.q * spans + cell.span - first]++;
    }
    for (int64_t list = 0; list < spans * plan->antennas; list++) {
        const int32_t count = next[list];
        next[list] = sum, sum += count, most = (int32_t)rille_larger(most, count);
    }
    for (int32_t k = bounds->cell; k < bounds[1].cell; k++) {
        const rille_gains_cell cell = plan->cells[k];
        links[next[cell.p * spans + cell.span - first]++] = (rille_gains_link){k, cell.q, false};
        links[next[cell.q * spans + cell.span - first]++] = (rille_gains_link){k, cell.p, true};
    }
    return most;
}

static rille_status link_cells(rille_gains_solver *self, int64_t lists, rille_arena *scratch,
                               rille_error *err) {
    rille_gains_plan *shared = &self->work.batch.plan;
    rille_gains_link *links;
    int32_t *start;
    RILLE_TRY(RILLE_TAKE(scratch, lists + 1, &start, err));
    RILLE_TRY(RILLE_RESERVE(scratch, (int64_t)2 * self->cells, &links, err));
    for (int32_t k = 0; k < self->intervals; k++)
        shared->most_links = (int32_t)rille_larger(
            shared->most_links, link_interval(&self->plan, self->plan.intervals + k, start, links));
    RILLE_TRY(RILLE_KEEP(&self->arena, start, lists + 1, &shared->link_start, err));
    return RILLE_KEEP(&self->arena, links, (int64_t)2 * self->cells, &shared->links, err);
}

/* There may be a cell and a round for each row. Pages that stay unused cost nothing. */
static rille_status start_sorter(sorter *self, rille_arena *scratch, rille_error *err) {
    rille_gains_solver *solver = self->solver;
    const int64_t rows = solver->shape.length[0], antennas = solver->plan.antennas,
                  width = rille_parts(solver->plan.channels, solver->plan.blocks);
    self->most_rows = (int32_t)(solver->work.batch.opts.strategy == RILLE_BY_SUMS
                                    ? rille_larger(1, MOST_SAMPLES / width)
                                    : INT32_MAX / width);
    RILLE_TRY(RILLE_TAKE(scratch, antennas * antennas, &self->latest, err));
    RILLE_TRY(RILLE_RESERVE(scratch, 2 * antennas + 1, &self->counts, err));
    RILLE_TRY(RILLE_RESERVE(scratch, rows, &self->drafts, err));
    RILLE_TRY(RILLE_RESERVE(scratch, rows, &self->draft_of, err));
    for (int k = 0; k < 2; k++) RILLE_TRY(RILLE_RESERVE(scratch, rows, &self->sorted[k], err));
    RILLE_TRY(RILLE_RESERVE(scratch, rows + 1, &self->rounds, err));
    RILLE_TRY(RILLE_RESERVE(&solver->host, rows + 1, &self->cells, err));
    return RILLE_RESERVE(&solver->host, rows, &self->rows, err);
}

rille_status rille_gains_plan_cells(rille_gains_solver *self, const rille_gains_rows *rows,
                                    rille_arena *scratch, rille_error *err) {
    sorter state = {self, rows};
    rille_gains_interval *intervals = (rille_gains_interval *)self->plan.intervals;
    const int32_t positions = (int32_t)self->shape.length[0];
    RILLE_TRY(start_sorter(&state, scratch, err));
    for (int32_t k = 0; k <= self->intervals; k++) {
        intervals[k].cell = self->cells, intervals[k].round = state.round_count;
        for (int32_t span = intervals[k].span; k < self->intervals && span < intervals[k + 1].span;
             span++)
            RILLE_TRY(sort_span(&state, k, span, err));
    }
    state.cells[self->cells] = (rille_gains_cell){positions};
    state.rounds[state.round_count] = self->cells;
    self->plan.cells = state.cells, self->plan.rows = state.rows;
    RILLE_TRY(RILLE_KEEP(&self->arena, state.rounds, state.round_count + 1,
                         &self->work.batch.plan.rounds, err));
    RILLE_TRY(RILLE_SHARE(self, intervals, self->intervals + 1, err));
    RILLE_TRY(RILLE_SHARE(self, cells, self->cells + 1, err));
    RILLE_TRY(RILLE_SHARE(self, rows, positions, err));
    return link_cells(self, (int64_t)rows->spans * self->plan.antennas, scratch, err);
}
