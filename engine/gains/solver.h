/* The inside of a solver; plan.h and job.h explain the words. */
#ifndef RILLE_GAINS_SOLVER_H
#define RILLE_GAINS_SOLVER_H

#include "gains/kernels.h"
#include "gains/settings.h"
#include "radio/predict.h"

/* All the parts of a solve's memory, from which each stage's job is made. */
typedef struct {
    rille_gains_batch batch;
    rille_gains_inputs inputs;
    rille_gains_piece piece;
    rille_gains_sums sums;
    rille_gains_iterates solve;
    rille_gains_teams teams;
    rille_gains_history history;
    rille_gains_constraints constraints;
    rille_gains_checks check;
} rille_gains_work;

#define RILLE_READING_JOB(w) (&(rille_reading_job){(w)->batch, (w)->piece, (w)->inputs})
#define RILLE_FORMING_JOB(w) (&(rille_forming_job){(w)->batch, (w)->piece, (w)->sums})
#define RILLE_PROPOSAL_JOB(w)                                                                      \
    (&(rille_proposal_job){(w)->batch, (w)->piece, (w)->sums, (w)->solve, (w)->teams})
#define RILLE_STEPPING_JOB(w) (&(rille_stepping_job){(w)->batch, (w)->solve})
#define RILLE_ANDERSON_JOB(w) (&(rille_anderson_job){(w)->batch, (w)->solve, (w)->history})
#define RILLE_CONSTRAINT_JOB(w) (&(rille_constraint_job){(w)->batch, (w)->solve, (w)->constraints})
#define RILLE_CHECK_JOB(w) (&(rille_check_job){(w)->batch, (w)->solve, (w)->history, (w)->check})
#define RILLE_BOUND_JOB(w)                                                                         \
    (&(rille_bound_job){(w)->batch, (w)->piece, (w)->sums, (w)->solve, (w)->history, (w)->check})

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

enum { RILLE_GAINS_LABELS = 5 };

struct rille_gains_solver {
    rille_arena arena, host; /* memory on the device, and the plan's own on the CPU */
    /* As the caller gave them, with the defaults. Of their arrays only `slots` and `groups` outlast
     * the planning, as copies. */
    rille_gains_settings settings;
    rille_queue queue;
    rille_gains_work work;
    rille_gains_plan plan;             /* on the CPU */
    rille_array *steps;                /* the distinct times, rising; on the CPU */
    const int32_t *order, *step_start; /* as in rille_gains_rows, if blocks may be solved alone */
    rille_array *labels[RILLE_GAINS_LABELS]; /* for rows.c; NULL with the option `same_rows` */
    rille_shape shape;                       /* of the data */
    int products[RILLE_RADIO_MAX_PRODUCTS];
    int32_t intervals, cells;
    int32_t solint;           /* the steps of the longest interval */
    const int32_t *window_of; /* the spectral window of each block */

    int32_t batches, *batch_start;                      /* of intervals */
    int32_t most_intervals, most_cells, most_positions; /* of any batch, and of a piece */
    rille_correlations *prepared;
    rille_complex64 *tally;
    rille_array *next, *survey;    /* the arrays behind those of the work */
    rille_gains_state *states;     /* on the CPU */
    rille_gains_outcome *outcomes; /* likewise */
    rille_gains_bound *bounds;     /* likewise */
    double *second_tec;
    bool can_bound; /* the options and the rows allow it */
};

/* A problem with the options of its solve. It owns nothing. */
typedef struct {
    const rille_gains_problem *problem;
    const rille_array *start; /* of the gains' shape and in the solver's context, or NULL */
    bool is_unpolarised;
} rille_gains_request;

/* The gains, and the arrays of the record; rille/gains.h describes them. */
typedef struct {
    rille_array *gains, *tec, *measures;
    rille_array *iterations, *reasons, *errors, *block_reasons; /* on the CPU */
    bool has_faint_cross_hands;                                 /* in the model of some direction */
} rille_gains_result;
void rille_gains_result_clear(rille_gains_result *result);
#define RILLE_GAINS_RESULT __attribute__((cleanup(rille_gains_result_clear))) rille_gains_result

/* What the model has in its cross-hands; see estimate.c. */
typedef struct {
    rille_gains_polarisation of[RILLE_GAINS_MAX_DIRECTIONS];
    bool any_is_faint;
    bool are_uneven; /* one direction is far less polarised than another */
} rille_gains_cross_hands;

/* One problem on its way through a solver. */
typedef struct {
    rille_gains_solver *solver;
    rille_gains_problem problem;
    rille_visibilities vis; /* it holds references, since a constraint may drop the caller's */
    rille_predictor predictor;
    rille_queue queue;
    rille_gains_work work;
    rille_range loaded; /* the cells whose samples are at hand */
    rille_array *start;
    rille_array *uvw; /* of the batch's positions, once a sky is predicted */
    bool any_centre, was_satisfied;
    bool is_free;   /* a solve with fewer constraints is finding the start */
    bool is_second; /* the solve that is being iterated is the one that checks */
    bool is_raw;    /* the caller's arrays serve as the samples */
    bool turns;     /* some direction's X-Y phase gets a step of its own */
    rille_gains_cross_hands cross_hands;
} rille_gains_run;

/* settings.c */
rille_status rille_gains_read_settings(const rille_options *options, int64_t products,
                                       rille_gains_settings *settings, rille_error *err);
rille_gains_opts rille_gains_kernel_opts(const rille_gains_settings *settings);

/* solver.c: rille_gains_solver_create, once all has been checked. */
rille_status rille_gains_solver_make(const rille_visibilities *vis, int antennas, int directions,
                                     const rille_gains_settings *settings, rille_context *context,
                                     rille_gains_solver **out, rille_error *err);

/* rows.c */
rille_status rille_gains_note_rows(rille_gains_solver *self, const rille_visibilities *vis,
                                   rille_error *err);
rille_status rille_gains_check_rows(const rille_gains_solver *self, const rille_visibilities *vis,
                                    rille_error *err);

/* solve.c: solves every interval once, with all its blocks together. */
rille_status rille_gains_solve_intervals(rille_gains_solver *self,
                                         const rille_gains_request *request,
                                         rille_gains_result *result, rille_error *err);

/* subset.c */
typedef struct {
    int64_t first, end, step;
} rille_gains_slice;

/* The caller sets the first three fields, and rille_gains_subset_take fills the rest. */
typedef struct {
    rille_gains_slice rows, channels;
    bool is_packed;    /* the samples are contiguous copies, and not views */
    rille_arena arena; /* it holds the arrays */
    rille_visibilities vis;
    rille_prediction sky;
    rille_gains_problem problem; /* of those two, and without a constraint */
} rille_gains_subset;
void rille_gains_subset_clear(rille_gains_subset *subset);
#define RILLE_SUBSET __attribute__((cleanup(rille_gains_subset_clear))) rille_gains_subset
rille_status rille_gains_subset_take(rille_gains_subset *subset, const rille_gains_problem *whole,
                                     rille_error *err);

/* estimate.c. `scale` and `found` may be NULL. The second must start as zeros. */
rille_status rille_gains_estimate(const rille_gains_problem *problem, double *scale,
                                  rille_gains_cross_hands *found, rille_error *err);

/* blocks.c: the second replaces the gains and the outcomes of any intervals that have failed. */
bool rille_gains_may_part_blocks(const rille_gains_solver *self);
rille_status rille_gains_retry_blocks(const rille_gains_solver *solver,
                                      const rille_gains_request *request,
                                      rille_gains_result *result, rille_error *err);

/* records.c */
rille_stop rille_gains_graver(rille_stop a, rille_stop b);
rille_status rille_gains_record(const rille_gains_solver *solver, const rille_gains_result *result,
                                rille_info *info, rille_error *err);

/* plan.c: the intervals, blocks and slots; then in cells.c, once the strategy is known, the cells.
 */
typedef struct {
    const int32_t *order;      /* the rows by time; NULL if they are in that order */
    const int32_t *step_start; /* each time step's first place in that order */
    const int32_t *span_start; /* each span's first time step */
    const int32_t *p, *q;      /* of each row of the first period, from the options' base */
    int32_t period;            /* see period_tasks.h; all the rows if they have none */
    int32_t spans;
} rille_gains_rows;

/* steps.c: fills all of `rows` but the spans, and the solver's `steps`. */
rille_status rille_gains_find_steps(rille_gains_solver *self, const rille_visibilities *vis,
                                    rille_arena *scratch, rille_gains_rows *rows, rille_error *err);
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
rille_status rille_gains_need_sprints(rille_gains_run *run);
rille_status rille_gains_need_history(rille_gains_run *run);
rille_status rille_gains_need_polarisation(rille_gains_run *run);
rille_status rille_gains_need_check(rille_gains_run *run);
rille_status rille_gains_need_bound(rille_gains_run *run);

/* constraints.c */
rille_status rille_gains_plan_constraints(rille_gains_solver *self, rille_error *err);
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

static inline int64_t rille_batch_solutions(const rille_gains_batch *batch) {
    return batch->intervals * rille_solutions_each(batch);
}

static inline bool rille_fits_tec(const rille_gains_opts *opts) {
    return opts->mode == RILLE_TEC || opts->mode == RILLE_TEC_AND_PHASE;
}

/* Whether a constraint may make one block's gains depend on another's. */
static inline bool rille_joins_blocks(const rille_gains_solver *self) {
    return self->settings.smoothness > 0 || rille_fits_tec(&self->work.batch.opts) ||
           self->settings.constraint;
}

/* Whether teams make the proposals from the sums, which then lie block by block. */
static inline bool rille_passes_over_sums(const rille_gains_work *work) {
    return work->batch.opts.strategy == RILLE_BY_SUMS && work->teams.members > 0 &&
           (work->batch.plan.directions > 1 || work->teams.is_on_cpu);
}

/* `parts` is rille_combine_scans or rille_combine_windows. */
static inline bool rille_combines(const rille_gains_solver *self, int parts) {
    return self->settings.combine == parts || self->settings.combine == rille_combine_both;
}

/* To have no data is not to fail. */
static inline bool rille_gains_is_failure(int32_t stop) {
    return stop != RILLE_STOP_CONVERGED && stop != RILLE_STOP_NO_DATA;
}

static inline bool rille_has_cut(const rille_gains_opts *opts) {
    return opts->min_uv > 0 || opts->min_length > 0 || isfinite(opts->max_uv) ||
           isfinite(opts->max_length);
}

/* Gives the device a table of the plan. */
#define RILLE_SHARE(self, table, count, err)                                                       \
    RILLE_KEEP(&(self)->arena, (self)->plan.table, count, &(self)->work.batch.plan.table, err)

#endif
