#include "core/probe.h"
#include <stdatomic.h>

static _Atomic rille_probe installed;

void rille_probe_set(rille_probe probe) { atomic_store(&installed, probe); }

bool rille_probe_strikes(rille_probe_point point) {
    const rille_probe probe = atomic_load_explicit(&installed, memory_order_relaxed);
    return probe && probe(point);
}
