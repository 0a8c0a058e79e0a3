/* The options of spectral databases as a structure, and the constants of their choices. */
#ifndef RILLE_SPECTRAL_SETTINGS_H
#define RILLE_SPECTRAL_SETTINGS_H

#include "rille/spectral.h"

#define RILLE_MODULE spectral
#define RILLE_ROWS "spectral/options.def"
#include "core/settings_template.h"

#endif
