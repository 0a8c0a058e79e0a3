/* Adding an operation to a graph: the rules of promotion. Eager and fused code both come this way,
 * which is why they agree. */
#include "expr/graph.h"

enum { LARGEST_WHOLE_POWER = 16 }; /* beyond it, repeated products round worse than pow */

/* Whether a float that is whole may stand for an integer. In a comparison that is exact, where
 * float64 would round an int64; and operations on bits take one, as Lua's own do. */
static bool takes_whole_floats(const rille_operation *operation) {
    return operation->rule == RILLE_RULE_TEST || !operation->for_reals;
}

/* As in NumPy 2, a float makes integers float64, whatever its value. An integer too large for an
 * integer type widens it, where NumPy would refuse. */
static rille_dtype meet_number(const rille_operation *operation, rille_dtype dtype,
                               rille_scalar number) {
    if (number.kind == RILLE_COMPLEX)
        return rille_dtype_promote(rille_dtype_inexact(dtype), RILLE_COMPLEX64);
    if (number.kind == RILLE_BOOLEAN || rille_dtype_kind(dtype) >= RILLE_REAL) return dtype;
    if (number.kind == RILLE_REAL && !takes_whole_floats(operation)) return RILLE_FLOAT64;
    return rille_dtype_promote(dtype == RILLE_BOOL ? RILLE_INT64 : dtype,
                               rille_scalar_narrowest(number));
}

/* Numbers that meet no array are float64, unless that would round one of them. */
static rille_dtype common_dtype(const rille_graph *graph, const rille_operation *operation,
                                const rille_node *operands) {
    const int first = operation->rule == RILLE_RULE_SELECT;
    rille_dtype dtype = RILLE_BOOL, numbers_alone = RILLE_BOOL;
    bool any_typed = false, any_long = false;
    for (int k = first; k < operation->arity; k++) {
        const rille_graph_node *node = &graph->nodes[operands[k]];
        numbers_alone = rille_dtype_promote(numbers_alone, node->dtype);
        if (node->kind == RILLE_NODE_NUMBER) {
            any_long |= rille_scalar_is_long(node->value);
            continue;
        }
        dtype = rille_dtype_promote(dtype, node->dtype);
        any_typed = true;
    }
    if (!any_typed && !any_long && operation->for_reals) return numbers_alone;
    for (int k = first; k < operation->arity; k++) {
        const rille_graph_node *node = &graph->nodes[operands[k]];
        if (node->kind == RILLE_NODE_NUMBER) dtype = meet_number(operation, dtype, node->value);
    }
    return dtype;
}

static rille_dtype working_dtype(const rille_graph *graph, const rille_operation *operation,
                                 const rille_node *operands) {
    if (operation->rule == RILLE_RULE_LOGIC) return RILLE_BOOL;
    const rille_dtype dtype = common_dtype(graph, operation, operands);
    if (operation->for_integers) return dtype;
    if (operation->for_reals) return rille_dtype_inexact(dtype);
    return rille_dtype_promote(rille_dtype_inexact(dtype), RILLE_COMPLEX64);
}

static bool accepts(int operation, rille_dtype dtype) {
    switch (rille_dtype_kind(dtype)) {
    case RILLE_BOOLEAN: return operation != RILLE_OP_subtract && operation != RILLE_OP_negative;
    case RILLE_INTEGER: return true;
    case RILLE_REAL: return rille_operations[operation].for_reals;
    default: return rille_operations[operation].for_complex;
    }
}

static rille_node multiply_out(rille_graph *graph, rille_node base, int64_t exponent) {
    if (exponent == 1) return base;
    const rille_node even = RILLE_APPLY(graph, square, multiply_out(graph, base, exponent / 2));
    return exponent % 2 ? RILLE_APPLY(graph, multiply, even, base) : even;
}

static rille_node whole_power(rille_graph *graph, rille_node base, int64_t exponent) {
    const rille_node one = rille_graph_literal(graph, 1);
    if (exponent == 0) return rille_graph_like(graph, one, base);
    if (exponent > 0) return multiply_out(graph, base, exponent);
    return RILLE_APPLY(graph, divide, one, multiply_out(graph, base, -exponent));
}

static rille_node add_operation(rille_graph *graph, int kind, rille_dtype dtype,
                                const rille_node *operands) {
    const rille_operation *operation = &rille_operations[kind];
    rille_graph_node node = {kind, dtype, .arity = operation->arity};
    for (int k = 0; k < operation->arity; k++) {
        const bool condition = k == 0 && operation->rule == RILLE_RULE_SELECT;
        node.operands[k] = rille_graph_cast(graph, operands[k], condition ? RILLE_BOOL : dtype);
    }
    if (operation->rule == RILLE_RULE_TEST) node.dtype = RILLE_BOOL;
    if (operation->rule == RILLE_RULE_PART) node.dtype = rille_dtype_part(dtype);
    if (dtype != RILLE_BOOL || operation->rule != RILLE_RULE_SAME)
        return rille_graph_add(graph, node);
    node.dtype = RILLE_UINT8; /* true + true is 2 until it is converted back */
    return rille_graph_cast(graph, rille_graph_add(graph, node), RILLE_BOOL);
}

static rille_node add_power(rille_graph *graph, rille_dtype dtype, const rille_node *operands) {
    const rille_graph_node exponent = graph->nodes[operands[1]];
    int64_t whole;
    /* 10 ^ k is meant as in Lua, also where k is negative or large. */
    if (graph->nodes[operands[0]].kind == RILLE_NODE_NUMBER) dtype = rille_dtype_inexact(dtype);
    if (exponent.kind != RILLE_NODE_NUMBER || !rille_scalar_whole(exponent.value, &whole))
        return add_operation(graph, RILLE_OP_power, dtype, operands);
    if (whole < 0) dtype = rille_dtype_inexact(dtype);
    if (whole < -LARGEST_WHOLE_POWER || whole > LARGEST_WHOLE_POWER)
        return add_operation(graph, RILLE_OP_power, dtype, operands);
    return whole_power(graph, rille_graph_cast(graph, operands[0], dtype), whole);
}

rille_node rille_graph_apply(rille_graph *graph, int kind, const rille_node *operands) {
    if (kind < 0 || kind >= RILLE_OP_COUNT) return RILLE_GRAPH_FAIL(graph, "unknown operation");
    const rille_operation *operation = &rille_operations[kind];
    if (!rille_graph_usable(graph, operation->arity, operands)) return RILLE_NO_NODE;
    const rille_dtype dtype = working_dtype(graph, operation, operands);
    if (!accepts(kind, dtype))
        return RILLE_GRAPH_FAIL(
            graph, "%s is not defined for %s; %s", operation->name, rille_dtype_name(dtype),
            dtype < RILLE_COMPLEX64 ? "convert with astype" : "take rille.real or rille.abs first");
    if (kind == RILLE_OP_power) return add_power(graph, dtype, operands);
    if (kind == RILLE_OP_invert && dtype == RILLE_BOOL) kind = RILLE_OP_logical_not;
    return add_operation(graph, kind, dtype, operands);
}

rille_status rille_array_apply(int operation, const rille_operand *operands, rille_array **out,
                               rille_error *err) {
    if (operation < 0 || operation >= RILLE_OP_COUNT)
        return RILLE_INVALID(err, "unknown operation");
    RILLE_LOCAL_GRAPH(graph);
    rille_node nodes[3] = {0};
    for (int k = 0; k < rille_operations[operation].arity; k++)
        nodes[k] = rille_graph_operand(&graph, operands[k]);
    const rille_node result = rille_graph_apply(&graph, operation, nodes);
    *out = NULL;
    return rille_graph_evaluate(&graph, 1, &result, out, err);
}
