/* Building graphs: inputs, constants, conversions, and the record of dependencies. */
#include "expr/graph.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_graph_create(rille_graph **out, rille_error *err) {
    return RILLE_ALLOCATE(1, out, err);
}

void rille_graph_clear(rille_graph *graph) {
    while (graph->array_count > 0) rille_array_release(graph->arrays[--graph->array_count]);
    free(graph->nodes);
    graph->nodes = NULL;
}

void rille_graph_destroy(rille_graph *graph) {
    if (graph) rille_graph_clear(graph);
    free(graph);
}

rille_status rille_graph_extend(rille_graph *copy, const rille_graph *graph, rille_error *err) {
    RILLE_TRY(RILLE_GROW(graph->node_count + 1, &copy->nodes, &copy->capacity, err));
    memcpy(copy->nodes, graph->nodes, graph->node_count * sizeof *graph->nodes);
    copy->node_count = graph->node_count, copy->tables = graph->tables, copy->is_extended = true;
    for (; copy->array_count < graph->array_count; copy->array_count++)
        copy->arrays[copy->array_count] = rille_array_retain(graph->arrays[copy->array_count]);
    return RILLE_OK;
}

rille_status rille_graph_status(rille_graph *graph, rille_error *err) {
    const rille_status status = graph->status;
    if (status != RILLE_OK) *err = graph->error;
    graph->status = RILLE_OK;
    return status;
}

bool rille_graph_usable(rille_graph *graph, int count, const rille_node *nodes) {
    for (int k = 0; k < count; k++)
        if (nodes[k] < 0 || nodes[k] >= graph->node_count)
            (void)RILLE_GRAPH_FAIL(graph, "an operand is not a node of this graph");
    return graph->status == RILLE_OK;
}

static rille_status shape_of(const rille_graph *graph, uint32_t depends, rille_shape *shape,
                             rille_error *err) {
    *shape = (rille_shape){0};
    for (int k = 0; k < graph->array_count; k++) {
        if (!((depends & ~graph->tables) >> k & 1)) continue;
        const rille_shape *own = &graph->arrays[k]->shape;
        if (shape->rank == 0)
            *shape = *own;
        else if (!rille_shape_equal(*shape, *own))
            RILLE_TRY(rille_shape_broadcast(*shape, *own, shape, err));
    }
    return RILLE_OK;
}

/* A user's numbers are never merged, or the kernel would depend on their values. */
static bool same_node(const rille_graph_node *a, const rille_graph_node *b) {
    if (a->kind != b->kind || a->dtype != b->dtype || a->kind == RILLE_NODE_ALIAS) return false;
    if (a->kind == RILLE_NODE_NUMBER) return a->literal && b->literal && a->value.re == b->value.re;
    return a->array == b->array && memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

rille_node rille_graph_add(rille_graph *graph, rille_graph_node node) {
    if (!rille_graph_usable(graph, node.arity, node.operands)) return RILLE_NO_NODE;
    rille_node newest_operand = RILLE_NO_NODE;
    for (int k = 0; k < node.arity; k++) {
        node.depends |= graph->nodes[node.operands[k]].depends;
        if (node.operands[k] > newest_operand) newest_operand = node.operands[k];
    }
    for (rille_node other = newest_operand + 1; other < graph->node_count; other++)
        if (same_node(&graph->nodes[other], &node)) return other;
    if (graph->node_count == RILLE_EXTENDED_NODES)
        return RILLE_GRAPH_FAIL(
            graph,
            "the function, with its derivatives, has more than %d nodes; ask for fewer at once",
            RILLE_EXTENDED_NODES);
    if (graph->node_count == RILLE_GRAPH_MAX_NODES && !graph->is_extended)
        return RILLE_GRAPH_FAIL(graph, "an expression has at most %d nodes; split it in two",
                                RILLE_GRAPH_MAX_NODES);
    rille_shape shape;
    if (node.arity > 1) graph->status = shape_of(graph, node.depends, &shape, &graph->error);
    if (graph->status == RILLE_OK)
        graph->status =
            RILLE_GROW(graph->node_count + 1, &graph->nodes, &graph->capacity, &graph->error);
    if (graph->status != RILLE_OK) return RILLE_NO_NODE;
    graph->nodes[graph->node_count] = node;
    return graph->node_count++;
}

/* The array's place in the graph, or -1 after a failure. */
static int hold(rille_graph *graph, const rille_array *array, bool table) {
    if (graph->status != RILLE_OK) return -1;
    for (int k = 0; k < graph->array_count; k++)
        if (graph->arrays[k] == array && (graph->tables >> k & 1) == table) return k;
    if (graph->array_count == RILLE_GRAPH_MAX_ARRAYS - 1)
        return RILLE_GRAPH_FAIL(graph, "an expression has at most %d arrays, results included",
                                RILLE_GRAPH_MAX_ARRAYS);
    if (graph->array_count > 0)
        graph->status = rille_array_check_device(array, graph->arrays[0]->context, &graph->error);
    if (graph->status != RILLE_OK) return -1;
    graph->tables |= (uint32_t)table << graph->array_count;
    graph->arrays[graph->array_count] = rille_array_retain(array);
    return graph->array_count++;
}

rille_node rille_graph_array(rille_graph *graph, const rille_array *array) {
    const int place = hold(graph, array, false);
    if (place < 0) return RILLE_NO_NODE;
    const int kind = array->block ? RILLE_NODE_ARRAY : RILLE_NODE_OFFSETS;
    return rille_graph_add(
        graph, (rille_graph_node){kind, array->dtype, .array = place, .depends = 1U << place});
}

/* A number's dtype is the one that it takes when it meets no array. */
static rille_node add_number(rille_graph *graph, rille_scalar value, bool literal) {
    const rille_dtype dtype = value.kind == RILLE_KIND_BOOLEAN   ? RILLE_BOOL
                              : value.kind == RILLE_KIND_COMPLEX ? RILLE_COMPLEX128
                                                                 : RILLE_FLOAT64;
    return rille_graph_add(
        graph, (rille_graph_node){RILLE_NODE_NUMBER, dtype, .literal = literal, .value = value});
}

rille_node rille_graph_literal(rille_graph *graph, double value) {
    return add_number(graph, rille_scalar_plain(value), true);
}

rille_node rille_graph_operand(rille_graph *graph, rille_operand operand) {
    return operand.array ? rille_graph_array(graph, operand.array)
                         : add_number(graph, operand.number, false);
}

rille_node rille_graph_cast(rille_graph *graph, rille_node value, rille_dtype dtype) {
    if (!rille_graph_usable(graph, 1, &value)) return RILLE_NO_NODE;
    const rille_graph_node from = graph->nodes[value];
    rille_graph_node cast = {RILLE_NODE_CAST, dtype, .arity = 1, .operands = {value}};
    if (from.kind == RILLE_NODE_NUMBER) {
        rille_complex128 trial;
        graph->status = rille_scalar_store(from.value, dtype, &trial, &graph->error);
        cast.kind = RILLE_NODE_CONSTANT;
        cast.value = from.value;
    } else if (from.dtype == dtype) {
        return value;
    } else if (from.dtype >= RILLE_COMPLEX64 && dtype < RILLE_COMPLEX64 && dtype != RILLE_BOOL) {
        return RILLE_GRAPH_FAIL(graph, "%s cannot hold %s values; take rille.real or rille.abs",
                                rille_dtype_name(dtype), rille_dtype_name(from.dtype));
    }
    return rille_graph_add(graph, cast);
}

rille_node rille_graph_lookup(rille_graph *graph, const rille_array *table, rille_node position) {
    if (table->shape.rank != 1)
        return RILLE_GRAPH_FAIL(graph, "a look-up table has one axis, not shape %s",
                                rille_shape_phrase(table->shape).text);
    position = rille_graph_cast(graph, position, RILLE_INT64);
    const int place = hold(graph, table, true);
    if (place < 0) return RILLE_NO_NODE;
    return rille_graph_add(graph, (rille_graph_node){RILLE_NODE_LOOKUP, table->dtype, .arity = 1,
                                                     .operands = {position}, .array = place,
                                                     .depends = 1U << place});
}

rille_node rille_graph_like(rille_graph *graph, rille_node value, rille_node model) {
    if (!rille_graph_usable(graph, 1, &model)) return RILLE_NO_NODE;
    const rille_graph_node original = graph->nodes[model];
    return rille_graph_add(
        graph, (rille_graph_node){RILLE_NODE_ALIAS, original.dtype, .arity = 1,
                                  .operands = {rille_graph_cast(graph, value, original.dtype)},
                                  .depends = original.depends});
}

rille_node rille_graph_variable(rille_graph *graph, rille_node value) {
    return rille_graph_like(graph, value, value);
}

rille_dtype rille_graph_dtype(const rille_graph *graph, rille_node node) {
    return graph->nodes[node].dtype;
}

rille_shape rille_graph_shape(const rille_graph *graph, rille_node node) {
    rille_shape shape;
    rille_error checked_when_added;
    shape_of(graph, graph->nodes[node].depends, &shape, &checked_when_added);
    return shape;
}

uint32_t rille_graph_dependencies(const rille_graph *graph, rille_node node) {
    return graph->nodes[node].depends;
}
