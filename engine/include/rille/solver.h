/* Iterative solvers for (A - W) x = b, where W = C^T D^-1 B is what is left of a reservoir's wells
 * once their unknowns are eliminated. */
#ifndef RILLE_SOLVER_H
#define RILLE_SOLVER_H

#include "rille/sparse.h"
#include "rille/stop.h"

#define RILLE_MAX_WELL_WIDTH 8
#define RILLE_MAX_RESTART 500

/* Standard wells, or else one multisegment well. Each row is a well of the one kind, or a segment
 * of the other, and has `width` unknowns. The arrays may be on any device, and are copied. */
typedef struct {
    const rille_array *start;   /* [rows + 1]: where each row's perforations begin */
    const rille_array *cells;   /* [perforations] */
    const rille_array *c_cells; /* those of C, or NULL if they are the same */
    const rille_array *b, *c;   /* [perforations, width, block] */
    const rille_array *inverse; /* standard: [rows, width, width] */
    const rille_sparse *d;      /* multisegment: not inverted */
} rille_well_group;

typedef struct rille_wells rille_wells; /* opaque, reference counted */

/* The wells' unknowns are those of each group in turn. A singular D is RILLE_EINVAL. */
RILLE_API rille_status rille_wells_create(rille_context *context, const rille_well_group *groups,
                                          int count, int base, rille_wells **out, rille_error *err);
RILLE_API void rille_wells_release(rille_wells *wells); /* accepts NULL */

/* Each gives a new float64 vector: W x; b - C^T D^-1 b_well; and D^-1 (b_well - B x). */
RILLE_API rille_status rille_wells_multiply(rille_wells *wells, const rille_array *x,
                                            rille_array **out, rille_error *err);
RILLE_API rille_status rille_wells_reduce(rille_wells *wells, const rille_array *b,
                                          const rille_array *b_well, rille_array **out,
                                          rille_error *err);
RILLE_API rille_status rille_wells_recover(rille_wells *wells, const rille_array *x,
                                           const rille_array *b_well, rille_array **out,
                                           rille_error *err);

typedef enum { RILLE_BICGSTAB, RILLE_GMRES, RILLE_FGMRES, RILLE_CG } rille_method;
typedef enum { RILLE_ILU0, RILLE_DILU, RILLE_JACOBI, RILLE_CPR, RILLE_PLAIN } rille_preconditioner;
typedef enum { RILLE_NATURAL, RILLE_MULTICOLOUR, RILLE_RCM } rille_ordering;

typedef struct {
    rille_method method;
    rille_preconditioner preconditioner;
    rille_ordering ordering;
    const rille_array *permutation; /* block rows in the order of elimination, in place of that */
    const rille_array *partition; /* a label for each block row; M drops the blocks between them */
    int base;                     /* of the permutation */
    int restart;                  /* of GMRES */
    bool mixed;                   /* store a float64 matrix's factors in float32 */
    bool replace_zeros;           /* by 1e-15, on the scalar diagonal of the factors' copy */
    int pressure;                 /* CPR: its place in a block */
    double correction;            /* CPR: the factor on each coarse correction */
} rille_solver_opts;

RILLE_API rille_solver_opts rille_solver_defaults(void);

/* What may change from one update to the next. Whatever is NULL stays as it was. */
typedef struct {
    const rille_sparse *matrix;
    const rille_array *values;         /* in place of that: its values alone */
    const rille_sparse *approximation; /* P: what M is made from, in place of the matrix */
    const rille_array *weights;        /* CPR, with a matrix: in place of quasi-IMPES weights */
    rille_wells *wells;
    bool without_wells;
    bool aggregate; /* CPR: choose the aggregates afresh */
} rille_system;

typedef struct rille_solver rille_solver;

/* Analyses the patterns, and makes the first update. Drop it with rille_solver_destroy. */
RILLE_API rille_status rille_solver_create(const rille_system *system,
                                           const rille_solver_opts *opts, rille_solver **out,
                                           rille_error *err);
RILLE_API void rille_solver_destroy(rille_solver *solver); /* accepts NULL */

/* Another pattern is refused, and changes nothing. After a singular pivot, which is RILLE_EINVAL
 * too, the solver refuses work until it has new values. */
RILLE_API rille_status rille_solver_update(rille_solver *solver, const rille_system *system,
                                           rille_error *err);

#define RILLE_MAX_AMG_LEVELS 32

typedef struct {
    int64_t levels;         /* of the forward sweep */
    int64_t replaced_zeros; /* at the last update */
    int64_t bytes;          /* on the device */
    int amg_levels;
    int64_t amg_rows[RILLE_MAX_AMG_LEVELS];
    double analysis_seconds, aggregation_seconds, update_seconds;
} rille_solver_facts;

RILLE_API rille_solver_facts rille_solver_describe(const rille_solver *solver);

/* The scaled residual is b - (A - W) x with each row divided by the sum of its magnitudes. */
typedef enum {
    RILLE_RULE_ERROR,    /* as the next, and then until the estimated error of x is small too */
    RILLE_RULE_RESIDUAL, /* the scaled residual falls to the tolerance times that of x = 0 */
    RILLE_RULE_FLOW      /* OPM Flow's: the plain one falls to the tolerance times the guess's */
} rille_stopping_rule;

typedef struct {
    double tolerance;
    int max_iterations;
    rille_stopping_rule rule;
    double absolute_tolerance; /* a plain residual of this length ends a solve under any rule */
} rille_stopping;

/* Reductions are relative to the residual of x = 0, or under Flow's rule to that of the guess. */
typedef struct {
    rille_stop stop;
    double iterations;       /* BiCGSTAB counts in halves */
    double reduction;        /* of the residual that the rule tests, for the x that is returned */
    double true_reduction;   /* of the plain residual; both are recomputed from x in float64 */
    double error;            /* an estimated bound of |x - exact| / |x|; NaN if none was made */
    bool is_closed;          /* all rows sum to zero, so that error leaves out the mean of x */
    double check_iterations; /* spent on the probes that this estimate needs */
    int restarts;            /* of the method, from the true residual */
    double seconds;
    const double *history; /* the reduction after each step; valid until the next solve */
    int64_t steps;
} rille_solution;

/* `guess` may be NULL for zeros. Not converging is no failure: result->stop says why, and x is the
 * best iterate. */
RILLE_API rille_status rille_solver_solve(rille_solver *solver, const rille_array *b,
                                          const rille_array *guess, const rille_stopping *stopping,
                                          rille_array **x, rille_solution *result,
                                          rille_error *err);

/* (A - W) x; M^-1 x; and x with its rows divided as those of the scaled residual are. */
RILLE_API rille_status rille_solver_multiply(rille_solver *solver, const rille_array *x,
                                             rille_array **out, rille_error *err);
RILLE_API rille_status rille_solver_precondition(rille_solver *solver, const rille_array *x,
                                                 rille_array **out, rille_error *err);
RILLE_API rille_status rille_solver_scale_rows(rille_solver *solver, const rille_array *x,
                                               rille_array **out, rille_error *err);

#endif
