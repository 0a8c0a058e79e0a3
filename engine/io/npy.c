/* NumPy's .npy format: a Python dictionary, which is parsed and never evaluated, then the elements.
 */
#include "io/npy.h"
#include "expr/copy.h"
#include "io/text.h"
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MAGIC_BYTES = 6, LONGEST_HEADER = 10000, ALIGNMENT = 64 };
static const char magic[] = "\x93NUMPY";

/* The first eight are the arrays' own types, in their order. */
static const struct {
    const char *code;
    rille_dtype dtype;
} formats[] = {{"b1", RILLE_BOOL},      {"u1", RILLE_UINT8},       {"i4", RILLE_INT32},
               {"i8", RILLE_INT64},     {"f4", RILLE_FLOAT32},     {"f8", RILLE_FLOAT64},
               {"c8", RILLE_COMPLEX64}, {"c16", RILLE_COMPLEX128}, {"i1", RILLE_INT32},
               {"i2", RILLE_INT32},     {"u2", RILLE_INT32},       {"u4", RILLE_INT64},
               {"u8", RILLE_INT64},     {"f2", RILLE_FLOAT32}};

typedef struct {
    char kind; /* NumPy's letter */
    int size;  /* of a stored element */
    bool big_endian, fortran_order;
    rille_dtype dtype;
    rille_shape shape;
    int64_t header_bytes;
    char **text;     /* where a lone text may go; NULL if none may */
    bool is_foreign; /* it is sound, but no array can hold it */
} description;

static rille_status malformed(rille_error *err) {
    return RILLE_INVALID(err, "its .npy header is damaged");
}

#define FOREIGN(stored, err, ...) ((stored)->is_foreign = true, RILLE_INVALID(err, __VA_ARGS__))

/* What follows `key:` in the dictionary, or "" if it is not there. */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + 1 + strspn(at + strlen(key) + 1, " :") : "";
}

static rille_status parse_type(const char *text, description *stored, rille_error *err) {
    char order, code[16];
    if (*text == '[')
        return FOREIGN(stored, err, "it holds records; save each field as an array of its own");
    if (sscanf(text, "%*1['\"]%c%15[^'\"]", &order, code) != 2 || !strchr("<>|=", order))
        return malformed(err);
    for (int k = 0; k < RILLE_COUNT_OF(formats); k++) {
        if (strcmp(code, formats[k].code) != 0) continue;
        stored->kind = code[0];
        stored->size = (int)strtol(code + 1, NULL, 10);
        stored->big_endian = order == '>';
        stored->dtype = formats[k].dtype;
        return RILLE_OK;
    }
    if (strchr("SU", *code) && stored->text && stored->shape.rank == 0) {
        const long count = strtol(code + 1, NULL, 10);
        if (count < 0 || count > INT32_MAX / 4) return malformed(err);
        stored->kind = code[0];
        stored->size = (int)count * (*code == 'U' ? 4 : 1);
        stored->big_endian = order == '>';
        return RILLE_OK;
    }
    if (!strchr("OSUVMmfc", *code)) return malformed(err);
    return FOREIGN(stored, err, "its NumPy type '%s' is no number that an array can hold", code);
}

static rille_status parse_shape(const char *text, description *stored, rille_error *err) {
    rille_shape *shape = &stored->shape;
    if (*text++ != '(') return malformed(err);
    while (*(text += strspn(text, " ,L")) != ')') { /* Python 2 wrote 3L */
        char *end;
        const int64_t length = strtoll(text, &end, 10);
        if (end == text) return malformed(err);
        if (shape->rank == RILLE_MAX_RANK)
            return FOREIGN(stored, err, "an array has at most %d axes", RILLE_MAX_RANK);
        shape->length[shape->rank++] = length;
        text = end;
    }
    return RILLE_OK;
}

static rille_status read_description(FILE *file, description *stored, rille_error *err) {
    char start[MAGIC_BYTES + 2], header[LONGEST_HEADER + 2] = "";
    uint32_t length = 0;
    if (fread(start, sizeof start, 1, file) != 1 || memcmp(start, magic, MAGIC_BYTES) != 0)
        return RILLE_INVALID(err, "it is not a .npy file");
    const int version = (unsigned char)start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return RILLE_INVALID(err, ".npy version %d is unknown", version);
    if (fread(&length, version == 1 ? 2 : 4, 1, file) != 1) return malformed(err);
    if (length > LONGEST_HEADER)
        return RILLE_INVALID(err, "its header is longer than %d bytes", LONGEST_HEADER);
    if (fread(header, length, 1, file) != 1) return malformed(err);
    stored->header_bytes = (int64_t)sizeof start + (version == 1 ? 2 : 4) + length;
    const char *order = value_of(header, "fortran_order");
    stored->fortran_order = strncmp(order, "True", 4) == 0;
    if (!stored->fortran_order && strncmp(order, "False", 5) != 0) return malformed(err);
    RILLE_TRY(parse_shape(value_of(header, "shape"), stored, err));
    return parse_type(value_of(header, "descr"), stored, err);
}

static void swap_bytes(char *bytes, int64_t total, int size) {
    for (char *word = bytes; word < bytes + total; word += size)
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            const char kept = word[low];
            word[low] = word[high];
            word[high] = kept;
        }
}

static double from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                             : exponent == 0 ? ldexp(fraction, -24)
                                             : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

/* In place, from the last element back, so that none is overwritten before it is read. */
static rille_status widen(description *stored, rille_array *array, rille_error *err) {
    const int spare_bits = 64 - 8 * stored->size, size = rille_dtype_size(array->dtype);
    for (int64_t i = array->size - 1; i >= 0; i--) {
        uint64_t bits = 0;
        memcpy(&bits, array->data + i * stored->size, stored->size);
        if (stored->kind == 'u' && bits > INT64_MAX)
            return FOREIGN(stored, err, "it holds %llu, which int64 cannot",
                           (unsigned long long)bits);
        const int64_t whole =
            stored->kind == 'i' ? (int64_t)(bits << spare_bits) >> spare_bits : (int64_t)bits;
        const rille_scalar value =
            stored->kind == 'f' ? rille_scalar_real(from_half(bits)) : rille_scalar_integer(whole);
        RILLE_TRY(rille_scalar_store(value, array->dtype, array->data + i * size, err));
        if (i % 65536 == 0) RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}

static rille_status read_elements(FILE *file, description *stored, rille_array *array,
                                  rille_error *err) {
    const int64_t bytes = array->size * stored->size;
    RILLE_TRY(rille_file_read(file, array->data, bytes, err));
    for (int64_t done = 0; stored->big_endian && done < bytes; done += RILLE_FILE_PIECE) {
        swap_bytes(array->data + done, rille_smaller(RILLE_FILE_PIECE, bytes - done),
                   stored->size / (stored->kind == 'c' ? 2 : 1));
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    const bool native = stored->size == rille_dtype_size(array->dtype) &&
                        stored->kind == formats[array->dtype].code[0];
    return native && array->dtype != RILLE_BOOL ? RILLE_OK : widen(stored, array, err);
}

#define IN_UTF8 __attribute__((cleanup(rille_text_leave_locale)))

/* NumPy's type S holds bytes, and U holds UTF-32. Both are padded with nulls. */
static rille_status read_text(FILE *file, description *stored, rille_error *err) {
    RILLE_SCRATCH char *raw = NULL;
    IN_UTF8 locale_t outer = NULL;
    const int unit = stored->kind == 'U' ? 4 : 1;
    RILLE_TRY(rille_text_enter_locale(&outer, err));
    RILLE_TRY(RILLE_ALLOCATE((int64_t)stored->size + unit, &raw, err));
    RILLE_TRY(RILLE_ALLOCATE((int64_t)stored->size + 1, stored->text, err));
    RILLE_TRY(rille_file_read(file, raw, stored->size, err));
    if (stored->big_endian) swap_bytes(raw, stored->size, unit);
    if (unit == 1) memcpy(*stored->text, raw, stored->size);
    const size_t length = unit == 1 ? strlen(raw) : wcslen((wchar_t *)raw);
    bool is_text = unit == 1 ? rille_text_is_utf8(raw)
                             : wcstombs(*stored->text, (wchar_t *)raw, stored->size) != (size_t)-1;
    for (int64_t k = (int64_t)length * unit; k < stored->size; k++) is_text &= raw[k] == 0;
    return is_text ? RILLE_OK : FOREIGN(stored, err, "its text has a null, or is not Unicode");
}

static rille_shape reversed(rille_shape shape) {
    rille_shape result = {shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        result.length[axis] = shape.length[shape.rank - 1 - axis];
    return result;
}

static rille_status read_array(FILE *file, int64_t bytes, description *stored, rille_array **out,
                               rille_error *err) {
    RILLE_OWNED rille_array *array = NULL, *turned = NULL;
    int64_t count;
    RILLE_TRY(read_description(file, stored, err));
    RILLE_TRY(rille_shape_size(stored->shape, &count, err));
    if (count * stored->size > bytes - stored->header_bytes)
        return RILLE_INVALID(err, "it is truncated: shape %s needs %s of data",
                             rille_shape_phrase(stored->shape).text,
                             rille_bytes_phrase(count * stored->size).text);
    if (stored->text && strchr("SU", stored->kind)) return read_text(file, stored, err);
    RILLE_TRY(rille_array_create_host(
        stored->dtype, stored->fortran_order ? reversed(stored->shape) : stored->shape, &array,
        err));
    RILLE_TRY(read_elements(file, stored, array, err));
    if (!stored->fortran_order) return rille_array_give(&array, out);
    RILLE_TRY(rille_array_transpose(array, NULL, &turned, err));
    return rille_array_fetch(turned, turned->dtype, out, err);
}

rille_status rille_npy_read_stream(FILE *file, int64_t bytes, rille_array **out, char **text,
                                   bool *is_foreign, rille_error *err) {
    description stored = {.text = text};
    const rille_status status = read_array(file, bytes, &stored, out, err);
    *is_foreign = stored.is_foreign;
    return status;
}

static rille_status read_file(const char *path, rille_context *context, rille_array **out,
                              rille_error *err) {
    RILLE_CLOSED FILE *file = NULL;
    RILLE_OWNED rille_array *array = NULL;
    int64_t bytes;
    RILLE_TRY(rille_file_open(path, &file, &bytes, err));
    RILLE_TRY(rille_npy_read_stream(file, bytes, &array, NULL, &(bool){false}, err));
    return rille_array_to(array, context, out, err);
}

rille_status rille_npy_read(const char *path, rille_context *context, rille_array **out,
                            rille_error *err) {
    return rille_error_about(path, read_file(path, context, out, err), err);
}

static int describe(char order, const char *code, rille_shape shape,
                    char header[RILLE_NPY_HEADER]) {
    enum { PREFIX = MAGIC_BYTES + 4 };
    int used = sprintf(header, "%s%c%c..{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                       magic, 1, 0, order, code);
    for (int axis = 0; axis < shape.rank; axis++)
        used += sprintf(header + used, "%lld,", (long long)shape.length[axis]);
    used += sprintf(header + used, ")}");
    const int total = (int)rille_parts(used + 1, ALIGNMENT) * ALIGNMENT;
    memset(header + used, ' ', total - used);
    header[total - 1] = '\n';
    memcpy(header + PREFIX - 2, &(uint16_t){total - PREFIX}, 2);
    return total;
}

int rille_npy_describe(const rille_array *array, char header[RILLE_NPY_HEADER]) {
    return describe(array->dtype <= RILLE_UINT8 ? '|' : '<', formats[array->dtype].code,
                    array->shape, header);
}

rille_status rille_npy_describe_text(const char *text, char header[RILLE_NPY_HEADER], int *length,
                                     rille_array **characters, rille_error *err) {
    IN_UTF8 locale_t outer = NULL;
    char code[24];
    RILLE_TRY(rille_text_enter_locale(&outer, err));
    if (!rille_text_is_utf8(text)) return RILLE_INVALID(err, "the text is not UTF-8");
    const int64_t count = rille_larger((int64_t)mbstowcs(NULL, text, 0), 1);
    RILLE_TRY(rille_array_create_host(RILLE_INT32, RILLE_SHAPE(count), characters, err));
    mbstowcs((wchar_t *)(*characters)->data, text, count);
    snprintf(code, sizeof code, "U%lld", (long long)count);
    *length = describe('<', code, (rille_shape){0}, header);
    return RILLE_OK;
}

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    const rille_array *array = content;
    RILLE_OWNED rille_array *host = NULL;
    char header[RILLE_NPY_HEADER];
    RILLE_TRY(rille_array_fetch(array, array->dtype, &host, err));
    RILLE_CLOSED FILE *file = fopen(path, "wbe");
    if (!file) return rille_file_failure(err);
    fwrite(header, 1, rille_npy_describe(host, header), file);
    RILLE_TRY(rille_file_write(file, host->data, rille_array_bytes(host), err));
    return rille_file_flush(file, err);
}

rille_status rille_npy_write(const char *path, const rille_array *array, rille_error *err) {
    return rille_error_about(path, rille_file_replace(path, write_file, array, err), err);
}
