/* Reading the fields of tables that Rille's Lua has put together. */
#include "bindings.h"
#include <string.h>

double get_number(lua_State *L, int table, const char *key, double otherwise) {
    const double value =
        lua_getfield(L, table, key) == LUA_TNIL ? otherwise : check_number(L, -1, key);
    lua_pop(L, 1);
    return value;
}

int64_t get_integer(lua_State *L, int table, const char *key, int64_t otherwise) {
    const int64_t value =
        lua_getfield(L, table, key) == LUA_TNIL ? otherwise : check_integer(L, -1, key);
    lua_pop(L, 1);
    return value;
}

bool get_boolean(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    const bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

rille_array *get_array(lua_State *L, int table, const char *key) {
    rille_array *array = lua_getfield(L, table, key) == LUA_TNIL ? NULL : check_array(L, -1);
    lua_pop(L, 1);
    return array;
}

void get_text(lua_State *L, int table, const char *key, char *text, size_t size) {
    const char *given = lua_getfield(L, table, key) == LUA_TNIL ? "" : check_string(L, -1, key);
    if (strlen(given) >= size)
        fail(L, "the %s '%.40s...' has more than %d bytes", key, given, (int)size - 1);
    memcpy(text, given, strlen(given) + 1);
    lua_pop(L, 1);
}

int get_numbers(lua_State *L, int table, const char *key, double *numbers, int most) {
    const int type = lua_getfield(L, table, key);
    if (type != LUA_TNIL && type != LUA_TTABLE) fail_type(L, -1, key, "a list of numbers");
    const int64_t count = type == LUA_TNIL ? 0 : (int64_t)lua_rawlen(L, -1);
    if (count > most) fail(L, "%s has at most %d numbers", key, most);
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, -1, k + 1);
        numbers[k] = check_number(L, -1, key);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return (int)count;
}

void give_array(lua_State *L, const char *key, rille_array **array) {
    if (!*array) return;
    *push_array(L) = *array;
    *array = NULL;
    lua_setfield(L, -2, key);
}

const char *const *check_names(lua_State *L, int index) {
    if (!lua_istable(L, index)) return NULL;
    const lua_Integer count = (lua_Integer)lua_rawlen(L, index);
    const char **names = (const char **)lua_newuserdatauv(L, (count + 1) * sizeof *names, 0);
    for (lua_Integer k = 0; k < count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, index, k + 1);
        names[k] = check_string(L, -1, "each name");
    }
    names[count] = NULL;
    return names;
}
