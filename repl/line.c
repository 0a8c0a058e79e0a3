#include "line.h"
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <readline/readline.h>

/* Readline's own handlers are in place only while it reads a key, and we do the waiting. */
static const int signals[] = {SIGINT, SIGWINCH, SIGTSTP, SIGTERM, SIGHUP, SIGQUIT};
enum { SIGNAL_COUNT = sizeof signals / sizeof *signals, FIRST_PASSED_ON = 2 };

static struct sigaction usual_actions[SIGNAL_COUNT];
static char *line; /* outlives a push that fails */
static bool line_done;
static volatile sig_atomic_t has_come[NSIG];
static char typed_ahead[4096];

/* Readline reads on by itself while the terminal has input, so every read must pass through here
 * for the keys that were typed ahead to keep their place. */
static int next_key(FILE *input) {
    const unsigned char key = (unsigned char)typed_ahead[0];
    if (!key) return rl_getc(input);
    memmove(typed_ahead, typed_ahead + 1, strlen(typed_ahead));
    return key;
}

void line_start(void) {
    rl_readline_name = "rille";
    rl_getc_function = next_key;
    rl_catch_signals = rl_catch_sigwinch = 0;
    rl_change_environment = 0;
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

static void abandon_line(void) {
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_callback_handler_remove();
    rl_crlf();
    fflush(rl_outstream);
}

static void note_signal(int number) { has_come[number] = true; }

static bool take_signal(int number) {
    if (!has_come[number]) return false;
    has_come[number] = false;
    return true;
}

/* Leaves alone what is ignored, as under nohup. */
static void catch_signals(void) {
    const struct sigaction noting = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (int k = 0; k < SIGNAL_COUNT; k++) {
        sigaction(signals[k], NULL, &usual_actions[k]);
        if (usual_actions[k].sa_handler != SIG_IGN || signals[k] == SIGINT)
            sigaction(signals[k], &noting, NULL);
    }
}

/* Those that were caught and not dealt with now stop or end the program, as they would have. */
static void release_signals(void) {
    for (int k = 0; k < SIGNAL_COUNT; k++) sigaction(signals[k], &usual_actions[k], NULL);
    for (int k = FIRST_PASSED_ON; k < SIGNAL_COUNT; k++)
        if (take_signal(signals[k])) raise(signals[k]);
}

/* The shell gets the terminal as it gave it. After Ctrl-Z and `fg`, the line is drawn again.
 * False after that and after Ctrl-C, when the keys that were waiting may be gone. */
static bool answer_signals(void) {
    bool is_leaving = false;
    for (int k = FIRST_PASSED_ON; k < SIGNAL_COUNT; k++) is_leaving |= has_come[signals[k]];
    if (take_signal(SIGWINCH)) rl_resize_terminal();
    if (!is_leaving) return !has_come[SIGINT];
    rl_cleanup_after_signal();
    release_signals();
    catch_signals();
    rl_reset_after_signal();
    rl_reset_screen_size();
    rl_forced_update_display();
    return false;
}

/* The wait is short, as a signal may come just before it, or go to another thread. */
static bool has_key(void) { return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 100) > 0; }

/* readline() itself would keep the half-typed text after Ctrl-C. Signals are looked at just before
 * each read, so that keys typed after Ctrl-C do not join the old line. */
static void edit_line(const char *prompt) {
    has_come[SIGINT] = false;
    line_done = false;
    catch_signals();
    if (RL_ISSTATE(RL_STATE_INITIALIZED)) rl_reset_screen_size(); /* it may have changed since */
    rl_callback_handler_install(prompt, on_line);
    while (!line_done && !has_come[SIGINT]) {
        const bool is_ready = *typed_ahead || has_key();
        if (answer_signals() && is_ready) rl_callback_read_char();
    }
    if (!line_done) abandon_line();
    release_signals();
}

line_result line_read(lua_State *L, const char *prompt) {
    free(line);
    line = NULL;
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
