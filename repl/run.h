/* Running Lua code on the user's behalf: errors, warnings and Ctrl-C. */
#ifndef RILLE_REPL_RUN_H
#define RILLE_REPL_RUN_H

#include <lua.h>

/* The program's exit codes. The last two are the shell's custom for Ctrl-C and SIGTERM. */
typedef enum {
    SUCCEEDED = 0,
    FAILED = 1,
    MISUSED = 2,
    INTERRUPTED = 130,
    TERMINATED = 143
} outcome;

void run_prepare(lua_State *L);

/* Calls the result of luaL_load*, which lies under `arguments` values and may be an error. It
 * leaves the results, and prints any error. After SIGTERM it exits. */
outcome run_loaded(lua_State *L, int load_status, int arguments);

#endif
