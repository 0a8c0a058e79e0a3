/* `require "rille"`: the bindings as rille.core, and the embedded Lua files that stand on it. */
#include "module.h"
#include "bindings.h"
#include "sweep/team.h"
#include <string.h>

extern const rille_embedded_file rille_lua_modules[], rille_lua_definitions[];

/* The text of each file in api/, by its name. */
static int core_definitions(lua_State *L) {
    lua_newtable(L);
    for (const rille_embedded_file *file = rille_lua_definitions; file->name; file++)
        set_string(L, file->name, file->text);
    return 1;
}

static int open_core(lua_State *L) {
    static void (*const parts[])(lua_State *) = {
        open_guard,        open_values,  open_context,    open_array,      open_tables,
        open_index,        open_trace,   open_arithmetic, open_numeric,    open_optimise,
        open_kernel,       open_system,  open_terminal,   open_io,         open_bundles,
        open_destinations, open_radio,   open_imaging,    open_wide_field, open_plot,
        open_sparse,       open_solver,  open_sky,        open_gains,      open_thermal,
        open_spectral,     open_crystal, open_packets,    open_store,      open_storage,
        open_digests,      open_team,    open_casacore,   open_branches,   open_snapshot,
        open_contract,     open_modules};
    lua_newtable(L);
    for (size_t k = 0; k < sizeof parts / sizeof parts[0]; k++) parts[k](L);
    luaL_setfuncs(L, (luaL_Reg[]){{"definitions", core_definitions}, {NULL}}, 0);
    return 1;
}

static int run_embedded(lua_State *L) {
    const rille_embedded_file *file = lua_touserdata(L, lua_upvalueindex(1));
    const char *chunk_name =
        lua_pushfstring(L, "=" RILLE_LUA_SOURCE "%s", strchr(file->name, '/') + 1);
    if (luaL_loadbufferx(L, file->text, strlen(file->text), chunk_name, "t") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

/* "rille/radio/init.lua" is the module rille.radio. */
static void push_module_name(lua_State *L, const char *path) {
    const char *end = strstr(path, "/init.lua");
    lua_pushlstring(L, path, end ? (size_t)(end - path) : strlen(path) - strlen(".lua"));
    luaL_gsub(L, lua_tostring(L, -1), "/", ".");
    lua_remove(L, -2);
}

void preload_embedded(lua_State *L, const rille_embedded_file *files) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (const rille_embedded_file *file = files; file->name; file++) {
        push_module_name(L, file->name);
        lua_pushlightuserdata(L, (void *)file);
        lua_pushcclosure(L, run_embedded, 1);
        lua_rawset(L, -3);
    }
}

int open_rille(lua_State *L) {
    luaL_checkversion(L);
    luaL_requiref(L, "rille.core", open_core, false);
    preload_embedded(L, rille_lua_modules);
    lua_getfield(L, -1, "rille");
    lua_call(L, 0, 1);
    return 1;
}

int join_team(lua_State *L) {
    rille_error err;
    if (rille_team_join(&err) != RILLE_OK) return luaL_error(L, "rille: %s", err.message);
    if (!rille_team_place().is_worker) return 0;
    lua_getglobal(L, "require");
    lua_pushliteral(L, "rille.sweep.worker");
    lua_call(L, 1, 1);
    lua_call(L, 0, 0);
    return 0;
}

int luaopen_rille(lua_State *L) {
    luaL_requiref(L, "rille", open_rille, false);
    join_team(L);
    return 1;
}
