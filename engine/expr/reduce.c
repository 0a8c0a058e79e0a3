/* NumPy's reductions, as folds. Each helper leaves the reduced axes in place with length 1. */
#include "expr/fold.h"

rille_reduce_opts rille_reduce_defaults(void) { return (rille_reduce_opts){.axes = UINT32_MAX}; }

/* Folds the elements as `working`, with the identity standing in for any NaN that is skipped. */
static rille_status fold_elements(const rille_array *array, rille_dtype working, bool skip_nan,
                                  rille_fold_request request, rille_array **out, rille_error *err) {
    RILLE_LOCAL_GRAPH(graph);
    const rille_node x =
        skip_nan ? rille_graph_formula(
                       &graph, "where(isnan(x), identity, x)",
                       RILLE_TERMS({"x", array}, {"identity", .number = request.identity.re}))
                 : rille_graph_array(&graph, array);
    return rille_graph_fold(&graph, rille_graph_cast(&graph, x, working), request, out, err);
}

static rille_status accumulate(const rille_array *array, bool product,
                               const rille_reduce_opts *opts, rille_array **out, rille_error *err) {
    const bool whole = rille_dtype_kind(array->dtype) < RILLE_KIND_REAL;
    const rille_fold_request request = {product ? RILLE_OP_multiply : RILLE_OP_add,
                                        rille_scalar_integer(product), opts->axes,
                                        whole ? RILLE_INT64 : array->dtype};
    return fold_elements(array, rille_dtype_widest(array->dtype), opts->skip_nan, request, out,
                         err);
}

static rille_status truth(const rille_array *array, bool all, const rille_reduce_opts *opts,
                          rille_array **out, rille_error *err) {
    const rille_fold_request request = {all ? RILLE_OP_logical_and : RILLE_OP_logical_or,
                                        rille_scalar_boolean(all), opts->axes, RILLE_BOOL};
    return fold_elements(array, RILLE_BOOL, opts->skip_nan, request, out, err);
}

static rille_scalar bound(rille_dtype dtype, bool upper) {
    switch (dtype) {
    case RILLE_BOOL: return rille_scalar_boolean(upper);
    case RILLE_UINT8: return rille_scalar_integer(upper ? UINT8_MAX : 0);
    case RILLE_INT32: return rille_scalar_integer(upper ? INT32_MAX : INT32_MIN);
    case RILLE_INT64: return rille_scalar_integer(upper ? INT64_MAX : INT64_MIN);
    default: return rille_scalar_real(upper ? INFINITY : -INFINITY);
    }
}

static rille_status extreme(const rille_array *array, bool least, const rille_reduce_opts *opts,
                            rille_array **out, rille_error *err) {
    if (rille_dtype_kind(array->dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err,
                             "complex values have no order; take rille.abs or rille.real first");
    if (rille_reduced_count(array->shape, opts->axes) == 0)
        return RILLE_INVALID(err, "shape %s has no elements to compare",
                             rille_shape_phrase(array->shape).text);
    rille_fold_request request = {least ? RILLE_OP_minimum : RILLE_OP_maximum,
                                  bound(array->dtype, least), opts->axes, array->dtype};
    if (opts->skip_nan) {
        request.operation = least ? RILLE_OP_fmin : RILLE_OP_fmax;
        request.identity = rille_scalar_real(NAN);
    }
    return fold_elements(array, array->dtype, false, request, out, err);
}

/* The least position that holds the extreme. */
static rille_status locate(const rille_array *array, bool least, const rille_reduce_opts *opts,
                           rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *best = NULL, *position = NULL;
    RILLE_TRY(extreme(array, least, opts, &best, err));
    RILLE_TRY(rille_array_offsets(array->context,
                                  rille_reduced_shape(array->shape, ~opts->axes, true), NULL,
                                  &position, err));
    RILLE_LOCAL_GRAPH(graph);
    const rille_node candidate =
        rille_graph_formula(&graph, "where(x == best || (isnan(x) && isnan(best)), position, none)",
                            RILLE_TERMS({"x", array}, {"best", best}, {"position", position},
                                        {"none", .number = 0x1p62}));
    const rille_fold_request request = {RILLE_OP_minimum, bound(RILLE_INT64, true), opts->axes,
                                        RILLE_INT64};
    return rille_graph_fold(&graph, candidate, request, out, err);
}

/* total / (count - ddof) into a new array of that type, counting only numbers if NaN is skipped. */
static rille_status per_element(const char *formula, const rille_array *array,
                                const rille_array *total, const rille_reduce_opts *opts,
                                rille_dtype dtype, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *numbers = NULL;
    if (opts->skip_nan)
        RILLE_TRY(
            rille_sum_formula("x == x", RILLE_TERMS({"x", array}), opts->axes, &numbers, err));
    const double count = (double)rille_reduced_count(array->shape, opts->axes);
    RILLE_TRY(rille_array_create(array->context, dtype, total->shape, out, err));
    return rille_compute(
        formula,
        RILLE_TERMS({"total", total}, {"count", numbers, count}, {"ddof", .number = opts->ddof}),
        out, err);
}

static rille_status mean(const rille_array *array, const rille_reduce_opts *opts, rille_dtype dtype,
                         rille_array **out, rille_error *err) {
    const rille_dtype wide = rille_dtype_promote(array->dtype, RILLE_FLOAT64);
    const rille_fold_request request = {RILLE_OP_add, rille_scalar_integer(0), opts->axes, wide};
    RILLE_OWNED rille_array *total = NULL;
    RILLE_TRY(fold_elements(array, wide, opts->skip_nan, request, &total, err));
    return per_element("total / count", array, total, opts, dtype, out, err);
}

/* Two passes, because the one-pass formula cancels when the mean is large. */
static rille_status spread(const rille_array *array, bool root, const rille_reduce_opts *opts,
                           rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *centre = NULL, *total = NULL;
    RILLE_TRY(mean(array, opts, rille_dtype_promote(array->dtype, RILLE_FLOAT64), &centre, err));
    RILLE_TRY(rille_sum_formula(opts->skip_nan ? "where(isnan(x), 0, real((x - m) * conj(x - m)))"
                                               : "real((x - m) * conj(x - m))",
                                RILLE_TERMS({"x", array}, {"m", centre}), opts->axes, &total, err));
    return per_element(
        root ? "sqrt(total / maximum(count - ddof, 0))" : "total / maximum(count - ddof, 0)", array,
        total, opts, rille_dtype_part(rille_dtype_inexact(array->dtype)), out, err);
}

static rille_status reduce(const rille_array *array, rille_reduction reduction,
                           const rille_reduce_opts *opts, rille_array **out, rille_error *err) {
    switch (reduction) {
    case RILLE_REDUCE_SUM:
    case RILLE_REDUCE_PRODUCT:
        return accumulate(array, reduction == RILLE_REDUCE_PRODUCT, opts, out, err);
    case RILLE_REDUCE_MIN:
    case RILLE_REDUCE_MAX: return extreme(array, reduction == RILLE_REDUCE_MIN, opts, out, err);
    case RILLE_REDUCE_ANY:
    case RILLE_REDUCE_ALL: return truth(array, reduction == RILLE_REDUCE_ALL, opts, out, err);
    case RILLE_REDUCE_MEAN: return mean(array, opts, rille_dtype_inexact(array->dtype), out, err);
    case RILLE_REDUCE_VARIANCE:
    case RILLE_REDUCE_DEVIATION:
        return spread(array, reduction == RILLE_REDUCE_DEVIATION, opts, out, err);
    case RILLE_REDUCE_ARGMIN:
    case RILLE_REDUCE_ARGMAX:
        return locate(array, reduction == RILLE_REDUCE_ARGMIN, opts, out, err);
    }
    return RILLE_INVALID(err, "unknown reduction");
}

rille_status rille_array_reduce(const rille_array *array, rille_reduction reduction,
                                const rille_reduce_opts *opts, rille_array **out,
                                rille_error *err) {
    rille_reduce_opts checked = *opts;
    checked.skip_nan = opts->skip_nan && rille_dtype_kind(array->dtype) >= RILLE_KIND_REAL;
    RILLE_OWNED rille_array *result = NULL;
    RILLE_TRY(rille_reduced_axes(array->shape, &checked.axes, err));
    RILLE_TRY(reduce(array, reduction, &checked, &result, err));
    return rille_array_regroup(
        result, rille_reduced_shape(array->shape, checked.axes, opts->keep_axes), out, err);
}
