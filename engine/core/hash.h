/* FNV-1a, for cache keys. Caches compare the whole key too, so a collision costs only time. */
#ifndef RILLE_CORE_HASH_H
#define RILLE_CORE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define RILLE_HASH_START 0xcbf29ce484222325ULL

static inline uint64_t rille_hash(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot read a double by bytes */
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3ULL;
    return hash;
}

#endif
