// NVIDIA's libraries of algebra, and their handles. Each is loaded when it is first used, since
// cuBLAS alone would add a quarter to the time of every start.
#pragma once

#include "core/contract.h"
#include "core/stream_cuda.cuh"

// A library's function, of the given type. It is null if the library cannot be loaded.
#define RILLE_LIBRARY_FUNCTION(library, release, Type, name)                                       \
    ([] {                                                                                          \
        static const auto function = reinterpret_cast<Type>(dlsym(                                 \
            dlopen("lib" library ".so." RILLE_NAME_OF(release), RTLD_LAZY), RILLE_NAME_OF(name))); \
        return function;                                                                           \
    }())

template <typename Handle, typename Result>
rille_status rille_cuda_handle(rille_context *context, const char *library,
                               Result (*create)(Handle *),
                               Result (*set_stream)(Handle, cudaStream_t), rille_destructor discard,
                               rille_status (*checked)(Result, rille_error *), Handle *handle,
                               rille_error *err) {
    if (!create)
        return RILLE_FAIL(err, RILLE_EDEVICE,
                          "NVIDIA's library %s cannot be loaded; install the CUDA toolkit that "
                          "Rille was built with, or add its folder to LD_LIBRARY_PATH",
                          library);
    RILLE_TRY(rille_cuda_select(rille_cuda_of(context), err));
    *handle = static_cast<Handle>(rille_cache_get(context, discard, "", 0));
    if (*handle) return RILLE_OK;
    RILLE_TRY(checked(create(handle), err));
    const rille_status status = checked(set_stream(*handle, rille_cuda_of(context)->stream), err);
    if (status == RILLE_OK) return rille_cache_put(context, discard, "", 0, *handle, err);
    discard(*handle);
    return status;
}

// A library's handle on the context's stream, made on first use. FUNCTION finds the library's
// functions by name, and `checked` turns their results into statuses. Once this has succeeded,
// the library is there. Write it once for each library, as its destructor is the handle's key.
#define RILLE_CUDA_HANDLE(FUNCTION, prefix, context, checked, handle, err)                         \
    rille_cuda_handle(                                                                             \
        context, #prefix, FUNCTION(prefix##Create), FUNCTION(prefix##SetStream),                   \
        [](void *value) {                                                                          \
            FUNCTION(prefix##Destroy)                                                              \
            (static_cast<prefix##Handle_t>(value));                                                \
        },                                                                                         \
        checked, handle, err)
