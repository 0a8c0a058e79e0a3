/* The sparse solvers' options as a structure, and the constants of their choices. */
#ifndef RILLE_SPARSE_SETTINGS_H
#define RILLE_SPARSE_SETTINGS_H

#include "rille/solver.h"

#define RILLE_MODULE sparse
#define RILLE_ROWS "sparse/options.def"
#include "core/settings_template.h"

#endif
