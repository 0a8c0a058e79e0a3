/* Derivatives of an integral by its parameters, as further integrands.
 *
 * Where an edge moves with a parameter p, the derivative has a delta function, which no node would
 * meet. So the nodes move too, with a radial velocity v that matches each edge's own at that edge.
 * Reynolds's transport theorem then gives an integrand with no delta function:
 *
 *     D f = df/dp + v df/dq + f div v
 *
 * D f has the same edges as f, so second derivatives apply it twice. For k, all momenta also
 * stretch in proportion, which carries the cutoff along. For T, the frequencies do. */
#include "thermal/features.h"
#include <float.h>

enum { K_PLACE, T_PLACE };

/* How the nodes move with one parameter. */
typedef struct {
    rille_motion parameter, radial, frequency;
    rille_node divergence;
} flow;

static rille_node rate_of(rille_study *study, const flow *own, rille_node value) {
    return rille_graph_rate(&study->graph, value, 3,
                            (rille_motion[]){own->parameter, own->radial, own->frequency});
}

/* A radial velocity cannot follow one that depends on an angle, since some ray would touch it. */
static bool can_follow(rille_study *study, const rille_feature *edge) {
    return (rille_axes_of(study, edge->level) & RILLE_ON_SPACE) == RILLE_ON_Q;
}

static bool may_have_delta(const rille_study *study, const rille_feature *edge) {
    return edge->kind != RILLE_PEAK && (edge->kind != RILLE_KINK || study->integrand->order == 2);
}

/* A sum over frequencies has no delta function in T; at T = 0 the kernel refuses such an edge. */
static bool moves(rille_study *study, const rille_feature *edge, int place) {
    const int axes = rille_axes_of(study, edge->level);
    return rille_graph_depends(&study->graph, edge->level, study->integrand->parameters[place]) ||
           (place == K_PLACE && axes & RILLE_ON_Q) ||
           (place == T_PLACE && axes & RILLE_ON_Q0 && axes & RILLE_ON_SPACE);
}

/* The velocity must be continuous. So a kink within a level that it follows is followed too. */
static bool is_followed(rille_study *study, const rille_feature *edge) {
    if (edge->kind == RILLE_PEAK || !can_follow(study, edge)) return false;
    if (may_have_delta(study, edge)) return true;
    for (const rille_feature *other = study->features;
         other < study->features + study->feature_count; other++)
        if (may_have_delta(study, other) && can_follow(study, other) &&
            rille_graph_depends(&study->graph, other->level, edge->source))
            return true;
    return false;
}

/* Gives whether the nodes must follow any edge, and deals with those that they cannot. */
static bool has_moving_edge(rille_study *study, int nth) {
    const rille_integrand *integrand = study->integrand;
    rille_feature *end = study->features + study->feature_count;
    bool is_any = false;
    for (const rille_feature *edge = study->features; edge < end; edge++)
        is_any |= may_have_delta(study, edge) && can_follow(study, edge) &&
                  moves(study, edge, integrand->by[nth]);
    for (rille_feature *edge = study->features; edge < end; edge++) {
        if (!may_have_delta(study, edge) || can_follow(study, edge)) continue;
        const bool is_swept = is_any && rille_axes_of(study, edge->level) & RILLE_ON_Q;
        if (!is_swept && !moves(study, edge, integrand->by[nth])) continue;
        edge->is_loose = !rille_is_hard(edge);
        if (rille_is_hard(edge))
            (void)RILLE_GRAPH_FAIL(&study->graph,
                                   "the derivative by '%s' has a delta function, at a %s that "
                                   "depends on an angle or on q0 alone; smooth that edge, as "
                                   "rille.thermal.tanh and the smooth_flat regulator do",
                                   integrand->names ? integrand->names[nth] : "a parameter",
                                   edge->kind == RILLE_STEP ? "step" : "kink");
    }
    return is_any;
}

/* Corrects the velocity for one more edge, as a Kalman filter would for one more measurement.
 * `leeway` is about the squared distance to the nearest edge so far, so where it is 0 the velocity
 * stays. A soft edge is followed only as closely as its width needs. */
static void follow(rille_study *study, flow *own, rille_node *leeway, const rille_feature *edge) {
    rille_graph *graph = &study->graph;
    const rille_node q = study->integrand->q, g = edge->level;
    const double nearness =
        sqrt(rille_graph_dtype(graph, q) == RILLE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) / 16;
    const rille_node width =
        rille_is_hard(edge) ? rille_graph_literal(graph, 0)
                            : RILLE_FORMULA(graph, "where(isinf(w), 1, w)", {"w", edge->width});
    const rille_node slope = rille_graph_derivative(graph, g, q), drift = rate_of(study, own, g);
    const rille_node apart = RILLE_FORMULA(graph, "g * g + w * w", {"g", g}, {"w", width}),
                     whole = RILLE_FORMULA(graph, "a + s * s * l", {"a", apart}, {"s", slope},
                                           {"l", *leeway}),
                     divisor = RILLE_FORMULA(graph, "where(x > 0, x, 1)", {"x", whole});
    study->clash = RILLE_FORMULA(
        graph,
        "clash || (whole < square(n * q * s) && abs(drift) > sqrt(n) * (abs(r) + abs(s * v)))",
        {"clash", study->clash}, {"whole", whole}, {"n", rille_graph_literal(graph, nearness)},
        {"q", q}, {"s", slope}, {"drift", drift},
        {"r", rille_graph_derivative(graph, g, own->parameter.variable)}, {"v", own->radial.rate});
    own->radial.rate =
        RILLE_FORMULA(graph, "v - s * l / d * drift", {"v", own->radial.rate}, {"s", slope},
                      {"l", *leeway}, {"d", divisor}, {"drift", drift});
    *leeway = RILLE_FORMULA(graph, "where(whole > 0, l * (a / d), l)", {"whole", whole},
                            {"l", *leeway}, {"a", apart}, {"d", divisor});
}

/* The origin and the cutoff are the first edges. */
static void follow_edges(rille_study *study, flow *own, double cutoff) {
    rille_node leeway =
        RILLE_FORMULA(&study->graph, cutoff > 0 ? "square(q * (1 - q / (k * c)))" : "square(q)",
                      {"q", study->integrand->q}, {"k", study->integrand->parameters[K_PLACE]},
                      {"c", rille_graph_literal(&study->graph, cutoff)});
    for (int64_t k = 0; k < study->feature_count; k++)
        if (is_followed(study, &study->features[k]))
            follow(study, own, &leeway, &study->features[k]);
}

static flow flow_of(rille_study *study, int nth, double dimension, double cutoff) {
    rille_graph *graph = &study->graph;
    const rille_integrand *integrand = study->integrand;
    const int place = integrand->by[nth];
    const rille_node p = integrand->parameters[place], q = integrand->q,
                     zero = rille_graph_literal(graph, 0);
    const rille_node stretching = RILLE_FORMULA(graph, "where(p > 0, 1 / where(p > 0, p, 1), 0)",
                                                {"p", place <= T_PLACE ? p : q});
    flow own = {{p, rille_graph_literal(graph, 1)}, {q, zero}, {integrand->q0, zero}, zero};
    if (place == K_PLACE) {
        own.radial.rate = RILLE_APPLY(graph, multiply, q, stretching);
        own.divergence =
            RILLE_APPLY(graph, multiply, rille_graph_literal(graph, dimension - 1), stretching);
    } else if (place == T_PLACE) {
        own.frequency.rate = RILLE_APPLY(graph, multiply, integrand->q0, stretching);
        own.divergence = stretching;
    }
    if (!has_moving_edge(study, nth)) return own;
    if (rille_dtype_kind(rille_graph_dtype(graph, p)) == RILLE_KIND_COMPLEX)
        (void)RILLE_GRAPH_FAIL(
            graph, "an edge moves with a complex parameter; differentiate by its two parts");
    follow_edges(study, &own, cutoff);
    own.divergence = RILLE_FORMULA(
        graph, "x + dv + n * v / q", {"x", place == T_PLACE ? stretching : zero},
        {"dv", rille_graph_derivative(graph, own.radial.rate, q)},
        {"n", rille_graph_literal(graph, dimension - 2)}, {"v", own.radial.rate}, {"q", q});
    return own;
}

typedef struct {
    rille_node *values, *constants; /* of each output: its integrand, and what is added to that */
    int count;
} outputs;

/* Appends the derivatives of one set of results, which starts at `first`. */
static void differentiate(rille_study *study, const flow *own, int first, outputs *list) {
    for (int k = first; k < first + study->integrand->output_count; k++, list->count++) {
        const rille_node f = list->values[k];
        list->values[list->count] =
            RILLE_FORMULA(&study->graph, "df + f * divergence", {"df", rate_of(study, own, f)},
                          {"f", f}, {"divergence", own->divergence});
        list->constants[list->count] =
            rille_graph_derivative(&study->graph, list->constants[k], own->parameter.variable);
    }
}

int rille_study_outputs(rille_study *study, double dimension, double cutoff, rille_node *values,
                        rille_node *constants) {
    const rille_integrand *integrand = study->integrand;
    const int count = integrand->order > 0 ? integrand->by_count : 0;
    outputs list = {values, constants, integrand->output_count};
    flow flows[RILLE_THERMAL_MAX_OUTPUTS];
    memcpy(values, integrand->values, list.count * sizeof *values);
    memcpy(constants, integrand->constants, list.count * sizeof *constants);
    for (int a = 0; a < count; a++) {
        flows[a] = flow_of(study, a, dimension, cutoff);
        differentiate(study, &flows[a], 0, &list);
    }
    for (int a = 0; a < count && integrand->order == 2; a++)
        for (int b = a; b < count; b++)
            differentiate(study, &flows[b], (a + 1) * integrand->output_count, &list);
    return list.count;
}
