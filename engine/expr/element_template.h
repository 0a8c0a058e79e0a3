/* One type's part of element.h. There is no include guard. */

#if BY_KIND(1, 0, 0)

RILLE_ELEMENT T FROM(integer)(int64_t a) { return (T)a; }

/* C leaves a real outside the range undefined, and devices really do differ, so it saturates. */
RILLE_ELEMENT T FROM(real)(double a) {
    const T highest = (T)(sizeof(T) == 1 ? 0xFF : ~0ULL >> (65 - 8 * sizeof(T)));
    const T lowest = (T)~highest;
    return (T)(a != a ? 0 : a >= (double)highest ? highest : a <= (double)lowest ? lowest : (T)a);
}

#elif BY_KIND(0, 1, 0)

RILLE_ELEMENT T FROM(integer)(int64_t a) { return (T)a; }
RILLE_ELEMENT T FROM(real)(double a) { return (T)a; }

/* The remainder has the divisor's sign, as in Lua and NumPy. */
RILLE_ELEMENT T R(modulo)(T a, T b) {
    const T rest = M(fmod)(a, b);
    if (rest == 0) return M(copysign)((T)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Through the exact remainder, so that quotient * b + modulo is a. */
RILLE_ELEMENT T R(quotient)(T a, T b) {
    if (b == 0) return a / b;
    const T rest = M(fmod)(a, b);
    return M(rint)((a - rest) / b) - (T)(rest != 0 && (rest < 0) != (b < 0));
}

#else

#include "expr/complex_math.h"

RILLE_ELEMENT T FROM(integer)(int64_t a) { return Z(make)((PART_T)a, 0); }
RILLE_ELEMENT T FROM(real)(double a) { return Z(make)((PART_T)a, 0); }
RILLE_ELEMENT T FROM(complex)(double re, double im) { return Z(make)((PART_T)re, (PART_T)im); }

#endif

/* A function for a refused type still exists, to keep the tables regular, but is never chosen. */
#ifdef __cplusplus
#define NONE result_type()
#else
#define NONE ((result_type){0})
#endif

#define RILLE_OPERATION(name, arity, rule, integer, real, pair, derivative)                        \
    RILLE_ELEMENT RESULT_##rule TYPED(rille_##name)(                                               \
        UP_TO_##arity(RILLE_UNUSED FIRST_##rule a, RILLE_UNUSED T b, RILLE_UNUSED T c)) {          \
        typedef RESULT_##rule result_type;                                                         \
        const result_type result = BY_KIND(integer, real, pair);                                   \
        return result;                                                                             \
    }
#define RILLE_FUNCTION(name, arity, libm, accuracy, pair, derivative)                              \
    RILLE_OPERATION(name, arity, SAME, NONE, M(libm)(UP_TO_##arity(a, b, c)), pair, derivative)
#include "expr/operations.def"
#undef RILLE_FUNCTION
#undef RILLE_OPERATION
#undef NONE
