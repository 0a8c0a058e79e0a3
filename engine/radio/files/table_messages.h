/* What the library and the program rille-casacore say to each other over a socket. Each request is
 * followed by its row numbers, and a PUT then by its cells. Each gets any number of PROGRESS and
 * PIECE replies, and then one DONE or FAILED. Both ends come from one build. */
#ifndef RILLE_RADIO_TABLE_MESSAGES_H
#define RILLE_RADIO_TABLE_MESSAGES_H

#include "rille/array.h"

enum { RILLE_TABLE_NAME = 256, RILLE_TABLE_PIECE = 4 << 20 };

typedef enum {
    RILLE_TABLE_LOCK,     /* tries for a second; `text` is empty, or says what is in the way */
    RILLE_TABLE_DESCRIBE, /* the type and shape that READ would give; rank 0 if there is nothing */
    RILLE_TABLE_SURVEY,   /* the same for the first of the rows whose cell is filled */
    RILLE_TABLE_READ,
    RILLE_TABLE_KEYWORD, /* `text` is the value of the keyword `source`; the column's, if named */
    RILLE_TABLE_FRAME,   /* `text` is the reference frame of the column's measure in a row */
    RILLE_TABLE_REPLACE, /* starts the draft of a column */
    RILLE_TABLE_PUT,     /* whole cells of a column that has a draft */
    RILLE_TABLE_COMMIT   /* all the drafts take their columns' places at once */
} rille_table_action;

/* What the cells of a draft hold unless they are put. Those that start afresh have the shapes of
 * the source column's. */
typedef enum { RILLE_TABLE_KEEP, RILLE_TABLE_COPY, RILLE_TABLE_ZEROS } rille_table_start;

typedef struct {
    rille_table_action action;
    char part[RILLE_TABLE_NAME]; /* a table inside the set, as "ANTENNA"; empty for the main one */
    char name[RILLE_TABLE_NAME]; /* of a column */
    int64_t row_count;           /* -1 for all the rows, whose numbers then do not follow */
    int64_t first_channel;       /* of cells [channel][product] */
    int64_t channel_count;       /* 0 for whole cells */
    char unit[RILLE_TABLE_NAME]; /* to which float64 numbers are converted; may be empty */
    char source[RILLE_TABLE_NAME];
    rille_table_start start;
    bool takes_keywords;            /* the draft gets those of the source column */
    bool sets_unit;                 /* and then `unit` in place of its own */
    char keyword[RILLE_TABLE_NAME]; /* one more keyword for the draft; may be empty */
    char value[RILLE_TABLE_NAME];   /* its text */
    rille_dtype dtype;              /* of the cells of a PUT, or of a draft that starts afresh */
    rille_shape shape;              /* of the cells of a PUT, [row][...] */
} rille_table_request;

typedef enum {
    RILLE_TABLE_DONE,
    RILLE_TABLE_FAILED, /* `text` says why */
    RILLE_TABLE_PROGRESS,
    RILLE_TABLE_PIECE_FOLLOWS /* the next `bytes` of the array that is being read */
} rille_table_outcome;

typedef struct {
    rille_table_outcome outcome;
    int64_t done, total; /* rows */
    int64_t bytes;
    rille_dtype dtype;
    rille_shape shape;
    char text[400];
} rille_table_reply;

#endif
