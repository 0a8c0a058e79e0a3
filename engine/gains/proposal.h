/* The mathematics that both devices' float32 iterations share. */
#ifndef RILLE_GAINS_PROPOSAL_H
#define RILLE_GAINS_PROPOSAL_H

#include "gains/step_tasks.h"

enum { RILLE_MOST_SUMMED = 100 }; /* directions */

RILLE_ELEMENT int64_t rille_pair_count(int64_t directions) {
    return directions * (directions - 1) / 2;
}

/* Of the first pair; pair (d, e) lies rille_pair_count(e) + d tiles further on. */
RILLE_ELEMENT rille_complex64 *rille_pairs_of(const rille_gains_batch *batch,
                                              const rille_gains_sums *sums, int64_t item,
                                              int tile) {
    item >>= sums->omits_cross_hands;
    return sums->pairs + item / tile * rille_pair_count(batch->plan.directions) * tile +
           item % tile;
}

RILLE_ELEMENT bool rille_has_pairs(const rille_gains_sums *sums, int64_t item) {
    return !sums->omits_cross_hands || item % RILLE_CORRELATIONS % 3 == 0;
}

/* The sum of conj(vector d) times vector e, for d <= e. */
RILLE_ELEMENT void rille_store_sum(const rille_gains_batch *batch, const rille_gains_sums *sums,
                                   int64_t item, int tile, int d, int e, rille_complex64 sum) {
    if (d < e && e < batch->plan.directions) {
        if (rille_has_pairs(sums, item))
            rille_pairs_of(batch, sums, item, tile)[(rille_pair_count(e) + d) * tile] = sum;
        return;
    }
    if (d == e)
        sums->power[d * sums->items + item] = sum.re;
    else
        sums->cross[d * sums->items + item] = sum;
    if (sum.re - sum.re != 0) *sums->is_not_finite = true;
}

/* What a direction's gains multiply a correlation by, less what they did at any centre. */
RILLE_ELEMENT rille_complex64 rille_gain_product(const rille_gains_batch *batch,
                                                 const rille_gains_iterates *solve,
                                                 rille_gains_cell cell, int32_t block,
                                                 int32_t direction, int correlation,
                                                 bool is_centred) {
    const int32_t p = 2 * rille_solution_in(batch, cell, cell.p, direction, block) +
                      correlation / 2,
                  q = 2 * rille_solution_in(batch, cell, cell.q, direction, block) +
                      correlation % 2;
    if (!is_centred)
        return rille_c_multiply(solve->rounded[p], rille_c_conjugate(solve->rounded[q]));
    return rille_z_narrow(rille_z_subtract(rille_z_correlate(solve->gains[p], solve->gains[q]),
                                           rille_z_correlate(solve->centre[p], solve->centre[q])));
}

typedef struct {
    rille_complex64 numerator;
    float denominator;
} rille_gains_share;

/* One lane's share of what the correlations with this antenna's polarisation `own` and the other's
 * `theirs` add to a solution. One direction with no centre has nothing to take from its cross sums.
 */
RILLE_ELEMENT rille_gains_share rille_gather_correlation(const rille_proposal_job *job,
                                                         rille_gains_place place, int own,
                                                         int theirs, int lane, int lanes) {
    const rille_gains_batch *batch = &job->batch;
    const rille_range links = rille_links_of(batch, place);
    const int32_t cell_items = batch->plan.blocks * RILLE_CORRELATIONS,
                  antenna_entries = 2 * batch->plan.slots * batch->plan.blocks;
    const int64_t first = batch->plan.direction_of[place.slot] * job->sums.items +
                          (int64_t)place.block * RILLE_CORRELATIONS;
    const rille_complex64 *numerators = (batch->plan.directions > 1 ||
                                                 batch->states[place.interval].centres > 0
                                             ? job->sums.numerator
                                             : job->sums.cross) +
                                        first,
                          *others = job->solve.rounded +
                                    (int64_t)2 * rille_solution_at(batch, place.interval, 0,
                                                                   place.slot, place.block) +
                                    theirs;
    const float *powers = job->sums.power + first;
    /* It begins with the cells that were touched last, which may still be in the cache. */
    const bool is_backwards =
        batch->plan.directions > 1 || batch->states[place.interval].iteration % 2;
    const rille_gains_link *nearest =
        batch->plan.links + (is_backwards ? links.end - 1 : links.first);
    rille_gains_share sum = {{0}};
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (int32_t k = lane; k < links.end - links.first; k += lanes) {
        const rille_gains_link link = nearest[is_backwards ? -k : k];
        const int64_t item = (int64_t)(link.cell - batch->cells.first) * cell_items +
                             (link.is_second ? 2 * theirs + own : 2 * own + theirs);
        const rille_complex64 numerator = numerators[item],
                              other = others[(int64_t)link.other * antenna_entries];
        sum.numerator = rille_c_add_product(
            sum.numerator, link.is_second ? rille_c_conjugate(numerator) : numerator, other);
        sum.denominator += powers[item] * rille_c_add_power(0, other);
    }
    return sum;
}

RILLE_ELEMENT void rille_add_share(rille_gains_diagonal *sums, int own, rille_gains_share share) {
    sums->numerator[own] = rille_z_add(sums->numerator[own], rille_c_widen(share.numerator));
    sums->denominator[own] += share.denominator;
}

/* In a pass over the data, each antenna and slot has one of each of these. */
typedef struct {
    alignas(16) rille_complex64 at[2];
} rille_gain_pair;

typedef struct {
    alignas(8) float at[2];
} rille_denominator_pair;

typedef struct {
    rille_gain_pair *gains, *numerators;
    rille_denominator_pair *denominators;
} rille_pass_tables;

enum { RILLE_PASS_BYTES = 2 * sizeof(rille_gain_pair) + sizeof(rille_denominator_pair) };

RILLE_ELEMENT rille_pass_tables rille_pass_tables_in(const rille_gains_batch *batch,
                                                     rille_gain_pair *memory) {
    const int64_t lines = (int64_t)batch->plan.antennas * batch->plan.slots;
    const rille_pass_tables tables = {memory, memory + lines,
                                      (rille_denominator_pair *)(memory + 2 * lines)};
    return tables;
}

RILLE_ELEMENT bool rille_wants_pass(const rille_gains_batch *batch, int32_t interval) {
    return rille_is_running(batch, interval) && batch->states[interval].centres == 0;
}

/* A line is [antenna][slot]. */
RILLE_ELEMENT void rille_pass_begin(const rille_gains_batch *batch,
                                    const rille_gains_iterates *solve, rille_pass_tables tables,
                                    int32_t interval, int32_t block, int32_t line) {
    const rille_gain_pair no_numerator = {{{0}}};
    const rille_denominator_pair no_denominator = {{0}};
    tables.gains[line] = ((const rille_gain_pair *)
                              solve->rounded)[rille_solution_at(batch, interval, 0, line, block)];
    tables.numerators[line] = no_numerator;
    tables.denominators[line] = no_denominator;
}

#endif
