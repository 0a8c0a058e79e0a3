/* Ctrl-C and SIGTERM while Lua or the engine runs. */
#ifndef RILLE_REPL_INTERRUPT_H
#define RILLE_REPL_INTERRUPT_H

#include <lua.h>
#include <stdbool.h>

void interrupt_prepare(lua_State *L);
/* The handler of both signals. */
void interrupt_handle(int number);
/* Whether SIGTERM has come. */
bool interrupt_is_final(void);

#endif
