/* The solver's options as a structure, and the constants of their choices. */
#ifndef RILLE_GAINS_SETTINGS_H
#define RILLE_GAINS_SETTINGS_H

#include "rille/gains.h"

#define RILLE_MODULE gains
#define RILLE_ROWS "gains/options.def"
#include "core/settings_template.h"

#endif
