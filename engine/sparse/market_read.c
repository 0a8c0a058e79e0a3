/* Reading Matrix Market files, with the block size that DUNE and OPM put in a comment. */
#include "expr/copy.h"
#include "io/file.h"
#include "sparse/csr.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

enum { MOST_WORDS = 6, MOST_WORD = 400 };
/* Beyond this, a size must be borne out by the entries before memory is taken for it. */
#define UNDOUBTED_ROWS (1 << 24)
#define ROWS_PER_ENTRY 16

typedef struct {
    gzFile file;
    int64_t line;
    int count; /* of the line's words, which may be more than are kept */
    char words[MOST_WORDS][MOST_WORD + 2];
    bool is_array, is_pattern;
    int mirror; /* 1 if symmetric, and -1 if skew */
    int block;
    int64_t shape[2], entries;
} reader;

static void close_reader(reader *self) {
    if (self->file) gzclose(self->file);
}

/* Splits a line into words as it is read, so that comments of any length take no room. */
static bool read_line(reader *self) {
    int letter = gzgetc(self->file), length = 0;
    if (letter < 0) return false;
    self->line++;
    for (self->count = 0; letter >= 0 && letter != '\n' && letter != '\r';
         letter = gzgetc(self->file)) {
        if (letter == ' ' || letter == '\t') {
            length = 0;
            continue;
        }
        self->count += length == 0 && self->count <= MOST_WORDS;
        if (self->count > MOST_WORDS || length > MOST_WORD) continue;
        self->words[self->count - 1][length++] =
            (char)(letter < ' ' || letter > '~' ? '?' : letter);
        self->words[self->count - 1][length] = '\0';
    }
    if (letter == '\r' && (letter = gzgetc(self->file)) != '\n' && letter >= 0)
        gzungetc(letter, self->file);
    return true;
}

static bool is_word(const reader *self, int k, const char *word) {
    return k < self->count && strcasecmp(self->words[k], word) == 0;
}

static bool read_whole(const char *word, int64_t *value) {
    char *end;
    *value = strtoll(word, &end, 10);
    if (*end != '.') return end != word && *end == '\0';
    const double real = strtod(word, &end); /* as NumPy's savetxt writes an index */
    *value = fabs(real) < 0x1p53 ? (int64_t)real : 0;
    return *end == '\0' && (double)*value == real;
}

static rille_status read_structure(reader *self, rille_error *err) {
    const int first = is_word(self, 0, "%ISTL_STRUCT")  ? 1
                      : is_word(self, 1, "ISTL_STRUCT") ? 2
                                                        : 0;
    if (!first || !is_word(self, first, "blocked") || self->block != 0) return RILLE_OK;
    int64_t rows, columns;
    if (self->count != first + 3 || !read_whole(self->words[first + 1], &rows) ||
        !read_whole(self->words[first + 2], &columns) || rows < 1 || rows > RILLE_MAX_BLOCK ||
        (columns != rows && columns != 1))
        return RILLE_INVALID(
            err, "blocks are square and of size 1 to %d; the option 'block' overrides this line",
            RILLE_MAX_BLOCK);
    self->block = (int)rows;
    return RILLE_OK;
}

/* Moves to the next line that holds data. At the file's end, it has no words. */
static rille_status read_data_line(reader *self, rille_error *err) {
    while (read_line(self)) {
        if (self->count > 0 && self->words[0][0] != '%') return RILLE_OK;
        if (self->shape[0] == 0) RILLE_TRY(read_structure(self, err));
    }
    self->count = 0;
    return RILLE_OK;
}

static rille_status read_banner(reader *self, rille_error *err) {
    while (read_line(self) && self->count == 0) {
    }
    const char *first = self->words[0] + strspn(self->words[0], "?"); /* a byte-order mark */
    if (self->count != 5 || strcasecmp(first + strspn(first, "%"), "MatrixMarket") != 0 ||
        !is_word(self, 1, "matrix"))
        return RILLE_INVALID(err, "it must start with a banner such as '%%%%MatrixMarket matrix "
                                  "coordinate real general'");
    self->is_array = is_word(self, 2, "array");
    self->is_pattern = is_word(self, 3, "pattern");
    self->mirror = is_word(self, 4, "symmetric") - is_word(self, 4, "skew-symmetric");
    if (!self->is_array && !is_word(self, 2, "coordinate"))
        return RILLE_INVALID(err, "the format is coordinate or array, not '%.40s'", self->words[2]);
    if (!is_word(self, 3, "real") && !is_word(self, 3, "integer") && !is_word(self, 3, "double") &&
        !is_word(self, 3, "unsigned-integer") && !(self->is_pattern && !self->is_array))
        return RILLE_INVALID(
            err, "'%.40s' values cannot be read; only real, integer and a coordinate pattern",
            self->words[3]);
    if (!self->mirror && !is_word(self, 4, "general"))
        return RILLE_INVALID(
            err, "'%.40s' matrices cannot be read; only general, symmetric and skew-symmetric",
            self->words[4]);
    return RILLE_OK;
}

static bool is_vector(const reader *self) {
    return self->shape[1] == 1 && (self->shape[0] > 1 || self->is_array);
}

static rille_status read_size(reader *self, rille_error *err) {
    RILLE_TRY(read_data_line(self, err));
    int64_t *shape = self->shape;
    if (self->count != (self->is_array ? 2 : 3) || !read_whole(self->words[0], &shape[0]) ||
        !read_whole(self->words[1], &shape[1]) ||
        (!self->is_array && (!read_whole(self->words[2], &self->entries) || self->entries < 0)))
        return RILLE_INVALID(err, "expected the size, as 'rows columns%s'",
                             self->is_array ? "" : " entries");
    if (self->block == 0) self->block = 1;
    RILLE_TRY(rille_sparse_check_shape((int64_t[]){shape[0], shape[is_vector(self) ? 0 : 1]},
                                       self->block, err));
    if (self->mirror && shape[0] != shape[1])
        return RILLE_INVALID(err, "a symmetric or skew matrix must be square");
    if (self->is_array)
        self->entries =
            self->mirror ? shape[0] * (shape[0] + self->mirror) / 2 : shape[0] * shape[1];
    if (shape[0] > UNDOUBTED_ROWS && shape[0] / ROWS_PER_ENTRY > self->entries)
        return RILLE_INVALID(err, "more than 2^24 rows need an entry for every %d of them",
                             ROWS_PER_ENTRY);
    return RILLE_OK;
}

/* Fortran may write an exponent with D, or with its sign alone. */
static rille_status read_number(const char *word, double *value, rille_error *err) {
    char plain[2 * MOST_WORD + 4], *end = plain;
    for (const char *letter = word; *letter; letter++) {
        if ((*letter == '+' || *letter == '-') && letter > word &&
            (isdigit(letter[-1]) || letter[-1] == '.'))
            *end++ = 'e';
        *end++ = (char)(*letter == 'd' || *letter == 'D' ? 'e' : *letter);
    }
    *end = '\0';
    errno = 0;
    *value = strtod(plain, &end);
    if (end == plain || *end != '\0' || strlen(word) > MOST_WORD ||
        (errno == ERANGE && isinf(*value)))
        return RILLE_INVALID(err, "'%.40s' is not a number that float64 holds", word);
    return RILLE_OK;
}

/* In an array, `at` comes in as the entry's place. It counts from 1. */
static rille_status read_entry(reader *self, int64_t at[2], rille_triplets *list,
                               rille_error *err) {
    const int words = self->is_array ? 1 : self->is_pattern ? 2 : 3;
    if (self->count != words)
        return RILLE_INVALID(
            err, "expected '%s'",
            (const char *[]){"value", "row column", "row column value"}[words - 1]);
    for (int axis = 0; axis < 2 && !self->is_array; axis++)
        if (!read_whole(self->words[axis], &at[axis]) || at[axis] < 1 ||
            at[axis] > self->shape[axis])
            return RILLE_INVALID(err, "the %s '%.40s' is not from 1 to %lld",
                                 axis ? "column" : "row", self->words[axis],
                                 (long long)self->shape[axis]);
    double value = 1;
    if (!self->is_pattern) RILLE_TRY(read_number(self->words[words - 1], &value, err));
    if (self->mirror < 0 && at[0] == at[1] && value != 0)
        return RILLE_INVALID(err, "a skew-symmetric matrix has no diagonal");
    if (self->mirror && at[0] != at[1])
        RILLE_TRY(rille_triplets_add(list, at[1] - 1, at[0] - 1, self->mirror * value, err));
    return rille_triplets_add(list, at[0] - 1, at[1] - 1, value, err);
}

static rille_status read_content(reader *self, rille_triplets *list, rille_error *err) {
    RILLE_TRY(read_banner(self, err));
    RILLE_TRY(read_size(self, err));
    int64_t at[] = {1 + (self->mirror < 0), 1};
    for (int64_t done = 0; done < self->entries; done++) {
        if (done % 65536 == 0)
            RILLE_TRY(rille_progress_report("reading", done, self->entries, err));
        RILLE_TRY(read_data_line(self, err));
        if (self->count == 0)
            return RILLE_INVALID(err, "the file ends after %lld of its %lld entries",
                                 (long long)done, (long long)self->entries);
        RILLE_TRY(read_entry(self, at, list, err));
        if (self->is_array && ++at[0] > self->shape[0]) {
            at[1]++;
            at[0] = self->mirror ? at[1] + (self->mirror < 0) : 1;
        }
    }
    RILLE_TRY(rille_progress_report("reading", self->entries, self->entries, err));
    RILLE_TRY(read_data_line(self, err));
    if (self->count == 0) return RILLE_OK;
    return RILLE_INVALID(err, "there are more entries than the %lld that the size line gives",
                         (long long)self->entries);
}

/* A fault of the stream comes first, since it is why the last line was cut short. */
static rille_status read_file(reader *self, rille_triplets *list, rille_error *err) {
    rille_status status = read_content(self, list, err);
    int fault;
    gzerror(self->file, &fault);
    if (fault == Z_ERRNO) return rille_file_failure(err);
    if (fault != Z_OK && (status == RILLE_OK || gzgetc(self->file) < 0))
        status = RILLE_INVALID(err, "the gzip stream is %s",
                               fault == Z_BUF_ERROR ? "cut off" : "damaged");
    char line[32];
    snprintf(line, sizeof line, "line %lld", (long long)rille_larger(self->line, 1));
    return status == RILLE_EINVAL ? rille_error_about(line, status, err) : status;
}

static rille_status read_market(const char *path, int block, rille_sparse **matrix,
                                rille_array **vector, rille_error *err) {
    RILLE_C_LOCALE;
    __attribute__((cleanup(close_reader))) reader self = {.block = block};
    RILLE_TRIPLETS rille_triplets list = {0};
    int64_t bytes;
    RILLE_TRY(rille_file_size(path, &bytes, err));
    self.file = gzopen(path, "rbe");
    if (!self.file) return rille_file_failure(err);
    RILLE_TRY(read_file(&self, &list, err));
    if (!is_vector(&self))
        return rille_sparse_from_triplets(&list, self.shape, self.block, matrix, err);
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(self.shape[0]), vector, err));
    double *values = memset((*vector)->data, 0, rille_array_bytes(*vector));
    for (int64_t k = 0; k < list.count; k++) values[list.entries[k].row] += list.entries[k].value;
    return RILLE_OK;
}

rille_status rille_market_read(const char *path, int block, rille_sparse **matrix,
                               rille_array **vector, rille_error *err) {
    *matrix = NULL;
    *vector = NULL;
    return rille_error_about(path, read_market(path, block, matrix, vector, err), err);
}
