/* One item's integral, for both devices; item.h says what each must supply. A device starts the
 * integral, sums it by the fixed or the adaptive rule if that went well, and stores it. */
#ifndef RILLE_THERMAL_INTEGRAL_H
#define RILLE_THERMAL_INTEGRAL_H

#include "thermal/item.h"

/* A GPU's kernel is compiled sooner with only the kind of rule that it uses. */
#if !defined(__CUDACC_RTC__) || known_is_adaptive
#include "thermal/shells.h"
#endif

#if !defined(__CUDACC_RTC__) || !known_is_adaptive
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
#endif

/* Fixed radii cannot look for a Fermi surface, whose delta function these derivatives would lack.
 */
RILLE_ELEMENT bool rille_needs_sweep(const rille_integral *self) {
    return RILLE_KNOWN(self->job, has_fixed_radii) && self->temperature == 0 &&
           (RILLE_KNOWN(self->job, order_in_temperature) == 2 ||
            RILLE_KNOWN(self->job, has_loose_edges));
}

RILLE_ELEMENT double rille_constant_term(const rille_integral *self, int c) {
    return rille_team_output(self->team, RILLE_OUTPUT(RILLE_CONSTANT_OF, c), 0);
}

/* Nothing is known of the parts that came after the nodes ran out, nor of an error that stays
 * large. */
RILLE_ELEMENT double rille_stated_error(const rille_integral *self, int c,
                                        const rille_loop_sums *total, rille_loop_outcome outcome) {
    const bool stays_large = outcome == RILLE_LOOP_STAGNATION && total->error > 1e-2 * total->size;
    if (outcome >= RILLE_LOOP_DIVERGED || stays_large || !rille_has_budget(self)) return INFINITY;
    return total->error + self->job->rounding * fabs(rille_constant_term(self, c));
}

RILLE_ELEMENT void rille_store_integral(const rille_integral *self, rille_loop_sums *total,
                                        rille_loop_outcome outcome) {
    const rille_loop_job *job = self->job;
    if (outcome <= RILLE_LOOP_SINGULAR && rille_needs_sweep(self)) outcome = RILLE_LOOP_SINGULAR;
    RILLE_EACH_COMPONENT(c, job) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the count never changes */
        total[c].value += rille_constant_term(self, c);
        if (outcome <= RILLE_LOOP_SINGULAR && !(self->is_finite && rille_is_finite(total[c].value)))
            outcome = RILLE_LOOP_NOT_FINITE;
    }
    RILLE_EACH_COMPONENT(c, job) {
        const bool is_bad = outcome > RILLE_LOOP_SINGULAR;
        rille_team_store(self->team, c, is_bad ? NAN : total[c].value);
        if (RILLE_KNOWN(job, is_adaptive)) {
            rille_team_store(self->team, job->components + 1 + c,
                             is_bad ? NAN : rille_stated_error(self, c, &total[c], outcome));
            rille_team_store(self->team, 2 * job->components + 1 + c, is_bad ? NAN : total[c].size);
        }
    }
    rille_team_store(self->team, job->components, outcome);
    if (RILLE_KNOWN(job, is_adaptive))
        rille_team_store(self->team, 3 * job->components + 1, self->nodes);
    if (outcome != RILLE_LOOP_MET) rille_team_fail(self->team);
}

RILLE_ELEMENT rille_loop_outcome rille_start_integral(rille_integral *self, rille_team *team,
                                                      rille_loop_sums *total) {
    const rille_loop_job *job = team->job;
    self->team = team, self->job = job, self->nodes = 0, self->budget = job->budget;
    self->is_finite = true, self->is_singular = false;
    self->k = rille_parameter(job->words, team->item);
    self->temperature = rille_parameter(job->words + 2, team->item);
    for (int axis = 0; axis < RILLE_AXES; axis++) self->at[axis] = 0;
    rille_team_start(team);
    rille_clear_sums(job, total);
    if (!rille_is_usable_scale(job, self->k)) return RILLE_LOOP_BAD_SCALE;
    return self->temperature >= 0 && rille_is_finite(self->temperature)
               ? RILLE_LOOP_MET
               : RILLE_LOOP_BAD_TEMPERATURE;
}

#endif
