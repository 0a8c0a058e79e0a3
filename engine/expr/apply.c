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
    if (number.kind == RILLE_KIND_COMPLEX)
        return rille_dtype_promote(rille_dtype_inexact(dtype), RILLE_COMPLEX64);
    if (number.kind == RILLE_KIND_BOOLEAN || rille_dtype_kind(dtype) >= RILLE_KIND_REAL)
        return dtype;
    if (number.kind == RILLE_KIND_REAL && !takes_whole_floats(operation)) return RILLE_FLOAT64;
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
    case RILLE_KIND_BOOLEAN:
        return operation != RILLE_OP_subtract && operation != RILLE_OP_negative;
    case RILLE_KIND_INTEGER: return true;
    case RILLE_KIND_REAL: return rille_operations[operation].for_reals;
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

/* Whether the node is an integer that a real type may round. */
static bool may_be_rounded(const rille_graph_node *node, rille_dtype dtype) {
    if (node->kind != RILLE_NODE_NUMBER) return node->dtype == RILLE_INT64;
    if (node->value.kind != RILLE_KIND_INTEGER) return false;
    return rille_scalar_is_long(node->value) ||
           (dtype == RILLE_FLOAT32 && (double)(float)node->value.re != node->value.re);
}

/* Compares the integer at `place` with a real. Rounding keeps the order, so it decides unless it
 * makes the two equal; the real is then whole, and they are compared as integers. */
static rille_node compare_exactly(rille_graph *graph, int kind, const rille_node *operands,
                                  int place) {
    const double largest = 0x1p63 - 1024; /* of the doubles that int64 holds */
    rille_node wholes[3] = {0}, reals[3] = {0};
    for (int k = 0; k < 2; k++) {
        wholes[k] = rille_graph_cast(graph, operands[k], RILLE_INT64);
        reals[k] = rille_graph_cast(graph, operands[k], RILLE_FLOAT64);
    }
    const rille_node limit = rille_graph_literal(graph, largest);
    reals[place] = RILLE_APPLY(graph, minimum, reals[place], limit);
    const rille_node is_tie = RILLE_APPLY(graph, eq, reals[0], reals[1]);
    const rille_node by_wholes = add_operation(graph, kind, RILLE_INT64, wholes);
    const rille_node by_reals = add_operation(graph, kind, RILLE_FLOAT64, reals);
    return RILLE_APPLY(graph, where, is_tie, by_wholes, by_reals);
}

/* A number is compared as a real only if it is not whole or is beyond int64. There is then no tie,
 * except with 2^63, to which the largest integers round; infinity stands in for that. */
static rille_node add_comparison(rille_graph *graph, int kind, rille_dtype dtype,
                                 const rille_node *operands) {
    for (int k = 0; k < 2; k++) {
        if (!may_be_rounded(&graph->nodes[operands[k]], dtype)) continue;
        const rille_graph_node other = graph->nodes[operands[1 - k]];
        if (other.kind != RILLE_NODE_NUMBER) return compare_exactly(graph, kind, operands, k);
        if (other.value.re != 0x1p63) break;
        rille_node apart[3] = {operands[0], operands[1]};
        apart[1 - k] = rille_graph_literal(graph, INFINITY);
        return add_operation(graph, kind, dtype, apart);
    }
    return add_operation(graph, kind, dtype, operands);
}

/* `where` computes nothing, so a number that it picks must come out as it went in. */
static rille_node add_choice(rille_graph *graph, rille_dtype dtype, const rille_node *operands) {
    for (int k = 1; k < 3 && dtype >= RILLE_FLOAT32; k++) {
        const rille_graph_node *node = &graph->nodes[operands[k]];
        if (node->kind == RILLE_NODE_NUMBER && !node->literal && rille_scalar_is_long(node->value))
            return RILLE_GRAPH_FAIL(
                graph,
                "%s would round the integer %lld; keep it among integers, or add 0.0 to round it",
                rille_dtype_name(dtype), (long long)node->value.integer);
    }
    return add_operation(graph, RILLE_OP_where, dtype, operands);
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
    if (kind == RILLE_OP_where) return add_choice(graph, dtype, operands);
    if (operation->rule == RILLE_RULE_TEST && operation->arity == 2 &&
        rille_dtype_kind(dtype) == RILLE_KIND_REAL)
        return add_comparison(graph, kind, dtype, operands);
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
