/* Looking along an axis for edges, spikes and scales, before the integrand is summed there.
 * features.h defines those words, and the functions that show them. */
#ifndef RILLE_THERMAL_LOOKOUT_H
#define RILLE_THERMAL_LOOKOUT_H

#include "thermal/item.h"

#define RILLE_NEARLY_ZERO 1e-15 /* times k; at 0 itself, a divisor may vanish */
#define RILLE_SHARP_BEND                                                                           \
    0.25 /* a change in the slope of a logarithm, from one point of a survey to the next */

typedef struct {
    double signature[RILLE_HELD], contour[RILLE_HELD], landscape[RILLE_HELD];
} rille_sight;

/* An angle's variable runs from 0 to 1. This gives the coordinate there, and the mean's weights. */
RILLE_ELEMENT rille_rule_node rille_on_axis(const rille_loop_job *job, int axis,
                                            rille_rule_node node) {
    const double t = node.node;
    if (axis < RILLE_AT_COS_THETA) return node;
    if (!RILLE_KNOWN(job, is_polar)) {
        node.node = axis == RILLE_AT_PHI ? 2 * RILLE_PI * t : 2 * t - 1;
        return node;
    }
    const rille_polar_weight own = job->polar[axis - RILLE_AT_COS_THETA];
    const double near = 2 * fmin(t, 1 - t), rise = pow(near, own.crowding - 1),
                 from_pole = RILLE_PI / 2 * near * rise;
    const double factor =
                     own.density * RILLE_PI * own.crowding * rise * pow(sin(from_pole), own.power),
                 angle = t < 0.5 ? from_pole : RILLE_PI - from_pole;
    const rille_rule_node placed = {axis == RILLE_AT_PHI ? angle : -cos(angle),
                                    factor * node.weight, factor * node.check, factor * node.tilt};
    return placed;
}

/* The axes within `axis` are put at one of their ends. Where an edge leaves their range through
 * that end, the integral over them has its kink. The outer radius is overstepped, as an edge often
 * lies just there. */
RILLE_ELEMENT void rille_go_to_corner(const rille_integral *self, int axis, int corner,
                                      double *at) {
    for (int k = 0; k < RILLE_AXES; k++) at[k] = self->at[k];
    if (axis == RILLE_AT_Q0)
        at[RILLE_AT_Q] = corner ? self->high * (1 + self->job->rounding)
                                : fmax(self->low, RILLE_NEARLY_ZERO * self->k);
    if (axis < RILLE_AT_COS_THETA) at[RILLE_AT_COS_THETA] = 2 * corner - 1;
    if (axis < RILLE_AT_PHI) at[RILLE_AT_PHI] = RILLE_PI * corner;
}

/* At a place for each lane. The landscape is costly, so it is 0 unless this is a survey. */
RILLE_ELEMENT void rille_look(rille_integral *self, int axis, const double *places, bool is_survey,
                              rille_sight *sight) {
    rille_team *team = self->team;
    const int angles_outside = axis == RILLE_AT_Q ? 0 : axis - RILLE_AT_Q0;
    const int corners =
        axis == RILLE_AT_Q0 || RILLE_KNOWN(self->job, angle_count) > angles_outside ? 2 : 1;
    const bool has_features =
        (RILLE_KNOWN(self->job, edge_axes) | RILLE_KNOWN(self->job, spike_axes)) >> axis & 1;
    double clash = 0;
    RILLE_EACH_LANE(lane)
    sight->signature[RILLE_OWN(lane)] = sight->contour[RILLE_OWN(lane)] =
        sight->landscape[RILLE_OWN(lane)] = 0;
    RILLE_ROLLED for (int corner = 0; corner < corners; corner++) {
        double at[RILLE_AXES];
        rille_go_to_corner(self, axis, corner, at);
        RILLE_EACH_LANE(lane) {
            const rille_rule_node node = {places[RILLE_OWN(lane)], 0, 0};
            at[axis] = rille_on_axis(self->job, axis, node).node;
            rille_team_aim(team, RILLE_TO_LOOK, lane, at);
            if (is_survey) rille_team_aim(team, RILLE_TO_SURVEY, lane, at);
        }
        if (has_features) rille_team_look(team, RILLE_TO_LOOK);
        if (is_survey) rille_team_look(team, RILLE_TO_SURVEY);
        RILLE_EACH_LANE(lane) {
            const int own = RILLE_OWN(lane);
            if (is_survey) sight->landscape[own] += rille_team_output(team, RILLE_LANDSCAPE, lane);
            if (has_features) {
                sight->signature[own] = RILLE_PI * sight->signature[own] +
                                        rille_team_output(team, RILLE_SIGNATURE, lane);
                sight->contour[own] += rille_team_output(team, RILLE_CONTOUR, lane);
                clash += rille_team_output(team, RILLE_CLASH, lane);
            }
        }
    }
    if (has_features) self->is_singular |= rille_team_vote(clash > 0, 0) != 0;
    self->nodes += RILLE_TILE * corners;
}

/* Two places on an axis. */
typedef struct {
    double low, high;
} rille_span;

/* The lowest of the places whose signature is not that of the lane `first`; else infinity. */
RILLE_ELEMENT double rille_first_change(const double *places, const rille_sight *sight, int first) {
    const double signature = rille_team_read(sight->signature, first);
    double place = INFINITY;
    RILLE_EACH_LANE(lane)
    if (sight->signature[RILLE_OWN(lane)] != signature)
        place = fmin(place, places[RILLE_OWN(lane)]);
    return rille_team_vote(rille_is_finite(place), 0) ? rille_team_least(place) : INFINITY;
}

/* An edge between two places whose signatures differ, to within rounding. */
RILLE_ELEMENT double rille_locate_edge(rille_integral *self, int axis, rille_span span) {
    while (span.high - span.low > self->job->rounding / 64 * (axis == RILLE_AT_Q ? span.high : 1)) {
        const double step = (span.high - span.low) * (1.0 / RILLE_TILE);
        double places[RILLE_HELD];
        rille_sight sight;
        RILLE_EACH_LANE(lane) places[RILLE_OWN(lane)] = span.low + lane * step;
        rille_look(self, axis, places, false, &sight);
        span.high = fmin(span.high, rille_first_change(places, &sight, 0));
        span.low = fmax(span.low, span.high - step);
    }
    return span.high;
}

/* Whether the two rules of a tile disagree on a sum of logarithms. */
RILLE_ELEMENT bool rille_has_spike(const rille_rule_node *tile, const double *values,
                                   double noise) {
    double mean = 0, moment = 0;
    RILLE_EACH_LANE(lane) {
        mean += (tile[lane].weight - tile[lane].check) * values[RILLE_OWN(lane)];
        moment += tile[lane].tilt * values[RILLE_OWN(lane)];
    }
    return fabs(rille_team_add(mean)) + fabs(rille_team_add(moment)) > 1e-6 + noise;
}

typedef struct {
    rille_span edge; /* an edge lies within this, unless its high end is infinite */
    bool has_spike;
} rille_finding;

/* At T = 0, a second derivative by T has a term from wherever a divisor vanishes at q0 = 0. */
RILLE_ELEMENT bool rille_needs_gap(const rille_integral *self) {
    return RILLE_KNOWN(self->job, order_in_temperature) == 2 && self->temperature == 0;
}

/* Whether any axis has something to find. It is a macro so that a GPU's compiler drops the search
 * before it optimises that. */
#define RILLE_MAY_FIND(job)                                                                        \
    (RILLE_KNOWN(job, edge_axes) || RILLE_KNOWN(job, spike_axes) ||                                \
     RILLE_KNOWN(job, order_in_temperature) == 2)

/* What lies within a span, whose coordinates have the size `unit`. An edge that is within rounding
 * of an end belongs to that end. */
RILLE_ELEMENT rille_finding rille_inspect(rille_integral *self, int axis, rille_span span,
                                          double unit) {
    const rille_loop_job *job = self->job;
    const rille_rule_node *tile = job->nodes + (int64_t)(RILLE_PANEL_TILES + 3) * RILLE_TILE;
    const bool is_gap = axis != RILLE_AT_Q0 && rille_needs_gap(self),
               may_have_edge = RILLE_KNOWN(job, edge_axes) >> axis & 1,
               may_have_spike = is_gap || RILLE_KNOWN(job, spike_axes) >> axis & 1;
    const double margin = job->rounding * unit, width = span.high - span.low - 2 * margin;
    rille_finding found = {
        {axis == RILLE_AT_Q && span.low == 0 ? margin * job->rounding : span.low + margin,
         INFINITY},
        false};
    if (!RILLE_MAY_FIND(job)) return found;
    if (!(may_have_edge || may_have_spike) || !(width > 0) || !rille_may_look(self)) return found;
    double places[RILLE_HELD];
    rille_sight sight;
    RILLE_EACH_LANE(lane) places[RILLE_OWN(lane)] = found.edge.low + width * tile[lane].node;
    rille_look(self, axis, places, is_gap, &sight);
    if (may_have_edge) found.edge.high = rille_first_change(places, &sight, RILLE_HIGH_NODES);
    RILLE_EACH_LANE(lane)
    if (is_gap) sight.contour[RILLE_OWN(lane)] = sight.landscape[RILLE_OWN(lane)];
    found.has_spike =
        may_have_spike &&
        rille_has_spike(tile, sight.contour,
                        (is_gap ? 1e-5 : 0) +
                            job->rounding * (16 + unit / 64 * RILLE_ROUGH_INVERSE(width)));
    return found;
}

/* Along an axis: the first place where the landscape has changed, or infinity; and the last scales,
 * or 0. */
typedef struct {
    double first, last_feature, last;
} rille_scales;

RILLE_ELEMENT bool rille_is_bent(const double *values, int lane) {
    const double before = rille_team_read(values, lane > 0 ? lane - 1 : lane),
                 after = rille_team_read(values, lane < RILLE_TILE - 1 ? lane + 1 : lane);
    const double bend = before - 2 * values[RILLE_OWN(lane)] + after;
    return lane > 0 && lane < RILLE_TILE - 1 && rille_is_finite(bend) &&
           fabs(bend) > RILLE_SHARP_BEND;
}

RILLE_ELEMENT double rille_survey_place(double start, int lane) {
    return start * (double)((int64_t)1 << 2 * lane);
}

/* That of the highest of some lanes; 0 if there are none. */
RILLE_ELEMENT double rille_last_place(double start, uint32_t lanes) {
    return lanes ? rille_survey_place(start, (int)(rille_bits_of(lanes) >> 52) - 1023) : 0;
}

/* Looks at places that rise from `start` by factors of 4. */
RILLE_ELEMENT rille_scales rille_survey(rille_integral *self, int axis, double start) {
    double places[RILLE_HELD];
    rille_sight sight;
    uint32_t changed = 0, featured = 0, bent = 0; /* a bit for each lane */
    RILLE_EACH_LANE(lane) places[RILLE_OWN(lane)] = rille_survey_place(start, lane);
    rille_look(self, axis, places, true, &sight);
    RILLE_EACH_LANE(lane) {
        const int own = RILLE_OWN(lane);
        const bool has_edge = RILLE_KNOWN(self->job, edge_axes) >> axis & 1 &&
                              rille_team_read(sight.signature, lane > 0 ? lane - 1 : 0) !=
                                  sight.signature[own],
                   has_spike = RILLE_KNOWN(self->job, spike_axes) >> axis & 1 &&
                               rille_is_bent(sight.contour, lane);
        changed |= rille_team_vote(
            fabs(sight.landscape[own] - rille_team_read(sight.landscape, 0)) > RILLE_SHARP_BEND,
            lane);
        featured |= rille_team_vote(has_edge || has_spike, lane);
        bent |= rille_team_vote(rille_is_bent(sight.landscape, lane), lane);
    }
    const rille_scales scales = {
        changed ? rille_last_place(start, changed & (~changed + 1)) : INFINITY,
        rille_last_place(start, featured), rille_last_place(start, featured | bent)};
    return scales;
}

/* Whether a divisor or a soft edge vanishes at q = q0 = 0, as a massless mode's does. */
RILLE_ELEMENT bool rille_is_gapless_at_origin(rille_integral *self) {
    double places[RILLE_HELD];
    rille_sight sight;
    self->at[RILLE_AT_Q0] = RILLE_NEARLY_ZERO * self->k;
    RILLE_EACH_LANE(lane) places[RILLE_OWN(lane)] = (lane + 1) * RILLE_NEARLY_ZERO * self->k;
    rille_look(self, RILLE_AT_Q, places, true, &sight);
    return fabs(rille_team_read(sight.landscape, RILLE_TILE - 1) -
                rille_team_read(sight.landscape, 0)) > RILLE_SHARP_BEND;
}

#endif
