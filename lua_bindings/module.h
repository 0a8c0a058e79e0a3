/* The entry that `require "rille"` calls. */
#ifndef RILLE_LUA_MODULE_H
#define RILLE_LUA_MODULE_H

#include "core/embedded.h"
#include "rille/status.h"
#include <lua.h>

/* The chunk names of Rille's own Lua files start with this, after Lua's "=". */
#define RILLE_LUA_SOURCE "[rille] "

RILLE_API int luaopen_rille(lua_State *L);

/* Its two steps, between which the rille program prepares for interrupts. In a worker of a sweep
 * the second never returns, so that only the dealer runs the script. */
int open_rille(lua_State *L);
int join_team(lua_State *L);

/* Lets `require` find Lua files that the build embedded, and pushes package.preload. */
void preload_embedded(lua_State *L, const rille_embedded_file *files);

#endif
