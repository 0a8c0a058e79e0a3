/* Gauss rules of measures. Each fills `count` nodes, rising, and leaves their `check` at 0. */
#ifndef RILLE_THERMAL_GAUSS_H
#define RILLE_THERMAL_GAUSS_H

#include "core/error.h"
#include "thermal/job.h"

enum { RILLE_MOST_NODES = 512 };

/* A Jacobi matrix. Entry j of `beside` joins rows j and j + 1. */
typedef struct {
    int count;
    double mass, diagonal[RILLE_MOST_NODES], beside[RILLE_MOST_NODES];
} rille_jacobi;

/* It overwrites the matrix. */
rille_status rille_gauss_rule(rille_jacobi *matrix, rille_rule_node *nodes, rille_error *err);

/* The mean over `points` equally spaced points, at the middles of equal parts of (0, 1). With
 * infinitely many it is Legendre's. */
void rille_jacobi_of_block(rille_jacobi *matrix, double points, int count);
rille_status rille_block_rule(double points, int count, rille_rule_node *nodes, rille_error *err);

/* The mean with the weight (1 - x^2)^exponent on (-1, 1). */
rille_status rille_gegenbauer_rule(double exponent, int count, rille_rule_node *nodes,
                                   rille_error *err);

/* The rule of a measure that is given by many points. */
rille_status rille_lanczos_rule(const rille_rule_node *points, int point_count, int count,
                                rille_rule_node *nodes, rille_error *err);

#endif
