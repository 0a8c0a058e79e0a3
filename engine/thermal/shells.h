/* The adaptive rule. It takes the radii in *shells*, each about four times as wide as the last.
 * With no cutoff it goes on until it is beyond the integrand's last scale, and a shell is *quiet*:
 * it adds nothing that counts. frequencies.h sums a shell. */
#ifndef RILLE_THERMAL_SHELLS_H
#define RILLE_THERMAL_SHELLS_H

#include "thermal/frequencies.h"

/* It is not whole, as a Fermi surface at a simple multiple of k must not lie between two shells. */
#define RILLE_SHELL_RATIO 4.0123
#define RILLE_SLOWEST_FALL 0.95 /* from one shell to the next, of an integral that converges */
#define RILLE_ROUGH_SHARE 1e-5
enum { RILLE_MOST_SHELLS = 64, RILLE_DIVERGING_SHELLS = 3 };

/* How an integral with no cutoff goes on beyond its first shell. */
typedef struct {
    double reach;                       /* the integrand's last scale */
    double last[RILLE_MOST_COMPONENTS]; /* the last shell's value */
    double
        rest[RILLE_MOST_COMPONENTS]; /* all beyond that, if the shells go on falling as they did */
    /* Quiet shells after the first. Where loops cancel, they would only add to the size and the
     * error. */
    rille_loop_sums spare[RILLE_MOST_COMPONENTS];
    int rising; /* shells in a row, beyond the reach, that gave no less than the one before */
    bool is_quiet;
} rille_outskirts;

/* A power of q gives a geometric series of shells. Its rest is known once a further shell confirms
 * it. This gives that rest with its error, which is infinite if the shells are no such series. */
RILLE_ELEMENT rille_loop_sums rille_rest_of_series(const rille_loop_sums *shell, double last,
                                                   double last_rest) {
    const double ratio = shell->value * RILLE_INVERSE(last),
                 factor = ratio * RILLE_INVERSE(1 - ratio);
    rille_loop_sums rest = {factor * shell->value};
    rest.error = INFINITY;
    if (ratio > 0 && ratio < RILLE_SLOWEST_FALL)
        rest.size = fabs(rest.value),
        rest.error =
            (1 + factor) * (fabs(shell->value + rest.value - last_rest) + factor * shell->error);
    return rest;
}

/* Gives whether that was the last shell. */
RILLE_ELEMENT bool rille_add_outer_shell(const rille_integral *self, rille_outskirts *outskirts,
                                         rille_loop_sums *shell, rille_loop_sums *total) {
    const rille_loop_job *job = self->job;
    const bool was_quiet = outskirts->is_quiet;
    rille_loop_sums rest[RILLE_MOST_COMPONENTS];
    bool is_rising = false, is_last = self->high >= outskirts->reach;
    outskirts->is_quiet = true;
    RILLE_EACH_COMPONENT(c, job) {
        const double value = fabs(shell[c].value), size = shell[c].size + total[c].size;
        const bool is_quiet = value <= (self->share / 8 + job->rounding) * size;

        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the count never changes */
        rest[c] = rille_rest_of_series(&shell[c], outskirts->last[c], outskirts->rest[c]);
        is_last &=
            is_quiet || (self->low >= outskirts->reach && rest[c].error <= self->share * size);
        is_rising |= !is_quiet && value >= RILLE_SLOWEST_FALL * fabs(outskirts->last[c]);
        outskirts->is_quiet &= is_quiet, outskirts->last[c] = shell[c].value,
                                         outskirts->rest[c] = rest[c].value;
        if (is_quiet) rest[c].value = rest[c].size = 0, rest[c].error = 16 * value;
    }
    outskirts->rising = is_rising && self->low >= outskirts->reach ? outskirts->rising + 1 : 0;
    if (is_last || outskirts->is_quiet) rille_add_sums(job, shell, rest);
    rille_add_sums(job, outskirts->spare, shell);
    if (outskirts->is_quiet && was_quiet) return is_last;
    rille_add_sums(job, total, outskirts->spare);
    rille_clear_sums(job, outskirts->spare);
    return is_last;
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
    RILLE_EACH_COMPONENT(c, job) outskirts.last[c] = outskirts.rest[c] = INFINITY;
    rille_clear_sums(job, outskirts.spare), rille_clear_sums(job, total);
    self->low = 0, self->high = self->k * job->first_shell;
    for (int count = 1;; count++) {
        if (!(2 * self->high < top)) self->high = top;
        rille_sum_shell(self, shell);
        /* Far out, a user's formula may overflow where it has long been nothing. */
        if (!self->is_finite) return (self->is_finite = outskirts.is_quiet), true;
        if (!is_open || count == 1)
            rille_add_sums(job, total, shell);
        else if (rille_add_outer_shell(self, &outskirts, shell, total))
            return true;
        if (self->high == top) return true;
        if (is_open && !rille_has_budget(self)) return true;
        if (is_open && (outskirts.rising == RILLE_DIVERGING_SHELLS || count == RILLE_MOST_SHELLS))
            return outskirts.is_quiet;
        self->low = self->high, self->high *= RILLE_SHELL_RATIO;
    }
}

/* The integrand's last scale in q, if it has no cutoff. */
RILLE_ELEMENT double rille_find_reach(rille_integral *self) {
    if (!RILLE_KNOWN(self->job, is_open)) return 0;
    self->at[RILLE_AT_Q0] = RILLE_PI * self->temperature + RILLE_NEARLY_ZERO * self->k;
    return fmax(self->temperature,
                rille_survey(self, RILLE_AT_Q, self->k * self->job->first_shell / 2).last);
}

/* Completes the errors, and gives the largest over the one that its component may have. Two rules
 * cannot show the rounding of what all nodes share, such as k^2 + m^2. A part of the tolerance
 * stands for it. */
RILLE_ELEMENT double rille_finish_round(rille_integral *self, rille_loop_sums *total) {
    double excess = 0;
    RILLE_EACH_COMPONENT(c, self->job) {
        total[c].error = 2 * total[c].error + self->job->rounding * total[c].size +
                         self->job->tolerance / 8 * fabs(total[c].value);
        self->is_finite &= rille_is_finite(total[c].error);
        if (total[c].error > 0)
            excess =
                fmax(excess, total[c].error * RILLE_INVERSE(self->job->tolerance * total[c].size));
        self->scale[c] = total[c].size * (self->is_pilot ? 0.125 : 1);
    }
    return excess;
}

/* Each round is stricter than the last. Inner sweeps need the scale from their start, so those have
 * a pilot round. A failure has one more round, for the best value that can be given: up to the
 * extent if the integral diverges, and roughly if the nodes ran out part of the way. */
RILLE_ELEMENT rille_loop_outcome rille_sum_rounds(rille_integral *self, rille_loop_sums *total) {
    const rille_loop_job *job = self->job;
    const double reach = rille_find_reach(self), cutoff = self->k * job->extent;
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

/* At T = 0, a derivative by T has a term that no node meets from a massless mode, or from an edge
 * among the frequencies. */
RILLE_ELEMENT rille_loop_outcome rille_judge_derivatives(rille_integral *self,
                                                         const rille_loop_sums *total,
                                                         rille_loop_outcome outcome) {
    if (RILLE_KNOWN(self->job, order_in_temperature) > 0 && self->temperature == 0)
        self->is_singular |= RILLE_KNOWN(self->job, edge_axes) >> RILLE_AT_Q0 & 1 ||
                             rille_is_gapless_at_origin(self);
    if (self->is_singular) return RILLE_LOOP_SINGULAR;
    return outcome == RILLE_LOOP_MET && rille_is_too_cold(self, total) ? RILLE_LOOP_TOO_COLD
                                                                       : outcome;
}

#endif
