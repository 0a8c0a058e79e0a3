#include "io/text_table.h"
#include "core/portable.h"
#include <ctype.h>
#include <string.h>

typedef rille_text_table reader;
typedef rille_text_fields fields;

/* Up to the last field that is not empty. */
static int count_tabs(const char *text) {
    int tabs = 0, pending = 0;
    for (; *text; text++)
        if (*text == '\t')
            pending++;
        else if (*text != ' ')
            tabs += pending, pending = 0;
    return tabs;
}

/* People align columns with runs of tabs. A spreadsheet writes one between cells, which may be
 * empty or hold blanks; only a heading can show that a doubled tab is such a cell. */
static bool has_tabbed_cells(const reader *state, const char *text, bool is_row) {
    const int tabs = count_tabs(text);
    if (tabs < state->form->required - 1) return false;
    if (state->headed) return tabs <= state->heading_tabs;
    const char *doubled = strstr(text, "\t\t");
    if (doubled && count_tabs(doubled) > 0) return false;
    return !is_row || (state->form->labelled && text[strspn(text, " ")] != '\t');
}

/* Gives the separator. Between semicolons or tabs, a comma inside a field is a decimal mark. */
static char split(const reader *state, char *text, bool is_row, fields *line) {
    rille_text_drop_comment(text);
    char separator = has_tabbed_cells(state, text, is_row) ? '\t' : ' ';
    if (strchr(text, ',') && *rille_text_find(text, ",") &&
        (!*rille_text_find(text, "\t") || strstr(text, ",\t")))
        separator = ',';
    if (strchr(text, ';') && *rille_text_find(text, ";")) separator = ';';
    rille_text_split(text, separator, line);
    return separator;
}

static int count_columns(const rille_text_form *form) {
    int columns = 0;
    while (form->names[columns]) columns++;
    return columns;
}

/* One mark for the whole file, so that 1,250 beside 3.5 is not taken for a fraction. */
static bool parse_number(reader *state, const char *field, double *value) {
    const char *mark = strpbrk(field, ".,");
    if (!mark) return rille_text_number(field, '.', value);
    if (!rille_text_number(field, *mark, value)) return false;
    if (!state->decimal_mark) state->decimal_mark = *mark;
    return *mark == state->decimal_mark;
}

/* A damaged first row must not pass for a title. So however a line is parted, it is a row if two
 * numbers stand side by side, or second and fourth. */
bool rille_text_looks_like_row(const char *text) {
    static const char between[] = " \t,;\"";
    uint64_t numbers = 0; /* a bit for each field */
    for (int k = 0; k < 64 && *(text += strspn(text, between)); k++) {
        const char *end = rille_text_scan_number(text, '.', &(double){0});
        text += strcspn(text, between);
        numbers |= (uint64_t)(end == text) << k;
    }
    return (numbers & numbers >> 1) || (numbers & 10) == 10;
}

/* Whether the text is one of the words between bars, whatever its case and punctuation. */
static bool is_among(const char *text, const char *words) {
    char wanted[RILLE_TEXT_LABEL + 2] = "|";
    size_t length = 1;
    for (; *text && length < RILLE_TEXT_LABEL; text++)
        if (!ispunct((unsigned char)*text) && *text != ' ') wanted[length++] = *text;
    wanted[length] = '|';
    return length > 1 && words && strcasestr(words, wanted);
}

/* The first field that heads a column, or -1. */
static int find_heading(const rille_text_form *form, int column, const fields *line) {
    for (int k = 0; k < line->count; k++)
        if (strcasecmp(rille_text_field(line, k), form->names[column]) == 0 ||
            is_among(rille_text_field(line, k), form->headings[column]))
            return k;
    return -1;
}

/* Blanks out units, as in "phi1 (deg)", which would pass for columns. */
static void drop_brackets(char *text) {
    while ((text = strpbrk(text, "(["))) {
        const size_t length = strcspn(text, ")],;");
        if (text[length] == ')' || text[length] == ']') memset(text, ' ', length + 1);
        text += length;
    }
}

/* A column of no known name after the required ones may be the optional one, by another name. */
static rille_status check_leftover(const reader *state, const fields *line, rille_error *err) {
    const rille_text_form *form = state->form;
    int last = 0;
    if (!form->wary || state->place[form->required] >= 0) return RILLE_OK;
    for (int column = 0; column < form->required; column++)
        last = (int)rille_larger(last, state->place[column]);
    if (last + 1 >= line->count) return RILLE_OK;
    return RILLE_INVALID(
        err, "the column '%.60s' is not known; head it '%s' if it is that, or remove it",
        rille_text_field(line, last + 1), form->names[form->required]);
}

/* A heading that names every required column may put them in any order, among others. */
static rille_status read_heading(reader *state, const fields *line, char separator,
                                 rille_error *err) {
    int place[RILLE_TEXT_COLUMNS] = {0}, named = 0, moved = -1;
    for (int column = 0; state->form->names[column]; column++) {
        place[column] = find_heading(state->form, column, line);
        named += place[column] >= 0 && column < state->form->required;
        if (place[column] >= 0 && place[column] != column) moved = column;
    }
    if (named == state->form->required) {
        state->headed = true;
        state->heading_tabs = separator == '\t' ? line->count - 1 : 0;
        memcpy(state->place, place, sizeof place);
        return check_leftover(state, line, err);
    }
    if (moved < 0 || named < 2) return RILLE_OK;
    return RILLE_INVALID(err, "'%.60s' heads column %d, but must be column %d",
                         line->text[place[moved]], place[moved] + 1, moved + 1);
}

/* The line just above the first row, even a comment, is a heading if it has as many fields. For a
 * wary form, one with unknown names must not pass for a title. */
static rille_status check_line_above(reader *state, const fields *row, rille_error *err) {
    char text[sizeof state->above];
    fields line;
    memcpy(text, state->above, sizeof state->above);
    drop_brackets(text);
    const char separator = split(state, text, false, &line);
    if (line.count != row->count) return RILLE_OK;
    RILLE_TRY(read_heading(state, &line, separator, err));
    if (state->headed || !state->form->wary ||
        (isblank((unsigned char)separator) &&
         !is_among(line.text[0], "|id|grain|grainid|index|n|no|number|")))
        return RILLE_OK;
    return RILLE_INVALID(
        err, "the headings '%.60s', '%.60s', ... above it are not known; use '%s', '%s', ...",
        line.text[0], rille_text_field(&line, 1), state->form->names[0], state->form->names[1]);
}

static void put_in_order(const reader *state, fields *line) {
    char *ordered[RILLE_TEXT_COLUMNS];
    int count = 0;
    for (; state->form->names[count] && state->place[count] >= 0; count++)
        ordered[count] = (char *)rille_text_field(line, state->place[count]);
    memcpy(line->text, ordered, count * sizeof *ordered);
    line->count = count;
}

static rille_status parse_row(reader *state, const fields *line, rille_text_row *row,
                              rille_error *err) {
    const rille_text_form *form = state->form;
    const int columns = count_columns(form);
    if (line->count < form->required)
        return RILLE_INVALID(err, "it ends after %d of %d columns; '%s' is missing", line->count,
                             form->required, form->names[line->count]);
    if (line->count > columns && !form->open_ended)
        return RILLE_INVALID(err, "it has more columns than the %d that are known", columns);
    if (form->labelled &&
        snprintf(row->label, sizeof row->label, "%s", line->text[0]) >= RILLE_TEXT_LABEL)
        return RILLE_INVALID(err, "a name has at most %d bytes", RILLE_TEXT_LABEL - 1);
    row->count = (int)rille_smaller(line->count, columns);
    for (int k = form->labelled; k < row->count; k++)
        if (!parse_number(state, line->text[k], &row->numbers[k]))
            return RILLE_INVALID(err, "%s is '%.60s', which is not a number%s", form->names[k],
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
    fields line;
    const char separator = split(state, text, is_row, &line);
    if (line.count == 0) return RILLE_OK;
    if (!is_row) return read_heading(state, &line, separator, err);
    if (is_early) RILLE_TRY(check_line_above(state, &line, err));
    if (state->headed) put_in_order(state, &line);
    state->has_begun = true;
    return parse_row(state, &line, row, err);
}

rille_status rille_text_take_row(reader *state, char *line, rille_text_row *row, rille_error *err) {
    *row = (rille_text_row){state->text->line};
    return rille_text_blame(row->line, take_line(state, line, row, err), err);
}

rille_status rille_text_next_row(reader *state, rille_text_row *row, rille_error *err) {
    char *line;
    row->count = 0;
    do {
        RILLE_TRY(rille_text_next_line(state->text, &line, err));
        if (line) RILLE_TRY(rille_text_take_row(state, line, row, err));
    } while (line && row->count == 0);
    return RILLE_OK;
}
