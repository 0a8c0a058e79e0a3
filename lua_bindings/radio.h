/* Reading the radio module's Lua tables, for the sciences that stand on it. */
#ifndef RILLE_LUA_RADIO_H
#define RILLE_LUA_RADIO_H

#include "bindings.h"

/* Borrows the arrays in a table's fields, so take it last. */
rille_visibilities check_visibilities(lua_State *L, int index);
/* From the fields product and autocorrelations of a table of checked options. */
rille_sample_opts check_sample_opts(lua_State *L, int index);

/* From {sources, directions, ra, dec, channel_width}, where each source has its `direction` beside
 * it in the list `direction_of`. It pushes the owner of the components. */
rille_prediction check_prediction(lua_State *L, int index);

#endif
