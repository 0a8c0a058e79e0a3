/* A text file, line by line. */
#include "core/portable.h"
#include "io/text.h"
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { FIRST_WINDOW = 64 << 10, LONGEST_LINE = 64 << 20, DOS_END_MARK = 0x1A };

static rille_status refill(rille_text *text, rille_error *err) {
    const int64_t held = text->end - text->rest;
    if (held > 0) memmove(text->window, text->rest, held);
    RILLE_TRY(rille_host_reserve(rille_larger(FIRST_WINDOW, 2 * held), 1, &text->window,
                                 &text->capacity, err));
    const int64_t room = text->capacity - held - 1;
    int64_t count;
    RILLE_TRY(rille_file_inflate(text->file, text->window + held, room, &count, err));
    if (memchr(text->window + held, '\0', count))
        return RILLE_INVALID(err, "it is binary or UTF-16; save it as UTF-8 text");
    text->rest = text->window;
    text->end = text->window + held + count;
    text->is_all_read = count < room;
    while (text->is_all_read && text->end > text->rest && text->end[-1] == DOS_END_MARK)
        text->end--;
    *text->end = '\0';
    return rille_progress_report(NULL, "reading",
                                 text->is_all_read ? text->stored_bytes : gzoffset(text->file),
                                 text->stored_bytes, err);
}

rille_status rille_text_enter_locale(locale_t *outer, rille_error *err) {
    const locale_t own = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!own) return rille_error_about("the locale C.UTF-8", rille_file_failure(err), err);
    *outer = uselocale(own);
    return RILLE_OK;
}

void rille_text_leave_locale(const locale_t *outer) {
    if (*outer) rille_locale_leave(outer);
}

bool rille_text_is_utf8(const char *text) { return mbstowcs(NULL, text, 0) != (size_t)-1; }

rille_status rille_text_open(const char *path, rille_text *text, rille_error *err) {
    RILLE_TRY(rille_text_enter_locale(&text->outer_locale, err));
    RILLE_TRY(rille_file_open_gzip(path, &text->file, &text->stored_bytes, err));
    RILLE_TRY(refill(text, err));
    text->has_byte_order_mark = strncmp(text->rest, "\xEF\xBB\xBF", 3) == 0;
    if (text->has_byte_order_mark) text->rest += 3;
    return RILLE_OK;
}

void rille_text_close(rille_text *text) {
    rille_text_leave_locale(&text->outer_locale);
    rille_file_close_gzip(&text->file);
    free(text->window);
}

rille_status rille_text_peek(rille_text *text, int64_t bytes, rille_error *err) {
    while (!text->is_all_read && text->end - text->rest < bytes) RILLE_TRY(refill(text, err));
    return RILLE_OK;
}

rille_status rille_text_next_line(rille_text *text, char **line, rille_error *err) {
    int64_t length;
    /* The byte after a CR must be in sight, since it may be an LF. */
    while ((length = (int64_t)strcspn(text->rest, "\r\n")) <= LONGEST_LINE && !text->is_all_read &&
           text->rest + length + 1 >= text->end)
        RILLE_TRY(refill(text, err));
    if (length > LONGEST_LINE)
        return RILLE_INVALID(err, "line %lld is longer than %s", (long long)text->line + 1,
                             rille_bytes_phrase(LONGEST_LINE).text);
    *line = *text->rest ? text->rest : NULL;
    if (!*line) return RILLE_OK;
    char *end = *line + length;
    text->ending = !*end ? "" : *end == '\n' ? "\n" : end[1] == '\n' ? "\r\n" : "\r";
    text->rest = end + strlen(text->ending);
    text->line++;
    *end = '\0';
    if (rille_text_is_utf8(*line)) return RILLE_OK;
    return RILLE_INVALID(
        err, "line %lld is not UTF-8; save the file as UTF-8 text (in Excel, as \"CSV UTF-8\")",
        (long long)text->line);
}

rille_status rille_text_blame(int64_t line, rille_status status, rille_error *err) {
    if (status != RILLE_EINVAL) return status;
    for (char *at = err->message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7F') *at = '?';
    if (line == 0) return status;
    char subject[32];
    snprintf(subject, sizeof subject, "line %lld", (long long)line);
    return rille_error_about(subject, status, err);
}
