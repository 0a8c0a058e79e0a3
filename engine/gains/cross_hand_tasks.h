/* A step for the phase between the two polarisations of diagonal gains, the X-Y phase.
 *
 * Turning all antennas' second polarisation against their first changes only the cross-hands. If
 * those are a share f of the model, an ordinary step corrects f^2 of that phase, and never arrives.
 * But with all else fixed, the angle that leaves the least residual is
 *
 *     arg( sum over XY of u conj(c) + sum over YX of conj(u) c ),
 *
 * where u = g_p conj(g_q) is a baseline's gain product, and c = sum conj(M) V over its samples,
 * with the other directions taken from V. Each proposal is turned by that angle times the step.
 * The angle is 0 at a least-squares solution, so the step moves none. */
#ifndef RILLE_GAINS_CROSS_HAND_TASKS_H
#define RILLE_GAINS_CROSS_HAND_TASKS_H

#include "gains/proposal.h"

RILLE_ELEMENT bool rille_needs_turning(const rille_gains_batch *batch,
                                       const rille_gains_iterates *solve, rille_gains_place place) {
    return rille_is_running(batch, place.interval) &&
           solve->polarisation[batch->plan.direction_of[place.slot]] == RILLE_FAINTLY_POLARISED;
}

/* The c of one cell's cross-hand, whose gain product is `product`. */
RILLE_ELEMENT rille_complex128 rille_project_cross_hand(const rille_proposal_job *job,
                                                        rille_gains_place place, int32_t cell,
                                                        int correlation, rille_complex128 product) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t direction = batch->plan.direction_of[place.slot];
    if (batch->opts.strategy == RILLE_BY_SUMS) {
        const int64_t item = direction * job->sums.items +
                             rille_item_of(batch, &job->sums, cell, place.block) + correlation;
        const bool is_centred = batch->states[place.interval].centres > 0;
        return rille_z_add(
            rille_c_widen((batch->plan.directions > 1 || is_centred ? job->sums.numerator
                                                                    : job->sums.cross)[item]),
            rille_z_scale(product, is_centred ? job->sums.power[item] : 0));
    }
    const rille_gains_unit unit = rille_unit_of(batch, cell, place.block);
    rille_complex128 sum = {0};
    for (int32_t n = 0; n < unit.count; n++) {
        const rille_complex128 model = rille_c_widen(
                                   rille_vector_of(
                                       batch, &job->piece,
                                       direction)[rille_nth_offset(batch, &job->piece, &unit, n)]
                                       .at[correlation]),
                               residual = rille_c_widen(
                                   job->piece
                                       .residual[rille_nth_in_piece(batch, &job->piece, &unit, n)]
                                       .at[correlation]);
        sum = rille_z_add(
            sum, rille_z_correlate(rille_z_add(residual, rille_z_multiply(product, model)), model));
    }
    return sum;
}

/* Sums the baselines that begin with a solution's antenna. Data are summed piece by piece. */
RILLE_ELEMENT void rille_task_sum_cross_hands(const rille_proposal_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    if (!rille_needs_turning(batch, &job->solve, place)) return;
    const rille_range links = rille_links_of(batch, place),
                      cells =
                          batch->opts.strategy == RILLE_BY_SUMS ? batch->cells : job->piece.cells;
    rille_complex128 sum =
        cells.first == batch->cells.first ? rille_z(0, 0) : job->sums.cross_hands[solution];
    for (int32_t k = links.first; k < links.end; k++) {
        const rille_gains_link link = batch->plan.links[k];
        if (link.is_second || link.cell < cells.first || link.cell >= cells.end) continue;
        const rille_complex128 *p = rille_entries_in(batch, job->solve.gains, solution),
                               *q = rille_entries_in(batch, job->solve.gains,
                                                     rille_solution_at(batch, place.interval,
                                                                       link.other, place.slot,
                                                                       place.block)),
                               xy = rille_z_correlate(p[0], q[1]),
                               yx = rille_z_correlate(p[1], q[0]);
        sum = rille_z_add(
            sum, rille_z_correlate(xy, rille_project_cross_hand(job, place, link.cell, 1, xy)));
        sum = rille_z_add(
            sum, rille_z_correlate(rille_project_cross_hand(job, place, link.cell, 2, yx), yx));
    }
    job->sums.cross_hands[solution] = sum;
}

/* An item is a sheet. Half of its turn replaces the sum of its first antenna. */
RILLE_ELEMENT void rille_task_find_turn(const rille_proposal_job *job, int64_t sheet) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of_sheet(batch, sheet);
    if (!rille_needs_turning(batch, &job->solve, place)) return;
    const int64_t first = rille_solution_at(batch, place.interval, 0, place.slot, place.block),
                  stride = (int64_t)batch->plan.slots * batch->plan.blocks,
                  end = first + batch->plan.antennas * stride;
    rille_complex128 sum = {0};
    for (int64_t k = first; k < end; k += stride) sum = rille_z_add(sum, job->sums.cross_hands[k]);
    const double angle = rille_z_power(sum) > 0 ? rille_z_angle(sum) : 0;
    job->sums.cross_hands[first] = rille_z_polar(batch->opts.step * angle / 2);
}

/* Each polarisation takes half of the turn. */
RILLE_ELEMENT void rille_task_turn_polarisations(const rille_proposal_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    if (!rille_needs_turning(batch, &job->solve, place)) return;
    const rille_complex128 half =
        job->sums.cross_hands[rille_solution_at(batch, place.interval, 0, place.slot, place.block)];
    rille_complex128 *next = job->solve.next + 2 * solution;
    next[0] = rille_z_correlate(next[0], half), next[1] = rille_z_multiply(next[1], half);
}

#endif
