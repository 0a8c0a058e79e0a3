/* Reducing a node along axes, without ever storing its elements. */
#ifndef RILLE_EXPR_FOLD_H
#define RILLE_EXPR_FOLD_H

#include "expr/formula.h"

typedef struct {
    int operation; /* associative, and applied in the node's own type */
    rille_scalar identity;
    uint32_t axes; /* of the node's shape; the result keeps them, with length 1 */
    rille_dtype result_dtype;
} rille_fold_request;

rille_status rille_graph_fold(rille_graph *graph, rille_node node, rille_fold_request request,
                              rille_array **out, rille_error *err);

/* The sum of a formula in 64 bits. The result keeps the axes, with length 1. */
rille_status rille_sum_formula(const char *formula, const rille_term *terms, uint32_t axes,
                               rille_array **out, rille_error *err);
/* The same over all axes, read back to the host. */
rille_status rille_total(const char *formula, const rille_term *terms, rille_scalar *total,
                         rille_error *err);

/* The product of the lengths of the chosen axes. */
int64_t rille_reduced_count(rille_shape shape, uint32_t axes);
/* Refuses axes that the shape lacks, and narrows "all axes" to those that it has. */
rille_status rille_reduced_axes(rille_shape shape, uint32_t *axes, rille_error *err);
/* Lists the chosen axes, and then the others. */
void rille_order_axes(int rank, uint32_t outer_axes, int *order);
/* The shape of a reduction's result. */
rille_shape rille_reduced_shape(rille_shape shape, uint32_t axes, bool keep_axes);

#endif
