/* What minimising and fitting share: calling the user's function. */
#ifndef RILLE_NUMERIC_SEARCH_H
#define RILLE_NUMERIC_SEARCH_H

#include "core/array.h"
#include "rille/analysis.h"
#include <string.h>

typedef struct {
    int count;          /* of parameters */
    double *parameters; /* the start; replaced by the result */
    rille_objective evaluate;
    void *user;
    double tolerance; /* of each parameter, relative to its size */
    int64_t max_iterations;
    double difference_step; /* for a fit's derivatives, relative likewise */
    double *errors;         /* gets how far each parameter may be from the minimum */
} rille_search;

typedef struct {
    rille_stop stop;
    int64_t iterations, evaluations;
    double value; /* the minimum, or the sum of squares */
} rille_search_result;

rille_status rille_search_minimum(const rille_search *search, rille_search_result *result,
                                  rille_error *err);
/* `covariance`, of count by count, gets the inverse of J'J, or infinity if the data do not
 * determine every parameter. */
rille_status rille_search_fit(const rille_search *search, int64_t residuals, double *covariance,
                              rille_search_result *result, rille_error *err);

/* After a failure no more calls are made and every value is NaN, so that a method reads as its
 * formulas do, and the status is looked at where it can end. */
typedef struct {
    const rille_search *search;
    rille_search_result *result;
    rille_status status;
    rille_error *err;
} rille_searcher;

static inline rille_status rille_searcher_begin(const rille_searcher *self) {
    const rille_search *search = self->search;
    *self->result = (rille_search_result){.stop = RILLE_STOP_ITERATION_LIMIT};
    for (int k = 0; k < search->count; k++)
        if (!isfinite(search->parameters[k]))
            return RILLE_INVALID(self->err, "parameter %d does not start finite", k + 1);
    return RILLE_OK;
}

/* The function is never called with a parameter that is not finite. */
static inline void rille_searcher_evaluate(rille_searcher *self, const double *point,
                                           double *values, int64_t count) {
    bool is_finite = true;
    for (int k = 0; k < self->search->count; k++) is_finite &= isfinite(point[k]) != 0;
    if (self->status == RILLE_OK) self->status = rille_interrupt_check(NULL, self->err);
    if (self->status == RILLE_OK && is_finite) {
        self->result->evaluations++;
        self->status = self->search->evaluate(point, values, self->search->user, self->err);
    }
    for (int64_t k = 0; (self->status != RILLE_OK || !is_finite) && k < count; k++) values[k] = NAN;
}

static inline bool rille_searcher_may_go_on(const rille_searcher *self) {
    return self->status == RILLE_OK && self->result->iterations < self->search->max_iterations;
}

static inline void rille_copy_numbers(double *to, const double *from, int64_t count) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

/* Gives the next `count` numbers of a block that several lists share. */
static inline double *rille_carve(double **block, int64_t count) {
    *block += count;
    return *block - count;
}

#endif
