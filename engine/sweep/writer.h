/* The one writer of a store. It commits on a thread of its own, so that finished points reach the
 * disk while the next is computed, however long that takes. */
#ifndef RILLE_SWEEP_WRITER_H
#define RILLE_SWEEP_WRITER_H

#include "sweep/claim.h"
#include "sweep/store.h"

typedef struct rille_writer rille_writer;

/* Claims the store, which must outlive the writer. If it `forgives`, an interrupt clears the marks
 * at once, even while the caller is held up. End it with rille_writer_stop. */
RILLE_PRIVATE rille_status rille_writer_start(rille_store *store, bool forgives, rille_writer **out,
                                              rille_error *err);
/* Commits what it can first. Accepts NULL. */
RILLE_PRIVATE void rille_writer_stop(rille_writer *writer);

RILLE_PRIVATE const rille_claim *rille_writer_claim(const rille_writer *writer);

/* After a commit has failed, these two report that, and nothing more is written. */

/* The script will be committed whole. If the writer `is_behind`, flush before computing more. */
RILLE_PRIVATE rille_status rille_writer_queue(rille_writer *writer, rille_span script,
                                              bool *is_behind, rille_error *err);
RILLE_PRIVATE rille_status rille_writer_flush(rille_writer *writer, double most_seconds,
                                              bool *is_flushed, rille_error *err);

#endif
