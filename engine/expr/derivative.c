/* Forward differentiation. Derivatives are nodes of the same graph, so they share its
 * subexpressions and can be differentiated again. */
#include "expr/formula.h"
#include "expr/size.h"
#include <string.h>

typedef struct {
    rille_graph *graph;
    rille_node zero, one;
    rille_node slope[RILLE_EXTENDED_NODES];
    bool needed[RILLE_EXTENDED_NODES];
    rille_size sizes[RILLE_EXTENDED_NODES]; /* found only as far as a divisor needs */
    int size_count;
} sweep;

static bool is_steep(sweep *s, rille_node node) {
    for (; s->size_count <= node; s->size_count++) {
        const rille_graph_node *own = &s->graph->nodes[s->size_count];
        rille_size operands[3] = {0};
        for (int k = 0; k < own->arity; k++) operands[k] = s->sizes[own->operands[k]];
        s->sizes[s->size_count] = rille_size_of(own, operands);
    }
    return !rille_size_has_square(s->sizes[node]);
}

/* The slope of a divisor such as exp(x / T) overflows a little before the divisor does. By then the
 * quotient, and its slope, are nothing. */
static rille_node guard_quotient(sweep *s, rille_node y, rille_node slope) {
    const rille_node divisor = s->graph->nodes[y].operands[1];
    if (s->slope[divisor] == s->zero || !is_steep(s, divisor)) return slope;
    return RILLE_FORMULA(
        s->graph,
        "where(logical_or(isfinite(slope), logical_or(isfinite(b * b), ne(y * y, 0))), slope, 0)",
        {"slope", slope}, {"b", divisor}, {"y", y});
}

static rille_node apply_rule(sweep *s, rille_node y) {
    const rille_graph_node node = s->graph->nodes[y];
    const rille_node *x = node.operands;
    const rille_named_node names[] = {{"a", x[0]},
                                      {"b", x[1]},
                                      {"c", x[2]},
                                      {"da", s->slope[x[0]]},
                                      {"db", s->slope[x[1]]},
                                      {"dc", s->slope[x[2]]},
                                      {"y", y},
                                      {NULL, 0}};
    return rille_graph_parse(s->graph, rille_operations[node.kind].derivative, names, true);
}

static rille_node slope_of(sweep *s, rille_node y) {
    const rille_graph_node node = s->graph->nodes[y];
    bool varies = false;
    for (int k = 0; k < node.arity; k++) varies |= s->slope[node.operands[k]] != s->zero;
    /* Integers and look-ups change in steps, and so are flat wherever they have a slope. */
    if (!varies || rille_dtype_kind(node.dtype) < RILLE_KIND_REAL || node.kind == RILLE_NODE_LOOKUP)
        return s->zero;
    rille_node slope = node.kind < RILLE_OP_COUNT ? apply_rule(s, y) : s->slope[node.operands[0]];
    if (node.kind == RILLE_OP_divide) slope = guard_quotient(s, y, slope);
    if (slope == s->zero || slope == s->one) return slope;
    return rille_graph_cast(s->graph, slope, node.dtype);
}

static void mark_needed(const rille_graph *graph, rille_node value, rille_node last, bool *needed) {
    memset(needed, false, graph->node_count);
    needed[value] = true;
    for (rille_node y = value; y > last; y--)
        for (int k = 0; needed[y] && k < graph->nodes[y].arity; k++)
            needed[graph->nodes[y].operands[k]] = true;
}

bool rille_graph_depends(rille_graph *graph, rille_node value, rille_node source) {
    bool needed[RILLE_EXTENDED_NODES];
    if (!rille_graph_usable(graph, 2, (rille_node[]){value, source})) return false;
    mark_needed(graph, value, source, needed);
    return needed[source];
}

rille_node rille_graph_rate(rille_graph *graph, rille_node value, int count,
                            const rille_motion *motions) {
    sweep s; /* too large to clear at each call */
    rille_node first = value;
    s.graph = graph, s.size_count = 0, s.zero = rille_graph_literal(graph, 0),
    s.one = rille_graph_literal(graph, 1);
    if (!rille_graph_usable(graph, 1, &value)) return RILLE_NO_NODE;
    for (int k = 0; k < count; k++) first = (rille_node)rille_smaller(first, motions[k].variable);
    mark_needed(graph, value, first, s.needed);
    for (rille_node y = 0; y <= value && graph->status == RILLE_OK; y++) {
        int k = 0;
        while (k < count && motions[k].variable != y) k++;
        s.slope[y] = k < count                  ? motions[k].rate
                     : y > first && s.needed[y] ? slope_of(&s, y)
                                                : s.zero;
    }
    return graph->status == RILLE_OK ? rille_graph_like(graph, s.slope[value], value)
                                     : RILLE_NO_NODE;
}

rille_node rille_graph_derivative(rille_graph *graph, rille_node value, rille_node variable) {
    const rille_motion motion = {variable, rille_graph_literal(graph, 1)};
    if (!rille_graph_usable(graph, 1, &variable)) return RILLE_NO_NODE;
    if (rille_dtype_kind(graph->nodes[variable].dtype) < RILLE_KIND_REAL)
        return RILLE_GRAPH_FAIL(graph, "cannot differentiate by %s values; convert with astype",
                                rille_dtype_name(graph->nodes[variable].dtype));
    return rille_graph_rate(graph, value, 1, &motion);
}
