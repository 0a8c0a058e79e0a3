/* Integrals with a record, which holds views of their table of results. Lua reads that table
 * itself, since one small integral would feel the cost of the views. */
#include "core/threads.h"
#include "thermal/settings.h"

/* With a count of 0 it is one row, without the axis of rows. */
static rille_status set_rows(rille_info *info, const char *name, const rille_array *table,
                             int64_t first, int64_t count, rille_error *err) {
    RILLE_OWNED rille_array *rows = NULL;
    RILLE_TRY(count > 0 ? rille_array_slice(table, 0, first, count, 1, &rows, err)
                        : rille_array_pick(table, 0, first, &rows, err));
    rille_info_set_array(info, name, rows);
    return RILLE_OK;
}

static rille_status record(const rille_integrator *loop, const rille_batch_result *result,
                           double began, rille_array **values, rille_info *info, rille_error *err) {
    RILLE_OWNED rille_array *table = result->table;
    const int64_t count = loop->job.components;
    RILLE_TRY(set_rows(info, "outcomes", table, count, 0, err));
    if (!loop->is_fixed) {
        RILLE_TRY(set_rows(info, "error", table, count + 1, count, err));
        RILLE_TRY(set_rows(info, "absolute", table, 2 * count + 1, count, err));
        RILLE_TRY(set_rows(info, "nodes", table, 3 * count + 1, 0, err));
    }
    RILLE_TRY(rille_array_slice(table, 0, 0, count, 1, values, err));
    info->stop = result->reason, info->advice = result->about;
    info->seconds = rille_clock() - began;
    return RILLE_OK;
}

rille_status rille_integrate(rille_integrator *loop, const rille_operand *operands,
                             rille_array **values, rille_info *info, rille_error *err) {
    const double began = rille_clock();
    rille_batch_result result = {0};
    rille_info_start(info, &rille_thermal_module, "ThermalInfo");
    RILLE_TRY(rille_integrate_table(loop, operands, &result, err));
    return record(loop, &result, began, values, info, err);
}

rille_status rille_request_finish(rille_request *request, rille_array **values, rille_info *info,
                                  rille_error *err) {
    const double began = rille_clock();
    rille_batch_result result = {0};
    rille_info_start(info, &rille_thermal_module, "ThermalInfo");
    RILLE_TRY(rille_request_table(request, &result, err));
    return record(rille_request_integrator(request), &result, began, values, info, err);
}
