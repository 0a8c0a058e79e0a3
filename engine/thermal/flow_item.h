/* One flow with its error, for both devices.
 *
 * An attempt makes three runs: a fine one; a coarse one, with half the cells; and a wide one, whose
 * cells and whose reach are both 1.6 times as large, and which has another condition at its edge.
 * The last two take longer steps. The coarse run's change is some three times the fine one's error,
 * from grid and steps. It also predicts the wide run's change, and what that prediction misses is
 * due to the edge, or to a grid too coarse for the error to fall as its square. An attempt that is
 * not accurate enough is followed by one that reaches further, takes shorter steps, and crowds its
 * nodes round the condensate. What all three runs would miss, flow_scan.h looks for.
 *
 * The file that includes this defines `rille_team`, with `job`, `item`, and two things that all
 * threads share: `found`, with an entry for each run, and `notes`. It also defines these, in which
 * `last` is a node:
 *
 *   RILLE_EACH_NODE(i, last)   this thread's share of the nodes, and so of the faces
 *   RILLE_TO_EDGE(i, first, last, statement)  the same from `first` on. The CPU takes the last node
 *                              apart, so that a test for the edge does not keep it from vectors
 *   RILLE_MEET()               waits for the other threads
 *   RILLE_VECTOR(team, which)  one of the working vectors
 *   RILLE_FLOW_UNROLLED        before a short loop
 *   RILLE_HAS_FIELD_FEATURES(team)  whether there are any features or ripples in the field
 *   RILLE_FLOW_KNOWN(job, name)  has_features or may_be_odd, for which a GPU's kernel is compiled
 *   RILLE_FLOW_HOT             before the function that takes the steps
 *   RILLE_FLOW_COLD            before one that is long, seldom run, and called from many places
 *   void rille_team_set(team, int coordinate, int i, double value)
 *   void rille_team_run(team, int level, int last)
 *   double rille_team_output(team, int output, int i)
 *   double rille_team_inverse(double x)
 *   float rille_team_root(float x, int degree)               to a few digits
 *   void rille_team_solve(team, int last)                    it meets before and after
 *   void rille_team_largest(team, double *sizes, int count)  to six digits; it meets
 *   void rille_team_total(team, double *sizes, int count)    likewise
 *   void rille_team_fail(team)
 *   bool rille_team_leads(team), rille_team_is_stopped(team) */
#ifndef RILLE_THERMAL_FLOW_ITEM_H
#define RILLE_THERMAL_FLOW_ITEM_H

#include "thermal/flow_scan.h"
#include "thermal/stepper.h"

#define RILLE_WIDENING 1.6
/* Attempts aim for this share of the accuracy, so that only a result that is hard to get, as beside
 * a critical point, comes near to that. */
#define RILLE_FLOW_AIM 0.1
/* m_sigma is a second derivative, and at a kink cannot be had as well as the rest. */
#define RILLE_CURVATURE_ALLOWANCE 5

enum {
    RILLE_MOST_ATTEMPTS = 5,
    RILLE_MOST_PULLS = 8,
    RILLE_MOST_EXTENSIONS = 12,
    RILLE_MOST_DOUBLINGS = 24
};

typedef struct {
    rille_team *team;
    rille_flow_plan plan;
    rille_flow_outcome outcome;
    bool is_short;  /* the grid ends before the potential rises */
    bool is_narrow; /* the flow fails beyond the reach, so the third run keeps within it */
    bool is_tied;   /* between two minima */
    bool is_pulled; /* the edge makes most of the error */
    int steps;      /* these three are the fine run's */
    double k, moved;
    double errors[RILLE_OBSERVABLES + 1]; /* the last is the curve's */
    double needed_reach;
    int spot_count;
} rille_attempt;

RILLE_ELEMENT double rille_coarsening(int cells) { return rille_ratio(cells, floor(cells / 2.0)); }

RILLE_ELEMENT rille_flow_grid rille_grid_for(const rille_attempt *self, int run) {
    const int cells = self->team->job->own_cells;
    rille_flow_grid grid = rille_grid_of(&self->plan, self->team->notes->spots, self->spot_count,
                                         run == RILLE_COARSE_RUN ? cells / 2 : cells);
    if (run != RILLE_WIDE_RUN) return grid;
    grid.pitch *= RILLE_WIDENING;
    const double place =
        rille_grid_place(&grid, self->plan.reach * (self->is_narrow ? 1 : RILLE_WIDENING));
    grid.cells = (int)fmin(place + (self->is_narrow ? -0.25 : 0.5), (double)cells);
    return grid;
}

/* The fine run's error, from the changes in the other two. */
RILLE_ELEMENT double rille_error_from(const rille_attempt *self, double coarse, double wide) {
    const double ratio = rille_coarsening(self->team->job->own_cells),
                 predicted =
                     rille_ratio(coarse * (RILLE_WIDENING * RILLE_WIDENING - 1), ratio * ratio - 1);
    /* The coarse grid barely resolves a spot, so its error need not yet follow the square law. */
    const double margin = self->spot_count > 0 ? 2.5 : 1;
    return rille_larger_size(0, margin * (fabs(coarse) + 2 * fabs(wide - predicted)));
}

/* Keeps the fine run's curves on the caller's grid, and compares the others' with them. */
RILLE_ELEMENT void rille_compare_curve(rille_attempt *self, const rille_flow_grid *grid, int run) {
    rille_team *team = self->team;
    const int cells = team->job->cells;
    const double last = RILLE_VECTOR(team, RILLE_NODE_FIELD)[grid->cells];
    double *kept = RILLE_VECTOR(team, RILLE_KEPT_U),
           *coarse = RILLE_VECTOR(team, RILLE_COARSE_CHANGE), error = 0;
    RILLE_EACH_NODE(i, cells) {
        const double field = rille_ratio(self->plan.range * i, cells);
        const rille_flow_point point = rille_spline_at(team, grid, field);
        if (run == RILLE_FINE_RUN)
            kept[i] = point.u, RILLE_VECTOR(team, RILLE_KEPT_POTENTIAL)[i] = point.potential;
        else if (run == RILLE_COARSE_RUN)
            coarse[i] = point.u - kept[i];
        else
            error = fmax(error,
                         rille_error_from(self, coarse[i], field <= last ? point.u - kept[i] : 0));
    }
    rille_team_largest(team, &error, 1);
    self->errors[RILLE_OBSERVABLES] = error;
}

RILLE_ELEMENT void rille_survey(rille_attempt *self, const rille_flow_grid *grid, int run) {
    rille_team *team = self->team;
    if (rille_team_leads(team)) {
        const double source = rille_team_output(team, RILLE_SOURCE, 0);
        const rille_flow_findings *fine = &team->found[RILLE_FINE_RUN];
        rille_find_minimum(team, grid, self->plan.range, source, &team->found[run]);
        team->found[run].lead =
            fine->rival < 0
                ? 0
                : rille_height_at(team, grid, source, fine->rival) -
                      rille_height_at(team, grid, source, fine->observables[RILLE_CONDENSATE_ROW]);
    }
    RILLE_MEET();
    rille_compare_curve(self, grid, run);
}

/* What the observables' differences cannot show. */
RILLE_ELEMENT void rille_add_doubts(rille_attempt *self, double largest_u) {
    const rille_flow_findings *found = self->team->found, *fine = &found[RILLE_FINE_RUN];
    const double *values = fine->observables, range = self->plan.range;
    /* A flux that is far larger than its differences may round to the same value in all runs. */
    const double rounding = rille_ratio(8 * RILLE_EPSILON * self->moved, range * range),
                 share = 4 * self->plan.tolerance +
                         rille_ratio(rounding,
                                     values[RILLE_SIGMA_ROW] * values[RILLE_SIGMA_ROW] + 1e-300);
    for (int k = 0; k < RILLE_OBSERVABLES; k++) self->errors[k] += share * values[k];
    self->errors[RILLE_OBSERVABLES] += 4 * self->plan.tolerance * largest_u + rounding * range;
    self->errors[RILLE_SIGMA_ROW] +=
        rille_ratio(fine->roughness, 2 * values[RILLE_SIGMA_ROW] + 1e-300);
    /* At a transition of first order, the rival may be the lower. */
    self->is_tied = fine->rival >= 0 &&
                    fine->lead < rille_error_from(self, found[RILLE_COARSE_RUN].lead - fine->lead,
                                                  found[RILLE_WIDE_RUN].lead - fine->lead);
    const double leap = self->is_tied ? fabs(fine->rival - values[RILLE_CONDENSATE_ROW]) : 0;
    self->errors[RILLE_CONDENSATE_ROW] += leap + fine->blur;
    if (leap + fine->blur > 0)
        self->errors[RILLE_PION_ROW] = self->errors[RILLE_SIGMA_ROW] = INFINITY;
}

/* Compares the errors with the accuracy, and with the aim. The curve is spared the latter: it has
 * kinks, and an edge, that the observables do not feel. */
RILLE_ELEMENT void rille_grade(rille_attempt *self, double largest_u) {
    const double *values = self->team->found[RILLE_FINE_RUN].observables,
                 accuracy = rille_team_output(self->team, RILLE_FLOW_ACCURACY, 0),
                 aim = RILLE_FLOW_AIM * accuracy,
                 of_curve = rille_ratio(self->errors[RILLE_OBSERVABLES], accuracy * largest_u);
    double worst = 0;
    bool is_met = of_curve <= 1;
    for (int k = 0; k < RILLE_OBSERVABLES; k++) {
        const double own = self->errors[k] == 0 ? 0 : rille_ratio(self->errors[k], values[k]);
        worst = rille_larger_size(worst, own);
        is_met &= own <= accuracy * (k == RILLE_SIGMA_ROW ? RILLE_CURVATURE_ALLOWANCE : 1);
    }
    /* Errors from different parts of the grid can cancel in the differences by chance. So none is
     * claimed to be far below the other observables', or below the aim. The two sides of a feature
     * make that chance greater. */
    const double least = fmax(fmin(worst, aim) / 2,
                              fmin(aim, 1e-3) / (RILLE_HAS_FIELD_FEATURES(self->team) ? 1 : 5));
    for (int k = 0; k < RILLE_OBSERVABLES; k++)
        self->errors[k] = fmax(self->errors[k], least * values[k]);
    self->plan.excess = rille_larger_size(rille_ratio(worst, aim), of_curve);
    if (is_met) self->outcome = RILLE_FLOW_ENDED;
}

RILLE_ELEMENT void rille_judge(rille_attempt *self) {
    rille_team *team = self->team;
    const rille_flow_findings *found = team->found;
    const double *values = found[RILLE_FINE_RUN].observables;
    const double accuracy = rille_team_output(team, RILLE_FLOW_ACCURACY, 0);
    double largest_u = 0;
    RILLE_EACH_NODE(i, team->job->cells)
    largest_u = rille_larger_size(largest_u, RILLE_VECTOR(team, RILLE_KEPT_U)[i]);
    rille_team_largest(team, &largest_u, 1);
    double of_grid = 0, of_all = 0;
    for (int k = 0; k < RILLE_OBSERVABLES; k++) {
        const double coarse = found[RILLE_COARSE_RUN].observables[k] - values[k];
        self->errors[k] =
            rille_error_from(self, coarse, found[RILLE_WIDE_RUN].observables[k] - values[k]);
        if (values[k] > 0)
            of_grid += rille_ratio(fabs(coarse), values[k]),
                of_all += rille_ratio(self->errors[k], values[k]);
    }
    self->is_pulled =
        !self->is_narrow && of_all > 10 * of_grid && of_all > RILLE_FLOW_AIM * accuracy;
    rille_add_doubts(self, largest_u);
    rille_grade(self, largest_u);
}

/* After the fine run. A change in u diffuses over a length sqrt(2 * the integral of dF/dm_sigma^2),
 * and the pions carry it inwards. The observables are wanted more exactly than the curve. */
RILLE_ELEMENT void rille_look_beyond(rille_attempt *self, const rille_stepper *stepper) {
    rille_team *team = self->team;
    const double *field = RILLE_VECTOR(team, RILLE_NODE_FIELD) + stepper->cells,
                 length = sqrt(team->notes->spread * (field[0] - field[-1]) / 2),
                 drift = sqrt(team->notes->drift * (field[0] + field[-1]) / 2),
                 condensate = team->found[RILLE_FINE_RUN].observables[RILLE_CONDENSATE_ROW],
                 horizon = fmax(hypot(self->plan.range, drift) + 4 * length,
                                hypot(condensate, drift) + 8 * length);
    self->needed_reach = rille_needed_reach(team, self->plan.reach, horizon,
                                            RILLE_VECTOR(team, RILLE_KEPT_U)[team->job->cells]);
    if (self->needed_reach > 1.001 * self->plan.reach)
        self->outcome =
            self->needed_reach < INFINITY ? RILLE_FLOW_UNCOVERED : RILLE_FLOW_DEEPER_BEYOND;
}

/* Notes what a run has shown, and gives whether the attempt can go on. */
RILLE_ELEMENT bool rille_note_run(rille_attempt *self, const rille_stepper *stepper, int run,
                                  rille_flow_outcome outcome) {
    rille_team *team = self->team;
    const rille_flow_findings *found = &team->found[run];
    const bool has_ended = outcome == RILLE_FLOW_ENDED;
    if (run == RILLE_FINE_RUN) {
        self->steps = stepper->steps, self->k = sqrt(stepper->s), self->moved = stepper->moved;
        self->outcome = !has_ended           ? outcome
                        : found->has_minimum ? RILLE_FLOW_INACCURATE
                                             : RILLE_FLOW_NO_MINIMUM;
        RILLE_MEET();
        self->is_short =
            self->outcome == RILLE_FLOW_NO_MINIMUM || outcome == RILLE_FLOW_SHORT ||
            (outcome == RILLE_FLOW_SINGULAR && RILLE_VECTOR(team, RILLE_U)[stepper->cells] < 0);
    }
    if (run == RILLE_WIDE_RUN && has_ended && !found->has_minimum)
        self->is_pulled = !self->is_narrow;
    if (!has_ended || !found->has_minimum) return false;
    if (run == RILLE_FINE_RUN) rille_look_beyond(self, stepper);
    if (found->is_lower_beyond && self->outcome != RILLE_FLOW_UNCOVERED)
        self->outcome = RILLE_FLOW_DEEPER_BEYOND, self->is_short = true;
    return self->outcome == RILLE_FLOW_INACCURATE;
}

/* A straight edge can hold u at its first value, which on a ripple is far from the mean. */
RILLE_ELEMENT rille_flow_edge rille_edge_for(const rille_attempt *self, int run, bool is_cubic) {
    if (run == RILLE_WIDE_RUN && (self->is_narrow || !self->team->job->has_ripples))
        return RILLE_STRAIGHT_EDGE;
    return is_cubic ? RILLE_CUBIC_EDGE : RILLE_PROPORTIONAL_EDGE;
}

/* The runs share one loop, so that a GPU compiles the stepper once. */
RILLE_ELEMENT void rille_make_attempt(rille_attempt *self) {
    self->plan.excess = INFINITY, self->is_narrow = self->is_tied = self->is_pulled = false;
    const rille_flow_job *job = self->team->job;
    const bool is_cubic = rille_fit_quartic(self->team, self->plan.reach, 0).is_exact &&
                          !self->plan.shuns_cubic && !job->is_flux_shaped;
    self->spot_count = RILLE_HAS_FIELD_FEATURES(self->team)
                           ? rille_find_spots(self->team, &self->plan, job->own_cells / 2)
                           : 0;
    if (self->spot_count < 0) self->outcome = RILLE_FLOW_UNRESOLVED, self->is_short = false;
    int run = RILLE_FINE_RUN;
    while (run < RILLE_FLOW_RUNS && self->spot_count >= 0) {
        const rille_flow_grid grid = rille_grid_for(self, run);
        rille_stepper stepper;
        const rille_flow_outcome outcome =
            rille_run_flow(&stepper, self->team, &grid, rille_edge_for(self, run, is_cubic),
                           self->plan.tolerance, run);
        if (outcome == RILLE_FLOW_ENDED) rille_survey(self, &grid, run);
        if (rille_note_run(self, &stepper, run, outcome))
            run++;
        else if (run == RILLE_WIDE_RUN && outcome != RILLE_FLOW_ENDED && !self->is_narrow)
            self->is_narrow = true;
        else
            break;
    }
    if (run == RILLE_FLOW_RUNS)
        rille_judge(self);
    else
        for (int k = 0; k <= RILLE_OBSERVABLES; k++) self->errors[k] = INFINITY;
}

RILLE_ELEMENT void rille_store_attempt(const rille_attempt *self) {
    rille_team *team = self->team;
    const rille_flow_job *job = team->job;
    const bool has_values = self->outcome <= RILLE_FLOW_DEEPER_BEYOND,
               has_curves = self->outcome <= RILLE_FLOW_NO_MINIMUM;
    if (rille_team_leads(team)) {
        double *rows = job->results + team->item;
        const int64_t apart = job->items;
        for (int k = 0; k < RILLE_OBSERVABLES; k++)
            rows[k * apart] = has_values ? team->found[RILLE_FINE_RUN].observables[k] : NAN;
        for (int k = 0; k <= RILLE_OBSERVABLES; k++)
            rows[(RILLE_FIRST_ERROR_ROW + k) * apart] = has_values ? self->errors[k] : NAN;
        rows[RILLE_OUTCOME_ROW * apart] = self->outcome,
                                 rows[RILLE_STEPS_ROW * apart] = self->steps;
        rows[RILLE_SCALE_ROW * apart] = self->k, rows[RILLE_RANGE_ROW * apart] = self->plan.range;
        job->plans[team->item] = self->plan;
    }
    RILLE_EACH_NODE(i, job->cells) {
        job->curves[team->item * (job->cells + 1) + i] =
            has_curves ? RILLE_VECTOR(team, RILLE_KEPT_U)[i] : NAN;
        job->curves[(job->items + team->item) * (job->cells + 1) + i] =
            has_curves ? RILLE_VECTOR(team, RILLE_KEPT_POTENTIAL)[i] : NAN;
    }
}

/* The caller's range is a limit for the condensate, but not for the grid: the edge may have pushed
 * the minimum out. Gives whether another attempt is worth making. */
RILLE_ELEMENT bool rille_plan_longer(rille_attempt *self, int doublings) {
    rille_flow_plan *plan = &self->plan;
    const bool may_widen = self->team->job->may_widen;
    if (may_widen ? doublings == RILLE_MOST_DOUBLINGS
                  : doublings == 2 || self->outcome == RILLE_FLOW_DEEPER_BEYOND)
        return false;
    plan->reach *= 2, plan->width = 0;
    if (may_widen) plan->range *= 2;
    return true;
}

/* Gives whether the attempt has shown a fault of the edge, which the next can mend. */
RILLE_ELEMENT bool rille_plan_other_edge(rille_attempt *self) {
    rille_flow_plan *plan = &self->plan;
    if (self->outcome == RILLE_FLOW_SINGULAR && !plan->shuns_cubic) {
        plan->shuns_cubic = true;
        return true;
    }
    if (self->outcome != RILLE_FLOW_UNCOVERED) return false;
    plan->reach = 1.25 * self->needed_reach;
    if (plan->width == 0 && plan->reach > 4 * plan->range && !self->team->job->has_ripples)
        plan->centre = 0, plan->width = 2 * plan->range;
    return true;
}

/* Only a feature at the condensate calls for crowding. For a tie, all between the minima counts. */
RILLE_ELEMENT void rille_plan_finer(rille_attempt *self) {
    rille_flow_plan *plan = &self->plan;
    const bool is_far_off = plan->excess > (plan->width > 0 ? 1000 : 100);
    const double crowding = self->is_tied || self->is_pulled ? 1 : is_far_off ? 25 : 5;
    plan->centre = self->team->found[RILLE_FINE_RUN].observables[RILLE_CONDENSATE_ROW];
    plan->width = (plan->width > 0 ? plan->width : plan->reach / 2) / crowding;
    if (!self->is_pulled) plan->tolerance = fmax(plan->tolerance / 6, 1e-13);
    if (!self->is_narrow) plan->reach *= self->is_pulled ? 2.5 : RILLE_WIDENING;
}

/* Whether an attempt tells more than the one that is kept. A finer or longer grid may fail where
 * the first did not, and that tells nothing. */
RILLE_ELEMENT bool rille_supersedes(const rille_attempt *self, rille_flow_outcome kept,
                                    double least) {
    if (self->outcome > RILLE_FLOW_NO_MINIMUM) return kept > RILLE_FLOW_NO_MINIMUM;
    if (self->outcome > RILLE_FLOW_INACCURATE || kept > RILLE_FLOW_INACCURATE) return true;
    return self->outcome == kept ? self->plan.excess <= least : self->outcome < kept;
}

/* Makes attempts until one meets the aim or they no longer improve, and keeps the best. A repeat,
 * whose many cells are dear, is content with the accuracy. Gives the outcome. */
RILLE_ELEMENT rille_flow_outcome rille_refine(rille_attempt *self) {
    const bool is_repeat = self->team->job->is_repeat;
    double least = self->plan.excess;
    rille_flow_outcome kept = self->outcome;
    for (int attempts = 0, pulls = 0, doublings = 0, extensions = 0;;) {
        rille_make_attempt(self);
        const bool is_better = self->plan.excess < least;
        if (rille_supersedes(self, kept, least))
            rille_store_attempt(self), kept = self->outcome, least = self->plan.excess;
        if (self->is_short && rille_plan_longer(self, doublings++)) continue;
        if (extensions < RILLE_MOST_EXTENSIONS && rille_plan_other_edge(self)) {
            extensions++;
            continue;
        }
        if (self->outcome > RILLE_FLOW_INACCURATE) return kept;
        if (kept == RILLE_FLOW_ENDED && (least <= 1 || is_repeat)) return kept;
        /* While the edge is too near, moving it need not lessen the error. */
        const bool is_free = self->is_pulled && pulls++ < RILLE_MOST_PULLS;
        if (!is_free && (++attempts == RILLE_MOST_ATTEMPTS ||
                         (!is_better && attempts > 1 + (least == INFINITY))))
            return kept;
        rille_plan_finer(self);
    }
}

RILLE_ELEMENT void rille_flow_item(rille_team *team) {
    const rille_flow_job *job = team->job;
    const rille_flow_outcome earlier =
        job->is_repeat
            ? (rille_flow_outcome)(int)job->results[RILLE_OUTCOME_ROW * job->items + team->item]
            : RILLE_FLOW_BAD_INPUT;
    if (job->is_repeat && !RILLE_FLOW_WANTS_CELLS(earlier)) {
        if (earlier != RILLE_FLOW_ENDED) rille_team_fail(team);
        return;
    }
    rille_team_run(team, RILLE_PER_FLOW, job->own_cells);
    const double from = rille_team_output(team, RILLE_FROM, 0),
                 to = rille_team_output(team, RILLE_TO, 0),
                 range = rille_team_output(team, RILLE_RANGE, 0),
                 source = rille_team_output(team, RILLE_SOURCE, 0),
                 tolerance = rille_team_output(team, RILLE_FLOW_TOLERANCE, 0),
                 accuracy = rille_team_output(team, RILLE_FLOW_ACCURACY, 0);
    /* With longer steps than these, the runs' differences would not be a guide. */
    const rille_flow_plan first = {range,   range, 0, 0, fmax(1e-13, fmin(tolerance, 1e-5)),
                                   INFINITY};
    rille_attempt self = {team,    job->is_repeat ? job->plans[team->item] : first,
                          earlier, false,
                          false,   false,
                          false,   0,
                          from};
    const bool is_sound = to > 1e-150 && from >= to && from < 1e150 && range > 0 && source >= 0 &&
                          tolerance > 0 && accuracy > 0 && rille_is_finite(range + source);
    if (!is_sound) rille_store_attempt(&self);
    if (!is_sound || rille_refine(&self) != RILLE_FLOW_ENDED) rille_team_fail(team);
}

#endif
