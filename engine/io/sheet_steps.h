/* What the steps of reading a sheet share. */
#ifndef RILLE_IO_SHEET_STEPS_H
#define RILLE_IO_SHEET_STEPS_H

#include "core/portable.h"
#include "io/sheet.h"

/* One cell as the source has it, without its quotes and the blanks round it. */
typedef struct {
    const char *begin, *end;
    char quote;       /* 0 if it is bare */
    bool is_last;     /* of its row */
    bool is_unclosed; /* it opens a quote that nothing closes, and is given as if it were bare */
    bool has_remark;  /* one follows it, with no separator between */
} rille_sheet_span;

/* Finds the cell at `at`. Gives the start of the next one, or after the last the end of the row. */
const char *rille_sheet_scan(const rille_sheet *sheet, char separator, const char *at,
                             rille_sheet_span *span);
/* Whether a line is a comment, or has only blanks. */
bool rille_sheet_is_comment(const char *line);
bool rille_sheet_is_blank(const char *line, char separator);
/* Stores the cells of the row at *at, and moves to its end. With `joins_units`, a name keeps the
 * brackets that follow it after a blank, as in "t (s)". */
rille_status rille_sheet_cut_row(rille_sheet *sheet, char separator, bool joins_units,
                                 const char **at, rille_sheet_row *row, rille_error *err);
/* Starts a row of data, and adds a cell to the row that was started last. */
rille_status rille_sheet_add_row(rille_sheet *sheet, const char *line, int64_t number,
                                 rille_sheet_row **row, rille_error *err);
rille_status rille_sheet_add_cell(rille_sheet *sheet, const rille_sheet_span *span,
                                  rille_sheet_row *row, rille_error *err);
bool rille_sheet_is_rule(const rille_sheet *sheet, const rille_sheet_row *row);
void rille_sheet_drop_first(rille_sheet *sheet, int64_t count);

/* A cell's kind before the decimal mark is known, and with heed to its quotes. */
rille_cell_kind rille_sheet_kind(const rille_sheet *sheet, const char *cell);
/* Whether a column is mostly numbers or booleans in the rows just below one. */
bool rille_sheet_has_values_below(const rille_sheet *sheet, int64_t row, int64_t column);

typedef struct {
    int64_t values;       /* numbers and booleans */
    int64_t texts;        /* neither those nor gaps */
    int64_t above_values; /* texts that have values below them */
} rille_sheet_census;
rille_sheet_census rille_sheet_take_census(const rille_sheet *sheet, int64_t row);

/* How a column's numbers are spelt, in a sample of the rows from one on. */
typedef struct {
    int64_t wholes, fractions;
    bool has_point_zero;    /* as 2.0 */
    bool has_idle_zero;     /* as 2.50 */
    bool has_more_decimals; /* than one */
    bool has_16_digits;     /* as Python may write a float, and Rille does not */
    bool has_17_digits;
} rille_sheet_spelling;
rille_sheet_spelling rille_sheet_survey(const rille_sheet *sheet, int64_t from, int64_t column);
bool rille_sheet_has_python_floats(const rille_sheet *sheet, int64_t column);
/* Needs only the source and the separator. */
bool rille_sheet_may_be_saved(const rille_sheet *sheet);

bool rille_sheet_is_ecsv(const rille_sheet *sheet);
char rille_sheet_ecsv_delimiter(const rille_sheet *sheet);
rille_status rille_sheet_read_ecsv_header(rille_sheet *sheet, rille_error *err);
/* Cuts nothing unless the columns have fixed places. */
rille_status rille_sheet_cut_fixed(rille_sheet *sheet, rille_error *err);

/* Whether the first row names the columns. */
typedef enum { RILLE_ROW_DATA, RILLE_ROW_NAMES, RILLE_ROW_EITHER } rille_sheet_verdict;
rille_sheet_verdict rille_sheet_judge_first_row(const rille_sheet *sheet);

/* The steps, in their order. */
rille_status rille_sheet_load(const char *path, rille_sheet *sheet, rille_error *err);
rille_status rille_sheet_find_separator(rille_sheet *sheet, rille_error *err);
rille_status rille_sheet_cut(rille_sheet *sheet, rille_error *err);
rille_status rille_sheet_drop_titles(rille_sheet *sheet, rille_error *err);
rille_status rille_sheet_find_heading(rille_sheet *sheet, rille_error *err);
rille_status rille_sheet_drop_totals(rille_sheet *sheet, rille_error *err);
rille_status rille_sheet_settle_empty_rows(rille_sheet *sheet, rille_error *err);

#endif
