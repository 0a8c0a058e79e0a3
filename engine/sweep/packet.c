#include "sweep/packet.h"
#include <stdlib.h>
#include <string.h>

enum { HEAD = 1 + sizeof(int64_t) }; /* the kind, and then the number or the size */

static int64_t tail_of(rille_packed_value value) {
    return value.kind >= RILLE_PACKED_TEXT ? value.size : 0;
}

void rille_packet_clear(rille_packet *packet) {
    free(packet->bytes);
    *packet = (rille_packet){0};
}

rille_status rille_packet_grow(rille_packet *packet, int64_t size, char **room, rille_error *err) {
    RILLE_TRY(
        rille_host_reserve(packet->size + size + 1, 1, &packet->bytes, &packet->capacity, err));
    *room = packet->bytes + packet->size;
    packet->size += size;
    return RILLE_OK;
}

rille_status rille_packet_put(rille_packet *packet, rille_packed_value value, rille_error *err) {
    char *room;
    RILLE_TRY(rille_packet_grow(packet, HEAD + tail_of(value), &room, err));
    room[0] = (char)value.kind;
    memcpy(room + 1, &value.integer, sizeof value.integer);
    if (tail_of(value) > 0) memcpy(room + HEAD, value.bytes, value.size);
    return RILLE_OK;
}

bool rille_span_take(rille_span *span, rille_packed_value *value) {
    if (span->size < HEAD) return false;
    *value = (rille_packed_value){(rille_packed_kind)span->bytes[0], .bytes = span->bytes + HEAD};
    memcpy(&value->integer, span->bytes + 1, sizeof value->integer);
    const int64_t tail = tail_of(*value);
    if (tail < 0 || tail > span->size - HEAD) return false;
    *span = (rille_span){span->bytes + HEAD + tail, span->size - HEAD - tail};
    return true;
}
