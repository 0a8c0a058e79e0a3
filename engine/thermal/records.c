/* Integrals with a record, which holds views of their table of results. Lua reads that table
 * itself, since one small integral would feel the cost of the views. */
#include "numeric/work.h"
#include "thermal/settings.h"

static rille_status record(const rille_integrator *loop, const rille_batch_result *result,
                           rille_array **values, rille_info *info, rille_error *err) {
    RILLE_OWNED rille_array *table = result->table;
    const int64_t count = loop->job.components;
    RILLE_WORK(work, table->context, err);
    rille_info_set_array(info, "outcomes", rille_work_pick(work, table, 0, count));
    if (!loop->is_fixed) {
        rille_info_set_array(info, "error", rille_work_part(work, table, 0, count + 1, count));
        rille_info_set_array(info, "absolute",
                             rille_work_part(work, table, 0, 2 * count + 1, count));
        rille_info_set_array(info, "nodes", rille_work_pick(work, table, 0, 3 * count + 1));
    }
    info->stop = result->reason, info->advice = result->about;
    return rille_info_end(info,
                          rille_work_give(work, rille_work_part(work, table, 0, 0, count), values));
}

rille_status rille_integrate(rille_integrator *loop, const rille_operand *operands,
                             rille_array **values, rille_info *info, rille_error *err) {
    rille_batch_result result = {0};
    rille_info_start(info, &rille_thermal_module, "ThermalInfo");
    RILLE_TRY(rille_integrate_table(loop, operands, NULL, &result, err));
    return record(loop, &result, values, info, err);
}

rille_status rille_request_finish(rille_request *request, rille_array **values, rille_info *info,
                                  rille_error *err) {
    rille_batch_result result = {0};
    rille_info_start(info, &rille_thermal_module, "ThermalInfo");
    RILLE_TRY(rille_request_table(request, &result, err));
    return record(rille_request_integrator(request), &result, values, info, err);
}
