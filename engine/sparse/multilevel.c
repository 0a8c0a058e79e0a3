/* A solver's multigrid: on the whole matrix for "amg", or on CPR's pressure system. */
#include "expr/copy.h"
#include "sparse/cpr.h"
#include "sparse/solver.h"
#include <stdlib.h>

enum { MODES_FOR_UNKNOWN = 3 }; /* at most, as about a third of the nodes are coarse */

struct rille_multilevel {
    rille_multigrid multigrid;
    bool is_cpr;
    rille_cpr cpr;
    rille_plain own; /* the top level of "amg", which is the solver's A unless there is a P */
    double *b, *x;   /* its vectors, where the solver's are float32 */
};

static rille_status take_modes(rille_multigrid *multigrid, rille_sparse_solver *solver, int block,
                               rille_error *err) {
    const rille_array *given = solver->opts.near_null;
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *copy = NULL;
    multigrid->modes.count = block > 1 ? block : 0;
    if (!given) return RILLE_OK;
    const int64_t count = given->shape.rank > 1 ? given->shape.length[given->shape.rank - 1] : 1;
    if (count < 1 || count > RILLE_MOST_MODES || given->size != count * solver->length)
        return RILLE_INVALID(err, "near_null must be [%lld unknowns, 1 to %d modes], not %s",
                             (long long)solver->length, RILLE_MOST_MODES,
                             rille_shape_phrase(given->shape).text);
    if (count > (int64_t)MODES_FOR_UNKNOWN * block)
        return RILLE_INVALID(err,
                             "%lld modes are too many for blocks of %d, since a coarse level would "
                             "outgrow A; give A with a block for each node, as by A:tobsr(3)",
                             (long long)count, block);
    RILLE_TRY(rille_sparse_operand(given, solver->arena.context, RILLE_FLOAT64, given->size,
                                   "near_null", &packed, err));
    RILLE_TRY(rille_array_copy(packed, RILLE_FLOAT64, &copy, err));
    multigrid->modes.count = (int)count;
    return rille_arena_hold(&solver->arena, copy, &multigrid->modes.values, err);
}

static rille_status create_amg(rille_multilevel *self, rille_sparse_solver *solver,
                               const rille_sparse *p, rille_error *err) {
    rille_queue queue = rille_solver_queue(solver, err);
    self->own = solver->plain;
    if (p) RILLE_TRY(rille_plain_create(&solver->arena, &queue, p, &self->own));
    if (solver->single) RILLE_ROOM(&queue, &solver->arena, solver->length, &self->b);
    if (solver->single) RILLE_TRY(RILLE_ROOM(&queue, &solver->arena, solver->length, &self->x));
    return take_modes(&self->multigrid, solver, self->own.block, err);
}

rille_status rille_multilevel_create(rille_sparse_solver *solver, const rille_sparse *a,
                                     const rille_sparse *p, const rille_options *options,
                                     rille_error *err) {
    rille_sums *total;
    RILLE_TRY(RILLE_RESERVE(&solver->arena, 1, &total, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &solver->multilevel, err));
    rille_multilevel *self = solver->multilevel;
    self->is_cpr = solver->opts.preconditioner == rille_preconditioner_cpr;
    const bool wants_symmetry =
        solver->opts.method == rille_method_cg || solver->opts.method == rille_method_minres;
    self->multigrid = (rille_multigrid){{solver->arena.context},
                                        total,
                                        solver->opts.correction,
                                        .allowed = {!self->is_cpr, !wants_symmetry}};
    return self->is_cpr ? rille_cpr_create(&self->cpr, solver, a, options, total, err)
                        : create_amg(self, solver, p, err);
}

void rille_multilevel_destroy(rille_multilevel *self) {
    if (!self) return;
    rille_arena_clear(&self->multigrid.arena);
    rille_cpr_clear(&self->cpr);
    free(self);
}

rille_status rille_multilevel_check(const rille_sparse_solver *solver,
                                    const rille_system_change *change, rille_error *err) {
    const rille_array *weights = change->opts->weights;
    RILLE_OWNED rille_array *packed = NULL;
    if (!weights) return RILLE_OK;
    if (!change->values || !solver->multilevel || !solver->multilevel->is_cpr)
        return RILLE_INVALID(err, "weights are for CPR, and come with the matrix's values");
    return rille_sparse_operand(weights, solver->arena.context, RILLE_FLOAT64, solver->length,
                                "weights", &packed, err);
}

/* Bad values must not replace a good set-up. */
static rille_status check_values(rille_sparse_solver *solver, rille_queue *queue) {
    const rille_multilevel *self = solver->multilevel;
    const rille_plain_job job = {self->own.matrix, .faults = solver->matrix.faults};
    rille_faults faults;
    if (!self->is_cpr) RILLE_QUEUE_AMG(queue, check_diagonal, &job, job.matrix.rows);
    RILLE_TRY(rille_queue_download(queue, &faults, job.faults, sizeof faults));
    if (self->is_cpr || !faults.singular)
        return rille_solver_check_faults(solver, faults, queue->err);
    return RILLE_INVALID(queue->err,
                         "row %d has a zero on the diagonal, or NaN or infinity, so "
                         "\"amg\" cannot smooth it",
                         INT32_MAX - faults.singular + 1);
}

rille_status rille_multilevel_update(rille_sparse_solver *solver, rille_queue *queue,
                                     const rille_system_change *change) {
    rille_multilevel *self = solver->multilevel;
    rille_multigrid *multigrid = &self->multigrid;
    const rille_array *of_amg =
        solver->approximate_pattern.start ? change->approximate : change->values;
    const bool is_new = self->is_cpr ? change->values || change->has_wells : of_amg != NULL;
    bool is_stale = change->opts->aggregate || multigrid->count == 0;
    if (!is_new && !is_stale) return queue->status;
    if (self->is_cpr && rille_cpr_needs_pattern(&self->cpr, solver))
        multigrid->count = 0, is_stale = true;
    if (self->is_cpr)
        RILLE_TRY(rille_cpr_update(&self->cpr, solver, queue, change));
    else if (change->approximate)
        rille_plain_load(&self->own, queue, change->approximate);
    if (!is_stale) RILLE_TRY(rille_multigrid_is_stale(multigrid, queue, &is_stale));
    if (is_stale || !self->is_cpr) RILLE_TRY(check_values(solver, queue));
    if (!is_stale) return rille_multigrid_refresh(multigrid, queue);
    const rille_level_matrix whole = {self->own.matrix, self->own.entries, self->own.block};
    return rille_multigrid_set_up(multigrid, queue, self->is_cpr ? self->cpr.top : whole);
}

void rille_multilevel_apply(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                            void *to) {
    const rille_multilevel *self = solver->multilevel;
    if (self->is_cpr) {
        rille_cpr_apply(&self->cpr, &self->multigrid, solver, queue, from, to);
    } else if (solver->single) {
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{self->b}, {(void *)from, true}},
                    solver->length);
        rille_multigrid_cycle(&self->multigrid, queue, self->b, self->x);
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{to, true}, {self->x}}, solver->length);
    } else {
        rille_multigrid_cycle(&self->multigrid, queue, from, to);
    }
}

rille_status rille_multilevel_describe(const rille_multilevel *self, rille_info *facts,
                                       int64_t *bytes, rille_error *err) {
    static const rille_multilevel none;
    if (!self) self = &none;
    const rille_multigrid *multigrid = &self->multigrid;
    int64_t rows[RILLE_MOST_AMG_LEVELS];
    for (int k = 0; k < multigrid->count; k++) rows[k] = multigrid->levels[k].matrix.csr.rows;
    *bytes = multigrid->arena.bytes + self->cpr.system.bytes;
    rille_info_set_number(facts, "aggregation_seconds", multigrid->setup_seconds);
    rille_info_set_number(facts, "setups", (double)multigrid->setups);
    if (self->is_cpr) rille_info_set_number(facts, "pressure", self->cpr.weighing.pressure);
    return rille_info_set_list(facts, "amg_rows", RILLE_INT64, multigrid->count, rows, err);
}
