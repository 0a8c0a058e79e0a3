#include "progress.h"
#include "core/portable.h"
#include "core/threads.h"
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* In seconds. A task within another gets the line once the outer one has been silent for long. */
static const double first_delay = 0.5, between_redraws = 0.1, long_silence = 3;

enum { MOST_TASKS = 8, BAR_WIDTH = 24 };

typedef struct {
    char name[41];
    int64_t done, done_at_start;
    double start, last_drawn;
} task;

/* Outermost first. When one reports, those after it are over. */
static task tasks[MOST_TASKS];
static int task_count, drawn = -1;

static void (*other_display)(const char *line, double share);

void progress_erase(void) {
    if (drawn >= 0 && other_display) other_display(NULL, 1);
    if (drawn >= 0 && !other_display) fputs("\r\033[K", stderr);
    drawn = -1;
}

void progress_reset(void) {
    progress_erase();
    task_count = 0;
}

static task *find_task(const char *name, int64_t done) {
    task fresh = {.done = done, .done_at_start = done, .start = rille_clock()};
    snprintf(fresh.name, sizeof fresh.name, "%s", name);
    int place = 0;
    while (place < task_count && strcmp(tasks[place].name, fresh.name) != 0) place++;
    if (place == MOST_TASKS) place--;
    if (place == task_count || done < tasks[place].done) tasks[place] = fresh;
    if (drawn > place) progress_erase();
    task_count = place + 1;
    tasks[place].done = done;
    return &tasks[place];
}

static void write_time_left(char *text, size_t size, double left) {
    if (!(left < 1e9))
        *text = '\0';
    else if (left < 100)
        snprintf(text, size, ", %.0f s left", ceil(left));
    else if (left < 6000)
        snprintf(text, size, ", %.0f min left", left / 60);
    else
        snprintf(text, size, ", %.1f h left", left / 3600);
}

/* It must not wrap, or it could not be erased. */
static void draw(task *now, int64_t total) {
    const double share = (double)now->done / (double)total;
    char bar[BAR_WIDTH + 1] = "", left[32], line[160];
    for (int k = 0; k < BAR_WIDTH; k++) bar[k] = k + 0.5 < share * BAR_WIDTH ? '#' : '-';
    now->last_drawn = rille_clock();
    write_time_left(left, sizeof left,
                    (now->last_drawn - now->start) * (double)(total - now->done) /
                        (double)(now->done - now->done_at_start));
    drawn = (int)(now - tasks);
    if (other_display) {
        snprintf(line, sizeof line, "%.40s: %d %%%s", now->name, (int)(100 * share), left);
        other_display(line, share);
        return;
    }
    snprintf(line, sizeof line, "%.40s [%s] %d %%%s", now->name, bar, (int)(100 * share), left);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
}

static void report(const char *name, int64_t done, int64_t total, RILLE_UNUSED void *user) {
    task *now = find_task(name, done);
    const int place = (int)(now - tasks);
    const double time = rille_clock();
    if (done >= total) {
        if (drawn == place) progress_erase();
        task_count = place;
    } else if (time - now->start >= first_delay &&
               (drawn < 0 || time - tasks[drawn].last_drawn >=
                                 (drawn == place ? between_redraws : long_silence))) {
        draw(now, total);
    }
}

static int print_past_bar(lua_State *L) {
    progress_erase();
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

void progress_show_with(void (*show)(const char *line, double share)) {
    other_display = show;
    rille_progress_set_handler(NULL, report, NULL);
}

void progress_start(lua_State *L) {
    if (!isatty(STDERR_FILENO)) return;
    rille_progress_set_handler(NULL, report, NULL);
    lua_getglobal(L, "print");
    lua_pushcclosure(L, print_past_bar, 1);
    lua_setglobal(L, "print");
}
