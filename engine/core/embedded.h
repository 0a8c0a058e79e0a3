/* Files that the build places inside a binary, so that it needs no path to find them. */
#ifndef RILLE_CORE_EMBEDDED_H
#define RILLE_CORE_EMBEDDED_H

/* A list of these ends with a NULL name. */
typedef struct {
    const char *name, *text;
} rille_embedded_file;

#endif
