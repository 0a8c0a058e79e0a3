/* From a sheet to columns, each of the type that its cells spell. */
#include "io/bundle.h"
#include "io/sheet.h"
#include "rille/expr.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const rille_sheet *sheet;
    int64_t place;
    const char *name;
    bool is_forced; /* the option `numbers` lists it */
} column;

static const char *cell_of(const column *own, int64_t row) {
    return rille_sheet_cell(own->sheet, &own->sheet->rows[row], own->place);
}

static rille_status refuse_cell(const column *own, int64_t row, const char *fault, const char *cure,
                                rille_error *err) {
    return rille_text_blame(own->sheet->rows[row].line,
                            RILLE_INVALID(err, "'%.40s' in column '%.40s' %s; %s",
                                          cell_of(own, row), own->name, fault, cure),
                            err);
}

static rille_status add_texts(const column *own, rille_bundle *columns, rille_error *err) {
    rille_item *item;
    RILLE_TRY(rille_bundle_add(columns, own->name, NULL, own->sheet->row_count, &item, err));
    for (int64_t row = 0; row < item->text_count; row++) {
        const char *cell = cell_of(own, row);
        cell += rille_cell_is_guarded(cell, rille_sheet_is_quoted(cell));
        RILLE_TRY(rille_item_set_text(item, row, cell, err));
        RILLE_TRY(rille_interrupt_check(err));
    }
    return RILLE_OK;
}

/* What the cells of a column are. Each row is the first of its sort, or -1. */
typedef struct {
    int64_t kinds[RILLE_CELL_TEXT + 1]; /* NaN counts as a gap */
    int64_t odd_row;                    /* neither a number nor a gap */
    int64_t thousands_row;              /* 1,250, read as more than a thousand */
    int64_t stand_ins;                  /* texts that stand for numbers */
    int64_t other_marks;                /* numbers, but for their decimal mark */
    bool has_fraction, has_sure_groups; /* as 1.5 and 1,250.5 */
    bool has_leading_zero, has_other_than_digits;
} census;

/* A placeholder such as "-" or #DIV/0!, or a number in a dress such as (1.5), 12% or <0.1. */
static bool stands_for_number(const char *cell) {
    const size_t length = strlen(cell);
    if (*cell == '#') return !rille_text_is_comment(cell);
    if (strspn(cell, "-.?*") == length) return true;
    return strspn(cell, "0123456789.,-()%$€£<> ") == length &&
           (strpbrk(cell, "(%$€£<>") || cell[length - 1] == '-');
}

static void count_text(const column *own, const char *cell, census *found) {
    const char other_mark = own->sheet->decimal == '.' ? ',' : '.';
    const bool may_be_list = own->sheet->separator == ',' && other_mark == ','; /* "1,2" */
    found->stand_ins += stands_for_number(cell);
    found->other_marks += !may_be_list && rille_text_number(cell, other_mark, &(double){0});
}

static void count_number(const column *own, int64_t row, census *found) {
    const char *cell = cell_of(own, row);
    const char *stop = cell + strspn(cell, "0123456789");
    found->has_leading_zero |= cell[0] == '0' && cell[1];
    found->has_other_than_digits |= *stop != '\0';
    if (!strchr(stop, own->sheet->decimal == '.' ? ',' : '.'))
        found->has_fraction |= strchr(stop, own->sheet->decimal) != NULL;
    else if (!rille_cell_may_be_thousands(cell))
        found->has_sure_groups = true;
    else if (found->thousands_row < 0)
        found->thousands_row = row;
}

static rille_status read_cells(const column *own, double *values, census *found, rille_error *err) {
    *found = (census){.odd_row = -1, .thousands_row = -1};
    for (int64_t row = 0; row < own->sheet->row_count; row++) {
        rille_cell_kind kind =
            rille_cell_read(cell_of(own, row), own->sheet->decimal, &values[row]);
        if (isnan(values[row])) kind = RILLE_CELL_GAP;
        found->kinds[kind]++;
        if (kind == RILLE_CELL_NUMBER) count_number(own, row, found);
        if (kind == RILLE_CELL_TEXT) count_text(own, cell_of(own, row), found);
        if (kind > RILLE_CELL_NUMBER && found->odd_row < 0) found->odd_row = row;
        RILLE_TRY(rille_interrupt_check(err));
    }
    return RILLE_OK;
}

/* A column is one of numbers if at least half of it is, or if the rest only stands for numbers.
 * But no program pads a number to 007 unless it is a code. */
static bool is_text(const column *own, const census *found) {
    const int64_t numbers = found->kinds[RILLE_CELL_NUMBER];
    const int64_t others = found->kinds[RILLE_CELL_TEXT] + found->kinds[RILLE_CELL_BOOLEAN];
    if (own->is_forced) return false;
    if (found->has_leading_zero && !found->has_other_than_digits && own->sheet->heading.written)
        return true;
    return others > numbers && others > found->other_marks + (numbers > 0 ? found->stand_ins : 0);
}

static rille_status refuse_odd_cell(const column *own, int64_t row, rille_error *err) {
    const rille_sheet *sheet = own->sheet;
    const bool may_be_unit = row == 0 && sheet->heading.written && !sheet->is_heading_comment &&
                             !sheet->units.written && !strpbrk(cell_of(own, 0), "0123456789");
    return refuse_cell(own, row,
                       sheet->decimal == ',' ? "is not a number with a decimal comma"
                                             : "is not a number",
                       may_be_unit ? "correct it, list the column in the option 'text', or give "
                                     "units = true if that row holds units"
                                   : "correct it, or list the column in the option 'text'",
                       err);
}

typedef struct {
    bool is_whole;
    bool fits;       /* in int64 */
    bool is_rounded; /* by float64 */
    int64_t value;
} integer;

static integer integer_at(const column *own, int64_t row, double as_read) {
    rille_phrase room, back;
    const char *plain = rille_cell_ungroup(cell_of(own, row), own->sheet->decimal, &room);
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
static rille_status keep_integers(const column *own, rille_array *array, rille_error *err) {
    const double *values = (const double *)array->data;
    bool is_large = false, all_fit = true;
    int64_t rounded_row = -1;
    for (int64_t row = 0; row < array->size; row++) is_large |= fabs(values[row]) >= 0x1p53;
    if (!is_large) return RILLE_OK;
    for (int64_t row = 0; row < array->size; row++) {
        const integer found = integer_at(own, row, values[row]);
        all_fit &= found.fits;
        if (found.is_rounded && rounded_row < 0) rounded_row = row;
        RILLE_TRY(rille_interrupt_check(err));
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

static rille_status add_column(const column *own, rille_bundle *columns, rille_error *err) {
    RILLE_OWNED rille_array *array = NULL, *flags = NULL;
    const rille_sheet *sheet = own->sheet;
    if (rille_sheet_is_text(sheet, own->place)) return add_texts(own, columns, err);
    census found;
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(sheet->row_count), &array, err));
    RILLE_TRY(read_cells(own, (double *)array->data, &found, err));
    const int64_t booleans = found.kinds[RILLE_CELL_BOOLEAN], gaps = found.kinds[RILLE_CELL_GAP];
    if (booleans > 0 && booleans + gaps == array->size) { /* only numbers have a NaN for gaps */
        if (gaps == 0) RILLE_TRY(rille_array_copy(array, RILLE_BOOL, &flags, err));
        return rille_bundle_add(columns, own->name, gaps == 0 ? flags : array, 0, NULL, err);
    }
    if (is_text(own, &found)) return add_texts(own, columns, err);
    if (found.odd_row >= 0) return refuse_odd_cell(own, found.odd_row, err);
    if (found.thousands_row >= 0 && found.has_fraction && !found.has_sure_groups &&
        !sheet->opts.decimal)
        return refuse_cell(own, found.thousands_row,
                           "may be thousands, or a fraction with the wrong mark",
                           sheet->decimal == '.' ? "correct it, or give the option decimal = \".\""
                                                 : "correct it, or give the option decimal = \",\"",
                           err);
    RILLE_TRY(keep_integers(own, array, err));
    return rille_bundle_add(columns, own->name, array, 0, NULL, err);
}

/* A table that is drawn with bars has nothing before the first. */
static bool starts_with_border(const rille_sheet *sheet) {
    bool is_border = sheet->separator == '|' && sheet->width > 1 && !*rille_sheet_name(sheet, 0);
    for (int64_t row = 0; row < sheet->row_count && is_border; row++)
        is_border = !*rille_sheet_cell(sheet, &sheet->rows[row], 0);
    return is_border;
}

static rille_status add_unit(const column *own, rille_bundle *units, rille_error *err) {
    const rille_sheet *sheet = own->sheet;
    const char *unit = rille_sheet_cell(sheet, &sheet->units, own->place);
    rille_item *item;
    if (!units || !*unit) return RILLE_OK;
    RILLE_TRY(rille_bundle_add(units, own->name, NULL, 1, &item, err));
    item->one_text = true;
    return rille_item_set_text(item, 0, unit, err);
}

static rille_status read_file(const char *path, const rille_csv_opts *opts, rille_bundle *columns,
                              bool *headed, rille_error *err) {
    __attribute__((cleanup(rille_sheet_clear))) rille_sheet sheet = {*opts};
    RILLE_TRY(rille_sheet_read(path, &sheet, err));
    *headed = sheet.heading.written > 0;
    for (int64_t place = starts_with_border(&sheet); place < sheet.width; place++) {
        rille_phrase room;
        const column own = {&sheet, place, rille_sheet_label(&sheet, place, &room),
                            rille_sheet_is_listed(&sheet, place, opts->numbers)};
        RILLE_TRY(add_column(&own, columns, err));
        RILLE_TRY(add_unit(&own, opts->found_units, err));
    }
    return RILLE_OK;
}

rille_status rille_csv_read(const char *path, const rille_csv_opts *opts, rille_bundle *columns,
                            bool *headed, rille_error *err) {
    return rille_error_about(path, read_file(path, opts, columns, headed, err), err);
}
