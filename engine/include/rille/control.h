/* Stopping long calls and watching their progress. Both settings hold for the whole process. */
#ifndef RILLE_CONTROL_H
#define RILLE_CONTROL_H

#include "rille/status.h"
#include <stdbool.h>
#include <stdint.h>

/* While set, long calls return RILLE_EINTERRUPTED at their next check. Safe in a signal handler. */
RILLE_API void rille_interrupt_set(bool requested);
RILLE_API bool rille_interrupt_pending(void);

/* Called on the calling thread as a long call advances; last with done == total if it completes. */
typedef void (*rille_progress_handler)(const char *task, int64_t done, int64_t total, void *user);

/* NULL turns reports off. */
RILLE_API void rille_progress_set_handler(rille_progress_handler handler, void *user);
/* Tells the handler, then checks for an interrupt. */
RILLE_API rille_status rille_progress_report(const char *task, int64_t done, int64_t total,
                                             rille_error *err);

#endif
