/* The plan of a solve: its options, and the order in which it takes the rows.
 *
 * A *span* is a stretch of an interval in which no direction changes its slot, and a *cell* is the
 * rows of one baseline in one span. Rows are put in the order of their cells, where each has its
 * *position*. A span's cells come in *rounds*, within which no two share an antenna. A *unit* is
 * one block of one cell.
 *
 * A *batch* is the intervals that are solved together, and a *piece* is those of its cells whose
 * samples are at hand. A *solution* is numbered [interval of the batch][antenna][slot][block]. */
#ifndef RILLE_GAINS_PLAN_H
#define RILLE_GAINS_PLAN_H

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
typedef enum {
    RILLE_ALL_CORRELATIONS,
    RILLE_PARALLEL_HANDS,
    RILLE_MEAN_CORRELATION
} rille_gains_correlations;
typedef enum { RILLE_BY_COST, RILLE_BY_SUMS, RILLE_BY_DATA } rille_gains_strategy;

/* The options that kernels read; see options.def. A stage of a solve may change its own copy. */
typedef struct {
    rille_gains_mode mode;
    rille_gains_correlations correlations;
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
    int32_t most_links; /* of any antenna in one span */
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

#endif
