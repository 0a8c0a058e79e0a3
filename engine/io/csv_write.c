/* Writing columns as CSV. */
#include "io/csv_sheet.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    const rille_bundle *columns;
    rille_csv_opts opts;
} content;

static void write_text(FILE *file, const char *text, char separator) {
    const bool guarded = *text && strchr(RILLE_CSV_FORMULA_STARTS, *text);
    const bool plain =
        *text && !guarded && !strpbrk(text, "\",;|# \t\r\n") && !strchr(text, separator);
    if (!plain) fputs(guarded ? "\"'" : "\"", file);
    for (; *text; text++) {
        if (*text == '"') fputc('"', file);
        fputc(*text, file);
    }
    if (!plain) fputc('"', file);
}

/* With the fewest digits, of two choices, that read back as the same value. */
static void write_real(FILE *file, double value, bool single, char decimal) {
    char text[32] = "nan";
    if (!isnan(value)) snprintf(text, sizeof text, "%.*g", single ? 7 : 15, value);
    const double back = single ? strtof(text, NULL) : strtod(text, NULL);
    if (!isnan(value) && back != value) snprintf(text, sizeof text, "%.*g", single ? 9 : 17, value);
    char *mark = strchr(text, '.');
    if (mark) *mark = decimal;
    fputs(text, file);
}

static void write_cell(FILE *file, const rille_item *item, const rille_array *host, int64_t row,
                       const rille_csv_opts *opts) {
    if (!host) return write_text(file, item->texts[row], opts->separator);
    const rille_scalar value =
        rille_scalar_load(host->dtype, host->data + row * rille_dtype_size(host->dtype));
    if (value.kind == RILLE_BOOLEAN)
        fputs(value.integer ? "true" : "false", file);
    else if (value.kind == RILLE_INTEGER)
        fprintf(file, "%lld", (long long)value.integer);
    else
        write_real(file, value.re, host->dtype == RILLE_FLOAT32, opts->decimal);
}

static rille_status check_columns(const rille_bundle *columns, rille_error *err) {
    for (int64_t k = 0; k < columns->count; k++) {
        const rille_item *item = &columns->items[k];
        if (item->array && (item->array->shape.rank > 1 || item->array->dtype >= RILLE_COMPLEX64))
            return RILLE_INVALID(err, "column '%.60s' is %s %s, but a column is a real vector",
                                 item->name, rille_shape_phrase(item->array->shape).text,
                                 rille_dtype_name(item->array->dtype));
    }
    return RILLE_OK;
}

static rille_status write_file(const char *path, const void *user, rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_LOCAL_BUNDLE(host);
    const content *given = user;
    int64_t rows;
    if (given->opts.separator == given->opts.decimal)
        return RILLE_INVALID(err, "the separator cannot be the decimal mark");
    RILLE_TRY(rille_bundle_rows(given->columns, &rows, err));
    RILLE_TRY(check_columns(given->columns, err));
    RILLE_TRY(rille_bundle_fetch(given->columns, &host, err));
    RILLE_CLOSED FILE *file = fopen(path, "we");
    if (!file) return rille_file_failure(err);
    for (int64_t row = given->opts.heading < 0 ? 0 : -1; row < rows; row++) {
        for (int64_t k = 0; k < host.count; k++) {
            if (row < 0)
                write_text(file, host.items[k].name, given->opts.separator);
            else
                write_cell(file, &given->columns->items[k], host.items[k].array, row, &given->opts);
            fputc(k + 1 < host.count ? given->opts.separator : '\n', file);
        }
        if (ferror(file)) return rille_file_failure(err);
        RILLE_TRY(rille_interrupt_check(err));
    }
    return rille_file_flush(file, err);
}

rille_status rille_csv_write(const char *path, const rille_bundle *columns,
                             const rille_csv_opts *opts, rille_error *err) {
    content given = {columns, *opts};
    if (!opts->decimal) given.opts.decimal = '.';
    if (!opts->separator) given.opts.separator = opts->decimal == ',' ? ';' : ',';
    return rille_error_about(path, rille_file_replace(path, write_file, &given, err), err);
}
