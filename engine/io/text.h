/* What every reader of text shares: lines, fields and numbers. Messages leave the path to the
 * caller. */
#ifndef RILLE_IO_TEXT_H
#define RILLE_IO_TEXT_H

#include "io/file.h"

/* A file of UTF-8, gzipped or not and with any line ends, of which only a window is in memory.
 * While it is open, this thread is in the locale C.UTF-8. */
typedef struct {
    int64_t line;       /* the number of the last one that was taken, from 1 */
    const char *ending; /* of that line, as the file has it */
    char *rest;         /* the window from there on, with a zero byte */
    struct gzFile_s *file;
    char *window, *end;
    int64_t capacity, stored_bytes;
    bool is_all_read;
    bool has_byte_order_mark;
    locale_t outer_locale;
} rille_text;

rille_status rille_text_open(const char *path, rille_text *text, rille_error *err);
void rille_text_close(rille_text *text);
#define RILLE_LOCAL_TEXT(name) __attribute__((cleanup(rille_text_close))) rille_text name = {0}

/* Puts this thread in that locale, where numbers have a decimal point. *outer starts as NULL. */
rille_status rille_text_enter_locale(locale_t *outer, rille_error *err);
void rille_text_leave_locale(const locale_t *outer);
/* Only in that locale. */
bool rille_text_is_utf8(const char *text);

/* The next line without its ending, or NULL. The caller may change it. It reports progress, and
 * refuses a line that is not UTF-8. */
rille_status rille_text_next_line(rille_text *text, char **line, rille_error *err);
/* Makes `rest` hold so many bytes, if the file has them. Both calls end the last line's life. */
rille_status rille_text_peek(rille_text *text, int64_t bytes, rille_error *err);

/* Puts "line N: " before the message of RILLE_EINVAL, unless N is 0, and makes what it quotes safe
 * to print. */
rille_status rille_text_blame(int64_t line, rille_status status, rille_error *err);

/* Whether a text starts with a # that is not a spreadsheet's error value, such as #DIV/0!. */
bool rille_text_is_comment(const char *text);
/* The first of the wanted marks outside square brackets and quotes, or else the end. */
char *rille_text_find(char *text, const char *wanted);

enum { RILLE_TEXT_FIELDS = 64 };

typedef struct {
    int count; /* without empty ones at the end; RILLE_TEXT_FIELDS + 1 if there are too many */
    char *text[RILLE_TEXT_FIELDS];
} rille_text_fields;

static inline const char *rille_text_field(const rille_text_fields *fields, int place) {
    return place < fields->count && place < RILLE_TEXT_FIELDS ? fields->text[place] : "";
}

/* These three change their text in place. */

/* Cuts off a comment that starts the line or follows a blank. */
void rille_text_drop_comment(char *line);
/* Without the blanks round it, and then without a pair of quotes. */
char *rille_text_trim(char *text);
/* Into trimmed fields. As a separator, a blank stands for any run of blanks and tabs. */
void rille_text_split(char *line, char separator, rille_text_fields *fields);

/* Reads a decimal number, "nan" or "inf" from the start of a text, and gives where it ends: at
 * `text` itself, with a value of 0, if there is none. Fortran's 1.5D+02 is a number too. */
const char *rille_text_scan_number(const char *text, char decimal_mark, double *value);
/* Whether the whole text is such a number. */
bool rille_text_number(const char *text, char decimal_mark, double *value);

/* Whether a line has numbers where a row would, however it is parted. */
bool rille_text_looks_like_row(const char *line);

#endif
