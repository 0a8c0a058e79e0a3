/* What the flow's files share. */
#ifndef RILLE_THERMAL_FLOW_H
#define RILLE_THERMAL_FLOW_H

#include "thermal/batch.h"
#include "thermal/flow_job.h"

/* flow_stage.c. The stage starts zeroed but for its context and `err`. */
RILLE_PRIVATE rille_status rille_flow_build(const rille_flow *flow, rille_stage *stage,
                                            rille_error *err);
/* flow.c. Release the source with free. */
RILLE_PRIVATE rille_status rille_flow_source(const rille_stage *stage, int cells, bool in_shared,
                                             char **out, rille_error *err);

/* flow_cpu.c. It takes `count` items from the job's first. */
rille_status rille_flow_run_cpu(const rille_stage *stage, const rille_flow_job *job, int64_t count,
                                rille_error *err);

#endif
