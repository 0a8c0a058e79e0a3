/* Integrates, makes a rule and lets a potential flow, with no options but the required ones. */
#include "exchange.h"

static rille_graph *graph;

static rille_node number(double value) {
    return rille_graph_operand(graph, (rille_operand){NULL, rille_scalar_real(value)});
}

static rille_node variable(void) {
    return rille_graph_variable(graph, rille_graph_cast(graph, number(0), RILLE_FLOAT64));
}

/* An operation of one operand ignores the second. */
static rille_node apply(const char *operation, rille_node a, rille_node b) {
    return rille_graph_apply(graph, rille_operation_find(operation), (rille_node[]){a, b});
}

/* exp(-q) / (q0^2 + m2), for a batch of m2. */
static rille_integrator *make_integrator(rille_context *context) {
    const rille_node q = variable(), q0 = variable(), cos_theta = variable(), phi = variable(),
                     parameters[] = {variable(), variable(), variable()},
                     value = apply("divide", apply("exp", apply("negative", q, 0), 0),
                                   apply("add", apply("multiply", q0, q0), parameters[2])),
                     constant = rille_graph_cast(graph, number(0), RILLE_FLOAT64);
    const rille_integrand integrand = {graph, q, q0,         cos_theta, phi,      3,
                                       1,     0, parameters, &value,    &constant};
    rille_integrator *loop;
    MUST(rille_integrator_create(&integrand, context, NULL, &loop, &err));
    return loop;
}

static void integrate(rille_context *context, rille_info *info) {
    rille_integrator *loop = make_integrator(context);
    rille_array *m2 = load("m2.npy", context), *values, *later;
    const rille_operand operands[] = {
        {NULL, rille_scalar_real(1)}, {NULL, rille_scalar_real(0.1)}, {m2}};
    rille_request *request;
    MUST(rille_integrate(loop, operands, &values, info, &err));
    save("values.npy", values);
    MUST(rille_request_start(loop, operands, &request, &err));
    MUST(rille_request_finish(request, &later, info, &err));
    save("later.npy", later);
    save("error.npy", rille_info_array(info, "error"));
    save("absolute.npy", rille_info_array(info, "absolute"));
    save("nodes.npy", rille_info_array(info, "nodes"));
    printf("%s\n", rille_stop_name(rille_info_stop(info)));
    rille_request_destroy(request);
    rille_array_release(m2), rille_array_release(values), rille_array_release(later);
    rille_integrator_release(loop);
}

static void make_rule(void) {
    rille_options *options;
    rille_array *rule;
    MUST(rille_options_create("thermal", &options, &err));
    MUST(rille_options_set_number(options, "T", 0.1, &err));
    MUST(rille_matsubara_rule(options, &rule, &err));
    save("rule.npy", rule);
    rille_array_release(rule);
    rille_options_destroy(options);
}

/* dU/dk = rate U'', from U = (sigma^2 - 1)^2, for a batch of rates. */
static void let_flow(rille_context *context, rille_info *info) {
    const rille_node field = variable(), scale = variable(), pion = variable(), sigma = variable(),
                     rate = variable(),
                     well = apply("subtract", apply("multiply", field, field), number(1));
    const rille_flow flow = {graph,
                             field,
                             scale,
                             pion,
                             sigma,
                             1,
                             &rate,
                             apply("multiply", rate, sigma),
                             apply("multiply", well, well)};
    rille_array *rates = load("rate.npy", context), *table, *curves;
    rille_options *options;
    MUST(rille_options_create("thermal", &options, &err));
    MUST(rille_options_set_number(options, "from", 3, &err));
    MUST(rille_options_set_number(options, "to", 2, &err));
    MUST(rille_options_set_number(options, "range", 2, &err));
    MUST(rille_flow_solve(&flow, &(rille_operand){rates}, context, options, &table, &curves, info,
                          &err));
    save("curves.npy", curves);
    save("flow_error.npy", rille_info_array(info, "error"));
    printf("%s\n", rille_stop_name(rille_info_stop(info)));
    rille_options_destroy(options);
    rille_array_release(rates), rille_array_release(table), rille_array_release(curves);
}

int main(int argc, char **argv) {
    rille_context *context = start(argc, argv);
    rille_info *info;
    MUST(rille_info_create(&info, &err));
    MUST(rille_graph_create(&graph, &err));
    integrate(context, info);
    make_rule();
    rille_graph_destroy(graph);
    MUST(rille_graph_create(&graph, &err));
    let_flow(context, info);
    rille_graph_destroy(graph);
    rille_info_destroy(info);
    return EXIT_SUCCESS;
}
