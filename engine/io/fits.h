/* cfitsio, made safe for any path, and small readers for headers and tables. */
#ifndef RILLE_IO_FITS_H
#define RILLE_IO_FITS_H

#include "io/file.h"
#include "rille/io.h"
#include <fitsio.h>

enum { RILLE_FITS_AXES = 99 }; /* as many as cfitsio has room for */

/* Turns cfitsio's status into ours. */
rille_status rille_fits_check(int status, rille_error *err);

/* A name that cfitsio takes literally, of up to FLEN_FILENAME bytes. */
rille_status rille_fits_literal_path(const char *path, char *literal, rille_error *err);

/* For reading. It may be gzipped. */
rille_status rille_fits_open(const char *path, fitsfile **file, rille_error *err);
rille_status rille_fits_create(const char *path, fitsfile **file, rille_error *err);
/* Closes a new file, and makes sure that all of it was written. */
rille_status rille_fits_finish(fitsfile **file, const char *path, rille_error *err);
/* Closes a file without finishing it. */
void rille_fits_close(fitsfile **file);
#define RILLE_FITS_CLOSED __attribute__((cleanup(rille_fits_close)))

/* Fails unless the file really holds `bytes` of data for this HDU. Ask before allocating. */
rille_status rille_fits_check_length(fitsfile *file, double bytes, rille_error *err);
/* The same for a cell of variable length. Gives its elements, and its place among those bytes. */
rille_status rille_fits_heap_cell(fitsfile *file, int column, int64_t row, int64_t *length,
                                  int64_t *place, rille_error *err);

/* cfitsio's code for the cells of a table in memory. */
static inline int rille_fits_cell_type(rille_dtype dtype) {
    return (int[]){TLOGICAL, TBYTE, TINT, TLONGLONG, TFLOAT, TDOUBLE, TCOMPLEX, TDBLCOMPLEX}[dtype];
}

/* The value of KEY, or of KEYn if n is not 0. A missing or malformed card gives `otherwise`. */
double rille_fits_number(fitsfile *file, const char *key, int n, double otherwise);

typedef struct {
    char text[FLEN_VALUE];
} rille_fits_word;
/* As printable text without its padding. */
rille_fits_word rille_fits_tidy(const char *text);
/* A card's value in that form; "" if there is none. */
rille_fits_word rille_fits_text(fitsfile *file, const char *key, int n);

/* The same for a cell of the current table, counting rows and elements from 0. */
double rille_fits_cell(fitsfile *file, const char *column, int64_t row, int64_t element,
                       double otherwise);
rille_fits_word rille_fits_cell_text(fitsfile *file, const char *column, int64_t row);

bool rille_fits_is_printable(const char *text);

/* What gives stored integers their values. */
typedef struct {
    long double scale, zero, null;
    bool has_null;
    bool null_is_text; /* so that no number in the header stands for it */
} rille_fits_scaling;
/* Of a column, counted from 1, or of the image for 0. */
rille_fits_scaling rille_fits_read_scaling(fitsfile *file, int column);
/* Whether integers of so many bits, so scaled, can have digits that float64 would lose. */
bool rille_fits_may_be_large(int bits, double scale, double zero);
/* Turns stored numbers, as int64, into their values in place, as int64 or float64. Gives NULL, or
 * why no array can hold them. */
const char *rille_fits_apply_scaling(const rille_fits_scaling *scaling, rille_array *array);
/* Whether the HDU is a tile-compressed image of integers that cfitsio does not read. */
bool rille_fits_needs_own_decoder(fitsfile *file);
/* The stored numbers of such an image, as int64. */
rille_status rille_fits_decode_tiles(fitsfile *file, rille_array *image, rille_error *err);

/* The same for floats, whose pixels then come as float64, before BSCALE and BZERO. */
bool rille_fits_has_plain_float_tiles(fitsfile *file);
rille_status rille_fits_decode_float_tiles(fitsfile *file, rille_array *image, rille_error *err);

/* The current HDU, on the CPU. What these have made is the caller's, after a failure too. */
rille_status rille_fits_read_image(fitsfile *file, rille_array **image, rille_error *err);
rille_status rille_fits_read_columns(fitsfile *file, rille_bundle *columns, rille_error *err);

/* Every card of the current HDU. */
rille_status rille_fits_read_header(fitsfile *file, rille_header *header, rille_error *err);
rille_status rille_fits_write_header(fitsfile *file, const rille_header *header, rille_error *err);

#endif
