/* What the bindings of sparse matrices and of their solvers share. */
#ifndef RILLE_LUA_SPARSE_H
#define RILLE_LUA_SPARSE_H

#include "bindings.h"

/* What the handle of a type holds. One that has been freed is an error. */
void *check_handle(lua_State *L, int index, const char *type);

#define SPARSE "rille.sparse_handle"

#endif
