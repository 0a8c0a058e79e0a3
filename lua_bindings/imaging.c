/* The snapshot imager. Its options arrive as the engine takes them. */
#include "contract.h"
#include "imaging/settings.h"
#include "radio.h"

#define IMAGER "rille.snapshot_plan"

HANDLE_TYPE(IMAGER, rille_snapshot_destroy)

static void push_plan(lua_State *L, const rille_snapshot *imager) {
    const rille_snapshot_plan plan = rille_snapshot_describe(imager);
    lua_newtable(L);
    set_integer(L, "times", plan.times);
    set_integer(L, "channels", plan.channels);
    set_integer(L, "chunk", plan.chunk);
    set_integer(L, "outside", plan.outside);
    set_number(L, "cell_v", plan.cell[0]);
    set_number(L, "cell_u", plan.cell[1]);
    set_array(L, "first_rows", rille_snapshot_first_rows(imager));
}

/* (visibilities, options, device) gives the imager and its plan. */
BINDING(snapshot_imager) {
    lua_settop(L, 3);
    rille_snapshot **box = push_object(L, IMAGER, sizeof(void *));
    const rille_options *options = push_options(L, 2, &rille_imaging_module)->options;
    const rille_visibilities vis = check_visibilities(L, 1);
    CALL(L, rille_snapshot_create, &vis, options, check_context(L, 3), box);
    lua_pushvalue(L, 4);
    push_plan(L, *box);
    return 2;
}

/* (imager, visibilities, first image from 0, count, with grids, staying) gives images, tallies, and
 * the grids. */
BINDING(snapshots) {
    lua_settop(L, 6);
    const unsigned extras = (lua_toboolean(L, 5) ? RILLE_SNAPSHOT_GRIDS : 0) |
                            (lua_toboolean(L, 6) ? RILLE_SNAPSHOT_STAY : 0);
    rille_array **images = push_array(L), **tallies = push_array(L), **grid = push_array(L),
                **weight_grid = push_array(L);
    rille_snapshot **imager = luaL_checkudata(L, 1, IMAGER);
    const int64_t first = check_integer(L, 3, "the first image"),
                  count = check_integer(L, 4, "the count");
    const rille_visibilities vis = check_visibilities(L, 2);
    if (!*imager) fail(L, "the imager has been freed");
    rille_snapshots made = {0};
    rille_error err;
    const rille_status status =
        rille_snapshot_run(*imager, &vis, first, count, extras, &made, &err);
    if (status != RILLE_OK) rille_snapshots_clear(&made);
    check(L, status, &err);
    *images = made.images, *tallies = made.tallies, *grid = made.grid,
    *weight_grid = made.weight_grid;
    lua_pop(L, made.grid ? 0 : 2);
    return made.grid ? 4 : 2;
}
