#include "core/device.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rille_status count_gpus(const rille_backend **backend, int *count, rille_error *err) {
    RILLE_TRY(rille_cuda_backend(backend, err));
    return (*backend)->count(count, err);
}

int rille_device_count(void) {
    const rille_backend *backend;
    rille_error ignored;
    int gpus = 0;
    return count_gpus(&backend, &gpus, &ignored) == RILLE_OK ? 1 + gpus : 1;
}

static int turn;

void rille_device_set_turn(int place) { turn = place; }

/* The N of "cuda:N", this process's own for "cuda", and -1 for anything else. */
static int gpu_index(const char *name) {
    if (strcmp(name, "cuda") == 0) {
        const int gpus = rille_device_count() - 1;
        return gpus > 0 ? turn % gpus : 0;
    }
    if (strncmp(name, "cuda:", 5) != 0 || !isdigit((unsigned char)name[5])) return -1;
    char *end;
    const long index = strtol(name + 5, &end, 10);
    return *end == '\0' && index < 1000 ? (int)index : -1;
}

static rille_status find_gpu(int index, rille_device *device, rille_error *err) {
    int count = 0;
    rille_error cause;
    device->index = index;
    snprintf(device->name, sizeof device->name, "cuda:%d", index);
    if (count_gpus(&device->backend, &count, &cause) != RILLE_OK)
        return RILLE_FAIL(err, RILLE_EDEVICE, "%s is not available (%s); use \"cpu\"", device->name,
                          cause.message);
    if (index >= count)
        return RILLE_FAIL(err, RILLE_EDEVICE, "there is no %s; the last GPU is cuda:%d",
                          device->name, count - 1);
    return RILLE_OK;
}

rille_status rille_device_find(const char *name, rille_device *device, rille_error *err) {
    if (!name) {
        const char *chosen = getenv("RILLE_DEVICE");
        if (chosen && *chosen)
            return rille_error_about("RILLE_DEVICE", rille_device_find(chosen, device, err), err);
        name = rille_device_count() > 1 ? "cuda" : "cpu";
    }
    if (strcmp(name, "cpu") == 0) {
        *device = (rille_device){.backend = &rille_cpu_backend, .name = "cpu"};
        return RILLE_OK;
    }
    const int index = gpu_index(name);
    if (index < 0)
        return RILLE_INVALID(err, "unknown device '%.40s' (devices: cpu, cuda, cuda:N)", name);
    return find_gpu(index, device, err);
}

rille_status rille_device_describe(int number, rille_device_info *info, rille_error *err) {
    if (number < 0) return RILLE_INVALID(err, "there is no device %d", number);
    rille_device device;
    RILLE_TRY(number == 0 ? rille_device_find("cpu", &device, err)
                          : find_gpu(number - 1, &device, err));
    memcpy(info->name, device.name, sizeof info->name);
    return device.backend->describe(device.index, info, err);
}
