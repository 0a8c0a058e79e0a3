/* Element types and single values. */
#include "core/array.h"
#include <string.h>

static const struct {
    const char *name;
    int size;
    rille_kind kind;
    bool needs_double; /* float32 cannot hold all its values */
} types[RILLE_DTYPE_COUNT] = {
    {"bool", 1, RILLE_KIND_BOOLEAN, false},      {"uint8", 1, RILLE_KIND_INTEGER, false},
    {"int32", 4, RILLE_KIND_INTEGER, true},      {"int64", 8, RILLE_KIND_INTEGER, true},
    {"float32", 4, RILLE_KIND_REAL, false},      {"float64", 8, RILLE_KIND_REAL, true},
    {"complex64", 8, RILLE_KIND_COMPLEX, false}, {"complex128", 16, RILLE_KIND_COMPLEX, true},
};

const char *rille_dtype_name(rille_dtype dtype) { return types[dtype].name; }
int rille_dtype_size(rille_dtype dtype) { return types[dtype].size; }
rille_kind rille_dtype_kind(rille_dtype dtype) { return types[dtype].kind; }

rille_dtype rille_dtype_promote(rille_dtype a, rille_dtype b) {
    const rille_dtype later = a > b ? a : b;
    const bool wide = types[a].needs_double || types[b].needs_double;
    if (types[later].kind == RILLE_KIND_REAL) return wide ? RILLE_FLOAT64 : RILLE_FLOAT32;
    if (types[later].kind == RILLE_KIND_COMPLEX) return wide ? RILLE_COMPLEX128 : RILLE_COMPLEX64;
    return later;
}

rille_dtype rille_dtype_part(rille_dtype dtype) {
    if (types[dtype].kind != RILLE_KIND_COMPLEX) return dtype;
    return dtype == RILLE_COMPLEX64 ? RILLE_FLOAT32 : RILLE_FLOAT64;
}

rille_dtype rille_dtype_inexact(rille_dtype dtype) {
    return types[dtype].kind < RILLE_KIND_REAL ? RILLE_FLOAT64 : dtype;
}

rille_dtype rille_dtype_widest(rille_dtype dtype) {
    return rille_dtype_promote(dtype, RILLE_INT64);
}

rille_scalar rille_scalar_boolean(bool value) {
    return (rille_scalar){RILLE_KIND_BOOLEAN, value, value, 0};
}

rille_scalar rille_scalar_integer(int64_t value) {
    return (rille_scalar){RILLE_KIND_INTEGER, value, (double)value, 0};
}

rille_scalar rille_scalar_real(double value) {
    return (rille_scalar){RILLE_KIND_REAL, 0, value, 0};
}

rille_scalar rille_scalar_complex(double re, double im) {
    return (rille_scalar){RILLE_KIND_COMPLEX, 0, re, im};
}

bool rille_scalar_whole(rille_scalar value, int64_t *whole) {
    *whole = value.integer;
    if (value.kind <= RILLE_KIND_INTEGER) return true;
    if (value.kind == RILLE_KIND_COMPLEX || !(value.re >= -0x1p63 && value.re < 0x1p63))
        return false;
    *whole = (int64_t)value.re;
    return (double)*whole == value.re;
}

rille_scalar rille_scalar_plain(double value) {
    rille_scalar number = rille_scalar_real(value);
    int64_t whole;
    if (!rille_scalar_whole(number, &whole)) return number;
    return (rille_scalar){RILLE_KIND_INTEGER, whole, value, 0};
}

bool rille_scalar_is_long(rille_scalar value) {
    return value.kind == RILLE_KIND_INTEGER && (value.re >= 0x1p53 || value.re <= -0x1p53);
}

rille_dtype rille_scalar_narrowest(rille_scalar value) {
    int64_t whole;
    if (value.kind == RILLE_KIND_BOOLEAN) return RILLE_BOOL;
    if (value.kind == RILLE_KIND_COMPLEX) return RILLE_COMPLEX128;
    if (!rille_scalar_whole(value, &whole)) return RILLE_FLOAT64;
    if (whole >= 0 && whole <= UINT8_MAX) return RILLE_UINT8;
    return whole >= INT32_MIN && whole <= INT32_MAX ? RILLE_INT32 : RILLE_INT64;
}

/* Elements pass through this by memcpy, because the caller's memory need not be aligned. */
typedef union {
    uint8_t uint8;
    int32_t int32;
    int64_t int64;
    float float32[2];
    double float64[2];
} any_element;

rille_scalar rille_scalar_load(rille_dtype dtype, const void *element) {
    any_element any = {.float64 = {0, 0}};
    memcpy(&any, element, types[dtype].size);
    switch (dtype) {
    case RILLE_BOOL: return rille_scalar_boolean(any.uint8);
    case RILLE_UINT8: return rille_scalar_integer(any.uint8);
    case RILLE_INT32: return rille_scalar_integer(any.int32);
    case RILLE_INT64: return rille_scalar_integer(any.int64);
    case RILLE_FLOAT32: return rille_scalar_real(any.float32[0]);
    case RILLE_FLOAT64: return rille_scalar_real(any.float64[0]);
    case RILLE_COMPLEX64: return rille_scalar_complex(any.float32[0], any.float32[1]);
    default: return rille_scalar_complex(any.float64[0], any.float64[1]);
    }
}

rille_status rille_scalar_store(rille_scalar value, rille_dtype dtype, void *element,
                                rille_error *err) {
    const rille_kind kind = types[dtype].kind;
    if (value.kind == RILLE_KIND_COMPLEX && kind != RILLE_KIND_COMPLEX)
        return RILLE_INVALID(err, "%s cannot hold a complex value", types[dtype].name);
    if (kind == RILLE_KIND_INTEGER && rille_scalar_narrowest(value) > dtype)
        return RILLE_INVALID(err, "%s cannot hold %.15g", types[dtype].name, value.re);
    int64_t whole;
    rille_scalar_whole(value, &whole);
    any_element any = {.float64 = {value.re, value.im}};
    if (dtype == RILLE_BOOL) any.uint8 = value.re != 0;
    if (dtype == RILLE_UINT8) any.uint8 = (uint8_t)whole;
    if (dtype == RILLE_INT32) any.int32 = (int32_t)whole;
    if (dtype == RILLE_INT64) any.int64 = whole;
    if (rille_dtype_part(dtype) == RILLE_FLOAT32)
        any = (any_element){.float32 = {(float)value.re, (float)value.im}};
    memcpy(element, &any, types[dtype].size);
    return RILLE_OK;
}
