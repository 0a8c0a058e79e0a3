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

static int core_clock(lua_State *L) {
    lua_pushnumber(L, rille_clock());
    return 1;
}

static int core_sync_all(lua_State *L) {
    rille_error err;
    check(L, rille_sync_all(&err), &err);
    return 0;
}

static int core_progress(lua_State *L) {
    rille_error err;
    check(L,
          rille_progress_report(NULL, check_string(L, 1, "the label"),
                                check_integer(L, 2, "the count"), check_integer(L, 3, "the total"),
                                &err),
          &err);
    return 0;
}

static int release_matches(lua_State *L) {
    glob_t *matches = luaL_checkudata(L, 1, MATCHES);
    globfree(matches);
    *matches = (glob_t){0};
    return 0;
}

static int core_glob(lua_State *L) {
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
static int core_mkdir(lua_State *L) {
    const char *path = check_path(L, 1);
    struct stat facts;
    const int cause = mkdir(path, 0777) == 0 ? 0 : errno;
    if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        fail(L, "%s: %s", path, cause == EEXIST ? "a file has that name" : strerror(cause));
    return 0;
}

static int core_is_folder(lua_State *L) {
    struct stat facts;
    lua_pushboolean(L, stat(check_path(L, 1), &facts) == 0 && S_ISDIR(facts.st_mode));
    return 1;
}

/* Gives the machine's name and the current folder. */
static int core_host(lua_State *L) {
    char name[HOST_NAME_MAX + 1] = "", folder[PATH_MAX];
    gethostname(name, HOST_NAME_MAX);
    lua_pushstring(L, name);
    lua_pushstring(L, getcwd(folder, sizeof folder));
    return 2;
}

/* core.stop_reasons says of each reason, by its name, whether it is a success. */
static void set_stop_reasons(lua_State *L) {
    lua_newtable(L);
    for (rille_stop stop = 0; stop < RILLE_STOP_REASONS; stop++) {
        lua_pushboolean(L, rille_stop_is_success(stop));
        lua_setfield(L, -2, rille_stop_name(stop));
    }
    lua_setfield(L, -2, "stop_reasons");
}

void open_system(lua_State *L) {
    set_stop_reasons(L);
    define_type(L, MATCHES, release_matches);
    luaL_setfuncs(L, (luaL_Reg[]){{"clock", core_clock}, {NULL}}, 0);
    set_guarded(L, (luaL_Reg[]){{"sync_all", core_sync_all},
                                {"progress", core_progress},
                                {"glob", core_glob},
                                {"mkdir", core_mkdir},
                                {"is_folder", core_is_folder},
                                {"host", core_host},
                                {NULL}});
}
