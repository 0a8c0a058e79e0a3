/* What lua/rille/files/saving.lua needs to know of a file that a save would replace. */
#include "bindings.h"
#include "io/file.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define TURN "rille.turn"

enum { NAP = 1000 /* microseconds */, MOST_NAPS = 60000 };

static const char mark_name[] = "user.rille.origin";

/* (path) gives "size:time of change" and any mark, or nothing unless it is a regular file. */
BINDING(file_state) {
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
BINDING(mark_file) {
    size_t length;
    const char *mark = luaL_checklstring(L, 2, &length);
    setxattr(check_path(L, 1), mark_name, mark, length, 0);
    return 0;
}

/* (path) gives the first bytes, unpacked if they are gzipped. They tell a file's format. */
BINDING(file_start) {
    char start[8192];
    lua_pushlstring(L, start, rille_file_peek(check_path(L, 1), start, sizeof start));
    return 1;
}

/* The signature lies at 0, or after a user block of 512, 1024, 2048... bytes. Else -1. */
static int64_t find_hdf5(int file) {
    char start[8];
    for (int64_t at = 0; at < 1LL << 40; at = at ? 2 * at : 512) {
        if (pread(file, start, sizeof start, at) != sizeof start) break;
        if (memcmp(start, "\x89HDF\r\n\x1a\n", sizeof start) == 0) return at;
    }
    return -1;
}

/* (path) gives the size of an HDF5 file's user block, or nil for any other file. */
BINDING(hdf5_start) {
    const int file = open(check_path(L, 1), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const int64_t start = file < 0 ? -1 : find_hdf5(file);
    if (file >= 0) close(file);
    if (start < 0)
        luaL_pushfail(L);
    else
        lua_pushinteger(L, start);
    return 1;
}

/* (path) gives what a symbolic link holds, or nil. */
BINDING(read_link) {
    char target[PATH_MAX];
    const ssize_t length = readlink(check_path(L, 1), target, sizeof target);
    if (length < 0)
        luaL_pushfail(L);
    else
        lua_pushlstring(L, target, length);
    return 1;
}

/* Its descriptor plus one, so that a zeroed turn is none. */
OBJECT_TYPE(TURN) {
    int *turn = luaL_checkudata(L, 1, TURN);
    if (*turn > 0) close(*turn - 1);
    *turn = 0;
    return 0;
}

/* (path) waits until no other process has its turn in that file's folder, and gives this one's,
 * which lasts until it is closed. Where folders cannot be locked, nobody waits. */
BINDING(take_turn) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", check_path(L, 1));
    int *turn = push_object(L, TURN, sizeof *turn);
    *turn = 1 + open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int naps = 0;
         naps < MOST_NAPS && flock(*turn - 1, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         naps++) {
        CALL(L, rille_interrupt_check, NULL);
        usleep(NAP);
    }
    return 1;
}
