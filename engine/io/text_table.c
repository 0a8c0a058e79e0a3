#include "io/text_table.h"
#include "core/portable.h"
#include "io/file.h"
#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 64 << 20 };

typedef struct {
    char separator;
    int count; /* without empty fields at the end */
    int seen;
    char text[RILLE_TEXT_COLUMNS][RILLE_TEXT_FIELD + 1];
} fields;

static void add_field(void *text, size_t length, void *user) {
    fields *line = user;
    if (length == 0 && line->separator == ' ') return;
    if (line->seen < RILLE_TEXT_COLUMNS && length > 0)
        snprintf(line->text[line->seen], sizeof line->text[0], "%.*s", (int)length, (char *)text);
    line->seen++;
    if (length > 0) line->count = line->seen;
}

static int is_padding(unsigned char byte) { return byte == ' '; }
static int never(RILLE_UNUSED unsigned char byte) { return 0; }

static fields split_at(const char *text, char separator) {
    fields line = {separator};
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, separator);
    csv_set_space_func(&parser, separator == ' ' ? never : is_padding);
    csv_parse(&parser, text, strlen(text), add_field, NULL, &line);
    csv_fini(&parser, add_field, NULL, &line);
    csv_free(&parser);
    return line;
}

/* Between semicolons or tabs, a comma inside a field is a decimal mark. */
static fields split(char *text) {
    for (char *at = text; (at = strchr(at, '#')); at++)
        if (at == text || strchr(" \t,;", at[-1]) || (at == text + 1 && *text == '"'))
            at[0] = at[1] = '\0';
    const bool tabbed = strchr(text, '\t') && !strstr(text, ",\t");
    for (char *at = text; (at = strchr(at, '\t'));) *at = ' ';
    if (strchr(text, ';')) return split_at(text, ';');
    return split_at(text, strchr(text, ',') && !tabbed ? ',' : ' ');
}

typedef struct {
    const rille_text_form *form;
    int columns;
    char decimal_mark; /* the first one met */
} reader;

/* One mark for the whole file, so that 1,250 beside 3.5 is not taken for a fraction. */
static bool parse_number(reader *state, const char *field, double *value) {
    char text[RILLE_TEXT_FIELD + 1], *end;
    snprintf(text, sizeof text, "%s", field);
    char *mark = strpbrk(text, ".,");
    char found = state->decimal_mark;
    if (mark) {
        found = *mark;
        *mark = '.';
    }
    *value = strtod(text, &end);
    if (end == text || *end != '\0' || end - text == RILLE_TEXT_FIELD) return false;
    if (state->decimal_mark && found != state->decimal_mark) return false;
    state->decimal_mark = found;
    return true;
}

/* A damaged first row must not pass for a title, so one that starts with a number is a row. */
static bool is_title(reader state, const fields *line) {
    const int first = state.form->labelled;
    int numbers = 0;
    double value;
    for (int k = first; k < state.form->required; k++)
        numbers += parse_number(&state, line->text[k], &value);
    return !parse_number(&state, line->text[first], &value) &&
           2 * numbers < state.form->required - first;
}

static rille_status check_heading(const reader *state, const fields *line, rille_error *err) {
    for (int k = 0; line->count >= state->form->required && k < state->columns; k++)
        for (int other = 0; other < state->columns; other++)
            if (other != k && strcasecmp(line->text[k], state->form->names[other]) == 0)
                return RILLE_INVALID(err, "'%s' heads column %d, but must be column %d",
                                     line->text[k], k + 1, other + 1);
    return RILLE_OK;
}

static rille_status parse_row(reader *state, const fields *line, rille_text_row *row,
                              rille_error *err) {
    const rille_text_form *form = state->form;
    if (line->count < form->required)
        return RILLE_INVALID(err, "it ends after %d of %d columns; '%s' is missing", line->count,
                             form->required, form->names[line->count]);
    if (line->count > state->columns && !form->open_ended)
        return RILLE_INVALID(err, "it has %d columns, and at most %d are known", line->count,
                             state->columns);
    if (form->labelled &&
        snprintf(row->label, sizeof row->label, "%s", line->text[0]) >= RILLE_TEXT_FIELD)
        return RILLE_INVALID(err, "a name has at most %d bytes", RILLE_TEXT_FIELD - 1);
    row->count = (int)rille_smaller(line->count, state->columns);
    for (int k = form->labelled; k < row->count; k++)
        if (!parse_number(state, line->text[k], &row->numbers[k]))
            return RILLE_INVALID(err, "%s is '%s', which is not a number%s", form->names[k],
                                 line->text[k],
                                 state->decimal_mark == ',' ? " with a decimal comma" : "");
    return RILLE_OK;
}

static rille_status take_line(reader *state, char *text, int64_t number, rille_text_table *table,
                              rille_error *err) {
    const fields line = split(text);
    if (line.count == 0) return RILLE_OK;
    if (table->count == 0 && is_title(*state, &line)) return check_heading(state, &line, err);
    rille_text_row row = {number};
    RILLE_TRY(parse_row(state, &line, &row, err));
    RILLE_TRY(
        rille_host_reserve(table->count + 1, sizeof row, &table->rows, &table->capacity, err));
    table->rows[table->count++] = row;
    return RILLE_OK;
}

static rille_status read_text(const char *path, char **text, rille_error *err) {
    RILLE_CLOSED FILE *file = NULL;
    int64_t bytes;
    RILLE_TRY(rille_file_open(path, &file, &bytes, err));
    if (bytes > LARGEST_FILE)
        return RILLE_INVALID(err, "a text table has at most %s",
                             rille_bytes_phrase(LARGEST_FILE).text);
    RILLE_TRY(rille_host_allocate(bytes + 2, 1, text, err));
    if ((int64_t)fread(*text, 1, bytes, file) != bytes) return rille_file_failure(err);
    if ((int64_t)strlen(*text) == bytes) return RILLE_OK;
    return RILLE_INVALID(err, "it is binary or UTF-16; save it as UTF-8 text");
}

void rille_text_table_clear(rille_text_table *table) { free(table->rows); }

rille_status rille_text_table_read(const char *path, const rille_text_form *form,
                                   rille_text_table *table, rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_SCRATCH char *text = NULL;
    RILLE_TRY(read_text(path, &text, err));
    reader state = {form};
    while (form->names[state.columns]) state.columns++;
    char *line = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    for (int64_t number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n"), subject[32];
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
        *end = '\0';
        snprintf(subject, sizeof subject, "line %lld", (long long)number);
        RILLE_TRY(rille_error_about(subject, take_line(&state, line, number, table, err), err));
        line = next;
    }
    if (table->count > 0) return RILLE_OK;
    return RILLE_INVALID(err, "it has no rows of '%s %s %s ...'", form->names[0], form->names[1],
                         form->names[2]);
}
