/* Opening a FITS file for reading. cfitsio trusts a header's sizes as soon as it moves there, so
 * each header is first read raw, and checked. */
#include "core/portable.h"
#include "io/fits.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK = 2880, CARD = FLEN_CARD - 1, MOST_FIELDS = 999 };

typedef struct {
    FILE *file;
    int used; /* of the block */
    bool is_cut;
    char block[BLOCK], key[FLEN_CARD], value[FLEN_CARD];
} raw_header;

/* False at END, and where no whole block is left. */
static bool next_card(raw_header *raw) {
    char card[FLEN_CARD] = "", comment[FLEN_CARD];
    *raw->key = *raw->value = '\0';
    raw->is_cut |= raw->used == BLOCK && fread(raw->block, 1, BLOCK, raw->file) != BLOCK;
    if (raw->is_cut) return false;
    raw->used %= BLOCK;
    memcpy(card, raw->block + raw->used, CARD);
    raw->used += CARD;
    fits_get_keyname(card, raw->key, &(int){0}, &(int){0});
    fits_parse_value(card, raw->value, comment, &(int){0});
    return strcmp(raw->key, "END") != 0;
}

static bool is_key(const raw_header *raw, const char *key) { return !strcasecmp(raw->key, key); }

static bool starts_with(const raw_header *raw, const char *stem) {
    return strncasecmp(raw->key, stem, strlen(stem)) == 0;
}

static rille_status read_count(const raw_header *raw, int64_t least, int64_t most, int64_t *count,
                               rille_error *err) {
    char *end;
    errno = 0;
    *count = strtoll(raw->value, &end, 10);
    if (end != raw->value && !*end && !errno && *count >= least && *count <= most) return RILLE_OK;
    return RILLE_INVALID(err, "%s is '%s', not a whole number from %lld to %lld",
                         rille_fits_tidy(raw->key).text, rille_fits_tidy(raw->value).text,
                         (long long)least, (long long)most);
}

/* From the next card, which must be KEY, or KEYn if n is not 0. */
static rille_status expect_count(raw_header *raw, const char *key, int n, int64_t least,
                                 int64_t most, int64_t *count, rille_error *err) {
    char name[FLEN_KEYWORD];
    snprintf(name, sizeof name, "%s%.0d", key, n);
    if (next_card(raw) && strcmp(raw->key, name) == 0)
        return read_count(raw, least, most, count, err);
    return RILLE_INVALID(err, "%s is not in its place", name);
}

/* The cards that start every header. Random groups have a first axis of 0, which is left out. */
static rille_status read_axes(raw_header *raw, double *elements, rille_error *err) {
    int64_t rank, count;
    RILLE_TRY(expect_count(raw, "BITPIX", 0, -64, 64, &count, err));
    RILLE_TRY(expect_count(raw, "NAXIS", 0, 0, RILLE_FITS_AXES, &rank, err));
    *elements = 1;
    for (int axis = 1; axis <= rank; axis++) {
        RILLE_TRY(expect_count(raw, "NAXIS", axis, 0, INT64_MAX, &count, err));
        *elements *= (double)rille_larger(1, count);
    }
    return RILLE_OK;
}

/* cfitsio divides by the sizes of compressed tiles, and looks up the seed in a list. */
static bool spoils_tiles(const raw_header *raw) {
    const double value = strtod(raw->value, NULL);
    if (starts_with(raw, "ZTILE") || starts_with(raw, "ZNAXIS")) return !(value >= 1);
    return is_key(raw, "ZDITHER0") && !(value >= 0 && value < 0x1p30);
}

static rille_status check_header(raw_header *raw, rille_error *err) {
    const char *kind = raw->value + strspn(raw->value, "' ");
    const bool is_table = strncmp(kind, "TABLE", 5) == 0 || strncmp(kind, "BINTABLE", 8) == 0 ||
                          strncmp(kind, "A3DTABLE", 8) == 0 || strncmp(kind, "3DTABLE", 7) == 0;
    double elements;
    int64_t extra = 0, groups = 1, count;
    RILLE_TRY(read_axes(raw, &elements, err));
    if (is_table) {
        RILLE_TRY(expect_count(raw, "PCOUNT", 0, 0, INT64_MAX, &extra, err));
        RILLE_TRY(expect_count(raw, "GCOUNT", 0, 1, 1, &groups, err));
        RILLE_TRY(expect_count(raw, "TFIELDS", 0, 0, MOST_FIELDS, &count, err));
    }
    bool is_tiled = false, is_spoilt = false, is_rice = false, lacks_block = false;
    while (next_card(raw)) {
        if (is_key(raw, "PCOUNT")) RILLE_TRY(read_count(raw, 0, INT64_MAX, &extra, err));
        if (is_key(raw, "GCOUNT")) RILLE_TRY(read_count(raw, 0, INT64_MAX, &groups, err));
        if (is_key(raw, "THEAP")) RILLE_TRY(read_count(raw, 0, INT64_MAX / 2, &count, err));
        is_tiled |= is_table && is_key(raw, "ZIMAGE");
        is_spoilt |= spoils_tiles(raw);
        is_rice |= is_key(raw, "ZCMPTYPE") && strstr(raw->value, "RICE");
        lacks_block |= is_key(raw, "ZVAL1") && !(strtod(raw->value, NULL) >= 1);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    if (is_tiled && (is_spoilt || (is_rice && lacks_block)))
        return RILLE_INVALID(err, "its compressed tiles have no size, or a wrong seed");
    if ((elements + (double)extra) * fmax(1, (double)groups) <= 0x1p58) return RILLE_OK;
    return RILLE_INVALID(err, "its header promises more than 2^58 elements");
}

/* Padding may follow the last HDU. A header that is cut short may not, since cfitsio would make it
 * up from whatever its buffer holds. */
static rille_status check_hdu(FILE *file, int64_t start, int hdu, rille_error *err) {
    raw_header raw = {file, BLOCK};
    char subject[32];
    if (fseeko(file, start, SEEK_SET) != 0) return RILLE_OK;
    next_card(&raw);
    const size_t seen = raw.is_cut ? 1 : 6;
    if (memcmp(raw.block, "SIMPLE", seen) != 0 && memcmp(raw.block, "XTENSION", seen) != 0)
        return RILLE_OK;
    rille_status status = check_header(&raw, err);
    if (raw.is_cut) status = RILLE_INVALID(err, "it is truncated inside the header");
    snprintf(subject, sizeof subject, "HDU %d is damaged", hdu);
    return rille_error_about(subject, status, err);
}

static rille_status check_extensions(fitsfile *file, FILE *raw, rille_error *err) {
    LONGLONG header, data, end;
    for (int hdu = 2, status = 0; fits_get_hduaddrll(file, &header, &data, &end, &status) == 0;
         hdu++) {
        RILLE_TRY(check_hdu(raw, end, hdu, err));
        fits_movabs_hdu(file, hdu, NULL, &status);
    }
    fits_clear_errmsg();
    return rille_fits_check(fits_movabs_hdu(file, 1, NULL, &(int){0}), err);
}

/* Into a file in memory. cfitsio's own unpacking allocates what the stream's last bytes claim and
 * cannot be interrupted, and fits_open_memfile reads as far past its buffer as a header says. */
static rille_status unpack(gzFile stream, int64_t bytes, FILE **copy, rille_error *err) {
    char block[1 << 16];
    const int descriptor = memfd_create("rille", MFD_CLOEXEC);
    if (descriptor < 0 || !(*copy = fdopen(descriptor, "w+b"))) {
        const rille_status failure = rille_file_failure(err);
        if (descriptor >= 0) close(descriptor);
        return failure;
    }
    if (gzrewind(stream) != 0) return rille_file_failure(err);
    for (int64_t count = 1; count > 0;) {
        RILLE_TRY(rille_file_inflate(stream, block, sizeof block, &count, err));
        if ((int64_t)fwrite(block, 1, count, *copy) != count) return rille_file_failure(err);
        RILLE_TRY(
            rille_progress_report(NULL, "unpacking", count ? gzoffset(stream) : bytes, bytes, err));
    }
    return rille_file_flush(*copy, err);
}

/* Gives the plain bytes, and cfitsio's name for them. On a file that does not start as FITS does,
 * cfitsio would try decoders of other formats. */
static rille_status open_raw(const char *path, FILE **raw, char *name, rille_error *err) {
    __attribute__((cleanup(rille_file_close_gzip))) gzFile stream = NULL;
    char start[8] = "";
    int64_t bytes, count;
    RILLE_TRY(rille_file_open_gzip(path, &stream, &bytes, err));
    RILLE_TRY(rille_file_inflate(stream, start, sizeof start, &count, err));
    if (strncmp(start, "SIMPLE", 6) != 0 && strncmp(start, "XTENSION", sizeof start) != 0)
        return RILLE_INVALID(err, "it cannot be read as FITS, since it does not start with SIMPLE");
    if (gzdirect(stream)) {
        RILLE_TRY(rille_file_open(path, raw, &bytes, err));
        return rille_fits_literal_path(path, name, err);
    }
    RILLE_TRY(unpack(stream, bytes, raw, err));
    snprintf(name, FLEN_FILENAME, "/proc/self/fd/%d", fileno(*raw));
    return RILLE_OK;
}

rille_status rille_fits_open(const char *path, fitsfile **file, rille_error *err) {
    RILLE_CLOSED FILE *raw = NULL;
    char name[FLEN_FILENAME];
    int status = 0;
    RILLE_TRY(open_raw(path, &raw, name, err));
    RILLE_TRY(check_hdu(raw, 0, 1, err));
    fits_open_diskfile(file, name, READONLY, &status);
    RILLE_TRY(rille_error_about("it cannot be read as FITS", rille_fits_check(status, err), err));
    return check_extensions(*file, raw, err);
}
