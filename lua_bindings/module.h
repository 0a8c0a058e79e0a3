/* The entry that `require "rille"` calls. */
#ifndef RILLE_LUA_MODULE_H
#define RILLE_LUA_MODULE_H

#include "rille/status.h"
#include <lua.h>

/* The chunk names of Rille's own Lua files start with this, after Lua's "=". */
#define RILLE_LUA_SOURCE "[rille] "

RILLE_API int luaopen_rille(lua_State *L);

#endif
