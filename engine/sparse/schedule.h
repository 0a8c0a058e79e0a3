/* How the threads of a device share a sweep or a factorisation. No plan changes the factors. */
#ifndef RILLE_SPARSE_SCHEDULE_H
#define RILLE_SPARSE_SCHEDULE_H

#include "sparse/storage.h"

/* The warps that sweep a band, as many as their registers allow. */
#define RILLE_BAND_WARPS(size) ((size) <= 3 ? 16 : 8)

/* How many of a row's blocks a GPU's lane holds in its registers. */
#define RILLE_BATCH(size) ((size) <= 2 ? 4 : (size) == 3 ? 3 : (size) == 4 ? 2 : 1)

/* A *step* is a run of a band's slices that have one level, for at most half of its warps. */
typedef struct {
    alignas(4) uint8_t slices;
    uint8_t beside[2]; /* the slices of the step before and after it in the band, or 0 */
    uint8_t number;    /* in the band, modulo 256 */
} rille_step;

/* A GPU's plan; see bands.c. */
typedef struct {
    int32_t count, level_count;
    int32_t *first_slice; /* of each band, and the end of the last */
    rille_step *step_of;  /* each slice */
    int32_t *by_level;    /* all the slices */
    uint32_t *ticket;     /* hands out the work in order; it is zero between kernels */
} rille_bands;

/* The CPU's plan; see chunks.c. Without chunks, one thread does all the rows. */
typedef struct {
    int32_t count;
    int32_t *first_row; /* of each chunk, and the end of the last */
    rille_csr needs[2]; /* the chunks that each waits for, in each sweep */
    int32_t *turns[2];  /* all the chunks, each after those that it needs */
    int32_t *state;     /* of each, while a sweep runs */
} rille_chunks;

typedef union {
    rille_bands bands;
    rille_chunks chunks;
} rille_schedule;

#endif
