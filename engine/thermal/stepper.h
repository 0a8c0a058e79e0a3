/* One flow, for both devices: a two-stage SDIRK method with Newton's iteration and error control.
 * The file that includes this defines `rille_team`, with `job`, `item` and the vectors `v`, and:
 *
 *   RILLE_EACH_NODE(i, team)   this thread's share of the nodes, and so of the faces
 *   RILLE_MEET()               waits for the other threads
 *   void rille_team_set(team, int coordinate, int i, double value)
 *   void rille_team_run(team, int level)
 *   double rille_team_output(team, int output, int i)
 *   void rille_team_solve(team)                    in `right_side`; it meets before and after
 *   double rille_team_largest(team, double own)    it meets
 *   void rille_team_fail(team)
 *   bool rille_team_leads(team), rille_team_is_stopped(team) */
#ifndef RILLE_THERMAL_STEPPER_H
#define RILLE_THERMAL_STEPPER_H

#include "thermal/flow_job.h"

#define RILLE_SDIRK 0.29289321881345248 /* 1 - sqrt(1/2) */
enum { RILLE_MOST_NEWTON_STEPS = 12 };

typedef struct {
    rille_team *team;
    int cells, steps;
    double k, cell, per_cell, tolerance;
} rille_stepper;

/* NaN counts as infinite. */
RILLE_ELEMENT double rille_larger_size(double largest, double value) {
    return value != value ? INFINITY : fabs(value) > largest ? fabs(value) : largest;
}

/* Sets the masses of `trial` at face i. Gives 0, or NaN if one is below -k^2. They are never
 * clamped: the NaN shortens the step. */
RILLE_ELEMENT double rille_set_masses(rille_stepper *self, int i, double k) {
    rille_team *team = self->team;
    const double *u = team->v.trial + (i < self->cells ? i : i - 1),
                 pion = (u[0] + u[1]) * team->v.per_field[i],
                 sigma = (u[1] - u[0]) * self->per_cell;
    rille_team_set(team, RILLE_AT_PION, i, pion);
    rille_team_set(team, RILLE_AT_SIGMA, i, sigma);
    return k * k + pion > 0 && k * k + sigma > 0 ? 0 : NAN;
}

RILLE_ELEMENT void rille_find_fluxes(rille_stepper *self, double k) {
    rille_team *team = self->team;
    RILLE_EACH_NODE(i, team) team->v.flux[i] = rille_set_masses(self, i, k);
    rille_team_run(team, RILLE_PER_MASS);
    RILLE_EACH_NODE(i, team) {
        const double mean = rille_team_output(team, RILLE_BY_PION, i) * team->v.per_field[i],
                     slope = rille_team_output(team, RILLE_BY_SIGMA, i) * self->per_cell;
        team->v.flux[i] += rille_team_output(team, RILLE_FLUX, i);
        team->v.by_left[i] = mean - slope, team->v.by_right[i] = mean + slope;
    }
    RILLE_MEET();
}

/* Row i of (1 - reach J) x = value, for the Jacobian of the last fluxes. u stays 0 at node 0. */
RILLE_ELEMENT void rille_set_row(rille_stepper *self, int i, double reach, double value) {
    const rille_flow_vectors *v = &self->team->v;
    v->lower[i] = v->upper[i] = v->right_side[i] = 0;
    if (i == 0) return;
    const bool is_last = i == self->cells;
    const double factor = reach * self->per_cell, own = (is_last ? v->by_right : v->by_left)[i],
                 scale = 1 / (1 - factor * (own - v->by_right[i - 1]));
    v->lower[i] = scale * factor * (v->by_left[i - 1] - (is_last ? v->by_left[i] : 0));
    v->upper[i] = is_last ? 0 : -scale * factor * v->by_right[i];
    v->right_side[i] = scale * value;
}

/* Solves slope = f(k, base + reach slope), from the slope as it is. */
RILLE_ELEMENT bool rille_solve_stage(rille_stepper *self, double k, double reach) {
    rille_team *team = self->team;
    const rille_flow_vectors *v = &team->v;
    RILLE_EACH_NODE(i, team) rille_team_set(team, RILLE_AT_SCALE, i, k);
    rille_team_run(team, RILLE_PER_SCALE);
    for (int iteration = 0; iteration < RILLE_MOST_NEWTON_STEPS; iteration++) {
        double update = 0;
        RILLE_EACH_NODE(i, team) v->trial[i] = v->base[i] + reach * v->slope[i];
        RILLE_MEET();
        rille_find_fluxes(self, k);
        RILLE_EACH_NODE(i, team)
        rille_set_row(self, i, reach,
                      i > 0 ? (v->flux[i] - v->flux[i - 1]) * self->per_cell - v->slope[i] : 0);
        rille_team_solve(team);
        RILLE_EACH_NODE(i, team) {
            v->slope[i] += v->right_side[i];
            update = rille_larger_size(update, reach * v->right_side[i]);
        }
        update = rille_team_largest(team, update);
        if (update < self->tolerance / 100 || update == INFINITY) return update != INFINITY;
    }
    return false;
}

/* Gives the error over the tolerance, which is infinite if a stage failed. The new u is left in
 * `trial`. `first_slope` keeps a sound slope to begin the next attempt from. */
RILLE_ELEMENT double rille_try_step(rille_stepper *self, double step) {
    rille_team *team = self->team;
    const rille_flow_vectors *v = &team->v;
    const double reach = RILLE_SDIRK * step;
    double error = 0;
    for (int stage = 0; stage < 2; stage++) {
        RILLE_EACH_NODE(i, team) {
            if (stage == 1) v->first_slope[i] = v->slope[i];
            v->base[i] = v->u[i] + stage * (step - reach) * v->first_slope[i];
            v->slope[i] = v->first_slope[i];
        }
        if (!rille_solve_stage(self, self->k + (stage == 0 ? reach : step), reach)) return INFINITY;
    }
    RILLE_EACH_NODE(i, team) {
        v->trial[i] = v->base[i] + reach * v->slope[i];
        rille_set_row(self, i, reach, reach * (v->slope[i] - v->first_slope[i]));
    }
    rille_team_solve(team);
    RILLE_EACH_NODE(i, team)
    error = rille_larger_size(error, v->right_side[i] + rille_set_masses(self, i, self->k + step));
    return rille_team_largest(team, error) / self->tolerance;
}

RILLE_ELEMENT rille_flow_outcome rille_step_to(rille_stepper *self, double end) {
    rille_team *team = self->team;
    const double start = self->k;
    for (double step = -1e-3 * start; self->k > end; self->steps++) {
        if (self->steps == team->job->most_steps || rille_team_is_stopped(team))
            return RILLE_FLOW_LIMIT;
        if (-step < 1e-13 * self->k)
            return self->k == start ? RILLE_FLOW_BAD_START : RILLE_FLOW_SINGULAR;
        const bool is_last = self->k + step <= end;
        if (is_last) step = end - self->k;
        const double error = rille_try_step(self, step);
        if (error <= 1) {
            RILLE_EACH_NODE(i, team)
            team->v.u[i] = team->v.trial[i], team->v.first_slope[i] = team->v.slope[i];
            self->k = is_last ? end : self->k + step;
        }
        step *= error == INFINITY ? 0.25 : fmax(0.2, fmin(2.0, 0.9 / sqrt(error)));
    }
    return RILLE_FLOW_ENDED;
}

/* The natural cubic spline of u: its second derivatives times cell^2 / 6, in `right_side`. */
RILLE_ELEMENT void rille_fit_spline(rille_stepper *self) {
    const rille_flow_vectors *v = &self->team->v;
    RILLE_MEET();
    RILLE_EACH_NODE(i, self->team) {
        const bool is_inner = i > 0 && i < self->cells;
        v->lower[i] = v->upper[i] = is_inner ? 0.25 : 0;
        v->right_side[i] = is_inner ? (v->u[i - 1] - 2 * v->u[i] + v->u[i + 1]) / 4 : 0;
    }
    rille_team_solve(self->team);
}

/* The spline in cell i is the sum of these times the powers of the share of the cell. */
typedef struct {
    double of[4];
} rille_cubic;

RILLE_ELEMENT rille_cubic rille_cubic_in(const rille_flow_vectors *v, int i) {
    const double left = v->right_side[i], right = v->right_side[i + 1];
    const rille_cubic cubic = {
        {v->u[i], v->u[i + 1] - v->u[i] - 2 * left - right, 3 * left, right - left}};
    return cubic;
}

RILLE_ELEMENT double rille_cubic_area(rille_cubic c, double t) {
    return t * (c.of[0] + t * (c.of[1] / 2 + t * (c.of[2] / 3 + t * c.of[3] / 4)));
}

/* Where it rises through `level`. */
RILLE_ELEMENT double rille_cubic_root(rille_cubic c, double level) {
    double t = 0, half = 0.5;
    for (int k = 0; k < 50; k++, half /= 2) {
        const double x = t + half;
        if (c.of[0] + x * (c.of[1] + x * (c.of[2] + x * c.of[3])) <= level) t = x;
    }
    return t;
}

/* Integrates u into U, in `base`, and finds the global minimum of U - source * field. */
RILLE_ELEMENT bool rille_find_minimum(const rille_stepper *self, double source, double *found) {
    const rille_flow_vectors *v = &self->team->v;
    double lowest = INFINITY;
    v->base[0] = 0;
    for (int i = 0; i < self->cells; i++) {
        const rille_cubic c = rille_cubic_in(v, i);
        v->base[i + 1] = v->base[i] + self->cell * rille_cubic_area(c, 1);
        if (!(v->u[i] <= source && v->u[i + 1] > source)) continue;
        const double t = rille_cubic_root(c, source), field = (i + t) * self->cell,
                     value = v->base[i] + self->cell * rille_cubic_area(c, t) - source * field;
        if (value >= lowest) continue;
        lowest = value;
        found[RILLE_CONDENSATE_ROW] = field;
        found[RILLE_SIGMA_ROW] =
            sqrt((c.of[1] + t * (2 * c.of[2] + 3 * t * c.of[3])) * self->per_cell);
        found[RILLE_PION_ROW] = field > 0 ? sqrt(source / field) : found[RILLE_SIGMA_ROW];
    }
    return lowest <= v->base[self->cells] - source * self->cells * self->cell;
}

RILLE_ELEMENT void rille_store_flow(rille_stepper *self, double source,
                                    rille_flow_outcome outcome) {
    rille_team *team = self->team;
    const rille_flow_job *job = team->job;
    const bool has_ended = outcome == RILLE_FLOW_ENDED;
    if (has_ended) rille_fit_spline(self);
    if (rille_team_leads(team)) {
        double rows[RILLE_FLOW_ROWS] = {0};
        if (has_ended && !rille_find_minimum(self, source, rows)) outcome = RILLE_FLOW_NO_MINIMUM;
        rows[RILLE_OUTCOME_ROW] = outcome, rows[RILLE_STEPS_ROW] = self->steps,
        rows[RILLE_SCALE_ROW] = self->k;
        for (int row = 0; row < RILLE_FLOW_ROWS; row++)
            job->results[row * job->items + team->item] =
                row < RILLE_OUTCOME_ROW && outcome != RILLE_FLOW_ENDED ? NAN : rows[row];
        if (outcome != RILLE_FLOW_ENDED) rille_team_fail(team);
    }
    RILLE_MEET();
    RILLE_EACH_NODE(i, team) {
        job->curves[team->item * (self->cells + 1) + i] = has_ended ? team->v.u[i] : NAN;
        job->curves[(job->items + team->item) * (self->cells + 1) + i] =
            has_ended ? team->v.base[i] : NAN;
    }
}

RILLE_ELEMENT void rille_place_fields(rille_stepper *self, double offset) {
    RILLE_EACH_NODE(i, self->team)
    rille_team_set(self->team, RILLE_AT_FIELD, i, (i + offset) * self->cell);
    rille_team_run(self->team, RILLE_PER_FIELD);
}

RILLE_ELEMENT void rille_flow_item(rille_team *team) {
    rille_team_run(team, RILLE_PER_FLOW);
    const int cells = team->job->cells;
    const double end = rille_team_output(team, RILLE_TO, 0),
                 source = rille_team_output(team, RILLE_SOURCE, 0),
                 cell = rille_team_output(team, RILLE_RANGE, 0) / cells;
    rille_stepper self = {team,
                          cells,
                          0,
                          rille_team_output(team, RILLE_FROM, 0),
                          cell,
                          1 / cell,
                          rille_team_output(team, RILLE_FLOW_TOLERANCE, 0)};
    const bool is_sound = end > 0 && self.k >= end && cell > 0 && source >= 0 &&
                          self.tolerance > 0 &&
                          rille_is_finite(self.k + cell + source + self.tolerance);
    rille_place_fields(&self, 0);
    RILLE_EACH_NODE(i, team) {
        team->v.u[i] = i > 0 ? rille_team_output(team, RILLE_INITIAL, i) : 0;
        team->v.first_slope[i] = 0;
        team->v.per_field[i] = self.per_cell / (i < cells ? 2 * i + 1 : 2 * i - 1);
    }
    rille_place_fields(&self, 0.5);
    rille_store_flow(&self, source, is_sound ? rille_step_to(&self, end) : RILLE_FLOW_BAD_INPUT);
}

#endif
