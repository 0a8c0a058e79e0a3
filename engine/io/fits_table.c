/* FITS tables, ASCII and binary, as columns. */
#include "expr/copy.h"
#include "io/bundle.h"
#include "io/fits.h"
#include <string.h>

enum { MOST_COLUMNS = 999 };

/* cfitsio's codes for each type, in memory and in TFORM. */
static const int memory_codes[] = {TLOGICAL, TBYTE,   TINT,     TLONGLONG,
                                   TFLOAT,   TDOUBLE, TCOMPLEX, TDBLCOMPLEX};
static const char form_codes[] = "LBJKEDCM";

static bool holds_table(fitsfile *file) {
    int type, status = 0;
    return fits_get_hdu_type(file, &type, &status) == 0 && type != IMAGE_HDU;
}

static rille_status find_table(const char *path, int *hdu, bool *is_table, rille_error *err) {
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    int first_table = RILLE_FIRST_IMAGE, status = 0;
    RILLE_TRY(rille_fits_open(path, &file, err));
    *is_table =
        *hdu >= 0 && fits_movabs_hdu(file, *hdu + 1, NULL, &status) == 0 && holds_table(file);
    for (int k = 0; *hdu < 0 && fits_movabs_hdu(file, k + 1, NULL, &status) == 0; k++) {
        if (rille_fits_holds_image(file)) return RILLE_OK;
        if (first_table < 0 && holds_table(file)) first_table = k;
    }
    if (first_table >= 0) *hdu = first_table, *is_table = true;
    return RILLE_OK;
}

rille_status rille_fits_find_table(const char *path, int *hdu, bool *is_table, rille_error *err) {
    return rille_error_about(path, find_table(path, hdu, is_table, err), err);
}

typedef struct {
    fitsfile *file;
    int number, type; /* the type is negative where rows vary in length */
    LONGLONG rows, repeat, width;
    bool is_ascii;
    char name[FLEN_VALUE + 16];
} column;

static rille_dtype choose_dtype(const column *source) {
    const int type = abs(source->type);
    if (type == TLOGICAL || type == TBIT) return RILLE_BOOL;
    if (type == TCOMPLEX || type == TDBLCOMPLEX)
        return type == TCOMPLEX ? RILLE_COMPLEX64 : RILLE_COMPLEX128;
    const double zero = rille_fits_number(source->file, "TZERO", source->number, 0);
    const bool other_sign = zero == (type == TBYTE    ? -128
                                     : type == TSHORT ? 0x1p15
                                     : type == TLONG  ? 0x1p31
                                                      : 0x1p63);
    const bool scaled = rille_fits_number(source->file, "TSCAL", source->number, 1) != 1 ||
                        (zero != 0 && !other_sign);
    const bool has_null = *rille_fits_text(source->file, "TNULL", source->number).text;
    if (scaled || has_null || type == TDOUBLE || (type == TFLOAT && source->is_ascii))
        return RILLE_FLOAT64;
    if (type == TFLOAT) return RILLE_FLOAT32;
    if (type == TBYTE && !other_sign) return RILLE_UINT8;
    return type == TLONGLONG || (type == TLONG && (other_sign || source->is_ascii)) ? RILLE_INT64
                                                                                    : RILLE_INT32;
}

/* As in images, floats are read without a null value so that their infinities survive. */
static int read_cells(const column *source, LONGLONG row, LONGLONG count, rille_dtype dtype,
                      char *to) {
    const int type = abs(source->type);
    const bool nulls =
        dtype == RILLE_FLOAT64 && (source->is_ascii || (type != TFLOAT && type != TDOUBLE));
    int any_null, status = 0;
    if (count > 0 && type == TBIT)
        return fits_read_col_bit(source->file, source->number, row + 1, 1, count, to, &status);
    if (count > 0)
        fits_read_col(source->file, memory_codes[dtype], source->number, row + 1, 1, count,
                      nulls ? &(double){NAN} : NULL, to, &any_null, &status);
    return status;
}

/* NaN cannot stand for the nulls of a column whose identifiers float64 would change. */
static rille_status keep_whole(const column *source, rille_array *array, rille_error *err) {
    if (source->type != TLONGLONG || array->dtype != RILLE_FLOAT64 ||
        rille_fits_number(source->file, "TSCAL", source->number, 1) != 1 ||
        rille_fits_number(source->file, "TZERO", source->number, 0) != 0)
        return RILLE_OK;
    bool large = false;
    for (int64_t k = 0; k < array->size; k++)
        large |= fabs(((const double *)array->data)[k]) >= 0x1p53;
    if (!large) return RILLE_OK;
    array->dtype = RILLE_INT64;
    return rille_fits_check(read_cells(source, 0, array->size, array->dtype, array->data), err);
}

static rille_status read_fixed(const column *source, rille_bundle *columns, rille_error *err) {
    LONGLONG lengths[RILLE_MAX_RANK] = {source->repeat};
    rille_shape shape = {1, {source->rows}};
    rille_array *array;
    int rank = 1, status = 0;
    if (!source->is_ascii)
        fits_read_tdimll(source->file, source->number, RILLE_MAX_RANK, &rank, lengths, &status);
    RILLE_TRY(rille_fits_check(status, err));
    if (rank >= RILLE_MAX_RANK)
        return RILLE_INVALID(err, "an array has at most %d axes", RILLE_MAX_RANK);
    while (source->repeat != 1 && rank > 0) shape.length[shape.rank++] = lengths[--rank];
    RILLE_TRY(
        rille_bundle_add_array(columns, source->name, choose_dtype(source), shape, &array, err));
    if (source->type != TBIT) {
        RILLE_TRY(
            rille_fits_check(read_cells(source, 0, array->size, array->dtype, array->data), err));
        return keep_whole(source, array, err);
    }
    for (LONGLONG row = 0; row < source->rows; row++)
        RILLE_TRY(rille_fits_check(
            read_cells(source, row, source->repeat, RILLE_BOOL, array->data + row * source->repeat),
            err));
    return RILLE_OK;
}

static rille_status row_length(const column *source, LONGLONG row, LONGLONG *length,
                               rille_error *err) {
    int status = 0;
    *length = source->repeat;
    if (source->is_ascii) *length = source->width;
    if (source->type < 0)
        fits_read_descriptll(source->file, source->number, row + 1, length, NULL, &status);
    RILLE_TRY(rille_fits_check(*length < 0 ? BAD_HEAP_PTR : status, err));
    return rille_fits_check_length(source->file, (double)*length / 8, err);
}

static rille_status read_varying(column *source, rille_bundle *columns, rille_error *err) {
    RILLE_OWNED rille_array *counts = NULL;
    rille_array *joined;
    LONGLONG total = 0, length;
    RILLE_TRY(rille_array_create_host(RILLE_INT64, RILLE_SHAPE(source->rows), &counts, err));
    int64_t *lengths = (int64_t *)counts->data;
    for (LONGLONG row = 0; row < source->rows; row++, total += length) {
        RILLE_TRY(row_length(source, row, &length, err));
        lengths[row] = length;
    }
    RILLE_TRY(rille_bundle_add_array(columns, source->name, choose_dtype(source),
                                     RILLE_SHAPE(total), &joined, err));
    for (int64_t row = 0, at = 0; row < source->rows;
         at += lengths[row++] * rille_dtype_size(joined->dtype))
        RILLE_TRY(rille_fits_check(
            read_cells(source, row, lengths[row], joined->dtype, joined->data + at), err));
    snprintf(source->name + strlen(source->name), 16, ".lengths");
    return rille_bundle_add(columns, source->name, counts, 0, NULL, err);
}

static rille_status read_texts(const column *source, rille_bundle *columns, rille_error *err) {
    rille_item *item;
    RILLE_TRY(rille_bundle_add(columns, source->name, NULL, source->rows, &item, err));
    for (LONGLONG row = 0, length; row < source->rows; row++) {
        int any_null, status = 0;
        RILLE_TRY(row_length(source, row, &length, err));
        RILLE_TRY(rille_host_allocate(length + 2, 1, &item->texts[row], err));
        if (length > 0)
            fits_read_col_str(source->file, source->number, row + 1, 1, 1, "", &item->texts[row],
                              &any_null, &status);
        if (strcmp(item->texts[row], " ") == 0) *item->texts[row] = '\0';
        RILLE_TRY(rille_fits_check(status, err));
    }
    return RILLE_OK;
}

static rille_status read_column(column source, rille_bundle *columns, rille_error *err) {
    int status = 0;
    RILLE_TRY(rille_fits_check(fits_get_coltypell(source.file, source.number, &source.type,
                                                  &source.repeat, &source.width, &status),
                               err));
    if (source.type == TSTRING && !source.is_ascii && source.width < source.repeat)
        return RILLE_INVALID(err, "it has several texts in each row, which cannot be read");
    if (abs(source.type) == TSTRING) return read_texts(&source, columns, err);
    return source.type < 0 ? read_varying(&source, columns, err)
                           : read_fixed(&source, columns, err);
}

static rille_status read_file(const char *path, int hdu, rille_bundle *columns,
                              rille_header *header, rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    int type, count = 0, status = 0;
    RILLE_TRY(rille_fits_open(path, &file, err));
    column source = {file};
    fits_movabs_hdu(file, hdu + 1, &type, &status);
    fits_get_num_cols(file, &count, &status);
    RILLE_TRY(rille_fits_check(fits_get_num_rowsll(file, &source.rows, &status), err));
    RILLE_TRY(rille_fits_check_length(
        file, (double)source.rows * fmax(1, rille_fits_number(file, "NAXIS", 1, 0)), err));
    source.is_ascii = type == ASCII_TBL;
    for (source.number = 1; source.number <= count; source.number++) {
        const rille_fits_word name = rille_fits_text(file, "TTYPE", source.number);
        snprintf(source.name, sizeof source.name, "%s%.0d", *name.text ? name.text : "column",
                 *name.text ? 0 : source.number);
        RILLE_TRY(rille_error_about(source.name, read_column(source, columns, err), err));
    }
    return header ? rille_fits_read_header(file, header, err) : RILLE_OK;
}

rille_status rille_fits_read_table(const char *path, int hdu, rille_bundle *columns,
                                   rille_header *header, rille_error *err) {
    return rille_error_about(path, read_file(path, hdu, columns, header, err), err);
}

static rille_status define_column(fitsfile *file, int number, const rille_item *item,
                                  rille_error *err) {
    const rille_shape shape = item->array ? item->array->shape : (rille_shape){0};
    int64_t repeat = rille_shape_span(shape, 1, shape.rank);
    bool printable = rille_fits_is_printable(item->name) && strlen(item->name) <= 60;
    for (int64_t row = 0; row < item->text_count; row++) {
        repeat = rille_larger(repeat, (int64_t)strlen(item->texts[row]));
        printable &= rille_fits_is_printable(item->texts[row]);
    }
    if (!printable)
        return RILLE_INVALID(err, "FITS text is printable ASCII, and a name has at most 60 bytes");
    char form[32];
    LONGLONG lengths[RILLE_MAX_RANK];
    int status = 0;
    snprintf(form, sizeof form, "%lld%c", (long long)repeat,
             item->array ? form_codes[item->array->dtype] : 'A');
    fits_insert_col(file, number, "x", form, &status);
    snprintf(form, sizeof form, "TTYPE%d", number); /* the call above would not double quotes */
    fits_update_key_str(file, form, item->name, NULL, &status);
    for (int axis = 1; axis < shape.rank; axis++)
        lengths[axis - 1] = shape.length[shape.rank - axis];
    if (shape.rank > 2) fits_write_tdimll(file, number, shape.rank - 1, lengths, &status);
    return rille_fits_check(status, err);
}

static rille_status write_column(fitsfile *file, int number, const rille_item *item,
                                 rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    int status = 0;
    if (item->array) RILLE_TRY(rille_array_fetch(item->array, item->array->dtype, &host, err));
    if (host && host->size > 0)
        fits_write_col(file, memory_codes[host->dtype], number, 1, 1, host->size, host->data,
                       &status);
    if (item->text_count > 0)
        fits_write_col_str(file, number, 1, 1, item->text_count, item->texts, &status);
    return rille_fits_check(status, err);
}

typedef struct {
    const rille_bundle *columns;
    const rille_header *header;
} table_and_header;

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    const table_and_header *given = content;
    const rille_item *items = given->columns->items;
    int64_t rows;
    int status = 0;
    RILLE_TRY(rille_bundle_rows(given->columns, &rows, err));
    if (given->columns->count > MOST_COLUMNS)
        return RILLE_INVALID(err, "a FITS table has at most %d columns", MOST_COLUMNS);
    RILLE_TRY(rille_fits_create(path, &file, err));
    RILLE_TRY(rille_fits_check(
        fits_create_tbl(file, BINARY_TBL, 0, 0, NULL, NULL, NULL, NULL, &status), err));
    for (int k = 0; k < given->columns->count; k++)
        RILLE_TRY(
            rille_error_about(items[k].name, define_column(file, k + 1, &items[k], err), err));
    if (given->header) RILLE_TRY(rille_fits_write_header(file, given->header, err));
    for (int k = 0; k < given->columns->count; k++)
        RILLE_TRY(write_column(file, k + 1, &items[k], err));
    fits_close_file(file, &status);
    file = NULL;
    return rille_fits_check(status, err);
}

rille_status rille_fits_write_table(const char *path, const rille_bundle *columns,
                                    const rille_header *header, rille_error *err) {
    const table_and_header content = {columns, header};
    return rille_error_about(path, rille_file_replace(path, write_file, &content, err), err);
}
