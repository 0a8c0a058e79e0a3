/* Lists and arrays as bytes. */
#include "packets.h"
#include "core/array.h"
#include "core/hash.h"

#define PACKET "rille.packet"

STRUCT_TYPE(PACKET, rille_packet_clear)

rille_packet *push_packet(lua_State *L) {
    rille_packet *packet = push_object(L, PACKET, sizeof *packet);
    lua_toclose(L, -1);
    return packet;
}

static rille_packed_value bytes_of(lua_State *L, const rille_array *array) {
    if (!rille_array_is_contiguous(array) || !rille_context_is_host(array->context))
        fail(L, "only a contiguous array on the CPU can be packed");
    return (rille_packed_value){RILLE_PACKED_BLOB, {rille_array_bytes(array)}, array->data};
}

/* Of the value on top of the stack, which it pops. The list keeps any string or array alive. */
static rille_packed_value take_value(lua_State *L) {
    rille_packed_value value = {lua_toboolean(L, -1) ? RILLE_PACKED_TRUE : RILLE_PACKED_NULL};
    const int top = lua_gettop(L), type = lua_type(L, top);
    if (lua_isinteger(L, top)) {
        value = (rille_packed_value){RILLE_PACKED_INTEGER, .integer = lua_tointeger(L, top)};
    } else if (type == LUA_TNUMBER) {
        value = (rille_packed_value){RILLE_PACKED_REAL, .real = lua_tonumber(L, top)};
    } else if (type == LUA_TUSERDATA) {
        value = bytes_of(L, check_array(L, top));
    } else if (type != LUA_TBOOLEAN) {
        size_t size;
        if (type == LUA_TTABLE) lua_rawgeti(L, top, 1);
        luaL_checktype(L, -1, LUA_TSTRING);
        value.kind = type == LUA_TTABLE ? RILLE_PACKED_BLOB : RILLE_PACKED_TEXT;
        value.bytes = lua_tolstring(L, -1, &size);
        value.size = (int64_t)size;
    }
    lua_settop(L, top - 1);
    return value;
}

rille_span check_packed(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    rille_packet *packet = push_packet(L);
    for (lua_Integer k = 1; lua_rawgeti(L, index, k) != LUA_TNIL; k++)
        CALL(L, rille_packet_put, packet, take_value(L));
    lua_pop(L, 1);
    return (rille_span){packet->bytes ? packet->bytes : "", packet->size};
}

void push_unpacked(lua_State *L, const rille_packet *packet) {
    rille_span rest = {packet->bytes, packet->size};
    lua_Integer count = 0;
    lua_newtable(L);
    for (rille_packed_value value; rille_span_take(&rest, &value); lua_rawseti(L, -2, ++count)) {
        if (value.kind == RILLE_PACKED_INTEGER)
            lua_pushinteger(L, value.integer);
        else if (value.kind == RILLE_PACKED_REAL)
            lua_pushnumber(L, value.real);
        else if (value.kind >= RILLE_PACKED_TEXT)
            lua_pushlstring(L, value.bytes, value.size);
        else
            lua_pushboolean(L, value.kind == RILLE_PACKED_TRUE);
    }
}

/* (array, most_bytes) gives its elements in row-major order, or nothing if they are more. */
BINDING(to_bytes) {
    const rille_array *array = check_array(L, 1);
    const int64_t size = rille_array_size(array) * rille_dtype_size(rille_array_dtype(array));
    if (size > check_integer(L, 2, "the limit")) return 0;
    rille_packet *packet = push_packet(L);
    char *room;
    CALL(L, rille_packet_grow, packet, size, &room);
    CALL(L, rille_array_to_host, check_array(L, 1), room);
    lua_pushlstring(L, room, size);
    return 1;
}

/* (bytes, dtype, shape, device) */
BINDING(from_bytes) {
    lua_settop(L, 4);
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    const rille_dtype dtype = check_dtype(L, 2);
    const rille_shape shape = check_shape(L, 3);
    double expected = rille_dtype_size(dtype);
    for (int axis = 0; axis < shape.rank; axis++) expected *= (double)shape.length[axis];
    if (expected != (double)size) fail(L, "an array's bytes do not fit its shape");
    rille_array **box = push_array(L);
    CALL(L, rille_array_from_host, check_context(L, 4), dtype, shape, bytes, box);
    return 1;
}

UNGUARDED_BINDING(hash) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    lua_pushinteger(L, (lua_Integer)rille_hash(RILLE_HASH_START, bytes, size));
    return 1;
}
