/* The storage of arrays, as a sweep sends it to its workers and keeps it from its points. */
#include "sweep/storage.h"
#include "bindings.h"

static const char write_listener; /* its address is the registry's key */

static lua_Integer storage_of(const rille_array *array) { return (intptr_t)array->block; }

void announce_write(lua_State *L, int index) {
    bool is_undone = false;
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &write_listener) == LUA_TFUNCTION) {
        lua_pushinteger(L, storage_of(check_array(L, index)));
        lua_call(L, 1, 1);
        is_undone = lua_toboolean(L, -1);
    }
    lua_pop(L, 1);
    if (!is_undone) check_array(L, index)->block->writes++;
}

BINDING(announce_write) {
    announce_write(L, 1);
    return 0;
}

/* (function or nil) gives the former one. It is called with an array's storage before each write,
 * and says whether it will undo that. */
BINDING(on_write) {
    lua_settop(L, 1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &write_listener);
    lua_insert(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &write_listener);
    return 1;
}

/* (array) gives a number that changes with each write to its storage. */
BINDING(writes) {
    lua_pushinteger(L, check_array(L, 1)->block->writes);
    return 1;
}

/* (array that is not empty) */
BINDING(layout) {
    const rille_array array = *check_array(L, 1);
    const rille_storage_range range = rille_storage_range_of(&array);
    lua_createtable(L, 0, 6);
    set_integer(L, "storage", storage_of(&array));
    set_integer(L, "origin", range.origin);
    set_integer(L, "low", range.low);
    set_integer(L, "high", range.end);
    set_integer(L, "bytes", rille_array_bytes(&array));
    lua_createtable(L, array.shape.rank, 0);
    for (int axis = 0; axis < array.shape.rank; axis++) {
        lua_pushinteger(L, array.stride[axis]);
        lua_rawseti(L, -2, axis + 1);
    }
    lua_setfield(L, -2, "strides");
    return 1;
}

/* (base, origin, dtype, shape, strides, whether only the collector may free it) */
BINDING(view) {
    lua_settop(L, 6);
    rille_array **box = push_array(L);
    rille_array layout = {.dtype = check_dtype(L, 3), .shape = check_shape(L, 4)};
    for (int axis = 0; axis < layout.shape.rank; axis++, lua_pop(L, 1)) {
        lua_geti(L, 5, axis + 1);
        layout.stride[axis] = check_integer(L, -1, "a stride");
    }
    CALL(L, rille_storage_view, check_array(L, 1), check_integer(L, 2, "the origin"), &layout, box);
    if (lua_toboolean(L, 6)) pin_array(box);
    return 1;
}

/* (array, a string or an array of as many bytes). No listener hears of it. */
BINDING(overwrite) {
    size_t size = 0;
    const char *bytes = to_array(L, 2) ? NULL : luaL_checklstring(L, 2, &size);
    if (bytes)
        CALL(L, rille_storage_fill, check_array(L, 1), (rille_span){bytes, (int64_t)size});
    else
        CALL(L, rille_storage_copy, check_array(L, 1), check_array(L, 2));
    return 0;
}

/* (length, other entries) gives a table whose length is that even if it has holes. */
UNGUARDED_BINDING(new_table) {
    lua_createtable(L, (int)luaL_checkinteger(L, 1), (int)luaL_checkinteger(L, 2));
    return 1;
}
