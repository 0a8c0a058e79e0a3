/* Stable sorting, by unsigned keys that are in the order of their elements. */
#ifndef RILLE_NUMERIC_SORT_H
#define RILLE_NUMERIC_SORT_H

#include "core/array.h"
#include <string.h>

typedef struct {
    /* For each row of [row][length], the offsets into all of `rows` that put it in stable order. */
    rille_status (*order)(const rille_array *rows, rille_array *offsets, rille_error *err);
} rille_sort_kernels;

/* Flips the bits of a float so that they count upwards; `sign` is its top bit. */
RILLE_ELEMENT uint64_t rille_ordered_bits(uint64_t bits, uint64_t sign, bool is_nan) {
    const uint64_t all = sign | (sign - 1);
    if (is_nan) return all;
    if (bits == sign) return sign; /* -0 equals 0 */
    return bits & sign ? ~bits & all : bits | sign;
}

/* An unsigned key of the element's own width that sorts as the element does. */
RILLE_ELEMENT uint64_t rille_sort_key(rille_dtype dtype, const void *data, int64_t i) {
    switch (dtype) {
    case RILLE_INT32: return ((const uint32_t *)data)[i] ^ 1U << 31;
    case RILLE_INT64: return ((const uint64_t *)data)[i] ^ 1ULL << 63;
    case RILLE_FLOAT32: {
        const float x = ((const float *)data)[i];
        uint32_t bits;
        memcpy(&bits, &x, sizeof bits);
        return rille_ordered_bits(bits, 1ULL << 31, x != x);
    }
    case RILLE_FLOAT64: {
        const double x = ((const double *)data)[i];
        uint64_t bits;
        memcpy(&bits, &x, sizeof bits);
        return rille_ordered_bits(bits, 1ULL << 63, x != x);
    }
    default: return ((const uint8_t *)data)[i];
    }
}

#ifndef __cplusplus
extern const rille_sort_kernels rille_sort_cpu;

typedef struct {
    uint64_t key;
    int64_t value; /* the caller's, which moves with the key */
} rille_keyed;

/* A stable sort on the host, which needs as many spare items. An interrupt leaves it unfinished. */
void rille_sort_keyed(const rille_context *context, rille_keyed *items, rille_keyed *spare,
                      int64_t count);
#endif

#endif
