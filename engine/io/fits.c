#include "io/fits.h"
#include "io/bundle.h"
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

rille_status rille_fits_check(int status, rille_error *err) {
    if (status == 0) return RILLE_OK;
    char text[FLEN_STATUS];
    fits_get_errstatus(status, text);
    fits_clear_errmsg();
    if (status == END_OF_FILE || status == READ_ERROR)
        return RILLE_INVALID(err, "it is truncated or damaged (%s)", text);
    if (status == MEMORY_ALLOCATION) return RILLE_FAIL(err, RILLE_ENOMEM, "%s", text);
    if (status == NUM_OVERFLOW) return RILLE_INVALID(err, RILLE_BEYOND_INT64);
    if (status == DATA_DECOMPRESSION_ERR)
        return RILLE_INVALID(err, "its tiles are damaged, or of a kind that cannot be unpacked");
    if (status == WRITE_ERROR)
        return RILLE_FAIL(
            err, RILLE_EIO,
            "it could not be written to its end; is the disk full, or a file's size limited?");
    if (status > 0 && status < BAD_FILEPTR) return RILLE_FAIL(err, RILLE_EIO, "%s", text);
    return RILLE_INVALID(err, "it is not valid FITS (cfitsio's status %d: %s)", status, text);
}

/* Even the disk-file calls drop leading blanks, so a relative path starts with "./". */
rille_status rille_fits_literal_path(const char *path, char *literal, rille_error *err) {
    const int length = snprintf(literal, FLEN_FILENAME, "%s%s", *path == '/' ? "" : "./", path);
    if (length < FLEN_FILENAME - 8) return RILLE_OK;
    return RILLE_INVALID(err, "a FITS file's path has at most %d bytes", FLEN_FILENAME - 11);
}

/* cfitsio insists on making the file itself, so the empty draft makes way for one as private. */
rille_status rille_fits_create(const char *path, fitsfile **file, rille_error *err) {
    char literal[FLEN_FILENAME];
    int status = 0;
    RILLE_TRY(rille_fits_literal_path(path, literal, err));
    unlink(path);
    RILLE_TRY(rille_fits_check(fits_create_diskfile(file, literal, &status), err));
    chmod(path, S_IRUSR | S_IWUSR);
    return RILLE_OK;
}

/* cfitsio ignores a failure of its last flush, so the file's length is what shows a full disk. */
rille_status rille_fits_finish(fitsfile **file, const char *path, rille_error *err) {
    LONGLONG header, data, end = 0;
    int64_t bytes;
    int status = 0;
    fits_flush_file(*file, &status);
    fits_get_hduaddrll(*file, &header, &data, &end, &status);
    fits_close_file(*file, &status);
    *file = NULL;
    RILLE_TRY(rille_fits_check(status, err));
    RILLE_TRY(rille_file_size(path, &bytes, err));
    return rille_fits_check(bytes < end ? WRITE_ERROR : 0, err);
}

/* With a status of failure, cfitsio does not fill in the data that are still to be written. */
void rille_fits_close(fitsfile **file) {
    if (*file) fits_close_file(*file, &(int){WRITE_ERROR});
    fits_clear_errmsg();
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

rille_status rille_fits_heap_cell(fitsfile *file, int column, int64_t row, int64_t *length,
                                  int64_t *place, rille_error *err) {
    LONGLONG count = 0, offset = 0, repeat, width = 1;
    int type = 0, status = 0;
    fits_get_coltypell(file, column, &type, &repeat, &width, &status);
    fits_read_descriptll(file, column, row + 1, &count, &offset, &status);
    RILLE_TRY(rille_fits_check(count < 0 || offset < 0 ? BAD_HEAP_PTR : status, err));
    *length = count;
    *place = 0;
    if (count == 0) return RILLE_OK;
    const double size = type == -TBIT ? 0.125 : type == -TSTRING ? 1 : (double)width;
    RILLE_TRY(rille_fits_check_length(
        file, (double)file->Fptr->heapstart + (double)offset + (double)count * size, err));
    *place = file->Fptr->heapstart + offset;
    return RILLE_OK;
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
rille_fits_word rille_fits_tidy(const char *text) {
    rille_fits_word word = {""};
    int length = 0;
    for (text += strspn(text, " "); *text && length < FLEN_VALUE - 1; text++)
        word.text[length++] = (char)(*text >= ' ' && *text <= '~' ? *text : '?');
    while (length > 0 && word.text[length - 1] == ' ') word.text[--length] = '\0';
    return word;
}

rille_fits_word rille_fits_text(fitsfile *file, const char *key, int n) {
    char text[FLEN_VALUE];
    return rille_fits_tidy(read_key(file, TSTRING, key, n, text) ? text : "");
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
    if (number == 0 || type < 0 || type == TSTRING || element >= repeat) return otherwise;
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
    return rille_fits_tidy(status == 0 ? text : "");
}
