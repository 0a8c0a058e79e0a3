#include "core/array.h"
#include <stdio.h>
#include <string.h>

#define MAX_ELEMENTS (INT64_C(1) << 58)

rille_phrase rille_shape_phrase(rille_shape shape) {
    rille_phrase phrase = {"{}"};
    int used = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        used += snprintf(phrase.text + used, sizeof phrase.text - used, "%s%lld", axis ? "x" : "",
                         (long long)shape.length[axis]);
    return phrase;
}

rille_status rille_shape_size(rille_shape shape, int64_t *size, rille_error *err) {
    if (shape.rank < 0 || shape.rank > RILLE_MAX_RANK)
        return RILLE_INVALID(err, "an array has at most %d axes, not %d", RILLE_MAX_RANK,
                             shape.rank);
    int64_t product = 1; /* leaves out lengths of 0, since the strides must not overflow either */
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.length[axis] < 0)
            return RILLE_INVALID(err, "axis %d has the negative length %lld", axis + 1,
                                 (long long)shape.length[axis]);
        if (__builtin_mul_overflow(product, rille_larger(1, shape.length[axis]), &product) ||
            product > MAX_ELEMENTS)
            return RILLE_INVALID(err, "shape %s is too large; the limit is 2^58 elements",
                                 rille_shape_phrase(shape).text);
    }
    *size = rille_shape_span(shape, 0, shape.rank);
    return RILLE_OK;
}

int64_t rille_shape_span(rille_shape shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) product *= shape.length[axis];
    return product;
}

bool rille_shape_equal(rille_shape a, rille_shape b) {
    return a.rank == b.rank && memcmp(a.length, b.length, a.rank * sizeof a.length[0]) == 0;
}

rille_status rille_shape_broadcast(rille_shape a, rille_shape b, rille_shape *out,
                                   rille_error *err) {
    rille_shape result = a.rank >= b.rank ? a : b;
    const rille_shape *shorter = a.rank >= b.rank ? &b : &a;
    for (int k = 0; k < shorter->rank; k++) {
        const int axis = result.rank - shorter->rank + k;
        if (result.length[axis] == 1) result.length[axis] = shorter->length[k];
        if (shorter->length[k] != 1 && shorter->length[k] != result.length[axis])
            return RILLE_INVALID(err, "shapes %s and %s differ on axis %d",
                                 rille_shape_phrase(a).text, rille_shape_phrase(b).text, axis + 1);
    }
    *out = result;
    int64_t size;
    return rille_shape_size(result, &size, err);
}

rille_status rille_shape_check_axis(rille_shape shape, int axis, rille_error *err) {
    if (axis >= 0 && axis < shape.rank) return RILLE_OK;
    return RILLE_INVALID(err, "there is no axis %d in shape %s", axis + 1,
                         rille_shape_phrase(shape).text);
}
