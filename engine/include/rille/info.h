/* The record that a solver fills beside its result. Its fields have the names that the reference
 * gives for Lua's `info`. */
#ifndef RILLE_INFO_H
#define RILLE_INFO_H

#include "rille/array.h"
#include "rille/stop.h"

/* Opaque. One record may serve any number of calls, of any solvers. Each call replaces all that it
 * holds, and pointers from it last until then. */
typedef struct rille_info rille_info;

/* Drop it with rille_info_destroy, which accepts NULL. */
RILLE_API rille_status rille_info_create(rille_info **out, rille_error *err);
RILLE_API void rille_info_destroy(rille_info *info);

/* RILLE_STOP_NO_DATA until a solve has filled the record, and after one that failed. */
RILLE_API rille_stop rille_info_stop(const rille_info *info);
RILLE_API bool rille_info_converged(const rille_info *info);
RILLE_API double rille_info_seconds(const rille_info *info);
/* If it did not converge, the cause and what to try; else empty. */
RILLE_API const char *rille_info_message(const rille_info *info);

/* A field that the record lacks gives NaN or NULL. A flag is the number 0 or 1. */
RILLE_API double rille_info_number(const rille_info *info, const char *name);
RILLE_API const char *rille_info_text(const rille_info *info, const char *name);
RILLE_API const rille_array *rille_info_array(const rille_info *info, const char *name);

#endif
