#include "core/background.h"
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t change = PTHREAD_COND_INITIALIZER;
static rille_errand waiting = {.earlier = &waiting, .later = &waiting}; /* the ends of a ring */
static bool has_thread;

static void unlink_errand(rille_errand *errand) {
    errand->earlier->later = errand->later;
    errand->later->earlier = errand->earlier;
    errand->earlier = errand->later = NULL;
}

static void *serve(__attribute__((unused)) void *nothing) {
    pthread_mutex_lock(&lock);
    for (;;) {
        while (waiting.later == &waiting) pthread_cond_wait(&change, &lock);
        rille_errand *errand = waiting.later;
        unlink_errand(errand);
        pthread_mutex_unlock(&lock);
        errand->run(errand);
        pthread_mutex_lock(&lock);
        errand->is_done = true;
        pthread_cond_broadcast(&change);
    }
    return NULL;
}

/* Signals are for the caller's thread. */
static int start_thread(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int failure = pthread_create(&thread, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) pthread_detach(thread);
    return failure;
}

rille_status rille_errand_send(rille_errand *errand, rille_error *err) {
    pthread_mutex_lock(&lock);
    const int failure = has_thread ? 0 : start_thread();
    if ((has_thread = !failure)) {
        errand->earlier = waiting.earlier, errand->later = &waiting;
        errand->earlier->later = errand, waiting.earlier = errand;
        pthread_cond_broadcast(&change);
    }
    pthread_mutex_unlock(&lock);
    return failure
               ? RILLE_FAIL(err, RILLE_ENOMEM, "no thread could be started: %s", strerror(failure))
               : RILLE_OK;
}

bool rille_errand_is_done(rille_errand *errand) {
    pthread_mutex_lock(&lock);
    const bool is_done = errand->is_done;
    pthread_mutex_unlock(&lock);
    return is_done;
}

rille_status rille_errand_wait(rille_errand *errand, rille_error *err) {
    enum { SECOND = 1000000000, PATIENCE = SECOND / 20 }; /* in nanoseconds */
    pthread_mutex_lock(&lock);
    while (!errand->is_done && !rille_interrupt_pending()) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + PATIENCE) / SECOND;
        until.tv_nsec = (until.tv_nsec + PATIENCE) % SECOND;
        pthread_cond_timedwait(&change, &lock, &until);
    }
    const bool is_done = errand->is_done;
    pthread_mutex_unlock(&lock);
    return is_done ? RILLE_OK : RILLE_FAIL(err, RILLE_EINTERRUPTED, "interrupted");
}

void rille_errand_withdraw(rille_errand *errand) {
    pthread_mutex_lock(&lock);
    if (errand->later) unlink_errand(errand), errand->is_done = true;
    while (!errand->is_done) pthread_cond_wait(&change, &lock);
    pthread_mutex_unlock(&lock);
}
