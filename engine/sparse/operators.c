/* Applying a solver's operator and its preconditioner. */
#include "sparse/solver.h"

rille_vector rille_solver_vector(const rille_solver *solver, const void *data) {
    const rille_slicing *layout = &solver->matrix.layout;
    return (rille_vector){(void *)data,        solver->single && data != solver->exact,
                          layout->interleaved, layout->rows,
                          layout->block,       solver->position};
}

void rille_solver_operate(const rille_solver *solver, rille_queue *queue, const void *x, void *to) {
    const rille_vector result = rille_solver_vector(solver, to);
    RILLE_QUEUE(
        queue, multiply,
        &(rille_product_job){solver->matrix.layout, solver->matrix.blocks, x, to, result.single});
    if (solver->wells)
        rille_wells_add(solver->wells, queue, -1, rille_solver_vector(solver, x), result);
}

static void sweep(const rille_solver *solver, rille_queue *queue, const void *from, void *to) {
    const rille_factor_job *factors = &solver->factors;
    RILLE_QUEUE(queue, sweep,
                &(rille_sweep_job){factors->layout, solver->swept, solver->single, from,
                                   factors->between, to, factors->faults});
}

/* The pressure is solved for first, and ILU0 takes the residual that this leaves. */
static void apply_cpr(const rille_solver *solver, rille_queue *queue, const void *from, void *to) {
    rille_pressure_job job = solver->pressure;
    job.vector = (void *)from;
    RILLE_QUEUE(queue, weigh_vector, &job, job.top.matrix.rows);
    rille_multigrid_cycle(&solver->multigrid, queue);
    RILLE_QUEUE(queue, multiply,
                &(rille_product_job){job.matrix.layout, job.matrix.blocks, from, solver->rest,
                                     solver->single, job.top.x, job.pressure});
    sweep(solver, queue, solver->rest, to);
    job.vector = to;
    RILLE_QUEUE(queue, add_pressure, &job, job.top.matrix.rows);
}

void rille_solver_invert(const rille_solver *solver, rille_queue *queue, const void *from,
                         void *to) {
    if (solver->opts.preconditioner == RILLE_PLAIN)
        RILLE_QUEUE(queue, copy,
                    &(rille_copy_job){{to, solver->single}, {(void *)from, solver->single}},
                    solver->length);
    else
        (solver->opts.preconditioner == RILLE_CPR ? apply_cpr : sweep)(solver, queue, from, to);
}

/* W is never formed, so the sizes of its rows come from two products: with ones, and with noise in
 * case those cancel. */
static void add_wells_to_rows(const rille_solver *solver, rille_queue *queue, rille_rows_job job) {
    const rille_vector from = rille_solver_vector(solver, solver->z),
                       to = rille_solver_vector(solver, solver->exact);
    job.x = solver->exact;
    for (int spread = 0; spread < 2; spread++) {
        RILLE_QUEUE(queue, start_trial, &(rille_trial_job){from, 1 - spread, spread},
                    solver->length);
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{solver->exact}}, solver->length);
        rille_wells_add(solver->wells, queue, 1, from, to);
        RILLE_QUEUE(queue, widen_rows, &job, solver->length);
    }
}

rille_rows_job rille_solver_rows(rille_solver *solver, rille_queue *queue) {
    const rille_rows_job job = {solver->matrix.layout,
                                solver->matrix.blocks,
                                solver->row_scales,
                                solver->state,
                                solver->x,
                                .has_wells = solver->wells != NULL};
    if (solver->has_row_scales) return job;
    RILLE_QUEUE(queue, find_row_scales, &job, solver->length);
    if (solver->wells) add_wells_to_rows(solver, queue, job);
    solver->has_row_scales = queue->status == RILLE_OK;
    return job;
}

static void scale_rows(const rille_solver *solver, rille_queue *queue, const void *from, void *to) {
    RILLE_QUEUE(
        queue, scale_rows,
        &(rille_rows_job){
            .blocks = solver->matrix.blocks, .scales = solver->row_scales, .x = from, .to = to},
        solver->length);
}

typedef void linear_map(const rille_solver *, rille_queue *, const void *, void *);

static rille_status apply(rille_solver *solver, linear_map *map, const rille_array *x,
                          rille_array **out, rille_error *err) {
    rille_queue queue = rille_solver_queue(solver, err);
    const rille_dtype dtype = solver->single ? RILLE_FLOAT32 : RILLE_FLOAT64;
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *y = NULL;
    rille_faults faults;
    RILLE_TRY(rille_solver_check_ready(solver, err));
    RILLE_TRY(
        rille_sparse_operand(x, queue.context, dtype, solver->length, "the vector", &packed, err));
    RILLE_TRY(rille_array_create(queue.context, dtype, x->shape, &y, err));
    RILLE_QUEUE(
        &queue, copy,
        &(rille_copy_job){rille_solver_vector(solver, solver->r), {packed->data, solver->single}},
        solver->length);
    if (map == scale_rows) rille_solver_rows(solver, &queue);
    map(solver, &queue, solver->r, solver->z);
    RILLE_QUEUE(
        &queue, copy,
        &(rille_copy_job){{y->data, solver->single}, rille_solver_vector(solver, solver->z)},
        solver->length);
    RILLE_TRY(rille_queue_download(&queue, &faults, &solver->state->faults, sizeof faults));
    RILLE_TRY(rille_solver_check_faults(solver, faults, err));
    return rille_array_give(&y, out);
}

rille_status rille_solver_multiply(rille_solver *solver, const rille_array *x, rille_array **out,
                                   rille_error *err) {
    return apply(solver, rille_solver_operate, x, out, err);
}

rille_status rille_solver_precondition(rille_solver *solver, const rille_array *x,
                                       rille_array **out, rille_error *err) {
    return apply(solver, rille_solver_invert, x, out, err);
}

rille_status rille_solver_scale_rows(rille_solver *solver, const rille_array *x, rille_array **out,
                                     rille_error *err) {
    return apply(solver, scale_rows, x, out, err);
}
