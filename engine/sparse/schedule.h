/* How the threads of a device share a sweep or a factorisation. No plan changes the factors. */
#ifndef RILLE_SPARSE_SCHEDULE_H
#define RILLE_SPARSE_SCHEDULE_H

#include "sparse/storage.h"

#define RILLE_STEP_SLICES 8 /* the most in a step */

/* How many of a row's blocks a GPU's lane holds in its registers. */
#define RILLE_BATCH(size) ((size) <= 2 ? 4 : (size) == 3 ? 3 : (size) == 4 ? 2 : 1)

/* A GPU's plan; see bands.c. A *step* is a run of a band's slices that have one level. */
typedef struct {
    int32_t count, level_count;
    int32_t *first_slice; /* of each band, and the end of the last */
    uint8_t *peers[2];    /* how many of its step come before each slice, in each sweep */
    int32_t *by_level;    /* all the slices */
    uint32_t *ticket;     /* hands out the work in order; it is zero between kernels */
    int tune[6];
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
