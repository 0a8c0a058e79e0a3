/* What the crystal kernels are given. A step works in the principal frame of its stretching. */
#ifndef RILLE_CRYSTAL_JOB_H
#define RILLE_CRYSTAL_JOB_H

#include "rille/crystal.h"
#include "spectral/job.h"

enum {
    RILLE_CRYSTAL_CELL =
        12, /* a slice's nine values are padded, so that a cell loads in 16 bytes */
    RILLE_CRYSTAL_MOST_ORDER = 4,
    RILLE_UNKNOWNS = 5,
    RILLE_SLIP_SYSTEMS = 12,
    RILLE_NEWTON_STEPS =
        30 /* Newton steps from a warm start, or along an edge of the yield surface */
};

/* The nine values, of which the first five are stresses. */
enum { RILLE_SPIN_01 = 5, RILLE_SPIN_12, RILLE_SPIN_02, RILLE_TOTAL_SLIP };

/* A step's sums over grains: those stresses, and then these. */
enum { RILLE_SUM_SLIP = 5, RILLE_SUM_FAILURES, RILLE_STEP_SUMS };

/* Where a step gets the nine values. From 2 up, it is the order of the spline in a slice. */
enum { RILLE_BY_SOLVING, RILLE_BY_LIST };

typedef struct {
    double exponent; /* 1 / m */
    double spin_sign;
} rille_slip_law;

typedef struct {
    double frame[4];      /* takes principal components to the sample's */
    double stretching[3]; /* D / |D| */
    double turn[3];       /* the axial vector of W dt */
    double strain;        /* |D| dt */
    double theta;
    double stress_unit; /* (|D| / gdot0)^m */
} rille_loading;

typedef struct {
    rille_slip_law law;
    double h0, inverse_saturation, a;
    rille_loading load;
    bool is_wide;
    int32_t source;

    int64_t first, count; /* the grains of this call */
    void *orientations, *resistance;
    const void *weights;
    bool *failed;
    void *unknowns; /* [unknown][all grains]: where each solve ended; zero before the first */
    int64_t grains;

    rille_table_layout layout;
    const void *table;
    void *angles;       /* [count][4], for a list */
    const void *values; /* [count][9]: that list */

    int64_t part_count;
    double *parts; /* [part][sum] */
} rille_step_job;

typedef struct {
    rille_slip_law law;
    bool is_wide;
    const void *orientations;
    const double *directions;
    int64_t direction_count;
    void *values;
} rille_respond_job;

typedef struct {
    const double *parts; /* [step][part][sum] */
    int64_t part_count;
    double *sums; /* [step][sum] */
} rille_total_job;

typedef struct {
    const void *orientations;
    bool is_wide;
    int32_t *keys;
} rille_key_job;

typedef struct {
    const double *totals; /* of the weights, up to each grain */
    int64_t grains, count, groups;
    int64_t *picks; /* [group][member] */
} rille_pick_job;

typedef struct {
    const void *from;
    void *to;
    const int64_t *order;
    int32_t row_bytes; /* 1, 4, 8, or a multiple of 16 */
    bool is_return;    /* to[order[i]] = from[i], and not to[i] = from[order[i]] */
} rille_move_job;

#endif
