/* Ctrl-C while Lua or the engine runs. */
#ifndef RILLE_REPL_INTERRUPT_H
#define RILLE_REPL_INTERRUPT_H

#include <lua.h>

void interrupt_prepare(lua_State *L);
/* The handler of SIGINT. */
void interrupt_handle(int number);

#endif
