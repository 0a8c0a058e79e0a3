/* Rows of totals, which would double every sum. One that is labelled so and does hold the sums is
 * left out. One that only may be such a row is refused, and so is any in a file that Rille 1.0.0
 * may have saved, whose rows are all data. */
#include "io/sheet_steps.h"
#include <string.h>

typedef struct {
    double sum, size; /* of the numbers, and of their magnitudes */
    int64_t count;
} tally;

typedef struct {
    tally all;
    tally group; /* since the last row of totals */
    bool is_text;
} column_tally;

/* By a row's first text. Quotes below a bare name protect that, which is how Rille saves it. A
 * last row that lacks the name which the others have may be a sum too. */
static rille_cell_label label_of(const rille_sheet *sheet, int64_t row, const char **text) {
    const rille_sheet_row *own = &sheet->rows[row];
    for (int64_t column = 0; column < own->count && column < 3; column++) {
        *text = rille_sheet_cell(sheet, own, column);
        if (strchr("+-.0123456789", **text)) continue;
        const char *name = rille_sheet_name(sheet, column);
        const bool is_protected =
            rille_sheet_is_quoted(*text) && *name && !rille_sheet_is_quoted(name);
        return is_protected || **text == '\'' ? RILLE_LABEL_OTHER : rille_cell_summary(*text);
    }
    *text = rille_sheet_cell(sheet, own, 0);
    const bool lacks_name =
        row > 0 && row + 1 == sheet->row_count && !**text && !rille_sheet_is_quoted(*text) &&
        rille_cell_guess(rille_sheet_cell(sheet, own - 1, 0)) == RILLE_CELL_TEXT;
    return lacks_name ? RILLE_LABEL_MAYBE_SUM : RILLE_LABEL_OTHER;
}

static bool number_at(const rille_sheet *sheet, int64_t row, int64_t column, double *value) {
    const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
    return rille_cell_number(cell, sheet->decimal, value) && isfinite(*value);
}

static void add_row(const rille_sheet *sheet, int64_t row, column_tally *columns) {
    for (int64_t column = 0; column < sheet->width && column < sheet->rows[row].count; column++) {
        double value;
        if (!number_at(sheet, row, column, &value)) continue;
        tally *both[] = {&columns[column].all, &columns[column].group};
        for (int k = 0; k < 2; k++)
            *both[k] =
                (tally){both[k]->sum + value, both[k]->size + fabs(value), both[k]->count + 1};
    }
}

/* Spreadsheets sum the numbers that they hold, and save them as rounded as they show them. */
static bool agrees(tally above, double value, rille_cell_label label) {
    const double scale = label == RILLE_LABEL_MAYBE_MEAN ? (double)above.count : 1;
    return above.count >= (label == RILLE_LABEL_TOTAL ? 1 : 2) &&
           fabs(value * scale - above.sum) <= 2e-3 * above.size;
}

typedef struct {
    int64_t numbers, agreeing;
    bool has_proof; /* a number that agrees and is not 0 */
} comparison;

static comparison compare(const rille_sheet *sheet, int64_t row, rille_cell_label label,
                          const column_tally *columns) {
    comparison found = {0};
    for (int64_t column = 0; column < sheet->width && column < sheet->rows[row].count; column++) {
        double value;
        if (columns[column].is_text || !number_at(sheet, row, column, &value) ||
            rille_sheet_says_text(sheet, rille_sheet_cell(sheet, &sheet->rows[row], column)))
            continue;
        const bool is_same = agrees(columns[column].all, value, label) ||
                             agrees(columns[column].group, value, label);
        found.numbers++;
        found.agreeing += is_same;
        found.has_proof |= is_same && value != 0;
    }
    return found;
}

static rille_status refuse_row(const rille_sheet *sheet, int64_t row, const char *side,
                               rille_error *err) {
    const char *text;
    label_of(sheet, row, &text);
    return rille_text_blame(
        sheet->rows[row].line,
        RILLE_INVALID(err, "the row '%.60s' may be data, or sum up the rows %s it; %s", text, side,
                      sheet->is_form ? "remove it, or give it another name"
                                     : "give the option totals = \"keep\" or \"drop\""),
        err);
}

static void note_totals(rille_sheet *sheet, int64_t row, column_tally *columns) {
    if (sheet->totals++ == 0) sheet->totals_line = sheet->rows[row].line;
    for (int64_t column = 0; column < sheet->width && column < sheet->rows[row].written; column++)
        columns[column].group = (tally){0};
}

static rille_status judge_row(const rille_sheet *sheet, int64_t row, const column_tally *columns,
                              bool *is_totals, rille_error *err) {
    const char *text;
    const rille_cell_label label = label_of(sheet, row, &text);
    *is_totals = false;
    if (!label) return RILLE_OK;
    const comparison found = compare(sheet, row, label, columns);
    const bool is_sum = found.has_proof && found.agreeing == found.numbers;
    const bool is_last = row > 0 && row + 1 == sheet->row_count && found.numbers > 0;
    *is_totals = label == RILLE_LABEL_TOTAL ? found.has_proof || is_last
                                            : is_sum || (label == RILLE_LABEL_MARGIN && is_last);
    const bool is_certain = label == RILLE_LABEL_TOTAL && is_sum && !sheet->may_be_saved;
    if (!*is_totals || sheet->opts.totals > 0 || is_certain) return RILLE_OK;
    return refuse_row(sheet, row, "above", err);
}

static rille_status drop_totals_below(rille_sheet *sheet, column_tally *columns, rille_error *err) {
    int64_t kept = 0;
    for (int64_t row = 0; row < sheet->row_count; row++) {
        bool is_totals;
        RILLE_TRY(judge_row(sheet, row, columns, &is_totals, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
        if (!is_totals) {
            add_row(sheet, row, columns);
            sheet->rows[kept++] = sheet->rows[row];
            continue;
        }
        note_totals(sheet, row, columns);
        /* An empty row or a rule sets totals apart. */
        while (kept > 0 && (sheet->rows[kept - 1].count == 0 ||
                            rille_sheet_is_rule(sheet, &sheet->rows[kept - 1])))
            kept--;
        sheet->empty_below = 0;
    }
    sheet->row_count = kept;
    return RILLE_OK;
}

/* Totals above their rows are rarer, so they are left out only on request. The rows that stay are
 * gathered at the end. */
static rille_status drop_totals_above(rille_sheet *sheet, column_tally *columns, rille_error *err) {
    int64_t first_kept = sheet->row_count;
    for (int64_t row = sheet->row_count - 1; row >= 0; row--) {
        const char *text;
        rille_cell_label label = label_of(sheet, row, &text);
        if (label == RILLE_LABEL_TOTAL) label = RILLE_LABEL_MAYBE_SUM; /* of two rows at least */
        const comparison found = label ? compare(sheet, row, label, columns) : (comparison){0};
        RILLE_TRY(rille_interrupt_check(NULL, err));
        if (!found.has_proof || found.agreeing < found.numbers ||
            (label == RILLE_LABEL_MAYBE_MEAN && row > 0)) {
            add_row(sheet, row, columns);
            sheet->rows[--first_kept] = sheet->rows[row];
        } else if (sheet->opts.totals > 0) {
            note_totals(sheet, row, columns);
        } else {
            return refuse_row(sheet, row, "below", err);
        }
    }
    rille_sheet_drop_first(sheet, first_kept);
    return RILLE_OK;
}

rille_status rille_sheet_drop_totals(rille_sheet *sheet, rille_error *err) {
    RILLE_SCRATCH column_tally *columns = NULL;
    const char *text;
    int64_t last = sheet->opts.totals < 0 ? -1 : sheet->row_count - 1;
    for (; last >= 0 && !label_of(sheet, last, &text); last--)
        RILLE_TRY(rille_interrupt_check(NULL, err));
    if (last < 0) return RILLE_OK;
    RILLE_TRY(RILLE_ALLOCATE(sheet->width, &columns, err));
    for (int64_t column = 0; column < sheet->width; column++)
        columns[column].is_text = !sheet->is_form && rille_sheet_is_text(sheet, column);
    RILLE_TRY(drop_totals_below(sheet, columns, err));
    for (int64_t column = 0; column < sheet->width; column++)
        columns[column].all = columns[column].group = (tally){0};
    return drop_totals_above(sheet, columns, err);
}
