/* The one binding of every function that a module's options.def declares, and those rows. */
#include "contract.h"
#include "core/spelling.h"

enum { MOST_VALUES = 16 }; /* arguments of a function, or its results */

static const rille_module *check_module(lua_State *L, int index) {
    const rille_module *module;
    CALL(L, rille_module_find, check_string(L, index, "a module"), &module);
    return module;
}

static void push_row(lua_State *L, const rille_row *row) {
    static const char *const roles[] = {"about", "options",  "record", "function", "option",
                                        "field", "argument", "result", "example"};
    static const char *const types[] = {"flag",    "integer", "position", "number", "choice",
                                        "text",    "array",   "list",     "object", "map",
                                        "monitor", "again",   "lua"};
    lua_newtable(L);
    for (int k = 0; row->words && row->words[k]; k++) {
        lua_pushstring(L, row->words[k]);
        lua_rawseti(L, -2, k + 1);
    }
    set_string(L, "role", roles[row->role]);
    set_string(L, "type", types[row->type]);
    set_string(L, "name", row->name);
    set_string(L, "help", row->help);
    set_number(L, "least", row->least);
    set_number(L, "most", row->most);
    set_number(L, "initial", row->initial);
    set_boolean(L, "may_be_absent", row->may_be_absent);
    set_boolean(L, "holds_positions", row->holds_positions);
}

/* (module) */
BINDING(module_rows) {
    const rille_module *module = check_module(L, 1);
    lua_createtable(L, module->count, 0);
    for (int k = 0; k < module->count; k++) {
        push_row(L, &module->rows[k]);
        lua_rawseti(L, -2, k + 1);
    }
    return 1;
}

/* (module). It spares the program's start the rows of a module that has none. */
BINDING(has_functions) {
    const rille_row *row = check_module(L, 1)->rows;
    while (row->role != RILLE_ROW_END && row->role != RILLE_ROW_FUNCTION) row++;
    lua_pushboolean(L, row->role == RILLE_ROW_FUNCTION);
    return 1;
}

/* (module, function, options, arrays...) gives the results and then the record. */
BINDING(call) {
    enum { FIRST_ARGUMENT = 4 };
    const rille_module *module = check_module(L, 1);
    const rille_row *function =
        rille_module_row(module, RILLE_ROW_FUNCTION, check_string(L, 2, "a function"));
    if (!function) fail(L, "%s has no such function", module->name);
    const int taken = rille_row_count(function, RILLE_ROW_ARGUMENT),
              given = rille_row_count(function, RILLE_ROW_RESULT);
    if (taken > MOST_VALUES || given > MOST_VALUES)
        fail(L, "%s has too many values", function->name);
    const rille_array *arguments[MOST_VALUES];
    rille_array **boxes[MOST_VALUES], *results[MOST_VALUES] = {NULL};
    luaL_checkstack(L, 3 * MOST_VALUES, NULL);
    lua_settop(L, FIRST_ARGUMENT - 1 + taken);
    for (int k = 0; k < given; k++) boxes[k] = push_array(L);
    rille_info *info = push_info(L);
    const lua_options *options = push_options(L, 3, module);
    for (int k = 0; k < taken; k++) check_array(L, FIRST_ARGUMENT + k);
    /* A callback might free them. */
    for (int k = 0; k < taken; k++)
        arguments[k] = rille_array_retain(to_array(L, FIRST_ARGUMENT + k));
    rille_error err;
    const rille_status status =
        rille_module_call(module, function, arguments, results, options->options, info, &err);
    for (int k = 0; k < taken; k++) rille_array_release((rille_array *)arguments[k]);
    for (int k = 0; k < given; k++) *boxes[k] = results[k];
    check_call(options, status, &err);
    for (int k = 0; k < given; k++) {
        lua_pushvalue(L, FIRST_ARGUMENT + taken + k);
        unwrap_scalar(L);
    }
    push_record(L, info);
    return given + 1;
}

/* (word, names) */
BINDING(suggestion) {
    luaL_checktype(L, 2, LUA_TTABLE);
    const char *const *names = check_names(L, 2);
    lua_pushstring(L, rille_suggestion(check_string(L, 1, "a word"), names).text);
    return 1;
}

void open_modules(lua_State *L) { set_string(L, "modules", RILLE_MODULES); }
