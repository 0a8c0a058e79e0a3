/* Finite-temperature loop integrals, and the flow of a potential. docs/thermal.md has the formulas.
 * An integrand or a flux is a graph, whose inputs are nodes from rille_graph_variable. Options
 * are those of the module "thermal", and may be NULL where none is required. */
#ifndef RILLE_THERMAL_H
#define RILLE_THERMAL_H

#include "rille/expr.h"
#include "rille/info.h"
#include "rille/options.h"

#define RILLE_THERMAL_MAX_PARAMETERS 64
#define RILLE_THERMAL_MAX_OUTPUTS 64 /* a complex one counts twice */
#define RILLE_THERMAL_MAX_BREAKS 8
#define RILLE_THERMAL_MAX_CELLS 1023

/* float64 [node][frequency, weight] on the CPU, rising, without the zero mode. It needs the option
 * T. */
RILLE_API rille_status rille_matsubara_rule(const rille_options *options, rille_array **out,
                                            rille_error *err);

/* An integrator finds narrow features from the form of the graph. A *profile* spares it the inside
 * of a known function, whose clamps would look like edges: `value` is a function of `argument`
 * alone. */
typedef enum {
    RILLE_THERMAL_PROFILE_PEAK, /* smooth, and changing mostly where the argument is within about 8
                                   of 0 */
    RILLE_THERMAL_PROFILE_STEP, /* the same, but a step if the argument is infinitely steep */
    RILLE_THERMAL_PROFILE_TABLE /* continuous, with a kink wherever `position` is whole */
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
    rille_node q, q0, cos_theta, phi; /* of the type in the option dtype */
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

/* Checks an integrator's options before there is an integrand. The facts are statistics, d, angles,
 * tolerance and dtype, with their defaults; and `fixed`, if any option asks for a fixed rule. */
RILLE_API rille_status rille_integrator_check(const rille_options *options, rille_info *facts,
                                              rille_error *err);
/* It keeps nothing of the graph or the options. Drop it with rille_integrator_release, which
 * accepts NULL. */
RILLE_API rille_status rille_integrator_create(const rille_integrand *integrand,
                                               rille_context *context, const rille_options *options,
                                               rille_integrator **out, rille_error *err);
RILLE_API void rille_integrator_release(rille_integrator *integrator);
/* Whether any axis has a fixed rule, whose error is unknown. */
RILLE_API bool rille_integrator_is_fixed(const rille_integrator *integrator);
RILLE_API int rille_integrator_outputs(const rille_integrator *integrator);
/* Not if its imaginary parts at q0 and -q0 cancel by their form. */
RILLE_API bool rille_integrator_is_complex(const rille_integrator *integrator, int output);

/* There is an operand for each parameter. They broadcast to the shape of a *batch* of items. The
 * values are a new float64 [component][that shape], on the device of the operands that are arrays,
 * else on the CPU. A *component* is a real output, or one part of a complex one. The record has
 * `outcomes`, which is 0 where an item succeeded; and if no axis has a fixed rule, `nodes` for each
 * item, and `error` and `absolute` for each value. An item with bad input or a value that is not
 * finite is NaN; where there is no batch but only that item, it is RILLE_EINVAL. */
RILLE_API rille_status rille_integrate(rille_integrator *integrator, const rille_operand *operands,
                                       rille_array **values, rille_info *info, rille_error *err);

/* The same without waiting. The operands may be changed or released at once. */
typedef struct rille_request rille_request;
RILLE_API rille_status rille_request_start(rille_integrator *integrator,
                                           const rille_operand *operands, rille_request **out,
                                           rille_error *err);
RILLE_API bool rille_request_is_ready(rille_request *request);
/* Waits for the result. It can be called again after an interrupt. */
RILLE_API rille_status rille_request_finish(rille_request *request, rille_array **values,
                                            rille_info *info, rille_error *err);
RILLE_API void rille_request_destroy(rille_request *request); /* accepts NULL */

/* dU/dk = flux(k, sigma, m_pi^2, m_sigma^2), in float64, with u = dU/dsigma on a grid. */
typedef struct {
    rille_graph *graph;
    rille_node field, scale, pion, sigma; /* the last two are the squared masses */
    int parameter_count;
    const rille_node *parameters;
    rille_node flux, initial; /* the latter is U(field) at the start */
} rille_flow;

/* It needs the options from, to and range. Those, source, tolerance and accuracy may be arrays,
 * which broadcast with the operands. The six count towards the limit on parameters.
 *
 * The table's rows are the condensate, m_pi, m_sigma, 0 where the item succeeded, the steps, the
 * last k and the range; and then the errors of the first three, and of u, which docs/flows.md
 * explains. `curves` is [u, U][the batch's shape][cells + 1], evenly from 0 to the item's range.
 * Release both. The record has `outcomes`, and as `error` the largest of those three. */
RILLE_API rille_status rille_flow_solve(const rille_flow *flow, const rille_operand *operands,
                                        rille_context *context, const rille_options *options,
                                        rille_array **table, rille_array **curves, rille_info *info,
                                        rille_error *err);

#endif
