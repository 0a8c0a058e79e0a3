/* The integral over a shell of radii and its angles, at the frequencies at hand.
 *
 * Each axis is *swept* from the left. Edges and breaks cut it into *pieces*, and bisection cuts
 * those into *panels*, each of which takes a tile of nodes. A panel is accepted once it has no
 * spike, and its error is a small share of the absolute integral. The radius is outermost. Each of
 * its nodes has its own sweep of theta, so that a Fermi surface which crosses the shell costs
 * little.
 *
 * A shell is swept once for each part of the frequencies, and a regulator makes it need much the
 * same panels each time. So a sweep notes its cuts at 15 evenly spaced *marks*, and the next makes
 * those at once, without first summing the panels that would fail. */
#ifndef RILLE_THERMAL_SPACE_H
#define RILLE_THERMAL_SPACE_H

#include "thermal/lookout.h"

/* An inner sweep is one of many, so that a node's share of the whole error is this much less than
 * its weight. */
#define RILLE_DILUTION 32.0
#define RILLE_CORE_PANEL 16.0 /* widths of a peak at the origin */
#define RILLE_NARROW 0x1p-5   /* of a piece */
#define RILLE_MARKS 16.0      /* parts of a shell, between its marks */
/* A panel whose error is this far below the one allowed might pass at twice the length. */
#define RILLE_EASY_MARGIN 1e4

typedef struct {
    int axis;
    double end; /* of the whole axis */
    rille_span piece;
    double first,
        length;    /* of the panel, as parts of the piece; with fixed radii, `first` counts nodes */
    double weight; /* that this sweep's error has in the whole */
} rille_sweep;

RILLE_ELEMENT bool rille_is_fixed(const rille_integral *self, const rille_sweep *sweep) {
    return sweep->axis == RILLE_AT_Q && RILLE_KNOWN(self->job, has_fixed_radii);
}

RILLE_ELEMENT rille_span rille_panel_of(const rille_sweep *sweep) {
    const double width = sweep->piece.high - sweep->piece.low;
    const rille_span panel = {sweep->piece.low + sweep->first * width,
                              sweep->piece.low + (sweep->first + sweep->length) * width};
    return panel;
}

/* The size to which the rounding of the panel's coordinates is relative. */
RILLE_ELEMENT double rille_unit_of(const rille_sweep *sweep) {
    return sweep->axis == RILLE_AT_Q ? rille_panel_of(sweep).high : 1;
}

RILLE_ELEMENT double rille_panel_width(const rille_sweep *sweep) {
    return sweep->length * (sweep->piece.high - sweep->piece.low);
}

/* A piece that is no wider than rounding counts as done. */
RILLE_ELEMENT void rille_start_piece(const rille_integral *self, rille_sweep *sweep, double low,
                                     double high) {
    sweep->piece.low = low,
    sweep->piece.high = sweep->axis == RILLE_AT_Q ? rille_next_break(self, low, high) : high;
    sweep->first = 0, sweep->length = 1;
    if (!(rille_panel_width(sweep) > self->job->rounding / 8 * rille_unit_of(sweep)))
        sweep->first = INFINITY;
}

RILLE_ELEMENT rille_sweep rille_start_sweep(const rille_integral *self, int axis, double weight) {
    rille_sweep sweep;
    sweep.axis = axis, sweep.end = axis == RILLE_AT_Q ? self->high : 1, sweep.weight = weight;
    rille_start_piece(self, &sweep, axis == RILLE_AT_Q ? self->low : 0, sweep.end);
    return sweep;
}

/* Gives whether it could. Only at q = 0 does rounding set no limit. */
RILLE_ELEMENT bool rille_halve_panel(rille_integral *self, rille_sweep *sweep, double least) {
    const bool can = sweep->length > least &&
                     rille_panel_width(sweep) > 4 * self->job->rounding * rille_unit_of(sweep);
    if (can) sweep->length /= 2;
    /* Most of the size may lie ahead. Until it is known, a flank or mere rounding would be refined
     * in vain. */
    self->is_pilot |= !self->has_had_pilot && sweep->length < RILLE_NARROW;
    return can;
}

/* Cuts the piece at an edge, or halves the panel at a spike. Gives whether it did either. */
RILLE_ELEMENT bool rille_avoid_features(rille_integral *self, rille_sweep *sweep) {
    const rille_loop_job *job = self->job;
    const double unit = rille_unit_of(sweep), least = sweep->first == 0 ? 0x1p-40 : 0;
    const rille_span panel = rille_panel_of(sweep);
    const rille_finding found = rille_inspect(self, sweep->axis, panel, unit);
    if (RILLE_KNOWN(job, edge_axes) && rille_is_finite(found.edge.high)) {
        rille_start_piece(self, sweep, panel.low, rille_locate_edge(self, sweep->axis, found.edge));
        return true;
    }
    /* A peak at the origin needs no looking for. The panels double from its width, and so meet any
     * wider one. */
    const bool is_too_wide =
        sweep->axis == RILLE_AT_Q && panel.low == 0 &&
        panel.high > RILLE_CORE_PANEL * rille_team_output(self->team, RILLE_CORE_WIDTH, 0);
    if (is_too_wide && !found.has_spike) return rille_halve_panel(self, sweep, 0x1p-200);
    if (!found.has_spike) return false;
    /* Nodes cannot resolve this one, so they would miss its delta function. */
    if (RILLE_KNOWN(job, has_loose_edges) || RILLE_KNOWN(job, order_in_temperature) == 2) {
        self->is_singular |=
            rille_panel_width(sweep) < job->finest * unit || sweep->length <= least;
        if (self->is_singular) return false;
    }
    return rille_halve_panel(self, sweep, least);
}

/* The panel's length in marks; 0 if it is shorter than one, or its piece is not a whole shell. */
RILLE_ELEMENT int rille_marks_in_panel(const rille_integral *self, const rille_sweep *sweep) {
    const bool is_shell = sweep->axis == RILLE_AT_Q && !rille_is_fixed(self, sweep) &&
                          sweep->piece.low == self->low && sweep->piece.high == self->high;
    return is_shell ? (int)(RILLE_MARKS * sweep->length) : 0;
}

/* Halves a panel within which the last sweep noted a cut. Gives whether it did. */
RILLE_ELEMENT bool rille_repeat_cut(rille_integral *self, rille_sweep *sweep) {
    const uint32_t within = ((1U << rille_marks_in_panel(self, sweep)) - 1) & ~1U;
    return within && self->cuts >> (int)(RILLE_MARKS * sweep->first) & within &&
           rille_may_refine(self) && rille_halve_panel(self, sweep, 0);
}

/* Notes the cut that made this panel, which lies at the odd multiple of its length. */
RILLE_ELEMENT void rille_note_cut(rille_integral *self, const rille_sweep *sweep) {
    const int marks = rille_marks_in_panel(self, sweep);
    if (marks > 0 && sweep->length < 1)
        self->next_cuts |= 1U << ((int)(RILLE_MARKS * sweep->first) | marks);
}

/* Moves to a panel that is ready to be summed. Gives false at the end of the axis. */
RILLE_ELEMENT bool rille_next_panel(rille_integral *self, rille_sweep *sweep) {
    while (self->is_finite) {
        if (sweep->first < (rille_is_fixed(self, sweep) ? self->job->radial.count : 1)) {
            if (rille_is_fixed(self, sweep) ||
                !(rille_avoid_features(self, sweep) || rille_repeat_cut(self, sweep)))
                return true;
        } else if (sweep->piece.high < sweep->end) {
            rille_start_piece(self, sweep, sweep->piece.high, sweep->end);
        } else {
            break;
        }
    }
    return false;
}

/* A piece's ends may be singular, so no node is rounded onto one. */
RILLE_ELEMENT rille_rule_node rille_panel_node(const rille_integral *self, const rille_sweep *sweep,
                                               int lane) {
    const rille_loop_job *job = self->job;
    const rille_span piece = sweep->piece;
    if (rille_is_fixed(self, sweep)) {
        const rille_stretch rule = {job->nodes + job->radial.first,
                                    job->radial.count,
                                    piece.low,
                                    piece.high - piece.low,
                                    0,
                                    0};
        const int k = (int)sweep->first + lane;
        rille_rule_node node = rille_stretch_node(&rule, k < rule.count ? k : 0);
        if (k >= rule.count) node.weight = node.check = 0;
        return node;
    }
    const int64_t tile =
        RILLE_PANEL_TILES + (sweep->first > 0) + 2 * (sweep->first + sweep->length < 1);
    const rille_stretch panel = {
        job->nodes + tile * RILLE_TILE, RILLE_TILE, rille_panel_of(sweep).low,
        rille_panel_width(sweep),       0,          0};
    const double inset = job->rounding / 32 * rille_unit_of(sweep);
    rille_rule_node node = rille_stretch_node(&panel, lane);
    node.node = fmin(fmax(node.node, piece.low + inset), piece.high - inset);
    return rille_on_axis(job, sweep->axis, node);
}

/* While two rules are far apart, as across a step, the high one is no better than the low. */
RILLE_ELEMENT double rille_error_of_gap(double gap, double tilt, double size) {
    const double apart = fabs(gap) + 2 * fabs(tilt);
    return apart * (apart > 1e-5 * size ? 8 : 1);
}

/* They may even agree on a signed sum that cancels, while they differ on its size. */
RILLE_ELEMENT double rille_panel_error(const rille_loop_sums *part) {
    const double size = fmax(part->size, part->size_check),
                 error =
                     rille_error_of_gap(part->value - part->value_check, part->value_tilt, size);
    return fabs(part->size - part->size_check) > size / 4 ? fmax(error, size / 8) : error;
}

/* Whether a component's error is small beside the sweep's size so far, or beside the whole. */
RILLE_ELEMENT bool rille_is_within_share(const rille_integral *self, const rille_sweep *sweep,
                                         int c, double error, double size) {
    return error <= self->share * size || sweep->weight * error <= self->share * self->scale[c];
}

/* Adds the panel to the sweep's sums, or else halves it. Halving cannot mend the error of the inner
 * axes, nor that of rounding the nodes. */
RILLE_ELEMENT void rille_settle_panel(rille_integral *self, rille_sweep *sweep,
                                      rille_loop_sums *part, rille_loop_sums *sums) {
    const bool is_fixed = rille_is_fixed(self, sweep);
    const double noise = is_fixed ? 0
                                  : self->job->rounding / 64 * rille_unit_of(sweep) *
                                        RILLE_ROUGH_INVERSE(rille_panel_width(sweep));
    bool is_good = true, is_easy = true;
    RILLE_EACH_COMPONENT(c, self->job) {
        const double error = rille_panel_error(&part[c]), size = sums[c].size + part[c].size;
        self->is_finite &= rille_is_finite(error + part[c].size + part[c].frequency_gap);
        if (sweep->axis == RILLE_AT_Q && (sweep->length == 1 || self->cuts))
            self->scale[c] =
                fmax(self->scale[c], sweep->weight * (self->cuts ? size : part[c].size) / 8);
        part[c].error += noise * part[c].size;
        is_good &= error <= part[c].error || rille_is_within_share(self, sweep, c, error, size);
        is_easy &= rille_is_within_share(self, sweep, c, RILLE_EASY_MARGIN * error, size);
        part[c].error += error;
    }
    if (!is_easy) rille_note_cut(self, sweep);
    if (!is_good && rille_may_refine(self) && rille_halve_panel(self, sweep, 0x1p-100)) return;
    rille_add_sums(self->job, sums, part);
    sweep->first += is_fixed ? RILLE_TILE : sweep->length;
    if (!is_fixed) sweep->length = rille_next_length(sweep->first, sweep->length);
}

/* A panel of the innermost axis that is refined. */
RILLE_ELEMENT void rille_sum_tile(rille_integral *self, const rille_sweep *sweep,
                                  rille_loop_sums *part) {
    const rille_loop_job *job = self->job;
    rille_rule_node nodes[RILLE_HELD];
    RILLE_EACH_LANE(lane) {
        nodes[RILLE_OWN(lane)] = rille_panel_node(self, sweep, lane);
        self->at[sweep->axis] = nodes[RILLE_OWN(lane)].node;
        rille_team_aim(self->team, RILLE_TO_SUM, lane, self->at);
    }
    rille_team_sum_tile(self->team, nodes, &self->frequencies, part);
    self->nodes += (double)RILLE_TILE * self->frequencies.count * job->angles.cos_theta.count *
                   job->angles.phi.count;
}

/* Defines a sweep of `axis`. If `has_inner` holds, each node has the sweep `inner`. A GPU's
 * compiler must see all three, so they cannot be one function that calls itself. */
#define RILLE_DEFINE_SWEEP(name, axis, has_inner, inner)                                           \
    RILLE_ELEMENT void name(rille_integral *self, double weight, rille_loop_sums *sums) {          \
        RILLE_UNUSED const rille_loop_job *job = self->job;                                        \
        rille_loop_sums part[RILLE_MOST_COMPONENTS], at_node[RILLE_MOST_COMPONENTS];               \
        rille_sweep sweep = rille_start_sweep(self, axis, weight);                                 \
        rille_clear_sums(job, sums);                                                               \
        while (rille_next_panel(self, &sweep)) {                                                   \
            rille_clear_sums(job, part);                                                           \
            if (!(has_inner)) rille_sum_tile(self, &sweep, part);                                  \
            RILLE_ROLLED for (int k = 0; (has_inner) && k < RILLE_TILE; k++) {                     \
                const rille_rule_node node = rille_panel_node(self, &sweep, k);                    \
                if (node.weight + node.check == 0) continue;                                       \
                self->at[axis] = node.node;                                                        \
                inner(self, weight *fmax(node.weight, node.check) * RILLE_DILUTION, at_node);      \
                rille_add_node(job, part, at_node, node);                                          \
            }                                                                                      \
            rille_settle_panel(self, &sweep, part, sums);                                          \
        }                                                                                          \
    }

RILLE_ELEMENT void rille_sum_nothing(rille_integral *self, RILLE_UNUSED double weight,
                                     rille_loop_sums *sums) {
    rille_clear_sums(self->job, sums);
}

RILLE_DEFINE_SWEEP(rille_sum_phi, RILLE_AT_PHI, false, rille_sum_nothing)
RILLE_DEFINE_SWEEP(rille_sum_theta, RILLE_AT_COS_THETA, RILLE_KNOWN(job, adapts_phi), rille_sum_phi)

RILLE_ELEMENT void rille_sum_angles(rille_integral *self, double weight, rille_loop_sums *sums) {
    if (RILLE_KNOWN(self->job, adapts_theta))
        rille_sum_theta(self, weight, sums);
    else
        rille_sum_phi(self, weight, sums);
}

RILLE_DEFINE_SWEEP(rille_sum_space, RILLE_AT_Q,
                   RILLE_KNOWN(job, adapts_theta) || RILLE_KNOWN(job, adapts_phi), rille_sum_angles)

#endif
