#include "progress.h"
#include "rille/control.h"
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double first_delay = 0.5, between_redraws = 0.1; /* seconds */

static const char *current_task;
static double next_redraw;
static bool drawn;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void progress_erase(void) {
    if (drawn) fputs("\r\033[K", stderr);
    drawn = false;
    current_task = NULL;
}

static void show(const char *task, int64_t done, int64_t total,
                 __attribute__((unused)) void *user) {
    if (done == total) {
        progress_erase();
    } else if (task != current_task) {
        current_task = task;
        next_redraw = seconds() + first_delay;
    } else if (seconds() >= next_redraw) {
        fprintf(stderr, "\r%s: %.0f %%\033[K", task, 100 * (double)done / (double)total);
        drawn = true;
        next_redraw = seconds() + between_redraws;
    }
}

void progress_start(void) {
    if (isatty(STDERR_FILENO)) rille_progress_set_handler(show, NULL);
}
