/* Reading what tests/support/radio_from_c.lua hands to a program. */
#ifndef TESTS_VISIBILITIES_H
#define TESTS_VISIBILITIES_H

#include "../expect.h"
#include "rille/rille.h"

static const char *folder;
static rille_context *context;

static const char *path_of(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    return path;
}

static rille_array *load(const char *name) {
    rille_array *array;
    MUST(rille_npy_read(path_of(name), context, &array, &err));
    return array;
}

/* One product is I, and four are those of linear feeds. */
static rille_visibilities load_visibilities(void) {
    static const char *const linear[] = {"XX", "XY", "YX", "YY"};
    rille_visibilities vis = {load("data"),
                              .flag = load("flag"),
                              .time = load("time"),
                              .antenna1 = load("antenna1"),
                              .antenna2 = load("antenna2"),
                              .frequency = load("frequency")};
    const int64_t count = rille_array_shape(vis.data).length[2];
    for (int k = 0; k < count; k++)
        vis.products[k] = rille_product_find(count > 1 ? linear[k] : "I");
    return vis;
}

/* From names and values in turn, which end with NULL. Without any there are no options at all. */
static rille_options *read_options(const char *module, char **words) {
    rille_options *options = NULL;
    if (*words) MUST(rille_options_create(module, &options, &err));
    for (char *end; *words; words += 2) {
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
