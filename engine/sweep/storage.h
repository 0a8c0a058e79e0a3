/* Arrays as ranges of their storage. A worker gets such ranges and lays its own views over them, so
 * that arrays which share elements in the dealer share them there too. */
#ifndef RILLE_SWEEP_STORAGE_H
#define RILLE_SWEEP_STORAGE_H

#include "core/array.h"
#include "sweep/packet.h"

/* Where a non-empty array lies, in bytes from the start of its storage. */
typedef struct {
    int64_t origin; /* of its first element */
    int64_t low;    /* of the lowest that it touches */
    int64_t end;    /* just past the highest */
} rille_storage_range;

RILLE_PRIVATE rille_storage_range rille_storage_range_of(const rille_array *array);
/* A view with the type, shape and strides of `layout`, whose first element lies `origin` bytes
 * after that of `base`. It must stay inside the storage. */
RILLE_PRIVATE rille_status rille_storage_view(const rille_array *base, int64_t origin,
                                              const rille_array *layout, rille_array **out,
                                              rille_error *err);
/* Both give new bytes to the whole of a contiguous array. */
RILLE_PRIVATE rille_status rille_storage_fill(rille_array *to, rille_span bytes, rille_error *err);
RILLE_PRIVATE rille_status rille_storage_copy(rille_array *to, const rille_array *from,
                                              rille_error *err);

#endif
