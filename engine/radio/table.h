/* Columns of casacore's tables, such as a Measurement Set and those inside it. */
#ifndef RILLE_RADIO_TABLE_H
#define RILLE_RADIO_TABLE_H

#include "core/array.h"
#include "rille/radio.h"

typedef struct {
    const char *path;
    const char *part; /* a table that one of its keywords names, or NULL */
    const char *name;
    const rille_array *rows; /* contiguous int64 on the CPU, from 0; NULL for all */
    int64_t first_channel,
        channel_count; /* of cells [channel][product]; a count of 0 for whole cells */
} rille_table_column;

/* Where some channels of the values [row][channel][product] go. */
typedef struct {
    rille_table_column target;
    int64_t first_given;                          /* among the values' channels */
    int product_count, order[RILLE_MAX_PRODUCTS]; /* of the target's, and their places there */
} rille_table_piece;

typedef struct {
    double longitude, latitude; /* radians */
    char frame[16];
} rille_table_direction;

typedef struct {
    /* [row][...] in the context `host`. Strings come as uint8, each followed by a zero. It leaves
     * *out alone if the column is missing, or its first cell is undefined. */
    rille_status (*read)(const rille_table_column *column, rille_context *host, rille_array **out,
                         rille_error *err);
    /* Of the first of the rows. */
    rille_status (*read_direction)(const rille_table_column *column, rille_table_direction *out,
                                   rille_error *err);
    /* Contiguous complex64 on the CPU. A new column has the shapes of DATA, and zeros elsewhere.
     * The column is written whole under another name first, so a failure leaves the old one. */
    rille_status (*write)(const rille_table_column *column, const rille_table_piece *pieces,
                          int64_t count, const rille_array *values, rille_error *err);
} rille_table_access;

/* Loads the plug-in on first use. */
RILLE_PRIVATE rille_status rille_table_access_get(const rille_table_access **out, rille_error *err);

#endif
