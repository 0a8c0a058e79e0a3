/* What the test programs share. Each prints nothing unless it fails. */
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include "rille/array.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local rille_error err;

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "%s:%d: %s is false (%s)\n", __FILE__, __LINE__, #condition, err.message); \
        exit(1);                                                                                   \
    } while (0)
#define MUST(call) EXPECT((call) == RILLE_OK)
#define REFUSED(call, text) EXPECT((call) == RILLE_EINVAL && strstr(err.message, text))

static inline rille_array *upload(rille_context *context, rille_dtype dtype, rille_shape shape,
                                  const void *elements) {
    rille_array *array;
    MUST(rille_array_from_host(context, dtype, shape, elements, &array, &err));
    return array;
}

static inline double element(const rille_array *array, int64_t position) {
    rille_scalar value;
    MUST(rille_array_item(array, position, &value, &err));
    return value.re;
}

/* Runs a test in a new context on each device, which it must leave empty. */
static inline void on_each_device(void (*test)(rille_context *context)) {
    for (int device = 0; device < rille_device_count(); device++) {
        rille_device_info info;
        rille_context *context;
        MUST(rille_device_describe(device, &info, &err));
        MUST(rille_context_create(info.name, 0, &context, &err));
        test(context);
        EXPECT(rille_context_memory(context, false).live == 0);
        rille_context_release(context);
    }
}

#endif
