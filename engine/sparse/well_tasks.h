/* Applying wells. B, the explicit inverses of D, and C^T are each a scalar sparse matrix. */
#ifndef RILLE_SPARSE_WELL_TASKS_H
#define RILLE_SPARSE_WELL_TASKS_H

#include "sparse/storage.h"

/* to[target[row]] = sign (matrix from)[row], or += if it adds. */
typedef struct {
    rille_csr matrix;
    const int32_t *target; /* NULL for the row itself */
    rille_vector from, to;
    double sign;
    bool add;
    /* If not 0, `from` has one unknown of each cell, out of so many, and the others are zero. */
    int block, place;
} rille_spread_job;

/* Without any vector, that unknown is 1. */
RILLE_ELEMENT double rille_spread_operand(const rille_spread_job *job, int32_t i) {
    if (job->block == 0) return rille_vector_get(&job->from, i);
    if (i % job->block != job->place) return 0;
    return job->from.data ? rille_vector_get(&job->from, i / job->block) : 1;
}

RILLE_ELEMENT double rille_task_spread(const rille_spread_job *job, int64_t row, int lane,
                                       int lanes) {
    double sum = 0;
    for (int32_t k = job->matrix.start[row] + lane; k < job->matrix.start[row + 1]; k += lanes)
        sum += job->matrix.values[k] * rille_spread_operand(job, job->matrix.column[k]);
    return sum;
}

RILLE_ELEMENT void rille_task_spread_end(const rille_spread_job *job, int64_t row, double sum) {
    const int32_t i = job->target ? job->target[row] : (int32_t)row;
    rille_vector_set(&job->to, i, job->sign * sum + (job->add ? rille_vector_get(&job->to, i) : 0));
}

/* A segment of a well that is too large for an explicit inverse. Its three blocks are the inverse
 * of its pivot S, then D[outlet, self] inv(S), then inv(S) D[self, outlet]. */
typedef struct {
    int32_t self, outlet; /* their first unknowns; the root has the outlet -1 */
    int32_t width;
    int64_t blocks;
} rille_segment;

typedef struct {
    const int32_t *start; /* of each well's segments, which go from the leaves to the root */
    const rille_segment *segments;
    const double *blocks;
    double *b, *x; /* b is destroyed */
} rille_tree_job;

RILLE_ELEMENT void rille_segment_add(int width, double sign, const double *block, const double *x,
                                     double *sum) {
    for (int row = 0; row < width; row++) {
        double product = 0;
        for (int k = 0; k < width; k++) product += block[row * width + k] * x[k];
        sum[row] += sign * product;
    }
}

/* x starts as zero. */
RILLE_ELEMENT void rille_task_solve_tree(const rille_tree_job *job, int64_t well) {
    for (int32_t k = job->start[well]; k < job->start[well + 1]; k++) {
        const rille_segment at = job->segments[k];
        const double *down = job->blocks + at.blocks + (int64_t)at.width * at.width;
        if (at.outlet >= 0)
            rille_segment_add(at.width, -1, down, job->b + at.self, job->b + at.outlet);
    }
    for (int32_t k = job->start[well + 1] - 1; k >= job->start[well]; k--) {
        const rille_segment at = job->segments[k];
        const double *inverse = job->blocks + at.blocks,
                     *up = inverse + (int64_t)2 * at.width * at.width;
        rille_segment_add(at.width, 1, inverse, job->b + at.self, job->x + at.self);
        if (at.outlet >= 0)
            rille_segment_add(at.width, -1, up, job->x + at.outlet, job->x + at.self);
    }
}

#endif
