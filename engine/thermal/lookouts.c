/* The functions by which the kernel looks for an integrand's features. features.h defines them. */
#include "thermal/features.h"

static bool is_entangled(int axes) { return axes & RILLE_ON_Q0 && axes & RILLE_ON_SPACE; }

/* The factor keeps two changes from cancelling. */
static void add_side(rille_study *study, rille_lookouts *lookouts, rille_loop_job *job,
                     rille_node side) {
    const int axes = rille_axes_of(study, side);
    lookouts->signature =
        RILLE_FORMULA(&study->graph, "sum * c + side", {"sum", lookouts->signature},
                      {"c", rille_graph_literal(&study->graph, RILLE_SIGNATURE_FACTOR)},
                      {"side", rille_graph_cast(&study->graph, side,
                                                rille_node_at(study, study->integrand->q).dtype)});
    job->edge_axes |= axes;
    job->is_entangled |= is_entangled(axes);
}

/* A window between two edges has the same sides at both its ends. But its level turns within it, so
 * the axis is cut there too. A slope of mere rounding counts as none, and the turn of an even level
 * at 0 does not show. This holds `when` that does.
 */
static void add_turns(rille_study *study, rille_lookouts *lookouts, rille_loop_job *job,
                      rille_node level, rille_node when) {
    const rille_integrand *own = study->integrand;
    const rille_node coordinates[] = {own->q, own->q0, own->cos_theta, own->phi};
    rille_graph *graph = &study->graph;
    for (int axis = 0; axis < RILLE_AXES; axis++) {
        if (!(rille_axes_of(study, level) >> axis & 1)) continue;
        const rille_node slope = rille_graph_derivative(graph, level, coordinates[axis]);
        if (!(rille_axes_of(study, slope) >> axis & 1) || rille_form_of(study, slope).sign != 0)
            continue;
        add_side(study, lookouts, job,
                 RILLE_FORMULA(graph,
                               axis <= RILLE_AT_Q0
                                   ? "when && (x + k * k / x) * slope < -least * size"
                                   : "when && slope < -least * size",
                               {"when", when}, {"x", coordinates[axis]}, {"k", own->parameters[0]},
                               {"slope", slope}, {"size", rille_constant_part(study, level)},
                               {"least", rille_graph_literal(graph, job->finest)}));
    }
}

/* A cold edge is found by its side, in far fewer steps than its spike would take. That is left to
 * the spike where the spike must show that a derivative cannot be trusted. */
static void add_spike(rille_study *study, rille_lookouts *lookouts, rille_loop_job *job,
                      const rille_feature *feature) {
    rille_graph *graph = &study->graph;
    const int axes = rille_axes_of(study, feature->level);
    const rille_named_node names[] = {{"level", feature->level}, {"width", feature->width}, {NULL}};
    const bool may_be_cold = feature->kind == RILLE_SOFT_EDGE &&
                             rille_node_at(study, feature->width).kind != RILLE_NODE_CONSTANT &&
                             !feature->is_loose && job->order_in_temperature < 2 &&
                             !is_entangled(axes);
    const rille_node distance = rille_graph_parse(
        graph, "where(isinf(width), 1, level * level + width * width)", names, false);
    lookouts->landscape = rille_add_logarithm(graph, lookouts->landscape, distance, false);
    if (feature->level == study->integrand->q && !feature->is_loose &&
        job->order_in_temperature < 2) {
        lookouts->core_width = RILLE_FORMULA(graph, "where(width > 0, fmin(width, core), core)",
                                             names[1], {"core", lookouts->core_width});
        return;
    }
    lookouts->contour = rille_add_logarithm(
        graph, lookouts->contour,
        may_be_cold ? RILLE_FORMULA(graph, "where(width == 0, 1, x)", names[1], {"x", distance})
                    : distance,
        false);
    if (may_be_cold) {
        const rille_node is_cold = RILLE_FORMULA(graph, "width == 0", names[1]);
        add_side(study, lookouts, job,
                 RILLE_FORMULA(graph, "cold && level < 0", names[0], {"cold", is_cold}));
        add_turns(study, lookouts, job, feature->level, is_cold);
    }
    job->spike_axes |= axes;
    job->has_loose_edges |= feature->is_loose;
}

/* Whether a factor that holds one of the width's parameters may make a delta function of the
 * feature, as in sech^2(x / T) / T. */
static bool may_be_delta(rille_study *study, const rille_feature *feature) {
    const uint64_t parameters = rille_form_of(study, feature->width).parameters;
    bool holds[RILLE_GRAPH_MAX_NODES] = {false};
    holds[feature->source] = true;
    for (rille_node n = feature->source + 1; n < study->integrand->graph->node_count; n++) {
        const rille_graph_node node = study->graph.nodes[n];
        for (int k = 0; k < node.arity; k++) holds[n] |= holds[node.operands[k]];
        for (int k = 0;
             holds[n] && (node.kind == RILLE_OP_multiply || node.kind == RILLE_OP_divide) && k < 2;
             k++)
            if (!holds[node.operands[k]] &&
                rille_form_of(study, node.operands[k]).parameters & parameters)
                return true;
    }
    return false;
}

/* If it is narrower than the spacing of floats, no node would show it. Near q = 0 floats are as
 * fine as need be. */
static void refuse_if_unseen(rille_study *study, const rille_loop_job *job,
                             const rille_feature *feature) {
    rille_graph *graph = &study->graph;
    const rille_node q = study->integrand->q;
    if (feature->level == q || !(rille_axes_of(study, feature->level) & RILLE_ON_Q) ||
        !may_be_delta(study, feature))
        return;
    study->clash =
        RILLE_FORMULA(graph, "clash || (w > 0 && abs(g) + w < abs(r * q * s))",
                      {"clash", study->clash}, {"w", feature->width}, {"g", feature->level},
                      {"q", q}, {"r", rille_graph_literal(graph, 16 * job->rounding)},
                      {"s", rille_graph_derivative(graph, feature->level, q)});
}

/* Two values of one profile, such as a regulator and its rate, have the same feature. */
static bool is_repeated(const rille_study *study, int64_t place) {
    const rille_feature *own = &study->features[place];
    for (const rille_feature *other = study->features; other < own; other++)
        if (other->kind == own->kind && other->level == own->level && other->width == own->width)
            return true;
    return false;
}

rille_lookouts rille_study_lookouts(rille_study *study, rille_loop_job *job) {
    const rille_node zero = rille_graph_literal(&study->graph, 0);
    rille_lookouts lookouts = {zero, zero, study->landscape,
                               rille_graph_literal(&study->graph, INFINITY)};
    for (int64_t k = 0; k < study->feature_count; k++) {
        const rille_feature *feature = &study->features[k];
        if (is_repeated(study, k)) continue;
        if (rille_is_hard(feature)) {
            add_side(study, &lookouts, job, feature->side);
            if (rille_node_at(study, feature->side).kind != RILLE_OP_floor)
                add_turns(study, &lookouts, job, feature->level,
                          rille_graph_literal(&study->graph, 1));
            continue;
        }
        add_spike(study, &lookouts, job, feature);
        refuse_if_unseen(study, job, feature);
    }
    lookouts.signature =
        RILLE_FORMULA(&study->graph, "where(isfinite(x), x, 0)", {"x", lookouts.signature});
    return lookouts;
}
