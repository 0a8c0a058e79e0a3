/* VPSC's texture files. Each block has three free lines, a line such as "B 500", and its grains. */
#include "crystal/texture_file.h"
#include "expr/copy.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FREE_LINES = 3, FREE_BYTES = 4096 };

static const char between[] = " \t,;\"";

typedef struct {
    char convention; /* 'B', 'K' or 'R'; 0 if the line is no such heading */
    int64_t grains, line;
} heading;

static heading parse_heading(const char *text, int64_t line) {
    static const char *const names[] = {"Bunge", "Kocks", "Roe"};
    text += strspn(text, between);
    size_t letters = 0;
    while (isalpha((unsigned char)text[letters])) letters++;
    const char *digits = text + letters + strspn(text + letters, between);
    char *end;
    const int64_t grains = strtoll(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || (*end && !strchr(" \t,;\"\r\n", *end)))
        return (heading){0};
    for (int k = 0; k < RILLE_COUNT_OF(names); k++)
        if ((letters == 1 || letters == strlen(names[k])) &&
            strncasecmp(text, names[k], letters) == 0)
            return (heading){names[k][0], grains, line};
    return (heading){0};
}

static rille_status add_grain(rille_texture_file *file, char convention, const rille_text_row *row,
                              rille_error *err) {
    const double *given = row->numbers,
                 last = convention == 'B'   ? given[2]
                        : convention == 'R' ? given[2] - 90
                                            : 90 - given[2],
                 angles[3] = {(given[0] + (convention == 'B' ? 0 : 90)) * RILLE_DEGREE,
                              given[1] * RILLE_DEGREE, last * RILLE_DEGREE};
    return rille_texture_add_weighted(file, angles, row, err);
}

static rille_status read_block(rille_texture_file *file, heading block, rille_error *err) {
    static const rille_text_form form = {
        {"angle 1", "angle 2", "angle 3", "the weight"}, 3, .open_ended = true};
    rille_text_table table = {file->text, &form, .has_begun = true};
    file->count = 0;
    while (file->count < block.grains) {
        rille_text_row row;
        RILLE_TRY(rille_text_next_row(&table, &row, err));
        if (row.count == 0)
            return RILLE_INVALID(err, "line %lld promises %lld grains, but only %lld follow",
                                 (long long)block.line, (long long)block.grains,
                                 (long long)file->count);
        RILLE_TRY(add_grain(file, block.convention, &row, err));
    }
    return RILLE_OK;
}

static bool is_heading_near(const char *text) {
    for (int k = 0; k < FREE_LINES && *text; k++) {
        if (parse_heading(text, 0).convention) return true;
        text += strcspn(text, "\r\n");
        text += strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
    }
    return false;
}

/* People add and remove free lines, and one may look like a heading; the true heading then follows
 * closely. Counts the lines on the way that look like grains, and notes the first. */
static rille_status find_heading(rille_text *text, heading *found, int64_t *stray,
                                 int64_t *stray_count, rille_error *err) {
    for (char *line;;) {
        RILLE_TRY(rille_text_next_line(text, &line, err));
        *found = parse_heading(line ? line : "", text->line);
        if (!line) return RILLE_OK;
        const bool is_grain =
            rille_text_looks_like_row(line) && strchr("+-.0123456789", line[strspn(line, between)]);
        if (is_grain && ++*stray_count == 1) *stray = text->line;
        RILLE_TRY(rille_text_peek(text, FREE_BYTES, err));
        if (found->convention && !is_heading_near(text->rest)) return RILLE_OK;
    }
}

rille_status rille_texture_read_vpsc(rille_texture_file *file, rille_error *err) {
    const int64_t wanted = file->opts->block;
    for (heading last = {0}, next;; last = next) {
        int64_t stray = 0, stray_count = 0;
        RILLE_TRY(find_heading(file->text, &next, &stray, &stray_count, err));
        if (last.convention && stray_count > (next.convention ? FREE_LINES : 0))
            return RILLE_INVALID(err, "line %lld promises %lld grains, but line %lld has one more",
                                 (long long)last.line, (long long)last.grains, (long long)stray);
        if (!next.convention) break;
        rille_texture_file passed = {file->opts, file->text, file->width};
        const bool is_wanted = ++file->facts.blocks == wanted || wanted == 0;
        const rille_status status = read_block(is_wanted ? file : &passed, next, err);
        free(passed.rows);
        RILLE_TRY(status);
    }
    if (file->facts.blocks == 0)
        return RILLE_INVALID(err, "it has no line such as 'B 500', with the convention (B, K or R) "
                                  "and the count; for plain columns give 'format' and 'unit'");
    if (wanted >= 0 && wanted <= file->facts.blocks) return RILLE_OK;
    return RILLE_INVALID(err, "there is no block %lld; it has %lld", (long long)wanted,
                         (long long)file->facts.blocks);
}

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    RILLE_C_LOCALE;
    const rille_array *rows = content;
    RILLE_CLOSED FILE *file = fopen(path, "we");
    if (!file) return rille_file_failure(err);
    fprintf(file, "Texture written by Rille\nBunge angles in degrees, and weights\n*\nB %lld\n",
            (long long)rows->shape.length[0]);
    for (int64_t at = 0; at < rows->size; at += 4) {
        const double *row = (const double *)rows->data + at;
        fprintf(file, "%13.8f %13.8f %13.8f %16.9e\n", row[0] / RILLE_DEGREE, row[1] / RILLE_DEGREE,
                row[2] / RILLE_DEGREE, row[3]);
        RILLE_TRY(rille_interrupt_check(err));
    }
    return rille_file_flush(file, err);
}

rille_status rille_texture_write(const char *path, const rille_array *rows, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    if (rows->shape.rank != 2 || rows->shape.length[1] != 4)
        return RILLE_INVALID(err, "the rows have shape %s, not [grain, 4]",
                             rille_shape_phrase(rows->shape).text);
    RILLE_TRY(rille_array_fetch(rows, RILLE_FLOAT64, &host, err));
    return rille_error_about(path, rille_file_replace(path, write_file, host, err), err);
}
