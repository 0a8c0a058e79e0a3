/* One item's integral, for both devices; item.h says what each must supply.
 *
 * The adaptive rule takes the radii in *shells*, each about four times as wide as the last. With no
 * cutoff it goes on until it is beyond the integrand's last scale, and a shell is *quiet*: it adds
 * nothing that counts. frequencies.h sums a shell. */
#ifndef RILLE_THERMAL_INTEGRAL_H
#define RILLE_THERMAL_INTEGRAL_H

#include "thermal/frequencies.h"

/* It is not whole, as a Fermi surface at a simple multiple of k must not lie between two shells. */
#define RILLE_SHELL_RATIO 4.0123
#define RILLE_ROUGH_SHARE 1e-5
enum { RILLE_MOST_SHELLS = 64, RILLE_DIVERGING_SHELLS = 3 };

/* With all rules fixed, an endless range is mapped onto its last piece. */
RILLE_ELEMENT void rille_sum_fixed(rille_integral *self, rille_loop_sums *total) {
    const rille_loop_job *job = self->job;
    const rille_stretch frequencies = rille_fixed_frequencies(self);
    const double top = RILLE_KNOWN(job, is_open) ? INFINITY : self->k * job->extent;
    rille_loop_sums part[RILLE_MOST_COMPONENTS];
    double start = 0;
    for (int piece = 0; piece <= RILLE_KNOWN(job, breaks) && start < top; piece++) {
        const double end = rille_next_break(self, start, top);
        const rille_stretch
            finite = {job->nodes + job->radial.first, job->radial.count, start, end - start, 0, 0},
            endless = {finite.nodes, finite.count, 0, 1, start, fmax(self->k, start)};
        const rille_stretch radial = RILLE_KNOWN(job, is_open) && end == top ? endless : finite;
        rille_team_sum_rule(self->team, &radial, &frequencies, part);
        RILLE_EACH_COMPONENT(c, job) total[c].value += part[c].value;
        start = end;
    }
}

/* How an integral with no cutoff goes on beyond its first shell. */
typedef struct {
    double reach;                       /* the integrand's last scale */
    double last[RILLE_MOST_COMPONENTS]; /* the size of the last shell's value */
    /* Quiet shells after the first. Where loops cancel, they would only add to the size and the
     * error. */
    rille_loop_sums spare[RILLE_MOST_COMPONENTS];
    int rising; /* shells in a row, beyond the reach, that gave no less than the one before */
    bool is_quiet;
} rille_outskirts;

RILLE_ELEMENT void rille_add_outer_shell(const rille_integral *self, rille_outskirts *outskirts,
                                         rille_loop_sums *shell, rille_loop_sums *total) {
    const rille_loop_job *job = self->job;
    const bool was_quiet = outskirts->is_quiet;
    bool is_rising = false;
    outskirts->is_quiet = true;
    RILLE_EACH_COMPONENT(c, job) {
        const double value = fabs(shell[c].value);
        const bool is_quiet =
            value <= (self->share / 2 + job->rounding) * (shell[c].size + total[c].size);
        is_rising |= !is_quiet && value >= 0.95 * outskirts->last[c];
        outskirts->is_quiet &= is_quiet, outskirts->last[c] = value;
    }
    outskirts->rising = is_rising && self->low >= outskirts->reach ? outskirts->rising + 1 : 0;
    /* If it is the last, the rest is at most a geometric series. */
    RILLE_EACH_COMPONENT(c, job) shell[c].error += outskirts->is_quiet ? 4 * outskirts->last[c] : 0;
    rille_add_sums(job, outskirts->spare, shell);
    if (outskirts->is_quiet && was_quiet) return;
    rille_add_sums(job, total, outskirts->spare);
    rille_clear_sums(job, outskirts->spare);
}

/* Up to the cutoff `top`, which is infinite if there is none. Gives false if the integrand does not
 * die out. */
RILLE_ELEMENT bool rille_sum_shells(rille_integral *self, double top, double reach,
                                    rille_loop_sums *total) {
    const rille_loop_job *job = self->job;
    const bool is_open = RILLE_KNOWN(job, is_open) && !rille_is_finite(top);
    rille_loop_sums shell[RILLE_MOST_COMPONENTS];
    rille_outskirts outskirts;
    outskirts.reach = reach, outskirts.rising = 0, outskirts.is_quiet = false;
    RILLE_EACH_COMPONENT(c, job) outskirts.last[c] = INFINITY;
    rille_clear_sums(job, outskirts.spare), rille_clear_sums(job, total);
    self->low = 0, self->high = self->k * job->first_shell;
    for (int count = 1;; count++) {
        if (!(2 * self->high < top)) self->high = top;
        rille_sum_shell(self, shell);
        /* Far out, a user's formula may overflow where it has long been nothing. */
        if (!self->is_finite) return (self->is_finite = outskirts.is_quiet), true;
        if (is_open && count > 1)
            rille_add_outer_shell(self, &outskirts, shell, total);
        else
            rille_add_sums(job, total, shell);
        if (self->high == top || (outskirts.is_quiet && self->high >= reach)) return true;
        if (is_open && !rille_has_budget(self)) return true;
        if (is_open && (outskirts.rising == RILLE_DIVERGING_SHELLS || count == RILLE_MOST_SHELLS))
            return outskirts.is_quiet;
        self->low = self->high, self->high *= RILLE_SHELL_RATIO;
    }
}

/* Sets where the frequencies' tail may start, and gives the last scale in q. The tail's own error
 * shows a pole that is well beyond its start, but not a peak that falls off steeply. */
RILLE_ELEMENT double rille_find_scales(rille_integral *self) {
    const rille_loop_job *job = self->job;
    self->low = 0, self->high = self->k * job->first_shell, self->heaviest = job->heaviest;
    if (!RILLE_KNOWN(job, has_fixed_frequencies)) {
        const rille_reach reach = rille_survey(self, RILLE_AT_Q0, self->k / 2);
        self->heaviest = fmax(self->heaviest, fmax(2 * reach.of_features, reach.of_all / 32));
    }
    if (!RILLE_KNOWN(job, is_open)) return 0;
    self->at[RILLE_AT_Q0] = RILLE_PI * self->temperature + RILLE_NEARLY_ZERO * self->k;
    return fmax(self->temperature, rille_survey(self, RILLE_AT_Q, self->high / 2).of_all);
}

/* Completes the errors, and gives the largest over the one that its component may have. Two rules
 * cannot show the rounding of what all nodes share, such as k^2 + m^2. A part of the tolerance
 * stands for it. */
RILLE_ELEMENT double rille_finish_round(rille_integral *self, rille_loop_sums *total) {
    double excess = 0;
    RILLE_EACH_COMPONENT(c, self->job) {
        total[c].error = 2 * total[c].error + self->job->rounding * total[c].size +
                         self->job->tolerance / 8 * fabs(total[c].value);
        if (total[c].error > 0)
            excess =
                fmax(excess, total[c].error * RILLE_INVERSE(self->job->tolerance * total[c].size));
        self->scale[c] = total[c].size / (self->is_pilot ? 8 : 1);
    }
    return excess;
}

/* Each round is stricter than the last. Inner sweeps need the scale from their start, so those have
 * a pilot round. A failure has one more round, for the best value that can be given: up to the
 * extent if the integral diverges, and roughly if the nodes ran out part of the way. */
RILLE_ELEMENT rille_loop_outcome rille_sum_adaptive(rille_integral *self, rille_loop_sums *total) {
    const rille_loop_job *job = self->job;
    const double reach = rille_find_scales(self), cutoff = self->k * job->extent;
    double last_excess = INFINITY, top = RILLE_KNOWN(job, is_open) ? INFINITY : cutoff;
    rille_loop_outcome failure = RILLE_LOOP_MET;
    self->is_pilot = RILLE_KNOWN(job, adapts_theta) || RILLE_KNOWN(job, adapts_phi) ||
                     RILLE_KNOWN(job, is_entangled);
    self->share = job->tolerance / 16;
    RILLE_EACH_COMPONENT(c, job) self->scale[c] = 0;
    for (self->has_had_pilot = false;; self->is_pilot = false, self->has_had_pilot = true) {
        const bool has_ended = rille_sum_shells(self, top, reach, total);
        const double excess = rille_finish_round(self, total);
        if (self->is_pilot) continue;
        if (!has_ended) {
            RILLE_EACH_COMPONENT(c, job) self->scale[c] = 0;
            failure = RILLE_LOOP_DIVERGED, top = cutoff;
        } else if (failure != RILLE_LOOP_MET) {
            return failure;
        } else if (!rille_has_budget(self)) {
            RILLE_EACH_COMPONENT(c, job) self->scale[c] = 0;
            failure = RILLE_LOOP_LIMIT, self->share = fmax(self->share, RILLE_ROUGH_SHARE),
            self->budget = self->nodes + job->budget / 4;
        } else if (excess <= 1 || !self->is_finite || self->is_singular) {
            return RILLE_LOOP_MET; /* the caller knows of the other two */
        } else if (excess < last_excess / 2 && self->share > job->tolerance * 1e-4) {
            self->share /= 16, last_excess = excess;
        } else {
            return RILLE_LOOP_STAGNATION;
        }
    }
}

/* A derivative by T is a sum of terms that are 1 / T times larger for each order, and that cancel.
 * This gives whether their rounding hides one, and is not even small beside the integral's own
 * size. */
RILLE_ELEMENT bool rille_is_too_cold(const rille_integral *self, const rille_loop_sums *total) {
    const int order = RILLE_KNOWN(self->job, order_in_temperature);
    const double energy = order == 2 ? self->k * self->k : self->k;
    bool is_lost = false;
    RILLE_EACH_COMPONENT(c, self->job) {
        const double error = total[c].error;
        is_lost |= error > 1e-2 * fabs(total[c].value) &&
                   error * energy > fmax(1e-6, self->job->tolerance) * total[0].size;
    }
    return order > 0 && is_lost;
}

/* Whether T = 0 gives a derivative a term that no node meets. One by T has it from a massless mode,
 * or from an edge among the frequencies. Fixed radii have no sweep that could find a Fermi surface.
 */
RILLE_ELEMENT bool rille_is_singular_at_zero(rille_integral *self) {
    const rille_loop_job *job = self->job;
    const int order = RILLE_KNOWN(job, order_in_temperature);
    if (RILLE_KNOWN(job, has_fixed_radii) && (order == 2 || RILLE_KNOWN(job, has_loose_edges)))
        return true;
    if (order == 0 || !RILLE_KNOWN(job, is_adaptive)) return false;
    return RILLE_KNOWN(job, edge_axes) >> RILLE_AT_Q0 & 1 || rille_is_gapless_at_origin(self);
}

/* Nothing is known of the parts that came after the nodes ran out, nor of an error that stays
 * large. */
RILLE_ELEMENT double rille_stated_error(const rille_integral *self, int c,
                                        const rille_loop_sums *total, rille_loop_outcome outcome) {
    const bool stays_large = outcome == RILLE_LOOP_STAGNATION && total->error > 1e-2 * total->size;
    if (outcome >= RILLE_LOOP_DIVERGED || stays_large || !rille_has_budget(self)) return INFINITY;
    return total->error + self->job->rounding * fabs(rille_team_constant(self->team, c));
}

RILLE_ELEMENT void rille_store_integral(const rille_integral *self, rille_loop_sums *total,
                                        rille_loop_outcome outcome) {
    const rille_loop_job *job = self->job;
    RILLE_EACH_COMPONENT(c, job) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the count never changes */
        total[c].value += rille_team_constant(self->team, c);
        if (outcome <= RILLE_LOOP_SINGULAR && !(self->is_finite && rille_is_finite(total[c].value)))
            outcome = RILLE_LOOP_NOT_FINITE;
    }
    RILLE_EACH_COMPONENT(c, job) {
        const bool is_bad = outcome > RILLE_LOOP_SINGULAR;
        rille_team_store(self->team, c, is_bad ? NAN : total[c].value);
        if (!RILLE_KNOWN(job, is_adaptive)) continue;
        rille_team_store(self->team, job->components + 1 + c,
                         is_bad ? NAN : rille_stated_error(self, c, &total[c], outcome));
        rille_team_store(self->team, 2 * job->components + 1 + c, is_bad ? NAN : total[c].size);
    }
    rille_team_store(self->team, job->components, outcome);
    if (RILLE_KNOWN(job, is_adaptive))
        rille_team_store(self->team, 3 * job->components + 1, self->nodes);
    if (outcome != RILLE_LOOP_MET) rille_team_fail(self->team);
}

RILLE_ELEMENT void rille_integrate_item(rille_team *team) {
    const rille_loop_job *job = team->job;
    rille_loop_sums total[RILLE_MOST_COMPONENTS];
    rille_integral self;
    self.team = team, self.job = job, self.nodes = 0, self.is_finite = true,
    self.is_singular = false;
    self.budget = job->budget;
    self.k = rille_parameter(job->words, team->item);
    self.temperature = rille_parameter(job->words + 2, team->item);
    for (int axis = 0; axis < RILLE_AXES; axis++) self.at[axis] = 0;
    rille_loop_outcome outcome = !rille_is_usable_scale(job, self.k) ? RILLE_LOOP_BAD_SCALE
                                 : !(self.temperature >= 0 && rille_is_finite(self.temperature))
                                     ? RILLE_LOOP_BAD_TEMPERATURE
                                     : RILLE_LOOP_MET;
    rille_team_start(team, self.breaks);
    rille_clear_sums(job, total);
    if (outcome == RILLE_LOOP_MET) {
        if (RILLE_KNOWN(job, is_adaptive))
            outcome = rille_sum_adaptive(&self, total);
        else
            rille_sum_fixed(&self, total);
        if (outcome == RILLE_LOOP_MET && rille_is_too_cold(&self, total))
            outcome = RILLE_LOOP_TOO_COLD;
        if (self.is_singular || (self.temperature == 0 && rille_is_singular_at_zero(&self)))
            outcome = RILLE_LOOP_SINGULAR;
    }
    rille_store_integral(&self, total, outcome);
}

#endif
