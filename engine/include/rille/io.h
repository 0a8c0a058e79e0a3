/* Arrays in files. A path is only ever a path, and a failed write leaves the old file whole. */
#ifndef RILLE_IO_H
#define RILLE_IO_H

#include "rille/array.h"

/* Readers widen types that arrays lack: float16 to float32, and integers to int32 or int64. They
 * refuse data of over 256 MiB that are more than 4096 times their file. */

RILLE_API rille_status rille_npy_read(const char *path, rille_context *context, rille_array **out,
                                      rille_error *err);
RILLE_API rille_status rille_npy_write(const char *path, const rille_array *array,
                                       rille_error *err);

typedef struct {
    char *key;
    char *text; /* NULL where the card holds `value` */
    rille_scalar value;
    /* Unless NULL, the card as a file had it, with its comment: 80 bytes, and 80 more for each
     * CONTINUE. It is written back so, with any new value put in. A card that a reader finds
     * without a value, or without a key, has this and the key "". */
    char *record;
} rille_card;

/* Starts zeroed; drop its content with rille_header_clear. COMMENT and HISTORY may repeat. */
typedef struct {
    rille_card *cards;
    int64_t count, capacity;
} rille_header;

/* Copies the key and the text. */
RILLE_API rille_status rille_header_add(rille_header *header, const char *key, const char *text,
                                        rille_scalar value, rille_error *err);
/* Adds up to 80 bytes, padded with blanks, to the record of the last card. */
RILLE_API rille_status rille_header_add_record(rille_header *header, const char *record,
                                               rille_error *err);
RILLE_API void rille_header_clear(rille_header *header);

/* Something with a name: a column, a dataset or an attribute. It is an array, or else text. */
typedef struct {
    char *name;
    rille_array *array;
    char **texts;
    int64_t text_count;
    int64_t text_width; /* for HDF5: unless 0, texts get this many bytes or more, with a null */
    bool is_column; /* for HDF5: it and its neighbours of one folder make a dataset of records */
    bool one_text;  /* a lone text, and not a list of one */
    bool as_uint16; /* for HDF5: a dataset of integers, which must fit, is stored in that type */
    /* For HDF5: a dataset may replace one whose attributes say how its values are encoded, such as
     * scale_factor. Those attributes go. Otherwise each must be written again. */
    bool overwrites;
    /* Unless NULL, a reader has left the member out, and the item has only its name. This says why
     * no array can hold it, or is "" for one that was not chosen or that has no values of its own.
     */
    char *omission;
} rille_item;

/* Items in order. It starts zeroed; drop it with rille_bundle_clear, after a failure too. Readers
 * put their arrays on the CPU, and writers take them from any device. */
typedef struct {
    rille_item *items;
    int64_t count, capacity;
    /* For readers of .npz, FITS and HDF5: the members or groups to read, ending with NULL; or NULL
     * for all. The list stays the caller's. */
    const char *const *chosen;
} rille_bundle;

/* Adds an item with a reference to `array`, or if that is NULL with `text_count` places for text.
 * *out, unless NULL, is valid until the next item is added. */
RILLE_API rille_status rille_bundle_add(rille_bundle *bundle, const char *name,
                                        const rille_array *array, int64_t text_count,
                                        rille_item **out, rille_error *err);
/* Copies the text into one of the item's places. */
RILLE_API rille_status rille_item_set_text(rille_item *item, int64_t place, const char *text,
                                           rille_error *err);
RILLE_API void rille_bundle_clear(rille_bundle *bundle);

RILLE_API rille_status rille_npz_read(const char *path, rille_bundle *arrays, rille_error *err);
RILLE_API rille_status rille_npz_write(const char *path, const rille_bundle *arrays,
                                       rille_error *err);

/* For an HDU: the first image, or if there is none the first table. */
#define RILLE_FITS_FIRST_IMAGE (-1)

/* Reads an HDU, counted from 0. An image comes as *image, in `context`; a table leaves that NULL,
 * and is added to `columns`. The cards are added to `header` unless that is NULL.
 *
 * Integers with scaling or nulls become float64, with NaN for nulls, unless one is 2^53 or more. A
 * column of variable length comes with its rows joined, and then their lengths as "NAME.lengths".
 */
RILLE_API rille_status rille_fits_read(const char *path, int hdu, rille_context *context,
                                       rille_array **image, rille_bundle *columns,
                                       rille_header *header, rille_error *err);
/* The same, but data that do not match their DATASUM are read too. */
RILLE_API rille_status rille_fits_read_unchecked(const char *path, int hdu, rille_context *context,
                                                 rille_array **image, rille_bundle *columns,
                                                 rille_header *header, rille_error *err);
/* The cards of up to `most` HDUs, with a card END after those of each. No data are read. */
RILLE_API rille_status rille_fits_read_headers(const char *path, int most, rille_header *cards,
                                               rille_error *err);
/* Cards that describe how other data were stored (BITPIX, BSCALE, checksums and the like) are left
 * out. BLANK and TNULLn are kept for integers. Column n is the nth of those that are written.
 * "NAME" and then "NAME.lengths" are written as one column of variable length. */
RILLE_API rille_status rille_fits_write(const char *path, const rille_array *array,
                                        const rille_header *header, rille_error *err);
RILLE_API rille_status rille_fits_write_table(const char *path, const rille_bundle *columns,
                                              const rille_header *header, rille_error *err);

/* These calls stop HDF5 from printing its errors on this thread. If one is the library's first in
 * the process, it also closes no files at exit.
 *
 * Datasets are named by their paths without the first slash. An attribute is named by its owner's
 * path with that slash, then RILLE_HDF5_ATTRIBUTE_MARK, then its own name. */
#define RILLE_HDF5_ATTRIBUTE_MARK "\n"

/* Reads the dataset or group at `inside`, such as "/". A dataset of records reads as a group. */
RILLE_API rille_status rille_hdf5_read(const char *path, const char *inside, rille_bundle *datasets,
                                       rille_bundle *attributes, rille_error *err);
/* Whether the file exists, with a dataset or group at `inside`. Nothing of that is read. */
RILLE_API rille_status rille_hdf5_has(const char *path, const char *inside, bool *has,
                                      rille_error *err);
/* With `keep`, the other content of an existing file stays: the file is changed in place, under
 * HDF5's lock, and is as it was after a failure. A dataset that is replaced passes on its other
 * attributes, its chunks and the lengths to which it may grow. */
RILLE_API rille_status rille_hdf5_write(const char *path, const rille_bundle *datasets,
                                        const rille_bundle *attributes, bool keep,
                                        rille_error *err);
/* Adds in the same way a whole group, in which all the items lie. If the file has that name
 * already, nothing is written and *is_taken is set; or, if is_taken is NULL, the old group is
 * replaced. */
RILLE_API rille_status rille_hdf5_write_group(const char *path, const char *group,
                                              const rille_bundle *datasets,
                                              const rille_bundle *attributes, bool *is_taken,
                                              rille_error *err);

/* What a reader of a table can tell its user besides the columns. Lines count from 1. */
typedef struct {
    int64_t first_line;  /* of the rows of data; 0 if there are none */
    int64_t totals;      /* how many rows of totals were left out */
    int64_t totals_line; /* of the first of those */
} rille_csv_notes;

/* Zeroed options leave everything to be told from the file. */
typedef struct {
    char separator;             /* a blank stands for any run of blanks and tabs */
    char decimal;               /* '.' or ',' */
    int heading;                /* 1 if the first row names the columns, -1 if it does not */
    int64_t skip;               /* lines to pass over at the start */
    const char *const *text;    /* names of columns to keep as text; ends with NULL */
    int comments;               /* 1 if every line that starts with # is one, -1 if none is */
    const char *const *numbers; /* names of columns to read as numbers, though quoted or like 007 */
    int units;                  /* 1 if the row below the heading holds units, -1 if it does not */
    int totals;                 /* 1 to drop the rows that may be totals, -1 to keep every row */
    rille_bundle *found_units;  /* unless NULL, gets each unit as a text under its column's name */
    int empty_rows;         /* 1 to drop the rows of separators alone, -1 to keep them as gaps */
    rille_csv_notes *notes; /* unless NULL, is filled */
} rille_csv_opts;

/* Without a heading, *headed is false and the columns are named "1", "2" and so on. */
RILLE_API rille_status rille_csv_read(const char *path, const rille_csv_opts *opts,
                                      rille_bundle *columns, bool *headed, rille_error *err);
/* Uses the separator, the decimal mark and the heading of the options. */
RILLE_API rille_status rille_csv_write(const char *path, const rille_bundle *columns,
                                       const rille_csv_opts *opts, rille_error *err);

#endif
