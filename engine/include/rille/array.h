/* Strided, row-major arrays on a device, and views that share their storage. */
#ifndef RILLE_ARRAY_H
#define RILLE_ARRAY_H

#include "rille/context.h"
#include <stddef.h>

#define RILLE_MAX_RANK 8

typedef enum {
    RILLE_BOOL,
    RILLE_UINT8,
    RILLE_INT32,
    RILLE_INT64,
    RILLE_FLOAT32,
    RILLE_FLOAT64,
    RILLE_COMPLEX64,
    RILLE_COMPLEX128,
    RILLE_DTYPE_COUNT
} rille_dtype;

typedef enum {
    RILLE_KIND_BOOLEAN,
    RILLE_KIND_INTEGER,
    RILLE_KIND_REAL,
    RILLE_KIND_COMPLEX
} rille_kind;

RILLE_API const char *rille_dtype_name(rille_dtype dtype);
RILLE_API int rille_dtype_size(rille_dtype dtype);
RILLE_API rille_kind rille_dtype_kind(rille_dtype dtype);
/* The type that holds both, by NumPy's rules. */
RILLE_API rille_dtype rille_dtype_promote(rille_dtype a, rille_dtype b);
/* The type of a complex type's parts; any other type is its own. */
RILLE_API rille_dtype rille_dtype_part(rille_dtype dtype);

/* One value on the host. `re` is set for every kind, `integer` for the first two. */
typedef struct {
    rille_kind kind;
    int64_t integer;
    double re, im;
} rille_scalar;

RILLE_API rille_scalar rille_scalar_boolean(bool value);
RILLE_API rille_scalar rille_scalar_integer(int64_t value);
RILLE_API rille_scalar rille_scalar_real(double value);
RILLE_API rille_scalar rille_scalar_complex(double re, double im);
/* Whether it is an integer of 2^53 or more in size, which float64 cannot tell from a neighbour. */
RILLE_API bool rille_scalar_is_long(rille_scalar value);
/* Reads and writes one element in host memory. Writing refuses a value that the type would
 * change by more than rounding, such as 2.5 or 300 as uint8. */
RILLE_API rille_scalar rille_scalar_load(rille_dtype dtype, const void *element);
RILLE_API rille_status rille_scalar_store(rille_scalar value, rille_dtype dtype, void *element,
                                          rille_error *err);

typedef struct {
    int rank;
    int64_t length[RILLE_MAX_RANK];
} rille_shape;

typedef struct rille_array rille_array; /* opaque, reference counted; keeps its context alive */

/* Every `out` below is a new reference: drop it with rille_array_release. */

/* Contiguous and uninitialised. */
RILLE_API rille_status rille_array_create(rille_context *context, rille_dtype dtype,
                                          rille_shape shape, rille_array **out, rille_error *err);
/* A copy of row-major host memory, which may be reused as soon as the call returns. */
RILLE_API rille_status rille_array_from_host(rille_context *context, rille_dtype dtype,
                                             rille_shape shape, const void *elements,
                                             rille_array **out, rille_error *err);

/* Tells the caller that Rille has finished with memory that it wrapped. */
typedef void (*rille_memory_release)(void *user);

/* The caller's own memory on the context's device, with no copy. `data` is the first element, at a
 * multiple of its type's size. `strides` count elements, and NULL means row-major. The memory must
 * last until the array, its views and all objects made from it have been dropped. Dropping the last
 * waits for the context's work, and calls `release` unless that is NULL. A failure here does not.
 */
RILLE_API rille_status rille_array_wrap(rille_context *context, rille_dtype dtype,
                                        rille_shape shape, const int64_t *strides, void *data,
                                        rille_memory_release release, void *user, rille_array **out,
                                        rille_error *err);

/* DLPack is the common form in which array libraries lend each other memory; see dlpack/dlpack.h.
 * Neither call copies. */
struct DLManagedTensor;
/* The tensor must be on the context's device, and ready for work on its stream. On success Rille
 * takes it over, and calls its deleter in the end. */
RILLE_API rille_status rille_array_from_dlpack(rille_context *context,
                                               struct DLManagedTensor *tensor, rille_array **out,
                                               rille_error *err);
/* It waits for the array's context. The tensor keeps the array alive until its deleter is called.
 * The borrower's work may still be queued then, so Rille waits for the whole GPU before it uses
 * that memory again. */
RILLE_API rille_status rille_array_to_dlpack(const rille_array *array, struct DLManagedTensor **out,
                                             rille_error *err);

RILLE_API rille_array *rille_array_retain(const rille_array *array); /* accepts NULL */
RILLE_API void rille_array_release(rille_array *array);              /* accepts NULL */

RILLE_API rille_context *rille_array_context(const rille_array *array);
RILLE_API rille_dtype rille_array_dtype(const rille_array *array);
RILLE_API rille_shape rille_array_shape(const rille_array *array);
RILLE_API int64_t rille_array_size(const rille_array *array);
RILLE_API int64_t rille_array_stride(const rille_array *array, int axis); /* in elements */
RILLE_API bool rille_array_is_contiguous(const rille_array *array);
/* The first element's address on the array's device. */
RILLE_API void *rille_array_data(const rille_array *array);
/* Reads the element at a row-major position, waiting for the device. */
RILLE_API rille_status rille_array_item(const rille_array *array, int64_t position,
                                        rille_scalar *value, rille_error *err);

/* Views. Writing to one writes to its parent, and it stays valid when the parent is released. */

/* `count` positions along an axis: first, first + step, ... */
RILLE_API rille_status rille_array_slice(const rille_array *array, int axis, int64_t first,
                                         int64_t count, int64_t step, rille_array **out,
                                         rille_error *err);
/* One position along an axis, which the view then lacks. */
RILLE_API rille_status rille_array_pick(const rille_array *array, int axis, int64_t position,
                                        rille_array **out, rille_error *err);
/* Axis k of the view is axis order[k]. NULL reverses the axes. */
RILLE_API rille_status rille_array_transpose(const rille_array *array, const int *order,
                                             rille_array **out, rille_error *err);
RILLE_API rille_status rille_array_move_axis(const rille_array *array, int from, int to,
                                             rille_array **out, rille_error *err);
/* A new axis of length 1. */
RILLE_API rille_status rille_array_add_axis(const rille_array *array, int axis, rille_array **out,
                                            rille_error *err);
/* Repeats without copying. Repeated elements cannot be written. */
RILLE_API rille_status rille_array_broadcast(const rille_array *array, rille_shape shape,
                                             rille_array **out, rille_error *err);

#endif
