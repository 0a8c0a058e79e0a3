#include "sparse/multigrid.h"
#include "sparse/solver.h"
#include <stdlib.h>

struct rille_multilevel {
    rille_multigrid multigrid;
    rille_pressure_job pressure;
    void *rest;
    bool has_weights;
    int setups;
};

static rille_status check_cpr(const rille_sparse *a, const rille_options *options,
                              const rille_sparse_settings *opts, rille_error *err) {
    const int first = rille_options_first(options);
    if (a->block > 1 && !rille_options_has(options, "pressure"))
        return RILLE_INVALID(
            err, "CPR needs the option 'pressure': its place in a block, %d in OPM Flow's dumps",
            first + 1);
    if (opts->method == rille_method_cg)
        return RILLE_INVALID(err, "CPR is not symmetric, so CG cannot use it");
    if (opts->pressure < a->block) return RILLE_OK;
    return RILLE_INVALID(err, "pressure is its place in a block, from %d to %d", first,
                         first + a->block - 1);
}

rille_status rille_multilevel_create(rille_sparse_solver *solver, const rille_sparse *a,
                                     RILLE_UNUSED const rille_sparse *p,
                                     const rille_options *options, rille_error *err) {
    rille_arena *arena = &solver->arena;
    const rille_csr pattern = rille_csr_of(a);
    if (!solver->plain.matrix.start) RILLE_TRY(check_cpr(a, options, &solver->opts, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &solver->multilevel, err));
    rille_multilevel *self = solver->multilevel;
    RILLE_TRY(rille_multigrid_create(&self->multigrid, arena, &pattern, 1.5, err));
    self->pressure =
        (rille_pressure_job){self->multigrid.levels[0], .pressure = solver->opts.pressure};
    RILLE_TRY(RILLE_TAKE(arena, solver->length, &self->pressure.weights, err));
    RILLE_TRY(RILLE_TAKE(arena, pattern.rows, &self->pressure.ordered, err));
    return rille_arena_take(arena, solver->length, 8, &self->rest, err);
}

void rille_multilevel_destroy(rille_multilevel *self) {
    if (self) rille_arena_clear(&self->multigrid.coarse);
    free(self);
}

rille_status rille_multilevel_check(const rille_sparse_solver *solver,
                                    const rille_system_change *change, rille_error *err) {
    if (change->opts->weights && (!change->values || !solver->multilevel))
        return RILLE_INVALID(err, "weights are for CPR, and come with the matrix's values");
    return RILLE_OK;
}

rille_status rille_multilevel_update(rille_sparse_solver *solver, rille_queue *queue,
                                     const rille_system_change *change) {
    rille_multilevel *self = solver->multilevel;
    rille_pressure_job job = self->pressure;
    RILLE_OWNED rille_array *weights = NULL;
    if (!change->values) return RILLE_OK;
    job.values = change->values->data, job.vector = rille_solver_vector(solver, solver->x);
    self->has_weights |= change->opts->weights != NULL;
    if (change->opts->weights) {
        RILLE_TRY(rille_sparse_operand(change->opts->weights, queue->context, RILLE_FLOAT64,
                                       solver->length, "weights", &weights, queue->err));
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{job.weights}, {weights->data}}, solver->length);
    }
    if (!self->has_weights) RILLE_QUEUE_AMG(queue, find_weights, &job, job.top.matrix.rows);
    RILLE_QUEUE_AMG(queue, weigh_matrix, &job, job.top.matrix.rows, 4);
    if (change->opts->aggregate || self->multigrid.count == 0)
        RILLE_TRY(rille_multigrid_aggregate(&self->multigrid, queue));
    rille_multigrid_update(&self->multigrid, queue);
    return queue->status;
}

void rille_multilevel_apply(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                            void *to) {
    const rille_multilevel *self = solver->multilevel;
    rille_pressure_job job = self->pressure;
    job.vector = rille_solver_vector(solver, from);
    RILLE_QUEUE_AMG(queue, weigh_vector, &job, job.top.matrix.rows);
    rille_multigrid_cycle(&self->multigrid, queue);
    if (solver->plain.matrix.start) {
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{to, solver->single}, {job.top.x}},
                    job.top.matrix.rows);
        return;
    }
    RILLE_QUEUE_AMG(queue, order_pressure, &job, job.top.matrix.rows);
    RILLE_QUEUE(queue, multiply,
                &(rille_product_job){solver->matrix.layout, solver->matrix.blocks, from, self->rest,
                                     solver->single, job.ordered, job.pressure});
    rille_solver_sweep(solver, queue, self->rest, to);
    job.vector.data = to;
    RILLE_QUEUE_AMG(queue, add_pressure, &job, job.top.matrix.rows);
}

rille_status rille_multilevel_describe(const rille_multilevel *self, rille_info *facts,
                                       int64_t *bytes, rille_error *err) {
    int64_t rows[RILLE_MOST_AMG_LEVELS];
    const int count = self ? self->multigrid.count : 0;
    for (int k = 0; k < count; k++) rows[k] = self->multigrid.levels[k].matrix.rows;
    *bytes = self ? self->multigrid.coarse.bytes : 0;
    rille_info_set_number(facts, "aggregation_seconds", 0);
    rille_info_set_number(facts, "setups", 0);
    return rille_info_set_list(facts, "amg_rows", RILLE_INT64, count, rows, err);
}
