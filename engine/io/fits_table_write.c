/* Writing columns as a binary FITS table. */
#include "io/bundle.h"
#include "io/fits.h"
#include <string.h>

enum { MOST_COLUMNS = 999, LONGEST_TEXT = 28799 };

static rille_status define_column(fitsfile *file, int number, const rille_item *item,
                                  const rille_array *host, rille_error *err) {
    const rille_shape shape = host ? host->shape : (rille_shape){0};
    int64_t repeat = rille_shape_span(shape, 1, shape.rank);
    bool printable = rille_fits_is_printable(item->name) && strlen(item->name) <= 60;
    for (int64_t row = 0; row < item->text_count; row++) {
        repeat = rille_larger(repeat, (int64_t)strlen(item->texts[row]));
        printable &= rille_fits_is_printable(item->texts[row]);
    }
    if (!printable)
        return RILLE_INVALID(err, "FITS text is printable ASCII, and a name has at most 60 bytes");
    if (!host && repeat > LONGEST_TEXT)
        return RILLE_INVALID(err, "a text has at most %d bytes; use .h5", LONGEST_TEXT);
    char form[32];
    LONGLONG lengths[RILLE_MAX_RANK];
    int status = 0;
    snprintf(form, sizeof form, "%lld%c", (long long)repeat, host ? "LBJKEDCM"[host->dtype] : 'A');
    fits_insert_col(file, number, "x", form, &status);
    snprintf(form, sizeof form, "TTYPE%d", number); /* the call above would not double quotes */
    fits_update_key_str(file, form, item->name, NULL, &status);
    for (int axis = 1; axis < shape.rank; axis++)
        lengths[axis - 1] = shape.length[shape.rank - axis];
    if (shape.rank > 2) fits_write_tdimll(file, number, shape.rank - 1, lengths, &status);
    return rille_fits_check(status, err);
}

/* As many rows at a time as cfitsio's buffers hold, so that the file is passed over once. */
static rille_status write_rows(fitsfile *file, const rille_item *items, const rille_bundle *host,
                               int64_t rows, rille_error *err) {
    long step = 1;
    int status = 0;
    fits_get_rowsize(file, &step, &status);
    for (int64_t first = 0, count; first < rows; first += count) {
        count = rille_smaller(step, rows - first);
        for (int k = 0; k < host->count; k++) {
            const rille_array *array = host->items[k].array;
            if (!array)
                fits_write_col_str(file, k + 1, first + 1, 1, count, items[k].texts + first,
                                   &status);
            else if (array->size > 0)
                fits_write_col(file, rille_fits_cell_type(array->dtype), k + 1, first + 1, 1,
                               array->size / rows * count,
                               array->data + rille_array_bytes(array) / rows * first, &status);
        }
        RILLE_TRY(rille_fits_check(status, err));
        RILLE_TRY(rille_progress_report("writing", first + count, rows, err));
    }
    return rille_fits_check(status, err);
}

typedef struct {
    const rille_bundle *columns;
    const rille_header *header;
} table_and_header;

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    RILLE_LOCAL_BUNDLE(host);
    const table_and_header *given = content;
    const rille_item *items = given->columns->items;
    int64_t rows;
    RILLE_TRY(rille_bundle_rows(given->columns, &rows, err));
    if (given->columns->count > MOST_COLUMNS)
        return RILLE_INVALID(err, "a FITS table has at most %d columns", MOST_COLUMNS);
    RILLE_TRY(rille_bundle_fetch(given->columns, &host, err));
    RILLE_TRY(rille_fits_create(path, &file, err));
    RILLE_TRY(rille_fits_check(
        fits_create_tbl(file, BINARY_TBL, 0, 0, NULL, NULL, NULL, NULL, &(int){0}), err));
    for (int k = 0; k < host.count; k++)
        RILLE_TRY(rille_error_about(
            items[k].name, define_column(file, k + 1, &items[k], host.items[k].array, err), err));
    if (given->header) RILLE_TRY(rille_fits_write_header(file, given->header, err));
    RILLE_TRY(write_rows(file, items, &host, rows, err));
    return rille_fits_finish(&file, path, err);
}

rille_status rille_fits_write_table(const char *path, const rille_bundle *columns,
                                    const rille_header *header, rille_error *err) {
    const table_and_header content = {columns, header};
    return rille_error_about(path, rille_file_replace(path, write_file, &content, err), err);
}
