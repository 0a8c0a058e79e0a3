/* What a flow's steps and grid must not pass over, read from the graphs of its flux and its initial
 * potential. No estimate of the error shows a feature that every run misses. */
#include "thermal/features.h"
#include "thermal/flow.h"

/* The study takes k for an integrand's radius, and the field for its frequency. */
enum { ON_SCALE = RILLE_ON_Q, ON_FIELD = RILLE_ON_Q0 };
enum { IN_FLUX = 1, IN_START = 2, IS_DIVISOR = 4 }; /* how a node is used */

typedef struct {
    const rille_flow *flow;
    rille_study *study;
    rille_node *outputs;                     /* the stage's, so far */
    uint8_t uses[RILLE_GRAPH_MAX_NODES];     /* of each node, as bits of the list above */
    bool reads_table[RILLE_GRAPH_MAX_NODES]; /* whether it depends on a look-up */
} reading;

static void mark_uses(reading *self) {
    const rille_graph *graph = self->flow->graph;
    self->uses[self->flow->flux] |= IN_FLUX, self->uses[self->flow->initial] |= IN_START;
    for (rille_node n = graph->node_count - 1; n >= 0; n--) {
        const rille_graph_node *node = &graph->nodes[n];
        if (!self->uses[n] || node->kind == RILLE_NODE_CONSTANT) continue;
        for (int k = 0; k < node->arity; k++)
            self->uses[node->operands[k]] |=
                (self->uses[n] & ~IS_DIVISOR) |
                (rille_feels_zero(graph, node, self->uses[n] & IS_DIVISOR, k) ? IS_DIVISOR : 0);
    }
}

static void mark_tables(reading *self) {
    const rille_graph *graph = self->flow->graph;
    for (rille_node n = 0; n < graph->node_count; n++) {
        const rille_graph_node *node = &graph->nodes[n];
        self->reads_table[n] = node->kind == RILLE_NODE_LOOKUP;
        for (int k = 0; k < node->arity && node->kind != RILLE_NODE_CONSTANT; k++)
            self->reads_table[n] |= self->reads_table[node->operands[k]];
    }
}

/* Raises an output to a formula in x, its slope along `axis`, and a width. */
static void raise_output(reading *self, int output, const char *formula, rille_node x,
                         rille_node axis, rille_node width) {
    rille_graph *graph = &self->study->graph;
    const rille_node own = RILLE_FORMULA(graph, formula, {"x", x}, {"width", width},
                                         {"slope", rille_graph_derivative(graph, x, axis)});
    self->outputs[output] = RILLE_APPLY(graph, fmax, self->outputs[output], own);
}

static void note_shape(reading *self, rille_node source) {
    if (self->uses[source] & IN_FLUX)
        self->outputs[RILLE_FLUX_IS_SHAPED] = rille_graph_literal(&self->study->graph, 1);
}

/* A feature does most of its changing within an eighth of its width. */
static const char nearness[] = "abs(slope) / (abs(x) + width / 8)",
                  sharpness[] = "where(abs(x) < width, abs(slope) / (abs(x) + width / 8), 0)";

static void read_in_field(reading *self, const rille_feature *feature, rille_node width) {
    rille_graph *graph = &self->study->graph;
    const rille_node field = self->flow->field, level = feature->level;
    const rille_graph_node node = rille_node_at(self->study, level);
    if (rille_is_hard(feature) && node.kind == RILLE_OP_sin) { /* stairs, or a table's entries */
        raise_output(self, RILLE_FIELD_NEARNESS, "abs(slope) / 3", node.operands[0], field, width);
        return;
    }
    if (rille_is_hard(feature) && self->reads_table[feature->source]) { /* a search among entries */
        raise_output(self, RILLE_FIELD_NEARNESS,
                     "abs(slope) / (abs(x) + abs(slope) * width / 10000)", level, field, field);
        return;
    }
    raise_output(self, RILLE_FIELD_NEARNESS, nearness, level, field, width);
    if (feature->kind == RILLE_KINK) return; /* the mean over its cell stands for it */
    note_shape(self, feature->source);
    /* A step leaves an error of the order of its cell, so it counts as a narrow edge. */
    if (feature->kind != RILLE_PEAK)
        width =
            RILLE_FORMULA(graph, "where(width > 0, width, abs(slope) * range / 500)",
                          {"width", width}, {"range", self->flow->parameters[RILLE_SETTING_RANGE]},
                          {"slope", rille_graph_derivative(graph, level, field)});
    raise_output(self, RILLE_SHARPNESS, sharpness, level, field, width);
}

/* An edge that moves with k changes the flux for good at each field that it passes, so the steps'
 * errors show it. A peak that moves leaves no such trace. */
static void read_feature(reading *self, const rille_feature *feature) {
    rille_study *study = self->study;
    const int axes = rille_axes_of(study, feature->level);
    const int source = rille_node_at(study, feature->source).kind;
    /* Between its bounds, a clipped value makes an edge. */
    const bool is_peak =
        (feature->kind == RILLE_PEAK && source != RILLE_OP_clip) || source == RILLE_OP_cosh;
    const bool is_moving_peak = is_peak && axes == (ON_SCALE | ON_FIELD);
    const rille_node width =
        rille_is_hard(feature) ? rille_graph_literal(&study->graph, 0) : feature->width;
    if (is_moving_peak || (axes == ON_SCALE && feature->level != self->flow->scale))
        raise_output(self, RILLE_NEARNESS, nearness, feature->level, self->flow->scale, width);
    if (is_moving_peak || axes == ON_FIELD) read_in_field(self, feature, width);
}

/* A divisor x makes a peak where it dips towards 0, of the width sqrt(x / x''). */
static void read_dip(reading *self, rille_node source, rille_node x) {
    rille_graph *graph = &self->study->graph;
    const rille_node field = self->flow->field,
                     bend = rille_graph_derivative(graph, rille_graph_derivative(graph, x, field),
                                                   field);
    raise_output(self, RILLE_FIELD_NEARNESS, "abs(slope / x)", x, field, bend);
    raise_output(self, RILLE_SHARPNESS,
                 "where(2 * square(slope) < x * width, sqrt(abs(width / x)), 0)", x, field, bend);
    note_shape(self, source);
}

/* Ripples and the peaks of rational functions, which features.h leaves to an integrator's nodes. */
static void read_node(reading *self, rille_node n) {
    rille_graph *graph = &self->study->graph;
    const rille_graph_node node = rille_node_at(self->study, n);
    const rille_node a = node.operands[0];
    if (!self->uses[n] || node.dtype != RILLE_FLOAT64 || rille_axes_of(self->study, n) != ON_FIELD)
        return;
    switch (node.kind) {
    case RILLE_OP_sin:
    case RILLE_OP_cos:
        raise_output(self, RILLE_WAVENUMBER, "abs(slope)", a, self->flow->field, a);
        note_shape(self, n);
        break;
    case RILLE_OP_add:
    case RILLE_OP_subtract:
        if (self->uses[n] & IS_DIVISOR) read_dip(self, n, n);
        break;
    case RILLE_OP_hypot: read_dip(self, n, RILLE_APPLY(graph, square, n)); break;
    case RILLE_OP_log1p: read_dip(self, n, RILLE_FORMULA(graph, "1 + a", {"a", a})); break;
    case RILLE_OP_arcsinh:
        read_dip(self, n, RILLE_FORMULA(graph, "1 + square(a)", {"a", a}));
        break;
    default: break;
    }
}

void rille_flow_read_features(const rille_flow *flow, rille_study *study, rille_node *outputs) {
    reading self = {flow, study, outputs};
    rille_study_features(study);
    for (int k = RILLE_NEARNESS; k <= RILLE_FLUX_IS_SHAPED; k++)
        outputs[k] = rille_graph_literal(&study->graph, 0);
    mark_uses(&self), mark_tables(&self);
    for (int64_t k = 0; k < study->feature_count; k++) read_feature(&self, &study->features[k]);
    for (rille_node n = 0; n < flow->graph->node_count; n++) read_node(&self, n);
}
