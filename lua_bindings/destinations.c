/* What lua/rille/files/saving.lua needs to know of a file that a save would replace. */
#include "bindings.h"
#include "io/file.h"
#include <sys/stat.h>
#include <sys/xattr.h>

static const char mark_name[] = "user.rille.origin";

/* (path) gives "size:time of change" and any mark, or nothing unless it is a regular file. */
static int core_file_state(lua_State *L) {
    const char *path = check_path(L, 1);
    struct stat facts;
    char mark[256];
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return 0;
    lua_pushfstring(L, "%I:%I.%I", (lua_Integer)facts.st_size, (lua_Integer)facts.st_mtim.tv_sec,
                    (lua_Integer)facts.st_mtim.tv_nsec);
    const ssize_t length = getxattr(path, mark_name, mark, sizeof mark);
    if (length < 0) return 1;
    lua_pushlstring(L, mark, length);
    return 2;
}

/* (path, mark). Not every file system keeps one, and a save is whole without it. */
static int core_mark_file(lua_State *L) {
    size_t length;
    const char *mark = luaL_checklstring(L, 2, &length);
    setxattr(check_path(L, 1), mark_name, mark, length, 0);
    return 0;
}

/* (path) gives the first bytes, unpacked if they are gzipped. They tell a file's format. */
static int core_file_start(lua_State *L) {
    char start[8192];
    lua_pushlstring(L, start, rille_file_peek(check_path(L, 1), start, sizeof start));
    return 1;
}

void open_destinations(lua_State *L) {
    set_guarded(L, (luaL_Reg[]){{"file_state", core_file_state},
                                {"file_start", core_file_start},
                                {"mark_file", core_mark_file},
                                {NULL}});
}
