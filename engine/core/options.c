/* Setting options by name, and reading them into a module's settings. */
#include "core/contract.h"
#include "core/spelling.h"
#include "rille/describe.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

rille_status rille_options_open(const rille_module *module, int first, rille_options **out,
                                rille_error *err) {
    RILLE_TRY(rille_host_allocate(1, sizeof **out + module->count * sizeof(rille_value), out, err));
    (*out)->module = module;
    (*out)->first = first;
    return RILLE_OK;
}

rille_status rille_options_create(const char *module, rille_options **out, rille_error *err) {
    const rille_module *found;
    RILLE_TRY(rille_module_find(module, &found, err));
    return rille_options_open(found, 0, out, err);
}

void rille_options_destroy(rille_options *options) {
    if (options) rille_values_clear(options->module->rows, options->values, options->module->count);
    free(options);
}

static rille_phrase suggest_name(const rille_module *module, const char *name) {
    const char *names[module->count + 1];
    int count = 0;
    for (int k = 0; k < module->count; k++)
        if (module->rows[k].role == RILLE_ROW_OPTION) names[count++] = module->rows[k].name;
    names[count] = NULL;
    return rille_suggestion(name, names);
}

/* The types that one function sets. */
static rille_row_type family_of(rille_row_type type) {
    return type == RILLE_TYPE_INTEGER || type == RILLE_TYPE_POSITION ? RILLE_TYPE_NUMBER : type;
}

static bool is_option(const rille_row *row, const char *name) {
    return row->role == RILLE_ROW_OPTION && strcmp(row->name, name) == 0;
}

/* `what` names the family in a message. */
static rille_status find(const rille_options *options, const char *name, rille_row_type family,
                         const char *what, const rille_row **out, rille_error *err) {
    const rille_row *row = rille_module_row(options->module, RILLE_ROW_OPTION, name);
    if (!row)
        return RILLE_INVALID(err, "unknown option '%.40s'%s", name,
                             suggest_name(options->module, name).text);
    if (row->type == RILLE_TYPE_LUA)
        return RILLE_INVALID(err, "only Lua has the option '%s'", name);
    while (family_of(row->type) != family)
        if (!is_option(++row, name))
            return RILLE_INVALID(err, "option '%s' cannot be %s", name, what);
    *out = row;
    return RILLE_OK;
}

/* It replaces a value of any type under that name. */
static rille_status store(rille_options *options, const rille_row *row, rille_value value) {
    const rille_row *rows = options->module->rows;
    for (int k = 0; k < options->module->count; k++)
        if (options->values[k].is_set && is_option(&rows[k], row->name))
            rille_values_clear(&rows[k], &options->values[k], 1);
    value.is_set = true;
    options->values[row - rows] = value;
    return RILLE_OK;
}

static rille_phrase range_phrase(const rille_row *row, int first) {
    rille_phrase phrase;
    if (isfinite(row->most) && row->least == RILLE_POSITIVE)
        snprintf(phrase.text, sizeof phrase.text, "positive and at most %g", row->most);
    else if (isfinite(row->most))
        snprintf(phrase.text, sizeof phrase.text, "from %g to %g", row->least + first,
                 row->most + first);
    else if (row->least == RILLE_POSITIVE)
        snprintf(phrase.text, sizeof phrase.text, "positive%s",
                 row->may_be_infinite ? "" : " and finite");
    else
        snprintf(phrase.text, sizeof phrase.text, "%s%g or more",
                 row->may_be_infinite ? "" : "finite and ", row->least + first);
    return phrase;
}

rille_status rille_options_set_number(rille_options *options, const char *name, double value,
                                      rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_NUMBER, "a number", &row, err));
    const int first = row->type == RILLE_TYPE_POSITION ? options->first : 0;
    if (!((isfinite(value) || row->may_be_infinite) && value - first >= row->least &&
          value - first <= row->most))
        return RILLE_INVALID(err, "%s must be %s, not %g", name, range_phrase(row, first).text,
                             value);
    if (row->type != RILLE_TYPE_NUMBER && value != floor(value))
        return RILLE_INVALID(err, "%s must be a whole number, not %g", name, value);
    return store(options, row, (rille_value){.number = value - first});
}

rille_status rille_options_set_flag(rille_options *options, const char *name, bool value,
                                    rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_FLAG, value ? "true" : "false", &row, err));
    return store(options, row, (rille_value){.number = value});
}

static rille_phrase list_phrase(const char *const *words) {
    rille_phrase phrase = {""};
    for (const char *const *word = words; *word; word++) {
        const size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s", used ? ", " : "", *word);
    }
    return phrase;
}

rille_status rille_options_set_choice(rille_options *options, const char *name, const char *value,
                                      rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_CHOICE, "a word", &row, err));
    for (int k = 0; row->words[k]; k++)
        if (strcmp(row->words[k], value) == 0)
            return store(options, row, (rille_value){.number = k});
    return RILLE_INVALID(err, "unknown %s '%.40s'%s (choose from %s)", name, value,
                         rille_suggestion(value, row->words).text, list_phrase(row->words).text);
}

rille_status rille_options_set_array(rille_options *options, const char *name,
                                     const rille_array *value, rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_ARRAY, "an array", &row, err));
    RILLE_TRY(store(options, row, (rille_value){.array = rille_array_retain(value)}));
    options->values[row - options->module->rows].is_set = value != NULL;
    return RILLE_OK;
}

rille_status rille_options_set_object(rille_options *options, const char *name, const char *type,
                                      const void *object, rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_OBJECT, "an object", &row, err));
    if (strcmp(row->words[0], type) != 0 || (!object && !row->may_be_absent))
        return RILLE_INVALID(err, "option '%s' must be a rille_%s", name, row->words[0]);
    return store(options, row, (rille_value){.object = (void *)object});
}

rille_status rille_options_set_map(rille_options *options, const char *name, rille_map map,
                                   void *user, rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_MAP, "a map", &row, err));
    return store(options, row, (rille_value){.map = {map, user}});
}

rille_status rille_options_set_monitor(rille_options *options, const char *name,
                                       rille_monitor monitor, void *user, rille_error *err) {
    const rille_row *row;
    RILLE_TRY(find(options, name, RILLE_TYPE_MONITOR, "a monitor", &row, err));
    return store(options, row, (rille_value){.monitor = {monitor, user}});
}

bool rille_options_has(const rille_options *options, const char *name) {
    for (int k = 0; options && k < options->module->count; k++)
        if (options->values[k].is_set && is_option(&options->module->rows[k], name)) return true;
    return false;
}

rille_status rille_options_require(const rille_options *options, const char *name,
                                   rille_error *err) {
    return rille_options_has(options, name) ? RILLE_OK
                                            : RILLE_INVALID(err, "option '%s' is required", name);
}

static void assign(const rille_row *row, rille_value value, void *settings) {
    void *member = (char *)settings + row->offset;
    switch (row->type) {
    case RILLE_TYPE_FLAG: *(bool *)member = value.number != 0; break;
    case RILLE_TYPE_NUMBER: *(double *)member = value.number; break;
    case RILLE_TYPE_ARRAY: *(const rille_array **)member = value.array; break;
    case RILLE_TYPE_OBJECT: memcpy(member, (void *)&value.object, sizeof value.object); break;
    case RILLE_TYPE_MAP: *(rille_bound_map *)member = value.map; break;
    case RILLE_TYPE_MONITOR: *(rille_bound_monitor *)member = value.monitor; break;
    default: *(int *)member = (int)fmin(value.number, INT_MAX);
    }
}

void rille_settings_reset(const rille_module *module, void *settings) {
    memset(settings, 0, module->settings_size);
    for (const rille_row *row = module->rows; row->role != RILLE_ROW_END; row++)
        if (row->role == RILLE_ROW_OPTION && row->initial != 0)
            assign(row, (rille_value){.number = row->initial}, settings);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as groups include each other */
static bool is_in_group(const rille_module *module, const char *group, const rille_row *option) {
    const rille_row *heading = rille_module_row(module, RILLE_ROW_OPTIONS, group);
    RILLE_ASSERT(heading);
    for (const rille_row *row = heading + 1; !rille_row_is_heading(row); row++)
        if (is_option(row, option->name)) return true;
    for (const char *const *included = heading->words; *included; included++)
        if (is_in_group(module, *included, option)) return true;
    return false;
}

static rille_option_kind kind_of(const rille_row *row) {
    switch (family_of(row->type)) {
    case RILLE_TYPE_FLAG: return RILLE_OPTION_FLAG;
    case RILLE_TYPE_NUMBER: return RILLE_OPTION_NUMBER;
    case RILLE_TYPE_CHOICE: return RILLE_OPTION_CHOICE;
    default: return RILLE_OPTION_OTHER;
    }
}

bool rille_options_next(const rille_options *options, const char *group, int *cursor,
                        rille_option_description *out) {
    const rille_module *module = options->module;
    while (rille_module_row(module, RILLE_ROW_OPTIONS, group) && *cursor < module->count) {
        const rille_row *row = &module->rows[(*cursor)++];
        const bool is_first = row == rille_module_row(module, RILLE_ROW_OPTION, row->name);
        if (!is_first || row->type == RILLE_TYPE_LUA || !is_in_group(module, group, row)) continue;
        *out = (rille_option_description){row->name, row->help, kind_of(row), row->initial,
                                          row->type == RILLE_TYPE_CHOICE ? row->words : NULL};
        return true;
    }
    return false;
}

rille_status rille_settings_read(const rille_module *module, const char *group,
                                 const rille_options *options, void *settings, rille_error *err) {
    if (options && options->module != module)
        return RILLE_INVALID(err, "these options were made for %s, not for %s",
                             options->module->name, module->name);
    for (int k = 0; options && k < module->count; k++) {
        const rille_row *row = &module->rows[k];
        if (!options->values[k].is_set) continue;
        if (!is_in_group(module, group, row))
            return RILLE_INVALID(err, "this call does not take the option '%s'", row->name);
        assign(row, options->values[k], settings);
    }
    return RILLE_OK;
}

rille_status rille_settings_fill(const rille_module *module, const char *group,
                                 const rille_options *options, void *settings, rille_error *err) {
    rille_settings_reset(module, settings);
    return rille_settings_read(module, group, options, settings, err);
}
