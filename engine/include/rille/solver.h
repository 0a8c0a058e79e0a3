/* Solvers for (A - W) x = b, where W = C^T D^-1 B is what is left of a reservoir's wells
 * once their unknowns are eliminated. */
#ifndef RILLE_SOLVER_H
#define RILLE_SOLVER_H

#include "rille/info.h"
#include "rille/options.h"
#include "rille/sparse.h"

#define RILLE_SPARSE_MAX_WELL_WIDTH 8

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

/* The options below are those of the module "sparse". These two set its "P" and its "wells", which
 * NULL removes. The object need last only until the call that takes the options has returned. */
RILLE_API rille_status rille_options_set_sparse(rille_options *options, const char *name,
                                                const rille_sparse *matrix, rille_error *err);
RILLE_API rille_status rille_options_set_wells(rille_options *options, const char *name,
                                               rille_wells *wells, rille_error *err);

typedef struct rille_sparse_solver rille_sparse_solver; /* opaque */

/* Analyses the pattern and factorises the matrix, in its context. A method or preconditioner that
 * the options do not name is chosen from the matrix, and may be replaced where it fails. Options
 * that a solve takes become the defaults of its solves. Drop it with rille_sparse_solver_destroy,
 * which accepts NULL. */
RILLE_API rille_status rille_sparse_solver_create(const rille_sparse *matrix,
                                                  const rille_options *options,
                                                  rille_sparse_solver **out, rille_error *err);
/* The same for an operator on `size` unknowns that is known only by the option "multiply". */
RILLE_API rille_status rille_sparse_solver_create_matrix_free(rille_context *context, int64_t size,
                                                              const rille_options *options,
                                                              rille_sparse_solver **out,
                                                              rille_error *err);
RILLE_API void rille_sparse_solver_destroy(rille_sparse_solver *solver);

/* Takes a new matrix, or else its `values` alone. Both are NULL to change only what the options
 * name. Another pattern is refused, and changes nothing. After a singular pivot, which is
 * RILLE_EINVAL too, the solver refuses work until it has new values. */
RILLE_API rille_status rille_sparse_solver_update(rille_sparse_solver *solver,
                                                  const rille_sparse *matrix,
                                                  const rille_array *values,
                                                  const rille_options *options, rille_error *err);

/* Fills a record with the fields that a solver has in Lua. */
RILLE_API rille_status rille_sparse_solver_describe(const rille_sparse_solver *solver,
                                                    rille_info *facts, rille_error *err);

/* Solves into x, which has the shape of b and the solver's type, and may be b or the guess itself.
 * A b of shape [unknowns, k] holds k right-hand sides.
 * Not converging is no failure: the record says why it stopped, and x is the best iterate. After a
 * failure x is unchanged. */
RILLE_API rille_status rille_sparse_solve(rille_sparse_solver *solver, const rille_array *b,
                                          rille_array *x, const rille_options *options,
                                          rille_info *info, rille_error *err);

/* Each gives a new array: (A - W) x, and M^-1 x. Their options are "multiply" and "precondition".
 */
RILLE_API rille_status rille_sparse_solver_multiply(rille_sparse_solver *solver,
                                                    const rille_array *x,
                                                    const rille_options *options, rille_array **out,
                                                    rille_error *err);
RILLE_API rille_status rille_sparse_solver_precondition(rille_sparse_solver *solver,
                                                        const rille_array *x,
                                                        const rille_options *options,
                                                        rille_array **out, rille_error *err);

#endif
