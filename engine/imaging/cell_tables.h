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

/* The imager's own FFT, for which the waves are laid out. */
typedef struct {
    int64_t ny, nx;
    int64_t rows;  /* the length of its transforms along y, which divides ny; 0 if it has none */
    int64_t lanes; /* how many threads share an image's waves */
    bool is_double;
} rille_cell_fft;

/* Channels that are imaged apart but lie close mostly share their cells. A band of them then shares
 * a table too, so that the samples of a row, which lie side by side, are read together. */
enum { RILLE_BAND = 8 };

/* An entry is twice a sample's place after the time's first, plus 1 if it is mirrored. The place
 * counts rows if channels are imaged apart, and else samples. In a band's table, bit
 * RILLE_BAND_SHIFT + k says that channel k of the row does not fall into this cell. */
enum { RILLE_BAND_SHIFT = 32 - RILLE_BAND };

/* Cells are in the order of their count of entries, and then of their slots. So neighbouring
 * threads take about equally long, and write to neighbouring places. With lanes, counts go in steps
 * of this. */
enum { RILLE_CELL_SIZE_STEP = 12 };

typedef struct {
    alignas(8) uint32_t end; /* of its entries, which follow those of the cell before */
    int32_t slot;            /* of its wave */
} rille_cell;

/* The slot of samples that miss the grid. They are listed so that the unflagged can be counted. */
enum { RILLE_CELL_OUTSIDE = -1 };

typedef struct {
    int64_t first_cell, cell_count, first_entry, entry_count, first_wave;
    int32_t slots, columns; /* as in rille_wave_span */
    int64_t outside;        /* samples */
} rille_cell_table;

typedef struct {
    int64_t first_row, row_span;
    int64_t first_table; /* followed by one for each further band of channels */
} rille_time_step;

/* Arrays of bytes that hold the structures above. Starts zeroed. */
typedef struct {
    rille_array *steps, *tables, *cells, *entries, *waves;
    rille_array *host_steps; /* stays on the CPU when the others move */
    int64_t step_count, most_cells, most_slots, outside;
    int band; /* RILLE_BAND, or 1 if images of different channels share no table */
    bool in_time_order;
} rille_cell_tables;

/* `baselines` and `times` are on the host. The tables end in `context`. */
rille_status rille_cell_tables_build(const rille_baselines *baselines, const double *times,
                                     const rille_snapshot_opts *opts, const rille_cell_fft *fft,
                                     rille_context *context, rille_cell_tables *out,
                                     rille_error *err);
void rille_cell_tables_clear(rille_cell_tables *tables);

/* The smallest square cell with which every baseline fits the grid, leaving aside the rows that
 * `flagged` marks unless it is NULL. */
double rille_cell_fitting(const rille_baselines *baselines, const uint8_t *flagged,
                          const int64_t size[2]);

#endif
