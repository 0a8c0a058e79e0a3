/* Heun's method for a grain's orientation, with the hardening law integrated exactly. The solution
 * at the end of one part of a step also starts the next, so a part costs one solve. */
#include "crystal/reference.h"
#include <string.h>

enum { MOST_PARTS = 256 }; /* a step that needs more is plainly too long */

#define LOST_RATE 1e-14  /* of slip, as a share of the largest, that rounding can hide */
#define IDLE_RATE 1e-9   /* and that of a system which takes no part in the flow */
#define LEAST_STRAY 0.03 /* of a stress that has a free part */

double rille_stress_size(const double *stress) {
    return sqrt(2 * (stress[0] * stress[0] + stress[0] * stress[1] + stress[1] * stress[1] +
                     stress[2] * stress[2] + stress[3] * stress[3] + stress[4] * stress[4]));
}

/* With x = 1 - s / s_s, the law is dx = -(h0 / s_s) x^a d(slip). */
static double hardened(const rille_material *material, double resistance, double slip) {
    if (material->s_s == INFINITY) return resistance + material->h0 * slip;
    const double room = 1 - resistance / material->s_s, power = material->a - 1;
    if (!(room > 0)) return resistance;
    const double decay = material->h0 / material->s_s * slip * pow(room, power),
                 logarithm = power == 0 ? decay : log1p(fmax(power * decay, -1)) / power;
    return resistance - material->s_s * room * expm1(-logarithm);
}

/* As in a run, a grain that does not converge neither slips nor bears stress. */
static void solve_at(const rille_step_job *job, rille_quaternion_double orientation,
                     rille_reference_grain *grain) {
    const rille_quaternion_double q =
        rille_compose_double(rille_frame_double(job, -1), orientation);
    grain->is_solved = rille_solve_in_frame_double(job, q, &grain->slip, grain->values);
    if (!grain->is_solved) memset(grain->values, 0, sizeof grain->values);
}

static rille_quaternion_double turned(const rille_step_job *job,
                                      rille_quaternion_double orientation, const double *values) {
    return rille_grain_turn_double(
        job, rille_compose_double(rille_frame_double(job, -1), orientation), values);
}

/* Whether the systems that slip leave a direction of the stress free, as fewer than five do.
 * Newton's step for a force in no special direction is then huge. */
static bool is_undetermined(const rille_slip_double *slip) {
    const double force[RILLE_UNKNOWNS] = {1, 0.73, -0.41, 0.59, 0.31};
    double step[RILLE_UNKNOWNS], size = 0;
    rille_slip_newton_double(slip, 1, force, step);
    for (int k = 0; k < RILLE_UNKNOWNS; k++) size += fabs(step[k]);
    return size > 1e11;
}

/* The size of the stress that has these unknowns, but for a constant factor. */
static double size_of_unknowns(const double *u) {
    return sqrt((u[0] * u[0] + u[0] * u[1] + u[1] * u[1]) / 3 + u[2] * u[2] + u[3] * u[3] +
                u[4] * u[4]);
}

/* How many times a free step the stress can go, one way or the other, before an idle system slips
 * at a rate that shows. */
static double room_along(const rille_slip_double *slip, const double *step, double m) {
    double top = 0, room[2] = {INFINITY, INFINITY};
    for (int system = 0; system < RILLE_SLIP_SYSTEMS; system++)
        top = fmax(top, fabs(slip->resolved[system]));
    const double idle = top * pow(IDLE_RATE, m), lost = top * pow(LOST_RATE, m);
    for (int system = 0; system < RILLE_SLIP_SYSTEMS; system++) {
        const double resolved = slip->resolved[system], change = rille_resolve_double(system, step),
                     cap = fmax(lost, fmin(1.001 * fabs(resolved), idle));
        if (fabs(resolved) > idle || change == 0) continue;
        room[change > 0] = fmin(room[change > 0], (cap - resolved) / fabs(change));
        room[change < 0] = fmin(room[change < 0], (cap + resolved) / fabs(change));
    }
    return isfinite(room[0]) ? fmax(room[0], room[1]) : 0;
}

/* Only the idle systems fix the free part of a stress, and their rates are lost in rounding. So
 * that part may lie anywhere between them, and wanders from solve to solve. This gives the farthest
 * that it can go, as a share of the stress. */
static double stray_of(const rille_slip_double *slip, double m) {
    double farthest = 0;
    for (int k = 0; k < RILLE_UNKNOWNS; k++) {
        double force[RILLE_UNKNOWNS] = {0}, step[RILLE_UNKNOWNS];
        force[k] = 1;
        rille_slip_newton_double(slip, 1, force, step);
        const double size = size_of_unknowns(step);
        if (size > 1 / IDLE_RATE) farthest = fmax(farthest, size * room_along(slip, step, m));
    }
    return fmax(LEAST_STRAY, farthest / size_of_unknowns(slip->unknowns));
}

/* How far off a free part is, as a share of the stress. Symmetry often holds it still; it does not
 * once the stress has moved from what it was `before` the step. */
static double free_share(rille_reference_grain *grain, const double *before, double m) {
    if (!grain->is_solved || !is_undetermined(&grain->slip)) {
        grain->wanders = false;
        return 0;
    }
    double change[RILLE_STRESSES];
    for (int k = 0; k < RILLE_STRESSES; k++) change[k] = grain->values[k] - before[k];
    grain->wanders |= rille_stress_size(change) > 1e-7 * rille_stress_size(before);
    return grain->wanders ? stray_of(&grain->slip, m) : LEAST_STRAY;
}

static bool is_same_stretching(const rille_loading *a, const rille_loading *b) {
    bool is_same = true;
    for (int k = 0; k < 4; k++) is_same &= a->frame[k] == b->frame[k];
    for (int k = 0; k < 3; k++) is_same &= a->stretching[k] == b->stretching[k];
    return is_same;
}

/* Turning under a load changes a grain's stress as stretching does. */
static int count_parts(const rille_loading *load, double longest) {
    const double turn = hypot(load->turn[0], hypot(load->turn[1], load->turn[2]));
    return (int)fmax(1, fmin(ceil(fmax(load->strain, turn) / longest), MOST_PARTS));
}

static RILLE_VECTORISED void take_step(const rille_material *material, const rille_loading *before,
                                       const rille_loading *load, double longest,
                                       rille_reference_grain *grain, rille_reference_sums *sums) {
    rille_step_job job = {rille_slip_law_of(material), .load = *load};
    if (load->stress_unit == 0) {
        grain->orientation = turned(&job, grain->orientation, (double[RILLE_CRYSTAL_VALUES]){0});
        return;
    }
    const int parts = count_parts(load, longest);
    job.load.strain /= parts;
    for (int k = 0; k < 3; k++) job.load.turn[k] /= parts;
    if (!before || !is_same_stretching(before, load)) solve_at(&job, grain->orientation, grain);
    double first[RILLE_STRESSES];
    memcpy(first, grain->values, sizeof first);
    for (int part = 0; part < parts; part++) {
        double mean[RILLE_CRYSTAL_VALUES];
        memcpy(mean, grain->values, sizeof mean);
        solve_at(&job, turned(&job, grain->orientation, mean), grain);
        for (int k = 0; k < RILLE_CRYSTAL_VALUES; k++) mean[k] = (mean[k] + grain->values[k]) / 2;
        grain->orientation = turned(&job, grain->orientation, mean);
        grain->resistance =
            hardened(material, grain->resistance, mean[RILLE_TOTAL_SLIP] * job.load.strain);
    }
    const double scale = grain->weight * grain->resistance;
    for (int k = 0; k < RILLE_STRESSES; k++) sums->stress[k] += scale * grain->values[k];
    const double share = free_share(grain, first, material->m);
    if (share > 0) sums->undetermined += scale * share * rille_stress_size(grain->values);
}

/* clang gives a function with several vector forms no symbol under its own name. */
void rille_reference_step(const rille_material *material, const rille_loading *before,
                          const rille_loading *load, double longest, rille_reference_grain *grain,
                          rille_reference_sums *sums) {
    take_step(material, before, load, longest, grain, sums);
}
