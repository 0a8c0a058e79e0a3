/* A snapshot's occupied cells, and the job of the FFT that starts from them. */
#ifndef RILLE_IMAGING_CELL_H
#define RILLE_IMAGING_CELL_H

#include "core/portable.h"

/* A cell of the half plane u > 0, or u = 0 and v >= 0. The other half is its mirror. */
typedef struct {
    alignas(8) uint32_t end; /* of its entries, which follow those of the cell before */
    short u, v;
} rille_cell;

/* Samples that miss the grid are listed too, under this u, so that the unflagged can be counted. */
#define RILLE_CELL_OUTSIDE (-1)

typedef struct {
    int64_t first, count; /* of an image's cells; the count is -1 if it has no sample */
} rille_cell_span;

/* An image is twice the real part of the sum of its cells' waves. */
typedef struct {
    const rille_cell *cells;
    const rille_cell_span *spans;
    const void *values; /* [image][most_cells], complex */
    int64_t most_cells;
    void *images;
} rille_cell_fft_job;

#endif
