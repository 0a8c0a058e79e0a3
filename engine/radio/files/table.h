/* Columns of casacore's tables, such as a Measurement Set and those inside it.
 *
 * casacore ends its process when a table is damaged or a disk is full. So it runs in a program of
 * its own, rille-casacore, which serves one set and holds that set's lock until it is closed. */
#ifndef RILLE_RADIO_TABLE_H
#define RILLE_RADIO_TABLE_H

#include "core/array.h"
#include "radio/files/table_messages.h"

typedef struct rille_table rille_table;

/* The first request must be a LOCK, which is repeated until it succeeds. To write, it names the
 * column that will be written. */
RILLE_PRIVATE rille_status rille_table_open(const char *path, bool for_writing, rille_table **out,
                                            rille_error *err);
/* Drafts that were not committed are gone when this returns. */
RILLE_PRIVATE void rille_table_close(rille_table *table);

/* In both calls, arrays are contiguous and on the CPU. `rows` is int64, from 0, or NULL for all.
 * They fill in the request's count of rows, and what describes the cells. */

/* Any request but a READ. `cells` is NULL unless it is a PUT. */
RILLE_PRIVATE rille_status rille_table_ask(rille_table *table, rille_table_request request,
                                           const rille_array *rows, const rille_array *cells,
                                           rille_table_reply *reply, rille_error *err);
/* Gives [row][...]. Strings come as uint8, each followed by a zero. It leaves *out alone if the
 * column is missing, or its first cell is undefined. */
RILLE_PRIVATE rille_status rille_table_read(rille_table *table, rille_table_request request,
                                            const rille_array *rows, rille_array **out,
                                            rille_error *err);

#endif
