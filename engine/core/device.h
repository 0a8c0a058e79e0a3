/* From a device's name to its back end. */
#ifndef RILLE_CORE_DEVICE_H
#define RILLE_CORE_DEVICE_H

#include "core/backend.h"

typedef struct {
    const rille_backend *backend;
    int index;     /* among the back end's devices */
    char name[16]; /* in full: "cuda:0" for "cuda" */
} rille_device;

/* Processes that share a machine take its GPUs in turn. This says which one plain "cuda" is. */
void rille_device_set_turn(int place);

/* NULL names the default device. */
rille_status rille_device_find(const char *name, rille_device *device, rille_error *err);

#endif
