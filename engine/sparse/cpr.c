/* The constrained pressure residual preconditioner (Wallis 1983, SPE 12265). Each cell's equations
 * are summed with weights w that cancel its other unknowns, which leaves a diffusion equation for
 * the pressure p. A multigrid cycle solves that roughly, and ILU0 takes the residual that is left:
 * inv(M) r = p + inv(LU) (r - (A - W) p).
 *
 * Each well adds one unknown to the pressure's system, as in Flow's CPRW.
 * It is coupled to each of its cells by u = w' W 1, the share of a uniform rise
 * of pressure that the well gives back there, and its own row sums to zero. Eliminating it gives
 * u u' / sum(u), which equals the weighted W on a constant, whatever the well's own unknowns are.
 */
#include "sparse/cpr.h"
#include "sparse/solver.h"

enum { MOST_SAMPLED_CELLS = 4096 };

static rille_status check_options(const rille_sparse *a, const rille_options *options,
                                  const rille_sparse_settings *opts, rille_error *err) {
    const int first = rille_options_first(options);
    if (opts->method == rille_method_cg)
        return RILLE_INVALID(err, "CPR is not symmetric, so CG cannot use it; \"amg\" is");
    if (opts->pressure < a->block) return RILLE_OK;
    return RILLE_INVALID(err, "pressure is its place in a block, from %d to %d", first,
                         first + a->block - 1);
}

rille_status rille_cpr_create(rille_cpr *self, rille_sparse_solver *solver, const rille_sparse *a,
                              const rille_options *options, rille_sums *total, rille_error *err) {
    const rille_sparse_settings *opts = &solver->opts;
    rille_arena *arena = &solver->arena;
    rille_weighing_job *job = &self->weighing;
    RILLE_TRY(check_options(a, options, opts, err));
    const bool knows_pressure = a->block == 1 || rille_options_has(options, "pressure");
    *job = (rille_weighing_job){.single = solver->single,
                                opts->replace_zeros,
                                opts->true_impes,
                                a->block,
                                knows_pressure ? opts->pressure : -1,
                                .total = total};
    self->entries = (int32_t)a->column->size;
    self->system.context = arena->context;
    RILLE_TRY(rille_share_pattern(arena, a, &job->cells, err));
    RILLE_TRY(RILLE_RESERVE(arena, self->entries, &job->cells.values, err));
    RILLE_TRY(RILLE_RESERVE(arena, solver->length, &job->weights, err));
    RILLE_TRY(RILLE_RESERVE(arena, job->cells.rows, &self->ordered, err));
    return rille_arena_reserve(arena, solver->length, solver->single ? 4 : 8, &self->rest, err);
}

void rille_cpr_clear(rille_cpr *self) {
    rille_arena_clear(&self->system);
    rille_wells_release(self->wells);
    self->wells = NULL;
    self->top = (rille_level_matrix){0};
}

/* The unknown whose entries cancel best. Any other leaves most of them, for its storage term. */
static rille_status find_pressure(rille_weighing_job job, rille_queue *queue, int *found) {
    double least = INFINITY;
    job.stride = (int32_t)rille_parts(job.cells.rows, MOST_SAMPLED_CELLS) | 1;
    *found = 0;
    for (job.pressure = 0; job.pressure < job.block; job.pressure++) {
        rille_sums left;
        RILLE_QUEUE_AMG(queue, find_cancellation, &job,
                        rille_parts(job.cells.rows, job.stride) * job.block, 1);
        RILLE_TRY(rille_queue_download(queue, &left, job.total, sizeof left));
        if (left.first / left.second < least)
            least = left.first / left.second, *found = job.pressure;
    }
    return RILLE_OK;
}

static rille_status weigh(rille_cpr *self, const rille_sparse_solver *solver, rille_queue *queue,
                          const rille_system_change *change) {
    rille_weighing_job *job = &self->weighing;
    RILLE_OWNED rille_array *weights = NULL;
    job->blocks = change->values->data;
    if (job->pressure < 0) RILLE_TRY(find_pressure(*job, queue, &job->pressure));
    if (change->opts->weights) {
        RILLE_TRY(rille_sparse_operand(change->opts->weights, queue->context, RILLE_FLOAT64,
                                       solver->length, "weights", &weights, queue->err));
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{job->weights}, {weights->data}},
                    solver->length);
        self->has_weights = true;
    }
    if (!self->has_weights && job->block <= RILLE_NARROW_BLOCK)
        RILLE_QUEUE_AMG(queue, find_weights, job, job->cells.rows);
    else if (!self->has_weights)
        RILLE_QUEUE_AMG(queue, find_wide_weights, job, job->cells.rows);
    return RILLE_QUEUE_AMG(queue, weigh_matrix, job, job->cells.rows,
                           rille_lanes_for(self->entries, job->cells.rows));
}

static rille_wells *open_wells(const rille_sparse_solver *solver) {
    return solver->wells && solver->wells->perforations.count > 0 ? solver->wells : NULL;
}

bool rille_cpr_needs_pattern(const rille_cpr *self, const rille_sparse_solver *solver) {
    return !self->top.csr.start || !rille_wells_are_alike(self->wells, open_wells(solver));
}

static rille_status make_system(rille_cpr *self, rille_wells *wells, rille_queue *queue) {
    rille_cpr_clear(self);
    rille_level_matrix top = {self->weighing.cells, self->entries, 1};
    if (wells) {
        const rille_perforations *all = &wells->perforations;
        const int64_t entries = top.entries + 2 * (int64_t)all->count + all->of_well.rows;
        RILLE_TRY(rille_setup_check_size(entries, queue->err));
        top.entries = (int32_t)entries, top.csr.rows += all->of_well.rows;
        RILLE_ROOM(queue, &self->system, top.csr.rows + 1, &top.csr.start);
        RILLE_ROOM(queue, &self->system, entries, &top.csr.column);
        RILLE_ROOM(queue, &self->system, entries, &top.csr.values);
        RILLE_ROOM(queue, &self->system, all->count, &self->couplings);
    }
    RILLE_ZEROS(queue, &self->system, top.csr.rows, &self->b); /* the wells' part stays so */
    RILLE_TRY(RILLE_ROOM(queue, &self->system, top.csr.rows, &self->x));
    self->top = top, self->wells = wells;
    if (wells) wells->references++;
    return RILLE_OK;
}

static void add_border(const rille_cpr *self, const rille_wells *wells, rille_queue *queue) {
    const rille_weighing_job *of = &self->weighing;
    const rille_border_job job = {of->cells,
                                  self->top.csr,
                                  of->block,
                                  of->weights,
                                  wells->perforations,
                                  wells->c_transposed.matrix,
                                  rille_wells_respond(wells, queue, of->pressure),
                                  self->couplings};
    RILLE_QUEUE_AMG(queue, border_cell, &job, of->cells.rows);
    RILLE_QUEUE_AMG(queue, border_well, &job, job.perforations.of_well.rows);
}

rille_status rille_cpr_update(rille_cpr *self, const rille_sparse_solver *solver,
                              rille_queue *queue, const rille_system_change *change) {
    if (change->values) RILLE_TRY(weigh(self, solver, queue, change));
    if (rille_cpr_needs_pattern(self, solver))
        RILLE_TRY(make_system(self, open_wells(solver), queue));
    if (self->wells) add_border(self, solver->wells, queue);
    return queue->status;
}

void rille_cpr_apply(const rille_cpr *self, const rille_multigrid *multigrid,
                     const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                     void *to) {
    const int32_t cells = self->weighing.cells.rows;
    rille_pressure_job job = {rille_solver_vector(solver, from),
                              self->weighing.pressure,
                              self->weighing.weights,
                              self->b,
                              self->x,
                              self->ordered};
    RILLE_QUEUE_AMG(queue, weigh_vector, &job, cells);
    rille_multigrid_cycle(multigrid, queue, self->b, self->x);
    RILLE_QUEUE_AMG(queue, order_pressure, &job, cells);
    RILLE_QUEUE(queue, multiply,
                &(rille_product_job){solver->matrix.layout, solver->matrix.blocks, from, self->rest,
                                     solver->single, job.ordered, job.pressure});
    if (self->wells)
        rille_wells_add_pressure(solver->wells, queue, self->x, job.pressure,
                                 rille_solver_vector(solver, self->rest));
    rille_solver_sweep(solver, queue, self->rest, to);
    job.vector.data = to;
    RILLE_QUEUE_AMG(queue, add_pressure, &job, cells);
}
