/* Where tests step in, to make an allocation fail or an interrupt arrive at a chosen moment. */
#ifndef RILLE_CORE_PROBE_H
#define RILLE_CORE_PROBE_H

#include "core/error.h"

typedef enum { RILLE_AT_ALLOCATION, RILLE_AT_INTERRUPT_CHECK } rille_probe_point;

/* It says whether the fault strikes now. Any thread may call it. */
typedef bool (*rille_probe)(rille_probe_point point);

/* NULL, as at the start, means no faults. */
RILLE_PRIVATE void rille_probe_set(rille_probe probe);
RILLE_PRIVATE bool rille_probe_strikes(rille_probe_point point);

#endif
