/* The inside of a solver. All its vectors are in its own order of rows. */
#ifndef RILLE_SPARSE_SOLVER_H
#define RILLE_SPARSE_SOLVER_H

#include "sparse/multilevel.h"
#include "sparse/plain.h"
#include "sparse/settings.h"
#include "sparse/wells.h"

/* What a later matrix must match. */
typedef struct {
    rille_array *start, *column;
} rille_pattern;

/* What probing has shown of the system as it is now; see condition.c. */
typedef struct {
    int64_t most_steps; /* that a probe was allowed; 0 if there has been none */
    rille_stop stop;
    double gain;      /* the most error in x that a scaled residual of 1 can hide */
    bool is_monotone; /* an M-matrix, whose gain is for the residual's largest element */
    bool is_closed;   /* every row sums to zero */
} rille_condition;

/* The caller's own A and M, for as long as one call lasts. */
typedef struct {
    rille_bound_map multiply, precondition;
    rille_array *x, *y; /* what they read and write, in the caller's order; NULL without them */
} rille_callbacks;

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

    rille_factor_job matrix;  /* its layout and blocks are A */
    rille_factor_job factors; /* whose blocks are A's own, where that is possible */
    rille_blocks swept;       /* what the sweeps read: those, or a copy in float32 */
    rille_wells *wells;       /* a reference, or NULL */
    rille_sparse *unrounded;  /* the caller's float64 matrix, if the solver rounds that */

    rille_plain plain; /* A, in place of slices; `matrix` then has only its sizes and faults */
    rille_multilevel *multilevel; /* NULL unless M is AMG or CPR */

    rille_krylov_state *state; /* on the device */
    void *b, *x, *r;           /* right-hand side, iterate and residual, times state->scale */
    void *z, *p, *v, *t;       /* inv(M) of a vector; the direction; the products of A with z */
    void *shadow;              /* BiCGSTAB's first residual */
    void *best;                /* the iterate of BiCGSTAB or CG with the least residual */
    void *row_scales;          /* one over the sum of each row's magnitudes */
    bool has_row_scales;       /* they are found when a solve first needs them */
    void *probe;               /* the right-hand side by which the condition is found */
    rille_condition condition;
    double *exact; /* (A - W) x, for the true residual */
    rille_gmres_job gmres;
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
    double iterations, check_iterations, reduction, true_reduction;
    double error; /* NaN if no bound was found */
    bool is_closed;
    bool is_nonlinear; /* the caller's function gave another residual for x at its true scale */
    int restarts;
    int64_t steps; /* in the solver's history */
} rille_outcome;

/* The solver has judged the system as it rounded or scaled it. This judges the caller's own. */
rille_status rille_outcome_judge_unrounded(rille_outcome *outcome, rille_sparse_solver *solver,
                                           const rille_array *b, const rille_array *x,
                                           const rille_sparse_settings *opts, rille_error *err);

/* Fills all but the history and the time, with advice if the solve has failed. */
void rille_outcome_record(const rille_outcome *outcome, const rille_sparse_solver *solver,
                          rille_info *info);

#endif
