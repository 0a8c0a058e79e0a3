/* What the kernel of a flow is given. It compiles under NVRTC too.
 *
 * u = dU/dsigma lives on *nodes* 0 to n. The flux lives on *faces*, where face i lies midway
 * between nodes i and i + 1. A *run* takes u through the whole flow on one grid. An *attempt* is
 * three runs, whose differences give the error of the first. */
#ifndef RILLE_THERMAL_FLOW_JOB_H
#define RILLE_THERMAL_FLOW_JOB_H

#include "expr/parameters.h"

/* The stage's coordinates, levels and outputs. */
enum { RILLE_AT_FIELD, RILLE_AT_SCALE, RILLE_AT_PION, RILLE_AT_SIGMA };
enum { RILLE_PER_FLOW, RILLE_PER_FIELD, RILLE_PER_SCALE, RILLE_PER_MASS };
enum {
    RILLE_FLUX,
    RILLE_BY_PION,
    RILLE_BY_SIGMA,
    RILLE_PION_POLE, /* the squared mass at which the flux is singular, or minus infinity */
    RILLE_SIGMA_POLE,
    RILLE_ODD_FLUX, /* F(sigma) - F(-sigma) */
    RILLE_NEARNESS, /* 1 over the distance in k to the nearest feature that a step could miss */
    RILLE_FIELD_NEARNESS, /* likewise in the field, for the flux and the initial potential */
    RILLE_SHARPNESS,      /* 1 over the width of the feature that the field is in, or 0 */
    RILLE_WAVENUMBER,     /* of the finest ripple */
    RILLE_FLUX_IS_SHAPED, /* the constant 1 if any of those in the field is the flux's, else 0 */
    RILLE_INITIAL_POTENTIAL,
    RILLE_INITIAL,     /* u */
    RILLE_ODD_INITIAL, /* u(sigma) + u(-sigma) */
    RILLE_FROM,
    RILLE_TO,
    RILLE_RANGE,
    RILLE_SOURCE,
    RILLE_FLOW_TOLERANCE,
    RILLE_FLOW_ACCURACY,
    RILLE_FLOW_OUTPUTS
};

/* The rows of the results. The first three are the *observables*. */
enum {
    RILLE_CONDENSATE_ROW,
    RILLE_PION_ROW,
    RILLE_SIGMA_ROW,
    RILLE_OBSERVABLES,
    RILLE_OUTCOME_ROW = RILLE_OBSERVABLES,
    RILLE_STEPS_ROW,
    RILLE_SCALE_ROW,
    RILLE_RANGE_ROW,
    RILLE_FIRST_ERROR_ROW, /* one for each observable */
    RILLE_CURVE_ERROR_ROW = RILLE_FIRST_ERROR_ROW + RILLE_OBSERVABLES,
    RILLE_FLOW_ROWS
};

typedef enum {
    RILLE_FLOW_ENDED,
    RILLE_FLOW_INACCURATE,
    RILLE_FLOW_UNCOVERED,     /* something beyond the edge matters */
    RILLE_FLOW_DEEPER_BEYOND, /* the last that has observables */
    RILLE_FLOW_NO_MINIMUM,    /* the last that has curves */
    RILLE_FLOW_UNRESOLVED,    /* the cells are too few for the features */
    RILLE_FLOW_SHORT,         /* the edge lies where the potential is turning flat */
    RILLE_FLOW_LIMIT,
    RILLE_FLOW_SINGULAR,
    RILLE_FLOW_BAD_START,
    RILLE_FLOW_ODD_FLUX,
    RILLE_FLOW_ODD_START,
    RILLE_FLOW_BAD_INPUT
} rille_flow_outcome;

/* Whether more cells may help. */
#define RILLE_FLOW_WANTS_CELLS(outcome)                                                            \
    ((outcome) == RILLE_FLOW_INACCURATE || (outcome) == RILLE_FLOW_UNCOVERED ||                    \
     (outcome) == RILLE_FLOW_UNRESOLVED)

enum { RILLE_FLOW_MOST_ORDER = 5, RILLE_MOST_SPOTS = 8 };

/* A *spot* is a narrow feature of the problem, round which nodes crowd. */
typedef struct {
    double centre, width;
} rille_flow_spot;

/* What the threads of an item share, besides the runs' findings. */
typedef struct {
    rille_flow_spot spots[RILLE_MOST_SPOTS];
    double spread; /* at the edge: 4 times the integral of |dF/dm_sigma^2| over k, over the cell */
    double drift;  /* and of |dF/dm_pi^2|, over twice the field */
} rille_flow_notes;

/* A flow's working vectors, each with an entry for each node. */
enum {
    RILLE_U, /* at the last step; its divided differences over the steps before come next */
    RILLE_TRIAL = RILLE_U + RILLE_FLOW_MOST_ORDER + 1, /* Newton's iterate; after a run, U */
    RILLE_PREDICTED,
    RILLE_BASE,      /* a step solves u = base + reach du/dk */
    RILLE_PER_ERROR, /* 1 over the error that a step may make */
    RILLE_FACE_FLUX, /* at a face, */
    RILLE_BY_LEFT,   /* and its derivatives by the nodes beside it */
    RILLE_BY_RIGHT,
    RILLE_LOWER, /* a tridiagonal system whose diagonal is 1 */
    RILLE_UPPER,
    RILLE_RIGHT_SIDE, /* after a run, the second derivatives of u's spline, over 6 */
    RILLE_NODE_FIELD,
    RILLE_PER_SUM,    /* 1 over the sum of the fields on either side of a face, */
    RILLE_PER_CELL,   /* and over their difference */
    RILLE_PER_VOLUME, /* turns the difference of two fluxes into du/dk */
    RILLE_KEPT_U,     /* on the caller's grid: the first run's u and U, */
    RILLE_KEPT_POTENTIAL,
    RILLE_COARSE_CHANGE, /* and by how much the second run's u differs */
    RILLE_FLOW_VECTORS
};

/* How an attempt is made. It outlasts a launch, so that the next can go on with more cells. */
typedef struct {
    double range;         /* of the caller's grid, in which the minimum is sought */
    double reach;         /* of the grid that is solved on */
    double centre, width; /* where that is finest, and over what length; 0 for an even grid */
    double tolerance;
    double excess;    /* the attempt's error over the one that is aimed for */
    bool shuns_cubic; /* a run has failed with u continued as a cubic beyond the edge */
} rille_flow_plan;

/* What a run's potential shows. */
typedef struct {
    double observables[RILLE_OBSERVABLES];
    double rival;     /* the field at the second lowest minimum, or -1 */
    double lead;      /* how much higher the first run's rival is than its minimum */
    double blur;      /* the cell at the minimum, if it is too wide to show the mass; else 0 */
    double roughness; /* what noise from node to node may add to m_sigma^2 */
    bool has_minimum; /* in the range */
    bool is_lower_beyond;
} rille_flow_findings;

enum { RILLE_FINE_RUN, RILLE_COARSE_RUN, RILLE_WIDE_RUN, RILLE_FLOW_RUNS };

typedef struct {
    int64_t items, first_item; /* the latter is that of this launch */
    double *results, *curves;
    rille_flow_plan *plans;
    double *vectors; /* for each block of a launch, where shared memory is too small for them */
    int32_t *has_failed;
    int32_t cells;     /* of the caller's grid */
    int32_t own_cells; /* of the grid that is solved on; no fewer */
    int32_t most_steps;
    bool may_widen;    /* the range */
    bool may_be_odd;   /* the flux, which is not even by its form */
    bool has_features; /* in k */
    bool has_ripples;
    bool is_flux_shaped; /* it has ripples or features in the field */
    bool is_undamped;    /* the flux depends on m_pi but not on m_sigma, so nothing diffuses */
    bool is_repeat;      /* only items that want more cells are solved */
    uint64_t words[RILLE_STAGE_WORDS];
} rille_flow_job;

#endif
