/* What the solver's kernels are given. A solve's memory is in *parts*, and each stage of the solve
 * has a *job*, which holds the parts that its kernels touch. plan.h explains the other words. */
#ifndef RILLE_GAINS_JOB_H
#define RILLE_GAINS_JOB_H

#include "gains/plan.h"

/* A model's cross-hands fix the X-Y phase. Where they are faint, it gets a step of its own. */
typedef enum {
    RILLE_UNPOLARISED,
    RILLE_POLARISED,
    RILLE_FAINTLY_POLARISED
} rille_gains_polarisation;

typedef enum { RILLE_RUNNING, RILLE_AWAITS_CENTRE, RILLE_ENDED } rille_gains_activity;

/* Of one interval's solve. Its *measure* is the mean relative change of the gains, over the step.
 */
typedef struct {
    rille_gains_activity activity;
    rille_stop reason;
    int32_t iteration;
    int32_t centres;   /* how many it has taken; see step_tasks.h */
    int32_t reference; /* the antenna whose TEC is 0 */
    int32_t earlier;   /* iterations, if the solve has been resumed */
    int32_t repeats;   /* iterations of a sprint that count, if it has gone too far; else 0 */
    bool has_stepped, has_data, is_lost, has_converged;
    double measure;      /* the latest */
    double pace;         /* that, over the one before */
    double sum, squares; /* of the measures so far */
    double noise;        /* the relative error that float32 sums leave in the gains */
    double floor;        /* what is left of that about the latest centre */
    double centre_below; /* the measure at which it takes the next centre */
    double hold;         /* directions of less strength than this stand still */
    double weakest;      /* the least strength of a direction */

    /* In a check, no longer the mean change counts but the largest. */
    double worst;       /* the largest relative change of a gain, over the step */
    double goal;        /* for that */
    double best;        /* what it was when it last halved */
    int32_t since_best; /* iterations */
    double distance;    /* the largest relative one between the two solves' gains */
    double slowness;    /* the greatest of its mixers */
} rille_gains_state;

/* The intervals that are being solved. Every job has this part. */
typedef struct {
    rille_gains_plan plan;
    rille_gains_opts opts;
    int32_t entries; /* 4 for full Jones; else 2, which are equal for a scalar */
    int32_t first_interval, intervals;
    rille_range cells;
    int32_t cell_samples;                   /* in a typical unit */
    int32_t product_of[RILLE_CORRELATIONS]; /* -1 for a correlation that the data lack */
    double noise; /* of float32 arithmetic, for directions of like flux; 0 for float64 */
    rille_gains_state *states; /* of each interval */
    rille_sums *survey;        /* [interval][antenna][block]: the weight, and the usable samples */
    bool *is_dropped;          /* [interval][block]: it has too few of those */
    bool is_first;             /* iteration */
    bool is_satisfied;         /* the caller's constraint lets the solve stop */
    bool has_start;            /* in `next` */
    bool is_checking, is_probing; /* see check.c and bound_tasks.h */
} rille_gains_batch;

/* One of the caller's arrays, as [direction][row][channel][product]. */
typedef struct {
    const void *elements; /* NULL if there is none */
    int64_t stride[4];
    bool is_wide;  /* of double precision */
    bool is_piece; /* it holds the piece's rows alone, by position */
} rille_gains_input;

typedef struct {
    rille_gains_input data, model, weight, flag, uvw;
    bool has_one_weight;    /* for all the correlations of a sample */
    rille_complex64 *tally; /* [position][channel]: the weight, and 1 if the sample is usable */
} rille_gains_inputs;

/* Samples that need no more than reading: [direction][row or position][channel], by strides. */
typedef struct {
    rille_correlations *model, *data;
    int64_t direction_stride, row_stride, channel_stride;
    bool is_piece;

    /* With this, the data are the caller's own, whatever the
     * model is. They and these two, which may be NULL, are [row][channel][correlation]. */
    bool has_raw_data;
    const float *weight;
    const uint8_t *flag;
} rille_gains_samples;

typedef struct {
    rille_range cells;
    int32_t first_position, positions;
    rille_gains_samples samples;
    rille_correlations *residual; /* [position][channel] */
} rille_gains_piece;

/* The normal equations of one solution, as step = numerator inv(denominator). */
typedef struct {
    rille_jones numerator, denominator;
} rille_gains_normal;

/* Sums over samples. Each correlation of each unit is an *item*. Pairs of directions d < e are
 * [item / tile][pair][item % tile], and the next three are [direction][item]. */
typedef struct {
    int64_t items;
    int64_t cell_stride, block_stride; /* of the items */
    int32_t tile;
    bool omits_cross_hands;        /* from the pairs, which are then by item / 2; they would be 0 */
    rille_complex64 *pairs;        /* sum conj(M_d) M_e */
    float *power;                  /* sum |M_d|^2 */
    rille_complex64 *cross;        /* sum conj(M_d) V; or with a centre, of the residual there */
    rille_complex64 *numerator;    /* that, less what the current gains explain */
    int32_t *is_not_finite;        /* a sum is not finite */
    rille_gains_normal *normal;    /* of each solution, where they are formed from the data */
    rille_complex128 *cross_hands; /* of each solution; see cross_hand_tasks.h */
} rille_gains_sums;

/* For each polarisation of a solution, the square of its gain and the reciprocal of the denominator
 * of its normal equation. */
typedef struct {
    alignas(16) double size[2];
    double over_denominator[2];
} rille_gains_node;

/* The gains, as [solution][entry], and what an iteration notes of them. */
typedef struct {
    rille_complex128 *gains;  /* always finite */
    rille_complex64 *rounded; /* the same */
    rille_complex128 *next;   /* the proposal; NaN where there are no data */
    rille_complex128 *centre; /* the gains about which the sums were taken */
    double *brightness;       /* of each solution: the power that it predicts */
    double *strength;         /* [interval][slot]: an amplitude, over the greatest */
    double *fill;             /* [interval][block]: what replaces a start that is not finite */
    double *measures;         /* [interval of the problem][iteration], or NULL */
    rille_gains_node *nodes;  /* a probe fills these */
    rille_gains_polarisation *polarisation; /* of each direction's model */
} rille_gains_iterates;

/* See sprint_tasks.h. */
typedef enum { RILLE_NO_SPRINT, RILLE_TRIAL, RILLE_REPEAT } rille_gains_sprint;

/* How a device shares out the blocks: each block of an interval goes to one *team* of workers. */
typedef struct {
    int32_t members;     /* of a team; 0 if no teams can solve this problem */
    int32_t count;       /* of the teams that run at once, if they need mail */
    int64_t mail_bytes;  /* through which the members of one team exchange their results */
    char *mail;          /* zeros at first */
    rille_sums *changes; /* [interval][iteration of a sprint][block][member] */
    rille_gains_sprint sprint;
    bool is_on_cpu; /* where teams take the sums of one direction too, and make no sprints */
} rille_gains_teams;

enum { RILLE_HISTORY = 8 };

/* Anderson mixing's record of one group of solutions. */
typedef struct {
    double gram[RILLE_HISTORY][RILLE_HISTORY]; /* products of the step's changes, by place */
    double along[RILLE_HISTORY];               /* each of those changes times the step */
    double share[RILLE_HISTORY];               /* of each change in an extrapolation, by age */
    double moved[RILLE_HISTORY];               /* each change of `next`, times the step */
    double size, last_size, best_size;         /* of the step */
    double slowness; /* the most steps that a late extrapolation has stood for */
    int32_t depth;   /* changes that are in use */
    int32_t since_best, plain_until, setbacks; /* of rille_watch_progress */
    bool has_previous, has_extrapolated, goes_back;
} rille_gains_mixer;

typedef struct {
    int32_t mixers_each; /* of an interval: one for each block, or one for them all */
    rille_gains_mixer *mixers;
    rille_complex128 *last_step, *last_next;      /* [solution][entry] */
    rille_complex64 *step_changes, *next_changes; /* [place in the history][solution][entry] */
    int64_t stride;                               /* of those places */
} rille_gains_history;

/* A block of channels, as smoothing and TEC see it. */
typedef struct {
    double frequency;
    rille_range window; /* of the blocks that it is smoothed with, in the order of frequency */
    double scale;       /* the kernel's argument for a difference of one hertz */
    int32_t spectral_window;
    int32_t nth_lowest; /* the block that has this place in that order */
} rille_gains_band;

typedef struct {
    int32_t group_count;
    const int32_t *group_of; /* each antenna */
    const rille_gains_band *bands;
    const double *direction_factors, *antenna_factors; /* of the smoothing's width, or NULL */
    rille_complex128 *spare;                           /* room for a copy of the gains */
    double *tec;               /* [interval of the problem][antenna][slot] */
    const double *checked_tec; /* in a check, that of the first solve */
    double tec_window;         /* TECU over which the cost has one minimum */
} rille_gains_constraints;

/* For each polarisation of a solution, of its baselines: their share of its denominator, the sum
 * of the squares of their scaled weights, and how many matter. */
typedef struct {
    float share[2], squares[2];
    int32_t count[2];
} rille_gains_partners;

/* Of all antennas' gains in one slot and block; see bound_tasks.h. */
typedef struct {
    double amplitude;          /* of what they predict */
    double worst, gap;         /* the largest relative step, and the least eigenvalue */
    double xy_error, coupling; /* what the X-Y phase lacks, and its eigenvalue */
    bool is_doubtful;
} rille_gains_sheet;

typedef struct {
    double error, worst; /* relative ones of a block's gains, and of its last step */
} rille_gains_bound;

typedef struct {
    rille_complex128 *other;        /* the gains of the solve that is not being iterated */
    rille_jones *free_factors;      /* of each sheet */
    rille_gains_partners *partners; /* of each solution */
    rille_gains_sheet *sheets;
    rille_gains_bound *bounds; /* [interval][block] */
} rille_gains_checks;

typedef struct {
    rille_gains_batch batch;
    rille_gains_piece piece;
    rille_gains_inputs inputs;
} rille_reading_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_piece piece;
    rille_gains_sums sums;
} rille_forming_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_piece piece;
    rille_gains_sums sums;
    rille_gains_iterates solve;
    rille_gains_teams teams;
} rille_proposal_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_iterates solve;
} rille_stepping_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_iterates solve;
    rille_gains_history history;
} rille_anderson_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_iterates solve;
    rille_gains_constraints constraints;
} rille_constraint_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_iterates solve;
    rille_gains_history history;
    rille_gains_checks check;
} rille_check_job;

typedef struct {
    rille_gains_batch batch;
    rille_gains_piece piece;
    rille_gains_sums sums;
    rille_gains_iterates solve;
    rille_gains_history history;
    rille_gains_checks check;
} rille_bound_job;

#endif
