#include "line.h"
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

enum { HISTORY_ENTRIES = 5000 };

static char history_path[PATH_MAX];
static char *line; /* outlives a push that fails */
static bool line_done;
static volatile sig_atomic_t cancelled;
static char typed_ahead[4096];

/* Readline reads on by itself while the terminal has input, so every read must pass through here
 * for the keys that were typed ahead to keep their place. */
static int next_key(FILE *input) {
    const unsigned char key = (unsigned char)typed_ahead[0];
    if (!key) return rl_getc(input);
    memmove(typed_ahead, typed_ahead + 1, strlen(typed_ahead));
    return key;
}

/* With a time stamp before each entry, Readline keeps an entry of several lines in one piece. */
void line_start(void) {
    const char *chosen = getenv("RILLE_HISTORY"), *home = getenv("HOME");
    if (!isatty(STDIN_FILENO)) return;
    if (chosen)
        snprintf(history_path, sizeof history_path, "%s", chosen);
    else if (home)
        snprintf(history_path, sizeof history_path, "%s/.rille_history", home);
    rl_readline_name = "rille";
    rl_getc_function = next_key;
    rl_catch_signals = 0;
    rl_change_environment = 0;
    history_comment_char = '#';
    history_write_timestamps = 1;
    stifle_history(HISTORY_ENTRIES);
    if (!*history_path) return;
    history_truncate_file(history_path, HISTORY_ENTRIES);
    read_history(history_path);
}

void line_remember(const char *entry) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!isatty(STDIN_FILENO) || !entry[strspn(entry, " \t\n")] ||
        (last && strcmp(last->line, entry) == 0))
        return;
    add_history(entry);
    if (*history_path && append_history(1, history_path) == ENOENT) write_history(history_path);
}

void line_type_ahead(const char *keys) {
    const size_t length = strlen(typed_ahead);
    snprintf(typed_ahead + length, sizeof typed_ahead - length, "%s", keys);
}

static void on_line(char *text) {
    rl_callback_handler_remove();
    line = text;
    line_done = true;
}

static void on_cancel(__attribute__((unused)) int number) { cancelled = 1; }

static void abandon_line(void) {
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_callback_handler_remove();
    rl_crlf();
    fflush(rl_outstream);
}

/* readline() itself would keep the half-typed text after Ctrl-C. The signal is blocked except while
 * waiting, so that it cannot slip in between the test and the wait. */
static void edit_line(const char *prompt) {
    sigset_t interrupt, usual;
    struct sigaction previous;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_cancel}, &previous);
    line_done = false;
    rl_callback_handler_install(prompt, on_line);
    while (!line_done && *typed_ahead) rl_callback_read_char();
    while (!line_done && !cancelled) {
        fd_set input;
        FD_ZERO(&input);
        FD_SET(STDIN_FILENO, &input);
        /* The signal may go to a worker thread, which would not end an endless wait. */
        const int ready =
            pselect(STDIN_FILENO + 1, &input, NULL, NULL, &(struct timespec){0, 100000000}, &usual);
        if (ready > 0) rl_callback_read_char();
        if (ready < 0 && errno != EINTR) on_line(NULL);
    }
    if (!line_done) abandon_line();
    sigprocmask(SIG_SETMASK, &usual, NULL);
    sigaction(SIGINT, &previous, NULL);
}

line_result line_read(lua_State *L, const char *prompt) {
    free(line);
    line = NULL;
    cancelled = 0;
    if (isatty(STDIN_FILENO)) {
        edit_line(prompt);
        if (!line) return line_done ? LINE_END : LINE_CANCELLED;
    } else {
        if (getline(&line, &(size_t){0}, stdin) < 0) return LINE_END;
        line[strcspn(line, "\r\n")] = '\0';
    }
    lua_pushstring(L, line);
    return LINE_READ;
}
