/* A sheet's heading, which is its first row or a comment above it; and the units below. */
#include "io/sheet_steps.h"
#include <ctype.h>
#include <string.h>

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

/* How much a row's words are like those that head columns: symbols, and the usual quantities. */
static int64_t likeness_to_names(const rille_sheet *sheet, const rille_sheet_row *row) {
    static const char usual[] =
        "|time|date|year|day|mjd|jd|id|index|name|value|flux|err|error|sigma|std|mean|mag|ra|dec|"
        "lat|"
        "lon|mass|energy|freq|frequency|wavelength|wave|wl|amp|amplitude|phase|intensity|count|"
        "counts|temp|temperature|pressure|density|velocity|speed|voltage|current|power|angle|"
        "radius|"
        "distance|position|height|depth|width|weight|signal|step|alpha|beta|gamma|theta|phi|rho|";
    int64_t likeness = islower((unsigned char)*rille_sheet_cell(sheet, row, 0)) != 0;
    for (int64_t column = 0; column < row->count; column++) {
        const char *name = rille_sheet_cell(sheet, row, column);
        if (strlen(name) <= 2 || strpbrk(name, "0123456789_([/") ||
            rille_word_has_key(name, strlen(name), usual))
            likeness += 2;
    }
    return likeness;
}

/* Several comments may have one word for each column. The last is the heading only if none above
 * it is more like one. */
static rille_status check_earlier_comments(rille_sheet *sheet, rille_error *err) {
    const int64_t own = likeness_to_names(sheet, &sheet->heading);
    const char *chosen = sheet->source + sheet->heading.source;
    for (const char *line = sheet->source; rille_sheet_next_line(line) <= chosen;
         line = rille_sheet_next_line(line)) {
        rille_sheet_row rival = {0};
        if (rille_sheet_is_comment(line))
            RILLE_TRY(rille_sheet_fit(sheet, line, sheet->width, &rival, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
        if (!rival.written || own >= sheet->width || likeness_to_names(sheet, &rival) <= own)
            continue;
        const char *other = sheet->source + rival.source;
        return RILLE_INVALID(err,
                             "the comments '%.*s' and '%.*s' may each be the heading; remove the # "
                             "of the one that is, or give the option heading = false",
                             (int)rille_smaller(40, (int64_t)strcspn(other, "\r\n")), other,
                             (int)rille_smaller(40, (int64_t)strcspn(chosen, "\r\n")), chosen);
    }
    return RILLE_OK;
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
    if (!sheet->is_heading_comment || sheet->is_form) return RILLE_OK;
    return rille_text_blame(0, check_earlier_comments(sheet, err), err);
}

/* In a file that Rille may have saved, one cell that is no bare number shows a column of text. */
static bool is_above_numbers(const rille_sheet *sheet, int64_t column) {
    enum { ROWS_SAMPLED = 20 };
    for (int64_t row = 1; row < sheet->row_count && row <= ROWS_SAMPLED && sheet->may_be_saved;
         row++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
        if (rille_sheet_is_quoted(cell) || *cell == '(' ||
            rille_cell_guess(cell) == RILLE_CELL_TEXT)
            return false;
    }
    return rille_sheet_has_values_below(sheet, 0, column);
}

/* Above each column of numbers stands a unit or nothing. Beside a known unit, any word will do, for
 * that row cannot be data. Dashes alone say "no unit" only in a row
 * that has no other text; beside a name they would be gaps. */
static bool starts_with_units(const rille_sheet *sheet) {
    int64_t units = 0, unknown = 0, dashes = 0, others = 0;
    if (sheet->row_count > 1 && rille_sheet_is_rule(sheet, &sheet->rows[1]))
        return rille_sheet_take_census(sheet, 0).values == 0;
    for (int64_t column = 0; column < sheet->rows[0].count; column++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[0], column);
        if (!*cell) continue;
        if (rille_cell_guess(cell) == RILLE_CELL_NUMBER) return false;
        const bool is_dash = strcmp(cell, "-") == 0;
        if (!is_above_numbers(sheet, column))
            others += !is_dash;
        else if (is_dash || rille_cell_is_unit(cell))
            *(is_dash ? &dashes : &units) += 1;
        else if (isdigit((unsigned char)*cell) || rille_cell_guess(cell) == RILLE_CELL_BOOLEAN)
            return false;
        else
            unknown++;
    }
    return units > 0 || (dashes > 0 && others + unknown == 0);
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
    const rille_sheet_verdict first = rille_sheet_judge_first_row(sheet);
    if (first != RILLE_ROW_NAMES && !sheet->opts.heading)
        RILLE_TRY(find_comment_heading(sheet, err));
    if (first == RILLE_ROW_EITHER && !sheet->heading.written) {
        const char *line = sheet->source + sheet->rows[0].source;
        return rille_text_blame(
            sheet->rows[0].line,
            RILLE_INVALID(err, "'%.*s' may be a heading or data; %s",
                          (int)rille_smaller(60, (int64_t)strcspn(line, "\r\n")), line,
                          sheet->is_form ? "remove it, or put the columns' names above it"
                                         : "give the option heading = true or false, or skip it"),
            err);
    }
    if (first != RILLE_ROW_NAMES) return RILLE_OK;
    RILLE_TRY(check_rival_comment(sheet, err));
    take_first_row(sheet, &sheet->heading);
    if (sheet->row_count > 0 &&
        (sheet->opts.units ? sheet->opts.units > 0 : starts_with_units(sheet)))
        take_first_row(sheet, &sheet->units);
    return RILLE_OK;
}
