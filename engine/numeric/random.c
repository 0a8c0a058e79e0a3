/* Arrays of random numbers; random.h has the generator. */
#include "numeric/random.h"

rille_status rille_random(rille_context *context, rille_dtype dtype, rille_shape shape,
                          rille_distribution distribution, uint64_t seed, rille_array **out,
                          rille_error *err) {
    if (rille_dtype_kind(dtype) < RILLE_KIND_REAL)
        return RILLE_INVALID(err, "the values cannot be %s; draw floats, then use floor and astype",
                             rille_dtype_name(dtype));
    RILLE_OWNED rille_array *array = NULL;
    RILLE_TRY(rille_array_create(context, dtype, shape, &array, err));
    const rille_dtype part = rille_dtype_part(dtype);
    const rille_random_job job = {array->data, array->size * (part == dtype ? 1 : 2),
                                  part == RILLE_FLOAT64, distribution, seed};
    RILLE_TRY(RILLE_KERNELS(random, context)->fill(context, &job, err));
    return rille_array_give(&array, out);
}
