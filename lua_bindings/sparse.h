/* What the bindings of sparse matrices and of their solvers share. */
#ifndef RILLE_LUA_SPARSE_H
#define RILLE_LUA_SPARSE_H

#include "bindings.h"

#define SPARSE "rille.sparse_handle"

#endif
