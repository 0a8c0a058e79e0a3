/* Applying wells: W = C^T inv(D) B, and the two steps around a solve without them. */
#include "expr/copy.h"
#include "sparse/wells.h"

static rille_vector plain(void *numbers) { return (rille_vector){numbers}; }

static void spread(rille_queue *queue, const rille_well_matrix *by, double sign, rille_vector from,
                   rille_vector to, bool add) {
    const rille_spread_job job = {by->matrix, by->target, from, to, sign, add};
    RILLE_QUEUE(queue, spread, &job, by->matrix.rows, by->lanes);
}

/* From the trees' b to their x. */
static void solve(const rille_wells *wells, rille_queue *queue) {
    spread(queue, &wells->inverse, 1, plain(wells->trees.b), plain(wells->trees.x), false);
    RILLE_QUEUE(queue, solve_tree, &wells->trees, wells->tree_count);
}

void rille_wells_add(const rille_wells *wells, rille_queue *queue, double sign, rille_vector x,
                     rille_vector y) {
    spread(queue, &wells->b, 1, x, plain(wells->trees.b), false);
    solve(wells, queue);
    spread(queue, &wells->c_transposed, sign, plain(wells->trees.x), y, true);
}

static const double *respond(const rille_wells *wells, rille_queue *queue, const double *pressures,
                             int place) {
    const rille_spread_job job = {
        wells->b.matrix,       NULL, plain((double *)pressures), plain(wells->trees.b), 1,
        .block = wells->block, place};
    RILLE_QUEUE(queue, spread, &job, job.matrix.rows, wells->b.lanes);
    solve(wells, queue);
    return wells->trees.x;
}

const double *rille_wells_respond(const rille_wells *wells, rille_queue *queue, int place) {
    return respond(wells, queue, NULL, place);
}

void rille_wells_add_pressure(const rille_wells *wells, rille_queue *queue, const double *pressures,
                              int place, rille_vector y) {
    respond(wells, queue, pressures, place);
    spread(queue, &wells->c_transposed, 1, plain(wells->trees.x), y, true);
}

static void copy(rille_queue *queue, void *to, void *from, int64_t count) {
    RILLE_QUEUE(queue, copy, &(rille_copy_job){plain(to), plain(from)}, count);
}

/* Checks a vector over the cells, and puts any right-hand side of the wells in its place. */
static rille_status take_operands(rille_wells *wells, rille_queue *queue,
                                  const rille_array *of_cells, const rille_array *b_well,
                                  rille_array **out) {
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_TRY(rille_wells_check(wells, of_cells->size, queue->err));
    RILLE_TRY(rille_sparse_operand(of_cells, queue->context, RILLE_FLOAT64, of_cells->size,
                                   "the vector", out, queue->err));
    if (!b_well) return RILLE_OK;
    RILLE_TRY(rille_sparse_operand(b_well, queue->context, RILLE_FLOAT64, wells->unknowns, "b_well",
                                   &packed, queue->err));
    copy(queue, wells->trees.b, packed->data, wells->unknowns);
    return queue->status;
}

rille_status rille_wells_multiply(rille_wells *wells, const rille_array *x, rille_array **out,
                                  rille_error *err) {
    rille_queue queue = RILLE_QUEUE_FOR(sparse, wells->arena.context, err);
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *y = NULL;
    RILLE_TRY(take_operands(wells, &queue, x, NULL, &packed));
    RILLE_TRY(rille_array_zeros(queue.context, RILLE_FLOAT64, RILLE_SHAPE(x->size), &y, err));
    rille_wells_add(wells, &queue, 1, plain(packed->data), plain(y->data));
    RILLE_TRY(queue.status);
    return rille_array_give(&y, out);
}

rille_status rille_wells_reduce(rille_wells *wells, const rille_array *b, const rille_array *b_well,
                                rille_array **out, rille_error *err) {
    rille_queue queue = RILLE_QUEUE_FOR(sparse, wells->arena.context, err);
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *y = NULL;
    RILLE_TRY(take_operands(wells, &queue, b, b_well, &packed));
    RILLE_TRY(rille_array_create(queue.context, RILLE_FLOAT64, RILLE_SHAPE(b->size), &y, err));
    copy(&queue, y->data, packed->data, y->size);
    solve(wells, &queue);
    spread(&queue, &wells->c_transposed, -1, plain(wells->trees.x), plain(y->data), true);
    RILLE_TRY(queue.status);
    return rille_array_give(&y, out);
}

rille_status rille_wells_recover(rille_wells *wells, const rille_array *x,
                                 const rille_array *b_well, rille_array **out, rille_error *err) {
    rille_queue queue = RILLE_QUEUE_FOR(sparse, wells->arena.context, err);
    RILLE_OWNED rille_array *packed = NULL;
    RILLE_OWNED rille_array *y = NULL;
    RILLE_TRY(take_operands(wells, &queue, x, b_well, &packed));
    RILLE_TRY(
        rille_array_create(queue.context, RILLE_FLOAT64, RILLE_SHAPE(wells->unknowns), &y, err));
    spread(&queue, &wells->b, -1, plain(packed->data), plain(wells->trees.b), true);
    solve(wells, &queue);
    copy(&queue, y->data, wells->trees.x, y->size);
    RILLE_TRY(queue.status);
    return rille_array_give(&y, out);
}
