/* The processes of a parallel sweep. A message is a list of plain values. */
#include "sweep/team.h"
#include "packets.h"
#include <string.h>

/* Gives the rank, the number of workers that it deals to, and whether they are MPI's. */
static int core_team_place(lua_State *L) {
    const rille_place place = rille_team_place();
    lua_pushinteger(L, place.rank);
    lua_pushinteger(L, place.workers);
    lua_pushboolean(L, place.is_mpi);
    return 3;
}

static int core_team_kill(lua_State *L) {
    rille_team_kill(check_small(L, 1, "the rank"));
    return 0;
}

static int core_team_start(lua_State *L) {
    rille_error err;
    check(L, rille_team_start(check_small(L, 1, "the rank"), &err), &err);
    return 0;
}

/* (rank, message). A worker may be ended at any time after this, so what it wrote goes out first.
 */
static int core_team_send(lua_State *L) {
    const int rank = check_small(L, 1, "the rank");
    rille_error err;
    fflush(NULL);
    check(L, rille_team_send(rank, check_packed(L, 2), &err), &err);
    return 0;
}

static int core_team_lend_cores(lua_State *L) {
    rille_team_lend_cores(lua_toboolean(L, 1));
    return 0;
}

/* (most_seconds, from_dealer) gives nothing; or a rank and its message; or a rank that has left,
 * nil, and the name of the signal or else the exit code that ended it. */
static int core_team_receive(lua_State *L) {
    const double most_seconds = check_number(L, 1, "a time");
    const bool from_dealer = lua_toboolean(L, 2);
    rille_packet *message = push_packet(L);
    rille_arrival arrival;
    rille_error err;
    check(L, rille_team_receive(from_dealer, most_seconds, &arrival, message, &err), &err);
    if (arrival.from < 0) return 0;
    lua_pushinteger(L, arrival.from);
    arrival.has_left ? lua_pushnil(L) : push_unpacked(L, message);
    if (arrival.signal)
        lua_pushstring(L, strsignal(arrival.signal));
    else
        lua_pushinteger(L, arrival.code);
    return 3;
}

static int core_is_interrupted(lua_State *L) {
    lua_pushboolean(L, rille_interrupt_pending(NULL));
    return 1;
}

void open_team(lua_State *L) {
    rille_team_place(); /* before any GPU is chosen */
    set_guarded(L, (luaL_Reg[]){{"team_place", core_team_place},
                                {"team_kill", core_team_kill},
                                {"team_start", core_team_start},
                                {"team_lend_cores", core_team_lend_cores},
                                {"team_send", core_team_send},
                                {"team_receive", core_team_receive},
                                {"is_interrupted", core_is_interrupted},
                                {NULL}});
}
