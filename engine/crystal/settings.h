/* The options of crystals as a structure, and the constants of their choices. */
#ifndef RILLE_CRYSTAL_SETTINGS_H
#define RILLE_CRYSTAL_SETTINGS_H

#include "crystal/run.h"

#define RILLE_MODULE crystal
#define RILLE_ROWS "crystal/options.def"
#include "core/settings_template.h"

/* material.c. The defaults, overwritten by the options, which must all be in the group. */
rille_status rille_material_read(const char *group, const rille_options *options,
                                 rille_crystal_settings *settings, rille_material *material,
                                 rille_error *err);

#endif
