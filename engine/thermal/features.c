/* Walking an integrand's graph for its features, and finding its steps and kinks. features.h
 * defines the words. */
#include "thermal/features.h"
#include <stdlib.h>

enum { LARGEST_MILD_POWER = 16 };

/* How the integrand uses a node. A kink that is tested, or divided by, can make a step. So can a
 * root that is checked for NaN. */
enum { IS_REACHED = 1, IS_TESTED = 2, IS_DIVISOR = 4, IS_CHECKED = 8 };

void rille_study_clear(rille_study *study) {
    rille_graph_clear(&study->graph);
    free(study->features);
}

static bool is_zero(const rille_study *study, rille_node node) {
    const rille_graph_node own = rille_node_at(study, node);
    return own.kind == RILLE_NODE_CONSTANT && own.value.re == 0 && own.value.im == 0;
}

void rille_add_feature(rille_study *study, rille_feature feature) {
    rille_graph *graph = &study->graph;
    if (graph->status != RILLE_OK || !rille_axes_of(study, feature.level)) return;
    graph->status =
        RILLE_GROW(study->feature_count + 1, &study->features, &study->capacity, &graph->error);
    if (graph->status == RILLE_OK) study->features[study->feature_count++] = feature;
}

/* A term that is NaN, as in a branch that is not taken, must not hide the others. */
rille_node rille_add_logarithm(rille_graph *graph, rille_node sum, rille_node x,
                               bool may_overflow) {
    return RILLE_FORMULA(graph,
                         may_overflow ? "sum + where(isfinite(log(x)), log(x), 0)"
                                      : "sum + where(isnan(x), 0, log(x))",
                         {"sum", sum}, {"x", x});
}

/* The integrand changes its course where this passes 0, or changes its own. */
static void add_scale(rille_study *study, rille_node node) {
    if (!rille_axes_of(study, node)) return;
    study->landscape =
        rille_add_logarithm(&study->graph, study->landscape,
                            RILLE_FORMULA(&study->graph,
                                          rille_is_of_kind(study, node, RILLE_KIND_COMPLEX)
                                              ? "square(real(x)) + square(imag(x))"
                                              : "abs(x)",
                                          {"x", node}),
                            rille_form_of(study, node).is_steep);
}

/* An edge wherever `level` changes its sign, and so one for each of its factors. */
static void add_factors(rille_study *study, rille_feature_kind kind, rille_node source,
                        rille_node level, int depth) {
    const rille_graph_node node = rille_node_at(study, level);
    if (!rille_axes_of(study, level)) return;
    if (depth > 0 && (node.kind == RILLE_OP_negative || node.kind == RILLE_OP_multiply ||
                      node.kind == RILLE_OP_divide)) {
        for (int k = 0; k < node.arity; k++)
            add_factors(study, kind, source, node.operands[k], depth - 1);
        return;
    }
    rille_add_window(study, source, level);
    if (rille_form_of(study, level).sign == 0)
        rille_add_feature(
            study, (rille_feature){kind, source, level,
                                   .side = RILLE_FORMULA(&study->graph, "x < 0", {"x", level})});
}

static void add_edge(rille_study *study, rille_feature_kind kind, rille_node source,
                     rille_node level) {
    add_factors(study, kind, source, level, RILLE_DEEPEST_FACTOR);
}

static void add_crossing(rille_study *study, rille_feature_kind kind, rille_node source,
                         rille_node a, rille_node b) {
    add_edge(study, kind, source,
             is_zero(study, b)   ? a
             : is_zero(study, a) ? b
                                 : RILLE_APPLY(&study->graph, subtract, a, b));
}

/* An edge wherever x is a whole number. */
static void add_stairs(rille_study *study, rille_feature_kind kind, rille_node source,
                       rille_node x) {
    const rille_node level = RILLE_FORMULA(&study->graph, "sin(pi * x)", {"x", x});
    rille_add_feature(
        study, (rille_feature){kind, source, level, .side = RILLE_APPLY(&study->graph, floor, x)});
}

/* The cut of a complex root or logarithm. That of (q0 + i mu)^2 + E^2 lies at q0 = 0, and is no
 * edge. */
static void add_cut(rille_study *study, rille_node source, rille_node z) {
    const int axes = rille_form_of(study, z).imaginary_axes;
    if (axes & RILLE_ON_SPACE)
        add_edge(study, RILLE_STEP, source, RILLE_APPLY(&study->graph, imag, z));
    if (!axes) add_edge(study, RILLE_STEP, source, RILLE_APPLY(&study->graph, real, z));
}

static void add_power(rille_study *study, rille_node n, rille_node base, rille_node exponent) {
    const rille_graph_node own = rille_node_at(study, exponent);
    if (rille_axes_of(study, exponent) ||
        (own.kind == RILLE_NODE_CONSTANT && fabs(own.value.re) > LARGEST_MILD_POWER))
        rille_add_argument(
            study, RILLE_SOFT_EDGE, n,
            RILLE_FORMULA(&study->graph, "b * log(abs(a))", {"a", base}, {"b", exponent}));
}

static void add_smooth_features(rille_study *study, rille_node n) {
    const rille_graph_node node = rille_node_at(study, n);
    const rille_node a = node.operands[0];
    switch (node.kind) {
    case RILLE_OP_exp:
    case RILLE_OP_exp2:
    case RILLE_OP_expm1:
    case RILLE_OP_sinh:
    case RILLE_OP_cosh:
    case RILLE_OP_tanh:
    case RILLE_OP_erf:
    case RILLE_OP_erfc:
    case RILLE_OP_arctan: rille_add_argument(study, RILLE_SOFT_EDGE, n, a); break;
    case RILLE_OP_divide:
        add_scale(study, node.operands[1]), rille_add_near_zeros(study, n, node.operands[1]);
        break;
    case RILLE_OP_power: add_power(study, n, a, node.operands[1]); __attribute__((fallthrough));
    case RILLE_OP_sqrt:
    case RILLE_OP_log:
    case RILLE_OP_angle:
        add_scale(study, a), rille_add_near_zeros(study, n, a);

        if (rille_is_of_kind(study, a, RILLE_KIND_COMPLEX)) add_cut(study, n, a);
        break;
    case RILLE_OP_sin:
    case RILLE_OP_cos:
    case RILLE_OP_log1p:
    case RILLE_OP_arcsinh:
        add_scale(study, RILLE_FORMULA(&study->graph, "1 + abs(a)", {"a", a}));
        break;
    case RILLE_OP_hypot: add_scale(study, n), rille_add_near_zeros(study, n, n); break;
    default: break;
    }
}

/* max(x, 0) / x and x / abs(x) are steps, although they are made of kinks. */
static rille_feature_kind kind_of_kink(const rille_study *study, const uint8_t *uses,
                                       rille_node n) {
    const rille_graph_node node = rille_node_at(study, n);
    const bool is_divided = uses[n] & IS_DIVISOR || uses[node.operands[0]] & IS_DIVISOR ||
                            (node.arity > 1 && uses[node.operands[1]] & IS_DIVISOR);
    return uses[n] & IS_TESTED || is_divided ? RILLE_STEP : RILLE_KINK;
}

/* Whether x == y picks out one frequency other than 0. Whole numbers, as from rounding, compare
 * exactly. */
static bool is_spoilt_by_rounding(rille_study *study, rille_node x, rille_node y) {
    const rille_graph_node node = rille_node_at(study, x);
    if (rille_axes_of(study, x) != RILLE_ON_Q0 || rille_axes_of(study, y) & RILLE_ON_SPACE)
        return false;
    switch (node.kind) {
    case RILLE_OP_add:
    case RILLE_OP_subtract: return true;
    case RILLE_OP_floor:
    case RILLE_OP_ceil:
    case RILLE_OP_trunc:
    case RILLE_OP_round:
    case RILLE_OP_sign:
    case RILLE_NODE_CAST: return false;
    case RILLE_OP_abs:
    case RILLE_OP_square: return is_spoilt_by_rounding(study, node.operands[0], y);
    default: return !is_zero(study, y);
    }
}

static void add_hard_edges(rille_study *study, const uint8_t *uses, rille_node n) {
    rille_graph *graph = &study->graph;
    const rille_graph_node node = rille_node_at(study, n),
                           first = rille_node_at(study, node.operands[0]);
    const rille_node a = node.operands[0], b = node.operands[1];
    const rille_feature_kind kink = kind_of_kink(study, uses, n);
    switch (node.kind) {
    case RILLE_OP_lt:
    case RILLE_OP_le:
    case RILLE_OP_gt:
    case RILLE_OP_ge: add_crossing(study, RILLE_STEP, n, a, b); break;
    case RILLE_OP_clip:
        add_crossing(study, kink, n, a, node.operands[2]);
        __attribute__((fallthrough));
    case RILLE_OP_minimum:
    case RILLE_OP_maximum:
    case RILLE_OP_fmin:
    case RILLE_OP_fmax: add_crossing(study, kink, n, a, b); break;
    case RILLE_OP_sqrt:
        if (first.kind == RILLE_OP_square ||
            (first.kind == RILLE_OP_multiply && first.operands[0] == first.operands[1]))
            add_edge(study, kink, n, first.operands[0]);
        __attribute__((fallthrough));
    case RILLE_OP_log:
    case RILLE_OP_power:
        if (uses[n] & IS_CHECKED) add_edge(study, RILLE_STEP, n, a);
        break;
    case RILLE_OP_arcsin:
    case RILLE_OP_arccos:
    case RILLE_OP_arctanh:
    case RILLE_OP_arccosh:
        if (uses[n] & IS_CHECKED)
            add_edge(study, RILLE_STEP, n, RILLE_FORMULA(graph, "(1 - a) * (1 + a)", {"a", a}));
        break;
    case RILLE_OP_eq:
    case RILLE_OP_ne:
        study->tests_frequency |=
            is_spoilt_by_rounding(study, a, b) || is_spoilt_by_rounding(study, b, a);
        break;
    case RILLE_OP_abs: add_edge(study, kink, n, a); break;
    case RILLE_OP_copysign: add_edge(study, kink, n, a), add_edge(study, RILLE_STEP, n, b); break;
    case RILLE_OP_sign:
    case RILLE_OP_angle: add_edge(study, RILLE_STEP, n, a); break;
    case RILLE_OP_arctan2: add_edge(study, RILLE_STEP, n, rille_axes_of(study, a) ? a : b); break;
    case RILLE_OP_floor:
    case RILLE_OP_ceil:
    case RILLE_OP_trunc: add_stairs(study, RILLE_STEP, n, a); break;
    case RILLE_OP_round:
        add_stairs(study, RILLE_STEP, n, RILLE_FORMULA(graph, "(2 * a + 1) / 2", {"a", a}));
        break;
    case RILLE_OP_floor_divide:
    case RILLE_OP_remainder:
        add_stairs(study, RILLE_STEP, n, RILLE_APPLY(graph, divide, a, b));
        break;
    case RILLE_NODE_CAST:
        if (rille_dtype_kind(node.dtype) == RILLE_KIND_INTEGER) add_stairs(study, RILLE_STEP, n, a);
        break;
    default: break;
    }
}

static void add_profile(rille_study *study, const uint8_t *uses, const rille_profile *profile) {
    if (profile->kind == RILLE_THERMAL_PROFILE_TABLE)
        add_stairs(study, uses[profile->value] & IS_TESTED ? RILLE_STEP : RILLE_KINK,
                   profile->value, profile->position);
    else
        rille_add_argument(
            study, profile->kind == RILLE_THERMAL_PROFILE_STEP ? RILLE_SOFT_EDGE : RILLE_PEAK,
            profile->value, profile->argument);
}

/* What a node's use means for its operand number k. */
static int use_of_operand(const rille_graph_node *node, int k, int use) {
    const bool is_test =
        node->kind == RILLE_OP_sign || rille_dtype_kind(node->dtype) < RILLE_KIND_REAL;
    const bool is_factor = node->kind == RILLE_OP_multiply || node->kind == RILLE_OP_square ||
                           node->kind == RILLE_OP_negative;
    const bool is_divisor = node->kind == RILLE_OP_divide ? k == 1 : is_factor && use & IS_DIVISOR;
    const bool is_check = node->kind == RILLE_OP_isnan || node->kind == RILLE_OP_isfinite ||
                          node->kind == RILLE_OP_fmin || node->kind == RILLE_OP_fmax;
    return IS_REACHED | (is_check ? IS_CHECKED : use & IS_CHECKED) |
           (is_test ? IS_TESTED : use & IS_TESTED) | (is_divisor ? IS_DIVISOR : 0);
}

/* A profile's argument may have been made after its value, so this goes by depth and not by order.
 */
static void mark_use(rille_study *study, uint8_t *uses, rille_node n, int use) {
    if ((uses[n] | use) == uses[n] || !rille_axes_of(study, n)) return;
    uses[n] |= (uint8_t)use;
    const rille_graph_node *node = &study->graph.nodes[n];
    const rille_profile *profile = rille_profile_of(study, n);
    if (profile) {
        mark_use(study, uses, profile->argument, uses[n] & ~IS_DIVISOR);
        return;
    }
    for (int k = 0; k < node->arity; k++)
        mark_use(study, uses, node->operands[k], use_of_operand(node, k, uses[n]));
}

void rille_study_features(rille_study *study) {
    uint8_t uses[RILLE_GRAPH_MAX_NODES] = {0};
    const int count = study->graph.node_count;
    study->landscape = study->clash = rille_graph_literal(&study->graph, 0);
    for (int k = 0; k < study->integrand->output_count; k++)
        mark_use(study, uses, study->integrand->values[k], IS_REACHED);
    for (rille_node n = 0; n < count && study->graph.status == RILLE_OK; n++) {
        const rille_profile *profile = rille_profile_of(study, n);
        if (!uses[n]) continue;
        if (profile) {
            add_profile(study, uses, profile);
            continue;
        }
        add_smooth_features(study, n);
        if (rille_is_of_kind(study, rille_node_at(study, n).operands[0], RILLE_KIND_REAL))
            add_hard_edges(study, uses, n);
    }
}
