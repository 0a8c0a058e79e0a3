/* How large a node's value may be, judged from the form of the expression alone. It is an estimate,
 * by which a stage chooses between a quick formula and one with a wider range. */
#ifndef RILLE_EXPR_SIZE_H
#define RILLE_EXPR_SIZE_H

#include "expr/graph.h"

/* Zeroed, it stands for an input. */
typedef struct {
    float decades;       /* the value is within so many powers of ten of 1; at least 1 if judged */
    bool is_nonnegative; /* and real */
    bool is_nonpositive;
} rille_size;

/* From the sizes of its operands. */
rille_size rille_size_of(const rille_graph_node *node, const rille_size *operands);
/* Whether float64 holds the square of such a value, with room to spare. */
enum { RILLE_SQUARE_DECADES = 120 };
bool rille_size_has_square(rille_size size);

#endif
