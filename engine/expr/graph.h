/* The inside of a graph. Nodes are typed as they are added, and come after their operands. */
#ifndef RILLE_EXPR_GRAPH_H
#define RILLE_EXPR_GRAPH_H

#include "expr/operation.h"

typedef struct {
    int kind; /* an operation, or one of RILLE_NODE_* */
    rille_dtype dtype;
    int arity;
    rille_node operands[3];
    int array;          /* its place among the graph's arrays, for inputs and look-ups */
    uint32_t depends;   /* a bit for each of those arrays */
    bool literal;       /* a number written in a formula, so equal ones can be shared */
    rille_scalar value; /* of numbers and constants */
} rille_graph_node;

/* A solver adds derivatives and checks to a user's graph. Its copy has room for those, and is never
 * evaluated. */
enum { RILLE_EXTENDED_NODES = 4 * RILLE_GRAPH_MAX_NODES };

struct rille_graph {
    bool is_extended;
    rille_graph_node *nodes;
    int64_t capacity;
    int node_count;
    rille_array *arrays[RILLE_GRAPH_MAX_ARRAYS];
    int array_count;
    uint32_t tables; /* the arrays that are looked up, and so give no shape */
    rille_status status;
    rille_error error;
};

/* Declares a graph that is emptied when it leaves scope. */
void rille_graph_clear(rille_graph *graph);
#define RILLE_LOCAL_GRAPH(name) __attribute__((cleanup(rille_graph_clear))) rille_graph name = {0}

/* Fills an empty graph with such a copy. */
rille_status rille_graph_extend(rille_graph *copy, const rille_graph *graph, rille_error *err);

/* Keeps the graph's first failure, and gives RILLE_NO_NODE. */
#define RILLE_GRAPH_FAIL(graph, ...)                                                               \
    ((graph)->status == RILLE_OK ? (graph)->status = RILLE_INVALID(&(graph)->error, __VA_ARGS__)   \
                                 : 0,                                                              \
     RILLE_NO_NODE)

/* Whether building can go on with these nodes. */
bool rille_graph_usable(rille_graph *graph, int count, const rille_node *nodes);
/* Adds a typed node, or finds an equal one. Its dependencies are joined with its operands'. */
rille_node rille_graph_add(rille_graph *graph, rille_graph_node node);
rille_node rille_graph_array(rille_graph *graph, const rille_array *array);
rille_node rille_graph_literal(rille_graph *graph, double value);
/* `value` with the type and at least the shape of `model`. */
rille_node rille_graph_like(rille_graph *graph, rille_node value, rille_node model);

/* A variable that changes at some rate. */
typedef struct {
    rille_node variable, rate;
} rille_motion;
/* The rate at which `value` changes as they all do. */
rille_node rille_graph_rate(rille_graph *graph, rille_node value, int count,
                            const rille_motion *motions);

#define RILLE_APPLY(graph, name, ...)                                                              \
    rille_graph_apply(graph, RILLE_OP_##name, (const rille_node[3]){__VA_ARGS__})

#endif
