/* The vectors of a solver's method. */
#include "sparse/solver.h"

static rille_status prepare_gmres(rille_sparse_solver *self, size_t bytes, rille_error *err) {
    rille_arena *arena = &self->arena;
    rille_gmres_job *job = &self->gmres;
    const int64_t restart = self->opts.restart;
    *job = (rille_gmres_job){self->state, self->single, .restart = (int)restart,
                             .length = self->length, .w = self->r};
    double **lists[] = {&job->weights, &job->cosines, &job->sines, &job->rotated};
    for (int k = 0; k < RILLE_COUNT_OF(lists); k++)
        RILLE_TRY(RILLE_TAKE(arena, restart + 1, lists[k], err));
    RILLE_TRY(RILLE_TAKE(arena, restart * restart, &job->triangle, err));
    if (self->opts.method == rille_method_fgmres)
        RILLE_TRY(
            rille_arena_take(arena, restart * self->length, bytes, &self->preconditioned, err));
    return rille_arena_take(arena, restart * self->length, bytes, &job->basis, err);
}

rille_status rille_solver_prepare_vectors(rille_sparse_solver *self, rille_error *err) {
    rille_arena *arena = &self->arena;
    const int method = self->opts.method;
    const bool is_gmres = method == rille_method_gmres || method == rille_method_fgmres;
    const size_t bytes = self->single ? 4 : 8;
    const int sums = is_gmres ? self->opts.restart : 1;
    void **vectors[] = {&self->b,    &self->x,          &self->r,     &self->z,
                        &self->v,    &self->row_scales, &self->probe, &self->p,
                        &self->best, &self->t,          &self->shadow};
    for (int k = 0; k < (is_gmres ? 7 : method == rille_method_cg ? 9 : 11); k++)
        RILLE_TRY(rille_arena_take(arena, self->length, bytes, vectors[k], err));
    self->exact = self->v;
    if (self->single) RILLE_TRY(RILLE_TAKE(arena, self->length, &self->exact, err));
    RILLE_TRY(RILLE_TAKE(arena, (int64_t)sums * RILLE_MOST_PARTS, &self->queue.parts, err));
    RILLE_TRY(RILLE_TAKE(arena, sums, &self->queue.arrivals, err));
    RILLE_TRY(RILLE_TAKE(arena, 1, &self->state, err));
    return is_gmres ? prepare_gmres(self, bytes, err) : RILLE_OK;
}
