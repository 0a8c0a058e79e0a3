/* Integers whose values may need all 64 bits. cfitsio scales through a double, which would round
 * them. So they are read as they are stored, and get their meaning here: the value is
 * zero + scale * stored, unless the stored number is the null (FITS 4.0, sections 5.3 and 7.3.2).
 */
#include "io/bundle.h"
#include "io/fits.h"
#include <float.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

static bool read_exactly(fitsfile *file, const char *key, int n, long double *value) {
    char name[FLEN_KEYWORD], text[FLEN_VALUE], *end;
    snprintf(name, sizeof name, "%s%.0d", key, n);
    if (fits_read_keyword(file, name, text, NULL, &(int){0}) != 0) return false;
    for (char *at = text; (at = strpbrk(at, "Dd"));) *at = 'E';
    /* An exponent shows a printed double, whose last digits are not meant: 9.223372036854776E18. */
    const long double number = strpbrk(text, "Ee") ? strtod(text, &end) : strtold(text, &end);
    if (end != text) *value = number;
    return end != text;
}

rille_fits_scaling rille_fits_read_scaling(fitsfile *file, int column) {
    rille_fits_scaling scaling = {.scale = 1};
    read_exactly(file, column ? "TSCAL" : "BSCALE", column, &scaling.scale);
    read_exactly(file, column ? "TZERO" : "BZERO", column, &scaling.zero);
    scaling.has_null = column ? read_exactly(file, "TNULL", column, &scaling.null)
                              : read_exactly(file, "ZBLANK", 0, &scaling.null) ||
                                    read_exactly(file, "BLANK", 0, &scaling.null);
    return scaling;
}

bool rille_fits_may_be_large(int bits, double scale, double zero) {
    const bool is_whole = scale == floor(scale) && zero == floor(zero);
    return bits == 64 || (is_whole && fabs(zero) + ldexp(fabs(scale), bits) >= 0x1p53);
}

static bool is_null(const rille_fits_scaling *scaling, int64_t stored) {
    return scaling->has_null && (long double)stored == scaling->null;
}

static long double value_of(const rille_fits_scaling *scaling, int64_t stored) {
    return fmal(scaling->scale, (long double)stored, scaling->zero);
}

/* int64 if the type says so or a value needs it, and else float64, which has NaN for nulls. */
static const char *choose_dtype(const rille_fits_scaling *scaling, const rille_array *array,
                                rille_dtype *dtype) {
    const int64_t *stored = (const int64_t *)array->data;
    const bool is_whole =
        scaling->scale == floorl(scaling->scale) && scaling->zero == floorl(scaling->zero);
    const bool is_plain = scaling->scale == 1 && !scaling->has_null &&
                          (scaling->zero == 0 || scaling->zero == 0x1p63L);
    bool is_large = false, overflows = false, lacks_null = false;
    for (int64_t k = 0; k < array->size; k++) {
        const long double value = is_whole ? scaling->scale * stored[k] + scaling->zero : stored[k];
        const bool is_gap = is_null(scaling, stored[k]);
        is_large |= !is_gap && fabsl(value) >= 0x1p53L;
        overflows |= !(value >= -0x1p63L && value < 0x1p63L);
        lacks_null |= is_gap && (scaling->scale != 1 || scaling->null_is_text);
    }
    *dtype = is_plain || is_large ? RILLE_INT64 : RILLE_FLOAT64;
    if (*dtype == RILLE_FLOAT64) return NULL;
    if (!is_whole) return "it scales 64-bit integers whose last digits float64 would lose";
    if (lacks_null) return "it has nulls among integers whose last digits float64 would lose";
    return overflows ? RILLE_BEYOND_INT64 : NULL;
}

const char *rille_fits_apply_scaling(const rille_fits_scaling *scaling, rille_array *array) {
    if (scaling->scale == 1 && scaling->zero == 0 && !scaling->has_null) return NULL;
    const char *obstacle = choose_dtype(scaling, array, &array->dtype);
    for (int64_t k = 0; !obstacle && k < array->size; k++) {
        int64_t stored;
        char *element = array->data + k * (int64_t)sizeof stored;
        memcpy(&stored, element, sizeof stored);
        const long double value = value_of(scaling, stored);
        if (array->dtype == RILLE_INT64)
            memcpy(element, &(int64_t){(int64_t)value}, sizeof stored);
        else
            memcpy(element, &(double){is_null(scaling, stored) ? NAN : (double)value},
                   sizeof stored);
    }
    return obstacle;
}
