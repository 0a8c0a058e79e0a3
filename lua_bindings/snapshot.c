/* Checking a snapshot, which watch.lua and sweep/undo.lua take. An integrator does so at every
 * call, and a sweep after every point, so it is in C. */
#include "bindings.h"
#include <math.h>

/* In the order of watch.lua's numbers. */
enum { FIELD = 1, UPVALUE, SIZE, METATABLE };

/* Pushes what the holder now has. The key is on top of the stack, and the holder below it. */
static void push_present(lua_State *L, lua_Integer what) {
    lua_Integer size = 0;
    switch (what) {
    case FIELD: lua_rawget(L, -2); break;
    case UPVALUE: lua_getupvalue(L, -2, (int)lua_tointeger(L, -1)); break;
    case SIZE:
        for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1)) size++;
        lua_pushinteger(L, size);
        break;
    default:
        if (!lua_getmetatable(L, -2)) lua_pushnil(L);
    }
}

/* The two values on top of the stack. Lua takes 1 for 1.0 and 0.0 for -0.0, but a function can tell
 * them apart. */
static bool are_same(lua_State *L) {
    if (lua_type(L, -1) != LUA_TNUMBER || lua_type(L, -2) != LUA_TNUMBER)
        return lua_rawequal(L, -1, -2);
    const lua_Number first = lua_tonumber(L, -2), second = lua_tonumber(L, -1);
    return (lua_rawequal(L, -1, -2) || (isnan(first) && isnan(second))) &&
           lua_isinteger(L, -1) == lua_isinteger(L, -2) && !signbit(first) == !signbit(second);
}

/* (facts, their length, entries to pass over) gives the number of entries before the first fact
 * that no longer holds, or nothing. Each fact is four entries: what, a holder, a key and a value.
 */
UNGUARDED_BINDING(broken_fact) {
    const lua_Integer length = lua_tointeger(L, 2);
    luaL_checktype(L, 1, LUA_TTABLE);
    for (lua_Integer k = lua_tointeger(L, 3); k < length; k += 4) {
        lua_settop(L, 1);
        for (int part = 1; part <= 3; part++) lua_rawgeti(L, 1, k + part);
        push_present(L, lua_tointeger(L, 2));
        lua_rawgeti(L, 1, k + 4);
        if (are_same(L)) continue;
        lua_pushinteger(L, k);
        return 1;
    }
    return 0;
}
