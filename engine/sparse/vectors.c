/* The vectors of a solver's method. None is read before it is written. */
#include "sparse/solver.h"

#define DIRECT_RESTART 6 /* complete factors seldom need a second step */

static rille_status reserve(rille_sparse_solver *self, int64_t count, void *pointer,
                            rille_error *err) {
    return rille_arena_reserve(&self->arena, count * self->length, self->single ? 4 : 8, pointer,
                               err);
}

static rille_status reserve_each(rille_sparse_solver *self, void **const *vectors,
                                 rille_error *err) {
    for (; *vectors; vectors++) RILLE_TRY(reserve(self, 1, *vectors, err));
    return RILLE_OK;
}
#define RESERVE_EACH(self, err, ...) reserve_each(self, (void **[]){__VA_ARGS__, NULL}, err)

static rille_status prepare_gmres(rille_sparse_solver *self, rille_error *err) {
    rille_arena *arena = &self->arena;
    rille_gmres_job *job = &self->gmres;
    const int method = self->opts.method;
    const int64_t restart = method == rille_method_direct ? DIRECT_RESTART : self->opts.restart;
    *job = (rille_gmres_job){self->state, self->single, .restart = (int)restart,
                             .length = self->length, .w = self->r};
    double **lists[] = {&job->weights, &job->cosines, &job->sines, &job->rotated};
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++)
        RILLE_TRY(RILLE_TAKE(arena, restart + 1, lists[k], err));
    RILLE_TRY(RILLE_TAKE(arena, restart * restart, &job->triangle, err));
    if (method != rille_method_gmres) RILLE_TRY(reserve(self, restart, &self->preconditioned, err));
    RILLE_TRY(reserve(self, restart, &job->basis, err));
    return reserve(self, 1, &self->z, err);
}

static rille_status prepare_minres(rille_sparse_solver *self, rille_error *err) {
    rille_minres_job *job = &self->minres;
    *job = (rille_minres_job){self->state, .single = self->single, .x = self->x, .r = self->r,
                              .v = self->v};
    RILLE_TRY(RESERVE_EACH(self, err, &job->z, &job->t, &job->old_v, &job->w, &job->old_w));
    self->z = job->z;
    return RILLE_TAKE(&self->arena, 1, &job->scalars, err);
}

static rille_status prepare_method(rille_sparse_solver *self, rille_error *err) {
    switch (self->opts.method) {
    case rille_method_bicgstab:
        return RESERVE_EACH(self, err, &self->z, &self->p, &self->best, &self->t, &self->shadow);
    case rille_method_cg:
        self->z = self->v; /* z has gone into p before v is formed */
        return RESERVE_EACH(self, err, &self->p, &self->best);
    case rille_method_minres: return prepare_minres(self, err);
    default: return prepare_gmres(self, err);
    }
}

rille_status rille_solver_prepare_vectors(rille_sparse_solver *self, rille_error *err) {
    rille_arena *arena = &self->arena;
    RILLE_TRY(RILLE_TAKE(arena, 1, &self->state, err));
    RILLE_TRY(RESERVE_EACH(self, err, &self->b, &self->x, &self->r, &self->v, &self->row_scales));
    self->exact = self->v;
    if (self->single) RILLE_TRY(RILLE_RESERVE(arena, self->length, &self->exact, err));
    RILLE_TRY(prepare_method(self, err));
    const int64_t sums = rille_larger(self->gmres.restart, 1);
    RILLE_TRY(RILLE_RESERVE(arena, sums * RILLE_MOST_PARTS, &self->queue.parts, err));
    return RILLE_TAKE(arena, sums, &self->queue.arrivals, err);
}
