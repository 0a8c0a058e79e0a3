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

/* For a program that has the process to itself, before it first asks for a GPU. CUDA makes eight
 * queues of work to each card, which takes a third of a short run; a context has one stream. This
 * asks for two, unless CUDA_DEVICE_MAX_CONNECTIONS is set. */
void rille_device_use_few_queues(void);

/* NULL names the default device. */
rille_status rille_device_find(const char *name, rille_device *device, rille_error *err);

#endif
