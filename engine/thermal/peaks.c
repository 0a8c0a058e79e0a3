/* Finding an integrand's peaks and soft edges in its graph. features.h defines the words. */
#include "thermal/features.h"

enum { SOFT_RANGE = 8 }; /* exp, tanh and their like do their changing within this of 0 */
enum { MOST_TERMS = 32 };

static bool is_coordinate(const rille_study *study, rille_node node) {
    const rille_integrand *own = study->integrand;
    return node == own->q || node == own->q0 || node == own->cos_theta || node == own->phi;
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
    if (!width || !rille_axes_of(study, inner) || !rille_is_of_kind(study, inner, RILLE_KIND_REAL))
        return false;
    if (rille_form_of(study, feature->level).sign != 0) feature->kind = RILLE_PEAK;
    feature->width = RILLE_FORMULA(graph, width, {"w", feature->width}, {"c", other});
    feature->level = inner;
    return true;
}

typedef struct {
    rille_node nodes[MOST_TERMS]; /* of a sum, each with its sign */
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
        RILLE_ASSERT(list->count < MOST_TERMS);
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
    if (!separate(study, feature) || !has_sign) rille_add_feature(study, feature);
}

void rille_add_argument(rille_study *study, rille_feature_kind kind, rille_node source,
                        rille_node argument) {
    rille_graph *graph = &study->graph;
    const bool is_real = rille_is_of_kind(study, argument, RILLE_KIND_REAL);
    const rille_node level = is_real ? argument : RILLE_APPLY(graph, real, argument);
    const rille_node width = rille_graph_cast(graph, rille_graph_literal(graph, SOFT_RANGE),
                                              rille_node_at(study, level).dtype);
    add_soft(study, (rille_feature){is_real ? kind : RILLE_PEAK, source, level, width});
}

rille_node rille_constant_part(rille_study *study, rille_node sum) {
    terms list = {.count = 0};
    list_terms(study, sum, false, MOST_TERMS, &list);
    return RILLE_APPLY(&study->graph, abs, sum_of_terms(study, &list, 0));
}

/* A narrow window such as (q - a)^2 - w^2 < 0 may lie between the nodes of an outer axis. It shows
 * as a peak. */
void rille_add_window(rille_study *study, rille_node source, rille_node level) {
    terms list = {.count = 0};
    list_terms(study, level, false, MOST_TERMS, &list);
    if (sum_of_terms(study, &list, 0) == rille_graph_literal(&study->graph, 0)) return;
    rille_feature peak = {RILLE_PEAK, source,
                          sum_of_terms(study, &list, rille_axes_of(study, level)),
                          rille_constant_part(study, level)};
    while (peel(study, &peak)) {
    }
    if (!is_coordinate(study, peak.level) && !separate(study, peak)) rille_add_feature(study, peak);
}

/* A term of a sum as a peak of this width. It is of the kind RILLE_PEAK if the term is a square or
 * the like. */
static rille_feature peak_of_term(rille_study *study, rille_node source, rille_node term,
                                  rille_node width) {
    rille_feature peak = {RILLE_SOFT_EDGE, source, term, width};
    for (;;) {
        const int kind = rille_node_at(study, peak.level).kind;
        if (kind == RILLE_OP_maximum || kind == RILLE_OP_minimum || !peel(study, &peak))
            return peak;
    }
}

static bool is_off_centre(rille_study *study, rille_feature peak) {
    return peak.kind == RILLE_PEAK && rille_form_of(study, peak.level).sign == 0 &&
           !is_coordinate(study, peak.level);
}

/* A sum such as (q - a)^2 + w^2 all but vanishes at q = a. Its inverse powers have a peak there,
 * and its root a soft edge. With several squares, each has its own axis. A plain propagator has
 * none of these. */
static void add_sum_of_squares(rille_study *study, rille_node source, rille_node sum) {
    rille_graph *graph = &study->graph;
    terms list = {.count = 0};
    rille_feature peaks[MOST_TERMS];
    int count = 0, squares = 0, off_centre = 0;
    list_terms(study, sum, false, MOST_TERMS, &list);
    const rille_node rest = rille_constant_part(study, sum);
    for (int k = 0; k < list.count; k++) {
        if (!rille_axes_of(study, list.nodes[k])) continue;
        peaks[count] = peak_of_term(study, source, list.nodes[k], rest);
        squares += peaks[count].kind == RILLE_PEAK,
            off_centre += is_off_centre(study, peaks[count++]);
    }
    if (count == 1 && squares == 1) {
        if (off_centre) peaks[0].kind = RILLE_SOFT_EDGE;
        if (list.count > 1) rille_add_feature(study, peaks[0]);
        return;
    }
    if (off_centre > 0)
        rille_add_feature(study,
                          (rille_feature){RILLE_PEAK, source, sum, rille_graph_literal(graph, 0)});
    for (int k = 0; k < count && off_centre > 0 && squares == count; k++) {
        peaks[k].width = RILLE_FORMULA(graph, "where(w > 0, w, 1 / 0)",
                                       {"w", peaks[k].width}); /* else it is a pole, and shows */
        rille_add_feature(study, peaks[k]);
    }
}

static void add_near_zeros(rille_study *study, rille_node source, rille_node n, int depth) {
    const rille_graph_node node = rille_node_at(study, n);
    const rille_node a = node.operands[0];
    if (!rille_axes_of(study, n) || !rille_is_of_kind(study, n, RILLE_KIND_REAL) || depth == 0)
        return;
    switch (node.kind) {
    case RILLE_OP_add: add_sum_of_squares(study, source, n); break;
    case RILLE_OP_hypot:
        add_sum_of_squares(study, source,
                           RILLE_FORMULA(&study->graph, "square(a) + square(b)", {"a", a},
                                         {"b", node.operands[1]}));
        break;
    case RILLE_OP_abs:
        if (rille_is_of_kind(study, a, RILLE_KIND_COMPLEX) &&
            !(rille_axes_of(study, a) & RILLE_ON_Q0))
            add_sum_of_squares(
                study, source,
                RILLE_FORMULA(&study->graph, "square(real(a)) + square(imag(a))", {"a", a}));
        break;
    case RILLE_OP_multiply:
        add_near_zeros(study, source, node.operands[1], depth - 1);
        __attribute__((fallthrough));
    case RILLE_OP_square:
    case RILLE_OP_negative: add_near_zeros(study, source, a, depth - 1); break;
    default: break;
    }
}

void rille_add_near_zeros(rille_study *study, rille_node source, rille_node node) {
    add_near_zeros(study, source, node, RILLE_DEEPEST_FACTOR);
}
