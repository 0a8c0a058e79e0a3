/* A CSV file split into rows of fields, before any is taken for a number. */
#ifndef RILLE_IO_CSV_SHEET_H
#define RILLE_IO_CSV_SHEET_H

#include "io/bundle.h"
#include "io/text.h"

typedef struct {
    int64_t line;         /* from 1, for messages */
    int64_t first, count; /* its fields, without empty ones at the end */
    int64_t written;      /* how many it has with those */
} rille_csv_row;

/* Starts zeroed. Empty rows and # comments are left out. */
typedef struct {
    char separator;
    char *text;       /* every field, each with a zero byte */
    uint32_t *fields; /* where each starts in the text */
    rille_csv_row *rows;
    int64_t text_used, text_capacity, field_count, field_capacity, row_count, row_capacity;
} rille_csv_sheet;

rille_status rille_csv_sheet_read(rille_text *text, const rille_csv_opts *opts,
                                  rille_csv_sheet *sheet, rille_error *err);
void rille_csv_sheet_clear(rille_csv_sheet *sheet);

static inline const char *rille_csv_field(const rille_csv_sheet *sheet, int64_t row,
                                          int64_t column) {
    const rille_csv_row *found = &sheet->rows[row];
    return column >= 0 && column < found->count ? sheet->text + sheet->fields[found->first + column]
                                                : "";
}

/* Spreadsheets run text that starts with one of these. It is written after an apostrophe, which
 * reading takes off again. */
#define RILLE_CSV_FORMULA_STARTS "=+-@'"

#endif
