#ifndef RILLE_LUA_COLOUR_H
#define RILLE_LUA_COLOUR_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline bool has_colour(int descriptor) {
    const char *refusal = getenv("NO_COLOR"), *kind = getenv("TERM");
    return isatty(descriptor) && !(refusal && *refusal) && !(kind && strcmp(kind, "dumb") == 0);
}

#endif
