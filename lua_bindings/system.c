/* What scripts need of the system and Lua lacks: a clock, folders, and the engine's progress line.
 */
#include "bindings.h"
#include "core/threads.h"
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MATCHES "rille.matches"

UNGUARDED_BINDING(clock) {
    lua_pushnumber(L, rille_clock());
    return 1;
}

BINDING(sync_all) {
    rille_error err;
    check(L, rille_sync_all(&err), &err);
    return 0;
}

BINDING(progress) {
    CALL(L, rille_progress_report, NULL, check_string(L, 1, "the label"),
         check_integer(L, 2, "the count"), check_integer(L, 3, "the total"));
    return 0;
}

OBJECT_TYPE(MATCHES) {
    glob_t *matches = luaL_checkudata(L, 1, MATCHES);
    globfree(matches);
    *matches = (glob_t){0};
    return 0;
}

BINDING(glob) {
    const char *pattern = check_string(L, 1, "the pattern");
    glob_t *matches = push_object(L, MATCHES, sizeof *matches);
    if (glob(pattern, GLOB_BRACE | GLOB_TILDE, NULL, matches) == GLOB_NOSPACE)
        fail(L, "out of host memory");
    lua_newtable(L);
    for (size_t k = 0; k < matches->gl_pathc; k++) {
        lua_pushstring(L, matches->gl_pathv[k]);
        lua_rawseti(L, -2, (lua_Integer)k + 1);
    }
    return 1;
}

/* One folder, which may be there already. */
BINDING(mkdir) {
    const char *path = check_path(L, 1);
    struct stat facts;
    const int cause = mkdir(path, 0777) == 0 ? 0 : errno;
    if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        fail(L, "%s: %s", path, cause == EEXIST ? "a file has that name" : strerror(cause));
    return 0;
}

BINDING(is_folder) {
    struct stat facts;
    lua_pushboolean(L, stat(check_path(L, 1), &facts) == 0 && S_ISDIR(facts.st_mode));
    return 1;
}

/* Gives the machine's name and the current folder. */
BINDING(host) {
    char name[HOST_NAME_MAX + 1] = "", folder[PATH_MAX];
    gethostname(name, HOST_NAME_MAX);
    lua_pushstring(L, name);
    lua_pushstring(L, getcwd(folder, sizeof folder));
    return 2;
}

/* core.stop_reasons says of each reason, by its name, whether it is a success. */
void open_system(lua_State *L) {
    lua_newtable(L);
    for (rille_stop stop = 0; stop < RILLE_STOP_REASONS; stop++) {
        lua_pushboolean(L, rille_stop_is_success(stop));
        lua_setfield(L, -2, rille_stop_name(stop));
    }
    lua_setfield(L, -2, "stop_reasons");
}
