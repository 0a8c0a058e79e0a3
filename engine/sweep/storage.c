#include "sweep/storage.h"

rille_storage_range rille_storage_range_of(const rille_array *array) {
    const int64_t origin = array->data - (char *)array->block->memory,
                  size = rille_dtype_size(array->dtype);
    int64_t lowest, highest;
    rille_array_extent(array, &lowest, &highest);
    return (rille_storage_range){origin, origin + lowest * size, origin + (highest + 1) * size};
}

rille_status rille_storage_view(const rille_array *base, int64_t origin, const rille_array *layout,
                                rille_array **out, rille_error *err) {
    rille_array view = *layout;
    view.context = base->context;
    view.block = base->block;
    view.data = base->data + origin;
    const rille_storage_range range = rille_storage_range_of(&view);
    if (range.low < 0 || range.end > base->block->bytes)
        return RILLE_INVALID(err, "a view does not fit its storage");
    return rille_array_view(&view, out, err);
}

static rille_status check_fit(const rille_array *array, int64_t bytes, rille_error *err) {
    if (rille_array_is_contiguous(array) && rille_array_bytes(array) == bytes) return RILLE_OK;
    return RILLE_INVALID(err, "the bytes do not fit the array");
}

rille_status rille_storage_fill(rille_array *to, rille_span bytes, rille_error *err) {
    RILLE_TRY(check_fit(to, bytes.size, err));
    const rille_context *context = to->context;
    return context->device.backend->upload(context->stream, to->data, bytes.bytes, bytes.size, err);
}

rille_status rille_storage_copy(rille_array *to, const rille_array *from, rille_error *err) {
    RILLE_TRY(check_fit(to, rille_array_bytes(from), err));
    RILLE_TRY(check_fit(from, rille_array_bytes(to), err));
    return rille_array_transfer(to, from, err);
}
