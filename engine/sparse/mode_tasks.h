/* Transfers for a system with several unknowns at a node, or with modes of its own; see modes.c. */
#ifndef RILLE_SPARSE_MODE_TASKS_H
#define RILLE_SPARSE_MODE_TASKS_H

#include "sparse/multigrid_level.h"

/* The vectors that a level's matrix nearly annuls. */
typedef struct {
    const double *values; /* [row][mode]; NULL for a constant in each place of a block */
    int count;
} rille_modes;

typedef struct {
    rille_level_matrix matrix;
    rille_csr nodes; /* a row for each node, and a coupling for each block */
    rille_modes modes;
    rille_interpolation node_p, p;
    rille_restriction node_r, r;
    double *coarse_modes; /* [coarse node][mode][mode], upper triangular; it starts as zeros */
} rille_mode_job;

/* A node's diagonal is at least the sum of its couplings, so that its weights sum to 1. */
RILLE_ELEMENT void rille_task_condense_node(const rille_mode_job *job, int64_t node) {
    const rille_csr *a = &job->matrix.csr, *nodes = &job->nodes;
    const int size = job->matrix.block;
    const int32_t *start = a->start + node * size, first = start[0] / (size * size),
                  length = (start[1] - start[0]) / size;
    double couplings = 0;
    int32_t own = -1;
    for (int32_t k = 0; k < length; k++) {
        double sum = 0;
        for (int e = 0; e < size * size; e++)
            sum += fabs(a->values[start[e / size] + k * size + e % size]);
        nodes->column[first + k] = a->column[start[0] + k * size] / size;
        nodes->values[first + k] = -sum;
        if (nodes->column[first + k] == node)
            own = first + k;
        else
            couplings += sum;
    }
    if (own >= 0) nodes->values[own] = fmax(-nodes->values[own], couplings);
    if (node == 0) nodes->start[0] = 0;
    nodes->start[node + 1] = first + length;
}

RILLE_ELEMENT double rille_mode_at(const rille_modes *modes, int64_t row, int mode) {
    return modes->values ? modes->values[row * modes->count + mode] : row % modes->count == mode;
}

/* Cholesky's factor U of the Gram matrix of the modes, as a coarse node's weights cut them off. A
 * mode that the earlier ones make up gets a row of zeros. */
RILLE_ELEMENT void rille_task_factor_modes(const rille_mode_job *job, int64_t node) {
    const int count = job->modes.count, size = job->matrix.block;
    double *u = job->coarse_modes + node * count * count;
    for (int i = 0; i < count; i++) {
        double gram[RILLE_MOST_MODES] = {0};
        for (int32_t k = job->node_r.start[node]; k < job->node_r.start[node + 1]; k++) {
            const rille_link link = job->node_r.links[k];
            for (int64_t row = (int64_t)link.column * size, e = 0; e < size; e++) {
                const double own =
                    (double)link.weight * link.weight * rille_mode_at(&job->modes, row + e, i);
                for (int j = i; j < count; j++)
                    gram[j] += own * rille_mode_at(&job->modes, row + e, j);
            }
        }
        const double noise = 1e-13 * gram[i];
        for (int k = 0; k < i; k++)
            for (int j = i; j < count; j++) gram[j] -= u[k * count + i] * u[k * count + j];
        for (int j = i; j < count && gram[i] > noise; j++)
            u[i * count + j] = gram[j] / sqrt(gram[i]);
    }
}

/* A row's modes, times a weight and times inv(U) of a coarse node. */
RILLE_ELEMENT void rille_mode_weights(const rille_mode_job *job, int64_t row, int64_t node,
                                      double weight, double *weights) {
    const int count = job->modes.count;
    const double *u = job->coarse_modes + node * count * count;
    for (int j = 0; j < count; j++) {
        double rest = weight * rille_mode_at(&job->modes, row, j);
        for (int k = 0; k < j; k++) rest -= weights[k] * u[k * count + j];
        weights[j] = u[j * count + j] > 0 ? rest / u[j * count + j] : 0;
    }
}

/* Its items are the rows, times the links of a node. */
RILLE_ELEMENT void rille_task_link_modes(const rille_mode_job *job, int64_t i) {
    const int count = job->modes.count;
    const int64_t row = i / RILLE_MOST_LINKS;
    const rille_link by =
        job->node_p.links[row / job->matrix.block * RILLE_MOST_LINKS + i % RILLE_MOST_LINKS];
    double weights[RILLE_MOST_MODES] = {0};
    if (by.column >= 0) rille_mode_weights(job, row, by.column, by.weight, weights);
    for (int j = 0; j < count; j++) {
        const rille_link link = {by.column >= 0 ? by.column * count + j : -1, (float)weights[j]};
        job->p.links[i * count + j] = link;
    }
}

/* The rows of R for a coarse node. They copy P's weights, so that the cycle is symmetric. */
RILLE_ELEMENT double rille_task_transpose_modes(const rille_mode_job *job, int64_t node, int lane,
                                                int lanes) {
    const int count = job->modes.count, size = job->matrix.block;
    const int32_t *start = job->node_r.start + node, length = (start[1] - start[0]) * size,
                  first = start[0] * size * count;
    for (int32_t k = lane; k < length; k += lanes) {
        const int32_t row = job->node_r.links[start[0] + k / size].column * size + k % size;
        const rille_link *links = job->p.links + (int64_t)row * job->p.width;
        while (links->column != node * count) links += count;
        for (int j = 0; j < count; j++) {
            const rille_link link = {row, links[j].weight};
            job->r.links[first + j * length + k] = link;
        }
    }
    for (int j = lane; j < count; j += lanes)
        job->r.start[node * count + j + 1] = first + (j + 1) * length;
    return 0;
}

RILLE_ELEMENT void rille_task_transpose_modes_end(const rille_mode_job *job, int64_t node,
                                                  RILLE_UNUSED double sum) {
    if (node == 0) job->r.start[0] = 0;
}

#endif
