/* One item's integral, for both devices. The file that includes this defines `rille_team`, with
 * `job` and `item`, and these for it:
 *
 *   void rille_team_start(team, double *breaks)   computes what depends on the item alone
 *   double rille_team_constant(team, int component)
 *   void rille_team_evaluate(team, radial, angles, frequencies, rille_loop_sums *sums)
 *   void rille_team_store(team, int row, double value)
 *   void rille_team_fail(team)
 *   bool rille_team_is_stopped(team)
 *
 * The adaptive rule bisects the radial range into *panels*, from the left. For each, it divides the
 * frequencies into *blocks* and a *tail*, whose Gauss rules are those of the discrete sum. A part
 * is accepted once its error is a small share of the absolute integral so far. */
#ifndef RILLE_THERMAL_INTEGRAL_H
#define RILLE_THERMAL_INTEGRAL_H

#include "thermal/job.h"

#define RILLE_TINY_PANEL 0x1p-12 /* of its piece: only a step or a singularity leads there */
#define RILLE_WIDE_SEARCH 100.0  /* times k */

typedef struct {
    rille_team *team;
    double k, temperature;
    double edges[RILLE_MOST_BREAKS + 2]; /* of the radial pieces */
    double share;                        /* of the size, that one part's error may be */
    double nodes;
    double heaviest; /* every later panel looks at frequencies up to this */
    int angle_level;
    bool is_finite, is_singular;
    double guess[RILLE_MOST_COMPONENTS]; /* of the whole size, while little has been summed */
    rille_loop_sums total[RILLE_MOST_COMPONENTS];
} rille_integral;

RILLE_ELEMENT void rille_clear_sums(RILLE_UNUSED const rille_loop_job *job, rille_loop_sums *sums) {
    const rille_loop_sums none = {0, 0, 0, 0, 0};
    RILLE_EACH_COMPONENT(c, job) sums[c] = none;
}

RILLE_ELEMENT void rille_add_sums(RILLE_UNUSED const rille_loop_job *job, rille_loop_sums *to,
                                  const rille_loop_sums *from) {
    RILLE_EACH_COMPONENT(c, job) {
        to[c].value += from[c].value, to[c].size += from[c].size;
        to[c].radial_check += from[c].radial_check, to[c].size_check += from[c].size_check;
        to[c].error += from[c].error;
    }
}

/* A break that is NaN or out of range gives an empty piece. */
RILLE_ELEMENT void rille_place_edges(rille_integral *self, const double *breaks) {
    const rille_loop_job *job = self->team->job;
    const double top = self->k * job->extent;
    self->edges[0] = 0;
    for (int k = 0; k < RILLE_BREAKS(job); k++) {
        const double edge = breaks[k] > 0 && breaks[k] < top ? breaks[k] : 0;
        int place = k + 1;
        for (; self->edges[place - 1] > edge; place--) self->edges[place] = self->edges[place - 1];
        self->edges[place] = edge;
    }
    self->edges[RILLE_BREAKS(job) + 1] = top;
}

RILLE_ELEMENT rille_stretch rille_piece(const rille_integral *self, int piece) {
    const rille_loop_job *job = self->team->job;
    const double start = self->edges[piece];
    const rille_stretch finite = {job->nodes + job->radial.first,
                                  job->radial.count,
                                  start,
                                  self->edges[piece + 1] - start,
                                  0,
                                  0},
                        endless = {finite.nodes, finite.count, 0, 1, start, fmax(self->k, start)};
    return RILLE_IS_ENDLESS(job) && piece == RILLE_BREAKS(job) ? endless : finite;
}

RILLE_ELEMENT void rille_sum_fixed(rille_integral *self) {
    const rille_loop_job *job = self->team->job;
    rille_rule_choice choice = {job->thermal, self->temperature};
    if (self->temperature == 0) choice.place = job->vacuum, choice.scale = self->k;
    if (job->choices) choice = job->choices[self->team->item];
    const rille_stretch frequencies = {(job->choices ? job->chosen_nodes : job->nodes) +
                                           choice.place.first,
                                       choice.place.count,
                                       0,
                                       choice.scale,
                                       0,
                                       0};
    rille_loop_sums part[RILLE_MOST_COMPONENTS];
    for (int piece = 0; piece <= RILLE_BREAKS(job); piece++) {
        const rille_stretch radial = rille_piece(self, piece);
        if (radial.width == 0) continue;
        rille_team_evaluate(self->team, &radial, job->angles[0], &frequencies, part);
        rille_add_sums(job, self->total, part);
    }
}

RILLE_ELEMENT bool rille_may_refine(const rille_integral *self) {
    return self->is_finite && self->nodes < self->team->job->budget &&
           !rille_team_is_stopped(self->team);
}

RILLE_ELEMENT bool rille_is_small(const rille_integral *self, int c, double error, double size) {
    return error <= self->share * fmax(self->total[c].size + size, self->guess[c]);
}

RILLE_ELEMENT int64_t rille_bits_of(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* To a power of two. */
RILLE_ELEMENT double rille_round_down(double x) {
    const int64_t bits = rille_bits_of(x) & 0x7FF0000000000000;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The longest part that bisection can have left to begin at `first`, after one of `length`. */
RILLE_ELEMENT double rille_next_length(double first, double length) {
    const double count = first * RILLE_INVERSE(length);
    const int64_t parts = count < 0x1p62 ? (int64_t)count : 1;
    return length * (double)(parts & -parts);
}

/* A walk along the positive frequencies, which are counted from 0. */
typedef struct {
    double spacing, offset; /* the first is `offset` spacings, and a half more */
    double first, length;   /* of the part at hand */
    double top;             /* where the tail is first tried */
    bool is_zero, is_tail;
} rille_walk;

/* The power of two of frequencies that covers an energy. */
RILLE_ELEMENT double rille_count_below(double energy, double spacing) {
    return 2 * rille_round_down(
                   fmax(energy * RILLE_INVERSE(spacing), 1.0 * (1 << (RILLE_SHORTEST_BLOCK - 1))));
}

/* The first block suits the panel's least momentum, and octaves lead on to its greatest energy.
 * T = 0 is taken as a temperature that is too low to show. */
RILLE_ELEMENT rille_walk rille_start_walk(const rille_integral *self, const rille_stretch *panel) {
    const rille_loop_job *job = self->team->job;
    const double least = 1.5 * fmax(self->k, rille_stretch_node(panel, 0).node),
                 middle = 1.5 * rille_stretch_node(panel, RILLE_HIGH_NODES / 2).node;
    const bool is_cold = self->temperature < 1e-60 * least,
               has_zero = !is_cold && !job->is_fermionic;
    const double spacing = is_cold ? 0x1p-50 * least : 2 * RILLE_PI * self->temperature;
    const rille_walk walk = {
        spacing,
        has_zero ? 0.5 : 0,
        0,
        rille_count_below(least, spacing),
        rille_count_below(fmax(fmax(least, middle / 8), self->heaviest), spacing),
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

/* Gives whether the part at hand could be divided. */
RILLE_ELEMENT bool rille_walk_divide(rille_walk *walk) {
    if (walk->is_tail) return !(walk->is_tail = walk->first > 0x1p60 * walk->top);
    if (walk->is_zero || walk->length <= fmax(1.0 * RILLE_TILE, 0x1p-40 * walk->first))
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

/* Near a Fermi surface a narrow peak at q0 = 0 shows only a faint tail. So in a panel that is a
 * tiny `length` of its piece, the first block is as tiny. */
RILLE_ELEMENT void rille_sum_panel(rille_integral *self, const rille_stretch *panel, double length,
                                   rille_loop_sums *sums) {
    const rille_loop_job *job = self->team->job;
    const rille_angle_rule angles = job->angles[self->angle_level];
    rille_loop_sums part[RILLE_MOST_COMPONENTS];
    rille_clear_sums(job, sums);
    rille_walk walk = rille_start_walk(self, panel);
    if (length < RILLE_TINY_PANEL) walk.length = fmax(1.0 * RILLE_TILE, walk.length * length);
    while (self->is_finite) {
        const rille_stretch frequencies = rille_walk_part(job, &walk);
        bool is_good = true;
        rille_team_evaluate(self->team, panel, angles, &frequencies, part);
        self->nodes +=
            (double)RILLE_TILE * frequencies.count * angles.cos_theta.count * angles.phi.count;
        RILLE_EACH_COMPONENT(c, job) {
            is_good &= rille_is_small(
                self, c, part[c].error,
                fmax(sums[c].size + part[c].size, sums[c].size_check + part[c].size_check));
            self->is_finite &= rille_is_finite(part[c].size + part[c].error);
        }
        if (!is_good && rille_may_refine(self) && rille_walk_divide(&walk)) continue;
        rille_add_sums(job, sums, part);
        if (walk.is_tail) break;
        rille_walk_on(&walk);
    }
    if (walk.first > walk.top) self->heaviest = 0.75 * walk.first * walk.spacing;
}

/* At T = 0, a higher power of a propagator has a delta function at its Fermi surface, which no
 * frequency integral sees. It shows as a sliver of radii with a good share of the whole size. */
RILLE_ELEMENT void rille_note_sliver(rille_integral *self, const rille_stretch *panel,
                                     const rille_loop_sums *sums) {
    const double low = rille_stretch_node(panel, 0).node,
                 high = rille_stretch_node(panel, RILLE_HIGH_NODES - 1).node;
    if (self->temperature > 0 || high - low > 0x1p-24 * low) return;
    RILLE_EACH_COMPONENT(c, self->team->job)
    self->is_singular |= sums[c].size > 3e-3 * fmax(self->total[c].size, self->guess[c]);
}

/* Across a step the two rules may agree by chance. Beside a break at a Fermi surface, only the
 * size at the low rule's end node shows what is near. In both cases the size gives the error. */
RILLE_ELEMENT double rille_radial_error(const rille_loop_sums *sums, double length) {
    const double error = fabs(sums->value - sums->radial_check);
    const bool is_step = length < RILLE_TINY_PANEL && error > 1e-5 * sums->size;
    return is_step || sums->size_check > 4 * sums->size ? fmax(error, sums->size / 8) : error;
}

/* While nothing at all has been seen, the integrand may lie at an external frequency. Gives whether
 * to look again. */
RILLE_ELEMENT bool rille_widen_search(rille_integral *self, const rille_loop_sums *sums) {
    bool is_blind = self->heaviest < RILLE_WIDE_SEARCH * self->k;
    RILLE_EACH_COMPONENT(c, self->team->job) is_blind &= sums[c].size + self->total[c].size == 0;
    if (is_blind) self->heaviest = RILLE_WIDE_SEARCH * self->k;
    return is_blind;
}

/* In a vast range, the first panel still has nodes near k. */
RILLE_ELEMENT double rille_first_length(const rille_integral *self, const rille_stretch *piece) {
    const double excess =
        piece->reach != 0 ? 0 : piece->width * RILLE_INVERSE(16 * fmax(self->k, piece->start));
    return excess > 1 ? RILLE_INVERSE(rille_round_down(excess)) : 1;
}

/* A panel whose frequencies could not be summed gains nothing by bisection. */
RILLE_ELEMENT void rille_sum_piece(rille_integral *self, const rille_stretch *piece) {
    const rille_loop_job *job = self->team->job;
    rille_loop_sums sums[RILLE_MOST_COMPONENTS];
    for (double first = 0, length = rille_first_length(self, piece);
         first < 1 && self->is_finite;) {
        const int64_t tile = RILLE_PANEL_TILES + (first > 0) + 2 * (first + length < 1);
        const rille_stretch panel = {
            job->nodes + tile * RILLE_TILE, RILLE_TILE,    piece->start + first * piece->width,
            length * piece->width,          piece->beyond, piece->reach};
        bool is_good = true;
        rille_sum_panel(self, &panel, length, sums);
        if (rille_widen_search(self, sums)) continue;
        RILLE_EACH_COMPONENT(c, job) {
            const double error = rille_radial_error(&sums[c], length);
            if (self->guess[c] == 0 && first == 0) self->guess[c] = sums[c].size / 8;
            is_good &= error <= sums[c].error || rille_is_small(self, c, error, sums[c].size);
            sums[c].error += error;
        }
        if (!is_good && length > 0x1p-44 && rille_may_refine(self)) {
            length /= 2;
            continue;
        }
        rille_note_sliver(self, &panel, sums);
        rille_add_sums(job, self->total, sums);
        first += length;
        length = rille_next_length(first, length);
    }
}

RILLE_ELEMENT void rille_sum_pieces(rille_integral *self) {
    self->heaviest = self->team->job->heaviest;
    rille_clear_sums(self->team->job, self->total);
    for (int piece = 0; piece <= RILLE_BREAKS(self->team->job); piece++) {
        const rille_stretch radial = rille_piece(self, piece);
        if (radial.width != 0) rille_sum_piece(self, &radial);
    }
}

/* Each round is stricter, or has more angles. Their error is the change from the level before. */
RILLE_ELEMENT rille_loop_outcome rille_sum_adaptive(rille_integral *self) {
    const rille_loop_job *job = self->team->job;
    double before[RILLE_MOST_COMPONENTS];
    RILLE_EACH_COMPONENT(c, job) self->guess[c] = before[c] = 0;
    self->share = job->tolerance / 8;
    for (;;) {
        bool is_met = job->angle_levels == 1 || self->angle_level > 0, is_strict = true;
        rille_sum_pieces(self);
        RILLE_EACH_COMPONENT(c, job) {
            rille_loop_sums *total = &self->total[c];
            is_strict &= total->error <= job->tolerance / 2 * total->size;
            total->error += job->rounding * total->size +
                            (job->angle_levels > 1 ? fabs(total->value - before[c]) : 0);
            is_met &= total->error <= job->tolerance * total->size;
            self->guess[c] = total->size;
        }
        if (self->is_singular) return RILLE_LOOP_SINGULAR;
        if (is_met) return RILLE_LOOP_MET;
        if (!rille_may_refine(self) || (is_strict ? ++self->angle_level == job->angle_levels
                                                  : self->share < job->tolerance * 1e-3))
            return RILLE_LOOP_LIMIT;
        if (!is_strict) self->share /= 16;
        RILLE_EACH_COMPONENT(c, job) before[c] = is_strict ? self->total[c].value : before[c];
    }
}

RILLE_ELEMENT void rille_store_integral(rille_integral *self, rille_loop_outcome outcome) {
    const rille_loop_job *job = self->team->job;
    RILLE_EACH_COMPONENT(c, job) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the count never changes */
        self->total[c].value += rille_team_constant(self->team, c);
        if (outcome <= RILLE_LOOP_SINGULAR &&
            !(self->is_finite && rille_is_finite(self->total[c].value)))
            outcome = RILLE_LOOP_NOT_FINITE;
    }
    RILLE_EACH_COMPONENT(c, job) {
        const rille_loop_sums total = self->total[c];
        const bool is_bad = outcome > RILLE_LOOP_SINGULAR;
        rille_team_store(self->team, c, is_bad ? NAN : total.value);
        if (!RILLE_IS_ADAPTIVE(job)) continue;
        rille_team_store(
            self->team, job->components + 1 + c,
            is_bad ? NAN : total.error + job->rounding * fabs(rille_team_constant(self->team, c)));
        rille_team_store(self->team, 2 * job->components + 1 + c, is_bad ? NAN : total.size);
    }
    rille_team_store(self->team, job->components, outcome);
    if (RILLE_IS_ADAPTIVE(job)) rille_team_store(self->team, 3 * job->components + 1, self->nodes);
    if (outcome != RILLE_LOOP_MET) rille_team_fail(self->team);
}

RILLE_ELEMENT void rille_integrate_item(rille_team *team) {
    const rille_loop_job *job = team->job;
    double breaks[RILLE_MOST_BREAKS];
    rille_integral self;
    self.team = team, self.nodes = 0, self.angle_level = 0, self.is_finite = true,
    self.is_singular = false;
    self.k = rille_parameter(job->words, team->item);
    self.temperature = rille_parameter(job->words + 2, team->item);
    rille_loop_outcome outcome = !(self.k > 0 && rille_is_finite(self.k)) ? RILLE_LOOP_BAD_SCALE
                                 : !(self.temperature >= 0 && rille_is_finite(self.temperature))
                                     ? RILLE_LOOP_BAD_TEMPERATURE
                                     : RILLE_LOOP_MET;
    rille_team_start(team, breaks);
    rille_place_edges(&self, breaks);
    rille_clear_sums(job, self.total);
    if (outcome == RILLE_LOOP_MET && RILLE_IS_ADAPTIVE(job)) outcome = rille_sum_adaptive(&self);
    if (outcome == RILLE_LOOP_MET && !RILLE_IS_ADAPTIVE(job)) rille_sum_fixed(&self);
    rille_store_integral(&self, outcome);
}

#endif
