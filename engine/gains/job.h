/* What the solver's kernels are given.
 *
 * A *span* is a stretch of an interval in which no direction changes its slot, and a *cell* is the
 * rows of one baseline in one span. Rows are put in the order of their cells, where each has its
 * *position*. A span's cells come in *rounds*, within which no two share an antenna. A *unit* is
 * one block of one cell.
 *
 * A *batch* is the intervals that are solved together, and a *piece* is those of its cells whose
 * samples are at hand. A *solution* is numbered [interval of the batch][antenna][slot][block]. */
#ifndef RILLE_GAINS_JOB_H
#define RILLE_GAINS_JOB_H

#include "core/tasks.h"
#include "gains/jones.h"
#include "rille/gains.h"

/* These three are in the order of the choices in options.def. */
typedef enum {
    RILLE_DIAGONAL,
    RILLE_SCALAR,
    RILLE_FULL_JONES,
    RILLE_TEC,
    RILLE_TEC_AND_PHASE
} rille_gains_mode;
typedef enum { RILLE_ALL_HANDS, RILLE_PARALLEL_HANDS, RILLE_MEAN_HAND } rille_gains_hands;
typedef enum { RILLE_BY_COST, RILLE_BY_SUMS, RILLE_BY_DATA } rille_gains_strategy;

/* The options that kernels read; see options.def. A stage of a solve may change its own copy. */
typedef struct {
    rille_gains_mode mode;
    rille_gains_hands hands;       /* the option `correlations` */
    rille_gains_strategy strategy; /* as it has been chosen */
    bool phase_only;               /* in a fit of TEC too */
    bool amplitude_only, anderson;
    double step, tolerance;
    double stall; /* 0 for no test */
    int min_iterations, max_iterations;
    double min_uv, max_uv, min_length, max_length, min_fraction;
    struct {
        double width; /* 0 for none */
        bool truncate;
    } smoothness;
} rille_gains_opts;

/* The tables of intervals, rounds and cells each have one more entry, which marks the end. */
typedef struct {
    int32_t span, round, cell;
} rille_gains_interval;

typedef struct {
    alignas(16) int32_t position;
    int32_t span, interval;
    uint16_t p, q;
} rille_gains_cell;

/* A cell as one of its antennas sees it. */
typedef struct {
    alignas(8) int32_t cell;
    uint16_t other, is_second;
} rille_gains_link;

typedef struct {
    int32_t first, end;
} rille_range;

enum { RILLE_TRIANGLES = 64 }; /* of baselines, drawn for each interval */

typedef struct {
    int32_t cell[3];  /* a first of -1 ends a short list */
    int32_t reversed; /* a bit for each cell that runs against the way round */
} rille_gains_triangle;

/* What follows from the rows and the options alone. */
typedef struct {
    int32_t antennas, directions, slots, blocks, channels;
    const rille_gains_interval *intervals;
    const int32_t *rounds; /* the first cell of each */
    const rille_gains_cell *cells;
    const rille_gains_link *links;
    const int32_t *link_start;   /* [interval][antenna][span of that interval] */
    const int32_t *rows;         /* at each position */
    const int32_t *slot_of;      /* [span][direction] */
    const rille_range *spans_of; /* [interval][slot], counted within the interval */
    const int32_t *direction_of; /* each slot */
    const int32_t *block_start, *block_of;
    const double *frequency; /* of each channel */
    const rille_gains_triangle *triangles;
} rille_gains_plan;

/* One of the caller's arrays, as [direction][row][channel][product]. */
typedef struct {
    const void *elements; /* NULL if there is none */
    int64_t stride[4];
    bool is_wide;  /* of double precision */
    bool is_piece; /* it holds the piece's rows alone, by position */
} rille_gains_input;

/* Samples that need no more than reading: [direction][row or position][channel], by strides. */
typedef struct {
    rille_hands *model, *data;
    int64_t direction_stride, row_stride, channel_stride;
    bool is_piece;
} rille_gains_samples;

/* A model's cross-hands fix the X-Y phase. Where they are faint, it gets a step of its own. */
typedef enum {
    RILLE_UNPOLARISED,
    RILLE_POLARISED,
    RILLE_FAINTLY_POLARISED
} rille_gains_polarisation;

typedef enum { RILLE_RUNNING, RILLE_AWAITS_CENTRE, RILLE_ENDED } rille_gains_activity;

/* Of one interval's solve. */
typedef struct {
    rille_gains_activity activity;
    rille_stop reason;
    int32_t iteration, centres, reference;
    int32_t earlier; /* iterations, if the solve has been resumed */
    bool has_stepped, has_data, is_lost, has_converged;
    double sum, squares;               /* of the measures so far */
    double noise, floor, centre_below; /* see step_tasks.h */
    double hold, weakest;
    double measure; /* the latest */

    /* In a check, no longer the mean change counts but the largest. */
    double worst;       /* the largest relative change of a gain, over the step */
    double goal;        /* for that */
    double best;        /* what it was when it last halved */
    int32_t since_best; /* iterations */
    double distance;    /* the largest relative one between the two solves' gains */
    double slowness;    /* the greatest of its mixers */
} rille_gains_state;

enum { RILLE_HISTORY = 8 };

/* Anderson acceleration's record of one group of solutions. */
typedef struct {
    double gram[RILLE_HISTORY][RILLE_HISTORY], along[RILLE_HISTORY]; /* by place */
    double share[RILLE_HISTORY];
    double moved[RILLE_HISTORY];       /* each change of `next`, times the step */
    double size, last_size, best_size; /* of the step */
    double slowness;                   /* the most steps that a late leap has stood for */
    int32_t depth, since_best, plain_until, setbacks;
    bool has_previous, has_leapt, goes_back;
} rille_gains_mixer;

/* The normal equations of one solution, as step = pull inv(power). */
typedef struct {
    rille_jones pull, power;
} rille_gains_normal;

typedef struct {
    double frequency;
    rille_range window; /* in the order of frequency */
    double scale;       /* x for a difference of one hertz */
    int32_t spectral_window;
    int32_t nth_lowest; /* the block that has this place in that order */
} rille_gains_band;

/* For each polarisation of a solution, the square of its gain and the reciprocal of the power that
 * its normal equation has. */
typedef struct {
    alignas(16) double size[2];
    double over_power[2];
} rille_gains_node;

/* Likewise, of its baselines: their share of that power, the sum of the squares of their scaled
 * weights, and how many matter. */
typedef struct {
    float share[2], squares[2];
    int32_t count[2];
} rille_gains_partners;

/* Of all antennas' gains in one slot and block; see bound_tasks.h. */
typedef struct {
    double amplitude;  /* of what they predict */
    double worst, gap; /* the largest relative step, and the least eigenvalue */
    double twist, tie; /* what the phase between the polarisations lacks, and its eigenvalue */
    bool is_doubtful;
} rille_gains_sheet;

typedef struct {
    double error, worst; /* relative ones of a block's gains, and of its last step */
} rille_gains_bound;

typedef struct {
    rille_gains_plan plan;
    rille_gains_opts opts;
    int32_t entries; /* 4 for full Jones; else 2, which are equal for a scalar */
    int32_t first_interval, intervals;
    rille_range batch, piece;          /* of cells */
    int32_t first_position, positions; /* of the piece */
    int32_t cell_samples;              /* in a typical unit */
    double noise;                      /* of float32 arithmetic, for directions of like flux */

    rille_gains_input data, model, weight, flag, uvw;
    bool has_one_weight;             /* for all the hands of a sample */
    int32_t product_of[RILLE_HANDS]; /* -1 for a hand that the data lack */
    rille_gains_samples samples;
    rille_hands *residual;  /* [position][channel] */
    rille_complex64 *tally; /* likewise: the weight, and 1 if the sample is usable */
    rille_sums *survey;     /* the sums of those, [interval][antenna][block] */
    bool *is_dropped;       /* [interval][block] */

    /* For each unit and hand, an *item*. Pairs d < e are [item / tile][pair][item % tile], and the
     * rest are [direction][item]. */
    int64_t items;
    int32_t tile;
    rille_complex64 *pairs; /* sum conj(M_d) M_e */
    float *power;           /* sum |M_d|^2 */
    rille_complex64 *cross; /* sum conj(M_d) V; or with a centre, of the residual there */
    rille_complex64 *pull;  /* that, less what the current gains explain */
    int32_t *is_spoiled;    /* a sum is not finite */
    rille_gains_normal *normal;

    /* [solution][entry]. `gains` is always finite; `next` is NaN where there are no data. */
    rille_complex128 *gains, *next, *centre, *spare;
    rille_complex64 *rounded;
    double *brightness; /* of each solution */
    double *strength;   /* [interval][slot]: an amplitude, over the greatest */
    double *fill;       /* [interval][block]: what replaces a start that is not finite */
    rille_gains_state *states;
    double *measures;
    bool is_first, is_satisfied, has_start, is_checking, is_probing;

    rille_complex128 *other;   /* in a check, the gains of the solve that is not being iterated */
    rille_jones *free_factors; /* [interval][slot][block] */
    rille_gains_polarisation *polarisation; /* of each direction's model */
    rille_complex128 *cross_hands;          /* of each solution; see cross_hand_tasks.h */

    rille_gains_node *nodes; /* a probe fills these */
    rille_gains_partners *partners;
    rille_gains_sheet *sheets;
    rille_gains_bound *bounds; /* [interval][block] */

    int32_t mixers_each; /* of an interval: one for each block, or one for them all */
    rille_gains_mixer *mixers;
    rille_complex128 *last_step, *last_next;
    rille_complex64 *step_changes, *next_changes; /* [place in the history][solution][entry] */
    int64_t history_stride;

    int32_t group_count;
    const int32_t *group_of;
    const rille_gains_band *bands;
    const double *direction_factors, *antenna_factors;
    double *tec;
    const double *checked_tec; /* in a check, that of the first solve */
    double tec_window;         /* TECU over which the cost has one minimum */
} rille_gains_job;

typedef struct {
    int32_t interval, antenna, slot, block;
} rille_gains_place;

RILLE_ELEMENT int64_t rille_solutions_each(const rille_gains_job *job) {
    return (int64_t)job->plan.antennas * job->plan.slots * job->plan.blocks;
}

/* A batch has fewer than 2^29 solutions. */
RILLE_ELEMENT int32_t rille_solution_at(const rille_gains_job *job, int32_t interval,
                                        int32_t antenna, int32_t slot, int32_t block) {
    return ((interval * job->plan.antennas + antenna) * job->plan.slots + slot) * job->plan.blocks +
           block;
}

RILLE_ELEMENT rille_gains_place rille_place_of(const rille_gains_job *job, int64_t solution) {
    const int32_t line = (int32_t)solution / job->plan.blocks, antenna = line / job->plan.slots;
    const rille_gains_place place = {antenna / job->plan.antennas, antenna % job->plan.antennas,
                                     line % job->plan.slots, (int32_t)solution % job->plan.blocks};
    return place;
}

/* A *sheet* is the gains of all antennas in one interval, slot and block, and is numbered so. */
RILLE_ELEMENT rille_gains_place rille_place_of_sheet(const rille_gains_job *job, int64_t sheet) {
    const int32_t line = (int32_t)(sheet / job->plan.blocks);
    const rille_gains_place place = {line / job->plan.slots, 0, line % job->plan.slots,
                                     (int32_t)(sheet % job->plan.blocks)};
    return place;
}

/* A solution's entries in one of the arrays of gains. */
#define RILLE_ENTRIES(job, array, solution) ((job)->array + (int64_t)(solution) * (job)->entries)

RILLE_ELEMENT bool rille_is_running(const rille_gains_job *job, int32_t interval) {
    return job->states[interval].activity == RILLE_RUNNING;
}

RILLE_ELEMENT bool rille_is_scalar(const rille_gains_job *job) {
    return job->opts.mode != RILLE_DIAGONAL && job->opts.mode != RILLE_FULL_JONES;
}

RILLE_ELEMENT int32_t rille_slot_in(const rille_gains_job *job, int32_t span, int32_t direction) {
    return job->plan.slot_of[(int64_t)span * job->plan.directions + direction];
}

/* The solution of one of a cell's antennas. */
RILLE_ELEMENT int32_t rille_solution_in(const rille_gains_job *job, rille_gains_cell cell,
                                        int32_t antenna, int32_t direction, int32_t block) {
    return rille_solution_at(job, cell.interval - job->first_interval, antenna,
                             rille_slot_in(job, cell.span, direction), block);
}

/* An antenna's links during a slot, or if that is -1 during the whole interval. */
RILLE_ELEMENT rille_range rille_links_of(const rille_gains_job *job, rille_gains_place place) {
    const int64_t interval = job->first_interval + place.interval;
    const int32_t first = job->plan.intervals[interval].span,
                  spans = job->plan.intervals[interval + 1].span - first;
    const int32_t *start =
        job->plan.link_start + (int64_t)first * job->plan.antennas + (int64_t)place.antenna * spans;
    rille_range during = {0, spans};
    if (place.slot >= 0) during = job->plan.spans_of[interval * job->plan.slots + place.slot];
    const rille_range links = {start[during.first], start[during.end]};
    return links;
}

/* The samples of a unit, numbered by row and then by channel. */
typedef struct {
    rille_gains_cell cell;
    int32_t block, channel, width, count;
} rille_gains_unit;

RILLE_ELEMENT rille_gains_unit rille_unit_of(const rille_gains_job *job, int32_t cell,
                                             int32_t block) {
    rille_gains_unit unit = {job->plan.cells[cell], block, job->plan.block_start[block]};
    unit.width = job->plan.block_start[block + 1] - unit.channel;
    unit.count = unit.cell.p == unit.cell.q
                     ? 0
                     : (job->plan.cells[cell + 1].position - unit.cell.position) * unit.width;
    return unit;
}

/* Units are numbered within the piece. */
RILLE_ELEMENT rille_gains_unit rille_nth_unit(const rille_gains_job *job, int64_t unit) {
    return rille_unit_of(job, job->piece.first + (int32_t)(unit / job->plan.blocks),
                         (int32_t)(unit % job->plan.blocks));
}

RILLE_ELEMENT int64_t rille_units_in(const rille_gains_job *job, rille_range cells) {
    return (int64_t)(cells.end - cells.first) * job->plan.blocks;
}

RILLE_ELEMENT int64_t rille_first_item(const rille_gains_job *job, int32_t cell) {
    return (int64_t)(cell - job->batch.first) * job->plan.blocks * RILLE_HANDS;
}

RILLE_ELEMENT int64_t rille_sample_offset(const rille_gains_job *job, int32_t position,
                                          int32_t channel) {
    const int32_t row =
        job->samples.is_piece ? position - job->first_position : job->plan.rows[position];
    return row * job->samples.row_stride + channel * job->samples.channel_stride;
}

RILLE_ELEMENT int64_t rille_nth_offset(const rille_gains_job *job, const rille_gains_unit *unit,
                                       int32_t n) {
    return rille_sample_offset(job, unit->cell.position + n / unit->width,
                               unit->channel + n % unit->width);
}

/* The data count as the direction after the last. */
RILLE_ELEMENT rille_hands *rille_vector_of(const rille_gains_job *job, int32_t direction) {
    return direction < job->plan.directions
               ? job->samples.model + direction * job->samples.direction_stride
               : job->samples.data;
}

#endif
