/* Going over a batch's samples, a piece at a time. */
#include "expr/copy.h"
#include "gains/solver.h"
#include "rille/numeric.h"

static rille_range positions_of(const rille_gains_run *run, rille_range cells) {
    const rille_gains_cell *all = run->solver->plan.cells;
    return (rille_range){all[cells.first].position, all[cells.end].position};
}

/* Some cells' rows of an array, on the solver's device. */
static rille_status bring_rows(const rille_gains_run *run, rille_range cells,
                               const rille_array *array, int axis, rille_array **out) {
    RILLE_OWNED rille_array *rows = NULL;
    rille_error *err = run->queue.err;
    const rille_range positions = positions_of(run, cells);
    rille_selection selection = {0};
    RILLE_TRY(rille_array_from_host(array->context, RILLE_INT32,
                                    RILLE_SHAPE(positions.end - positions.first),
                                    run->solver->plan.rows + positions.first, &rows, err));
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
    if (array->context != run->queue.context)
        RILLE_TRY(bring_rows(run, run->work.piece.cells, array, row_axis, brought));
    *input = input_of(*brought ? *brought : array, row_axis, *brought != NULL);
    return RILLE_OK;
}

static rille_status open_model(rille_gains_run *run, rille_array **brought) {
    RILLE_OWNED rille_array *uvw = NULL;
    if (run->problem.model)
        return open_input(run, run->problem.model, 1, &run->work.inputs.model, brought);
    /* Taking rows waits for the device, so it is done once for all the pieces. */
    const rille_range cells = run->work.batch.cells;
    if (!run->uvw) RILLE_TRY(bring_rows(run, cells, run->vis.uvw, 0, &run->uvw));
    RILLE_TRY(rille_array_slice(run->uvw, 0,
                                run->work.piece.first_position - positions_of(run, cells).first,
                                run->work.piece.positions, 1, &uvw, run->queue.err));
    RILLE_TRY(rille_predictor_run(&run->predictor, uvw, RILLE_COMPLEX64, brought, run->queue.err));
    run->work.inputs.model = input_of(*brought, 1, true);
    return RILLE_OK;
}

/* Sums read along channels, and a pass along positions. */
static rille_gains_samples prepared_samples(const rille_gains_run *run) {
    const int64_t directions = run->work.batch.plan.directions,
                  channels = run->work.batch.plan.channels, positions = run->work.piece.positions;
    rille_correlations *memory = run->solver->prepared;
    if (run->work.batch.opts.strategy == RILLE_BY_DATA)
        return (rille_gains_samples){memory,         memory + directions,          1,
                                     directions + 1, positions * (directions + 1), true};
    return (rille_gains_samples){
        memory, memory + directions * positions * channels, positions * channels, channels, 1,
        true};
}

static rille_status prepare_piece(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    RILLE_OWNED rille_array *data = NULL;
    RILLE_OWNED rille_array *model = NULL;
    RILLE_OWNED rille_array *weight = NULL;
    RILLE_OWNED rille_array *flag = NULL;
    RILLE_OWNED rille_array *uvw = NULL;
    RILLE_TRY(rille_gains_need_pieces(run));
    RILLE_TRY(open_model(run, &model));
    RILLE_TRY(open_input(run, run->vis.data, 0, &work->inputs.data, &data));
    RILLE_TRY(open_input(run, run->vis.weight, 0, &work->inputs.weight, &weight));
    RILLE_TRY(open_input(run, run->vis.flag, 0, &work->inputs.flag, &flag));
    RILLE_TRY(open_input(run, rille_has_cut(&work->batch.opts) ? run->vis.uvw : NULL, 0,
                         &work->inputs.uvw, &uvw));
    work->piece.samples = prepared_samples(run);
    work->inputs.tally = run->solver->tally;
    /* Where a sample's vectors lie side by side, neighbouring lanes write them together. */
    const int lanes =
        work->piece.samples.direction_stride == 1 && work->batch.plan.directions >= 3 ? 4 : 1;
    return RILLE_QUEUE(&run->queue, prepare_sample, RILLE_READING_JOB(work),
                       (int64_t)work->piece.positions * work->batch.plan.channels, lanes);
}

static void set_piece(rille_gains_run *run, rille_range cells) {
    run->work.piece.cells = cells;
    const rille_range positions = positions_of(run, cells);
    run->work.piece.first_position = positions.first;
    run->work.piece.positions = positions.end - positions.first;
}

static rille_status for_each_piece(rille_gains_run *run, void (*work)(rille_gains_run *run)) {
    const rille_gains_cell *cells = run->solver->plan.cells;
    const rille_range batch = run->work.batch.cells;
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

/* Whether a kernel can read a sample's correlations at once, in an array that may be NULL. */
static bool is_plain(const rille_gains_run *run, const rille_array *array, rille_dtype dtype) {
    if (!array) return true;
    const int64_t *stride = array->stride + array->shape.rank - 3;
    return array->context == run->queue.context && array->dtype == dtype &&
           (uintptr_t)array->data % ((size_t)RILLE_CORRELATIONS * rille_dtype_size(dtype)) == 0 &&
           array->stride[0] % RILLE_CORRELATIONS == 0 &&
           stride[0] == RILLE_CORRELATIONS * array->shape.length[array->shape.rank - 2] &&
           stride[1] == RILLE_CORRELATIONS && stride[2] == 1;
}

static bool is_bare(const rille_gains_run *run) {
    return run->problem.model && !run->vis.weight && !run->vis.flag;
}

static bool needs_no_preparing(const rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    bool is_ready = work->batch.opts.strategy == RILLE_BY_SUMS && !work->batch.survey &&
                    !rille_has_cut(&work->batch.opts);
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
        is_ready &= work->batch.product_of[correlation] == correlation;
    return is_ready && is_plain(run, run->vis.data, RILLE_COMPLEX64) &&
           is_plain(run, run->problem.model, RILLE_COMPLEX64) &&
           is_plain(run, run->vis.weight, RILLE_FLOAT32) &&
           is_plain(run, run->vis.flag, RILLE_BOOL);
}

static void form_raw(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    RILLE_OWNED rille_array *predicted = NULL;
    if (run->queue.status == RILLE_OK) run->queue.status = open_model(run, &predicted);
    work->piece.samples = (rille_gains_samples){
        .model = (rille_correlations *)work->inputs.model.elements,
        .data = (rille_correlations *)run->vis.data->data,
        .direction_stride = work->inputs.model.stride[0] / RILLE_CORRELATIONS,
        .row_stride = work->batch.plan.channels,
        .channel_stride = 1,
        .is_piece = work->inputs.model.is_piece,
        .has_raw_data = true,
        .weight = run->vis.weight ? (const float *)run->vis.weight->data : NULL,
        .flag = run->vis.flag ? (const uint8_t *)run->vis.flag->data : NULL};
    RILLE_QUEUE(&run->queue, form_sums, RILLE_FORMING_JOB(work));
}

/* Values that are neither finite nor flagged are rare, so the sums are first formed on trust. */
static rille_status sum_raw(rille_gains_run *run, bool *has_sums) {
    int32_t is_not_finite = false, *on_device = run->work.sums.is_not_finite;
    RILLE_TRY(rille_queue_upload(&run->queue, on_device, &is_not_finite, sizeof is_not_finite));
    run->is_raw = true;
    if (run->problem.model) {
        set_piece(run, run->work.batch.cells);
        form_raw(run);
    } else {
        RILLE_TRY(for_each_piece(run, form_raw));
    }
    RILLE_TRY(rille_queue_download(&run->queue, &is_not_finite, on_device, sizeof is_not_finite));
    *has_sums = !is_not_finite;
    run->is_raw = *has_sums && is_bare(run);
    return RILLE_OK;
}

static void read_piece(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    if (work->batch.opts.strategy == RILLE_BY_SUMS)
        RILLE_QUEUE(&run->queue, form_sums, RILLE_FORMING_JOB(work));
    if (work->batch.survey)
        RILLE_QUEUE(&run->queue, survey_antenna, RILLE_READING_JOB(work),
                    rille_batch_solutions(&work->batch) / work->batch.plan.slots);
}

rille_status rille_gains_read_batch(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    bool has_sums = false;
    run->is_raw = false;
    run->loaded = (rille_range){0};
    if (needs_no_preparing(run)) RILLE_TRY(sum_raw(run, &has_sums));
    if (has_sums) return RILLE_OK;
    if (work->batch.survey) RILLE_TRY(rille_array_clear(run->solver->survey, run->queue.err));
    RILLE_TRY(for_each_piece(run, read_piece));
    /* A pass needs all samples at hand, and leaves no residual for an X-Y step. */
    const bool can_pass = run->loaded.first == work->batch.cells.first && !run->turns;
    work->batch.noise =
        work->batch.opts.strategy == RILLE_BY_SUMS || can_pass ? run->solver->work.batch.noise : 0;
    return work->batch.is_dropped
               ? RILLE_QUEUE(&run->queue, judge_block, RILLE_READING_JOB(work),
                             (int64_t)work->batch.intervals * work->batch.plan.blocks)
               : RILLE_OK;
}

static void use_residual(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    RILLE_QUEUE(&run->queue, find_residual, RILLE_PROPOSAL_JOB(work),
                (int64_t)work->piece.positions * work->batch.plan.channels);
    if (work->batch.opts.strategy == RILLE_BY_SUMS) {
        RILLE_QUEUE(&run->queue, centre_sums, RILLE_PROPOSAL_JOB(work),
                    rille_units_in(&work->batch, work->piece.cells) * work->batch.plan.directions);
        return;
    }
    RILLE_QUEUE(&run->queue, collect_normals, RILLE_PROPOSAL_JOB(work));
    if (run->turns)
        RILLE_QUEUE(&run->queue, sum_cross_hands, RILLE_PROPOSAL_JOB(work),
                    rille_batch_solutions(&work->batch));
}

static rille_status propose_each_gain(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    if (work->batch.opts.strategy == RILLE_BY_SUMS) {
        const bool passes = rille_passes_over_sums(work);
        /* A GPU's teams leave no numerators for an X-Y step. */
        RILLE_ASSERT(!(passes && run->turns) || work->teams.is_on_cpu);
        if (passes)
            RILLE_QUEUE(&run->queue, pass, RILLE_PROPOSAL_JOB(work));
        else if (work->batch.plan.directions > 1 || run->any_centre)
            RILLE_QUEUE(&run->queue, find_numerators, RILLE_PROPOSAL_JOB(work));
        if (run->turns)
            RILLE_QUEUE(&run->queue, sum_cross_hands, RILLE_PROPOSAL_JOB(work),
                        rille_batch_solutions(&work->batch));
        if (passes) return run->queue.status;
        return RILLE_QUEUE(&run->queue, gather_numerators, RILLE_PROPOSAL_JOB(work));
    }
    if (work->batch.noise > 0) RILLE_QUEUE(&run->queue, pass, RILLE_PROPOSAL_JOB(work));
    if (work->batch.noise > 0 && !run->any_centre) return run->queue.status;
    RILLE_TRY(rille_gains_need_residual(run));
    RILLE_TRY(for_each_piece(run, use_residual));
    return RILLE_QUEUE(&run->queue, propose_from_normal, RILLE_PROPOSAL_JOB(work),
                       rille_batch_solutions(&work->batch));
}

rille_status rille_gains_propose(rille_gains_run *run) {
    RILLE_TRY(propose_each_gain(run));
    if (!run->turns) return RILLE_OK;
    const int64_t solutions = rille_batch_solutions(&run->work.batch);
    RILLE_QUEUE(&run->queue, find_turn, RILLE_PROPOSAL_JOB(&run->work),
                solutions / run->work.batch.plan.antennas);
    return RILLE_QUEUE(&run->queue, turn_polarisations, RILLE_PROPOSAL_JOB(&run->work), solutions);
}

rille_status rille_gains_take_centre(rille_gains_run *run) {
    run->any_centre = true;
    if (run->work.batch.opts.strategy == RILLE_BY_DATA) return RILLE_OK;
    RILLE_TRY(rille_gains_need_residual(run));
    RILLE_QUEUE(&run->queue, mark_centre, RILLE_STEPPING_JOB(&run->work),
                rille_batch_solutions(&run->work.batch));
    return for_each_piece(run, use_residual);
}
