/* `require "rille"`: the bindings as rille.core, and the embedded Lua files that stand on it. */
#include "module.h"
#include "bindings.h"
#include "sweep/team.h"
#include <string.h>

extern const rille_embedded_file rille_lua_modules[], rille_lua_definitions[];

/* The text of each file in api/, by its name. */
UNGUARDED_BINDING(definitions) {
    lua_newtable(L);
    for (const rille_embedded_file *file = rille_lua_definitions; file->name; file++)
        set_string(L, file->name, file->text);
    return 1;
}

static const binding *enlisted; /* the first of a list, which is complete before any Lua runs */

void enlist(binding *own) {
    own->next = enlisted;
    enlisted = own;
}

/* To the table on top of the stack, or for a type to the registry. */
static void add_binding(lua_State *L, const binding *own) {
    if (own->role == USERDATA_TYPE) {
        luaL_newmetatable(L, own->name);
        luaL_setfuncs(L, (luaL_Reg[]){{"__gc", own->function}, {"__close", own->function}, {NULL}},
                      0);
        lua_pop(L, 1);
        return;
    }
    lua_pushcfunction(L, own->function);
    if (own->role == GUARDED_FUNCTION) guard(L, own->name);
    lua_setfield(L, -2, own->name);
}

static int open_core(lua_State *L) {
    static void (*const parts[])(lua_State *) = {open_guard,      open_values, open_context,
                                                 open_array,      open_index,  open_trace,
                                                 open_arithmetic, open_system, open_modules};
    rille_team_place(); /* before any GPU is chosen */
    lua_newtable(L);
    for (const binding *own = enlisted; own; own = own->next) add_binding(L, own);
    for (size_t k = 0; k < sizeof parts / sizeof parts[0]; k++) parts[k](L);
    set_number(L, "light_speed", RILLE_LIGHT_SPEED);
    set_number(L, "tec_phase", RILLE_GAINS_TEC_PHASE);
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
