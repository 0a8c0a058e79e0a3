/* Which rules an integrator uses. */
#include "thermal/rules.h"
#include <stdlib.h>

#define WINDOW 100.0 /* with none given, it reaches this far from k either way */

void rille_table_clear(rille_rule_table *table) { free(table->nodes); }

rille_status rille_table_add(rille_rule_table *table, int count, rille_rule_place *place,
                             rille_error *err) {
    if (table->count + count > INT32_MAX)
        return RILLE_INVALID(err, "the batch needs too many different rules");
    RILLE_TRY(RILLE_GROW(table->count + count + 1, &table->nodes, &table->capacity, err));
    *place = (rille_rule_place){(int32_t)table->count, count};
    table->count += count;
    return RILLE_OK;
}

/* The cosine of a polar angle on the sphere in `space` dimensions. A line has two directions. */
static rille_status add_cosines(rille_rule_table *table, double space, int count,
                                rille_rule_place *place, rille_error *err) {
    RILLE_TRY(rille_table_add(table, space > 1 ? count : 2, place, err));
    rille_rule_node *nodes = table->nodes + place->first;
    if (space > 1) return rille_gegenbauer_rule((space - 3) / 2, count, nodes, err);
    nodes[0] = (rille_rule_node){-1, 0.5}, nodes[1] = (rille_rule_node){1, 0.5};
    return RILLE_OK;
}

static rille_status add_circle(rille_rule_table *table, int count, rille_rule_place *place,
                               rille_error *err) {
    RILLE_TRY(rille_table_add(table, count, place, err));
    for (int k = 0; k < count; k++)
        table->nodes[place->first + k] = (rille_rule_node){2 * RILLE_PI * k / count, 1.0 / count};
    return RILLE_OK;
}

/* An angle that is refined, or that the integrand lacks, takes one node here. */
static rille_status add_angles(rille_rule_table *table, const rille_loop_opts *opts,
                               rille_loop_job *job, rille_error *err) {
    const double space = opts->dimension - 1;
    const bool has_phi_rule = opts->angles == 2 && !job->adapts_phi;
    RILLE_TRY(opts->angles == 0 || job->adapts_theta
                  ? add_circle(table, 1, &job->angles.cos_theta, err)
                  : add_cosines(table, space, opts->theta_nodes, &job->angles.cos_theta, err));
    if (!has_phi_rule || space == 3)
        return add_circle(table, has_phi_rule ? opts->phi_nodes : 1, &job->angles.phi, err);
    RILLE_TRY(add_cosines(table, space - 1, opts->phi_nodes, &job->angles.phi, err));
    for (rille_rule_node *node = table->nodes + job->angles.phi.first;
         node < table->nodes + table->count; node++)
        node->node = acos(node->node);
    return RILLE_OK;
}

static rille_polar_weight polar_weight(double power) {
    return (rille_polar_weight){tgamma(power / 2 + 1) / (sqrt(RILLE_PI) * tgamma((power + 1) / 2)),
                                power, 1 / (1 + fmin(power, 0))};
}

static int or_else(int given, int otherwise) { return given > 0 ? given : otherwise; }

static double power_of_two(double x, double (*rounding)(double)) {
    return x > 0 ? exp2(rounding(log2(x))) : 0;
}

/* A window is rounded outwards to powers of two, so that many items share a few rules. */
double rille_choose_matsubara(const rille_loop_opts *opts, double k, double temperature,
                              rille_matsubara_opts *out) {
    const bool is_warm = temperature > 0, has_window = opts->high > 0;
    const double scale = is_warm                                       ? temperature
                         : has_window && opts->rule == RILLE_WIDE_RULE ? opts->high
                                                                       : k;
    *out = (rille_matsubara_opts){opts->rule, opts->is_fermionic,
                                  or_else(opts->frequencies, RILLE_USUAL_FREQUENCIES),
                                  2 - log10(opts->tolerance), is_warm};
    if (opts->rule == RILLE_FINITE_RULE) {
        out->high = k * sqrt(opts->x_extent) / scale;
        /* Only the number of frequencies within it matters. */
        const double lowest = (opts->is_fermionic ? 1 : 2) * RILLE_PI;
        if (is_warm)
            out->high =
                lowest + 2 * RILLE_PI * (ceil((out->high - lowest) / (2 * RILLE_PI)) - 0.25);
        out->high = fmax(out->high, is_warm);
    } else if (opts->rule == RILLE_WIDE_RULE || !is_warm) {
        out->kind = RILLE_WIDE_RULE;
        if (opts->rule == RILLE_WIDE_RULE) out->count = opts->frequencies;
        out->low = power_of_two((has_window ? opts->low : k / WINDOW) / scale, floor);
        out->high = power_of_two((has_window ? opts->high : k * WINDOW) / scale, ceil);
    }
    return scale;
}

rille_status rille_table_fill(rille_rule_table *table, const rille_loop_opts *opts,
                              rille_loop_job *job, rille_error *err) {
    rille_matsubara_opts own;
    if (job->is_adaptive) RILLE_TRY(rille_table_add_tiles(table, opts->is_fermionic, err));
    RILLE_TRY(rille_table_add(table, opts->radial, &job->radial, err));
    rille_rule_node *radial = table->nodes + job->radial.first;
    if (opts->radial > 0) RILLE_TRY(rille_block_rule(INFINITY, opts->radial, radial, err));
    for (int k = 0; k < opts->radial; k++) radial[k].check = radial[k].weight;
    RILLE_TRY(add_angles(table, opts, job, err));
    if (job->adapts_theta) job->polar[0] = polar_weight(opts->dimension - 3);
    if (job->adapts_phi) job->polar[1] = polar_weight(opts->dimension - 4);
    for (int is_warm = 0; is_warm < 2 && opts->rule == RILLE_GAUSS_RULE; is_warm++) {
        rille_choose_matsubara(opts, 1, is_warm, &own);
        if (!is_warm) own.count = (int)rille_smaller(own.count, RILLE_MOST_NODES / 2);
        RILLE_TRY(
            rille_table_add_matsubara(table, &own, is_warm ? &job->thermal : &job->vacuum, err));
    }
    return RILLE_OK;
}
