/* What fits: the strategy, the batches and pieces, and the memory for them. */
#include "gains/solver.h"

enum { MOST_SUMS = 65535, MOST_SOLUTIONS = 1 << 29 }; /* in a batch */

#define MIB ((int64_t)1 << 20)

static int64_t budget_of(const rille_gains_solver *self) {
    const rille_memory_info now = rille_context_memory(self->arena.context, false);
    const int64_t enough = (rille_context_is_host(self->arena.context) ? 2048 : 24576) * MIB;
    return self->settings.memory > 0 ? (int64_t)ceil(fmin(self->settings.memory, 0x1p62))
                                     : rille_smaller((now.limit - now.live) / 2, enough);
}

/* A row when it is prepared, and twice more while it is predicted or brought over. */
static int64_t row_bytes(const rille_gains_solver *self) {
    return (int64_t)self->plan.channels * (int64_t)sizeof(rille_correlations) *
           (3 * self->plan.directions + 6);
}

static int64_t unit_bytes(const rille_gains_solver *self) {
    const int64_t directions = self->plan.directions;
    return self->work.batch.opts.strategy == RILLE_BY_DATA
               ? 0
               : RILLE_CORRELATIONS * (8 * rille_pair_count(directions) + 20 * directions);
}

static int64_t solution_bytes(const rille_gains_solver *self) {
    const int64_t histories = self->work.batch.opts.anderson ? 60 + 16 * RILLE_HISTORY : 0;
    return self->work.batch.entries * (88 + histories) +
           (self->work.batch.opts.strategy == RILLE_BY_DATA ? (int64_t)sizeof(rille_gains_normal)
                                                            : 0);
}

/* Each way costs the bytes that an iteration reads. A pass that cannot be fused reads them thrice,
 * and one that does not fit would fetch them again each time. */
rille_status rille_gains_choose_strategy(rille_gains_solver *self, const rille_gains_rows *rows,
                                         rille_error *err) {
    rille_gains_opts *opts = &self->work.batch.opts;
    const int64_t directions = self->plan.directions, steps = self->steps->size;
    const bool can_sum = opts->mode != RILLE_FULL_JONES && directions <= RILLE_MOST_SUMMED,
               can_pass = RILLE_KERNELS(gains, self->arena.context)
                              ->can_pass(self->arena.context, &self->plan),
               fits = rille_parts(self->shape.length[0], self->intervals) * row_bytes(self) <=
                      budget_of(self);
    if (opts->strategy == RILLE_BY_SUMS && !can_sum)
        return RILLE_INVALID(err, "sums serve up to %d directions, and not full Jones",
                             RILLE_MOST_SUMMED);
    const double samples = (double)steps / rows->spans * self->plan.channels / self->plan.blocks,
                 by_data = samples * 8 * (double)(directions + 1) *
                           (!fits      ? 50
                            : can_pass ? 1
                                       : 3),
                 by_sums = (double)(8 * rille_pair_count(directions) + 32 * directions);
    if (opts->strategy == RILLE_BY_COST)
        opts->strategy = can_sum && by_sums < by_data ? RILLE_BY_SUMS : RILLE_BY_DATA;
    self->work.batch.cell_samples = (int32_t)fmin(samples, 1024);
    const bool is_single =
        opts->strategy == RILLE_BY_SUMS || (can_pass && opts->mode != RILLE_FULL_JONES);
    self->work.batch.noise =
        is_single ? 3e-7 * fmax(1, sqrt(opts->strategy == RILLE_BY_SUMS
                                            ? fmax(self->work.batch.cell_samples,
                                                   (double)self->plan.channels / self->plan.blocks)
                                            : samples * self->plan.antennas) /
                                       16)
                  : 0;
    return RILLE_OK;
}

static int32_t first_position(const rille_gains_solver *self, int32_t interval) {
    return self->plan.cells[self->plan.intervals[interval].cell].position;
}

static bool can_join(const rille_gains_solver *self, int32_t first, int32_t end, int64_t budget) {
    const rille_gains_work *work = &self->work;
    const int64_t count = end - first, solutions = count * rille_solutions_each(&work->batch);
    const rille_range cells = {self->plan.intervals[first].cell, self->plan.intervals[end].cell};
    const int64_t rows = work->batch.opts.strategy == RILLE_BY_DATA
                             ? first_position(self, end) - first_position(self, first)
                             : 0;
    return self->settings.propagate == rille_propagate_never && !self->settings.constraint &&
           count * work->history.mixers_each * RILLE_MIXER_SUMS <= MOST_SUMS &&
           solutions < MOST_SOLUTIONS &&
           solutions * solution_bytes(self) +
                   rille_units_in(&work->batch, cells) * unit_bytes(self) +
                   rows * row_bytes(self) <=
               budget;
}

static rille_status divide_work(rille_gains_solver *self, rille_error *err) {
    const bool by_sums = self->work.batch.opts.strategy == RILLE_BY_SUMS;
    const int64_t budget = budget_of(self),
                  for_piece = by_sums ? rille_smaller(budget / 2, 1536 * MIB) : budget;
    int32_t batch_rows = 0, cell_rows = 0;
    if (rille_solutions_each(&self->work.batch) >= MOST_SOLUTIONS)
        return RILLE_INVALID(err, "an interval has fewer than 2^29 solutions");
    RILLE_TRY(RILLE_RESERVE(&self->host, self->intervals + 1, &self->batch_start, err));
    for (int32_t first = 0, end = 1; first < self->intervals; first = end++) {
        while (end < self->intervals &&
               can_join(self, first, end + 1, by_sums ? budget - for_piece : budget))
            end++;
        self->batch_start[self->batches++] = first;
        self->most_intervals = (int32_t)rille_larger(self->most_intervals, end - first);
        self->most_cells = (int32_t)rille_larger(
            self->most_cells, self->plan.intervals[end].cell - self->plan.intervals[first].cell);
        batch_rows = (int32_t)rille_larger(batch_rows,
                                           first_position(self, end) - first_position(self, first));
    }
    self->batch_start[self->batches] = self->intervals;
    for (int32_t k = 0; k < self->cells; k++)
        cell_rows = (int32_t)rille_larger(cell_rows, self->plan.cells[k + 1].position -
                                                         self->plan.cells[k].position);
    self->most_positions =
        (int32_t)rille_larger(cell_rows, rille_smaller(batch_rows, for_piece / row_bytes(self)));
    return RILLE_OK;
}

static int64_t most_solutions(const rille_gains_solver *self) {
    return self->most_intervals * rille_solutions_each(&self->work.batch);
}

static rille_status allocate_teams(rille_gains_solver *self, rille_error *err) {
    rille_gains_teams *teams = &self->work.teams;
    RILLE_TRY(RILLE_RUN(gains, self->arena.context, err, plan_teams, &self->work.batch, teams));
    teams->count =
        (int32_t)rille_smaller(teams->count, (int64_t)self->most_intervals * self->plan.blocks);
    if (teams->mail_bytes == 0) return RILLE_OK;
    return RILLE_TAKE(&self->arena, teams->count * teams->mail_bytes, &teams->mail, err);
}

/* What is read together lies together: the cells of a team's block, or else a cell's blocks. */
static void lay_out_sums(rille_gains_solver *self) {
    rille_gains_sums *sums = &self->work.sums;
    const int64_t cells = self->most_cells, blocks = self->plan.blocks;
    if (rille_passes_over_sums(&self->work)) {
        sums->cell_stride = RILLE_CORRELATIONS;
        sums->block_stride = rille_parts(cells * sums->cell_stride, sums->tile) * sums->tile;
        sums->items = blocks * sums->block_stride;
    } else {
        sums->block_stride = RILLE_CORRELATIONS;
        sums->cell_stride = blocks * sums->block_stride;
        sums->items = rille_parts(cells * sums->cell_stride, sums->tile) * sums->tile;
    }
}

static rille_status allocate_sums(rille_gains_solver *self, rille_error *err) {
    rille_gains_work *work = &self->work;
    const int64_t directions = self->plan.directions;
    work->sums.tile = RILLE_KERNELS(gains, self->arena.context)->tile;
    lay_out_sums(self);
    RILLE_TRY(RILLE_RESERVE(&self->arena, work->sums.items * rille_pair_count(directions),
                            &work->sums.pairs, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, work->sums.items * directions, &work->sums.power, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, work->sums.items * directions, &work->sums.cross, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, 1, &work->sums.is_not_finite, err));
    return directions > 1 ? RILLE_RESERVE(&self->arena, work->sums.items * directions,
                                          &work->sums.numerator, err)
                          : RILLE_OK;
}

static rille_status allocate_gains(rille_gains_solver *self, rille_error *err) {
    rille_gains_work *work = &self->work;
    const rille_gains_plan *plan = &self->plan;
    const int64_t entries = most_solutions(self) * work->batch.entries,
                  intervals = self->most_intervals;
    RILLE_TRY(rille_array_create(
        self->arena.context, RILLE_COMPLEX128,
        RILLE_SHAPE(intervals, plan->antennas, plan->slots, plan->blocks, work->batch.entries),
        &self->next, err));
    work->solve.next = (rille_complex128 *)self->next->data;
    RILLE_TRY(RILLE_RESERVE(&self->arena, entries, &work->solve.gains, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, entries, &work->solve.rounded, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, intervals * plan->slots, &work->solve.strength, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, intervals * plan->blocks, &work->solve.fill, err));
    RILLE_TRY(RILLE_RESERVE(&self->arena, intervals, &work->batch.states, err));
    if (plan->directions > 1)
        RILLE_TRY(RILLE_RESERVE(&self->arena, most_solutions(self), &work->solve.brightness, err));
    if (work->batch.opts.smoothness.width > 0 || rille_fits_tec(&work->batch.opts))
        RILLE_TRY(RILLE_RESERVE(&self->arena, entries, &work->constraints.spare, err));
    if (work->batch.opts.min_fraction > 0)
        RILLE_TRY(
            RILLE_RESERVE(&self->arena, intervals * plan->blocks, &work->batch.is_dropped, err));
    RILLE_TRY(RILLE_RESERVE(&self->host, intervals, &self->outcomes, err));
    return RILLE_RESERVE(&self->host, intervals, &self->states, err);
}

rille_status rille_gains_allocate(rille_gains_solver *self, rille_error *err) {
    rille_gains_work *work = &self->work;
    const bool couples_blocks = rille_joins_blocks(self);
    work->history.mixers_each = work->batch.opts.anderson && !couples_blocks &&
                                        self->plan.blocks * RILLE_MIXER_SUMS <= MOST_SUMS
                                    ? self->plan.blocks
                                    : 1;
    RILLE_TRY(divide_work(self, err));
    RILLE_TRY(allocate_gains(self, err));
    RILLE_TRY(allocate_teams(self, err));
    if (work->batch.opts.strategy == RILLE_BY_SUMS) RILLE_TRY(allocate_sums(self, err));
    work->history.stride = most_solutions(self) * work->batch.entries;
    if (couples_blocks || work->batch.is_dropped) {
        RILLE_TRY(rille_array_create(
            self->arena.context, RILLE_FLOAT64,
            RILLE_SHAPE(self->most_intervals, self->plan.antennas, self->plan.blocks, 2),
            &self->survey, err));
        work->batch.survey = (rille_sums *)self->survey->data;
    }
    const int64_t sums =
        (int64_t)self->most_intervals * work->history.mixers_each * RILLE_MIXER_SUMS;
    RILLE_TRY(RILLE_TAKE(&self->arena, sums, &self->queue.arrivals, err));
    return RILLE_RESERVE(
        &self->arena,
        sums * rille_total_parts(rille_solutions_each(&work->batch) / work->history.mixers_each),
        &self->queue.parts, err);
}

/* Gives the solver that memory unless it has it. */
#define NEED(run, count, pointer)                                                                  \
    ((run)->queue.status =                                                                         \
         (run)->queue.status != RILLE_OK || *(pointer)                                             \
             ? (run)->queue.status                                                                 \
             : RILLE_RESERVE(&(run)->solver->arena, count, pointer, (run)->queue.err))

static int64_t piece_samples(const rille_gains_solver *self) {
    return (int64_t)self->most_positions * self->plan.channels;
}

rille_status rille_gains_need_pieces(rille_gains_run *run) {
    rille_gains_solver *self = run->solver;
    if (self->survey) NEED(run, piece_samples(self), &self->tally);
    return NEED(run, piece_samples(self) * (self->plan.directions + 1), &self->prepared);
}

rille_status rille_gains_need_sprints(rille_gains_run *run) {
    rille_gains_solver *self = run->solver;
    rille_gains_teams *kept = &self->work.teams;
    NEED(run,
         (int64_t)self->most_intervals * RILLE_LONGEST_SPRINT * self->plan.blocks * kept->members,
         &kept->changes);
    run->work.teams.changes = kept->changes;
    return run->queue.status;
}

rille_status rille_gains_need_history(rille_gains_run *run) {
    rille_gains_work *kept = &run->solver->work, *work = &run->work;
    NEED(run, (int64_t)run->solver->most_intervals * kept->history.mixers_each,
         &kept->history.mixers);
    NEED(run, kept->history.stride, &kept->history.last_step);
    NEED(run, kept->history.stride, &kept->history.last_next);
    NEED(run, kept->history.stride * RILLE_HISTORY, &kept->history.step_changes);
    NEED(run, kept->history.stride * RILLE_HISTORY, &kept->history.next_changes);
    work->history.mixers = kept->history.mixers, work->history.last_step = kept->history.last_step,
    work->history.last_next = kept->history.last_next;
    work->history.step_changes = kept->history.step_changes,
    work->history.next_changes = kept->history.next_changes;
    return run->queue.status;
}

rille_status rille_gains_need_polarisation(rille_gains_run *run) {
    rille_gains_work *kept = &run->solver->work;
    NEED(run, kept->batch.plan.directions, &kept->solve.polarisation);
    if (run->turns) NEED(run, most_solutions(run->solver), &kept->sums.cross_hands);
    run->work.solve.polarisation = kept->solve.polarisation,
    run->work.sums.cross_hands = kept->sums.cross_hands;
    return rille_queue_upload(&run->queue, kept->solve.polarisation, run->cross_hands.of,
                              kept->batch.plan.directions *
                                  (int64_t)sizeof *kept->solve.polarisation);
}

rille_status rille_gains_need_check(rille_gains_run *run) {
    rille_gains_solver *self = run->solver;
    rille_gains_work *kept = &self->work;
    NEED(run, most_solutions(self) * kept->batch.entries, &kept->check.other);
    NEED(run, most_solutions(self) / self->plan.antennas, &kept->check.free_factors);
    if (rille_fits_tec(&kept->batch.opts))
        NEED(run, (int64_t)self->intervals * self->plan.antennas * self->plan.slots,
             &self->second_tec);
    run->work.check.other = kept->check.other,
    run->work.check.free_factors = kept->check.free_factors;
    return run->queue.status;
}

rille_status rille_gains_need_bound(rille_gains_run *run) {
    rille_gains_solver *self = run->solver;
    rille_gains_work *kept = &self->work;
    const int64_t blocks = (int64_t)self->most_intervals * self->plan.blocks;
    if (!self->bounds) RILLE_TRY(RILLE_RESERVE(&self->host, blocks, &self->bounds, run->queue.err));
    NEED(run, most_solutions(self), &kept->solve.nodes);
    NEED(run, most_solutions(self), &kept->check.partners);
    NEED(run, blocks * self->plan.slots, &kept->check.sheets);
    NEED(run, blocks, &kept->check.bounds);
    run->work.solve.nodes = kept->solve.nodes, run->work.check.partners = kept->check.partners;
    run->work.check.sheets = kept->check.sheets, run->work.check.bounds = kept->check.bounds;
    return run->queue.status;
}

rille_status rille_gains_need_residual(rille_gains_run *run) {
    const rille_gains_solver *self = run->solver;
    rille_gains_work *kept = &run->solver->work;
    NEED(run, piece_samples(self), &kept->piece.residual);
    if (kept->batch.opts.strategy == RILLE_BY_DATA) {
        NEED(run, most_solutions(self), &kept->sums.normal);
    } else {
        NEED(run, most_solutions(self) * kept->batch.entries, &kept->solve.centre);
        NEED(run, kept->sums.items, &kept->sums.numerator);
    }
    run->work.piece.residual = kept->piece.residual, run->work.sums.normal = kept->sums.normal;
    run->work.solve.centre = kept->solve.centre, run->work.sums.numerator = kept->sums.numerator;
    return run->queue.status;
}
