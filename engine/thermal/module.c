/* The table of the thermal options, and reading them. */
#include "thermal/settings.h"

#include "core/module_template.h"

rille_status rille_thermal_settings_read(const char *group, const rille_options *options,
                                         rille_thermal_settings *settings, rille_error *err) {
    rille_settings_reset(&rille_thermal_module, settings);
    return rille_settings_read(&rille_thermal_module, group, options, settings, err);
}

rille_status rille_thermal_require(const rille_options *options, const char *name,
                                   rille_error *err) {
    return rille_options_has(options, name) ? RILLE_OK
                                            : RILLE_INVALID(err, "option '%s' is required", name);
}
