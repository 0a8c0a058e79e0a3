/* The imagers. Their options arrive checked, with every pair written out as {y, x}. */
#include "radio.h"

#define IMAGER "rille.snapshot_plan"
#define GRIDDER "rille.gridder"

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
    rille_snapshot_opts opts = {.uniform = get_boolean(L, 2, "uniform"),
                                .per_time = get_boolean(L, 2, "per_time"),
                                .per_channel = get_boolean(L, 2, "per_channel"),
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

/* (imager, visibilities, first image from 0, count, with grids, staying) gives images, tallies, and
 * the grids. */
static int core_snapshots(lua_State *L) {
    lua_settop(L, 6);
    const unsigned extras = (lua_toboolean(L, 5) ? RILLE_SNAPSHOT_GRIDS : 0) |
                            (lua_toboolean(L, 6) ? RILLE_SNAPSHOTS_STAY : 0);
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

static int release_gridder(lua_State *L) {
    rille_gridder **box = luaL_checkudata(L, 1, GRIDDER);
    rille_gridder_destroy(*box);
    *box = NULL;
    return 0;
}

/* (uvw, frequency, used or nil, options) gives the gridder and its plan. */
static int core_gridder(lua_State *L) {
    lua_settop(L, 4);
    lua_getfield(L, 4, "dtype");
    rille_gridder_opts opts = {.dtype = check_dtype(L, 5),
                               .epsilon = get_number(L, 4, "epsilon", 0),
                               .memory = get_integer(L, 4, "memory", 0)};
    read_pair(L, 4, "size", opts.size, NULL);
    read_pair(L, 4, "pixel", NULL, opts.pixel);
    rille_gridder **box = push_object(L, GRIDDER, sizeof(void *));
    rille_error err;
    check(L,
          rille_gridder_create(check_array(L, 1), check_array(L, 2), to_array(L, 3), &opts, box,
                               &err),
          &err);
    const rille_gridder_plan plan = rille_gridder_describe(*box);
    lua_newtable(L);
    set_integer(L, "planes", plan.planes);
    set_integer(L, "support", plan.support);
    push_shape(L, (rille_shape){2, {plan.grid[0], plan.grid[1]}});
    lua_setfield(L, -2, "grid");
    return 2;
}

static int apply_gridder(lua_State *L,
                         rille_status (*apply)(const rille_gridder *, const rille_array *,
                                               rille_array **, rille_error *)) {
    lua_settop(L, 2);
    rille_array **box = push_array(L);
    rille_error err;
    check(L, apply(check_handle(L, 1, GRIDDER), check_array(L, 2), box, &err), &err);
    return 1;
}

static int core_grid(lua_State *L) { return apply_gridder(L, rille_gridder_grid); }
static int core_degrid(lua_State *L) { return apply_gridder(L, rille_gridder_degrid); }

/* (values, offsets, psf, gain, threshold, most iterations) gives fluxes and iterations. */
static int core_clean_peaks(lua_State *L) {
    lua_settop(L, 6);
    rille_array **box = push_array(L);
    const rille_peaks_opts opts = {check_number(L, 4, "gain"), check_number(L, 5, "threshold"),
                                   check_integer(L, 6, "iterations")};
    int64_t iterations = 0;
    rille_error err;
    check(L,
          rille_clean_peaks(check_array(L, 1), check_array(L, 2), check_array(L, 3), &opts, box,
                            &iterations, &err),
          &err);
    lua_pushinteger(L, iterations);
    return 2;
}

void open_imaging(lua_State *L) {
    set_integer(L, "most_peaks", RILLE_MOST_PEAKS);
    define_type(L, GRIDDER, release_gridder);
    define_type(L, IMAGER, release_imager);
    set_guarded(L, (luaL_Reg[]){{"snapshot_imager", core_snapshot_imager},
                                {"snapshots", core_snapshots},
                                {"dirty_direct", core_dirty_direct},
                                {"gridder", core_gridder},
                                {"grid", core_grid},
                                {"degrid", core_degrid},
                                {"clean_peaks", core_clean_peaks},
                                {NULL}});
}
