/* FFTW. Plans are estimated and use one thread each, and threads share out the batch, so that the
 * bits depend neither on timing nor on the thread count. */
#include "numeric/fft.h"
#include <fftw3.h>

typedef struct {
    int64_t in, out; /* of one transform of a batch */
} item_bytes;

static item_bytes measure(const rille_transform *transform) {
    int64_t outer = transform->is_double ? sizeof(double) : sizeof(float);
    for (int k = 0; k < transform->rank - 1; k++) outer *= transform->length[k];
    const int64_t last = transform->length[transform->rank - 1];
    const int64_t real = outer * last, half = 2 * outer * (last / 2 + 1);
    if (transform->kind == RILLE_FFT_REAL_FORWARD) return (item_bytes){real, half};
    return transform->kind == RILLE_FFT_REAL_INVERSE ? (item_bytes){half, real}
                                                     : (item_bytes){2 * real, 2 * real};
}

#define FOR_PRECISION(fftw)                                                                        \
    static void *fftw##_make(const rille_transform *t, const int *n, void *in, void *out,          \
                             unsigned flags) {                                                     \
        if (t->kind == RILLE_FFT_REAL_FORWARD)                                                     \
            return fftw##_plan_dft_r2c(t->rank, n, in, out, flags);                                \
        if (t->kind == RILLE_FFT_REAL_INVERSE)                                                     \
            return fftw##_plan_dft_c2r(t->rank, n, in, out, flags);                                \
        const int sign = t->kind == RILLE_FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;              \
        return fftw##_plan_dft(t->rank, n, in, out, sign, flags);                                  \
    }                                                                                              \
    static void fftw##_run(void *plan, rille_fft_kind kind, void *in, void *out) {                 \
        if (kind == RILLE_FFT_REAL_FORWARD)                                                        \
            fftw##_execute_dft_r2c(plan, in, out);                                                 \
        else if (kind == RILLE_FFT_REAL_INVERSE)                                                   \
            fftw##_execute_dft_c2r(plan, in, out);                                                 \
        else                                                                                       \
            fftw##_execute_dft(plan, in, out);                                                     \
    }                                                                                              \
    static void fftw##_discard(void *plan) { fftw##_destroy_plan(plan); }

FOR_PRECISION(fftw)
FOR_PRECISION(fftwf)

static void make_planners_safe(void) {
    fftw_make_planner_thread_safe();
    fftwf_make_planner_thread_safe();
}

static rille_status find_plan(rille_context *context, rille_transform one, void *in, void *out,
                              void **plan, rille_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_planners_safe);
    one.batch = 1;
    const rille_destructor discard = one.is_double ? fftw_discard : fftwf_discard;
    *plan = rille_cache_get(context, discard, &one, sizeof one);
    if (*plan) return RILLE_OK;
    const item_bytes bytes = measure(&one);
    const unsigned flags = FFTW_ESTIMATE | (bytes.in % 16 || bytes.out % 16 ? FFTW_UNALIGNED : 0);
    const int lengths[] = {(int)one.length[0], (int)one.length[1], (int)one.length[2]};
    *plan = (one.is_double ? fftw_make : fftwf_make)(&one, lengths, in, out, flags);
    if (!*plan) return RILLE_INVALID(err, "FFTW has no plan for this transform");
    return rille_cache_put(context, discard, &one, sizeof one, *plan, err);
}

static rille_status execute(rille_context *context, const rille_transform *transform, void *in,
                            void *out, rille_error *err) {
    void *plan;
    RILLE_TRY(find_plan(context, *transform, in, out, &plan, err));
    const item_bytes bytes = measure(transform);
#pragma omp parallel for if (transform->batch > 1 && transform->batch * bytes.in > 1 << 16)
    for (int64_t item = 0; item < transform->batch; item++)
        if (!rille_interrupt_pending(context))
            (transform->is_double ? fftw_run : fftwf_run)(plan, transform->kind,
                                                          (char *)in + item * bytes.in,
                                                          (char *)out + item * bytes.out);
    return rille_interrupt_check(context, err);
}

const rille_fft_kernels rille_fft_cpu = {execute};
