/* Devices and contexts. The default is chosen on first use, so that CUDA starts only when needed.
 */
#include "core/context.h"
#include "bindings.h"

#define DEFAULT_CONTEXT "rille.default_context"

HANDLE_TYPE(CONTEXT, rille_context_release)

void push_context(lua_State *L, rille_context *context) {
    *(rille_context **)push_object(L, CONTEXT, sizeof(void *)) = rille_context_retain(context);
}

/* The default has a box of its own, which closing the user's leaves open. */
static rille_context **default_context(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, DEFAULT_CONTEXT);
    rille_context **box = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return box;
}

static rille_context *shared_context(lua_State *L, const char *name) {
    rille_context *context;
    CALL(L, rille_context_shared, name, &context);
    return context;
}

rille_context *check_context(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TSTRING)
        return shared_context(L, check_string(L, index, "a device"));
    if (lua_isnoneornil(L, index)) {
        rille_context **box = default_context(L);
        if (!*box) *box = rille_context_retain(shared_context(L, NULL));
        return *box;
    }
    rille_context **box = luaL_testudata(L, index, CONTEXT);
    if (!box) fail_type(L, index, "a device", "a context or a name such as \"cpu\"");
    if (!*box) fail(L, "the context has been closed");
    return *box;
}

BINDING(use) {
    lua_settop(L, 1);
    rille_context **result = push_object(L, CONTEXT, sizeof(void *)), **box = default_context(L);
    *result = rille_context_retain(check_context(L, 1));
    rille_context_release(*box);
    *box = rille_context_retain(*result);
    return 1;
}

BINDING(context) {
    lua_settop(L, 2);
    rille_context **box = push_object(L, CONTEXT, sizeof(void *));
    const int64_t limit = check_integer(L, 2, "a memory limit");
    CALL(L, rille_context_create, rille_context_name(check_context(L, 1)), limit, box);
    rille_context_follow_shared(*box);
    return 1;
}

BINDING(devices) {
    lua_newtable(L);
    for (int device = 0, count = rille_device_count(); device < count; device++) {
        rille_device_info info;
        CALL(L, rille_device_describe, device, &info);
        lua_newtable(L);
        set_string(L, "name", info.name);
        set_string(L, "model", info.model);
        set_integer(L, "memory", info.memory);
        lua_rawseti(L, -2, device + 1);
    }
    return 1;
}

BINDING(device_name) {
    lua_pushstring(L, rille_context_name(check_context(L, 1)));
    return 1;
}

/* Gives the name of the device in use, without starting one, whether a GPU is lost, and whether the
 * default has been chosen. */
BINDING(device_in_use) {
    bool is_lost;
    const char *busy = rille_context_busy_device(&is_lost);
    const rille_context *chosen = *default_context(L);
    lua_pushstring(L, chosen ? rille_context_name(chosen) : busy);
    lua_pushboolean(L, is_lost);
    lua_pushboolean(L, chosen != NULL);
    return 3;
}

BINDING(sync) {
    CALL(L, rille_context_sync, check_context(L, 1));
    return 0;
}

BINDING(trim) {
    rille_context_trim(check_context(L, 1));
    return 0;
}

BINDING(memory) {
    const rille_memory_info usage = rille_context_memory(check_context(L, 1), lua_toboolean(L, 2));
    lua_newtable(L);
    set_integer(L, "live", usage.live);
    set_integer(L, "peak", usage.peak);
    set_integer(L, "pooled", usage.pooled);
    set_integer(L, "limit", usage.limit);
    set_integer(L, "arrays", usage.arrays);
    return 1;
}

static int context_equal(lua_State *L) {
    rille_context **a = luaL_testudata(L, 1, CONTEXT), **b = luaL_testudata(L, 2, CONTEXT);
    lua_pushboolean(L, a && b && *a && *a == *b);
    return 1;
}

/* Releases any of our objects now. */
BINDING(release) {
    if (lua_type(L, 1) != LUA_TUSERDATA || !luaL_callmeta(L, 1, "__close"))
        fail_type(L, 1, "the argument", "an array");
    return 0;
}

BINDING(is_released) {
    luaL_argexpected(L, lua_type(L, 1) == LUA_TUSERDATA && lua_rawlen(L, 1) >= sizeof(void *), 1,
                     "one of Rille's objects");
    void **box = lua_touserdata(L, 1);
    lua_pushboolean(L, *box == NULL);
    return 1;
}

void open_context(lua_State *L) {
    luaL_getmetatable(L, CONTEXT);
    luaL_setfuncs(L, (luaL_Reg[]){{"__eq", context_equal}, {NULL}}, 0);
    lua_pop(L, 1);
    push_object(L, CONTEXT, sizeof(void *));
    lua_setfield(L, LUA_REGISTRYINDEX, DEFAULT_CONTEXT);
}
