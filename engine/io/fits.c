#include "io/fits.h"
#include "core/array.h"
#include <fitsio2.h>
#include <string.h>

rille_status rille_fits_check(int status, rille_error *err) {
    if (status == 0) return RILLE_OK;
    char text[FLEN_STATUS];
    fits_get_errstatus(status, text);
    fits_clear_errmsg();
    if (status == END_OF_FILE || status == READ_ERROR)
        return RILLE_INVALID(err, "it is truncated or damaged (%s)", text);
    if (status == MEMORY_ALLOCATION) return RILLE_FAIL(err, RILLE_ENOMEM, "%s", text);
    if (status > 0 && status < BAD_FILEPTR) return RILLE_FAIL(err, RILLE_EIO, "%s", text);
    return RILLE_INVALID(err, "it is not valid FITS (cfitsio's status %d: %s)", status, text);
}

/* Even the disk-file calls drop leading blanks, so a relative path starts with "./". */
static rille_status literal_path(const char *path, char *literal, rille_error *err) {
    const int length = snprintf(literal, FLEN_FILENAME, "%s%s", *path == '/' ? "" : "./", path);
    if (length < FLEN_FILENAME - 8) return RILLE_OK;
    return RILLE_INVALID(err, "a FITS file's path has at most %d bytes", FLEN_FILENAME - 11);
}

/* Whether the header that starts there describes compressed tiles with a size of 0. */
static bool has_empty_tiles(fitsfile *file, LONGLONG start) {
    char card[FLEN_CARD] = "";
    bool rice = false, no_block = false;
    int status = 0;
    ffmbyt(file, start, 0, &status);
    while (ffgbyt(file, FLEN_CARD - 1, card, &status) == 0 && strncmp(card, "END ", 4) != 0) {
        const char *equals = strchr(card, '=');
        const bool empty = equals && !(strtod(equals + 1, NULL) >= 1);
        if (empty && (strncmp(card, "ZTILE", 5) == 0 || strncmp(card, "ZNAXIS", 6) == 0))
            return true;
        no_block |= empty && strncmp(card, "ZVAL1 ", 6) == 0;
        rice |= strncmp(card, "ZCMPTYPE", 8) == 0 && strstr(card, "RICE");
    }
    return rice && no_block;
}

/* cfitsio divides by those sizes as soon as it moves to the HDU, so each header is read raw first.
 */
static rille_status check_extensions(fitsfile *file, rille_error *err) {
    LONGLONG header, data, end;
    for (int hdu = 2, status = 0; fits_get_hduaddrll(file, &header, &data, &end, &status) == 0;
         hdu++) {
        if (has_empty_tiles(file, end))
            return RILLE_INVALID(err, "HDU %d is damaged: its compressed tiles have no size", hdu);
        fits_movabs_hdu(file, hdu, NULL, &status);
    }
    return rille_fits_check(fits_movabs_hdu(file, 1, NULL, &(int){0}), err);
}

rille_status rille_fits_open(const char *path, fitsfile **file, rille_error *err) {
    char literal[FLEN_FILENAME];
    int64_t bytes;
    int status = 0;
    RILLE_TRY(rille_file_size(path, &bytes, err)); /* or cfitsio would try other names */
    RILLE_TRY(literal_path(path, literal, err));
    if (fits_open_diskfile(file, literal, READONLY, &status) == 0)
        return check_extensions(*file, err);
    const rille_status failure = rille_fits_check(status, err);
    return failure == RILLE_ENOMEM
               ? failure
               : rille_error_about("it cannot be read as FITS", RILLE_EINVAL, err);
}

rille_status rille_fits_create(const char *path, fitsfile **file, rille_error *err) {
    char literal[FLEN_FILENAME];
    int status = 0;
    RILLE_TRY(literal_path(path, literal, err));
    return rille_fits_check(fits_create_diskfile(file, literal, &status), err);
}

void rille_fits_close(fitsfile **file) {
    int status = 0;
    if (*file) fits_close_file(*file, &status);
}

rille_status rille_fits_check_length(fitsfile *file, double bytes, rille_error *err) {
    LONGLONG header, data, end;
    int status = 0;
    RILLE_TRY(rille_fits_check(fits_get_hduaddrll(file, &header, &data, &end, &status), err));
    const int64_t present = file->Fptr->filesize - data; /* after any decompression */
    if (bytes <= (double)present) return RILLE_OK;
    return RILLE_INVALID(
        err, "it is truncated: the header promises %.0f bytes of data, and there are %lld", bytes,
        (long long)rille_larger(0, present));
}

static bool read_key(fitsfile *file, int type, const char *key, int n, void *value) {
    char name[FLEN_KEYWORD];
    int status = 0;
    snprintf(name, sizeof name, "%s%.0d", key, n);
    return fits_read_key(file, type, name, value, NULL, &status) == 0;
}

double rille_fits_number(fitsfile *file, const char *key, int n, double otherwise) {
    double value;
    return read_key(file, TDOUBLE, key, n, &value) ? value : otherwise;
}

/* Metadata gets printed, so no control byte may survive. */
static rille_fits_word tidy(const char *text) {
    rille_fits_word word = {""};
    int length = 0;
    for (text += strspn(text, " "); *text && length < FLEN_VALUE - 1; text++)
        word.text[length++] = (char)(*text >= ' ' && *text <= '~' ? *text : '?');
    while (length > 0 && word.text[length - 1] == ' ') word.text[--length] = '\0';
    return word;
}

rille_fits_word rille_fits_text(fitsfile *file, const char *key, int n) {
    char text[FLEN_VALUE];
    return tidy(read_key(file, TSTRING, key, n, text) ? text : "");
}

/* The column's number, or 0, and how many elements each of its cells has. */
static int find_column(fitsfile *file, const char *name, int *type, LONGLONG *repeat) {
    int column = 0, status = 0;
    LONGLONG width;
    fits_get_colnum(file, CASEINSEN, (char *)name, &column, &status);
    return fits_get_coltypell(file, column, type, repeat, &width, &status) == 0 ? column : 0;
}

double rille_fits_cell(fitsfile *file, const char *column, int64_t row, int64_t element,
                       double otherwise) {
    int type, status = 0;
    LONGLONG repeat;
    double value[2]; /* a complex column would fill both */
    const int number = find_column(file, column, &type, &repeat);
    if (number == 0 || element >= repeat) return otherwise;
    fits_read_col_dbl(file, number, row + 1, element + 1, 1, 0, value, NULL, &status);
    return status == 0 ? value[0] : otherwise;
}

rille_fits_word rille_fits_cell_text(fitsfile *file, const char *column, int64_t row) {
    int type, status = 0;
    LONGLONG repeat;
    char text[FLEN_VALUE] = "";
    const int number = find_column(file, column, &type, &repeat);
    if (number != 0 && type == TSTRING)
        fits_read_col_byt(file, number, row + 1, 1, rille_smaller(repeat, FLEN_VALUE - 1), 0,
                          (unsigned char *)text, NULL, &status);
    return tidy(status == 0 ? text : "");
}
