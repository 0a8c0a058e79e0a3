/* VPSC's texture files. Each block has three free lines, a line such as "B 500", and its grains.
 * VPSC reads four numbers of a grain's line, and passes over the rest. So a fifth can hold the
 * grain's slip resistance. Other programs keep other things there, so a free line must announce it.
 */
#include "crystal/files/texture_file.h"
#include "expr/copy.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FREE_LINES = 3, FREE_BYTES = 4096 };

static const char between[] = " \t,;\"";
static const char announcement[] = "the fifth column is the slip resistance";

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

/* Away from VPSC's own files, "r1" is a column's name. */
char rille_texture_vpsc_convention(const char *line) {
    return (char)(*line && isdigit((unsigned char)line[1]) ? 0 : parse_heading(line, 0).convention);
}

/* `weighed` is 0 until the first row has shown whether the grains have weights, and then 1 or -1.
 */
static rille_status add_grain(rille_texture_file *file, rille_texture_row *row, int *weighed,
                              rille_error *err) {
    static const char *const names[] = {"angle 1", "angle 2", "angle 3", "the weight"};
    const int has_weight = row->fields.count > 3 ? 1 : -1;
    double given[4] = {[3] = 1}, resistance = 0;
    for (int k = 0; k < (has_weight > 0 ? 4 : 3); k++)
        RILLE_TRY(rille_texture_number(row, k, names[k], &given[k], err));
    if (!*weighed) *weighed = has_weight;
    if (has_weight != *weighed)
        return RILLE_INVALID(err, "line %lld: give every grain a weight, or none",
                             (long long)row->line);
    if (file->facts.has_resistance)
        RILLE_TRY(rille_texture_number(row, 4, "the slip resistance", &resistance, err));
    RILLE_TRY(rille_texture_add(file, row->line, given, given[3], err));
    if (file->facts.has_resistance) rille_texture_grain(file, file->count - 1)[4] = resistance;
    return RILLE_OK;
}

static rille_status read_block(rille_text *text, rille_texture_file *file, heading block,
                               bool has_resistance, rille_error *err) {
    rille_texture_row row = {0};
    int weighed = 0;
    rille_texture_restart(file);
    file->facts.has_resistance = has_resistance;
    while (file->count < block.grains) {
        char *line;
        RILLE_TRY(rille_text_next_line(text, &line, err));
        if (!line)
            return RILLE_INVALID(err, "line %lld promises %lld grains, but only %lld follow",
                                 (long long)block.line, (long long)block.grains,
                                 (long long)file->count);
        rille_texture_cut_row(text, line, &row);
        if (row.fields.count > 0) RILLE_TRY(add_grain(file, &row, &weighed, err));
    }
    return RILLE_OK;
}

/* phi1 = Psi + 90 degrees in both others; phi2 is Roe's Phi - 90, and 90 less Kocks' phi. */
static rille_status convert_block(rille_texture_file *file, char convention,
                                  const rille_form_unit *stated, rille_error *err) {
    const rille_texture_opts *opts = file->opts;
    const bool is_doubtful =
        stated ? stated != rille_form_angles : rille_texture_seems_radians(file, 8);
    if (is_doubtful && !opts->in_degrees && !opts->in_radians)
        return RILLE_INVALID(
            err, "VPSC's angles are degrees, but %s; give the 'unit' as 'degrees' or 'radians'",
            stated ? "its titles speak of radians" : "none of these is more than 2 pi");
    RILLE_TRY(rille_texture_convert(file, !opts->in_radians, 2, err));
    for (int64_t grain = 0; grain < file->count && convention != 'B'; grain++) {
        double *angles = rille_texture_grain(file, grain);
        angles[0] += RILLE_PI / 2;
        angles[2] = convention == 'R' ? angles[2] - RILLE_PI / 2 : RILLE_PI / 2 - angles[2];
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

/* What stands between a block and the next heading. */
typedef struct {
    int64_t surplus;            /* further grains, with no title before them */
    int64_t strays, stray_line; /* lines like grains below a title, and the first of them */
    bool has_title;
    bool has_resistance;         /* by what a title says */
    const rille_form_unit *unit; /* that a title speaks of */
} interlude;

static void note_line(const char *line, int64_t number, interlude *passed) {
    const char *start = line + strspn(line, between);
    if (!*start) return;
    const rille_form_unit *unit = rille_prose_unit(line, strchr(line, '\0'), rille_form_angles);
    if (unit) passed->unit = unit;
    passed->has_resistance |= strstr(line, announcement) != NULL;
    if (!rille_text_looks_like_row(line) || !strchr("+-.0123456789", *start))
        passed->has_title |= *start != '#';
    else if (!passed->has_title)
        passed->surplus++;
    else if (passed->strays++ == 0)
        passed->stray_line = number;
}

/* People add and remove free lines, and one may look like a heading; the true heading then follows
 * closely. */
static rille_status find_heading(rille_text *text, heading *found, interlude *passed,
                                 rille_error *err) {
    for (char *line;;) {
        RILLE_TRY(rille_text_next_line(text, &line, err));
        *found = parse_heading(line ? line : "", text->line);
        if (!line) return RILLE_OK;
        note_line(line, text->line, passed);
        RILLE_TRY(rille_text_peek(text, FREE_BYTES, err));
        if (found->convention && !is_heading_near(text->rest)) return RILLE_OK;
    }
}

/* VPSC reads as many grains as the heading says, and its users lower that count to take fewer. */
rille_status rille_texture_read_vpsc(rille_text *text, rille_texture_file *file, rille_error *err) {
    const int64_t wanted = file->opts->block;
    const rille_form_unit *stated = NULL;
    char convention = 0;
    for (bool is_wanted = false;;) {
        heading next;
        interlude passed = {0};
        RILLE_TRY(find_heading(text, &next, &passed, err));
        if (file->facts.blocks > 0 && passed.strays > (next.convention ? FREE_LINES : 0) &&
            (wanted == 0 || wanted > file->facts.blocks))
            return RILLE_INVALID(err,
                                 "line %lld has numbers, but no line such as 'B 500' heads them; "
                                 "if the file was cut short there, give block = %lld",
                                 (long long)passed.stray_line, (long long)file->facts.blocks);
        if (is_wanted)
            file->facts.surplus =
                next.convention && passed.surplus <= FREE_LINES && !passed.has_title
                    ? 0
                    : passed.surplus;
        if (!next.convention) break;
        rille_texture_file other = {file->opts, file->width};
        is_wanted = ++file->facts.blocks == wanted || wanted == 0;
        if (is_wanted) convention = next.convention, stated = passed.unit;
        const rille_status status =
            read_block(text, is_wanted ? file : &other, next, passed.has_resistance, err);
        free(other.rows);
        RILLE_TRY(status);
    }
    if (file->facts.blocks == 0)
        return RILLE_INVALID(err, "it has no line such as 'B 500', with the convention (B, K or R) "
                                  "and the count; for plain columns give 'format' and 'unit'");
    if (wanted >= 0 && wanted <= file->facts.blocks)
        return convert_block(file, convention, stated, err);
    return RILLE_INVALID(err, "there is no block %lld; it has %lld", (long long)wanted,
                         (long long)file->facts.blocks);
}

static rille_status write_file(const char *path, const void *content, rille_error *err) {
    RILLE_C_LOCALE;
    const rille_array *rows = content;
    RILLE_CLOSED FILE *file = fopen(path, "we");
    if (!file) return rille_file_failure(err);
    const int64_t width = rows->shape.length[1];
    fprintf(file, "Texture written by Rille\nBunge angles in degrees, and weights\n*%s%s\nB %lld\n",
            width > 4 ? " " : "", width > 4 ? announcement : "", (long long)rows->shape.length[0]);
    for (int64_t at = 0; at < rows->size; at += width) {
        const double *row = (const double *)rows->data + at;
        fprintf(file, "%13.8f %13.8f %13.8f %16.9e", row[0] / RILLE_DEGREE, row[1] / RILLE_DEGREE,
                row[2] / RILLE_DEGREE, row[3]);
        if (width > 4) fprintf(file, " %23.16e", row[4]);
        fputc('\n', file);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return rille_file_flush(file, err);
}

rille_status rille_texture_write(const char *path, const rille_array *rows, rille_error *err) {
    RILLE_OWNED rille_array *host = NULL;
    if (rows->shape.rank != 2 || rows->shape.length[1] < 4 || rows->shape.length[1] > 5)
        return RILLE_INVALID(err, "the rows have shape %s, not [grain, 4 or 5]",
                             rille_shape_phrase(rows->shape).text);
    RILLE_TRY(rille_array_fetch(rows, RILLE_FLOAT64, &host, err));
    return rille_error_about(path, rille_file_replace(path, write_file, host, err), err);
}
