/* All of the engine's public interface. */
#ifndef RILLE_RILLE_H
#define RILLE_RILLE_H

#include "rille/analysis.h"
#include "rille/average.h"
#include "rille/call.h"
#include "rille/clean.h"
#include "rille/control.h"
#include "rille/crystal.h"
#include "rille/gains.h"
#include "rille/gridding.h"
#include "rille/imaging.h"
#include "rille/io.h"
#include "rille/numeric.h"
#include "rille/plot.h"
#include "rille/solver.h"
#include "rille/sparse_algebra.h"
#include "rille/stop.h"
#include "rille/thermal.h"

#endif
