/* Lists of plain values as bytes: messages between processes, and statements and rows of SQL. They
 * pass only between processes of one build. Stores hold digests of them. */
#ifndef RILLE_SWEEP_PACKET_H
#define RILLE_SWEEP_PACKET_H

#include "core/error.h"

typedef enum {
    RILLE_PACKED_NULL,
    RILLE_PACKED_TRUE,
    RILLE_PACKED_INTEGER,
    RILLE_PACKED_REAL,
    RILLE_PACKED_TEXT,
    RILLE_PACKED_BLOB
} rille_packed_kind;

typedef struct {
    rille_packed_kind kind;
    union {
        int64_t integer, size; /* of a text or a blob */
        double real;
    };
    const char *bytes;
} rille_packed_value;

/* Bytes that are being read. */
typedef struct {
    const char *bytes;
    int64_t size;
} rille_span;

/* Bytes that are being written. It starts zeroed. */
typedef struct {
    char *bytes;
    int64_t size, capacity;
} rille_packet;

RILLE_PRIVATE void rille_packet_clear(rille_packet *packet);
/* Adds `size` bytes that are not yet set, and gives their address. */
RILLE_PRIVATE rille_status rille_packet_grow(rille_packet *packet, int64_t size, char **room,
                                             rille_error *err);
RILLE_PRIVATE rille_status rille_packet_put(rille_packet *packet, rille_packed_value value,
                                            rille_error *err);
/* Takes the first value from the span, into which it points. False if there is none. */
RILLE_PRIVATE bool rille_span_take(rille_span *span, rille_packed_value *value);

#endif
