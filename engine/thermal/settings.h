/* The thermal options as a structure, and the constants of their choices. */
#ifndef RILLE_THERMAL_SETTINGS_H
#define RILLE_THERMAL_SETTINGS_H

#include "thermal/loop.h"

#define RILLE_MODULE thermal
#define RILLE_ROWS "thermal/options.def"
#include "core/settings_template.h"

#endif
