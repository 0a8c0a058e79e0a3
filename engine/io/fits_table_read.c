/* Reading FITS tables, ASCII and binary, as columns. Room is made for all of them first, so that
 * the rows are passed over once. */
#include "io/bundle.h"
#include "io/fits.h"
#include <errno.h>
#include <fitsio2.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

/* What stands for a null among the logical values, and among long integers of an ASCII table. */
enum { UNDEFINED = 2 };
#define ASCII_NULL INT64_MIN

typedef struct {
    fitsfile *file;
    int number, type; /* the type is negative where rows vary in length */
    LONGLONG rows, repeat, width;
    bool is_ascii;
    bool is_raw;    /* its integers are read as they are stored, and scaled afterwards */
    bool overflows; /* one of them is beyond int64 */
    int64_t item;   /* its place in the bundle */
    char name[FLEN_VALUE + 16];
    rille_allowance *allowance;
    char **texts;         /* this or the array, as the bundle has them */
    rille_array *array;   /* the cells; those of variable length are joined */
    int64_t *lengths, at; /* of those, and how many elements are read */
} column;

/* What cfitsio took from the header, which it would search from end to end for a missing key. */
static const tcolumn *facts_of(const column *source) {
    return &source->file->Fptr->tableptr[source->number - 1];
}

static bool may_be_large(const column *source) {
    const tcolumn *facts = facts_of(source);
    const int type = abs(source->type);
    if (type != TBYTE && type != TSHORT && type != TLONG && type != TLONGLONG) return false;
    const bool is_long = source->is_ascii ? source->width > DBL_DIG : type == TLONGLONG;
    return rille_fits_may_be_large(is_long ? 64 : 32, facts->tscale, facts->tzero);
}

static rille_dtype choose_dtype(const column *source) {
    const tcolumn *facts = facts_of(source);
    const int type = abs(source->type);
    if (source->is_raw) return RILLE_INT64;
    if (type == TLOGICAL || type == TBIT) return RILLE_BOOL;
    if (type == TCOMPLEX || type == TDBLCOMPLEX)
        return type == TCOMPLEX ? RILLE_COMPLEX64 : RILLE_COMPLEX128;
    const double zero = facts->tzero;
    const bool other_sign = zero == (type == TBYTE    ? -128
                                     : type == TSHORT ? 0x1p15
                                                      : 0x1p31) &&
                            type != TFLOAT;
    const bool scaled = facts->tscale != 1 || (zero != 0 && !other_sign);
    const bool has_null =
        source->is_ascii ? *facts->strnull != ASCII_NULL_UNDEFINED : facts->tnull != NULL_UNDEFINED;
    if (scaled || has_null || type == TDOUBLE || (type == TFLOAT && source->is_ascii))
        return RILLE_FLOAT64;
    if (type == TFLOAT) return RILLE_FLOAT32;
    if (type == TBYTE && !other_sign) return RILLE_UINT8;
    return type == TLONG && (other_sign || source->is_ascii) ? RILLE_INT64 : RILLE_INT32;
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
    if (count > 0 && type == TLOGICAL)
        return fits_read_col_log(source->file, source->number, row + 1, 1, count, UNDEFINED, to,
                                 &any_null, &status);
    if (count > 0)
        fits_read_col(source->file, rille_fits_cell_type(dtype), source->number, row + 1, 1, count,
                      nulls ? &(double){NAN} : NULL, to, &any_null, &status);
    return status;
}

static rille_status add_array(column *source, rille_shape shape, rille_bundle *columns,
                              rille_error *err) {
    const rille_dtype dtype = choose_dtype(source);
    int64_t size;
    RILLE_TRY(rille_shape_size(shape, &size, err));
    RILLE_TRY(rille_allowance_take(source->allowance, (double)size * rille_dtype_size(dtype), err));
    return rille_bundle_add_array(columns, source->name, dtype, shape, &source->array, err);
}

/* The standard lets TDIM cover only the start of a cell, which cfitsio takes for damage. */
static rille_status add_fixed(column *source, rille_bundle *columns, rille_error *err) {
    LONGLONG lengths[RILLE_MAX_RANK] = {source->repeat};
    rille_shape shape = {1, {source->rows}};
    int rank = 1, status = 0;
    if (!source->is_ascii && source->repeat != 1)
        fits_read_tdimll(source->file, source->number, RILLE_MAX_RANK, &rank, lengths, &status);
    if (rank >= RILLE_MAX_RANK)
        return rille_bundle_omit(columns, source->name, "it has more axes than an array can", err);
    double size = 1;
    while (source->repeat != 1 && rank > 0) {
        shape.length[shape.rank++] = lengths[--rank];
        size *= (double)lengths[rank];
    }
    if (status == BAD_TDIM && size >= 1 && size < (double)source->repeat)
        return rille_bundle_omit(columns, source->name, "its TDIM fills only part of a cell", err);
    RILLE_TRY(rille_fits_check(size == (double)source->repeat ? status : BAD_TDIM, err));
    return add_array(source, shape, columns, err);
}

static rille_status add_varying(column *source, rille_bundle *columns, rille_error *err) {
    RILLE_OWNED rille_array *counts = NULL;
    char name[sizeof source->name + 16];
    int64_t total = 0, place;
    RILLE_TRY(rille_array_create_host(RILLE_INT64, RILLE_SHAPE(source->rows), &counts, err));
    source->lengths = (int64_t *)counts->data;
    for (int64_t row = 0; row < source->rows; total += source->lengths[row++]) {
        RILLE_TRY(rille_fits_heap_cell(source->file, source->number, row, &source->lengths[row],
                                       &place, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    RILLE_TRY(add_array(source, RILLE_SHAPE(total), columns, err));
    snprintf(name, sizeof name, "%s.lengths", source->name);
    return rille_bundle_add(columns, name, counts, 0, NULL, err);
}

/* Why no array or list can hold the column, "" if it is not wanted, or else NULL. */
static const char *find_obstacle(const column *source, const rille_bundle *columns) {
    const int type = abs(source->type);
    if (!rille_bundle_wants(columns, source->name)) return "";
    if (source->type == TSTRING && !source->is_ascii && source->width < source->repeat)
        return "it has several texts in each row";
    if ((type == TCOMPLEX || type == TDBLCOMPLEX) && facts_of(source)->tzero != 0)
        return "it is complex and has a TZERO, which programs apply in different ways";
    if (strcmp(source->name, "XT_MORECOLS") == 0) return "it packs the columns beyond the 998th";
    return NULL;
}

static rille_status add_column(column *source, rille_bundle *columns, rille_error *err) {
    rille_item *item;
    RILLE_TRY(rille_fits_check(fits_get_coltypell(source->file, source->number, &source->type,
                                                  &source->repeat, &source->width, &(int){0}),
                               err));
    const char *obstacle = find_obstacle(source, columns);
    if (obstacle) return rille_bundle_omit(columns, source->name, obstacle, err);
    source->item = columns->count;
    source->is_raw = may_be_large(source);
    if (source->is_raw) fits_set_tscale(source->file, source->number, 1, 0, &(int){0});
    if (abs(source->type) != TSTRING)
        return (source->type < 0 ? add_varying : add_fixed)(source, columns, err);
    RILLE_TRY(
        rille_allowance_take(source->allowance, (double)source->rows * RILLE_TEXT_OVERHEAD, err));
    RILLE_TRY(rille_bundle_add(columns, source->name, NULL, source->rows, &item, err));
    source->texts = item->texts;
    return RILLE_OK;
}

/* As bytes, since cfitsio passes text through a buffer that a long one would overrun. */
static rille_status read_text(const column *source, int64_t row, char **out, rille_error *err) {
    const FITSfile *facts = source->file->Fptr;
    const int64_t offset = facts_of(source)->tbcol;
    int64_t length = source->is_ascii ? source->width : source->repeat, place;
    int status = 0;
    if (source->type < 0)
        RILLE_TRY(rille_fits_heap_cell(source->file, source->number, row, &length, &place, err));
    else if (length < 0 || offset < 0 || length > facts->rowlength - offset)
        return rille_fits_check(BAD_ROW_WIDTH, err);
    else
        place = row * facts->rowlength + offset;
    RILLE_TRY(rille_allowance_take(source->allowance, (double)length, err));
    RILLE_TRY(rille_host_allocate(length + 1, 1, out, err));
    char *text = *out;
    if (length > 0 && ffmbyt(source->file, facts->datastart + place, REPORT_EOF, &status) == 0)
        ffgbyt(source->file, length, text, &status);
    for (char *end = strchr(text, '\0'); end > text && end[-1] == ' ';) *--end = '\0';
    return rille_fits_check(status, err);
}

/* cfitsio would read the digits into a double. */
static rille_status read_digits(column *source, const char *text, int64_t *value,
                                rille_error *err) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    source->overflows |= errno == ERANGE;
    return rille_fits_check(*end ? BAD_C2I : 0, err);
}

/* A number of an ASCII table. Writers put its null at either end of the field, and leave a missing
 * float blank, which cfitsio would both take for numbers. A blank integer is 0, by the standard. */
static rille_status read_field(column *source, int64_t row, rille_error *err) {
    RILLE_SCRATCH char *text = NULL;
    RILLE_TRY(read_text(source, row, &text, err));
    const rille_dtype dtype = source->array->dtype;
    const char *null = facts_of(source)->strnull;
    void *to = source->array->data + row * rille_dtype_size(dtype);
    const bool is_null = (*null != ASCII_NULL_UNDEFINED &&
                          strcmp(rille_fits_tidy(text).text, rille_fits_tidy(null).text) == 0) ||
                         (!*text && (source->type == TFLOAT || source->type == TDOUBLE));
    if (!is_null)
        return source->is_raw ? read_digits(source, text, to, err)
                              : rille_fits_check(read_cells(source, row, 1, dtype, to), err);
    if (source->is_raw)
        *(int64_t *)to = ASCII_NULL;
    else
        *(double *)to = NAN;
    return RILLE_OK;
}

/* Bits, text and cells of variable length come a row at a time. */
static rille_status read_part(column *source, int64_t first, int64_t rows, rille_error *err) {
    const rille_array *array = source->array;
    const int64_t step =
        source->type == TBIT || source->lengths || !array || source->is_ascii ? 1 : rows;
    if (!array && !source->texts) return RILLE_OK; /* it is left out */
    for (int64_t row = first; row < first + rows; row += step) {
        if (!array || source->is_ascii) {
            RILLE_TRY(array ? read_field(source, row, err)
                            : read_text(source, row, &source->texts[row], err));
            continue;
        }
        const int64_t count = source->lengths ? source->lengths[row] : step * source->repeat;
        char *to = array->data + source->at * rille_dtype_size(array->dtype);
        RILLE_TRY(rille_fits_check(read_cells(source, row, count, array->dtype, to), err));
        source->at += count;
    }
    return RILLE_OK;
}

/* As many rows at a time as cfitsio's buffers hold. */
static rille_status read_rows(column *sources, int count, rille_error *err) {
    const int64_t rows = sources->rows;
    long step = 1;
    fits_get_rowsize(sources->file, &step, &(int){0});
    for (int64_t first = 0, part; first < rows; first += part) {
        part = rille_smaller(step, rows - first);
        for (int k = 0; k < count; k++)
            RILLE_TRY(
                rille_error_about(sources[k].name, read_part(&sources[k], first, part, err), err));
        RILLE_TRY(rille_progress_report(NULL, "reading", first + part, rows, err));
    }
    return RILLE_OK;
}

static rille_status finish_integers(const column *source, rille_item *item, rille_error *err) {
    rille_fits_scaling scaling = rille_fits_read_scaling(source->file, source->number);
    if (source->is_ascii) {
        scaling.has_null = *facts_of(source)->strnull != ASCII_NULL_UNDEFINED;
        scaling.null = ASCII_NULL;
        scaling.null_is_text = true;
    }
    const char *obstacle =
        source->overflows ? RILLE_BEYOND_INT64 : rille_fits_apply_scaling(&scaling, item->array);
    return obstacle ? rille_item_omit(item, obstacle, err) : RILLE_OK;
}

/* A zero byte is neither true nor false, and makes the column float64 with NaN, as for integers.
 * But cfitsio passes on other bytes as they are: a writer that stores 1 for true means false by 0.
 */
static rille_status finish_logicals(rille_item *item, rille_error *err) {
    RILLE_OWNED rille_array *numbers = NULL;
    char *cells = item->array->data;
    const int64_t count = item->array->size;
    bool has_null = false, is_standard = true;
    for (int64_t k = 0; k < count; k++) {
        has_null |= cells[k] == UNDEFINED;
        is_standard &= cells[k] >= 0 && cells[k] <= UNDEFINED;
    }
    if (!has_null || !is_standard) {
        for (int64_t k = 0; k < count; k++) cells[k] = (char)(cells[k] && cells[k] != UNDEFINED);
        return RILLE_OK;
    }
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, item->array->shape, &numbers, err));
    for (int64_t k = 0; k < count; k++)
        ((double *)numbers->data)[k] = cells[k] == UNDEFINED ? (double)NAN : (double)cells[k];
    rille_array_replace(&item->array, rille_array_retain(numbers));
    return RILLE_OK;
}

static rille_status finish_column(const column *source, rille_bundle *columns, rille_error *err) {
    if (!source->array) return RILLE_OK;
    rille_item *item = &columns->items[source->item];
    if (source->is_raw) return finish_integers(source, item, err);
    return abs(source->type) == TLOGICAL ? finish_logicals(item, err) : RILLE_OK;
}

rille_status rille_fits_read_columns(fitsfile *file, rille_bundle *columns, rille_error *err) {
    RILLE_SCRATCH column *sources = NULL;
    int type, count = 0, status = 0;
    LONGLONG rows;
    if (rille_fits_text(file, "ZTABLE", 0).text[0] == 'T')
        return RILLE_INVALID(err, "its table is compressed; unpack it with funpack");
    fits_get_hdu_type(file, &type, &status);
    fits_get_num_cols(file, &count, &status);
    RILLE_TRY(rille_fits_check(fits_get_num_rowsll(file, &rows, &status), err));
    RILLE_TRY(
        rille_fits_check_length(file, (double)rows * fmax(1, (double)file->Fptr->rowlength), err));
    rille_allowance allowance = {file->Fptr->filesize};
    RILLE_TRY(RILLE_ALLOCATE(count, &sources, err));
    for (int k = 0; k < count; k++) {
        const rille_fits_word name = rille_fits_tidy(file->Fptr->tableptr[k].ttype);
        column *source = &sources[k];
        *source = (column){file, k + 1, .rows = rows, .is_ascii = type == ASCII_TBL,
                           .allowance = &allowance};
        snprintf(source->name, sizeof source->name, "%s%.0d", *name.text ? name.text : "column",
                 *name.text ? 0 : k + 1);
        RILLE_TRY(rille_error_about(source->name, add_column(source, columns, err), err));
    }
    if (count > 0) RILLE_TRY(read_rows(sources, count, err));
    for (int k = 0; k < count; k++) RILLE_TRY(finish_column(&sources[k], columns, err));
    return RILLE_OK;
}
