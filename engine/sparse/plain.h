/* A solver's copy of a matrix as compressed rows of single numbers, for the preconditioners that
 * need no order of their own. It is quicker to make than slices are, and smaller. */
#ifndef RILLE_SPARSE_PLAIN_H
#define RILLE_SPARSE_PLAIN_H

#include "sparse/csr.h"

typedef struct {
    rille_csr matrix; /* on the device, in float64; its start is NULL if there is none */
    rille_csr blocks; /* the caller's pattern, likewise */
    int32_t entries;  /* of `matrix` */
    int block;
} rille_plain;

/* Keeps a matrix's pattern on its device alive. That takes no memory of the arena's own. */
rille_status rille_share_pattern(rille_arena *arena, const rille_sparse *matrix, rille_csr *out,
                                 rille_error *err);
/* For a pattern; it has no values until they are loaded. */
rille_status rille_plain_create(rille_arena *arena, rille_queue *queue, const rille_sparse *pattern,
                                rille_plain *out);
/* `values` are the caller's blocks, contiguous and on the device. */
void rille_plain_load(const rille_plain *self, rille_queue *queue, const rille_array *values);
/* to = A x. Neither vector has positions. */
void rille_plain_multiply(const rille_plain *self, rille_queue *queue, rille_vector x,
                          rille_vector to);

#endif
