/* The state of one item's integral, for both devices. The file that includes integral.h defines
 * `rille_team`, with `job` and `item`, and these for it:
 *
 *   void rille_team_start(team)                  computes what depends on the item alone
 *   double rille_team_output(team, int output, int lane)
 *   void rille_team_sum_rule(team, radial, frequencies, sums)    over whole fixed rules
 *   void rille_team_store(team, int row, double value)
 *   void rille_team_fail(team)
 *   bool rille_team_is_stopped(team)
 *
 * The adaptive rule works on a tile's 32 *lanes* at once. One CPU thread has them all, and a GPU's
 * thread has one. RILLE_EACH_LANE loops over a thread's own, and it keeps a value for each in an
 * array of RILLE_HELD, at RILLE_OWN(lane). On a GPU that is no loop, nor need RILLE_EACH_COMPONENT
 * be one, so their bodies have no `continue` or `break`.
 *
 *   void rille_team_aim(team, int set, int lane, const double *coordinates)
 *   void rille_team_look(team, int set)          computes that set's level
 *   void rille_team_sum_tile(team, held nodes, frequencies, sums)    at the set RILLE_TO_SUM
 *
 * All threads call these together:
 *
 *   double rille_team_read(held values, int lane)    any lane's
 *   double rille_team_add(double)                    the sum over the threads
 *   double rille_team_least(double)
 *   uint32_t rille_team_vote(bool, int lane)         that lane's bit, and the other threads' bits
 */
#ifndef RILLE_THERMAL_ITEM_H
#define RILLE_THERMAL_ITEM_H

#include "thermal/job.h"

typedef struct {
    rille_team *team;
    const rille_loop_job *job;
    double k, temperature;

    double low, high;          /* the shell of radii at hand */
    rille_stretch frequencies; /* those at hand */
    double at[RILLE_AXES];     /* where the outer axes stand; for q0, the lowest of those */
    double share;              /* of the size, that one part's error may be */
    double scale[RILLE_MOST_COMPONENTS]; /* the whole size, as far as it is known */
    double nodes, budget;
    /* A bit for each of the shell's marks (see space.h) at which to cut it: for the frequencies at
     * hand, and for the next. */
    uint32_t cuts, next_cuts;
    bool is_pilot,
        has_had_pilot; /* a pilot round follows the features, but only to find the scale */
    bool is_finite, is_singular;
} rille_integral;

RILLE_ELEMENT void rille_clear_sums(RILLE_UNUSED const rille_loop_job *job, rille_loop_sums *sums) {
    const rille_loop_sums none = {0};
    RILLE_EACH_COMPONENT(c, job) sums[c] = none;
}

/* Adds the integral at one node of an outer axis. */
RILLE_ELEMENT void rille_add_node(RILLE_UNUSED const rille_loop_job *job, rille_loop_sums *to,
                                  const rille_loop_sums *from, rille_rule_node node) {
    RILLE_EACH_COMPONENT(c, job) {
        to[c].value += node.weight * from[c].value, to[c].value_check += node.check * from[c].value;
        to[c].size += node.weight * from[c].size, to[c].size_check += node.check * from[c].size;
        to[c].value_tilt += node.tilt * from[c].value;
        to[c].frequency_gap += node.weight * from[c].frequency_gap,
            to[c].frequency_tilt += node.weight * from[c].frequency_tilt;
        to[c].error += fmax(node.weight, node.check) * from[c].error;
    }
}

RILLE_ELEMENT void rille_add_sums(const rille_loop_job *job, rille_loop_sums *to,
                                  const rille_loop_sums *from) {
    const rille_rule_node whole = {0, 1, 1};
    rille_add_node(job, to, from, whole);
}

RILLE_ELEMENT bool rille_has_budget(const rille_integral *self) {
    return self->nodes < self->budget && !rille_team_is_stopped(self->team);
}

RILLE_ELEMENT bool rille_may_look(const rille_integral *self) {
    return self->is_finite && rille_has_budget(self);
}
RILLE_ELEMENT bool rille_may_refine(const rille_integral *self) {
    return !self->is_pilot && rille_may_look(self);
}

/* The first break beyond `start`, else `end`. One that is NaN never counts. */
RILLE_ELEMENT double rille_next_break(const rille_integral *self, double start, double end) {
    for (int k = 0; k < RILLE_KNOWN(self->job, breaks); k++) {
        const double place = rille_team_output(self->team, RILLE_FIRST_BREAK + k, 0);
        if (place > start && place < end) end = place;
    }
    return end;
}

/* The item's fixed rule of frequencies. */
RILLE_ELEMENT rille_stretch rille_fixed_frequencies(const rille_integral *self) {
    const rille_loop_job *job = self->job;
    rille_rule_choice choice = {job->thermal, self->temperature};
    if (self->temperature == 0) choice.place = job->vacuum, choice.scale = self->k;
    if (job->choices) choice = job->choices[self->team->item];
    const rille_stretch frequencies = {(job->choices ? job->chosen_nodes : job->nodes) +
                                           choice.place.first,
                                       choice.place.count,
                                       0,
                                       choice.scale,
                                       0,
                                       0};
    return frequencies;
}

/* The longest part that bisection can have left to begin at `first`, after one of `length`. */
RILLE_ELEMENT double rille_next_length(double first, double length) {
    const double count = first * RILLE_INVERSE(length);
    const int64_t parts = count >= 1 && count < 0x1p62 ? (int64_t)count : 1;
    return length * (double)(parts & -parts);
}

#endif
