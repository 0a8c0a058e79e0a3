#include "expr/element.h"
#include "expr/loops.h"
#include <sleef.h>
#include <string.h>

#ifdef RILLE_FOR_AVX512
#include <immintrin.h>
#define LOOPS rille_loops_avx512
#define VECTOR_BYTES 64
#define SLEEF_float32(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define SLEEF_float64(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#elif defined(RILLE_FOR_AVX2)
#define LOOPS rille_loops_avx2
#define VECTOR_BYTES 32
#define SLEEF_float32(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define SLEEF_float64(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#else
#define LOOPS rille_loops_baseline
#define VECTOR_BYTES 16
#define SLEEF_float32(name, accuracy) Sleef_##name##f4_##accuracy
#define SLEEF_float64(name, accuracy) Sleef_##name##d2_##accuracy
#endif

#define LOOP_HEAD(name)                                                                            \
    static void name(int count, void *out, const void *a, RILLE_UNUSED const void *b,              \
                     RILLE_UNUSED const void *c)

#define PLAIN_LOOP(name, arity, rule)                                                              \
    LOOP_HEAD(TYPED(name##_loop)) {                                                                \
        _Pragma("omp simd") for (int i = 0; i < count; i++)((RESULT_##rule *)out)[i] =             \
            TYPED(rille_##name)(UP_TO_##arity(((const FIRST_##rule *)a)[i], ((const T *)b)[i],     \
                                              ((const T *)c)[i]));                                 \
    }

/* The tail is padded to a whole vector: the scalar function rounds differently, and a result must
 * not depend on its place in the array. SLEEF overflows a little early in some functions, so an
 * infinite result is put to libm. */
#define VECTOR_LOOP(name, arity, libm, accuracy)                                                   \
    static inline __attribute__((always_inline)) void TYPED(name##_lanes)(                         \
        int lanes, T *out, const T *a, const T *b) {                                               \
        TYPED(vector) x = {0}, y = {0};                                                            \
        memcpy(&x, a, lanes * sizeof(T));                                                          \
        if ((arity) > 1) memcpy(&y, b, lanes * sizeof(T));                                         \
        const TYPED(vector) result = TYPED(SLEEF)(libm, accuracy)(UP_TO_##arity(x, y, y));         \
        memcpy(out, &result, lanes * sizeof(T));                                                   \
        if (!TYPED(any_infinite)(result)) return;                                                  \
        for (int i = 0; i < lanes; i++)                                                            \
            if (isinf(out[i])) out[i] = TYPED(rille_##name)(UP_TO_##arity(x[i], y[i], y[i]));      \
    }                                                                                              \
    LOOP_HEAD(TYPED(name##_loop)) {                                                                \
        const int lanes = VECTOR_BYTES / sizeof(T);                                                \
        const T *x = a, *y = (arity) > 1 ? b : a;                                                  \
        int i = 0;                                                                                 \
        for (; i + lanes <= count; i += lanes)                                                     \
            TYPED(name##_lanes)(lanes, (T *)out + i, x + i, y + i);                                \
        if (i < count) TYPED(name##_lanes)(count - i, (T *)out + i, x + i, y + i);                 \
    }

#define FROM_INTEGER(to, x) rille_##to##_from_integer(x)
#define FROM_REAL(to, x) rille_##to##_from_real(x)
#define FROM_COMPLEX(to, x) rille_##to##_from_complex((x).re, (x).im)
typedef uint8_t rille_boolean;

#define CAST_LOOP(to)                                                                              \
    LOOP_HEAD(TYPED(to##_from)) {                                                                  \
        _Pragma("omp simd") for (int i = 0; i < count; i++)((rille_##to *)out)[i] =                \
            RILLE_JOIN(FROM_, KIND, )(to, ((const T *)a)[i]);                                      \
    }

#define RILLE_TEMPLATE "expr/loops_template.h"
#include "expr/each_type.h"

#include "expr/loops_stage.h"

#define BY_DTYPE(table)                                                                            \
    {                                                                                              \
        table##_uint8, table##_uint8, table##_int32, table##_int64, table##_float32,               \
            table##_float64, table##_complex64, table##_complex128                                 \
    }

const rille_loops LOOPS = {BY_DTYPE(operations), BY_DTYPE(casts), stage_loops};
