/* Making one table of cells. It allocates nothing, so that threads can make several at once. */
#ifndef RILLE_IMAGING_CELL_SORT_H
#define RILLE_IMAGING_CELL_SORT_H

#include "imaging/cell_tables.h"
#include "numeric/sort.h"

/* What all the tables of an imager share. */
typedef struct {
    const rille_baselines *baselines;
    const rille_snapshot_opts *opts;
    const rille_cell_fft *fft;
    const rille_context *context;
    const int64_t *order; /* the rows by time, or NULL if they are so already */
    int band;
} rille_cell_sorter;

/* Rows of one time: places first to end in time order. */
typedef struct {
    int64_t first, end;
} rille_rows;

static inline int64_t rille_row_at(const rille_cell_sorter *sorter, int64_t place) {
    return sorter->order ? sorter->order[place] : place;
}

/* A table that is sorted, and is yet to be written in its place. */
typedef struct {
    rille_cell_table table; /* without that place */
    rille_keyed *entries;   /* by cell */
    rille_keyed
        *cells; /* the key is step of size << 32 | slot, and the value count << 32 | first entry */
} rille_cell_draft;

enum { RILLE_DRAFT_ROOM = 3 }; /* items for each sample */

/* The draft lies in `room`. An interrupt leaves it unfinished. */
rille_cell_draft rille_cell_sort(const rille_cell_sorter *sorter, rille_rows rows,
                                 int64_t first_channel, int64_t channels, rille_keyed *room);
/* The waves start as zeros. */
void rille_cell_draft_write(const rille_cell_draft *draft, rille_cell *cells, uint32_t *entries,
                            rille_wave *waves);

#endif
