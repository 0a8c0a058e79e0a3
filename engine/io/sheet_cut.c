/* From a file to rows of cells. Quoting follows RFC 4180, but each cell remembers whether it was
 * quoted, since that is how R and Rille tell the text "007" from a number. */
#include "io/sheet_steps.h"
#include <ctype.h>
#include <string.h>

#define LINE_ENDS "\r\n"

static bool ends_line(char letter) { return !letter || letter == '\r' || letter == '\n'; }

const char *rille_sheet_next_line(const char *at) {
    at += strcspn(at, LINE_ENDS);
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : *at != '\0');
}

bool rille_sheet_is_comment(const char *line) {
    return rille_text_is_comment(line + strspn(line, " \t"));
}

bool rille_sheet_is_blank(const char *line, char separator) {
    return ends_line(line[strspn(line, separator == '\t' ? " " : " \t")]);
}

static rille_status add_line(rille_sheet *sheet, const char *line, const char *ending,
                             rille_error *err) {
    const int64_t size = sheet->source_size + (int64_t)(strlen(line) + strlen(ending));
    if (size >= INT32_MAX || sheet->file.stored_bytes > INT32_MAX)
        return RILLE_INVALID(err, "a table of text has less than 2 GiB; use .h5");
    RILLE_TRY(rille_host_reserve(size + 1, 1, &sheet->source, &sheet->source_capacity, err));
    stpcpy(stpcpy(sheet->source + sheet->source_size, line), ending);
    sheet->source_size = size;
    return RILLE_OK;
}

static bool has_spreadsheet_ending(const char *path) {
    size_t length = strlen(path);
    if (length > 3 && strcasecmp(path + length - 3, ".gz") == 0) length -= 3;
    return length >= 4 && (strncasecmp(path + length - 4, ".csv", 4) == 0 ||
                           strncasecmp(path + length - 4, ".tsv", 4) == 0);
}

rille_status rille_sheet_load(const char *path, rille_sheet *sheet, rille_error *err) {
    RILLE_TRY(rille_text_open(path, &sheet->file, err));
    sheet->is_spreadsheet = has_spreadsheet_ending(path);
    sheet->separator = sheet->opts.separator;
    RILLE_TRY(add_line(sheet, "", "", err));
    bool has_return = false; /* at the end of the last line, which cannot be inside quotes */
    for (char *line;;) {
        RILLE_TRY(rille_text_next_line(&sheet->file, &line, err));
        if (!line) break;
        if (*sheet->file.ending) has_return = *sheet->file.ending == '\r';
        if (sheet->file.line <= sheet->opts.skip) continue;
        if (sheet->source_size == 0) sheet->first_line = sheet->file.line;
        const bool announces = sheet->source_size == 0 && strncmp(line, "sep=", 4) == 0 &&
                               line[4] && strchr("\t;|,", line[4]); /* as Excel has it */
        if (announces && !sheet->separator) sheet->separator = line[4];
        if (!announces) RILLE_TRY(add_line(sheet, line, sheet->file.ending, err));
        sheet->has_spreadsheet_marks |= announces;
    }
    sheet->has_spreadsheet_marks |= has_return || sheet->file.has_byte_order_mark;
    return RILLE_OK;
}

/* An apostrophe quotes only to the end of its line, since it is more often no quote at all. */
static const char *closing_quote(const char *opening, bool has_backslashes) {
    if (*opening == '\'') {
        const char *found = opening + 1 + strcspn(opening + 1, "'" LINE_ENDS);
        return *found == '\'' ? found : NULL;
    }
    for (const char *at = opening; (at = strchr(at + 1, '"'));) {
        if (has_backslashes ? at[-1] != '\\' : at[1] != '"') return at;
        at += !has_backslashes;
    }
    return NULL;
}

/* Gives what follows the closing quote, or NULL if the cell is not one in quotes. */
static const char *scan_quoted(const rille_sheet *sheet, char separator, rille_sheet_span *span) {
    const char *opening = span->begin;
    if (*opening != '"' && (*opening != '\'' || separator != ' ' || !sheet->has_apostrophes))
        return NULL;
    const char *closing = closing_quote(opening, sheet->has_backslashes);
    if (closing) {
        const char *after = closing + 1 + strspn(closing + 1, separator == '\t' ? " " : " \t");
        if (ends_line(*after) || *after == separator || (separator == ' ' && after > closing + 1)) {
            *span = (rille_sheet_span){opening + 1, closing, *opening};
            return after;
        }
    }
    span->is_unclosed = *opening == '"' && (!closing || memchr(opening, '\n', closing - opening) ||
                                            memchr(opening, '\r', closing - opening));
    return NULL;
}

/* After a cell, #ff0000 may be the next one. */
static bool starts_remark(const rille_sheet *sheet, const char *at) {
    return sheet->opts.comments >= 0 && !sheet->keeps_remarks && rille_text_is_comment(at) &&
           (sheet->opts.comments > 0 || at[1] == ' ');
}

/* Between other separators than blanks, a remark can follow only a number. */
static const char *scan_bare(const rille_sheet *sheet, char separator, rille_sheet_span *span) {
    const char stops[] = {'\r', '\n', separator, separator == ' ' ? '\t' : '\0', '\0'};
    const char *after = span->end = span->begin + strcspn(span->begin, stops);
    const char *hash = memchr(span->begin, '#', after - span->begin);
    if (hash && hash > span->begin && isblank((unsigned char)hash[-1]) &&
        starts_remark(sheet, hash) &&
        span->begin + strspn(span->begin, "+-.,0123456789eE \t") == hash) {
        span->end = hash, span->has_remark = true;
        after += strcspn(after, LINE_ENDS);
    }
    while (span->end > span->begin && isblank((unsigned char)span->end[-1])) span->end--;
    return separator == ' ' ? after + strspn(after, " \t") : after;
}

const char *rille_sheet_scan(const rille_sheet *sheet, char separator, const char *at,
                             rille_sheet_span *span) {
    *span = (rille_sheet_span){at + strspn(at, separator == '\t' ? " " : " \t")};
    at = scan_quoted(sheet, separator, span);
    if (!at) at = scan_bare(sheet, separator, span);
    span->is_last = ends_line(*at);
    if (span->is_last) return at;
    at += separator != ' ';
    span->is_last = (separator == ' ' || sheet->is_form) && starts_remark(sheet, at);
    return span->is_last ? at + strcspn(at, LINE_ENDS) : at;
}

static rille_status store_cell(rille_sheet *sheet, const rille_sheet_span *span, rille_error *err) {
    RILLE_TRY(RILLE_GROW(sheet->cell_count + 1, &sheet->cells, &sheet->cell_capacity, err));
    if (span->begin == span->end && !span->quote && sheet->text_size > 0) {
        sheet->cells[sheet->cell_count++] = RILLE_SHEET_EMPTY_CELL;
        return RILLE_OK;
    }
    const int64_t size = sheet->text_size + (span->end - span->begin) + 2;
    if (size > UINT32_MAX) return RILLE_INVALID(err, "it has too many cells; use .h5");
    RILLE_TRY(rille_host_reserve(size, 1, &sheet->text, &sheet->text_capacity, err));
    char *to = sheet->text + sheet->text_size;
    *to++ = span->quote ? '"' : ' ';
    sheet->cells[sheet->cell_count++] = (uint32_t)(to - sheet->text);
    const char escape = sheet->has_backslashes ? '\\' : '"';
    for (const char *at = span->begin; at < span->end; at++) {
        at += span->quote == '"' && *at == escape && at + 1 < span->end && at[1] == '"';
        *to++ = *at;
    }
    *to++ = '\0';
    sheet->text_size = to - sheet->text;
    return RILLE_OK;
}

rille_status rille_sheet_add_cell(rille_sheet *sheet, const rille_sheet_span *span,
                                  rille_sheet_row *row, rille_error *err) {
    RILLE_TRY(store_cell(sheet, span, err));
    row->written++;
    if (span->end > span->begin) row->count = row->written;
    return RILLE_OK;
}

/* Lengthens a bare name by the brackets at `at`, if they are closed. */
static const char *join_unit(const char *at, rille_sheet_span *span) {
    if (span->is_last || span->quote || strchr("([", *span->begin) || (*at != '(' && *at != '['))
        return at;
    const char *closing = at + 1 + strcspn(at + 1, "()[]" LINE_ENDS);
    if (*closing != ')' && *closing != ']') return at;
    span->end = closing + 1;
    at = span->end + strspn(span->end, " \t");
    span->is_last = ends_line(*at);
    return at;
}

rille_status rille_sheet_cut_row(rille_sheet *sheet, char separator, bool joins_units,
                                 const char **at, rille_sheet_row *row, rille_error *err) {
    *row =
        (rille_sheet_row){(uint32_t)(*at - sheet->source), (uint32_t)sheet->cell_count, row->line};
    for (rille_sheet_span span = {0}; !span.is_last;) {
        *at = rille_sheet_scan(sheet, separator, *at, &span);
        if (joins_units) *at = join_unit(*at, &span);
        if (span.is_unclosed && row->line)
            return RILLE_INVALID(err, "line %d: a quote is never closed", row->line);
        RILLE_TRY(rille_sheet_add_cell(sheet, &span, row, err));
        if (span.has_remark && !sheet->first_remark) sheet->first_remark = sheet->row_count;
    }
    return RILLE_OK;
}

/* Whether the quotes of the source fail to pair up at the edges of cells. */
static bool has_stray_quote(const char *source, bool has_backslashes) {
    static const char edges[] = " \t,;|" LINE_ENDS;
    for (const char *at = source; *at; at++) {
        const bool starts_line = at == source || ends_line(at[-1]);
        if (starts_line && *at == '#')
            at += strcspn(at, LINE_ENDS) - 1;
        else if (*at == '"') {
            if (!starts_line && !strchr(edges, at[-1])) return true;
            at = closing_quote(at, has_backslashes);
            if (!at || !strchr(edges, at[1])) return true;
        }
    }
    return false;
}

/* "#,name" heads a column of row numbers. Below the first row, "#3,1.5" may be data too. */
static rille_status judge_comment(const rille_sheet *sheet, const char *line, int64_t number,
                                  bool *is_comment, rille_error *err) {
    *is_comment = sheet->opts.comments >= 0 && rille_sheet_is_comment(line);
    if (*is_comment && sheet->is_declared) /* astropy does not quote the text #1 */
        *is_comment = sheet->row_count == 0 || strchr("# \r\n", strchr(line, '#')[1]);
    if (!*is_comment || sheet->separator == ' ' || sheet->is_declared) return RILLE_OK;
    const char *text = strchr(line, '#') + 1;
    if (sheet->row_count == 0) {
        *is_comment = *text != sheet->separator || (sheet->opts.comments > 0 && !sheet->is_form) ||
                      (*text == '\t' && sheet->is_form);
        return RILLE_OK;
    }
    const bool is_like_row = sheet->rows[sheet->row_count - 1].written == 1
                                 ? sheet->is_spreadsheet && isalnum((unsigned char)*text)
                                 : memchr(text, sheet->separator, strcspn(text, LINE_ENDS)) != NULL;
    if (sheet->opts.comments > 0 || *text == ' ' || *text == '#' || !is_like_row) return RILLE_OK;
    return RILLE_INVALID(
        err,
        "line %lld starts with #, but looks like a row; give the option comments = true or false",
        (long long)number);
}

rille_status rille_sheet_add_row(rille_sheet *sheet, const char *line, int64_t number,
                                 rille_sheet_row **row, rille_error *err) {
    RILLE_TRY(RILLE_GROW(sheet->row_count + 1, &sheet->rows, &sheet->row_capacity, err));
    *row = &sheet->rows[sheet->row_count++];
    **row = (rille_sheet_row){(uint32_t)(line - sheet->source), (uint32_t)sheet->cell_count,
                              (int32_t)number};
    return RILLE_OK;
}

static rille_status cut_rows(rille_sheet *sheet, rille_error *err) {
    int64_t number = sheet->first_line;
    for (const char *line = sheet->source; *line;) {
        const char *end = line;
        bool is_comment;
        RILLE_TRY(judge_comment(sheet, line, number, &is_comment, err));
        if (!is_comment && !rille_sheet_is_blank(line, sheet->separator)) {
            rille_sheet_row *row;
            RILLE_TRY(rille_sheet_add_row(sheet, line, number, &row, err));
            RILLE_TRY(rille_sheet_cut_row(sheet, sheet->separator, false, &end, row, err));
        }
        /* A quoted cell may have held line ends. */
        for (; *line && line <= end; number++) line = rille_sheet_next_line(line);
        RILLE_TRY(rille_interrupt_check(NULL, err));
    }
    return RILLE_OK;
}

/* "5 # x" is text, and no number with a remark, if the rows beside it have further cells, or text
 * in that place. The row above may be the heading, unless it has values or follows another. */
static bool has_cut_text(const rille_sheet *sheet) {
    enum { ROWS_BELOW = 20 };
    if (!sheet->first_remark || sheet->opts.comments) return false;
    const int64_t own = sheet->first_remark - 1, column = sheet->rows[own].written - 1;
    for (int64_t row = rille_larger(0, own - 1); row < sheet->row_count && row < own + ROWS_BELOW;
         row++) {
        const char *cell = rille_sheet_cell(sheet, &sheet->rows[row], column);
        const bool is_data = row > own || rille_sheet_take_census(sheet, row).values > 0 ||
                             (row > 0 && !rille_cell_is_unit(cell));
        if (sheet->rows[row].count > column + 1 ||
            (is_data && rille_cell_guess(cell) == RILLE_CELL_TEXT))
            return true;
    }
    return false;
}

static rille_status cut_ecsv(rille_sheet *sheet, rille_error *err) {
    sheet->is_declared = sheet->keeps_remarks = true;
    sheet->separator = rille_sheet_ecsv_delimiter(sheet);
    RILLE_TRY(cut_rows(sheet, err));
    return rille_sheet_read_ecsv_header(sheet, err);
}

rille_status rille_sheet_cut(rille_sheet *sheet, rille_error *err) {
    RILLE_TRY(store_cell(sheet, &(rille_sheet_span){sheet->source, sheet->source}, err));
    if (rille_sheet_is_ecsv(sheet)) return cut_ecsv(sheet, err);
    if (!sheet->separator) RILLE_TRY(rille_sheet_cut_fixed(sheet, err));
    if (sheet->cell_count > 1) return RILLE_OK;
    sheet->has_backslashes = strstr(sheet->source, "\\\"") &&
                             has_stray_quote(sheet->source, false) &&
                             !has_stray_quote(sheet->source, true);
    sheet->has_apostrophes = true;
    if (!sheet->separator) RILLE_TRY(rille_sheet_find_separator(sheet, err));
    sheet->has_apostrophes = false;
    sheet->may_be_saved = rille_sheet_may_be_saved(sheet);
    sheet->has_apostrophes = !sheet->may_be_saved;
    RILLE_TRY(cut_rows(sheet, err));
    if (!has_cut_text(sheet)) return RILLE_OK;
    sheet->keeps_remarks = true;
    sheet->row_count = 0;
    return cut_rows(sheet, err);
}
