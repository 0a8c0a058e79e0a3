/* Going over a batch's samples, a piece at a time. */
#include "expr/copy.h"
#include "gains/solver.h"
#include "rille/numeric.h"

/* The piece's rows of an array, on the solver's device. */
static rille_status bring_rows(const rille_gains_run *run, const rille_array *array, int axis,
                               rille_array **out) {
    RILLE_OWNED rille_array *rows = NULL;
    rille_error *err = run->queue.err;
    rille_selection selection = {0};
    RILLE_TRY(rille_array_from_host(array->context, RILLE_INT32, RILLE_SHAPE(run->job.positions),
                                    run->solver->plan.rows + run->job.first_position, &rows, err));
    selection.index[axis] = rows;
    RILLE_TRY(rille_array_take(array, &selection, out, err));
    return rille_array_move(out, run->queue.context, err);
}

static rille_gains_input input_of(const rille_array *array, int row_axis, bool is_piece) {
    rille_gains_input input = {
        array->data, .is_wide = rille_dtype_part(array->dtype) == RILLE_FLOAT64, is_piece};
    for (int axis = 0; axis < array->shape.rank; axis++)
        input.stride[axis + 1 - row_axis] = array->stride[axis];
    return input;
}

/* An array in the solver's own context is read where it is. *brought keeps any copy alive. */
static rille_status open_input(const rille_gains_run *run, const rille_array *array, int row_axis,
                               rille_gains_input *input, rille_array **brought) {
    if (!array) return RILLE_OK;
    if (array->context != run->queue.context) RILLE_TRY(bring_rows(run, array, row_axis, brought));
    *input = input_of(*brought ? *brought : array, row_axis, *brought != NULL);
    return RILLE_OK;
}

static rille_status open_model(rille_gains_run *run, rille_array **brought) {
    RILLE_OWNED rille_array *uvw = NULL;
    if (run->problem.model) return open_input(run, run->problem.model, 1, &run->job.model, brought);
    RILLE_TRY(bring_rows(run, run->vis.uvw, 0, &uvw));
    RILLE_TRY(rille_predictor_run(&run->predictor, uvw, RILLE_COMPLEX64, brought, run->queue.err));
    run->job.model = input_of(*brought, 1, true);
    return RILLE_OK;
}

/* Sums read along channels, and a pass along positions. */
static rille_gains_samples prepared_samples(const rille_gains_run *run) {
    const int64_t directions = run->job.plan.directions, channels = run->job.plan.channels,
                  positions = run->job.positions;
    rille_hands *memory = run->solver->prepared;
    if (run->job.opts.strategy == RILLE_BY_DATA)
        return (rille_gains_samples){memory,         memory + directions,          1,
                                     directions + 1, positions * (directions + 1), true};
    return (rille_gains_samples){
        memory, memory + directions * positions * channels, positions * channels, channels, 1,
        true};
}

static rille_status prepare_piece(rille_gains_run *run) {
    rille_gains_job *job = &run->job;
    RILLE_OWNED rille_array *data = NULL;
    RILLE_OWNED rille_array *model = NULL;
    RILLE_OWNED rille_array *weight = NULL;
    RILLE_OWNED rille_array *flag = NULL;
    RILLE_OWNED rille_array *uvw = NULL;
    RILLE_TRY(rille_gains_need_pieces(run));
    RILLE_TRY(open_model(run, &model));
    RILLE_TRY(open_input(run, run->vis.data, 0, &job->data, &data));
    RILLE_TRY(open_input(run, run->vis.weight, 0, &job->weight, &weight));
    RILLE_TRY(open_input(run, run->vis.flag, 0, &job->flag, &flag));
    RILLE_TRY(open_input(run, rille_has_cut(&job->opts) ? run->vis.uvw : NULL, 0, &job->uvw, &uvw));
    job->samples = prepared_samples(run);
    job->tally = run->solver->tally;
    /* Where a sample's vectors lie side by side, neighbouring lanes write them together. */
    const int lanes = job->samples.direction_stride == 1 && job->plan.directions >= 3 ? 4 : 1;
    return RILLE_QUEUE(&run->queue, prepare_sample, job,
                       (int64_t)job->positions * job->plan.channels, lanes);
}

static void set_piece(rille_gains_run *run, rille_range cells) {
    run->job.piece = cells;
    run->job.first_position = run->solver->plan.cells[cells.first].position;
    run->job.positions = run->solver->plan.cells[cells.end].position - run->job.first_position;
}

static rille_status for_each_piece(rille_gains_run *run, void (*work)(rille_gains_run *run)) {
    const rille_gains_cell *cells = run->solver->plan.cells;
    const rille_range batch = run->job.batch;
    for (rille_range piece = {batch.first, batch.first}; piece.first < batch.end;
         piece.first = piece.end) {
        while (piece.end < batch.end &&
               cells[piece.end + 1].position - cells[piece.first].position <=
                   run->solver->most_positions)
            piece.end++;
        set_piece(run, piece);
        if (!run->is_raw && (piece.first != run->loaded.first || piece.end != run->loaded.end))
            RILLE_TRY(prepare_piece(run));
        if (!run->is_raw) run->loaded = piece;
        work(run);
        RILLE_TRY(run->queue.status);
        RILLE_TRY(rille_interrupt_check(run->queue.context, run->queue.err));
    }
    return RILLE_OK;
}

static bool is_plain(const rille_gains_run *run, const rille_array *array) {
    const int64_t *stride = array->stride + array->shape.rank - 3;
    return array->context == run->queue.context && array->dtype == RILLE_COMPLEX64 &&
           (uintptr_t)array->data % sizeof(rille_hands) == 0 &&
           array->stride[0] % RILLE_HANDS == 0 &&
           stride[0] == RILLE_HANDS * array->shape.length[array->shape.rank - 2] &&
           stride[1] == RILLE_HANDS && stride[2] == 1;
}

static bool needs_no_preparing(const rille_gains_run *run) {
    const rille_gains_job *job = &run->job;
    bool is_ready = job->opts.strategy == RILLE_BY_SUMS && run->problem.model && !run->vis.weight &&
                    !run->vis.flag && !job->survey && !rille_has_cut(&job->opts);
    for (int hand = 0; hand < RILLE_HANDS; hand++) is_ready &= job->product_of[hand] == hand;
    return is_ready && is_plain(run, run->vis.data) && is_plain(run, run->problem.model);
}

/* Values that are not finite are rare, so the sums are first formed on trust. */
static rille_status sum_raw(rille_gains_run *run) {
    rille_gains_job *job = &run->job;
    int32_t is_spoiled = false;
    job->samples = (rille_gains_samples){
        (rille_hands *)run->problem.model->data, (rille_hands *)run->vis.data->data,
        run->problem.model->stride[0] / RILLE_HANDS, job->plan.channels, 1};
    set_piece(run, job->batch);
    rille_queue_upload(&run->queue, job->is_spoiled, &is_spoiled, sizeof is_spoiled);
    RILLE_QUEUE(&run->queue, form_sums, job);
    RILLE_TRY(rille_queue_download(&run->queue, &is_spoiled, job->is_spoiled, sizeof is_spoiled));
    run->is_raw = !is_spoiled;
    return RILLE_OK;
}

static void read_piece(rille_gains_run *run) {
    const rille_gains_job *job = &run->job;
    if (job->opts.strategy == RILLE_BY_SUMS) RILLE_QUEUE(&run->queue, form_sums, job);
    if (job->survey)
        RILLE_QUEUE(&run->queue, survey_antenna, job, rille_batch_solutions(job) / job->plan.slots);
}

rille_status rille_gains_read_batch(rille_gains_run *run) {
    rille_gains_job *job = &run->job;
    run->is_raw = false;
    run->loaded = (rille_range){0};
    if (needs_no_preparing(run)) RILLE_TRY(sum_raw(run));
    if (run->is_raw) return RILLE_OK;
    if (job->survey) RILLE_TRY(rille_array_clear(run->solver->survey, run->queue.err));
    RILLE_TRY(for_each_piece(run, read_piece));
    /* A pass needs all samples at hand, and leaves no residual for an X-Y step. */
    const bool can_pass = run->loaded.first == job->batch.first && !run->turns;
    job->noise = job->opts.strategy == RILLE_BY_SUMS || can_pass ? run->solver->job.noise : 0;
    return job->is_dropped ? RILLE_QUEUE(&run->queue, judge_block, job,
                                         (int64_t)job->intervals * job->plan.blocks)
                           : RILLE_OK;
}

static void use_residual(rille_gains_run *run) {
    const rille_gains_job *job = &run->job;
    RILLE_QUEUE(&run->queue, find_residual, job, (int64_t)job->positions * job->plan.channels);
    if (job->opts.strategy == RILLE_BY_SUMS) {
        RILLE_QUEUE(&run->queue, centre_sums, job,
                    rille_units_in(job, job->piece) * job->plan.directions);
        return;
    }
    RILLE_QUEUE(&run->queue, collect_normals, job);
    if (run->turns) RILLE_QUEUE(&run->queue, sum_cross_hands, job, rille_batch_solutions(job));
}

static rille_status propose_each_gain(rille_gains_run *run) {
    const rille_gains_job *job = &run->job;
    if (job->opts.strategy == RILLE_BY_SUMS) {
        if (job->plan.directions > 1 || run->any_centre) RILLE_QUEUE(&run->queue, find_pulls, job);
        if (run->turns) RILLE_QUEUE(&run->queue, sum_cross_hands, job, rille_batch_solutions(job));
        return RILLE_QUEUE(&run->queue, gather_pulls, job);
    }
    if (job->noise > 0) RILLE_QUEUE(&run->queue, pass, job);
    if (job->noise > 0 && !run->any_centre) return run->queue.status;
    RILLE_TRY(rille_gains_need_residual(run));
    RILLE_TRY(for_each_piece(run, use_residual));
    return RILLE_QUEUE(&run->queue, propose_from_normal, job, rille_batch_solutions(job));
}

rille_status rille_gains_propose(rille_gains_run *run) {
    RILLE_TRY(propose_each_gain(run));
    if (!run->turns) return RILLE_OK;
    return RILLE_QUEUE(&run->queue, turn_polarisations, &run->job,
                       rille_batch_solutions(&run->job) / run->job.plan.antennas);
}

rille_status rille_gains_take_centre(rille_gains_run *run) {
    run->any_centre = true;
    if (run->job.opts.strategy == RILLE_BY_DATA) return RILLE_OK;
    RILLE_TRY(rille_gains_need_residual(run));
    RILLE_QUEUE(&run->queue, mark_centre, &run->job, rille_batch_solutions(&run->job));
    return for_each_piece(run, use_residual);
}
