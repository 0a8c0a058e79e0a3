/* The file STORE-running. Its lock says that a sweep is writing the store, and its marks say which
 * points are being computed. The lock dies with its process and the marks do not, so the next run
 * learns what the last one was doing when it was killed. */
#ifndef RILLE_SWEEP_CLAIM_H
#define RILLE_SWEEP_CLAIM_H

#include "sweep/packet.h"
#include <limits.h>

typedef struct {
    int file; /* or -1, and then nothing below has an effect */
    char path[PATH_MAX + 16];
} rille_claim;

/* One for each worker. Zeros say that it is computing nothing. */
typedef struct {
    int64_t sweep, seed;
} rille_mark;

rille_status rille_claim_take(const char *store, rille_claim *claim, rille_error *err);
/* Removes the file too, unless it has marks. */
void rille_claim_release(rille_claim *claim);

RILLE_PRIVATE rille_status rille_claim_mark(const rille_claim *claim, int slot, rille_mark mark,
                                            rille_error *err);
/* Adds the two numbers of each mark. */
RILLE_PRIVATE rille_status rille_claim_list(const rille_claim *claim, rille_packet *marks,
                                            rille_error *err);
RILLE_PRIVATE void rille_claim_clear(const rille_claim *claim);

#endif
