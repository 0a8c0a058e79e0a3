/* Ctrl-C and SIGTERM while Lua or the engine runs. */
#ifndef RILLE_REPL_INTERRUPT_H
#define RILLE_REPL_INTERRUPT_H

#include <lua.h>
#include <stdbool.h>

void interrupt_prepare(lua_State *L);
/* From now on no Ctrl-C ends the program: neither a second one while a call runs, nor one between
 * inputs, while the prompt waits for a GPU or collects garbage. */
void interrupt_spare_prompt(void);
/* The handler of both signals. */
void interrupt_handle(int number);
/* Whether SIGTERM has come. */
bool interrupt_is_final(void);

#endif
