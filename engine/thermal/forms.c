/* What the form of each node shows: its coordinates, its sign, and whether it may overflow. */
#include "thermal/features.h"

const rille_profile *rille_profile_of(const rille_study *study, rille_node node) {
    for (int k = 0; k < study->integrand->profile_count; k++)
        if (study->integrand->profiles[k].value == node) return &study->integrand->profiles[k];
    return NULL;
}

static int sign_of(const rille_graph_node *node, rille_form a, rille_form b) {
    if (rille_dtype_kind(node->dtype) == RILLE_KIND_COMPLEX) return 0;
    switch (node->kind) {
    case RILLE_NODE_CONSTANT: return node->value.re < 0 ? -1 : 1;
    case RILLE_OP_square:
    case RILLE_OP_abs:
    case RILLE_OP_sqrt:
    case RILLE_OP_hypot:
    case RILLE_OP_exp:
    case RILLE_OP_cosh: return 1;
    case RILLE_NODE_ALIAS:
    case RILLE_NODE_CAST: return a.sign;
    case RILLE_OP_negative: return -a.sign;
    case RILLE_OP_power: return a.sign > 0;
    case RILLE_OP_multiply:
    case RILLE_OP_divide: return node->operands[0] == node->operands[1] ? 1 : a.sign * b.sign;
    case RILLE_OP_add:
    case RILLE_OP_minimum: return a.sign == b.sign ? a.sign : 0;
    case RILLE_OP_subtract: return a.sign == -b.sign ? a.sign : 0;
    case RILLE_OP_maximum: return a.sign > 0 || b.sign > 0;
    default: return 0;
    }
}

static int imaginary_axes_of(const rille_graph *graph, const rille_graph_node *node, rille_form own,
                             rille_form a, rille_form b) {
    if (rille_dtype_kind(node->dtype) != RILLE_KIND_COMPLEX) return 0;
    switch (node->kind) {
    case RILLE_NODE_CAST:
        return rille_dtype_kind(graph->nodes[node->operands[0]].dtype) == RILLE_KIND_COMPLEX
                   ? a.imaginary_axes
                   : 0;
    case RILLE_OP_complex: return b.axes;
    case RILLE_OP_negative:
    case RILLE_OP_conj: return a.imaginary_axes;
    case RILLE_OP_add:
    case RILLE_OP_subtract: return a.imaginary_axes | b.imaginary_axes;
    default: return own.axes;
    }
}

static bool is_steep(const rille_graph_node *node, rille_form a) {
    const bool is_exponential =
        node->kind == RILLE_OP_exp || node->kind == RILLE_OP_exp2 || node->kind == RILLE_OP_expm1;
    return a.axes && (is_exponential ? a.sign >= 0
                                     : node->kind == RILLE_OP_sinh || node->kind == RILLE_OP_cosh);
}

static rille_form find_form(const rille_study *study, rille_node n) {
    const rille_integrand *integrand = study->integrand;
    const rille_graph_node *node = &study->graph.nodes[n];
    const rille_node coordinates[] = {integrand->q, integrand->q0, integrand->cos_theta,
                                      integrand->phi};
    for (int k = 0; k < RILLE_COUNT_OF(coordinates); k++)
        if (n == coordinates[k])
            return (rille_form){.axes = 1 << k, .sign = (int8_t)(k == RILLE_AT_Q)};
    for (int k = 0; k < integrand->parameter_count; k++)
        if (n == integrand->parameters[k])
            return (rille_form){1ULL << k % 64, .sign = (int8_t)(k < 2)}; /* k and T */

    const rille_form a = study->forms[node->operands[0]], b = study->forms[node->operands[1]];
    rille_form own = {.sign = (int8_t)sign_of(node, a, b), .is_steep = is_steep(node, a)};
    for (int k = 0; k < node->arity; k++) {
        own.axes |= study->forms[node->operands[k]].axes;
        own.parameters |= study->forms[node->operands[k]].parameters;
        own.is_steep |= study->forms[node->operands[k]].is_steep;
    }
    own.imaginary_axes = (uint8_t)imaginary_axes_of(&study->graph, node, own, a, b);
    own.is_steep &= !rille_profile_of(study, n);
    return own;
}

/* The graph grows, so forms are found as they are asked for. */
rille_form rille_form_of(rille_study *study, rille_node node) {
    for (; study->form_count <= node; study->form_count++)
        study->forms[study->form_count] = find_form(study, study->form_count);
    return node == RILLE_NO_NODE ? (rille_form){0} : study->forms[node];
}
