/* The thread that commits a store's scripts. */
#include "sweep/writer.h"
#include "core/threads.h"
#include <stdlib.h>
#include <string.h>

/* In seconds. Between commits, readers have their turn. */
static const double between_commits = 0.25, most_lag = 0.7, between_looks = 0.02;
enum { LARGE_BATCH = 4 << 20 };

struct rille_writer {
    rille_store *store;
    rille_claim claim;
    bool forgives;
    pthread_t thread;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t change;
    rille_packet waiting;
    double waiting_since, writing_since; /* of the oldest script; 0 if there is none */
    bool is_urgent, is_stopping;
    rille_status status;
    rille_error error;
};

/* It lets go of the lock meanwhile. */
static void commit_waiting(rille_writer *writer) {
    rille_packet batch = writer->waiting;
    rille_status status = writer->status;
    rille_error error = writer->error;
    writer->waiting = (rille_packet){0};
    writer->writing_since = writer->waiting_since;
    writer->waiting_since = 0;
    writer->is_urgent = false;
    pthread_mutex_unlock(&writer->lock);
    if (status == RILLE_OK)
        status =
            rille_store_run(writer->store, (rille_span){batch.bytes, batch.size}, NULL, &error);
    rille_packet_clear(&batch);
    pthread_mutex_lock(&writer->lock);
    writer->status = status;
    writer->error = error;
    writer->writing_since = 0;
    pthread_cond_broadcast(&writer->change);
}

static void *serve(void *user) {
    rille_writer *writer = user;
    double due = 0;
    pthread_mutex_lock(&writer->lock);
    while (!writer->is_stopping || writer->waiting.size > 0) {
        const bool is_interrupted = rille_interrupt_pending(NULL);
        if (is_interrupted && writer->forgives) rille_claim_clear(&writer->claim);
        if (writer->waiting.size > 0 &&
            (writer->is_urgent || writer->is_stopping || is_interrupted || rille_clock() >= due)) {
            due = rille_clock() + between_commits;
            commit_waiting(writer);
        } else {
            rille_thread_wait(&writer->change, &writer->lock, between_looks);
        }
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

rille_status rille_writer_start(rille_store *store, bool forgives, rille_writer **out,
                                rille_error *err) {
    RILLE_SCRATCH rille_writer *writer = NULL;
    RILLE_TRY(RILLE_ALLOCATE(1, &writer, err));
    *writer = (rille_writer){store,
                             {-1},
                             forgives,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .change = PTHREAD_COND_INITIALIZER};
    if (*rille_store_path(store))
        RILLE_TRY(rille_claim_take(rille_store_path(store), &writer->claim, err));
    const rille_status status = rille_thread_start(&writer->thread, serve, writer, err);
    if (status != RILLE_OK) {
        rille_claim_release(&writer->claim);
        return status;
    }
    *out = writer;
    writer = NULL;
    return RILLE_OK;
}

void rille_writer_stop(rille_writer *writer) {
    if (!writer) return;
    pthread_mutex_lock(&writer->lock);
    writer->is_stopping = true;
    pthread_cond_broadcast(&writer->change);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    rille_claim_release(&writer->claim);
    rille_packet_clear(&writer->waiting); /* an empty script has left room there */
    free(writer);
}

const rille_claim *rille_writer_claim(const rille_writer *writer) { return &writer->claim; }

static rille_status status_of(const rille_writer *writer, rille_error *err) {
    if (writer->status == RILLE_OK) return RILLE_OK;
    return RILLE_FAIL(err, RILLE_EIO, "%s%s", writer->error.message,
                      writer->claim.file < 0 ? "" : "; a rerun goes on from what was stored");
}

static rille_status add_script(rille_writer *writer, rille_span script, rille_error *err) {
    char *room;
    RILLE_TRY(status_of(writer, err));
    RILLE_TRY(rille_packet_grow(&writer->waiting, script.size, &room, err));
    memcpy(room, script.bytes, script.size);
    writer->is_urgent |= writer->waiting.size > LARGE_BATCH;
    if (writer->waiting_since == 0 || writer->is_urgent) pthread_cond_broadcast(&writer->change);
    if (writer->waiting_since == 0) writer->waiting_since = rille_clock();
    return RILLE_OK;
}

rille_status rille_writer_queue(rille_writer *writer, rille_span script, bool *is_behind,
                                rille_error *err) {
    pthread_mutex_lock(&writer->lock);
    const rille_status status = add_script(writer, script, err);
    *is_behind = writer->waiting.size > 4L * LARGE_BATCH ||
                 (writer->writing_since > 0 && rille_clock() - writer->writing_since > most_lag);
    pthread_mutex_unlock(&writer->lock);
    return status;
}

rille_status rille_writer_flush(rille_writer *writer, double most_seconds, bool *is_flushed,
                                rille_error *err) {
    const double end = rille_clock() + most_seconds;
    pthread_mutex_lock(&writer->lock);
    writer->is_urgent = writer->waiting.size > 0;
    pthread_cond_broadcast(&writer->change);
    while (!(*is_flushed = writer->waiting.size == 0 && writer->writing_since == 0) &&
           rille_clock() < end)
        rille_thread_wait(&writer->change, &writer->lock, between_looks);
    const rille_status status = status_of(writer, err);
    pthread_mutex_unlock(&writer->lock);
    return status;
}
