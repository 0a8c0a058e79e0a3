/* Finding an integrand's edges and peaks in its graph. features.h defines the words. */
#include "thermal/features.h"
#include <stdlib.h>

enum { SOFT_RANGE = 8 }; /* exp, tanh and their like do their changing within this of 0 */
enum { LARGEST_MILD_POWER = 16, MOST_TERMS = 32, DEEPEST_FACTOR = 6 };

/* How the integrand uses a node. A kink that is tested, or divided by, can make a step. */
enum { IS_REACHED = 1, IS_TESTED = 2, IS_DIVISOR = 4 };

void rille_study_clear(rille_study *study) {
    rille_graph_clear(&study->graph);
    free(study->features);
}

static bool is_of_kind(const rille_study *study, rille_node node, rille_kind kind) {
    return rille_dtype_kind(rille_node_at(study, node).dtype) == kind;
}

static bool is_zero(const rille_study *study, rille_node node) {
    const rille_graph_node own = rille_node_at(study, node);
    return own.kind == RILLE_NODE_CONSTANT && own.value.re == 0 && own.value.im == 0;
}

static void add_feature(rille_study *study, rille_feature feature) {
    rille_graph *graph = &study->graph;
    if (graph->status != RILLE_OK || !rille_axes_of(study, feature.level)) return;
    graph->status = rille_host_reserve(study->feature_count + 1, sizeof feature, &study->features,
                                       &study->capacity, &graph->error);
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
    study->landscape = rille_add_logarithm(&study->graph, study->landscape,
                                           RILLE_FORMULA(&study->graph,
                                                         is_of_kind(study, node, RILLE_COMPLEX)
                                                             ? "square(real(x)) + square(imag(x))"
                                                             : "abs(x)",
                                                         {"x", node}),
                                           rille_form_of(study, node).is_steep);
}

/* Takes the outermost operation off a peak's or a soft edge's level, if the width can take it up.
 * A factor of 1 / T then leaves the level finite at T = 0. */
static bool peel(rille_study *study, rille_feature *feature) {
    rille_graph *graph = &study->graph;
    const rille_graph_node node = rille_node_at(study, feature->level);
    const bool is_first = rille_axes_of(study, node.operands[0]);
    const rille_node inner = node.operands[!is_first], other = node.operands[is_first];
    const bool is_scaled = node.arity > 1 && !rille_axes_of(study, other);
    const char *width = NULL;
    switch (node.kind) {
    case RILLE_OP_negative:
    case RILLE_OP_abs:
    case RILLE_NODE_CAST: width = "w"; break;
    case RILLE_OP_sqrt: width = "square(w)"; break;
    case RILLE_OP_square: width = "sqrt(w)"; break;
    case RILLE_OP_multiply:
        width = inner == other ? "sqrt(w)" : is_scaled ? "w / abs(c)" : NULL;
        break;
    case RILLE_OP_divide: width = is_first && is_scaled ? "w * abs(c)" : NULL; break;
    case RILLE_OP_minimum:
    case RILLE_OP_maximum:
    case RILLE_OP_clip: width = is_scaled ? "w" : NULL; break;
    default: break;
    }
    if (!width || !rille_axes_of(study, inner) || !is_of_kind(study, inner, RILLE_REAL))
        return false;
    if (rille_form_of(study, feature->level).sign != 0) feature->kind = RILLE_PEAK;
    feature->width = RILLE_FORMULA(graph, width, {"w", feature->width}, {"c", other});
    feature->level = inner;
    return true;
}

typedef struct {
    rille_node nodes[MOST_TERMS];
    int count;
} terms;

static void list_terms(rille_study *study, rille_node sum, bool is_negated, int room, terms *list) {
    const rille_graph_node node = rille_node_at(study, sum);
    if ((node.kind == RILLE_OP_add || node.kind == RILLE_OP_subtract) &&
        rille_axes_of(study, sum) && list->count + 2 <= room) {
        list_terms(study, node.operands[0], is_negated, room - 1, list);
        list_terms(study, node.operands[1], is_negated != (node.kind == RILLE_OP_subtract), room,
                   list);
    } else {
        list->nodes[list->count++] = is_negated ? RILLE_APPLY(&study->graph, negative, sum) : sum;
    }
}

static rille_node sum_of_terms(rille_study *study, const terms *list, int axes) {
    rille_node sum = rille_graph_literal(&study->graph, 0);
    for (int k = 0; k < list->count; k++) {
        const int own = rille_axes_of(study, list->nodes[k]);
        if (axes ? own & axes : !own)
            sum = RILLE_FORMULA(&study->graph, "a + b", {"a", sum}, {"b", list->nodes[k]});
    }
    return sum;
}

static void add_soft(rille_study *study, rille_feature feature);

/* exp(-q^2 - (q0 + p0)^2) is narrow in q0 whatever q is. So the terms that share no coordinate with
 * the rest are peaks of their own. Gives whether there are any. */
static bool separate(rille_study *study, rille_feature whole) {
    terms list = {.count = 0};
    list_terms(study, whole.level, false, MOST_TERMS, &list);
    for (int rest = rille_axes_of(study, whole.level); rest != 0;) {
        int group = rest & -rest;
        for (int k = 0; k < RILLE_AT_PHI * list.count; k++) {
            const int own = rille_axes_of(study, list.nodes[k % list.count]);
            if (own & group) group |= own;
        }
        if (group == rille_axes_of(study, whole.level)) return false;
        rille_node part = sum_of_terms(study, &list, group);
        if (rille_form_of(study, part).sign == 0) /* the constants may complete a square */
            part = RILLE_FORMULA(&study->graph, "a + b", {"a", part},
                                 {"b", sum_of_terms(study, &list, 0)});
        add_soft(study, (rille_feature){RILLE_PEAK, whole.source, part, whole.width});
        rest &= ~group;
    }
    return true;
}

static void add_soft(rille_study *study, rille_feature feature) {
    while (peel(study, &feature)) {
    }
    const bool has_sign = rille_form_of(study, feature.level).sign != 0;
    if (has_sign) feature.kind = RILLE_PEAK;
    if (!separate(study, feature) || !has_sign) add_feature(study, feature);
}

static void add_argument(rille_study *study, rille_feature_kind kind, rille_node source,
                         rille_node argument) {
    rille_graph *graph = &study->graph;
    const bool is_real = is_of_kind(study, argument, RILLE_REAL);
    const rille_node level = is_real ? argument : RILLE_APPLY(graph, real, argument);
    const rille_node width = rille_graph_cast(graph, rille_graph_literal(graph, SOFT_RANGE),
                                              rille_node_at(study, level).dtype);
    add_soft(study, (rille_feature){is_real ? kind : RILLE_PEAK, source, level, width});
}

/* A narrow window such as (q - a)^2 < w^2 has the same signature on both sides. It shows as a peak.
 */
static void add_window(rille_study *study, rille_node source, rille_node varying,
                       rille_node bound) {
    rille_feature peak = {RILLE_PEAK, source, varying, RILLE_APPLY(&study->graph, abs, bound)};
    while (peel(study, &peak)) {
    }
    if (rille_node_at(study, peak.level).kind != RILLE_NODE_ALIAS)
        add_soft(study, peak); /* no coordinate */
}

/* An edge wherever `level` changes its sign, and so one for each of its factors. */
static void add_factors(rille_study *study, rille_feature_kind kind, rille_node source,
                        rille_node level, int depth) {
    const rille_graph_node node = rille_node_at(study, level);
    const rille_node a = node.operands[0], b = node.operands[1];
    if (!rille_axes_of(study, level)) return;
    if (depth > 0 && (node.kind == RILLE_OP_negative || node.kind == RILLE_OP_multiply ||
                      node.kind == RILLE_OP_divide)) {
        for (int k = 0; k < node.arity; k++)
            add_factors(study, kind, source, node.operands[k], depth - 1);
        return;
    }
    if (node.kind == RILLE_OP_subtract && !rille_axes_of(study, a)) add_window(study, source, b, a);
    if (node.kind == RILLE_OP_subtract && !rille_axes_of(study, b)) add_window(study, source, a, b);
    if (rille_form_of(study, level).sign == 0)
        add_feature(
            study, (rille_feature){kind, source, level,
                                   .side = RILLE_FORMULA(&study->graph, "lt(x, 0)", {"x", level})});
}

static void add_edge(rille_study *study, rille_feature_kind kind, rille_node source,
                     rille_node level) {
    add_factors(study, kind, source, level, DEEPEST_FACTOR);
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
    add_feature(study,
                (rille_feature){kind, source, level, .side = RILLE_APPLY(&study->graph, floor, x)});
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
        add_argument(study, RILLE_SOFT_EDGE, n,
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
    case RILLE_OP_arctan: add_argument(study, RILLE_SOFT_EDGE, n, a); break;
    case RILLE_OP_divide: add_scale(study, node.operands[1]); break;
    case RILLE_OP_power: add_power(study, n, a, node.operands[1]); __attribute__((fallthrough));
    case RILLE_OP_sqrt:
    case RILLE_OP_log:
    case RILLE_OP_angle:
        add_scale(study, a);
        if (is_of_kind(study, a, RILLE_COMPLEX)) add_cut(study, n, a);
        break;
    case RILLE_OP_sin:
    case RILLE_OP_cos:
    case RILLE_OP_log1p:
    case RILLE_OP_arcsinh:
        add_scale(study, RILLE_FORMULA(&study->graph, "1 + abs(a)", {"a", a}));
        break;
    case RILLE_OP_hypot: add_scale(study, n); break;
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
        break;
    case RILLE_OP_abs: add_edge(study, kink, n, a); break;
    case RILLE_OP_copysign: add_edge(study, kink, n, a), add_edge(study, RILLE_STEP, n, b); break;
    case RILLE_OP_sign:
    case RILLE_OP_angle:
    case RILLE_OP_arctan2: add_edge(study, RILLE_STEP, n, a); break;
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
        if (rille_dtype_kind(node.dtype) == RILLE_INTEGER) add_stairs(study, RILLE_STEP, n, a);
        break;
    default: break;
    }
}

static void add_profile(rille_study *study, const uint8_t *uses, const rille_profile *profile) {
    if (profile->kind == RILLE_PROFILE_TABLE)
        add_stairs(study, uses[profile->value] & IS_TESTED ? RILLE_STEP : RILLE_KINK,
                   profile->value, profile->argument);
    else
        add_argument(study, profile->kind == RILLE_PROFILE_STEP ? RILLE_SOFT_EDGE : RILLE_PEAK,
                     profile->value, profile->argument);
}

/* What a node's use means for its operand number k. */
static int use_of_operand(const rille_graph_node *node, int k, int use) {
    const bool is_test = node->kind == RILLE_OP_sign || rille_dtype_kind(node->dtype) < RILLE_REAL;
    const bool is_factor = node->kind == RILLE_OP_multiply || node->kind == RILLE_OP_square ||
                           node->kind == RILLE_OP_negative;
    const bool is_divisor = node->kind == RILLE_OP_divide ? k == 1 : is_factor && use & IS_DIVISOR;
    return IS_REACHED | (is_test ? IS_TESTED : use & IS_TESTED) | (is_divisor ? IS_DIVISOR : 0);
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
        if (is_of_kind(study, rille_node_at(study, n).operands[0], RILLE_REAL))
            add_hard_edges(study, uses, n);
    }
}
