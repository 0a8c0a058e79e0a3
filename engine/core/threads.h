/* Threads of the engine's own, and the time by which they wait. */
#ifndef RILLE_CORE_THREADS_H
#define RILLE_CORE_THREADS_H

#include "core/error.h"
#include <pthread.h>

enum { RILLE_CACHE_LINE = 64 }; /* bytes that a core moves at once */

/* Seconds since some moment. It never goes back. */
RILLE_PRIVATE double rille_clock(void);

/* The thread takes no signals; they are for the caller's. */
rille_status rille_thread_start(pthread_t *thread, void *(*run)(void *), void *user,
                                rille_error *err);
void rille_thread_wait(pthread_cond_t *change, pthread_mutex_t *lock, double most_seconds);

#endif
