/* The inside of a solver; job.h explains the words. */
#ifndef RILLE_GAINS_SOLVER_H
#define RILLE_GAINS_SOLVER_H

#include "gains/kernels.h"
#include "radio/predict.h"

/* How an interval has ended. */
typedef struct {
    int32_t iterations;
    rille_stop reason;
    double error, worst; /* relative ones of its gains, and of their last step */
    double slowness;     /* the most that a check has seen an error exceed its step by */
    double shared;       /* the error that both solves of a check may have */
    double goal;         /* while it is being checked; else 0 */
    bool is_stuck;       /* the first solve did not reach that goal */
    bool wants_bound;
    bool has_poor_start; /* a free solve did not settle, so this one may be in a false minimum */
} rille_gains_outcome;

struct rille_gains_solver {
    rille_arena arena, host; /* memory on the device, and the plan's own on the CPU */
    rille_queue queue;
    rille_gains_job job;
    rille_gains_plan plan; /* on the CPU */
    rille_array *steps;
    rille_shape shape; /* of the data */
    int products[RILLE_MAX_PRODUCTS];
    int32_t intervals, cells;
    int32_t solint;           /* the steps of the longest interval */
    const int32_t *window_of; /* the spectral window of each block */

    int32_t batches, *batch_start;                      /* of intervals */
    int32_t most_intervals, most_cells, most_positions; /* of any batch, and of a piece */
    rille_hands *prepared;
    rille_complex64 *tally;
    rille_array *next, *survey;    /* the arrays behind those of the job */
    rille_gains_state *states;     /* on the CPU */
    rille_gains_outcome *outcomes; /* likewise */
    rille_gains_bound *bounds;     /* likewise */
    double *second_tec;
    bool can_bound; /* the options and the rows allow it */
};

/* One call of rille_gains_solve. */
typedef struct {
    rille_gains_solver *solver;
    rille_gains_problem problem;
    rille_visibilities vis; /* it holds references, since a constraint may drop the caller's */
    rille_predictor predictor;
    rille_queue queue;
    rille_gains_job job;
    rille_range loaded; /* the cells whose samples are at hand */
    rille_array *start;
    bool any_centre, was_satisfied;
    bool is_free;   /* a solve with fewer constraints is finding the start */
    bool is_second; /* the solve that is being iterated is the one that checks */
    bool is_raw;    /* the caller's arrays serve as the samples */
} rille_gains_run;

/* plan.c: the intervals, blocks and slots; then in cells.c, once the strategy is known, the cells.
 */
typedef struct {
    const int32_t *order;      /* the rows by time; NULL if they are in that order */
    const int32_t *step_start; /* each time step's first place in that order */
    const int32_t *span_start; /* each span's first time step */
    const int32_t *p, *q;      /* of each row, from the options' base */
    int32_t spans;
} rille_gains_rows;

rille_status rille_gains_plan_times(rille_gains_solver *self, const rille_visibilities *vis,
                                    rille_arena *scratch, rille_gains_rows *rows, rille_error *err);
rille_status rille_gains_plan_blocks(rille_gains_solver *self, const rille_visibilities *vis,
                                     rille_error *err);
rille_status rille_gains_plan_cells(rille_gains_solver *self, const rille_gains_rows *rows,
                                    rille_arena *scratch, rille_error *err);

/* memory.c */
rille_status rille_gains_choose_strategy(rille_gains_solver *self, const rille_gains_rows *rows,
                                         rille_error *err);
rille_status rille_gains_allocate(rille_gains_solver *self, rille_error *err);
/* These take the memory that not every solve needs, and give the queue's status. */
rille_status rille_gains_need_pieces(rille_gains_run *run);
rille_status rille_gains_need_residual(rille_gains_run *run);
rille_status rille_gains_need_history(rille_gains_run *run);
rille_status rille_gains_need_check(rille_gains_run *run);
rille_status rille_gains_need_bound(rille_gains_run *run);

/* constraints.c */
rille_status rille_gains_plan_constraints(rille_gains_solver *self, const rille_gains_opts *opts,
                                          rille_error *err);
rille_status rille_gains_constrain(rille_gains_run *run);
/* The batch's `next` as the caller sees gains: a view, with an axis of intervals. */
rille_status rille_gains_view(const rille_gains_run *run, bool every_entry, rille_array **out);

/* pieces.c: the sums and the survey of a new batch; the proposals; and a new centre. */
rille_status rille_gains_read_batch(rille_gains_run *run);
rille_status rille_gains_propose(rille_gains_run *run);
rille_status rille_gains_take_centre(rille_gains_run *run);

/* iterate.c: solves the batch from the start that is in `next`, if it has one. */
rille_status rille_gains_iterate(rille_gains_run *run);
/* Goes on from `next`, with the states that are on the CPU. */
rille_status rille_gains_resume(rille_gains_run *run);

/* bound.c: the second gives the outcomes that want a bound their error, which may be infinite. */
rille_status rille_gains_plan_bound(rille_gains_solver *self, rille_arena *scratch,
                                    rille_error *err);
rille_status rille_gains_bound_errors(rille_gains_run *run);

/* check.c: fills the batch's outcomes, and may take its gains further. */
rille_status rille_gains_check(rille_gains_run *run);

static inline int64_t rille_batch_solutions(const rille_gains_job *job) {
    return job->intervals * rille_solutions_each(job);
}

static inline bool rille_fits_tec(const rille_gains_opts *opts) {
    return opts->mode == RILLE_TEC || opts->mode == RILLE_TEC_AND_PHASE;
}

static inline bool rille_has_cut(const rille_gains_opts *opts) {
    return opts->min_uv > 0 || opts->min_length > 0 || isfinite(opts->max_uv) ||
           isfinite(opts->max_length);
}

/* Gives the device a table of the plan. */
#define RILLE_SHARE(self, table, count, err)                                                       \
    RILLE_KEEP(&(self)->arena, (self)->plan.table, count, &(self)->job.plan.table, err)

#endif
