/* Finding the tables that a snapshot imager needs, and joining them. */
#include "imaging/cell_sort.h"
#include <omp.h>

enum { SAMPLES_AT_ONCE = 1 << 22 }; /* in the tables that threads sort side by side */

/* A list that grows. */
typedef struct {
    void *items;
    int64_t count, capacity;
} list;

/* Adds items of zeros, and points `added` at the first. */
static rille_status extend(list *to, int64_t count, size_t size, void *added, rille_error *err) {
    RILLE_TRY(rille_host_reserve(to->count + count + 1, size, &to->items, &to->capacity, err));
    const void *first = memset((char *)to->items + to->count * size, 0, count * size);
    memcpy(added, &first, sizeof first);
    to->count += count;
    return RILLE_OK;
}
#define EXTEND(to, count, added, err) extend(to, count, sizeof **(added), added, err)

typedef struct {
    rille_cell_sorter sorter;
    int64_t *order; /* the sorter's */
    list steps, tables, cells, entries, waves;
    list layouts; /* the rows of each time whose baselines differ from those before */
    int64_t most_rows, longest_span;
} builder;

static void release_builder(builder *state) {
    RILLE_FREE(state->order, state->steps.items, state->tables.items, state->cells.items,
               state->entries.items, state->waves.items, state->layouts.items);
}

static int64_t row_at(const builder *state, int64_t place) {
    return rille_row_at(&state->sorter, place);
}

static rille_status sort_rows(builder *state, const double *times, rille_error *err) {
    const int64_t rows = state->sorter.baselines->rows;
    bool sorted = true;
    for (int64_t row = 0; row < rows; row++) {
        if (!isfinite(times[row]))
            return RILLE_INVALID(err, "the time of row %lld is not finite", (long long)row + 1);
        sorted &= row == 0 || times[row - 1] <= times[row];
    }
    if (sorted) return RILLE_OK;
    RILLE_SCRATCH rille_keyed *keyed = NULL;
    RILLE_TRY(RILLE_ALLOCATE(2 * rows, &keyed, err));
    RILLE_TRY(RILLE_ALLOCATE(rows, &state->order, err));
    for (int64_t row = 0; row < rows; row++)
        keyed[row] = (rille_keyed){rille_sort_key(RILLE_FLOAT64, times, row), row};
    rille_sort_keyed(state->sorter.context, keyed, keyed + rows, rows);
    for (int64_t place = 0; place < rows; place++) state->order[place] = keyed[place].value;
    state->sorter.order = state->order;
    return rille_interrupt_check(state->sorter.context, err);
}

static bool same_baselines(const builder *state, rille_rows a, rille_rows b) {
    const rille_baselines *all = state->sorter.baselines;
    if (a.end - a.first != b.end - b.first) return false;
    for (int64_t k = 0; k < a.end - a.first; k++) {
        const int64_t p = row_at(state, a.first + k), q = row_at(state, b.first + k);
        if (p - row_at(state, a.first) != q - row_at(state, b.first)) return false;
        if ((all->antenna1[p] == all->antenna2[p]) != (all->antenna1[q] == all->antenna2[q]))
            return false;
        for (int axis = 0; axis < 3; axis++)
            if (all->uvw[3 * p + axis] != all->uvw[3 * q + axis]) return false;
    }
    return true;
}

/* Leaves the number of its layout in each step's first_table. */
static rille_status add_steps(builder *state, const double *times, rille_error *err) {
    const int64_t rows = state->sorter.baselines->rows;
    const bool per_time = state->sorter.opts->per_time;
    for (rille_rows now = {0, 0}, before = now; now.first < rows;
         before = now, now.first = now.end) {
        const double time = times[row_at(state, now.first)];
        do now.end++;
        while (now.end < rows && (!per_time || times[row_at(state, now.end)] == time));
        if (!same_baselines(state, before, now)) {
            rille_rows *layout;
            RILLE_TRY(EXTEND(&state->layouts, 1, &layout, err));
            *layout = now;
        }
        rille_time_step *step;
        RILLE_TRY(EXTEND(&state->steps, 1, &step, err));
        step->first_row = row_at(state, now.first);
        step->row_span = row_at(state, now.end - 1) - step->first_row + 1;
        step->first_table = state->layouts.count - 1;
        state->most_rows = rille_larger(state->most_rows, now.end - now.first);
        state->longest_span = rille_larger(state->longest_span, step->row_span);
        RILLE_TRY(rille_interrupt_check(state->sorter.context, err));
    }
    return RILLE_OK;
}

/* Bands serve if no sample on the grid moves by more than a cell within one. */
static int choose_band(const builder *state) {
    const rille_snapshot_opts *opts = state->sorter.opts;
    const rille_baselines *all = state->sorter.baselines;
    const double reach = (double)rille_larger(opts->size[0], opts->size[1]) / 2;
    if (!opts->per_channel || all->channels == 1 || 2 * state->longest_span > 1 << RILLE_BAND_SHIFT)
        return 1;
    for (int64_t k = 0; k < all->channels; k++)
        if (reach * fabs(all->frequency[k] / all->frequency[k - k % RILLE_BAND] - 1) > 1) return 1;
    return RILLE_BAND;
}

static rille_status add_table(builder *state, const rille_cell_draft *draft, rille_error *err) {
    rille_cell_table *table;
    rille_cell *cells;
    uint32_t *entries;
    rille_wave *waves;
    RILLE_TRY(EXTEND(&state->tables, 1, &table, err));
    *table = draft->table;
    table->first_cell = state->cells.count;
    table->first_entry = state->entries.count;
    table->first_wave = state->waves.count;
    RILLE_TRY(EXTEND(&state->cells, table->cell_count, &cells, err));
    RILLE_TRY(EXTEND(&state->entries, draft->table.entry_count, &entries, err));
    RILLE_TRY(EXTEND(&state->waves, table->slots, &waves, err));
    rille_cell_draft_write(draft, cells, entries, waves);
    return RILLE_OK;
}

/* Each table is of `width` channels, and each layout has `each` of them. */
static rille_status add_tables(builder *state, int64_t width, int64_t each, rille_error *err) {
    const rille_cell_sorter *sorter = &state->sorter;
    const int64_t count = state->layouts.count * each, most = state->most_rows * width;
    const int64_t together = rille_smaller(rille_smaller(count, omp_get_max_threads()),
                                           1 + SAMPLES_AT_ONCE / (most + 1));
    RILLE_SCRATCH rille_cell_draft *drafts = NULL;
    RILLE_SCRATCH rille_keyed *room = NULL;
    RILLE_TRY(RILLE_ALLOCATE(together, &drafts, err));
    RILLE_TRY(RILLE_ALLOCATE(together * RILLE_DRAFT_ROOM * most, &room, err));
    for (int64_t done = 0; done < count; done += together) {
        const int64_t now = rille_smaller(together, count - done);
#pragma omp parallel for if (now * most > 1 << 12)
        for (int64_t k = 0; k < now; k++) {
            const rille_rows rows = ((const rille_rows *)state->layouts.items)[(done + k) / each];
            const int64_t first = (done + k) % each * width;
            drafts[k] = rille_cell_sort(sorter, rows, first,
                                        rille_smaller(width, sorter->baselines->channels - first),
                                        room + k * RILLE_DRAFT_ROOM * most);
        }
        RILLE_TRY(rille_interrupt_check(sorter->context, err));
        for (int64_t k = 0; k < now; k++) RILLE_TRY(add_table(state, &drafts[k], err));
        RILLE_TRY(
            rille_progress_report(sorter->context, "finding uv cells", done + now, count, err));
    }
    return RILLE_OK;
}

/* Points each step at the first of its tables, and sums them up. */
static rille_cell_tables link_steps(builder *state, int64_t each) {
    rille_cell_tables all = {.step_count = state->steps.count,
                             .band = state->sorter.band,
                             .in_time_order = !state->order};
    for (int64_t time = 0; time < all.step_count; time++) {
        rille_time_step *step = (rille_time_step *)state->steps.items + time;
        step->first_table *= each;
        const rille_cell_table *own = (rille_cell_table *)state->tables.items + step->first_table;
        for (int64_t k = 0; k < each; k++) {
            all.most_cells = rille_larger(all.most_cells, own[k].cell_count);
            all.most_slots = rille_larger(all.most_slots, own[k].slots);
            all.outside += own[k].outside;
        }
    }
    return all;
}

static rille_status upload(const list *from, int64_t size, rille_context *context,
                           rille_array **out, rille_error *err) {
    return rille_array_from_host(context, RILLE_UINT8, RILLE_SHAPE(from->count, size), from->items,
                                 out, err);
}

rille_status rille_cell_tables_build(const rille_baselines *baselines, const double *times,
                                     const rille_snapshot_opts *opts, const rille_cell_fft *fft,
                                     rille_context *context, rille_cell_tables *out,
                                     rille_error *err) {
    __attribute__((cleanup(release_builder))) builder state = {{baselines, opts, fft, context}};
    rille_context *host;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    if (opts->per_time) RILLE_TRY(sort_rows(&state, times, err));
    RILLE_TRY(add_steps(&state, times, err));
    if (state.longest_span * (opts->per_channel ? 1 : baselines->channels) > INT32_MAX)
        return RILLE_INVALID(err,
                             "one image takes fewer than 2^31 samples; use per, or select fewer");
    state.sorter.band = choose_band(&state);
    const int64_t width = opts->per_channel ? state.sorter.band : baselines->channels;
    const int64_t each = rille_parts(baselines->channels, width);
    RILLE_TRY(add_tables(&state, width, each, err));
    *out = link_steps(&state, each);
    RILLE_TRY(upload(&state.waves, sizeof(rille_wave), context, &out->waves, err));
    RILLE_TRY(upload(&state.steps, sizeof(rille_time_step), host, &out->host_steps, err));
    RILLE_TRY(upload(&state.steps, sizeof(rille_time_step), context, &out->steps, err));
    RILLE_TRY(upload(&state.tables, sizeof(rille_cell_table), context, &out->tables, err));
    RILLE_TRY(upload(&state.cells, sizeof(rille_cell), context, &out->cells, err));
    return upload(&state.entries, sizeof(uint32_t), context, &out->entries, err);
}

void rille_cell_tables_clear(rille_cell_tables *tables) {
    RILLE_RELEASE(tables->steps, tables->tables, tables->cells, tables->entries, tables->waves,
                  tables->host_steps);
}

double rille_cell_fitting(const rille_baselines *baselines, const uint8_t *flagged,
                          const int64_t size[2]) {
    double cell = 0;
    for (int64_t row = 0; row < baselines->rows; row++)
        for (int64_t channel = 0; channel < baselines->channels && !(flagged && flagged[row]);
             channel++)
            for (int axis = 0; axis < 2; axis++) {
                const int64_t last_cell = rille_larger(1, (size[1 - axis] - 1) / 2);
                const double needed =
                    fabs(rille_baseline_wavelengths(baselines, row, channel, axis)) /
                    (double)last_cell;
                if (needed > cell && rille_baseline_counts(baselines, row, channel)) cell = needed;
            }
    return cell > 0 ? cell : 1;
}
