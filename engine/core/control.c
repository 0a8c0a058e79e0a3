#include "core/probe.h"
#include <stdatomic.h>

static atomic_bool interrupt_requested;
static rille_progress_handler progress_handler;
static void *progress_user;

void rille_interrupt_set(bool requested) { atomic_store(&interrupt_requested, requested); }

bool rille_interrupt_pending(void) {
    if (rille_probe_strikes(RILLE_AT_INTERRUPT_CHECK)) rille_interrupt_set(true);
    return atomic_load(&interrupt_requested);
}

rille_status rille_interrupt_check(rille_error *err) {
    return rille_interrupt_pending() ? RILLE_FAIL(err, RILLE_EINTERRUPTED, "interrupted")
                                     : RILLE_OK;
}

void rille_progress_set_handler(rille_progress_handler handler, void *user) {
    progress_handler = handler;
    progress_user = user;
}

rille_status rille_progress_report(const char *task, int64_t done, int64_t total,
                                   rille_error *err) {
    if (progress_handler) progress_handler(task, done, total, progress_user);
    return rille_interrupt_check(err);
}
