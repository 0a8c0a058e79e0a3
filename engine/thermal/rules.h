/* Rules of frequencies, angles and radii, and the tables in which kernels find them. */
#ifndef RILLE_THERMAL_RULES_H
#define RILLE_THERMAL_RULES_H

#include "rille/thermal.h"
#include "thermal/gauss.h"

/* Starts zeroed. */
typedef struct {
    rille_rule_node *nodes;
    int64_t count, capacity;
} rille_rule_table;
void rille_table_clear(rille_rule_table *table);

/* Makes room for a rule at the end. */
rille_status rille_table_add(rille_rule_table *table, int count, rille_rule_place *place,
                             rille_error *err);

/* matsubara.c. Appends the rule as kernels take it: after any zero mode, with weights times 2 pi.
 * Rules are cached. */
rille_status rille_table_add_matsubara(rille_rule_table *table, const rille_matsubara_opts *opts,
                                       rille_rule_place *place, rille_error *err);

/* tiles.c. The adaptive rule's tiles, which come first in a table. */
rille_status rille_table_add_tiles(rille_rule_table *table, bool is_fermionic, rille_error *err);

/* rules.c. All that an integrator needs whatever its items are. */
rille_status rille_table_fill(rille_rule_table *table, const rille_loop_opts *opts,
                              rille_loop_job *job, rille_error *err);
/* The rule for one item in units of the scale, which is returned. */
double rille_choose_matsubara(const rille_loop_opts *opts, double k, double temperature,
                              rille_matsubara_opts *out);

#endif
