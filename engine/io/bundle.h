#ifndef RILLE_IO_BUNDLE_H
#define RILLE_IO_BUNDLE_H

#include "core/array.h"
#include "rille/io.h"

#define RILLE_LOCAL_BUNDLE(name)                                                                   \
    __attribute__((cleanup(rille_bundle_clear))) rille_bundle name = {0}

/* Adds an uninitialised array on the CPU, which the bundle owns. */
rille_status rille_bundle_add_array(rille_bundle *bundle, const char *name, rille_dtype dtype,
                                    rille_shape shape, rille_array **array, rille_error *err);
/* The length that all the items share, as columns of one table. */
rille_status rille_bundle_rows(const rille_bundle *columns, int64_t *rows, rille_error *err);

#endif
