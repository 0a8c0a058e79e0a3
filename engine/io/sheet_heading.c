/* Whether a sheet's first row, or a comment above it, names the columns; and the units below. */
#include "io/sheet_steps.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_SAMPLED = 200 };

typedef enum { DATA, NAMES, EITHER } verdict;

static const char *cell_at(const rille_sheet *sheet, int64_t row, int64_t column) {
    return row < sheet->row_count ? rille_sheet_cell(sheet, &sheet->rows[row], column)
                                  : sheet->text + 1;
}

static double number_at(const rille_sheet *sheet, int64_t row, int64_t column) {
    double value;
    const char *cell = cell_at(sheet, row, column);
    return rille_text_number(cell, strchr(cell, ',') ? ',' : '.', &value) ? value : NAN;
}

/* Whether the first row, from a column on, is 0, 1, 2, ..., as pandas names columns by default. */
static bool counts_from_zero(const rille_sheet *sheet, int64_t from) {
    for (int64_t column = from; column < sheet->rows[0].count; column++) {
        char expected[24];
        snprintf(expected, sizeof expected, "%lld", (long long)(column - from));
        if (strcmp(cell_at(sheet, 0, column), expected) != 0) return false;
    }
    return from < sheet->rows[0].count;
}

static bool steps_evenly(const rille_sheet *sheet, int64_t column) {
    const double step = number_at(sheet, 1, column) - number_at(sheet, 0, column);
    return step != 0 && fabs(number_at(sheet, 2, column) - number_at(sheet, 1, column) - step) <=
                            1e-4 * fabs(step);
}

/* Such a row may be data too. pandas writes every float with a fraction, even 2.0, and few other
 * programs do; so the spelling of the numbers below often tells. */
static verdict judge_count(const rille_sheet *sheet, int64_t from) {
    bool has_point_zero = false, are_fractions = true, all_step = true;
    for (int64_t column = from; column < sheet->rows[0].count; column++) {
        int64_t wholes = 0, fractions = 0;
        for (int64_t row = 1; row < sheet->row_count && row < ROWS_SAMPLED; row++) {
            const char *cell = cell_at(sheet, row, column), *mark = strpbrk(cell, ".,");
            if (rille_cell_guess(cell) != RILLE_CELL_NUMBER) continue;
            *(rille_cell_is_whole(cell) ? &wholes : &fractions) += 1;
            has_point_zero |= mark && strcmp(mark + 1, "0") == 0;
        }
        if (wholes > 0 && fractions > 0) return DATA;
        if (wholes + fractions == 0 && *cell_at(sheet, 1, column)) return NAMES;
        are_fractions &= wholes == 0;
        all_step &= steps_evenly(sheet, column);
    }
    if (has_point_zero) return NAMES;
    if (all_step || (steps_evenly(sheet, from) && !rille_cell_is_whole(cell_at(sheet, 1, from))))
        return DATA;
    return are_fractions && sheet->rows[0].count - from >= 3 ? NAMES : EITHER;
}

/* Rising whole numbers may be names: years, or such as wavelengths if they are from 100 up and
 * unlike what stands below them. */
static bool may_be_labels(const rille_sheet *sheet, int64_t from) {
    const int64_t last = sheet->rows[0].count - 1;
    const double least = number_at(sheet, 0, from), most = number_at(sheet, 0, last);
    bool are_far = from > 0, are_fractions = true;
    for (int64_t column = from; column <= last; column++) {
        const double below = number_at(sheet, 1, column);
        if (!isdigit((unsigned char)*cell_at(sheet, 0, column)) ||
            !rille_cell_is_whole(cell_at(sheet, 0, column)) ||
            (column > from && !(number_at(sheet, 0, column) > number_at(sheet, 0, column - 1))))
            return false;
        are_far &= !(below >= least / 2 && below <= most * 2);
        are_fractions &= !rille_cell_is_whole(cell_at(sheet, 1, column));
    }
    if (last <= from) return false;
    if (least >= 1900 && most <= 2100 && most - least <= 10 * (double)(last - from)) return true;
    return least >= 100 && sheet->separator != ' ' && (are_far || are_fractions);
}

static verdict judge_row_with_values(const rille_sheet *sheet, rille_sheet_census census) {
    const char *corner = cell_at(sheet, 0, 0);
    int64_t from = 0;
    while (rille_sheet_kind(sheet, cell_at(sheet, 0, from)) == RILLE_CELL_TEXT) from++;
    if (!*corner && !rille_sheet_says_text(sheet, corner) && *cell_at(sheet, 1, 0)) {
        const bool is_indexed = strcmp(cell_at(sheet, 1, 0), "0") == 0 &&
                                (sheet->row_count == 2 || strcmp(cell_at(sheet, 2, 0), "1") == 0);
        return is_indexed || census.above_values > 0 || counts_from_zero(sheet, 1) ? NAMES : EITHER;
    }
    if (census.above_values > 0) {
        if (census.values > 1 && counts_from_zero(sheet, from)) return NAMES;
        return sheet->is_form && census.values >= census.above_values ? DATA : EITHER;
    }
    if (sheet->row_count == 1 || (sheet->is_form && from > 0)) return DATA;
    const bool may_be_pandas = sheet->width > 1 ? sheet->separator != ' ' : sheet->is_spreadsheet;
    if (may_be_pandas && counts_from_zero(sheet, from)) return judge_count(sheet, from);
    return !sheet->is_form && may_be_labels(sheet, from) ? EITHER : DATA;
}

/* Two dates, say: they start with a digit or a sign, and differ only in digits. */
static bool have_one_pattern(const char *cell, const char *other) {
    if (!strchr("+-0123456789", *cell)) return false;
    for (; *cell && *other; cell++, other++)
        if (*cell != *other && !(strchr("+-0123456789", *cell) && strchr("+-0123456789", *other)))
            return false;
    return *cell == *other;
}

/* Text alone is a heading, unless it stands only above text and has gaps above the numbers. */
static verdict judge_row_of_text(const rille_sheet *sheet, rille_sheet_census census) {
    if (census.texts == 0) return DATA;
    const char *corner = cell_at(sheet, 0, 0);
    if (sheet->separator == ' ' && !rille_sheet_is_quoted(corner) &&
        rille_word_is_among(corner, strlen(corner), "|%|!|//|"))
        return EITHER; /* a comment of some other language */
    if (census.above_values > 0) return NAMES;
    bool is_like_next = true, has_gap_above_values = false;
    for (int64_t column = 0; column < sheet->width; column++) {
        const char *cell = cell_at(sheet, 0, column);
        if (rille_sheet_kind(sheet, cell) == RILLE_CELL_TEXT)
            is_like_next &=
                !rille_sheet_is_quoted(cell) && have_one_pattern(cell, cell_at(sheet, 1, column));
        else if (column > 0)
            has_gap_above_values |= rille_sheet_has_values_below(sheet, 0, column);
    }
    return is_like_next ? DATA : has_gap_above_values ? EITHER : NAMES;
}

/* Names, and not prose or settings such as "n = 3" or "Author: me". */
static bool are_names(const rille_sheet *sheet, const rille_sheet_row *row) {
    static const char prose[] = "|the|The|of|by|this|This|my|My|is|are|with|and|for|some|Some|"
                                "created|Created|generated|Generated|written|Written|";
    for (int64_t column = 0; column < row->count; column++) {
        const char *name = rille_sheet_cell(sheet, row, column);
        if (rille_sheet_is_quoted(name) && *name) continue;
        if (!*name || rille_cell_guess(name) == RILLE_CELL_NUMBER || strchr(name, '=') ||
            rille_word_is_among(name, strlen(name), prose) ||
            (name[1] && rille_cell_is_rule(name)) || strchr(":.,;", name[strlen(name) - 1]))
            return false;
    }
    return true;
}

/* Passes over the # and a lead-in such as "Columns:". */
static const char *start_of_names(const char *line) {
    line += strspn(line, "# \t");
    const size_t length = strcspn(line, ":\r\n");
    const bool leads_in = line[length] == ':' &&
                          rille_word_has_key(line, length, "|columns|columnnames|format|fields|");
    return leads_in ? line + length + 1 : line;
}

rille_status rille_sheet_fit(rille_sheet *sheet, const char *line, int64_t least,
                             rille_sheet_row *row, rille_error *err) {
    const char separators[] = {sheet->separator, ',', ';', '\t', ' ', ' '};
    const char *start = start_of_names(line), *end = line + strcspn(line, "\r\n");
    for (int k = 0; k < RILLE_COUNT_OF(separators); k++) {
        const int64_t text_size = sheet->text_size, cell_count = sheet->cell_count;
        const char *at = start;
        *row = (rille_sheet_row){0};
        RILLE_TRY(rille_sheet_cut_row(sheet, separators[k], k + 1 == RILLE_COUNT_OF(separators),
                                      &at, row, err));
        const bool is_prose = row->count == 1 && strpbrk(rille_sheet_cell(sheet, row, 0), " \t") &&
                              !rille_sheet_is_quoted(rille_sheet_cell(sheet, row, 0)) &&
                              k + 1 < RILLE_COUNT_OF(separators);
        if (at <= end && row->count >= least && row->count <= sheet->width && !is_prose &&
            are_names(sheet, row))
            return RILLE_OK;
        sheet->text_size = text_size, sheet->cell_count = cell_count;
    }
    *row = (rille_sheet_row){0};
    return RILLE_OK;
}

static bool are_units(const rille_sheet *sheet, const rille_sheet_row *row) {
    for (int64_t column = 0; column < row->count; column++)
        if (!rille_cell_is_unit(rille_sheet_cell(sheet, row, column)) &&
            strcmp(rille_sheet_cell(sheet, row, column), "-") != 0)
            return false;
    return row->count > 0;
}

/* NumPy, TOPCAT and astropy put the names in the last comment. Units may follow in one more. */
static rille_status find_comment_heading(rille_sheet *sheet, rille_error *err) {
    const char *last = NULL, *before = NULL, *end = sheet->source + sheet->rows[0].source;
    for (const char *line = sheet->source; line < end; line = rille_sheet_next_line(line))
        if (rille_sheet_is_comment(line) && !strchr("\r\n", line[strspn(line, "#-=+ \t")]))
            before = last, last = line;
    rille_sheet_row above = {0};
    if (last) RILLE_TRY(rille_sheet_fit(sheet, last, sheet->width, &sheet->heading, err));
    if (before && are_units(sheet, &sheet->heading))
        RILLE_TRY(rille_sheet_fit(sheet, before, sheet->width, &above, err));
    if (above.written) sheet->units = sheet->heading, sheet->heading = above;
    sheet->is_heading_comment = sheet->heading.written > 0;
    return RILLE_OK;
}

/* Above each column of numbers stands a unit or nothing. Dashes alone say "no unit" only in a row
 * that has no other text; beside a name they would be gaps. */
static bool starts_with_units(const rille_sheet *sheet) {
    int64_t units = 0, dashes = 0, others = 0;
    if (sheet->row_count > 1 && rille_sheet_is_rule(sheet, &sheet->rows[1]))
        return rille_sheet_take_census(sheet, 0).values == 0;
    for (int64_t column = 0; column < sheet->rows[0].count; column++) {
        const char *cell = cell_at(sheet, 0, column);
        if (!*cell) continue;
        if (rille_cell_guess(cell) == RILLE_CELL_NUMBER) return false;
        const bool is_dash = strcmp(cell, "-") == 0;
        if (!rille_sheet_has_values_below(sheet, 0, column))
            others += !is_dash;
        else if (!is_dash && !rille_cell_is_unit(cell))
            return false;
        else
            *(is_dash ? &dashes : &units) += 1;
    }
    return units > 0 || (dashes > 0 && others == 0);
}

static void drop_rule(rille_sheet *sheet) {
    if (sheet->row_count > 0 && rille_sheet_is_rule(sheet, &sheet->rows[0]))
        rille_sheet_drop_first(sheet, 1);
}

static void take_first_row(rille_sheet *sheet, rille_sheet_row *row) {
    *row = sheet->rows[0];
    rille_sheet_drop_first(sheet, 1);
    drop_rule(sheet);
}

static verdict judge_first_row(const rille_sheet *sheet) {
    if (sheet->opts.heading) return sheet->opts.heading > 0 ? NAMES : DATA;
    if (sheet->is_heading_short || sheet->opts.units > 0) return NAMES;
    const rille_sheet_census census = rille_sheet_take_census(sheet, 0);
    return census.values > 0 ? judge_row_with_values(sheet, census)
                             : judge_row_of_text(sheet, census);
}

/* In a table of text alone, nothing shows whether the names are in the comment or in the row. */
static rille_status check_rival_comment(rille_sheet *sheet, rille_error *err) {
    if (sheet->opts.heading || sheet->is_form || sheet->is_heading_short || sheet->width < 2)
        return RILLE_OK;
    for (int64_t column = 0; column < sheet->width; column++)
        if (rille_sheet_has_values_below(sheet, 0, column)) return RILLE_OK;
    RILLE_TRY(find_comment_heading(sheet, err));
    if (!sheet->heading.written) return RILLE_OK;
    return RILLE_INVALID(err,
                         "line %d, or the comment above it, may be the heading; give the option "
                         "heading = true for the line, or remove the comment's #",
                         sheet->rows[0].line);
}

rille_status rille_sheet_find_heading(rille_sheet *sheet, rille_error *err) {
    const verdict first = judge_first_row(sheet);
    if (first != NAMES && !sheet->opts.heading) RILLE_TRY(find_comment_heading(sheet, err));
    if (first == EITHER && !sheet->heading.written) {
        const char *line = sheet->source + sheet->rows[0].source;
        return rille_text_blame(
            sheet->rows[0].line,
            RILLE_INVALID(err, "'%.*s' may be a heading or data; %s",
                          (int)rille_smaller(60, (int64_t)strcspn(line, "\r\n")), line,
                          sheet->is_form ? "remove it, or put the columns' names above it"
                                         : "give the option heading = true or false, or skip it"),
            err);
    }
    if (first != NAMES) return RILLE_OK;
    RILLE_TRY(check_rival_comment(sheet, err));
    take_first_row(sheet, &sheet->heading);
    if (sheet->row_count > 0 &&
        (sheet->opts.units ? sheet->opts.units > 0 : starts_with_units(sheet)))
        take_first_row(sheet, &sheet->units);
    return RILLE_OK;
}
