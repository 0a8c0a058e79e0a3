/* A snapshot's occupied cells, and the job of an FFT that starts from them.
 *
 * Cells are those of the half plane u > 0, or u = 0 and v >= 0; the other half is its mirror. Each
 * adds a wave to the image. With row = -v modulo ny, because y runs with m and x against l,
 *
 *     image[y][x] = 2 scale Re sum of value exp(2 pi i (row (y - ny/2) / ny + u (x - nx/2) / nx)).
 */
#ifndef RILLE_IMAGING_CELL_H
#define RILLE_IMAGING_CELL_H

#include "core/portable.h"

/* An image's waves are in the order of u, and then of their row modulo the `rows` of its FFT. Those
 * that agree in both form a run, which the FFT adds up. Whole runs are dealt to its `lanes`, and
 * wave k of a lane is in slot k * lanes + lane. With one lane, each wave is a run. */
typedef uint32_t rille_wave; /* row | u << 16, and these flags */
#define RILLE_WAVE_IS_USED                                                                         \
    (1U << 30) /* but not the slots that fill up a lane, which have no value */
#define RILLE_WAVE_ENDS_RUN (1U << 31)

RILLE_ELEMENT uint32_t rille_wave_row(rille_wave wave) { return wave & 0xFFFF; }
RILLE_ELEMENT uint32_t rille_wave_u(rille_wave wave) { return wave >> 16 & 0x3FFF; }
RILLE_ELEMENT bool rille_wave_is_constant(rille_wave wave) {
    return wave % RILLE_WAVE_IS_USED == 0;
}

/* One image's part of the job. */
typedef struct {
    int64_t first_wave;
    int32_t slots;
    int32_t columns; /* one more than the largest u, and at least 1 */
    double scale;    /* NaN if it has no sample */
} rille_wave_span;

typedef struct {
    const rille_wave *waves;
    rille_wave_span *spans;
    void *values; /* [image][most_slots], complex */
    int64_t most_slots;
    void *images;
} rille_cell_fft_job;

#endif
