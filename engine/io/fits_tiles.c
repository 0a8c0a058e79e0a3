/* The tile-compressed images of integers that cfitsio does not read: those of 64 bits, and those
 * that astropy stores as NOCOMPRESS. Each row of the table holds one tile, big-endian. GZIP_2
 * shuffles it before packing, so that the most significant bytes of all its pixels come first
 * (FITS 4.0, section 10.4). */
#include "core/array.h"
#include "io/fits.h"
#include <limits.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS };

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

static rille_status read_tile(fitsfile *file, int64_t row, uint8_t *to, int64_t bytes,
                              rille_error *err) {
    RILLE_SCRATCH uint8_t *packed = NULL;
    const int column = file->Fptr->cn_compressed;
    int64_t length, place;
    RILLE_TRY(rille_fits_heap_cell(file, column, row, &length, &place, err));
    if (length > UINT_MAX || bytes > UINT_MAX)
        return RILLE_INVALID(err, "its tiles must be smaller than 4 GiB");
    RILLE_TRY(rille_host_allocate(length, 1, &packed, err));
    RILLE_TRY(rille_fits_check(
        fits_read_col_byt(file, column, row + 1, 1, length, 0, packed, NULL, &(int){0}), err));
    if (file->Fptr->compress_type == NOCOMPRESS) {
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

static void scatter(const FITSfile *facts, const tile *part, const uint8_t *bytes, int64_t *image) {
    const bool is_shuffled = facts->compress_type == GZIP_2;
    const int size = facts->zbitpix / 8, spare_bits = 64 - facts->zbitpix;
    for (int64_t pixel = 0; pixel < part->size; pixel++) {
        uint64_t bits = 0;
        int64_t place = 0, stride = 1, rest = pixel;
        for (int k = 0; k < size; k++)
            bits = bits << 8 | bytes[is_shuffled ? k * part->size + pixel : pixel * size + k];
        for (int axis = 0; axis < facts->zndim; stride *= facts->znaxis[axis++]) {
            place += (part->start[axis] + rest % part->length[axis]) * stride;
            rest /= part->length[axis];
        }
        /* Bytes alone have no sign. */
        image[place] = size == 1 ? (int64_t)bits : (int64_t)(bits << spare_bits) >> spare_bits;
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
        RILLE_TRY(read_tile(file, row, bytes, part.size * facts->zbitpix / 8, err));
        scatter(facts, &part, bytes, (int64_t *)image->data);
        done += part.size;
        RILLE_TRY(rille_progress_report("reading", done, image->size, err));
    }
    return RILLE_OK;
}
