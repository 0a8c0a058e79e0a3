/* Complex arithmetic for kernels, in both precisions and on both devices. */
#ifndef RILLE_CORE_COMPLEX_H
#define RILLE_CORE_COMPLEX_H

#include "core/portable.h"

RILLE_ELEMENT rille_complex128 rille_z(double re, double im) {
    const rille_complex128 z = {re, im};
    return z;
}

RILLE_ELEMENT rille_complex64 rille_c(float re, float im) {
    const rille_complex64 c = {re, im};
    return c;
}

RILLE_ELEMENT rille_complex128 rille_c_widen(rille_complex64 a) { return rille_z(a.re, a.im); }
RILLE_ELEMENT rille_complex64 rille_z_narrow(rille_complex128 a) {
    return rille_c((float)a.re, (float)a.im);
}

RILLE_ELEMENT rille_complex128 rille_z_add(rille_complex128 a, rille_complex128 b) {
    return rille_z(a.re + b.re, a.im + b.im);
}
RILLE_ELEMENT rille_complex128 rille_z_subtract(rille_complex128 a, rille_complex128 b) {
    return rille_z(a.re - b.re, a.im - b.im);
}
RILLE_ELEMENT rille_complex128 rille_z_scale(rille_complex128 a, double factor) {
    return rille_z(a.re * factor, a.im * factor);
}
RILLE_ELEMENT rille_complex128 rille_z_conjugate(rille_complex128 a) {
    return rille_z(a.re, -a.im);
}
RILLE_ELEMENT rille_complex128 rille_z_multiply(rille_complex128 a, rille_complex128 b) {
    return rille_z(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
/* a conj(b) */
RILLE_ELEMENT rille_complex128 rille_z_correlate(rille_complex128 a, rille_complex128 b) {
    return rille_z_multiply(a, rille_z_conjugate(b));
}
RILLE_ELEMENT double rille_z_power(rille_complex128 a) { return a.re * a.re + a.im * a.im; }
RILLE_ELEMENT double rille_z_angle(rille_complex128 a) { return atan2(a.im, a.re); }
RILLE_ELEMENT rille_complex128 rille_z_polar(double angle) {
    return rille_z(cos(angle), sin(angle));
}
RILLE_ELEMENT bool rille_z_is_finite(rille_complex128 a) {
    return rille_is_finite(a.re) && rille_is_finite(a.im);
}
/* With its modulus made 1; NaN for zero. */
RILLE_ELEMENT rille_complex128 rille_z_unit(rille_complex128 a) {
    return rille_z_scale(a, 1 / sqrt(rille_z_power(a)));
}

RILLE_ELEMENT rille_complex64 rille_c_conjugate(rille_complex64 a) { return rille_c(a.re, -a.im); }
RILLE_ELEMENT rille_complex64 rille_c_negate(rille_complex64 a) { return rille_c(-a.re, -a.im); }
RILLE_ELEMENT rille_complex64 rille_c_multiply(rille_complex64 a, rille_complex64 b) {
    return rille_c(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
/* sum + a b, in the order that a GPU does as four fused steps. */
RILLE_ELEMENT rille_complex64 rille_c_add_product(rille_complex64 sum, rille_complex64 a,
                                                  rille_complex64 b) {
    return rille_c(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re);
}
/* sum + |a|^2 */
RILLE_ELEMENT float rille_c_add_power(float sum, rille_complex64 a) {
    return sum + a.re * a.re + a.im * a.im;
}

/* An element of a complex array of either precision. */
RILLE_ELEMENT rille_complex128 rille_z_load(const void *array, bool is_wide, int64_t at) {
    return is_wide ? ((const rille_complex128 *)array)[at]
                   : rille_c_widen(((const rille_complex64 *)array)[at]);
}

RILLE_ELEMENT void rille_z_store(void *array, bool is_wide, int64_t at, rille_complex128 value) {
    if (is_wide)
        ((rille_complex128 *)array)[at] = value;
    else
        ((rille_complex64 *)array)[at] = rille_z_narrow(value);
}

#ifdef __CUDA_ARCH__
#define RILLE_UNROLLED _Pragma("unroll")
#else
#define RILLE_UNROLLED
#endif

#endif
