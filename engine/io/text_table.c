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

/* The first of the `wanted` bytes outside quotes, or NULL. */
static char *find_unquoted(char *text, const char *wanted) {
    for (bool quoted = false; *text; text++) {
        quoted ^= *text == '"';
        if (!quoted && strchr(wanted, *text)) return text;
    }
    return NULL;
}

/* Between semicolons or tabs, a comma inside a field is a decimal mark. */
static fields split(char *text) {
    for (char *at = text; (at = find_unquoted(at, "#")); at++)
        if (at == text || at[-1] == ' ' || at[-1] == '\t') at[0] = at[1] = '\0';
    const bool tabbed = find_unquoted(text, "\t") && !strstr(text, ",\t");
    for (char *at = text; (at = strchr(at, '\t'));) *at = ' ';
    if (find_unquoted(text, ";")) return split_at(text, ';');
    return split_at(text, find_unquoted(text, ",") && !tabbed ? ',' : ' ');
}

typedef rille_text_reader reader;

static int count_columns(const rille_text_form *form) {
    int columns = 0;
    while (form->names[columns]) columns++;
    return columns;
}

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

/* A damaged first row must not pass for a title. So however a line is parted, it is a row if two
 * numbers stand side by side, or second and fourth. */
bool rille_text_looks_like_row(const char *text) {
    static const char between[] = " \t,;\"";
    uint64_t numbers = 0; /* a bit for each field */
    for (int k = 0; k < 64 && *(text += strspn(text, between)); k++) {
        char *end;
        (void)strtod(text, &end);
        text += strcspn(text, between);
        numbers |= (uint64_t)(end == text) << k;
    }
    return (numbers & numbers >> 1) || (numbers & 10) == 10;
}

static bool is_heading_of(const rille_text_form *form, int column, const char *text) {
    const char *const *alias = form->names[column + 1] ? NULL : form->last_aliases;
    for (; alias && *alias; alias++)
        if (strcasecmp(text, *alias) == 0) return true;
    return strcasecmp(text, form->names[column]) == 0;
}

/* A heading that names every required column may put them in any order, among others. */
static rille_status read_heading(reader *state, const fields *line, rille_error *err) {
    int place[RILLE_TEXT_COLUMNS], named = 0, moved = -1;
    for (int column = 0; state->form->names[column]; column++) {
        place[column] = -1;
        for (int k = 0; k < RILLE_TEXT_COLUMNS; k++)
            if (is_heading_of(state->form, column, line->text[k])) place[column] = k;
        named += place[column] >= 0 && column < state->form->required;
        if (place[column] >= 0 && place[column] != column) moved = column;
    }
    if (named == state->form->required) {
        state->headed = true;
        memcpy(state->place, place, sizeof place);
    } else if (moved >= 0 && named >= 2) {
        return RILLE_INVALID(err, "'%s' heads column %d, but must be column %d",
                             line->text[place[moved]], place[moved] + 1, moved + 1);
    }
    return RILLE_OK;
}

static fields in_order(const reader *state, const fields *line) {
    fields ordered = {0};
    for (int column = 0; state->form->names[column] && state->place[column] >= 0; column++)
        memcpy(ordered.text[ordered.count++], line->text[state->place[column]],
               sizeof line->text[0]);
    return ordered;
}

static rille_status parse_row(reader *state, const fields *line, rille_text_row *row,
                              rille_error *err) {
    const rille_text_form *form = state->form;
    const int columns = count_columns(form);
    if (line->count < form->required)
        return RILLE_INVALID(err, "it ends after %d of %d columns; '%s' is missing", line->count,
                             form->required, form->names[line->count]);
    if (line->count > columns && !form->open_ended)
        return RILLE_INVALID(err, "it has %d columns, and at most %d are known", line->count,
                             columns);
    if (form->labelled &&
        snprintf(row->label, sizeof row->label, "%s", line->text[0]) >= RILLE_TEXT_FIELD)
        return RILLE_INVALID(err, "a name has at most %d bytes", RILLE_TEXT_FIELD - 1);
    row->count = (int)rille_smaller(line->count, columns);
    for (int k = form->labelled; k < row->count; k++)
        if (!parse_number(state, line->text[k], &row->numbers[k]))
            return RILLE_INVALID(err, "%s is '%s', which is not a number%s", form->names[k],
                                 line->text[k],
                                 state->decimal_mark == ',' ? " with a decimal comma" : "");
    return RILLE_OK;
}

static rille_status take_line(reader *state, char *text, rille_text_row *row, rille_error *err) {
    if (text[strspn(text, " \t\"")] == '#') return RILLE_OK;
    const bool is_row = state->has_begun || state->headed || rille_text_looks_like_row(text);
    fields line = split(text);
    if (line.count == 0) return RILLE_OK;
    if (!is_row) return read_heading(state, &line, err);
    if (state->headed) line = in_order(state, &line);
    state->has_begun = true;
    return parse_row(state, &line, row, err);
}

rille_status rille_text_read_row(reader *state, char *text, int64_t line, rille_text_row *row,
                                 rille_error *err) {
    *row = (rille_text_row){line};
    const rille_status status = take_line(state, text, row, err);
    if (status == RILLE_OK) return RILLE_OK;
    char subject[32];
    snprintf(subject, sizeof subject, "line %lld", (long long)line);
    return rille_error_about(subject, status, err);
}

char *rille_text_next_line(rille_text_lines *lines) {
    char *line = lines->rest, *end = line + strcspn(line, "\r\n\x1A");
    if (*line == '\0' || *line == '\x1A') return NULL;
    lines->rest = *end == '\x1A' ? end : end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
    *end = '\0';
    lines->number++;
    return line;
}

void rille_text_table_clear(rille_text_table *table) { free(table->rows); }

rille_status rille_text_table_read(const char *path, const rille_text_form *form,
                                   rille_text_table *table, rille_error *err) {
    RILLE_C_LOCALE;
    RILLE_SCRATCH char *text = NULL;
    RILLE_TRY(rille_file_read_text(path, LARGEST_FILE, &text, err));
    reader state = {form};
    rille_text_lines lines = {text};
    for (char *line; (line = rille_text_next_line(&lines));) {
        rille_text_row row;
        RILLE_TRY(rille_text_read_row(&state, line, lines.number, &row, err));
        if (row.count == 0) continue;
        RILLE_TRY(
            rille_host_reserve(table->count + 1, sizeof row, &table->rows, &table->capacity, err));
        table->rows[table->count++] = row;
    }
    if (table->count > 0) return RILLE_OK;
    return RILLE_INVALID(err, "it has no rows of '%s %s %s ...'", form->names[0], form->names[1],
                         form->names[2]);
}
