/* The prompt: read a statement or an expression, run it, print its values. */
#ifndef RILLE_REPL_PROMPT_H
#define RILLE_REPL_PROMPT_H

#include "run.h"

/* Runs until the input ends. Piped input fails if any of its statements did. */
outcome prompt_run(lua_State *L);

#endif
