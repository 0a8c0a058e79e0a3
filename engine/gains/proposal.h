/* The mathematics that both devices' float32 iterations share. */
#ifndef RILLE_GAINS_PROPOSAL_H
#define RILLE_GAINS_PROPOSAL_H

#include "gains/step_tasks.h"

enum { RILLE_MOST_SUMMED = 100 }; /* directions */

RILLE_ELEMENT int64_t rille_pair_count(int64_t directions) {
    return directions * (directions - 1) / 2;
}

/* Of the first pair; pair (d, e) lies rille_pair_count(e) + d tiles further on. */
RILLE_ELEMENT rille_complex64 *rille_pairs_of(const rille_gains_job *job, int64_t item, int tile) {
    return job->pairs + item / tile * rille_pair_count(job->plan.directions) * tile + item % tile;
}

/* The sum of conj(vector d) times vector e, for d <= e. */
RILLE_ELEMENT void rille_store_sum(const rille_gains_job *job, int64_t item, int tile, int d, int e,
                                   rille_complex64 sum) {
    if (d < e && e < job->plan.directions) {
        rille_pairs_of(job, item, tile)[(rille_pair_count(e) + d) * tile] = sum;
        return;
    }
    if (d == e)
        job->power[d * job->items + item] = sum.re;
    else
        job->cross[d * job->items + item] = sum;
    if (sum.re - sum.re != 0) *job->is_spoiled = true;
}

/* What a direction's gains multiply a hand by, less what they did at any centre. */
RILLE_ELEMENT rille_complex64 rille_gain_product(const rille_gains_job *job, rille_gains_cell cell,
                                                 int32_t block, int32_t direction, int hand,
                                                 bool is_centred) {
    const int32_t p = 2 * rille_solution_in(job, cell, cell.p, direction, block) + hand / 2,
                  q = 2 * rille_solution_in(job, cell, cell.q, direction, block) + hand % 2;
    if (!is_centred) return rille_c_multiply(job->rounded[p], rille_c_conjugate(job->rounded[q]));
    return rille_z_narrow(rille_z_subtract(rille_z_correlate(job->gains[p], job->gains[q]),
                                           rille_z_correlate(job->centre[p], job->centre[q])));
}

typedef struct {
    rille_complex64 pull;
    float power;
} rille_gains_share;

/* One lane's share of what the hands with this antenna's polarisation `own` and the other's
 * `theirs` add to a solution. One direction with no centre has nothing to take from its cross sums.
 */
RILLE_ELEMENT rille_gains_share rille_gather_hand(const rille_gains_job *job,
                                                  rille_gains_place place, int own, int theirs,
                                                  int lane, int lanes) {
    const rille_range links = rille_links_of(job, place);
    const int32_t cell_items = job->plan.blocks * RILLE_HANDS,
                  antenna_entries = 2 * job->plan.slots * job->plan.blocks;
    const int64_t first =
        job->plan.direction_of[place.slot] * job->items + (int64_t)place.block * RILLE_HANDS;
    const rille_complex64 *pulls =
                              (job->plan.directions > 1 || job->states[place.interval].centres > 0
                                   ? job->pull
                                   : job->cross) +
                              first,
                          *others = job->rounded +
                                    (int64_t)2 * rille_solution_at(job, place.interval, 0,
                                                                   place.slot, place.block) +
                                    theirs;
    const float *powers = job->power + first;
    /* It begins with the cells that were touched last, which may still be in the cache. */
    const bool is_backwards = job->plan.directions > 1 || job->states[place.interval].iteration % 2;
    const rille_gains_link *nearest =
        job->plan.links + (is_backwards ? links.end - 1 : links.first);
    rille_gains_share sum = {{0}};
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (int32_t k = lane; k < links.end - links.first; k += lanes) {
        const rille_gains_link link = nearest[is_backwards ? -k : k];
        const int64_t item = (int64_t)(link.cell - job->batch.first) * cell_items +
                             (link.is_second ? 2 * theirs + own : 2 * own + theirs);
        const rille_complex64 pull = pulls[item],
                              other = others[(int64_t)link.other * antenna_entries];
        sum.pull =
            rille_c_add_product(sum.pull, link.is_second ? rille_c_conjugate(pull) : pull, other);
        sum.power += powers[item] * rille_c_add_power(0, other);
    }
    return sum;
}

RILLE_ELEMENT void rille_add_share(rille_gains_diagonal *sums, int own, rille_gains_share share) {
    sums->pull[own] = rille_z_add(sums->pull[own], rille_c_widen(share.pull));
    sums->power[own] += share.power;
}

/* In a pass over the data, each antenna and slot has one of each of these. */
typedef struct {
    alignas(16) rille_complex64 at[2];
} rille_gain_pair;

typedef struct {
    alignas(8) float at[2];
} rille_power_pair;

typedef struct {
    rille_gain_pair *gains, *pulls;
    rille_power_pair *powers;
} rille_pass_tables;

enum { RILLE_PASS_BYTES = 2 * sizeof(rille_gain_pair) + sizeof(rille_power_pair) };

RILLE_ELEMENT rille_pass_tables rille_pass_tables_in(const rille_gains_job *job,
                                                     rille_gain_pair *memory) {
    const int64_t lines = (int64_t)job->plan.antennas * job->plan.slots;
    const rille_pass_tables tables = {memory, memory + lines,
                                      (rille_power_pair *)(memory + 2 * lines)};
    return tables;
}

RILLE_ELEMENT bool rille_wants_pass(const rille_gains_job *job, int32_t interval) {
    return rille_is_running(job, interval) && job->states[interval].centres == 0;
}

/* A line is [antenna][slot]. */
RILLE_ELEMENT void rille_pass_begin(const rille_gains_job *job, rille_pass_tables tables,
                                    int32_t interval, int32_t block, int32_t line) {
    const rille_gain_pair no_pull = {{{0}}};
    const rille_power_pair no_power = {{0}};
    tables.gains[line] =
        ((const rille_gain_pair *)job->rounded)[rille_solution_at(job, interval, 0, line, block)];
    tables.pulls[line] = no_pull;
    tables.powers[line] = no_power;
}

RILLE_ELEMENT void rille_pass_subtract(rille_pass_tables tables, int32_t p, int32_t q,
                                       rille_hands model, rille_hands *residual) {
    const rille_gain_pair first = tables.gains[p], second = tables.gains[q];
    for (int k = 0; k < RILLE_HANDS; k++)
        residual->at[k] = rille_c_add_product(
            residual->at[k], rille_c_negate(rille_c_multiply(first.at[k / 2], model.at[k])),
            rille_c_conjugate(second.at[k % 2]));
}

/* Adds a sample to both its lines. They differ, as an autocorrelation's unit has no samples, so it
 * can read both first and no load waits for a store. */
RILLE_ELEMENT void rille_pass_add(rille_pass_tables tables, int32_t p, int32_t q, rille_hands model,
                                  rille_hands residual) {
    const rille_gain_pair first = tables.gains[p], second = tables.gains[q];
    rille_gain_pair pull_p = tables.pulls[p], pull_q = tables.pulls[q];
    rille_power_pair power_p = tables.powers[p], power_q = tables.powers[q];
    for (int k = 0; k < RILLE_HANDS; k++) {
        const int row = k / 2, column = k % 2;
        const rille_complex64 p_sees = rille_c_multiply(second.at[column],
                                                        rille_c_conjugate(model.at[k])),
                              q_sees = rille_c_multiply(first.at[row], model.at[k]);
        pull_p.at[row] = rille_c_add_product(pull_p.at[row], residual.at[k], p_sees);
        pull_q.at[column] =
            rille_c_add_product(pull_q.at[column], rille_c_conjugate(residual.at[k]), q_sees);
        power_p.at[row] = rille_c_add_power(power_p.at[row], p_sees);
        power_q.at[column] = rille_c_add_power(power_q.at[column], q_sees);
    }
    tables.pulls[p] = pull_p, tables.pulls[q] = pull_q;
    tables.powers[p] = power_p, tables.powers[q] = power_q;
}

RILLE_ELEMENT void rille_pass_end(const rille_gains_job *job, rille_pass_tables tables,
                                  int32_t interval, int32_t block, int32_t line) {
    const rille_gains_place place = {interval, line / job->plan.slots, line % job->plan.slots,
                                     block};
    const rille_gains_diagonal sums = {
        {rille_c_widen(tables.pulls[line].at[0]), rille_c_widen(tables.pulls[line].at[1])},
        {tables.powers[line].at[0], tables.powers[line].at[1]}};
    rille_propose_diagonal(job, place, sums, true);
}

#endif
