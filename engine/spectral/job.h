/* What the kernels of a lookup are given.
 *
 * Datasets are handled in *bands* of up to nine, which is what a crystal has and what registers
 * hold. A band's rows become *waves*: plain terms Re(c exp(2 pi i k.turn)) with signed k. Weights
 * and Nyquist rows are dealt with in making them, so no kernel knows of either. */
#ifndef RILLE_SPECTRAL_JOB_H
#define RILLE_SPECTRAL_JOB_H

#include "spectral/points.h"

/* As RILLE_UNROLLED, but on the CPU too, where only a loop with none inside it gets vectors. */
#ifdef __CUDACC__
#define RILLE_WRITTEN_OUT RILLE_UNROLLED
#else
#define RILLE_WRITTEN_OUT _Pragma("GCC unroll 12")
#endif

enum { RILLE_BAND = 9, RILLE_MOST_ORDER = 6 };

typedef struct {
    int32_t axes, width;
    int64_t count;
    int32_t *numbers;               /* [wave][axis] */
    rille_complex128 *coefficients; /* [wave][dataset] */
} rille_waves;

RILLE_ELEMENT uint64_t rille_wave_phase(const rille_waves *waves, int64_t wave,
                                        const uint64_t *turns) {
    uint64_t phase = 0;
    RILLE_UNROLLED
    for (int axis = 0; axis < RILLE_MAX_RANK; axis++)
        if (axis < waves->axes)
            phase += (uint64_t)(int64_t)waves->numbers[wave * waves->axes + axis] * turns[axis];
    return phase;
}

/* A table of a band, with each cell's datasets side by side. A slice is a table that has one cell
 * on some axes. It has no padding, so that two can be compared as bytes. */
typedef struct {
    int32_t order; /* of the B-spline that it is made for; 0 if its cells are points of the grid */
    int32_t cell_width; /* in elements; less than the band's width if they are packed */
    int32_t cells[RILLE_MAX_RANK];
    int32_t repeats[RILLE_MAX_RANK]; /* of its cells in a period */
    int64_t stride[RILLE_MAX_RANK];  /* in elements; 0 where it has one cell */
} rille_table_layout;

typedef struct {
    rille_points points;
    rille_waves waves;
    rille_table_layout layout;
    const void *table;
    void *results; /* the band's first column */
    int64_t datasets;
    bool is_wide;            /* the table and the results are float64 */
    float units[RILLE_BAND]; /* of packed cells */
} rille_lookup_job;

RILLE_ELEMENT double rille_real_load(const void *array, bool is_wide, int64_t at) {
    return is_wide ? ((const double *)array)[at] : ((const float *)array)[at];
}

RILLE_ELEMENT void rille_real_store(void *array, bool is_wide, int64_t at, double value) {
    if (is_wide)
        ((double *)array)[at] = value;
    else
        ((float *)array)[at] = (float)value;
}

/* A wave, or its mirror image, as a part of one entry of a half spectrum. */
typedef struct {
    int32_t wave, sign;
    double gain;
} rille_share;

/* The longest axes span a layer; see below. Gives a bit for each. */
static inline unsigned rille_layer_axes(const rille_table_layout *layout, int axes) {
    unsigned chosen = 0;
    for (int axis = 0; axis < axes; axis++) {
        int longer = 0;
        for (int other = 0; other < axes; other++)
            longer += layout->cells[other] + (other < axis) > layout->cells[axis];
        chosen |= (unsigned)(longer < 3 && layout->cells[axis] > 1) << axis;
    }
    return chosen;
}

/* A table is built as a stack of *layers*. A layer spans up to three axes, which an FFT transforms;
 * on the others its place enters as a phase. */
typedef struct {
    rille_waves waves;
    rille_table_layout layout;
    int32_t highest[RILLE_MAX_RANK]; /* as in rille_band */
    uint64_t origin[RILLE_MAX_RANK]; /* the place of the first cell */
    int64_t layer_cells, spectrum_size;
    int64_t entries;      /* of a layer's spectrum that any wave reaches */
    int64_t *places;      /* where each is */
    int64_t *first_share; /* of each, and of one more */
    rille_share *shares;
    void *subgrid_waves; /* in place of the shares, where the device has such a way; else NULL */
    int64_t first_layer, layers;
    /* Each dataset is transformed in its own unit. cuFFT may put two real signals in one complex
     * one, and the rounding of a large one would then drown a small one. */
    double units[RILLE_BAND];
    void *spectra, *planes; /* [layer][dataset][...] */
    void *table;
    bool is_wide;
} rille_build_job;

#endif
