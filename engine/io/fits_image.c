/* FITS images as arrays. */
#include "expr/copy.h"
#include "io/fits.h"
#include <string.h>

/* cfitsio's codes for each real type, in memory and in a file. */
static const struct {
    int memory, bitpix;
} codes[] = {{TBYTE, BYTE_IMG},         {TBYTE, BYTE_IMG},   {TINT, LONG_IMG},
             {TLONGLONG, LONGLONG_IMG}, {TFLOAT, FLOAT_IMG}, {TDOUBLE, DOUBLE_IMG}};

/* cfitsio allocates for a whole tile, and for whatever length a tile's row gives. */
static rille_status check_tiles(fitsfile *file, int64_t pixels, rille_error *err) {
    const FITSfile *facts = file->Fptr;
    const int columns[] = {facts->cn_uncompressed, facts->cn_compressed, facts->cn_gzip_data};
    const int bits = abs(facts->zbitpix), stored_size = facts->rice_bytepix;
    if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) ||
        (facts->compress_type == RICE_1 && stored_size != 1 && stored_size != 2 &&
         stored_size != 4))
        return RILLE_INVALID(err, "its compressed pixels have a size that cannot be read");
    double tile = 1;
    for (int axis = 0; axis < facts->zndim; axis++) tile *= (double)facts->tilesize[axis];
    RILLE_TRY(rille_allowance_take(&(rille_allowance){facts->filesize},
                                   fmax((double)pixels, tile) * fmax(bits / 8.0, 4), err));
    for (int64_t row = 0, length, place; row < facts->numrows; row++)
        for (int k = 0; k < RILLE_COUNT_OF(columns); k++) {
            if (columns[k] < 1) continue;
            RILLE_TRY(rille_fits_heap_cell(file, columns[k], row, &length, &place, err));
            if (k == 0 && (double)length > tile)
                return RILLE_INVALID(err, "tile %lld has too many pixels", (long long)row + 1);
        }
    return RILLE_OK;
}

static rille_status read_shape(fitsfile *file, int *bitpix, rille_shape *shape, rille_error *err) {
    LONGLONG lengths[RILLE_MAX_RANK];
    int status = 0;
    int64_t size;
    fits_get_img_paramll(file, RILLE_MAX_RANK, bitpix, &shape->rank, lengths, &status);
    RILLE_TRY(rille_fits_check(status, err));
    for (int axis = 0; shape->rank <= RILLE_MAX_RANK && axis < shape->rank; axis++)
        shape->length[axis] = lengths[shape->rank - 1 - axis];
    RILLE_TRY(rille_shape_size(*shape, &size, err));
    if (fits_is_compressed_image(file, &status)) return check_tiles(file, size, err);
    return rille_fits_check_length(file, (double)size * abs(*bitpix) / 8, err);
}

static bool has_key(fitsfile *file, const char *key) { return *rille_fits_text(file, key, 0).text; }

/* An offset of half the range is how FITS spells the other signedness, and is no scaling. */
static rille_dtype choose_dtype(fitsfile *file, int bitpix) {
    const double zero = rille_fits_number(file, "BZERO", 0, 0);
    const bool other_sign = bitpix > 0 && zero == (bitpix == 8 ? -128 : ldexp(1, bitpix - 1));
    if (rille_fits_number(file, "BSCALE", 0, 1) != 1 || (zero != 0 && !other_sign))
        return RILLE_FLOAT64;
    if (bitpix < 0) return bitpix == FLOAT_IMG ? RILLE_FLOAT32 : RILLE_FLOAT64;
    if (has_key(file, "BLANK") || has_key(file, "ZBLANK")) return RILLE_FLOAT64;
    if (bitpix == 8 && !other_sign) return RILLE_UINT8;
    return bitpix + other_sign <= 32 ? RILLE_INT32 : RILLE_INT64;
}

/* How many pixels to read at a time. Tiles are taken in whole layers, which cfitsio can do for up
 * to three axes. */
static int64_t piece_of(fitsfile *file, const rille_array *image) {
    const int64_t usual = RILLE_FILE_PIECE / rille_dtype_size(image->dtype);
    const int rank = image->shape.rank;
    if (!fits_is_compressed_image(file, &(int){0})) return usual;
    if (rank > 3) return image->size;
    const int64_t layer =
        image->stride[0] * rille_smaller(file->Fptr->tilesize[rank - 1], image->shape.length[0]);
    return rille_parts(usual, layer) * layer;
}

/* cfitsio gives no tiles as 64-bit integers, so uint32 is read as it is, and widened from the end.
 */
static void widen_uint32(rille_array *image) {
    for (int64_t k = image->size - 1; k >= 0; k--) {
        uint32_t value;
        memcpy(&value, image->data + k * (int64_t)sizeof value, sizeof value);
        memcpy(image->data + k * (int64_t)sizeof(int64_t), &(int64_t){value}, sizeof(int64_t));
    }
}

/* Without a null value, blanks in integers and quantised tiles read as numbers. With one, plain
 * floats lose their infinities and subnormals. */
static rille_status read_pixels(fitsfile *file, int bitpix, rille_array *image, rille_error *err) {
    int any_null, status = 0;
    const bool is_tiled = fits_is_compressed_image(file, &status);
    const bool quantised = is_tiled && file->Fptr->cn_zscale != 0;
    const bool as_uint32 = is_tiled && image->dtype == RILLE_INT64;
    const int64_t size = as_uint32 ? (int64_t)sizeof(uint32_t) : rille_dtype_size(image->dtype);
    float single_nan = NAN;
    double double_nan = NAN;
    void *null = image->dtype == RILLE_FLOAT32 ? (void *)&single_nan : &double_nan;
    if (image->dtype < RILLE_FLOAT32 || (bitpix < 0 && !quantised)) null = NULL;
    const int64_t piece = piece_of(file, image);
    for (int64_t done = 0, count; done < image->size; done += count) {
        count = rille_smaller(piece, image->size - done);
        fits_read_img(file, as_uint32 ? TUINT : codes[image->dtype].memory, done + 1, count, null,
                      image->data + done * size, &any_null, &status);
        RILLE_TRY(rille_fits_check(status, err));
        RILLE_TRY(rille_progress_report(NULL, "reading", done + count, image->size, err));
    }
    if (as_uint32) widen_uint32(image);
    return RILLE_OK;
}

/* As they are stored, into int64, and then scaled exactly. */
static rille_status read_integers(fitsfile *file, int bitpix, rille_array *image,
                                  rille_error *err) {
    const rille_fits_scaling scaling = rille_fits_read_scaling(file, 0);
    const bool is_tiled = fits_is_compressed_image(file, &(int){0});
    if (is_tiled && !rille_fits_needs_own_decoder(file))
        return RILLE_INVALID(err, "its tiles are scaled to integers that float64 would round");
    fits_set_bscale(file, 1, 0, &(int){0});
    RILLE_TRY(is_tiled ? rille_fits_decode_tiles(file, image, err)
                       : read_pixels(file, bitpix, image, err));
    const char *obstacle = rille_fits_apply_scaling(&scaling, image);
    return obstacle ? RILLE_INVALID(err, "%s", obstacle) : RILLE_OK;
}

static rille_status read_float_tiles(fitsfile *file, rille_shape shape, rille_dtype dtype,
                                     rille_array **image, rille_error *err) {
    RILLE_OWNED rille_array *wide = NULL;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, shape, &wide, err));
    RILLE_TRY(rille_fits_decode_float_tiles(file, wide, err));
    const double scale = rille_fits_number(file, "BSCALE", 0, 1),
                 zero = rille_fits_number(file, "BZERO", 0, 0);
    double *pixels = (double *)wide->data;
    for (int64_t k = 0; (scale != 1 || zero != 0) && k < wide->size; k++)
        pixels[k] = pixels[k] * scale + zero;
    return rille_array_fetch(wide, dtype, image, err);
}

rille_status rille_fits_read_image(fitsfile *file, rille_array **image, rille_error *err) {
    rille_shape shape = {0};
    int bitpix;
    if (rille_fits_text(file, "GROUPS", 0).text[0] == 'T')
        return RILLE_INVALID(err, "it holds visibilities as random groups; use rille.radio.read");
    RILLE_TRY(read_shape(file, &bitpix, &shape, err));
    const bool may_be_large =
        bitpix > 0 && rille_fits_may_be_large(bitpix, rille_fits_number(file, "BSCALE", 0, 1),
                                              rille_fits_number(file, "BZERO", 0, 0));
    const rille_dtype dtype = choose_dtype(file, bitpix);
    if (rille_fits_has_plain_float_tiles(file))
        return read_float_tiles(file, shape, dtype, image, err);
    if (!may_be_large && !rille_fits_needs_own_decoder(file)) {
        RILLE_TRY(rille_array_create_host(dtype, shape, image, err));
        return read_pixels(file, bitpix, *image, err);
    }
    RILLE_OWNED rille_array *wide = NULL;
    RILLE_TRY(rille_array_create_host(RILLE_INT64, shape, &wide, err));
    RILLE_TRY(read_integers(file, bitpix, wide, err));
    return may_be_large ? rille_array_give(&wide, image)
                        : rille_array_fetch(wide, dtype, image, err);
}

static rille_status write_pixels(fitsfile *file, const rille_array *host, rille_error *err) {
    const int size = rille_dtype_size(host->dtype);
    for (int64_t done = 0, count; done < host->size; done += count) {
        count = rille_smaller(RILLE_FILE_PIECE / size, host->size - done);
        RILLE_TRY(rille_fits_check(fits_write_img(file, codes[host->dtype].memory, done + 1, count,
                                                  host->data + done * size, &(int){0}),
                                   err));
        RILLE_TRY(rille_progress_report(NULL, "writing", done + count, host->size, err));
    }
    return RILLE_OK;
}

typedef struct {
    const rille_array *array;
    const rille_header *header;
} image_and_header;

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    const image_and_header *given = content;
    const rille_dtype dtype = given->array->dtype;
    const rille_shape shape = given->array->shape.rank ? given->array->shape : RILLE_SHAPE(1);
    if (rille_dtype_kind(dtype) == RILLE_KIND_COMPLEX)
        return RILLE_INVALID(
            err, "a FITS image cannot be complex; save rille.real and rille.imag, or use .npy");
    RILLE_C_LOCALE;
    RILLE_FITS_CLOSED fitsfile *file = NULL;
    RILLE_OWNED rille_array *host = NULL;
    LONGLONG lengths[RILLE_MAX_RANK];
    int status = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        lengths[axis] = shape.length[shape.rank - 1 - axis];
    RILLE_TRY(rille_array_fetch(given->array, dtype, &host, err));
    RILLE_TRY(rille_fits_create(path, &file, err));
    RILLE_TRY(rille_fits_check(
        fits_create_imgll(file, codes[dtype].bitpix, shape.rank, lengths, &status), err));
    /* cfitsio's two comments would multiply at every load and save. */
    for (int k = 0; k < 2; k++) fits_delete_key(file, "COMMENT", &(int){0});
    if (given->header) RILLE_TRY(rille_fits_write_header(file, given->header, err));
    RILLE_TRY(write_pixels(file, host, err));
    return rille_fits_finish(&file, path, err);
}

rille_status rille_fits_write(const char *path, const rille_array *array,
                              const rille_header *header, rille_error *err) {
    const image_and_header content = {array, header};
    return rille_error_about(path, rille_file_replace(path, write_file, &content, err), err);
}
