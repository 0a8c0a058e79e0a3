/* Packets for the bindings of stores and teams. */
#ifndef RILLE_LUA_PACKETS_H
#define RILLE_LUA_PACKETS_H

#include "bindings.h"
#include "sweep/packet.h"

/* Pushes the owner of an empty packet, whose bytes are freed when the function returns. */
rille_packet *push_packet(lua_State *L);
/* Packs a list. False is null. A list of one string is a blob, and so is a contiguous array on the
 * CPU. It pushes the owner. */
rille_span check_packed(lua_State *L, int index);
/* Pushes a list, in which texts and blobs are strings. */
void push_unpacked(lua_State *L, const rille_packet *packet);

#endif
