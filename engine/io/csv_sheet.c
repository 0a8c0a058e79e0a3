#include "io/csv_sheet.h"
#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum { LINES_SAMPLED = 200, BYTES_SAMPLED = 4 << 20 };

static char *next_line(char *line) {
    line += strcspn(line, "\r\n");
    return line + (strncmp(line, "\r\n", 2) == 0 ? 2 : *line != '\0');
}

static bool is_comment(const char *line) {
    return rille_text_is_comment(line + strspn(line, " \t"));
}

/* Whether every comma of a line is the decimal mark of a number that stands between blanks. */
static bool has_only_decimal_commas(const char *line) {
    for (line += strspn(line, " \t"); *line && !strchr("\r\n", *line);
         line += strspn(line, " \t")) {
        const size_t length = strcspn(line, " \t\r\n"), whole = strspn(line, "+-0123456789");
        const bool is_number = whole > 0 && line[whole] == ',' && whole + 1 < length &&
                               whole + 1 + strspn(line + whole + 1, "0123456789eE+-") == length;
        if (!is_number && memchr(line, ',', length)) return false;
        line += length;
    }
    return true;
}

static const char candidates[] = "\t;|, ";
enum { COMMA = 3, BLANK };

typedef struct {
    int sampled, lines[sizeof candidates]; /* that hold each outside quotes */
    bool has_separating_comma;
} survey;

static survey survey_lines(char *text) {
    survey found = {0};
    bool quoted = false;
    for (char *line = text; *line && found.sampled < LINES_SAMPLED; line = next_line(line)) {
        unsigned seen = 0;
        if (!quoted && is_comment(line)) continue;
        for (char *at = line + strspn(line, " "); *at && *at != '\r' && *at != '\n'; at++) {
            const char *mark = (quoted ^= *at == '"') ? NULL : strchr(candidates, *at);
            const bool pads = *at == '\t' && at > line && strchr(",; ", at[-1]);
            if (mark && !pads) seen |= 1U << (mark - candidates);
        }
        found.sampled += !quoted && *line != '\r' && *line != '\n';
        found.has_separating_comma |= !has_only_decimal_commas(line);
        for (int k = 0; candidates[k]; k++) found.lines[k] += (int)(seen >> k & 1);
    }
    return found;
}

/* The one that most lines hold. A tab or a semicolon wins a tie with a comma, which is then a
 * decimal mark. Blanks count only if every line has them. Gives 0 if blanks and commas fit equally.
 */
static char find_separator(char *text, char decimal) {
    const survey found = survey_lines(text);
    const int *lines = found.lines;
    const bool has_blanks = lines[BLANK] == found.sampled;
    int best = 0;
    for (int k = 1; k < (decimal == ',' ? COMMA : BLANK); k++)
        if (lines[k] > lines[best] + (k == COMMA ? found.sampled / 8 : 0)) best = k;
    if (2 * lines[best] < found.sampled || lines[best] == 0)
        return (char)(has_blanks ? ' ' : decimal == ',' ? ';' : ',');
    if (best != COMMA || decimal || found.has_separating_comma || !has_blanks)
        return candidates[best];
    return lines[COMMA] < found.sampled ? ' ' : '\0';
}

typedef struct {
    rille_csv_sheet *sheet;
    rille_csv_row row;
    rille_status status;
    rille_error *err;
    bool inside_row, has_value;
    int comments;
} splitter;

static rille_status keep_field(rille_csv_sheet *sheet, const char *text, int64_t length,
                               rille_error *err) {
    RILLE_TRY(rille_host_reserve(sheet->field_count + 1, sizeof *sheet->fields, &sheet->fields,
                                 &sheet->field_capacity, err));
    RILLE_TRY(rille_host_reserve(sheet->text_used + length + 1, 1, &sheet->text,
                                 &sheet->text_capacity, err));
    sheet->fields[sheet->field_count++] = (uint32_t)sheet->text_used;
    if (text) memcpy(sheet->text + sheet->text_used, text, length);
    sheet->text_used += length;
    sheet->text[sheet->text_used++] = '\0';
    return RILLE_OK;
}

/* An empty field has no text unless it is quoted, and then it is a value: a row of such is no empty
 * row. */
static void add_field(void *text, size_t length, void *user) {
    splitter *state = user;
    if (state->status != RILLE_OK || (!text && state->sheet->separator == ' ')) return;
    state->status = keep_field(state->sheet, text, (int64_t)length, state->err);
    state->row.written++;
    if (length > 0) state->row.count = state->row.written;
    state->has_value |= length > 0 || (text && state->sheet->row_count > 0);
}

static void end_row(RILLE_UNUSED int terminator, void *user) {
    splitter *state = user;
    rille_csv_sheet *sheet = state->sheet;
    state->inside_row = false;
    if (state->status != RILLE_OK || !state->has_value) return;
    state->status = rille_host_reserve(sheet->row_count + 1, sizeof *sheet->rows, &sheet->rows,
                                       &sheet->row_capacity, state->err);
    if (state->status == RILLE_OK) sheet->rows[sheet->row_count++] = state->row;
    state->has_value = false; /* CR LF ends a row twice */
}

static int is_nothing(RILLE_UNUSED unsigned char byte) { return 0; }

/* "#,name" heads a column of row numbers. Below the first row, "#3,1.5" may be data too. */
static bool passes_over(splitter *state, const char *line, int64_t number) {
    if (state->inside_row || state->comments < 0 || !is_comment(line)) return false;
    const char separator = state->sheet->separator, *text = strchr(line, '#') + 1;
    if (state->comments > 0 || separator == ' ' || *text == ' ' || *text == '#' ||
        !strchr(text, separator))
        return true;
    if (state->sheet->row_count == 0) return *text != separator;
    state->status = RILLE_INVALID(
        state->err,
        "line %lld starts with #, but looks like a row; give the option comments = true or false",
        (long long)number);
    return true;
}

static rille_status feed(struct csv_parser *parser, const char *bytes, splitter *state) {
    const size_t count = strlen(bytes);
    if (csv_parse(parser, bytes, count, add_field, end_row, state) == count) return state->status;
    return RILLE_FAIL(state->err, RILLE_ENOMEM, "%s", csv_strerror(csv_error(parser)));
}

/* The parser is fed a line at a time, so that rows know their lines. */
static rille_status split(struct csv_parser *parser, rille_text *text, splitter *state) {
    int64_t bytes = 0;
    for (char *line; state->status == RILLE_OK;) {
        RILLE_TRY(rille_text_next_line(text, &line, state->err));
        if (!line) break;
        if (passes_over(state, line, text->line)) continue;
        bytes += (int64_t)strlen(line) + 2;
        if (bytes > INT32_MAX || text->stored_bytes > INT32_MAX)
            return RILLE_INVALID(state->err, "a table of text has less than 2 GiB; use .h5");
        if (!state->inside_row) state->row = (rille_csv_row){text->line, state->sheet->field_count};
        for (char *at = line; state->sheet->separator == ' ' && (at = strchr(at, '\t'));) *at = ' ';
        state->inside_row = true;
        /* By default the parser's buffer grows by 128 bytes at a time. */
        csv_set_blk_size(parser, 128 + csv_get_buffer_size(parser));
        RILLE_TRY(feed(parser, line, state));
        RILLE_TRY(feed(parser, *text->ending ? text->ending : "\n", state));
    }
    RILLE_TRY(state->status);
    if (!state->inside_row) return RILLE_OK;
    return RILLE_INVALID(state->err, "line %lld: a quote is never closed",
                         (long long)state->row.line);
}

rille_status rille_csv_sheet_read(rille_text *text, const rille_csv_opts *opts,
                                  rille_csv_sheet *sheet, rille_error *err) {
    char *passed = text->rest;
    while (passed && text->line < opts->skip) RILLE_TRY(rille_text_next_line(text, &passed, err));
    RILLE_TRY(rille_text_peek(text, BYTES_SAMPLED, err));
    char *start = text->rest;
    const bool announced = strncmp(start, "sep=", 4) == 0 && start[4] &&
                           strchr("\t;|,", start[4]); /* as Excel has it */
    sheet->separator = (char)(opts->separator ? opts->separator
                              : announced     ? start[4]
                                              : find_separator(start, opts->decimal));
    if (announced) RILLE_TRY(rille_text_next_line(text, &passed, err));
    if (!sheet->separator)
        return RILLE_INVALID(err, "its commas may be separators, or decimal marks between blanks; "
                                  "give the option separator");
    __attribute__((cleanup(csv_free))) struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser, sheet->separator);
    if (sheet->separator == ' ') csv_set_space_func(&parser, is_nothing);
    splitter state = {sheet, .err = err, .comments = opts->comments};
    return split(&parser, text, &state);
}

void rille_csv_sheet_clear(rille_csv_sheet *sheet) {
    free(sheet->text);
    free(sheet->fields);
    free(sheet->rows);
}
