/* Which samples fall into which uv cell. This depends on baselines and channels alone, so it is
 * worked out once, on the host. Summing each cell's list then needs no atomics, and gives the same
 * bits on every run. Times whose baselines are equal share their tables. */
#ifndef RILLE_IMAGING_CELL_TABLES_H
#define RILLE_IMAGING_CELL_TABLES_H

#include "imaging/cell.h"
#include "radio/sample.h"
#include "rille/imaging.h"

/* What a snapshot's options come to. Pairs are {y, x}. */
typedef struct {
    int64_t size[2];
    double cell[2]; /* in wavelengths; 0 for the smallest that holds every baseline */
    bool uniform;   /* give each occupied cell the same weight */
    bool per_time, per_channel;
    int64_t chunk; /* images made at a time; 0 lets the imager choose */
    rille_sample_opts samples;
} rille_snapshot_opts;

/* One image's cells. An entry is twice a sample's place after the time's first, plus 1 if it is
 * mirrored. The place counts rows in a table of one channel, and else samples. */
typedef struct {
    int64_t first_cell, cell_count, first_entry;
} rille_cell_table;

typedef struct {
    int64_t first_row, row_span;
    int64_t first_table; /* followed by one for each further channel that is imaged apart */
} rille_time_step;

/* Arrays of bytes that hold the structures above. Starts zeroed. */
typedef struct {
    rille_array *steps, *tables, *cells, *entries;
    rille_array *host_steps; /* stays on the CPU when the others move */
    int64_t step_count, most_cells, outside;
    bool in_time_order;
} rille_cell_tables;

/* `baselines` and `times` are on the host. The tables end in `context`. Cells are in the order
 * of their row of the plane modulo `fold`, and then of u. */
rille_status rille_cell_tables_build(const rille_baselines *baselines, const double *times,
                                     const rille_snapshot_opts *opts, int64_t fold,
                                     rille_context *context, rille_cell_tables *out,
                                     rille_error *err);
void rille_cell_tables_clear(rille_cell_tables *tables);

/* The smallest square cell with which every baseline fits the grid, leaving aside the rows that
 * `flagged` marks unless it is NULL. */
double rille_cell_fitting(const rille_baselines *baselines, const uint8_t *flagged,
                          const int64_t size[2]);

#endif
