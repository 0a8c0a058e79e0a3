#include "prompt.h"
#include "line.h"
#include "rille/status.h"
#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static bool is_unfinished(lua_State *L, int status) {
    static const char mark[] = "<eof>";
    size_t length;
    const char *message = status == LUA_ERRSYNTAX ? lua_tolstring(L, -1, &length) : NULL;
    return message && length >= strlen(mark) && strcmp(message + length - strlen(mark), mark) == 0;
}

static int load_text(lua_State *L, const char *prefix, const char *text) {
    const char *code = lua_pushfstring(L, "%s%s", prefix, text);
    const int status = luaL_loadbufferx(L, code, strlen(code), "=input", "t");
    lua_remove(L, -2);
    return status;
}

/* Pushes the text as an expression if it is one, or the start of one, and else as statements. */
static int compile(lua_State *L, const char *text) {
    const int as_expression = load_text(L, "return ", text);
    if (as_expression == LUA_OK) return LUA_OK;
    const bool may_become_one = is_unfinished(L, as_expression);
    const int status = load_text(L, "", text);
    const bool keep_first = status != LUA_OK && may_become_one;
    lua_remove(L, keep_first ? -1 : -2);
    return keep_first ? as_expression : status;
}

/* Leaves the compiled input, or its syntax error, alone on the stack. */
static line_result read_input(lua_State *L, int *status) {
    lua_settop(L, 0);
    line_result result = line_read(L, "rille> ");
    if (result != LINE_READ) return result;
    while (is_unfinished(L, *status = compile(L, lua_tostring(L, 1)))) {
        lua_pushliteral(L, "\n");
        if ((result = line_read(L, "  ...> ")) != LINE_READ) {
            lua_pop(L, 1);
            break;
        }
        lua_remove(L, 2);
        lua_concat(L, 3);
    }
    line_remember(lua_tostring(L, 1));
    lua_remove(L, 1);
    return result == LINE_CANCELLED ? LINE_CANCELLED : LINE_READ;
}

static outcome print_values(lua_State *L) {
    if (lua_gettop(L) == 0) return SUCCEEDED;
    luaL_checkstack(L, LUA_MINSTACK, "too many results to print");
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, -1, "rille.display");
    lua_getfield(L, -1, "show");
    lua_insert(L, 1);
    lua_pop(L, 2);
    return run_call(L, lua_gettop(L) - 1);
}

outcome prompt_run(lua_State *L) {
    const bool typed = isatty(STDIN_FILENO);
    outcome overall = SUCCEEDED;
    int status = LUA_OK;
    if (typed) printf("Rille %s, on %s. Ctrl-D leaves.\n", rille_version(), LUA_VERSION);
    line_start();
    for (line_result input; (input = read_input(L, &status)) != LINE_END;) {
        if (input == LINE_CANCELLED) continue;
        outcome result = run_loaded(L, status, 0);
        if (result == SUCCEEDED) result = print_values(L);
        fflush(stdout);
        if (!typed && result == INTERRUPTED) return result;
        if (!typed && result != SUCCEEDED) overall = result;
    }
    return overall;
}
