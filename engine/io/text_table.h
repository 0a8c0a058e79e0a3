/* Small tables of numbers in text files, as people type them or spreadsheets save them: fields
 * parted by blanks, commas or semicolons, any line ends, # comments, and titles before the rows. */
#ifndef RILLE_IO_TEXT_TABLE_H
#define RILLE_IO_TEXT_TABLE_H

#include "core/error.h"

enum { RILLE_TEXT_COLUMNS = 16, RILLE_TEXT_FIELD = 64 };

typedef struct {
    const char *names[RILLE_TEXT_COLUMNS];    /* of the columns that are read */
    int required;                             /* how many of them every row has */
    bool labelled;                            /* the first is text */
    bool open_ended;                          /* further columns are ignored, not refused */
    bool wary;                                /* headings that are not known are refused */
    const char *headings[RILLE_TEXT_COLUMNS]; /* others for each, as "|one|two|"; or NULL */
} rille_text_form;

typedef struct {
    int64_t line; /* from 1, for messages */
    int count;    /* columns present */
    char label[RILLE_TEXT_FIELD];
    double numbers[RILLE_TEXT_COLUMNS]; /* by column */
} rille_text_row;

/* A text that is being cut into lines. It ends with two zero bytes. */
typedef struct {
    char *rest;
    int64_t number; /* of the last line that was cut, from 1 */
} rille_text_lines;

/* The next line without its ending, or NULL. DOS's end-of-file mark ends the text too. */
char *rille_text_next_line(rille_text_lines *lines);

/* Whether a text starts with a # that is not a spreadsheet's error value, such as #DIV/0!. */
bool rille_text_is_comment(const char *line);

/* Whether a line has numbers where a row would, however it is parted. */
bool rille_text_looks_like_row(const char *text);

/* Reads one line after another. It starts zeroed but for the form, and needs RILLE_C_LOCALE. */
typedef struct {
    const rille_text_form *form;
    bool has_begun;                /* titles are over */
    bool headed;                   /* whether a heading has said where the columns are */
    int place[RILLE_TEXT_COLUMNS]; /* if so, each one's field, or -1 */
    char above[256];               /* the last title, heading or comment before the rows */
    char decimal_mark;             /* the first one met */
} rille_text_reader;

/* Changes the text. A title, a heading, a comment or an empty line gives a row of no columns. */
rille_status rille_text_read_row(rille_text_reader *reader, char *text, int64_t line,
                                 rille_text_row *row, rille_error *err);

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
