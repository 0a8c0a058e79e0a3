/* The tile-compressed images that cfitsio does not read: those of 64-bit integers, and those
 * that astropy stores as NOCOMPRESS. Each row of the table holds one tile, big-endian. GZIP_2
 * shuffles it before packing, so that the most significant bytes of all its pixels come first
 * (FITS 4.0, section 10.4). */
#include "core/array.h"
#include "io/fits.h"
#include <limits.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, NOISE_COUNT = 10000, STORED_ZERO = -2147483646 };

/* Along FITS's axes, of which the first is the fastest. */
typedef struct {
    int64_t start[MAX_COMPRESS_DIM], length[MAX_COMPRESS_DIM], size;
} tile;

static tile place_tile(const FITSfile *facts, int64_t number) {
    tile part = {.size = 1};
    for (int axis = 0; axis < facts->zndim; axis++) {
        const int64_t side = facts->tilesize[axis], count = rille_parts(facts->znaxis[axis], side);
        part.start[axis] = number % count * side;
        part.length[axis] = rille_smaller(side, facts->znaxis[axis] - part.start[axis]);
        part.size *= part.length[axis];
        number /= count;
    }
    return part;
}

static rille_status read_tile(fitsfile *file, int column, int64_t row, uint8_t *to, int64_t bytes,
                              rille_error *err) {
    RILLE_SCRATCH uint8_t *packed = NULL;
    int64_t length, place;
    RILLE_TRY(rille_fits_heap_cell(file, column, row, &length, &place, err));
    if (length > UINT_MAX || bytes > UINT_MAX)
        return RILLE_INVALID(err, "its tiles must be smaller than 4 GiB");
    RILLE_TRY(rille_host_allocate(length, 1, &packed, err));
    RILLE_TRY(rille_fits_check(
        fits_read_col_byt(file, column, row + 1, 1, length, 0, packed, NULL, &(int){0}), err));
    if (file->Fptr->compress_type == NOCOMPRESS && column == file->Fptr->cn_compressed) {
        memcpy(to, packed, rille_smaller(length, bytes));
        return rille_fits_check(length == bytes ? 0 : DATA_DECOMPRESSION_ERR, err);
    }
    z_stream stream = {
        .next_in = packed, .avail_in = (uInt)length, .next_out = to, .avail_out = (uInt)bytes};
    int result = inflateInit2(&stream, GZIP_WINDOW);
    if (result == Z_OK) result = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (result == Z_STREAM_END && stream.avail_out == 0) return RILLE_OK;
    return rille_fits_check(result == Z_MEM_ERROR ? MEMORY_ALLOCATION : DATA_DECOMPRESSION_ERR,
                            err);
}

/* Where a tile's pixel lies in the image. */
static int64_t place_pixel(const FITSfile *facts, const tile *part, int64_t pixel) {
    int64_t place = 0, stride = 1;
    for (int axis = 0; axis < facts->zndim; stride *= facts->znaxis[axis++]) {
        const int64_t length = rille_larger(1, part->length[axis]);
        place += (part->start[axis] + pixel % length) * stride;
        pixel /= length;
    }
    return place;
}

/* From `size` bytes that lie `step` apart, the most significant first. */
static uint64_t join_bytes(const uint8_t *bytes, int size, int64_t step) {
    uint64_t bits = 0;
    for (int k = 0; k < size; k++) bits = bits << 8 | bytes[k * step];
    return bits;
}

static void scatter(const FITSfile *facts, const tile *part, const uint8_t *bytes, int64_t *image) {
    const bool is_shuffled = facts->compress_type == GZIP_2;
    const int size = facts->zbitpix / 8, spare_bits = 64 - facts->zbitpix;
    for (int64_t pixel = 0; pixel < part->size; pixel++) {
        const uint64_t bits = is_shuffled ? join_bytes(bytes + pixel, size, part->size)
                                          : join_bytes(bytes + pixel * size, size, 1);
        /* Bytes alone have no sign. */
        image[place_pixel(facts, part, pixel)] =
            size == 1 ? (int64_t)bits : (int64_t)(bits << spare_bits) >> spare_bits;
    }
}

bool rille_fits_needs_own_decoder(fitsfile *file) {
    const FITSfile *facts = file->Fptr;
    return fits_is_compressed_image(file, &(int){0}) &&
           (facts->zbitpix == LONGLONG_IMG ||
            (facts->zbitpix > 0 && facts->compress_type == NOCOMPRESS &&
             facts->cn_uncompressed < 1));
}

rille_status rille_fits_decode_tiles(fitsfile *file, rille_array *image, rille_error *err) {
    const FITSfile *facts = file->Fptr;
    RILLE_SCRATCH uint8_t *bytes = NULL;
    if (facts->compress_type != GZIP_1 && facts->compress_type != GZIP_2 &&
        facts->compress_type != NOCOMPRESS)
        return RILLE_INVALID(err, "tiles of 64-bit integers are read only if they are gzipped");
    RILLE_TRY(rille_host_allocate(place_tile(facts, 0).size, facts->zbitpix / 8, &bytes, err));
    for (int64_t row = 0, done = 0; done < image->size; row++) {
        const tile part = place_tile(facts, row);
        RILLE_TRY(
            read_tile(file, facts->cn_compressed, row, bytes, part.size * facts->zbitpix / 8, err));
        scatter(facts, &part, bytes, (int64_t *)image->data);
        done += part.size;
        RILLE_TRY(rille_progress_report(NULL, "reading", done, image->size, err));
    }
    return RILLE_OK;
}

bool rille_fits_has_plain_float_tiles(fitsfile *file) {
    const FITSfile *facts = file->Fptr;
    return fits_is_compressed_image(file, &(int){0}) && facts->zbitpix < 0 &&
           facts->compress_type == NOCOMPRESS && facts->cn_uncompressed < 1;
}

static rille_status read_floats(fitsfile *file, int column, int64_t row, uint8_t *bytes,
                                double *image, rille_error *err) {
    const tile part = place_tile(file->Fptr, row);
    const int size = -file->Fptr->zbitpix / 8;
    RILLE_TRY(read_tile(file, column, row, bytes, part.size * size, err));
    for (int64_t pixel = 0; pixel < part.size; pixel++) {
        const uint64_t bits = join_bytes(bytes + pixel * size, size, 1);
        float single;
        double value;
        memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
        memcpy(&value, &bits, sizeof value);
        image[place_pixel(file->Fptr, &part, pixel)] = size == sizeof single ? single : value;
    }
    return RILLE_OK;
}

/* The numbers in (0, 1) with which floats are dithered (appendix I). */
static void make_noise(float *noise) {
    int64_t seed = 1;
    for (int k = 0; k < NOISE_COUNT; k++) {
        seed = seed * 16807 % INT32_MAX;
        noise[k] = (float)((double)seed / INT32_MAX);
    }
}

/* Floats that were rounded to integers: the value is ZZERO + ZSCALE * stored, where a dithered tile
 * has its noise taken off the stored number first (section 10.2). */
static rille_status read_quantised(fitsfile *file, int64_t row, const float *noise, uint8_t *bytes,
                                   double *image, rille_error *err) {
    const FITSfile *facts = file->Fptr;
    const tile part = place_tile(facts, row);
    const bool keeps_zeros = facts->quantize_method == SUBTRACTIVE_DITHER_2,
               is_dithered = keeps_zeros || facts->quantize_method == SUBTRACTIVE_DITHER_1;
    const double scale = rille_fits_cell(file, "ZSCALE", row, 0, facts->zscale),
                 zero = rille_fits_cell(file, "ZZERO", row, 0, facts->zzero),
                 null = rille_fits_cell(file, "ZBLANK", row, 0,
                                        rille_fits_number(file, "ZBLANK", 0, NAN));
    RILLE_TRY(read_tile(file, facts->cn_compressed, row, bytes, part.size * 4, err));
    int64_t start = row + (uint32_t)facts->dither_seed - 1 + NOISE_COUNT, next = NOISE_COUNT;
    for (int64_t pixel = 0; pixel < part.size; pixel++, next++) {
        if (next == NOISE_COUNT) next = (int)(noise[start++ % NOISE_COUNT] * 500);
        const double stored = (int32_t)join_bytes(bytes + pixel * 4, 4, 1);
        double value = (is_dithered ? stored - noise[next] + 0.5 : stored) * scale + zero;
        if (keeps_zeros && stored == STORED_ZERO) value = 0;
        image[place_pixel(facts, &part, pixel)] = stored == null ? (double)NAN : value;
    }
    return RILLE_OK;
}

/* A tile that could not be quantised lies gzipped in a column of its own. */
static rille_status read_float_tile(fitsfile *file, int64_t row, const float *noise, uint8_t *bytes,
                                    double *image, rille_error *err) {
    const FITSfile *facts = file->Fptr;
    int64_t length, place;
    RILLE_TRY(rille_fits_heap_cell(file, facts->cn_compressed, row, &length, &place, err));
    if (length == 0 && facts->cn_gzip_data > 0)
        return read_floats(file, facts->cn_gzip_data, row, bytes, image, err);
    return facts->cn_zscale != 0 ? read_quantised(file, row, noise, bytes, image, err)
                                 : read_floats(file, facts->cn_compressed, row, bytes, image, err);
}

rille_status rille_fits_decode_float_tiles(fitsfile *file, rille_array *image, rille_error *err) {
    RILLE_SCRATCH uint8_t *bytes = NULL;
    float noise[NOISE_COUNT];
    make_noise(noise);
    RILLE_TRY(rille_host_allocate(place_tile(file->Fptr, 0).size, sizeof(double), &bytes, err));
    for (int64_t row = 0, done = 0; done < image->size; row++) {
        RILLE_TRY(read_float_tile(file, row, noise, bytes, (double *)image->data, err));
        done += place_tile(file->Fptr, row).size;
        RILLE_TRY(rille_progress_report(NULL, "reading", done, image->size, err));
    }
    return RILLE_OK;
}
