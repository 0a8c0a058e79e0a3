/* Sorting samples into uv cells. The one at (u, v) falls into the cell (round(u / du), round(v /
 * dv)), or, as its conjugate, into the mirror image of that in the half plane u >= 0. */
#include "imaging/cell_sort.h"

/* A cell's key holds its u, its row modulo the FFT's if there are lanes, and its row, in 16 bits
 * each. */
#define OUTSIDE_KEY (UINT64_C(1) << 46)
enum { OUTSIDE_PER_CELL = 32 }; /* so that no one thread gets them all */

/* Halves round away from zero, so that a sample and its mirror find mirrored cells. */
static rille_keyed locate(const rille_cell_sorter *sorter, int64_t row, int64_t channel,
                          int64_t place) {
    const rille_snapshot_opts *opts = sorter->opts;
    const double u =
        round(rille_baseline_wavelengths(sorter->baselines, row, channel, 0) / opts->cell[1]);
    const double v =
        round(rille_baseline_wavelengths(sorter->baselines, row, channel, 1) / opts->cell[0]);
    if (!(2 * fabs(u) < (double)opts->size[1] && 2 * fabs(v) < (double)opts->size[0]))
        return (rille_keyed){OUTSIDE_KEY, 2 * place};
    RILLE_ASSERT(fabs(u) < 1 << 14 && fabs(v) < 1 << 14);
    const bool mirrored = u < 0 || (u == 0 && v < 0);
    const int down = (int)(mirrored ? v : -v);
    const uint32_t line = (uint32_t)(down < 0 ? down + opts->size[0] : down);
    const uint64_t folded = sorter->fft->lanes > 1 ? line % (uint32_t)sorter->fft->rows : line;
    return (rille_keyed){(uint64_t)fabs(u) << 32 | folded << 16 | line, 2 * place + mirrored};
}

/* In a band, channels of the row that fall into one cell share an entry. */
static void add_row(const rille_cell_sorter *sorter, int64_t row, int64_t place,
                    int64_t first_channel, int64_t channels, rille_cell_draft *draft) {
    const bool is_band = sorter->band > 1;
    rille_keyed *last = NULL;
    for (int64_t k = 0; k < channels; k++) {
        if (!rille_baseline_counts(sorter->baselines, row, first_channel + k)) continue;
        const rille_keyed found =
            locate(sorter, row, first_channel + k, is_band ? place : place * channels + k);
        draft->table.outside += found.key == OUTSIDE_KEY;
        if (!is_band || !last || last->key != found.key) {
            last = &draft->entries[draft->table.entry_count++];
            *last = found;
            if (is_band) last->value |= ((INT64_C(1) << RILLE_BAND) - 1) << RILLE_BAND_SHIFT;
        }
        if (is_band) last->value ^= INT64_C(1) << (RILLE_BAND_SHIFT + k);
    }
}

/* Gives how many lie on the grid; they come first. */
static int64_t find_cells(rille_cell_draft *draft, int size_step) {
    int64_t inside = 0;
    for (int64_t first = 0, end = 1; first < draft->table.entry_count; end++) {
        const uint64_t key = draft->entries[first].key;
        const bool is_full = key == OUTSIDE_KEY && end - first == OUTSIDE_PER_CELL;
        if (end < draft->table.entry_count && draft->entries[end].key == key && !is_full) continue;
        draft->cells[draft->table.cell_count++] =
            (rille_keyed){rille_parts(end - first, size_step) << 32, (end - first) << 32 | first};
        if (key != OUTSIDE_KEY) inside++, draft->table.columns = (int32_t)(key >> 32) + 1;
        first = end;
    }
    return inside;
}

static uint64_t key_of(const rille_cell_draft *draft, int64_t cell) {
    return draft->entries[(uint32_t)draft->cells[cell].value].key;
}

/* Deals whole runs to lanes of `depth` slots, if they fit. */
static bool deal_runs(rille_cell_draft *draft, int64_t count, int64_t lanes, int64_t depth) {
    for (int64_t cell = 0, end = 0, lane = 0, filled = 0; cell < count;) {
        while (end < count && key_of(draft, end) >> 16 == key_of(draft, cell) >> 16) end++;
        if (filled + end - cell > depth) lane++, filled = 0;
        if (lane == lanes || end - cell > depth) return false;
        for (; cell < end; cell++)
            draft->cells[cell].key = draft->cells[cell].key >> 32 << 32 | (filled++ * lanes + lane);
    }
    return true;
}

rille_cell_draft rille_cell_sort(const rille_cell_sorter *sorter, rille_rows rows,
                                 int64_t first_channel, int64_t channels, rille_keyed *room) {
    rille_cell_draft draft = {.table.columns = 1, .entries = room};
    for (int64_t place = rows.first; place < rows.end; place++) {
        const int64_t row = rille_row_at(sorter, place);
        add_row(sorter, row, row - rille_row_at(sorter, rows.first), first_channel, channels,
                &draft);
    }
    draft.cells = room + draft.table.entry_count;
    rille_sort_keyed(sorter->context, draft.entries, draft.cells, draft.table.entry_count);
    if (rille_interrupt_pending(sorter->context)) return draft;
    const int64_t lanes = sorter->fft->lanes;
    const int64_t inside = find_cells(&draft, lanes > 1 ? RILLE_CELL_SIZE_STEP : 1);
    int64_t depth = rille_parts(inside, lanes);
    while (!deal_runs(&draft, inside, lanes, depth)) depth += 1 + depth / 32;
    draft.table.slots = (int32_t)(depth * lanes);
    const int64_t count = draft.table.cell_count;
    rille_sort_keyed(sorter->context, draft.cells, draft.cells + count, count);
    return draft;
}

void rille_cell_draft_write(const rille_cell_draft *draft, rille_cell *cells, uint32_t *entries,
                            rille_wave *waves) {
    uint32_t written = 0;
    for (int64_t cell = 0; cell < draft->table.cell_count; cell++) {
        const rille_keyed *first = draft->entries + (uint32_t)draft->cells[cell].value;
        const rille_keyed *end = first + (draft->cells[cell].value >> 32);
        for (const rille_keyed *entry = first; entry < end; entry++)
            entries[written++] = (uint32_t)entry->value;
        cells[cell] = (rille_cell){written, RILLE_CELL_OUTSIDE};
        if (first->key == OUTSIDE_KEY) continue;
        const bool ends_run =
            end == draft->entries + draft->table.entry_count || end->key >> 16 != first->key >> 16;
        cells[cell].slot = (int32_t)draft->cells[cell].key;
        waves[cells[cell].slot] = (rille_wave)(first->key >> 32 << 16 | (first->key & 0xFFFF)) |
                                  RILLE_WAVE_IS_USED | (ends_run ? RILLE_WAVE_ENDS_RUN : 0);
    }
}
