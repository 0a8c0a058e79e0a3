/* From a sheet of fields to columns: titles, the heading, the decimal mark, and each column's type.
 */
#include "io/csv_sheet.h"
#include "rille/expr.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef enum { MISSING, NUMBER, BOOLEAN, TEXT } field_kind;

typedef struct {
    const rille_csv_sheet *sheet;
    int64_t first, width; /* the first row of data, and how many columns there are */
    char decimal;
} table;

static bool is_among(const char *field, const char *const *words) {
    while (*words && strcasecmp(field, *words) != 0) words++;
    return *words;
}

static field_kind kind_of(const char *field, char decimal, double *value) {
    static const char *const missing[] = {"", "NA", "N/A", "#N/A", "null", "None", NULL};
    static const char *const booleans[] = {"true", "false", NULL};
    if (rille_text_number(field, decimal, value)) return NUMBER;
    *value = NAN;
    if (is_among(field, missing)) return MISSING;
    *value = *field == 't' || *field == 'T';
    return is_among(field, booleans) ? BOOLEAN : TEXT;
}

/* Text under either decimal mark. */
static bool is_text(const char *field) {
    double value;
    return kind_of(field, '.', &value) == TEXT && kind_of(field, ',', &value) == TEXT;
}

/* Titles are the rows at the top that are text alone, and narrower than the rows that follow. */
static int64_t count_titles(const rille_csv_sheet *sheet) {
    int64_t widest = 0, row = 0;
    for (int64_t k = 0; k < sheet->row_count && k < 64; k++)
        widest = rille_larger(widest, sheet->rows[k].count);
    for (; row + 1 < sheet->row_count && is_text(rille_csv_field(sheet, row, 0)); row++) {
        const rille_csv_row *now = &sheet->rows[row], *next = now + 1;
        const bool next_is_text = is_text(rille_csv_field(sheet, row + 1, next->count - 1));
        if (now->count >= widest || !(next_is_text || (2 * now->count <= widest && widest > 2)))
            break;
    }
    return row;
}

/* A heading has no numbers. A row with numbers, and with text above a number, may be a heading or
 * damaged data. */
static rille_status find_heading(const rille_csv_sheet *sheet, int64_t row, bool *headed,
                                 rille_error *err) {
    int64_t numbers = 0, texts = 0, above_numbers = 0;
    for (int64_t column = 0; column < sheet->rows[row].count; column++) {
        const char *field = rille_csv_field(sheet, row, column);
        const char *below =
            row + 1 < sheet->row_count ? rille_csv_field(sheet, row + 1, column) : "";
        double value;
        texts += is_text(field);
        numbers += rille_text_number(field, '.', &value) || rille_text_number(field, ',', &value);
        above_numbers += is_text(field) && *below && !is_text(below);
    }
    *headed = numbers == 0 && texts > 0;
    if (numbers == 0 || above_numbers == 0 || texts < numbers) return RILLE_OK;
    return RILLE_INVALID(
        err,
        "line %lld has both text and numbers above numbers; correct it, or give the option "
        "heading = true",
        (long long)sheet->rows[row].line);
}

/* 1,234 and 1.234 may each be a fraction or a thousand and more. */
static bool may_be_thousands(const char *field, char mark) {
    field += strspn(field, "+-");
    const size_t lead = strspn(field, "0123456789");
    return lead >= 1 && lead <= 3 && *field != '0' && field[lead] == mark &&
           strlen(field + lead) == 4 && strspn(field + lead + 1, "0123456789") == 3;
}

/* The first number that can be read only one way decides. A point is doubted only between
 * semicolons. */
static rille_status find_decimal(table *data, rille_error *err) {
    const rille_csv_sheet *sheet = data->sheet;
    const char *doubt = NULL;
    int64_t line = 0;
    for (int64_t row = data->first; row < sheet->row_count; row++)
        for (int64_t column = 0; column < data->width; column++) {
            const char *field = rille_csv_field(sheet, row, column), *mark = strpbrk(field, ".,");
            double value;
            RILLE_TRY(rille_interrupt_check(err));
            if (!mark || !rille_text_number(field, *mark, &value)) continue;
            data->decimal = *mark;
            if (!may_be_thousands(field, *mark) || (*mark == '.' && sheet->separator != ';'))
                return RILLE_OK;
            if (!doubt) doubt = field, line = sheet->rows[row].line;
        }
    if (!doubt) data->decimal = '.';
    if (!doubt) return RILLE_OK;
    return RILLE_INVALID(
        err,
        "line %lld: '%s' may be a fraction or thousands; give the option decimal = \".\" or \",\"",
        (long long)line, doubt);
}

static rille_status check_widths(const table *data, rille_error *err) {
    for (int64_t k = data->first; k < data->sheet->row_count; k++) {
        const rille_csv_row *row = &data->sheet->rows[k];
        if (row->count > data->width || row->written < data->width)
            return RILLE_INVALID(err,
                                 "line %lld has %lld fields, but the table has %lld columns; check "
                                 "the options separator, decimal and skip",
                                 (long long)row->line, (long long)row->written,
                                 (long long)data->width);
    }
    return RILLE_OK;
}

static const char *unguarded(const char *field) {
    return field + (field[0] == '\'' && field[1] && strchr(RILLE_CSV_FORMULA_STARTS, field[1]));
}

static rille_status read_texts(const table *data, int64_t column, const char *name,
                               rille_bundle *columns, rille_error *err) {
    rille_item *item;
    RILLE_TRY(
        rille_bundle_add(columns, name, NULL, data->sheet->row_count - data->first, &item, err));
    for (int64_t k = 0; k < item->text_count; k++) {
        const char *field = rille_csv_field(data->sheet, data->first + k, column);
        RILLE_TRY(rille_item_set_text(item, k, unguarded(field), err));
        RILLE_TRY(rille_interrupt_check(err));
    }
    return RILLE_OK;
}

/* Whole numbers that float64 would change stay exact, if the whole column is whole. */
static rille_status keep_whole(const table *data, int64_t column, const char *name,
                               rille_array *array, rille_error *err) {
    bool large = false;
    for (int pass = 0; pass < 2 && (pass == 0 || large); pass++)
        for (int64_t k = 0; k < array->size; k++) {
            const bool is_gap = isnan(((const double *)array->data)[k]);
            if (is_gap && pass == 1)
                return RILLE_INVALID(err,
                                     "line %lld: column '%.40s' has a gap among integers that are "
                                     "too long for float64; list it in the option 'text'",
                                     (long long)data->sheet->rows[data->first + k].line, name);
            if (is_gap) continue;
            char *end;
            errno = 0;
            const char *field = rille_csv_field(data->sheet, data->first + k, column);
            const int64_t whole = strtoll(field, &end, 10);
            if (errno || end == field || *end) return RILLE_OK;
            large |= whole > INT64_C(1) << 53 || whole < -(INT64_C(1) << 53);
            if (pass == 1) ((int64_t *)array->data)[k] = whole;
        }
    if (large) array->dtype = RILLE_INT64;
    return RILLE_OK;
}

/* A column that is at least half numbers is one of numbers, and any other entry in it is a fault.
 */
static rille_status read_column(const table *data, int64_t column, const char *name,
                                rille_bundle *columns, rille_error *err) {
    RILLE_OWNED rille_array *array = NULL, *flags = NULL;
    int64_t counts[TEXT + 1] = {0}, odd = -1;
    RILLE_TRY(rille_array_create_host(
        RILLE_FLOAT64, RILLE_SHAPE(data->sheet->row_count - data->first), &array, err));
    for (int64_t k = 0; k < array->size; k++) {
        const field_kind kind = kind_of(rille_csv_field(data->sheet, data->first + k, column),
                                        data->decimal, (double *)array->data + k);
        RILLE_TRY(rille_interrupt_check(err));
        counts[kind]++;
        if (kind > NUMBER && odd < 0) odd = data->first + k;
    }
    if (counts[BOOLEAN] == array->size && array->size > 0) {
        RILLE_TRY(rille_array_copy(array, RILLE_BOOL, &flags, err));
        return rille_bundle_add(columns, name, flags, 0, NULL, err);
    }
    if (counts[TEXT] + counts[BOOLEAN] > counts[NUMBER])
        return read_texts(data, column, name, columns, err);
    if (odd >= 0)
        return rille_text_blame(
            data->sheet->rows[odd].line,
            RILLE_INVALID(err,
                          "'%.40s' in column '%.40s' is not a number with the decimal mark '%c'; "
                          "correct it, or list the column in the option 'text'",
                          rille_csv_field(data->sheet, odd, column), name, data->decimal),
            err);
    RILLE_TRY(keep_whole(data, column, name, array, err));
    return rille_bundle_add(columns, name, array, 0, NULL, err);
}

static rille_status read_file(const char *path, const rille_csv_opts *opts, rille_bundle *columns,
                              bool *headed, rille_error *err) {
    RILLE_LOCAL_TEXT(text);
    __attribute__((cleanup(rille_csv_sheet_clear))) rille_csv_sheet sheet = {0};
    RILLE_TRY(rille_text_open(path, &text, err));
    RILLE_TRY(rille_csv_sheet_read(&text, opts, &sheet, err));
    if (sheet.row_count == 0) return RILLE_INVALID(err, "it has no rows");
    const int64_t top = opts->heading < 0 ? 0 : count_titles(&sheet);
    *headed = opts->heading > 0;
    if (!opts->heading) RILLE_TRY(find_heading(&sheet, top, headed, err));
    table data = {&sheet, top + *headed, sheet.rows[top].count, opts->decimal};
    for (int64_t row = top; !*headed && row < sheet.row_count; row++)
        if (sheet.rows[row].count <= sheet.rows[top].written)
            data.width = rille_larger(data.width, sheet.rows[row].count);
    RILLE_TRY(check_widths(&data, err));
    if (!data.decimal) RILLE_TRY(find_decimal(&data, err));
    for (int64_t column = 0; column < data.width; column++) {
        char number[24];
        snprintf(number, sizeof number, "%lld", (long long)column + 1);
        const char *name = *headed && *rille_csv_field(&sheet, top, column)
                               ? unguarded(rille_csv_field(&sheet, top, column))
                               : number;
        RILLE_TRY((opts->text && is_among(name, opts->text) ? read_texts : read_column)(
            &data, column, name, columns, err));
    }
    return RILLE_OK;
}

rille_status rille_csv_read(const char *path, const rille_csv_opts *opts, rille_bundle *columns,
                            bool *headed, rille_error *err) {
    return rille_error_about(path, read_file(path, opts, columns, headed, err), err);
}
