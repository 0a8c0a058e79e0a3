#include "core/threads.h"
#include <math.h>
#include <signal.h>
#include <string.h>
#include <time.h>

double rille_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

rille_status rille_thread_start(pthread_t *thread, void *(*run)(void *), void *user,
                                rille_error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int failure = pthread_create(thread, NULL, run, user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) return RILLE_OK;
    return RILLE_FAIL(err, RILLE_ENOMEM, "no thread could be started: %s", strerror(failure));
}

void rille_thread_wait(pthread_cond_t *change, pthread_mutex_t *lock, double most_seconds) {
    const double end = rille_clock() + most_seconds;
    const struct timespec until = {(time_t)end, (long)(1e9 * (end - floor(end)))};
    pthread_cond_clockwait(change, lock, CLOCK_MONOTONIC, &until);
}
