/* The options of spectral databases as a structure, and the constants of their choices. */
#ifndef RILLE_SPECTRAL_SETTINGS_H
#define RILLE_SPECTRAL_SETTINGS_H

#include "rille/spectral.h"

#define RILLE_MODULE spectral
#define RILLE_ROWS "spectral/options.def"
#include "core/settings_template.h"

/* The defaults, overwritten by the options, which must all be in the group. */
static inline rille_status rille_spectral_settings_read(const char *group,
                                                        const rille_options *options,
                                                        rille_spectral_settings *settings,
                                                        rille_error *err) {
    return rille_settings_fill(&rille_spectral_module, group, options, settings, err);
}

#endif
