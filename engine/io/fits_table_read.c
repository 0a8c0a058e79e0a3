/* Reading FITS tables, ASCII and binary, as columns. Room is made for all of them first, so that
 * the rows are passed over once. */
#include "io/bundle.h"
#include "io/fits.h"
#include <fitsio2.h>
#include <string.h>

typedef struct {
    fitsfile *file;
    int number, type; /* the type is negative where rows vary in length */
    LONGLONG rows, repeat, width;
    bool is_ascii;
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

static rille_dtype choose_dtype(const column *source) {
    const tcolumn *facts = facts_of(source);
    const int type = abs(source->type);
    if (type == TLOGICAL || type == TBIT) return RILLE_BOOL;
    if (type == TCOMPLEX || type == TDBLCOMPLEX)
        return type == TCOMPLEX ? RILLE_COMPLEX64 : RILLE_COMPLEX128;
    const double zero = facts->tzero;
    const bool other_sign = zero == (type == TBYTE    ? -128
                                     : type == TSHORT ? 0x1p15
                                     : type == TLONG  ? 0x1p31
                                                      : 0x1p63);
    const bool scaled = facts->tscale != 1 || (zero != 0 && !other_sign);
    const bool has_null =
        source->is_ascii ? *facts->strnull != ASCII_NULL_UNDEFINED : facts->tnull != NULL_UNDEFINED;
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

static rille_status add_fixed(column *source, rille_bundle *columns, rille_error *err) {
    LONGLONG lengths[RILLE_MAX_RANK] = {source->repeat};
    rille_shape shape = {1, {source->rows}};
    int rank = 1, status = 0;
    if (!source->is_ascii && source->repeat != 1)
        fits_read_tdimll(source->file, source->number, RILLE_MAX_RANK, &rank, lengths, &status);
    RILLE_TRY(rille_fits_check(status, err));
    if (rank >= RILLE_MAX_RANK)
        return RILLE_INVALID(err, "an array has at most %d axes", RILLE_MAX_RANK);
    while (source->repeat != 1 && rank > 0) shape.length[shape.rank++] = lengths[--rank];
    RILLE_TRY(add_array(source, shape, columns, err));
    const bool agrees = rille_shape_span(shape, 1, shape.rank) == source->repeat;
    return rille_fits_check(agrees ? 0 : BAD_TDIM, err);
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
        RILLE_TRY(rille_interrupt_check(err));
    }
    RILLE_TRY(add_array(source, RILLE_SHAPE(total), columns, err));
    snprintf(name, sizeof name, "%s.lengths", source->name);
    return rille_bundle_add(columns, name, counts, 0, NULL, err);
}

static rille_status add_column(column *source, rille_bundle *columns, rille_error *err) {
    rille_item *item;
    RILLE_TRY(rille_fits_check(fits_get_coltypell(source->file, source->number, &source->type,
                                                  &source->repeat, &source->width, &(int){0}),
                               err));
    if (abs(source->type) != TSTRING)
        return (source->type < 0 ? add_varying : add_fixed)(source, columns, err);
    if (source->type > 0 && !source->is_ascii && source->width < source->repeat)
        return RILLE_INVALID(err, "it has several texts in each row, which cannot be read");
    RILLE_TRY(
        rille_allowance_take(source->allowance, (double)source->rows * RILLE_TEXT_OVERHEAD, err));
    RILLE_TRY(rille_bundle_add(columns, source->name, NULL, source->rows, &item, err));
    source->texts = item->texts;
    return RILLE_OK;
}

/* As bytes, since cfitsio passes text through a buffer that a long one would overrun. */
static rille_status read_text(const column *source, int64_t row, rille_error *err) {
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
    RILLE_TRY(rille_host_allocate(length + 1, 1, &source->texts[row], err));
    char *text = source->texts[row];
    if (length > 0 && ffmbyt(source->file, facts->datastart + place, REPORT_EOF, &status) == 0)
        ffgbyt(source->file, length, text, &status);
    for (char *end = strchr(text, '\0'); end > text && end[-1] == ' ';) *--end = '\0';
    return rille_fits_check(status, err);
}

/* Bits and cells of variable length come a row at a time. */
static rille_status read_part(column *source, int64_t first, int64_t rows, rille_error *err) {
    const rille_array *array = source->array;
    const int64_t step = source->type == TBIT || source->lengths || !array ? 1 : rows;
    for (int64_t row = first; row < first + rows; row += step) {
        if (!array) {
            RILLE_TRY(read_text(source, row, err));
            continue;
        }
        const int64_t count = source->lengths ? source->lengths[row] : step * source->repeat;
        char *to = array->data + source->at * rille_dtype_size(array->dtype);
        RILLE_TRY(rille_fits_check(read_cells(source, row, count, array->dtype, to), err));
        /* cfitsio passes on any byte of a logical column that is neither T nor F. */
        for (int64_t k = 0; array->dtype == RILLE_BOOL && k < count; k++) to[k] = (char)!!to[k];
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
        RILLE_TRY(rille_progress_report("reading", first + part, rows, err));
    }
    return RILLE_OK;
}

/* NaN cannot stand for the nulls of a column whose identifiers float64 would change. */
static rille_status keep_whole(column *source, rille_error *err) {
    rille_array *array = source->array;
    if (abs(source->type) != TLONGLONG || array->dtype != RILLE_FLOAT64 ||
        facts_of(source)->tscale != 1 || facts_of(source)->tzero != 0)
        return RILLE_OK;
    bool large = false;
    for (int64_t k = 0; k < array->size; k++)
        large |= fabs(((const double *)array->data)[k]) >= 0x1p53;
    if (!large) return RILLE_OK;
    array->dtype = RILLE_INT64;
    source->at = 0;
    return read_rows(source, 1, err);
}

rille_status rille_fits_read_columns(fitsfile *file, rille_bundle *columns, rille_error *err) {
    RILLE_SCRATCH column *sources = NULL;
    int type, count = 0, status = 0;
    LONGLONG rows;
    fits_get_hdu_type(file, &type, &status);
    fits_get_num_cols(file, &count, &status);
    RILLE_TRY(rille_fits_check(fits_get_num_rowsll(file, &rows, &status), err));
    RILLE_TRY(
        rille_fits_check_length(file, (double)rows * fmax(1, (double)file->Fptr->rowlength), err));
    rille_allowance allowance = {file->Fptr->filesize};
    RILLE_TRY(rille_host_allocate(count, sizeof *sources, &sources, err));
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
    for (int k = 0; k < count; k++) RILLE_TRY(keep_whole(&sources[k], err));
    return RILLE_OK;
}
