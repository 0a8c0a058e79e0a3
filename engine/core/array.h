/* The inside of an array, and helpers that the rest of the engine shares. */
#ifndef RILLE_CORE_ARRAY_H
#define RILLE_CORE_ARRAY_H

#include "core/context.h"
#include "core/portable.h"
#include "rille/array.h"

struct rille_array {
    int references;
    rille_context *context;
    rille_block *block; /* NULL for rille_array_offsets */
    char *data;
    rille_dtype dtype;
    rille_shape shape;
    int64_t stride[RILLE_MAX_RANK]; /* in elements; zero or negative in some views */
    int64_t size;
};

/* Marks an array that is released when it leaves scope. Hand one on with rille_array_give. */
static inline void rille_array_drop(rille_array **array) { rille_array_release(*array); }
#define RILLE_OWNED __attribute__((cleanup(rille_array_drop)))

/* Releases each of several arrays, of which any may be NULL. */
#define RILLE_RELEASE(...)                                                                         \
    rille_arrays_release((const rille_array *const[]){__VA_ARGS__},                                \
                         RILLE_COUNT_OF(((const rille_array *const[]){__VA_ARGS__})))
void rille_arrays_release(const rille_array *const *arrays, int count);

/* Moves a reference into *to, releasing what was there. */
static inline void rille_array_replace(rille_array **to, rille_array *array) {
    rille_array_release(*to);
    *to = array;
}

static inline rille_status rille_array_give(rille_array **owned, rille_array **out) {
    *out = *owned;
    *owned = NULL;
    return RILLE_OK;
}

static inline int64_t rille_array_bytes(const rille_array *array) {
    return array->size * rille_dtype_size(array->dtype);
}

#define RILLE_SHAPE(...)                                                                           \
    ((rille_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

rille_dtype rille_dtype_inexact(rille_dtype dtype); /* float64 for bool and the integers */
rille_dtype rille_dtype_widest(rille_dtype dtype);  /* int64, float64 or complex128 */
bool rille_scalar_whole(rille_scalar value, int64_t *whole);
/* An integer if the value is whole, and else a real. The engine's own formulas take numbers so. */
rille_scalar rille_scalar_plain(double value);
/* The smallest integer type that holds a whole value, else the double type of its kind. */
rille_dtype rille_scalar_narrowest(rille_scalar value);

/* Refuses negative lengths, and more than 2^58 elements so that byte counts cannot overflow. */
rille_status rille_shape_size(rille_shape shape, int64_t *size, rille_error *err);
/* The product of the lengths of axes first <= k < end of a valid shape. */
int64_t rille_shape_span(rille_shape shape, int first, int end);
bool rille_shape_equal(rille_shape a, rille_shape b);
rille_status rille_shape_broadcast(rille_shape a, rille_shape b, rille_shape *out,
                                   rille_error *err);
rille_status rille_shape_check_axis(rille_shape shape, int axis, rille_error *err);
rille_phrase rille_shape_phrase(rille_shape shape); /* "2x3" */

/* A new array object with the fields of `layout`, which is an edited copy of an existing one. */
rille_status rille_array_view(const rille_array *layout, rille_array **out, rille_error *err);
/* Row-major strides for the layout's shape. */
void rille_array_pack_strides(rille_array *layout);
/* A view of contiguous elements under another shape of no greater size. */
rille_status rille_array_regroup(const rille_array *array, rille_shape shape, rille_array **out,
                                 rille_error *err);
/* An int64 array without storage, for expressions only. Each element reads as its own offset under
 * `stride`; NULL means row-major, which numbers the elements from 0. */
rille_status rille_array_offsets(rille_context *context, rille_shape shape, const int64_t *stride,
                                 rille_array **out, rille_error *err);
/* The lowest and highest offset, in elements, that a non-empty array touches. */
void rille_array_extent(const rille_array *array, int64_t *lowest, int64_t *highest);
bool rille_array_overlaps(const rille_array *a, const rille_array *b);
rille_status rille_array_check_writable(const rille_array *array, rille_error *err);
rille_status rille_array_check_device(const rille_array *array, const rille_context *context,
                                      rille_error *err);

/* Both take contiguous arrays. A transfer needs equal byte counts, and may cross devices. */
rille_status rille_array_clear(rille_array *array, rille_error *err);
rille_status rille_array_transfer(rille_array *to, const rille_array *from, rille_error *err);

/* An uninitialised array on the CPU, for readers and one-off analysis. */
rille_status rille_array_create_host(rille_dtype dtype, rille_shape shape, rille_array **out,
                                     rille_error *err);

#endif
