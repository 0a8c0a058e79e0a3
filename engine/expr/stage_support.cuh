// What the source of a stage calls. Compiled by NVRTC.
#pragma once

#include "expr/device_support.cuh"
#include "expr/parameters.h"

// The hardware's estimate and one cubic step, which is right to the last bit or two. The estimate
// takes a subnormal x, or a subnormal result, for 0. The step then fails, as it does for 0 and
// infinity: it gives false, and leaves the estimate.
RILLE_ELEMENT bool rille_try_reciprocal(double x, double *result) {
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double error = fma(-x, estimate, 1.0);
    const bool is_sound = fabsf(__int_as_float(__double2hiint(error))) < 1.5f;
    *result = is_sound ? fma(estimate, fma(error, error, error), estimate) : estimate;
    return is_sound;
}

// Near either end of the range, x is moved inwards by a power of two and tried again, so that
// ordinary numbers pay only for a branch. What fails again has an exact estimate: 0 or infinity.
RILLE_ELEMENT double rille_reciprocal(double x) {
    double result;
    if (__builtin_expect(rille_try_reciprocal(x, &result), true)) return result;
    const double scale = fabs(x) > 1 ? 0.0625 : 16;
    rille_try_reciprocal(x * scale, &result);
    return result * scale;
}

// Without .ftz this covers the whole range, where __fdividef gives 0 for an x above 2^126.
RILLE_ELEMENT float rille_reciprocal(float x) {
    asm("rcp.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

// Outside the table every bit is set, which is NaN.
template <typename Element>
RILLE_ELEMENT Element rille_table_entry(const uint64_t *words, int64_t position) {
    if (uint64_t(position) < words[1]) return reinterpret_cast<const Element *>(words[0])[position];
    const uint64_t ones[] = {~0ULL, ~0ULL};
    return rille_constant<Element>(ones);
}
