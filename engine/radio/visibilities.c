/* What makes a set of arrays visibilities. */
#include "core/array.h"
#include "rille/radio.h"
#include <stdlib.h>
#include <strings.h>

enum { LOWEST_CODE = -8 };
static const char *const names[] = {"YX", "XY", "YY", "XX", "LR", "RL", "LL",
                                    "RR", NULL, "I",  "Q",  "U",  "V"};

const char *rille_product_name(int code) {
    return code >= LOWEST_CODE && code < LOWEST_CODE + RILLE_COUNT_OF(names)
               ? names[code - LOWEST_CODE]
               : NULL;
}

int rille_product_find(const char *name) {
    for (int k = 0; k < RILLE_COUNT_OF(names); k++)
        if (names[k] && strcasecmp(names[k], name) == 0) return LOWEST_CODE + k;
    return 0;
}

typedef struct {
    const char *name;
    const rille_array *array;
    bool optional;     /* it may be NULL */
    rille_kind kind;   /* that it must be of */
    rille_shape shape; /* that it must have */
} field;

static rille_status check_field(field expected, const rille_array *data, rille_error *err) {
    static const char *const kinds[] = {"bool", "integer", "real", "complex"};
    const rille_array *array = expected.array;
    if (!array)
        return expected.optional ? RILLE_OK : RILLE_INVALID(err, "%s is missing", expected.name);
    if (rille_dtype_kind(array->dtype) != expected.kind)
        return RILLE_INVALID(err, "%s is %s, but must be %s", expected.name,
                             rille_dtype_name(array->dtype), kinds[expected.kind]);
    if (!rille_shape_equal(array->shape, expected.shape))
        return RILLE_INVALID(err, "%s has shape %s, but data of shape %s needs %s", expected.name,
                             rille_shape_phrase(array->shape).text,
                             rille_shape_phrase(data->shape).text,
                             rille_shape_phrase(expected.shape).text);
    return rille_error_about(expected.name, rille_array_check_device(array, data->context, err),
                             err);
}

static rille_status check_products(const rille_visibilities *vis, rille_error *err) {
    int count = 0;
    for (; count < RILLE_RADIO_MAX_PRODUCTS && vis->products[count] != 0; count++) {
        const char *name = rille_product_name(vis->products[count]);
        if (!name)
            return RILLE_INVALID(err, "%d is not the code of a product", vis->products[count]);
        for (int k = 0; k < count; k++)
            if (vis->products[k] == vis->products[count])
                return RILLE_INVALID(err, "product %s is named twice", name);
    }
    if (count > 0 && count == vis->data->shape.length[2]) return RILLE_OK;
    return RILLE_INVALID(err, "data of shape %s needs %lld products, not %d",
                         rille_shape_phrase(vis->data->shape).text,
                         (long long)vis->data->shape.length[2], count);
}

rille_status rille_visibilities_check(const rille_visibilities *vis, rille_error *err) {
    if (!vis->data) return RILLE_INVALID(err, "data is missing");
    const rille_shape shape = vis->data->shape, rows = RILLE_SHAPE(shape.length[0]);
    if (shape.rank != 3)
        return RILLE_INVALID(err, "data has shape %s, but must be [row, channel, product]",
                             rille_shape_phrase(shape).text);
    const field fields[] = {
        {"data", vis->data, false, RILLE_KIND_COMPLEX, shape},
        {"weight", vis->weight, true, RILLE_KIND_REAL, shape},
        {"flag", vis->flag, true, RILLE_KIND_BOOLEAN, shape},
        {"uvw", vis->uvw, true, RILLE_KIND_REAL, RILLE_SHAPE(shape.length[0], 3)},
        {"time", vis->time, false, RILLE_KIND_REAL, rows},
        {"antenna1", vis->antenna1, false, RILLE_KIND_INTEGER, rows},
        {"antenna2", vis->antenna2, false, RILLE_KIND_INTEGER, rows},
        {"frequency", vis->frequency, false, RILLE_KIND_REAL, RILLE_SHAPE(shape.length[1])}};
    for (int k = 0; k < RILLE_COUNT_OF(fields); k++)
        RILLE_TRY(check_field(fields[k], vis->data, err));
    return check_products(vis, err);
}

void rille_observation_clear(rille_observation *observation) {
    const rille_visibilities *vis = &observation->vis;
    RILLE_RELEASE(vis->data, vis->weight, vis->flag, vis->uvw, vis->time, vis->antenna1,
                  vis->antenna2, vis->frequency, observation->channel_width, observation->exposure);
    free(observation->antennas.items);
    *observation = (rille_observation){0};
}
