/* The call for a flow: its options become parameters of the batch, and its table gives the record.
 */
#include "numeric/work.h"
#include "thermal/flow.h"
#include "thermal/settings.h"

typedef struct {
    rille_flow flow;                                /* with the settings as its first parameters */
    rille_node nodes[RILLE_THERMAL_MAX_PARAMETERS]; /* of all its parameters */
    rille_operand operands[RILLE_THERMAL_MAX_PARAMETERS]; /* their values */
} posed_flow;

/* The settings' nodes go into a copy, or else the caller's graph would grow with every call. */
static rille_status copy_graph(rille_graph *graph, rille_graph *copy, rille_error *err) {
    RILLE_TRY(rille_graph_status(graph, err));
    RILLE_TRY(rille_graph_extend(copy, graph, err));
    copy->is_extended = false; /* it keeps the usual limit on nodes */
    return RILLE_OK;
}

static rille_status pose(const rille_flow *flow, rille_graph *graph, const rille_operand *operands,
                         const rille_thermal_settings *given, posed_flow *posed, rille_error *err) {
    const int most = RILLE_THERMAL_MAX_PARAMETERS - RILLE_FLOW_SETTINGS;
    if (flow->parameter_count < 0 || flow->parameter_count > most)
        return RILLE_INVALID(err, "there are at most %d parameters, not %d", most,
                             flow->parameter_count);
    *posed = (posed_flow){
        *flow, .operands = {{given->from_of_each, rille_scalar_real(given->from)},
                            {given->to_of_each, rille_scalar_real(given->to)},
                            {given->range_of_each, rille_scalar_real(given->range)},
                            {given->source_of_each, rille_scalar_real(given->source)},
                            {given->tolerance_of_each, rille_scalar_real(given->tolerance)},
                            {given->accuracy_of_each, rille_scalar_real(given->accuracy)}}};
    const rille_node zero = rille_graph_operand(graph, (rille_operand){NULL, rille_scalar_real(0)});
    for (int k = 0; k < RILLE_FLOW_SETTINGS; k++)
        posed->nodes[k] = rille_graph_variable(graph, rille_graph_cast(graph, zero, RILLE_FLOAT64));
    for (int k = 0; k < flow->parameter_count; k++) {
        posed->nodes[RILLE_FLOW_SETTINGS + k] = flow->parameters[k];
        posed->operands[RILLE_FLOW_SETTINGS + k] = operands[k];
    }
    posed->flow.graph = graph;
    posed->flow.parameters = posed->nodes;
    posed->flow.parameter_count += RILLE_FLOW_SETTINGS;
    return RILLE_OK;
}

static rille_status record(const rille_batch_result *result, rille_info *info, rille_error *err) {
    RILLE_WORK(work, result->table->context, err);
    const rille_array *errors =
        rille_work_part(work, result->table, 0, RILLE_FIRST_ERROR_ROW, RILLE_OBSERVABLES);
    rille_info_set_array(info, "outcomes",
                         rille_work_pick(work, result->table, 0, RILLE_OUTCOME_ROW));
    rille_info_set_array(info, "error",
                         RILLE_STEP(work, rille_array_reduce, errors, RILLE_REDUCE_MAX,
                                    &(rille_reduce_opts){.axes = 1}));
    info->stop = result->reason, info->advice = result->about;
    return rille_info_end(info, rille_work_status(work));
}

static void clear_result(rille_batch_result *result) { rille_array_release(result->table); }

rille_status rille_flow_solve(const rille_flow *flow, const rille_operand *operands,
                              rille_context *context, const rille_options *options,
                              rille_array **table, rille_array **curves, rille_info *info,
                              rille_error *err) {
    __attribute__((cleanup(clear_result))) rille_batch_result result = {0};
    RILLE_OWNED rille_array *own_curves = NULL;
    rille_thermal_settings given;
    RILLE_LOCAL_GRAPH(graph);
    posed_flow posed;
    rille_info_start(info, &rille_thermal_module, "ThermalInfo");
    RILLE_TRY(rille_thermal_settings_read("FlowSolveOptions", options, &given, err));
    RILLE_TRY(rille_options_require(options, "from", err));
    RILLE_TRY(rille_options_require(options, "to", err));
    RILLE_TRY(rille_options_require(options, "range", err));
    RILLE_TRY(copy_graph(flow->graph, &graph, err));
    RILLE_TRY(pose(flow, &graph, operands, &given, &posed, err));
    const rille_flow_job job = {
        .cells = given.cells, .most_steps = given.max_steps, .may_widen = given.widen};
    RILLE_TRY(rille_flow_run(&posed.flow, posed.operands, context, job, &result, &own_curves, err));
    RILLE_TRY(record(&result, info, err));
    rille_array_give(&own_curves, curves);
    return rille_array_give(&result.table, table);
}
