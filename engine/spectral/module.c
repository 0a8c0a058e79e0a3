/* The table of the spectral options, and a series as another module's option. */
#include "spectral/settings.h"

#include "core/module_template.h"

rille_status rille_options_set_series(rille_options *options, const char *name,
                                      rille_series *series, rille_error *err) {
    return rille_options_set_object(options, name, "series", series, err);
}
