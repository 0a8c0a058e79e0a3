/* Rules of frequencies, angles and radii, and the tables in which kernels find them. */
#ifndef RILLE_THERMAL_RULES_H
#define RILLE_THERMAL_RULES_H

#include "rille/thermal.h"
#include "thermal/gauss.h"

enum { RILLE_USUAL_FREQUENCIES = 32 };

typedef enum {
    RILLE_ADAPTIVE_RULE,
    RILLE_GAUSS_RULE,
    RILLE_WIDE_RULE,
    RILLE_FINITE_RULE
} rille_rule_kind;

typedef struct {
    rille_rule_kind kind;
    bool is_fermionic;
    int count; /* of positive nodes; 0 lets a wide rule choose by `digits` */
    double digits;
    double temperature;
    double low, high; /* a wide rule's window; `high` is also where a finite one's support ends */
} rille_matsubara_opts;

/* Each axis is refined to the tolerance, unless it is given a rule of its own. */
typedef struct {
    rille_dtype real;
    double dimension;
    double x_extent; /* a cutoff in q^2 / k^2; with 0 or infinity, there is none */
    bool is_fermionic;
    int angles;
    rille_rule_kind rule;       /* of the frequencies */
    double tolerance;           /* relative to the integral of the absolute value */
    double most_nodes;          /* that an item may use */
    double low, high;           /* a window of energies; `high` is 0 for none */
    int radial;                 /* the nodes of a fixed rule, or 0 */
    int frequencies;            /* those of `rule`; 0 to choose */
    int theta_nodes, phi_nodes; /* as `radial` */
} rille_loop_opts;

/* loop_options.c */
rille_status rille_matsubara_read(const rille_options *options, rille_matsubara_opts *opts,
                                  rille_error *err);
rille_status rille_loop_read(const rille_options *options, rille_loop_opts *opts, rille_error *err);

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
