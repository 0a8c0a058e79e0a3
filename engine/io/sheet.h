/* The one reader of tables of text: CSV and its kin, antenna and gain files, and plain textures.
 *
 * A sheet is such a file cut into rows of cells, with its heading and units set apart, and without
 * its titles, comments, rules and totals. Most such files declare nothing, so each step asks what
 * the usual writers (pandas, R, NumPy, spreadsheets) would have meant, and refuses what two of them
 * would have meant differently. Messages leave the path to the caller. */
#ifndef RILLE_IO_SHEET_H
#define RILLE_IO_SHEET_H

#include "io/sheet_cells.h"
#include "rille/io.h"

typedef struct {
    uint32_t source; /* where it starts in the file's text */
    uint32_t first;  /* its first cell */
    int32_t line;    /* from 1, for messages */
    int32_t written; /* how many cells it has; 0 if there is no such row */
    int32_t count;   /* the same, without the empty ones at the end */
} rille_sheet_row;

enum { RILLE_SHEET_FORM_COLUMNS = 256 };
enum { RILLE_SHEET_EMPTY_CELL = 1 }; /* where in the text all bare empty cells start */

/* Starts zeroed but for the first two members. */
typedef struct {
    rille_csv_opts opts;
    bool is_form; /* the caller knows its columns, and its users have no options to give */

    rille_text file;     /* stays open, for the sake of its locale */
    bool is_spreadsheet; /* by the name's ending, .csv or .tsv */
    char *source;        /* the file's text, after the lines that are skipped */
    int64_t source_size, source_capacity;
    int64_t first_line; /* the number of the source's first */

    char separator;       /* a blank stands for any run of blanks and tabs */
    char decimal;         /* '.' or ',' */
    bool has_backslashes; /* a quote inside quotes is \", as R writes it, and not "" */
    bool has_bare_cells;  /* not everything is quoted, so quotes may mean "this is text" */
    bool has_bare_text;   /* in the first rows; R would have quoted it */
    bool has_apostrophes; /* they are quotes too */
    bool keeps_remarks;   /* "5 # x" is one cell's text */
    int64_t first_remark; /* the row, from 1, that was first cut short at one; or 0 */

    bool is_declared;           /* ECSV or IPAC, whose header leaves nothing to be guessed */
    bool has_spreadsheet_marks; /* a carriage return, a byte-order mark or a line sep= */
    bool may_be_saved;          /* by Rille 1.0.0, which marked neither totals nor text */

    char *text;      /* each cell, after a byte that is '"' if it was quoted */
    uint32_t *cells; /* where each starts in the text */
    int64_t text_size, text_capacity, cell_count, cell_capacity;
    rille_sheet_row *rows; /* of data, once the sheet is read */
    int64_t row_count, row_capacity;

    int64_t width; /* how many columns there are */
    rille_sheet_row heading, units, types;
    bool is_heading_comment; /* it stood after a #, and so may be mere prose */
    bool is_heading_short;   /* it has no cell above the rows' names, as R writes it */
    bool has_titles;
    int64_t empty_above, empty_below; /* rows of separators alone that were passed over */
    int64_t totals, totals_line;      /* how many such rows were left out, and the first */
} rille_sheet;

rille_status rille_sheet_read(const char *path, rille_sheet *sheet, rille_error *err);
void rille_sheet_clear(rille_sheet *sheet);
/* Refuses a row that does not have the sheet's width. */
rille_status rille_sheet_check_width(const rille_sheet *sheet, const rille_sheet_row *row,
                                     rille_error *err);

/* Empty where the row has no such cell. */
static inline const char *rille_sheet_cell(const rille_sheet *sheet, const rille_sheet_row *row,
                                           int64_t column) {
    const bool exists = column >= 0 && column < row->written;
    return sheet->text + (exists ? sheet->cells[row->first + column] : RILLE_SHEET_EMPTY_CELL);
}

static inline const char *rille_sheet_name(const rille_sheet *sheet, int64_t column) {
    return rille_sheet_cell(sheet, &sheet->heading, column - sheet->is_heading_short);
}

/* Whether the first column is pandas' index or R's row names, which have no heading. */
static inline bool rille_sheet_has_row_names(const rille_sheet *sheet) {
    return sheet->heading.written && sheet->width > 1 && !*rille_sheet_name(sheet, 0);
}

/* Only for what rille_sheet_cell gave. */
static inline bool rille_sheet_is_quoted(const char *cell) { return cell[-1] == '"'; }
/* Without the apostrophe that only says "this is text". */
static inline const char *rille_sheet_unguard(const rille_sheet *sheet, const char *cell) {
    return cell + (!sheet->is_declared && rille_cell_is_guarded(cell, rille_sheet_is_quoted(cell)));
}
/* Whether a cell's quotes mean that it is text. Those round a comma may only be protecting it. */
bool rille_sheet_says_text(const rille_sheet *sheet, const char *cell);

/* A column's name for users: its heading, else "index" for row names, else its number. */
const char *rille_sheet_label(const rille_sheet *sheet, int64_t column, rille_phrase *room);
/* Whether a list of the options, which may be NULL, has that name. */
bool rille_sheet_is_listed(const rille_sheet *sheet, int64_t column, const char *const *names);
/* Whether the options or its quotes make a column text, whatever its cells spell. */
bool rille_sheet_is_text(const rille_sheet *sheet, int64_t column);

/* Whether the file has a spreadsheet's marks, and none of pandas' habits. */
bool rille_sheet_is_from_spreadsheet(const rille_sheet *sheet);

/* Takes a line of the source for a heading of `least` to `width` names, if some separator makes it
 * one. Otherwise *row has no cells. */
rille_status rille_sheet_fit(rille_sheet *sheet, const char *line, int64_t least,
                             rille_sheet_row *row, rille_error *err);
/* The start of the next line, or the end of the text. */
const char *rille_sheet_next_line(const char *at);

#endif
