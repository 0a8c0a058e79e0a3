/* A flow's grid, the spline through its u, and the minimum of its potential. For both devices;
 * flow_item.h says what a team provides. */
#ifndef RILLE_THERMAL_FLOW_GRID_H
#define RILLE_THERMAL_FLOW_GRID_H

#include "thermal/flow_job.h"

/* A GPU's division is some twenty instructions with a branch. Written out each time, those outside
 * the steps would take a fifth of the kernel's compilation. */
RILLE_FLOW_COLD double rille_ratio(double top, double bottom) { return top / bottom; }

/* Nodes lie a pitch apart in a *stretched* field. That is asinh((field - centre) / width) + offset,
 * or the field itself if the width is 0. Each spot adds such a term, and one for its mirror image.
 */
typedef struct {
    double centre, width, offset, pitch;
    double weight; /* of a spot's terms */
    const rille_flow_spot *spots;
    int spot_count, cells;
} rille_flow_grid;

RILLE_FLOW_COLD double rille_stretch_of(double distance, double width) {
    return asinh(distance / width);
}

/* A field's place, as a number of cells. */
RILLE_FLOW_COLD double rille_grid_place(const rille_flow_grid *grid, double field) {
    double stretched = grid->width == 0
                           ? field
                           : rille_stretch_of(field - grid->centre, grid->width) + grid->offset;
    RILLE_ROLLED for (int k = 0; k < 2 * grid->spot_count; k++) {
        const rille_flow_spot spot = grid->spots[k / 2];
        stretched += grid->weight *
                     rille_stretch_of(field + (k % 2 ? spot.centre : -spot.centre), spot.width);
    }
    return stretched / grid->pitch;
}

/* The inverse. Spots draw a node inwards, so bisection starts from where it would be without. */
RILLE_FLOW_COLD double rille_grid_field(const rille_flow_grid *grid, int i) {
    const double plain =
        grid->width == 0 || i == 0
            ? i * grid->pitch
            : grid->centre + grid->width * sinh(fmin(i * grid->pitch - grid->offset, 60.0));
    if (grid->spot_count == 0 || i == 0) return plain;
    double low = 0, high = plain;
    RILLE_ROLLED for (int k = 0; k < 200 && high - low > 1e-15 * high; k++) {
        const double middle = (low + high) / 2;
        if (rille_grid_place(grid, middle) < i)
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* A spot's terms grow by some 15 over the grid, so a lone one gets about half of the nodes. */
RILLE_ELEMENT rille_flow_grid rille_grid_of(const rille_flow_plan *plan,
                                            const rille_flow_spot *spots, int spot_count,
                                            int cells) {
    rille_flow_grid grid = {plan->centre,
                            plan->width,
                            plan->width > 0 ? rille_stretch_of(plan->centre, plan->width) : 0,
                            1,
                            0,
                            spots,
                            0,
                            cells};
    grid.weight = rille_grid_place(&grid, plan->reach) / 15, grid.spot_count = spot_count;
    grid.pitch = rille_grid_place(&grid, plan->reach) / cells;
    return grid;
}

/* The cubic spline of u. Its second derivative is 0 at the origin, since u is odd, and constant
 * over the last cell. */
RILLE_ELEMENT void rille_fit_spline(rille_team *team, int cells) {
    const double *u = RILLE_VECTOR(team, RILLE_U), *field = RILLE_VECTOR(team, RILLE_NODE_FIELD),
                 *per_cell = RILLE_VECTOR(team, RILLE_PER_CELL);
    double *lower = RILLE_VECTOR(team, RILLE_LOWER), *upper = RILLE_VECTOR(team, RILLE_UPPER),
           *right_side = RILLE_VECTOR(team, RILLE_RIGHT_SIDE);
    RILLE_MEET();
    RILLE_EACH_NODE(i, cells) {
        lower[i] = i == cells ? -1 : 0, upper[i] = right_side[i] = 0;
        if (i > 0 && i < cells) {
            const double scale = 0.5 / (field[i + 1] - field[i - 1]);
            lower[i] = scale * (field[i] - field[i - 1]), upper[i] = 0.5 - lower[i];
            right_side[i] =
                scale * ((u[i + 1] - u[i]) * per_cell[i] - (u[i] - u[i - 1]) * per_cell[i - 1]);
        }
    }
    rille_team_solve(team, cells);
}

/* The spline in a cell is the sum of `of` times the powers of the share of the cell. */
typedef struct {
    double of[4];
    double start, width;
} rille_cubic;

RILLE_ELEMENT rille_cubic rille_cubic_in(const rille_team *team, int i) {
    const double *u = RILLE_VECTOR(team, RILLE_U), *field = RILLE_VECTOR(team, RILLE_NODE_FIELD),
                 *bend = RILLE_VECTOR(team, RILLE_RIGHT_SIDE), width = field[i + 1] - field[i],
                 left = bend[i] * width * width, right = bend[i + 1] * width * width;
    const rille_cubic cubic = {
        {u[i], u[i + 1] - u[i] - 2 * left - right, 3 * left, right - left}, field[i], width};
    return cubic;
}

RILLE_ELEMENT double rille_cubic_value(rille_cubic c, double t) {
    return c.of[0] + t * (c.of[1] + t * (c.of[2] + t * c.of[3]));
}

RILLE_ELEMENT double rille_cubic_area(rille_cubic c, double t) {
    return c.width * t * (c.of[0] + t * (c.of[1] / 2 + t * (c.of[2] * (1. / 3) + t * c.of[3] / 4)));
}

/* Where it rises through `level`. */
RILLE_ELEMENT double rille_cubic_root(rille_cubic c, double level) {
    double t = 0, half = 0.5;
    RILLE_ROLLED for (int k = 0; k < 50;
                      k++, half /= 2) if (rille_cubic_value(c, t + half) <= level) t += half;
    return t;
}

typedef struct {
    double u, potential;
} rille_flow_point;

RILLE_ELEMENT rille_flow_point rille_spline_at(const rille_team *team, const rille_flow_grid *grid,
                                               double field) {
    const int i = (int)fmax(0.0, fmin(rille_grid_place(grid, field), grid->cells - 1.0));
    const rille_cubic c = rille_cubic_in(team, i);
    const double t = rille_ratio(field - c.start, c.width);
    const rille_flow_point point = {rille_cubic_value(c, t),
                                    RILLE_VECTOR(team, RILLE_TRIAL)[i] + rille_cubic_area(c, t)};
    return point;
}

/* U - source * field */
RILLE_ELEMENT double rille_height_at(const rille_team *team, const rille_flow_grid *grid,
                                     double source, double field) {
    return rille_spline_at(team, grid, field).potential - source * field;
}

RILLE_ELEMENT void rille_observe(rille_cubic c, double t, double source,
                                 rille_flow_findings *found) {
    const double slope = c.of[1] + t * (2 * c.of[2] + 3 * t * c.of[3]),
                 mass = sqrt(fmax(rille_ratio(slope, c.width), 0.0));
    /* So near the origin u is linear, and that is more exact than the root. */
    const bool is_linear = c.start == 0 && t < 1e-6 && mass > 0;
    const double field = is_linear ? rille_ratio(source, mass * mass) : c.start + t * c.width;
    found->observables[RILLE_CONDENSATE_ROW] = field;
    found->observables[RILLE_PION_ROW] =
        is_linear || field == 0 ? mass : sqrt(rille_ratio(source, field));
    found->observables[RILLE_SIGMA_ROW] = mass;
    found->blur = 2 * fabs(c.of[2]) + 3 * fabs(c.of[3]) < slope ? 0 : c.width;
}

/* The largest fourth difference of u near cell i, as a slope. It is next to nothing unless rounding
 * or a wave has roughened u. */
RILLE_ELEMENT double rille_roughness_near(const rille_team *team, int i, int cells) {
    const double *bend = RILLE_VECTOR(team, RILLE_RIGHT_SIDE);
    double largest = 0;
    RILLE_ROLLED for (int j = i > 2 ? i - 2 : 1; j <= i + 3 && j < cells - 1; j++) largest =
        fmax(largest, fabs(bend[j - 1] - 2 * bend[j] + bend[j + 1]));
    return largest / RILLE_VECTOR(team, RILLE_PER_CELL)[i];
}

/* Integrates u into U, and finds the lowest minima of U - source * field up to `range`. One thread
 * does it. */
RILLE_ELEMENT void rille_find_minimum(const rille_team *team, const rille_flow_grid *grid,
                                      double range, double source, rille_flow_findings *found) {
    const double *u = RILLE_VECTOR(team, RILLE_U);
    double *potential = RILLE_VECTOR(team, RILLE_TRIAL);
    double lowest = INFINITY, second = INFINITY, beyond = INFINITY;
    potential[0] = 0;
    found->rival = found->observables[RILLE_CONDENSATE_ROW] = -1;
    RILLE_ROLLED for (int i = 0; i < grid->cells; i++) {
        const rille_cubic c = rille_cubic_in(team, i);
        potential[i + 1] = potential[i] + rille_cubic_area(c, 1);
        if (c.start + c.width > range)
            beyond = fmin(beyond, potential[i + 1] - source * (c.start + c.width));
        if (!(u[i] <= source && u[i + 1] > source)) continue;
        const double t = rille_cubic_root(c, source), field = c.start + t * c.width,
                     height = potential[i] + rille_cubic_area(c, t) - source * field;
        if (field > range || height >= second) continue;
        const bool is_lowest = height < lowest;
        second = is_lowest ? lowest : height;
        found->rival = is_lowest ? found->observables[RILLE_CONDENSATE_ROW] : field;
        if (!is_lowest) continue;
        lowest = height, found->roughness = rille_roughness_near(team, i, grid->cells);
        rille_observe(c, t, source, found);
    }
    const double last = RILLE_VECTOR(team, RILLE_NODE_FIELD)[grid->cells],
                 rim = rille_height_at(team, grid, source, fmin(range, last));
    found->has_minimum = lowest <= rim;
    /* The margin is for a periodic potential, whose other minima are as low. */
    found->is_lower_beyond = beyond < lowest - 1e-4 * (rim - lowest);
}

#endif
