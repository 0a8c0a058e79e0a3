/* The imagers. Their options arrive checked, with every pair written out as {y, x}. */
#include "radio.h"

#define IMAGER "rille.snapshot_plan"

static int release_imager(lua_State *L) {
    rille_snapshot **box = luaL_checkudata(L, 1, IMAGER);
    rille_snapshot_destroy(*box);
    *box = NULL;
    return 0;
}

/* A pair that is missing leaves the defaults. One of the two destinations is NULL. */
static void read_pair(lua_State *L, int options, const char *key, int64_t *whole, double *real) {
    for (int axis = 0; axis < 2; axis++) {
        const int top = lua_gettop(L);
        if (lua_getfield(L, options, key) == LUA_TTABLE) {
            lua_rawgeti(L, -1, axis + 1);
            if (whole)
                whole[axis] = check_integer(L, -1, key);
            else
                real[axis] = check_number(L, -1, key);
        }
        lua_settop(L, top);
    }
}

static bool read_switch(lua_State *L, int options, const char *key) {
    lua_getfield(L, options, key);
    const bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

static void push_plan(lua_State *L, const rille_snapshot *imager) {
    const rille_snapshot_plan plan = rille_snapshot_describe(imager);
    lua_newtable(L);
    set_integer(L, "times", plan.times);
    set_integer(L, "channels", plan.channels);
    set_integer(L, "chunk", plan.chunk);
    set_integer(L, "outside", plan.outside);
    set_number(L, "cell_v", plan.cell[0]);
    set_number(L, "cell_u", plan.cell[1]);
    rille_array **box = push_array(L);
    *box = rille_array_retain(rille_snapshot_first_rows(imager));
    lua_setfield(L, -2, "first_rows");
}

/* (visibilities, options, device) gives the imager and its plan. */
static int core_snapshot_imager(lua_State *L) {
    lua_settop(L, 3);
    rille_snapshot **box = push_object(L, IMAGER, sizeof(void *));
    rille_snapshot_opts opts = {.uniform = read_switch(L, 2, "uniform"),
                                .per_time = read_switch(L, 2, "per_time"),
                                .per_channel = read_switch(L, 2, "per_channel"),
                                .samples = check_sample_opts(L, 2)};
    read_pair(L, 2, "size", opts.size, NULL);
    read_pair(L, 2, "cell", NULL, opts.cell);
    if (lua_getfield(L, 2, "chunk") != LUA_TNIL) opts.chunk = check_integer(L, -1, "chunk");
    lua_pop(L, 1);
    const rille_visibilities vis = check_visibilities(L, 1);
    rille_error err;
    check(L, rille_snapshot_create(&vis, &opts, check_context(L, 3), box, &err), &err);
    push_plan(L, *box);
    return 2;
}

/* (imager, visibilities, first image from 0, count, with grids) gives images, tallies, and the
 * grids. */
static int core_snapshots(lua_State *L) {
    lua_settop(L, 5);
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
        rille_snapshot_run(*imager, &vis, first, count, lua_toboolean(L, 5), &made, &err);
    if (status != RILLE_OK) rille_snapshots_clear(&made);
    check(L, status, &err);
    *images = made.images, *tallies = made.tallies, *grid = made.grid,
    *weight_grid = made.weight_grid;
    lua_pop(L, made.grid ? 0 : 2);
    return made.grid ? 4 : 2;
}

/* (visibilities, options) gives the image, and its tally as three numbers. */
static int core_dirty_direct(lua_State *L) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_direct_opts opts = rille_direct_defaults();
    opts.samples = check_sample_opts(L, 2);
    read_pair(L, 2, "size", opts.size, NULL);
    read_pair(L, 2, "pixel", NULL, opts.pixel);
    read_pair(L, 2, "first", opts.first, NULL);
    read_pair(L, 2, "step", opts.step, NULL);
    read_pair(L, 2, "count", opts.count, NULL);
    const rille_visibilities vis = check_visibilities(L, 1);
    double tally[RILLE_TALLY_COLUMNS];
    rille_error err;
    check(L, rille_dirty_direct(&vis, &opts, box, tally, &err), &err);
    for (int k = 0; k < RILLE_TALLY_COLUMNS; k++) lua_pushnumber(L, tally[k]);
    return 1 + RILLE_TALLY_COLUMNS;
}

void open_imaging(lua_State *L) {
    define_type(L, IMAGER, release_imager);
    set_guarded(L, (luaL_Reg[]){{"snapshot_imager", core_snapshot_imager},
                                {"snapshots", core_snapshots},
                                {"dirty_direct", core_dirty_direct},
                                {NULL}});
}
