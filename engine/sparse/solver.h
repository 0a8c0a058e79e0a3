/* The inside of a solver. All its vectors are in its own order of rows. */
#ifndef RILLE_SPARSE_SOLVER_H
#define RILLE_SPARSE_SOLVER_H

#include "sparse/direct.h"
#include "sparse/multilevel.h"
#include "sparse/plain.h"
#include "sparse/settings.h"
#include "sparse/solver_kernels.h"
#include "sparse/wells.h"

/* What a later matrix must match. */
typedef struct {
    rille_array *start, *column;
} rille_pattern;

/* What probing has shown of the system as it is now; see condition.c. */
typedef struct {
    int64_t most_steps; /* that a probe was allowed; 0 if there has been none */
    rille_stop stop;
    double gain;       /* the most error in x that a scaled residual of 1 can hide */
    bool is_monotone;  /* an M-matrix, whose gain is for the residual's largest element */
    bool is_closed;    /* every row sums to zero, */
    bool is_conserved; /* and so does every column */
} rille_condition;

/* The caller's own A and M, for as long as one call lasts. */
typedef struct {
    rille_bound_map multiply, precondition;
    rille_array *x, *y; /* what they read and write, in the caller's order; NULL without them */
} rille_callbacks;

/* A *way* to solve: a method and a preconditioner, as the options' constants. */
typedef struct {
    int method, preconditioner;
} rille_way;

static inline bool rille_way_equal(rille_way a, rille_way b) {
    return a.method == b.method && a.preconditioner == b.preconditioner;
}

/* The ways that suit a system, from the cheapest; see choice.c. */
typedef struct {
    rille_way ways[8];
    int count;
    int next; /* the first that has not been tried */
} rille_plan;

/* What lets a solver change its way. It outlasts each such change. */
typedef struct {
    rille_options *named; /* the options that the solver was made with, less its system */
    rille_sparse *matrix; /* A, while a change is under way or has been cut short; else NULL */
    rille_way trusted;    /* the latest to converge, or else the first; new values start from it */
    rille_error tried;    /* the ways that have failed since the last record, in words */
} rille_choice;

struct rille_sparse_solver {
    rille_sparse_settings opts; /* it holds none of the arrays and objects that were among them */
    rille_arena arena;          /* owns every vector and job below */
    rille_queue queue;          /* the pattern for those that calls make */
    rille_pattern pattern, approximate_pattern; /* of A, and of P if there is one */
    int64_t length;                             /* the number of unknowns */
    int32_t *position;   /* on the device: the solver's place for each of the caller's block rows */
    bool single;         /* the vectors and A are float32 */
    bool is_matrix_free; /* A holds zeros, and only the caller's function is real */
    bool has_matrix, has_factors; /* false after an update that failed */
    bool is_busy;                 /* in a call, whose callbacks might use the solver again */
    bool is_abandoned;            /* destroyed while busy, so the end of that call frees it */
    rille_callbacks callbacks;
    rille_choice choice;

    rille_factor_job matrix;  /* its layout and blocks are A */
    rille_factor_job factors; /* whose blocks are A's own, where that is possible */
    rille_blocks swept;       /* what the sweeps read: those, or a copy in float32 */
    rille_wells *wells;       /* a reference, or NULL */
    rille_sparse *unrounded;  /* the caller's float64 matrix, if the solver rounds that */

    rille_plain plain; /* A, in place of slices; `matrix` then has only its sizes and faults */
    rille_multilevel *multilevel; /* NULL unless M is AMG or CPR */
    rille_direct *direct;         /* NULL unless M is a complete factorisation */
    double *scaling;              /* inv(M) for "scaling", and then room for as much again */

    rille_krylov_state *state; /* on the device; NULL if a change of way has failed */
    void *b, *x, *r;           /* right-hand side, iterate and residual, times state->scale */
    void *z, *p, *v, *t;       /* inv(M) of a vector; the direction; the products of A with z */
    void *shadow;              /* BiCGSTAB's first residual */
    void *best;                /* the iterate of BiCGSTAB or CG with the least residual */
    void *row_scales;          /* one over the sum of each row's magnitudes */
    bool has_row_scales;       /* they are found when a solve first needs them */
    rille_condition condition;
    double *exact; /* (A - W) x, for the true residual */
    rille_gmres_job gmres;
    rille_minres_job minres;
    void *preconditioned; /* flexible GMRES's second basis */
    double *history;      /* on the host: the reduction after each step */
    int64_t history_capacity;

    int64_t levels, replaced_zeros; /* these and the times are as options.def describes them */
    double analysis_seconds, update_seconds;
};

static inline rille_dtype rille_solver_dtype(const rille_sparse_solver *solver) {
    return solver->single ? RILLE_FLOAT32 : RILLE_FLOAT64;
}

/* Whether a part of the operator is known only by its products: wells, or the caller's function. */
static inline bool rille_solver_has_unformed(const rille_sparse_solver *solver) {
    return solver->wells || solver->callbacks.multiply.apply;
}

static inline rille_way rille_solver_way(const rille_sparse_solver *solver) {
    return (rille_way){solver->opts.method, solver->opts.preconditioner};
}

/* What a pass over a matrix shows of it, as a sum of these. */
enum {
    RILLE_SOUND = 1,      /* it is finite, and no equation is empty */
    RILLE_BLOCKS = 2,     /* larger than 1 */
    RILLE_DIAGONAL = 4,   /* no scalar on the diagonal is zero or missing */
    RILLE_ONE_SIGN = 8,   /* and they all have the same */
    RILLE_SYMMETRIC = 16, /* but for rounding */
    RILLE_DEFINITE = 32   /* it has those two, and is not seen to be indefinite */
};

/* `job` needs only the matrix. A system with wells or a function is never taken for symmetric. */
rille_status rille_solver_survey(const rille_sparse_solver *solver, rille_survey_job job,
                                 int *traits, rille_error *err);
/* Settles `fallback`, and the way that a new solver starts with. */
rille_status rille_solver_choose(rille_sparse_solver *solver, const rille_sparse *matrix,
                                 const rille_options *options, rille_error *err);
/* The ways that come after the solver's own, of those that `fallback` allows. */
rille_status rille_solver_plan(const rille_sparse_solver *solver, const rille_sparse *matrix,
                               int fallback, rille_plan *plan, rille_error *err);
/* Frees all that the present way has made, and keeps the system's description. */
void rille_solver_dismantle(rille_sparse_solver *solver);
/* Does that, and sets a way up. After a failure the solver has none. */
rille_status rille_solver_build(rille_sparse_solver *solver, const rille_sparse *matrix,
                                rille_way way, rille_error *err);
/* Tries the other ways, once the solver's own has refused the matrix with the message in `err`.
 * That message stands if they all refuse too. */
rille_status rille_solver_replace_way(rille_sparse_solver *solver, const rille_sparse *matrix,
                                      rille_error *err);
/* Goes back from a way that has never converged to the trusted one, which is not yet set up. */
void rille_solver_drop_untrusted(rille_sparse_solver *solver);
/* Adds to `tried`. */
void rille_solver_note_failure(rille_sparse_solver *solver, rille_way way, const char *cause);
/* Sets the choice's `matrix` from the solver's own copy of A. */
rille_status rille_solver_recover_matrix(rille_sparse_solver *solver, rille_error *err);
/* Once a way is ready, that matrix is no longer needed. */
void rille_solver_end_change(rille_sparse_solver *solver);

rille_status rille_solver_prepare_vectors(rille_sparse_solver *solver, rille_error *err);
/* Makes the incomplete factors from A's or P's values. */
void rille_solver_factorise(rille_sparse_solver *solver, rille_queue *queue,
                            const rille_array *values);
/* Applies their inverse. */
void rille_solver_sweep(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                        void *to);
/* Makes the slices of A, and of its factors. `approximation` is P, or NULL. */
rille_status rille_solver_analyse(rille_sparse_solver *solver, const rille_sparse *matrix,
                                  const rille_sparse *approximation, rille_error *err);

/* Starts a call on vectors of that shape, with the callbacks of its settings. It sets *entered,
 * which must be marked RILLE_ENTERED so that the call ends when it leaves scope. */
rille_status rille_solver_enter(rille_sparse_solver *solver, const rille_sparse_settings *opts,
                                rille_shape shape, rille_sparse_solver **entered, rille_error *err);
void rille_solver_leave(rille_sparse_solver **entered);
#define RILLE_ENTERED __attribute__((cleanup(rille_solver_leave)))

/* A new queue of work, which does not look at the solver's state. */
rille_queue rille_solver_queue(const rille_sparse_solver *solver, rille_error *err);
rille_status rille_solver_check_faults(rille_sparse_solver *solver, rille_faults faults,
                                       rille_error *err);
rille_status rille_solver_check_idle(const rille_sparse_solver *solver, rille_error *err);

/* One of the solver's vectors, in the caller's numbering. */
rille_vector rille_solver_vector(const rille_sparse_solver *solver, const void *data);
/* to = (A - W) x, in float64 if `to` is the vector `exact`. */
void rille_solver_operate(const rille_sparse_solver *solver, rille_queue *queue, const void *x,
                          void *to);
/* The job for the tasks on rows, whose scales are queued first if they are out of date. */
rille_rows_job rille_solver_rows(rille_sparse_solver *solver, rille_queue *queue);
/* to = inv(M) from */
void rille_solver_invert(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                         void *to);
/* Divides each row by the sum of its magnitudes, as those of the scaled residual are. */
void rille_solver_scale_rows(const rille_sparse_solver *solver, rille_queue *queue,
                             const void *from, void *to);

/* One of those three, from the caller's array to a new one. */
typedef void rille_solver_map(const rille_sparse_solver *, rille_queue *, const void *, void *);
rille_status rille_solver_apply(rille_sparse_solver *solver, rille_solver_map *map,
                                const rille_array *x, rille_array **out, rille_error *err);

#define RILLE_SLACK 1.1 /* the factor by which the true residual may exceed the goal */

/* How a solve has ended. Its members are the fields of SolveInfo in options.def. */
typedef struct {
    rille_stop stop;
    rille_way way;
    double iterations, check_iterations, reduction, true_reduction;
    double error; /* NaN if no bound was found */
    bool is_closed;
    bool is_nonlinear;    /* the caller's function gave another residual for x at its true scale */
    bool was_cut;         /* it was given up for being slow, and might yet have converged */
    bool is_final;        /* the cause of any failure is not the way */
    bool has_no_solution; /* even complete factors left a large residual, or a constant ran off */
    double imbalance;     /* if that is why it failed, the sum of b over that of |b|; else 0 */
    int restarts;
    rille_array *x, *history; /* references */
} rille_outcome;

static inline void rille_outcome_clear(rille_outcome *outcome) {
    RILLE_RELEASE(outcome->x, outcome->history);
    *outcome = (rille_outcome){0};
}
#define RILLE_OUTCOME __attribute__((cleanup(rille_outcome_clear)))

/* Solves for one right-hand side by the present way. Unless it is patient, it gives up once it is
 * too slow to reach its goal. */
rille_status rille_solver_attempt(rille_sparse_solver *solver, const rille_array *b,
                                  const rille_sparse_settings *opts, bool is_patient,
                                  rille_outcome *outcome, rille_error *err);
/* The same by each way in turn that is allowed. `has_limit` says that the caller has set
 * max_iterations. */
rille_status rille_solver_solve(rille_sparse_solver *solver, const rille_array *b,
                                const rille_sparse_settings *opts, bool has_limit,
                                rille_outcome *outcome, rille_error *err);

/* The solver has judged the system as it rounded or scaled it. This judges the caller's own. */
rille_status rille_outcome_judge_unrounded(rille_outcome *outcome, rille_sparse_solver *solver,
                                           const rille_array *b, const rille_sparse_settings *opts,
                                           rille_error *err);

/* Fills all but the time and the columns, with advice if the solve has failed. */
rille_status rille_outcome_record(const rille_outcome *outcome, const rille_sparse_solver *solver,
                                  rille_info *info, rille_error *err);

#endif
