/* Four columns without names are Bunge's angles and a weight, as a rule. But the first may be an
 * index or a phase, with the angles after it, and the last may be a phase. */
#include "crystal/files/texture_file.h"

enum { COLUMNS = 4, MOST_PHASES = 5 };

typedef struct {
    double least, most, sum;
    bool are_whole;
    bool are_on_grid; /* of 5 degrees */
    bool rise;        /* from each row to the next */
} column_survey;

static column_survey survey(const rille_texture_file *file, int column) {
    column_survey found = {INFINITY, -INFINITY, 0, true, true, true};
    for (int64_t grain = 0; grain < file->count; grain++) {
        const double value = file->rows[COLUMNS * grain + column];
        found.rise &= value > found.most;
        found.least = fmin(found.least, value), found.most = fmax(found.most, value);
        found.sum += value;
        found.are_whole &= value == floor(value);
        found.are_on_grid &= fmod(value, 5) == 0;
    }
    return found;
}

/* Whole angles are common on a grid and in lists of ideal components, whose weights are fractions
 * or per cents. Beside measured angles, or in rising order, whole numbers are more likely labels.
 */
static bool may_start_with_labels(const rille_texture_file *file, const column_survey *columns) {
    const column_survey *first = &columns[0], *last = &columns[3];
    const bool is_in_radians = file->opts->in_radians;
    if (!first->are_whole || first->least < 0 || last->least == last->most) return false;
    if (first->rise && first->least <= 1 && first->most - first->least == (double)file->count - 1)
        return true;
    if (fabs(last->sum - 1) < 0.01 || fabs(last->sum - 100) < 0.01 ||
        (!is_in_radians && last->most <= 2 * RILLE_PI) || (first->are_on_grid && first->most > 0))
        return false;
    if (!columns[1].are_whole || !columns[2].are_whole) return true;
    return first->most > 0 && (first->most <= MOST_PHASES || (first->rise && file->count >= 4));
}

rille_status rille_texture_check_four_columns(const rille_texture_file *file, rille_error *err) {
    column_survey columns[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) columns[column] = survey(file, column);
    const column_survey *last = &columns[3];
    if (may_start_with_labels(file, columns))
        return RILLE_INVALID(err, "its first column may count the rows or give their phase, and be "
                                  "no angle; head the columns, as in 'id phi1 Phi phi2'");
    if (columns[1].most > (file->opts->in_radians ? RILLE_PI : 180) + 0.01 &&
        columns[1].most <= (file->opts->in_radians ? 2 * RILLE_PI : 360) + 0.01)
        return RILLE_INVALID(err,
                             "its second column reaches %g, which is beyond the range of Phi; head "
                             "the columns, as in 'id phi1 Phi phi2' or 'phi1 Phi phi2 weight'",
                             columns[1].most);
    if (last->are_whole && last->least < last->most && last->most <= MOST_PHASES &&
        (double)file->count > fmax(2, last->most))
        return RILLE_INVALID(err,
                             "its last column may be a weight or a phase; head the columns, as "
                             "in 'phi1 Phi phi2 weight' or 'phi1 Phi phi2 phase'");
    return RILLE_OK;
}
