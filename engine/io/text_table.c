#include "io/text_table.h"
#include "core/portable.h"
#include "io/file.h"
#include <csv.h>
#include <ctype.h>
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

/* Such as #N/A, #DIV/0! or #NAME?, and their translations. */
static bool is_spreadsheet_error(const char *text) {
    const char *end = text + 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return strncmp(text, "#N/A", 4) == 0 ||
           (end > text + 3 && (*end == '!' || *end == '?') && strchr(" \t,;|\"\r\n", end[1]));
}

bool rille_text_is_comment(const char *line) { return *line == '#' && !is_spreadsheet_error(line); }

/* Between semicolons or tabs, a comma inside a field is a decimal mark. */
static fields split(char *text) {
    for (char *at = text; (at = find_unquoted(at, "#")); at++)
        if ((at == text || isblank((unsigned char)at[-1])) && rille_text_is_comment(at))
            at[0] = at[1] = '\0';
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

/* As strtod, but also with Fortran's exponent, 1.5D+02. */
static double read_number(const char *text, char **end) {
    const double value = strtod(text, end);
    if (*end == text || tolower((unsigned char)**end) != 'd') return value;
    char *mark = *end, copy[RILLE_TEXT_FIELD + 1];
    if (mark - text >= RILLE_TEXT_FIELD) return value;
    snprintf(copy, sizeof copy, "%s", text);
    copy[mark - text] = 'e';
    const double scaled = strtod(copy, end);
    *end = (char *)text + (*end - copy);
    return scaled;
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
    *value = read_number(text, &end);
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
        (void)read_number(text, &end);
        text += strcspn(text, between);
        numbers |= (uint64_t)(end == text) << k;
    }
    return (numbers & numbers >> 1) || (numbers & 10) == 10;
}

/* Whether the text is one of the words between bars, whatever its case and punctuation. */
static bool is_among(const char *text, const char *words) {
    char wanted[RILLE_TEXT_FIELD + 3] = "|";
    size_t length = 1;
    for (; *text; text++)
        if (!ispunct((unsigned char)*text) && *text != ' ') wanted[length++] = *text;
    wanted[length] = '|';
    return length > 1 && words && strcasestr(words, wanted);
}

/* The first field that heads a column, or -1. */
static int find_heading(const rille_text_form *form, int column, const fields *line) {
    for (int k = 0; k < RILLE_TEXT_COLUMNS; k++)
        if (strcasecmp(line->text[k], form->names[column]) == 0 ||
            is_among(line->text[k], form->headings[column]))
            return k;
    return -1;
}

/* Blanks out units, as in "phi1 (deg)", which would pass for columns. */
static void drop_brackets(char *text) {
    while ((text = strpbrk(text, "(["))) {
        const size_t length = strcspn(text, ")],;");
        if (text[length] == ')' || text[length] == ']') memset(text, ' ', length + 1);
        text++;
    }
}

/* A column of no known name after the required ones may be the optional one, by another name. */
static rille_status check_leftover(const reader *state, const fields *line, rille_error *err) {
    const rille_text_form *form = state->form;
    int last = 0;
    if (!form->wary || state->place[form->required] >= 0) return RILLE_OK;
    for (int column = 0; column < form->required; column++)
        last = (int)rille_larger(last, state->place[column]);
    if (last + 1 >= rille_smaller(line->count, RILLE_TEXT_COLUMNS)) return RILLE_OK;
    return RILLE_INVALID(err,
                         "the column '%s' is not known; head it '%s' if it is that, or remove it",
                         line->text[last + 1], form->names[form->required]);
}

/* A heading that names every required column may put them in any order, among others. */
static rille_status read_heading(reader *state, const fields *line, rille_error *err) {
    int place[RILLE_TEXT_COLUMNS], named = 0, moved = -1;
    for (int column = 0; state->form->names[column]; column++) {
        place[column] = find_heading(state->form, column, line);
        named += place[column] >= 0 && column < state->form->required;
        if (place[column] >= 0 && place[column] != column) moved = column;
    }
    if (named == state->form->required) {
        state->headed = true;
        memcpy(state->place, place, sizeof place);
        return check_leftover(state, line, err);
    }
    if (moved < 0 || named < 2) return RILLE_OK;
    return RILLE_INVALID(err, "'%s' heads column %d, but must be column %d",
                         line->text[place[moved]], place[moved] + 1, moved + 1);
}

/* The line just above the first row, even a comment, is a heading if it has as many fields. One
 * with unknown names must not pass for a title. */
static rille_status check_line_above(reader *state, const fields *row, rille_error *err) {
    char text[sizeof state->above + 1] = {0};
    memcpy(text, state->above, sizeof state->above);
    drop_brackets(text);
    const fields line = split(text);
    if (line.count != row->count) return RILLE_OK;
    RILLE_TRY(read_heading(state, &line, err));
    if (state->headed ||
        (line.separator == ' ' && !is_among(line.text[0], "|id|grain|grainid|index|n|no|number|")))
        return RILLE_OK;
    return RILLE_INVALID(err,
                         "the headings '%s', '%s', ... above it are not known; use '%s', '%s', ...",
                         line.text[0], line.text[1], state->form->names[0], state->form->names[1]);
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
    const bool is_comment = rille_text_is_comment(text + strspn(text, " \t\"")),
               is_early = !state->has_begun && !state->headed,
               is_row = !is_comment && (!is_early || rille_text_looks_like_row(text));
    if (is_early && !is_row && text[strspn(text, " \t,;")]) {
        snprintf(state->above, sizeof state->above, "%s", text + strspn(text, "# \t"));
        drop_brackets(text);
    }
    if (is_comment) return RILLE_OK;
    fields line = split(text);
    if (line.count == 0) return RILLE_OK;
    if (!is_row) return read_heading(state, &line, err);
    if (is_early && state->form->wary) RILLE_TRY(check_line_above(state, &line, err));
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
