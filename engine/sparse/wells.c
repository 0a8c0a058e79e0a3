/* Wells: from the caller's blocks to three scalar matrices. */
#include "sparse/wells.h"
#include "expr/copy.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    rille_triplets b, c_transposed;
    rille_well_inverses inverses;
    int32_t *first_unknown; /* of each well, and the end of the last */
    int64_t count, capacity;
} parts;

static void clear_parts(parts *self) {
    rille_triplets_clear(&self->b);
    rille_triplets_clear(&self->c_transposed);
    rille_well_inverses_clear(&self->inverses);
    free(self->first_unknown);
}

void rille_wells_release(rille_wells *wells) {
    if (!wells || --wells->references > 0) return;
    rille_arena_clear(&wells->arena);
    RILLE_FREE(wells->keys, wells);
}

static rille_status check_shape(const rille_array *array, rille_shape shape, const char *name,
                                rille_error *err) {
    if (rille_shape_equal(array->shape, shape)) return RILLE_OK;
    return RILLE_INVALID(err, "%s has shape %s, but needs %s", name,
                         rille_shape_phrase(array->shape).text, rille_shape_phrase(shape).text);
}

static rille_status check_group(rille_wells *wells, const rille_well_group *group,
                                rille_error *err) {
    const int64_t *length = group->b->shape.length, rows = group->start->size - 1,
                  width = length[1];
    if (group->b->shape.rank != 3 || width < 1 || width > RILLE_SPARSE_MAX_WELL_WIDTH ||
        length[2] < 1 || length[2] > RILLE_SPARSE_MAX_BLOCK)
        return RILLE_INVALID(
            err, "B must be [perforation, 1 to %d well unknowns, 1 to %d cell unknowns], not %s",
            RILLE_SPARSE_MAX_WELL_WIDTH, RILLE_SPARSE_MAX_BLOCK,
            rille_shape_phrase(group->b->shape).text);
    if (wells->block == 0) wells->block = (int)length[2];
    const rille_shape shape = RILLE_SHAPE(group->cells->size, width, wells->block);
    RILLE_TRY(check_shape(group->b, shape, "B", err));
    RILLE_TRY(check_shape(group->c, shape, "C", err));
    if (group->c_cells) RILLE_TRY(check_shape(group->c_cells, group->cells->shape, "C_cells", err));
    if (rows > (INT32_MAX - 1 - wells->unknowns) / width)
        return RILLE_INVALID(err, "wells have fewer than 2^31 unknowns");
    if (!group->d) return check_shape(group->inverse, RILLE_SHAPE(rows, width, width), "Dinv", err);
    if (group->d->start->size - 1 == group->d->block_columns &&
        (int64_t)group->d->block_columns * group->d->block == rows * width)
        return RILLE_OK;
    return RILLE_INVALID(err, "D must be square, with %lld unknowns for each of %lld segments",
                         (long long)width, (long long)rows);
}

static rille_status add_perforations(rille_wells *wells, const rille_well_group *group, int base,
                                     bool is_c, rille_triplets *list, rille_error *err) {
    RILLE_SCRATCH int32_t *start = NULL;
    RILLE_SCRATCH int32_t *cells = NULL;
    RILLE_OWNED rille_array *values = NULL;
    const int64_t width = group->b->shape.length[1], size = wells->block, area = width * size;
    RILLE_TRY(rille_fetch_starts(group->start, base, group->cells->size, &start, err));
    RILLE_TRY(rille_fetch_indices(is_c && group->c_cells ? group->c_cells : group->cells, base,
                                  INT32_MAX / size - 1, "cells", &cells, err));
    RILLE_TRY(rille_array_fetch(is_c ? group->c : group->b, RILLE_FLOAT64, &values, err));
    for (int64_t row = 0; row + 1 < group->start->size; row++)
        for (int64_t k = start[row] * area; k < start[row + 1] * area; k++) {
            const int64_t of_well = wells->unknowns + row * width + k % area / size,
                          of_cell = cells[k / area] * size + k % size;
            if (cells[k / area] > wells->last_cell) wells->last_cell = cells[k / area];
            RILLE_TRY(rille_triplets_add(list, is_c ? of_cell : of_well, is_c ? of_well : of_cell,
                                         ((const double *)values->data)[k], err));
        }
    return RILLE_OK;
}

static rille_status add_given_inverses(const rille_array *given, int32_t first,
                                       rille_triplets *list, rille_error *err) {
    RILLE_OWNED rille_array *values = NULL;
    RILLE_TRY(rille_array_fetch(given, RILLE_FLOAT64, &values, err));
    const int64_t width = given->shape.length[1], area = width * width;
    for (int64_t k = 0; k < values->size; k++) {
        const double value = ((const double *)values->data)[k];
        if (!isfinite(value))
            return RILLE_INVALID(err, "well %lld is singular: its Dinv is not finite",
                                 (long long)(k / area) + 1);
        RILLE_TRY(rille_triplets_add(list, first + k / width, first + k / area * width + k % width,
                                     value, err));
    }
    return RILLE_OK;
}

static rille_status add_group(rille_wells *wells, const rille_well_group *group, int base,
                              parts *made, rille_error *err) {
    RILLE_TRY(check_group(wells, group, err));
    RILLE_TRY(add_perforations(wells, group, base, false, &made->b, err));
    RILLE_TRY(add_perforations(wells, group, base, true, &made->c_transposed, err));
    const int width = (int)group->b->shape.length[1];
    RILLE_TRY(
        group->d
            ? rille_well_invert(group->d, width, wells->unknowns,
                                !rille_context_is_host(wells->arena.context), &made->inverses, err)
            : add_given_inverses(group->inverse, wells->unknowns, &made->inverses.explicit, err));
    const int32_t rows = (int32_t)group->start->size - 1, count = group->d ? 1 : rows;
    RILLE_TRY(RILLE_GROW(made->count + count + 1, &made->first_unknown, &made->capacity, err));
    for (int32_t k = 0; k < count; k++)
        made->first_unknown[made->count++] = wells->unknowns + k * width;
    made->first_unknown[made->count] = wells->unknowns += rows * width;
    return rille_interrupt_check(wells->arena.context, err);
}

static rille_status keep_matrix(rille_wells *wells, const rille_triplets *list, int32_t rows,
                                rille_well_matrix *out, rille_error *err) {
    RILLE_CSR rille_csr host = {0};
    RILLE_TRY(rille_triplets_compress(list, rows, 1, &host, err));
    out->lanes = rille_lanes_for(list->count, rows);
    return rille_arena_keep_csr(&wells->arena, &host, &out->matrix, err);
}

/* C^T keeps only the rows of perforated cells. Each is summed by one group of lanes, so wells that
 * share a cell cannot race. */
static rille_status keep_c_transposed(rille_wells *wells, rille_triplets *list, rille_error *err) {
    RILLE_SCRATCH int64_t *keys = NULL;
    RILLE_SCRATCH int32_t *target = NULL;
    RILLE_TRY(RILLE_ALLOCATE(list->count, &keys, err));
    RILLE_TRY(RILLE_ALLOCATE(list->count, &target, err));
    for (int64_t k = 0; k < list->count; k++) keys[k] = (int64_t)list->entries[k].row << 32 | k;
    rille_sort_keys(keys, list->count);
    int32_t rows = 0;
    for (int64_t k = 0; k < list->count; k++) {
        if (rows == 0 || target[rows - 1] != keys[k] >> 32)
            target[rows++] = (int32_t)(keys[k] >> 32);
        list->entries[(int32_t)keys[k]].row = rows - 1;
    }
    RILLE_TRY(RILLE_KEEP(&wells->arena, target, rows, &wells->c_transposed.target, err));
    return keep_matrix(wells, list, rows, &wells->c_transposed, err);
}

/* The distinct pairs of a cell and a well in C, which come in the wells' order. */
static rille_status list_keys(rille_wells *wells, const parts *made, rille_error *err) {
    const rille_triplets *list = &made->c_transposed;
    int64_t count = 0, distinct = 0, well = 0;
    RILLE_TRY(RILLE_ALLOCATE(list->count, &wells->keys, err));
    for (int64_t k = 0; k < list->count; k++) {
        while (list->entries[k].column >= made->first_unknown[well + 1]) well++;
        const int64_t key = (int64_t)(list->entries[k].row / wells->block) << 32 | well;
        if (count == 0 || key != wells->keys[count - 1]) wells->keys[count++] = key;
    }
    rille_sort_keys(wells->keys, count);
    for (int64_t k = 0; k < count; k++)
        if (k == 0 || wells->keys[k] != wells->keys[k - 1])
            wells->keys[distinct++] = wells->keys[k];
    wells->perforations.count = (int32_t)distinct;
    return RILLE_OK;
}

static rille_status keep_perforations(rille_wells *wells, const parts *made, rille_error *err) {
    rille_perforations *all = &wells->perforations;
    RILLE_SCRATCH rille_perforation *list = NULL;
    RILLE_SCRATCH int32_t *well = NULL;
    RILLE_CSR rille_csr of_well = {0};
    RILLE_TRY(list_keys(wells, made, err));
    if (all->count == 0) return RILLE_OK;
    RILLE_TRY(RILLE_ALLOCATE(all->count, &list, err));
    RILLE_TRY(RILLE_ALLOCATE(all->count, &well, err));
    for (int32_t k = 0, row = 0; k < all->count; k++) {
        const int32_t cell = (int32_t)(wells->keys[k] >> 32);
        row += k > 0 && cell != list[k - 1].cell ? wells->block : 0;
        list[k] = (rille_perforation){cell, well[k] = (int32_t)wells->keys[k], row};
    }
    RILLE_TRY(rille_csr_group(well, all->count, (int32_t)made->count, &of_well, err));
    RILLE_TRY(rille_arena_keep_csr(&wells->arena, &of_well, &all->of_well, err));
    RILLE_TRY(RILLE_KEEP(&wells->arena, list, all->count, &all->list, err));
    return RILLE_KEEP(&wells->arena, made->first_unknown, made->count + 1, &all->first_unknown,
                      err);
}

static rille_status keep_parts(rille_wells *wells, parts *made, rille_error *err) {
    const rille_well_inverses *inverses = &made->inverses;
    rille_arena *arena = &wells->arena;
    wells->tree_count = (int32_t)inverses->tree_count;
    RILLE_TRY(keep_matrix(wells, &made->b, wells->unknowns, &wells->b, err));
    RILLE_TRY(keep_matrix(wells, &inverses->explicit, wells->unknowns, &wells->inverse, err));
    RILLE_TRY(keep_perforations(wells, made, err));
    RILLE_TRY(keep_c_transposed(wells, &made->c_transposed, err));
    RILLE_TRY(
        RILLE_KEEP(arena, inverses->tree_ends, inverses->tree_count + 1, &wells->trees.start, err));
    RILLE_TRY(RILLE_KEEP(arena, inverses->segments, inverses->segment_count, &wells->trees.segments,
                         err));
    RILLE_TRY(
        RILLE_KEEP(arena, inverses->blocks, inverses->block_count, &wells->trees.blocks, err));
    RILLE_TRY(RILLE_TAKE(arena, wells->unknowns, &wells->trees.b, err));
    return RILLE_TAKE(arena, wells->unknowns, &wells->trees.x, err);
}

static rille_status build(rille_wells *wells, const rille_well_group *groups, int count, int base,
                          rille_error *err) {
    __attribute__((cleanup(clear_parts))) parts made = {0};
    for (int k = 0, multisegment = 0; k < count; k++) {
        char name[48] = "standard wells";
        if (groups[k].d) snprintf(name, sizeof name, "multisegment well %d", ++multisegment);
        RILLE_TRY(rille_error_about(name, add_group(wells, &groups[k], base, &made, err), err));
    }
    return keep_parts(wells, &made, err);
}

rille_status rille_wells_create(rille_context *context, const rille_well_group *groups, int count,
                                int base, rille_wells **out, rille_error *err) {
    rille_wells *wells;
    RILLE_TRY(RILLE_ALLOCATE(1, &wells, err));
    *wells = (rille_wells){.references = 1, .last_cell = -1, .arena = {context}};
    const rille_status status = build(wells, groups, count, base, err);
    if (status == RILLE_OK)
        *out = wells;
    else
        rille_wells_release(wells);
    return status;
}

rille_status rille_wells_check(const rille_wells *wells, int64_t unknowns, rille_error *err) {
    if (unknowns < INT32_MAX && ((int64_t)wells->last_cell + 1) * wells->block <= unknowns)
        return RILLE_OK;
    return RILLE_INVALID(err, "a well perforates cell %d, but there are %lld", wells->last_cell + 1,
                         (long long)(unknowns / rille_larger(wells->block, 1)));
}

bool rille_wells_are_alike(const rille_wells *a, const rille_wells *b) {
    if (!a || !b) return a == b;
    return a->perforations.count == b->perforations.count &&
           a->perforations.of_well.rows == b->perforations.of_well.rows &&
           memcmp(a->keys, b->keys, a->perforations.count * sizeof *a->keys) == 0;
}
