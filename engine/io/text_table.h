/* Small tables of numbers in text files, as people type them or spreadsheets save them: fields
 * parted by blanks, commas or semicolons, any line ends, # comments, and titles before the rows. */
#ifndef RILLE_IO_TEXT_TABLE_H
#define RILLE_IO_TEXT_TABLE_H

#include "core/error.h"

enum { RILLE_TEXT_COLUMNS = 16, RILLE_TEXT_FIELD = 64 };

typedef struct {
    const char *names[RILLE_TEXT_COLUMNS]; /* of the columns that are read */
    int required;                          /* how many of them every row has */
    bool labelled;                         /* the first is text */
    bool open_ended;                       /* further columns are ignored, not refused */
} rille_text_form;

typedef struct {
    int64_t line; /* from 1, for messages */
    int count;    /* columns present */
    char label[RILLE_TEXT_FIELD];
    double numbers[RILLE_TEXT_COLUMNS]; /* by column */
} rille_text_row;

/* Starts zeroed. */
typedef struct {
    rille_text_row *rows;
    int64_t count, capacity;
} rille_text_table;
void rille_text_table_clear(rille_text_table *table);
#define RILLE_LOCAL_TABLE(name)                                                                    \
    __attribute__((cleanup(rille_text_table_clear))) rille_text_table name = {0}

/* A table has at least one row. Messages name the line, and leave the path to the caller. */
rille_status rille_text_table_read(const char *path, const rille_text_form *form,
                                   rille_text_table *table, rille_error *err);

#endif
