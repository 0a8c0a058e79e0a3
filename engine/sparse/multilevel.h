/* The preconditioners that use a multigrid: AMG, and CPR, whose first stage it is. */
#ifndef RILLE_SPARSE_MULTILEVEL_H
#define RILLE_SPARSE_MULTILEVEL_H

#include "sparse/csr.h"
#include "sparse/settings.h"

typedef struct rille_multilevel rille_multilevel;

/* What an update has brought. The arrays are on the device, and NULL where nothing is new. */
typedef struct {
    const rille_array *values;      /* A's, of the solver's type */
    const rille_array *approximate; /* P's, likewise */
    bool has_wells;                 /* the solver's wells have been replaced or removed */
    const rille_sparse_settings *opts;
} rille_system_change;

/* Sets the solver's `multilevel`, once its matrix and its vectors have been made. */
rille_status rille_multilevel_create(rille_sparse_solver *solver, const rille_sparse *a,
                                     const rille_sparse *p, const rille_options *options,
                                     rille_error *err);
void rille_multilevel_destroy(rille_multilevel *self);
/* Checks an update's options, before anything is changed. The solver may have no multigrid. */
rille_status rille_multilevel_check(const rille_sparse_solver *solver,
                                    const rille_system_change *change, rille_error *err);
/* Comes after A and any incomplete factors have taken the change. */
rille_status rille_multilevel_update(rille_sparse_solver *solver, rille_queue *queue,
                                     const rille_system_change *change);
/* to = inv(M) from. It only queues kernels, and they are the same until the next update. */
void rille_multilevel_apply(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                            void *to);
/* Fills its fields of SolverFacts, and gives its bytes. `self` may be NULL. */
rille_status rille_multilevel_describe(const rille_multilevel *self, rille_info *facts,
                                       int64_t *bytes, rille_error *err);

#endif
