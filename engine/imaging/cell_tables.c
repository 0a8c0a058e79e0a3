/* Sorting samples into uv cells. The one at (u, v) falls into the cell (round(u / du), round(v /
 * dv)), or, as its conjugate, into the mirror image of that in the half plane u >= 0. */
#include "imaging/cell_tables.h"
#include "numeric/sort.h"

enum { OUTSIDE_PER_CELL = 32 }; /* so that no one thread gets them all */
#define OUTSIDE_KEY (UINT64_C(1) << 48)

/* A list that grows. */
typedef struct {
    void *items;
    int64_t count, capacity;
} list;

static rille_status append(list *to, const void *item, size_t size, rille_error *err) {
    RILLE_TRY(rille_host_reserve(to->count + 1, size, &to->items, &to->capacity, err));
    memcpy((char *)to->items + to->count++ * size, item, size);
    return RILLE_OK;
}

typedef struct {
    const rille_baselines *baselines;
    const rille_snapshot_opts *opts;
    const rille_context *context;
    int64_t fold;
    int64_t *order; /* the rows by time, or NULL if they are so already */
    list steps, tables, cells, entries;
    list keyed; /* room for sorting one table */
    int64_t most_cells, outside;
} builder;

static void release_builder(builder *state) {
    RILLE_FREE(state->order, state->steps.items, state->tables.items, state->cells.items,
               state->entries.items, state->keyed.items);
}

/* Rows of one time: places first to end in time order. */
typedef struct {
    int64_t first, end;
} run;

static int64_t row_at(const builder *state, int64_t place) {
    return state->order ? state->order[place] : place;
}

static rille_status sort_rows(builder *state, const double *times, rille_error *err) {
    const int64_t rows = state->baselines->rows;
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
    rille_sort_keyed(state->context, keyed, keyed + rows, rows);
    for (int64_t place = 0; place < rows; place++) state->order[place] = keyed[place].value;
    return rille_interrupt_check(state->context, err);
}

static bool same_baselines(const builder *state, run a, run b) {
    const rille_baselines *all = state->baselines;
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

/* Halves round away from zero, so that a sample and its mirror find mirrored cells. */
static rille_keyed locate(const builder *state, int64_t row, int64_t channel, int64_t place) {
    const rille_snapshot_opts *opts = state->opts;
    const double u =
        round(rille_baseline_wavelengths(state->baselines, row, channel, 0) / opts->cell[1]);
    const double v =
        round(rille_baseline_wavelengths(state->baselines, row, channel, 1) / opts->cell[0]);
    if (!(2 * fabs(u) < (double)opts->size[1] && 2 * fabs(v) < (double)opts->size[0]))
        return (rille_keyed){OUTSIDE_KEY, 2 * place};
    const bool mirrored = u < 0 || (u == 0 && v < 0);
    const int line = (int)(mirrored ? -v : v);
    RILLE_ASSERT(fabs(u) <= INT16_MAX && fabs(v) <= INT16_MAX);
    const uint64_t folded = (opts->size[0] - line) % state->fold;
    return (rille_keyed){folded << 32 | (uint64_t)fabs(u) << 16 | (uint16_t)line,
                         2 * place + mirrored};
}

static rille_status list_cells(builder *state, const rille_keyed *keyed, int64_t count,
                               rille_error *err) {
    rille_cell_table table = {.first_cell = state->cells.count,
                              .first_entry = state->entries.count};
    for (int64_t k = 0; k < count; k++) {
        const uint64_t key = keyed[k].key;
        const uint32_t entry = (uint32_t)keyed[k].value;
        const bool outside = key == OUTSIDE_KEY;
        state->outside += outside;
        RILLE_TRY(append(&state->entries, &entry, sizeof entry, err));
        if (k + 1 < count && keyed[k + 1].key == key && !(outside && k % OUTSIDE_PER_CELL == 0))
            continue;
        const rille_cell cell = {
            (uint32_t)k + 1, (int16_t)(outside ? RILLE_CELL_OUTSIDE : (int)(key >> 16 & 0xFFFF)),
            (int16_t)(key & 0xFFFF)};
        RILLE_TRY(append(&state->cells, &cell, sizeof cell, err));
        table.cell_count++;
    }
    state->most_cells = rille_larger(state->most_cells, table.cell_count);
    return append(&state->tables, &table, sizeof table, err);
}

static rille_status add_table(builder *state, run rows, int64_t first_channel, int64_t channels,
                              rille_error *err) {
    const int64_t first_row = row_at(state, rows.first), most = (rows.end - rows.first) * channels;
    if ((row_at(state, rows.end - 1) - first_row + 1) * channels > INT32_MAX)
        return RILLE_INVALID(err,
                             "one image takes fewer than 2^31 samples; use per, or select fewer");
    RILLE_TRY(rille_host_reserve(2 * most, sizeof(rille_keyed), &state->keyed.items,
                                 &state->keyed.capacity, err));
    rille_keyed *keyed = state->keyed.items;
    int64_t count = 0;
    for (int64_t place = rows.first; place < rows.end; place++)
        for (int64_t k = 0, row = row_at(state, place); k < channels; k++)
            if (rille_baseline_counts(state->baselines, row, first_channel + k))
                keyed[count++] =
                    locate(state, row, first_channel + k, (row - first_row) * channels + k);
    rille_sort_keyed(state->context, keyed, keyed + count, count);
    RILLE_TRY(rille_interrupt_check(state->context, err));
    return list_cells(state, keyed, count, err);
}

static rille_status add_steps(builder *state, const double *times, rille_error *err) {
    const int64_t rows = state->baselines->rows, channels = state->baselines->channels;
    const int64_t together = state->opts->per_channel ? 1 : channels;
    rille_time_step step = {0};
    int64_t outside_per_step = 0;
    for (run now = {0, 0}, before = now; now.first < rows; before = now, now.first = now.end) {
        const double time = times[row_at(state, now.first)];
        do now.end++;
        while (now.end < rows && (!state->opts->per_time || times[row_at(state, now.end)] == time));
        if (same_baselines(state, before, now)) {
            state->outside += outside_per_step;
        } else {
            const int64_t outside_before = state->outside;
            step.first_table = state->tables.count;
            for (int64_t first = 0; first < channels; first += together)
                RILLE_TRY(add_table(state, now, first, together, err));
            outside_per_step = state->outside - outside_before;
        }
        step.first_row = row_at(state, now.first);
        step.row_span = row_at(state, now.end - 1) - step.first_row + 1;
        RILLE_TRY(append(&state->steps, &step, sizeof step, err));
        RILLE_TRY(rille_progress_report(state->context, "finding uv cells", now.end, rows, err));
    }
    return RILLE_OK;
}

static rille_status upload(const list *from, int64_t size, rille_context *context,
                           rille_array **out, rille_error *err) {
    return rille_array_from_host(context, RILLE_UINT8, RILLE_SHAPE(from->count, size), from->items,
                                 out, err);
}

rille_status rille_cell_tables_build(const rille_baselines *baselines, const double *times,
                                     const rille_snapshot_opts *opts, int64_t fold,
                                     rille_context *context, rille_cell_tables *out,
                                     rille_error *err) {
    __attribute__((cleanup(release_builder))) builder state = {baselines, opts, context, fold};
    rille_context *host;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    if (opts->per_time) RILLE_TRY(sort_rows(&state, times, err));
    RILLE_TRY(add_steps(&state, times, err));
    *out = (rille_cell_tables){.step_count = state.steps.count,
                               .most_cells = state.most_cells,
                               .outside = state.outside,
                               .in_time_order = !state.order};
    RILLE_TRY(upload(&state.steps, sizeof(rille_time_step), host, &out->host_steps, err));
    RILLE_TRY(upload(&state.steps, sizeof(rille_time_step), context, &out->steps, err));
    RILLE_TRY(upload(&state.tables, sizeof(rille_cell_table), context, &out->tables, err));
    RILLE_TRY(upload(&state.cells, sizeof(rille_cell), context, &out->cells, err));
    return upload(&state.entries, sizeof(uint32_t), context, &out->entries, err);
}

void rille_cell_tables_clear(rille_cell_tables *tables) {
    RILLE_RELEASE(tables->steps, tables->tables, tables->cells, tables->entries,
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
