/* Tab, between Readline and prompt/completion.lua. */
#ifndef RILLE_REPL_COMPLETION_H
#define RILLE_REPL_COMPLETION_H

#include <lua.h>

/* Pops the Lua function that completes. */
void completion_start(lua_State *L);
/* The finished lines of the input that is being typed. The caller keeps the text alive. */
void completion_set_earlier_lines(const char *text);

#endif
