#include "rille/stop.h"

const char *rille_stop_name(rille_stop stop) {
    static const char *const names[RILLE_STOP_REASONS] = {
        [RILLE_STOP_CONVERGED] = "converged",   [RILLE_STOP_FIXED_RULE] = "fixed rule",
        [RILLE_STOP_THRESHOLD] = "threshold",   [RILLE_STOP_NOISE] = "noise",
        [RILLE_STOP_ACCURACY] = "accuracy",     [RILLE_STOP_ITERATION_LIMIT] = "iteration limit",
        [RILLE_STOP_STAGNATION] = "stagnation", [RILLE_STOP_DIVERGED] = "diverged",
        [RILLE_STOP_BREAKDOWN] = "breakdown",   [RILLE_STOP_INACCURATE] = "inaccurate",
        [RILLE_STOP_SINGULAR] = "singular",     [RILLE_STOP_NO_MINIMUM] = "no minimum",
        [RILLE_STOP_NO_ROOT] = "no root",       [RILLE_STOP_NO_DATA] = "no data",
        [RILLE_STOP_NOT_FINITE] = "not finite", [RILLE_STOP_BAD_INPUT] = "bad input"};
    return (unsigned)stop < RILLE_STOP_REASONS ? names[stop] : "unknown";
}

bool rille_stop_is_success(rille_stop stop) { return stop < RILLE_STOP_ITERATION_LIMIT; }
