/* Expressions as text, so that the engine's own mathematics reads as mathematics. A formula has
 * whole numbers, pi, names, brackets, calls of operations, and C's arithmetic, comparisons and
 * logic. Only the engine writes them. An operation on numbers alone gives float64, which would
 * widen the float32 arrays that it meets. */
#ifndef RILLE_EXPR_FORMULA_H
#define RILLE_EXPR_FORMULA_H

#include "expr/graph.h"

typedef struct {
    const char *name;
    rille_node node;
} rille_named_node;

/* The names end with a NULL one. With `simplify`, a literal 0 or 1 drops out of sums and products
 * even where the other operand might be NaN, as a derivative needs. */
rille_node rille_graph_parse(rille_graph *graph, const char *formula, const rille_named_node *names,
                             bool simplify);

#define RILLE_FORMULA(graph, formula, ...)                                                         \
    rille_graph_parse(graph, formula, (const rille_named_node[]){__VA_ARGS__, {NULL}}, true)

/* An array, or if that is NULL a number, which counts as an integer if it is whole. */
typedef struct {
    const char *name;
    const rille_array *array;
    double number;
} rille_term;

#define RILLE_TERMS(...) ((const rille_term[]){__VA_ARGS__, {NULL}})

rille_node rille_graph_formula(rille_graph *graph, const char *formula, const rille_term *terms);

/* Evaluates into *out, or into a new array if that is NULL. */
rille_status rille_compute(const char *formula, const rille_term *terms, rille_array **out,
                           rille_error *err);

#endif
