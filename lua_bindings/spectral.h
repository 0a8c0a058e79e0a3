/* What the bindings of series share with those of crystals. */
#ifndef RILLE_LUA_SPECTRAL_H
#define RILLE_LUA_SPECTRAL_H

#include "bindings.h"

rille_series *check_series(lua_State *L, int index);
rille_lookup_opts check_lookup_opts(lua_State *L, int table);
void push_lookup_report(lua_State *L, rille_lookup_report report);

#endif
