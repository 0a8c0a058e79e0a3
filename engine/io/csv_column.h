/* One column of a sheet, on its way to an array or a list of texts. */
#ifndef RILLE_IO_CSV_COLUMN_H
#define RILLE_IO_CSV_COLUMN_H

#include "io/bundle.h"
#include "io/sheet.h"

typedef struct {
    const rille_sheet *sheet;
    int64_t place;
    const char *name;
    bool is_forced;      /* the option `numbers` lists it */
    bool may_hold_lists; /* nothing in the file shows that "1,2" is a number */
} rille_csv_column;

static inline const char *rille_csv_cell(const rille_csv_column *own, int64_t row) {
    return rille_sheet_cell(own->sheet, &own->sheet->rows[row], own->place);
}

/* What the cells of a column are. Each row is the first of its sort, or -1. */
typedef struct {
    int64_t kinds[RILLE_CELL_TEXT + 1]; /* NaN counts as a gap */
    int64_t odd_row;                    /* neither a number nor a gap */
    int64_t thousands_row;              /* 1,250, read as more than a thousand */
    int64_t quoted_row;                 /* a number whose quotes protect a comma or a blank */
    int64_t quoted;                     /* how many of those there are */
    int64_t codes, addresses;           /* numbers such as 1E2, and such as 192.168.100.200 */
    int64_t stand_ins;                  /* texts that stand for numbers */
    int64_t other_marks;                /* numbers, but for their decimal mark */
    bool has_fraction, has_sure_groups; /* as 1.5 and 1,250.5 */
    bool has_leading_zero, has_other_than_digits;
} rille_csv_census;

rille_status rille_csv_read_cells(const rille_csv_column *own, double *values,
                                  rille_csv_census *found, rille_error *err);
rille_status rille_csv_refuse_odd_cell(const rille_csv_column *own, int64_t row, rille_error *err);
/* Makes the column's float64 array int64 if its integers need that. */
rille_status rille_csv_keep_integers(const rille_csv_column *own, rille_array *array,
                                     rille_error *err);
bool rille_csv_holds_complex(const rille_csv_column *own);

rille_status rille_csv_add_texts(const rille_csv_column *own, rille_bundle *columns,
                                 rille_error *err);
rille_status rille_csv_add_complex(const rille_csv_column *own, rille_dtype dtype,
                                   rille_bundle *columns, rille_error *err);
rille_status rille_csv_add_declared(const rille_csv_column *own, const char *type,
                                    rille_bundle *columns, rille_error *err);

#endif
