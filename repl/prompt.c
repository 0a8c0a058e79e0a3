#include "prompt.h"
#include "colour.h"
#include "completion.h"
#include "history_file.h"
#include "line.h"
#include "module.h"
#include <lauxlib.h>

enum { MODULE = 1, INPUT }; /* places on the stack */

/* Readline is told which bytes take no room. */
#define GREEN(text) "\001\033[32m\002" text "\001\033[0m\002"

static bool is_unfinished(lua_State *L, int status) {
    static const char mark[] = "<eof>";
    size_t length;
    const char *message = status == LUA_ERRSYNTAX ? lua_tolstring(L, -1, &length) : NULL;
    return message && length >= strlen(mark) && strcmp(message + length - strlen(mark), mark) == 0;
}

/* Pushes the function that runs the input, or an error. */
static int compile(lua_State *L) {
    lua_getfield(L, MODULE, "compile");
    lua_pushvalue(L, INPUT);
    if (lua_pcall(L, 1, 2, 0) != LUA_OK) return LUA_ERRRUN;
    const bool compiled = lua_isfunction(L, -2);
    lua_remove(L, compiled ? -1 : -2);
    return compiled ? LUA_OK : LUA_ERRSYNTAX;
}

/* Adds a line to the input, which a syntax error follows on the stack. */
static line_result read_more(lua_State *L) {
    completion_set_earlier_lines(lua_pushfstring(L, "%s\n", lua_tostring(L, INPUT)));
    const line_result result =
        line_read(L, has_colour(STDOUT_FILENO) ? GREEN("  ...> ") : "  ...> ");
    completion_set_earlier_lines("");
    if (result == LINE_READ) {
        lua_concat(L, 2);
        lua_replace(L, INPUT);
    }
    lua_pop(L, 1);
    return result;
}

/* Leaves the compiled input, or its syntax error, on top of the stack. */
static line_result read_input(lua_State *L, int *status) {
    lua_settop(L, MODULE);
    lua_getfield(L, MODULE, "prepare");
    if (lua_pcall(L, 0, 1, 0) == LUA_OK) line_type_ahead(lua_tostring(L, -1));
    lua_pop(L, 1);
    line_result result = line_read(L, has_colour(STDOUT_FILENO) ? GREEN("rille> ") : "rille> ");
    if (result != LINE_READ) return result;
    while (result == LINE_READ && is_unfinished(L, *status = compile(L))) result = read_more(L);
    history_file_add(lua_tostring(L, INPUT));
    return result == LINE_CANCELLED ? LINE_CANCELLED : LINE_READ;
}

static void start(lua_State *L) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "prompt");
    lua_call(L, 1, 1);
    lua_insert(L, MODULE);
    line_start();
    history_file_load();
    lua_getfield(L, MODULE, "complete");
    completion_start(L);
}

outcome prompt_run(lua_State *L) {
    const bool typed = isatty(STDIN_FILENO);
    outcome overall = SUCCEEDED;
    int status = LUA_OK;
    if (typed)
        printf("Rille %s. Type ? for help; Tab completes, Ctrl-D leaves.\n", rille_version());
    start(L);
    for (line_result input; (input = read_input(L, &status)) != LINE_END;) {
        if (input == LINE_CANCELLED) continue;
        const outcome result = run_loaded(L, status, 0);
        fflush(stdout);
        if (!typed && result == INTERRUPTED) return result;
        if (!typed && result != SUCCEEDED) overall = result;
    }
    return overall;
}
