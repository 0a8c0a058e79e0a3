/* Running sums, y_k = x_0 + ... + x_k. Each chunk is summed by itself, and then gets the running
 * sum of the totals of the chunks before it. That of a mask gives the places of its true elements.
 */
#include "numeric/scan.h"
#include "expr/copy.h"
#include "expr/formula.h"
#include "rille/numeric.h"

rille_status rille_scan(rille_array *array, rille_error *err) {
    if (array->size == 0) return RILLE_OK;
    const int64_t length = array->shape.length[array->shape.rank - 1], count = array->size / length;
    const int64_t chunks = rille_parts(length, RILLE_SCAN_CHUNK);
    RILLE_OWNED rille_array *rows = NULL, *totals = NULL;
    RILLE_TRY(rille_array_regroup(array, RILLE_SHAPE(count, length), &rows, err));
    RILLE_TRY(
        rille_array_create(array->context, array->dtype, RILLE_SHAPE(count, chunks), &totals, err));
    RILLE_TRY(RILLE_KERNELS(scan, array->context)->scan_chunks(rows, totals, err));
    if (chunks == 1) return RILLE_OK;
    RILLE_TRY(rille_scan(totals, err));
    return RILLE_KERNELS(scan, array->context)->carry(rows, totals, err);
}

static rille_status cumsum_parts(const rille_array *array, int axis, rille_array **out,
                                 rille_error *err) {
    RILLE_OWNED rille_array *re = NULL, *im = NULL, *re_sum = NULL, *im_sum = NULL;
    RILLE_TRY(rille_compute("real(z)", RILLE_TERMS({"z", array}), &re, err));
    RILLE_TRY(rille_compute("imag(z)", RILLE_TERMS({"z", array}), &im, err));
    RILLE_TRY(rille_array_cumsum(re, axis, &re_sum, err));
    RILLE_TRY(rille_array_cumsum(im, axis, &im_sum, err));
    *out = NULL;
    return rille_compute("complex(re, im)", RILLE_TERMS({"re", re_sum}, {"im", im_sum}), out, err);
}

rille_status rille_array_cumsum(const rille_array *array, int axis, rille_array **out,
                                rille_error *err) {
    if (rille_dtype_kind(array->dtype) == RILLE_KIND_COMPLEX)
        return cumsum_parts(array, axis, out, err);
    const rille_dtype wide = rille_dtype_widest(array->dtype);
    RILLE_OWNED rille_array *rows = NULL;
    RILLE_TRY(rille_array_copy_axis_last(array, axis, wide, &rows, err));
    RILLE_TRY(rille_scan(rows, err));
    return rille_array_restore_axis(rows, axis, wide == RILLE_INT64 ? wide : array->dtype, out,
                                    err);
}

rille_status rille_array_nonzero(const rille_array *array, rille_array **out, rille_error *err) {
    RILLE_OWNED rille_array *marks = NULL, *counts = NULL, *positions = NULL;
    RILLE_TRY(rille_array_create(array->context, RILLE_INT64, array->shape, &marks, err));
    RILLE_TRY(rille_compute("x != 0", RILLE_TERMS({"x", array}), &marks, err));
    RILLE_TRY(rille_array_regroup(marks, RILLE_SHAPE(array->size), &counts, err));
    RILLE_TRY(rille_scan(counts, err));
    rille_scalar found = {0};
    if (counts->size > 0) RILLE_TRY(rille_array_item(counts, counts->size - 1, &found, err));
    RILLE_TRY(rille_array_create(array->context, RILLE_INT64, RILLE_SHAPE(found.integer),
                                 &positions, err));
    RILLE_TRY(RILLE_KERNELS(scan, array->context)->compact(counts, positions, err));
    return rille_array_give(&positions, out);
}
