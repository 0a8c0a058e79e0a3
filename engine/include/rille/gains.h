/* Gain calibration: finding G in V_pq = sum over directions d of G_pd M_pqd G_qd^H, by DP3's
 * direction-iterative method, and applying it. docs/gains.md has the formulas. */
#ifndef RILLE_GAINS_H
#define RILLE_GAINS_H

#include "rille/sky.h"
#include "rille/stop.h"

#define RILLE_GAINS_MAX_ANTENNAS 4096
#define RILLE_GAINS_MAX_DIRECTIONS 1024
#define RILLE_GAINS_MAX_ITERATIONS 100000
#define RILLE_TEC_PHASE (-8.44797245e9) /* radians, for one TECU at one hertz */

/* A solution has 2, 1, 4, 1 and 1 polarisations. */
typedef enum {
    RILLE_DIAGONAL,
    RILLE_SCALAR,
    RILLE_FULL_JONES,
    RILLE_TEC,
    RILLE_TEC_AND_PHASE
} rille_gains_mode;
typedef enum { RILLE_ALL_HANDS, RILLE_PARALLEL_HANDS, RILLE_MEAN_HAND } rille_gains_hands;
/* What an iteration reads. */
typedef enum { RILLE_BY_COST, RILLE_BY_SUMS, RILLE_BY_DATA } rille_gains_strategy;
/* When an interval starts from the one before it. */
typedef enum { RILLE_NEVER, RILLE_ALWAYS, RILLE_IF_CONVERGED } rille_gains_propagation;

/* What a constraint is shown after each step. The arrays are on the solver's device. */
typedef struct {
    rille_array *gains;  /* [block][antenna][slot][polarisation], to be changed in place */
    rille_array *weight; /* [block][antenna] */
    int64_t interval;
    int iteration;
    bool is_last, has_converged;
    bool is_satisfied; /* clear it to keep the solve going */
    bool is_check;     /* the gains are those of the second solve, which checks the first */
} rille_gains_stage;
typedef rille_status (*rille_gains_constraint)(rille_gains_stage *stage, void *user,
                                               rille_error *err);

typedef struct {
    double width, reference; /* hertz; each is 0 for none */
    double exponent;
    bool truncate;
    const rille_array *direction_factors, *antenna_factors; /* each may be NULL */
} rille_smoothness;

typedef struct {
    int32_t antennas, directions;
    int base; /* the number of the first antenna in the rows */
    rille_gains_mode mode;
    bool phase_only, amplitude_only;
    bool anderson;
    int64_t solint;                      /* time steps in an interval; 0 for all of a scan */
    int64_t nchan;                       /* channels in a block; 0 for all of a spectral window */
    bool combine_scans, combine_windows; /* take all the times, or channels, as one of those */
    double exposure;                     /* as for rille_find_scans */
    const rille_array *channel_width;    /* as for rille_find_windows */
    const rille_array *slots;            /* [direction]; NULL for one each */
    double step, tolerance;
    double stall; /* the measure's mean over its deviation below which a solve has stalled */
    int min_iterations, max_iterations;
    double min_uv, max_uv;         /* in wavelengths: min_uv <= length <= max_uv */
    double min_length, max_length; /* likewise in metres */
    double min_fraction;           /* of usable samples, below which a block is dropped */
    rille_gains_hands hands;
    const rille_array *groups; /* [antenna]: a number from 0, or -1 for none; may be NULL */
    rille_smoothness smoothness;
    bool one_by_one;     /* solve no two intervals together, as propagation needs */
    bool is_constrained; /* a problem may have a constraint of its own */
    rille_gains_strategy strategy;
    int64_t memory; /* bytes to work in; 0 to choose */
} rille_gains_opts;
RILLE_API rille_gains_opts rille_gains_defaults(void); /* diagonal and accelerated */

typedef struct rille_gains_solver rille_gains_solver;

/* Plans for the rows, channels and products of `vis`, which may be on another device. The options'
 * arrays are copied. Drop the solver with rille_gains_destroy, which accepts NULL. */
RILLE_API rille_status rille_gains_create(const rille_visibilities *vis,
                                          const rille_gains_opts *opts, rille_context *context,
                                          rille_gains_solver **out, rille_error *err);
RILLE_API void rille_gains_destroy(rille_gains_solver *solver);

typedef struct {
    int64_t intervals, solint, blocks, batches, bytes;
    rille_gains_strategy strategy;
    const rille_array *steps; /* the distinct times, rising; the solver's own, on the CPU */
} rille_gains_facts;
RILLE_API rille_gains_facts rille_gains_describe(const rille_gains_solver *solver);

typedef struct {
    const rille_visibilities *vis; /* of the rows that were planned for */
    const rille_array *model; /* complex [direction][row][channel][product], or else NULL and */
    const rille_prediction *sky;
    const rille_array *start; /* broadcasts to the gains; NULL for the identity */
    rille_gains_propagation propagation;
    rille_gains_constraint constraint; /* may be NULL */
    void *user;
    /* bool [direction]: its model's cross-hands fix the phase between the polarisations of diagonal
     * gains, which is then checked too. NULL for none. */
    const rille_array *polarised;
} rille_gains_problem;

/* Starts zeroed; drop it with rille_gains_result_clear, after a failure too. */
typedef struct {
    rille_array *gains;    /* complex128 [interval][block][antenna][slot][polarisation] */
    rille_array *tec;      /* [interval][antenna][slot], in TECU; NULL in other modes */
    rille_array *measures; /* [interval][max_iterations]; NaN after an interval's end */
    rille_array *outcomes; /* on the CPU: int32 [interval][iterations, rille_stop] */
    rille_array *errors;   /* on the CPU: [interval], the largest relative one of a gain; or NaN */
} rille_gains_result;
RILLE_API void rille_gains_result_clear(rille_gains_result *result);

/* Arrays on another device are brought over in pieces. A constraint must not use the solver. */
RILLE_API rille_status rille_gains_solve(rille_gains_solver *solver,
                                         const rille_gains_problem *problem,
                                         rille_gains_result *result, rille_error *err);

/* The gains for each sample of some visibilities. The arrays may be on any device. */
typedef struct {
    const rille_array *gains;       /* [time][channel][antenna][1, 2 or 4 polarisations] */
    const rille_array *time_of_row; /* places along its first axis, and its second */
    const rille_array *place_of_channel;
    int base; /* what those places and the rows' antennas count from */
} rille_gains_table;

/* With `correct`, inv(G_p) V inv(G_q)^H; else G_p V G_q^H. A sample whose gains are not finite, or
 * cannot be inverted, is flagged; it then stays as it was if `correct`, and else becomes 0. Unless
 * `weight` is NULL it gets the weights of the result. Drop each with rille_array_release. */
RILLE_API rille_status rille_gains_apply(const rille_visibilities *vis,
                                         const rille_gains_table *table, bool correct,
                                         rille_array **data, rille_array **flag,
                                         rille_array **weight, rille_error *err);

#endif
