/* The part of loops_cpu.c that only stages use. There is no include guard.
 *
 * A stage's registers may be only a few vectors long, so these loops start with no preamble. A
 * product is rounded before it is added: joining the two steps saves a store and changes no bit. */

enum { LANES = VECTOR_BYTES / sizeof(double), STRIDE = 4 * LANES };

static inline vector_float64 vector_at(const void *values, int i) {
    vector_float64 x;
    memcpy(&x, (const double *)values + i, sizeof x);
    return x;
}

static inline double number_at(const void *values, int i) { return ((const double *)values)[i]; }

#ifdef RILLE_FOR_AVX512
/* A cubic and a quadratic step from the estimate take a third of a division's time, and leave an
 * error of 2^-84 before the last rounding. They give NaN where the estimate is 0 or infinite. */
static inline vector_float64 reciprocal_of_vector(vector_float64 x) {
    const __m512d one = _mm512_set1_pd(1), estimate = _mm512_rcp14_pd(x),
                  error = _mm512_fnmadd_pd(x, estimate, one),
                  near = _mm512_fmadd_pd(estimate, _mm512_fmadd_pd(error, error, error), estimate),
                  result = _mm512_fmadd_pd(near, _mm512_fnmadd_pd(x, near, one), near);
    return _mm512_mask_mov_pd(result, _mm512_cmp_pd_mask(result, result, _CMP_UNORD_Q), estimate);
}
#else
static inline vector_float64 reciprocal_of_vector(vector_float64 x) { return 1 / x; }
#endif

static inline double reciprocal_of_number(double x) { return 1 / x; }

/* Each formula is for a `kind` of operand: a vector or a number. */
#define AT(kind, values) kind##_at(values, i)
#define SUM(kind) (AT(kind, a) + AT(kind, b))
#define DIFFERENCE(kind) (AT(kind, a) - AT(kind, b))
#define PRODUCT(kind) (AT(kind, a) * AT(kind, b))
#define PRODUCT_PLUS(kind) (PRODUCT(kind) + AT(kind, c))
#define PRODUCT_MINUS(kind) (PRODUCT(kind) - AT(kind, c))
#define MINUS_PRODUCT(kind) (AT(kind, c) - PRODUCT(kind))
#define RECIPROCAL(kind) reciprocal_of_##kind(AT(kind, b))

#define STORE_VECTOR(formula)                                                                      \
    do {                                                                                           \
        const vector_float64 result = formula(vector);                                             \
        memcpy((double *)out + i, &result, sizeof result);                                         \
        i += LANES;                                                                                \
    } while (0)

#define STAGE_LOOP(name, formula)                                                                  \
    static void name(int count, void *out, RILLE_UNUSED const void *a, const void *b,              \
                     RILLE_UNUSED const void *c) {                                                 \
        int i = 0;                                                                                 \
        _Pragma("GCC unroll 1") while (i + STRIDE <= count) {                                      \
            STORE_VECTOR(formula);                                                                 \
            STORE_VECTOR(formula);                                                                 \
            STORE_VECTOR(formula);                                                                 \
            STORE_VECTOR(formula);                                                                 \
        }                                                                                          \
        if (i == count) return;                                                                    \
        while (i + LANES <= count) STORE_VECTOR(formula);                                          \
        for (; i < count; i++) ((double *)out)[i] = formula(number);                               \
    }

STAGE_LOOP(sum_loop, SUM)
STAGE_LOOP(difference_loop, DIFFERENCE)
STAGE_LOOP(product_loop, PRODUCT)
STAGE_LOOP(product_plus_loop, PRODUCT_PLUS)
STAGE_LOOP(product_minus_loop, PRODUCT_MINUS)
STAGE_LOOP(minus_product_loop, MINUS_PRODUCT)
STAGE_LOOP(reciprocal_loop, RECIPROCAL)

#define TYPE float64
#define rille_rough_tanh_float64 tanh
#define rille_rough_cosh_float64 cosh
VECTOR_LOOP(rough_tanh, 1, tanh, u35)
VECTOR_LOOP(rough_cosh, 1, cosh, u35)
#undef TYPE

static const rille_loop stage_loops[RILLE_STAGE_LOOPS] = {
    [RILLE_SUM_LOOP] = sum_loop,
    [RILLE_DIFFERENCE_LOOP] = difference_loop,
    [RILLE_PRODUCT_LOOP] = product_loop,
    [RILLE_PRODUCT_PLUS_LOOP] = product_plus_loop,
    [RILLE_PRODUCT_MINUS_LOOP] = product_minus_loop,
    [RILLE_MINUS_PRODUCT_LOOP] = minus_product_loop,
    [RILLE_RECIPROCAL_LOOP] = reciprocal_loop,
    [RILLE_ROUGH_TANH_LOOP] = rough_tanh_loop_float64,
    [RILLE_ROUGH_COSH_LOOP] = rough_cosh_loop_float64};
