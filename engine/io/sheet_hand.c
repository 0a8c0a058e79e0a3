/* A file's hand: the habits of spelling that show which program wrote it. They decide where the
 * same cells mean one thing from a spreadsheet, and another from pandas or from Rille. */
#include "io/sheet_steps.h"
#include <stdlib.h>
#include <string.h>

enum { ROWS_SAMPLED = 200 };

/* Numbers have 15 or 17 significant digits and no idle zeros, and text is quoted for a reason. */
static bool is_saved_cell(const rille_sheet_span *span, char separator) {
    rille_phrase cell = {""};
    const size_t length = span->end - span->begin;
    if (length >= sizeof cell.text) return true;
    memcpy(cell.text, span->begin, length);
    if (span->quote)
        return !length || *cell.text == '\'' || strpbrk(cell.text, "\",;|# \t\r\n") ||
               strchr(cell.text, separator);
    if (!length || strpbrk(cell.text, "\"# \t")) return false;
    char *comma = strchr(cell.text, ',');
    if (comma) *comma = '.';
    double value;
    if (!rille_text_number(cell.text, '.', &value)) return !comma;
    return rille_cell_is_whole(cell.text) || !isfinite(value) ||
           strcmp(cell.text, rille_cell_spell(value, false).text) == 0;
}

bool rille_sheet_may_be_saved(const rille_sheet *sheet) {
    const char *at = sheet->source;
    int64_t width = 0;
    for (int row = 0; row < ROWS_SAMPLED && *at; row++, at++) {
        int64_t cells = 0;
        for (rille_sheet_span span = {0}; !span.is_last; cells++) {
            at = rille_sheet_scan(sheet, sheet->separator, at, &span);
            if (!is_saved_cell(&span, sheet->separator)) return false;
        }
        if (*at != '\n' || (row > 0 && cells != width)) return false;
        width = cells;
    }
    return !sheet->has_spreadsheet_marks && !sheet->is_form;
}

rille_sheet_spelling rille_sheet_survey(const rille_sheet *sheet, int64_t from, int64_t column) {
    rille_sheet_spelling found = {0};
    for (int64_t row = from; row < sheet->row_count && row < ROWS_SAMPLED; row++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
        if (rille_sheet_kind(sheet, cell) != RILLE_CELL_NUMBER) continue;
        *(rille_cell_is_whole(cell) ? &found.wholes : &found.fractions) += 1;
        const char *mark = strpbrk(cell, ".,"), *first = cell + strspn(cell, "+-0.,");
        if (!mark) continue;
        const size_t decimals = strspn(mark + 1, "0123456789");
        const int64_t digits = mark + 1 + decimals - first - (first < mark);
        const bool is_point_zero = strcmp(mark + 1, "0") == 0;
        found.has_point_zero |= is_point_zero;
        found.has_idle_zero |= mark[decimals] == '0' && !is_point_zero;
        found.has_more_decimals |= decimals > 1;
        found.has_16_digits |= digits == 16;
        found.has_17_digits |= digits == 17;
    }
    return found;
}

/* Python spells each float with a fraction, and with the fewest digits that identify it. A
 * spreadsheet has 15 digits at most, and spells 2.0 only in a column of one decimal. */
bool rille_sheet_has_python_floats(const rille_sheet *sheet, int64_t column) {
    const rille_sheet_spelling found = rille_sheet_survey(sheet, 0, column);
    if (found.wholes > 0 || found.has_idle_zero) return false;
    return found.has_16_digits || found.has_17_digits ||
           (found.has_point_zero && (found.has_more_decimals || !sheet->has_spreadsheet_marks));
}

bool rille_sheet_is_from_spreadsheet(const rille_sheet *sheet) {
    if (!sheet->has_spreadsheet_marks || rille_sheet_has_row_names(sheet)) return false;
    for (int64_t column = 0; column < sheet->width && sheet->decimal == '.'; column++)
        if (rille_sheet_has_python_floats(sheet, column)) return false;
    return true;
}

/* A gap in each column makes floats of all of pandas' numbers, and leaves no room for an index. */
static bool may_have_rows_of_nan(const rille_sheet *sheet) {
    bool has_floats = false;
    for (int64_t column = 0; column < sheet->width; column++) {
        const rille_sheet_spelling found = rille_sheet_survey(sheet, 0, column);
        if (found.wholes > 0 || found.has_idle_zero) return false;
        has_floats |= (found.fractions > 0 && !sheet->has_spreadsheet_marks) ||
                      rille_sheet_has_python_floats(sheet, column);
    }
    return has_floats && !sheet->has_titles && !rille_sheet_has_row_names(sheet);
}

rille_status rille_sheet_settle_empty_rows(rille_sheet *sheet, rille_error *err) {
    const int64_t above = sheet->heading.written || sheet->has_titles ? 0 : sheet->empty_above;
    const int64_t below = sheet->empty_below, count = sheet->row_count;
    if (sheet->opts.empty_rows > 0) {
        sheet->row_count = 0;
        for (int64_t row = 0; row < count; row++)
            if (sheet->rows[row].count > 0) sheet->rows[sheet->row_count++] = sheet->rows[row];
    } else if (sheet->opts.empty_rows < 0) { /* they were cut, so there is room for them */
        memmove(sheet->rows + above, sheet->rows, count * sizeof *sheet->rows);
        memset(sheet->rows, 0, above * sizeof *sheet->rows);
        memset(sheet->rows + above + count, 0, below * sizeof *sheet->rows);
        sheet->row_count += above + below;
    } else if (above + below > 0 && may_have_rows_of_nan(sheet)) {
        return RILLE_INVALID(
            err,
            "its %s row is empty, and may be pandas' row of NaN or a spreadsheet's "
            "padding; give the option empty_rows = \"keep\" or \"drop\"",
            above > 0 ? "first" : "last");
    }
    return RILLE_OK;
}
