/* Choosing an HDU, and reading whichever kind it is. */
#include "expr/copy.h"
#include "io/fits.h"

static bool holds_table(fitsfile *file) {
    int type, status = 0;
    return fits_get_hdu_type(file, &type, &status) == 0 && type != IMAGE_HDU;
}

static bool holds_image(fitsfile *file) {
    int type, rank = 0, status = 0;
    if (fits_get_hdu_type(file, &type, &status) != 0 || type != IMAGE_HDU) return false;
    return fits_get_img_dim(file, &rank, &status) == 0 && rank > 0;
}

static rille_status move_to_first(fitsfile *file, rille_error *err) {
    int first_table = 0, status = 0;
    for (int hdu = 1; fits_movabs_hdu(file, hdu, NULL, &status) == 0; hdu++) {
        if (holds_image(file)) return RILLE_OK;
        if (!first_table && holds_table(file)) first_table = hdu;
    }
    if (first_table)
        return rille_fits_check(fits_movabs_hdu(file, first_table, NULL, &(int){0}), err);
    return status == END_OF_FILE ? RILLE_INVALID(err, "it holds no image or table")
                                 : rille_fits_check(status, err);
}

static rille_status move_to(fitsfile *file, int hdu, rille_error *err) {
    int count = 0, status = 0;
    if (hdu == RILLE_FIRST_IMAGE) return move_to_first(file, err);
    fits_get_num_hdus(file, &count, &status);
    if (hdu < 0 || hdu >= count)
        return RILLE_INVALID(err, "there is no HDU %lld; it has %d, counted from 1", hdu + 1LL,
                             count);
    RILLE_TRY(rille_fits_check(fits_movabs_hdu(file, hdu + 1, NULL, &status), err));
    if (holds_image(file) || holds_table(file)) return RILLE_OK;
    return RILLE_INVALID(err, "HDU %d holds no image or table", hdu + 1);
}

static rille_status read_file(const char *path, int hdu, rille_context *context,
                              rille_array **image, rille_bundle *columns, rille_header *header,
                              rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    RILLE_OWNED rille_array *pixels = NULL;
    RILLE_TRY(rille_fits_open(path, &file, err));
    RILLE_TRY(move_to(file, hdu, err));
    RILLE_TRY(holds_table(file) ? rille_fits_read_columns(file, columns, err)
                                : rille_fits_read_image(file, &pixels, err));
    if (header) RILLE_TRY(rille_fits_read_header(file, header, err));
    return pixels ? rille_array_to(pixels, context, image, err) : RILLE_OK;
}

rille_status rille_fits_read(const char *path, int hdu, rille_context *context, rille_array **image,
                             rille_bundle *columns, rille_header *header, rille_error *err) {
    *image = NULL;
    return rille_error_about(path, read_file(path, hdu, context, image, columns, header, err), err);
}
