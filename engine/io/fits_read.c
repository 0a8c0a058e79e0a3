/* Choosing an HDU, and reading whichever kind it is. */
#include "expr/copy.h"
#include "io/fits.h"

#include <stdio.h>
#include <stdlib.h>

static bool holds_table(fitsfile *file) {
    int type, status = 0;
    return fits_get_hdu_type(file, &type, &status) == 0 && type != IMAGE_HDU;
}

static bool holds_image(fitsfile *file) {
    int type, rank = 0, status = 0;
    if (fits_get_hdu_type(file, &type, &status) != 0 || type != IMAGE_HDU) return false;
    return fits_get_img_dim(file, &rank, &status) == 0 && rank > 0;
}

/* TOPCAT's "FITS-plus" starts with an image whose bytes are an XML description of the table. */
static bool describes_table(fitsfile *file) {
    return rille_fits_text(file, "VOTMETA", 0).text[0] == 'T';
}

/* FITS allows records of any other kind after the last HDU. */
static bool is_past_last(int status) { return status == END_OF_FILE || status == UNKNOWN_REC; }

static rille_status refuse_damaged(int hdu, int status, rille_error *err) {
    char name[32];
    snprintf(name, sizeof name, "HDU %d", hdu);
    return rille_error_about(name, rille_fits_check(status, err), err);
}

/* A damaged HDU may be the image, so a table before it is not taken in its place. */
static rille_status move_to_first(fitsfile *file, rille_error *err) {
    int hdu = 1, first_table = 0, status = 0;
    for (; fits_movabs_hdu(file, hdu, NULL, &status) == 0; hdu++) {
        if (holds_image(file) && !describes_table(file)) return RILLE_OK;
        if (!first_table && holds_table(file)) first_table = hdu;
    }
    if (!is_past_last(status)) return refuse_damaged(hdu, status, err);
    if (!first_table) return RILLE_INVALID(err, "it holds no image or table");
    return rille_fits_check(fits_movabs_hdu(file, first_table, NULL, &(int){0}), err);
}

static rille_status move_to(fitsfile *file, int hdu, rille_error *err) {
    int count = 0, status = 0;
    if (hdu == RILLE_FITS_FIRST_IMAGE) return move_to_first(file, err);
    while ((hdu < 0 || count <= hdu) && fits_movabs_hdu(file, count + 1, NULL, &status) == 0)
        count++;
    if (is_past_last(status))
        return RILLE_INVALID(err, "there is no HDU %lld; it has %d, counted from 1", hdu + 1LL,
                             count);
    if (status != 0) return refuse_damaged(count + 1, status, err);
    if (holds_image(file) || holds_table(file)) return RILLE_OK;
    return RILLE_INVALID(err, "HDU %d holds no image or table", hdu + 1);
}

/* CHECKSUM covers the header too, which people edit without renewing it; DATASUM does not. */
static rille_status check_sum(fitsfile *file, rille_error *err) {
    const rille_fits_word stated = rille_fits_text(file, "DATASUM", 0);
    unsigned long data, whole;
    char *end;
    const unsigned long expected = strtoul(stated.text, &end, 10);
    if (end == stated.text || *end || fits_get_chksum(file, &data, &whole, &(int){0}) != 0 ||
        data == expected)
        return RILLE_OK;
    return RILLE_INVALID(err, "its data do not add up to its DATASUM: it is damaged, or a program "
                              "such as astropy changed them and kept the old sum. If so, give "
                              "checksum = false");
}

static rille_status read_file(const char *path, int hdu, bool checks_sum, rille_context *context,
                              rille_array **image, rille_bundle *columns, rille_header *header,
                              rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    RILLE_OWNED rille_array *pixels = NULL;
    *image = NULL;
    RILLE_TRY(rille_fits_open(path, &file, err));
    RILLE_TRY(move_to(file, hdu, err));
    RILLE_TRY(holds_table(file) ? rille_fits_read_columns(file, columns, err)
                                : rille_fits_read_image(file, &pixels, err));
    if (checks_sum) RILLE_TRY(check_sum(file, err));
    if (header) RILLE_TRY(rille_fits_read_header(file, header, err));
    return pixels ? rille_array_to(pixels, context, image, err) : RILLE_OK;
}

rille_status rille_fits_read(const char *path, int hdu, rille_context *context, rille_array **image,
                             rille_bundle *columns, rille_header *header, rille_error *err) {
    return rille_error_about(path, read_file(path, hdu, true, context, image, columns, header, err),
                             err);
}

rille_status rille_fits_read_unchecked(const char *path, int hdu, rille_context *context,
                                       rille_array **image, rille_bundle *columns,
                                       rille_header *header, rille_error *err) {
    return rille_error_about(
        path, read_file(path, hdu, false, context, image, columns, header, err), err);
}

static rille_status read_headers(const char *path, int most, rille_header *cards,
                                 rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    RILLE_TRY(rille_fits_open(path, &file, err));
    for (int hdu = 1, status = 0; hdu <= most; hdu++) {
        if (fits_movabs_hdu(file, hdu, NULL, &status) != 0)
            return is_past_last(status) ? RILLE_OK : refuse_damaged(hdu, status, err);
        RILLE_TRY(rille_fits_read_header(file, cards, err));
        RILLE_TRY(rille_header_add(cards, "END", "", (rille_scalar){0}, err));
    }
    return RILLE_OK;
}

rille_status rille_fits_read_headers(const char *path, int most, rille_header *cards,
                                     rille_error *err) {
    return rille_error_about(path, read_headers(path, most, cards, err), err);
}
