/* Plain values between Lua and the engine: numbers, complex scalars, names and shapes. */
#include "bindings.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

void *push_object(lua_State *L, const char *type, size_t size) {
    void *object = memset(lua_newuserdatauv(L, size, 1), 0, size);
    luaL_setmetatable(L, type);
    return object;
}

void *check_handle(lua_State *L, int index, const char *type) {
    void *handle = *(void **)luaL_checkudata(L, index, type);
    if (!handle) fail(L, "the object has been freed");
    return handle;
}

const char *kind_of(lua_State *L, int index) {
    const char *kind = luaL_typename(L, index);
    if (luaL_getmetafield(L, index, "__name") == LUA_TNIL) return kind;
    const char *name = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
    lua_pop(L, 1); /* the metatable keeps the name alive */
    return strncmp(name, "rille.", 6) == 0 ? name + 6 : kind;
}

bool is_plain_table(lua_State *L, int index) {
    return lua_istable(L, index) && strcmp(kind_of(L, index), "table") == 0;
}

const char *describe(lua_State *L, int index) {
    const int type = lua_type(L, index);
    if (type == LUA_TNONE) return "nil";
    if (type == LUA_TNIL || type == LUA_TBOOLEAN || type == LUA_TNUMBER)
        return luaL_tolstring(L, index, NULL);
    if (type == LUA_TSTRING && lua_rawlen(L, index) <= 40)
        return lua_pushfstring(L, "'%s'", lua_tostring(L, index));
    const char *kind = kind_of(L, index);
    if (strcmp(kind, "traced") == 0)
        return "a traced value; inside rille.fuse, only element-wise functions take those";
    if (type == LUA_TSTRING)
        return lua_pushfstring(L, "a string of %I bytes", (lua_Integer)lua_rawlen(L, index));
    const char *article = *kind && kind[strlen(kind) - 1] == 's' ? ""
                          : strchr("aeio", *kind)                ? "an "
                                                                 : "a ";
    return luaL_gsub(L, lua_pushfstring(L, "%s%s", article, kind), "_", " ");
}

void fail_type(lua_State *L, int index, const char *what, const char *expected) {
    fail(L, "%s must be %s, not %s", what, expected, describe(L, lua_absindex(L, index)));
}

/* Whole floats count, since 2^10 and 4/2 are floats. Strings do not. */
int64_t check_integer(lua_State *L, int index, const char *what) {
    int whole = 0;
    const lua_Integer value =
        lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &whole) : 0;
    if (!whole) fail_type(L, index, what, "a whole number");
    return value;
}

int check_small(lua_State *L, int index, const char *what) {
    const int64_t value = check_integer(L, index, what);
    if (value <= INT_MIN || value >= INT_MAX)
        fail(L, "%s cannot be as large as %lld", what, (long long)value);
    return (int)value;
}

double check_number(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TNUMBER) fail_type(L, index, what, "a number");
    return lua_tonumber(L, index);
}

const char *check_string(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TSTRING) fail_type(L, index, what, "a string");
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    if (strlen(text) != length) fail(L, "%s cannot contain a zero byte", what);
    return text;
}

const char *check_path(lua_State *L, int index) {
    const char *path = check_string(L, index, "the path"), *home = getenv("HOME");
    if (!home || path[0] != '~' || (path[1] && path[1] != '/')) return path;
    path = lua_pushfstring(L, "%s%s", home, path + 1);
    lua_replace(L, index);
    return path;
}

int check_choice(lua_State *L, int index, const char *what, const char *const *names) {
    const char *name = check_string(L, index, what);
    char list[256] = "";
    for (int k = 0; names[k]; k++) {
        if (strcmp(names[k], name) == 0) return k;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", k ? ", " : "", names[k]);
    }
    fail(L, "unknown %s '%.40s' (choose from %s)", what, name, list);
}

rille_dtype check_dtype(lua_State *L, int index) {
    const char *names[RILLE_DTYPE_COUNT + 1] = {NULL};
    for (int dtype = 0; dtype < RILLE_DTYPE_COUNT; dtype++) names[dtype] = rille_dtype_name(dtype);
    return check_choice(L, index, "dtype", names);
}

rille_shape check_shape(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER)
        return (rille_shape){1, {check_integer(L, index, "a length")}};
    if (!is_plain_table(L, index)) fail_type(L, index, "a shape", "a list of lengths");
    const lua_Unsigned rank = lua_rawlen(L, index);
    if (rank > RILLE_MAX_RANK) fail(L, "an array has at most %d axes", RILLE_MAX_RANK);
    rille_shape shape = {(int)rank};
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const lua_Integer axis = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
        if (axis < 1 || axis > shape.rank)
            fail(L,
                 "a shape holds only lengths, not the key %s; options go in a table of their own",
                 describe(L, lua_absindex(L, -2)));
        shape.length[axis - 1] = check_integer(L, -1, "a length");
    }
    return shape;
}

void push_shape(lua_State *L, rille_shape shape) {
    lua_createtable(L, shape.rank, 0);
    for (int axis = 0; axis < shape.rank; axis++) {
        lua_pushinteger(L, shape.length[axis]);
        lua_rawseti(L, -2, axis + 1);
    }
}

void push_numbers(lua_State *L, const double *numbers, int count) {
    lua_createtable(L, count, 0);
    for (int k = 0; k < count; k++) {
        lua_pushnumber(L, numbers[k]);
        lua_rawseti(L, -2, k + 1);
    }
}

bool to_scalar(lua_State *L, int index, rille_scalar *value) {
    const int type = lua_type(L, index);
    const rille_scalar *pair = type == LUA_TUSERDATA ? luaL_testudata(L, index, COMPLEX) : NULL;
    if (pair)
        *value = *pair;
    else if (lua_isinteger(L, index))
        *value = rille_scalar_integer(lua_tointeger(L, index));
    else if (type == LUA_TNUMBER)
        *value = rille_scalar_real(lua_tonumber(L, index));
    else if (type == LUA_TBOOLEAN)
        *value = rille_scalar_boolean(lua_toboolean(L, index));
    else
        return false;
    return true;
}

rille_scalar check_scalar(lua_State *L, int index, const char *what) {
    rille_scalar value;
    if (!to_scalar(L, index, &value)) fail_type(L, index, what, "a number");
    return value;
}

void push_scalar(lua_State *L, rille_scalar value) {
    switch (value.kind) {
    case RILLE_KIND_BOOLEAN: lua_pushboolean(L, (int)value.integer); break;
    case RILLE_KIND_INTEGER: lua_pushinteger(L, value.integer); break;
    case RILLE_KIND_REAL: lua_pushnumber(L, value.re); break;
    default: *(rille_scalar *)push_object(L, COMPLEX, sizeof value) = value;
    }
}

void set_number(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void set_integer(lua_State *L, const char *key, int64_t value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void set_numbers(lua_State *L, const char *key, const double *numbers, int count) {
    push_numbers(L, numbers, count);
    lua_setfield(L, -2, key);
}

void set_array(lua_State *L, const char *key, const rille_array *array) {
    push_shared(L, array);
    lua_setfield(L, -2, key);
}

static int complex_index(lua_State *L) {
    const rille_scalar *value = luaL_checkudata(L, 1, COMPLEX);
    const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    if (strcmp(key, "re") != 0 && strcmp(key, "im") != 0) return 0;
    lua_pushnumber(L, *key == 'r' ? value->re : value->im);
    return 1;
}

static int complex_equal(lua_State *L) {
    const rille_scalar *a = luaL_testudata(L, 1, COMPLEX), *b = luaL_testudata(L, 2, COMPLEX);
    lua_pushboolean(L, a && b && a->re == b->re && a->im == b->im);
    return 1;
}

UNGUARDED_BINDING(kind) {
    lua_settop(L, 1);
    lua_pushstring(L, kind_of(L, 1));
    return 1;
}

UNGUARDED_BINDING(describe) {
    lua_pushstring(L, describe(L, 1));
    return 1;
}

UNGUARDED_BINDING(metatable) {
    lua_getfield(L, LUA_REGISTRYINDEX, lua_pushfstring(L, "rille.%s", luaL_checkstring(L, 1)));
    return 1;
}

void open_values(lua_State *L) {
    luaL_newmetatable(L, COMPLEX);
    luaL_setfuncs(L, (luaL_Reg[]){{"__index", complex_index}, {"__eq", complex_equal}, {NULL}}, 0);
    lua_pop(L, 1);
    push_scalar(L, rille_scalar_complex(0, 1));
    lua_setfield(L, -2, "i");
    set_string(L, "version", rille_version());
}
