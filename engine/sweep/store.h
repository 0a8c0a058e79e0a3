/* A connection to an SQLite file, which any thread may use. A script is a packed list in which each
 * statement's text is followed by the values of its parameters. Statements may call
 * checksum(), which store.c defines. */
#ifndef RILLE_SWEEP_STORE_H
#define RILLE_SWEEP_STORE_H

#include "sweep/packet.h"

typedef struct rille_store rille_store;

/* With no path it is private, and vanishes when closed. Close it with rille_store_close. */
RILLE_PRIVATE rille_status rille_store_open(const char *path, bool may_create, rille_store **out,
                                            rille_error *err);
RILLE_PRIVATE void rille_store_close(rille_store *store); /* accepts NULL */

/* Its absolute path without links, or "" if it is private. */
const char *rille_store_path(const rille_store *store);

/* Runs all of the script or none, and adds the values of the rows that it gives. `rows` is NULL for
 * a script that writes the file, which waits for readers as long as nobody interrupts. */
RILLE_PRIVATE rille_status rille_store_run(rille_store *store, rille_span script,
                                           rille_packet *rows, rille_error *err);

#endif
