// The server's end of the socket, and the types that cross it.
#ifndef RILLE_RADIO_CASACORE_LINK_HPP
#define RILLE_RADIO_CASACORE_LINK_HPP

#include "radio/files/table_messages.h"
#include <casacore/tables/Tables.h>
#include <cstdio>
#include <sys/socket.h>
#include <unistd.h>

// A request with its rows.
struct Request : rille_table_request {
    std::vector<casacore::rownr_t> rows; // empty if it means them all
};

// Once the library has closed the socket, there is nobody to work for.
inline void receive_bytes(void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t moved = recv(STDIN_FILENO, static_cast<char *>(bytes) + done, size - done, 0);
        if (moved <= 0) _exit(0);
        done += moved;
    }
}

inline void send_bytes(const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t moved =
            send(STDIN_FILENO, static_cast<const char *>(bytes) + done, size - done, MSG_NOSIGNAL);
        if (moved < 0) _exit(0);
        done += moved;
    }
}

inline void send_reply(const rille_table_reply &reply) { send_bytes(&reply, sizeof reply); }

inline rille_table_reply text_reply(const std::string &text,
                                    rille_table_outcome outcome = RILLE_TABLE_DONE) {
    rille_table_reply reply = {outcome};
    snprintf(reply.text, sizeof reply.text, "%s", text.c_str());
    return reply;
}

// Calls act(T(), dtype) with casacore's C++ type and our name for it. False if no array holds it.
template <typename Action>
bool with_type(casacore::DataType type, Action act) {
    using namespace casacore;
    switch (type) {
    case TpBool: return act(Bool(), RILLE_BOOL), true;
    case TpInt: return act(Int(), RILLE_INT32), true;
    case TpInt64: return act(Int64(), RILLE_INT64), true;
    case TpFloat: return act(Float(), RILLE_FLOAT32), true;
    case TpDouble: return act(Double(), RILLE_FLOAT64), true;
    case TpComplex: return act(Complex(), RILLE_COMPLEX64), true;
    case TpDComplex: return act(DComplex(), RILLE_COMPLEX128), true;
    default: return false;
    }
}

inline casacore::DataType type_of(rille_dtype dtype) {
    using namespace casacore;
    constexpr DataType types[] = {TpBool,  TpUChar,  TpInt,     TpInt64,
                                  TpFloat, TpDouble, TpComplex, TpDComplex};
    return types[dtype];
}

#endif
