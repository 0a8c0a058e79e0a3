#include "thermal/gauss.h"
#include <lapacke.h>
#include <stdlib.h>

/* QR iteration keeps the small eigenvalues of a graded matrix accurate, as other methods do not. */
rille_status rille_gauss_rule(rille_jacobi *matrix, rille_rule_node *nodes, rille_error *err) {
    const int64_t count = matrix->count;
    RILLE_SCRATCH double *vectors = NULL;
    RILLE_TRY(rille_host_allocate(count * count, sizeof *vectors, &vectors, err));
    if (LAPACKE_dstev(LAPACK_COL_MAJOR, 'V', matrix->count, matrix->diagonal, matrix->beside,
                      vectors, matrix->count) != 0)
        return RILLE_INVALID(err, "no rule of %d nodes could be made for these energies",
                             matrix->count);
    for (int64_t k = 0; k < count; k++)
        nodes[k] = (rille_rule_node){matrix->diagonal[k],
                                     matrix->mass * vectors[k * count] * vectors[k * count]};
    return RILLE_OK;
}

void rille_jacobi_of_block(rille_jacobi *matrix, double points, int count) {
    matrix->count = count, matrix->mass = 1;
    for (int j = 1; j <= count; j++) {
        matrix->diagonal[j - 1] = 0.5;
        matrix->beside[j - 1] =
            j / 2.0 * sqrt((1 - j / points) * (1 + j / points) / (4.0 * j * j - 1));
    }
}

rille_status rille_block_rule(double points, int count, rille_rule_node *nodes, rille_error *err) {
    rille_jacobi matrix;
    rille_jacobi_of_block(&matrix, points, count);
    return rille_gauss_rule(&matrix, nodes, err);
}

rille_status rille_gegenbauer_rule(double exponent, int count, rille_rule_node *nodes,
                                   rille_error *err) {
    rille_jacobi matrix = {count, 1, .beside = {sqrt(1 / (2 * exponent + 3))}};
    for (int j = 2; j < count; j++)
        matrix.beside[j - 1] =
            sqrt(j * (j + 2 * exponent) / (4 * (j + exponent) * (j + exponent) - 1));
    return rille_gauss_rule(&matrix, nodes, err);
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < count; k++) sum += a[k] * b[k];
    return sum;
}

/* Gives the length that it had. */
static double normalise(double *vector, int count) {
    const double length = sqrt(dot(vector, vector, count));
    for (int k = 0; k < count; k++) vector[k] /= length;
    return length;
}

static void remove_along(double *vector, const double *unit, int count) {
    const double along = dot(vector, unit, count);
    for (int k = 0; k < count; k++) vector[k] -= along * unit[k];
}

rille_status rille_lanczos_rule(const rille_rule_node *points, int point_count, int count,
                                rille_rule_node *nodes, rille_error *err) {
    const int64_t length = point_count;
    RILLE_SCRATCH double *basis = NULL;
    RILLE_TRY(rille_host_allocate((count + 1) * length, sizeof *basis, &basis, err));
    for (int k = 0; k < length; k++) basis[k] = sqrt(points[k].weight);
    rille_jacobi matrix = {count, pow(normalise(basis, point_count), 2)};
    for (int j = 0; j < count; j++) {
        double *own = basis + j * length, *next = own + length;
        for (int k = 0; k < length; k++) next[k] = points[k].node * own[k];
        matrix.diagonal[j] = dot(next, own, point_count);
        /* Twice, since nodes that have found a point of the measure destroy orthogonality. */
        for (int turn = 0; turn < 2 * (j + 1); turn++)
            remove_along(next, basis + (j - turn % (j + 1)) * length, point_count);
        matrix.beside[j] = normalise(next, point_count);
    }
    return rille_gauss_rule(&matrix, nodes, err);
}
