/* The mathematics of one element, for the CPU's loops and for generated GPU source alike. It
 * defines rille_<operation>_<type> for each row of operations.def, and the conversions
 * rille_<type>_from_<integer, real or complex>. */
#ifndef RILLE_EXPR_ELEMENT_H
#define RILLE_EXPR_ELEMENT_H

#include "core/portable.h"

typedef uint8_t rille_uint8;
typedef int32_t rille_int32;
typedef int64_t rille_int64;
typedef float rille_float32;
typedef double rille_float64;

/* Integer arithmetic never traps: it wraps, and dividing by zero gives 0, as in NumPy. */
#define WRAPPED(a, sign, b) ((uint64_t)(a)sign(uint64_t)(b))

RILLE_ELEMENT int64_t rille_whole_sign(int64_t a) { return (a > 0) - (a < 0); }

RILLE_ELEMENT int64_t rille_whole_modulo(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return 0;
    const int64_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

RILLE_ELEMENT int64_t rille_whole_quotient(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return (int64_t)WRAPPED(a, *, b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

RILLE_ELEMENT int64_t rille_whole_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    uint64_t result = 1, factor = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1, factor *= factor)
        if (bits & 1) result *= factor;
    return (int64_t)result;
}

RILLE_ELEMENT int64_t rille_whole_shift_up(int64_t a, int64_t bits) {
    return bits < 0 || bits > 63 ? 0 : (int64_t)((uint64_t)a << bits);
}

RILLE_ELEMENT int64_t rille_whole_shift_down(int64_t a, int64_t bits) {
    return a >> (bits < 0 || bits > 63 ? 63 : bits);
}

RILLE_ELEMENT uint8_t rille_boolean_from_integer(int64_t a) { return a != 0; }
RILLE_ELEMENT uint8_t rille_boolean_from_real(double a) { return a != 0; }
RILLE_ELEMENT uint8_t rille_boolean_from_complex(double re, double im) {
    return re != 0 || im != 0;
}

#define FINITE(x) ((x) - (x) == 0)
#define INFINITE(x) ((x) == (x) && !FINITE(x))
/* Not fmin and fmax, which would swallow NaN. */
#define CLIPPED(x, low, high)                                                                      \
    ((x) > (high) || (low) > (high) ? ((x) == (x) ? (high) : (x)) : (x) < (low) ? (low) : (x))

/* The vocabulary of the per-type templates. Each expands under the current TYPE. */
#define T RILLE_JOIN(rille_, TYPE, )
#define PART_T RILLE_JOIN(rille_, PART_TYPE, )
#define TYPED(name) RILLE_JOIN(name, _, TYPE)
#define M(name) RILLE_JOIN(name, LIBM, )
#define R(name) TYPED(rille_real_##name)
#define Z(name) TYPED(rille_complex_##name)
#define FROM(kind) RILLE_JOIN(rille_, TYPE, _from_##kind)

#define PICK_INTEGER(integer, real, pair) integer
#define PICK_REAL(integer, real, pair) real
#define PICK_COMPLEX(integer, real, pair) pair
#define BY_KIND(integer, real, pair) RILLE_JOIN(PICK_, KIND, )(integer, real, pair)

#define RESULT_SAME T
#define RESULT_PART PART_T
#define RESULT_TEST uint8_t
#define RESULT_LOGIC uint8_t
#define RESULT_SELECT T
#define FIRST_SAME T
#define FIRST_PART T
#define FIRST_TEST T
#define FIRST_LOGIC T
#define FIRST_SELECT uint8_t

#define UP_TO_1(a, b, c) a
#define UP_TO_2(a, b, c) a, b
#define UP_TO_3(a, b, c) a, b, c

#define RILLE_TEMPLATE "expr/element_template.h"
#include "expr/each_type.h"

#endif
