/* Work that the CPU does beside the caller, one errand after another, on a thread of its own. */
#ifndef RILLE_CORE_BACKGROUND_H
#define RILLE_CORE_BACKGROUND_H

#include "core/error.h"

/* The sender sets `run`, and keeps the errand alive until it is done or withdrawn. */
typedef struct rille_errand {
    void (*run)(struct rille_errand *errand);
    struct rille_errand *earlier, *later;
    bool is_done;
} rille_errand;

rille_status rille_errand_send(rille_errand *errand, rille_error *err);
bool rille_errand_is_done(rille_errand *errand);
rille_status rille_errand_wait(const rille_context *context, rille_errand *errand,
                               rille_error *err); /* it can be interrupted */
/* Drops it if it has not begun, and else waits for its end. */
void rille_errand_withdraw(rille_errand *errand);

#endif
