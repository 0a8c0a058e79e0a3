/* The table of the crystals' options. */
#include "crystal/settings.h"

#include "core/module_template.h"
