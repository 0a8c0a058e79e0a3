/* The header of astropy's ECSV, which declares the delimiter and each column's unit and type. It is
 * YAML in comments. Only the keys `delimiter` and `datatype` matter here, and the second is a list
 * of flat mappings, each in braces or with one key a line. */
#include "io/sheet_steps.h"
#include <ctype.h>
#include <string.h>

#define LINE_ENDS "\r\n"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool rille_sheet_is_ecsv(const rille_sheet *sheet) {
    return starts_with(sheet->source, "# %ECSV ");
}

/* The line of the header that has a key of the top level, or NULL. */
static const char *find_key(const rille_sheet *sheet, const char *key) {
    for (const char *line = sheet->source; *line == '#'; line = rille_sheet_next_line(line))
        if (line[1] == ' ' && starts_with(line + 2, key)) return line;
    return NULL;
}

char rille_sheet_ecsv_delimiter(const rille_sheet *sheet) {
    const char *line = find_key(sheet, "delimiter:");
    if (!line) return ' ';
    const char *value = strchr(line, ':') + 1;
    value += strspn(value, " '\"");
    return (char)(starts_with(value, "\\t")           ? '\t'
                  : *value && strchr(",;|\t", *value) ? *value
                                                      : ' ');
}

/* Gives the end of the key or value at `at`. In braces, a bare one may go on over several lines. */
static const char *scan_scalar(const char *at, const char *end, bool is_in_braces,
                               rille_sheet_span *span) {
    const char quote = *at;
    if (quote == '\'' || quote == '"') {
        *span = (rille_sheet_span){++at};
        while (at < end && (*at != quote || (quote == '\'' && at[1] == quote)))
            at += *at == quote || (quote == '"' && *at == '\\') ? 2 : 1;
        span->end = at < end ? at : end;
        return at < end ? at + 1 : end;
    }
    *span = (rille_sheet_span){at};
    while (at < end && !strchr(is_in_braces ? ",}" : LINE_ENDS, *at) &&
           !(*at == ':' && isspace((unsigned char)at[1])))
        at++;
    for (span->end = at; span->end > span->begin && isspace((unsigned char)span->end[-1]);)
        span->end--;
    return at;
}

static bool spells(const rille_sheet_span *span, const char *word) {
    return (size_t)(span->end - span->begin) == strlen(word) && starts_with(span->begin, word);
}

/* The value of a key among "{key: value, ...}", but not in a mapping inside that. */
static rille_sheet_span find_in_braces(const char *at, const char *end, const char *key) {
    rille_sheet_span last = {at, at}, span;
    bool is_value = false;
    for (int depth = 0; at < end;) {
        if (strchr("{}[],:# \t" LINE_ENDS, *at)) {
            depth += (*at == '{') - (*at == '}');
            is_value = *at == ':' || (is_value && !strchr("{},", *at));
            at++;
            continue;
        }
        at = scan_scalar(at, end, true, &span);
        if (depth == 1 && is_value && spells(&last, key)) return span;
        last = span;
    }
    return (rille_sheet_span){end, end};
}

/* The same for one column's entry in either style. `at` is on its first key or its brace. */
static rille_sheet_span find_value(const char *line, const char *at, const char *end,
                                   const char *key) {
    if (*at == '{') return find_in_braces(at, end, key);
    rille_sheet_span span = {end, end};
    for (const size_t indent = at - line; line < end; line = rille_sheet_next_line(line)) {
        if (strspn(line, "#- ") != indent) continue;
        at = line + indent;
        if (!starts_with(at, key) || at[strlen(key)] != ':') continue;
        at += strlen(key) + 1;
        scan_scalar(at + strspn(at, " "), end, false, &span);
    }
    return span;
}

static bool is_in_list(const char *line) {
    return *line == '#' && (line[1] != ' ' || !isalpha((unsigned char)line[2]));
}

/* A row with each column's value of a key. */
static rille_status gather(rille_sheet *sheet, const char *key, rille_sheet_row *row,
                           rille_error *err) {
    *row = (rille_sheet_row){.first = (uint32_t)sheet->cell_count};
    const char *line = find_key(sheet, "datatype:");
    if (!line) return RILLE_OK;
    line = rille_sheet_next_line(line);
    for (const size_t dash = strspn(line, "# "); is_in_list(line) && line[dash] == '-';) {
        const char *end = rille_sheet_next_line(line);
        while (is_in_list(end) && !(strspn(end, "# ") == dash && end[dash] == '-'))
            end = rille_sheet_next_line(end);
        const rille_sheet_span span = find_value(line, line + strspn(line, "#- "), end, key);
        RILLE_TRY(rille_sheet_add_cell(sheet, &span, row, err));
        RILLE_TRY(rille_interrupt_check(NULL, err));
        line = end;
    }
    return RILLE_OK;
}

rille_status rille_sheet_read_ecsv_header(rille_sheet *sheet, rille_error *err) {
    if (sheet->row_count == 0) return RILLE_INVALID(err, "it has no rows");
    sheet->heading = sheet->rows[0];
    rille_sheet_drop_first(sheet, 1);
    RILLE_TRY(gather(sheet, "unit", &sheet->units, err));
    RILLE_TRY(gather(sheet, "datatype", &sheet->types, err));
    if (sheet->types.written == sheet->heading.written) return RILLE_OK;
    return RILLE_INVALID(err,
                         "its ECSV header lists %d columns, but line %d names %d; correct one of "
                         "them, or remove the header",
                         sheet->types.written, sheet->heading.line, sheet->heading.written);
}
