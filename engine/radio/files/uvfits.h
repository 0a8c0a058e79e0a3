/* The parts of the UVFITS reader (AIPS Memo 117): the layout of a row, the rows, and the tables. */
#ifndef RILLE_RADIO_UVFITS_H
#define RILLE_RADIO_UVFITS_H

#include "core/array.h"
#include "io/fits.h"
#include "rille/radio.h"

enum { RILLE_UVFITS_PARAMETERS = 128, RILLE_UVFITS_ANTENNAS = 4096, RILLE_UVFITS_SUBARRAYS = 256 };

/* What a row's parameters can mean. */
enum {
    UVFITS_U,
    UVFITS_V,
    UVFITS_W,
    UVFITS_DATE,
    UVFITS_BASELINE,
    UVFITS_ANTENNA1,
    UVFITS_ANTENNA2,
    UVFITS_SUBARRAY,
    UVFITS_SOURCE,
    UVFITS_SETUP,
    UVFITS_EXPOSURE,
    UVFITS_WEIGHT, /* these two serve all the samples of a row that AIPS has compressed */
    UVFITS_SCALE,
    UVFITS_MEANINGS
};
enum { UVFITS_COMPLEX, UVFITS_STOKES, UVFITS_FREQ, UVFITS_IF, UVFITS_RA, UVFITS_DEC, UVFITS_AXES };

typedef struct {
    int64_t length, stride;
    double value, pixel, step; /* CRVAL, CRPIX, CDELT */
} rille_uvfits_axis;

static inline double rille_uvfits_axis_at(const rille_uvfits_axis *axis, int64_t k, double step) {
    return axis->value + ((double)k + 1 - axis->pixel) * step;
}

typedef struct {
    int bitpix, parameter_count;
    int64_t rows, row_length;             /* of the data array */
    int meaning[RILLE_UVFITS_PARAMETERS]; /* -1 for those that are not used */
    double scale[RILLE_UVFITS_PARAMETERS];
    double zero[UVFITS_MEANINGS]; /* the sum of PZERO over the parameters of one meaning */
    bool present[UVFITS_MEANINGS];
    rille_uvfits_axis axes[UVFITS_AXES];
    int frequency_axis; /* its number in the header */
} rille_uvfits_layout;

/* From the primary header. */
rille_status rille_uvfits_read_layout(fitsfile *file, rille_uvfits_layout *layout,
                                      rille_error *err);

typedef struct {
    int64_t group; /* its place in the file */
    double uvw[3], time, exposure, weight, scale;
    int antennas[2], subarray, source, setup; /* the last two are 0 in files without them */
} rille_uvfits_row;

rille_status rille_uvfits_read_row(fitsfile *file, const rille_uvfits_layout *layout, int64_t group,
                                   rille_uvfits_row *row, rille_error *err);

/* Refuses a file that ends inside a table, and lists the tables that are not applied. */
rille_status rille_uvfits_check_tables(fitsfile *file, char *unapplied, rille_error *err);

/* Each of these may leave the file at any HDU. */

/* Moves to the first table of that name at or after an HDU. Gives its number, or 0. */
int rille_uvfits_find_table(fitsfile *file, const char *name, int hdu);
/* Of the current table. */
int64_t rille_uvfits_table_rows(fitsfile *file);
/* Moves to the table of sources and gives that one's row, or -1. Source 0 stands for the first. */
int64_t rille_uvfits_find_source(fitsfile *file, int source);
rille_fits_word rille_uvfits_source_name(fitsfile *file, int source);

/* Keeps the rows of one source and one frequency set-up, and refuses to choose among several. */
rille_status rille_uvfits_choose_rows(fitsfile *file, const rille_uvfits_opts *opts,
                                      rille_uvfits_row *rows, int64_t *count, rille_error *err);
/* Adds what the newest FG table lists to `flag`, whose channels start at `first_channel`. */
rille_status rille_uvfits_apply_flags(fitsfile *file, const rille_uvfits_layout *layout,
                                      const rille_uvfits_row *rows, int64_t first_channel,
                                      rille_array *flag, rille_error *err);
/* Lists the antennas with their origin, and turns the rows' antenna numbers into places in the
 * list. */
rille_status rille_uvfits_read_antennas(fitsfile *file, rille_uvfits_row *rows, int64_t count,
                                        rille_observation *observation, rille_error *err);
/* For every channel of every IF. */
rille_status rille_uvfits_read_channels(fitsfile *file, const rille_uvfits_layout *layout,
                                        const rille_uvfits_row *row, double *frequencies,
                                        double *widths, rille_error *err);
/* The phase centre, the frames of directions, frequencies and times, and the names. */
rille_status rille_uvfits_describe(fitsfile *file, const rille_uvfits_layout *layout,
                                   const rille_uvfits_row *row, rille_observation *observation,
                                   rille_error *err);

/* Whether a file's ORIGIN names CASA, or what it was called before. */
bool rille_uvfits_is_casa(const char *writer);

/* Turns a STABXYZ into a position in the ITRF. */
void rille_uvfits_to_geocentric(const double origin[3], double position[3]);

#endif
