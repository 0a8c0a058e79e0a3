/* Tables whose columns have fixed places, so that a cell may hold blanks or nothing at all. A ruler
 * shows the places: a rule of dashes below the names, or the bars between them in IPAC's format. */
#include "io/sheet_steps.h"
#include <string.h>

#define LINE_ENDS "\r\n"

enum { MOST_HEAD_ROWS = 4 };

static size_t length_of(const char *line) { return strcspn(line, LINE_ENDS); }

static bool is_passed_over(const char *line) {
    return length_of(line) == 0 || rille_sheet_is_comment(line);
}

/* The first line from this one on that is a row, or the end of the text. */
static const char *find_row(const char *line) {
    while (*line && is_passed_over(line)) line = rille_sheet_next_line(line);
    return line;
}

static const char *next_row(const char *line) { return find_row(rille_sheet_next_line(line)); }

typedef struct {
    const char *ruler, *line; /* each where the next column starts */
    char gap;                 /* what the ruler has between columns */
    bool is_astray;           /* the line has text there */
} cursor;

/* A letter may have several bytes. Stays at the end of a line. */
static const char *next_letter(const char *at) {
    if (strchr(LINE_ENDS, *at)) return at;
    for (at++; (*at & 0xC0) == 0x80;) at++;
    return at;
}

static void step(cursor *at) {
    at->ruler = next_letter(at->ruler), at->line = next_letter(at->line);
}

/* False after the last column. */
static bool next_cell(cursor *at, rille_sheet_span *span) {
    for (; *at->ruler == at->gap; step(at))
        at->is_astray |= *at->line != at->gap && !strchr(" " LINE_ENDS, *at->line);
    if (strchr(LINE_ENDS, at->ruler[strspn(at->ruler, at->gap == '|' ? " " : "")])) {
        at->is_astray |= !rille_sheet_is_blank(at->line, ' ');
        return false;
    }
    *span = (rille_sheet_span){at->line};
    while (*at->ruler != at->gap && !strchr(LINE_ENDS, *at->ruler)) step(at);
    span->end = at->line;
    while (span->begin < span->end && *span->begin == ' ') span->begin++;
    while (span->end > span->begin && span->end[-1] == ' ') span->end--;
    return true;
}

/* A row may lack its last cells. But each becomes as wide as the ruler, so many short ones below a
 * long ruler would take memory out of all proportion to the file. */
static bool is_far_shorter(const char *line, size_t ruler_length) {
    return ruler_length > 256 + 16 * length_of(line);
}

static const char *find_rule(const rille_sheet *sheet) {
    const char *line = find_row(sheet->source);
    for (int k = 0; k < MOST_HEAD_ROWS && *line; k++, line = next_row(line)) {
        const char *first = line + strspn(line, " "), *gap = first + strspn(first, "-=");
        const char *second = gap + strspn(gap, " ");
        if (k > 0 && strspn(line, "-= ") == length_of(line) && gap > first && length_of(second) > 0)
            return line;
    }
    return NULL;
}

/* Rows that are typed below a rule need not heed it. So its places count only if every row keeps
 * to them, and some row reaches its last column. */
static bool keeps_to(const rille_sheet *sheet, const char *rule) {
    const size_t length = length_of(rule);
    bool is_spanned = false;
    for (const char *line = find_row(sheet->source); *line; line = next_row(line)) {
        if (is_far_shorter(line, length)) return false;
        cursor at = {rule, line, ' '};
        rille_sheet_span span = {0};
        while (next_cell(&at, &span))
            if (span.end > span.begin && (*span.begin == '"' || span.end[-1] == ',')) return false;
        if (at.is_astray || memchr(line, '\t', length_of(line))) return false;
        is_spanned |= line > rule && (span.end > span.begin || at.line - line == at.ruler - rule);
    }
    return is_spanned;
}

/* IPAC's rows of names, types, units and nulls have bars, and its rows of data none. */
static bool is_ipac(const char *names) {
    const char *line = names;
    int count = 0;
    for (; *line == '|' && count <= MOST_HEAD_ROWS; count++) line = next_row(line);
    if (count == 0 || count > MOST_HEAD_ROWS || strspn(names, "| ") == length_of(names))
        return false;
    if (*line) return *line == ' ' && !memchr(line, '|', length_of(line));
    const char *type = next_row(names) + strspn(next_row(names), "| ");
    return rille_word_is_among(type, strcspn(type, "| "), "|char|int|long|float|double|real|date|");
}

static rille_status cut_rows(rille_sheet *sheet, const char *ruler, char gap, rille_error *err) {
    const size_t length = length_of(ruler);
    int64_t number = sheet->first_line;
    sheet->separator = ' ';
    for (const char *line = sheet->source; *line; line = rille_sheet_next_line(line), number++) {
        if (is_passed_over(line) ||
            (gap == '|' && (line < ruler || rille_sheet_is_blank(line, ' '))))
            continue;
        rille_sheet_row *row;
        RILLE_TRY(rille_sheet_add_row(sheet, line, number, &row, err));
        cursor at = {ruler, line, gap};
        const bool has_dashes = *line == '|' && sheet->row_count <= 2; /* round names and types */
        for (rille_sheet_span span; next_cell(&at, &span);) {
            while (has_dashes && span.begin < span.end && *span.begin == '-') span.begin++;
            while (has_dashes && span.end > span.begin && span.end[-1] == '-') span.end--;
            RILLE_TRY(rille_sheet_add_cell(sheet, &span, row, err));
        }
        if (at.is_astray || is_far_shorter(line, length))
            return RILLE_INVALID(err, "line %d is not aligned with the bars of IPAC's heading",
                                 row->line);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}

static void take_ipac_head(rille_sheet *sheet) {
    rille_sheet_row nulls = {0};
    rille_sheet_row *const head[] = {&sheet->heading, &sheet->types, &sheet->units, &nulls};
    int count = 0;
    for (; count < MOST_HEAD_ROWS && count < sheet->row_count &&
           sheet->source[sheet->rows[count].source] == '|';
         count++)
        *head[count] = sheet->rows[count];
    rille_sheet_drop_first(sheet, count);
    for (const rille_sheet_row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++)
        for (int64_t column = 0; column < nulls.written && column < row->written; column++)
            if (strcmp(rille_sheet_cell(sheet, row, column),
                       rille_sheet_cell(sheet, &nulls, column)) == 0)
                sheet->cells[row->first + column] = RILLE_SHEET_EMPTY_CELL;
}

rille_status rille_sheet_cut_fixed(rille_sheet *sheet, rille_error *err) {
    const char *first = find_row(sheet->source), *rule = find_rule(sheet);
    while (*first == '\\') first = next_row(first); /* IPAC's keywords and comments */
    sheet->is_declared = is_ipac(first);
    if (!sheet->is_declared)
        return rule && keeps_to(sheet, rule) ? cut_rows(sheet, rule, ' ', err) : RILLE_OK;
    RILLE_TRY(cut_rows(sheet, first, '|', err));
    take_ipac_head(sheet);
    return RILLE_OK;
}
