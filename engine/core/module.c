/* Finding a module and its rows, and calling its functions. */
#include "core/contract.h"
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The library is never unloaded, as options and records point into its table. */
rille_status rille_module_find(const char *name, const rille_module **out, rille_error *err) {
    char path[PATH_MAX + 64], symbol[64];
    snprintf(path, sizeof path, "%s/librille_%.32s.so." RILLE_SOVERSION, rille_library_folder(),
             name);
    snprintf(symbol, sizeof symbol, "rille_%.32s_module", name);
    const bool is_word = name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")] == '\0';
    void *library = is_word ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
    const rille_module *module = library ? dlsym(library, symbol) : NULL;
    if (!module) return RILLE_INVALID(err, "there is no module '%.32s' that takes options", name);
    *out = module;
    return RILLE_OK;
}

const rille_row *rille_module_row(const rille_module *module, rille_row_role role,
                                  const char *name) {
    for (const rille_row *row = module->rows; row->role != RILLE_ROW_END; row++)
        if (row->role == role && strcmp(row->name, name) == 0) return row;
    return NULL;
}

int rille_row_count(const rille_row *heading, rille_row_role role) {
    int count = 0;
    for (const rille_row *row = heading + 1; !rille_row_is_heading(row); row++)
        count += row->role == role;
    return count;
}

void rille_values_clear(const rille_row *rows, rille_value *values, int count) {
    for (int k = 0; k < count; k++) {
        const bool is_array = rows[k].type == RILLE_TYPE_ARRAY || rows[k].type == RILLE_TYPE_LIST;
        if (values[k].is_set && is_array) rille_array_release(values[k].array);
        values[k].is_set = false;
    }
}

rille_status rille_module_call(const rille_module *module, const rille_row *function,
                               const rille_array *const *arguments, rille_array **results,
                               const rille_options *options, rille_info *info, rille_error *err) {
    RILLE_SCRATCH void *settings = NULL;
    rille_info_start(info, module, function->words[1]);
    RILLE_TRY(rille_host_allocate(1, module->settings_size, &settings, err));
    RILLE_TRY(rille_settings_fill(module, function->words[0], options, settings, err));
    return rille_info_end(info, function->run(arguments, settings, results, info, err));
}

rille_status rille_call(const char *module, const char *function,
                        const rille_array *const *arguments, rille_array **results,
                        const rille_options *options, rille_info *info, rille_error *err) {
    const rille_module *found;
    RILLE_TRY(rille_module_find(module, &found, err));
    const rille_row *heading = rille_module_row(found, RILLE_ROW_FUNCTION, function);
    if (!heading) return RILLE_INVALID(err, "%s has no function '%.40s'", module, function);
    return rille_module_call(found, heading, arguments, results, options, info, err);
}
