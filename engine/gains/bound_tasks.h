/* Tasks that bound a solve's error by its last step; bound.c explains the method. They follow a
 * *probe*, which is one proposal from gains whose second polarisation has been turned. That
 * proposal is in `next`, and the solve's own gains are in `other`. */
#ifndef RILLE_GAINS_BOUND_TASKS_H
#define RILLE_GAINS_BOUND_TASKS_H

#include "gains/anderson_tasks.h"
#include "gains/proposal.h"

#define RILLE_LEAST_GAP 0.1       /* of the graph of baselines */
#define RILLE_LEAST_COUPLING 1e-3 /* between the polarisations */
#define RILLE_LEAST_PARTNER 0.02  /* of an even share of an antenna's weight */
#define RILLE_MOST_CROWDED 0.8    /* gains for each baseline */
#define RILLE_XY_ERROR_LEFT                                                                        \
    0.5 /* at most, of a correction to the phase between the polarisations */

RILLE_ELEMENT rille_gains_sheet *rille_sheet_of(const rille_gains_batch *batch,
                                                const rille_gains_checks *check,
                                                rille_gains_place place) {
    return &check->sheets[(place.interval * batch->plan.slots + place.slot) * batch->plan.blocks +
                          place.block];
}

RILLE_ELEMENT bool rille_is_coupled(const rille_gains_batch *batch,
                                    const rille_gains_iterates *solve, int32_t slot) {
    return !rille_is_scalar(batch) && !batch->opts.amplitude_only &&
           solve->polarisation[batch->plan.direction_of[slot]] != RILLE_UNPOLARISED;
}

/* A bright direction is turned less, lest it drown the faint ones' answers. */
RILLE_ELEMENT double rille_probe_angle(const rille_gains_batch *batch,
                                       const rille_gains_iterates *solve, int32_t interval,
                                       int32_t slot) {
    if (!rille_is_coupled(batch, solve, slot)) return 0;
    return fmin(0.1 / solve->strength[interval * batch->plan.slots + slot], 0.7);
}

RILLE_ELEMENT void rille_task_begin_probe(const rille_bound_job *job, int64_t solution) {
    const rille_gains_place place = rille_place_of(&job->batch, solution);
    const int64_t second = 2 * solution + 1;
    job->check.other[second - 1] = job->solve.next[second - 1],
                              job->check.other[second] = job->solve.next[second];
    if (!rille_is_running(&job->batch, place.interval)) return;
    rille_set_gain(&job->solve, second,
                   rille_z_multiply(job->solve.gains[second],
                                    rille_z_polar(rille_probe_angle(&job->batch, &job->solve,
                                                                    place.interval, place.slot))));
}

RILLE_ELEMENT void rille_powers_of(const rille_bound_job *job, int32_t cell, int32_t block,
                                   int32_t direction, float power[RILLE_CORRELATIONS]) {
    const rille_gains_batch *batch = &job->batch;
    if (batch->opts.strategy == RILLE_BY_SUMS) {
        const float *sums = job->sums.power + direction * job->sums.items +
                            rille_item_of(batch, &job->sums, cell, block);
        for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
            power[correlation] = sums[correlation];
        return;
    }
    const rille_gains_unit unit = rille_unit_of(batch, cell, block);
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
        power[correlation] = 0;
    for (int32_t n = 0; n < unit.count; n++) {
        const rille_correlations model = rille_vector_of(
            batch, &job->piece, direction)[rille_nth_offset(batch, &job->piece, &unit, n)];
        for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
            power[correlation] = rille_c_add_power(power[correlation], model.at[correlation]);
    }
}

/* Neighbouring items read neighbouring memory: sums lie by block, and samples by direction. */
RILLE_ELEMENT rille_gains_place rille_place_to_weigh(const rille_gains_batch *batch, int64_t item) {
    rille_gains_place place = rille_place_of(batch, item);
    const int32_t within = place.slot * batch->plan.blocks + place.block;
    if (batch->opts.strategy == RILLE_BY_DATA)
        place.slot = within % batch->plan.slots, place.block = within / batch->plan.slots;
    return place;
}

/* Sums a solution's baselines, by their parallel hands unless the gains are scalar. The cells of
 * one baseline follow each other. */
RILLE_ELEMENT void rille_task_weigh_partners(const rille_bound_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_to_weigh(batch, item);
    if (!rille_is_running(batch, place.interval)) return;
    const int32_t solution =
        rille_solution_at(batch, place.interval, place.antenna, place.slot, place.block);
    const rille_gains_node own = job->solve.nodes[solution];
    const rille_range links = rille_links_of(batch, place);
    rille_gains_partners sums = {{0}};
    double power[2] = {0, 0};
    for (int32_t k = links.first; k < links.end; k++) {
        const rille_gains_link link = batch->plan.links[k];
        float correlations[RILLE_CORRELATIONS];
        rille_powers_of(job, link.cell, place.block, place.slot, correlations);
        const double all =
            (double)correlations[0] + correlations[1] + correlations[2] + correlations[3];
        power[0] += rille_is_scalar(batch) ? all : correlations[0];
        power[1] += rille_is_scalar(batch) ? all : correlations[3];
        if (k + 1 < links.end && batch->plan.links[k + 1].other == link.other) continue;
        const rille_gains_node other = job->solve.nodes[rille_solution_at(
            batch, place.interval, link.other, place.slot, place.block)];
        for (int side = 0; side < 2; side++) {
            const double share = power[side] * other.size[side] * own.over_denominator[side];
            sums.share[side] += (float)share;
            sums.squares[side] +=
                (float)(share * power[side] * own.size[side] * other.over_denominator[side]);
            sums.count[side] += share * batch->plan.antennas > RILLE_LEAST_PARTNER;
            power[side] = 0;
        }
    }
    job->check.partners[solution] = sums;
}

/* What the antennas of one polarisation of a sheet add up to. Each counts by its weight. */
typedef struct {
    double weight, share, squares, least_share, fewest;
    double turn, back; /* the mean change of phase in the last step, and in the probe */
} rille_gains_side;

RILLE_ELEMENT rille_gains_side rille_sum_side(const rille_bound_job *job, rille_gains_place place,
                                              int side) {
    rille_gains_side sums = {0, 0, 0, 1, INFINITY};
    for (int32_t antenna = 0; antenna < job->batch.plan.antennas; antenna++) {
        const int64_t solution = rille_solution_at(&job->batch, place.interval, antenna, place.slot,
                                                   place.block),
                      at = 2 * solution + side;
        const double size = job->solve.nodes[solution].size[side];
        if (!rille_z_is_finite(job->check.other[at])) continue;
        const rille_gains_partners *partners = &job->check.partners[solution];
        const double over_denominator = job->solve.nodes[solution].over_denominator[side];
        sums.weight += size / over_denominator,
            sums.share += size / over_denominator * partners->share[side];
        sums.squares += partners->squares[side];
        sums.least_share = fmin(sums.least_share, (double)partners->share[side]);
        sums.fewest = fmin(sums.fewest, (double)partners->count[side]);
        sums.turn += rille_z_correlate(job->history.last_step[at], job->check.other[at]).im /
                     over_denominator;
        sums.back +=
            rille_z_correlate(job->solve.next[at], job->solve.gains[at]).im / over_denominator;
    }
    if (sums.weight > 0) sums.turn /= sums.weight, sums.back /= sums.weight;
    return sums;
}

/* The largest relative change in the last step, less the turn that all antennas share. */
RILLE_ELEMENT double rille_worst_step(const rille_bound_job *job, rille_gains_place place, int side,
                                      double turn) {
    const rille_gains_batch *batch = &job->batch;
    const double least = rille_least_gain(batch, &job->solve, place.interval, place.block);
    double worst = 0;
    for (int32_t antenna = 0; antenna < batch->plan.antennas; antenna++) {
        const int64_t at = (int64_t)2 * rille_solution_at(batch, place.interval, antenna,
                                                          place.slot, place.block) +
                           side;
        const rille_complex128 gain = job->check.other[at],
                               own = rille_z_subtract(job->history.last_step[at],
                                                      rille_z_multiply(gain, rille_z(0, turn)));
        if (rille_z_is_finite(gain))
            worst = fmax(worst, rille_z_power(own) / fmax(rille_z_power(gain), least * least));
    }
    return sqrt(worst) / batch->opts.step;
}

/* The baselines' weights, over the roots of their antennas', make a matrix whose eigenvalues have
 * `squares` for the sum of their squares. The greatest is the free phase's. Any other near 1 is a
 * group of antennas that is hardly joined to the rest, and one near -1 a group without triangles.
 */
RILLE_ELEMENT double rille_gap_of(rille_gains_side side) {
    if (side.weight == 0) return 1;
    const double greatest = side.share / side.weight;
    return side.least_share - sqrt(fabs(side.squares - greatest * greatest));
}

/* Directions that are unlike still share their baselines. With one sample on each, the least
 * eigenvalue is that of a random matrix (Marchenko and Pastur 1967), and more samples raise it.
 * Two groups of antennas may err in opposite ways, so half of their gap counts. */
RILLE_ELEMENT void rille_task_judge_sheet(const rille_bound_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of_sheet(batch, item);
    if (!rille_is_running(batch, place.interval)) return;
    const rille_gains_side sides[2] = {rille_sum_side(job, place, 0),
                                       rille_sum_side(job, place, 1)};
    const double gaps[2] = {rille_gap_of(sides[0]), rille_gap_of(sides[1])},
                 crowding =
                     2 * (batch->plan.directions - 1) / fmin(sides[0].fewest, sides[1].fewest),
                 room = (1 - sqrt(crowding)) * (1 - sqrt(crowding));
    rille_gains_sheet sheet = {sqrt(sides[0].weight + sides[1].weight),
                               fmax(rille_worst_step(job, place, 0, sides[0].turn),
                                    rille_worst_step(job, place, 1, sides[1].turn)),
                               fmin(fmin(gaps[0], gaps[1]) / 2, room), 0, 1};
    sheet.is_doubtful = !(gaps[0] >= RILLE_LEAST_GAP && gaps[1] >= RILLE_LEAST_GAP &&
                          crowding <= RILLE_MOST_CROWDED);
    if (rille_is_coupled(batch, &job->solve, place.slot) && sides[0].weight > 0 &&
        sides[1].weight > 0) {
        const double xy_error = (sides[1].turn - sides[0].turn) / batch->opts.step;
        sheet.coupling = (xy_error - (sides[1].back - sides[0].back) / batch->opts.step) /
                         sin(rille_probe_angle(batch, &job->solve, place.interval, place.slot));
        sheet.xy_error = xy_error / sheet.coupling;
        sheet.is_doubtful |= !(sheet.coupling >= RILLE_LEAST_COUPLING);
    }
    job->check.sheets[item] = sheet;
}

/* Sums over a unit's samples of one correlation: conj(M_d) M_e, for d < e, and the two powers. */
typedef struct {
    rille_complex128 product;
    double first, second;
} rille_gains_overlap;

RILLE_ELEMENT rille_gains_overlap rille_overlap_of(const rille_bound_job *job, int32_t cell,
                                                   int32_t block, int32_t d, int32_t e,
                                                   int correlation) {
    const rille_gains_batch *batch = &job->batch;
    rille_gains_overlap sums = {{0}};
    if (batch->opts.strategy == RILLE_BY_SUMS) {
        const int64_t item = rille_item_of(batch, &job->sums, cell, block) + correlation;
        sums.product = rille_c_widen(rille_pairs_of(
            batch, &job->sums, item, job->sums.tile)[(rille_pair_count(e) + d) * job->sums.tile]);
        sums.first = job->sums.power[d * job->sums.items + item];
        sums.second = job->sums.power[e * job->sums.items + item];
        return sums;
    }
    const rille_gains_unit unit = rille_unit_of(batch, cell, block);
    for (int32_t n = 0; n < unit.count; n++) {
        const int64_t at = rille_nth_offset(batch, &job->piece, &unit, n);
        const rille_complex128 first = rille_c_widen(
                                   rille_vector_of(batch, &job->piece, d)[at].at[correlation]),
                               second = rille_c_widen(
                                   rille_vector_of(batch, &job->piece, e)[at].at[correlation]);
        sums.product = rille_z_add(sums.product, rille_z_correlate(second, first));
        sums.first += rille_z_power(first), sums.second += rille_z_power(second);
    }
    return sums;
}

/* Gains can turn one direction's model into another's only if the product of their overlaps round
 * a triangle is real, as a closure phase is then 0. Over the triangles its mean, as a share of the
 * most that it can be, is 1 for such twins. For unlike directions it is only scatter. */
RILLE_ELEMENT bool rille_look_alike(const rille_bound_job *job, rille_gains_place place,
                                    int32_t partner, int correlation) {
    const rille_gains_triangle *triangles =
        job->batch.plan.triangles +
        (int64_t)(job->batch.first_interval + place.interval) * RILLE_TRIANGLES;
    double sum = 0, most = 0, squares = 0;
    for (int k = 0; k < RILLE_TRIANGLES && triangles[k].cell[0] >= 0; k++) {
        rille_complex128 closure = {1, 0};
        double size = 1;
        for (int side = 0; side < 3; side++) {
            const rille_gains_overlap own = rille_overlap_of(
                job, triangles[k].cell[side], place.block, partner, place.slot, correlation);
            closure = triangles[k].reversed >> side & 1 ? rille_z_correlate(closure, own.product)
                                                        : rille_z_multiply(closure, own.product);
            size *= own.first * own.second;
        }
        sum += closure.re, most += sqrt(size), squares += rille_z_power(closure);
    }
    return !(fabs(sum) < fmin(0.05 * most + 5 * sqrt(squares / 2), 0.75 * most));
}

/* An item is [interval][block][polarisation][pair of directions]. */
RILLE_ELEMENT void rille_task_compare_directions(const rille_bound_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int64_t pairs = rille_pair_count(batch->plan.directions), line = item / pairs / 2;
    const int32_t slot = (int32_t)((1 + sqrt(1 + 8.0 * (double)(item % pairs))) / 2),
                  partner = (int32_t)(item % pairs - rille_pair_count(slot));
    const rille_gains_place place = {(int32_t)(line / batch->plan.blocks), 0, slot,
                                     (int32_t)(line % batch->plan.blocks)};
    const int correlation = item / pairs % 2 ? 3 : 0;
    const bool has_correlation =
        correlation == 0 || (batch->product_of[3] >= 0 && batch->product_of[0] >= 0 &&
                             batch->opts.correlations != RILLE_MEAN_CORRELATION);
    rille_gains_sheet *sheet = rille_sheet_of(batch, &job->check, place);
    if (!rille_is_running(batch, place.interval) || !has_correlation || sheet->amplitude == 0)
        return;
    if (rille_look_alike(job, place, partner, correlation)) sheet->is_doubtful = true;
}

/* An item is [interval][block]. A faint direction takes up the errors of a bright one. */
RILLE_ELEMENT void rille_task_bound_block(const rille_bound_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t interval = (int32_t)(item / batch->plan.blocks),
                  block = (int32_t)(item % batch->plan.blocks);
    if (!rille_is_running(batch, interval)) return;
    const double floor = batch->states[interval].floor;
    double worst = 0, leakage = 0, faintest = INFINITY, gap = 1, coupling = 1, xy_error = 0;
    bool is_doubtful = false;
    for (int32_t slot = 0; slot < batch->plan.slots; slot++) {
        const rille_gains_sheet sheet =
            job->check.sheets[(interval * batch->plan.slots + slot) * batch->plan.blocks + block];
        if (sheet.amplitude == 0) continue;
        worst = fmax(worst, sheet.worst), leakage = fmax(leakage, sheet.worst * sheet.amplitude);
        faintest = fmin(faintest, sheet.amplitude), gap = fmin(gap, sheet.gap);
        coupling = fmin(coupling, sheet.coupling),
        xy_error =
            fmax(xy_error, RILLE_XY_ERROR_LEFT * fabs(sheet.xy_error) + floor / sheet.coupling);
        is_doubtful |= sheet.is_doubtful;
    }
    const double slowness =
        job->history.mixers[interval * job->history.mixers_each + block % job->history.mixers_each]
            .slowness *
        batch->opts.step;
    /* Far from its minimum, the phase between the polarisations is slower than its coupling says.
     */
    if (slowness * gap > 2 && (coupling == 1 || slowness * coupling > 10)) gap = 1 / slowness;
    const rille_gains_bound bound = {
        is_doubtful ? INFINITY : (leakage / faintest + floor) * (1 + 1 / gap) + xy_error, worst};
    job->check.bounds[item] = bound;
}

/* Gives the solve its gains back. The probe has shown how far the phase between the polarisations
 * would still creep, so they get that at once. */
RILLE_ELEMENT void rille_task_end_probe(const rille_bound_job *job, int64_t solution) {
    const rille_gains_batch *batch = &job->batch;
    const rille_gains_place place = rille_place_of(batch, solution);
    const bool is_bounded =
        rille_is_running(batch, place.interval) &&
        rille_is_finite(job->check.bounds[place.interval * batch->plan.blocks + place.block].error);
    const double xy_error = is_bounded ? rille_sheet_of(batch, &job->check, place)->xy_error : 0;
    const rille_complex128 *own = rille_entries_in(batch, job->check.other, solution);
    const rille_complex128 half = rille_z_polar(fmax(-1.0, fmin(xy_error, 1.0)) / 2);
    job->solve.next[2 * solution] = rille_z_correlate(own[0], half);
    job->solve.next[2 * solution + 1] = rille_z_multiply(own[1], half);
}

#endif
