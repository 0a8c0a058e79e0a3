/* The inside of a solver. All its vectors are in its own order of rows. */
#ifndef RILLE_SPARSE_SOLVER_H
#define RILLE_SPARSE_SOLVER_H

#include "sparse/multigrid.h"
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

struct rille_solver {
    rille_solver_opts opts;
    rille_solver_facts facts;
    rille_arena arena;
    rille_queue queue;
    rille_pattern pattern, approximate_pattern;
    bool single;
    bool has_matrix, has_factors; /* false after an update that failed */
    bool has_weights;             /* the caller's, for CPR */
    int64_t length;
    int32_t *position;

    rille_factor_job matrix;  /* its layout and blocks are A */
    rille_factor_job factors; /* whose blocks are A's own, where that is possible */
    rille_blocks swept;       /* what the sweeps read: those, or a copy in float32 */
    rille_wells *wells;

    rille_multigrid multigrid;
    rille_pressure_job pressure;
    void *rest; /* the residual that CPR leaves for ILU0 */

    rille_krylov_state *state;
    void *b, *x, *r, *z, *p, *v, *t, *shadow;
    void *best;          /* the iterate of BiCGSTAB or CG with the least residual */
    void *row_scales;    /* one over the sum of each row's magnitudes */
    bool has_row_scales; /* they are found when a solve first needs them */
    void *probe;         /* the right-hand side by which the condition is found */
    rille_condition condition;
    double *exact; /* (A - W) x, for the true residual */
    rille_gmres_job gmres;
    void *preconditioned; /* flexible GMRES's second basis */
    double *history;
    int64_t history_capacity;
};

rille_status rille_solver_analyse(rille_solver *solver, const rille_system *system,
                                  rille_error *err);

/* A new queue of work, which does not look at the solver's state. */
rille_queue rille_solver_queue(const rille_solver *solver, rille_error *err);
rille_status rille_solver_check_faults(rille_solver *solver, rille_faults faults, rille_error *err);
rille_status rille_solver_check_ready(const rille_solver *solver, rille_error *err);

/* One of the solver's vectors, in the caller's numbering. */
rille_vector rille_solver_vector(const rille_solver *solver, const void *data);
/* to = (A - W) x, in float64 if `to` is the vector `exact`. */
void rille_solver_operate(const rille_solver *solver, rille_queue *queue, const void *x, void *to);
/* The job for the tasks on rows, whose scales are queued first if they are out of date. */
rille_rows_job rille_solver_rows(rille_solver *solver, rille_queue *queue);
/* to = inv(M) from */
void rille_solver_invert(const rille_solver *solver, rille_queue *queue, const void *from,
                         void *to);

#endif
