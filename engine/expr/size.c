/* The rules by which the size of a node follows from those of its operands. */
#include "expr/size.h"
#include <math.h>

/* An input may be as large as the Planck mass in GeV, and a steep function as any float. */
enum { INPUT_DECADES = 19, ALL_DECADES = 400 };

static float decades(rille_size size) { return size.decades > 0 ? size.decades : INPUT_DECADES; }

bool rille_size_has_square(rille_size size) { return decades(size) < RILLE_SQUARE_DECADES; }

static bool is_nonnegative(const rille_graph_node *node, const rille_size *of) {
    if (rille_dtype_kind(node->dtype) == RILLE_KIND_COMPLEX) return false;
    switch (node->kind) {
    case RILLE_NODE_CONSTANT: return node->value.re >= 0;
    case RILLE_OP_square:
    case RILLE_OP_abs:
    case RILLE_OP_sqrt:
    case RILLE_OP_exp: return true;
    case RILLE_NODE_ALIAS:
    case RILLE_NODE_CAST:
    case RILLE_OP_power: return of[0].is_nonnegative;
    case RILLE_OP_multiply:
        return node->operands[0] == node->operands[1] ||
               (of[0].is_nonnegative && of[1].is_nonnegative);
    case RILLE_OP_add:
    case RILLE_OP_divide:
    case RILLE_OP_minimum: return of[0].is_nonnegative && of[1].is_nonnegative;
    default: return false;
    }
}

static float decades_of(const rille_graph_node *node, const rille_size *of) {
    const float a = decades(of[0]), b = decades(of[1]);
    const double size = hypot(node->value.re, node->value.im);
    float largest = 0;
    for (int k = 0; k < node->arity; k++) largest = fmaxf(largest, decades(of[k]));
    switch (node->kind) {
    case RILLE_NODE_CONSTANT: return size > 0 ? (float)fabs(log10(size)) : 0;
    case RILLE_OP_multiply: return a + b;
    case RILLE_OP_square: return 2 * a;
    case RILLE_OP_minimum: return is_nonnegative(node, of) ? fminf(a, b) : largest;
    /* A steep divisor makes a term vanish, as in a thermal weight. So does a falling exponential.
     */
    case RILLE_OP_divide: return b < ALL_DECADES ? largest : 0;
    case RILLE_OP_exp:
    case RILLE_OP_exp2:
    case RILLE_OP_expm1: return of[0].is_nonpositive ? 0 : ALL_DECADES;
    case RILLE_OP_sin:
    case RILLE_OP_cos: return rille_dtype_kind(node->dtype) == RILLE_KIND_COMPLEX ? ALL_DECADES : 0;
    case RILLE_OP_sinh:
    case RILLE_OP_cosh:
    case RILLE_OP_power: return ALL_DECADES;
    case RILLE_NODE_LOOKUP: return INPUT_DECADES;
    default: return largest;
    }
}

rille_size rille_size_of(const rille_graph_node *node, const rille_size *operands) {
    return (rille_size){fmaxf(1, fminf(decades_of(node, operands), ALL_DECADES)),
                        is_nonnegative(node, operands),
                        node->kind == RILLE_OP_negative && operands[0].is_nonnegative};
}
