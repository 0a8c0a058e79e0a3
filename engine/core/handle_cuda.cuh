// The handles of NVIDIA's libraries.
#pragma once

#include "core/stream_cuda.cuh"

// A library's handle on the context's stream, made on first use. `checked` turns the library's
// results into statuses.
template <auto create, auto set_stream, auto destroy, typename Handle>
rille_status rille_cuda_handle(rille_context *context,
                               rille_status (*checked)(decltype(create(nullptr)), rille_error *),
                               Handle *handle, rille_error *err) {
    const rille_destructor discard = [](void *value) { destroy(static_cast<Handle>(value)); };
    RILLE_TRY(rille_cuda_select(rille_cuda_of(context), err));
    *handle = static_cast<Handle>(rille_cache_get(context, discard, "", 0));
    if (*handle) return RILLE_OK;
    RILLE_TRY(checked(create(handle), err));
    const rille_status status = checked(set_stream(*handle, rille_cuda_of(context)->stream), err);
    if (status == RILLE_OK) return rille_cache_put(context, discard, "", 0, *handle, err);
    discard(*handle);
    return status;
}
