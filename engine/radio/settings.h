/* The options for averaging as a structure. */
#ifndef RILLE_RADIO_SETTINGS_H
#define RILLE_RADIO_SETTINGS_H

#define RILLE_MODULE radio
#define RILLE_ROWS "radio/options.def"
#include "core/settings_template.h"

#endif
