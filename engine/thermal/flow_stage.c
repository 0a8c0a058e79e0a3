/* From the graph of a flux to a flow's stage: with its derivatives, its poles, and its odd part. */
#include "thermal/flow.h"

enum { FIELD = 1, SCALE = 2, MASS = 4 }; /* the loops */
enum { SPARE_NODES = 512 };              /* no further pole is added once so few are left */

/* How a node depends on the squared masses; 0 is not at all. */
enum { LINEAR_IN_PION = 1, LINEAR_IN_SIGMA = 2, NOT_LINEAR = 3 };

typedef struct {
    uint8_t dependence;
    bool is_used;    /* by the flux, whatever any condition says */
    bool is_divisor; /* or is under a root or a logarithm */
} node_facts;

static int arity_of(const rille_graph_node *node) {
    return node->kind == RILLE_NODE_CONSTANT ? 0 : node->arity;
}

static int dependence_of(const rille_graph_node *node, const node_facts *facts) {
    int of[3] = {0};
    for (int k = 0; k < arity_of(node); k++) of[k] = facts[node->operands[k]].dependence;
    const int any = of[0] | of[1] | of[2];
    if (any && node->dtype != RILLE_FLOAT64) return NOT_LINEAR;
    switch (node->kind) {
    case RILLE_NODE_ALIAS:
    case RILLE_OP_negative:
    case RILLE_OP_add:
    case RILLE_OP_subtract: return any;
    case RILLE_OP_multiply: return of[0] && of[1] ? NOT_LINEAR : any;
    case RILLE_OP_divide: return of[1] ? NOT_LINEAR : any;
    default: return any ? NOT_LINEAR : 0;
    }
}

bool rille_feels_zero(const rille_graph *graph, const rille_graph_node *node, bool is_divisor,
                      int k) {
    switch (node->kind) {
    case RILLE_OP_sqrt:
    case RILLE_OP_log:
    case RILLE_OP_log2:
    case RILLE_OP_log10: return true;
    case RILLE_OP_divide: return k == 1 || is_divisor;
    case RILLE_OP_power: {
        const double exponent = graph->nodes[node->operands[1]].value.re;
        return k == 0 && (is_divisor || exponent < 0 || exponent != floor(exponent));
    }
    case RILLE_NODE_ALIAS:
    case RILLE_OP_negative:
    case RILLE_OP_multiply:
    case RILLE_OP_square: return is_divisor;
    default: return false;
    }
}

static void study_flux(const rille_flow *flow, node_facts *facts) {
    const rille_graph *graph = flow->graph;
    for (rille_node n = 0; n <= flow->flux; n++)
        facts[n].dependence = n == flow->pion    ? LINEAR_IN_PION
                              : n == flow->sigma ? LINEAR_IN_SIGMA
                                                 : dependence_of(&graph->nodes[n], facts);
    facts[flow->flux].is_used = true;
    for (rille_node n = flow->flux; n >= 0; n--) {
        const rille_graph_node *node = &graph->nodes[n];
        if (!facts[n].is_used || node->kind == RILLE_OP_where) continue;
        for (int k = 0; k < arity_of(node); k++) {
            node_facts *operand = &facts[node->operands[k]];
            operand->is_used = true;
            operand->is_divisor |= rille_feels_zero(graph, node, facts[n].is_divisor, k);
        }
    }
}

/* The highest negative squared mass at which a divisor vanishes, as -k^2 for 1 / (k^2 + m^2). The
 * node has that value where the mass is 0. */
static rille_node pole_of(const rille_flow *flow, const node_facts *facts, int dependence) {
    rille_graph *graph = flow->graph;
    const rille_node mass = dependence == LINEAR_IN_PION ? flow->pion : flow->sigma;
    rille_node highest = rille_graph_like(graph, rille_graph_literal(graph, -INFINITY), mass);
    for (rille_node n = 0; n <= flow->flux; n++) {
        if (!facts[n].is_divisor || facts[n].dependence != dependence) continue;
        if (graph->node_count > RILLE_GRAPH_MAX_NODES - SPARE_NODES) break;
        const rille_node slope = rille_graph_derivative(graph, n, mass),
                         zero = RILLE_APPLY(graph, negative, RILLE_APPLY(graph, divide, n, slope)),
                         is_negative = RILLE_APPLY(graph, lt, zero, rille_graph_literal(graph, 0));
        highest = RILLE_APPLY(graph, where, is_negative, RILLE_APPLY(graph, fmax, highest, zero),
                              highest);
    }
    return highest;
}

static rille_status find_poles(const rille_flow *flow, rille_node *outputs, rille_error *err) {
    RILLE_SCRATCH node_facts *facts = NULL;
    RILLE_TRY(RILLE_ALLOCATE(flow->graph->node_count, &facts, err));
    study_flux(flow, facts);
    outputs[RILLE_PION_POLE] = pole_of(flow, facts, LINEAR_IN_PION);
    outputs[RILLE_SIGMA_POLE] = pole_of(flow, facts, LINEAR_IN_SIGMA);
    return RILLE_OK;
}

/* The graph is lowered three times: as it is, at -sigma, and without masses. The stage shares what
 * these have in common, so the odd part of a function that is even by its form costs nothing. */
enum { AS_GIVEN, MIRRORED, MASSLESS, VIEWS };

static void bind_inputs(const rille_flow *flow, rille_stage *stage, rille_ref_pair **known) {
    const rille_node coordinates[] = {flow->field, flow->scale, flow->pion, flow->sigma};
    const int loops[] = {FIELD, SCALE, MASS, MASS};
    stage->real = RILLE_FLOAT64;
    for (int k = 0; k < RILLE_COUNT_OF(loops); k++)
        known[AS_GIVEN][coordinates[k]] =
            (rille_ref_pair){rille_stage_coordinate(stage, loops[k]), 0, true};
    rille_stage_bind(stage, flow->graph, flow->parameter_count, flow->parameters, known[AS_GIVEN]);
    for (int view = MIRRORED; view < VIEWS; view++)
        memcpy(known[view], known[AS_GIVEN], flow->graph->node_count * sizeof **known);
    known[MIRRORED][flow->field].re *= -1;
    known[MASSLESS][flow->pion].re = known[MASSLESS][flow->sigma].re = 0;
}

static rille_status lower_outputs(const rille_flow *flow, const rille_graph *graph,
                                  const rille_node *outputs, rille_stage *stage, rille_error *err) {
    RILLE_SCRATCH rille_ref_pair *memory = NULL;
    RILLE_TRY(RILLE_ALLOCATE((int64_t)VIEWS * graph->node_count, &memory, err));
    rille_ref_pair *known[VIEWS];
    for (int64_t view = 0; view < VIEWS; view++) known[view] = memory + view * graph->node_count;
    bind_inputs(flow, stage, known);
    for (int k = 0; k < RILLE_FLOW_OUTPUTS; k++) {
        const bool is_pole = k == RILLE_PION_POLE || k == RILLE_SIGMA_POLE;
        rille_ref_pair value =
            rille_stage_lower(stage, graph, known[is_pole ? MASSLESS : AS_GIVEN], outputs[k]);
        if (value.im != 0)
            return RILLE_INVALID(err, "the flux and the start must be real; take rille.real");
        if (k == RILLE_ODD_FLUX || k == RILLE_ODD_INITIAL) {
            const rille_ref mirrored =
                rille_stage_lower(stage, graph, known[MIRRORED], outputs[k]).re;
            value.re = rille_stage_sum(stage, value.re, k == RILLE_ODD_FLUX ? -mirrored : mirrored);
        }
        rille_stage_output(stage, value.re);
    }
    return rille_stage_finish(stage);
}

/* The flow is studied as an integrand would be, with k for the radius. That takes its first two
 * parameters for positive, so k stands in for those too. */
static rille_status study_and_lower(const rille_flow *flow, rille_node *outputs, rille_stage *stage,
                                    rille_error *err) {
    rille_node parameters[2 + RILLE_THERMAL_MAX_PARAMETERS] = {flow->scale, flow->scale};
    const rille_node values[] = {flow->flux, flow->initial};
    const rille_integrand integrand = {
        flow->graph, flow->scale, flow->field, flow->pion, flow->sigma, 2 + flow->parameter_count,
        2,           0,           parameters,  values};
    RILLE_SCRATCH rille_study *study = NULL;
    RILLE_TRY(RILLE_ALLOCATE(1, &study, err));
    memcpy(parameters + 2, flow->parameters, flow->parameter_count * sizeof *parameters);
    study->integrand = &integrand;
    rille_status status = rille_graph_extend(&study->graph, flow->graph, err);
    if (status == RILLE_OK)
        rille_flow_read_features(flow, study, outputs),
            status = rille_graph_status(&study->graph, err);
    if (status == RILLE_OK) status = lower_outputs(flow, &study->graph, outputs, stage, err);
    rille_study_clear(study);
    return status;
}

rille_status rille_flow_build(const rille_flow *flow, rille_stage *stage, rille_error *err) {
    rille_graph *graph = flow->graph;
    const rille_node inputs[] = {flow->field, flow->scale, flow->pion, flow->sigma, flow->flux};
    rille_node outputs[RILLE_FLOW_OUTPUTS] = {
        [RILLE_FLUX] = flow->flux,
        [RILLE_ODD_FLUX] = flow->flux,
        [RILLE_INITIAL_POTENTIAL] = flow->initial,
        [RILLE_FROM] = flow->parameters[RILLE_SETTING_FROM],
        [RILLE_TO] = flow->parameters[RILLE_SETTING_TO],
        [RILLE_RANGE] = flow->parameters[RILLE_SETTING_RANGE],
        [RILLE_SOURCE] = flow->parameters[RILLE_SETTING_SOURCE],
        [RILLE_FLOW_TOLERANCE] = flow->parameters[RILLE_SETTING_TOLERANCE],
        [RILLE_FLOW_ACCURACY] = flow->parameters[RILLE_SETTING_ACCURACY]};
    outputs[RILLE_INITIAL] = outputs[RILLE_ODD_INITIAL] =
        rille_graph_derivative(graph, flow->initial, flow->field);
    outputs[RILLE_BY_PION] = rille_graph_derivative(graph, flow->flux, flow->pion);
    outputs[RILLE_BY_SIGMA] = rille_graph_derivative(graph, flow->flux, flow->sigma);
    if (rille_graph_usable(graph, RILLE_COUNT_OF(inputs), inputs))
        RILLE_TRY(find_poles(flow, outputs, err));
    if (!rille_graph_usable(graph, RILLE_FLOW_OUTPUTS, outputs))
        return rille_graph_status(graph, err);
    RILLE_TRY(study_and_lower(flow, outputs, stage, err));
    for (int k = RILLE_INITIAL_POTENTIAL; k < RILLE_FLOW_OUTPUTS; k++)
        if (stage->steps[stage->outputs[k]].loops > (k < RILLE_FROM ? FIELD : 0))
            return RILLE_INVALID(err, "only the flux may depend on the scale and the masses");
    /* A flow's own error is far above that of these. */
    for (rille_step *step = stage->steps; step < stage->steps + stage->step_count; step++)
        if (step->kind == RILLE_OP_tanh || step->kind == RILLE_OP_cosh)
            step->slot = RILLE_ROUGH_FUNCTION;
    rille_stage_arrange(stage,
                        (int[RILLE_LOOP_SETS]){RILLE_PER_FLOW, RILLE_PER_FIELD, RILLE_PER_SCALE,
                                               RILLE_PER_SCALE, RILLE_PER_MASS, RILLE_PER_MASS,
                                               RILLE_PER_MASS, RILLE_PER_MASS},
                        -1);
    return RILLE_OK;
}
