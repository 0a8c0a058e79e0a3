/* Writing columns as a binary FITS table. */
#include "expr/copy.h"
#include "io/bundle.h"
#include "io/fits.h"
#include <string.h>

enum { MOST_COLUMNS = 999, LONGEST_TEXT = 28799 };

typedef struct {
    const rille_item *item;
    const rille_array *cells; /* on the CPU; NULL for text */
    const int64_t *lengths;   /* of the rows, if they vary; their cells are then joined */
    int64_t written;          /* how many of those */
} column;

static bool holds_lengths(const rille_item *item, const rille_item *of) {
    const size_t length = strlen(of->name);
    return item->array && of->array && strncmp(item->name, of->name, length) == 0 &&
           strcmp(item->name + length, ".lengths") == 0;
}

/* Replaces the lengths by int64. */
static rille_status check_lengths(const rille_array *cells, rille_item *lengths, rille_error *err) {
    RILLE_OWNED rille_array *given = NULL;
    RILLE_TRY(rille_array_fetch(lengths->array, RILLE_FLOAT64, &given, err));
    bool is_sound = cells->shape.rank == 1 && given->shape.rank == 1;
    double total = 0;
    for (int64_t row = 0; row < given->size; row++) {
        const double length = ((const double *)given->data)[row];
        is_sound &= length >= 0 && length == floor(length);
        total += length;
    }
    if (!is_sound || total != (double)cells->size)
        return RILLE_INVALID(err,
                             "it must be a vector of counts that add up to the %lld values of "
                             "its column; mend it, or give it another name",
                             (long long)cells->size);
    rille_array *counts;
    RILLE_TRY(rille_array_fetch(given, RILLE_INT64, &counts, err));
    rille_array_replace(&lengths->array, counts);
    return RILLE_OK;
}

/* Fills in the columns, and adds to `by_row` for each the item that has one entry a row. */
static rille_status list_columns(const rille_bundle *given, rille_bundle *host, column *columns,
                                 rille_bundle *by_row, rille_error *err) {
    for (int64_t k = 0; k < given->count; k++) {
        column *own = &columns[by_row->count];
        *own = (column){&given->items[k], host->items[k].array};
        if (k + 1 < given->count && holds_lengths(own->item + 1, own->item)) {
            rille_item *lengths = &host->items[++k];
            RILLE_TRY(
                rille_error_about(lengths->name, check_lengths(own->cells, lengths, err), err));
            own->lengths = (const int64_t *)lengths->array->data;
        }
        by_row->items[by_row->count++] = given->items[k];
    }
    return RILLE_OK;
}

static rille_status define_column(fitsfile *file, int number, const column *own, rille_error *err) {
    const rille_item *item = own->item;
    const rille_array *host = own->cells;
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
    /* P's 32 bits reach 2 GiB, which 999 columns of under 2 MiB cannot fill. Q has 64. */
    const char *descriptor = !host || !own->lengths              ? ""
                             : rille_array_bytes(host) < 1 << 21 ? "P"
                                                                 : "Q";
    snprintf(form, sizeof form, "%lld%s%c", (long long)repeat, descriptor,
             host ? "LBJKEDCM"[host->dtype] : 'A');
    fits_insert_col(file, number, "x", form, &status);
    snprintf(form, sizeof form, "TTYPE%d", number); /* the call above would not double quotes */
    fits_update_key_str(file, form, item->name, NULL, &status);
    for (int axis = 1; axis < shape.rank; axis++)
        lengths[axis - 1] = shape.length[shape.rank - axis];
    if (shape.rank > 2) fits_write_tdimll(file, number, shape.rank - 1, lengths, &status);
    return rille_fits_check(status, err);
}

static int write_cells(fitsfile *file, int number, column *own, int64_t first, int64_t count,
                       int64_t rows) {
    const rille_array *array = own->cells;
    int status = 0;
    if (!array)
        return fits_write_col_str(file, number, first + 1, 1, count, own->item->texts + first,
                                  &status);
    if (array->size == 0) return 0;
    const int type = rille_fits_cell_type(array->dtype);
    if (!own->lengths)
        return fits_write_col(file, type, number, first + 1, 1, array->size / rows * count,
                              array->data + rille_array_bytes(array) / rows * first, &status);
    for (int64_t row = first; row < first + count; own->written += own->lengths[row++])
        if (own->lengths[row] > 0)
            fits_write_col(file, type, number, row + 1, 1, own->lengths[row],
                           array->data + own->written * rille_dtype_size(array->dtype), &status);
    return status;
}

/* As many rows at a time as cfitsio's buffers hold, so that the file is passed over once. Cells of
 * variable length lie after the rows, and would be moved each time that rows were added. */
static rille_status write_rows(fitsfile *file, column *columns, int width, int64_t rows,
                               rille_error *err) {
    long step = 1;
    int status = 0;
    bool has_heap = false;
    for (int k = 0; k < width; k++) has_heap |= columns[k].lengths != NULL;
    if (has_heap) fits_insert_rows(file, 0, rows, &status);
    RILLE_TRY(rille_fits_check(fits_get_rowsize(file, &step, &status), err));
    for (int64_t first = 0, count; first < rows; first += count) {
        count = rille_smaller(step, rows - first);
        for (int k = 0; k < width; k++)
            RILLE_TRY(
                rille_fits_check(write_cells(file, k + 1, &columns[k], first, count, rows), err));
        RILLE_TRY(rille_progress_report(NULL, "writing", first + count, rows, err));
    }
    return RILLE_OK;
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
    RILLE_SCRATCH column *columns = NULL;
    RILLE_SCRATCH rille_item *borrowed = NULL;
    int64_t rows;
    RILLE_TRY(RILLE_ALLOCATE(given->columns->count, &columns, err));
    RILLE_TRY(RILLE_ALLOCATE(given->columns->count, &borrowed, err));
    RILLE_TRY(rille_bundle_fetch(given->columns, &host, err));
    rille_bundle by_row = {borrowed};
    RILLE_TRY(list_columns(given->columns, &host, columns, &by_row, err));
    RILLE_TRY(rille_bundle_rows(&by_row, &rows, err));
    if (by_row.count > MOST_COLUMNS)
        return RILLE_INVALID(err, "a FITS table has at most %d columns", MOST_COLUMNS);
    RILLE_TRY(rille_fits_create(path, &file, err));
    RILLE_TRY(rille_fits_check(
        fits_create_tbl(file, BINARY_TBL, 0, 0, NULL, NULL, NULL, NULL, &(int){0}), err));
    for (int k = 0; k < by_row.count; k++)
        RILLE_TRY(rille_error_about(columns[k].item->name,
                                    define_column(file, k + 1, &columns[k], err), err));
    if (given->header) RILLE_TRY(rille_fits_write_header(file, given->header, err));
    RILLE_TRY(write_rows(file, columns, (int)by_row.count, rows, err));
    return rille_fits_finish(&file, path, err);
}

rille_status rille_fits_write_table(const char *path, const rille_bundle *columns,
                                    const rille_header *header, rille_error *err) {
    const table_and_header content = {columns, header};
    return rille_error_about(path, rille_file_replace(path, write_file, &content, err), err);
}
