/* A context's interrupts and its reports of progress. */
#include "core/context.h"
#include "core/probe.h"

static rille_control of_shared_contexts;

static rille_control *control_of(const rille_context *context) {
    return context && context->control ? context->control : &of_shared_contexts;
}

void rille_interrupt_set(rille_context *context, bool requested) {
    __atomic_store_n(&control_of(context)->is_interrupted, requested, __ATOMIC_SEQ_CST);
}

bool rille_interrupt_pending(const rille_context *context) {
    bool *is_interrupted = &control_of(context)->is_interrupted;
    if (rille_probe_strikes(RILLE_AT_INTERRUPT_CHECK))
        __atomic_store_n(is_interrupted, true, __ATOMIC_SEQ_CST);
    return __atomic_load_n(is_interrupted, __ATOMIC_SEQ_CST);
}

rille_status rille_interrupt_check(const rille_context *context, rille_error *err) {
    return rille_interrupt_pending(context) ? RILLE_FAIL(err, RILLE_EINTERRUPTED, "interrupted")
                                            : RILLE_OK;
}

void rille_progress_set_handler(rille_context *context, rille_progress_handler handler,
                                void *user) {
    control_of(context)->handler = handler;
    control_of(context)->user = user;
}

rille_status rille_progress_report(const rille_context *context, const char *task, int64_t done,
                                   int64_t total, rille_error *err) {
    const rille_control *control = control_of(context);
    if (control->handler) control->handler(task, done, total, control->user);
    return rille_interrupt_check(context, err);
}
