#include "run.h"
#include "colour.h"
#include "interrupt.h"
#include "module.h"
#include "progress.h"
#include "sweep/team.h"
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_TRACE = 12 };

static void print_warning(void *mid_message, const char *piece, int continued) {
    static bool silenced;
    bool *started = mid_message;
    if (!*started && !continued && *piece == '@') {
        if (strcmp(piece, "@off") == 0 || strcmp(piece, "@on") == 0) silenced = piece[2] == 'f';
        return;
    }
    progress_erase();
    if (!silenced)
        fprintf(stderr, "%s%s%s", *started ? "" : "warning: ", piece, continued ? "" : "\n");
    *started = continued;
}

void run_prepare(lua_State *L) {
    static bool mid_message;
    lua_setwarnf(L, print_warning, &mid_message);
    if (!rille_team_place().is_worker) progress_start(L);
}

/* Adds the user's own calls to the message, unless it already names the only one. */
static int add_callers(lua_State *L) {
    const char *message = luaL_tolstring(L, 1, NULL);
    lua_Debug frame;
    for (int level = 1, shown = 0; shown < DEEPEST_TRACE && lua_getstack(L, level, &frame);
         level++) {
        lua_getinfo(L, "Sl", &frame);
        if (frame.currentline <= 0 || strstr(frame.source, RILLE_LUA_SOURCE) == frame.source + 1)
            continue;
        const char *place = lua_pushfstring(L, "%s:%d", frame.short_src, frame.currentline);
        const bool named = shown++ == 0 && strncmp(message, place, strlen(place)) == 0;
        if (!named) lua_pushfstring(L, "%s\n  from %s", lua_tostring(L, -2), place);
        if (!named) lua_replace(L, -3);
        lua_pop(L, 1);
        message = lua_tostring(L, -1);
    }
    return 1;
}

static outcome report(lua_State *L, outcome result) {
    fflush(stdout);
    const char *message = lua_isstring(L, -1) ? lua_tostring(L, -1) : "an error that has no text";
    fputs(has_colour(STDERR_FILENO) ? "\033[31m" : "", stderr);
    /* A message may quote a file, which must not be able to command the terminal. */
    for (const unsigned char *at = (const unsigned char *)message; *at; at++)
        fputc(*at < ' ' && *at != '\n' && *at != '\t' ? '?' : *at, stderr);
    fputs(has_colour(STDERR_FILENO) ? "\033[0m\n" : "\n", stderr);
    lua_pop(L, 1);
    return result;
}

static outcome run_call(lua_State *L, int arguments) {
    const int handler = lua_gettop(L) - arguments;
    const struct sigaction stopping = {.sa_handler = interrupt_handle};
    struct sigaction usual[2];
    lua_pushcfunction(L, add_callers);
    lua_insert(L, handler);
    sigaction(SIGINT, &stopping, &usual[0]);
    sigaction(SIGTERM, &stopping, &usual[1]);
    const int status = lua_pcall(L, arguments, LUA_MULTRET, handler);
    sigaction(SIGINT, &usual[0], NULL);
    sigaction(SIGTERM, &usual[1], NULL);
    const bool interrupted = rille_interrupt_pending(NULL);
    const outcome result = interrupted ? INTERRUPTED : status == LUA_OK ? SUCCEEDED : FAILED;
    rille_interrupt_set(NULL, false);
    progress_reset();
    lua_remove(L, handler);
    if (interrupted && rille_team_place().is_worker) exit(INTERRUPTED); /* the dealer tells of it */
    if (status != LUA_OK) report(L, result);
    if (interrupt_is_final()) exit(TERMINATED);
    return result;
}

outcome run_loaded(lua_State *L, int load_status, int arguments) {
    if (load_status == LUA_OK) return run_call(L, arguments);
    lua_pop(L, arguments);
    return report(L, FAILED);
}
