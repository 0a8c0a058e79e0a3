/* The searches' options as a structure. */
#ifndef RILLE_ANALYSIS_SETTINGS_H
#define RILLE_ANALYSIS_SETTINGS_H

#include "rille/analysis.h"

#define RILLE_MODULE analysis
#define RILLE_ROWS "analysis/options.def"
#include "core/settings_template.h"

#endif
