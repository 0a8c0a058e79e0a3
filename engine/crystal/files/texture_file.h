/* What the readers of texture files share. */
#ifndef RILLE_CRYSTAL_TEXTURE_FILE_H
#define RILLE_CRYSTAL_TEXTURE_FILE_H

#include "core/portable.h"
#include "io/form.h"
#include "rille/crystal.h"

#define RILLE_DEGREE (RILLE_PI / 180)

/* Until the whole file is read, its angles are kept as they are written. */
typedef struct {
    const rille_texture_opts *opts;
    int width; /* of a grain's row, with its weight */
    double *rows;
    int64_t count, capacity; /* in grains, and in numbers */
    double largest_angle;    /* by magnitude */
    int64_t largest_line;    /* where that stands */
    bool has_fraction;       /* some angle is not whole */
    rille_texture_facts facts;
} rille_texture_file;

/* A resistance follows the weight. */
static inline int rille_texture_stride(const rille_texture_file *file) {
    return file->width + file->facts.has_resistance;
}

static inline double *rille_texture_grain(const rille_texture_file *file, int64_t grain) {
    return file->rows + grain * rille_texture_stride(file);
}

/* Checks a grain, and adds it. */
rille_status rille_texture_add(rille_texture_file *file, int64_t line, const double *orientation,
                               double weight, rille_error *err);
/* Forgets the grains so far. */
void rille_texture_restart(rille_texture_file *file);

/* Whether so many angles, none beyond 2 pi, are unlikely to be degrees. */
bool rille_texture_seems_radians(const rille_texture_file *file, int64_t least_count);
/* Turns the angles into radians, unless one is more than so many turns. */
rille_status rille_texture_convert(rille_texture_file *file, bool in_degrees, int turns,
                                   rille_error *err);
/* EDAX gives a point that it could not index angles of 4 pi. */
static inline bool rille_texture_is_lost(const double *angles) {
    return fabs(angles[0] - 4 * RILLE_PI) < 0.01 && fabs(angles[1] - 4 * RILLE_PI) < 0.01;
}

/* The rows of VPSC's files and of maps have fixed columns, and are read line by line. */
typedef struct {
    rille_text_fields fields;
    int64_t line;
    char decimal; /* the first mark that the file has shown, or 0 */
} rille_texture_row;

/* Cuts the text's last line into fields, in place. A comment or an empty line has none. */
void rille_texture_cut_row(const rille_text *text, char *line, rille_texture_row *row);
/* `what` names the field for a message. */
rille_status rille_texture_number(rille_texture_row *row, int place, const char *what,
                                  double *value, rille_error *err);

/* 'B', 'K' or 'R' if a line is one such as "B 500", which heads VPSC's grains; else 0. */
char rille_texture_vpsc_convention(const char *line);

/* Refuses grains from four columns without names, if those may be no three angles and a weight. */
rille_status rille_texture_check_four_columns(const rille_texture_file *file, rille_error *err);

rille_status rille_texture_read_vpsc(rille_text *text, rille_texture_file *file, rille_error *err);
rille_status rille_texture_read_map(rille_text *text, rille_texture_file *file, rille_error *err);
rille_status rille_texture_read_columns(const char *path, rille_texture_file *file,
                                        rille_error *err);

#endif
