/* Applying a solver's operator and its preconditioner. */
#include "sparse/solver.h"

rille_vector rille_solver_vector(const rille_sparse_solver *solver, const void *data) {
    const rille_slicing *layout = &solver->matrix.layout;
    return (rille_vector){(void *)data,        solver->single && data != solver->exact,
                          layout->interleaved, layout->rows,
                          layout->block,       solver->position};
}

static rille_status check_callbacks(const rille_sparse_solver *solver,
                                    const rille_sparse_settings *opts, rille_error *err) {
    if (solver->is_matrix_free && !opts->multiply.apply)
        return RILLE_INVALID(err, "a solver without a matrix needs the option 'multiply'");
    if (opts->multiply.apply && solver->single)
        return RILLE_INVALID(err, "with 'multiply' the solver must work in float64, since the "
                                  "error of x is found from exact products");
    if (opts->precondition.apply && solver->direct)
        return RILLE_INVALID(err, "the method 'direct' takes no 'precondition'");
    if (opts->precondition.apply && opts->preconditioner != rille_preconditioner_none)
        return RILLE_INVALID(err, "'precondition' needs a solver whose preconditioner is 'none'");
    if (opts->precondition.apply && solver->approximate_pattern.start)
        return RILLE_INVALID(err, "give either 'precondition' or 'P', since each defines M");
    return RILLE_OK;
}

/* The caller's operator may differ at each call, so nothing that was learnt of it is kept. */
static void forget_operator(rille_sparse_solver *solver) {
    if (!solver->callbacks.multiply.apply) return;
    solver->has_row_scales = false;
    solver->condition = (rille_condition){0};
}

rille_status rille_solver_enter(rille_sparse_solver *solver, const rille_sparse_settings *opts,
                                rille_shape shape, rille_sparse_solver **entered,
                                rille_error *err) {
    RILLE_TRY(rille_solver_check_idle(solver, err));
    if (solver->choice.matrix) { /* an error cut a change of way short */
        RILLE_TRY(rille_solver_build(solver, solver->choice.matrix, rille_solver_way(solver), err));
        rille_solver_end_change(solver);
    }
    if (!solver->has_matrix || !solver->has_factors)
        return RILLE_INVALID(err,
                             "the solver's last update failed; update it with new values first");
    RILLE_TRY(check_callbacks(solver, opts, err));
    *entered = solver;
    solver->is_busy = true;
    rille_callbacks *own = &solver->callbacks;
    *own = (rille_callbacks){opts->multiply, opts->precondition};
    forget_operator(solver);
    if (!own->multiply.apply && !own->precondition.apply) return RILLE_OK;
    rille_context *context = solver->arena.context;
    RILLE_TRY(rille_array_create(context, rille_solver_dtype(solver), shape, &own->x, err));
    if (own->x->size != solver->length)
        return RILLE_INVALID(err, "the vector has %lld elements, but needs %lld",
                             (long long)own->x->size, (long long)solver->length);
    return rille_array_create(context, rille_solver_dtype(solver), shape, &own->y, err);
}

void rille_solver_leave(rille_sparse_solver **entered) {
    rille_sparse_solver *solver = *entered;
    if (!solver) return;
    forget_operator(solver);
    RILLE_RELEASE(solver->callbacks.x, solver->callbacks.y);
    solver->callbacks = (rille_callbacks){0};
    solver->is_busy = false;
    if (solver->is_abandoned) rille_sparse_solver_destroy(solver);
}

/* Once a method has ended its copies do nothing, so the callback then sees an earlier vector. */
static void call_back(const rille_sparse_solver *solver, rille_bound_map map, rille_queue *queue,
                      const void *from, void *to) {
    const rille_callbacks *own = &solver->callbacks;
    RILLE_ASSERT(own->x->size == solver->length);
    const rille_vector x = {own->x->data, solver->single}, y = {own->y->data, solver->single};
    RILLE_QUEUE(queue, copy, &(rille_copy_job){x, rille_solver_vector(solver, from)},
                solver->length);
    if (queue->status == RILLE_OK)
        queue->status = map.apply(own->x, own->y, map.user, rille_error_for_callback(queue->err));
    RILLE_QUEUE(queue, copy, &(rille_copy_job){rille_solver_vector(solver, to), y}, solver->length);
}

void rille_solver_operate(const rille_sparse_solver *solver, rille_queue *queue, const void *x,
                          void *to) {
    const rille_vector result = rille_solver_vector(solver, to);
    if (solver->callbacks.multiply.apply)
        call_back(solver, solver->callbacks.multiply, queue, x, to);
    else if (solver->plain.matrix.start)
        rille_plain_multiply(&solver->plain, queue, rille_solver_vector(solver, x), result);
    else
        RILLE_QUEUE(queue, multiply,
                    &(rille_product_job){solver->matrix.layout, solver->matrix.blocks, x, to,
                                         result.single});
    if (solver->wells)
        rille_wells_add(solver->wells, queue, -1, rille_solver_vector(solver, x), result);
}

void rille_solver_invert(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                         void *to) {
    if (solver->callbacks.precondition.apply)
        call_back(solver, solver->callbacks.precondition, queue, from, to);
    else if (solver->direct)
        rille_direct_apply(solver, queue, from, to);
    else if (solver->scaling)
        RILLE_QUEUE_SOLVER(
            queue, apply_scaling,
            &(rille_scaling_job){.scales = solver->scaling, solver->single, from, to},
            solver->length);
    else if (solver->opts.preconditioner == rille_preconditioner_none)
        RILLE_QUEUE(queue, copy,
                    &(rille_copy_job){{to, solver->single}, {(void *)from, solver->single}},
                    solver->length);
    else
        (solver->multilevel ? rille_multilevel_apply : rille_solver_sweep)(solver, queue, from, to);
}

/* Neither W nor the caller's operator is ever formed, so the sizes of their rows come from
 * products: with ones, and with noise in case those cancel. This adds those of one. */
static void widen_rows(const rille_sparse_solver *solver, rille_queue *queue, rille_rows_job job,
                       rille_trial_job trial) {
    void *x = solver->z == solver->exact ? solver->p : solver->z;
    trial.x = rille_solver_vector(solver, x);
    RILLE_QUEUE(queue, start_trial, &trial, solver->length);
    if (solver->callbacks.multiply.apply) {
        rille_solver_operate(solver, queue, x, solver->exact);
    } else {
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{solver->exact}}, solver->length);
        rille_wells_add(solver->wells, queue, 1, trial.x,
                        rille_solver_vector(solver, solver->exact));
    }
    job.x = solver->exact;
    RILLE_QUEUE(queue, widen_rows, &job, solver->length);
}

/* One product may be small by chance, which only a matrix makes up for. Eight with noise of half
 * the size sum to about twice a row's length, and to less than a tenth of that once in 10^6 rows.
 */
static void size_rows_by_noise(const rille_sparse_solver *solver, rille_queue *queue,
                               rille_rows_job job) {
    const rille_trial_job unsized = {rille_solver_vector(solver, solver->row_scales), 1e300};
    RILLE_QUEUE(queue, start_trial, &unsized, solver->length);
    for (uint32_t seed = 1; seed <= 8; seed++)
        widen_rows(solver, queue, job, (rille_trial_job){.spread = 0.5, .seed = seed});
}

rille_rows_job rille_solver_rows(rille_sparse_solver *solver, rille_queue *queue) {
    const rille_rows_job job = {solver->matrix.layout,
                                solver->matrix.blocks,
                                solver->row_scales,
                                solver->state,
                                solver->x,
                                .has_wells = rille_solver_has_unformed(solver),
                                .plain = solver->plain.matrix};
    if (solver->has_row_scales) return job;
    if (solver->is_matrix_free)
        size_rows_by_noise(solver, queue, job);
    else
        RILLE_QUEUE(queue, find_row_scales, &job, solver->length);
    if (job.has_wells) widen_rows(solver, queue, job, (rille_trial_job){.mean = 1});
    if (job.has_wells && !solver->is_matrix_free)
        widen_rows(solver, queue, job, (rille_trial_job){.spread = 1});
    solver->has_row_scales = queue->status == RILLE_OK;
    return job;
}

void rille_solver_scale_rows(const rille_sparse_solver *solver, rille_queue *queue,
                             const void *from, void *to) {
    RILLE_QUEUE(
        queue, scale_rows,
        &(rille_rows_job){
            .blocks = solver->matrix.blocks, .scales = solver->row_scales, .x = from, .to = to},
        solver->length);
}

rille_status rille_solver_apply(rille_sparse_solver *solver, rille_solver_map *map,
                                const rille_array *x, rille_array **out, rille_error *err) {
    rille_queue queue = rille_solver_queue(solver, err);
    const rille_dtype dtype = rille_solver_dtype(solver);
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *y = NULL;
    rille_faults faults;
    RILLE_TRY(
        rille_sparse_operand(x, queue.context, dtype, solver->length, "the vector", &packed, err));
    RILLE_TRY(rille_array_create(queue.context, dtype, x->shape, &y, err));
    RILLE_QUEUE(
        &queue, copy,
        &(rille_copy_job){rille_solver_vector(solver, solver->r), {packed->data, solver->single}},
        solver->length);
    if (map == rille_solver_scale_rows) rille_solver_rows(solver, &queue);
    map(solver, &queue, solver->r, solver->z);
    RILLE_QUEUE(
        &queue, copy,
        &(rille_copy_job){{y->data, solver->single}, rille_solver_vector(solver, solver->z)},
        solver->length);
    RILLE_TRY(rille_queue_download(&queue, &faults, &solver->state->faults, sizeof faults));
    RILLE_TRY(rille_solver_check_faults(solver, faults, err));
    return rille_array_give(&y, out);
}

static rille_status apply_for_caller(rille_sparse_solver *solver, rille_solver_map *map,
                                     const rille_array *x, const rille_options *options,
                                     rille_array **out, rille_error *err) {
    rille_sparse_settings opts = solver->opts;
    RILLE_ENTERED rille_sparse_solver *entered = NULL;
    RILLE_TRY(rille_settings_read(&rille_sparse_module, "CallbackOptions", options, &opts, err));
    RILLE_TRY(rille_solver_enter(solver, &opts, x->shape, &entered, err));
    return rille_solver_apply(solver, map, x, out, err);
}

rille_status rille_sparse_solver_multiply(rille_sparse_solver *solver, const rille_array *x,
                                          const rille_options *options, rille_array **out,
                                          rille_error *err) {
    return apply_for_caller(solver, rille_solver_operate, x, options, out, err);
}

rille_status rille_sparse_solver_precondition(rille_sparse_solver *solver, const rille_array *x,
                                              const rille_options *options, rille_array **out,
                                              rille_error *err) {
    return apply_for_caller(solver, rille_solver_invert, x, options, out, err);
}
