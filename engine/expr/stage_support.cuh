// What the source of a stage calls. Compiled by NVRTC.
#pragma once

#include "expr/device_support.cuh"
#include "expr/parameters.h"

// The hardware's estimate and one cubic step, which is right to the last bit or two. For 0 and
// infinity the step gives NaN, and the estimate is exact.
RILLE_ELEMENT double rille_reciprocal(double x) {
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double error = fma(-x, estimate, 1.0);
    const bool is_sound = fabsf(__int_as_float(__double2hiint(error))) < 1.5f;
    return is_sound ? fma(estimate, fma(error, error, error), estimate) : estimate;
}

RILLE_ELEMENT float rille_reciprocal(float x) { return __fdividef(1, x); }

// Outside the table every bit is set, which is NaN.
template <typename Element>
RILLE_ELEMENT Element rille_table_entry(const uint64_t *words, int64_t position) {
    if (uint64_t(position) < words[1]) return reinterpret_cast<const Element *>(words[0])[position];
    const uint64_t ones[] = {~0ULL, ~0ULL};
    return rille_constant<Element>(ones);
}
