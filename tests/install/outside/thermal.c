/* The loop T sum over q0 of the integral d^3q / (2 pi)^3 exp(-q) / (q0^2 + m^2). The sum gives
 * coth(m / 2T) / 2m, and the integral 1 / pi^2. */
#include <math.h>
#include <rille/thermal.h>
#include <stdio.h>
#include <stdlib.h>

static rille_error err;

static void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "thermal: %s\n", err.message);
    exit(EXIT_FAILURE);
}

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

static rille_integrator *make_integrator(rille_context *context) {
    check(rille_graph_create(&graph, &err));
    const rille_node q = variable(), q0 = variable(), k = variable(), T = variable(),
                     m = variable(),
                     divisor = apply("add", apply("square", q0, 0), apply("square", m, 0)),
                     value = apply("divide", apply("exp", apply("negative", q, 0), 0), divisor),
                     constant = rille_graph_cast(graph, number(0), RILLE_FLOAT64);
    const rille_integrand integrand = {graph,
                                       q,
                                       q0,
                                       .cos_theta = variable(),
                                       .phi = variable(),
                                       .parameter_count = 3,
                                       .parameters = (rille_node[]){k, T, m},
                                       .output_count = 1,
                                       .values = &value,
                                       .constants = &constant};
    rille_options *options;
    rille_integrator *loop;
    check(rille_options_create("thermal", &options, &err));
    check(rille_options_set_number(options, "tolerance", 1e-8, &err));
    check(rille_integrator_create(&integrand, context, options, &loop, &err));
    rille_options_destroy(options);
    rille_graph_destroy(graph);
    return loop;
}

int main(void) {
    const double k = 1, T = 0.5, m = 2, exact = 1 / (2 * m * tanh(m / (2 * T)) * pow(acos(-1), 2));
    const rille_operand operands[] = {
        {NULL, rille_scalar_real(k)}, {NULL, rille_scalar_real(T)}, {NULL, rille_scalar_real(m)}};
    rille_context *context;
    rille_array *values;
    rille_info *info;
    check(rille_context_shared("cpu", &context, &err));
    rille_integrator *loop = make_integrator(context);
    check(rille_info_create(&info, &err));
    check(rille_integrate(loop, operands, &values, info, &err));

    const double value = *(const double *)rille_array_data(values);
    const bool is_right = rille_info_converged(info) && fabs(value - exact) <= 1e-8 * exact;
    printf("the loop is %.8f\n", value);

    rille_info_destroy(info);
    rille_array_release(values);
    rille_integrator_release(loop);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
