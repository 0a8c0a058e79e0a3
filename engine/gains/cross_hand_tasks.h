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

RILLE_ELEMENT bool rille_needs_turning(const rille_gains_job *job, rille_gains_place place) {
    return rille_is_running(job, place.interval) &&
           job->polarisation[job->plan.direction_of[place.slot]] == RILLE_FAINTLY_POLARISED;
}

/* The c of one cell's cross-hand, whose gain product is `product`. */
RILLE_ELEMENT rille_complex128 rille_project_cross_hand(const rille_gains_job *job,
                                                        rille_gains_place place, int32_t cell,
                                                        int hand, rille_complex128 product) {
    const int32_t direction = job->plan.direction_of[place.slot];
    if (job->opts.strategy == RILLE_BY_SUMS) {
        const int64_t item = direction * job->items + rille_first_item(job, cell) +
                             (int64_t)place.block * RILLE_HANDS + hand;
        const bool is_centred = job->states[place.interval].centres > 0;
        return rille_z_add(
            rille_c_widen((job->plan.directions > 1 || is_centred ? job->pull : job->cross)[item]),
            rille_z_scale(product, is_centred ? job->power[item] : 0));
    }
    const rille_gains_unit unit = rille_unit_of(job, cell, place.block);
    rille_complex128 sum = {0};
    for (int32_t n = 0; n < unit.count; n++) {
        const rille_complex128
            model = rille_c_widen(
                rille_vector_of(job, direction)[rille_nth_offset(job, &unit, n)].at[hand]),
            residual = rille_c_widen(job->residual[rille_nth_in_piece(job, &unit, n)].at[hand]);
        sum = rille_z_add(
            sum, rille_z_correlate(rille_z_add(residual, rille_z_multiply(product, model)), model));
    }
    return sum;
}

/* Sums the baselines that begin with a solution's antenna. Data are summed piece by piece. */
RILLE_ELEMENT void rille_task_sum_cross_hands(const rille_gains_job *job, int64_t solution) {
    const rille_gains_place place = rille_place_of(job, solution);
    if (!rille_needs_turning(job, place)) return;
    const rille_range links = rille_links_of(job, place),
                      cells = job->opts.strategy == RILLE_BY_SUMS ? job->batch : job->piece;
    rille_complex128 sum =
        cells.first == job->batch.first ? rille_z(0, 0) : job->cross_hands[solution];
    for (int32_t k = links.first; k < links.end; k++) {
        const rille_gains_link link = job->plan.links[k];
        if (link.is_second || link.cell < cells.first || link.cell >= cells.end) continue;
        const rille_complex128 *p = RILLE_ENTRIES(job, gains, solution),
                               *q = RILLE_ENTRIES(job, gains,
                                                  rille_solution_at(job, place.interval, link.other,
                                                                    place.slot, place.block)),
                               xy = rille_z_correlate(p[0], q[1]),
                               yx = rille_z_correlate(p[1], q[0]);
        sum = rille_z_add(
            sum, rille_z_correlate(xy, rille_project_cross_hand(job, place, link.cell, 1, xy)));
        sum = rille_z_add(
            sum, rille_z_correlate(rille_project_cross_hand(job, place, link.cell, 2, yx), yx));
    }
    job->cross_hands[solution] = sum;
}

/* An item is a sheet. Each polarisation takes half of the turn. */
RILLE_ELEMENT void rille_task_turn_polarisations(const rille_gains_job *job, int64_t sheet) {
    const rille_gains_place place = rille_place_of_sheet(job, sheet);
    if (!rille_needs_turning(job, place)) return;
    const int64_t first = rille_solution_at(job, place.interval, 0, place.slot, place.block),
                  stride = (int64_t)job->plan.slots * job->plan.blocks,
                  end = first + job->plan.antennas * stride;
    rille_complex128 sum = {0};
    for (int64_t k = first; k < end; k += stride) sum = rille_z_add(sum, job->cross_hands[k]);
    if (!(rille_z_power(sum) > 0)) return;
    const rille_complex128 half = rille_z_polar(job->opts.step * rille_z_angle(sum) / 2);
    for (int64_t k = first; k < end; k += stride) {
        job->next[2 * k] = rille_z_correlate(job->next[2 * k], half);
        job->next[2 * k + 1] = rille_z_multiply(job->next[2 * k + 1], half);
    }
}

#endif
