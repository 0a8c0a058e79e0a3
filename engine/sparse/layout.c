#include "sparse/layout.h"
#include <stdlib.h>
#include <string.h>

void rille_ordered_clear(rille_ordered *ordered) {
    rille_csr_clear(&ordered->pattern);
    free(ordered->source);
    ordered->source = NULL;
}

/* Whether a row has a column, not its own, that an earlier row has above its diagonal. The shorter
 * of the two rows is looked up in the longer. */
static bool shares_a_column(const rille_csr *pattern, int32_t row, int32_t earlier) {
    const int32_t *start = pattern->start;
    const bool is_shorter = start[row + 1] - start[row] < start[earlier + 1] - start[earlier];
    const int32_t shorter = is_shorter ? row : earlier, longer = is_shorter ? earlier : row;
    for (int32_t k = start[shorter]; k < start[shorter + 1]; k++) {
        const int32_t column = pattern->column[k];
        if (column > earlier && column != row && rille_csr_find(pattern, longer, column) >= 0)
            return true;
    }
    return false;
}

bool rille_has_triangles(const rille_csr *pattern) {
    bool found = false;
#pragma omp parallel for reduction(|| : found) if (pattern->rows > 10000)
    for (int32_t row = 0; row < pattern->rows; row++)
        for (int32_t k = pattern->start[row];
             !found && k < pattern->start[row + 1] && pattern->column[k] < row; k++)
            found = shares_a_column(pattern, row, pattern->column[k]);
    return found;
}

static void clear_host_layout(rille_slicing *layout) {
    void *parts[] = {layout->slices,          layout->slice_of,  layout->column[0],
                     layout->column[1],       layout->source[0], layout->source[1],
                     layout->diagonal_source, layout->mirror};
    for (int k = 0; k < RILLE_COUNT_OF(parts); k++) free(parts[k]);
}

static void widen(rille_slice *slice, const rille_csr *pattern, int32_t row) {
    int32_t width[2] = {0};
    for (int32_t k = pattern->start[row]; k < pattern->start[row + 1]; k++)
        width[pattern->column[k] > row] += pattern->column[k] != row;
    for (int side = 0; side < 2; side++)
        if (width[side] > slice->width[side]) slice->width[side] = width[side];
    slice->height++;
}

static rille_status cut_slices(const rille_csr *pattern, const int32_t *level, int height,
                               rille_slicing *layout, rille_error *err) {
    RILLE_TRY(rille_host_allocate(pattern->rows, sizeof *layout->slices, &layout->slices, err));
    RILLE_TRY(rille_host_allocate(pattern->rows, sizeof *layout->slice_of, &layout->slice_of, err));
    for (int32_t row = 0; row < pattern->rows; layout->slice_count++) {
        rille_slice *slice = &layout->slices[layout->slice_count];
        const int class = rille_length_class(pattern, row);
        *slice = (rille_slice){row, 0, {layout->slots[0], layout->slots[1]}};
        do {
            layout->slice_of[row] = layout->slice_count;
            widen(slice, pattern, row++);
        } while (row < pattern->rows && slice->height < height && level[row] == level[row - 1] &&
                 class < RILLE_LENGTH_CLASSES - 1 && rille_length_class(pattern, row) == class);
        for (int side = 0; side < 2; side++)
            if (__builtin_add_overflow(layout->slots[side], slice->height * slice->width[side],
                                       &layout->slots[side]))
                return RILLE_INVALID(
                    err, "with its padding, a triangle must have fewer than 2^31 blocks");
    }
    return RILLE_OK;
}

static rille_status allocate_unused(int64_t count, int32_t **out, rille_error *err) {
    RILLE_TRY(rille_host_allocate(count, sizeof **out, out, err));
    memset(*out, -1, count * sizeof **out);
    return RILLE_OK;
}

static void fill_row(const rille_ordered *ordered, rille_slicing *layout, int32_t row) {
    const rille_csr *pattern = &ordered->pattern;
    const rille_slice *slice = &layout->slices[layout->slice_of[row]];
    int32_t used[2] = {0};
    for (int32_t k = pattern->start[row]; k < pattern->start[row + 1]; k++) {
        const int32_t column = pattern->column[k], side = column > row;
        if (column == row) {
            layout->diagonal_source[row] = ordered->source[k];
            continue;
        }
        const int32_t slot = rille_slot(slice, side, row, used[side]++);
        const int32_t facing = side == RILLE_LOWER ? rille_csr_find(pattern, column, row) : -1;
        layout->column[side][slot] = column;
        layout->source[side][slot] = ordered->source[k];
        if (facing >= 0) layout->mirror[slot] = ordered->source[facing];
    }
}

static rille_status keep_layout(rille_arena *arena, const rille_slicing *host, rille_slicing *out,
                                rille_error *err) {
    *out = *host;
    for (int side = 0; side < 2; side++) {
        RILLE_TRY(
            RILLE_KEEP(arena, host->column[side], host->slots[side], &out->column[side], err));
        RILLE_TRY(
            RILLE_KEEP(arena, host->source[side], host->slots[side], &out->source[side], err));
    }
    RILLE_TRY(RILLE_KEEP(arena, host->slices, host->slice_count, &out->slices, err));
    RILLE_TRY(RILLE_KEEP(arena, host->slice_of, host->rows, &out->slice_of, err));
    RILLE_TRY(RILLE_KEEP(arena, host->diagonal_source, host->rows, &out->diagonal_source, err));
    return RILLE_KEEP(arena, host->mirror, host->slots[RILLE_LOWER], &out->mirror, err);
}

rille_status rille_slicing_create(rille_arena *arena, const rille_ordered *ordered,
                                  const rille_row_order *rows, int block, int height,
                                  rille_slicing *out, rille_error *err) {
    __attribute__((cleanup(clear_host_layout)))
    rille_slicing host = {.rows = ordered->pattern.rows,
                          .block = block,
                          .level_count = rows->level_count,
                          .interleaved = height > 1};
    RILLE_TRY(cut_slices(&ordered->pattern, rows->level, height, &host, err));
    for (int side = 0; side < 2; side++) {
        RILLE_TRY(allocate_unused(host.slots[side], &host.column[side], err));
        RILLE_TRY(allocate_unused(host.slots[side], &host.source[side], err));
    }
    RILLE_TRY(allocate_unused(host.rows, &host.diagonal_source, err));
    RILLE_TRY(allocate_unused(host.slots[RILLE_LOWER], &host.mirror, err));
#pragma omp parallel for if (host.rows > 10000)
    for (int32_t row = 0; row < host.rows; row++) fill_row(ordered, &host, row);
    return keep_layout(arena, &host, out, err);
}

rille_status rille_blocks_create(rille_arena *arena, const rille_slicing *layout, bool single,
                                 rille_blocks *out, rille_error *err) {
    const size_t bytes = (size_t)layout->block * layout->block * (single ? 4 : 8);
    out->single = single;
    for (int side = 0; side < 2; side++)
        RILLE_TRY(rille_arena_take(arena, layout->slots[side], bytes, &out->triangle[side], err));
    return rille_arena_take(arena, layout->rows, bytes, &out->diagonal, err);
}
