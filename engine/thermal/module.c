/* The table of the thermal options. */
#include "thermal/settings.h"

#include "core/module_template.h"
