/* Reading Matrix Market files, with the block size that DUNE and OPM put in a comment. */
#include "io/text.h"
#include "sparse/csr.h"
#include <stdlib.h>
#include <string.h>

/* Beyond this, a size must be borne out by the entries before memory is taken for it. */
#define UNDOUBTED_ROWS (1 << 24)
#define ROWS_PER_ENTRY 16

typedef struct {
    rille_text *text;
    rille_text_fields words; /* of the last line */
    bool is_array, is_pattern, is_integer;
    int mirror;       /* 1 if symmetric, and -1 if skew */
    bool has_side[2]; /* entries below and above the diagonal */
    int block;
    int64_t shape[2], entries;
} reader;

static bool is_word(const reader *self, int k, const char *word) {
    return strcasecmp(rille_text_field(&self->words, k), word) == 0;
}

/* NumPy's savetxt writes an index as 1.0e+00. */
static bool read_whole(const char *word, int64_t *value) {
    char *end;
    double real;
    *value = strtoll(word, &end, 10);
    if (*end != '.') return end != word && *end == '\0';
    if (!rille_text_number(word, '.', &real) || !(fabs(real) < 0x1p53)) return false;
    *value = (int64_t)real;
    return (double)*value == real;
}

static rille_status read_structure(reader *self, rille_error *err) {
    const int first = is_word(self, 0, "%ISTL_STRUCT")  ? 1
                      : is_word(self, 1, "ISTL_STRUCT") ? 2
                                                        : 0;
    if (!first || !is_word(self, first, "blocked") || self->block != 0) return RILLE_OK;
    int64_t rows, columns;
    if (self->words.count != first + 3 || !read_whole(self->words.text[first + 1], &rows) ||
        !read_whole(self->words.text[first + 2], &columns) || rows < 1 ||
        rows > RILLE_SPARSE_MAX_BLOCK || (columns != rows && columns != 1))
        return RILLE_INVALID(
            err, "blocks are square and of size 1 to %d; the option 'block' overrides this line",
            RILLE_SPARSE_MAX_BLOCK);
    self->block = (int)rows;
    return RILLE_OK;
}

/* Moves to the next line that has words. At the file's end, there are none. */
static rille_status read_words(reader *self, rille_error *err) {
    char *line;
    self->words.count = 0;
    do {
        RILLE_TRY(rille_text_next_line(self->text, &line, err));
        if (line) rille_text_split(line, ' ', &self->words);
    } while (line && self->words.count == 0);
    return RILLE_OK;
}

static rille_status blame(const reader *self, rille_status status, rille_error *err) {
    return rille_text_blame(rille_larger(self->text->line, 1), status, err);
}

/* The same, but past comments. */
static rille_status read_data_line(reader *self, rille_error *err) {
    for (;;) {
        RILLE_TRY(read_words(self, err));
        if (*rille_text_field(&self->words, 0) != '%') return RILLE_OK;
        if (self->shape[0] == 0) RILLE_TRY(blame(self, read_structure(self, err), err));
    }
}

static rille_status read_banner(reader *self, rille_error *err) {
    const char *first = rille_text_field(&self->words, 0);
    if (self->words.count != 5 || strcasecmp(first + strspn(first, "%"), "MatrixMarket") != 0 ||
        !is_word(self, 1, "matrix"))
        return RILLE_INVALID(err, "it must start with a banner such as '%%%%MatrixMarket matrix "
                                  "coordinate real general'");
    self->is_array = is_word(self, 2, "array");
    self->is_pattern = is_word(self, 3, "pattern");
    self->mirror = is_word(self, 4, "symmetric") - is_word(self, 4, "skew-symmetric");
    if (!self->is_array && !is_word(self, 2, "coordinate"))
        return RILLE_INVALID(err, "the format is coordinate or array, not '%.40s'",
                             self->words.text[2]);
    self->is_integer = is_word(self, 3, "integer") || is_word(self, 3, "unsigned-integer");
    if (!is_word(self, 3, "real") && !is_word(self, 3, "double") && !self->is_integer &&
        !(self->is_pattern && !self->is_array))
        return RILLE_INVALID(
            err, "'%.40s' values cannot be read; only real, integer and a coordinate pattern",
            self->words.text[3]);
    if (!self->mirror && !is_word(self, 4, "general"))
        return RILLE_INVALID(
            err, "'%.40s' matrices cannot be read; only general, symmetric and skew-symmetric",
            self->words.text[4]);
    return RILLE_OK;
}

static bool is_vector(const reader *self) {
    return self->shape[1] == 1 && (self->shape[0] > 1 || self->is_array);
}

static rille_status read_size(reader *self, rille_error *err) {
    int64_t *shape = self->shape;
    if (self->words.count != (self->is_array ? 2 : 3) ||
        !read_whole(self->words.text[0], &shape[0]) ||
        !read_whole(self->words.text[1], &shape[1]) ||
        (!self->is_array &&
         (!read_whole(self->words.text[2], &self->entries) || self->entries < 0)))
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

/* Fortran writes an exponent of three digits with its sign alone, as in 0.5-100. */
static rille_status read_number(const char *word, double *value, rille_error *err) {
    const char *end = rille_text_scan_number(word, '.', value);
    char plain[64];
    bool is_number = end > word && !*end;
    if (end > word && (*end == '+' || *end == '-') && strlen(word) + 1 < sizeof plain) {
        sprintf(plain, "%.*se%s", (int)(end - word), word, end);
        is_number = rille_text_number(plain, '.', value);
    }
    if (is_number && !(isinf(*value) && strpbrk(word, "0123456789"))) return RILLE_OK;
    return RILLE_INVALID(err, "'%.40s' is not a number that float64 holds", word);
}

/* In an array, `at` comes in as the entry's place. It counts from 1. */
static rille_status read_entry(reader *self, int64_t at[2], rille_triplets *list,
                               rille_error *err) {
    const int words = self->is_array ? 1 : self->is_pattern ? 2 : 3;
    if (self->words.count != words)
        return RILLE_INVALID(
            err, "expected '%s'",
            (const char *[]){"value", "row column", "row column value"}[words - 1]);
    for (int axis = 0; axis < 2 && !self->is_array; axis++)
        if (!read_whole(self->words.text[axis], &at[axis]) || at[axis] < 1 ||
            at[axis] > self->shape[axis])
            return RILLE_INVALID(err, "the %s '%.40s' is not from 1 to %lld",
                                 axis ? "column" : "row", self->words.text[axis],
                                 (long long)self->shape[axis]);
    double value = 1;
    if (!self->is_pattern) RILLE_TRY(read_number(self->words.text[words - 1], &value, err));
    if (self->is_integer && fabs(value) >= 0x1p53)
        return RILLE_INVALID(err, "float64 would round the integer %.40s",
                             self->words.text[words - 1]);
    if (self->mirror < 0 && at[0] == at[1] && value != 0)
        return RILLE_INVALID(err, "a skew-symmetric matrix has no diagonal");
    self->has_side[at[0] < at[1]] |= at[0] != at[1];
    if (self->mirror && self->has_side[0] && self->has_side[1])
        return RILLE_INVALID(
            err, "it has entries on both sides of the diagonal; keep one triangle, or write "
                 "'general' in the banner");
    if (self->mirror && at[0] != at[1])
        RILLE_TRY(rille_triplets_add(list, at[1] - 1, at[0] - 1, self->mirror * value, err));
    return rille_triplets_add(list, at[0] - 1, at[1] - 1, value, err);
}

static rille_status read_content(reader *self, rille_triplets *list, rille_error *err) {
    RILLE_TRY(read_words(self, err));
    RILLE_TRY(blame(self, read_banner(self, err), err));
    RILLE_TRY(read_data_line(self, err));
    RILLE_TRY(blame(self, read_size(self, err), err));
    int64_t at[] = {1 + (self->mirror < 0), 1};
    for (int64_t done = 0; done < self->entries; done++) {
        RILLE_TRY(read_data_line(self, err));
        if (self->words.count == 0)
            return RILLE_INVALID(err, "line %lld: the file ends after %lld of its %lld entries",
                                 (long long)self->text->line, (long long)done,
                                 (long long)self->entries);
        RILLE_TRY(blame(self, read_entry(self, at, list, err), err));
        if (self->is_array && ++at[0] > self->shape[0]) {
            at[1]++;
            at[0] = self->mirror ? at[1] + (self->mirror < 0) : 1;
        }
    }
    RILLE_TRY(read_data_line(self, err));
    if (self->words.count == 0) return RILLE_OK;
    return RILLE_INVALID(err,
                         "line %lld: there are more entries than the %lld that the size line gives",
                         (long long)self->text->line, (long long)self->entries);
}

static rille_status read_market(const char *path, int block, rille_sparse **matrix,
                                rille_array **vector, rille_error *err) {
    RILLE_LOCAL_TEXT(text);
    RILLE_TRIPLETS rille_triplets list = {0};
    reader self = {&text, .block = block};
    RILLE_TRY(rille_text_open(path, &text, err));
    RILLE_TRY(read_content(&self, &list, err));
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
