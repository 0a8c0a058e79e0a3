/* Where a solution, a sample or a sum lies in the arrays of a job. */
#ifndef RILLE_GAINS_PLACES_H
#define RILLE_GAINS_PLACES_H

#include "gains/job.h"

typedef struct {
    int32_t interval, antenna, slot, block;
} rille_gains_place;

RILLE_ELEMENT int64_t rille_solutions_each(const rille_gains_batch *batch) {
    return (int64_t)batch->plan.antennas * batch->plan.slots * batch->plan.blocks;
}

/* A batch has fewer than 2^29 solutions. */
RILLE_ELEMENT int32_t rille_solution_at(const rille_gains_batch *batch, int32_t interval,
                                        int32_t antenna, int32_t slot, int32_t block) {
    return ((interval * batch->plan.antennas + antenna) * batch->plan.slots + slot) *
               batch->plan.blocks +
           block;
}

RILLE_ELEMENT rille_gains_place rille_place_of(const rille_gains_batch *batch, int64_t solution) {
    const int32_t line = (int32_t)solution / batch->plan.blocks, antenna = line / batch->plan.slots;
    const rille_gains_place place = {antenna / batch->plan.antennas, antenna % batch->plan.antennas,
                                     line % batch->plan.slots,
                                     (int32_t)solution % batch->plan.blocks};
    return place;
}

/* A *sheet* is the gains of all antennas in one interval, slot and block, and is numbered so. */
RILLE_ELEMENT rille_gains_place rille_place_of_sheet(const rille_gains_batch *batch,
                                                     int64_t sheet) {
    const int32_t line = (int32_t)(sheet / batch->plan.blocks);
    const rille_gains_place place = {line / batch->plan.slots, 0, line % batch->plan.slots,
                                     (int32_t)(sheet % batch->plan.blocks)};
    return place;
}

/* A solution's entries in one of the arrays of gains. */
RILLE_ELEMENT rille_complex128 *rille_entries_in(const rille_gains_batch *batch,
                                                 rille_complex128 *gains, int64_t solution) {
    return gains + solution * batch->entries;
}

RILLE_ELEMENT bool rille_is_running(const rille_gains_batch *batch, int32_t interval) {
    return batch->states[interval].activity == RILLE_RUNNING;
}

RILLE_ELEMENT bool rille_is_scalar(const rille_gains_batch *batch) {
    return batch->opts.mode != RILLE_DIAGONAL && batch->opts.mode != RILLE_FULL_JONES;
}

RILLE_ELEMENT int32_t rille_slot_in(const rille_gains_batch *batch, int32_t span,
                                    int32_t direction) {
    return batch->plan.slot_of[(int64_t)span * batch->plan.directions + direction];
}

/* The solution of one of a cell's antennas. */
RILLE_ELEMENT int32_t rille_solution_in(const rille_gains_batch *batch, rille_gains_cell cell,
                                        int32_t antenna, int32_t direction, int32_t block) {
    return rille_solution_at(batch, cell.interval - batch->first_interval, antenna,
                             rille_slot_in(batch, cell.span, direction), block);
}

/* An antenna's links during a slot, or if that is -1 during the whole interval. */
RILLE_ELEMENT rille_range rille_links_of(const rille_gains_batch *batch, rille_gains_place place) {
    const int64_t interval = batch->first_interval + place.interval;
    const int32_t first = batch->plan.intervals[interval].span,
                  spans = batch->plan.intervals[interval + 1].span - first;
    const int32_t *start = batch->plan.link_start + (int64_t)first * batch->plan.antennas +
                           (int64_t)place.antenna * spans;
    rille_range during = {0, spans};
    if (place.slot >= 0) during = batch->plan.spans_of[interval * batch->plan.slots + place.slot];
    const rille_range links = {start[during.first], start[during.end]};
    return links;
}

/* The samples of a unit, numbered by row and then by channel. */
typedef struct {
    rille_gains_cell cell;
    int32_t block, channel, width, count;
} rille_gains_unit;

RILLE_ELEMENT rille_gains_unit rille_unit_of(const rille_gains_batch *batch, int32_t cell,
                                             int32_t block) {
    rille_gains_unit unit = {batch->plan.cells[cell], block, batch->plan.block_start[block]};
    unit.width = batch->plan.block_start[block + 1] - unit.channel;
    unit.count = unit.cell.p == unit.cell.q
                     ? 0
                     : (batch->plan.cells[cell + 1].position - unit.cell.position) * unit.width;
    return unit;
}

/* Units are numbered within the piece. */
RILLE_ELEMENT rille_gains_unit rille_nth_unit(const rille_gains_batch *batch,
                                              const rille_gains_piece *piece, int64_t unit) {
    return rille_unit_of(batch, piece->cells.first + (int32_t)(unit / batch->plan.blocks),
                         (int32_t)(unit % batch->plan.blocks));
}

RILLE_ELEMENT int64_t rille_units_in(const rille_gains_batch *batch, rille_range cells) {
    return (int64_t)(cells.end - cells.first) * batch->plan.blocks;
}

/* Of a unit's first correlation. */
RILLE_ELEMENT int64_t rille_item_of(const rille_gains_batch *batch, const rille_gains_sums *sums,
                                    int32_t cell, int32_t block) {
    return (cell - batch->cells.first) * sums->cell_stride + block * sums->block_stride;
}

RILLE_ELEMENT int64_t rille_nth_item(const rille_gains_batch *batch, const rille_gains_sums *sums,
                                     const rille_gains_piece *piece, int64_t unit) {
    return rille_item_of(batch, sums, piece->cells.first + (int32_t)(unit / batch->plan.blocks),
                         (int32_t)(unit % batch->plan.blocks));
}

RILLE_ELEMENT int64_t rille_sample_offset(const rille_gains_batch *batch,
                                          const rille_gains_piece *piece, int32_t position,
                                          int32_t channel) {
    const int32_t row =
        piece->samples.is_piece ? position - piece->first_position : batch->plan.rows[position];
    return row * piece->samples.row_stride + channel * piece->samples.channel_stride;
}

RILLE_ELEMENT int64_t rille_nth_offset(const rille_gains_batch *batch,
                                       const rille_gains_piece *piece, const rille_gains_unit *unit,
                                       int32_t n) {
    return rille_sample_offset(batch, piece, unit->cell.position + n / unit->width,
                               unit->channel + n % unit->width);
}

/* The data count as the direction after the last. */
RILLE_ELEMENT rille_correlations *
rille_vector_of(const rille_gains_batch *batch, const rille_gains_piece *piece, int32_t direction) {
    return direction < batch->plan.directions
               ? piece->samples.model + direction * piece->samples.direction_stride
               : piece->samples.data;
}

#endif
