/* What the crystal kernels are given. A step works in the principal frame of its stretching. */
#ifndef RILLE_CRYSTAL_JOB_H
#define RILLE_CRYSTAL_JOB_H

#include "core/tasks.h"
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
    int64_t repeats; /* neighbouring grains that share an orientation */
    void *values;
} rille_respond_job;

enum { RILLE_FAMILY_MOST = 4 };

/* A database's datasets whose wave numbers in phi1 and in theta have the same parities. */
typedef struct {
    int32_t first_parity, theta_parity;
    int32_t count, sets[RILLE_FAMILY_MOST];
} rille_family;

typedef struct {
    rille_complex128 coefficients[RILLE_FAMILY_MOST];
    int32_t numbers[4];
    double score; /* lower for stronger rows */
} rille_family_row;

typedef struct {
    rille_family family;
    int32_t size;                   /* of the grid's axes */
    int64_t harmonics;              /* the wave numbers of theta that have the family's parity */
    const double *values;           /* [phi1][Phi][phi2][theta][9], as far as they are solved */
    const rille_complex128 *circle; /* exp(-2 pi i k / size) */
    double scales[RILLE_FAMILY_MOST];
    rille_complex128 *samples, *spectra; /* [member][harmonic][phi1][Phi][phi2] */
    rille_sums *powers;                  /* [member] */
    double *scores;                      /* [phi1][Phi][phi2][harmonic] */
    const int64_t *order;                /* of the scores */
    rille_family_row *rows;
} rille_family_job;

typedef struct {
    const double *points; /* [grain][3] in the unit cube; or one, which shifts an even sequence */
    bool is_even, is_wide;
    int64_t count;
    void *orientations, *weights;
} rille_spread_job;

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

/* Copies rows of 1 or 4 values, as bool or between the real types. */
typedef struct {
    const void *from; /* or NULL, for `filling` everywhere */
    void *to;
    rille_dtype from_type, to_type;
    int32_t row_shift;    /* the logarithm of a row's length */
    const int64_t *order; /* of the rows, or NULL */
    bool is_return;       /* to[order[i]] = from[i], and not to[i] = from[order[i]] */
    double filling;
} rille_move_job;

#endif
