/* One type's part of loops_cpu.c. There is no include guard. */

#define RILLE_OPERATION(name, arity, rule, ...) PLAIN_LOOP(name, arity, rule)

#if BY_KIND(0, 1, 0)
typedef T TYPED(vector) __attribute__((vector_size(VECTOR_BYTES)));

static inline bool TYPED(any_infinite)(TYPED(vector) x) {
#ifdef RILLE_FOR_AVX512
    enum { EITHER_INFINITY = 0x18 };
    return sizeof(T) == sizeof(double) ? _mm512_fpclass_pd_mask((__m512d)x, EITHER_INFINITY)
                                       : _mm512_fpclass_ps_mask((__m512)x, EITHER_INFINITY);
#else
    typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));
    const words found = (words)((x == (T)INFINITY) | (x == (T)-INFINITY));
    uint64_t any = 0;
    for (int i = 0; i < VECTOR_BYTES / 8; i++) any |= found[i];
    return any != 0;
#endif
}

#define RILLE_FUNCTION(name, arity, libm, accuracy, ...) VECTOR_LOOP(name, arity, libm, accuracy)
#else
#define RILLE_FUNCTION(name, arity, ...) PLAIN_LOOP(name, arity, SAME)
#endif

#include "expr/operations.def"
#undef RILLE_FUNCTION
#undef RILLE_OPERATION

#define RILLE_OPERATION(name, ...) TYPED(name##_loop),
#define RILLE_FUNCTION(name, ...) TYPED(name##_loop),
static const rille_loop TYPED(operations)[RILLE_OP_COUNT] = {
#include "expr/operations.def"
};
#undef RILLE_FUNCTION
#undef RILLE_OPERATION

/* clang-format off */
CAST_LOOP(boolean)
CAST_LOOP(complex64)
CAST_LOOP(complex128)
#if !BY_KIND(0, 0, 1)
CAST_LOOP(uint8)
CAST_LOOP(int32)
CAST_LOOP(int64)
CAST_LOOP(float32)
CAST_LOOP(float64)
#endif

static const rille_loop TYPED(casts)[RILLE_DTYPE_COUNT] = {
    [RILLE_BOOL] = TYPED(boolean_from),
    [RILLE_COMPLEX64] = TYPED(complex64_from),
    [RILLE_COMPLEX128] = TYPED(complex128_from),
#if !BY_KIND(0, 0, 1)
    [RILLE_UINT8] = TYPED(uint8_from),
    [RILLE_INT32] = TYPED(int32_from),
    [RILLE_INT64] = TYPED(int64_from),
    [RILLE_FLOAT32] = TYPED(float32_from),
    [RILLE_FLOAT64] = TYPED(float64_from),
#endif
};
/* clang-format on */
