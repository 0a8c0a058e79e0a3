/* Reading a texture file of any format, and those of plain columns. */
#include "crystal/texture_file.h"
#include "core/array.h"
#include <stdlib.h>
#include <string.h>

rille_status rille_texture_add(rille_texture_file *file, const double *orientation, double weight,
                               rille_error *err) {
    const long long line = file->text->line;
    for (int k = 0; k < file->width - 1; k++)
        if (!rille_is_finite(orientation[k]))
            return RILLE_INVALID(err, "line %lld: the orientation is not finite", line);
    if (!(weight >= 0 && weight < INFINITY))
        return RILLE_INVALID(err, "line %lld: the weight must be finite, and 0 or more; it is %g",
                             line, weight);
    RILLE_TRY(rille_host_reserve(file->count + 1, file->width * sizeof *file->rows, &file->rows,
                                 &file->capacity, err));
    double *row = file->rows + file->count++ * file->width;
    memcpy(row, orientation, (file->width - 1) * sizeof *row);
    row[file->width - 1] = weight;
    return RILLE_OK;
}

rille_status rille_texture_add_weighted(rille_texture_file *file, const double *orientation,
                                        const rille_text_row *row, rille_error *err) {
    if (file->count == 0) file->columns = row->count;
    if (row->count != file->columns)
        return RILLE_INVALID(err, "line %lld: give every grain a weight, or none",
                             (long long)row->line);
    return rille_texture_add(file, orientation,
                             row->count == file->width ? row->numbers[file->width - 1] : 1, err);
}

static rille_status add_euler(rille_texture_file *file, const rille_text_row *row,
                              rille_error *err) {
    double angles[3];
    for (int k = 0; k < 3; k++) {
        angles[k] = row->numbers[k] * (file->opts->in_degrees ? RILLE_DEGREE : 1);
        if (fabs(angles[k]) > 4 * RILLE_PI + 1e-3)
            return RILLE_INVALID(err, "line %lld: %g %s is more than two turns; check the unit",
                                 (long long)row->line, row->numbers[k],
                                 file->opts->in_degrees ? "degrees" : "radians");
    }
    return rille_texture_add_weighted(file, angles, row, err);
}

static rille_status add_quaternion(rille_texture_file *file, const rille_text_row *row,
                                   rille_error *err) {
    const double *q = row->numbers, norm = hypot(hypot(q[0], q[1]), hypot(q[2], q[3]));
    if (fabs(norm - 1) > 0.02)
        return RILLE_INVALID(err, "line %lld: the quaternion's length is %g, not 1",
                             (long long)row->line, norm);
    return rille_texture_add_weighted(file, q, row, err);
}

static rille_status check_unit(const char *heading, bool in_degrees, rille_error *err) {
    const bool says_degrees = strcasestr(heading, "deg") || strstr(heading, "°"),
               says_radians = strcasestr(heading, "(rad") || strcasestr(heading, "[rad") ||
                              strcasestr(heading, "_rad");
    if (says_degrees == says_radians || says_degrees == in_degrees) return RILLE_OK;
    return RILLE_INVALID(err, "its heading says that the angles are in %s, but 'unit' does not",
                         says_degrees ? "degrees" : "radians");
}

#define WEIGHTS                                                                                    \
    "|weights|wt|wgt|volume|vol|vf|volfrac|volumefraction|fraction|area|areafraction|intensity|"

static const rille_text_form euler = {
    {"phi1", "Phi", "phi2", "weight"},
    3,
    .wary = true,
    .headings = {"|phi1|phi1deg|phi1rad|euler1|φ1|", "|phi|phideg|phirad|euler2|Φ|",
                 "|phi2|phi2deg|phi2rad|euler3|φ2|", "|w" WEIGHTS}};
static const rille_text_form quaternions = {
    {"w", "x", "y", "z", "weight"},
    4,
    .wary = true,
    .headings = {"|qw|q0|", "|qx|q1|", "|qy|q2|", "|qz|q3|", WEIGHTS}};

static rille_status read_columns(rille_texture_file *file, rille_error *err) {
    const bool is_euler = file->opts->format == RILLE_TEXTURE_EULER;
    for (rille_text_table table = {file->text, is_euler ? &euler : &quaternions};;) {
        rille_text_row row;
        RILLE_TRY(rille_text_next_row(&table, &row, err));
        if (row.count == 0) return RILLE_OK;
        if (file->count == 0 && is_euler && table.headed)
            RILLE_TRY(check_unit(table.above, file->opts->in_degrees, err));
        RILLE_TRY((is_euler ? add_euler : add_quaternion)(file, &row, err));
    }
}

static void clear_file(rille_texture_file *file) { free(file->rows); }

static rille_status read_file(const char *path, const rille_texture_opts *opts, rille_array **rows,
                              rille_texture_facts *facts, rille_error *err) {
    RILLE_LOCAL_TEXT(text);
    RILLE_TRY(rille_text_open(path, &text, err));
    __attribute__((cleanup(clear_file)))
    rille_texture_file file = {opts, &text, opts->format == RILLE_TEXTURE_QUATERNIONS ? 5 : 4};
    RILLE_TRY(opts->format == RILLE_TEXTURE_VPSC    ? rille_texture_read_vpsc(&file, err)
              : opts->format >= RILLE_TEXTURE_EULER ? read_columns(&file, err)
                                                    : rille_texture_read_map(&file, err));
    if (file.count == 0 && file.facts.dropped > 0)
        return RILLE_INVALID(err, "all its %lld points are unindexed, doubtful or of another phase",
                             (long long)file.facts.dropped);
    if (file.count == 0) return RILLE_INVALID(err, "it has no rows of orientations");
    rille_context *host;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    *facts = file.facts;
    return rille_array_from_host(host, RILLE_FLOAT64, RILLE_SHAPE(file.count, file.width),
                                 file.rows, rows, err);
}

rille_status rille_texture_read(const char *path, const rille_texture_opts *opts,
                                rille_array **rows, rille_texture_facts *facts, rille_error *err) {
    return rille_error_about(path, read_file(path, opts, rows, facts, err), err);
}
