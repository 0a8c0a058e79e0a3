// What a generated device function calls. Compiled by NVRTC.
#pragma once

#include "expr/element.h"

template <typename Element>
RILLE_ELEMENT Element rille_constant(const uint64_t *words) {
    Element value;
    memcpy(&value, words, sizeof value);
    return value;
}

// The words are the table's address, its length, and the address of a flag for a miss.
template <typename Element>
RILLE_ELEMENT Element rille_look_up(const uint64_t *words, int64_t position) {
    if (uint64_t(position) < words[1]) return reinterpret_cast<const Element *>(words[0])[position];
    *reinterpret_cast<int *>(words[2]) = 1;
    return Element();
}
