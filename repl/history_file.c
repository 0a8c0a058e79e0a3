#include "history_file.h"
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <readline/history.h>

enum { MOST_ENTRIES = 5000 };

static char path[PATH_MAX];

/* With a time stamp before each entry, Readline keeps an entry of several lines in one piece, but
 * only if the file starts with one. So a full file is written afresh: history_truncate_file would
 * cut it at any line. */
void history_file_load(void) {
    const char *chosen = getenv("RILLE_HISTORY"), *home = getenv("HOME");
    if (!isatty(STDIN_FILENO)) return;
    if (chosen)
        snprintf(path, sizeof path, "%s", chosen);
    else if (home)
        snprintf(path, sizeof path, "%s/.rille_history", home);
    history_comment_char = '#';
    history_write_timestamps = 1;
    using_history();
    stifle_history(MOST_ENTRIES);
    if (*path && read_history(path) == 0 && history_length == MOST_ENTRIES) write_history(path);
}

void history_file_add(const char *entry) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!isatty(STDIN_FILENO) || !entry[strspn(entry, " \t\n")] ||
        (last && strcmp(last->line, entry) == 0))
        return;
    add_history(entry);
    if (*path && append_history(1, path) == ENOENT) write_history(path);
}
