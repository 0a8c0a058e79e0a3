/* Whether a sheet's first row is data, or names the columns. Names may be numbers too. */
#include "io/sheet_steps.h"
#include <ctype.h>
#include <string.h>

enum { ROWS_SAMPLED = 200 };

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

/* Such a row may be data too. pandas writes every float with a fraction, even 2.0, and with 16
 * digits where those are needed; so the spelling of the numbers below often tells. */
static rille_sheet_verdict judge_count(const rille_sheet *sheet, int64_t from) {
    bool has_point_zero = false, has_own_digits = false, all_step = true;
    for (int64_t column = from; column < sheet->rows[0].count; column++) {
        const rille_sheet_spelling below = rille_sheet_survey(sheet, 1, column);
        if (below.wholes > 0 && below.fractions > 0) return RILLE_ROW_DATA;
        if (below.wholes + below.fractions == 0 && *cell_at(sheet, 1, column))
            return RILLE_ROW_NAMES;
        has_point_zero |= below.has_point_zero;
        has_own_digits |= below.has_16_digits || below.has_idle_zero;
        all_step &= steps_evenly(sheet, column);
    }
    if (has_point_zero) return RILLE_ROW_NAMES;
    if (all_step || (steps_evenly(sheet, from) && !rille_cell_is_whole(cell_at(sheet, 1, from))))
        return RILLE_ROW_DATA;
    return has_own_digits && sheet->rows[0].count - from >= 3 ? RILLE_ROW_NAMES : RILLE_ROW_EITHER;
}

static bool are_rising_wholes(const rille_sheet *sheet, int64_t from) {
    for (int64_t column = from; column < sheet->rows[0].count; column++)
        if (!rille_cell_is_whole(cell_at(sheet, 0, column)) ||
            (column > from && !(number_at(sheet, 0, column) > number_at(sheet, 0, column - 1))))
            return false;
    return from + 1 < sheet->rows[0].count;
}

/* Two or more whole numbers from 1900 to 2100, which rise by at most a decade on average. */
static bool are_years(const rille_sheet *sheet, int64_t from) {
    const int64_t last = sheet->rows[0].count - 1;
    const double least = number_at(sheet, 0, from), most = number_at(sheet, 0, last);
    return are_rising_wholes(sheet, from) && least >= 1900 && most <= 2100 &&
           most - least <= 10 * (double)(last - from);
}

/* Rising whole numbers may be names: years, or such as wavelengths if they are from 100 up and
 * unlike what stands below them. */
static bool may_be_labels(const rille_sheet *sheet, int64_t from) {
    const int64_t last = sheet->rows[0].count - 1;
    const double least = number_at(sheet, 0, from), most = number_at(sheet, 0, last);
    bool are_far = from > 0, are_fractions = true;
    for (int64_t column = from; column <= last; column++) {
        const double below = number_at(sheet, 1, column);
        if (!isdigit((unsigned char)*cell_at(sheet, 0, column))) return false;
        are_far &= !(below >= least / 2 && below <= most * 2);
        are_fractions &= !rille_cell_is_whole(cell_at(sheet, 1, column));
    }
    if (!are_rising_wholes(sheet, from)) return false;
    if (are_years(sheet, from)) return true;
    return least >= 100 && sheet->separator != ' ' && (are_far || are_fractions);
}

/* 1 if a row's numbers rise, -1 if they fall, and else 0. */
static int trend_of(const rille_sheet *sheet, int64_t row) {
    bool rises = true, falls = true;
    for (int64_t column = 1; column < sheet->width; column++) {
        const double step = number_at(sheet, row, column) - number_at(sheet, row, column - 1);
        rises &= step > 0, falls &= step < 0;
    }
    return rises - falls;
}

/* Three numbers or more in even steps, above rows that are not all in that order. */
static bool is_only_scale(const rille_sheet *sheet) {
    const double step = number_at(sheet, 0, 1) - number_at(sheet, 0, 0);
    for (int64_t column = 2; column < sheet->width; column++)
        if (number_at(sheet, 0, column) - number_at(sheet, 0, column - 1) != step) return false;
    const int trend = trend_of(sheet, 0);
    for (int64_t row = 1; row < sheet->row_count && row < ROWS_SAMPLED && sheet->width > 2; row++)
        if (trend_of(sheet, row) != trend) return true;
    return false;
}

/* Round numbers in order, above numbers that all have the 16 or so digits that Python computes. */
static bool is_round_above_long(const rille_sheet *sheet) {
    enum { MOST_OF_ROUND = 7, LEAST_OF_LONG = 13 }; /* characters */
    bool has_python_below = false;
    for (int64_t column = 0; column < sheet->width; column++) {
        if (strlen(cell_at(sheet, 0, column)) > MOST_OF_ROUND) return false;
        for (int64_t row = 1; row < sheet->row_count && row < ROWS_SAMPLED; row++)
            if (strlen(cell_at(sheet, row, column)) < LEAST_OF_LONG) return false;
        has_python_below |= rille_sheet_survey(sheet, 1, column).has_16_digits;
    }
    return has_python_below && trend_of(sheet, 0) != 0;
}

/* Whether a first row of numbers is spelt or ordered unlike all the others. Whole numbers above
 * fractions are not enough for that, since a trajectory starts so. */
static bool stands_apart(const rille_sheet *sheet) {
    int64_t wholes = 0, whole_below = 0, fractional_below = 0;
    double least = INFINITY, largest_below = 0;
    bool has_python_below = false;
    if (*cell_at(sheet, 0, 0) == '+') return false; /* as no name is spelt */
    for (int64_t column = 0; column < sheet->width; column++) {
        const double value = number_at(sheet, 0, column);
        if (!isfinite(value) || (column > 0 && value == number_at(sheet, 0, column - 1)))
            return false;
        const rille_sheet_spelling below = rille_sheet_survey(sheet, 1, column);
        wholes += rille_cell_is_whole(cell_at(sheet, 0, column));
        whole_below += below.fractions == 0 && below.wholes > 1;
        fractional_below += below.wholes == 0 && below.fractions > 0;
        has_python_below |= below.wholes == 0 && (below.has_point_zero || below.has_16_digits);
        least = fmin(least, value);
        for (int64_t row = 1; row < sheet->row_count && row < ROWS_SAMPLED; row++)
            largest_below = fmax(largest_below, fabs(number_at(sheet, row, column)));
    }
    if (wholes < sheet->width)
        return (wholes == 0 && whole_below == sheet->width) || is_round_above_long(sheet);
    if (has_python_below) return true;
    const bool is_far = least > 0 && least >= 2 * largest_below;
    if (is_far && fractional_below == sheet->width && (sheet->width > 2 || sheet->row_count > 3))
        return true;
    return least >= 100 && trend_of(sheet, 0) != 0 && (is_far || is_only_scale(sheet));
}

static rille_sheet_verdict judge_row_with_values(const rille_sheet *sheet,
                                                 rille_sheet_census census) {
    const char *corner = cell_at(sheet, 0, 0);
    int64_t from = 0;
    while (rille_sheet_kind(sheet, cell_at(sheet, 0, from)) == RILLE_CELL_TEXT) from++;
    if (!*corner && !rille_sheet_says_text(sheet, corner) && *cell_at(sheet, 1, 0)) {
        const bool is_indexed = strcmp(cell_at(sheet, 1, 0), "0") == 0 &&
                                (sheet->row_count == 2 || strcmp(cell_at(sheet, 2, 0), "1") == 0);
        return is_indexed || census.above_values > 0 || counts_from_zero(sheet, 1) ||
                       are_years(sheet, 1)
                   ? RILLE_ROW_NAMES
                   : RILLE_ROW_EITHER;
    }
    if (census.above_values > 0) {
        if (census.values > 1 && counts_from_zero(sheet, from)) return RILLE_ROW_NAMES;
        return sheet->is_form && census.values >= census.above_values ? RILLE_ROW_DATA
                                                                      : RILLE_ROW_EITHER;
    }
    if (sheet->row_count == 1 || (sheet->is_form && from > 0)) return RILLE_ROW_DATA;
    const bool may_be_pandas = sheet->width > 1 ? sheet->separator != ' ' : sheet->is_spreadsheet;
    if (may_be_pandas && counts_from_zero(sheet, from)) return judge_count(sheet, from);
    if (sheet->is_form) return RILLE_ROW_DATA;
    return may_be_labels(sheet, from) || (may_be_pandas && sheet->width > 1 && stands_apart(sheet))
               ? RILLE_ROW_EITHER
               : RILLE_ROW_DATA;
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
static rille_sheet_verdict judge_row_of_text(const rille_sheet *sheet, rille_sheet_census census) {
    if (census.texts == 0) return RILLE_ROW_DATA;
    const char *corner = cell_at(sheet, 0, 0);
    if (sheet->separator == ' ' && !rille_sheet_is_quoted(corner) &&
        rille_word_is_among(corner, strlen(corner), "|%|!|//|"))
        return RILLE_ROW_EITHER; /* a comment of some other language */
    if (census.above_values > 0) return RILLE_ROW_NAMES;
    bool is_like_next = true, has_gap_above_values = false;
    for (int64_t column = 0; column < sheet->width; column++) {
        const char *cell = cell_at(sheet, 0, column);
        if (rille_sheet_kind(sheet, cell) == RILLE_CELL_TEXT)
            is_like_next &=
                !rille_sheet_is_quoted(cell) && have_one_pattern(cell, cell_at(sheet, 1, column));
        else if (column > 0)
            has_gap_above_values |= rille_sheet_has_values_below(sheet, 0, column);
    }
    return is_like_next           ? RILLE_ROW_DATA
           : has_gap_above_values ? RILLE_ROW_EITHER
                                  : RILLE_ROW_NAMES;
}

rille_sheet_verdict rille_sheet_judge_first_row(const rille_sheet *sheet) {
    if (sheet->opts.heading) return sheet->opts.heading > 0 ? RILLE_ROW_NAMES : RILLE_ROW_DATA;
    if (sheet->is_heading_short || sheet->opts.units > 0) return RILLE_ROW_NAMES;
    const rille_sheet_census census = rille_sheet_take_census(sheet, 0);
    return census.values > 0 ? judge_row_with_values(sheet, census)
                             : judge_row_of_text(sheet, census);
}
