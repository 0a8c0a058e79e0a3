/* A run's options once their defaults are settled, and what the host's files share. */
#ifndef RILLE_CRYSTAL_RUN_H
#define RILLE_CRYSTAL_RUN_H

#include "crystal/kernels.h"
#include "spectral/series.h"

/* A system slips at gdot0 |tau / s|^(1/m), and ds = h0 (1 - s / s_s)^a d(slip). */
typedef struct {
    bool is_bcc;  /* {110}<111> slip, and not {111}<110> */
    double m;     /* the rate sensitivity */
    double gdot0; /* the reference rate of slip */
    double s0;    /* the first slip resistance */
    double h0;    /* the first rate of hardening */
    double s_s;   /* it may be infinite, and is at least s0 unless h0 is 0 */
    double a;     /* the exponent of hardening */
} rille_material;

typedef struct {
    rille_material material;
    rille_dtype dtype;
    int64_t steps;
    const rille_array *gradients; /* [3][3], or [step][3][3] */
    const rille_array *durations; /* one, or [step]; NULL if `duration` serves */
    double duration;
    rille_series *database; /* NULL solves each grain directly */
    double database_gdot0;
    rille_lookup_opts lookup;
    double accuracy;              /* the largest mean or flow error that counts as converged */
    const rille_array *reference; /* or NULL */
} rille_taylor_opts;

/* What a run finds beside its result. Errors are those of TaylorInfo in options.def. */
typedef struct {
    rille_array *failed;   /* bool [grain]: in any step */
    int64_t first_failure; /* the first step, from 1, in which a grain failed; or 0 */
    rille_choice lookup;   /* with a database */
    double error;
    int64_t worst_step; /* from 0 */
    double mean_error;
    double free_error; /* the part of that from grains with fewer than five systems slipping */
    double flow_error;
    double texture_error;
} rille_taylor_outcome;

/* material.c */
rille_slip_law rille_slip_law_of(const rille_material *material);
rille_status rille_check_orientations(const rille_array *orientations, rille_error *err);
/* Grains of equal weight with no preferred orientation, from float64 points of the unit cube:
 * [count][3], or [3] to shift an even sequence. Release both arrays, after a failure too. */
rille_status rille_grains_spread(const rille_array *points, int64_t count, rille_dtype dtype,
                                 rille_array **orientations, rille_array **weights,
                                 rille_error *err);

/* taylor.c. The outcome starts zeroed; release its array, after a failure too. */
rille_status rille_taylor_deform(const rille_grains *grains, const rille_taylor_opts *opts,
                                 rille_taylor_result *result, rille_taylor_outcome *outcome,
                                 rille_error *err);

/* load.c. One for each step, on the host; release them with free. */
rille_status rille_loadings_make(const rille_taylor_opts *opts, rille_loading **loads,
                                 rille_error *err);
/* The nine components of the mean stress in the sample's frame, from a step's sums. */
void rille_loading_stress(const rille_loading *load, const double *sums, double *components);

/* verdict.c. `first` is what the first grain is called. */
rille_status rille_taylor_record(const rille_taylor_opts *opts, const rille_taylor_outcome *outcome,
                                 int first, rille_info *info, rille_error *err);

/* working_set.c */

/* A new array of a list or of quaternions, with the rows that `order` names, or with all. */
rille_status rille_grains_take(const rille_array *given, rille_context *context,
                               const rille_array *order, rille_dtype dtype, rille_array **out,
                               rille_error *err);
rille_status rille_grains_fill(rille_context *context, rille_dtype dtype, int64_t count,
                               double value, rille_array **out, rille_error *err);

/* A run's own copy of its grains. Starts zeroed. */
typedef struct {
    rille_array *orientations, *resistance, *weights;
    rille_array *failed;   /* bool [grain]: whether its solve has failed in any step */
    rille_array *unknowns; /* for the direct model: where each grain's last solve ended */
    rille_array *order;    /* in which the grains are held; NULL if it is the caller's */
} rille_working_set;

rille_status rille_working_set_make(const rille_grains *grains, const rille_taylor_opts *opts,
                                    bool is_worth_sorting, rille_working_set *set,
                                    rille_error *err);
/* Moves the grains into the result, in their first order. `failed` stays, in that order too. */
rille_status rille_working_set_finish(rille_working_set *set, rille_taylor_result *result,
                                      rille_error *err);
void rille_working_set_clear(rille_working_set *set);

#endif
