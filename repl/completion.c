#include "completion.h"
#include "core/portable.h"
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <readline/readline.h>

static lua_State *lua;
static int completer;
static const char *earlier_lines = "";

void completion_set_earlier_lines(const char *text) { earlier_lines = text; }

/* Takes the word, and gives the list of what it may become, or nil for the names of files. */
static int ask_lua(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, completer);
    lua_pushstring(L, earlier_lines);
    lua_pushlstring(L, rl_line_buffer, rl_point);
    lua_concat(L, 2);
    lua_pushstring(L, lua_touserdata(L, 1));
    lua_call(L, 2, 1);
    return 1;
}

static char *next_candidate(RILLE_UNUSED const char *word, int state) {
    static int place;
    place = state == 0 ? 1 : place + 1;
    const bool found = lua_rawgeti(lua, -1, place) == LUA_TSTRING;
    char *candidate = found ? strdup(lua_tostring(lua, -1)) : NULL;
    lua_pop(lua, 1);
    return candidate;
}

static char **complete(const char *word, RILLE_UNUSED int start, RILLE_UNUSED int end) {
    lua_pushcfunction(lua, ask_lua);
    lua_pushlightuserdata(lua, (void *)word);
    const bool answered = lua_pcall(lua, 1, 1, 0) == LUA_OK;
    rl_attempted_completion_over = !answered || !lua_isnil(lua, -1);
    rl_completion_append_character = '\0';
    char **matches = lua_istable(lua, -1) ? rl_completion_matches(word, next_candidate) : NULL;
    lua_pop(lua, 1);
    return matches;
}

static int indent_or_complete(int count, int key) {
    if ((int)strspn(rl_line_buffer, " \t") < rl_point) return rl_complete(count, key);
    rl_insert_text("  ");
    return 0;
}

/* Without this, Readline would take the first slash of a quoted path for a break between words. */
static int is_quoted(char *line, int index) {
    char quote = '\0';
    for (int k = 0; k < index; k++)
        if (line[k] == quote)
            quote = '\0';
        else if (!quote && strchr(rl_completer_quote_characters, line[k]))
            quote = line[k];
    return quote != '\0';
}

void completion_start(lua_State *L) {
    lua = L;
    completer = luaL_ref(L, LUA_REGISTRYINDEX);
    rl_attempted_completion_function = complete;
    rl_completer_word_break_characters = " \t\n\"'+-*/%^#&~|<>=(){}[];:,.?";
    rl_completer_quote_characters = "\"'";
    rl_char_is_quoted_p = is_quoted;
    rl_variable_bind("show-all-if-ambiguous", "on");
    rl_bind_key_in_map('\t', indent_or_complete, emacs_standard_keymap);
    rl_bind_key_in_map('\t', indent_or_complete, vi_insertion_keymap);
}
