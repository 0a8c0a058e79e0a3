/* One run of a flow, for both devices; flow_item.h says what a team provides.
 *
 * In the field it is a scheme of finite volumes, of second order. In the scale it is Gear's
 * backward differentiation, of orders 1 to 5 and with variable steps, written in Krogh's modified
 * divided differences. The steps are taken in s = k^2: where a potential turns convex, u tends to
 * -k^2 sigma and the flux is nearly singular, and in s that part is extrapolated exactly. */
#ifndef RILLE_THERMAL_STEPPER_H
#define RILLE_THERMAL_STEPPER_H

#include "thermal/flow_grid.h"

#define RILLE_EPSILON 2.2e-16
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define RILLE_EACH_ORDER(j) RILLE_FLOW_UNROLLED for (int j = 1; j <= RILLE_FLOW_MOST_ORDER; j++)

enum { RILLE_MOST_NEWTON_STEPS = 10, RILLE_FLOW_DIFFERENCES = RILLE_FLOW_MOST_ORDER + 1 };

typedef struct {
    rille_team *team;
    int cells;
    int steps; /* that were tried */
    int known; /* how many of u's divided differences are, after the first step */
    int order; /* of the next step */
    int most_order;
    int since;      /* steps that were taken since the order changed */
    int rejections; /* in a row */
    double tolerance;
    double stride; /* the largest share of s that a step may take */
    double s;
    double back[RILLE_FLOW_MOST_ORDER]; /* s, less its values at the steps before */
    double by_last, by_second_last;     /* give u beyond the edge, from the last two nodes */
    double moved;                       /* the integral of the flux's size, for its rounding */
} rille_stepper;

typedef struct {
    double length;                         /* in s, and negative */
    double k;                              /* at its end */
    double reach;                          /* u = base + reach du/dk */
    double growth[RILLE_FLOW_DIFFERENCES]; /* brings each divided difference to the new step */
    double errors[3]; /* over the one allowed, at the order below, at this one and above */
} rille_flow_step;

/* NaN counts as infinite. */
RILLE_ELEMENT double rille_larger_size(double largest, double value) {
    return value != value ? INFINITY : fabs(value) > largest ? fabs(value) : largest;
}

/* The value at the node after i, which may be beyond the edge. */
RILLE_ELEMENT double rille_next(const rille_stepper *self, const double *values, int i) {
    if (i < self->cells) return values[i + 1];
    return self->by_last * values[i] + self->by_second_last * values[i - 1];
}

typedef struct {
    double pion, sigma;
} rille_masses;

RILLE_ELEMENT rille_masses rille_masses_at(const rille_stepper *self, const double *u, int face) {
    const double next = rille_next(self, u, face);
    const rille_masses masses = {(u[face] + next) * RILLE_VECTOR(self->team, RILLE_PER_SUM)[face],
                                 (next - u[face]) * RILLE_VECTOR(self->team, RILLE_PER_CELL)[face]};
    return masses;
}

/* How far the masses of the trial are above the flux's poles. */
RILLE_ELEMENT rille_masses rille_room_at(const rille_team *team, rille_masses masses, int face) {
    const rille_masses room = {masses.pion - rille_team_output(team, RILLE_PION_POLE, face),
                               masses.sigma - rille_team_output(team, RILLE_SIGMA_POLE, face)};
    return room;
}

/* A mass is never clamped: beyond a pole the flux is NaN. */
RILLE_ELEMENT void rille_set_masses(const rille_stepper *self, int face) {
    rille_team *team = self->team;
    const rille_masses masses = rille_masses_at(self, RILLE_VECTOR(team, RILLE_TRIAL), face),
                       room = rille_room_at(team, masses, face);
    rille_team_set(team, RILLE_AT_PION, face, masses.pion);
    rille_team_set(team, RILLE_AT_SIGMA, face, masses.sigma);
    RILLE_VECTOR(team, RILLE_FACE_FLUX)[face] = room.pion > 0 && room.sigma > 0 ? 0 : NAN;
}

/* The fluxes of the trial. */
RILLE_ELEMENT void rille_find_fluxes(const rille_stepper *self) {
    rille_team *team = self->team;
    double *flux = RILLE_VECTOR(team, RILLE_FACE_FLUX);
    RILLE_MEET();
    RILLE_TO_EDGE(i, 0, self->cells, rille_set_masses(self, i));
    rille_team_run(team, RILLE_PER_MASS, self->cells);
    RILLE_EACH_NODE(i, self->cells) {
        const double mean = rille_team_output(team, RILLE_BY_PION, i) *
                            RILLE_VECTOR(team, RILLE_PER_SUM)[i],
                     slope = rille_team_output(team, RILLE_BY_SIGMA, i) *
                             RILLE_VECTOR(team, RILLE_PER_CELL)[i];
        flux[i] += rille_team_output(team, RILLE_FLUX, i);
        RILLE_VECTOR(team, RILLE_BY_LEFT)[i] = mean - slope;
        RILLE_VECTOR(team, RILLE_BY_RIGHT)[i] = mean + slope;
    }
    RILLE_MEET();
}

/* Row i of Newton's system, and the error that is allowed there. That is relative to the present u
 * and sigma u', which do not vanish together, and is never below the rounding of the fluxes. */
RILLE_ELEMENT void rille_set_row(const rille_stepper *self, int i, double reach) {
    rille_team *team = self->team;
    const double *flux = RILLE_VECTOR(team, RILLE_FACE_FLUX),
                 *left = RILLE_VECTOR(team, RILLE_BY_LEFT),
                 *right = RILLE_VECTOR(team, RILLE_BY_RIGHT),
                 *trial = RILLE_VECTOR(team, RILLE_TRIAL), *u = RILLE_VECTOR(team, RILLE_U);
    const bool is_last = i >= self->cells;
    const double factor = reach * RILLE_VECTOR(team, RILLE_PER_VOLUME)[i],
                 change = factor * (flux[i] - flux[i - 1]),
                 own = left[i] - right[i - 1] + (is_last ? self->by_last * right[i] : 0),
                 before = (is_last ? self->by_second_last * right[i] : 0) - left[i - 1],
                 scale = rille_team_inverse(1 - factor * own),
                 residual = scale * (RILLE_VECTOR(team, RILLE_BASE)[i] - trial[i] + change);
    RILLE_VECTOR(team, RILLE_LOWER)[i] = -scale * factor * before;
    RILLE_VECTOR(team, RILLE_UPPER)[i] = is_last ? 0 : -scale * factor * right[i];
    RILLE_VECTOR(team, RILLE_RIGHT_SIDE)[i] = residual;
    const double per_field = RILLE_VECTOR(team, RILLE_NODE_FIELD)[i] *
                             RILLE_VECTOR(team, RILLE_PER_CELL)[i],
                 size = fabs(trial[i]) + fabs(trial[i] - trial[i - 1]) * per_field +
                        fabs(trial[i] + residual - u[i]);
    RILLE_VECTOR(team, RILLE_PER_ERROR)
    [i] = rille_team_inverse(self->tolerance * size + 16 * RILLE_EPSILON * fabs(factor * flux[i]) +
                             1e-300);
}

/* Newton's update, in the right side. u stays 0 at the origin. */
RILLE_ELEMENT void rille_find_update(const rille_stepper *self, double reach) {
    rille_team *team = self->team;
    rille_find_fluxes(self);
    RILLE_TO_EDGE(i, 1, self->cells, rille_set_row(self, i, reach));
    if (rille_team_leads(team)) {
        RILLE_VECTOR(team, RILLE_LOWER)[0] = RILLE_VECTOR(team, RILLE_UPPER)[0] = 0;
        RILLE_VECTOR(team, RILLE_RIGHT_SIDE)[0] = RILLE_VECTOR(team, RILLE_PER_ERROR)[0] = 0;
    }
    rille_team_solve(team, self->cells);
}

/* An update's size over the error that is allowed; and the largest share of a mass's room by which
 * it changes that mass, and by which it lowers one. */
enum { RILLE_UPDATE_SIZE, RILLE_UPDATE_CHANGE, RILLE_UPDATE_FALL };

/* Sizes are in the order of their bits, and the largest of integers can be found with vectors. */
RILLE_ELEMENT void rille_note_size(int64_t *largest, double value) {
    *largest = rille_larger(*largest, rille_bits_of(value > 0 ? value : 0));
}

RILLE_ELEMENT void rille_measure_node(const rille_stepper *self, int i, int64_t *largest) {
    rille_team *team = self->team;
    const double *update = RILLE_VECTOR(team, RILLE_RIGHT_SIDE);
    const rille_masses change = rille_masses_at(self, update, i),
                       room = rille_room_at(
                           team, rille_masses_at(self, RILLE_VECTOR(team, RILLE_TRIAL), i), i);
    const double pion = change.pion * rille_team_inverse(room.pion),
                 sigma = change.sigma * rille_team_inverse(room.sigma),
                 higher = pion > sigma ? pion : sigma, lower = pion > sigma ? sigma : pion,
                 size = update[i] * RILLE_VECTOR(team, RILLE_PER_ERROR)[i];
    rille_note_size(&largest[RILLE_UPDATE_SIZE], size == size ? fabs(size) : INFINITY);
    rille_note_size(&largest[RILLE_UPDATE_CHANGE], higher);
    rille_note_size(&largest[RILLE_UPDATE_FALL], -lower);
}

RILLE_ELEMENT void rille_measure_update(const rille_stepper *self, double *sizes) {
    int64_t largest[3] = {0, 0, 0};
    RILLE_TO_EDGE(i, 0, self->cells, rille_measure_node(self, i, largest));
    largest[RILLE_UPDATE_CHANGE] =
        rille_larger(largest[RILLE_UPDATE_CHANGE], largest[RILLE_UPDATE_FALL]);
    RILLE_FLOW_UNROLLED for (int k = 0; k < 3; k++) sizes[k] = rille_from_bits(largest[k]);
    rille_team_largest(self->team, sizes, 3);
}

/* The first step has no earlier ones to predict from. It is judged against Euler's explicit step,
 * for which the fluxes are at hand. */
RILLE_ELEMENT void rille_predict_first(const rille_stepper *self, double reach) {
    rille_team *team = self->team;
    const double *flux = RILLE_VECTOR(team, RILLE_FACE_FLUX);
    RILLE_EACH_NODE(i, self->cells) {
        const double change =
            i > 0 ? reach * RILLE_VECTOR(team, RILLE_PER_VOLUME)[i] * (flux[i] - flux[i - 1]) : 0;
        RILLE_VECTOR(team, RILLE_U + 1)[i] = change;
        RILLE_VECTOR(team, RILLE_PREDICTED)[i] = RILLE_VECTOR(team, RILLE_U)[i] + change;
    }
}

/* Newton's iteration. From a good prediction one update is enough: what it leaves is of second
 * order in the error of the step. */
RILLE_ELEMENT bool rille_correct(const rille_stepper *self, const rille_flow_step *step) {
    rille_team *team = self->team;
    double *trial = RILLE_VECTOR(team, RILLE_TRIAL);
    RILLE_EACH_NODE(i, self->cells) rille_team_set(team, RILLE_AT_SCALE, i, step->k);
    rille_team_run(team, RILLE_PER_SCALE, self->cells);
    for (int iteration = 0; iteration < RILLE_MOST_NEWTON_STEPS; iteration++) {
        double sizes[3];
        rille_find_update(self, step->reach);
        if (iteration == 0 && self->known == 0) rille_predict_first(self, step->reach);
        rille_measure_update(self, sizes);
        const double size = sizes[RILLE_UPDATE_SIZE], change = sizes[RILLE_UPDATE_CHANGE],
                     fall = sizes[RILLE_UPDATE_FALL];
        if (size == INFINITY) {
            if (iteration > 0 || self->known == 0) return false;
            /* The prediction may lie beyond a pole. Masses that shrink as k^2 does stay above. */
            const double shrinking = 1 + step->length / self->s;
            RILLE_EACH_NODE(i, self->cells) trial[i] = shrinking * RILLE_VECTOR(team, RILLE_U)[i];
            continue;
        }
        /* This much of an update is exact for a simple pole, and never reaches it. */
        const double share = fall > 0.3 ? 1 / (1 + fall) : 1;
        RILLE_EACH_NODE(i, self->cells) trial[i] += share * RILLE_VECTOR(team, RILLE_RIGHT_SIDE)[i];
        if (change < 0.2 && size * fmax(change, 0.01) < 30) return true;
    }
    return false;
}

/* Extrapolates u to the end of the step, and sets up the equation that corrects it. */
RILLE_ELEMENT void rille_predict(const rille_stepper *self, rille_flow_step *step) {
    rille_team *team = self->team;
    double slopes[RILLE_FLOW_DIFFERENCES] = {0}, used[RILLE_FLOW_DIFFERENCES] = {0}, slope = 0;
    step->growth[0] = 1;
    RILLE_EACH_ORDER(j) {
        const double span = step->length + (j > 1 ? self->back[j - 2] : 0);
        step->growth[j] = j <= self->known
                              ? step->growth[j - 1] * span * rille_team_inverse(self->back[j - 1])
                              : 0;
        if (j <= self->order)
            slopes[j] = slope += rille_team_inverse(span), used[j] = step->growth[j];
    }
    const double per_slope = rille_team_inverse(slope);
    step->reach = 0.5 * per_slope * rille_team_inverse(step->k);
    RILLE_EACH_NODE(i, self->cells) {
        double change = 0, rate = 0;
        RILLE_EACH_ORDER(j) {
            const double term = used[j] * RILLE_VECTOR(team, RILLE_U + j)[i];
            change += term, rate += slopes[j] * term;
        }
        const double predicted = RILLE_VECTOR(team, RILLE_U)[i] + change;
        RILLE_VECTOR(team, RILLE_TRIAL)[i] = RILLE_VECTOR(team, RILLE_PREDICTED)[i] = predicted;
        RILLE_VECTOR(team, RILLE_BASE)[i] = predicted - rate * per_slope;
    }
}

/* The error at an order is the next divided difference, times a constant. Its mean over the nodes
 * counts: what a front leaves at a few of them is soon smoothed out. */
RILLE_ELEMENT void rille_find_errors(const rille_stepper *self, rille_flow_step *step) {
    rille_team *team = self->team;
    const int order = self->order, above = order + (order < RILLE_FLOW_MOST_ORDER);
    double growth = 0, growth_above = 0, below = 0, own = 0, beyond = 0;
    RILLE_EACH_ORDER(j) {
        if (j == order) growth = step->growth[j];
        if (j == above) growth_above = step->growth[j];
    }
    RILLE_EACH_NODE(i, self->cells) {
        const double per_error = RILLE_VECTOR(team, RILLE_PER_ERROR)[i],
                     miss = RILLE_VECTOR(team, RILLE_TRIAL)[i] -
                            RILLE_VECTOR(team, RILLE_PREDICTED)[i];
        below += fabs(per_error * (miss + growth * RILLE_VECTOR(team, RILLE_U + order)[i]));
        own += fabs(per_error * miss);
        beyond += fabs(per_error * (miss - growth_above * RILLE_VECTOR(team, RILLE_U + above)[i]));
    }
    step->errors[0] = below * rille_team_inverse(order * self->cells);
    step->errors[1] = own * rille_team_inverse((order + 1) * self->cells);
    step->errors[2] = beyond * rille_team_inverse((order + 2) * self->cells);
    rille_team_total(team, step->errors, 3);
}

/* Adds a step's part to how far the flow has carried u at the edge. */
RILLE_ELEMENT void rille_note_transport(const rille_stepper *self, const rille_flow_step *step) {
    const double left = RILLE_VECTOR(self->team, RILLE_BY_LEFT)[self->cells - 1],
                 right = RILLE_VECTOR(self->team, RILLE_BY_RIGHT)[self->cells - 1],
                 per_k = step->length * rille_team_inverse(step->k);
    self->team->notes->spread += fabs((right - left) * per_k);
    self->team->notes->drift += fabs((right + left) * per_k);
}

RILLE_ELEMENT void rille_accept(rille_stepper *self, const rille_flow_step *step) {
    rille_team *team = self->team;
    const bool is_first = self->known == 0; /* Euler's step then stands for one before it */
    RILLE_EACH_NODE(i, self->cells) {
        double difference = RILLE_VECTOR(team, RILLE_TRIAL)[i];
        RILLE_FLOW_UNROLLED for (int j = 0; j < RILLE_FLOW_DIFFERENCES; j++) {
            double *kept = RILLE_VECTOR(team, RILLE_U + j) + i;
            const double older = step->growth[j] * *kept;
            *kept = difference, difference -= older;
        }
    }
    RILLE_EACH_ORDER(j) {
        const int last = RILLE_FLOW_MOST_ORDER - j;
        self->back[last] = step->length + (last > 0 ? self->back[last - 1] : 0);
    }
    self->known = is_first ? 1 : self->known + (self->known < RILLE_FLOW_MOST_ORDER);
    self->moved += fabs(RILLE_VECTOR(team, RILLE_FACE_FLUX)[0] * step->reach);
    if (rille_team_leads(team)) rille_note_transport(self, step);
    self->s += step->length;
}

/* By what factor a step of this order could grow. It needs no precision. */
RILLE_ELEMENT float rille_stretch_for(double error, int order) {
    return 0.8F * rille_team_root((float)error + 1e-20F, -(order + 1));
}

/* Chooses the next order, and gives the factor for the next step. */
RILLE_ELEMENT double rille_adapt(rille_stepper *self, const rille_flow_step *step, bool is_taken) {
    const int order = self->order;
    self->rejections = is_taken ? 0 : self->rejections + 1;
    self->since += is_taken;
    const bool may_rise =
        is_taken && order < self->most_order && order < self->known && self->since > 1;
    const float own = rille_stretch_for(step->errors[1], order),
                below = order > 1 ? rille_stretch_for(step->errors[0], order - 1) : 0,
                above = may_rise ? rille_stretch_for(step->errors[2], order + 1) : 0,
                best = fmaxf(own, fmaxf(below, above));
    if (best > own) self->order += best == above ? 1 : -1, self->since = 0;
    if (self->rejections > 2) self->order = 1; /* the flux has a jump */
    return fmaxf(0.2F, fminf(best, !is_taken ? 0.8F : self->order == 1 ? 8 : 2));
}

/* Whether the last flux differed at -sigma by more than rounding. One that is NaN there is taken to
 * be written for a radius. */
RILLE_ELEMENT bool rille_is_flux_odd(const rille_stepper *self) {
    double sizes[2] = {0, 0};
    RILLE_EACH_NODE(i, self->cells) {
        sizes[0] = fmax(sizes[0], fabs(rille_team_output(self->team, RILLE_ODD_FLUX, i)));
        sizes[1] = fmax(sizes[1], fabs(rille_team_output(self->team, RILLE_FLUX, i)));
    }
    rille_team_largest(self->team, sizes, 2);
    return sizes[0] > 1e-11 * sizes[1];
}

/* Whether a mass at the edge has come most of the way to its pole. The flow there is then governed
 * by what lies beyond, and to go on would be slow and meaningless. */
RILLE_ELEMENT bool rille_is_edge_flat(const rille_stepper *self) {
    double is_flat = 0;
    RILLE_EACH_NODE(i, self->cells) {
        if (i == self->cells) {
            const double *trial = RILLE_VECTOR(self->team, RILLE_TRIAL),
                         pole = fmax(rille_team_output(self->team, RILLE_PION_POLE, i),
                                     rille_team_output(self->team, RILLE_SIGMA_POLE, i));
            is_flat = rille_masses_at(self, trial, i).pion < 0.9 * pole;
        }
    }
    rille_team_largest(self->team, &is_flat, 1);
    return is_flat > 0;
}

/* The longest step in k^2 that cannot pass over a feature. A sharp edge is crossed by a
 * very short one. */
RILLE_ELEMENT double rille_clear_length(const rille_stepper *self) {
    const double k = sqrt(self->s);
    double nearness = 0;
    RILLE_EACH_NODE(i, self->cells) rille_team_set(self->team, RILLE_AT_SCALE, i, k);
    rille_team_run(self->team, RILLE_PER_SCALE, self->cells);
    RILLE_EACH_NODE(i, self->cells)
    nearness = fmax(nearness, rille_team_output(self->team, RILLE_NEARNESS, i));
    rille_team_largest(self->team, &nearness, 1);
    return fmax(k * rille_team_inverse(nearness), 1e-10 * self->s);
}

RILLE_FLOW_HOT rille_flow_outcome rille_step_to(rille_stepper *self, double last_k) {
    const rille_flow_job *job = self->team->job;
    /* No step is so long that it could pass over a broad feature of the flux unseen. */
    const double end = last_k * last_k,
                 longest = self->stride * (self->s - end) / 2 + 1e-12 * self->s,
                 first = fmin(0.1 * sqrt(self->tolerance) * self->s, longest);
    for (double length = first; self->s > end; self->steps++) {
        if (self->steps == job->most_steps || rille_team_is_stopped(self->team))
            return RILLE_FLOW_LIMIT;
        if (length < 1e-14 * self->s)
            return self->known == 0 ? RILLE_FLOW_BAD_START : RILLE_FLOW_SINGULAR;
        length = fmin(length, fmin(longest, self->stride * self->s));
        if (RILLE_FLOW_KNOWN(job, has_features)) length = fmin(length, rille_clear_length(self));
        const double left = self->s - end,
                     next = left <= length ? end : self->s - fmin(length, left / 2);
        rille_flow_step step;
        step.length = next - self->s, step.k = sqrt(next), length = -step.length;
        rille_predict(self, &step);
        if (!rille_correct(self, &step)) {
            length /= 4;
            continue;
        }
        rille_find_errors(self, &step);
        const bool is_taken = step.errors[1] <= 1;
        if (is_taken && RILLE_FLOW_KNOWN(job, may_be_odd) && rille_is_flux_odd(self))
            return RILLE_FLOW_ODD_FLUX;
        if (is_taken && self->steps % 32 == 31 && rille_is_edge_flat(self)) return RILLE_FLOW_SHORT;
        if (is_taken) rille_accept(self, &step), self->s = next;
        length *= rille_adapt(self, &step, is_taken);
    }
    return RILLE_FLOW_ENDED;
}

/* Lays out the nodes, and starts u on them. */
RILLE_ELEMENT void rille_place_nodes(const rille_stepper *self, const rille_flow_grid *grid) {
    rille_team *team = self->team;
    RILLE_MEET();
    RILLE_EACH_NODE(i, self->cells) {
        const double field = rille_grid_field(grid, i);
        RILLE_VECTOR(team, RILLE_NODE_FIELD)[i] = field;
        rille_team_set(team, RILLE_AT_FIELD, i, field);
    }
    rille_team_run(team, RILLE_PER_FIELD, self->cells);
    RILLE_EACH_NODE(i, self->cells) {
        RILLE_VECTOR(team, RILLE_U)[i] = i > 0 ? rille_team_output(team, RILLE_INITIAL, i) : 0;
        RILLE_EACH_ORDER(j) RILLE_VECTOR(team, RILLE_U + j)[i] = 0;
    }
    RILLE_MEET();
}

RILLE_ELEMENT rille_flow_outcome rille_check_start(const rille_stepper *self) {
    const double *u = RILLE_VECTOR(self->team, RILLE_U);
    double faults[2] = {0, 0};
    RILLE_EACH_NODE(i, self->cells) {
        const double size = i > 0 ? fabs(u[i]) + i * fabs(u[i] - u[i - 1]) : INFINITY;
        if (!rille_is_finite(u[i])) faults[0] = 1;
        if (fabs(rille_team_output(self->team, RILLE_ODD_INITIAL, i)) > 1e-9 * size) faults[1] = 1;
    }
    rille_team_largest(self->team, faults, 2);
    return faults[0] > 0   ? RILLE_FLOW_BAD_START
           : faults[1] > 0 ? RILLE_FLOW_ODD_START
                           : RILLE_FLOW_ENDED;
}

/* How u continues beyond the edge. A cubic, a sigma + b sigma^3, is exact for a quartic potential
 * and leaves both masses free to change there. Fitted to any other it may bend down, and drive a
 * mass to its pole, which a u in proportion to sigma does not. */
typedef enum { RILLE_CUBIC_EDGE, RILLE_STRAIGHT_EDGE, RILLE_PROPORTIONAL_EDGE } rille_flow_edge;

/* The fluxes are differenced in sigma^2, which keeps an uneven grid exact at the origin. */
RILLE_ELEMENT void rille_place_faces(rille_stepper *self, const rille_flow_grid *grid,
                                     rille_flow_edge edge) {
    const bool is_straight = edge == RILLE_STRAIGHT_EDGE;
    rille_team *team = self->team;
    const double *field = RILLE_VECTOR(team, RILLE_NODE_FIELD), last = field[self->cells],
                 second_last = field[self->cells - 1],
                 beyond = rille_grid_field(grid, self->cells + 1),
                 straight = rille_ratio(beyond - last, last - second_last),
                 bent = edge == RILLE_CUBIC_EDGE
                            ? rille_ratio(straight * (beyond + last), last + second_last)
                            : 0;
    self->by_last = is_straight ? 1 + straight : rille_ratio((1 + bent) * beyond, last);
    self->by_second_last = is_straight ? -straight : rille_ratio(-bent * beyond, second_last);
    RILLE_EACH_NODE(i, self->cells) {
        const double own = field[i], next = i < self->cells ? field[i + 1] : beyond,
                     before = i > 0 ? field[i - 1] : 0;
        RILLE_VECTOR(team, RILLE_PER_SUM)[i] = rille_ratio(1, own + next);
        RILLE_VECTOR(team, RILLE_PER_CELL)[i] = rille_ratio(1, next - own);
        RILLE_VECTOR(team, RILLE_PER_VOLUME)
        [i] = rille_ratio(8 * own, (next - before) * (before + 2 * own + next));
        rille_team_set(team, RILLE_AT_FIELD, i, (own + next) / 2);
    }
    rille_team_run(team, RILLE_PER_FIELD, self->cells);
}

/* Where U has a kink, a step or a narrow well, u at a node does not stand for its cell, and would
 * leave an error of first order. Such a node gets the cell's mean. Among spots all do, since a
 * mixture would give an error that follows no law. The fields are those of the faces. */
RILLE_ELEMENT void rille_average_rough_cells(const rille_stepper *self, bool has_spots) {
    rille_team *team = self->team;
    double *u = RILLE_VECTOR(team, RILLE_U), *chosen = RILLE_VECTOR(team, RILLE_TRIAL),
           *potential = RILLE_VECTOR(team, RILLE_FACE_FLUX);
    RILLE_EACH_NODE(i, self->cells)
    potential[i] = rille_team_output(team, RILLE_INITIAL_POTENTIAL, i);
    RILLE_MEET();
    RILLE_EACH_NODE(i, self->cells) {
        chosen[i] = u[i];
        if (i > 0 && i < self->cells) {
            const double per_volume = RILLE_VECTOR(team, RILLE_PER_VOLUME)[i],
                         mean = (potential[i] - potential[i - 1]) * per_volume,
                         smooth = 0.01 * (fabs(u[i + 1] - u[i]) + fabs(u[i] - u[i - 1])),
                         rounding = 1e-13 * fabs(potential[i]) * per_volume;
            if (fabs(mean - u[i]) > (has_spots ? 0 : smooth) + rounding) chosen[i] = mean;
        }
    }
    RILLE_MEET();
    RILLE_EACH_NODE(i, self->cells) u[i] = chosen[i];
}

/* The fine run looks at the flux at least every 4 % of k, and more often for a smaller tolerance.
 */
RILLE_ELEMENT double rille_stride_for(double tolerance, int run) {
    const double usual = run == RILLE_FINE_RUN ? 0.08 : run == RILLE_COARSE_RUN ? 0.14 : 0.11;
    return usual * fmax(0.1, fmin(1.0, sqrt(sqrt(1e6 * tolerance))));
}

/* Leaves u and its spline in the vectors, if the flow ends. Whatever limits a step differs between
 * the runs, so that they share no error. */
RILLE_ELEMENT rille_flow_outcome rille_run_flow(rille_stepper *self, rille_team *team,
                                                const rille_flow_grid *grid, rille_flow_edge edge,
                                                double tolerance, int run) {
    const double from = rille_team_output(team, RILLE_FROM, 0),
                 slack = run == RILLE_FINE_RUN     ? 1
                         : run == RILLE_COARSE_RUN ? 16
                                                   : 8,
                 stride = rille_stride_for(tolerance, run);
    /* Orders above 2 let undamped waves grow where the cells are small. */
    const int most_order = team->job->is_undamped && (grid->width > 0 || grid->spot_count > 0)
                               ? 2
                               : RILLE_FLOW_MOST_ORDER;
    const rille_stepper start = {team, grid->cells,       0,      0,          1, most_order, 0,
                                 0,    slack * tolerance, stride, from * from};
    *self = start;
    rille_place_nodes(self, grid);
    if (rille_team_leads(team)) team->notes->spread = team->notes->drift = 0;
    rille_flow_outcome outcome = rille_check_start(self);
    rille_place_faces(self, grid, edge);
    rille_average_rough_cells(self, grid->spot_count > 0);
    if (outcome == RILLE_FLOW_ENDED)
        outcome = rille_step_to(self, rille_team_output(team, RILLE_TO, 0));
    if (outcome == RILLE_FLOW_ENDED) rille_fit_spline(team, self->cells);
    return outcome;
}

#endif
