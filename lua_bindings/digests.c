/* Digests of values and of files, and telling a sweep which files its points load. */
#include "packets.h"
#include "sweep/digest.h"

static const char load_listener; /* its address is the registry's key */

const char *check_loaded_path(lua_State *L, int index) {
    const char *path = check_path(L, index);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &load_listener) == LUA_TFUNCTION) {
        lua_pushvalue(L, index);
        lua_call(L, 1, 1);
    }
    lua_pop(L, 1);
    return path;
}

/* (function), which is then called with the path of each file before that is read. */
static int core_on_load(lua_State *L) {
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &load_listener);
    return 0;
}

/* (a list of plain values, or an array) */
static int core_digest(lua_State *L) {
    rille_digest digest;
    rille_error err;
    if (to_array(L, 1))
        check(L, rille_digest_array(check_array(L, 1), &digest, &err), &err);
    else
        digest = rille_digest_bytes(check_packed(L, 1));
    lua_pushstring(L, digest.text);
    return 1;
}

static int core_digest_file(lua_State *L) {
    rille_digest digest;
    rille_error err;
    check(L, rille_digest_file(check_path(L, 1), &digest, &err), &err);
    lua_pushstring(L, digest.text);
    return 1;
}

/* (path) gives its stamp and when it was last written, as sweep/digest.h defines them. */
static int core_stamp_file(lua_State *L) {
    rille_digest stamp;
    double written = 0;
    rille_error err;
    check(L, rille_stamp_file(check_path(L, 1), &stamp, &written, &err), &err);
    lua_pushstring(L, stamp.text);
    lua_pushnumber(L, written);
    return 2;
}

static int core_next_file_time(lua_State *L) {
    lua_pushnumber(L, rille_next_file_time());
    return 1;
}

void open_digests(lua_State *L) {
    set_guarded(L, (luaL_Reg[]){{"on_load", core_on_load},
                                {"digest", core_digest},
                                {"digest_file", core_digest_file},
                                {"stamp_file", core_stamp_file},
                                {"next_file_time", core_next_file_time},
                                {NULL}});
}
