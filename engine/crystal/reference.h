/* The reference against which a run is checked: some of its grains, solved directly in float64 on
 * the host, by a method of second order in time and with steps no longer than the run's. */
#ifndef RILLE_CRYSTAL_REFERENCE_H
#define RILLE_CRYSTAL_REFERENCE_H

#include "crystal/grain.h"
#include "crystal/run.h"

enum { RILLE_STRESSES = RILLE_SUM_SLIP };

/* Starts zeroed but for its first three members. */
typedef struct {
    rille_quaternion_double orientation;
    double resistance;
    double weight;
    rille_slip_double slip;              /* its last solution, */
    double values[RILLE_CRYSTAL_VALUES]; /* and the nine values of that */
    bool is_solved;                      /* whether that solution converged */
    bool wanders;                        /* whether a part of its stress is free, and has moved */
} rille_reference_grain;

/* Sums over grains by weight, at the end of a step. */
typedef struct {
    double stress[RILLE_STRESSES]; /* in the principal frame, over (|D| / gdot0)^m */
    double undetermined;           /* how far off the parts of stresses are that rounding decides */
} rille_reference_sums;

/* The size of the deviator that has these five components. */
double rille_stress_size(const double *stress);

/* Takes a grain through one step, in parts whose strain is at most `longest`, and adds to the sums.
 * `before` is the step before, or NULL. */
void rille_reference_step(const rille_material *material, const rille_loading *before,
                          const rille_loading *load, double longest, rille_reference_grain *grain,
                          rille_reference_sums *sums);

#endif
