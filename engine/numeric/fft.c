/* NumPy's n-dimensional transforms, from transforms of up to three trailing axes. */
#include "numeric/fft.h"
#include "expr/copy.h"
#include "expr/formula.h"

/* Crops *array, or pads it with zeros. */
static rille_status resize(rille_array **array, int axis, int64_t length, rille_error *err) {
    const int64_t old = (*array)->shape.length[axis];
    RILLE_OWNED rille_array *resized = NULL, *part = NULL;
    if (length <= old) {
        RILLE_TRY(rille_array_slice(*array, axis, 0, length, 1, &resized, err));
    } else {
        rille_shape shape = (*array)->shape;
        shape.length[axis] = length;
        RILLE_TRY(rille_array_zeros((*array)->context, (*array)->dtype, shape, &resized, err));
        RILLE_TRY(rille_array_slice(resized, axis, 0, old, 1, &part, err));
        RILLE_TRY(rille_array_assign(part, (rille_operand){*array}, err));
    }
    rille_array_replace(array, rille_array_retain(resized));
    return RILLE_OK;
}

/* NumPy ignores the imaginary parts that a real signal cannot have; cuFFT need not. */
static rille_status make_real(rille_array *spectrum, int64_t position, rille_error *err) {
    RILLE_OWNED rille_array *edge = NULL;
    RILLE_TRY(rille_array_pick(spectrum, spectrum->shape.rank - 1, position, &edge, err));
    return rille_compute("real(z)", RILLE_TERMS({"z", edge}), &edge, err);
}

static rille_status prepare_input(const rille_array *array, const rille_transform *transform,
                                  rille_dtype spectral, rille_array **out, rille_error *err) {
    const rille_dtype dtype =
        transform->kind == RILLE_FFT_REAL_FORWARD ? rille_dtype_part(spectral) : spectral;
    if (transform->kind != RILLE_FFT_REAL_INVERSE)
        return (uintptr_t)array->data % 16
                   ? rille_array_copy(array, dtype, out, err)
                   : rille_array_prepare(array, array->context, dtype, out, err);
    RILLE_TRY(rille_array_copy(array, dtype, out, err));
    if (transform->length[0] % 2 == 0) RILLE_TRY(make_real(*out, transform->length[0] / 2, err));
    return make_real(*out, 0, err);
}

static rille_status transform_trailing(const rille_array *array, rille_transform transform,
                                       rille_array **out, rille_error *err) {
    const rille_dtype spectral =
        rille_dtype_promote(rille_dtype_inexact(array->dtype), RILLE_COMPLEX64);
    rille_shape shape = array->shape;
    const int64_t last = transform.length[transform.rank - 1];
    shape.length[shape.rank - 1] = transform.kind == RILLE_FFT_REAL_FORWARD ? last / 2 + 1 : last;
    transform.is_double = (int16_t)(spectral == RILLE_COMPLEX128);
    transform.batch = rille_shape_span(shape, 0, shape.rank - transform.rank);
    RILLE_OWNED rille_array *input = NULL;
    RILLE_TRY(prepare_input(array, &transform, spectral, &input, err));
    RILLE_TRY(rille_array_create(
        array->context,
        transform.kind == RILLE_FFT_REAL_INVERSE ? rille_dtype_part(spectral) : spectral, shape,
        out, err));
    if (transform.batch == 0) return RILLE_OK;
    return RILLE_KERNELS(fft, array->context)
        ->execute(array->context, &transform, input->data, (*out)->data, err);
}

/* A real transform of odd length, by a complex one. An inverse has one axis. */
static rille_status transform_as_complex(const rille_array *array, rille_transform transform,
                                         rille_array **out, rille_error *err) {
    const int axis = array->shape.rank - 1;
    const int64_t length = transform.length[transform.rank - 1];
    const bool is_forward = transform.kind == RILLE_FFT_REAL_FORWARD;
    RILLE_OWNED rille_array *input = rille_array_retain(array), *whole = NULL, *mean = NULL;
    transform.kind = is_forward ? RILLE_FFT_FORWARD : RILLE_FFT_INVERSE;
    RILLE_TRY(resize(&input, axis, length, err));
    RILLE_TRY(transform_trailing(input, transform, &whole, err));
    if (is_forward) return rille_array_slice(whole, axis, 0, length / 2 + 1, 1, out, err);
    RILLE_TRY(rille_array_slice(array, axis, 0, 1, 1, &mean, err));
    return rille_compute("2 * real(z) - real(mean)", RILLE_TERMS({"z", whole}, {"mean", mean}), out,
                         err);
}

bool rille_fft_may_pair(const rille_context *context, int64_t last_length, int64_t batch) {
    return last_length % 2 == 1 && batch > 1 && !rille_context_is_host(context);
}

static bool might_be_paired(const rille_array *array, const rille_transform *transform) {
    const int64_t batch = rille_shape_span(array->shape, 0, array->shape.rank - transform->rank);
    return (transform->kind == RILLE_FFT_REAL_FORWARD ||
            transform->kind == RILLE_FFT_REAL_INVERSE) &&
           rille_fft_may_pair(array->context, transform->length[transform->rank - 1], batch);
}

/* Replaces *array by its transform along `count` of the plan's axes, from `first` on. */
static rille_status transform_axes(rille_array **array, rille_fft_kind kind,
                                   const rille_fft_opts *plan, int first, int count,
                                   rille_error *err) {
    const int rank = (*array)->shape.rank;
    rille_transform transform = {.kind = kind, .rank = (int16_t)count};
    int order[RILLE_MAX_RANK] = {0}, back[RILLE_MAX_RANK] = {0};
    unsigned moved = 0;
    for (int k = 0; k < count; k++) {
        order[rank - count + k] = plan->axes[first + k];
        transform.length[k] = plan->length[first + k];
        moved |= 1U << plan->axes[first + k];
    }
    for (int axis = 0, next = 0; axis < rank; axis++)
        if (!(moved >> axis & 1)) order[next++] = axis;
    for (int k = 0; k < rank; k++) back[order[k]] = k;
    RILLE_OWNED rille_array *trailing = NULL, *result = NULL;
    RILLE_TRY(rille_array_transpose(*array, order, &trailing, err));
    RILLE_TRY(might_be_paired(trailing, &transform)
                  ? transform_as_complex(trailing, transform, &result, err)
                  : transform_trailing(trailing, transform, &result, err));
    rille_array_replace(array, NULL);
    return rille_array_transpose(result, back, array, err);
}

static rille_status transform_all(rille_array **array, rille_fft_kind kind,
                                  const rille_fft_opts *plan, rille_error *err) {
    const int last = plan->axis_count - 1;
    rille_fft_kind next = kind == RILLE_FFT_REAL_INVERSE ? RILLE_FFT_INVERSE : kind;
    for (int end = kind == RILLE_FFT_REAL_INVERSE ? last : last + 1; end > 0;
         end -= RILLE_FFT_MAX_RANK) {
        const int count = (int)rille_smaller(end, RILLE_FFT_MAX_RANK);
        RILLE_TRY(transform_axes(array, next, plan, end - count, count, err));
        if (next == RILLE_FFT_REAL_FORWARD) next = RILLE_FFT_FORWARD;
    }
    return kind == RILLE_FFT_REAL_INVERSE ? transform_axes(array, kind, plan, last, 1, err)
                                          : RILLE_OK;
}

/* Checks the axes, fills in their lengths, and brings *array to them. */
static rille_status fit(rille_array **array, rille_fft_kind kind, rille_fft_opts *plan,
                        rille_error *err) {
    unsigned seen = 0;
    for (int k = 0; k < plan->axis_count; k++) {
        const int axis = plan->axes[k];
        RILLE_TRY(rille_shape_check_axis((*array)->shape, axis, err));
        if (seen >> axis & 1) return RILLE_INVALID(err, "axis %d is named twice", axis + 1);
        seen |= 1U << axis;
        const bool halved = kind == RILLE_FFT_REAL_INVERSE && k == plan->axis_count - 1;
        const int64_t own = (*array)->shape.length[axis];
        if (plan->length[k] == 0) plan->length[k] = halved ? 2 * (own - 1) : own;
        if (plan->length[k] < 1 || plan->length[k] > INT32_MAX)
            return RILLE_INVALID(err,
                                 "axis %d would have %lld points; a transform has 1 to 2^31 - 1",
                                 axis + 1, (long long)plan->length[k]);
        RILLE_TRY(resize(array, axis, halved ? plan->length[k] / 2 + 1 : plan->length[k], err));
    }
    return RILLE_OK;
}

static double divisor(rille_fft_kind kind, const rille_fft_opts *plan) {
    double points = 1;
    for (int k = 0; k < plan->axis_count; k++) points *= (double)plan->length[k];
    const bool forward = kind == RILLE_FFT_FORWARD || kind == RILLE_FFT_REAL_FORWARD;
    if (plan->norm == RILLE_FFT_NORM_ORTHO) return sqrt(points);
    return forward == (plan->norm == RILLE_FFT_NORM_FORWARD) ? points : 1;
}

rille_status rille_fft(const rille_array *array, rille_fft_kind kind, const rille_fft_opts *opts,
                       rille_array **out, rille_error *err) {
    if (opts->axis_count < 1 || opts->axis_count > RILLE_MAX_RANK)
        return RILLE_INVALID(err, "a transform needs 1 to %d axes", RILLE_MAX_RANK);
    if (kind == RILLE_FFT_REAL_FORWARD && rille_dtype_kind(array->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "the input is %s, not real; use fftn",
                             rille_dtype_name(array->dtype));
    rille_fft_opts plan = *opts;
    RILLE_OWNED rille_array *work = rille_array_retain(array);
    RILLE_TRY(fit(&work, kind, &plan, err));
    RILLE_TRY(transform_all(&work, kind, &plan, err));
    const double points = divisor(kind, &plan);
    if (points == 1) return rille_array_prepare(work, work->context, work->dtype, out, err);
    *out = NULL;
    return rille_compute("x / points", RILLE_TERMS({"x", work}, {"points", .number = points}), out,
                         err);
}
