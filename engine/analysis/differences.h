/* The Jacobian of a fit's residuals, by central differences. */
#ifndef RILLE_NUMERIC_DIFFERENCES_H
#define RILLE_NUMERIC_DIFFERENCES_H

#include "analysis/search.h"

typedef struct {
    rille_searcher *searcher;
    int64_t rows;
    double *sides[2]; /* room for the residuals at a step to each side */
    /* A function may fail on values that it was never meant for. So a step stays within half the
     * largest size that its parameter has had, until the fit cannot go on without longer ones. */
    double *sizes;
    bool may_go_far;

    /* The rest describes the last Jacobian. */
    double *steps;     /* that each parameter took */
    double model_size; /* the sum of |slope| |parameter|, whose rounding blurs the residuals */
    double error;      /* relative, of the worst column */
    bool hit_edge;     /* some parameter has residuals that are not finite however near */
} rille_differences;

/* The relative rounding error of a residual, for which the caller's step is the best. */
static inline double rille_residual_epsilon(const rille_search *search) {
    return search->difference_step * search->difference_step * search->difference_step;
}

/* Fills [parameter][row]. `point` is moved meanwhile, and `middle` has the residuals there. */
void rille_find_jacobian(rille_differences *self, double *point, const double *middle,
                         double *jacobian);

#endif
