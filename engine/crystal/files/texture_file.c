/* Reading a texture file of any format. */
#include "crystal/files/texture_file.h"
#include "core/array.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_texture_add(rille_texture_file *file, int64_t line, const double *orientation,
                               double weight, rille_error *err) {
    for (int k = 0; k < file->width - 1; k++) {
        if (!rille_is_finite(orientation[k]))
            return RILLE_INVALID(err, "line %lld: the orientation is not finite", (long long)line);
        if (fabs(orientation[k]) > file->largest_angle)
            file->largest_angle = fabs(orientation[k]), file->largest_line = line;
        file->has_fraction |= orientation[k] != floor(orientation[k]);
    }
    if (!(weight >= 0 && weight < INFINITY))
        return RILLE_INVALID(err, "line %lld: the weight must be finite, and 0 or more; it is %g",
                             (long long)line, weight);
    RILLE_TRY(RILLE_GROW((file->count + 1) * rille_texture_stride(file), &file->rows,
                         &file->capacity, err));
    double *row = rille_texture_grain(file, file->count++);
    memcpy(row, orientation, (file->width - 1) * sizeof *row);
    row[file->width - 1] = weight;
    return RILLE_OK;
}

void rille_texture_restart(rille_texture_file *file) {
    *file = (rille_texture_file){file->opts, file->width, file->rows, .capacity = file->capacity,
                                 .facts = file->facts};
}

bool rille_texture_seems_radians(const rille_texture_file *file, int64_t least_count) {
    return file->count >= least_count && file->has_fraction &&
           file->largest_angle <= 2 * RILLE_PI + 0.01;
}

rille_status rille_texture_convert(rille_texture_file *file, bool in_degrees, int turns,
                                   rille_error *err) {
    const double factor = in_degrees ? RILLE_DEGREE : 1;
    if (file->largest_angle * factor > turns * 2 * RILLE_PI + 0.01)
        return RILLE_INVALID(err, "line %lld: %g %s is more than %s; %s",
                             (long long)file->largest_line, file->largest_angle,
                             in_degrees ? "degrees" : "radians",
                             turns == 1 ? "a turn" : "two turns",
                             in_degrees || file->largest_angle > 720
                                 ? "check the file's columns"
                                 : "if the angles are degrees, give unit = \"degrees\"");
    for (int64_t grain = 0; grain < file->count; grain++)
        for (int k = 0; k < 3; k++) rille_texture_grain(file, grain)[k] *= factor;
    return RILLE_OK;
}

/* Between semicolons or tabs, a comma inside a field is a decimal mark. */
void rille_texture_cut_row(const rille_text *text, char *line, rille_texture_row *row) {
    row->line = text->line;
    if (rille_text_is_comment(line + strspn(line, " \t\""))) *line = '\0';
    rille_text_drop_comment(line);
    const bool has_commas = strchr(line, ',') && (!strchr(line, '\t') || strstr(line, ",\t"));
    rille_text_split(line, (char)(strchr(line, ';') ? ';' : has_commas ? ',' : ' '), &row->fields);
}

/* One mark for the whole file, so that 1,250 beside 3.5 is not taken for a fraction. */
rille_status rille_texture_number(rille_texture_row *row, int place, const char *what,
                                  double *value, rille_error *err) {
    if (place >= row->fields.count)
        return RILLE_INVALID(err, "line %lld: it ends after %d columns; %s is missing",
                             (long long)row->line, row->fields.count, what);
    const char *field = rille_text_field(&row->fields, place), *mark = strpbrk(field, ".,");
    if (mark && !row->decimal) row->decimal = *mark;
    if (rille_text_number(field, row->decimal == ',' ? ',' : '.', value)) return RILLE_OK;
    return rille_text_blame(row->line,
                            RILLE_INVALID(err, "%s is '%.60s', which is not a number%s", what,
                                          field,
                                          row->decimal == ',' ? " with a decimal comma" : ""),
                            err);
}

/* Maps are often kept in binary files, which no way of saving them as text would help. */
static rille_status refuse_binary(const char *path, rille_error *err) {
    __attribute__((cleanup(rille_file_close_gzip))) struct gzFile_s *file = NULL;
    char start[512];
    int64_t count;
    RILLE_TRY(rille_file_open_gzip(path, &file, &count, err));
    RILLE_TRY(rille_file_inflate(file, start, sizeof start, &count, err));
    if (count >= 4 && memcmp(start, "\x89HDF", 4) == 0)
        return RILLE_INVALID(
            err, "it is an HDF5 file, and maps are read from .ang and .ctf; export it as one of "
                 "those, or get its angles with rille.load and pass them to rille.crystal.texture");
    const bool is_utf16 =
        count >= 2 && (memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0);
    if (is_utf16 || !memchr(start, '\0', count)) return RILLE_OK;
    return RILLE_INVALID(
        err,
        "it is not UTF-8 text; export a map as .ang or .ctf, or the angles as a table of text");
}

static rille_status read_lines(const char *path, rille_texture_file *file, rille_error *err) {
    RILLE_LOCAL_TEXT(text);
    RILLE_TRY(rille_text_open(path, &text, err));
    return file->opts->format == RILLE_CRYSTAL_FILE_VPSC ? rille_texture_read_vpsc(&text, file, err)
                                                         : rille_texture_read_map(&text, file, err);
}

static void clear_file(rille_texture_file *file) { free(file->rows); }

static rille_status read_file(const char *path, const rille_texture_opts *opts, rille_array **rows,
                              rille_texture_facts *facts, rille_error *err) {
    __attribute__((cleanup(clear_file)))
    rille_texture_file file = {opts, opts->format == RILLE_CRYSTAL_FILE_QUATERNIONS ? 5 : 4};
    RILLE_TRY(refuse_binary(path, err));
    RILLE_TRY((opts->format >= RILLE_CRYSTAL_FILE_EULER ? rille_texture_read_columns
                                                        : read_lines)(path, &file, err));
    if (file.count == 0 && file.facts.dropped > 0)
        return RILLE_INVALID(err, "all its %lld points are unindexed, doubtful or of another phase",
                             (long long)file.facts.dropped);
    if (file.count == 0) return RILLE_INVALID(err, "it has no rows of orientations");
    rille_context *host;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    *facts = file.facts;
    return rille_array_from_host(host, RILLE_FLOAT64,
                                 RILLE_SHAPE(file.count, rille_texture_stride(&file)), file.rows,
                                 rows, err);
}

rille_status rille_texture_read(const char *path, const rille_texture_opts *opts,
                                rille_array **rows, rille_texture_facts *facts, rille_error *err) {
    return rille_error_about(path, read_file(path, opts, rows, facts, err), err);
}
