/* Where a sheet's table begins and ends: titles above it, and rules and empty rows round it. */
#include "io/sheet_steps.h"
#include <stdlib.h>
#include <string.h>

enum { ROWS_SAMPLED = 50, MOST_TITLES = 200 };

static const char *cell_at(const rille_sheet *sheet, int64_t row, int64_t column) {
    return rille_sheet_cell(sheet, &sheet->rows[row], column);
}

/* Separators alone. A quoted empty cell is a value. */
static bool is_empty(const rille_sheet *sheet, const rille_sheet_row *row) {
    for (int64_t column = 0; column < row->written && row->count == 0; column++)
        if (rille_sheet_is_quoted(rille_sheet_cell(sheet, row, column))) return false;
    return row->count == 0;
}

/* One or two dashes are more often a gap. */
bool rille_sheet_is_rule(const rille_sheet *sheet, const rille_sheet_row *row) {
    bool is_long = false;
    for (int64_t column = 0; column < row->count; column++) {
        const char *cell = rille_sheet_cell(sheet, row, column);
        if (rille_sheet_is_quoted(cell) || (*cell && !rille_cell_is_rule(cell))) return false;
        is_long |= strlen(cell) >= 3;
    }
    return is_long;
}

static bool is_filler(const rille_sheet *sheet, int64_t row) {
    return is_empty(sheet, &sheet->rows[row]) || rille_sheet_is_rule(sheet, &sheet->rows[row]);
}

static void note_bare_cells(rille_sheet *sheet) {
    sheet->has_bare_cells = sheet->has_bare_text = false;
    for (int64_t row = 0; row < sheet->row_count && (row < ROWS_SAMPLED || !sheet->has_bare_cells);
         row++)
        for (int64_t column = 0; column < sheet->rows[row].count; column++) {
            const char *cell = cell_at(sheet, row, column);
            if (!*cell || rille_sheet_is_quoted(cell)) continue;
            sheet->has_bare_cells = true;
            sheet->has_bare_text |= rille_cell_guess(cell) == RILLE_CELL_TEXT;
        }
}

/* The width that most of the last rows have, since titles cannot be among those. */
static int64_t usual_width(const rille_sheet *sheet) {
    const int64_t from = rille_larger(0, sheet->row_count - ROWS_SAMPLED);
    int64_t written = 0, most = 0, width = 0;
    for (int64_t row = from; row < sheet->row_count; row++) {
        int64_t alike = 0;
        for (int64_t other = from; other < sheet->row_count; other++)
            alike += sheet->rows[other].written == sheet->rows[row].written;
        if (alike >= most) most = alike, written = sheet->rows[row].written;
    }
    for (int64_t row = 0; row < sheet->row_count; row++)
        if (sheet->rows[row].written == written)
            width = rille_larger(width, sheet->rows[row].count);
    return width;
}

/* R gives the rows' names no heading. They are quoted, or count the rows, or are text; but between
 * blanks, bare text may be the first word of a name, and before a comma a count may be the whole
 * part of a number. */
static bool is_short_heading(const rille_sheet *sheet, int64_t row) {
    const rille_sheet_row *heading = &sheet->rows[row];
    const int64_t last = rille_smaller(sheet->row_count, row + ROWS_SAMPLED) - 1;
    if (row == last || heading->count != heading->written ||
        sheet->rows[row + 1].written != heading->written + 1 ||
        heading->count + 1 != sheet->width ||
        rille_sheet_take_census(sheet, row + 1).above_values > 0)
        return false;
    bool are_quoted = rille_sheet_is_quoted(cell_at(sheet, row, 0));
    if (!are_quoted && rille_sheet_take_census(sheet, row).values > 0) return false;
    bool are_text = sheet->separator != ' ' && heading->count > 1;
    bool are_counted = sheet->separator != ',' && last > row + 1;
    const int64_t origin = strcmp(cell_at(sheet, row + 1, 0), "0") != 0;
    for (int64_t k = row + 1; k <= last; k++) {
        const char *name = cell_at(sheet, k, 0);
        are_quoted &= rille_sheet_is_quoted(name);
        are_text &= rille_cell_guess(name) == RILLE_CELL_TEXT;
        are_counted &= rille_cell_is_whole(name) && strtoll(name, NULL, 10) == origin + k - row - 1;
    }
    /* A form's rows may as well have an optional last column that the heading leaves out. */
    return are_quoted || (!sheet->is_form && (are_text || are_counted));
}

static bool has_holes(const rille_sheet *sheet, int64_t row) {
    for (int64_t column = 1; column < sheet->width; column++)
        if (!*cell_at(sheet, row, column)) return true;
    return false;
}

static bool has_unit(const rille_sheet *sheet, int64_t row) {
    for (int64_t column = 0; column < sheet->rows[row].count; column++)
        if (rille_cell_is_unit(cell_at(sheet, row, column))) return true;
    return false;
}

static bool is_names_above_values(const rille_sheet *sheet, int64_t row) {
    const rille_sheet_census census = rille_sheet_take_census(sheet, row);
    return census.values == 0 && census.above_values > 0;
}

/* Names of groups of columns, with holes between them, above the names of the columns. */
static bool heads_groups(const rille_sheet *sheet, int64_t row) {
    return row + 1 < sheet->row_count && has_holes(sheet, row) && !has_holes(sheet, row + 1) &&
           rille_sheet_take_census(sheet, row).values == 0 &&
           is_names_above_values(sheet, row + 1) && !has_unit(sheet, row + 1);
}

/* Between blanks, a heading may have more words than columns, as "t (s) x (m)" has. */
static rille_status refit(rille_sheet *sheet, int64_t row, rille_error *err) {
    rille_sheet_row *own = &sheet->rows[row], fitted;
    if (!strchr(" \t", sheet->separator) || own->written == sheet->width ||
        row + 1 == sheet->row_count || rille_sheet_take_census(sheet, row + 1).values == 0)
        return RILLE_OK;
    RILLE_TRY(rille_sheet_fit(sheet, sheet->source + own->source, sheet->width, &fitted, err));
    fitted.line = own->line;
    if (fitted.written) *own = fitted;
    return RILLE_OK;
}

/* The first row that is as wide as the table, or is R's heading; or else the last one looked at. */
static rille_status find_full_row(rille_sheet *sheet, int64_t *row, rille_error *err) {
    for (; *row + 1 < sheet->row_count && *row < MOST_TITLES; ++*row) {
        if (is_filler(sheet, *row)) continue;
        sheet->is_heading_short = is_short_heading(sheet, *row);
        if (sheet->is_heading_short) break;
        RILLE_TRY(refit(sheet, *row, err));
        if (sheet->rows[*row].count == sheet->width && !heads_groups(sheet, *row)) break;
    }
    return RILLE_OK;
}

/* Above a heading, any row that starts with text is a title. With no heading in sight, it may be a
 * damaged row or a heading that lacks names, so only a short one without numbers will do. */
static bool is_title(const rille_sheet *sheet, int64_t row, bool is_above_heading) {
    const rille_sheet_row *own = &sheet->rows[row];
    const rille_sheet_census census = rille_sheet_take_census(sheet, row);
    if (is_above_heading) return census.texts > 0;
    if (rille_text_looks_like_row(sheet->source + own->source) &&
        rille_sheet_take_census(sheet, row + 1).values > 0)
        return false;
    if (rille_sheet_kind(sheet, cell_at(sheet, row, 0)) != RILLE_CELL_TEXT) return false;
    if (own->written >= sheet->width && sheet->separator != ' ') /* padded by a spreadsheet */
        return own->count == 1 && sheet->width > 1 &&
               (census.above_values > 0 || rille_sheet_take_census(sheet, row + 1).values == 0);
    if (sheet->is_form) return own->count != sheet->width && census.values <= 1;
    if (census.values > 0 || own->count >= sheet->width) return false;
    if (sheet->width == 2) return rille_sheet_take_census(sheet, row + 1).values == 0;
    return sheet->separator == ' ' ? 2 * (int64_t)own->count <= sheet->width : own->count == 1;
}

static bool is_heading_for_certain(const rille_sheet *sheet, int64_t row) {
    if (sheet->is_heading_short || is_names_above_values(sheet, row)) return true;
    return sheet->rows[row].count == sheet->width && sheet->opts.heading > 0;
}

/* Names, units and a rule, as VizieR answers a query that found nothing. */
static bool is_head_alone(const rille_sheet *sheet) {
    return sheet->row_count == 3 && sheet->rows[2].count > 0 &&
           rille_sheet_take_census(sheet, 1).values == 0;
}

rille_status rille_sheet_drop_titles(rille_sheet *sheet, rille_error *err) {
    while (sheet->row_count > 0 && is_filler(sheet, sheet->row_count - 1) && !is_head_alone(sheet))
        sheet->empty_below += is_empty(sheet, &sheet->rows[--sheet->row_count]);
    int64_t top = 0, full = 0;
    while (top < sheet->row_count && is_filler(sheet, top) &&
           (sheet->opts.heading >= 0 || sheet->rows[top].count > 0))
        sheet->empty_above += is_empty(sheet, &sheet->rows[top++]);
    if (top == sheet->row_count) return RILLE_INVALID(err, "it has no rows");
    rille_sheet_drop_first(sheet, top);
    note_bare_cells(sheet);
    sheet->width = usual_width(sheet);
    if (sheet->opts.heading < 0) return RILLE_OK;
    RILLE_TRY(find_full_row(sheet, &full, err));
    const bool is_headed = is_heading_for_certain(sheet, full);
    for (top = 0; top < full && (is_filler(sheet, top) || is_title(sheet, top, is_headed));) top++;
    sheet->is_heading_short &= top == full;
    sheet->has_titles = top > 0;
    rille_sheet_drop_first(sheet, top);
    note_bare_cells(sheet);
    return RILLE_OK;
}
