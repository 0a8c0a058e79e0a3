/* Looking at a flow's problem between the nodes, and beyond the edge. For both devices; flow_item.h
 * says what a team provides.
 *
 * Runs on several grids can agree because all of them miss the same thing. But the initial
 * potential and the flux are known in closed form. So each thread *walks* across a stretch of the
 * field, in steps that shorten before any feature. */
#ifndef RILLE_THERMAL_FLOW_SCAN_H
#define RILLE_THERMAL_FLOW_SCAN_H

#include "thermal/flow_grid.h"

#define RILLE_WIDEST_CELL 0.7   /* of the coarse grid, over the width of a feature in it */
#define RILLE_FURTHEST_LOOK 1e4 /* over the grid's reach */

/* After its free steps, a walk hurries to its end. */
enum { RILLE_FREE_STEPS = 200, RILLE_WALK_STEPS = 264, RILLE_MOST_SCANS = 32 };

/* A walk borrows vectors that hold nothing between runs. */
enum {
    RILLE_WALK_AT = RILLE_U + 1,
    RILLE_WALK_END,
    RILLE_WALK_NEARNESS,
    RILLE_WALK_SHARPNESS,
    RILLE_WALK_SHARPEST,
    RILLE_WALK_PLACE = RILLE_PREDICTED, /* of the sharpest */
    RILLE_WALK_LOWEST,                  /* potential */
    RILLE_WALK_HIGHEST,
    RILLE_WALK_FIRST_POTENTIAL,
    RILLE_WALK_FIRST_U,
    RILLE_WALK_CELL
};

/* Evaluates the problem where the walks stand. Of the flux, it sees the flow's first and last k. */
RILLE_ELEMENT void rille_walk_look(rille_team *team, int last) {
    double *nearness = RILLE_VECTOR(team, RILLE_WALK_NEARNESS),
           *sharpness = RILLE_VECTOR(team, RILLE_WALK_SHARPNESS);
    RILLE_EACH_NODE(i, last) {
        rille_team_set(team, RILLE_AT_FIELD, i, RILLE_VECTOR(team, RILLE_WALK_AT)[i]);
        nearness[i] = sharpness[i] = 0;
    }
    rille_team_run(team, RILLE_PER_FIELD, last);
    for (int end = 0; end < 2 && RILLE_HAS_FIELD_FEATURES(team); end++) {
        const double k =
            end ? rille_team_output(team, RILLE_TO, 0) : rille_team_output(team, RILLE_FROM, 0);
        RILLE_EACH_NODE(i, last) rille_team_set(team, RILLE_AT_SCALE, i, k);
        rille_team_run(team, RILLE_PER_SCALE, last);
        RILLE_EACH_NODE(i, last) {
            nearness[i] = fmax(nearness[i], rille_team_output(team, RILLE_FIELD_NEARNESS, i));
            sharpness[i] = fmax(sharpness[i], rille_team_output(team, RILLE_SHARPNESS, i));
        }
    }
}

/* Goes half of the way to the nearest feature. Gives whether any walk has moved. */
RILLE_ELEMENT bool rille_walk_on(rille_team *team, int last, int steps) {
    double *at = RILLE_VECTOR(team, RILLE_WALK_AT), has_moved = 0;
    RILLE_EACH_NODE(i, last) {
        const double end = RILLE_VECTOR(team, RILLE_WALK_END)[i],
                     clear = 0.5 * fmin(at[i], 1 / RILLE_VECTOR(team, RILLE_WALK_NEARNESS)[i]),
                     least = steps < RILLE_FREE_STEPS ? 1e-11 * at[i]
                                                      : (end - at[i]) / (RILLE_WALK_STEPS - steps);
        if (at[i] < end) has_moved = 1;
        at[i] = fmin(at[i] + fmax(clear, least), end);
    }
    rille_team_largest(team, &has_moved, 1);
    return has_moved > 0 && steps < RILLE_WALK_STEPS;
}

/* Notes in each cell the sharpest feature and the potential's extremes. Gives the ripples' largest
 * phase across a cell, or -1 if the potential is not finite, which is for the run to report. */
RILLE_ELEMENT double rille_walk_cells(rille_team *team, const rille_flow_grid *grid) {
    const int last = grid->cells - 1;
    double *at = RILLE_VECTOR(team, RILLE_WALK_AT), *cell = RILLE_VECTOR(team, RILLE_WALK_CELL),
           *sharpest = RILLE_VECTOR(team, RILLE_WALK_SHARPEST),
           *lowest = RILLE_VECTOR(team, RILLE_WALK_LOWEST),
           *highest = RILLE_VECTOR(team, RILLE_WALK_HIGHEST), found[2] = {0, 0};
    RILLE_MEET();
    RILLE_EACH_NODE(i, last) {
        const double start = rille_grid_field(grid, i), end = rille_grid_field(grid, i + 1);
        at[i] = fmax(start, 1e-6 * end), cell[i] = end - start;
        RILLE_VECTOR(team, RILLE_WALK_END)[i] = end;
        sharpest[i] = 0, lowest[i] = INFINITY, highest[i] = -INFINITY;
    }
    int steps = 0;
    do {
        rille_walk_look(team, last);
        RILLE_EACH_NODE(i, last) {
            const double potential = rille_team_output(team, RILLE_INITIAL_POTENTIAL, i),
                         sharpness = RILLE_VECTOR(team, RILLE_WALK_SHARPNESS)[i];
            if (steps == 0) {
                RILLE_VECTOR(team, RILLE_WALK_FIRST_POTENTIAL)[i] = potential;
                RILLE_VECTOR(team, RILLE_WALK_FIRST_U)
                [i] = rille_team_output(team, RILLE_INITIAL, i);
            }
            if (sharpness > sharpest[i])
                sharpest[i] = sharpness, RILLE_VECTOR(team, RILLE_WALK_PLACE)[i] = at[i];
            lowest[i] = fmin(lowest[i], potential), highest[i] = fmax(highest[i], potential);
            found[0] = fmax(found[0], cell[i] * rille_team_output(team, RILLE_WAVENUMBER, i));
            if (at[i] == RILLE_VECTOR(team, RILLE_WALK_END)[i] && !rille_is_finite(potential))
                found[1] = 1;
        }
    } while (rille_walk_on(team, last, steps++));
    rille_team_largest(team, found, 2);
    return found[1] > 0 ? -1 : found[0];
}

/* Kinks, steps and a table's entries can make a well together, though none is narrow by itself. It
 * shows as a potential that strays further than the cell's ends account for. */
RILLE_ELEMENT void rille_mark_hidden_wells(rille_team *team, int last) {
    RILLE_EACH_NODE(i, last) {
        const double first = RILLE_VECTOR(team, RILLE_WALK_FIRST_POTENTIAL)[i],
                     second = rille_team_output(team, RILLE_INITIAL_POTENTIAL, i),
                     cell = RILLE_VECTOR(team, RILLE_WALK_CELL)[i],
                     slope = fmax(fabs(RILLE_VECTOR(team, RILLE_WALK_FIRST_U)[i]),
                                  fabs(rille_team_output(team, RILLE_INITIAL, i))),
                     stray = fmax(RILLE_VECTOR(team, RILLE_WALK_HIGHEST)[i] - fmax(first, second),
                                  fmin(first, second) - RILLE_VECTOR(team, RILLE_WALK_LOWEST)[i]);
        double *sharpest = RILLE_VECTOR(team, RILLE_WALK_SHARPEST) + i;
        if (*sharpest * cell <= RILLE_WIDEST_CELL && stray > cell * slope + 1e-10 * fabs(first)) {
            *sharpest = 3 / cell;
            RILLE_VECTOR(team, RILLE_WALK_PLACE)
            [i] = RILLE_VECTOR(team, RILLE_WALK_END)[i] - cell / 2;
        }
    }
    RILLE_MEET();
}

/* Adds a spot to the grid, or narrows the one that is there. Gives whether there was room. */
RILLE_ELEMENT bool rille_add_spot(rille_team *team, int *count, double centre, double width) {
    int k = 0;
    while (k < *count &&
           !(fabs(centre - team->notes->spots[k].centre) < 1.5 * team->notes->spots[k].width &&
             1.5 * width < team->notes->spots[k].width))
        k++;
    if (k == RILLE_MOST_SPOTS || !(width > 1e-10 * centre)) return false;
    RILLE_MEET();
    if (rille_team_leads(team))
        team->notes->spots[k].centre = centre, team->notes->spots[k].width = width;
    RILLE_MEET();
    *count += k == *count;
    return true;
}

/* Puts spots on the narrow features, until a grid of so many cells resolves them all. Gives their
 * number, or -1 if it cannot be done. */
RILLE_ELEMENT int rille_find_spots(rille_team *team, const rille_flow_plan *plan, int cells) {
    const double *sharpest = RILLE_VECTOR(team, RILLE_WALK_SHARPEST),
                 *cell = RILLE_VECTOR(team, RILLE_WALK_CELL);
    int count = 0;
    for (int scan = 0; scan < RILLE_MOST_SCANS; scan++) {
        const rille_flow_grid grid = rille_grid_of(plan, team->notes->spots, count, cells);
        const double phase = rille_walk_cells(team, &grid);
        if (phase < 0) return count;
        if (phase > 2 * RILLE_WIDEST_CELL) return -1;
        rille_mark_hidden_wells(team, cells - 1);
        int worst = 0;
        for (int i = 1; i < cells; i++)
            if (sharpest[i] * cell[i] > sharpest[worst] * cell[worst]) worst = i;
        if (sharpest[worst] * cell[worst] <= RILLE_WIDEST_CELL) return count;
        if (!rille_add_spot(team, &count, RILLE_VECTOR(team, RILLE_WALK_PLACE)[worst],
                            1.5 / sharpest[worst]))
            return -1;
    }
    return -1;
}

/* The quartic potential that has the initial one's slope at the reach and at half of it. */
typedef struct {
    double reach, at_reach;
    double square, fourth;        /* the terms, at the reach */
    double at_origin, at_horizon; /* the initial potential itself */
    bool is_exact;                /* between those two places */
} rille_quartic;

RILLE_ELEMENT bool rille_quartic_misses(const rille_quartic *self, double field, double potential) {
    const double share = rille_ratio(field, self->reach), ratio = share * share,
                 square = self->square * (ratio - 1), fourth = self->fourth * (ratio * ratio - 1),
                 rounding = 1e-12 * (fabs(self->at_reach) + fabs(self->square) * ratio * ratio);
    return fabs(potential - self->at_reach - square - fourth) >
           1e-6 * (fabs(square) + fabs(fourth)) + rounding;
}

RILLE_ELEMENT rille_quartic rille_fit_quartic(rille_team *team, double reach, double horizon) {
    double *potential = RILLE_VECTOR(team, RILLE_WALK_FIRST_POTENTIAL),
           *u = RILLE_VECTOR(team, RILLE_WALK_FIRST_U);
    RILLE_MEET();
    RILLE_EACH_NODE(i, 3) rille_team_set(team, RILLE_AT_FIELD, i, i < 3 ? i * reach / 2 : horizon);
    rille_team_run(team, RILLE_PER_FIELD, 3);
    RILLE_EACH_NODE(i, 3) {
        potential[i] = rille_team_output(team, RILLE_INITIAL_POTENTIAL, i);
        u[i] = rille_team_output(team, RILLE_INITIAL, i);
    }
    RILLE_MEET();
    rille_quartic fit = {reach,
                         potential[2],
                         rille_ratio(reach * (8 * u[1] - u[2]), 6),
                         rille_ratio(reach * (u[2] - 2 * u[1]), 3),
                         potential[0],
                         potential[3],
                         false};
    fit.is_exact = !rille_quartic_misses(&fit, reach / 2, potential[1]);
    RILLE_MEET();
    return fit;
}

/* What the walks beyond the edge find. Each is a largest value, so 0 stands for none. */
enum {
    RILLE_FAR_MISFIT,  /* 1 if the potential leaves the quartic, 2 if it does within the horizon */
    RILLE_FAR_FINITE,  /* the last field at which the potential is finite, */
    RILLE_FAR_FEATURE, /* at which there is a narrow feature, */
    RILLE_FAR_WELL,    /* at which U - source * field is lower than at the horizon, */
    RILLE_FAR_TILTED,  /* and likewise for the source that holds the field at the range's end */
    RILLE_FAR_DEPTH,   /* by how much the former is lower, */
    RILLE_FAR_EARLY_DEPTH, /* and in the first half of the walks */
    RILLE_FAR_FINDINGS = 9 /* they are gathered in threes */
};

/* A potential that has stopped changing altogether is a table that has ended, and tells nothing. */
RILLE_ELEMENT double rille_far_potential(const rille_team *team, const rille_quartic *fit, int i) {
    const double potential = rille_team_output(team, RILLE_INITIAL_POTENTIAL, i);
    return rille_team_output(team, RILLE_INITIAL, i) == 0 && potential != fit->at_origin
               ? NAN
               : potential;
}

RILLE_ELEMENT void rille_walk_beyond(rille_team *team, const rille_quartic *fit, double horizon,
                                     double tilt, double *found) {
    const int last = team->job->own_cells - 1;
    const double source = rille_team_output(team, RILLE_SOURCE, 0),
                 pitch = log(RILLE_FURTHEST_LOOK) / (last + 1);
    double *at = RILLE_VECTOR(team, RILLE_WALK_AT);
    RILLE_EACH_NODE(i, last) {
        at[i] = fit->reach * exp(i * pitch);
        RILLE_VECTOR(team, RILLE_WALK_END)[i] = at[i] * exp(pitch);
    }
    int steps = 0;
    do {
        rille_walk_look(team, last);
        RILLE_EACH_NODE(i, last) {
            const double potential = rille_far_potential(team, fit, i), past = at[i] - horizon,
                         fall = fit->at_horizon - potential - 1e-10 * fabs(potential),
                         depth = past > 0 ? fall + source * past : 0,
                         own[] = {
                             rille_quartic_misses(fit, at[i], potential) * (past > 0 ? 1. : 2.),
                             rille_is_finite(potential) ? at[i] : 0,
                             RILLE_VECTOR(team, RILLE_WALK_SHARPNESS)[i] * at[i] > 3 ? at[i] : 0,
                             depth > 0 ? at[i] : 0,
                             past > 0 && fall + tilt * past > 0 ? at[i] : 0,
                             depth,
                             2 * i < last ? depth : 0};
            RILLE_FLOW_UNROLLED for (int k = 0; k <= RILLE_FAR_EARLY_DEPTH; k++) {
                if (own[k] > found[k]) found[k] = own[k];
            }
        }
    } while (rille_walk_on(team, last, steps++));
    RILLE_FLOW_UNROLLED for (int k = 0; k < RILLE_FAR_FINDINGS; k += 3) {
        rille_team_largest(team, found + k, 3);
    }
}

/* How far a grid has to reach, or infinity if the potential falls without end. The *horizon* is
 * the furthest field whose influence diffuses or drifts into the range. The edge stands in for a
 * quartic potential; any other must be on the grid up to the horizon, and so must a well beyond
 * that is lower than the horizon. `last_u` is the flow's result at the range's end. */
RILLE_ELEMENT double rille_needed_reach(rille_team *team, double reach, double horizon,
                                        double last_u) {
    const rille_quartic fit = rille_fit_quartic(team, reach, horizon);
    const bool is_shaped = team->job->is_flux_shaped;
    double found[RILLE_FAR_FINDINGS] = {0};
    /* With a tilt of no more than this chord's, a convex potential has no well. */
    rille_walk_beyond(team, &fit, horizon, fmin(last_u, (fit.at_horizon - fit.at_origin) / horizon),
                      found);
    /* What recurs to the end of the walks, as in a periodic potential, no grid can hold. */
    const double end = RILLE_FURTHEST_LOOK * reach / 2, misfit = found[RILLE_FAR_MISFIT],
                 well = found[RILLE_FAR_WELL], tilted = found[RILLE_FAR_TILTED],
                 feature = found[RILLE_FAR_FEATURE];
    if (misfit > 0 && well > end && found[RILLE_FAR_DEPTH] > 2 * found[RILLE_FAR_EARLY_DEPTH])
        return INFINITY;
    /* The horizon was found on this grid, and may draw in on a longer one. */
    double needed = misfit > 1 || is_shaped ? fmin(horizon, 3 * reach) : 0;
    if (misfit > 0) needed = fmax(needed, fmax(well < end ? well : 0, tilted < end ? tilted : 0));
    if (is_shaped && feature < end) needed = fmax(needed, feature);
    return fmin(needed, 0.75 * found[RILLE_FAR_FINITE]);
}

#endif
