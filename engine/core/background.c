/* One thread that runs errands in the order in which they were sent. */
#include "core/background.h"
#include "core/threads.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t change = PTHREAD_COND_INITIALIZER;
static rille_errand waiting = {.earlier = &waiting, .later = &waiting}; /* the ends of a ring */
static pthread_t thread;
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

rille_status rille_errand_send(rille_errand *errand, rille_error *err) {
    pthread_mutex_lock(&lock);
    const rille_status status =
        has_thread ? RILLE_OK : rille_thread_start(&thread, serve, NULL, err);
    if ((has_thread = status == RILLE_OK)) {
        errand->earlier = waiting.earlier, errand->later = &waiting;
        errand->earlier->later = errand, waiting.earlier = errand;
        pthread_cond_broadcast(&change);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

bool rille_errand_is_done(rille_errand *errand) {
    pthread_mutex_lock(&lock);
    const bool is_done = errand->is_done;
    pthread_mutex_unlock(&lock);
    return is_done;
}

rille_status rille_errand_wait(const rille_context *context, rille_errand *errand,
                               rille_error *err) {
    pthread_mutex_lock(&lock);
    while (!errand->is_done && !rille_interrupt_pending(context))
        rille_thread_wait(&change, &lock, 0.05);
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
