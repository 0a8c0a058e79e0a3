/* Tables of known columns in text files, as people type them or spreadsheets save them: fields
 * parted by blanks, tabs, commas or semicolons, # comments, and titles before the rows. */
#ifndef RILLE_IO_TEXT_TABLE_H
#define RILLE_IO_TEXT_TABLE_H

#include "io/text.h"

enum { RILLE_TEXT_COLUMNS = 9, RILLE_TEXT_LABEL = 64 };

typedef struct {
    const char *names[RILLE_TEXT_COLUMNS];    /* of the columns that are read, and then NULL */
    int required;                             /* how many of them every row has */
    bool labelled;                            /* the first is text */
    bool open_ended;                          /* further columns are ignored, not refused */
    bool wary;                                /* headings that are not known are refused */
    const char *headings[RILLE_TEXT_COLUMNS]; /* others for each, as "|one|two|"; or NULL */
} rille_text_form;

typedef struct {
    int64_t line; /* from 1, for messages */
    int count;    /* columns present */
    char label[RILLE_TEXT_LABEL];
    double numbers[RILLE_TEXT_COLUMNS]; /* by column */
} rille_text_row;

/* Whether a line has numbers where a row would, however it is parted. */
bool rille_text_looks_like_row(const char *text);

/* It starts zeroed but for the first two. */
typedef struct {
    rille_text *text;
    const rille_text_form *form;
    bool has_begun;                /* titles are over */
    bool headed;                   /* whether a heading has said where the columns are */
    int place[RILLE_TEXT_COLUMNS]; /* if so, each one's field, or -1 */
    int heading_tabs;              /* and how many tabs parted its cells, if any */
    char above[256];               /* the last title, heading or comment before the rows */
    char decimal_mark;             /* the first one met */
} rille_text_table;

/* Takes the text's last line, and changes it. A title, a heading, a comment or an empty line gives
 * a row of no columns. */
rille_status rille_text_take_row(rille_text_table *table, char *line, rille_text_row *row,
                                 rille_error *err);
/* Reads on to the next true row. Only the end of the file gives one of no columns. */
rille_status rille_text_next_row(rille_text_table *table, rille_text_row *row, rille_error *err);

#endif
