/* The sum over frequencies of the integral over a shell. They are divided into *blocks* and a
 * *tail*, whose Gauss rules are those of the discrete sum, so that one method serves every T.
 *
 * The order matters. At each radius, the sum has a step of width T at a Fermi surface, or for a
 * squared propagator a spike, which at T = 0 is a delta function. But at each frequency, the
 * surface is as wide as that frequency, and the integral across it is smooth down to q0 = 0. So
 * with the sum outermost, a Fermi surface costs the same at every T, and T = 0 has its delta
 * functions. */
#ifndef RILLE_THERMAL_FREQUENCIES_H
#define RILLE_THERMAL_FREQUENCIES_H

#include "thermal/space.h"

/* A block that is this much longer than a pole is far from q0 = 0 still feels its flank. */
#define RILLE_SHOWING_POLE 1e4

/* To a power of two. */
RILLE_ELEMENT double rille_round_down(double x) {
    return rille_from_bits(rille_bits_of(x) & 0x7FF0000000000000);
}

/* A walk along the positive frequencies, which are counted from 0. */
typedef struct {
    double spacing, offset; /* the first is `offset` spacings, and a half more */
    double first, length;   /* of the part at hand */
    double top;             /* where the tail is first tried */
    bool is_cold, is_zero, is_tail;
} rille_walk;

/* The power of two of frequencies that covers an energy. */
RILLE_ELEMENT double rille_count_below(double energy, double spacing) {
    const double count =
        fmax(energy * RILLE_ROUGH_INVERSE(spacing), 1.0 * (1 << (RILLE_SHORTEST_BLOCK - 1)));
    return 2 * rille_round_down(fmin(count, 0x1p500));
}

/* Where the first block must end, and where the tail may start. The tail's own error shows a pole
 * that is well beyond its start, but not a peak that falls off steeply. The lightest mode is sought
 * at the shell's outer radius alone, since a massless one has little weight near the origin. */
RILLE_ELEMENT rille_span rille_frequency_range(rille_integral *self, double least) {
    const double low = self->low, lowest = fmax(self->temperature, 0x1p-62 * self->high);
    const int surveys = RILLE_SHOWING_POLE * self->temperature < least ? 2 : 1;
    rille_span range = {least, fmax(fmax(least, self->high / 8), self->job->heaviest)};
    RILLE_ROLLED for (int k = 0; k < surveys && !RILLE_KNOWN(self->job, has_fixed_frequencies);
                      k++) {
        const rille_scales scales = rille_survey(self, RILLE_AT_Q0, k == 0 ? least * 0.3 : lowest);
        if (k == 0) range.high = fmax(range.high, fmax(2 * scales.last_feature, scales.last / 32));
        /* A change from the very start comes from a mode that is lighter still. */
        if (k == 1)
            range.low = fmin(least, RILLE_SHOWING_POLE * (scales.first > 4 * lowest
                                                              ? scales.first
                                                              : fmin(scales.first, self->k)));
        self->low = self->high;
    }
    self->low = low;
    return range;
}

/* The first block suits the shell's least momentum, and octaves lead on to its greatest energy. T =
 * 0 is taken as a temperature that is too low to show. */
RILLE_ELEMENT rille_walk rille_start_walk(rille_integral *self) {
    const double least = 1.5 * fmax(self->k, self->low);
    const bool is_cold = self->temperature < 0x1p-120 * self->k,
               has_zero = !is_cold && !self->job->is_fermionic;
    const double spacing = is_cold ? 0x1p-120 * self->k : 2 * RILLE_PI * self->temperature;
    const rille_span range = rille_frequency_range(self, least);
    const rille_walk walk = {spacing,
                             has_zero ? 0.5 : 0,
                             0,
                             rille_count_below(range.low, spacing),
                             rille_count_below(range.high, spacing),
                             is_cold,
                             has_zero,
                             false};
    return walk;
}

RILLE_ELEMENT rille_stretch rille_walk_part(const rille_loop_job *job, const rille_walk *walk) {
    const int64_t nth =
        rille_smaller((rille_bits_of(walk->length) >> 52) - 1023, RILLE_LONGEST_BLOCK) -
        RILLE_SHORTEST_BLOCK;
    const double start = (walk->first + walk->offset) * walk->spacing;
    const rille_stretch
        zero = {job->nodes + (int64_t)RILLE_ZERO_TILE * RILLE_TILE, 1, 0, walk->spacing, 0, 0},
        tail = {job->nodes + (RILLE_TAIL_TILES + nth) * RILLE_TILE, RILLE_TILE, 0, start, 0, 0},
        block = {job->nodes + (RILLE_BLOCK_TILES + nth) * RILLE_TILE,
                 RILLE_TILE,
                 start,
                 walk->length * walk->spacing,
                 0,
                 0};
    return walk->is_zero ? zero : walk->is_tail ? tail : block;
}

/* Gives whether the part at hand could be divided. The tail stops short of where a divergent sum
 * would overflow, and so seem to end. */
RILLE_ELEMENT bool rille_walk_divide(const rille_loop_job *job, rille_walk *walk) {
    if (walk->is_tail)
        return !(walk->is_tail = walk->first > 0x1p60 * walk->top ||
                                 walk->first * walk->spacing * job->least_scale > 1);
    if (walk->is_zero || walk->length <= fmax(1.0 * RILLE_TILE, 0x1p-44 * walk->first))
        return false;
    walk->length /= 2;
    return true;
}

RILLE_ELEMENT void rille_walk_on(rille_walk *walk) {
    if (!walk->is_zero) {
        walk->first += walk->length;
        walk->length = rille_next_length(walk->first, walk->length);
        walk->is_tail = walk->first >= walk->top && walk->length == walk->first;
    }
    walk->is_zero = false;
}

/* A block must keep to whole frequencies, so an edge is met by halving too. */
RILLE_ELEMENT bool rille_block_has_feature(rille_integral *self, const rille_walk *walk,
                                           const rille_stretch *block) {
    if (!RILLE_MAY_FIND(self->job) || walk->is_zero || walk->is_tail || walk->length <= RILLE_TILE)
        return false;
    const rille_span span = {block->start, block->start + block->width};
    const rille_finding found = rille_inspect(self, RILLE_AT_Q0, span, span.high);
    return found.has_spike || rille_is_finite(found.edge.high);
}

/* At most a tile of frequencies. They share their panels, unless an edge lies elsewhere for each.
 */
RILLE_ELEMENT void rille_sum_part(rille_integral *self, const rille_stretch *frequencies,
                                  rille_loop_sums *sums) {
    const rille_loop_job *job = self->job;
    const bool is_each = RILLE_KNOWN(job, is_entangled);
    rille_loop_sums part[RILLE_MOST_COMPONENTS];
    rille_clear_sums(job, sums);
    RILLE_ROLLED for (int k = 0; k < (is_each ? frequencies->count : 1); k++) {
        rille_rule_node node = rille_stretch_node(frequencies, k);
        const rille_stretch alone = {
            job->nodes + (int64_t)RILLE_ZERO_TILE * RILLE_TILE, 1, node.node, 2, 0, 0};
        self->frequencies = is_each ? alone : *frequencies;
        self->at[RILLE_AT_Q0] = rille_needs_gap(self) ? RILLE_NEARLY_ZERO * self->k : node.node;
        if (!is_each) node.weight = node.check = 1, node.tilt = 0;
        self->cuts = self->next_cuts, self->next_cuts = 0;
        rille_sum_space(self, fmax(node.weight, node.check), part);
        rille_add_node(job, sums, part, node);
    }
    RILLE_EACH_COMPONENT(c, job) {
        sums[c].frequency_gap += sums[c].value - sums[c].value_check;
        sums[c].frequency_tilt += sums[c].value_tilt;
    }
}

/* Adds the frequencies' error to the part's, and gives whether that is small enough. The shortest
 * block is summed exactly, but at T = 0 that sum is not the integral. */
RILLE_ELEMENT bool rille_judge_part(const rille_integral *self, const rille_walk *walk,
                                    rille_loop_sums *part, const rille_loop_sums *sums) {
    const double noise =
        self->job->rounding / 512 * walk->first * RILLE_ROUGH_INVERSE(walk->length);
    bool is_good = true;
    RILLE_EACH_COMPONENT(c, self->job) {
        const double error =
            walk->is_cold && walk->length <= RILLE_TILE
                ? part[c].size
                : rille_error_of_gap(part[c].frequency_gap, part[c].frequency_tilt, part[c].size);
        part[c].error += noise * part[c].size;
        is_good &= error <= part[c].error ||
                   error <= self->share * fmax(sums[c].size + part[c].size, self->scale[c]);
        part[c].error += error;
    }
    return is_good;
}

RILLE_ELEMENT void rille_sum_shell(rille_integral *self, rille_loop_sums *sums) {
    const rille_loop_job *job = self->job;
    const bool is_fixed = RILLE_KNOWN(job, has_fixed_frequencies);
    rille_loop_sums part[RILLE_MOST_COMPONENTS];
    rille_walk walk = rille_start_walk(self);
    self->next_cuts = 0;
    rille_clear_sums(job, sums);
    for (int done = 0; self->is_finite;) {
        rille_stretch frequencies =
            is_fixed ? rille_fixed_frequencies(self) : rille_walk_part(job, &walk);
        if (is_fixed) {
            if (done >= frequencies.count) break;
            frequencies.nodes += done,
                frequencies.count = (int)rille_smaller(frequencies.count - done, RILLE_TILE);
            done += RILLE_TILE;
        } else if (rille_block_has_feature(self, &walk, &frequencies) &&
                   rille_walk_divide(job, &walk)) {
            continue;
        }
        rille_sum_part(self, &frequencies, part);
        if (!is_fixed && !rille_judge_part(self, &walk, part, sums) && rille_may_refine(self) &&
            rille_walk_divide(job, &walk))
            continue;
        rille_add_sums(job, sums, part);
        if (is_fixed) continue;
        if (walk.is_tail) break;
        rille_walk_on(&walk);
    }
}

#endif
