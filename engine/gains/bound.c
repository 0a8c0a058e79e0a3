/* A bound on the error of an ordinary solve, for the price of about three iterations.
 *
 * The error is the last step over the least eigenvalue of the scaled normal equations. That is
 * small, and the gains creep, for one of four reasons, and each is measured:
 *
 * - The baselines hardly join the antennas. Their weights bound that eigenvalue.
 * - Only faint cross-hands couple the polarisations. A probe turns one against the
 * other, and sees how hard it is pulled back; at a saddle it is pushed on.
 * - There are nearly as many gains as baselines.
 * - Two directions look alike, which their closure phases show.
 *
 * Where one of these is in doubt there is no bound. Where the extrapolations show a slower way than
 * they explain, that counts instead. */
#include "gains/solver.h"

/* A constraint, and full Jones, have slow ways of their own. */
static bool can_bound(const rille_gains_solver *self) {
    const rille_gains_opts *opts = &self->work.batch.opts;
    return opts->anderson && opts->mode != RILLE_FULL_JONES && !rille_fits_tec(opts) &&
           !self->settings.constraint && opts->smoothness.width == 0 &&
           self->work.constraints.group_count == 0 && self->plan.slots == self->plan.directions;
}

/* `cell_of` is [p][q], and holds 1 more than a cell of that baseline, perhaps of an earlier
 * interval. Gives whether all three sides have one in this. */
static bool find_triangle(const rille_gains_plan *plan, const int32_t *cell_of, int32_t first_cell,
                          uint64_t number, rille_gains_triangle *triangle) {
    int64_t corner[3];
    for (int k = 0; k < 3; k++)
        corner[k] = (int64_t)((rille_jitter(3 * number + k) + 1) / 2 * plan->antennas);
    triangle->reversed = 0;
    for (int side = 0; side < 3; side++) {
        const int64_t p = corner[side], q = corner[(side + 1) % 3];
        const bool is_reversed = cell_of[p * plan->antennas + q] <= first_cell;
        triangle->cell[side] =
            cell_of[is_reversed ? q * plan->antennas + p : p * plan->antennas + q] - 1;
        triangle->reversed |= is_reversed << side;
        if (p == q || triangle->cell[side] < first_cell) return false;
    }
    return true;
}

/* Fills `cell_of` for an interval. Gives false if a baseline is stored both ways round, for its
 * cells then lie apart. */
static bool list_baselines(const rille_gains_plan *plan, int32_t interval, int32_t *cell_of) {
    const int32_t first = plan->intervals[interval].cell;
    for (int32_t k = plan->intervals[interval + 1].cell - 1; k >= first; k--) {
        const int64_t p = plan->cells[k].p, q = plan->cells[k].q;
        if (p != q && cell_of[q * plan->antennas + p] > first) return false;
        cell_of[p * plan->antennas + q] = k + 1;
    }
    return true;
}

rille_status rille_gains_plan_bound(rille_gains_solver *self, rille_arena *scratch,
                                    rille_error *err) {
    const rille_gains_plan *plan = &self->plan;
    const int64_t each = plan->directions > 1 ? RILLE_TRIANGLES : 0;
    rille_gains_triangle *triangles;
    int32_t *cell_of;
    if (!can_bound(self)) return RILLE_OK;
    RILLE_TRY(RILLE_TAKE(scratch, (int64_t)plan->antennas * plan->antennas, &cell_of, err));
    RILLE_TRY(RILLE_TAKE(scratch, each * self->intervals + 1, &triangles, err));
    for (int32_t interval = 0; interval < self->intervals; interval++) {
        rille_gains_triangle *own = triangles + each * interval;
        int64_t found = 0;
        if (!list_baselines(plan, interval, cell_of)) return RILLE_OK;
        for (int64_t k = 0; k < 8 * each && found < each; k++)
            found += find_triangle(plan, cell_of, plan->intervals[interval].cell, k, own + found);
        if (found < each) own[found].cell[0] = -1;
    }
    self->can_bound = true;
    if (each == 0) return RILLE_OK;
    return RILLE_KEEP(&self->arena, triangles, each * self->intervals,
                      &self->work.batch.plan.triangles, err);
}

static rille_status probe(rille_gains_run *run) {
    rille_gains_work *work = &run->work;
    for (int32_t k = 0; k < work->batch.intervals; k++)
        run->solver->states[k].activity =
            run->solver->outcomes[k].wants_bound ? RILLE_RUNNING : RILLE_ENDED;
    rille_queue_upload(&run->queue, work->batch.states, run->solver->states,
                       work->batch.intervals * (int64_t)sizeof *work->batch.states);
    RILLE_QUEUE(&run->queue, begin_probe, RILLE_BOUND_JOB(work),
                rille_batch_solutions(&work->batch));
    work->batch.is_probing = true;
    const rille_status status = rille_gains_propose(run);
    work->batch.is_probing = false;
    return status;
}

rille_status rille_gains_bound_errors(rille_gains_run *run) {
    const rille_gains_work *work = &run->work;
    rille_queue *queue = &run->queue;
    const int64_t solutions = rille_batch_solutions(&work->batch),
                  blocks = (int64_t)work->batch.intervals * work->batch.plan.blocks;
    RILLE_TRY(rille_gains_need_bound(run));
    RILLE_TRY(probe(run));
    RILLE_QUEUE(queue, weigh_partners, RILLE_BOUND_JOB(work), solutions);
    RILLE_QUEUE(queue, judge_sheet, RILLE_BOUND_JOB(work), solutions / work->batch.plan.antennas);
    if (work->batch.plan.directions > 1)
        RILLE_QUEUE(queue, compare_directions, RILLE_BOUND_JOB(work),
                    2 * blocks * rille_pair_count(work->batch.plan.directions));
    RILLE_QUEUE(queue, bound_block, RILLE_BOUND_JOB(work), blocks);
    RILLE_QUEUE(queue, end_probe, RILLE_BOUND_JOB(work), solutions);
    RILLE_TRY(rille_queue_download(queue, run->solver->bounds, work->check.bounds,
                                   blocks * (int64_t)sizeof *work->check.bounds));
    for (int32_t k = 0; k < work->batch.intervals; k++) {
        const rille_gains_bound *bounds =
            run->solver->bounds + (int64_t)k * work->batch.plan.blocks;
        rille_gains_outcome *outcome = &run->solver->outcomes[k];
        if (!outcome->wants_bound) continue;
        outcome->error = outcome->worst = 0;
        for (const rille_gains_bound *own = bounds; own < bounds + work->batch.plan.blocks; own++) {
            outcome->error = isnan(own->error) ? INFINITY : fmax(outcome->error, own->error);
            outcome->worst = fmax(outcome->worst, own->worst);
        }
    }
    return RILLE_OK;
}
