/* The fields of a line, and the numbers that they spell. */
#include "io/text.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

enum { LONGEST_QUOTE = 4096, LONGEST_NUMBER = 400 };

/* Such as #N/A, #DIV/0! or #NAME?, and their translations. */
static bool is_spreadsheet_error(const char *text) {
    const char *end = text + 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return strncmp(text, "#N/A", 4) == 0 ||
           (end > text + 3 && (*end == '!' || *end == '?') && strchr(" \t,;|\"\r\n", end[1]));
}

bool rille_text_is_comment(const char *text) { return *text == '#' && !is_spreadsheet_error(text); }

static bool is_quote(char letter) { return letter == '"' || letter == '\''; }

/* An apostrophe inside a name opens no quote. The search for a closing mark is bounded, or a line
 * of opening ones would take quadratic time. */
char *rille_text_find(char *text, const char *wanted) {
    for (char *at = text;; at++) {
        if (isalnum((unsigned char)*at)) continue;
        if (!*at || strchr(wanted, *at)) return at;
        const bool opens_quote = is_quote(*at) && (at == text || !isalnum((unsigned char)at[-1]));
        if (!opens_quote && *at != '[') continue;
        char *closing = memchr(at + 1, opens_quote ? *at : ']', strnlen(at + 1, LONGEST_QUOTE));
        if (closing) at = closing;
    }
}

void rille_text_drop_comment(char *line) {
    if (!strchr(line, '#')) return;
    char *at = rille_text_find(line, "#");
    while (*at && !((at == line || isblank((unsigned char)at[-1])) && rille_text_is_comment(at)))
        at = rille_text_find(at + 1, "#");
    *at = '\0';
}

static char *trim_blanks(char *text) {
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && isblank((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* Inside quotes, spreadsheets double a quote. */
char *rille_text_trim(char *text) {
    text = trim_blanks(text);
    const char quote = *text, *last = strchr(text, '\0') - is_quote(quote);
    if (!is_quote(quote) || last == text || *last != quote) return text;
    char *to = text;
    for (const char *at = text + 1; at < last; at += 1 + (*at == quote && at[1] == quote))
        *to++ = *at;
    *to = '\0';
    return trim_blanks(text);
}

void rille_text_split(char *line, char separator, rille_text_fields *fields) {
    const char *marks = separator == ' ' ? BLANKS : (const char[]){separator, '\0'};
    fields->count = 0;
    for (int seen = 0, has_more = true; has_more && fields->count <= RILLE_TEXT_FIELDS;) {
        if (separator == ' ') line += strspn(line, BLANKS);
        char *end = rille_text_find(line, marks);
        has_more = *end != '\0';
        *end = '\0';
        char *text = rille_text_trim(line);
        line = end + 1;
        if (*text) fields->count = seen + 1;
        if (seen < RILLE_TEXT_FIELDS) fields->text[seen++] = text;
    }
}

/* A D needs a decimal mark before it or a sign after it, so that an orbital such as 3d5 is text. */
const char *rille_text_scan_number(const char *text, char decimal_mark, double *value) {
    const char *start = text + strspn(text, BLANKS);
    char plain[LONGEST_NUMBER + 2], *end;
    int length = 0;
    for (bool has_mark = false; length <= LONGEST_NUMBER; length++) {
        int letter = tolower((unsigned char)start[length]);
        if (letter == decimal_mark)
            letter = '.', has_mark = true;
        else if (letter == 'd' && (has_mark || strspn(start + length + 1, "+-") > 0))
            letter = 'e';
        else if (letter == 'x' || !letter || !(isalnum(letter) || strchr("+-()", letter)))
            break;
        plain[length] = (char)letter;
    }
    plain[length] = '\0';
    *value = strtod(plain, &end);
    if (end > plain && end - plain <= LONGEST_NUMBER) return start + (end - plain);
    *value = 0;
    return text;
}

bool rille_text_number(const char *text, char decimal_mark, double *value) {
    const char *end = rille_text_scan_number(text, decimal_mark, value);
    return end != text && end[strspn(end, BLANKS)] == '\0';
}

/* A damaged first row must not pass for a title. So a line is a row if two numbers stand side by
 * side, or second and fourth. */
bool rille_text_looks_like_row(const char *line) {
    static const char between[] = " \t,;\"";
    uint64_t numbers = 0; /* a bit for each field */
    for (int k = 0; k < 64 && !strchr("\r\n", *(line += strspn(line, between))); k++) {
        const char *end = rille_text_scan_number(line, '.', &(double){0});
        line += strcspn(line, " \t,;\"\r\n");
        numbers |= (uint64_t)(end == line) << k;
    }
    return (numbers & numbers >> 1) || (numbers & 10) == 10;
}
