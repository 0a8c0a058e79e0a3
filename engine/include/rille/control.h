/* Stopping long calls and watching their progress. Both belong to a context, and hold for the calls
 * that work in it.
 *
 * The shared contexts have one interrupt and one handler between them, for which NULL stands too.
 * Those also serve the calls that take no context, such as those for files and pictures. */
#ifndef RILLE_CONTROL_H
#define RILLE_CONTROL_H

#include "rille/context.h"

/* While it is set, long calls return RILLE_EINTERRUPTED at their next check. Any thread or signal
 * handler may set it. Clear it only while no call is at work in the context. */
RILLE_API void rille_interrupt_set(rille_context *context, bool requested);
RILLE_API bool rille_interrupt_pending(const rille_context *context);

/* Called on the calling thread as a long call advances; last with done == total if it completes. */
typedef void (*rille_progress_handler)(const char *task, int64_t done, int64_t total, void *user);

/* A NULL handler turns reports off. */
RILLE_API void rille_progress_set_handler(rille_context *context, rille_progress_handler handler,
                                          void *user);
/* Tells the handler, then checks for an interrupt. */
RILLE_API rille_status rille_progress_report(const rille_context *context, const char *task,
                                             int64_t done, int64_t total, rille_error *err);

#endif
