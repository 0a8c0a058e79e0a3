/* From a sheet to columns, each of the type that its cells spell. */
#include "io/csv_column.h"
#include "rille/expr.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static rille_status refuse_cell(const rille_csv_column *own, int64_t row, const char *fault,
                                const char *cure, rille_error *err) {
    return rille_text_blame(own->sheet->rows[row].line,
                            RILLE_INVALID(err, "'%.40s' in column '%.40s' %s; %s",
                                          rille_csv_cell(own, row), own->name, fault, cure),
                            err);
}

rille_status rille_csv_add_texts(const rille_csv_column *own, rille_bundle *columns,
                                 rille_error *err) {
    rille_item *item;
    RILLE_TRY(rille_bundle_add(columns, own->name, NULL, own->sheet->row_count, &item, err));
    for (int64_t row = 0; row < item->text_count; row++) {
        const char *cell = rille_sheet_unguard(own->sheet, rille_csv_cell(own, row));
        RILLE_TRY(rille_item_set_text(item, row, cell, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}

/* A placeholder such as "-" or #DIV/0!, or a number in a dress such as (1.5), 12% or <0.1. */
static bool stands_for_number(const char *cell) {
    const size_t length = strlen(cell);
    if (*cell == '#') return !rille_text_is_comment(cell);
    if (strspn(cell, "-.?*") == length) return true;
    return strspn(cell, "0123456789.,-()%$€£<> ") == length &&
           (strpbrk(cell, "(%$€£<>") || cell[length - 1] == '-');
}

static void count_text(const rille_csv_column *own, const char *cell, rille_csv_census *found) {
    const char other_mark = own->sheet->decimal == '.' ? ',' : '.';
    const bool may_be_list = own->sheet->separator == ',' && other_mark == ','; /* "1,2" */
    found->stand_ins += stands_for_number(cell);
    found->other_marks += !may_be_list && rille_text_number(cell, other_mark, &(double){0});
}

/* No program spells a number so, but the wells of a plate are named so. */
static bool is_code(const char *cell) {
    const char *letter = cell + strspn(cell, "0123456789");
    return letter > cell && *letter == 'E' && isdigit((unsigned char)letter[1]) &&
           rille_cell_is_whole(letter + 1);
}

static void count_number(const rille_csv_column *own, int64_t row, rille_csv_census *found) {
    const char *cell = rille_csv_cell(own, row);
    const char *stop = cell + strspn(cell, "0123456789");
    found->has_leading_zero |= cell[0] == '0' && cell[1];
    found->has_other_than_digits |= *stop != '\0';
    found->codes += is_code(cell);
    found->addresses += own->sheet->decimal == ',' && rille_cell_is_address(cell);
    if (rille_sheet_is_quoted(cell) && strpbrk(cell, ", ") && found->quoted++ == 0)
        found->quoted_row = row;
    if (!strchr(stop, own->sheet->decimal == '.' ? ',' : '.'))
        found->has_fraction |= strchr(stop, own->sheet->decimal) != NULL;
    else if (!rille_cell_may_be_thousands(cell))
        found->has_sure_groups = true;
    else if (found->thousands_row < 0)
        found->thousands_row = row;
}

rille_status rille_csv_read_cells(const rille_csv_column *own, double *values,
                                  rille_csv_census *found, rille_error *err) {
    *found = (rille_csv_census){.odd_row = -1, .thousands_row = -1};
    for (int64_t row = 0; row < own->sheet->row_count; row++) {
        rille_cell_kind kind =
            rille_cell_read(rille_csv_cell(own, row), own->sheet->decimal, &values[row]);
        if (isnan(values[row])) kind = RILLE_CELL_GAP;
        found->kinds[kind]++;
        if (kind == RILLE_CELL_NUMBER) count_number(own, row, found);
        if (kind == RILLE_CELL_TEXT) count_text(own, rille_csv_cell(own, row), found);
        if (kind > RILLE_CELL_NUMBER && found->odd_row < 0) found->odd_row = row;
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}

/* A column is one of numbers if at least half of it is, or if the rest only stands for numbers.
 * But no program pads a number to 007 unless it is a code. */
static bool is_text(const rille_csv_column *own, const rille_csv_census *found) {
    const int64_t numbers = found->kinds[RILLE_CELL_NUMBER];
    const int64_t others = found->kinds[RILLE_CELL_TEXT] + found->kinds[RILLE_CELL_BOOLEAN];
    if (own->is_forced) return false;
    if (found->has_leading_zero && !found->has_other_than_digits && own->sheet->heading.written)
        return true;
    if (numbers > 0 &&
        (numbers == found->addresses || (numbers == found->codes && others > found->stand_ins)))
        return true;
    return others > numbers && others > found->other_marks + (numbers > 0 ? found->stand_ins : 0);
}

rille_status rille_csv_refuse_odd_cell(const rille_csv_column *own, int64_t row, rille_error *err) {
    const rille_sheet *sheet = own->sheet;
    const bool may_be_unit = row == 0 && sheet->heading.written && !sheet->is_heading_comment &&
                             !sheet->units.written &&
                             !strpbrk(rille_csv_cell(own, 0), "0123456789");
    return refuse_cell(own, row,
                       sheet->decimal == ',' ? "is not a number with a decimal comma"
                                             : "is not a number",
                       may_be_unit ? "correct it, list the column in the option 'text', or give "
                                     "units = true if that row holds units"
                                   : "correct it, or list the column in the option 'text'",
                       err);
}

/* Numbers that pandas or Rille 1.0.0 may have written as text. */
static rille_status check_for_text(const rille_csv_column *own, const rille_csv_census *found,
                                   rille_error *err) {
    const int64_t numbers = found->kinds[RILLE_CELL_NUMBER];
    if (own->is_forced) return RILLE_OK;
    if (numbers > 0 && numbers == found->codes && own->sheet->heading.written) {
        int64_t row = 0;
        while (!is_code(rille_csv_cell(own, row))) row++;
        return refuse_cell(own, row, "may be a number or a name",
                           "list the column in the option 'numbers' or 'text'", err);
    }
    const bool may_be_saved = own->sheet->may_be_saved && 2 * found->quoted > numbers;
    const bool may_be_lists =
        own->may_hold_lists && !(found->has_fraction && own->sheet->decimal == '.');
    if (found->quoted == 0 || own->sheet->opts.decimal || !(may_be_lists || may_be_saved))
        return RILLE_OK;
    return refuse_cell(
        own, found->quoted_row, "may be a number or text",
        own->sheet->decimal == '.'
            ? "give the option decimal = \".\", or list the column in the option 'text'"
            : "give the option decimal = \",\", or list the column in the option 'text'",
        err);
}

typedef struct {
    bool is_whole;
    bool fits;       /* in int64 */
    bool is_rounded; /* by float64 */
    int64_t value;
} integer;

static integer integer_at(const rille_csv_column *own, int64_t row, double as_read) {
    rille_phrase room, back;
    const char *plain = rille_cell_ungroup(rille_csv_cell(own, row), own->sheet->decimal, &room);
    if (!rille_cell_is_whole(plain)) return (integer){0};
    errno = 0;
    integer found = {true, .value = strtoll(plain, NULL, 10)};
    found.fits = errno == 0;
    if (fabs(as_read) < 0x1p53) return found;
    snprintf(back.text, sizeof back.text, "%.0f", fabs(as_read));
    found.is_rounded = strcmp(back.text, plain + strspn(plain, "+-0")) != 0;
    return found;
}

/* From 2^53 on, float64 has holes between integers. A column that reaches there becomes int64; if
 * it cannot, none of its integers may be rounded. */
rille_status rille_csv_keep_integers(const rille_csv_column *own, rille_array *array,
                                     rille_error *err) {
    const double *values = (const double *)array->data;
    bool is_large = false, all_fit = true;
    int64_t rounded_row = -1;
    for (int64_t row = 0; row < array->size; row++) is_large |= fabs(values[row]) >= 0x1p53;
    if (!is_large) return RILLE_OK;
    for (int64_t row = 0; row < array->size; row++) {
        const integer found = integer_at(own, row, values[row]);
        all_fit &= found.fits;
        if (found.is_rounded && rounded_row < 0) rounded_row = row;
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    if (!all_fit && (rounded_row < 0 || own->is_forced)) return RILLE_OK;
    if (!all_fit)
        return refuse_cell(
            own, rounded_row,
            "is too long for float64, and the column has a gap or a number that int64 cannot hold",
            "list it in the option 'text', or in 'numbers' to have it rounded", err);
    for (int64_t row = 0; row < array->size; row++) {
        const int64_t value = integer_at(own, row, 0).value;
        memcpy(array->data + row * sizeof value, &value, sizeof value);
    }
    array->dtype = RILLE_INT64;
    return RILLE_OK;
}

static rille_status add_column(const rille_csv_column *own, rille_bundle *columns,
                               rille_error *err) {
    RILLE_OWNED rille_array *array = NULL, *flags = NULL;
    const rille_sheet *sheet = own->sheet;
    if (rille_sheet_is_text(sheet, own->place)) return rille_csv_add_texts(own, columns, err);
    const char *type = rille_sheet_cell(sheet, &sheet->types, own->place);
    if (*type && !own->is_forced) return rille_csv_add_declared(own, type, columns, err);
    if (rille_csv_holds_complex(own))
        return rille_csv_add_complex(own, RILLE_COMPLEX128, columns, err);
    rille_csv_census found;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(sheet->row_count), &array, err));
    RILLE_TRY(rille_csv_read_cells(own, (double *)array->data, &found, err));
    const int64_t booleans = found.kinds[RILLE_CELL_BOOLEAN], gaps = found.kinds[RILLE_CELL_GAP];
    if (booleans > 0 && booleans + gaps == array->size) { /* only numbers have a NaN for gaps */
        if (gaps == 0) RILLE_TRY(rille_array_copy(array, RILLE_BOOL, &flags, err));
        return rille_bundle_add(columns, own->name, gaps == 0 ? flags : array, 0, NULL, err);
    }
    if (is_text(own, &found)) return rille_csv_add_texts(own, columns, err);
    if (found.odd_row >= 0) return rille_csv_refuse_odd_cell(own, found.odd_row, err);
    if (found.thousands_row >= 0 && found.has_fraction && !found.has_sure_groups &&
        !sheet->opts.decimal)
        return refuse_cell(own, found.thousands_row,
                           "may be thousands, or a fraction with the wrong mark",
                           sheet->decimal == '.' ? "correct it, or give the option decimal = \".\""
                                                 : "correct it, or give the option decimal = \",\"",
                           err);
    RILLE_TRY(check_for_text(own, &found, err));
    RILLE_TRY(rille_csv_keep_integers(own, array, err));
    return rille_bundle_add(columns, own->name, array, 0, NULL, err);
}

/* A table that is drawn with bars has nothing before the first. */
static bool starts_with_border(const rille_sheet *sheet) {
    bool is_border = sheet->separator == '|' && sheet->width > 1 && !*rille_sheet_name(sheet, 0);
    for (int64_t row = 0; row < sheet->row_count && is_border; row++)
        is_border = !*rille_sheet_cell(sheet, &sheet->rows[row], 0);
    return is_border;
}

static rille_status add_unit(const rille_csv_column *own, rille_bundle *units, rille_error *err) {
    const rille_sheet *sheet = own->sheet;
    const char *unit = rille_sheet_cell(sheet, &sheet->units, own->place);
    rille_item *item;
    if (!units || !*unit) return RILLE_OK;
    RILLE_TRY(rille_bundle_add(units, own->name, NULL, 1, &item, err));
    item->one_text = true;
    return rille_item_set_text(item, 0, unit, err);
}

/* Small whole numbers with commas between, in quotes: "1,2" or "100,200", but not "1,05". */
static bool may_be_list(const char *cell) {
    if (!rille_sheet_is_quoted(cell)) return false;
    for (;; cell++) {
        cell += *cell == '-';
        const size_t digits = strspn(cell, "0123456789");
        if (digits == 0 || digits > 5 || (digits > 1 && *cell == '0')) return false;
        cell += digits;
        if (*cell != ',') return !*cell;
    }
}

/* pandas quotes such text just as a spreadsheet quotes a number with a comma. */
static bool may_hold_lists(const rille_sheet *sheet) {
    if (!strchr(sheet->source, '"') || rille_sheet_is_from_spreadsheet(sheet)) return false;
    for (int64_t row = 0; row < sheet->row_count; row++)
        for (int64_t place = 0; place < sheet->width; place++) {
            const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], place);
            if (strchr(cell, ',') && !may_be_list(cell) &&
                rille_cell_number(cell, sheet->decimal, &(double){0}))
                return false;
        }
    return true;
}

static rille_status read_file(const char *path, const rille_csv_opts *opts, rille_bundle *columns,
                              bool *headed, rille_error *err) {
    __attribute__((cleanup(rille_sheet_clear))) rille_sheet sheet = {*opts};
    RILLE_TRY(rille_sheet_read(path, &sheet, err));
    *headed = sheet.heading.written > 0;
    if (opts->notes)
        *opts->notes = (rille_csv_notes){sheet.row_count > 0 ? sheet.rows[0].line : 0, sheet.totals,
                                         sheet.totals_line};
    const bool has_lists = may_hold_lists(&sheet);
    for (int64_t place = starts_with_border(&sheet); place < sheet.width; place++) {
        rille_phrase room;
        const rille_csv_column own = {&sheet, place, rille_sheet_label(&sheet, place, &room),
                                      rille_sheet_is_listed(&sheet, place, opts->numbers),
                                      has_lists};
        RILLE_TRY(add_column(&own, columns, err));
        RILLE_TRY(add_unit(&own, opts->found_units, err));
    }
    return RILLE_OK;
}

rille_status rille_csv_read(const char *path, const rille_csv_opts *opts, rille_bundle *columns,
                            bool *headed, rille_error *err) {
    return rille_error_about(path, read_file(path, opts, columns, headed, err), err);
}
