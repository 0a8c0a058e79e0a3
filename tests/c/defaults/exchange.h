/* For programs that a spec runs as PROGRAM DEVICE FOLDER, perhaps with further words. They exchange
 * arrays with it as .npy files in that folder. */
#ifndef TESTS_C_DEFAULTS_EXCHANGE_H
#define TESTS_C_DEFAULTS_EXCHANGE_H

#include "../expect.h"
#include <rille/rille.h>
#include <unistd.h>

/* Enters the folder, and gives the device's context. */
static inline rille_context *start(int argc, char **argv) {
    rille_context *context;
    EXPECT(argc >= 3 && chdir(argv[2]) == 0);
    MUST(rille_context_shared(argv[1], &context, &err));
    return context;
}

static inline rille_array *load(const char *path, rille_context *context) {
    rille_array *array;
    MUST(rille_npy_read(path, context, &array, &err));
    return array;
}

static inline void save(const char *path, const rille_array *array) {
    MUST(rille_npy_write(path, array, &err));
}

/* One product is I, and four are those of linear feeds. */
static inline rille_visibilities load_visibilities(rille_context *context) {
    static const char *const linear[] = {"XX", "XY", "YX", "YY"};
    rille_visibilities vis = {load("data.npy", context),
                              .flag = load("flag.npy", context),
                              .time = load("time.npy", context),
                              .antenna1 = load("antenna1.npy", context),
                              .antenna2 = load("antenna2.npy", context),
                              .frequency = load("frequency.npy", context)};
    const int64_t count = rille_array_shape(vis.data).length[2];
    for (int k = 0; k < count; k++)
        vis.products[k] = rille_product_find(count > 1 ? linear[k] : "I");
    return vis;
}

/* From names and values in turn, which end with NULL. Without any there are no options at all. */
static inline rille_options *read_options(const char *module, char **words) {
    rille_options *options = NULL;
    if (*words) MUST(rille_options_create(module, &options, &err));
    for (char *end; *words; words += 2) {
        EXPECT(words[1]);
        const double number = strtod(words[1], &end);
        if (strcmp(words[1], "true") == 0)
            MUST(rille_options_set_flag(options, words[0], true, &err));
        else if (*end)
            MUST(rille_options_set_choice(options, words[0], words[1], &err));
        else
            MUST(rille_options_set_number(options, words[0], number, &err));
    }
    return options;
}

#endif
