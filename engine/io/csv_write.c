/* Writing columns as CSV, so that they load back as they were.
 *
 * Text that spells a number or a gap is quoted, with its whole column, as R does it. Quotes say
 * nothing in a file where all is quoted, or round a comma; only there an apostrophe is put first.
 */
#include "io/bundle.h"
#include "io/sheet_cells.h"
#include <ctype.h>
#include <string.h>

typedef struct {
    const rille_bundle *columns;
    rille_csv_opts opts;
} content;

typedef struct {
    bool quotes_name, guards_name;
    bool quotes_all;    /* of a column of text */
    bool guards_values; /* those that spell numbers or gaps */
    bool guards_labels; /* those such as "Total" */
    bool pads;          /* 1.125 gets a further zero, so that it cannot be taken for thousands */
} column_style;

static bool spells_value(const char *text) {
    return rille_cell_guess(text) != RILLE_CELL_TEXT || rille_cell_number(text, ',', &(double){0});
}

/* A sign before a quantity, as in -12:30:00 or +05d30m, starts nothing that could run. */
static bool may_run(const char *text) {
    if (!*text || !strchr(RILLE_FORMULA_LEADS, *text)) return false;
    if (*text != '+' && *text != '-') return true;
    const bool is_quantity =
        isdigit((unsigned char)text[1]) && !text[1 + strspn(text + 1, "0123456789:., dhms%'\"°′″")];
    return !is_quantity && text[strspn(text, "+-")] && rille_cell_guess(text) != RILLE_CELL_NUMBER;
}

/* Whether bare text could be taken for several cells, or for anything but a name or a value. */
static bool needs_quotes(const char *text, char separator, bool allows_blanks) {
    const size_t length = strlen(text);
    return length == 0 || strpbrk(text, "\",;|#\t\r\n\x1A") || strchr(text, separator) ||
           (allows_blanks ? *text == ' ' || text[length - 1] == ' ' : strchr(text, ' ') != NULL) ||
           strchr("'([%!/", *text) || strncmp(text, "\uFEFF", 3) == 0 ||
           strncmp(text, "sep=", 4) == 0 || strstr(text, "\u00A0") || may_run(text) ||
           spells_value(text) || rille_cell_is_rule(text);
}

static void write_text(FILE *file, const char *text, bool quotes, bool guards) {
    guards |= may_run(text) || rille_cell_is_guarded(text, true);
    if (quotes || guards) fputs(guards ? "\"'" : "\"", file);
    for (; *text; text++) {
        if (*text == '"') fputc('"', file);
        fputc(*text, file);
    }
    if (quotes || guards) fputc('"', file);
}

static rille_phrase spell_real(double value, bool is_single) {
    rille_phrase out = rille_cell_spell(value, is_single);
    if (fabs(value) >= 0x1p53 && rille_cell_is_whole(out.text)) /* it would load as int64 */
        snprintf(out.text, sizeof out.text, "%.16e", value);
    return out;
}

static rille_scalar value_at(const rille_array *host, int64_t row) {
    return rille_scalar_load(host->dtype, host->data + row * rille_dtype_size(host->dtype));
}

static rille_phrase spell_value(const rille_array *host, int64_t row, const rille_csv_opts *opts) {
    const rille_scalar value = value_at(host, row);
    rille_phrase out;
    if (value.kind == RILLE_KIND_BOOLEAN)
        snprintf(out.text, sizeof out.text, "%s", value.integer ? "true" : "false");
    else if (value.kind == RILLE_KIND_INTEGER)
        snprintf(out.text, sizeof out.text, "%lld", (long long)value.integer);
    else
        out = spell_real(value.re, host->dtype == RILLE_FLOAT32);
    char *mark = strchr(out.text, '.');
    if (mark) *mark = opts->decimal;
    return out;
}

static bool is_whole_at(const rille_item *item, int64_t row, const rille_csv_opts *opts) {
    return rille_cell_is_whole(spell_value(item->array, row, opts).text);
}

static double number_at(const rille_item *item, int64_t row) {
    const rille_scalar value = value_at(item->array, row);
    return value.kind <= RILLE_KIND_INTEGER ? (double)value.integer : value.re;
}

typedef struct {
    int64_t row, column; /* -1 for none */
} cell_place;

/* With no heading, a first row may pass for one: 0, 1, 2; whole numbers that are large, or stand
 * above fractions; or fractions above whole numbers. Gives the whole number to spell otherwise. */
static cell_place find_false_heading(const rille_bundle *host, const rille_csv_opts *opts) {
    int64_t first = 0, wholes = 0, wholes_below = 0;
    while (first < host->count && !host->items[first].array) first++;
    const int64_t count = host->count - first;
    bool counts = count > 0;
    double least = INFINITY;
    for (int64_t k = first; k < host->count; k++) {
        const rille_item *item = &host->items[k];
        if (!item->array) return (cell_place){-1, -1};
        wholes += is_whole_at(item, 0, opts);
        wholes_below += is_whole_at(item, 1, opts);
        counts &= number_at(item, 0) == (double)(k - first);
        least = fmin(least, number_at(item, 0));
    }
    if (wholes == count &&
        (counts || (count > 1 && (least >= 100 || (least > 0 && !wholes_below)))))
        return (cell_place){0, first};
    return count > 1 && !wholes && wholes_below == count ? (cell_place){1, first}
                                                         : (cell_place){-1, -1};
}

/* As 998 beside 1.013 would in a German spreadsheet. */
static bool has_hundreds(const rille_item *item) {
    for (int64_t row = 0; item->array && row < item->array->size; row++) {
        const double size = fabs(number_at(item, row));
        if (size > 99.5 && size < 1000 && fabs(size - round(size)) < 1e-4) return true;
    }
    return false;
}

/* The same number, as no heading would spell it. */
static rille_phrase respell(rille_phrase whole, const rille_array *host, char decimal) {
    rille_phrase out;
    if (host->dtype == RILLE_INT64 || host->dtype == RILLE_INT32)
        snprintf(out.text, sizeof out.text, "+%.30s", whole.text);
    else
        snprintf(out.text, sizeof out.text, "%.30s%c0", whole.text, decimal);
    return out;
}

typedef struct {
    bool has_value, has_word; /* a text that spells a number or a gap, and one that does not */
    bool all_have_commas;
} text_census;

static text_census survey_texts(const rille_item *item) {
    text_census found = {.all_have_commas = true};
    for (int64_t row = 0; row < item->text_count; row++) {
        const char *text = item->texts[row];
        *(spells_value(text) ? &found.has_value : &found.has_word) |= *text != '\0';
        found.all_have_commas &= strchr(text, ',') != NULL;
    }
    return found;
}

static void choose_styles(const content *given, int64_t rows, column_style *styles) {
    const rille_bundle *columns = given->columns;
    const rille_csv_opts *opts = &given->opts;
    const bool is_headed = opts->heading >= 0;
    bool has_bare = false, has_numbers = false;
    for (int64_t k = 0; k < columns->count; k++) {
        const rille_item *item = &columns->items[k];
        const text_census found = survey_texts(item);
        styles[k].quotes_all = !item->array && (found.has_value || !found.has_word);
        styles[k].guards_values =
            found.has_value && found.all_have_commas; /* unless the name helps */
        styles[k].quotes_name = styles[k].guards_values || strchr("+-0123456789", *item->name) ||
                                needs_quotes(item->name, opts->separator, columns->count > 1);
        has_numbers |= item->array && rows > 0;
        has_bare |= is_headed && !styles[k].quotes_name;
    }
    has_bare |= has_numbers && (columns->count > 1 || opts->decimal == '.');
    for (int64_t k = 0; k < columns->count; k++) {
        const char *name = columns->items[k].name;
        const bool is_name_marked = is_headed && has_bare && !strchr(name, ',');
        styles[k].guards_name = spells_value(name) && !is_name_marked;
        styles[k].guards_values =
            styles[k].guards_values ? !is_name_marked : styles[k].quotes_all && !has_bare;
        styles[k].guards_labels = has_numbers && (!is_headed || styles[k].quotes_name);
    }
}

static void write_cell_text(FILE *file, const char *text, const column_style *style,
                            char separator) {
    const bool is_label = rille_cell_summary(text) != RILLE_LABEL_OTHER;
    write_text(file, text, style->quotes_all || is_label || needs_quotes(text, separator, false),
               (style->guards_values && spells_value(text)) || (style->guards_labels && is_label));
}

static rille_status check_column(const rille_item *item, rille_error *err) {
    if (!*item->name) return RILLE_INVALID(err, "a column's name cannot be empty");
    if (!rille_text_is_utf8(item->name)) return RILLE_INVALID(err, "a column's name is not UTF-8");
    for (int64_t row = 0; row < item->text_count; row++)
        if (!rille_text_is_utf8(item->texts[row]))
            return RILLE_INVALID(err, "row %lld of column '%.60s' is not UTF-8", (long long)row + 1,
                                 item->name);
    if (!item->array || (item->array->shape.rank <= 1 && item->array->dtype < RILLE_COMPLEX64))
        return RILLE_OK;
    return RILLE_INVALID(err, "column '%.60s' is %s %s, but a column is a real vector", item->name,
                         rille_shape_phrase(item->array->shape).text,
                         rille_dtype_name(item->array->dtype));
}

static rille_status write_rows(FILE *file, const content *given, const rille_bundle *host,
                               int64_t rows, const column_style *styles, rille_error *err) {
    const rille_csv_opts *opts = &given->opts;
    const cell_place respelt =
        opts->heading < 0 && rows > 1 ? find_false_heading(host, opts) : (cell_place){-1, -1};
    /* In a lone column, no separator shows that a comma is a decimal mark. So it is quoted, and has
     * a spreadsheet's line ends. */
    const bool is_lone = host->count == 1 && host->items[0].array && opts->decimal == ',';
    for (int64_t row = opts->heading < 0 ? 0 : -1; row < rows; row++) {
        for (int64_t k = 0; k < host->count; k++) {
            const rille_item *item = &given->columns->items[k];
            if (row < 0) {
                write_text(file, item->name, styles[k].quotes_name, styles[k].guards_name);
            } else if (!host->items[k].array) {
                write_cell_text(file, item->texts[row], &styles[k], opts->separator);
            } else {
                rille_phrase cell = spell_value(host->items[k].array, row, opts);
                if (row == respelt.row && k == respelt.column)
                    cell = respell(cell, host->items[k].array, opts->decimal);
                const bool pads = styles[k].pads && rille_cell_may_be_thousands(cell.text);
                fprintf(file, is_lone && strchr(cell.text, ',') ? "\"%s%s\"" : "%s%s", cell.text,
                        pads ? "0" : "");
            }
            if (k + 1 < host->count) fputc(opts->separator, file);
        }
        fputs(is_lone ? "\r\n" : "\n", file);
        if (ferror(file)) return rille_file_failure(err);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return rille_file_flush(file, err);
}

static rille_status write_file(const char *path, const void *user, rille_error *err) {
    __attribute__((cleanup(rille_text_leave_locale))) locale_t outer_locale = NULL;
    RILLE_SCRATCH column_style *styles = NULL;
    RILLE_LOCAL_BUNDLE(host);
    const content *given = user;
    int64_t rows;
    if (given->opts.separator == given->opts.decimal)
        return RILLE_INVALID(err, "the separator cannot be the decimal mark");
    RILLE_TRY(rille_text_enter_locale(&outer_locale, err));
    RILLE_TRY(rille_bundle_rows(given->columns, &rows, err));
    for (int64_t k = 0; k < given->columns->count; k++)
        RILLE_TRY(check_column(&given->columns->items[k], err));
    RILLE_TRY(rille_bundle_fetch(given->columns, &host, err));
    RILLE_TRY(RILLE_ALLOCATE(host.count, &styles, err));
    choose_styles(given, rows, styles);
    for (int64_t k = 0; k < host.count; k++)
        styles[k].pads = given->opts.decimal == ',' || given->opts.separator == ';' ||
                         ((given->opts.separator == '\t' || host.count == 1) &&
                          given->opts.heading >= 0 && has_hundreds(&host.items[k]));
    RILLE_CLOSED FILE *file = fopen(path, "we");
    if (!file) return rille_file_failure(err);
    return write_rows(file, given, &host, rows, styles, err);
}

rille_status rille_csv_write(const char *path, const rille_bundle *columns,
                             const rille_csv_opts *opts, rille_error *err) {
    content given = {columns, *opts};
    if (!opts->decimal) given.opts.decimal = '.';
    if (!opts->separator) given.opts.separator = opts->decimal == ',' ? ';' : ',';
    return rille_error_about(path, rille_file_replace(path, write_file, &given, err), err);
}
