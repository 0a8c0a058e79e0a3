/* What a sweep's workers leave undone when they run the script again. */
#include "io/replay.h"
#include "bindings.h"

static int core_replay_set(lua_State *L) {
    rille_replay_set(lua_toboolean(L, 1));
    return 0;
}

static int core_replay_spares(lua_State *L) {
    lua_pushboolean(L, rille_replay_spares(check_path(L, 1)));
    return 1;
}

static int core_replay_own(lua_State *L) {
    rille_replay_own(luaL_checkstring(L, 1));
    return 0;
}

void open_replay(lua_State *L) {
    set_guarded(L, (luaL_Reg[]){{"replay_set", core_replay_set},
                                {"replay_spares", core_replay_spares},
                                {"replay_own", core_replay_own},
                                {NULL}});
}
