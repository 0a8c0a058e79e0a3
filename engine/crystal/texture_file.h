/* What the readers of texture files share. */
#ifndef RILLE_CRYSTAL_TEXTURE_FILE_H
#define RILLE_CRYSTAL_TEXTURE_FILE_H

#include "core/portable.h"
#include "io/text_table.h"
#include "rille/crystal.h"

#define RILLE_DEGREE (RILLE_PI / 180)

typedef struct {
    const rille_texture_opts *opts;
    rille_text *text;
    int width; /* of a grain's row, with its weight */
    double *rows;
    int64_t count, capacity;
    int columns; /* that the first row had in the file */
    rille_texture_facts facts;
} rille_texture_file;

/* Checks a grain, and adds it. */
rille_status rille_texture_add(rille_texture_file *file, const double *orientation, double weight,
                               rille_error *err);
/* The same, where the weight is the row's last column if the file has one. */
rille_status rille_texture_add_weighted(rille_texture_file *file, const double *orientation,
                                        const rille_text_row *row, rille_error *err);

rille_status rille_texture_read_vpsc(rille_texture_file *file, rille_error *err);
rille_status rille_texture_read_map(rille_texture_file *file, rille_error *err);

#endif
