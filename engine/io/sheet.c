/* Reading a sheet step by step, its decimal mark, and what the steps ask of its cells. */
#include "io/sheet_steps.h"
#include <ctype.h>
#include <string.h>

enum { ROWS_BELOW = 20 };

bool rille_sheet_says_text(const rille_sheet *sheet, const char *cell) {
    return rille_sheet_is_quoted(cell) && sheet->has_bare_cells && !strchr(cell, ',');
}

rille_cell_kind rille_sheet_kind(const rille_sheet *sheet, const char *cell) {
    return *cell && rille_sheet_says_text(sheet, cell) ? RILLE_CELL_TEXT : rille_cell_guess(cell);
}

bool rille_sheet_has_values_below(const rille_sheet *sheet, int64_t row, int64_t column) {
    int64_t values = 0, texts = 0;
    bool is_marked =
        rille_sheet_says_text(sheet, rille_sheet_cell(sheet, &sheet->rows[row], column));
    for (int64_t k = row + 1; k < sheet->row_count && k <= row + ROWS_BELOW; k++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[k], column);
        const rille_cell_kind kind = rille_sheet_kind(sheet, cell);
        values += kind == RILLE_CELL_NUMBER || kind == RILLE_CELL_BOOLEAN;
        texts += kind == RILLE_CELL_TEXT && (values > 0 || k > row + 2); /* units and rule aside */
        is_marked &= rille_sheet_is_quoted(cell);
    }
    return values > 0 && values >= texts && !is_marked;
}

/* Whether "true" is a mere word, as in the heading true,pred: what stands below is no boolean, or
 * is spelt in other letters beside a name that stands above values. */
static bool is_name_of_column(const rille_sheet *sheet, int64_t row, int64_t column) {
    if (row + 1 == sheet->row_count) return false;
    const rille_sheet_row *own = &sheet->rows[row];
    const char *below = rille_sheet_cell(sheet, own + 1, column);
    const rille_cell_kind kind = rille_sheet_kind(sheet, below);
    if (kind != RILLE_CELL_BOOLEAN) return kind != RILLE_CELL_GAP;
    const int64_t beside = column > 0 ? column - 1 : 1;
    return !islower((unsigned char)*below) !=
               !islower((unsigned char)*rille_sheet_cell(sheet, own, column)) &&
           rille_sheet_kind(sheet, rille_sheet_cell(sheet, own, beside)) == RILLE_CELL_TEXT &&
           rille_sheet_has_values_below(sheet, row, beside);
}

rille_sheet_census rille_sheet_take_census(const rille_sheet *sheet, int64_t row) {
    rille_sheet_census census = {0};
    for (int64_t column = 0; column < sheet->rows[row].count; column++) {
        rille_cell_kind kind =
            rille_sheet_kind(sheet, rille_sheet_cell(sheet, &sheet->rows[row], column));
        if (kind == RILLE_CELL_BOOLEAN && is_name_of_column(sheet, row, column))
            kind = RILLE_CELL_TEXT;
        census.values += kind == RILLE_CELL_NUMBER || kind == RILLE_CELL_BOOLEAN;
        census.texts += kind == RILLE_CELL_TEXT;
        census.above_values +=
            kind == RILLE_CELL_TEXT && rille_sheet_has_values_below(sheet, row, column);
    }
    return census;
}

void rille_sheet_drop_first(rille_sheet *sheet, int64_t count) {
    sheet->row_count -= count;
    if (count > 0)
        memmove(sheet->rows, sheet->rows + count, sheet->row_count * sizeof *sheet->rows);
}

static bool has_name(const rille_sheet *sheet, const char *name) {
    for (int64_t column = 0; column < sheet->width; column++)
        if (strcmp(rille_sheet_name(sheet, column), name) == 0) return true;
    return false;
}

const char *rille_sheet_label(const rille_sheet *sheet, int64_t column, rille_phrase *room) {
    const char *name = rille_sheet_name(sheet, column);
    if (*name) return rille_sheet_unguard(sheet, name);
    if (column == 0 && rille_sheet_has_row_names(sheet))
        return has_name(sheet, "index") ? "row" : "index";
    snprintf(room->text, sizeof room->text, "%lld", (long long)column + 1);
    return room->text;
}

bool rille_sheet_is_listed(const rille_sheet *sheet, int64_t column, const char *const *names) {
    rille_phrase room;
    for (; names && *names; names++)
        if (strcasecmp(*names, rille_sheet_label(sheet, column, &room)) == 0) return true;
    return false;
}

/* Every cell is quoted, but for R's NA, and some of the quotes were not needed. */
bool rille_sheet_is_text(const rille_sheet *sheet, int64_t column) {
    if (rille_sheet_is_listed(sheet, column, sheet->opts.text)) return true;
    if (sheet->is_declared || rille_sheet_is_listed(sheet, column, sheet->opts.numbers))
        return false;
    bool has_quotes = false,
         is_meant = rille_sheet_says_text(sheet, rille_sheet_name(sheet, column));
    for (int64_t row = 0; row < sheet->row_count; row++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
        if (!rille_sheet_is_quoted(cell) &&
            (sheet->has_bare_text || rille_cell_guess(cell) != RILLE_CELL_GAP))
            return false;
        has_quotes |= rille_sheet_is_quoted(cell);
        is_meant |= rille_sheet_says_text(sheet, cell);
    }
    return has_quotes && is_meant;
}

/* A column without a name counts only if some row fills it. */
static void settle_width(rille_sheet *sheet) {
    const rille_sheet_row *top = sheet->heading.written ? &sheet->heading : &sheet->rows[0];
    const int64_t room = top->written + sheet->is_heading_short;
    sheet->width = rille_larger(1, top->count + sheet->is_heading_short);
    for (int64_t row = 0; row < sheet->row_count; row++)
        if (sheet->rows[row].count <= room)
            sheet->width = rille_larger(sheet->width, sheet->rows[row].count);
}

rille_status rille_sheet_check_width(const rille_sheet *sheet, const rille_sheet_row *row,
                                     rille_error *err) {
    if (row->count <= sheet->width && row->written >= sheet->width) return RILLE_OK;
    const bool is_below_top = row - sheet->rows <= 1;
    return RILLE_INVALID(
        err,
        "line %d has %d fields, but the table has %lld columns; correct it, or put # before it%s",
        row->line, row->written, (long long)sheet->width,
        is_below_top && !sheet->is_form
            ? ". If the lines above it are at fault, give the option skip, separator or decimal"
            : "");
}

typedef struct {
    char mark;         /* of a number that can be read in one way only, or 0 */
    bool is_firm;      /* that number was not quoted */
    const char *doubt; /* the first that can be read in both */
    int line;          /* of that one */
} evidence;

static void weigh_cell(const rille_sheet *sheet, const rille_sheet_row *row, const char *cell,
                       evidence *found) {
    double value;
    if (rille_cell_is_address(cell)) return;
    const bool fits_point = rille_cell_number(cell, '.', &value);
    const bool fits_comma = rille_cell_number(cell, ',', &value);
    const bool has_comma = strchr(cell, ','), is_bare = !rille_sheet_is_quoted(cell);
    if (fits_point && fits_comma && !(sheet->separator == ',' && is_bare)) {
        if (!strpbrk(cell, ".,") || (found->doubt && (!has_comma || strchr(found->doubt, ','))))
            return;
        found->doubt = cell, found->line = row->line;
    } else if (fits_point || (fits_comma && (has_comma || sheet->separator == ';'))) {
        if (!found->mark || is_bare) found->mark = fits_point ? '.' : ',';
        found->is_firm = is_bare;
    }
}

/* Whether a column has whole numbers below 1000 beside such as 1.013, as a German spreadsheet would
 * spell 998 and 1013. Fractions would be far smaller than the rest, or have no idle zero. */
static bool may_group_with_points(const rille_sheet *sheet, int64_t column) {
    bool has_whole = false, has_hundreds = false, has_groups = false, has_idle_zero = false;
    for (int64_t row = 0; row < sheet->row_count; row++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
        const size_t digits = strlen(cell + (*cell == '-'));
        if (rille_cell_is_whole(cell)) {
            if (digits > 3) return false;
            has_whole |= *cell != '0', has_hundreds |= digits == 3;
        } else if (rille_cell_may_be_thousands(cell)) {
            has_groups = true, has_idle_zero |= cell[strlen(cell) - 1] == '0';
        }
    }
    return has_groups && ((has_hundreds && sheet->heading.written) || (has_whole && has_idle_zero));
}

/* Spreadsheets save no blanks between columns, and no such groups between commas. */
static bool is_point_in_doubt(const rille_sheet *sheet) {
    if (sheet->separator == ';') return true;
    if (sheet->is_form || (sheet->separator != '\t' && sheet->width > 1)) return false;
    for (int64_t column = 0; column < sheet->width; column++)
        if (may_group_with_points(sheet, column) && !rille_sheet_is_text(sheet, column))
            return true;
    return false;
}

/* The first number that can be read in only one way decides. Away from semicolons, 1.250 is a
 * fraction unless something speaks against that. */
static rille_status find_decimal(rille_sheet *sheet, rille_error *err) {
    evidence found = {0};
    for (int64_t column = 0; column < sheet->width && !found.is_firm; column++) {
        if (!sheet->is_form && rille_sheet_is_text(sheet, column)) continue;
        for (int64_t row = 0; row < sheet->row_count && !found.is_firm; row++) {
            const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
            if (strpbrk(cell, sheet->separator == ';' ? "., " : ".,"))
                weigh_cell(sheet, &sheet->rows[row], cell, &found);
            RILLE_TRY(rille_interrupt_check(NULL, err));
        }
    }
    sheet->decimal = found.mark == ',' ? ',' : '.';
    if (!found.doubt) return RILLE_OK;
    const bool is_usual_point = !strchr(found.doubt, ',') &&
                                (found.mark ? sheet->separator != ';' : !is_point_in_doubt(sheet));
    /* A quoted number may be mere text, and so says nothing of a bare one. */
    const bool is_decided = found.is_firm || (found.mark && rille_sheet_is_quoted(found.doubt));
    if (is_usual_point ? found.mark != ',' : is_decided) return RILLE_OK;
    return RILLE_INVALID(err, "line %d: '%s' may be a fraction or thousands; %s", found.line,
                         found.doubt,
                         sheet->is_form ? "write it with a fourth decimal, or without its mark"
                                        : "give the option decimal = \".\" or \",\"");
}

/* Text that was copied from a web page may have these between its columns. */
static rille_status check_hard_spaces(const rille_sheet *sheet, rille_error *err) {
    const rille_sheet_row *last = &sheet->rows[sheet->row_count - 1];
    const char *cell = rille_sheet_cell(sheet, last, 0), *space = strstr(cell, "\u00A0");
    if (last->written > 1 || !space || rille_sheet_is_quoted(cell) || sheet->opts.separator ||
        !strpbrk(space, "0123456789") || rille_cell_guess(cell) == RILLE_CELL_NUMBER)
        return RILLE_OK;
    return RILLE_INVALID(err, "line %d has no-break spaces; replace them with blanks", last->line);
}

/* Rows are checked before columns are walked, so that a few wide rows cannot make that slow. */
static rille_status check_widths(const rille_sheet *sheet, rille_error *err) {
    if (sheet->is_form && sheet->width > RILLE_SHEET_FORM_COLUMNS)
        return RILLE_INVALID(err, "it has more than %d columns", RILLE_SHEET_FORM_COLUMNS);
    for (int64_t k = 0; k < sheet->row_count && !sheet->is_form; k++)
        if (k + 2 != sheet->row_count || sheet->is_declared ||
            !rille_sheet_is_rule(sheet, &sheet->rows[k])) /* above totals */
            RILLE_TRY(rille_sheet_check_width(sheet, &sheet->rows[k], err));
    return RILLE_OK;
}

rille_status rille_sheet_read(const char *path, rille_sheet *sheet, rille_error *err) {
    RILLE_TRY(rille_sheet_load(path, sheet, err));
    RILLE_TRY(rille_sheet_cut(sheet, err));
    if (sheet->is_declared) {
        sheet->width = sheet->heading.written, sheet->decimal = '.';
        return check_widths(sheet, err);
    }
    RILLE_TRY(rille_sheet_drop_titles(sheet, err));
    RILLE_TRY(check_hard_spaces(sheet, err));
    RILLE_TRY(rille_sheet_find_heading(sheet, err));
    settle_width(sheet);
    RILLE_TRY(check_widths(sheet, err));
    sheet->decimal = sheet->opts.decimal;
    if (!sheet->decimal) RILLE_TRY(find_decimal(sheet, err));
    RILLE_TRY(rille_sheet_drop_totals(sheet, err));
    return sheet->is_form ? RILLE_OK : rille_sheet_settle_empty_rows(sheet, err);
}

void rille_sheet_clear(rille_sheet *sheet) {
    rille_text_close(&sheet->file);
    RILLE_FREE(sheet->source, sheet->text, sheet->cells, sheet->rows);
}
