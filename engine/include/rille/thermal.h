/* Finite-temperature loop integrals, and the flow of a potential. docs/thermal.md has the formulas.
 * An integrand or a flux is a graph, whose inputs are nodes from rille_graph_variable. */
#ifndef RILLE_THERMAL_H
#define RILLE_THERMAL_H

#include "rille/expr.h"
#include "rille/stop.h"

#define RILLE_THERMAL_MAX_PARAMETERS 64
#define RILLE_THERMAL_MAX_OUTPUTS 64 /* a complex one counts twice */
#define RILLE_THERMAL_MAX_BREAKS 8
#define RILLE_FLOW_MAX_CELLS 1023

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

/* float64 [node][frequency, weight] on the CPU, rising, without the zero mode. */
RILLE_API rille_status rille_matsubara_rule(const rille_matsubara_opts *opts, rille_array **out,
                                            rille_error *err);

/* Each axis is refined to the tolerance, unless it is given a rule of its own. */
typedef struct {
    double dimension;
    double x_extent; /* a cutoff in q^2 / k^2; with 0 or infinity, the integrand is followed until
                        it has died out */
    bool is_fermionic;
    int angles;
    rille_rule_kind rule;       /* of the frequencies */
    double tolerance;           /* relative to the integral of the absolute value */
    double most_nodes;          /* that an item may use; 0 to choose */
    double low, high;           /* a window of energies; `high` is 0 for none */
    int radial;                 /* the nodes of a fixed rule, or 0 */
    int frequencies;            /* those of `rule`; 0 to choose */
    int theta_nodes, phi_nodes; /* as `radial` */
} rille_loop_opts;
RILLE_API rille_loop_opts rille_loop_defaults(void); /* d = 4, no cutoff, bosons, to 1e-10 */

RILLE_API rille_status rille_loop_check(const rille_loop_opts *opts, rille_dtype real,
                                        rille_error *err);

/* An integrator finds narrow features from the form of the graph. A *profile* spares it the inside
 * of a known function, whose clamps would look like edges: `value` is a function of `argument`
 * alone. */
typedef enum {
    RILLE_PROFILE_PEAK, /* smooth, and changing mostly where the argument is within about 8 of 0 */
    RILLE_PROFILE_STEP, /* the same, but a step if the argument is infinitely steep */
    RILLE_PROFILE_TABLE /* continuous, with a kink wherever `position` is whole */
} rille_profile_kind;

typedef struct {
    rille_profile_kind kind;
    rille_node value, argument;
    rille_node position; /* in a table, as a fraction; else the argument again */
} rille_profile;

/* The outputs are the values; then their derivatives by each of `by`; then, to second order, those
 * by each pair a <= b of them. */
typedef struct {
    rille_graph *graph;
    rille_node q, q0, cos_theta, phi; /* of one real type, which sets the precision */
    int parameter_count, output_count, break_count;
    const rille_node *parameters; /* k, T, and any others */
    const rille_node *values;
    const rille_node *constants,
        *breaks; /* these depend on the parameters alone; breaks are in q */
    int profile_count;
    const rille_profile *profiles;
    double x_extent; /* where its regulators end, or 0 */
    int order, by_count;
    const int *by;            /* places among the parameters */
    const char *const *names; /* of those, for messages; may be NULL */
} rille_integrand;

typedef struct rille_integrator rille_integrator;

/* It keeps nothing of the graph. Drop it with rille_integrator_release, which accepts NULL. */
RILLE_API rille_status rille_integrator_create(const rille_integrand *integrand,
                                               const rille_loop_opts *opts, rille_context *context,
                                               rille_integrator **out, rille_error *err);
RILLE_API void rille_integrator_release(rille_integrator *integrator);
/* Whether any axis has a fixed rule, whose error is unknown. */
RILLE_API bool rille_integrator_is_fixed(const rille_integrator *integrator);
RILLE_API int rille_integrator_outputs(const rille_integrator *integrator);
/* Not if its imaginary parts at q0 and -q0 cancel by their form. */
RILLE_API bool rille_integrator_is_complex(const rille_integrator *integrator, int output);

/* The table is float64 [row][the parameters' common shape], on the device of those that are arrays,
 * else on the CPU. A *component* is a real output, or one part of a complex one. The rows are each
 * component's value; 0 where the item succeeded; and if no axis has a fixed rule, each component's
 * error, each one's absolute integral, and the number of nodes. Release the table. */
typedef struct {
    rille_array *table;
    rille_stop reason; /* the gravest of any item */
    rille_error about; /* if that is a failure, the first item that has it */
} rille_batch_result;

/* There is an operand for each parameter. */
RILLE_API rille_status rille_integrate(rille_integrator *integrator, const rille_operand *operands,
                                       rille_batch_result *result, rille_error *err);

/* The same without waiting. The operands may be changed or released at once. */
typedef struct rille_request rille_request;
RILLE_API rille_status rille_request_start(rille_integrator *integrator,
                                           const rille_operand *operands, rille_request **out,
                                           rille_error *err);
RILLE_API bool rille_request_is_ready(rille_request *request);
/* Waits for the result. It can be called again after an interrupt. */
RILLE_API rille_status rille_request_finish(rille_request *request, rille_batch_result *result,
                                            rille_error *err);
RILLE_API void rille_request_destroy(rille_request *request); /* accepts NULL */

/* dU/dk = flux(k, sigma, m_pi^2, m_sigma^2), in float64, with u = dU/dsigma on a grid. */
typedef struct {
    rille_graph *graph;
    rille_node field, scale, pion, sigma; /* the last two are the squared masses */
    int parameter_count;
    const rille_node *parameters;
    rille_node flux, initial; /* the latter is U(field) at the start */
    /* These depend on the parameters alone. */
    rille_node from, to, range, source;
    rille_node tolerance; /* of one step, relative to the present u; 1e-6 is usual */
    rille_node accuracy;  /* the largest relative error of a result that succeeds; 0.01 is usual */
    int cells, most_steps;
    bool may_widen; /* an item's range is doubled until it holds the minimum */
} rille_flow;

/* docs/flows.md says how the error is found. The table's rows are the condensate, m_pi, m_sigma, 0
 * where the item succeeded, the steps, the last k and the range; and then the errors of the first
 * three, and of u. `curves` is [u, U][the common shape][cells + 1], evenly from 0 to the item's
 * range. Release both. */
RILLE_API rille_status rille_flow_solve(const rille_flow *flow, const rille_operand *operands,
                                        rille_context *context, rille_batch_result *result,
                                        rille_array **curves, rille_error *err);

#endif
