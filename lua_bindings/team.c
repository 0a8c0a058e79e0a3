/* The processes of a parallel sweep. A message is a list of plain values. */
#include "sweep/team.h"
#include "packets.h"
#include <string.h>

/* Gives the rank, the number of workers that it deals to, and whether they are MPI's. */
BINDING(team_place) {
    const rille_place place = rille_team_place();
    lua_pushinteger(L, place.rank);
    lua_pushinteger(L, place.workers);
    lua_pushboolean(L, place.is_mpi);
    return 3;
}

BINDING(team_kill) {
    rille_team_kill(check_small(L, 1, "the rank"));
    return 0;
}

BINDING(team_start) {
    CALL(L, rille_team_start, check_small(L, 1, "the rank"));
    return 0;
}

/* (rank, message). A worker may be ended at any time after this, so what it wrote goes out first.
 */
BINDING(team_send) {
    const int rank = check_small(L, 1, "the rank");
    fflush(NULL);
    CALL(L, rille_team_send, rank, check_packed(L, 2));
    return 0;
}

BINDING(team_lend_cores) {
    rille_team_lend_cores(lua_toboolean(L, 1));
    return 0;
}

/* (most_seconds, from_dealer) gives nothing; or a rank and its message; or a rank that has left,
 * nil, and the name of the signal or else the exit code that ended it. */
BINDING(team_receive) {
    const double most_seconds = check_number(L, 1, "a time");
    const bool from_dealer = lua_toboolean(L, 2);
    rille_packet *message = push_packet(L);
    rille_arrival arrival;
    CALL(L, rille_team_receive, from_dealer, most_seconds, &arrival, message);
    if (arrival.from < 0) return 0;
    lua_pushinteger(L, arrival.from);
    arrival.has_left ? lua_pushnil(L) : push_unpacked(L, message);
    if (arrival.signal)
        lua_pushstring(L, strsignal(arrival.signal));
    else
        lua_pushinteger(L, arrival.code);
    return 3;
}

BINDING(is_interrupted) {
    lua_pushboolean(L, rille_interrupt_pending(NULL));
    return 1;
}
