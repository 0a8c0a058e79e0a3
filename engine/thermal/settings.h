/* The thermal options as a structure, and the constants of their choices. */
#ifndef RILLE_THERMAL_SETTINGS_H
#define RILLE_THERMAL_SETTINGS_H

#include "thermal/loop.h"

#define RILLE_MODULE thermal
#define RILLE_ROWS "thermal/options.def"
#include "core/settings_template.h"

/* module.c */

/* The defaults, overwritten by the options, which must all be in the group. */
rille_status rille_thermal_settings_read(const char *group, const rille_options *options,
                                         rille_thermal_settings *settings, rille_error *err);

#endif
