/* The work for each block is done by tasks on the device, and only sums over slices on the host. */
#include "sparse/layout.h"
#include "expr/copy.h"
#include <stdlib.h>
#include <string.h>

void rille_derived_clear(rille_derived *derived) {
    if (!derived->matrix) rille_csr_clear(&derived->pattern);
    free(derived->source);
    *derived = (rille_derived){0};
}

static rille_status too_large(rille_error *err) {
    return RILLE_INVALID(err, "with its padding, a triangle must have fewer than 2^31 blocks");
}

/* Release the copy with free. */
static rille_status fetch(rille_queue *queue, const void *items, int64_t bytes, void *pointer) {
    void *host;
    RILLE_TRY(rille_host_allocate_raw(bytes, &host, queue->err));
    memcpy(pointer, &host, sizeof host);
    return rille_queue_download(queue, host, items, bytes);
}

/* Turns the slices' sizes into their starts. */
static rille_status add_up_slots(rille_queue *queue, rille_slicing *layout, int side) {
    RILLE_SCRATCH int32_t *start = NULL;
    const int64_t bytes = ((int64_t)layout->slice_count + 1) * (int64_t)sizeof *start;
    RILLE_TRY(fetch(queue, layout->start[side], bytes, &start));
    for (int32_t k = 0; k < layout->slice_count; k++)
        if (__builtin_add_overflow(start[k], start[k + 1], &start[k + 1]))
            return too_large(queue->err);
    layout->room[side] = start[layout->slice_count];
    return rille_queue_upload(queue, layout->start[side], start, bytes);
}

/* A copy, if one is needed, goes into `passing`. */
static rille_status reach_pattern(rille_arena *passing, const rille_derived *derived,
                                  rille_csr *out, rille_error *err) {
    const rille_sparse *matrix = derived->matrix;
    *out = derived->pattern;
    if (rille_context_is_host(passing->context)) return RILLE_OK;
    if (matrix && matrix->values->context == passing->context) {
        out->start = (int32_t *)matrix->device_start->data;
        out->column = (int32_t *)matrix->device_column->data;
        return RILLE_OK;
    }
    const rille_csr *host = &derived->pattern;
    RILLE_TRY(RILLE_KEEP(passing, host->start, host->rows + 1, &out->start, err));
    return RILLE_KEEP(passing, host->column, rille_csr_entries(host), &out->column, err);
}

rille_status rille_slicing_fill(rille_arena *arena, rille_queue *queue,
                                const rille_derived *derived, const int32_t *position,
                                rille_slicing *layout) {
    __attribute__((cleanup(rille_arena_clear))) rille_arena passing = {arena->context};
    rille_error *err = queue->err;
    rille_csr pattern;
    RILLE_TRY(reach_pattern(&passing, derived, &pattern, err));
    if (derived->source)
        RILLE_TRY(RILLE_KEEP(arena, derived->source, rille_csr_entries(&derived->pattern),
                             &layout->source, err));
    for (int side = 0; side < 2; side++) {
        RILLE_TRY(RILLE_RESERVE(arena, layout->rows, &layout->entry[side], err));
        RILLE_TRY(RILLE_TAKE(arena, layout->slice_count + 1, &layout->start[side], err));
        layout->home[side] = layout->start[side];
    }
    RILLE_QUEUE(queue, measure_slices, &(rille_layout_job){*layout, pattern}, layout->slice_count);
    for (int side = 0; side < 2; side++) {
        RILLE_TRY(add_up_slots(queue, layout, side));
        RILLE_TRY(RILLE_RESERVE(arena, layout->room[side], &layout->column[side], err));
    }
    return RILLE_QUEUE(queue, fill_columns, &(rille_layout_job){*layout, pattern, position},
                       rille_count_lanes(layout));
}

static rille_status move_homes(rille_arena *arena, rille_queue *queue, const uint8_t *changes,
                               rille_slicing *layout, int side) {
    RILLE_SCRATCH int32_t *home = NULL;
    RILLE_TRY(fetch(queue, layout->start[side],
                    ((int64_t)layout->slice_count + 1) * (int64_t)sizeof *home, &home));
    for (int32_t k = 0; k < layout->slice_count; k++) {
        if (!changes[k]) continue;
        const int32_t slots = home[k + 1] - home[k];
        home[k] = layout->room[side];
        if (__builtin_add_overflow(home[k], slots, &layout->room[side]))
            return too_large(queue->err);
    }
    return RILLE_KEEP(arena, home, layout->slice_count, &layout->home[side], queue->err);
}

rille_status rille_find_triangles(rille_arena *arena, rille_queue *queue, rille_factor_job *job) {
    __attribute__((cleanup(rille_arena_clear))) rille_arena passing = {arena->context};
    RILLE_OWNED rille_array *closes = NULL;
    RILLE_SCRATCH uint8_t *changes = NULL;
    rille_slicing *layout = &job->layout;
    RILLE_TRY(rille_array_zeros(arena->context, RILLE_UINT8, RILLE_SHAPE(layout->room[RILLE_LOWER]),
                                &closes, queue->err));
    rille_layout_job search = {*layout, .closes = (uint8_t *)closes->data};
    RILLE_TRY(RILLE_TAKE(&passing, layout->slice_count, &search.changes, queue->err));
    RILLE_QUEUE(queue, find_triangles, &search, rille_count_lanes(layout));
    RILLE_TRY(fetch(queue, search.changes, layout->slice_count, &changes));
    if (!memchr(changes, 1, layout->slice_count)) return RILLE_OK;
    for (int side = 0; side < 2 && job->shares_blocks; side++)
        RILLE_TRY(move_homes(arena, queue, changes, layout, side));
    return rille_arena_hold(arena, closes, &job->closes, queue->err);
}

rille_status rille_blocks_create(rille_arena *arena, const rille_slicing *layout, bool single,
                                 rille_blocks *out, rille_error *err) {
    const size_t bytes = (size_t)layout->block * layout->block * (single ? 4 : 8);
    out->single = single;
    for (int side = 0; side < 2; side++)
        RILLE_TRY(rille_arena_reserve(arena, layout->room[side], bytes, &out->triangle[side], err));
    return rille_arena_reserve(arena, layout->rows, bytes, &out->diagonal, err);
}
