/* Filling a layout with a pattern, and with values. */
#ifndef RILLE_SPARSE_LAYOUT_TASKS_H
#define RILLE_SPARSE_LAYOUT_TASKS_H

#include "sparse/factor_tasks.h"

/* One lane's part of a slice. The lanes that the rows leave over share their slots. */
typedef struct {
    int32_t row; /* the slice's first, if the lane has none */
    int32_t first_slot, slot_step;
    int32_t spacing; /* of the lanes that share a row */
    bool has_row;
    bool is_writer; /* the row's first lane */
} rille_share;

/* The least n with 2^n >= count. */
RILLE_SIZED int rille_bits_for(int32_t count) {
#ifdef __CUDA_ARCH__
    return 32 - __clz(count - 1);
#else
    return count > 1 ? 32 - __builtin_clz((unsigned)count - 1) : 0;
#endif
}

/* A row gets no more lanes than it has use for, which is `wanted`. */
RILLE_SIZED rille_share rille_share_of(const rille_slice *slice, int lane, int lanes,
                                       int32_t wanted) {
    const int bits = rille_bits_for(slice->height), within = lane & ((1 << bits) - 1);
    const int32_t step = wanted >= lanes >> bits ? lanes >> bits
                         : wanted > 1            ? 1 << rille_bits_for(wanted)
                                                 : 1;
    const bool has_row = within < slice->height && lane >> bits < step;
    const rille_share share = {slice->first_row + (has_row ? within : 0),
                               lane >> bits,
                               step,
                               1 << bits,
                               has_row,
                               lane < slice->height};
    return share;
}

/* The items of most tasks here are the lanes of all the slices. */
RILLE_ELEMENT int64_t rille_count_lanes(const rille_slicing *layout) {
    return (int64_t)layout->slice_count * layout->lanes;
}

typedef struct {
    int32_t index;
    rille_slice slice;
    rille_share share;
} rille_lane;

RILLE_SIZED rille_lane rille_lane_at(const rille_slicing *layout, int64_t item) {
#ifdef __CUDA_ARCH__
    const int lanes = 32;
#else
    const int lanes = layout->lanes;
#endif
    rille_lane self = {(int32_t)(item >> rille_bits_for(lanes))};
    self.slice = rille_slice_at(layout, self.index);
    self.share = rille_share_of(&self.slice, (int)item & (lanes - 1), lanes, lanes);
    return self;
}

/* Runs the statement for each slot k on each side that a lane has. */
#define RILLE_EACH_SLOT(lane, ...)                                                                 \
    RILLE_UNROLL                                                                                   \
    for (int side = 0; side < 2; side++)                                                           \
        for (int32_t k = (lane).share.first_slot;                                                  \
             (lane).share.has_row && k < (lane).slice.width[side]; k += (lane).share.slot_step) {  \
            __VA_ARGS__;                                                                           \
        }

typedef struct {
    rille_slicing layout;
    rille_csr pattern;       /* in the order of elimination */
    const int32_t *position; /* of each of its rows, if the layout is interleaved */
    uint8_t *closes;         /* whether each lower slot is in a triangle */
    uint8_t *changes;        /* whether each slice has such a slot; it starts zeroed */
} rille_layout_job;

/* Leaves the number of a slice's slots where their end will be. */
RILLE_ELEMENT void rille_task_measure_slices(const rille_layout_job *job, int64_t index) {
    const rille_slicing *layout = &job->layout;
    const int32_t first = layout->interleaved ? layout->first_row[index] : (int32_t)index,
                  end = layout->interleaved ? layout->first_row[index + 1] : first + 1;
    int64_t lower = 0, upper = 0;
    for (int32_t row = first; row < end; row++) {
        const int32_t rank = (int32_t)rille_rank(layout, row), *start = job->pattern.start + rank,
                      split = rille_csr_seek(&job->pattern, rank, rank);
        const bool has_diagonal = split < start[1] && job->pattern.column[split] == rank;
        lower = rille_larger(lower, split - start[0]);
        upper = rille_larger(upper, start[1] - split - has_diagonal);
        layout->entry[RILLE_LOWER][row] = start[0];
        layout->entry[RILLE_UPPER][row] = has_diagonal ? split + 1 : ~split;
        if (layout->interleaved) layout->slice_of[row] = (int32_t)index;
    }
    layout->start[RILLE_LOWER][index + 1] = (int32_t)lower * (end - first);
    layout->start[RILLE_UPPER][index + 1] = (int32_t)upper * (end - first);
}

RILLE_ELEMENT void rille_task_fill_columns(const rille_layout_job *job, int64_t item) {
    const rille_slicing *layout = &job->layout;
    const rille_lane lane = rille_lane_at(layout, item);
    const int32_t row = lane.share.row, rank = (int32_t)rille_rank(layout, row);
    RILLE_EACH_SLOT(lane, {
        const int64_t entry = (int64_t)rille_first_entry(layout, side, row) + k;
        int32_t column = entry < job->pattern.start[rank + 1] ? job->pattern.column[entry] : -1;
        if (side == RILLE_LOWER && column >= rank) column = -1;
        if (layout->interleaved && column >= 0) column = job->position[column];
        layout->column[side][rille_slot(&lane.slice, side, row, k)] = column;
    });
}

RILLE_ELEMENT void rille_task_find_triangles(const rille_layout_job *job, int64_t item) {
    const rille_slicing *layout = &job->layout;
    const rille_lane lane = rille_lane_at(layout, item);
    for (int32_t k = lane.share.first_slot; lane.share.has_row && k < lane.slice.width[RILLE_LOWER];
         k += lane.share.slot_step) {
        const int32_t slot = rille_slot(&lane.slice, RILLE_LOWER, lane.share.row, k),
                      earlier = layout->column[RILLE_LOWER][slot];
        if (earlier < 0) break;
        const rille_row_pair pair = {lane.slice, rille_slice_of(layout, earlier), lane.share.row,
                                     earlier};
        rille_triangle found = {0};
        if (rille_find_triangle(layout, &pair, 1, &found))
            job->closes[slot] = job->changes[lane.index] = 1;
    }
}

/* A block in memory. Without numbers it is zero. */
typedef struct {
    void *numbers;
    bool single;
    int64_t first, step;
} rille_block_place;

/* A GPU has the loads of a piece under way together. */
RILLE_SIZED void rille_block_copy(int size, rille_block_place from, rille_block_place to) {
    for (int done = 0; done < size * size; done += 9) {
        double piece[9];
        RILLE_EACH_ENTRY(3, piece[e] = from.numbers && done + e < size * size
                                           ? rille_load(from.numbers, from.single,
                                                        from.first + (done + e) * from.step)
                                           : 0);
        RILLE_EACH_ENTRY(3, if (done + e < size * size) rille_store(
                                to.numbers, to.single, to.first + (done + e) * to.step, piece[e]));
    }
}

RILLE_SIZED rille_block_place rille_diagonal_place(const rille_slicing *layout, int size,
                                                   void *numbers, bool single, int32_t row) {
    const rille_block_place place = {numbers, single, rille_entry(layout, row, 0, size * size),
                                     rille_entry(layout, 0, 1, 0)};
    return place;
}

RILLE_SIZED rille_block_place rille_slot_place(const rille_blocks *blocks, int size,
                                               const rille_slice *slice, int side, int32_t row,
                                               int32_t k) {
    const rille_block_place place = {blocks->triangle[side], blocks->single,
                                     rille_slot_entry(slice, side, row, k, size), slice->height};
    return place;
}

RILLE_SIZED rille_block_place rille_source_place(const rille_factor_job *job, int size,
                                                 int64_t source) {
    const rille_block_place place = {source < 0 ? NULL : (void *)job->values, job->blocks.single,
                                     source * size * size, 1};
    return place;
}

RILLE_SIZED void rille_gather_lane(const rille_factor_job *job, int size, int64_t item) {
    const rille_slicing *layout = &job->layout;
    const rille_lane lane = rille_lane_at(layout, item);
    const int32_t row = lane.share.row;
    if (job->shares_blocks && lane.slice.home[RILLE_LOWER] == lane.slice.start[RILLE_LOWER]) return;
    if (lane.share.is_writer && !job->shares_blocks)
        rille_block_copy(
            size, rille_source_place(job, size, rille_diagonal_source(layout, row)),
            rille_diagonal_place(layout, size, job->blocks.diagonal, job->blocks.single, row));
    RILLE_EACH_SLOT(lane, {
        const int32_t source = rille_slot_source(layout, &lane.slice, side, row, k);
        rille_block_copy(size, rille_source_place(job, size, source),
                         rille_slot_place(&job->blocks, size, &lane.slice, side, row, k));
    });
}

RILLE_ELEMENT void rille_task_gather_blocks(const rille_factor_job *job, int64_t item) {
    RILLE_WITH_SIZE(job->layout.block, rille_gather_lane(job, size, item));
}

/* Copies factors to float32, where each slice is at home in its own slots. */
typedef struct {
    rille_slicing layout;
    rille_blocks from, to;
} rille_narrow_job;

RILLE_ELEMENT void rille_task_narrow(const rille_narrow_job *job, int64_t item) {
    const rille_slicing *layout = &job->layout;
    const rille_lane lane = rille_lane_at(layout, item);
    const int32_t size = layout->block, row = lane.share.row;
    rille_slice packed = lane.slice;
    packed.home[0] = packed.start[0], packed.home[1] = packed.start[1];
    if (lane.share.is_writer)
        rille_block_copy(size, rille_diagonal_place(layout, size, job->from.diagonal, false, row),
                         rille_diagonal_place(layout, size, job->to.diagonal, true, row));
    RILLE_EACH_SLOT(
        lane, rille_block_copy(size, rille_slot_place(&job->from, size, &lane.slice, side, row, k),
                               rille_slot_place(&job->to, size, &packed, side, row, k)));
}

#endif
