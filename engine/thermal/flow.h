/* What the flow's files share. */
#ifndef RILLE_THERMAL_FLOW_H
#define RILLE_THERMAL_FLOW_H

#include "thermal/batch.h"
#include "thermal/features.h"
#include "thermal/flow_job.h"

/* The options that may differ between items. */
enum {
    RILLE_SETTING_FROM,
    RILLE_SETTING_TO,
    RILLE_SETTING_RANGE,
    RILLE_SETTING_SOURCE,
    RILLE_SETTING_TOLERANCE,
    RILLE_SETTING_ACCURACY,
    RILLE_FLOW_SETTINGS
};

/* flow_stage.c. Those are the flow's first parameters. The stage starts zeroed but for its context
 * and `err`. */
RILLE_PRIVATE rille_status rille_flow_build(const rille_flow *flow, rille_stage *stage,
                                            rille_error *err);
/* Whether the node is singular, or is a divisor that vanishes, where its operand k is 0. */
bool rille_feels_zero(const rille_graph *graph, const rille_graph_node *node, bool is_divisor,
                      int k);

/* flow_features.c. It makes the outputs from RILLE_NEARNESS to RILLE_FLUX_IS_SHAPED in the study's
 * graph, where a failure stays. */
void rille_flow_read_features(const rille_flow *flow, rille_study *study, rille_node *outputs);

/* flow.c */

/* For such a flow. The job has its cells, most_steps and may_widen. */
rille_status rille_flow_run(const rille_flow *flow, const rille_operand *operands,
                            rille_context *context, rille_flow_job job, rille_batch_result *result,
                            rille_array **curves, rille_error *err);
bool rille_flow_has_field_features(const rille_stage *stage);
/* Release the source with free. */
RILLE_PRIVATE rille_status rille_flow_source(const rille_stage *stage, int cells, bool in_shared,
                                             char **out, rille_error *err);

/* flow_cpu.c. It takes `count` items from the job's first. */
rille_status rille_flow_run_cpu(const rille_stage *stage, const rille_flow_job *job, int64_t count,
                                rille_error *err);

#endif
