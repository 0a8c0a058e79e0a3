/* What the kernel of a flow is given. It compiles under NVRTC too.
 *
 * u = dU/dsigma lives on *nodes* 0 to n. The flux lives on *faces*, where face i lies after node i.
 * The last face has the masses of the one before, so only the flux's own dependence on the field
 * crosses the boundary. */
#ifndef RILLE_THERMAL_FLOW_JOB_H
#define RILLE_THERMAL_FLOW_JOB_H

#include "expr/parameters.h"

/* The stage's coordinates, levels and outputs. */
enum { RILLE_AT_FIELD, RILLE_AT_SCALE, RILLE_AT_PION, RILLE_AT_SIGMA };
enum { RILLE_PER_FLOW, RILLE_PER_FIELD, RILLE_PER_SCALE, RILLE_PER_MASS };
enum {
    RILLE_FLUX,
    RILLE_BY_PION,
    RILLE_BY_SIGMA,
    RILLE_INITIAL,
    RILLE_FROM,
    RILLE_TO,
    RILLE_RANGE,
    RILLE_SOURCE,
    RILLE_FLOW_TOLERANCE,
    RILLE_FLOW_OUTPUTS
};

enum {
    RILLE_CONDENSATE_ROW,
    RILLE_PION_ROW,
    RILLE_SIGMA_ROW,
    RILLE_OUTCOME_ROW,
    RILLE_STEPS_ROW,
    RILLE_SCALE_ROW,
    RILLE_FLOW_ROWS
};

typedef enum {
    RILLE_FLOW_ENDED,
    RILLE_FLOW_NO_MINIMUM,
    RILLE_FLOW_LIMIT,
    RILLE_FLOW_SINGULAR,
    RILLE_FLOW_BAD_START,
    RILLE_FLOW_BAD_INPUT
} rille_flow_outcome;

/* A flow's working vectors, each with an entry for each node. */
typedef struct {
    double *u, *base, *trial, *first_slope, *slope;
    double *flux, *by_left, *by_right;  /* at a face, and its derivatives by the nodes beside it */
    double *lower, *upper, *right_side; /* a tridiagonal system whose diagonal is 1 */
    double *per_field;                  /* 1 over the sum of the fields of those two nodes */
} rille_flow_vectors;
enum { RILLE_FLOW_VECTORS = 12 };

RILLE_ELEMENT rille_flow_vectors rille_flow_vectors_in(double *memory, int64_t n) {
    const rille_flow_vectors vectors = {memory,         memory + n,      memory + 2 * n,
                                        memory + 3 * n, memory + 4 * n,  memory + 5 * n,
                                        memory + 6 * n, memory + 7 * n,  memory + 8 * n,
                                        memory + 9 * n, memory + 10 * n, memory + 11 * n};
    return vectors;
}

typedef struct {
    int64_t items, first_item; /* the latter is that of this launch */
    double *results, *curves;
    double *vectors; /* for each block of a launch, where shared memory is too small for them */
    int32_t *has_failed;
    int32_t cells, most_steps;
    uint64_t words[RILLE_STAGE_WORDS];
} rille_flow_job;

#endif
