/* The inside of a set of wells. */
#ifndef RILLE_SPARSE_WELLS_H
#define RILLE_SPARSE_WELLS_H

#include "sparse/csr.h"
#include "sparse/pressure_tasks.h"

typedef struct {
    rille_csr matrix;
    int32_t *target;
    int lanes;
} rille_well_matrix;

struct rille_wells {
    int references, block;
    int32_t unknowns, last_cell;
    rille_arena arena;
    rille_well_matrix b, inverse, c_transposed;
    rille_tree_job trees; /* its b and x serve all the wells */
    int32_t tree_count;
    rille_perforations perforations; /* on the device; they are those of C */
    int64_t *keys;                   /* the same on the host, each as cell << 32 | well */
};

/* y += sign W x */
void rille_wells_add(const rille_wells *wells, rille_queue *queue, double sign, rille_vector x,
                     rille_vector y);
/* The same with a sign of 1, for the x that has these pressures and is otherwise zero. */
void rille_wells_add_pressure(const rille_wells *wells, rille_queue *queue, const double *pressures,
                              int place, rille_vector y);
/* Gives inv(D) B x for pressures of 1. It lasts until the wells are next used. */
const double *rille_wells_respond(const rille_wells *wells, rille_queue *queue, int place);
/* Whether the same wells perforate the same cells. Either may be NULL. */
bool rille_wells_are_alike(const rille_wells *a, const rille_wells *b);
/* Whether they suit a system of so many unknowns. */
rille_status rille_wells_check(const rille_wells *wells, int64_t unknowns, rille_error *err);

/* The inverses of D, as they build up on the host. Starts zeroed. */
typedef struct {
    rille_triplets explicit;
    rille_segment *segments;
    double *blocks;
    int32_t *tree_ends;
    int64_t segment_count, segment_capacity, block_count, block_capacity, tree_count, tree_capacity;
} rille_well_inverses;

/* Adds a multisegment well whose unknowns start at `first`. */
rille_status rille_well_invert(const rille_sparse *d, int width, int32_t first, bool for_gpu,
                               rille_well_inverses *inverses, rille_error *err);
void rille_well_inverses_clear(rille_well_inverses *inverses);

#endif
