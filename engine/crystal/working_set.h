/* A run's own copy of its grains. Many grains are sorted by orientation for the while: neighbours
 * then read the same cells of a slice, and take like numbers of Newton steps. */
#ifndef RILLE_CRYSTAL_WORKING_SET_H
#define RILLE_CRYSTAL_WORKING_SET_H

#include "crystal/run.h"

/* Starts zeroed. */
typedef struct {
    rille_array *orientations, *resistance, *weights, *failed;
    rille_array *unknowns; /* for the direct model: where each grain's last solve ended */
    rille_array *order;    /* or NULL */
} rille_working_set;

rille_status rille_working_set_make(const rille_grains *grains, const rille_taylor_opts *opts,
                                    bool is_worth_sorting, rille_working_set *set,
                                    rille_error *err);
/* Moves the grains into the result, in their first order. `failed` stays, in that order too. */
rille_status rille_working_set_finish(rille_working_set *set, rille_taylor_result *result,
                                      rille_error *err);
void rille_working_set_clear(rille_working_set *set);

#endif
