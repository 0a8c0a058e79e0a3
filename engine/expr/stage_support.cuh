// What the source of a stage calls. Compiled by NVRTC.
#pragma once

#include "expr/device_support.cuh"
#include "expr/parameters.h"

// The hardware's estimate takes a subnormal x, or a subnormal result, for 0.
RILLE_ELEMENT double rille_estimate_reciprocal(double x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

// One cubic step makes an estimate right to the last bit or two. It fails if the estimate is 0 or
// infinite. The correction is then 2 or more in size, which shows in one bit, so that `doubts`
// gathers two corrections in one instruction.
RILLE_ELEMENT double rille_refine_reciprocal(double x, double estimate, int &doubts) {
    const double error = fma(-x, estimate, 1.0), correction = fma(error, error, error);
    doubts |= __double2hiint(correction);
    return fma(estimate, correction, estimate);
}

RILLE_ELEMENT bool rille_is_sound(int doubts) { return !(doubts & 0x40000000); }

// For any x. It is moved inwards by a power of two for the estimate, which then fails only where it
// is exact: at 0 and infinity.
RILLE_ELEMENT double rille_reciprocal(double x) {
    const bool is_large = __double2hiint(x) & 0x40000000; // 2 or more in size
    const double scale = is_large ? 0.0625 : 16,
                 estimate = rille_estimate_reciprocal(x * scale) * scale;
    int doubts = 0;
    const double refined = rille_refine_reciprocal(x, estimate, doubts);
    return rille_is_sound(doubts) ? refined : estimate;
}

// Without .ftz this covers the whole range, where __fdividef gives 0 for an x above 2^126.
RILLE_ELEMENT float rille_reciprocal(float x) {
    asm("rcp.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

// That scaling costs an integral a quarter of its speed. So an inner loop is first run `quick`,
// without it, and again in the rare case that it ends unsound. Both ways give the same bits.
template <bool quick, typename Real>
RILLE_ELEMENT Real rille_try_reciprocal(Real x, int &doubts) {
    if constexpr (quick && sizeof(Real) == sizeof(double))
        return rille_refine_reciprocal(x, rille_estimate_reciprocal(x), doubts);
    return rille_reciprocal(x);
}

// For a product of denominators. It is in doubt unless x lies between 2^-256 and 2^768: beyond,
// digits may have been lost to underflow in a part of it, or in its numerator. Lowering the
// estimate's exponent brings both ends of that range to the bit of doubt.
RILLE_ELEMENT double rille_merged_reciprocal(double x, int &doubts) {
    const double estimate = rille_estimate_reciprocal(x);
    int covered = 0;
    doubts |= unsigned(__double2hiint(estimate)) - (255 << 20);
    return rille_refine_reciprocal(x, estimate, covered);
}

// The exponent, and the hardware's logarithm of the rest. All but a positive normal x gives
// infinity.
RILLE_ELEMENT double rille_rough_logarithm(double x) {
    const int high = __double2hiint(x), exponent = high >> 20;
    const float rest = float(__hiloint2double((high & 0xFFFFF) | 0x3FF00000, __double2loint(x)));
    const double logarithm = (exponent - 1023 + double(__log2f(rest))) * 0.6931471805599453;
    return unsigned(exponent - 1) < 0x7FE ? logarithm : INFINITY;
}

// Outside the table every bit is set, which is NaN.
template <typename Element>
RILLE_ELEMENT Element rille_table_entry(const uint64_t *words, int64_t position) {
    if (uint64_t(position) < words[1]) return reinterpret_cast<const Element *>(words[0])[position];
    const uint64_t ones[] = {~0ULL, ~0ULL};
    return rille_constant<Element>(ones);
}
