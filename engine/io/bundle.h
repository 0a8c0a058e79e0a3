#ifndef RILLE_IO_BUNDLE_H
#define RILLE_IO_BUNDLE_H

#include "core/array.h"
#include "rille/io.h"

#define RILLE_LOCAL_BUNDLE(name)                                                                   \
    __attribute__((cleanup(rille_bundle_clear))) rille_bundle name = {0}

/* Adds an uninitialised array on the CPU, which the bundle owns. */
rille_status rille_bundle_add_array(rille_bundle *bundle, const char *name, rille_dtype dtype,
                                    rille_shape shape, rille_array **array, rille_error *err);
/* Adds an item for a member that a reader leaves out, and says why. */
rille_status rille_bundle_omit(rille_bundle *bundle, const char *name, const char *reason,
                               rille_error *err);
/* Makes such an item of one whose values, once read, turned out to be of no use. */
rille_status rille_item_omit(rille_item *item, const char *reason, rille_error *err);
/* Whether a reader should read the member: it is chosen, lies in a group that is, or is a group
 * with a part that is. */
bool rille_bundle_wants(const rille_bundle *bundle, const char *name);
#define RILLE_BEYOND_INT64 "it holds a number that int64 cannot"

/* The same names, with the arrays contiguous on the CPU, and without the texts. */
rille_status rille_bundle_fetch(const rille_bundle *given, rille_bundle *host, rille_error *err);
/* The length that all the items share, as columns of one table. */
rille_status rille_bundle_rows(const rille_bundle *columns, int64_t *rows, rille_error *err);

/* A new text of any length, made as by printf. Release it with free. */
rille_status rille_name_print(char **out, rille_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Replaces such a text, which may be NULL. */
rille_status rille_name_copy(const char *text, char **to, rille_error *err);

#endif
