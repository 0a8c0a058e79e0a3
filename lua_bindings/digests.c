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
BINDING(on_load) {
    lua_settop(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &load_listener);
    return 0;
}

/* (a list of plain values, or an array) */
BINDING(digest) {
    rille_digest digest;
    if (to_array(L, 1))
        CALL(L, rille_digest_array, check_array(L, 1), &digest);
    else
        digest = rille_digest_bytes(check_packed(L, 1));
    lua_pushstring(L, digest.text);
    return 1;
}

BINDING(digest_file) {
    rille_digest digest;
    CALL(L, rille_digest_file, check_path(L, 1), &digest);
    lua_pushstring(L, digest.text);
    return 1;
}

/* (path) gives its stamp and when it was last written, as sweep/digest.h defines them. */
BINDING(stamp_file) {
    rille_digest stamp;
    double written = 0;
    CALL(L, rille_stamp_file, check_path(L, 1), &stamp, &written);
    lua_pushstring(L, stamp.text);
    lua_pushnumber(L, written);
    return 2;
}

BINDING(next_file_time) {
    lua_pushnumber(L, rille_next_file_time());
    return 1;
}
