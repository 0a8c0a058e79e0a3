/* For programs that a spec runs as PROGRAM DEVICE FOLDER, through tests/support/c_programs.lua.
 * They exchange arrays with it as .npy files in that folder. */
#ifndef TESTS_C_DEFAULTS_EXCHANGE_H
#define TESTS_C_DEFAULTS_EXCHANGE_H

#include <rille/rille.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static rille_error err;

static inline void check(rille_status status) {
    if (status == RILLE_OK) return;
    fprintf(stderr, "%s\n", err.message);
    exit(EXIT_FAILURE);
}

/* Enters the folder, and gives the device's context. */
static inline rille_context *start(int argc, char **argv) {
    rille_context *context;
    if (argc != 3 || chdir(argv[2]) != 0) exit(EXIT_FAILURE);
    check(rille_context_shared(argv[1], &context, &err));
    return context;
}

static inline rille_array *load(const char *path, rille_context *context) {
    rille_array *array;
    check(rille_npy_read(path, context, &array, &err));
    return array;
}

static inline void save(const char *path, const rille_array *array) {
    check(rille_npy_write(path, array, &err));
}

#endif
