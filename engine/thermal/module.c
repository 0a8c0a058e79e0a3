/* The table of the thermal options, and reading them. */
#include "thermal/settings.h"

#include "core/module_template.h"

rille_status rille_thermal_settings_read(const char *group, const rille_options *options,
                                         rille_thermal_settings *settings, rille_error *err) {
    return rille_settings_fill(&rille_thermal_module, group, options, settings, err);
}
