#include "run.h"
#include "module.h"
#include "progress.h"
#include "rille/control.h"
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_TRACE = 12, GRACE = 100000 /* instructions */ };

static lua_State *running;
static lua_CFunction protected_calls[2];

static bool is_protected_call(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "f", frame);
    const lua_CFunction function = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    return function == protected_calls[0] || function == protected_calls[1];
}

/* It raises again whenever a pcall returns, so that a loop round one stops too. Code that cleans up
 * on the way gets some time to run. */
static void stop(lua_State *L, lua_Debug *event) {
    if (!rille_interrupt_pending()) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    if (event->event == LUA_HOOKRET && !is_protected_call(L, event)) return;
    lua_sethook(L, stop, LUA_MASKCOUNT | LUA_MASKRET, GRACE);
    lua_pushliteral(L, "interrupted");
    lua_error(L);
}

/* Lua allows setting a hook in a signal handler. A second Ctrl-C ends what ignores the first. */
static void on_interrupt(int number) {
    if (rille_interrupt_pending()) {
        signal(number, SIG_DFL);
        raise(number);
    }
    rille_interrupt_set(true);
    lua_sethook(running, stop, LUA_MASKCOUNT, 1); /* NOLINT(bugprone-signal-handler) */
}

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
    running = L;
    for (int k = 0; k < 2; k++) {
        lua_getglobal(L, k ? "xpcall" : "pcall");
        protected_calls[k] = lua_tocfunction(L, -1);
        lua_pop(L, 1);
    }
    lua_setwarnf(L, print_warning, &mid_message);
    progress_start();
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
    fprintf(stderr, "%s\n",
            lua_isstring(L, -1) ? lua_tostring(L, -1) : "an error that has no text");
    lua_pop(L, 1);
    return result;
}

outcome run_call(lua_State *L, int arguments) {
    const int handler = lua_gettop(L) - arguments;
    struct sigaction previous;
    lua_pushcfunction(L, add_callers);
    lua_insert(L, handler);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, &previous);
    const int status = lua_pcall(L, arguments, LUA_MULTRET, handler);
    sigaction(SIGINT, &previous, NULL);
    const bool interrupted = rille_interrupt_pending();
    rille_interrupt_set(false);
    progress_erase();
    lua_remove(L, handler);
    if (status == LUA_OK) return interrupted ? INTERRUPTED : SUCCEEDED;
    return report(L, interrupted ? INTERRUPTED : FAILED);
}

outcome run_loaded(lua_State *L, int load_status, int arguments) {
    if (load_status == LUA_OK) return run_call(L, arguments);
    lua_pop(L, arguments);
    return report(L, FAILED);
}
