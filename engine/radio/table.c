#include "radio/table.h"

rille_status rille_table_access_get(const rille_table_access **out, rille_error *err) {
    const void *table = NULL;
    RILLE_TRY(rille_error_about("Measurement Sets need casacore",
                                rille_plugin_load("casacore", &table, err), err));
    *out = table;
    return RILLE_OK;
}
